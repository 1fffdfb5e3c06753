"""Compares the listings of neighbouring releases."""

from __future__ import annotations

from dataclasses import dataclass

from .listing import Listing, dotted, is_private, with_parents
from .settings import Package, matches


@dataclass(frozen=True)
class Removal:
    name: str  # "module" or "module:attribute"
    old: Listing  # the last release with the name
    later: list[Listing]  # the first without it, and the rest
    is_wanted: bool  # public, and one that programs may well use

    @property
    def new(self) -> Listing:
        return self.later[0]

    @property
    def back_in(self) -> str | None:
        return next((each.version for each in self.later if each.has(dotted(self.name))), None)

    @property
    def went_with_parent(self) -> bool:
        parents = with_parents(dotted(self.name))[1:]
        return any(each in self.old.modules and self.new.lacks(each) for each in parents)


def is_public(package: Package, listing: Listing, name: str) -> bool:
    """Whether its module offers the name, and has not merely imported it for its own use."""
    module, _, attribute = name.partition(":")
    if is_private(name) or "." in attribute or module in package.all_lenders:
        return False
    if not attribute:
        return True
    thing = listing.names[name]
    home = thing.home.replace("._", ".").lstrip("_")
    is_foreign = package.top and home and home.partition(".")[0] != package.top
    if thing.kind == "module" or (is_foreign and thing.kind != "member"):
        return False
    if thing.is_exported is not None:
        return thing.is_exported
    return listing.modules[module] or (module in with_parents(home) if home else attribute.isupper())


def is_unwanted(package: Package, name: str) -> bool:
    return any(matches(package.unwanted, each) for each in with_parents(name))


def is_wanted(package: Package, name: str, public: set[str]) -> bool:
    if matches(package.borrowed, dotted(name)):
        return True
    return name in public and matches(package.wanted, dotted(name)) and not is_unwanted(package, dotted(name))


def find_removals(package: Package, listings: list[Listing]) -> list[Removal]:
    """Each name's first removal."""
    removals = []
    # A deprecated name is often hidden before it goes, so it is enough that it once was public.
    public: set[str] = set()
    gone: set[str] = set()
    for place, (old, new) in enumerate(zip(listings, listings[1:])):
        names = sorted([*old.modules, *old.names])
        public.update(name for name in names if name not in public and is_public(package, old, name))
        for name in names:
            if dotted(name) not in gone and old.has(dotted(name)) and new.lacks(dotted(name)):
                gone.add(dotted(name))
                removals.append(Removal(name, old, listings[place + 1 :], is_wanted(package, name, public)))
    return removals
