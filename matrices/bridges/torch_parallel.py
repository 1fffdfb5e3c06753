"""What mmcv 1's parallel wrappers use of torch's own, as it was until torch 2.0."""

import functools
from types import ModuleType
from typing import Any

import torch
from torch.nn.parallel import _functions

_stream_of_device = _functions._get_stream


@functools.lru_cache(maxsize=None)
def _stream_of_index(index: int) -> Any:
    return None if index == -1 else torch.cuda.Stream(index)


def _get_stream(device: Any) -> Any:
    """It took the number of a GPU, or -1 for the CPU."""
    return _stream_of_index(device) if isinstance(device, int) else _stream_of_device(device)


def restore(module: ModuleType) -> None:
    _functions._get_stream = _get_stream
    # This was true only inside a private context manager, which is gone too.
    module.nn.parallel.DistributedDataParallel._use_replicated_tensor_module = False
