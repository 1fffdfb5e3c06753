"""The functions, tables and constants that numpy 2.0 dropped, other than plain aliases."""

from types import ModuleType
from typing import Any, Callable, Dict

import numpy


def asfarray(a: Any, dtype: Any = numpy.float64) -> Any:
    return numpy.asarray(a, dtype if numpy.issubdtype(dtype, numpy.inexact) else numpy.float64)


def msort(a: Any) -> Any:
    return numpy.sort(a, axis=0)


def issubclass_(arg1: Any, arg2: Any) -> bool:
    try:
        return issubclass(arg1, arg2)
    except TypeError:
        return False


def obj2sctype(rep: Any, default: Any = None) -> Any:
    if isinstance(rep, type) and issubclass(rep, numpy.generic):
        return rep
    if isinstance(rep, numpy.ndarray):
        return rep.dtype.type
    try:
        return numpy.dtype(rep).type
    except (TypeError, ValueError):
        return default


def issubsctype(arg1: Any, arg2: Any) -> bool:
    return issubclass(obj2sctype(arg1), obj2sctype(arg2))


class Casts(Dict[Any, Callable[[Any], Any]]):
    """numpy.cast[type](values), where anything that names a type serves as the key."""

    def __missing__(self, key: Any) -> Callable[[Any], Any]:
        kind = obj2sctype(key)
        if kind is None:
            raise KeyError(key)
        return lambda x: numpy.asarray(x).astype(kind)


def restore(module: ModuleType) -> None:
    names = {
        "NINF": float("-inf"),
        "NZERO": -0.0,
        "PZERO": 0.0,
        "alltrue": numpy.all,
        "asfarray": asfarray,
        "cast": Casts(),
        "cumproduct": numpy.cumprod,
        "issubclass_": issubclass_,
        "issubsctype": issubsctype,
        "msort": msort,
        "obj2sctype": obj2sctype,
        "product": numpy.prod,
        "round_": numpy.round,
        "sctypes": {
            "int": [numpy.int8, numpy.int16, numpy.int32, numpy.int64],
            "uint": [numpy.uint8, numpy.uint16, numpy.uint32, numpy.uint64],
            "float": [numpy.float16, numpy.float32, numpy.float64, numpy.longdouble],
            "complex": [numpy.complex64, numpy.complex128, numpy.clongdouble],
            "others": [bool, object, bytes, str, numpy.void],
        },
        "sometrue": numpy.any,
    }
    for name, value in names.items():
        vars(module).setdefault(name, value)
