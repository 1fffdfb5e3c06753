"""torch._utils._accumulate, which copies of random_split import."""

import itertools
import operator
from types import ModuleType
from typing import Any, Callable, Iterable, Iterator


def _accumulate(iterable: Iterable[Any], fn: Callable[[Any, Any], Any] = operator.add) -> Iterator[Any]:
    return itertools.accumulate(iterable, fn)


def restore(module: ModuleType) -> None:
    vars(module).setdefault("_accumulate", _accumulate)
