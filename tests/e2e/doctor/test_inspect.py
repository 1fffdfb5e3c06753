"""`envd inspect` on small libraries that the system's compilers make; tests/large has real ones."""

import platform
import re
import subprocess

import pytest

from support.user import gpu_library, make_wheel

CALLS_TORCH = """
#include <string>
namespace c10 { void warn(const std::string &); }
void call(const char *text) { c10::warn(text); }
"""


@pytest.fixture
def user(new_user):
    return new_user()


def extension(user, *flags):
    runtime = user.cwd / "libcudart-80664282.so.10.2"
    subprocess.run(
        ["cc", "-shared", "-xc", "/dev/null", "-o", runtime, f"-Wl,-soname,{runtime.name}"], check=True
    )
    source, path = user.write("ext.cpp", CALLS_TORCH), user.cwd / "ext.so"
    subprocess.run(
        ["g++", "-shared", "-fPIC", source, "-Wl,--no-as-needed", runtime, *flags, "-o", path], check=True
    )
    return path


def newest(listing, family):
    return max(re.findall(rf"{family}_([\d.]+)", listing), key=lambda text: [int(n) for n in text.split(".")])


@pytest.mark.parametrize(("macro", "abi"), [(0, "pre-cxx11"), (1, "cxx11")])
def test_needs_agree_with_readelf(user, macro, abi):
    path = extension(user, f"-D_GLIBCXX_USE_CXX11_ABI={macro}")
    listing = subprocess.run(["readelf", "-dV", path], capture_output=True, text=True, check=True).stdout
    result = user.json("inspect", path)
    assert result["needed"] == re.findall(r"Shared library: \[(.*)\]", listing)
    assert (result["glibc"], result["libstdcxx"]) == (newest(listing, "GLIBC"), newest(listing, "GLIBCXX"))
    assert (result["cxx_abi"], result["cuda_runtime"], result["uses_torch"]) == (abi, "10.2", True)
    assert (result["machine"], result["cubins"], result["ptx"]) == (platform.machine(), [], [])


def test_wheel_is_the_sum_of_its_binaries(user):
    files = {"k/a.so": gpu_library(user.cwd, 86, 75), "k/b.so.1": gpu_library(user.cwd, 120), "k/c.py": ""}
    wheel = make_wheel(user.cwd, "k", "1", files=files)
    result = user.json("inspect", wheel)
    assert result["cubins"] == ["7.5", "8.6", "12.0"]
    assert {file["path"]: file["cubins"] for file in result["files"]} == {
        "k/a.so": ["7.5", "8.6"],
        "k/b.so.1": ["12.0"],
    }
    assert re.search(r"^k/a\.so +7\.5 8\.6 +none$", user("inspect", wheel).stdout, re.MULTILINE)
    assert not list((user.home / "envd/tmp").iterdir())
    assert user.json("inspect", make_wheel(user.cwd, "pure", "1"))["files"] == []


def test_what_cannot_be_inspected_is_bad_input(user):
    whole = gpu_library(user.cwd, 86)
    wheel = make_wheel(user.cwd, "k", "1", files={"k.so": whole}).read_bytes()
    make_wheel(user.cwd, "inner", "1", files={"k.so": whole[:-100]}).rename(user.cwd / "inner.whl")
    for name, content in {
        "cut.so": whole[:-100],
        "k.dll": b"MZ" * 99,
        "nil.so": b"",
        "cut.whl": wheel[:-40],
    }.items():
        (user.cwd / name).write_bytes(content)
    for name, words in {
        "cut.so": "cut off",
        "k.dll": "not a Linux binary",
        "nil.so": "not a Linux binary",
        "cut.whl": "cut.whl",
        "inner.whl": "its member 'k.so' is cut off",
        "absent.so": "does not exist",
        ".": "is a folder",
    }.items():
        assert words in user.cause("inspect", name, status=2)["message"]
