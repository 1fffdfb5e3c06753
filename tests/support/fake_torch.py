"""Environments for the doctor, with a stand-in torch: small real libraries, and no real kernel."""

import ctypes
import functools
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest

from support.user import gpu_library, make_wheel

STANDIN = Path(__file__).resolve().parents[1] / "fixtures/standin_torch.py"
PYTHON = "/usr/bin/python3"
# c10::warn(const std::string &), in the old ABI: all that the stand-in defines.
WARN = "_ZN3c104warnERKSs"


def library(path, source="", *, needs=(), rpath=None, runpath=None, soname=None, flags=()):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [
        "cc",
        "-shared",
        "-fPIC",
        "-xc",
        "-",
        "-xnone",
        "-o",
        path,
        "-Wl,--no-as-needed",
        *needs,
        *flags,
    ]
    command.append(f"-Wl,-soname,{soname or path.name}")
    command += [f"-Wl,--disable-new-dtags,-rpath,{rpath}"] if rpath else []
    command += [f"-Wl,--enable-new-dtags,-rpath,{runpath}"] if runpath else []
    subprocess.run(command, input=source, text=True, check=True)
    return path


@functools.cache
def torch_libraries():
    with tempfile.TemporaryDirectory() as folder:
        return {
            "torch/lib/libc10.so": library(Path(folder, "libc10.so"), f"void {WARN}(void) {{}}").read_bytes(),
            "torch/lib/libtorch_global_deps.so": library(Path(folder, "deps.so")).read_bytes(),
            "torch/lib/libtorch_cuda.so": gpu_library(folder, 70, 86),
        }


def torch_files(version="1.13.1", cuda="11.7"):
    return {
        "torch/__init__.py": STANDIN.read_text(),
        "torch/version.py": f"__version__ = '{version}'\ncuda = {cuda!r}\n",
        **{path: content for path, content in torch_libraries().items() if cuda or "cuda" not in path},
    }


class PipVenv:
    """A venv in the user's .venv, into which wheels are unpacked as pip would."""

    def __init__(self, user, name=".venv"):
        self.user, self.prefix = user, user.cwd / name
        user.execute(PYTHON, "-m", "venv", "--without-pip", self.prefix)
        (self.site,) = self.prefix.glob("lib/python*/site-packages")
        self.scratch = user.home / "scratch"
        self.scratch.mkdir(exist_ok=True)

    def add(self, name, version, files=None, requires=(), *, into=None):
        wheel = make_wheel(self.scratch, name, version, requires, files=files)
        into = into or self.site
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(into)
        (into / f"{name.replace('-', '_')}-{version}.dist-info/INSTALLER").write_text("pip\n")

    def add_torch(self, version="1.13.1", *, into=None, **build):
        self.add("torch", version, torch_files(version, **build), into=into)

    def doctor(self, *arguments, status):
        return self.user.json("doctor", "--no-daemon", "--prefix", self.prefix, *arguments, status=status)

    def healthy(self, *arguments):
        return self.doctor(*arguments, status=0)

    def cause(self, *arguments):
        (cause,) = self.doctor(*arguments, status=1)["causes"]
        return cause


def warnings(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}


def libraries_mapped(user, python, code):
    """What the real loader has mapped once the code has run."""
    maps = user.execute(python, "-B", "-c", f"{code}\nprint(open('/proc/self/maps').read())").stdout
    return {line.split(None, 5)[5] for line in maps.splitlines() if ".so" in line.rpartition("/")[2]}


def can_load(library):
    try:
        return bool(ctypes.CDLL(library))
    except OSError:
        return False


needs_no_driver = pytest.mark.skipif(
    can_load("libcuda.so.1") or can_load("libnvidia-ml.so.1"),
    reason="a real driver would answer in place of the stand-ins",
)
