"""torch._six, the helpers for Python 2 that torch 1 cut down and torch 2 dropped."""

import builtins
import collections.abc
import io
import math
import queue
import sys
from types import MethodType, ModuleType
from typing import Any, Callable, Dict, Optional, Tuple


def with_metaclass(meta: Any, *bases: type) -> type:
    """A base that is not among the bases of the class made from it, which gets `meta` and `bases`."""

    class Replacing(type):
        def __new__(cls, name: str, _: Tuple[type, ...], namespace: Dict[str, Any]) -> Any:
            return meta(name, bases, namespace)

        @classmethod
        def __prepare__(cls, name: str, _: Tuple[type, ...], **keywords: Any) -> Any:  # type: ignore[override]
            return meta.__prepare__(name, bases)

    return type.__new__(Replacing, "temporary_class", (), {})


def raise_from(value: BaseException, from_value: Optional[BaseException]) -> None:
    raise value from from_value


def get_function_from_type(cls: type, name: str) -> Any:
    return getattr(cls, name, None)


def istuple(obj: object) -> bool:
    return isinstance(obj, tuple)


def bind_method(fn: Callable[..., Any], obj: object, obj_type: type) -> MethodType:
    return MethodType(fn, obj)


NAMES = {
    "PY2": False,
    "PY3": True,
    "PY37": sys.version_info >= (3, 7),
    "FileNotFoundError": FileNotFoundError,
    "StringIO": io.StringIO,
    "bind_method": bind_method,
    "builtins": builtins,
    "container_abcs": collections.abc,
    "exec_": exec,
    "get_function_from_type": get_function_from_type,
    "imap": map,
    "inf": math.inf,
    "int_classes": int,
    "istuple": istuple,
    "nan": math.nan,
    "queue": queue,
    "raise_from": raise_from,
    "string_classes": (str, bytes),
    "with_metaclass": with_metaclass,
}


def restore(module: ModuleType) -> None:
    for name, value in NAMES.items():
        vars(module).setdefault(name, value)
