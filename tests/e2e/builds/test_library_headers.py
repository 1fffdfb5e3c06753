"""Sources that include the headers of CUDA's libraries. The toolchains are stand-ins, and gcc is real."""

import hashlib
import io
import json
import shutil
import struct
import tarfile

import pytest

from support.extensions import OFF, TOOLS, module
from support.user import gpu_library, make_sdist, make_wheel
from support.wheel_sites import give_toolkit, locked

RTX_3090 = ("--gpu", "RTX 3090", "--driver", "560.35")
NVCC = "#!/bin/sh\necho 'Cuda compilation tools, release 12.4, V12.4.0'\n"
HEADERS = {"curand": "#define FROM_HEADER 5\n", "cufft": "#define FROM_HEADER 6\n"}
FATBIN = struct.pack("<IHHQHHIQ12xI32x", 0xBA55ED50, 1, 16, 64, 2, 0x101, 64, 0, 86)
SETUP = """import os
from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension
kernels = CUDAExtension('{0}', ['module.c'], include_dirs=[os.environ['CUDA_HOME'] + '/include'])
setup(name='{0}', version='1', ext_modules=[kernels])
"""


def archive(path, mode, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode) as file:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            file.addfile(member, io.BytesIO(text.encode()))
    return path


def offer_from_nvidia(user, mirror, libraries):
    names = ("cuda_nvcc", "cuda_cudart", "cuda_cccl", "libcublas", "libcusparse", "libcusolver")
    components = {name: {f"include/{name}.h": ""} for name in names}
    components["cuda_nvcc"] = {"bin/nvcc": NVCC}
    components["cuda_cudart"] = {"include/cuda_runtime.h": ""}
    components.update({f"lib{name}": {f"include/{name}.h": HEADERS[name]} for name in libraries})
    manifest = {}
    for name, files in components.items():
        members = {f"{name}-archive/{path}": text for path, text in files.items()}
        content = archive(mirror.root / f"redist/{name}.tar.xz", "w:xz", members).read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        file = {"relative_path": f"{name}.tar.xz", "sha256": digest, "size": str(len(content))}
        manifest[name] = {"version": "12.4.1", "linux-x86_64": file}
    (mirror.root / "redist/redistrib_12.4.1.json").write_text(json.dumps(manifest))
    user.env["ENVD_NVIDIA_REDIST"] = f"{mirror.url}/redist"


def offer_from_conda(user, mirror, libraries):
    include = "targets/x86_64-linux/include"
    names = """cuda-version cuda-nvcc-dev_linux-64 cuda-nvvm-impl cuda-cccl libcublas-dev libcusparse-dev
        libcusolver-dev""".split()
    packages = {name: {} for name in names}
    packages["cuda-nvcc-tools"] = {"bin/nvcc": NVCC}
    packages["cuda-cudart-dev"] = {f"{include}/cuda_runtime.h": ""}
    packages.update({f"lib{name}-dev": {f"{include}/{name}.h": HEADERS[name]} for name in libraries})
    for name, files in packages.items():
        depends = [] if name == "cuda-version" else ["cuda-version >=12.4,<12.5"]
        index = {"name": name, "version": "12.4", "build": "0", "build_number": 0, "depends": depends}
        members = {"info/index.json": json.dumps(index), "info/files": "\n".join(files), **files}
        archive(mirror.root / f"conda/linux-64/{name}-12.4-0.tar.bz2", "w:bz2", members)
    user.env["ENVD_CONDA_CHANNEL"] = f"{mirror.url}/conda"


@pytest.fixture
def user(new_user, own_mirror, mirror_root, tmp_path):
    for name in TOOLS:
        for path in mirror_root.glob(f"pypi/{name}-*.whl"):
            shutil.copy(path, own_mirror.pypi)
    files = {
        "torch/__init__.py": "from . import cuda\n",
        "torch/cuda.py": "",
        "torch/utils/__init__.py": "",
        "torch/utils/cpp_extension.py": "from setuptools import Extension as CUDAExtension\n",
        "torch/lib/libtorch_cuda.so": gpu_library(tmp_path, 86),
    }
    make_wheel(own_mirror.root / "pytorch/cu124", "torch", "2.4.0+cu124", files=files)
    code = f'__attribute__((section(".nv_fatbin"))) char code[] = {{{str(list(FATBIN))[1:-1]}}};'
    for name, includes in (
        ("walks", "#include <curand.h>"),
        ("waves", '#ifdef WITH_FFT\n#include "cufft.h"\n#endif'),
        ("plain", "// #include <curand.h>"),
    ):
        files = {
            "setup.py": SETUP.format(name),
            "module.c": module(name, "FROM_HEADER", f"{includes}\n{code}"),
            "kernel.cu": "",
            "tests/check.cu": "#include <cufft.h>",
        }
        make_sdist(own_mirror.pypi, name, "1", files=files)
    return new_user(own_mirror, ENVD_TORCH_INDEX=f"{own_mirror.url}/whl", **OFF)


def headers_for(user, name):
    return [each["name"] for each in locked(user, name)["build"]["requires"] if each["kind"] == "toolchain"]


def lock(user, *names):
    user("resolve", "torch==2.4.0", *names, *RTX_3090, "-o", "envd.lock")


@pytest.mark.parametrize(("offer", "suffix"), [(offer_from_nvidia, ""), (offer_from_conda, "-dev")])
def test_headers_come_from_the_toolchains_source_for_those_that_include_them(user, own_mirror, offer, suffix):
    offer(user, own_mirror, HEADERS)
    lock(user, "plain")
    toolchain, plain = json.loads((user.cwd / "envd.lock").read_text())["toolchain"], locked(user, "plain")
    lock(user, "plain", "walks", "waves")
    assert json.loads((user.cwd / "envd.lock").read_text())["toolchain"] == toolchain
    assert locked(user, "plain") == plain and headers_for(user, "plain") == []
    assert headers_for(user, "walks") == [f"libcurand{suffix}"]
    assert headers_for(user, "waves") == [f"libcufft{suffix}"]

    lock(user, "walks")
    user("sync", *RTX_3090)
    assert user.python("import walks; print(walks.VALUE)") == "5"
    assert not [request for request in own_mirror.requests if "libcufft" in request["path"]]


def test_a_toolkit_without_them_gives_way_or_the_plan_is_refused(user, own_mirror):
    give_toolkit(user, "12.4")
    cause = user.cause("resolve", "torch==2.4.0", "walks", *RTX_3090, status=1)
    assert cause["code"] == "toolkit-missing" and "module.c:2 includes curand.h" in cause["message"]
    # What is under an #if may not be compiled.
    lock(user, "waves")
    offer_from_nvidia(user, own_mirror, HEADERS)
    lock(user, "walks")
    assert headers_for(user, "walks") == ["libcurand"]
