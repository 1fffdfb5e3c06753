"""inspect.getargspec, its result ArgSpec, and formatargspec."""

import inspect
from collections import namedtuple
from types import ModuleType
from typing import Any, Callable, Mapping, Optional, Sequence

ArgSpec = namedtuple("ArgSpec", "args varargs keywords defaults", module="inspect")


def getargspec(func: Any) -> ArgSpec:
    full = inspect.getfullargspec(func)
    if full.kwonlyargs or full.annotations:
        raise ValueError(
            "Function has keyword-only parameters or annotations, use inspect.signature() instead"
        )
    return ArgSpec(full.args, full.varargs, full.varkw, full.defaults)


def formatargspec(
    args: Sequence[str],
    varargs: Optional[str] = None,
    varkw: Optional[str] = None,
    defaults: Optional[Sequence[Any]] = None,
    kwonlyargs: Optional[Sequence[str]] = (),
    kwonlydefaults: Optional[Mapping[str, Any]] = None,
    annotations: Optional[Mapping[str, Any]] = None,
    formatarg: Callable[[str], str] = str,
    formatvarargs: Callable[[str], str] = "*{}".format,
    formatvarkw: Callable[[str], str] = "**{}".format,
    formatvalue: Callable[[Any], str] = "={!r}".format,
    formatreturns: Callable[[str], str] = " -> {}".format,
    formatannotation: Callable[[Any], str] = inspect.formatannotation,
) -> str:
    notes = annotations or {}
    values = {**dict(zip(reversed(args), reversed(defaults or ()))), **(kwonlydefaults or {})}

    def parameter(name: str) -> str:
        note = f": {formatannotation(notes[name])}" if name in notes else ""
        return formatarg(name) + note + (formatvalue(values[name]) if name in values else "")

    parts = [parameter(name) for name in args]
    if varargs is not None:
        parts.append(formatvarargs(parameter(varargs)))
    elif kwonlyargs:
        parts.append("*")
    parts += [parameter(name) for name in kwonlyargs or ()]
    if varkw is not None:
        parts.append(formatvarkw(parameter(varkw)))
    result = formatreturns(formatannotation(notes["return"])) if "return" in notes else ""
    return f"({', '.join(parts)}){result}"


def restore(module: ModuleType) -> None:
    vars(module).update(ArgSpec=ArgSpec, getargspec=getargspec, formatargspec=formatargspec)
