"""cuDNN 8 on machines whose loader lacks a plain libcuda.so. The stand-in opens it as cuDNN does."""

import subprocess

import pytest

from support.extensions import OFF
from support.fake_torch import library, needs_no_driver, torch_files
from support.user import make_wheel

pytestmark = needs_no_driver

OPENS_DRIVER = """#include <dlfcn.h>
#include <stdlib.h>
void convolve(void) { if (!dlopen("libcuda.so", RTLD_NOW)) abort(); }
"""
CONVOLUTION = """
plain_conv2d = nn.functional.conv2d
def with_cudnn(*arguments, padding):
    ctypes.CDLL(str(Path(__file__).parents[1] / "{}")).convolve()
    return plain_conv2d(*arguments, padding=padding)
nn.functional.conv2d = with_cudnn
"""


@pytest.fixture
def user(new_user, own_mirror):
    return new_user(own_mirror, ENVD_TORCH_INDEX="none", **OFF)


def publish_torch(mirror, scratch, holder):
    path = f"{holder}/lib/libcudnn_cnn_infer.so.8"
    cudnn = {path: library(scratch / "cnn.so", OPENS_DRIVER, runpath="$ORIGIN").read_bytes()}
    files, requires = torch_files(), []
    files["torch/__init__.py"] += CONVOLUTION.format(path)
    if holder == "torch":
        files.update(cudnn)
    else:
        make_wheel(mirror.pypi, "nvidia-cudnn-cu11", "8.5.0.96", files=cudnn)
        requires = ["nvidia-cudnn-cu11"]
    make_wheel(mirror.pypi, "torch", "1.13.1", requires, tag="py3-none-linux_x86_64", files=files)


@pytest.mark.parametrize("holder", ["torch", "nvidia/cudnn"])
def test_on_wsl_the_self_test_and_the_environment_work(user, own_mirror, tmp_path, build_dir, holder):
    publish_torch(own_mirror, tmp_path, holder)
    drivers = library(user.home / "usr/lib/wsl/lib/libcuda.so.1").parent
    (drivers / "libnvidia-ml.so.1").symlink_to(build_dir / "tests/libfake_nvml.so")
    user.env["ENVD_SANDBOX"] = "off"  # A sandbox shows the real /usr, and not this one.
    assert [run["outcome"] for run in user.json("install", "torch==1.13.1")["runs"]] == ["passed", "passed"]
    user.python("import torch; torch.nn.functional.conv2d(padding=1)")
    assert not user.json("sync")["changed"]
    user("remove", "torch")
    assert not list(user.cwd.glob(f".venv/lib/*/site-packages/{holder}"))


@pytest.mark.parametrize("has_plain_name", [False, True])
def test_in_a_container_that_was_given_only_the_versioned_name(user, own_mirror, tmp_path, has_plain_name):
    publish_torch(own_mirror, tmp_path, "torch")
    driver = library(user.home / "driver/libcuda.so.1")
    if has_plain_name:
        driver.with_name("libcuda.so").symlink_to(driver.name)
    (user.home / "etc").mkdir()
    cache = ("-X", "-i", "-f", "/dev/null", "-C", user.home / "etc/ld.so.cache")
    subprocess.run(["/sbin/ldconfig", *cache, driver.parent], check=True)
    user("install", "torch==1.13.1", "--gpu", "RTX A5000")
    links = [path.readlink() for path in user.cwd.glob(".venv/lib/*/site-packages/torch/lib/libcuda.so")]
    assert links == ([] if has_plain_name else [driver])
