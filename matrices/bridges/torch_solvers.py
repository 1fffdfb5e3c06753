"""lstsq, eig and matrix_rank of torch 1.12 and before. Later ones have stubs that only raise."""

from collections import namedtuple
from types import ModuleType
from typing import Any, Optional, Sequence

import torch
from torch import Tensor

Fitted = namedtuple("Fitted", "solution QR")
Eigen = namedtuple("Eigen", "eigenvalues eigenvectors")


def _deliver(result: Any, out: Optional[Sequence[Tensor]]) -> Any:
    """The named result, in the tensors of `out` if there are any."""
    if out is None:
        return result
    return result._make(target.resize_(part.shape).copy_(part) for target, part in zip(out, result))


def lstsq(input: Tensor, A: Tensor, *, out: Optional[Sequence[Tensor]] = None) -> Any:
    """As LAPACK's gels: the rows below the solution hold the residual, and A's factors come too."""
    target = input.unsqueeze(1) if input.dim() == 1 else input
    if A.dim() != 2 or target.dim() != 2 or A.shape[0] != target.shape[0]:
        raise RuntimeError(
            f"Expected matrices with the same number of rows, but got {list(input.shape)} and {list(A.shape)}"
        )
    rows, columns = A.shape
    if not A.any():
        return _deliver(Fitted(target.new_zeros(max(rows, columns), target.shape[1]), A.clone()), out)
    rank = min(rows, columns)
    factors, scales = torch.geqrf(A if rows >= columns else A.mH)
    triangle = factors[:rank].triu()
    if not triangle.diagonal().all():
        raise RuntimeError("lstsq: A does not have full rank")
    if rows >= columns:
        rotated = torch.ormqr(factors, scales, target, transpose=True)
        top = torch.linalg.solve_triangular(triangle, rotated[:rank], upper=True)
        return _deliver(Fitted(torch.cat((top, rotated[rank:])), factors), out)
    top = torch.linalg.solve_triangular(triangle.mH, target, upper=False)
    padded = torch.cat((top, top.new_zeros(columns - rank, top.shape[1])))
    return _deliver(Fitted(torch.ormqr(factors, scales, padded), factors.mH.resolve_conj()), out)


def eig(input: Tensor, eigenvectors: bool = False, *, out: Optional[Sequence[Tensor]] = None) -> Any:
    if input.dim() != 2:
        raise RuntimeError(f"Expected a square matrix, but got shape {list(input.shape)}")
    if eigenvectors:
        values, vectors = torch.linalg.eig(input)
    else:
        values, vectors = torch.linalg.eigvals(input), input.new_empty(0)
    if not input.is_complex():
        if eigenvectors:
            # Of a conjugate pair, the first column holds the real part of the first vector, and the
            # second column its imaginary part.
            vectors = torch.where(values.imag < 0, -vectors.imag, vectors.real)
        values = torch.stack((values.real, values.imag), 1)
    return _deliver(Eigen(values, vectors), out)


def matrix_rank(
    input: Tensor, tol: Optional[float] = None, symmetric: bool = False, *, out: Optional[Tensor] = None
) -> Tensor:
    limits = {} if tol is None else {"atol": tol, "rtol": 0.0}
    return torch.linalg.matrix_rank(input, hermitian=symmetric, out=out, **limits)


def restore(module: ModuleType) -> None:
    vars(module).update(lstsq=lstsq, eig=eig, matrix_rank=matrix_rank)
    Tensor.lstsq, Tensor.eig = lstsq, eig
