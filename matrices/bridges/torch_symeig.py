"""symeig of torch 1. torch 2 has a stub that only raises."""

from collections import namedtuple
from types import ModuleType
from typing import Any, Optional, Sequence

import torch
from torch import Tensor

Eigen = namedtuple("Eigen", "eigenvalues eigenvectors")


def symeig(
    input: Tensor, eigenvectors: bool = False, upper: bool = True, *, out: Optional[Sequence[Tensor]] = None
) -> Any:
    triangle = "U" if upper else "L"
    if eigenvectors:
        return Eigen(*torch.linalg.eigh(input, triangle, out=out))
    if out is None:
        return Eigen(torch.linalg.eigvalsh(input, triangle), input.new_empty(0))
    return Eigen(torch.linalg.eigvalsh(input, triangle, out=out[0]), out[1].resize_(0))


def restore(module: ModuleType) -> None:
    vars(module)["symeig"] = Tensor.symeig = symeig
