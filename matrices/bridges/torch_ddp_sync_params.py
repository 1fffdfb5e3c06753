"""DistributedDataParallel._sync_params, which mmcv 1 calls before each step."""

from types import ModuleType
from typing import Any


def _sync_params(self: Any) -> None:
    """With one device to a process, all that it did was to send the first rank's buffers to the others."""
    if self.will_sync_module_buffers():
        self._sync_buffers()


def restore(module: ModuleType) -> None:
    module.nn.parallel.DistributedDataParallel._sync_params = _sync_params
