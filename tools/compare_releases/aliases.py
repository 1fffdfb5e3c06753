"""Finds what a removed name was only another name for."""

from __future__ import annotations

import sys

from .listing import Listing, Thing, dotted, is_private
from .removals import Removal, is_public, is_unwanted
from .settings import Package


def stays(target: str, thing: Thing, later: list[Listing]) -> bool:
    """Whether each later release has the target, and a constant keeps its value there."""
    return all(
        each.has(dotted(target))
        and target in each.names
        and (
            thing.kind not in ("plain", "member", "float")
            or number_of(each.names[target]) == number_of(thing)
        )
        for each in later
    )


def number_of(thing: Thing) -> str:
    return thing.value.rpartition("=")[2]


def same_things(old: Listing, name: str) -> list[str]:
    thing = old.names[name]
    if thing.kind == "plain":
        return []
    if thing.kind == "member":
        # Of the constants that equal it, only the one with the member's name has its meaning.
        member = thing.value.partition("=")[0]
        constant = f"{name.partition(':')[0]}:{member}"
        if constant in old.names and number_of(old.names[constant]) == number_of(thing):
            return [*old.names_of(thing), constant]
    if thing.kind == "float" and thing.value in ("nan", "inf"):
        # No other numbers are taken for equal, since they may be so by chance.
        return [
            *old.names_of(thing),
            *(
                each
                for each in old.names_in(name.partition(":")[0])
                if old.names[each].kind == "float" and old.names[each].value == thing.value
            ),
        ]
    return old.names_of(thing)


def is_fit_target(package: Package, newest: Listing, target: str) -> bool:
    module, _, attribute = target.partition(":")
    # A member of an enumeration is as public as its class.
    owner = f"{module}:{attribute.partition('.')[0]}"
    return module in package.all_lenders or (owner in newest.names and is_public(package, newest, owner))


def same_name(package: Package, removal: Removal) -> str | None:
    thing = removal.old.names[removal.name]
    if package.top and thing.kind == "module" and thing.value in sys.stdlib_module_names:
        return thing.value
    targets = [
        target
        for target in same_things(removal.old, removal.name)
        if stays(target, thing, removal.later) and is_fit_target(package, removal.later[-1], target)
    ]

    def rank(target: str) -> tuple[bool | int | str, ...]:
        module, _, attribute = target.partition(":")
        return (
            module != "builtins",
            is_unwanted(package, dotted(target)),
            attribute not in (removal.name.partition(":")[2], thing.value),
            dotted(target).count("."),
            target,
        )

    return min(targets, key=rank, default=None)


def moved_module(package: Package, removal: Removal) -> str | None:
    """x._y, if it has every public name of x.y. A package's own modules would not move with it."""
    old, module = removal.old, removal.name
    if "." not in module or is_private(module) or old.modules[module]:
        return None
    target = "._".join(module.rsplit(".", 1))
    names = [name.partition(":")[2] for name in old.names_in(module) if is_public(package, old, name)]
    if names and all(each.has(f"{target}.{name}") for each in removal.later for name in names):
        return target
    return None


def find_aliases(package: Package, removals: list[Removal]) -> list[tuple[Removal, str]]:
    """Each wanted removal that has a target, with that target."""
    # A bridge leaves alone what the release still has, so it cannot replace a function that only raises.
    candidates = [each for each in removals if each.is_wanted and dotted(each.name) not in each.new.things]
    moved = {each.name: moved_module(package, each) for each in candidates if ":" not in each.name}
    aliases = []
    for removal in candidates:
        module, _, attribute = removal.name.partition(":")
        # A few names would be a poor stand-in for a whole module of Python's.
        if attribute and (
            moved.get(module) or "." in attribute or removal.new.lacks(module.partition(".")[0])
        ):
            continue
        if target := same_name(package, removal) if attribute else moved[module]:
            aliases.append((removal, target))
    return aliases
