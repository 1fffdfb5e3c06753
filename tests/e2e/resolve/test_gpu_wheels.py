"""Packages with GPU code besides torch, as small wheels under real names. cases/gpu-wheel-*.txt has more."""

import zipfile

import pytest

from support.dated_packages import Index
from support.nvidia_wheels import kernels, publish_kernels, publish_libraries
from support.user import make_wheel, versions

V100 = ("--gpu", "V100", "--driver", "535.183")
H100 = ("--gpu", "H100", "--driver", "595.58")


@pytest.fixture
def index(own_mirror, tmp_path):
    publish_libraries(own_mirror.pypi)
    for major in (11, 12, 13):
        make_wheel(own_mirror.pypi, f"cupy-cuda{major}x", "14.0")
        make_wheel(own_mirror.pypi, f"jax-cuda{major}-plugin", "1.0", [f"nvidia-cudnn-cu{major}"])
    for release in ("1.18.1", "1.26.0", "1.32.0"):
        make_wheel(own_mirror.pypi, "onnxruntime-gpu", release)
    return Index(own_mirror, tmp_path)


@pytest.fixture
def user(new_user, own_mirror, index):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none")


def test_sync_refuses_a_lock_that_this_machine_cannot_run(user):
    user("install", "jax-cuda12-plugin", *H100)
    cause = user.cause("sync", "--prefix", "other", *V100, status=1)
    assert cause["code"] == "cudnn-mismatch" and "nvidia-cudnn-cu12 9.29.0.40 has no code" in cause["message"]
    assert not (user.cwd / "other").exists()
    assert versions(user.json("install", *V100))["nvidia-cudnn-cu12"] == "9.10.2.21"


def foreign_environment(user, index, *wheels):
    user.execute("python3", "-m", "venv", "--without-pip", "venv")
    for pattern in wheels:
        with zipfile.ZipFile(next(index.mirror.pypi.glob(pattern))) as wheel:
            wheel.extractall(next(user.cwd.glob("venv/lib/python*/site-packages")))
    return ("doctor", "--prefix", "venv")


@pytest.mark.parametrize(
    ("wheels", "code", "remedy"),
    [
        (["cupy_cuda13x*"], "arch-unsupported", "pip install cupy-cuda12x"),
        (["onnxruntime_gpu-1.32*"], "arch-unsupported", "onnxruntime-gpu>=1.24,<1.27"),
        (["jax_cuda12*", "nvidia_cudnn_cu12-9.29*"], "cudnn-mismatch", "nvidia-cudnn-cu12<9.11"),
    ],
)
def test_doctor_finds_them_in_any_environment(user, index, wheels, code, remedy):
    doctor = foreign_environment(user, index, *wheels)
    [cause] = user.json(*doctor, *V100, status=1)["causes"]
    assert cause["code"] == code and remedy in f"{cause['advice']} {cause['fix']}"
    user(*doctor, *H100)


@pytest.mark.parametrize(
    ("file", "cubin", "needs", "code", "remedy"),
    [
        ("libops.so", 90, ["libcudart.so.12"], "arch-unsupported", "Replace it"),
        ("libops.so", 70, ["libcusparse.so.11"], "library-missing", "pip install nvidia-cusparse-cu11"),
        ("libops.so", 90, [], None, None),
    ],
)
def test_doctor_reads_the_binaries_of_a_package_with_no_row(
    user, index, tmp_path, file, cubin, needs, code, remedy
):
    publish_kernels(index.mirror.pypi, "ops", "1", kernels(tmp_path, cubin, needs=needs), file=file)
    doctor = foreign_environment(user, index, "ops-*")
    result = user.json(*doctor, *V100, status=1 if code else 0)
    if not code:
        assert [warning["code"] for warning in result["warnings"]] == ["gpu-code-unfit"]
        return
    [cause] = result["causes"]
    assert cause["code"] == code and remedy in f"{cause['advice']} {cause.get('fix')}"


@pytest.mark.parametrize(("has_user", "listed"), [(True, "causes"), (False, "warnings")])
def test_doctor_finds_one_cuda_s_library_under_the_other_s_name(user, index, has_user, listed):
    for major in (12, 13):
        files = {"nvidia/cudnn/lib/libcudnn.so.9": "x" * major, "nvidia/LICENSE": "y" * major}
        make_wheel(index.mirror.pypi, f"nvidia-cudnn-cu{major}", "9.30", files=files)
    wheels = ["jax_cuda12*"] * has_user + ["nvidia_cudnn_cu12-9.30*", "nvidia_cudnn_cu13-9.30*"]
    result = user.json(*foreign_environment(user, index, *wheels), *H100, status=int(has_user))
    [found] = [each for each in result[listed] if each["code"] == "files-overlap"]
    assert "nvidia-cudnn-cu13 9.30 has overwritten libraries of nvidia-cudnn-cu12 9.30" in found["message"]


def test_doctor_passes_a_library_that_nothing_loads(user, index):
    user(*foreign_environment(user, index, "cupy_cuda12x*", "nvidia_cudnn_cu13*"), *V100)


def test_the_plan_gives_torch_s_own_runtime_and_cudnn(user, index):
    pypi = index.mirror.pypi
    make_wheel(pypi, "cuda-toolkit", "13.2.2", ["nvidia-cuda-runtime==13.2.86"])
    make_wheel(pypi, "nvidia-cudnn-cu13", "9.28.1.4")
    index.torch("2.16.0", 90, requires=["cuda-toolkit==13.2.2", "nvidia-cudnn-cu13==9.28.1.4"])
    others = {"nvidia-cuda-runtime-cu12": "12.9.79", "nvidia-cudnn-frontend": "1.35.1"}
    for name, version in others.items():
        make_wheel(pypi, name, version)
    stack = user.json("resolve", "torch==2.16.0", "jax-cuda12-plugin", *others, *H100)["stack"]
    assert (stack["cuda_runtime"], stack["cudnn"]) == ("13.2", "9.28.1.4")


@pytest.mark.parametrize(("needs", "taken"), [("torch>=2.14.0", "0.29.2"), ("torch==2.15.0", "0.29.0")])
def test_a_companion_s_metadata_outranks_an_inferred_row(user, index, needs, taken):
    index.torch("2.14.0", 90)
    make_wheel(index.mirror.pypi, "torchvision", "0.29.0", ["torch==2.14.0"], tag="py3-none-linux_x86_64")
    make_wheel(index.mirror.pypi, "torchvision", "0.29.2", [needs], tag="py3-none-linux_x86_64")
    result = user.json("resolve", "torch==2.14.0", "torchvision", *H100)
    assert versions(result)["torchvision"] == taken
    assert "compiled against" not in str(result["choices"])


def test_two_frameworks_share_one_cuda_unless_pins_forbid_it(user, index):
    pypi, library = index.mirror.pypi, "nvidia/cudnn/lib/libcudnn.so.9"
    for major, torch in (("12", "2.10.0"), ("13", "2.16.0")):
        files = {library: major, "nvidia/cudnn/include/cudnn.h": major, "nvidia/LICENSE": "the same"}
        make_wheel(pypi, f"nvidia-cudnn-cu{major}", "9.30.0.1", files=files)
        index.torch(torch, 90, requires=[f"nvidia-cudnn-cu{major}==9.30.0.1"])
    make_wheel(pypi, "jax", "0.3.0")
    make_wheel(pypi, "jax", "1.0", ["jax-cuda12-plugin; extra == 'cuda12'"], extras=["cuda12"])
    result = user.json("install", "torch", "jax[cuda12]", *H100)
    assert (versions(result)["torch"], versions(result)["jax"]) == ("2.10.0", "1.0")
    assert "nvidia-cudnn-cu13" not in versions(result) and "files-overlap" not in str(result["warnings"])
    warnings = user.json("install", "torch==2.16.0", *H100)["warnings"]
    [message] = [warning["message"] for warning in warnings if warning["code"] == "files-overlap"]
    assert "nvidia-cudnn-cu12 9.30.0.1 and nvidia-cudnn-cu13" in message and "and 1 more" in message
