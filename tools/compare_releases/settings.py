"""What packages.json says of a package."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path


class CompareError(Exception):
    pass


@dataclass(frozen=True)
class Package:
    """The patterns are regular expressions for a whole dotted name."""

    name: str
    top: str = ""  # the module that it supplies; none for Python itself
    versions: list[str] = field(default_factory=list)  # compared unless others are given
    depth: int = 3  # the most parts in the name of a module that is listed
    unlisted: list[str] = field(default_factory=list)  # modules that are never imported
    needs: list[str] = field(default_factory=list)  # requirements that its metadata omits
    conda: list[str] = field(default_factory=list)  # specs, with {} for the version, instead of wheels
    wanted: list[str] = field(default_factory=lambda: [".*"])  # only these names get new rows
    unwanted: list[str] = field(default_factory=list)  # but not these
    borrowed: list[str] = field(default_factory=list)  # wanted, though private or defined elsewhere
    lenders: list[str] = field(default_factory=list)  # other packages' modules that an alias may point into
    read_since: str = ""  # its files are read, from this version on, and it is never imported
    patches_since: str = ""  # from this version on, patch releases remove names too
    added: list[str] = field(default_factory=list)  # names that also get a row for their first version
    callables: dict[str, str] = field(default_factory=dict)  # whose keywords get rows, each with its module

    @property
    def all_lenders(self) -> list[str]:
        return ["builtins", *self.lenders]


def matches(patterns: list[str], name: str) -> bool:
    return any(re.fullmatch(pattern, name) for pattern in patterns)


def read_package(path: Path, name: str) -> Package:
    packages = json.loads(path.read_text())
    if name not in packages:
        raise CompareError(f"{path} has no entry for '{name}'; add one that names its 'top' module")
    try:
        return Package(name, **packages[name])
    except TypeError as error:
        raise CompareError(f"the entry for '{name}' in {path} is wrong: {error}") from None
