"""`envd build`, and the compilers that an environment keeps.

Python, setuptools, ninja and gcc are real. torch and nvcc are stand-ins; tests/large has real ones.
"""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.extensions import OFF, TOOLS, module, setup, write_extension
from support.user import A5000, gpu_library, make_sdist, make_wheel, snapshot, versions

PYTHON = "/usr/bin/python3"
NVCC = '#!/bin/sh\necho "Cuda compilation tools, release 11.8, V11.8.89" "$@"\n'
LOADER = "from torch.utils.cpp_extension import (\n    CUDA_HOME,\n    load,\n)\n"


@pytest.fixture
def torch_wheel(own_mirror, tmp_path):
    def make(version, cuda=None, *cubins):
        files = {
            "torch/__init__.py": "from . import cuda\n",
            "torch/cuda.py": "",
            "torch/version.py": f"__version__ = '{version}'\ncuda = {cuda!r}\n",
            "torch/utils/__init__.py": "",
            "torch/utils/cpp_extension.py": "from setuptools import Extension as CppExtension\n",
            "torch/lib/libtorch_cuda.so": gpu_library(tmp_path, *cubins),
        }
        return make_wheel(own_mirror.pypi, "torch", version, tag="py3-none-linux_x86_64", files=files)

    return make


@pytest.fixture
def user(new_user, own_mirror, mirror_root):
    for name in TOOLS:
        for path in mirror_root.glob(f"pypi/{name}-*.whl"):
            shutil.copy(path, own_mirror.pypi)
    return new_user(own_mirror, ENVD_TORCH_INDEX="none", **OFF)


def make_venv(user, *wheels, name="theirs"):
    prefix = user.cwd / name
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", prefix], check=True)
    for wheel in wheels:
        pip_install(prefix, wheel)
    return prefix


def pip_install(prefix, wheel):
    pip = [sys.executable, "-m", "pip", "--isolated", "--python", prefix / "bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-index", "--no-compile", "--no-deps", wheel], check=True)


def test_wheel_for_a_venv_that_stays_as_it_is(user, torch_wheel):
    prefix = make_venv(user, torch_wheel("1.13.1", "11.7", 86))
    write_extension(
        user, "kernels", "kernels", 7, "name='kernels', version='2', install_requires=['absent']", True
    )
    before = snapshot(prefix)
    result = user.json("build", "kernels", "--prefix", "theirs", *A5000)
    assert snapshot(prefix) == before
    assert (result["environment"], result["reused"]) == ("venv", False)
    assert (result["stack"]["torch"], result["stack"]["variant"]) == ("1.13.1", "cu117")
    assert Path(result["wheel"]).parent == user.cwd / "dist"
    assert result["install"] == f"{prefix}/bin/python -m pip install dist/{Path(result['wheel']).name}"
    pip_install(prefix, result["wheel"])
    assert user.python("import kernels; print(kernels.VALUE)", "theirs") == "7"

    user.env["VIRTUAL_ENV"] = str(prefix)
    again = user("build", "./kernels", "-o", "elsewhere", *A5000)
    assert "built before" in again.stdout and "--force-reinstall --no-deps" in again.stdout
    assert snapshot(user.cwd / "elsewhere") == snapshot(user.cwd / "dist")

    pip_install(prefix, torch_wheel("1.13.0", "11.7", 86))
    assert not user.json("build", "./kernels", *A5000)["reused"]


def test_refusals_come_before_any_build(user, torch_wheel, own_mirror):
    make_venv(user, name="bare")
    make_venv(user, torch_wheel("1.11.0", "10.2", 70))
    write_extension(user, "kernels", "kernels", 1, "name='kernels'", True)
    user.write("picky/pyproject.toml", "[project]\nname='picky'\nversion='1'\ndependencies=['torch>=2']\n")

    cause = user.cause("build", "./kernels", "--prefix", "theirs", *A5000, status=1)
    assert cause["code"] == "arch-unsupported"
    assert "torch 1.11.0 (cu102) has no code for the RTX A5000" in cause["message"]
    cause = user.cause("build", "./picky", "--prefix", "theirs", "--gpu", "V100", status=1)
    assert cause["code"] == "extension-source"
    assert "needs torch>=2, but the environment has torch 1.11.0 (cu102)" in cause["message"]
    assert "'bare' has no torch" in user.cause("build", "./kernels", "--prefix", "bare", status=1)["message"]
    assert "no environment at" in user.cause("build", "./kernels", "--prefix", "absent", status=2)["message"]
    wheel = make_wheel(own_mirror.pypi, "ready", "1")
    assert "no source of ready" in user.cause("build", wheel, "--prefix", "bare", status=2)["message"]
    assert not (user.home / "envd/builds").exists() and not (user.cwd / "dist").exists()


def test_build_and_install_share_their_wheels(user, own_mirror):
    make_sdist(own_mirror.pypi, "plain", "1")
    user("install", "plain")
    key = json.loads((user.cwd / "envd.lock").read_text())["packages"]
    (key,) = (package["build"]["key"] for package in key if "build" in package)
    result = user.json("build", "plain")
    assert (result["environment"], result["reused"], result["key"]) == ("envd", True, key)
    assert result["install"] == "envd install dist/plain-1-py3-none-any.whl"
    assert "plain-1.dist-info/METADATA" in zipfile.ZipFile(result["wheel"]).namelist()


def test_git_url_for_a_venv_of_copies(user, own_mirror):
    repository = own_mirror.root / "git/plain"
    write_extension(user, repository, "plain", 5, "name='plain', version='3'")
    script = "git init -q && git add . && git -c user.name=T -c user.email=t@envd.test commit -qm x"
    subprocess.run(script, shell=True, cwd=repository, check=True)
    subprocess.run([PYTHON, "-m", "venv", "--copies", "--without-pip", user.cwd / "theirs"], check=True)
    result = user.json("build", f"git+{own_mirror.url}/git/plain", "--prefix", "theirs")
    assert result["stack"] is None
    pip_install(user.cwd / "theirs", result["wheel"])
    assert user.python("import plain; print(plain.VALUE)", "theirs") == "5"


def test_source_that_needs_an_older_torch_stops_all_compiling(user, torch_wheel):
    torch_wheel("1.13.1", "11.7", 86)
    write_extension(user, "a", "_ext", 1, torch=True)
    write_extension(user, "b", "_ext", 2, torch=True, prelude="THCudaTensor *input;")
    user("install", "packaging", *A5000)
    assert user.cause("build", "--inplace", *A5000, status=1)["fix"] == "envd install torch --prefix .venv"
    user("install", "torch==1.13.1", *A5000)
    del user.env["ENVD_CONDA_CHANNEL"]
    result = user.json("build", "--inplace", *A5000, status=1)
    assert any("skipped" in warning["message"] for warning in result["warnings"])
    cause = result["causes"][0]
    assert cause["code"] == "extension-source"
    assert "b needs torch<1.11" in cause["message"] and "module.c:2 uses THCudaTensor" in cause["message"]
    assert cause["fix"] == "envd install 'torch<1.11' --prefix .venv"
    assert not list(user.cwd.glob("?/*.so"))


def test_extensions_in_a_tree(user):
    write_extension(user, "lib/one", "_ext", "SHARED", prelude='#include "../shared.h"')
    write_extension(user, "lib/two words", "_ext", 2)
    write_extension(user, "ignored", "_ext", "undeclared")
    user.write("lib/shared.h", "#define SHARED 1\n")
    user.write("helper/setup.py", "from setuptools import setup\nsetup()\n")
    user.write(".gitignore", "/ignored\n*.so\n")
    user.write("requirements.txt", "packaging\n")
    user.execute("git", "init", "-q")
    note = user("install", "-r", "requirements.txt").stderr
    assert "in lib/one and lib/two words; to build them: envd build --inplace\n" in note

    def build():
        return {each["folder"]: each["reused"] for each in user.json("build", "--inplace")["extensions"]}

    show = "from importlib import import_module as load; "
    show += "print(*(load(f'lib.{name}._ext').VALUE for name in ('one', 'two words')))"
    before = snapshot(user.cwd)
    assert build() == {"lib/one": False, "lib/two words": False}
    after = snapshot(user.cwd)
    added = sorted(after.keys() - before.keys())
    assert [name.partition(".")[0] for name in added] == ["lib/one/_ext", "lib/two words/_ext"]
    assert {name: after[name] for name in before} == before
    assert user.python(show) == "1 2"

    (user.cwd / added[0]).unlink()
    user.write("lib/one/notes.py", "")
    assert build() == {"lib/one": True, "lib/two words": True}
    assert (user.cwd / added[0]).read_bytes() == after[added[0]]
    user.write("lib/two words/module.c", module("_ext", 3))
    assert build() == {"lib/one": True, "lib/two words": False}
    user.write("lib/shared.h", "#define SHARED 4\n")
    assert not build()["lib/one"]
    assert user.python(show) == "4 3"

    user.write("lib/one/module.c", module("_ext", "undeclared"))
    user.write("lib/two words/module.c", module("_ext", 5))
    cause = user.cause("build", "--inplace", status=4)
    assert cause["message"].startswith("lib/one failed to build") and "undeclared" in cause["message"]
    assert user.python(show) == "4 5"
    assert "has ext_modules" in user.cause("build", "--inplace", "helper", status=2)["message"]


def test_module_that_cannot_be_linked_is_not_delivered(user, torch_wheel):
    make_venv(user, torch_wheel("1.13.1", "11.7", 86))
    write_extension(user, "ops", "_ext", "gone()", torch=True, prelude="int gone(void);")
    before = snapshot(user.cwd / "ops")
    cause = user.cause("build", "--inplace", "--prefix", "theirs", *A5000, status=4)
    assert "undefined symbol: gone" in cause["message"]
    assert snapshot(user.cwd / "ops") == before


@pytest.fixture
def compiling(user, torch_wheel, tmp_path):
    """A project that compiles at import, and a toolkit of the machine's own with a gcc that it takes."""
    toolkit = tmp_path / "toolkit"
    for name in ("cuda_runtime.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h"):
        user.write(toolkit / "include" / name, "")
    user.write(toolkit / "bin/nvcc", NVCC).chmod(0o755)
    gcc = '#!/bin/sh\n[ "$1" = -dumpversion ] && exec echo 10\nexec /usr/bin/g++ "$@"\n'
    user.write(tmp_path / "bin/g++", gcc).chmod(0o755)
    user.env.update(ENVD_CUDA_HOME=str(toolkit), PATH=f"{tmp_path}/bin:{user.env['PATH']}")
    torch_wheel("1.13.0", "11.7", 86)
    torch_wheel("1.13.1", "11.7", 86)
    user.write("modules/backend.py", LOADER)
    user.write("requirements.txt", "torch==1.13.1\n")
    return user


def exposed(user, *more):
    lines = user("run", *more, "env").stdout.splitlines()
    return dict(line.partition("=")[::2] for line in lines)


def test_compilers_follow_the_prefix_through_its_changes(compiling, new_user, own_mirror):
    user, toolchain = compiling, compiling.cwd / ".venv/.envd/toolchain"
    result = user.json("install", "-r", "requirements.txt", *A5000)
    assert {"ninja", "setuptools"} <= versions(result).keys()
    assert (result["stack"]["nvcc"], result["stack"]["gcc"]) == ("11.8", "10")
    variables = exposed(user)
    assert (variables["TORCH_CUDA_ARCH_LIST"], variables["CUDA_HOME"]) == ("8.6", f"{toolchain}/cuda")
    assert variables["TORCH_NO_COMPILER_WRAPPER"] == "1"
    assert "arch=compute_86,code=sm_86" in user("run", "nvcc", "-c").stdout
    assert user("run", "ninja", "--version").stdout.startswith("1.13")
    assert user.json("why", "ninja")["needed_by"] == ["what compiles at import"]
    assert user("run", "sh", "-c", "command -v $CXX").stdout == f"{toolchain}/bin/g++\n"
    user.write("hello.cpp", "int main() { return 0; }")
    user("run", "g++", "hello.cpp")

    compiled = user.write(Path(variables["TORCH_EXTENSIONS_DIR"]) / "backend.so", "")
    assert toolchain in compiled.parents
    assert not user.json("sync", *A5000)["changed"]
    user("install", "packaging", *A5000)
    assert compiled.exists()
    user("install", "torch==1.13.0", *A5000)
    assert not compiled.exists()

    user("install", "packaging", "--compilers", "never", *A5000)
    assert not toolchain.exists() and "CUDA_HOME" not in exposed(user)
    user("rollback", *A5000)
    assert exposed(user) == variables
    (toolchain / "bin/g++").unlink()
    assert user.json("sync", *A5000)["changed"] and (toolchain / "bin/g++").exists()
    user("sync", "--prefix", "second", *A5000)
    assert exposed(user, "--prefix", "second")["TORCH_EXTENSIONS_DIR"].startswith(f"{user.cwd}/second/")


def test_activated_compilers_are_not_taken_for_the_machines(compiling):
    compiling("install", "-r", "requirements.txt", *A5000)
    del compiling.env["ENVD_CUDA_HOME"]
    asking = ("resolve", "torch==1.13.1", "--compilers", "always", "--lock", "none", *A5000)
    assert "no source has an nvcc" in compiling("run", compiling.binary, *asking, status=1).stderr


def test_recipe_can_ask_for_them(compiling, own_mirror):
    make_wheel(own_mirror.pypi, "gsplat", "1.5.3", ["torch"])
    assert compiling.json("resolve", "gsplat", *A5000)["stack"]["nvcc"] == "11.8"
    assert compiling.json("resolve", "gsplat", "--compilers", "never", *A5000)["stack"]["nvcc"] is None


def test_failed_change_keeps_the_compilers(compiling, torch_wheel):
    compiling("install", "-r", "requirements.txt", *A5000)
    before = snapshot(compiling.cwd)
    torch_wheel("1.13.0", "11.7", 70)
    assert (
        compiling.cause("install", "torch==1.13.0", "--refresh", *A5000, status=1)["code"]
        == "arch-unsupported"
    )
    assert snapshot(compiling.cwd) == before


def test_activation_exposes_them_and_is_undone(compiling):
    prefix = compiling.cwd / "it's {name} $HOME"
    compiling("install", "torch==1.13.1", "--compilers", "always", "--prefix", prefix, *A5000)
    compiling.env.update(P=str(prefix), CC="my cc", CXX="")
    wanted = exposed(compiling, "--prefix", prefix)
    for shell in filter(shutil.which, ("sh", "bash", "zsh", "fish")):
        activate = 'source "$P/bin/activate.fish"' if shell == "fish" else 'set -eu; . "$P/bin/activate"'
        script = f"env; echo; {activate}; {activate}; env; echo; deactivate; env"
        before, during, after = (
            dict(line.partition("=")[::2] for line in part.splitlines())
            for part in compiling.execute(shell, "-c", script).stdout.split("\n\n")
        )
        assert {name: during[name] for name in wanted} == wanted, shell
        for each in (before, after):
            each.pop("SHLVL", None)
        assert after == before, shell


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("import torch.utils.cpp_extension\nx = torch.utils.cpp_extension.load_inline ('x')\n", True),
        ("\ufefffrom torch.utils.cpp_extension import CUDA_HOME, load\r\n", True),
        ("# from torch.utils.cpp_extension import load\n", False),
        ("from torch.utils.cpp_extension import CUDA_HOME\nfrom json import load\n", False),
    ],
)
def test_what_counts_as_compiling_at_import(compiling, text, wanted):
    compiling.write("modules/backend.py", text)
    compiling.write("tests/test_loading.py", LOADER)
    assert bool(compiling.json("resolve", "-r", "requirements.txt", *A5000)["stack"]["nvcc"]) == wanted


def test_missing_nvcc_stops_only_someone_who_insists(compiling):
    asking = ("resolve", "-r", "requirements.txt", *A5000, "--cuda-home", "none")
    assert "no-compilers" in [warning["code"] for warning in compiling.json(*asking)["warnings"]]
    assert compiling.cause(*asking, "--compilers", "always", status=1)["code"] == "toolkit-missing"
    assert "auto, always or never" in compiling.cause(*asking, "--compilers", "yes", status=2)["message"]


def test_kernels_may_be_optional_but_not_missing(compiling):
    script = (
        "import os\nfrom setuptools import setup\nfrom torch.utils.cpp_extension import CppExtension\n"
        "modules = [CppExtension('k', ['k.c'])] if os.getenv('WITH_KERNELS') else []\n"
        "setup(name='optional', py_modules=['plain'], ext_modules=modules)\n"
    )
    for name, text in {"setup.py": script, "plain.py": "", "k.c": module("k", 1), "k.cu": ""}.items():
        compiling.write(f"optional/{name}", text)
    assert not compiling.json("install", "./optional", "torch==1.13.1", *A5000)["stack"]["nvcc"]
    compiling.python("import plain")
    assert (
        compiling.cause("install", "--build-env", "WITH_KERNELS=1", *A5000, status=4)["code"] == "cpu-build"
    )


def test_relative_include_folder_is_the_projects(user, torch_wheel):
    make_venv(user, torch_wheel("1.13.1", "11.7", 86))
    elsewhere = "subprocess.run(['gcc', '-Iinc', '-E', os.path.abspath('k.c')], cwd='/', check=True)\n"
    user.write("k/setup.py", "import os, subprocess\n" + elsewhere + setup("k", torch=True))
    user.write("k/module.c", module("k", 1))
    user.write("k/k.c", "#include <own.h>\n")
    user.write("k/inc/own.h", "")
    assert user.json("build", "--inplace", "--prefix", "theirs", *A5000)["extensions"][0]["modules"]
