"""Compares the public names of a package's releases, and writes rows of used_names and of bridges."""

from __future__ import annotations

import argparse
import os
import re
import sys
import tempfile
from datetime import date
from pathlib import Path

from .aliases import find_aliases
from .listing import Listing, dotted, numbers
from .releases import HERE, Releases
from .removals import find_removals
from .rows import Row, bridge_rows, read_rows, replace_bridges, unconfirmed, update_used_names, write_rows
from .settings import CompareError, Package, read_package
from .source_rows import read_release, update_from_sources, versions_to_read


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tools.compare_releases", description=__doc__)
    parser.add_argument("package", help="one that packages.json has, such as numpy or python")
    parser.add_argument(
        "versions",
        nargs="*",
        metavar="VERSION",
        help="1.23 for its last patch release, 1.23.5, or 1.23=PYTHON for one that is installed"
        " (default: those in packages.json)",
    )
    parser.add_argument("--work", type=Path, help="keep listings and Pythons here, and use those that it has")
    parser.add_argument(
        "--matrices", type=Path, default=HERE.parents[1] / "matrices", help="the folder to change"
    )
    parser.add_argument("--packages", type=Path, default=HERE / "packages.json", help="another packages.json")
    return parser.parse_args()


def list_releases(releases: Releases, versions: list[str], rows: list[Row]) -> list[Listing]:
    for version in versions:
        if not re.fullmatch(r"\d+(\.\d+)+(=.+)?", version):
            raise CompareError(f"'{version}' is not a version such as 1.23 or 1.23.5")
    if len(versions) < 2:
        raise CompareError("a comparison needs at least two versions")
    asked = [row["name"] for row in rows if re.fullmatch(r"\w[\w.]*", row["name"])]
    listings: list[Listing] = []
    for version in sorted(versions, key=lambda each: numbers(each.partition("=")[0])):
        listing = releases.listing(version, listings, asked)
        counts = f"{len(listing.names)} names, {len(listing.failed)} that fail to import"
        print(f"{releases.package.name} {listing.version}: {counts}", flush=True)
        listings.append(listing)
    return listings


def compare_sources(package: Package, path: Path, work: Path) -> None:
    used = read_rows(path)
    releases = [read_release(package, version, work) for version in versions_to_read(package)]
    notes: list[str] = []
    updated = update_from_sources(package, used, releases, notes)
    write_rows(path, updated)
    for note in notes:
        print(f"note: {note}")
    print(f"{len(updated) - len(used)} new rows of used_names from {len(releases)} releases")


def compare(arguments: argparse.Namespace, work: Path) -> None:
    package = read_package(arguments.packages, arguments.package)
    folder: Path = arguments.matrices
    if package.read_since:
        if arguments.versions:
            raise CompareError(f"every release of {package.name} is read, so no versions can be given")
        compare_sources(package, folder / "used_names.json", work)
        return
    dates = [row for row in read_rows(folder / "release_dates.json") if row["package"] == "python"]
    if not dates:
        raise CompareError(f"{folder} has no release_dates.json with rows for Python")
    releases = Releases(package, work, {row["version"]: date.fromisoformat(row["date"]) for row in dates})
    used = read_rows(folder / "used_names.json")
    own = [row for row in used if row["package"] == package.name]
    listings = list_releases(releases, arguments.versions or package.versions, own)

    pairs = [(old.version, new.version) for old, new in zip(listings, listings[1:])]
    gaps = [pair for pair in pairs if not releases.are_neighbours(*pair)]
    found_removals = find_removals(package, listings)
    removals = [each for each in found_removals if (each.old.version, each.new.version) not in gaps]
    notes = [
        f"{dotted(each.name)} went after {each.old.version} and by {each.new.version}; compare those between"
        for each in found_removals
        if (each.old.version, each.new.version) in gaps and each.is_wanted and not each.went_with_parent
    ]
    updated = update_used_names(package, used, removals, notes)
    notes += unconfirmed(own, listings)
    aliases = find_aliases(package, removals)
    found = bridge_rows(package, aliases, read_rows(folder / "bridges.json"), releases.first_day)

    write_rows(folder / "used_names.json", updated)
    path = folder / "bridges_found.json"
    compared = [new for old, new in pairs if (old, new) not in gaps]
    write_rows(path, replace_bridges(package, read_rows(path), found, compared))
    for note in notes:
        print(f"note: {note}")
    print(f"{len(updated) - len(used)} new rows of used_names; {len(found)} rows of bridges")


def main() -> None:
    arguments = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="compare-releases-") as scratch:
            work = Path(arguments.work or scratch).absolute()
            work.mkdir(parents=True, exist_ok=True)
            # Dozens of releases would otherwise stay in the user's own caches.
            os.environ.setdefault("UV_CACHE_DIR", str(work / "uv"))
            os.environ.setdefault("CONDA_PKGS_DIRS", str(work / "conda"))
            compare(arguments, work)
    except (CompareError, OSError) as error:
        sys.exit(f"error: {error}")


main()
