"""qr and cholesky, where torch has stubs that only raise."""

from types import ModuleType
from typing import Any, Optional, Sequence

import torch
from torch import Tensor


def qr(input: Tensor, some: bool = True, *, out: Optional[Sequence[Tensor]] = None) -> Any:
    return torch.linalg.qr(input, "reduced" if some else "complete", out=out)


def cholesky(input: Tensor, upper: bool = False, *, out: Optional[Tensor] = None) -> Tensor:
    return torch.linalg.cholesky(input, upper=upper, out=out)


def restore(module: ModuleType) -> None:
    for function in (qr, cholesky):
        setattr(module, function.__name__, function)
        setattr(Tensor, function.__name__, function)
