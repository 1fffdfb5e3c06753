import os
import py_compile
import sys
from pathlib import Path

from probing import refusal


def old_load_source():
    import imp

    Path("first.cfg").write_text("a = b = 1")
    Path("second.py").write_text("b = 2")
    Path("broken.py").write_text("1 / 0")
    first = imp.load_source("probe_settings", "first.cfg")
    before = first.b, os.path.relpath(first.__file__)
    second = imp.load_source("probe_settings", "second.py")
    return [
        [before, second.a, second.b, os.path.relpath(second.__file__), second.__name__],
        [first is second, sys.modules["probe_settings"] is first],
        [refusal(imp.load_source, "probe_broken", name) for name in ("broken.py", "absent.py")],
        "probe_broken" in sys.modules,
    ]


def old_find_and_load():
    import imp

    Path("probe_package").mkdir()
    Path("probe_package/__init__.py").write_text("from .inner import value")
    Path("probe_package/inner.py").write_text("value = 1")
    Path("probe_latin.py").write_bytes("# coding: latin-1\nvalue = 'é'".encode("latin-1"))
    py_compile.compile("probe_package/inner.py", "probe_compiled.pyc")
    results = []
    for name in ("probe_package", "probe_latin", "probe_compiled"):
        file, path, details = imp.find_module(name, [os.getcwd()])
        module = imp.load_module(name, file, path, details)
        results.append(
            (file is None, os.path.relpath(path), details, module.value, os.path.relpath(module.__file__))
        )
    extension = imp.load_module("_csv", *imp.find_module("_csv"))
    return results, extension.QUOTE_ALL, imp.find_module("sys"), refusal(imp.find_module, "probe_absent")


def old_small_functions():
    import imp

    imp.acquire_lock()
    held = imp.lock_held()
    imp.release_lock()
    return [
        [held, imp.lock_held(), imp.is_builtin("sys"), imp.is_frozen("json")],
        [repr(imp.new_module("made")), imp.reload(py_compile) is py_compile, imp.get_suffixes()[-3:]],
        [imp.source_from_cache(imp.cache_from_source("a/b.py")), imp.get_magic()[2:], imp.get_tag()[:8]],
        [imp.PY_SOURCE, imp.PY_COMPILED, imp.C_EXTENSION, imp.PKG_DIRECTORY, imp.C_BUILTIN, imp.PY_FROZEN],
    ]
