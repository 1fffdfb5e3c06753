"""The module imp, over importlib: finding a module's file, and loading one under a chosen name."""

import _imp
import importlib
import importlib.util
import os
import sys
import tokenize
from importlib import machinery
from types import ModuleType
from typing import IO, Any, List, Optional, Sequence, Tuple

PY_SOURCE, PY_COMPILED, C_EXTENSION, PKG_DIRECTORY, C_BUILTIN, PY_FROZEN = 1, 2, 3, 5, 6, 7
# A file's ending, the mode to open it in, and one of the kinds above.
Details = Tuple[str, str, int]


def get_suffixes() -> List[Details]:
    return [
        *((suffix, "rb", C_EXTENSION) for suffix in machinery.EXTENSION_SUFFIXES),
        *((suffix, "r", PY_SOURCE) for suffix in machinery.SOURCE_SUFFIXES),
        *((suffix, "rb", PY_COMPILED) for suffix in machinery.BYTECODE_SUFFIXES),
    ]


def _package_file(folder: str) -> Optional[str]:
    paths = (os.path.join(folder, name) for name in ("__init__.py", "__init__.pyc"))
    return next(filter(os.path.isfile, paths), None)


def find_module(
    name: str, path: Optional[Sequence[str]] = None
) -> Tuple[Optional[IO[Any]], Optional[str], Details]:
    if path is None:
        if _imp.is_builtin(name):
            return None, None, ("", "", C_BUILTIN)
        if _imp.is_frozen(name):
            return None, None, ("", "", PY_FROZEN)
    for folder in sys.path if path is None else path:
        stem = os.path.join(folder, name)
        if _package_file(stem):
            return None, stem, ("", "", PKG_DIRECTORY)
        for details in get_suffixes():
            file = stem + details[0]
            if os.path.isfile(file):
                return tokenize.open(file) if details[2] == PY_SOURCE else open(file, "rb"), file, details
    raise ImportError(f"No module named {name!r}", name=name)


def _execute(name: str, spec: Any, reusing: bool = True) -> ModuleType:
    """A module that already has the name is run again in place, and keeps what the new code does not set."""
    is_new = not reusing or name not in sys.modules
    if is_new:
        sys.modules[name] = importlib.util.module_from_spec(spec)
    else:
        fresh = vars(importlib.util.module_from_spec(spec))
        vars(sys.modules[name]).update(item for item in fresh.items() if item[0] != "__doc__")
    try:
        spec.loader.exec_module(sys.modules[name])
    except BaseException:
        if is_new:
            sys.modules.pop(name, None)
        raise
    return sys.modules[name]


def _spec(name: str, path: str, loader: Any) -> Any:
    return importlib.util.spec_from_file_location(name, path, loader=loader(name, path))


def load_source(name: str, pathname: str, file: Optional[IO[Any]] = None) -> ModuleType:
    class Loader(machinery.SourceFileLoader):
        def get_data(self, path: str) -> Any:
            if file is not None and not file.closed and path == pathname:
                with file:
                    text = file.read()
                # The text is decoded already, so its own declaration of an encoding no longer applies.
                return (
                    text
                    if isinstance(text, bytes)
                    else text.encode(getattr(file, "encoding", None) or "utf-8")
                )
            return super().get_data(path)

    return _execute(name, _spec(name, pathname, machinery.SourceFileLoader if file is None else Loader))


def load_compiled(name: str, pathname: str, file: Optional[IO[Any]] = None) -> ModuleType:
    return _execute(name, _spec(name, pathname, machinery.SourcelessFileLoader))


def load_dynamic(name: str, path: str, file: Optional[IO[Any]] = None) -> ModuleType:
    return _execute(name, _spec(name, path, machinery.ExtensionFileLoader), reusing=False)


def load_package(name: str, path: str) -> ModuleType:
    file = _package_file(path) if os.path.isdir(path) else path
    if file is None:
        raise ValueError(f"{path!r} is not a package")
    return _execute(name, importlib.util.spec_from_file_location(name, file, submodule_search_locations=[]))


def load_module(name: str, file: Optional[IO[Any]], filename: str, details: Details) -> ModuleType:
    kind = details[2]
    if kind in (C_BUILTIN, PY_FROZEN):
        return importlib.import_module(name)
    if kind == PKG_DIRECTORY:
        return load_package(name, filename)
    loaders = {PY_SOURCE: load_source, PY_COMPILED: load_compiled, C_EXTENSION: load_dynamic}
    if kind not in loaders:
        raise ImportError(f"Don't know how to import {name} (type code {kind})", name=name)
    return loaders[kind](name, filename, file)


def restore(module: ModuleType) -> None:
    own = """PY_SOURCE PY_COMPILED C_EXTENSION PKG_DIRECTORY C_BUILTIN PY_FROZEN get_suffixes find_module
        load_source load_compiled load_dynamic load_package load_module"""
    vars(module).update((name, globals()[name]) for name in own.split())
    for name in ("acquire_lock", "release_lock", "lock_held", "is_builtin", "is_frozen"):
        setattr(module, name, getattr(_imp, name))
    vars(module).update(
        cache_from_source=importlib.util.cache_from_source,
        get_magic=lambda: importlib.util.MAGIC_NUMBER,
        get_tag=lambda: sys.implementation.cache_tag,
        new_module=ModuleType,
        reload=importlib.reload,
        source_from_cache=importlib.util.source_from_cache,
    )
