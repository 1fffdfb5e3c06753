"""Real third-party source, much of it abandoned, built on three generations of torch. No kernel runs.

Those marked long are beyond the time that CI has. docs/reference/builds.md has the results.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from support.user import snapshot, unpack

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
RECIPES = FIXTURES.parents[1] / "matrices/recipes"
CUBINS = {"RTX A5000": "sm_86.cubin", "RTX 5090": "sm_120.cubin"}
# Where each torch comes from, its nvcc, and a Python and a driver for it.
STACKS = {
    "1.11.0": ("conda-forge", "11.8", "3.9", "470.82"),
    "1.13.1": ("pypi", "11.8", "3.9", "515.65"),
    "2.16.0": ("pypi", "13.2", "3.11", "595.45"),
}


class Build(NamedTuple):
    name: str
    version: str
    torch: str
    applied: tuple = ()  # what envd must say that it did
    in_ci: bool = False
    gpu: str = "RTX A5000"


BUILDS = [
    Build(
        "dcn-v2",
        "0.4",
        "2.16.0",
        ("THC/THC.h", "THCudaBlas_Sgemm", "type() in AT_DISPATCH", "patched src/cuda/dcn_v2_im2col_cuda.cu"),
        in_ci=True,
    ),
    Build("spatial-correlation-sampler", "0.5.0", "2.16.0", ("-std=c++20 in place of",)),
    Build("torch-scatter", "2.1.2", "2.16.0", gpu="RTX 5090"),
    Build("causal-conv1d", "1.7.0", "2.16.0", ("in place of a fixed GPU architecture",), gpu="RTX 5090"),
    Build("dcnv4", "1.0.0.post2", "2.16.0", ("patched DCNv4/functions/",), gpu="RTX 5090"),
    Build("warp-rnnt", "0.4.0", "1.13.1", ("lacks: THC/THC.h",)),
    Build("torch-linear-assignment", "0.0.6", "2.16.0"),
    Build("torch-encoding", "1.2.1", "1.13.1", ("THC/THCNumerics.cuh", "patched setup.py")),
    Build("torch-spline-conv", "1.2.2", "1.13.1"),
    Build("dcn-v2", "0.4", "1.11.0", ("THC/THC.h", "THCudaBlas_Sgemm")),
    Build("inplace-abn", "1.1.0", "1.11.0"),
    Build("mmcv-full", "1.2.2", "1.11.0", ("THC/THC.h", "THCudaCheck")),
]


@pytest.fixture(scope="module")
def cubins(mirror_root, researcher):
    """Lists the cubins of a package's libraries with NVIDIA's own cuobjdump, from conda-forge."""
    folder = researcher.home.parent / "cuobjdump"
    (package,) = mirror_root.glob("conda/*/cuda-cuobjdump-13*")
    subprocess.run(["micromamba", "package", "extract", package, folder], check=True, capture_output=True)

    def of(name, prefix):
        code = f"from importlib.metadata import files; print(*(f.locate() for f in files({name!r})))"
        libraries = [path for path in researcher.python(code, prefix).split() if path.endswith(".so")]
        listings = (
            subprocess.run([folder / "bin/cuobjdump", "-lelf", "-lptx", path], capture_output=True, text=True)
            for path in libraries
        )
        return {found for listing in listings for found in re.findall(r"sm_\d+\.\w+", listing.stdout)}

    return of


def install(researcher, prefix, torch, *requirements, gpu="RTX A5000"):
    """Gives what envd said on the way."""
    origin, nvcc, python, driver = STACKS[torch]
    host = ("--gpu", gpu, "--driver", driver, "--python", python)
    place = ("--prefix", prefix, "--lock", f"{prefix}.lock")
    done = researcher("install", f"torch=={torch}", *requirements, *host, *place, "--json")
    stack = json.loads(done.stdout)["stack"]
    assert (stack["origin"], stack["nvcc"]) == (origin, nvcc if requirements else None)
    return done.stderr


def check(researcher, prefix, name):
    script = shutil.copy(FIXTURES / "check_extensions.py", researcher.home)
    researcher.execute(researcher.cwd / prefix / "bin/python", "-B", script, name.replace("-", "_"))
    # A recipe's check is meant for a GPU, and a mistake in it would fail every install there.
    path = RECIPES / f"{name}.json"
    recipe = json.loads(path.read_text()) if path.exists() else {}
    if recipe.get("cpu") and "check" in recipe:
        researcher.python(f"import torch\ndevice = torch.device('cpu')\n{recipe['check']}", prefix)


@pytest.mark.parametrize(
    "build",
    [pytest.param(b, id=f"{b.name}-on-{b.torch}", marks=() if b.in_ci else pytest.mark.long) for b in BUILDS],
)
def test_real_source_builds_and_computes(researcher, cubins, build):
    prefix = f"{build.name}-{build.torch}"
    said = install(researcher, prefix, build.torch, f"{build.name}=={build.version}", gpu=build.gpu)
    assert cubins("DCNv2" if build.name == "dcn-v2" else build.name, prefix) == {CUBINS[build.gpu]}
    check(researcher, prefix, build.name)
    assert [words for words in build.applied if words not in said] == [], said


@pytest.mark.long
def test_minkowskiengine_gets_its_blas(researcher):
    """For the CPU, since its 19 files for nvcc take too long."""
    place = ("--prefix", "minkowski", "--lock", "minkowski.lock", "--python", "3.9")
    researcher("install", "torch==1.13.1", "MinkowskiEngine==0.5.4", "--cpu", *place)
    assert list((researcher.cwd / "minkowski").rglob("minkowskiengine.libs/libopenblas*"))
    check(researcher, "minkowski", "minkowskiengine")


@pytest.mark.long
def test_spconv_takes_the_wheel_for_torchs_cuda(researcher):
    place = ("--prefix", "spconv", "--lock", "spconv.lock", "--python", "3.9")
    researcher("install", "torch==1.13.1", "spconv", "--gpu", "RTX A5000", "--driver", "515.65", *place)
    assert list((researcher.cwd / "spconv").glob("lib/*/site-packages/spconv_cu117-2.3.6.dist-info"))
    check(researcher, "spconv", "spconv")


@pytest.mark.parametrize("torch", ["2.16.0", pytest.param("1.11.0", marks=pytest.mark.long)])
def test_the_rest_of_thc_with_flags_of_2019(researcher, cubins, torch):
    prefix = f"thc-era-{torch}"
    source = shutil.copytree(FIXTURES / "thc_era", researcher.cwd / f"source-{torch}")
    before = snapshot(source)
    said = install(researcher, prefix, torch, source)
    assert cubins("thc-era", prefix) == {"sm_86.cubin"}
    check(researcher, prefix, "thc-era")
    for replaced in ("AT_CHECK (thc_era.cu:", "-std=c++11 (setup.py:", "a fixed GPU architecture (setup.py:"):
        assert f"in place of {replaced}" in said
    assert snapshot(source) == before


def test_build_that_comes_out_without_gpu_code_fails(researcher, mirror_root):
    unpack(next(mirror_root.glob("pypi/torch_linear_assignment-*.tar.gz")), researcher.cwd / "cpu-only")
    (source,) = (researcher.cwd / "cpu-only").iterdir()
    (source / "empty.cpp").write_text("")
    (source / "setup.py").write_text(
        "from setuptools import setup\nfrom torch.utils.cpp_extension import BuildExtension, CppExtension\n"
        "setup(name='quiet', ext_modules=[CppExtension('quiet', ['empty.cpp'])],"
        " cmdclass={'build_ext': BuildExtension})"
    )
    host = ("--gpu", "H100", "--driver", "595.58.03")
    cause = researcher.cause("install", source, *host, "--prefix", "quiet", "--lock", "quiet.lock", status=4)
    assert cause["code"] == "cpu-build"
    assert not (researcher.cwd / "quiet").exists()


def test_blas_calls_give_what_matmul_does(researcher):
    """On a GPU too, where torch finds one. test_flagship.py does the same with torch 1.11."""
    install(researcher, "blas", "2.16.0")
    command = [researcher.cwd / "blas/bin/python", "-B", FIXTURES / "check_thc_blas.py"]
    said = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(said)
    assert "passed: cpu torch.float32\npassed: cpu torch.float64\n" in said


def test_setup_script_that_declares_neither_cython_nor_numpy(researcher):
    place = ("--prefix", "coco", "--lock", "coco.lock", "--python", "3.9")
    researcher("install", "pycocotools==2.0.0", "numpy<2", *place)
    area = (
        "from pycocotools import mask; print(mask.area(mask.frPyObjects([[0, 0, 4, 0, 4, 3, 0, 3]], 9, 9)))"
    )
    assert researcher.python(area, "coco") == "[12]"
