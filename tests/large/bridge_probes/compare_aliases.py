"""`compare_aliases.py RESULT-FILE ALIASES` says what each old name stands for, in any Python."""

import functools
import importlib
import json
import sys
import warnings


def look_up(place):
    module, _, names = place.partition(":")
    return functools.reduce(getattr, filter(None, names.split(".")), importlib.import_module(module))


def relation(old_place, new_place):
    try:
        old = look_up(old_place)
    except (ImportError, AttributeError):
        return "absent"
    try:
        new = look_up(new_place)
    except (ImportError, AttributeError):
        return "no target"
    is_constant = isinstance(old, (int, float, str, bytes, tuple))
    # Not-a-number is equal to nothing.
    return "same" if old is new or (is_constant and (old == new or repr(old) == repr(new))) else "different"


def public_names(place):
    """For a module: the names that it defines, and all that it has."""
    try:
        module = look_up(place)
    except ImportError:
        return {"defined": [], "all": []}
    names = [name for name in dir(module) if not name.startswith("_")]
    own = [name for name in names if getattr(getattr(module, name, None), "__module__", None) == place]
    return {"defined": own, "all": names}


def main(result_file, text):
    warnings.simplefilter("ignore")
    aliases = json.loads(text)
    relations = {old: relation(old, new) for old, new in aliases.items()}
    modules = {old: public_names(old) for old in aliases if ":" not in old}
    with open(result_file, "w") as file:
        json.dump({"relations": relations, "modules": modules}, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
