from unittest import mock

import torch
from torch.nn.parallel._functions import _get_stream
from two_ranks import on_two_ranks


def uses_replicated_tensors(rank):
    return torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))._use_replicated_tensor_module


def old_replicated_tensors():
    return on_two_ranks(uses_replicated_tensors)


def old_streams():
    """With no GPU, only what is asked of torch.cuda can be compared."""
    with mock.patch.multiple(torch.cuda, Stream=lambda device: ["stream", device], device_count=lambda: 2):
        return _get_stream(-1), _get_stream(1), _get_stream(0), _get_stream(1) is _get_stream(1)


def unchanged_devices():
    return _get_stream(torch.device("cpu"))
