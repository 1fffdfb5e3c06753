"""time.clock, which on Linux was the processor time of the process."""

from types import ModuleType


def restore(module: ModuleType) -> None:
    vars(module).setdefault("clock", module.process_time)
