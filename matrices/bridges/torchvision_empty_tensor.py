"""The helpers for empty batches that DETR and its descendants import.

They read "0.10" and later as 0.1, and so take every newer torchvision for one older than 0.5.
"""

import math
from types import ModuleType
from typing import Any, Optional, Sequence, Tuple

from torch import Tensor
from torch.autograd import Function


class _NewEmptyTensorOp(Function):
    @staticmethod
    def forward(context: Any, x: Tensor, new_shape: Sequence[int]) -> Tensor:
        context.shape = x.shape
        return x.new_empty(new_shape)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tuple[Tensor, None]:
        return _new_empty_tensor(gradient, context.shape), None


def _new_empty_tensor(x: Tensor, shape: Sequence[int]) -> Tensor:
    return _NewEmptyTensorOp.apply(x, shape)


def _output_size(dim: int, input: Tensor, size: Any, scale_factor: Optional[float]) -> Any:
    if size is not None and scale_factor is None:
        return size
    if size is not None or scale_factor is None:
        raise ValueError("exactly one of size and scale_factor should be defined")
    return [math.floor(length * scale_factor) for length in input.shape[2 : 2 + dim]]


def restore(module: ModuleType) -> None:
    module.ops._new_empty_tensor = _new_empty_tensor
    module.ops.misc._NewEmptyTensorOp = _NewEmptyTensorOp
    module.ops.misc._output_size = _output_size
