"""Real wheels of CuPy, ONNX Runtime, JAX, faiss, vLLM and others. Whatever runs here, runs on the CPU."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.user import versions

ROOT = Path(__file__).resolve().parents[2]
UV = Path(sys.executable).with_name("uv")
V100 = ("--gpu", "V100", "--driver", "535.183")
H100 = ("--gpu", "H100", "--driver", "595.58")
HAS_CUDA_12 = "libcublas.so.12" in subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
CHECKS = {row["pattern"]: row["text"] for row in json.loads((ROOT / "matrices/gpu_checks.json").read_text())}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """One home for all the tests, so that NVIDIA's libraries are unpacked once."""
    folder = tmp_path_factory.mktemp("store")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def user(new_user, mirror, store):
    user = new_user(mirror, ENVD_TORCH_INDEX="none", ENVD_CONDA_CHANNEL="none", ENVD_HOME=str(store))
    yield user
    shutil.rmtree(user.cwd)
    user.cwd.mkdir()


def rehearse(user, pattern):
    """The package's check for a GPU, by the script that an install runs it with."""
    script = ROOT / "daemon/check/scripts/try_gpu.py"
    said = user.execute(
        user.cwd / ".venv/bin/python", "-B", script, "alone", "cpu", "it", CHECKS[pattern]
    ).stdout
    assert said.splitlines()[-1].split("\t")[1] == "passed", said


def loads(user, module, pattern):
    """Whether the module's own libraries find CUDA's, with nothing on LD_LIBRARY_PATH."""
    code = f"""
import ctypes, glob, os, {module}
paths = glob.glob(os.path.join(os.path.dirname({module}.__file__), "{pattern}"))
print(len([ctypes.CDLL(path) for path in paths]))"""
    return int(user.python(code)) > 0


def test_cupy_for_cuda_13_is_refused_on_a_v100_and_its_fix_compiles_a_kernel(user):
    cause = user.cause("install", "cupy-cuda13x", *V100, status=1)
    assert (cause["code"], cause["fix"]) == ("arch-unsupported", "envd install cupy-cuda12x")
    assert versions(user.json("install", "cupy", *V100))["cupy-cuda12x"] == "14.3.0"
    assert loads(user, "cupy", "cuda/cufft.*.so")
    code = """
import cupy
from cupy_backends.cuda.libs import nvrtc
program = nvrtc.createProgram("__global__ void fill(float *out) { *out = 1; }", "fill.cu", (), ())
nvrtc.compileProgram(program, ("-arch=sm_70",))
print(nvrtc.getCUBIN(program)[:4])"""
    assert user.python(code) == repr(b"\x7fELF")
    user("doctor", *V100)


def test_onnx_runtime_backs_off_for_a_v100_and_finds_its_libraries(user):
    found = versions(user.json("install", "onnxruntime-gpu", *V100))
    assert (found["onnxruntime-gpu"], found["nvidia-cudnn-cu12"]) == ("1.26.0", "9.10.2.21")
    code = """
import glob, onnxruntime, os, re, subprocess
(path,) = glob.glob(os.path.dirname(onnxruntime.__file__) + "/capi/*providers_cuda.so")
needed = re.findall(r"\\[(libcu.*)\\]", subprocess.check_output(["readelf", "-d", path], text=True))
maps = open("/proc/self/maps").read()
print(len(needed), [name for name in needed if not re.search("/nvidia/.*/" + name, maps)])"""
    assert user.python(code) == "6 []"
    rehearse(user, "onnxruntime-gpu")
    user("doctor", *V100)


def test_jax_gets_a_cudnn_for_the_v100_and_its_lock_is_refused_on_an_old_driver(user):
    assert versions(user.json("resolve", "jax[cuda12]", *H100))["nvidia-cudnn-cu12"] == "9.29.0.40"
    result = user.json("resolve", "jax[cuda12]", *V100, "-o", "envd.lock")
    assert versions(result)["nvidia-cudnn-cu12"] == "9.10.2.21"
    assert user.cause("sync", "--gpu", "V100", "--driver", "470.82", status=1)["code"] == "driver-too-old"


def test_faiss_for_an_h100_is_the_variant_with_code_for_it(user):
    cause = user.cause("install", "faiss-gpu-cu12", *H100, status=1)
    assert (cause["code"], cause["fix"]) == ("arch-unsupported", "envd install faiss-gpu")
    assert versions(user.json("install", "faiss", *H100))["faiss-gpu"] == "1.15.1"
    rehearse(user, "faiss-gpu*")


def test_xformers_is_the_last_release_that_does_without_the_placeholder(user):
    result = user.json("resolve", "torch==2.10.0", "xformers", *H100)
    assert versions(result)["xformers"] == "0.0.35"
    cause = user.cause("resolve", "torch==2.10.0", "xformers==0.0.36", *H100, status=1)
    assert "mslk 0.0.0 is an empty placeholder" in cause["message"]
    assert cause["fix"] == "envd install torch==2.10.0 xformers==0.0.35"


def test_jax_beside_torch_shares_its_cuda_and_both_compute(user):
    result = user.json("install", "torch", "jax[cuda12]", "bitsandbytes", *H100)
    assert (result["stack"]["cuda_runtime"], result["stack"]["cudnn"]) == ("12.8", "9.10.2.21")
    assert not result["warnings"]
    code = "import torch, jax; print(int(torch.ones(3).sum()), int(jax.numpy.ones(4).sum()))"
    user.env.update(JAX_PLATFORMS="cpu", TRITON_INTERPRET="1")
    assert user.python(code) == "3 4"
    for pattern in ("jax-cuda*-plugin", "bitsandbytes", "triton"):
        rehearse(user, pattern)
    user("doctor", *H100)


@pytest.mark.parametrize(
    ("pins", "host", "code", "remedy"),
    [
        ("cupy-cuda13x", V100, "arch-unsupported", "pip install cupy-cuda12x"),
        ("onnxruntime-gpu==1.32.0", V100, "arch-unsupported", "onnxruntime-gpu>=1.24,<1.27"),
        pytest.param(
            "onnxruntime-gpu==1.26.0",
            V100,
            "library-missing",
            "nvidia-cublas-cu12",
            marks=pytest.mark.skipif(HAS_CUDA_12, reason="this machine has the libraries"),
        ),
        ("jax-cuda12-plugin nvidia-cudnn-cu12==9.29.0.40", V100, "cudnn-mismatch", "nvidia-cudnn-cu12<9.11"),
        ("jax-cuda12-plugin", ("--gpu", "V100", "--driver", "470.82"), "driver-too-old", "Replace it"),
        ("faiss-gpu-cu12", H100, "arch-unsupported", "faiss-gpu>=1.14,<1.16"),
        ("xformers==0.0.36 mslk", H100, "known-defect", "xformers<0.0.36"),
        pytest.param(
            "jax-cuda12-plugin nvidia-cudnn-cu12==9.29.0.40 nvidia-cudnn-cu13",
            H100,
            "files-overlap",
            "one major of CUDA",
            marks=pytest.mark.long,
        ),
    ],
)
def test_doctor_finds_the_fault_in_what_pip_installs(user, pins, host, code, remedy):
    user.execute("python3", "-m", "venv", "venv")
    options = ("--no-deps", "--no-compile", "--no-cache-dir", "--index-url", user.env["ENVD_INDEX_URL"])
    user.execute(user.cwd / "venv/bin/pip", "install", *options, *pins.split())
    [cause] = user.json("doctor", "--prefix", "venv", *host, status=1)["causes"]
    assert cause["code"] == code and remedy in f"{cause['advice']} {cause.get('fix')}"


@pytest.mark.parametrize("pattern", ["onnxruntime_gpu-*", "faiss_gpu*", "jax_cuda12_pjrt-*"])
def test_the_rows_say_what_the_wheels_hold(user, mirror_root, pattern):
    wheels = list((mirror_root / "pypi").glob(f"{pattern}.whl"))
    assert wheels
    for wheel in wheels:
        differences = user.json("matrix", "measure", wheel)["measured"]["differences"]
        for difference in differences:
            # A row also has the libraries that are opened by name.
            assert difference["field"] == "libraries" and set(difference["file"]) < set(difference["matrix"])


def test_nvidia_s_wheels_hold_the_libraries_that_the_rows_say(mirror_root):
    compared = 0
    for row in json.loads((ROOT / "matrices/cuda_libraries.json").read_text()):
        series = "8" if row["library"].endswith(".so.8") else ""
        for wheel in (mirror_root / "pypi").glob(f"{row['package'].replace('-', '_')}-{series}*.whl"):
            names = zipfile.ZipFile(wheel).namelist()
            assert any(Path(name).match(f"nvidia/*/lib/{row['library']}") for name in names), row
            compared += 1
    assert compared > 20


@pytest.mark.long
def test_vllm_resolves_to_what_uv_picks(user):
    user.write("wanted.txt", "vllm")
    target = ("--python-version", "3.11", "--python-platform", "x86_64-manylinux_2_31")
    places = ("--index-url", user.env["ENVD_INDEX_URL"], "--python", "/usr/bin/python3")
    plain = ("--no-config", "--no-python-downloads", "--no-header", "--no-annotate")
    lines = user.execute(UV, "pip", "compile", *plain, *target, *places, "wanted.txt").stdout.split()
    result = user.json("resolve", "vllm", "--python", "3.11", "--glibc", "2.31", *H100)
    assert versions(result) == dict(line.split("==") for line in lines)
    assert (versions(result)["vllm"], result["stack"]["cudnn"]) == ("0.36.0", "9.24.0.43")


@pytest.mark.long
def test_tensorflow_gets_cuda_s_libraries_and_computes(user):
    found = versions(user.json("install", "tensorflow", *V100))
    assert (found["tensorflow"], found["nvidia-cudnn-cu12"]) == ("2.22.1", "9.10.2.21")
    assert (
        user.python("import tensorflow; print('/nvidia/cudnn/' in open('/proc/self/maps').read())") == "True"
    )
    rehearse(user, "tensorflow-and-cuda")
