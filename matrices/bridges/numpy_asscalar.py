"""asscalar and alen, which numpy 1.23 dropped."""

from types import ModuleType
from typing import Any

import numpy


def asscalar(a: Any) -> Any:
    return a.item()


def alen(a: Any) -> int:
    try:
        return len(a)
    except TypeError:
        return len(numpy.atleast_1d(a))


def restore(module: ModuleType) -> None:
    vars(module).update(asscalar=asscalar, alen=alen)
