"""Rows of used_names for a pure Python library, from the files of all its releases."""

from __future__ import annotations

import json
import re
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from .listing import is_private, minor_of, numbers, with_parents
from .releases import run
from .removals import is_unwanted
from .rows import Row
from .settings import CompareError, Package, matches
from .source_names import Sources

KEYWORD = "()="


@dataclass(frozen=True)
class Release:
    version: str
    modules: set[str]
    names: dict[str, set[str]]  # by module, for those that were read
    keywords: dict[str, set[str]]  # by callable, for those that list them all
    offered: set[str]
    open_modules: set[str]
    aliased: set[str]  # words near a change to sys.modules, which may be modules with no file
    extended: set[str]  # packages that change their __path__

    def has(self, name: str) -> bool | None:
        """None where the files do not tell."""
        if KEYWORD in name:
            function, _, keyword = name.partition(KEYWORD)
            return keyword in self.keywords[function] if function in self.keywords else None
        parent, _, last = name.rpartition(".")
        if name in self.modules or last in self.names.get(parent, ()):
            return True
        if parent not in self.modules:
            return False if parent and self.has(parent) is False else None
        is_unsure = parent in self.open_modules or parent in self.extended or last in self.aliased
        return None if is_unsure or parent not in self.names else False


def describe(package: Package, folder: Path) -> dict[str, object]:
    sources = Sources(folder, package.top)
    read = [
        name
        for name in sources.files
        if name.count(".") < package.depth and not is_private(name) and not matches(package.unlisted, name)
    ]
    modules = {name: sources.module(name) for name in read}
    texts = [sources.text(name) for name in read if sources.is_package(name)]
    aliasing = [text for text in texts if re.search(r"sys\.modules(\[(?!__name__\])|\.setdefault)", text)]
    keywords = {name: sources.keywords(home, name.split(".")[-1]) for name, home in package.callables.items()}
    return {
        "keywords": {name: sorted(each) for name, each in keywords.items() if each is not None},
        "modules": sorted({each for name in sources.files for each in with_parents(name)}),
        "names": {name: sorted(module.names) for name, module in modules.items()},
        "offered": [f"{name}.{each}" for name, module in modules.items() for each in sorted(module.offered)],
        "open_modules": [name for name, module in modules.items() if module.is_open],
        "aliased": [word for text in aliasing for word in re.findall(r"__name__}\.(?:\w+\.)*(\w+)\"", text)],
        "extended": [name for name in read if re.search(r"^\s*__path__\b", sources.text(name), re.MULTILINE)],
    }


def read_release(package: Package, version: str, work: Path) -> Release:
    kept = work / f"{package.name}-{version}-sources.json"
    if not kept.exists():
        with tempfile.TemporaryDirectory(dir=work) as folder:
            run(
                *("uv", "pip", "install", "--quiet", "--no-deps", "--python", sys.executable),
                *("--python-version=3.14", "--target", folder, f"{package.name}=={version}"),
            )
            kept.write_text(json.dumps(describe(package, Path(folder))))
    data = json.loads(kept.read_text())
    names = {module: set(each) for module, each in data.pop("names").items()}
    keywords = {name: set(each) for name, each in data.pop("keywords").items()}
    return Release(version, names=names, keywords=keywords, **{key: set(each) for key, each in data.items()})


def label(package: Package, version: str) -> str:
    """The version as a row gives it."""
    is_exact = package.patches_since and numbers(version) >= numbers(package.patches_since)
    return version.removesuffix(".0") if is_exact else minor_of(version)


def versions_to_read(package: Package) -> list[str]:
    """The last patch release of each minor version, and every release from `patches_since` on."""
    listed = run(sys.executable, "-m", "pip", "index", "versions", "--ignore-requires-python", package.name)
    line = re.search(r"^Available versions: (.*)", listed, re.MULTILINE)
    if not line:
        raise CompareError(f"the index has no release of {package.name}")
    versions = [each for each in line[1].split(", ") if re.fullmatch(r"\d+\.\d+\.\d+", each)]
    last = {label(package, each): each for each in sorted(versions, key=numbers)}
    return [each for each in last.values() if numbers(each) >= numbers(package.read_since)]


def row_for(package: Package, name: str, releases: list[Release]) -> Row | None:
    """None for a name that came back, or that neither came nor went between two releases that tell."""
    states = [release.has(name) for release in releases]
    if True not in states:
        return None
    first, last = states.index(True), len(states) - 1 - states[::-1].index(True)
    # A row with only a 'first' would pass a name off as present in the releases that do not tell.
    if False in states[first:last] or states[last + 1 : last + 2] == [None]:
        return None
    row: Row = {"name": name, "package": package.name}
    places = []
    if first and states[first - 1] is False and matches(package.added, name):
        row["first"] = label(package, releases[first].version)
        places += [first - 1, first]
    if last + 1 < len(states) and states[last + 1] is False:
        row["gone"] = label(package, releases[last + 1].version)
        places += [last, last + 1]
    *others, final = [releases[place].version for place in sorted(set(places))] or [""]
    source = f"files of {package.name} {', '.join(others)} and {final}"
    return {**row, "source": source, "confidence": "read"} if places else None


def is_covered(row: Row, rows: dict[str, Row]) -> bool:
    """A row also holds for the names below its own."""
    parents = [rows[each] for each in with_parents(row["name"])[1:] if each in rows]
    return all(any(each.get(key) == row[key] for each in parents) for key in ("first", "gone") if key in row)


def wanted_names(package: Package, releases: list[Release]) -> set[str]:
    """A deprecated name is often hidden before it goes, so it is enough that it once was offered."""
    offered = {name for release in releases for name in release.offered | release.modules}
    every = {
        f"{module}.{name}" for each in releases for module, names in each.names.items() for name in names
    }
    return {
        *(
            name
            for name in offered
            if matches([*package.wanted, *package.added], name)
            and not is_private(name)
            and not is_unwanted(package, name)
        ),
        *(name for name in every if matches(package.borrowed, name)),
        *(
            name + KEYWORD + word
            for each in releases
            for name, words in each.keywords.items()
            for word in words
            if word[0] != "_"
        ),
    }


def update_from_sources(
    package: Package, rows: list[Row], releases: list[Release], notes: list[str]
) -> list[Row]:
    """Corrects recalled rows, and adds new ones after the package's last. It deletes none."""
    known = {row["name"]: row for row in rows if row["package"] == package.name}
    for name, row in known.items():
        found = row_for(replace(package, added=[".*"] if "first" in row else []), name, releases)
        said = {key: row[key] for key in ("first", "gone") if key in row}
        if not found or not said.keys() <= found.keys():
            notes.append(f"{name} is not confirmed by the files; its row stands")
            continue
        if any(numbers(said[key]) != numbers(found[key]) for key in said):
            notes.append(f"{name} has {said} in its row, and the files say {[found[key] for key in said]}")
        if row.get("confidence") == "recalled":
            advice = {key: row[key] for key in ("advice",) if key in row}
            row.clear()
            row.update({**found, **advice})
    added = []
    for name in sorted(wanted_names(package, releases) - known.keys()):
        new = row_for(package, name, releases)
        if new and not is_covered(new, known):
            known[name] = new
            added.append(new)
    end = max((at + 1 for at, row in enumerate(rows) if row["package"] == package.name), default=len(rows))
    return [*rows[:end], *added, *rows[end:]]
