"""torch 2's launcher passes --local-rank=N to scripts that were written for --local_rank=N.

The script's parser is changed and the launcher is not, since only the parser knows which spelling it takes.
"""

import argparse
import functools
import os
import sys
from types import ModuleType
from typing import Any, Callable, Iterable, Optional

NEW, OLD = "--local-rank", "--local_rank"


def _accepting_both(parse: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(parse)
    def wrapper(
        self: argparse.ArgumentParser, args: Optional[Iterable[str]] = None, namespace: Any = None
    ) -> Any:
        options = self._option_string_actions
        if "LOCAL_RANK" in os.environ and OLD in options and NEW not in options:
            words = sys.argv[1:] if args is None else args
            args = [OLD + word[len(NEW) :] if word.startswith(NEW + "=") else word for word in words]
        return parse(self, args, namespace)

    return wrapper


def restore(module: ModuleType) -> None:
    parser = module.ArgumentParser
    parser.parse_known_args = _accepting_both(parser.parse_known_args)
    parser.parse_known_intermixed_args = _accepting_both(parser.parse_known_intermixed_args)
