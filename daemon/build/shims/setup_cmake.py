"""The setup.py of a CMakeLists.txt that has none. For torch, envd puts an import before this text."""

import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

TORCH_CONFIG = """
set(TORCH_FOUND TRUE)
set(TORCH_INSTALL_PREFIX "{prefix}")
set(TORCH_INCLUDE_DIRS "{includes}")
set(TORCH_CXX_FLAGS "-D_GLIBCXX_USE_CXX11_ABI={abi}")
set(TORCH_LIBRARIES torch)
if(NOT TARGET torch)
  add_library(torch INTERFACE IMPORTED)
  set_target_properties(torch PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "{includes}"
    INTERFACE_COMPILE_DEFINITIONS "_GLIBCXX_USE_CXX11_ABI={abi}"
    INTERFACE_COMPILE_FEATURES cxx_std_14
    INTERFACE_LINK_LIBRARIES "{libraries}")
endif()
"""


def describe_torch(folder: Path) -> None:
    """torch's own TorchConfig.cmake refuses to work without a whole CUDA toolkit and cuDNN."""
    torch, builder = sys.modules["torch"], sys.modules["torch.utils.cpp_extension"]
    with_cuda = "CUDA_HOME" in os.environ
    model = (builder.CUDAExtension if with_cuda else builder.CppExtension)("model", [])
    libraries = [f"-L{each}" for each in model.library_dirs] + [f"-l{each}" for each in model.libraries]
    text = TORCH_CONFIG.format(
        prefix=torch.__path__[0],
        includes=";".join(each for each in model.include_dirs if os.path.isdir(each)),
        abi=int(torch._C._GLIBCXX_USE_CXX11_ABI),
        libraries=";".join(libraries),
    )
    (folder / "TorchConfig.cmake").write_text(text + ("enable_language(CUDA)\n" if with_cuda else ""))


def settings(scratch: Path) -> "dict[str, object]":
    values: dict[str, object] = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": scratch,
        "CMAKE_PREFIX_PATH": f"{sys.prefix};{sysconfig.get_path('purelib')}",
        "CMAKE_BUILD_RPATH": "$ORIGIN",
        "CMAKE_INSTALL_RPATH": "$ORIGIN",
        # CMake 4 refuses a project that asks for less.
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "PYTHON_INCLUDE_DIR": sysconfig.get_path("include"),
        **{f"{name}_EXECUTABLE": sys.executable for name in ("PYTHON", "Python", "Python3")},
    }
    if "CUDA_HOME" in os.environ:
        # The runtime is torch's, which is shared. CMake's test of nvcc would ask for a static one.
        values["CMAKE_CUDA_FLAGS"] = "-cudart=shared " + os.environ.get("CUDAFLAGS", "")
        values.update(CMAKE_CUDA_RUNTIME_LIBRARY="Shared", CUDA_USE_STATIC_CUDA_RUNTIME="OFF")
    for name, below in (("pybind11", "share/cmake/pybind11"), ("nanobind", "cmake")):
        if importlib.util.find_spec(name):
            values[f"{name}_DIR"] = Path(importlib.import_module(name).__path__[0], below)
    if "torch.utils.cpp_extension" in sys.modules:
        describe_torch(scratch)
        values["Torch_DIR"] = scratch
    return values


def libraries_in(folder: Path) -> "set[Path]":
    found = [*folder.rglob("*.so"), *folder.rglob("*.so.*")]
    return {path for path in found if path.is_file() and "CMakeFiles" not in path.parts}


def run(*command: str) -> None:
    if subprocess.call(command):
        sys.exit(1)


def main() -> None:
    tree, build, scratch = Path(os.environ["ENVD_TREE"]), Path("build").absolute(), Path(tempfile.mkdtemp())
    for stale in libraries_in(Path()):
        if b"PyInit_" in stale.read_bytes():
            stale.unlink()
    before = libraries_in(tree)
    run("cmake", "-GNinja", "-S.", "-Bbuild", *(f"-D{name}={to}" for name, to in settings(scratch).items()))
    run("cmake", "--build", "build")
    # A rule may put a module among the source. One that names a folder of the system may fail.
    subprocess.call(["cmake", "--install", "build"])
    built = libraries_in(build)
    placed = {path.name for path in libraries_in(tree) - before - built}
    for path in built:
        if path.name not in placed:
            shutil.copyfile(path, path.name)


main()
