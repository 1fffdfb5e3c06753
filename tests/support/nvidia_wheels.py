"""Small wheels under the names of NVIDIA's, with libraries that load and do nothing."""

import functools
import tempfile
from pathlib import Path

from support.fake_torch import library
from support.user import gpu_library, make_wheel

COMPILED = "py3-none-linux_x86_64"
# For CUDA 11, 12 and 13: the versions in the sonames, and for 13 the wheel's own.
COMPONENTS = {
    "cuda-runtime": (["cudart"], "11.0", "12", "13", "13.2.86"),
    "cuda-nvrtc": (["nvrtc"], "11.2", "12", "13", "13.2.86"),
    "cublas": (["cublas", "cublasLt"], "11", "12", "13", "13.4.3.11"),
    "cufft": (["cufft"], "10", "11", "12", "12.2.0.57"),
    "curand": (["curand"], "10", "10", "10", "10.4.0.35"),
    "cusolver": (["cusolver"], "11", "11", "12", "12.2.0.11"),
    "cusparse": (["cusparse"], "11", "12", "12", "12.7.10.12"),
}
CUDNN = {11: ["8.9.6.50", "9.10.2.21"], 12: ["8.9.7.29", "9.10.2.21", "9.29.0.40"], 13: ["9.29.0.40"]}


@functools.cache
def stub(soname):
    with tempfile.TemporaryDirectory() as folder:
        return library(Path(folder, soname)).read_bytes()


def publish_libraries(folder):
    for component, (names, *endings, newest) in COMPONENTS.items():
        for major, ending in zip(CUDNN, endings):
            place = "cu13" if major == 13 else component.replace("-", "_")
            sonames = [f"lib{name}.so.{ending}" for name in names]
            files = {f"nvidia/{place}/lib/{soname}": stub(soname) for soname in sonames}
            name, version = (component, newest) if major == 13 else (f"{component}-cu{major}", f"{major}.0")
            make_wheel(folder, f"nvidia-{name}", version, tag=COMPILED, files=files)
    for major, releases in CUDNN.items():
        for release in releases:
            soname = f"libcudnn.so.{release[0]}"
            files = {f"nvidia/cudnn/lib/{soname}": stub(soname)}
            make_wheel(folder, f"nvidia-cudnn-cu{major}", release, tag=COMPILED, files=files)


def kernels(scratch, *cubins, needs=(), **options):
    """A library with that GPU code, linked to libraries of these sonames."""
    for soname in needs:
        (scratch / soname).write_bytes(stub(soname))
    return gpu_library(scratch, *cubins, needs=[scratch / soname for soname in needs], **options)


def publish_kernels(folder, name, version, binary, requires=(), file="_C.so"):
    """A package that loads its binary when it is imported."""
    module = name.replace("-", "_")
    source = f"import ctypes, os\nctypes.CDLL(os.path.join(os.path.dirname(__file__), '{file}'))\n"
    files = {f"{module}/__init__.py": source, f"{module}/{file}": binary}
    return make_wheel(folder, name, version, requires, tag=COMPILED, files=files)
