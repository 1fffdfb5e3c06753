"""Changing any input of a build rebuilds, and changing none never does.

torch and nvcc are stand-ins. The backend stamps each wheel, so a rebuild shows in what is installed.
"""

import dataclasses
import hashlib
import itertools
import json
import shutil

import pytest

from support.user import gpu_library, make_sdist, make_wheel

BACKEND = """import os, uuid, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    files = {
        "kernels.py": "STAMP = %r" % uuid.uuid4().hex,
        "kernels.libs/gpu.so": bytes.fromhex(open("gpu.hex").read()),
        "kernels-1.dist-info/METADATA": open("PKG-INFO").read(),
        "kernels-1.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        "kernels-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(os.path.join(folder, "kernels-1-py3-none-any.whl"), "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return "kernels-1-py3-none-any.whl"
"""
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
HEADERS = ("cuda_runtime.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h")


@dataclasses.dataclass(frozen=True)
class Inputs:
    kernel: str = "int a;"
    variable: str = "1"
    patch: str = "long"
    helper: str = "1"
    torch: str = "2.5.1+cu124"
    python: str = "/usr/bin/python3"
    nvcc: str = "12.4, V12.4.99"
    gcc: str = ""
    gpus: tuple = ("3090",)
    # These are none.
    summary: str = "kernels"
    built: tuple = ()
    options: tuple = ()


CHANGES = {
    "kernel": "int b;",
    "variable": "2",
    "patch": "short",
    "helper": "2",
    "torch": "2.5.0+cu124",
    "python": "python39/bin/python",
    "nvcc": "12.4, V12.4.131",
    "gcc": " (rebuilt)",
    "gpus": ("3090", "V100"),
}
NO_CHANGES = {
    "summary": "other words",
    "built": ("==2.5.*",),
    "gpus": ("RTX A5000",),
    "options": ("six", "--driver", "570.10", "--jobs", "1", "--sandbox", "off"),
}


class Lab:
    def __init__(self, user, mirror, library):
        self.user, self.mirror, self.library = user, mirror, library
        self.prefixes = (f"env{number}" for number in itertools.count())
        self.sdists = {}

    def script(self, name, text):
        self.user.write(name, f"#!/bin/sh\n{text}\n").chmod(0o755)

    def sdist(self, kernel):
        if kernel not in self.sdists:
            files = {"backend.py": BACKEND, "pyproject.toml": PROJECT, "gpu.hex": self.library.hex()}
            name = f"source{len(self.sdists)}"
            self.sdists[kernel] = make_sdist(self.mirror.pypi, name, "1", files={**files, "k.cu": kernel})
        return self.sdists[kernel]

    def recipe(self, inputs):
        sdist = self.sdist(inputs.kernel)
        source = {
            "label": "the lab's",
            "version": "1",
            "pypi": sdist.name.partition("-")[0],
            "file": sdist.name,
            "sha256": hashlib.sha256(sdist.read_bytes()).hexdigest(),
            "built": inputs.built,
            "patches": [{"file": "k.cu", "find": "int", "replace": inputs.patch, "reason": "wider"}],
        }
        return {
            "name": "kernels",
            "summary": inputs.summary,
            "cuda": True,
            "imports": ["kernels"],
            "variables": {"FAST": inputs.variable},
            "build_requires": [f"helper=={inputs.helper}"],
            "sources": [source],
        }

    def stamp(self, inputs):
        """Of the wheel that a new prefix gets."""
        user, prefix = self.user, next(self.prefixes)
        self.script("cuda/bin/nvcc", f"echo 'Cuda compilation tools, release {inputs.nvcc}'")
        self.script(
            "tools/g++", f'/usr/bin/g++ "$@" && if [ "$1" = --version ]; then echo "{inputs.gcc}"; fi'
        )
        user(
            "matrix",
            "import",
            user.write("rows.json", json.dumps({"tables": {"recipes": [self.recipe(inputs)]}})),
        )
        gpus = [word for gpu in inputs.gpus for word in ("--gpu", gpu)]
        request = ("kernels", f"torch=={inputs.torch}", "--python", inputs.python, *gpus, *inputs.options)
        user("install", *request, "--prefix", prefix, "--lock", f"{prefix}.lock", "--refresh")
        return user.python("import kernels; print(kernels.STAMP)", prefix)


@pytest.fixture
def lab(new_user, own_mirror, real_mirror, tmp_path):
    library = gpu_library(tmp_path, 70, 86)
    for version in ("2.5.0+cu124", "2.5.1+cu124"):
        files = {"torch/__init__.py": f"# {version}", "torch/lib/libtorch_cuda.so": library}
        make_wheel(own_mirror.root / "pytorch/cu124", "torch", version, files=files)
    for name, version in (("helper", "1"), ("helper", "2"), ("six", "1"), ("setuptools", "75")):
        make_wheel(own_mirror.pypi, name, version)
    user = new_user(own_mirror, ENVD_TORCH_INDEX=f"{own_mirror.url}/whl")
    user(
        "install",
        "six",
        "--python",
        "3.9",
        "--prefix",
        "python39",
        "--conda-channel",
        f"{real_mirror.url}/conda",
    )
    user.env["ENVD_CONDA_CHANNEL"] = "none"
    user.env["ENVD_CUDA_HOME"] = str(user.cwd / "cuda")
    user.env["PATH"] = f"{user.cwd}/tools:{user.env['PATH']}"
    for header in HEADERS:
        user.write(f"cuda/include/{header}", "")
    return Lab(user, own_mirror, library)


def test_each_input_rebuilds_and_nothing_else_does(lab):
    first = lab.stamp(Inputs())
    stamps = {name: lab.stamp(Inputs(**{name: value})) for name, value in CHANGES.items()}
    assert [name for name, stamp in stamps.items() if stamp == first] == []
    assert len(set(stamps.values())) == len(CHANGES)
    assert lab.stamp(Inputs()) == first
    assert lab.stamp(Inputs(**NO_CHANGES)) == first
    shutil.rmtree(lab.user.home / "envd/store")
    assert lab.stamp(Inputs()) == first
