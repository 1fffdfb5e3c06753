"""torch 1.11 with DCNv2 for an RTX A5000, from nothing. No kernel runs: there is no GPU here."""

import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
import tarfile
from pathlib import Path

import pytest

from mirrorlib import Mirror
from support.extensions import module
from support.user import A5000, snapshot, unpack, versions

FLAGSHIP = ("install", "torch==1.11", "dcn_v2", *A5000)
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
# It includes none of torch's headers, which are what takes long to compile.
KERNEL = """#include <cublas_v2.h>
#include <cub/block/block_reduce.cuh>
__global__ void fill(float *out) { out[threadIdx.x] = 1; }
"""
KERNEL_SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
modules = [CUDAExtension("_ext", ["fill.cu"])]
setup(name="kernel", version="1", ext_modules=modules, cmdclass={"build_ext": BuildExtension})
"""


@pytest.fixture(scope="module")
def result(researcher):
    assert not Path(researcher.env["ENVD_HOME"]).exists()
    return researcher.json(*FLAGSHIP)


@pytest.fixture(scope="module")
def debian_files(mirror_root, researcher):
    """NVIDIA's toolkit as Debian packs it, unpacked by dpkg and not by envd."""
    folder = researcher.home.parent / "debian"
    for deb in (mirror_root / "debian").rglob("*.deb"):
        if not deb.name.startswith("nvidia-cuda-dev"):
            subprocess.run(["dpkg-deb", "-x", deb, folder], check=True)
    return folder / "usr"


def cubins(debian_files, prefix):
    (library,) = prefix.glob("lib/python*/site-packages/_ext*.so")
    listing = subprocess.run(
        [debian_files / "bin/cuobjdump", "-lelf", library], capture_output=True, text=True
    )
    return set(re.findall(r"sm_\d+", listing.stdout))


@pytest.mark.runs("envd install torch==1.11 dcn_v2")
def test_torch_is_a_cuda_11_build_with_sm_86(researcher, result, mirror):
    stack = result["stack"]
    assert (stack["origin"], stack["cuda"], stack["nvcc"], stack["targets"]) == (
        "conda-forge",
        "11.2",
        "11.8",
        ["8.6"],
    )
    said = researcher.python(
        "import torch; print(torch.__version__, torch.version.cuda, torch._C._cuda_getArchFlags())"
    )
    assert said.startswith("1.11.0") and " 11.2 " in said and "sm_86" in said
    assert "/simple/torch/" in [request["path"] for request in mirror.requests]
    assert not [request for request in mirror.requests if re.search(r"/torch-1\.11.*\.whl", request["path"])]
    assert researcher.python("import numpy, torch; print(torch.from_numpy(numpy.ones(3)).sum())").startswith(
        "tensor(3."
    )


def test_dcn_imports_and_holds_a_cubin_for_the_card(researcher, result, debian_files):
    assert researcher.python("from dcn_v2 import DCN; print(*DCN(4, 8, 3, 1, 1).weight.shape)") == "8 4 3 3"
    assert cubins(debian_files, researcher.cwd / ".venv") == {"sm_86"}
    assert any("PyPI's dcnv2 0.4" in warning["message"] for warning in result["warnings"])


def test_pip_check_is_clean(researcher, result):
    assert researcher("run", "pip", "check").stdout == "No broken requirements found.\n"


def test_second_prefix_downloads_and_compiles_nothing(researcher, result, mirror):
    builds = snapshot(researcher.home / "envd/builds")
    assert builds
    mirror.requests.clear()
    done = researcher(*FLAGSHIP, "--prefix", "second", "--lock", "second.lock")
    assert [r for r in mirror.requests if not r["path"].endswith(("/", ".json", ".json.zst"))] == []
    assert "building" not in done.stderr
    assert snapshot(researcher.home / "envd/builds") == builds
    assert (researcher.cwd / "second.lock").read_text() == (researcher.cwd / "envd.lock").read_text()
    assert researcher.python("from dcn_v2 import DCN; print(DCN.__name__)", "second") == "DCN"


def test_blas_calls_give_what_matmul_does(researcher, result):
    subprocess.run([researcher.cwd / ".venv/bin/python", "-B", FIXTURES / "check_thc_blas.py"], check=True)


def test_cuda_compile_error_shows_the_line(researcher, result, mirror_root):
    unpack(mirror_root / "pypi/DCNv2-0.4.tar.gz", researcher.cwd)
    kernel = researcher.cwd / "DCNv2-0.4/src/cuda/dcn_v2_cuda.cu"
    # Emptied files spare a minute of compiling torch's headers.
    for path in [*kernel.parents[1].rglob("*.cpp"), *kernel.parent.glob("*_pooling_*.cu")]:
        path.write_text("")
    kernel.write_text("__global__ void slip() { undeclared_name(); }\n")
    lock = (researcher.cwd / ".venv/.envd/lock.json").read_text()
    cause = researcher.cause("install", "--source", "dcn_v2=DCNv2-0.4", *A5000, status=4)
    assert 'src/cuda/dcn_v2_cuda.cu(1): error: identifier "undeclared_name" is undefined' in cause["message"]
    assert (researcher.cwd / ".venv/.envd/lock.json").read_text() == lock


def pack_as_nvidia_does(debian_files, headers, folder):
    """Debian's real nvcc 11.8, in the archives and the manifest of NVIDIA's redistributable tree."""
    tools = ["cudafe++", "ptxas", "fatbinary", "nvlink", "bin2c"]
    private = debian_files / "lib/nvidia-cuda-toolkit"
    components = {
        "cuda_nvcc": {
            **{f"bin/{name}": debian_files / "bin" / name for name in tools},
            "bin/nvcc": private / "bin/nvcc",
            "bin/crt": private / "bin/crt",
            "bin/nvcc.profile": FIXTURES.parents[1] / "daemon/build/shims/nvcc.profile",
            "nvvm/bin/cicc": private / "bin/cicc",
            "nvvm/libdevice": private / "libdevice",
        },
        "cuda_cccl": {
            f"include/{name}": debian_files / "include" / name for name in ("thrust", "cub", "cuda", "nv")
        },
        **{name: {} for name in ("cuda_cudart", "libcublas", "libcusparse", "libcusolver")},
    }
    for header in headers.iterdir():
        library = f"lib{re.match('(cublas|cusparse|cusolver)?', header.name)[0]}"
        components[library if library in components else "cuda_cudart"][f"include/{header.name}"] = header
    manifest = {}
    for name, files in components.items():
        top = f"{name}-linux-x86_64-11.8.89-archive"
        path = folder / name / "linux-x86_64" / f"{top}.tar.xz"
        path.parent.mkdir(parents=True)
        with tarfile.open(path, "w:xz", preset=0, dereference=True) as archive:
            for member, source in files.items():
                archive.add(source, f"{top}/{member}")
        entry = {
            "relative_path": str(path.relative_to(folder)),
            "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
            "size": str(path.stat().st_size),
        }
        manifest[name] = {"version": "11.8.89", "linux-x86_64": entry}
    (folder / "redistrib_11.8.0.json").write_text(json.dumps(manifest))


@pytest.fixture(scope="module")
def from_nvidia(researcher, result, debian_files):
    """The options that make NVIDIA's layout the only source of nvcc."""
    root = researcher.home.parent / "nvidia"
    (headers,) = researcher.home.glob("envd/store/*/*/*/usr/include/cublas_v2.h")
    pack_as_nvidia_does(debian_files, headers.parent, root / "redist")
    with Mirror(root) as server:
        yield "--nvidia-redist", f"{server.url}/redist", "--debian-mirror", "none"


def test_nvcc_from_nvidias_layout_compiles_a_kernel(researcher, debian_files, from_nvidia):
    researcher.write("kernel/setup.py", KERNEL_SETUP)
    researcher.write("kernel/fill.cu", module("_ext", "CUBLAS_VER_MAJOR", KERNEL))
    place = ("--prefix", "from-nvidia", "--lock", "from-nvidia.lock")
    built = researcher.json("install", "torch==1.11", "./kernel", *A5000, *from_nvidia, *place)
    assert "nvidia" in [package["source"] for package in built["packages"]]
    assert researcher.python("import torch, _ext; print(_ext.VALUE)", "from-nvidia") == "11"
    assert cubins(debian_files, researcher.cwd / "from-nvidia") == {"sm_86"}


@pytest.mark.long
def test_first_source_by_git_with_nvcc_from_nvidias_layout(
    researcher, debian_files, from_nvidia, mirror_root, tmp_path
):
    """The recipe's git row, pointed at DCNv2's real source in a repository on loopback."""
    unpack(mirror_root / "pypi/DCNv2-0.4.tar.gz", tmp_path / "git")
    repository = tmp_path / "git/DCNv2-0.4"
    shutil.copy(FIXTURES.parents[1] / "matrices/recipes/dcn_v2/dcn_v2.py", repository)
    with open(repository / "dcn_v2.py", "a") as file:
        file.write("FROM_GIT = True\n")
    script = "git init -q && git add . && git -c user.name=T -c user.email=t@envd.test commit -qm x"
    script += " && git rev-parse HEAD"
    commit = subprocess.run(
        script, shell=True, cwd=repository, capture_output=True, text=True, check=True
    ).stdout.strip()
    with Mirror(tmp_path) as server:
        with sqlite3.connect(researcher.home / "envd/matrix.db") as matrix:
            matrix.execute(
                "UPDATE recipes"
                " SET document = json_set(document, '$.sources[0].git', ?, '$.sources[0].commit', ?)"
                " WHERE name = 'dcn-v2'",
                (f"{server.url}/git/DCNv2-0.4", commit),
            )
        researcher("daemon", "stop")  # A running daemon does not read the database again.
        built = researcher.json(*FLAGSHIP, *from_nvidia, "--prefix", "from-git", "--lock", "from-git.lock")
    assert versions(built)["dcn-v2"] == "0.1"
    assert "recipe-untried" in [warning["code"] for warning in built["warnings"]]
    assert "nvidia" in [package["source"] for package in built["packages"]]
    assert commit in (researcher.cwd / "from-git.lock").read_text()
    assert researcher.python("import dcn_v2; print(dcn_v2.FROM_GIT)", "from-git") == "True"
    assert cubins(debian_files, researcher.cwd / "from-git") == {"sm_86"}


def test_hashes_of_wheels_do_not_let_a_conda_build_in(researcher):
    researcher.write("hashed.txt", f"torch==1.11.0 --hash=sha256:{'1' * 64}\n")
    cause = researcher.cause("resolve", "-r", "hashed.txt", *A5000, "--lock", "none", status=3)
    assert "none of the hashes that you gave" in cause["message"]
