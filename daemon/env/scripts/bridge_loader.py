"""Applies the bridges that envd has put into this environment, each when its module is imported.

A bridge restores something that a newer version of a library has removed. `envd doctor` lists
them, and ENVD_BRIDGES=off turns them off for one program.

bridges.txt, beside this file, has a line for each action, with tabs between its fields:

    BRIDGE  PACKAGE  MODULE                 call restore() of the bridge's own module
    BRIDGE  PACKAGE  MODULE       TARGET    MODULE is another name for the module TARGET
    BRIDGE  PACKAGE  MODULE:NAME  TARGET    NAME is another name for TARGET, which may be MODULE:NAME

This runs at every start of Python, so it imports only what Python has loaded anyway.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def load(target: str) -> "Any":
    """The object that "module" or "module:name.attribute" stands for."""
    module, _, attributes = target.partition(":")
    __import__(module)
    value = sys.modules[module]
    for attribute in filter(None, attributes.split(".")):
        value = getattr(value, attribute)
    return value


def add_aliases(module: "ModuleType", aliases: "dict[str, str]") -> None:
    """Each target is imported at its first use, since it may import this module's package in turn."""
    earlier = vars(module).get("__getattr__")

    def look_up(name: str) -> object:
        if name in aliases:
            setattr(module, name, load(aliases[name]))
            return getattr(module, name)
        if earlier:
            return earlier(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    if sys.version_info >= (3, 7):  # noqa: UP036
        vars(module)["__getattr__"] = look_up
    else:
        for name in aliases.keys() - vars(module).keys():
            look_up(name)


class Actions:
    """What the bridges do for one module."""

    def __init__(self) -> None:
        self.bridges: list[str] = []
        self.aliases: dict[str, str] = {}
        self.same_as = ""
        self.is_made_if_absent = False

    def apply(self, module: "ModuleType") -> None:
        if self.aliases:
            add_aliases(module, self.aliases)
        for bridge in self.bridges:
            try:
                load(f"{__name__}.{bridge.replace('-', '_').replace('.', '_')}:restore")(module)
            except Exception as error:
                # The library itself is sound, and most programs that import it need no bridge.
                text = f"envd's bridge {bridge} does not fit this {module.__name__}: {error!r}"
                load("warnings:warn")(text, RuntimeWarning)


class ExistingModuleLoader:
    """Runs a module with its own loader, and then applies the bridges."""

    def __init__(self, loader: "Any", actions: Actions) -> None:
        self.loader = loader
        self.actions = actions

    def __getattr__(self, name: str) -> object:
        return getattr(self.loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        # A module may put another object into sys.modules in its own place.
        self.actions.apply(sys.modules.get(module.__spec__.name, module))


class AbsentModuleLoader:
    """Makes a module that the installed version no longer has."""

    def __init__(self, actions: Actions) -> None:
        self.actions = actions

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        if self.actions.same_as:
            sys.modules[module.__name__] = load(self.actions.same_as)
            return
        self.actions.apply(module)
        names = [*vars(module), *self.actions.aliases]
        vars(module).setdefault("__all__", [name for name in names if not name.startswith("_")])


class BridgeFinder:
    def __init__(self, lines: "list[str]") -> None:
        self.modules: dict[str, Actions] = {}
        for line in lines:
            self.add(*line.split("\t"))

    def add(self, bridge: str, package: str, place: str, target: str = "") -> None:
        module, _, name = place.partition(":")
        actions = self.modules.setdefault(module, Actions())
        if name:
            actions.aliases[name] = target
        elif target:
            actions.same_as = target
        else:
            actions.bridges.append(bridge)
        # A library that has been uninstalled must not come back as an empty module.
        actions.is_made_if_absent |= package == "python"
        while "." in module:
            self.modules[module].is_made_if_absent = True
            parent, _, name = module.rpartition(".")
            # Old code reaches torch._six, for one, with no import but that of torch.
            self.modules.setdefault(parent, Actions()).aliases.setdefault(name, module)
            module = parent

    def find_spec(self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None) -> "Any":
        actions = self.modules.get(name)
        if not actions:
            return None
        # Only the finders after this one are asked, since an earlier one may be asking this one.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = ExistingModuleLoader(spec.loader, actions)
                return spec
        if not actions.is_made_if_absent:
            return None
        is_package = any(other.startswith(name + ".") for other in self.modules)
        return load("importlib.machinery:ModuleSpec")(
            name, AbsentModuleLoader(actions), is_package=is_package
        )


def start() -> None:
    with open(os.path.join(os.path.dirname(__file__), "bridges.txt"), encoding="utf-8") as table:
        finder = BridgeFinder(table.read().splitlines())
    loaded = [name for name in finder.modules if name in sys.modules]
    sys.meta_path.insert(0, finder)
    for name in loaded:
        finder.modules[name].apply(sys.modules[name])


if os.environ.get("ENVD_BRIDGES") != "off":
    start()
