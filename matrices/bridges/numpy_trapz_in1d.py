"""trapz and in1d, which numpy 2.4 dropped."""

from types import ModuleType
from typing import Any

import numpy


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False, *, kind: Any = None) -> Any:
    return numpy.isin(ar1, ar2, assume_unique, invert, kind=kind).ravel()


def restore(module: ModuleType) -> None:
    vars(module).setdefault("trapz", module.trapezoid)
    vars(module).setdefault("in1d", in1d)
