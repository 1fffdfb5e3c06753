"""The last argument of the learning rate schedulers, `verbose`. As in torch 2.6, it changes no rate."""

import functools
import inspect
from types import ModuleType
from typing import Any, Callable


def _accepting_verbose(initialise: Callable[..., None]) -> Callable[..., None]:
    place = len(inspect.signature(initialise).parameters) - 1

    @functools.wraps(initialise)
    def wrapper(self: Any, *arguments: Any, **named: Any) -> None:
        if len(arguments) == place + 1:
            self.verbose, arguments = arguments[place], arguments[:place]
        elif "verbose" in named:
            self.verbose = named.pop("verbose")
        initialise(self, *arguments, **named)

    return wrapper


def restore(module: ModuleType) -> None:
    module.LRScheduler.verbose = False
    for name in module.__all__:
        scheduler = getattr(module, name)
        if "__init__" in vars(scheduler) and name != "ChainedScheduler":
            scheduler.__init__ = _accepting_verbose(scheduler.__init__)
