"""Packages with GPU code besides torch, as small wheels under real names. cases/gpu-wheel-*.txt has more."""

import itertools
import zipfile

import pytest

from support.dated_packages import Index
from support.user import make_wheel, versions

V100 = ("--gpu", "V100", "--driver", "535.183")
H100 = ("--gpu", "H100", "--driver", "595.58")
CUDNN = {"11": ["8.9.6.50", "9.10.2.21"], "12": ["8.9.7.29", "9.10.2.21", "9.29.0.40"], "13": ["9.29.0.40"]}


@pytest.fixture
def index(own_mirror, tmp_path):
    for major, releases in CUDNN.items():
        make_wheel(own_mirror.pypi, f"cupy-cuda{major}x", "14.0")
        make_wheel(own_mirror.pypi, f"jax-cuda{major}-plugin", "1.0", [f"nvidia-cudnn-cu{major}"])
        for release in releases:
            make_wheel(own_mirror.pypi, f"nvidia-cudnn-cu{major}", release)
    for release in ("1.18.1", "1.26.0", "1.32.0"):
        make_wheel(own_mirror.pypi, "onnxruntime-gpu", release)
    return Index(own_mirror, tmp_path)


@pytest.fixture
def user(new_user, own_mirror, index):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none")


def cuda_runs(major, capability, driver):
    """From NVIDIA's release notes, and not from the matrix."""
    lowest_gpu, lowest_driver = {"11": (3.5, 450), "12": (5.0, 525), "13": (7.5, 580)}[major]
    return capability >= lowest_gpu and driver >= lowest_driver


def cudnn_runs(release, major, capability):
    series = tuple(map(int, release.split(".")[:2]))
    compiles_for_later_gpus = series >= (9, 0) and major != "11"
    return capability >= (7.5 if series >= (9, 11) else 5.0) and (capability < 10 or compiles_for_later_gpus)


def machines():
    """Each generation, with every driver branch that knows it."""
    drivers = {
        3.7: (0, 470),
        6.1: (0, 580),
        7.0: (0, 580),
        8.6: (470, 999),
        9.0: (525, 999),
        12.0: (570, 999),
    }
    for (capability, (first, last)), driver in itertools.product(drivers.items(), (470, 535, 580, 595)):
        if first <= driver <= last:
            yield capability, driver


def test_every_machine_gets_the_newest_release_that_runs_or_a_refusal(user):
    for capability, driver in machines():
        host = ("--gpu", capability, "--driver", driver)
        fitting = [major for major in CUDNN if cuda_runs(major, capability, driver)]
        runtime = {"11": "1.18.1", "12": "1.26.0", "13": "1.32.0"}[fitting[-1]]
        assert versions(user.json("resolve", "onnxruntime-gpu", *host)) == {"onnxruntime-gpu": runtime}
        for major, releases in CUDNN.items():
            usable = [each for each in releases if major in fitting and cudnn_runs(each, major, capability)]
            result = user.json("resolve", f"jax-cuda{major}-plugin", *host, status=0 if usable else 1)
            assert not usable or versions(result)[f"nvidia-cudnn-cu{major}"] == usable[-1], host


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
        (["cupy_cuda13x*"], "arch-unsupported", "install cupy-cuda12x in its place"),
        (["onnxruntime_gpu-1.32*"], "arch-unsupported", "onnxruntime-gpu>=1.19,<1.27"),
        (["jax_cuda12*", "nvidia_cudnn_cu12-9.29*"], "cudnn-mismatch", "nvidia-cudnn-cu12<9.11"),
    ],
)
def test_doctor_finds_them_in_any_environment(user, index, wheels, code, remedy):
    doctor = foreign_environment(user, index, *wheels)
    [cause] = user.json(*doctor, *V100, status=1)["causes"]
    assert cause["code"] == code and remedy in f"{cause['advice']} {cause['fix']}"
    user(*doctor, *H100)


def test_doctor_passes_a_library_that_nothing_loads(user, index):
    user(*foreign_environment(user, index, "cupy_cuda12x*", "nvidia_cudnn_cu13*"), *V100)


def test_the_plan_gives_torch_s_own_runtime_and_cudnn(user, index):
    pypi = index.mirror.pypi
    make_wheel(pypi, "cuda-toolkit", "13.2.2", ["nvidia-cuda-runtime==13.2.86"])
    make_wheel(pypi, "nvidia-cuda-runtime", "13.2.86")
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
