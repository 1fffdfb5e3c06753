"""The transforms of torch 1.7 and before, which held a complex number in a last dimension of size 2."""

from types import ModuleType
from typing import Optional, Sequence, Tuple

import torch
import torch.fft
from torch import Tensor


def _dimensions(signal: Tensor, signal_ndim: int) -> Tuple[int, ...]:
    if not 1 <= signal_ndim <= 3:
        raise RuntimeError(f"Expected signal_ndim to be 1, 2, or 3, but got signal_ndim={signal_ndim}")
    if signal.dim() < signal_ndim or not (signal.is_floating_point() or signal.is_complex()):
        raise RuntimeError(
            f"Expected a floating-point signal of {signal_ndim} or more dimensions, "
            f"but got {signal.dtype} of shape {list(signal.shape)}"
        )
    return tuple(range(-signal_ndim, 0))


def _norm(normalized: bool) -> str:
    return "ortho" if normalized else "backward"


def _to_complex(pairs: Tensor) -> Tensor:
    if pairs.dim() == 0 or pairs.shape[-1] != 2:
        raise RuntimeError(
            "Expected an input tensor with a last dimension of size 2 representing real + imaginary "
            f"components, but got shape {list(pairs.shape)}"
        )
    # view_as_complex would refuse most slices and transposes.
    return torch.complex(pairs[..., 0], pairs[..., 1])


def _to_pairs(numbers: Tensor) -> Tensor:
    return torch.stack((numbers.real, numbers.imag), -1).contiguous()


def fft(input: Tensor, signal_ndim: int, normalized: bool = False) -> Tensor:
    signal = _to_complex(input)
    return _to_pairs(torch.fft.fftn(signal, dim=_dimensions(signal, signal_ndim), norm=_norm(normalized)))


def ifft(input: Tensor, signal_ndim: int, normalized: bool = False) -> Tensor:
    signal = _to_complex(input)
    return _to_pairs(torch.fft.ifftn(signal, dim=_dimensions(signal, signal_ndim), norm=_norm(normalized)))


def rfft(input: Tensor, signal_ndim: int, normalized: bool = False, onesided: bool = True) -> Tensor:
    transform = torch.fft.rfftn if onesided else torch.fft.fftn
    return _to_pairs(transform(input, dim=_dimensions(input, signal_ndim), norm=_norm(normalized)))


def irfft(
    input: Tensor,
    signal_ndim: int,
    normalized: bool = False,
    onesided: bool = True,
    signal_sizes: Optional[Sequence[int]] = None,
) -> Tensor:
    spectrum = _to_complex(input)
    dimensions = _dimensions(spectrum, signal_ndim)
    stored = list(spectrum.shape[-signal_ndim:])
    # Given no size, the old transform took the odd one of the two that fit. Today's takes the even one.
    odd = [*stored[:-1], 2 * stored[-1] - 1]
    fitting = [odd, [*stored[:-1], odd[-1] - 1]] if onesided else [stored]
    sizes = list(signal_sizes) if signal_sizes else fitting[0]
    if sizes not in fitting:
        raise RuntimeError(f"Expected signal_sizes to be one of {fitting} for this input, but got {sizes}")
    signal = torch.fft.irfftn(spectrum, s=sizes, dim=dimensions, norm=_norm(normalized))
    if not onesided and signal.requires_grad:
        # The old values came from half of the spectrum, but the gradient was spread over all of it.
        whole = torch.fft.ifftn(spectrum, dim=dimensions, norm=_norm(normalized)).real
        signal = signal.detach() + (whole - whole.detach())
    return signal.contiguous()


class CallableModule(ModuleType):
    """torch.fft was a function and is now a module. Of this class, it is both."""

    __call__ = staticmethod(fft)


def restore(module: ModuleType) -> None:
    module.fft.__class__ = CallableModule
    vars(module).update(ifft=ifft, rfft=rfft, irfft=irfft)
    for function in (fft, ifft, rfft, irfft):
        setattr(Tensor, function.__name__, function)
