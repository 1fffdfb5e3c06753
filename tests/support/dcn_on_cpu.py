"""Compiles DCNv2's real CUDA source for the CPU, with the recipe's patches and envd's headers for THC.

A launch becomes loops over blocks and threads (fixtures/cuda_on_cpu.h), and a test for a CUDA tensor becomes
one for a CPU tensor. Nothing else is changed. This needs g++, or $CXX, and torch 1.11 or later.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RECIPE = json.loads((ROOT / "matrices/recipes/dcn_v2.json").read_text())
SOURCE = next(source for source in RECIPE["sources"] if "file" in source)
LAUNCH = re.compile(r"(\w+(?:<\w+>)?)\s*<<<(.*?)>>>", re.DOTALL)
IS_CUDA = re.compile(r"(\.type\(\))?\.is_cuda\(\)")
# These headers of torch's need a CUDA toolkit. cuda_on_cpu.h has what is used of them.
CUDA_HEADERS = (
    "ATen/cuda/CUDAContext.h",
    "ATen/cuda/Exceptions.h",
    "c10/cuda/CUDACachingAllocator.h",
    "c10/cuda/CUDAException.h",
    "THC/THCAtomics.cuh",
    "THC/THCDeviceUtils.cuh",
)
# The whole header takes twice as long to compile.
SHORT_EXTENSION_H = "#include <ATen/ATen.h>\n#include <torch/csrc/utils/pybind.h>\n"
ASK_TORCH = """
import json, sysconfig, torch
names = ("COMPILER_TYPE", "STDLIB", "BUILD_ABI")
print(json.dumps({
    "version": torch.__version__,
    "folder": torch.__path__[0],
    "abi": int(torch._C._GLIBCXX_USE_CXX11_ABI),
    "pybind11": {name: getattr(torch._C, "_PYBIND11_" + name, None) for name in names},
    "python_headers": sysconfig.get_paths()["include"],
}))
"""


def read_source(sdist, patches):
    """The native files, by their paths, patched as a build of envd's patches them."""
    if hashlib.sha256(Path(sdist).read_bytes()).hexdigest() != SOURCE["sha256"]:
        raise ValueError(f"{sdist} is not the {SOURCE['file']} that the recipe names")
    with tarfile.open(sdist) as archive:
        members = [member for member in archive if member.isfile() and "/src/" in member.name]
        files = {each.name.split("/", 1)[1]: archive.extractfile(each).read().decode() for each in members}
    for patch in patches:
        if patch["find"] not in files[patch["file"]]:
            raise ValueError(f"{patch['file']} does not hold '{patch['find']}'")
        files[patch["file"]] = files[patch["file"]].replace(patch["find"], patch["replace"])
    return files


def for_the_cpu(text):
    return IS_CUDA.sub(".device().is_cpu()", LAUNCH.sub(r"launch(\1, \2)", text))


def compiler_flags(torch, work):
    release = tuple(map(int, torch["version"].split(".")[:2]))
    if release < (1, 11):
        raise ValueError(f"torch {torch['version']} still has THC, which cannot be compiled for the CPU")
    standard = 14 if release < (2, 1) else 17 if release < (2, 14) else 20
    folders = (ROOT / "daemon/build/shims/include", work / "include", work / "src")
    folders += (f"{torch['folder']}/include", torch["python_headers"])
    return [
        *("-fPIC", "-w", f"-std=c++{standard}", "-DWITH_CUDA", "-DTORCH_EXTENSION_NAME=_ext"),
        f"-D_GLIBCXX_USE_CXX11_ABI={torch['abi']}",
        *(f'-DPYBIND11_{name}="{value}"' for name, value in torch["pybind11"].items() if value),
        *(f"-I{folder}" for folder in folders),
    ]


def run_compiler(*arguments):
    subprocess.run([os.environ.get("CXX", "g++"), *arguments], check=True)


def build_for_cpu(sdist, python, folder, patches=SOURCE["patches"]):
    """Puts `_ext` and `dcn_v2.py` for the torch of `python` into `folder`, which is for its import path.

    A second build in the folder, or in a copy of it, must be for the same torch. It compiles only the files
    that other `patches` have changed, and a patch of a header is not noticed.
    """
    folder = Path(folder)
    work = folder / "cpu-build"
    torch = json.loads(subprocess.check_output([python, "-B", "-c", ASK_TORCH]))
    flags = compiler_flags(torch, work)
    files = {name: for_the_cpu(text) for name, text in read_source(sdist, patches).items()}
    files.update({f"include/{name}": "" for name in CUDA_HEADERS})
    files["include/torch/extension.h"] = SHORT_EXTENSION_H
    for name, text in files.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(text, encoding="utf-8")

    def compile_once(name):
        product = work / f"{hashlib.sha256(files[name].encode()).hexdigest()}.o"
        kernels = ["-O2", "-include", ROOT / "tests/fixtures/cuda_on_cpu.h"] if name.endswith(".cu") else []
        if not product.exists():
            run_compiler(*flags, *kernels, "-c", "-x", "c++", work / name, "-o", product)
        return product

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        objects = list(pool.map(compile_once, ["src/vision.cpp", *(n for n in files if n.endswith(".cu"))]))
    libraries = (f"-L{torch['folder']}/lib", "-ltorch_python", "-ltorch_cpu", "-lc10")
    run_compiler("-shared", *objects, *libraries, "-o", folder / "_ext.so")
    shutil.copy(ROOT / "matrices/recipes/dcn_v2/dcn_v2.py", folder)
    return folder
