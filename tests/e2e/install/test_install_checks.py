"""An install that envd's own checks find fault with does not end well, and doctor finds the same."""

import shutil

import pytest

from support.extensions import BUILDING_TORCH, OFF, TOOLS, module, setup
from support.fake_torch import WARN, PipVenv, library, torch_files
from support.user import A5000, make_wheel, snapshot, versions
from support.wheel_sites import warnings

TAG = "py3-none-linux_x86_64"


@pytest.fixture
def user(new_user, own_mirror):
    return new_user(own_mirror, ENVD_TORCH_INDEX="none", **OFF)


@pytest.fixture
def needing(tmp_path):
    """The bytes of a library that needs one of this name, which no folder of the loader's has."""

    def make(name, source="", **options):
        needed = library(tmp_path / "elsewhere" / name)
        return library(tmp_path / "needing.so", source, needs=[needed], **options).read_bytes()

    return make


@pytest.fixture
def kernels(user, own_mirror, mirror_root):
    """Writes the source of an extension with no recipe, whose package starts with this code."""
    for name in TOOLS:
        for path in mirror_root.glob(f"pypi/{name}-*.whl"):
            shutil.copy(path, own_mirror.pypi)
    make_wheel(own_mirror.pypi, "torch", "1.13.1", tag=TAG, files=BUILDING_TORCH)

    def write(code):
        more = "name='kernels', version='1', packages=['kernels', 'examples']"
        user.write("source/setup.py", setup("fast", more, torch=True))
        user.write("source/module.c", module("fast", 7))
        user.write("source/kernels/__init__.py", code)
        user.write("source/examples/__init__.py", "import what_only_examples_use")
        return ("torch==1.13.1", "./source", "--cpu")

    return write


def test_an_extension_that_does_not_import(user, kernels, own_mirror):
    make_wheel(own_mirror.pypi, "undeclared", "1")
    asking = kernels("import undeclared")
    cause = user.cause("install", *asking, status=4)
    assert cause["code"] == "import-failed" and "No module named 'undeclared'" in cause["message"]
    assert not (user.cwd / ".venv").exists()

    assert "import-failed" not in warnings(user.json("install", *asking, "undeclared"))
    user("doctor", "--cpu")
    user("remove", "undeclared", "--cpu")
    cause = user.cause("doctor", "--cpu", status=1)
    assert cause["code"] == "import-failed" and "undeclared" in cause["evidence"][-1]


def test_an_extension_that_needs_the_driver_installs_on_a_login_node(user, kernels):
    result = user.json("install", *kernels("raise OSError('libcuda.so.1: cannot open shared object file')"))
    assert "libcuda.so.1" in warnings(result)["unverified"]


def test_a_project_still_gets_what_its_extension_does_not_declare(user, kernels, own_mirror):
    make_wheel(own_mirror.pypi, "tqdm", "4")
    kernels("import tqdm")
    shutil.move(user.cwd / "source", user.home / "source")
    user.write("requirements.txt", f"torch==1.13.1\nkernels @ {(user.home / 'source').as_uri()}\n")
    user.write("train.py", "import kernels\n")
    assert {"kernels", "tqdm"} <= set(versions(user.json("install", "--cpu")))


def cudnn(needing, tmp_path):
    front = library(tmp_path / "libcudnn.so.8", runpath="$ORIGIN")
    deps = library(tmp_path / "deps.so", needs=[front], rpath="$ORIGIN")
    return {
        "torch/lib/libtorch_global_deps.so": deps.read_bytes(),
        "torch/lib/libcudnn.so.8": front.read_bytes(),
        "torch/lib/libcudnn_cnn_infer.so.8": needing("libgone.so.1"),
    }


def nvidias_wheel(needing, tmp_path):
    return {
        "torch/lib/libtorch_global_deps.so": needing("libcusparse.so.99"),
        "nvidia/cusparse/lib/libcusparse.so.99": needing("libgone.so.1", soname="libcusparse.so.99"),
    }


LACKS = {
    "at import": lambda needing, _: {"torch/lib/libtorch_global_deps.so": needing("libgone.so.1")},
    "in its core": lambda needing, _: {"torch/lib/libtorch_cpu.so": needing("libgone.so.1")},
    "through a wheel of NVIDIA's": nvidias_wheel,
    "at the first convolution": cudnn,
}


@pytest.mark.parametrize("lack", LACKS)
def test_torch_needs_a_library_that_is_not_there(user, own_mirror, needing, tmp_path, lack):
    files = {**torch_files(), **LACKS[lack](needing, tmp_path)}
    make_wheel(own_mirror.pypi, "torch", "1.13.1", tag=TAG, files=files)
    make_wheel(own_mirror.pypi, "app", "1")
    user("install", "app", *A5000)
    before = snapshot(user.cwd)
    cause = user.cause("install", "torch==1.13.1", *A5000, status=1)
    assert cause["code"] == "library-missing" and "needs libgone.so.1" in cause["message"]
    assert snapshot(user.cwd) == before

    (tmp_path / "module").mkdir()
    shutil.copy(tmp_path / "elsewhere/libgone.so.1", tmp_path / "module")
    user.env["LD_LIBRARY_PATH"] = str(tmp_path / "module")
    user("install", "torch==1.13.1", *A5000)


@pytest.mark.parametrize("lack", list(LACKS)[1:])
def test_doctor_finds_that_library(user, needing, tmp_path, lack):
    venv = PipVenv(user)
    venv.add("torch", "1.13.1", {**torch_files(), **LACKS[lack](needing, tmp_path)})
    cause = venv.cause(*A5000)
    assert cause["code"] == "library-missing" and cause["message"].endswith("libgone.so.1")


@pytest.mark.parametrize("name", ["libcuda.so.1", "libnvidia-ml.so.1"])
def test_the_drivers_libraries_may_be_absent(user, own_mirror, needing, name):
    files = {**torch_files(), "torch/lib/libtorch_global_deps.so": needing(name)}
    make_wheel(own_mirror.pypi, "torch", "1.13.1", tag=TAG, files=files)
    user("install", "torch==1.13.1", *A5000, "--no-run")
    user("doctor", *A5000, "--no-run")


def test_doctor_finds_a_library_that_an_extension_lacks(user, needing, tmp_path):
    calls_torch = f"void {WARN}(void); void call(void) {{ {WARN}(); }}"
    lacking = needing("libcusparse.so.99", calls_torch)
    sound = library(tmp_path / "sound.so", calls_torch).read_bytes()
    venv = PipVenv(user)
    venv.add_torch()
    venv.add("audio", "1", {"audio/core.so": sound, "audio/optional.so": lacking})
    venv.healthy("--cpu")
    venv.add("torch-sparse", "0.6.15", {"torch_sparse/_cpu.so": sound, "torch_sparse/_cuda.so": lacking})
    cause = venv.cause("--cpu")
    assert cause["code"] == "library-missing" and "_cuda.so needs libcusparse.so.99" in cause["evidence"][0]


def test_build_of_a_module_that_does_not_load(user, kernels):
    kernels("")
    user.write(
        "source/module.c", module("fast", 7, "__attribute__((constructor)) void end(void) { abort(); }")
    )
    user("install", "torch==1.13.1", "--cpu")
    assert user.cause("build", "./source", "--cpu", status=4)["code"] == "import-failed"
    assert not (user.cwd / "dist").exists()


def test_a_failure_that_mentions_a_display(user, own_mirror):
    make_wheel(own_mirror.pypi, "librosa", "1", files={"librosa/__init__.py": ""})
    user.write("requirements.txt", "librosa==1\n")
    user.write("train.py", "import librosa.display\n")
    assert user.cause("install", "--cpu", status=1)["code"] == "project-incomplete"
