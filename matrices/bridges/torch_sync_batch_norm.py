"""SyncBatchNorm._specify_ddp_gpu_num, which mmcv 1 calls on each such layer that it builds."""

from types import ModuleType
from typing import Any


def _specify_ddp_gpu_num(self: Any, gpu_size: int) -> None:
    if gpu_size > 1:
        raise ValueError("SyncBatchNorm is only supported for DDP with single GPU per process")
    self.ddp_gpu_size = gpu_size


def restore(module: ModuleType) -> None:
    module.nn.SyncBatchNorm._specify_ddp_gpu_num = _specify_ddp_gpu_num
