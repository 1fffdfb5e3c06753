"""Stands in for the compiled part of a project's own copy of DCNv2 for torch 0.4.

That copy's `_ext` can be built only by torch.utils.ffi. envd's dcn_v2 has the same kernels, so this
gives it the old functions, which write into tensors that the caller has made. The copy's Python
files run as they are.
"""

import importlib
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

KERNELS = os.path.join("src", "cuda", "dcn_v2_im2col_cuda.cu")


def _run(function: str, tensors: "list[Any]", numbers: "tuple[float, ...]") -> Any:
    """The kernels ignore strides, and run on the current GPU wherever their tensors are."""
    kernel = getattr(importlib.import_module("_ext"), function)
    with sys.modules["torch"].cuda.device_of(tensors[0]):
        return kernel(*(tensor.contiguous() for tensor in tensors), *numbers)


def _convolve(*arguments: Any) -> None:
    input, weight, bias, _, offset, mask, output, _ = arguments[:8]
    result = _run("dcn_v2_forward", [input, weight, bias, offset, mask], arguments[8:])
    output.resize_(result.shape).copy_(result)


def _convolve_backward(*arguments: Any) -> None:
    input, weight, bias, _, offset, mask, _ = arguments[:7]
    of_input, of_weight, of_bias, of_offset, of_mask, of_output = arguments[7:13]
    results = _run("dcn_v2_backward", [input, weight, bias, offset, mask, of_output], arguments[13:])
    of_input.add_(results[0])
    of_offset.copy_(results[1])
    of_mask.copy_(results[2])
    of_weight.add_(results[3])
    of_bias.add_(results[4])


def _pool(input: Any, rois: Any, offset: Any, output: Any, counts: Any, *settings: float) -> None:
    results = _run("dcn_v2_psroi_pooling_forward", [input, rois, offset], settings)
    output.copy_(results[0])
    counts.copy_(results[1])


def _pool_backward(*arguments: Any) -> None:
    results = _run("dcn_v2_psroi_pooling_backward", list(arguments[:5]), arguments[7:])
    for gradient, result in zip(arguments[5:7], results):
        gradient.add_(result)


class _Finder:
    """Comes before Python's own finders, since a copy may still hold the wrapper of an old build."""

    def find_spec(self, name: str, path: Any, target: object = None) -> "ModuleSpec | None":
        if not name.endswith("._ext") or not any(os.path.exists(os.path.join(top, KERNELS)) for top in path):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, package: ModuleType) -> None:
        module = ModuleType(package.__name__ + ".dcn_v2")
        vars(module).update(
            dcn_v2_cuda_forward=_convolve,
            dcn_v2_cuda_backward=_convolve_backward,
            dcn_v2_psroi_pooling_cuda_forward=_pool,
            dcn_v2_psroi_pooling_cuda_backward=_pool_backward,
        )
        vars(package)["dcn_v2"] = sys.modules[module.__name__] = module


def restore(module: ModuleType) -> None:
    sys.meta_path.insert(0, _Finder())
