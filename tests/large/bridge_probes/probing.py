"""Runs probes under any Python from 3.6: `probing.py RESULT-FILE PROBE...`. It also holds what they share.

A probe is a module of this folder, named after its bridge. Each of its functions `old_*` uses the old
interface, and each `unchanged_*` uses what works with no bridge. What they return is written as JSON.
"""

import importlib
import json
import os
import re
import sys
import tempfile
import traceback
import warnings


class NotInThisRelease(Exception):
    pass


def absent_from(module, first, before):
    """Leaves a function out in the old releases that lack its subject."""

    def parts(version):
        return [int(part) for part in re.findall(r"\d+", version)[:2]]

    # torchvision 0.4 has no version where its compiled part does not load.
    if parts(first) <= parts(getattr(module, "__version__", "0")) < parts(before):
        raise NotInThisRelease


def array(*shape, seed=0):
    """The same numbers in every release."""
    import numpy

    return numpy.random.RandomState(seed).randn(*shape)


def tensor(*shape, seed=0):
    import torch

    return torch.from_numpy(array(*shape, seed=seed))


def with_gradients(function, *inputs):
    """A function's value, and the gradients of a weighted sum of it."""
    inputs = [each.clone().requires_grad_() for each in inputs]
    value = function(*inputs)
    (value * tensor(*value.shape, seed=9).to(value.dtype)).sum().backward()
    return value, [each.grad for each in inputs]


def through_compilers(function, x):
    """A function's value as it is, scripted, traced and compiled."""
    import torch

    # torch 2.16 has these only under their private names.
    forms = [function, torch.jit._script.script(function), torch.jit._trace.trace(function, x)]
    if hasattr(torch, "compile"):
        forms.append(torch.compile(function, backend="eager", fullgraph=True))
    return [form(x) for form in forms]


def refusal(function, *arguments, **named):
    """The built-in class of the error that a call raises."""
    try:
        function(*arguments, **named)
    except Exception as error:
        return next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins")
    return "accepted"


def plain(value):
    if isinstance(value, type):
        return repr(value)
    if hasattr(value, "dtype"):
        return {"dtype": str(value.dtype), "shape": list(value.shape), "values": plain(value.tolist())}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, complex):
        return [value.real, value.imag]
    return value if isinstance(value, (str, int, float, type(None))) else repr(value)


def outcome(function):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            return {"value": plain(function())}
        except NotInThisRelease:
            return {"absent": True}
        except (Exception, SystemExit):
            return {"error": traceback.format_exc()}
        finally:
            os.chdir("/")


def main(result_file, *probes):
    warnings.simplefilter("ignore")
    results = {}
    for probe in probes:
        functions = vars(importlib.import_module("probe_" + probe.replace("-", "_")))
        names = [name for name in functions if name.startswith(("old_", "unchanged_"))]
        results[probe] = {name: outcome(functions[name]) for name in names}
    with open(result_file, "w") as file:
        json.dump(results, file)


if __name__ == "__main__":
    # The probes import this module, and must get the same exception class.
    sys.modules["probing"] = sys.modules["__main__"]
    main(*sys.argv[1:])
