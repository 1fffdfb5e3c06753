"""Runs a few computations on one GPU of each kind.

The arguments are a mode, the kinds ("7.5,8.6", or "cpu"), and then a name and a text for each check. The
mode "torch" runs a matmul, a cuDNN convolution and the checks. "alone" runs one check without torch, since
torch would load libraries that the package has to find by itself. Every step is announced before it starts,
so that a crash or a hang has a culprit.
"""

import functools
import os
import re
import runpy
import sys
import tempfile
import traceback
from typing import Any, Callable, NamedTuple

TAKEN = re.compile(r"out of memory|busy or unavailable|STATUS_ALLOC_FAILED", re.IGNORECASE)
# With little memory free, cuBLAS and cuDNN fail in these words, which do not say why.
VAGUE = re.compile(
    r"STATUS_(NOT_INITIALIZED|INTERNAL_ERROR|EXECUTION_FAILED)|unable to find a", re.IGNORECASE
)
LEAST_FREE_BYTES = 512 << 20
# TF32 keeps ten bits of each factor.
TOLERANCE = 1e-2
# The driver's numbers for a device's attributes.
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76
# JAX and TensorFlow would otherwise take nearly all of a GPU's memory, which others may be using.
MODEST_MEMORY = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}


class Step(NamedTuple):
    name: str
    run: Callable[[Any, Any], None]


def say(outcome: str, gpu: str, step: str, detail: str = "") -> None:
    fields = ("envd-step", outcome, gpu, step, detail)
    line = "\t".join(" ".join(field.split()) for field in fields)
    os.write(1, b"\n" + line.encode("utf-8", "replace") + b"\n")


def expect_close(what: str, found: Any, expected: Any) -> None:
    error = float((found.detach().cpu().double() - expected.detach()).abs().max())
    if not error <= TOLERANCE * float(expected.detach().abs().max()):
        raise ArithmeticError(f"{what} differs from the CPU's by {error:.3g}")


def matmul(torch: Any, device: Any) -> None:
    left, right = torch.randn(64, 96), torch.randn(96, 32)
    expect_close("the product", (left.to(device) * 2) @ right.to(device), 2 * left.double() @ right.double())


def convolution(torch: Any, device: Any) -> None:
    images, weights = torch.randn(2, 8, 16, 16), torch.randn(16, 8, 3, 3)

    def both_ways(place: Any, kind: Any) -> "list[Any]":
        inputs = [tensor.to(place, kind).clone().requires_grad_() for tensor in (images, weights)]
        output = torch.nn.functional.conv2d(*inputs, padding=1)
        (output * output).sum().backward()
        return [output] + [tensor.grad for tensor in inputs]

    if device.type == "cuda" and not torch.backends.cudnn.is_acceptable(images.to(device)):
        raise RuntimeError("this torch does not use cuDNN")
    names = ("the output", "the input's gradient", "the weights' gradient")
    for name, found, expected in zip(
        names, both_ways(device, torch.float32), both_ways("cpu", torch.float64)
    ):
        expect_close(name, found, expected)


def recipe_check(text: str, torch: Any, device: Any) -> None:
    exec(compile(text, "the recipe's check", "exec"), {"torch": torch, "device": device})


def describe(error: BaseException) -> str:
    return traceback.format_exception_only(type(error), error)[-1].splitlines()[0]


def is_taken(torch: Any, device: Any, error: BaseException) -> bool:
    if TAKEN.search(str(error)):
        return True
    try:
        return bool(VAGUE.search(str(error)) and torch.cuda.mem_get_info(device.index)[0] < LEAST_FREE_BYTES)
    except Exception:
        # Old builds cannot tell, and neither can any after a kernel has failed.
        return False


def run_steps(torch: Any, device: Any, label: str, steps: "list[Step]") -> bool:
    """False if others have the device, so that it proves nothing."""
    for name, step in steps:
        say("started", label, name)
        try:
            torch.manual_seed(0)
            if device.type == "cuda":
                torch.cuda.set_device(device)
            step(torch, device)
            if device.type == "cuda":
                torch.cuda.synchronize()
        except (Exception, SystemExit) as error:
            taken = is_taken(torch, device, error)
            say("busy" if taken else "failed", label, name, describe(error))
            # A failed kernel spoils the process's context, so whatever followed would fail too.
            return not taken
        say("passed", label, name)
    return True


def run_on_kind(torch: Any, kind: str, steps: "list[Step]") -> None:
    """CUDA numbers its devices unlike the driver's tools, so they are told by capability."""
    indexes = [
        index
        for index in range(torch.cuda.device_count())
        if "{}.{}".format(*torch.cuda.get_device_capability(index)) == kind
    ]
    if not indexes:
        say("hidden", f"GPU of capability {kind}", "finding it")
    for index in indexes:
        label = f"{torch.cuda.get_device_name(index)} (cuda:{index})"
        if run_steps(torch, torch.device("cuda", index), label, steps):
            return


def driver_starts() -> bool:
    """Without torch, so that the driver's own refusal is told from a fault of the environment."""
    try:
        import ctypes

        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except (ImportError, OSError):
        return False


def list_devices() -> "list[tuple[str, str]]":
    """The name and the capability of each device, in CUDA's order. The driver has started."""
    import ctypes

    driver, number, found = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), []

    def ask(function: str, *arguments: int) -> int:
        getattr(driver, function)(ctypes.byref(number), *arguments)
        return number.value

    for index in range(ask("cuDeviceGetCount")):
        device, name = ask("cuDeviceGet", index), ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), device)
        major, minor = (
            ask("cuDeviceGetAttribute", part, device) for part in (CAPABILITY_MAJOR, CAPABILITY_MINOR)
        )
        found.append((name.value.decode("utf-8", "replace"), f"{major}.{minor}"))
    return found


def run_file(path: str, step: str, label: str, platform: str, index: int) -> str:
    say("started", label, step)
    try:
        runpy.run_path(path, {"platform": platform, "index": index})
        outcome, detail = "passed", ""
    except (Exception, SystemExit) as error:
        outcome, detail = "busy" if TAKEN.search(str(error)) else "failed", describe(error)
    say(outcome, label, step, detail)
    return outcome


def run_file_on_gpus(path: str, step: str, kinds: str) -> None:
    has_driver = driver_starts()
    if not has_driver and "CUDA_VISIBLE_DEVICES" not in os.environ:
        say("no-driver", "GPU", "starting CUDA", "the driver's library does not start")
        return
    devices = list_devices() if has_driver else []
    for kind in kinds.split(","):
        indexes = [index for index, (_, capability) in enumerate(devices) if capability == kind]
        if not indexes:
            say("hidden", f"GPU of capability {kind}", "finding it")
        for index in indexes:
            if run_file(path, step, f"{devices[index][0]} (cuda:{index})", "gpu", index) != "busy":
                break


def run_alone(kinds: str, name: str, text: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(MODEST_MEMORY)
        # Triton reads a kernel's source from its file.
        path, step = os.path.join(scratch, "check.py"), f"the check of {name}"
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
        if kinds == "cpu":
            run_file(path, step, "CPU", "cpu", 0)
        else:
            run_file_on_gpus(path, step, kinds)


def run_with_torch(kinds: str, *checks: str) -> None:
    steps = [Step("a matmul", matmul), Step("a cuDNN convolution, forward and backward", convolution)]
    for name, text in zip(checks[::2], checks[1::2]):
        steps.append(Step(f"the check of {name}", functools.partial(recipe_check, text)))
    step = "importing torch"
    try:
        say("started", "GPU", step)
        import torch

        if kinds == "cpu":
            run_steps(torch, torch.device("cpu"), "CPU", steps)
            return
        step = "starting CUDA"
        say("started", "GPU", step)
        if torch.cuda.device_count() or "CUDA_VISIBLE_DEVICES" not in os.environ:
            torch.cuda.init()
        for kind in kinds.split(","):
            run_on_kind(torch, kind, steps)
    except Exception as error:
        outcome = "no-driver" if step == "starting CUDA" and not driver_starts() else "failed"
        say("busy" if TAKEN.search(str(error)) else outcome, "GPU", step, describe(error))


(run_alone if sys.argv[1] == "alone" else run_with_torch)(*sys.argv[2:])
