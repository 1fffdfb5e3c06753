"""solve of torch 1.11 and before. Later ones have a stub that only raises."""

from collections import namedtuple
from types import ModuleType
from typing import Any, Optional, Sequence

import torch
from torch import Tensor

Solved = namedtuple("Solved", "solution LU")


def solve(input: Tensor, A: Tensor, *, out: Optional[Sequence[Tensor]] = None) -> Any:
    if input.dim() < 2:
        raise RuntimeError(f"Expected B to have at least 2 dimensions, but got shape {list(input.shape)}")
    # With fewer dimensions than A, linalg.solve might take the matrix for a batch of vectors.
    batch = torch.broadcast_shapes(input.shape[:-2], A.shape[:-2])
    solution = torch.linalg.solve(A, input.expand(*batch, -1, -1))
    factors = torch.linalg.lu_factor(A.detach().expand(*batch, -1, -1))[0]
    if out is None:
        return Solved(solution, factors)
    return Solved(
        out[0].resize_(solution.shape).copy_(solution), out[1].resize_(factors.shape).copy_(factors)
    )


def restore(module: ModuleType) -> None:
    vars(module)["solve"] = Tensor.solve = solve
