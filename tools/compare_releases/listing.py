"""What one release has, as list_names.py saw it."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


def numbers(version: str) -> tuple[int, ...]:
    """For comparing versions: 1.2 and 1.2.0 are the same."""
    return tuple(int(part) for part in [*re.findall(r"\d+", version), "0", "0"][:3])


def minor_of(version: str) -> str:
    return "{}.{}".format(*numbers(version))


def dotted(name: str) -> str:
    return name.replace(":", ".")


def with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(len(parts), 0, -1)]


def is_private(name: str) -> bool:
    return any(part.startswith("_") for part in dotted(name).split("."))


@dataclass(frozen=True)
class Thing:
    identity: int  # equal for the names of one object, within one listing
    kind: str  # module, class, function, stub, member, plain, float or object
    value: str  # of a constant; for anything else, its __name__
    home: str  # its __module__
    is_exported: bool | None  # None where the module has no __all__


@dataclass(frozen=True)
class Listing:
    version: str
    modules: dict[str, bool]  # whether each is a package
    names: dict[str, Thing]  # by "module:attribute"
    absent: frozenset[str]
    failed: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> Listing:
        data = json.loads(path.read_text())
        names = {name: Thing(**thing) for name, thing in data["names"].items()}
        version = data["version"].partition("+")[0]
        return cls(version, data["modules"], names, frozenset(data["absent"]), data["failed"])

    @cached_property
    def things(self) -> dict[str, Thing]:
        """By dotted name."""
        return {dotted(name): thing for name, thing in self.names.items()}

    @cached_property
    def _by_identity(self) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for name, thing in self.names.items():
            found.setdefault(thing.identity, []).append(name)
        return found

    @cached_property
    def _by_module(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.names:
            found.setdefault(name.partition(":")[0], []).append(name)
        return found

    def names_of(self, thing: Thing) -> list[str]:
        return self._by_identity[thing.identity]

    def names_in(self, module: str) -> list[str]:
        return self._by_module.get(module, [])

    def has(self, name: str) -> bool:
        """Whether the dotted name is there, and does more than raise an error."""
        return name in self.modules or (name in self.things and self.things[name].kind != "stub")

    def lacks(self, name: str) -> bool:
        """Neither this nor has() holds for a name that failed to import, or was not asked for."""
        if name in self.things:
            return not self.has(name)
        return name in self.absent and not any(each in self.failed for each in with_parents(name))
