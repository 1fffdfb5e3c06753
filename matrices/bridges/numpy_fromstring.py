"""numpy.fromstring with no separator, which copied binary data until numpy 2.2."""

import functools
from types import ModuleType
from typing import Any

import numpy

_parse = numpy.fromstring


@functools.wraps(_parse)
def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "", **named: Any) -> Any:
    if sep:
        return _parse(string, dtype=dtype, count=count, sep=sep, **named)
    data = string.encode() if isinstance(string, str) else string
    return numpy.frombuffer(data, dtype, count, **named).copy()


def restore(module: ModuleType) -> None:
    vars(module)["fromstring"] = fromstring
