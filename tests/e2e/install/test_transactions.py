"""Old or new at every step of a change of tiny packages; at a sample, unless ENVD_TEST_FULL is set."""

import random

import pytest

from support.fault_injection import IS_FULL, SEED, Change, FaultSweep
from support.tiny_packages import make_app, make_python
from support.user import A5000, gpu_library, make_sdist, make_wheel

BACKEND = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": """import zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    files = {"METADATA": open("PKG-INFO").read(), "WHEEL": "Wheel-Version: 1.0", "RECORD": ""}
    with zipfile.ZipFile(folder + "/built-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(zipfile.ZipInfo("built-1.dist-info/" + name), text)
    return "built-1-py3-none-any.whl"
""",
}
FIRST = ("install", "app==1", "extra", "--python", "3.9")
CHANGES = {
    "install": Change((), FIRST),
    "upgrade": Change(FIRST, ("install", "app==2")),
    "removal": Change(FIRST, ("remove", "app")),
    "compilers": Change((*FIRST, "torch", *A5000), ("install", "app==2", "--compilers", "always", *A5000)),
    "large": Change(FIRST, ("install", "large")),
    "build": Change(("install", "pip"), ("install", "built")),
}
CASES = [
    *[
        pytest.param(change, fault, store, quirks, marks=marks)
        for change in ("install", "upgrade", "removal")
        for fault in ("kill", "fail")
        for store, quirks, marks in (("cold", "none", pytest.mark.long), ("warm", "no-exchange", ()))
    ],
    ("upgrade", "kill", "warm", "none"),
    pytest.param("upgrade", "full", "cold", "none", marks=pytest.mark.long),
    pytest.param("upgrade", "kill", "warm", "no-exchange,no-links", marks=pytest.mark.long),
    pytest.param("compilers", "kill", "warm", "none", marks=pytest.mark.long),
    pytest.param("large", "kill", "cold", "none", marks=pytest.mark.long),
    pytest.param("large", "fail", "cold", "none", marks=pytest.mark.long),
    pytest.param("build", "kill", "warm", "none", marks=pytest.mark.long),
]


@pytest.fixture
def user(new_user, own_mirror, tmp_path):
    """torch, nvcc and g++ are stand-ins, which only have to be found."""
    make_python(own_mirror)
    for version in "12":
        make_app(own_mirror, version)
    for name in ("extra", "pip", "ninja", "setuptools"):
        make_wheel(own_mirror.pypi, name, "60")
    make_sdist(own_mirror.pypi, "built", "1", files=BACKEND)
    torch = {
        "torch/version.py": "__version__ = '1.13.1'\ncuda = '11.7'\n",
        "torch/lib/libtorch_cuda.so": gpu_library(tmp_path, 86),
    }
    make_wheel(own_mirror.pypi, "torch", "1.13.1", tag="py3-none-linux_x86_64", files=torch)
    user = new_user(own_mirror, ENVD_TORCH_INDEX="none", ENVD_DEBIAN_MIRROR="none", ENVD_SANDBOX="off")
    tools = tmp_path / "tools"
    for name in ("cuda_runtime.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h"):
        user.write(tools / "include" / name, "")
    for name, answer in (("nvcc", "Cuda compilation tools, release 11.8, V11.8.89"), ("g++", "10")):
        user.write(tools / "bin" / name, f"#!/bin/sh\necho {answer}\n").chmod(0o755)
    user.env.update(ENVD_CUDA_HOME=str(tools), PATH=f"{tools}/bin:{user.env['PATH']}")
    return user


@pytest.mark.parametrize(("change", "fault", "store", "quirks"), CASES)
def test_old_or_new_at_every_step(user, own_mirror, build_dir, change, fault, store, quirks):
    rng = random.Random(f"{SEED} {change} {fault} {store} {quirks}")
    if change == "large":
        make_wheel(own_mirror.pypi, "large", "1", files={"large.so": rng.randbytes(9 << 20)})
    sweep = FaultSweep(user, build_dir / "tests/drive_faults", CHANGES[change], store, quirks)
    steps = range(1, len(sweep.steps) + 1)
    if not IS_FULL:
        steps = [rng.choice(sweep.after_renames()), rng.choice(steps)]
    sweep.check_each(fault, steps, rng)
