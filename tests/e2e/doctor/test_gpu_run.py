"""How the run on the GPU is reported. NVML and torch are stand-ins: no kernel runs."""

import json
import shutil

import pytest

from support.fake_torch import PipVenv, needs_no_driver, torch_files, warnings
from support.user import make_wheel, snapshot

pytestmark = needs_no_driver

MATMUL, CONVOLUTION = "a matmul", "a cuDNN convolution, forward and backward"
RECIPE = {
    "name": "lab-ops",
    "summary": "Our kernels",
    "imports": ["lab_ops"],
    "cuda": True,
    "check": "import lab_ops\nassert lab_ops.VERSION == '1' and device.type == 'cuda', 'wrong\\tsum'\n",
    "sources": [
        {"label": "ours", "version": "1", "torch": ">=1", "git": "http://127.0.0.1:9/ops.git", "ref": "main"}
    ],
}


@pytest.fixture
def user(new_user, own_mirror, build_dir):
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")
    (user.home / "libnvidia-ml.so.1").symlink_to(build_dir / "tests/libfake_nvml.so")
    user.env["LD_LIBRARY_PATH"] = str(user.home)
    return user


@pytest.fixture
def venv(user):
    venv = PipVenv(user)
    venv.add_torch()
    return venv


def outcomes(result):
    return [(run["step"], run["outcome"]) for run in result["runs"]]


def test_passing_run_is_told_apart_from_what_was_read(venv, user):
    user.write("torch.py", "raise SystemExit('the working folder was searched')")
    before = snapshot(venv.prefix)
    assert outcomes(venv.healthy()) == [(MATMUL, "passed"), (CONVOLUTION, "passed")]
    read, ran = user("doctor").stdout.split("Ran on the GPU:\n")
    assert "Read from the binaries" in read and ran.startswith(f"  RTX A5000 (cuda:0)  {MATMUL}")
    assert snapshot(venv.prefix) == before


@pytest.mark.parametrize(
    ("fault", "step", "outcome", "evidence"),
    [
        ("fail", CONVOLUTION, "failed", "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"),
        ("uninitialised", CONVOLUTION, "failed", "CUDNN_STATUS_NOT_INITIALIZED"),
        ("nan", MATMUL, "failed", "the product differs from the CPU's by nan"),
        ("crash", CONVOLUTION, "crashed", 'Aborted, after "Could not load library libcudnn_cnn_infer.so.8"'),
        ("exit", CONVOLUTION, "crashed", "exited with status 0"),
        ("no-cuda", "starting CUDA", "failed", "Error 802"),
    ],
)
def test_broken_run(venv, user, fault, step, outcome, evidence):
    user.env["TORCH_STANDIN_FAULT"] = fault
    result = venv.doctor(status=1)
    (cause,) = result["causes"]
    assert outcomes(result)[-1] == (step, outcome)
    assert cause["code"] == "gpu-run-failed" and cause["message"].endswith(f"{step} {outcome}")
    assert evidence in cause["evidence"][0]


def test_a_driver_that_only_the_sandbox_stops_is_no_fault_of_the_environment(venv, user, build_dir):
    libraries = user.home / "driver"
    libraries.mkdir()
    shutil.copy(build_dir / "tests/libfake_cuda.so", libraries / "libcuda.so.1")
    unseen = user.write(user.home / "device", "")
    user.env.update(TORCH_STANDIN_FAULT="no-cuda", CUDA_STANDIN_READS=str(unseen))
    user.env["LD_LIBRARY_PATH"] += f":{libraries}"
    result = venv.healthy()
    assert outcomes(result) == [("starting CUDA", "confined")] and "gpu-hidden" in warnings(result)
    unseen.unlink()
    assert outcomes(venv.doctor(status=1)) == [("starting CUDA", "failed")]


def test_hang_ends_at_the_time_limit(venv, user):
    user.env.update(TORCH_STANDIN_FAULT="hang", ENVD_RUN_SECONDS="2")
    cause = venv.cause()
    assert cause["message"].endswith(" hung") and cause["evidence"] == ["it did not end within 2 s"]
    user.env["ENVD_RUN_SECONDS"] = "soon"
    assert "ENVD_RUN_SECONDS" in user.cause("doctor", status=2)["message"]


@pytest.mark.parametrize("fault", ["full", "cramped"])
def test_full_gpu_is_no_fault_of_the_environment(venv, user, fault):
    user.env["TORCH_STANDIN_FAULT"] = fault
    result = venv.healthy()
    assert outcomes(result)[-1] == (CONVOLUTION, "busy") and "gpu-busy" in warnings(result)


def test_next_gpu_of_the_kind_stands_in_for_a_full_one(venv, user):
    user.env["TORCH_STANDIN_FAULT"] = "first-full"
    last = venv.healthy()["runs"][-1]
    assert (last["gpu"], last["step"], last["outcome"]) == ("RTX A5000 (cuda:1)", CONVOLUTION, "passed")


def test_when_nothing_runs(venv, user):
    user.env["TORCH_STANDIN_FAULT"] = "crash"
    assert venv.healthy("--no-run")["not_run"] == "--no-run was given"
    assert venv.healthy("--gpu", "V100")["not_run"] == "this machine has no such GPU"
    user.env["CUDA_VISIBLE_DEVICES"] = ""
    assert "gpu-hidden" in warnings(venv.healthy())


def test_recipe_s_own_check(venv, user):
    user(
        "matrix", "import", user.write("lab.json", json.dumps({"format": 1, "tables": {"recipes": [RECIPE]}}))
    )
    venv.add("lab-ops", "1")
    assert outcomes(venv.healthy())[-1] == ("the check of lab-ops", "passed")
    venv.add("lab-ops", "1", {"lab_ops.py": "VERSION = 'off'"})
    assert venv.cause()["evidence"] == ["AssertionError: wrong sum"]


def test_install_ends_with_a_run_and_keeps_nothing_that_fails(user, own_mirror):
    make_wheel(own_mirror.pypi, "torch", "1.13.1", tag="py3-none-linux_x86_64", files=torch_files())
    user.env["TORCH_STANDIN_FAULT"] = "fail"
    cause = user.cause("install", "torch==1.13.1", status=1)
    assert cause["code"] == "gpu-run-failed" and "--no-run" in cause["advice"]
    assert not (user.cwd / ".venv").exists()
    assert "nothing ran on a GPU: --no-run" in user("install", "torch==1.13.1", "--no-run").stderr
    del user.env["TORCH_STANDIN_FAULT"]
    said = user("install", "torch==1.13.1", "--prefix", "second").stderr
    assert "read from torch's binaries" in said and f"ran on the RTX A5000 (cuda:0): {MATMUL} passed" in said
