"""Environments made of PyPI's wheels, held against what pip installs from the same ones.

DCNv2's numbers are checked here too, since one of the environments has the torchvision to compare them with.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.bridges import install_bridges
from support.dcn_on_cpu import RECIPE, ROOT, SOURCE, build_for_cpu, read_source
from support.user import A5000, installed_files, versions

H100 = ("--gpu", "H100", "--driver", "595.58.03")
LOCAL_TOOLKIT = Path("/usr/local/cuda")

DEFORM = """
import numpy, torch, torchvision
x, weight = torch.rand(1, 2, 5, 5), torch.rand(3, 2, 3, 3)
deformed = torchvision.ops.deform_conv2d(x, torch.zeros(1, 18, 3, 3), weight)
print(torch.__version__, numpy.allclose(deformed.numpy(), torch.conv2d(x, weight).numpy(), atol=1e-5))
"""

ASSIGN = """
import torch
from torch_linear_assignment import _backend, batch_linear_assignment
cost = torch.tensor([[[4.0, 1, 3], [2, 0, 5], [3, 2, 2]]])
print(_backend.has_cuda(), batch_linear_assignment(cost @ torch.eye(3)).tolist())
"""

# Where each of DCNv2's convolution kernels stores what it has computed.
DCN_RESULTS = {
    "the output": "*data_col_ptr = val * mask",
    "the gradient of the input": "cur_top_grad = data_col[index] * mask",
    "the gradient of the offset": "grad_offset[index] = val",
    "the gradient of the mask": "width_col + w] = mval",
}


def assert_same_files_as_pip(user, prefix, mirror_root):
    lock = json.loads((user.cwd / f"{prefix}.lock").read_text())
    packages = [package for package in lock["packages"] if package["kind"] == "python"]
    links = user.cwd / f"{prefix}-wheels"
    links.mkdir()
    for package in packages:
        built = "build" in package and next(
            (user.home / "envd/builds" / package["build"]["key"]).glob("*.whl")
        )
        wheel = built or mirror_root / "pypi" / Path(package["path"]).name
        (links / wheel.name).symlink_to(wheel)
    by_pip = f"{prefix}-by-pip"
    place = ("--prefix", by_pip, "--lock", f"{by_pip}.lock")
    user("install", "six", "--cpu", "--python", lock["python"], *place)
    user("remove", "six", *place)
    pins = [f"{package['name']}=={package['version']}" for package in packages]
    user("run", "--prefix", by_pip, "pip", "install", "--no-index", "-f", links, "--no-compile", *pins)
    assert installed_files(user.cwd / prefix) == installed_files(user.cwd / by_pip)
    assert user("run", "--prefix", prefix, "pip", "check").stdout == "No broken requirements found.\n"
    shutil.rmtree(user.cwd / by_pip)


def install(user, prefix, *arguments):
    return user.json("install", *arguments, "--prefix", prefix, "--lock", f"{prefix}.lock")


@pytest.fixture(scope="module")
def old(researcher):
    return install(researcher, "old", "torch==1.13.1", "torchvision", *A5000)


def test_torch_1_13_with_torchvision(researcher, old, mirror_root):
    assert (old["stack"]["origin"], old["stack"]["cuda"]) == ("pypi", "11.7")
    assert (versions(old)["torchvision"], versions(old)["numpy"]) == ("0.14.1", "1.26.4")
    assert researcher.python(DEFORM, "old") == "1.13.1+cu117 True"
    assert_same_files_as_pip(researcher, "old", mirror_root)


@pytest.fixture(scope="module")
def old_python(researcher, old):
    return researcher.cwd / "old/bin/python"


@pytest.fixture(scope="module")
def dcn(old_python, mirror_root, tmp_path_factory):
    return build_for_cpu(mirror_root / "pypi" / SOURCE["file"], old_python, tmp_path_factory.mktemp("dcn"))


@pytest.fixture(scope="module")
def unpatched_dcn(dcn, old_python, mirror_root):
    """Upstream's kernels. The one that $FAULT names also gives results that are 5% too large."""
    faults = [
        {
            "file": "src/cuda/dcn_v2_im2col_cuda.cu",
            "find": text,
            "replace": f'{text} * (strcmp(getenv("FAULT"), "{name}") ? 1 : 1.05f)',
        }
        for name, text in DCN_RESULTS.items()
    ]
    folder = shutil.copytree(dcn, dcn.with_name("unpatched-dcn"))
    return build_for_cpu(mirror_root / "pypi" / SOURCE["file"], old_python, folder, faults)


def run_with_dcn(python, folder, *arguments, fault=""):
    variables = {**os.environ, "PYTHONPATH": str(folder), "FAULT": fault, "OMP_NUM_THREADS": "1"}
    return subprocess.run([python, "-B", *arguments], env=variables, stdout=subprocess.PIPE, text=True)


def test_dcn_computes_what_torchvision_does(old_python, dcn):
    done = run_with_dcn(old_python, dcn, ROOT / "tests/fixtures/check_dcn_v2.py", "cpu")
    assert done.returncode == 0 and "agree with torchvision" in done.stdout, done.stdout


def test_dcn_is_wrong_without_the_recipes_patches(old_python, unpatched_dcn):
    done = run_with_dcn(old_python, unpatched_dcn, ROOT / "tests/fixtures/check_dcn_v2.py", "cpu")
    failures = dict(re.findall(r"^failed: (\w+): (.*)", done.stdout, re.MULTILINE))
    assert done.returncode == 1
    assert set(failures) == {
        "unequal_padding",
        "random_convolutions",
        "position_sensitive_pooling",
        "pooling_into_many_bins",
        "pooling_of_no_regions",
        "launch_that_fails",
    }
    assert "against torchvision_convolution: the gradient of input is off" in failures["unequal_padding"]


@pytest.mark.parametrize("patches", [[], SOURCE["patches"][:1]], ids=["upstream", "padding mended"])
def test_a_copy_of_dcn_for_ffi_is_recognised_and_served(new_user, mirror_root, old_python, dcn, patches):
    user = new_user()
    kernels = "src/cuda/dcn_v2_im2col_cuda.cu"
    user.write(f"ops/{kernels}", read_source(mirror_root / "pypi" / SOURCE["file"], patches)[kernels])
    user.write("ops/build.py", "import torch.utils.ffi\ntorch.utils.ffi.create_extension('_ext.dcn_v2')\n")
    user.write("ops/__init__.py", "from ._ext import dcn_v2\n")
    user.write("train.py", "import torch, ops\n")
    plan = user.json("resolve", "--stack", *A5000)
    assert "dcn-v2" in versions(plan) and [bridge["name"] for bridge in plan["bridges"]] == ["dcn-v2-ffi"]
    install_bridges(user.cwd, ["dcn-v2-ffi"])
    done = run_with_dcn(old_python, f"{dcn}:{user.cwd}", ROOT / "tests/fixtures/check_dcn_v2_ffi.py")
    assert (done.returncode, done.stdout) == (0, "the old functions agree\n")


def outcome_of_dcns_check(python, folder, fault=""):
    """By the script with which an install runs it on a GPU."""
    script = ROOT / "daemon/check/scripts/try_gpu.py"
    done = run_with_dcn(python, folder, script, "torch", "cpu", "dcn_v2", RECIPE["check"], fault=fault)
    _, outcome, _, step, detail = done.stdout.splitlines()[-1].split("\t")
    assert step == "the check of dcn_v2"
    return outcome, detail


def test_dcns_check_passes(old_python, dcn, unpatched_dcn):
    """Also on a user's own copy, which has no patches and is right for the usual arguments."""
    for folder in (dcn, unpatched_dcn):
        assert outcome_of_dcns_check(old_python, folder) == ("passed", "")


@pytest.mark.parametrize("fault", DCN_RESULTS)
def test_dcns_check_fails_on_a_broken_kernel(old_python, unpatched_dcn, fault):
    outcome = outcome_of_dcns_check(old_python, unpatched_dcn, fault)
    assert outcome == ("failed", f"AssertionError: {fault} is wrong")


@pytest.fixture(scope="module")
def cubins(mirror_root, researcher):
    """Lists a prefix's cubins with NVIDIA's own cuobjdump, from conda-forge."""
    folder = researcher.home.parent / "cuobjdump"
    (package,) = mirror_root.glob("conda/*/cuda-cuobjdump-13*")
    subprocess.run(["micromamba", "package", "extract", package, folder], check=True, capture_output=True)

    def of(prefix):
        (module,) = (researcher.cwd / prefix).glob("lib/*/site-packages/torch_linear_assignment/*.so")
        listing = subprocess.run([folder / "bin/cuobjdump", "-lelf", module], capture_output=True, text=True)
        return set(re.findall(r"sm_\d+", listing.stdout))

    return of


@pytest.mark.long
def test_current_torch_with_an_extension_from_an_sdist(researcher, mirror_root, cubins):
    result = install(researcher, "new", "torch", "torch-linear-assignment", *H100)
    stack = result["stack"]
    assert (stack["torch"], stack["origin"], stack["nvcc"], stack["targets"]) == (
        "2.16.0",
        "pypi",
        "13.2",
        ["9.0"],
    )
    assert researcher.python(ASSIGN, "new") == "True [[1, 0, 2]]"
    assert cubins("new") == {"sm_90"}
    assert_same_files_as_pip(researcher, "new", mirror_root)


@pytest.mark.long
def test_toolkit_of_this_machine_is_used_where_it_fits(researcher, cubins):
    nvcc = LOCAL_TOOLKIT / "bin/nvcc"
    if not nvcc.exists() or "release 13." not in researcher.execute(nvcc, "--version").stdout:
        pytest.skip(f"there is no CUDA 13 toolkit at {LOCAL_TOOLKIT}")
    result = install(
        researcher, "local", "torch-linear-assignment", *H100, "--gpu", "A100", "--cuda-home", LOCAL_TOOLKIT
    )
    assert not [p for p in result["packages"] if p["kind"] == "toolchain" and "nvcc" in p["name"]]
    assert researcher.python(ASSIGN, "local") == "True [[1, 0, 2]]"
    assert cubins("local") == {"sm_80", "sm_90"}


@pytest.mark.parametrize(
    "version", ["2.16.0", *(pytest.param(each, marks=pytest.mark.long) for each in ("1.11.0", "1.13.1"))]
)
def test_measuring_a_wheel_gives_its_shipped_row(new_user, mirror_root, version):
    user = new_user()
    result = user.json("matrix", "measure", next((mirror_root / "pypi").glob(f"torch-{version}-*.whl")))
    assert result["measured"]["differences"] == []
    shipped = [each["row"] for each in user.json("matrix", "list", "torch_builds")["rows"]]
    assert result["tables"]["torch_builds"][0] in shipped
