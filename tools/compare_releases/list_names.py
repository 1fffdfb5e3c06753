"""Runs inside a release, on any Python from 3.6: list_names.py REQUEST.json LISTING.json.

It only observes. What counts as public or as removed is decided from the listings.
"""

import dis
import enum
import importlib
import json
import pkgutil
import re
import sys
import sysconfig
import types
import warnings
from typing import Any


def only_raises(function: types.FunctionType) -> bool:
    """Libraries leave such a function or constructor behind, to say what has replaced the real one."""
    if re.search("raise|fail|error|abort|exit", function.__name__):
        return False
    for instruction in dis.get_instructions(function):
        if instruction.opname == "RAISE_VARARGS":
            return True
        if any(word in instruction.opname for word in ("RETURN", "JUMP", "FOR_ITER", "SETUP", "YIELD")):
            break
    return False


def kind_and_value(thing: Any) -> "tuple[str, str]":
    cls = type(thing)
    if issubclass(cls, types.ModuleType):
        return "module", thing.__name__
    if issubclass(cls, enum.IntEnum):
        return "member", f"{thing.name}={thing.value}"
    # Python shares these between unrelated names, so their identity means nothing.
    if cls in (int, bool, str, bytes, type(None)) or (cls in (tuple, frozenset) and not thing):
        return "plain", repr(thing)[:80]
    if cls is float:
        return "float", repr(thing)
    # A class with methods may be of use though its constructor raises.
    is_bare_class = issubclass(cls, type) and all(name.startswith("_") for name in vars(thing))
    function = vars(thing).get("__init__") if is_bare_class else thing
    if type(function) is types.FunctionType and only_raises(function):
        return "stub", ""
    if not callable(thing):
        return "object", ""
    return "class" if issubclass(cls, type) else "function", text_of(thing, "__name__")


def text_of(thing: Any, attribute: str) -> str:
    try:
        text = getattr(thing, attribute)
    except Exception:
        return ""
    return text if isinstance(text, str) else ""


class Lister:
    def __init__(self) -> None:
        self.modules: dict[str, Any] = {}
        self.names: dict[str, dict[str, Any]] = {}
        self.absent: set[str] = set()
        self.failed: dict[str, str] = {}
        # Keeping each object alive keeps its id from being given to another.
        self.objects: dict[int, tuple[int, Any]] = {}

    def load(self, name: str) -> Any:
        """The module, or None. One that fails for want of another is not absent."""
        if name in self.modules or name in self.absent or name in self.failed:
            return self.modules.get(name)
        try:
            self.modules[name] = importlib.import_module(name)
        except BaseException as error:
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            is_unbuilt = name in getattr(sys, "stdlib_module_names", ())
            if missing and (name + ".").startswith(missing + ".") and not is_unbuilt:
                self.absent.add(name)
            else:
                self.failed[name] = f"{type(error).__name__}: {error}"[:200]
        return self.modules.get(name)

    def walk(self, name: str, depth: int, unlisted: str) -> None:
        if re.search(unlisted, name):
            return
        module = self.load(name)
        if module is not None and name.count(".") + 1 < depth:
            for child in sorted(each[1] for each in pkgutil.iter_modules(vars(module).get("__path__", []))):
                self.walk(name + "." + child, depth, unlisted)

    def record(self, module: str, attribute: str) -> None:
        dotted = module + "." + attribute
        thing = self.modules[module]
        try:
            for part in attribute.split("."):
                thing = getattr(thing, part)
        except AttributeError:
            if dotted not in self.modules and dotted not in self.failed:
                self.absent.add(dotted)
            return
        except Exception as error:
            self.failed[dotted] = f"{type(error).__name__}: {error}"[:200]
            return
        kind, value = kind_and_value(thing)
        exports = vars(self.modules[module]).get("__all__")
        self.absent.discard(dotted)
        self.names[module + ":" + attribute] = {
            "identity": self.objects.setdefault(id(thing), (len(self.objects), thing))[0],
            "kind": kind,
            "value": value,
            "home": text_of(thing, "__module__"),
            "is_exported": attribute in exports if isinstance(exports, (list, tuple)) else None,
        }
        if kind == "class" and issubclass(thing, enum.IntEnum) and thing.__module__ == module:
            for member in thing.__members__:
                self.record(module, attribute + "." + member)

    def record_module(self, name: str) -> None:
        module = self.modules[name]
        exports = vars(module).get("__all__")
        attributes = set(vars(module)) | set(dir(module))
        for attribute in sorted(attributes.union(exports if isinstance(exports, (list, tuple)) else ())):
            if not attribute.startswith("_"):
                self.record(name, attribute)

    def ask(self, dotted: str) -> None:
        """Also finds what dir() does not show, such as the names of a module's __getattr__."""
        parts = dotted.split(".")
        for count in range(len(parts) - 1, 0, -1):
            module, attribute = ".".join(parts[:count]), ".".join(parts[count:])
            if module + ":" + attribute in self.names:
                return
            if self.load(module) is not None:
                self.load(dotted)
                if module + "." + parts[count] not in self.failed:
                    self.record(module, attribute)
                else:
                    self.absent.discard(dotted)
                return
        self.load(dotted)


def standard_modules() -> "list[str]":
    folder = sysconfig.get_path("stdlib")
    found = {each[1] for each in pkgutil.iter_modules([folder, folder + "/lib-dynload"])}
    return sorted(found.union(sys.builtin_module_names))


def list_names(request: "dict[str, Any]") -> "dict[str, Any]":
    lister = Lister()
    top = request["top"]
    for name in [top] if top else standard_modules():
        lister.walk(name, request["depth"], request["unlisted"])
    if top and top not in lister.modules:
        sys.exit("cannot import {}: {}".format(top, lister.failed.get(top, "it is not installed")))
    for name in request["modules"]:
        if lister.load(name) is None and "." in name:
            lister.load("._".join(name.rsplit(".", 1)))
    for name in request["lenders"]:
        lister.load(name)
    for name in sorted(lister.modules):
        lister.record_module(name)
    for name in request["names"]:
        lister.ask(name)
    return {
        "version": str(lister.modules[top].__version__) if top else sys.version.split()[0],
        "modules": {name: "__path__" in vars(module) for name, module in lister.modules.items()},
        "names": lister.names,
        "absent": sorted(lister.absent),
        "failed": lister.failed,
    }


def main() -> None:
    warnings.simplefilter("ignore")
    with open(sys.argv[1]) as file:
        request = json.load(file)
    sys.path[:0] = request["path"]
    listing = list_names(request)
    with open(sys.argv[2], "w") as file:
        json.dump(listing, file)


if __name__ == "__main__":
    main()
