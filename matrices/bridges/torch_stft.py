"""stft and istft of torch 1, which held a complex number in a last dimension of size 2."""

import functools
from types import ModuleType
from typing import Any, Optional

import torch
from torch import Tensor
from torch.jit._builtins import _register_builtin

_stft = torch._VF.stft
_istft = torch.istft


def stft(
    input: Tensor,
    n_fft: int,
    hop_length: Optional[int] = None,
    win_length: Optional[int] = None,
    window: Optional[Tensor] = None,
    normalized: bool = False,
    onesided: Optional[bool] = None,
    return_complex: Optional[bool] = None,
    *later: Any,
    **named: Any,
) -> Tensor:
    """The operator under torch.stft and Tensor.stft, which stay as torch's compilers know them."""
    as_pairs = (
        return_complex is None and not input.is_complex() and (window is None or not window.is_complex())
    )
    common = (input, n_fft, hop_length, win_length, window, normalized, onesided)
    spectrum = _stft(*common, True if as_pairs else return_complex, *later, **named)
    return torch.view_as_real(spectrum) if as_pairs else spectrum


@functools.wraps(_istft, assigned=("__doc__", "__module__"))
def istft(input: Tensor, *arguments: Any, **named: Any) -> Tensor:
    if isinstance(input, Tensor) and input.is_floating_point() and input.shape[-1:] == (2,):
        input = torch.complex(input[..., 0], input[..., 1])
    return _istft(input, *arguments, **named)


def restore(module: ModuleType) -> None:
    module._VF.stft = stft
    vars(module)["istft"] = module.functional.istft = istft
    # TorchScript finds an operator by the identity of its function.
    _register_builtin(stft, "aten::stft")
    _register_builtin(istft, "aten::istft")
