"""Modulated deformable convolution and pooling (Deformable ConvNets v2).

This is envd's binding to upstream's kernels in `_ext`, for a release of DCNv2 that has no Python module.
Names, arguments, initialisation and state_dict keys are upstream's, so existing code and checkpoints work.
The kernels run only on a GPU, and convolution only in float32.
"""

# This runs on Python 3.6.
# ruff: noqa: UP006, UP035

import math
from typing import Any, Optional, Sequence, Tuple, Union

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

# After torch, whose libraries it needs.
import _ext  # type: ignore[import-not-found]  # isort: skip

__all__ = ["DCN", "DCNPooling", "DCNv2", "DCNv2Pooling", "dcn_v2_conv", "dcn_v2_pooling"]

Size = Union[int, Sequence[int]]
Gradients = Tuple[Optional[Tensor], ...]


def _height_and_width(size: Size) -> Tuple[int, int]:
    height, width = size if isinstance(size, Sequence) else (size, size)
    return height, width


def _dense(*tensors: Tensor) -> Tuple[Tensor, ...]:
    """The kernels index raw memory and ignore strides."""
    return tuple(tensor.contiguous() for tensor in tensors)


def _expect_shape(name: str, tensor: Tensor, *shape: int) -> None:
    """The kernels would read past the end of a tensor that is too small."""
    if tuple(tensor.shape) != shape:
        raise ValueError(f"{name} has the shape {tuple(tensor.shape)}, where {shape} is needed")


def _expect_even_split(channels: int, count: int, kind: str) -> None:
    """The kernels would take the channels that are left over for one more of the kind."""
    if count < 1 or channels % count:
        raise ValueError(f"{channels} channels cannot be split into {count} {kind}")


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, geometry: Tuple[int, ...], *tensors: Tensor) -> Any:
        """The tensors are in the kernels' order: input, weight, bias, offset, mask."""
        ctx.geometry = geometry
        ctx.save_for_backward(*tensors)
        return _ext.dcn_v2_forward(*tensors, *geometry)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        input, offset, mask, weight, bias = _ext.dcn_v2_backward(
            *ctx.saved_tensors, gradient.contiguous(), *ctx.geometry
        )
        return None, input, weight, bias, offset, mask


class _Pooling(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, settings: Tuple[float, ...], input: Tensor, rois: Tensor, offset: Tensor) -> Any:
        output, sample_counts = _ext.dcn_v2_psroi_pooling_forward(input, rois, offset, *settings)
        ctx.settings = settings
        ctx.save_for_backward(input, rois, offset, sample_counts)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        input, offset = _ext.dcn_v2_psroi_pooling_backward(
            gradient.contiguous(), *ctx.saved_tensors, *ctx.settings
        )
        return None, input, None, offset


def dcn_v2_conv(
    input: Tensor,
    offset: Tensor,
    mask: Tensor,
    weight: Tensor,
    bias: Tensor,
    stride: Size,
    padding: Size,
    dilation: Size,
    deformable_groups: int,
) -> Tensor:
    """A convolution whose every tap is moved by `offset`, as (y, x) pairs, and scaled by `mask`."""
    kernel = _height_and_width(tuple(weight.shape[2:]))
    stride, padding, dilation = map(_height_and_width, (stride, padding, dilation))
    height, width = (
        (input.shape[2 + axis] + 2 * padding[axis] - dilation[axis] * (kernel[axis] - 1) - 1) // stride[axis]
        + 1
        for axis in (0, 1)
    )
    taps = deformable_groups * kernel[0] * kernel[1]
    _expect_even_split(input.shape[1], deformable_groups, "deformable groups")
    _expect_shape("weight", weight, len(weight), input.shape[1], *kernel)
    _expect_shape("bias", bias, len(weight))
    _expect_shape("offset", offset, input.shape[0], 2 * taps, height, width)
    _expect_shape("mask", mask, input.shape[0], taps, height, width)
    geometry = (*kernel, *stride, *padding, *dilation, deformable_groups)
    # The kernels run on the current GPU, wherever their tensors are.
    with torch.cuda.device_of(input):
        output: Tensor = _Convolution.apply(geometry, *_dense(input, weight, bias, offset, mask))
    return output


def dcn_v2_pooling(
    input: Tensor,
    rois: Tensor,
    offset: Tensor,
    spatial_scale: float,
    pooled_size: int,
    output_dim: int,
    no_trans: bool,
    group_size: int = 1,
    part_size: Optional[int] = None,
    sample_per_part: int = 4,
    trans_std: float = 0.0,
) -> Tensor:
    """Pools each region (batch index, x1, y1, x2, y2), with its bins moved by `offset` unless `no_trans`."""
    parts = pooled_size if part_size is None else part_size
    _expect_shape("input", input, len(input), output_dim * group_size**2, *input.shape[-2:])
    _expect_shape("rois", rois, len(rois), 5)
    if not no_trans:
        classes = max(offset.shape[1] // 2, 1) if offset.dim() > 1 else 1
        # Upstream's own examples pass offsets for more regions than there are.
        _expect_shape("offset", offset, max(len(offset), len(rois)), 2 * classes, parts, parts)
        _expect_even_split(output_dim, classes, "classes of offsets")
    settings = (
        int(no_trans),
        spatial_scale,
        output_dim,
        group_size,
        pooled_size,
        parts,
        sample_per_part,
        trans_std,
    )
    with torch.cuda.device_of(input):
        output: Tensor = _Pooling.apply(settings, *_dense(input, rois, offset))
    return output


def _offset_and_mask(prediction: Tensor) -> Tuple[Tensor, Tensor]:
    """Two thirds of the channels are offsets, and the rest the logits of the mask."""
    boundary = prediction.shape[1] // 3 * 2
    return prediction[:, :boundary], prediction[:, boundary:].sigmoid()


def _zero(layer: Any) -> None:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)


class DCNv2(nn.Module):
    """Deformable convolution with the caller's offsets and mask."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size,
        padding: Size,
        dilation: Size = 1,
        deformable_groups: int = 1,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.stride, self.padding, self.dilation = map(
            _height_and_width, (kernel_size, stride, padding, dilation)
        )
        self.deformable_groups = deformable_groups
        self.weight = nn.Parameter(torch.empty(out_channels, in_channels, *self.kernel_size))
        self.bias = nn.Parameter(torch.empty(out_channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self.weight[0].numel())
        nn.init.uniform_(self.weight, -bound, bound)
        nn.init.zeros_(self.bias)

    def forward(self, input: Tensor, offset: Tensor, mask: Tensor) -> Tensor:
        geometry = (self.stride, self.padding, self.dilation, self.deformable_groups)
        return dcn_v2_conv(input, offset, mask, self.weight, self.bias, *geometry)


class DCN(DCNv2):
    """Deformable convolution that predicts its own offsets and mask, starting from 0 and one half."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size,
        padding: Size,
        dilation: Size = 1,
        deformable_groups: int = 1,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, padding, dilation, deformable_groups)
        taps = deformable_groups * self.kernel_size[0] * self.kernel_size[1]
        # Not dilated, as upstream's is not: trained weights depend on that.
        self.conv_offset_mask = nn.Conv2d(in_channels, 3 * taps, self.kernel_size, self.stride, self.padding)
        self.init_offset()

    def init_offset(self) -> None:
        _zero(self.conv_offset_mask)

    def forward(self, input: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(input, *_offset_and_mask(self.conv_offset_mask(input)))


class DCNv2Pooling(nn.Module):
    """Deformable pooling of regions with the caller's offsets."""

    def __init__(
        self,
        spatial_scale: float,
        pooled_size: int,
        output_dim: int,
        no_trans: bool,
        group_size: int = 1,
        part_size: Optional[int] = None,
        sample_per_part: int = 4,
        trans_std: float = 0.0,
    ) -> None:
        super().__init__()
        self.spatial_scale, self.pooled_size, self.output_dim = spatial_scale, pooled_size, output_dim
        self.no_trans, self.group_size = no_trans, group_size
        self.part_size = pooled_size if part_size is None else part_size
        self.sample_per_part, self.trans_std = sample_per_part, trans_std

    def _pool(self, input: Tensor, rois: Tensor, offset: Optional[Tensor]) -> Tensor:
        return dcn_v2_pooling(
            input,
            rois,
            input.new_empty(0) if offset is None else offset,
            spatial_scale=self.spatial_scale,
            pooled_size=self.pooled_size,
            output_dim=self.output_dim,
            no_trans=offset is None,
            group_size=self.group_size,
            part_size=self.part_size,
            sample_per_part=self.sample_per_part,
            trans_std=self.trans_std,
        )

    def forward(self, input: Tensor, rois: Tensor, offset: Tensor) -> Tensor:
        return self._pool(input, rois, None if self.no_trans else offset)


class DCNPooling(DCNv2Pooling):
    """Deformable pooling that predicts its offsets and a mask from a first, rigid pooling."""

    def __init__(
        self,
        spatial_scale: float,
        pooled_size: int,
        output_dim: int,
        no_trans: bool,
        group_size: int = 1,
        part_size: Optional[int] = None,
        sample_per_part: int = 4,
        trans_std: float = 0.0,
        deform_fc_dim: int = 1024,
    ) -> None:
        super().__init__(
            spatial_scale,
            pooled_size,
            output_dim,
            no_trans,
            group_size,
            part_size,
            sample_per_part,
            trans_std,
        )
        self.deform_fc_dim = deform_fc_dim
        if not no_trans:
            bins = pooled_size**2
            self.offset_mask_fc = nn.Sequential(
                nn.Linear(output_dim * bins, deform_fc_dim),
                nn.ReLU(inplace=True),
                nn.Linear(deform_fc_dim, deform_fc_dim),
                nn.ReLU(inplace=True),
                nn.Linear(deform_fc_dim, 3 * bins),
            )
            _zero(self.offset_mask_fc[-1])

    def forward(self, input: Tensor, rois: Tensor) -> Tensor:  # type: ignore[override]
        rigid = self._pool(input, rois, None)
        if self.no_trans:
            return rigid
        prediction = self.offset_mask_fc(rigid.flatten(1))
        offset, mask = _offset_and_mask(prediction.view(len(rois), 3, self.pooled_size, self.pooled_size))
        return self._pool(input, rois, offset) * mask
