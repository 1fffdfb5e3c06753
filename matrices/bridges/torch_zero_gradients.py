"""torch.autograd.gradcheck.zero_gradients."""

from collections.abc import Iterable
from types import ModuleType


def zero_gradients(x: object) -> None:
    # This module is loaded while torch is still being imported.
    from torch import Tensor

    if isinstance(x, Tensor):
        if x.grad is not None:
            x.grad.detach_().zero_()
    elif isinstance(x, Iterable):
        for item in x:
            zero_gradients(item)


def restore(module: ModuleType) -> None:
    vars(module).setdefault("zero_gradients", zero_gradients)
