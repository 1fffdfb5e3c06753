"""Turns removals into rows of the matrix, and reads and writes its files."""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from .listing import Listing, dotted, minor_of, numbers, with_parents
from .removals import Removal
from .settings import CompareError, Package

Row = dict[str, Any]
NAMES_IN_SUMMARY = 3


def read_rows(path: Path) -> list[Row]:
    try:
        rows: list[Row] = json.loads(path.read_text()) if path.exists() else []
    except json.JSONDecodeError as error:
        raise CompareError(f"cannot read {path}: {error}") from None
    return rows


def write_rows(path: Path, rows: list[Row]) -> None:
    lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    path.write_text(f"[\n{lines}\n]\n" if rows else "[\n]\n")


def provenance(package: Package, removal: Removal) -> Row:
    return {
        "source": f"{package.name} {removal.old.version} and {removal.new.version}",
        "confidence": "measured",
    }


def correct_row(package: Package, row: Row, removal: Removal, notes: list[str]) -> None:
    """A row that someone read or measured stands: a name can stop working before it goes."""
    gone = minor_of(removal.new.version)
    is_same = numbers(row.get("gone", "")) == numbers(gone)
    if row.get("confidence") != "recalled" and "gone" in row:
        if not is_same:
            notes.append(f"{row['name']} went in {gone}; its row says {row['gone']}, and stands")
    elif removal.back_in and "gone" not in row:
        return
    elif "first" not in row or numbers(row["first"]) < numbers(gone):
        if not is_same:
            notes.append(f"{row['name']} went in {gone}; its row said {row.get('gone', 'nothing of that')}")
        rest: Row = {key: row.pop(key) for key in ("source", "confidence") if key in row}
        row["gone"] = gone
        # The comparison says nothing of 'first'.
        row.update(rest if "first" in row else provenance(package, removal))


def update_used_names(
    package: Package, rows: list[Row], removals: list[Removal], notes: list[str]
) -> list[Row]:
    """Corrects the package's rows, and adds new ones after its last. It deletes none."""
    known = {row["name"]: row for row in rows if row["package"] == package.name}
    added = []
    for removal in removals:
        name = dotted(removal.name)
        if name in known:
            correct_row(package, known[name], removal, notes)
        elif not removal.is_wanted or removal.went_with_parent:
            continue
        elif not removal.back_in:
            gone = minor_of(removal.new.version)
            added.append(
                {"name": name, "package": package.name, "gone": gone, **provenance(package, removal)}
            )
        if removal.back_in:
            outcome = "keeps its row" if name in known else "gets no row"
            notes.append(f"{name} is not in {removal.new.version} but is in {removal.back_in}, and {outcome}")
    end = max(
        (place + 1 for place, row in enumerate(rows) if row["package"] == package.name), default=len(rows)
    )
    return [*rows[:end], *added, *rows[end:]]


def unconfirmed(rows: list[Row], listings: list[Listing]) -> list[str]:
    """Notes on rows whose name never went. They stand, because it may be there and no longer work."""
    last = listings[-1].version
    return [
        f"{row['name']} is still in {last}; its row says {row['gone']}, and stands"
        for row in rows
        if "gone" in row
        and numbers(row["gone"]) <= numbers(last)
        and listings[-1].has(row["name"])
        and not any(
            old.has(row["name"]) and new.lacks(row["name"]) for old, new in zip(listings, listings[1:])
        )
    ]


def restored_by(rows: list[Row], package: Package) -> set[str]:
    """The names that these bridges bring back. A use such as `a.b()/2` is of a name that still exists."""
    own = [row for row in rows if row["package"] == package.name]
    return {dotted(name) for row in own for name in [*row.get("uses", []), *row.get("aliases", {})]}


def summary(names: list[str]) -> str:
    shown, rest = names[:NAMES_IN_SUMMARY], len(names) - NAMES_IN_SUMMARY
    if rest > 1:
        return f"{', '.join(shown)} and {rest} other old names"
    return (
        f"the old names {', '.join(names[:-1])} and {names[-1]}" if names[1:] else f"the old name {names[0]}"
    )


def bridge_rows(
    package: Package, aliases: list[tuple[Removal, str]], by_hand: list[Row], first_day: Callable[[str], date]
) -> list[Row]:
    """A row for each release, and for Python one for each of its top modules."""
    taken = restored_by(by_hand, package)
    groups: dict[tuple[str, str], list[tuple[Removal, str]]] = {}
    for removal, target in aliases:
        parents = with_parents(dotted(removal.name))
        if taken.isdisjoint(parents):
            subject = "aliases" if package.top else parents[-1].lower().replace("_", "-")
            groups.setdefault((minor_of(removal.new.version), subject), []).append((removal, target))
    rows = [
        {
            "name": f"{package.name}-{minor}-{subject}",
            "package": package.name,
            "versions": f">={minor}",
            "date": first_day(minor).isoformat(),
            "summary": summary(
                sorted((dotted(removal.name) for removal, _ in group), key=lambda name: (len(name), name))
            ),
            "aliases": {removal.name: target for removal, target in group},
            **provenance(package, group[0][0]),
        }
        for (minor, subject), group in groups.items()
    ]
    names_by_hand = {row["name"] for row in by_hand}
    return [row for row in rows if row["name"] not in names_by_hand]


def replace_bridges(package: Package, rows: list[Row], found: list[Row], compared: list[str]) -> list[Row]:
    """Rows for releases that were not compared stay, since locks name them."""
    ranges = {f">={minor_of(version)}" for version in compared}
    others = [row for row in rows if row["package"] != package.name or row["versions"] not in ranges]
    return sorted([*others, *found], key=lambda row: (row["package"], numbers(row["versions"]), row["name"]))
