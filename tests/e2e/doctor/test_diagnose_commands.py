"""The commands that `envd diagnose` gives: each is parsed, held to what failed, and given to the resolver."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.fake_torch import PipVenv
from support.user import A5000, make_wheel, versions

SITE = "/opt/env/lib/python3.10/site-packages"
NUMPY_FLOAT = "AttributeError: module 'numpy' has no attribute 'float'.\n"
NO_KERNEL = "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
BUILD = "Collecting {0}=={1}\n  × Getting requirements to build wheel did not run successfully.\n"
VALUE_OPTIONS = ("--python", "--bridge", "--upgrade", "--era", "--compilers", "--prefix")


@pytest.fixture
def user(new_user):
    return new_user()


def diagnose(user, report, *options):
    (user.home / "report").write_text(report)
    return user.json("diagnose", user.home / "report", *options, status=None)


def frame(path):
    return f'  File "{SITE}/{path}", line 3, in <module>\n'


def facts(result):
    return {fact["name"]: (fact["value"], fact["origin"]) for fact in result["facts"]}


def install_words(fix):
    words = shlex.split(fix.split(" && ")[0])
    assert words[:2] == ["envd", "install"], fix
    return words[2:]


def requirements(fix):
    words = install_words(fix)
    named = [w for w, before in zip(words, ["", *words]) if w[0] != "-" and before not in VALUE_OPTIONS]
    return {each.name: each for each in (Requirement(word) for word in named if "/" not in word)}


def host_of(result):
    """The report's machine as options, with a GPU that every CUDA from 11 to 13 knows where it names none."""
    gpus = [fact["value"].split(" (")[0] for fact in result["facts"] if fact["name"] == "gpu"]
    driver = facts(result).get("driver", [None])[0]
    if not gpus:
        return ["--gpu", "A100"] if not driver or driver >= "450" else ["--gpu", "V100", "--driver", driver]
    return [word for gpu in gpus for word in ("--gpu", gpu)] + (["--driver", driver] if driver else [])


def stack_of(user, result):
    return user.json("resolve", "--stack", *install_words(result["causes"][0]["fix"]), *host_of(result))[
        "stack"
    ]


@pytest.mark.parametrize(
    ("report", "name", "fails", "works"),
    [
        (NUMPY_FLOAT, "numpy", "1.24.0", "1.23.5"),
        ("AttributeError: `np.Inf` was removed in the NumPy 2.0 release.", "numpy", "2.0.0", "1.26.4"),
        ("AttributeError: 'FreeTypeFont' object has no attribute 'getsize'", "pillow", "10.0.0", "9.5.0"),
        (
            "from scipy.misc import imread\nImportError: cannot import name 'imread'",
            "scipy",
            "1.3.0",
            "1.2.3",
        ),
        ("ModuleNotFoundError: No module named 'mmcv.runner'", "mmcv-full", "2.0.0", "1.7.2"),
        ("ModuleNotFoundError: No module named 'timm.layers'", "timm", "0.6.13", "0.9.2"),
        ("AttributeError: module 'jax' has no attribute 'tree_map'", "jax", "0.6.0", "0.5.3"),
        ("AttributeError: module 'tensorflow' has no attribute 'Session'", "tensorflow", "2.0.0", "1.15.5"),
        ("module 'jax.ops' has no attribute 'index_update'", "jax", "0.3.2", "0.3.1"),
        (
            "ImportError: cannot import name 'randn_tensor' from 'diffusers.utils'",
            "diffusers",
            "0.21.0",
            "0.20.2",
        ),
        ("ModuleNotFoundError: No module named 'transformers.deepspeed'", "transformers", "4.57.0", "4.30.2"),
        (
            "TypeError: Trainer.__init__() got an unexpected keyword argument 'gpus'",
            "pytorch-lightning",
            "2.0.0",
            "1.9.5",
        ),
        (
            "pl.Trainer(devices=2)\nTypeError: __init__() got an unexpected keyword argument 'devices'",
            "pytorch-lightning",
            "1.3.8",
            "1.9.5",
        ),
        (
            "AttributeError: type object 'Trainer' has no attribute 'add_argparse_args'",
            "pytorch-lightning",
            "2.0.0",
            "1.9.5",
        ),
        (
            "A100, torch 1.9.0, detectron2 0.5\n/src/detectron2/_C.so: undefined symbol: _ZN3c104cuda",
            "detectron2",
            "0.6",
            "0.5",
        ),
        ("TypeError: Descriptors cannot be created directly.", "protobuf", "4.21.0", "3.20.3"),
        (
            frame("mmengine/config.py")
            + "TypeError: FormatCode() got an unexpected keyword argument 'verify'",
            "yapf",
            "0.40.2",
            "0.40.1",
        ),
        (
            "tokenizers>=0.11.1,<0.14 is required for a normal functioning of this module, but found",
            "tokenizers",
            "0.14.0",
            "0.13.3",
        ),
        (
            "A100, onnxruntime-gpu 1.29.0, driver 570\n[ONNXRuntimeError] driver version is insufficient",
            "onnxruntime-gpu",
            "1.29.0",
            "1.26.0",
        ),
        (
            f"A100, driver 535.104, vllm 0.20.1\n{SITE}/vllm/_C.abi3.so: libcudart.so.13: cannot open",
            "vllm",
            "0.20.1",
            "0.19.0",
        ),
        (
            "TensorFlow version: 2.13.1\nCannot dlopen some GPU libraries.",
            "tensorflow",
            "2.20.0",
            "2.13.1",
        ),
        (BUILD.format("PyYAML", "5.4.1") + "AttributeError: cython_sources", "pyyaml", "6.0", "5.4.1"),
        ("AttributeError: 'DataFrame' object has no attribute 'append'", "pandas", "2.0.0", "1.5.3"),
        ("TypeError: read_csv() got an unexpected keyword argument 'squeeze'", "pandas", "2.0.0", "1.5.3"),
        (
            "mean_squared_error(a, squared=False)\nTypeError: got an unexpected keyword argument 'squared'",
            "scikit-learn",
            "1.6.0",
            "1.5.2",
        ),
        (
            "AttributeError: module 'tensorflow._api.v2.train' has no attribute 'Saver'",
            "tensorflow",
            "2.0.0",
            "1.15.5",
        ),
        (
            "It has model type `qwen3` but Transformers does not recognize this architecture.",
            "transformers",
            "4.50.3",
            "4.51.0",
        ),
        (
            frame("transformers/models/auto/configuration_auto.py")
            + "raise KeyError(key)\nKeyError: 'mistral'",
            "transformers",
            "4.33.3",
            "4.34.0",
        ),
        (
            "--> 7 o, r, d, i = env.step(a)\n 8 n += 1\n 9 total += r\n"
            "ValueError: too many values to unpack (expected 4)",
            "gym",
            "0.26.0",
            "0.25.2",
        ),
        ("TypeError: mel() takes 0 positional arguments but 5 were given", "librosa", "0.9.0", "0.9.2"),
        ("ImportError: Numba needs NumPy 1.24 or less", "numpy", "1.25.0", "1.24.4"),
        (
            "ImportError: Using the `Trainer` needs more: please run `pip install 'accelerate>=0.26.0'`",
            "accelerate",
            "0.25.0",
            "0.26.0",
        ),
        (
            2 * "MMCV==2.1.0 is used but incompatible. Please install mmcv>=1.3.8, <=1.7.0.\n",
            "mmcv-full",
            "1.7.1",
            "1.7.0",
        ),
        (
            BUILD.format("oldlib", "0.3") + "ModuleNotFoundError: No module named 'Cython'",
            "oldlib",
            "1",
            "0.3",
        ),
    ],
)
def test_a_bound_excludes_what_fails_and_admits_what_works(user, report, name, fails, works):
    result = diagnose(user, report)
    specifier = requirements(result["causes"][0]["fix"])[name].specifier
    assert (fails in specifier, works in specifier) == (False, True)
    user("resolve", "--stack", *install_words(result["causes"][0]["fix"]), *host_of(result))


@pytest.mark.parametrize(
    ("report", "wanted"),
    [
        (
            "V100, cupy-cuda13x\ncupy.cuda.compiler.CompileException: invalid value for --gpu-architecture",
            "cupy-cuda12x",
        ),
        (
            "driver 470, T4, cupy-cuda12x\ncupy.cuda.runtime.CUDARuntimeError: cudaErrorInsufficientDriver",
            "cupy-cuda11x",
        ),
        (
            "A100, driver 550.54\nAn NVIDIA GPU may be present, but a CUDA-enabled jaxlib is not installed.",
            "jax[cuda12]",
        ),
    ],
)
def test_the_variant_for_the_machine_is_named_and_no_torch(user, report, wanted):
    result = diagnose(user, report)
    assert install_words(result["causes"][0]["fix"]) == [wanted]
    assert "torch" not in json.dumps([result["causes"], result["facts"], result["warnings"]])


@pytest.mark.parametrize(
    ("report", "torch"),
    [
        ("RTX 2080 Ti, CUDA 9.0\nRuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED", "1.1.0"),
        (f"RTX 3090, torch 1.4.0\n{NO_KERNEL}", "1.7.1"),
        ("V100, torch 2.1.0\nModuleNotFoundError: No module named 'torch._six'", "1.13.1"),
        ("A100, torch 1.13.1\nAttributeError: module 'torch' has no attribute 'compile'", "2.0.1"),
        ("A100, torch 2.1.2\nOSError: CUDA_HOME environment variable is not set", "2.1.2"),
    ],
)
def test_torch_stays_as_near_as_the_machine_allows(user, report, torch):
    assert stack_of(user, diagnose(user, report))["torch"] == torch


def test_a_bridge_is_offered_where_the_gpu_rules_the_bound_out(user):
    result = diagnose(user, "RTX 5090, torch 2.8.0\nModuleNotFoundError: No module named 'torch._six'")
    assert install_words(result["causes"][0]["fix"]) == ["torch==2.8.0", "--bridge", "torch-six"]
    assert stack_of(user, result)["torch"] == "2.8.0"


def test_a_python_is_named_that_has_the_name(user):
    result = diagnose(user, "A100\nAttributeError: module 'collections' has no attribute 'Mapping'")
    assert install_words(result["causes"][0]["fix"]) == ["--python", "3.9"]


@pytest.mark.parametrize(
    ("report", "words"),
    [
        ("RuntimeError: Legacy autograd function with non-static forward", "--bridge torch-legacy-function"),
        ("ERROR: No matching distribution found for tensorflow==1.15.0", "tensorflow==1.15.0"),
        ("ERROR: No matching distribution found for some-strangers-name==1.0", "--relax"),
        ("ERROR: Package 'x' requires a different Python: 3.12.1 not in '<3.11,>=3.8'", "--python 3.10"),
        (
            "ImportError: needs a later one: `pip install -U bitsandbytes`",
            "bitsandbytes --upgrade bitsandbytes",
        ),
        ("import cv2\nImportError: libGL.so.1: cannot open shared object file", "opencv-python-headless"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'ffmpeg'", "conda:ffmpeg"),
        ("OSError: sndfile library not found", "conda:libsndfile"),
        ("ModuleNotFoundError: No module named 'flash_attn'", "flash-attn"),
        ("ModuleNotFoundError: No module named 'google.protobuf'", "protobuf"),
        ("ImportError: cannot import name 'box_ops_cuda' from 'lab.ops'", ""),
    ],
)
def test_the_command_suits_the_kind_of_failure(user, report, words):
    assert install_words(diagnose(user, report)["causes"][0]["fix"]) == words.split()


def test_the_signatures_name_only_bridges_that_exist():
    folder = Path(__file__).parents[3] / "matrices"
    options = [row.get("options", "").split() for row in json.loads((folder / "signatures.json").read_text())]
    named = {words[1] for words in options if words[:1] == ["--bridge"]}
    assert named and named <= {row["name"] for row in json.loads((folder / "bridges.json").read_text())}


def test_a_bound_that_is_already_met_is_no_remedy(user):
    error = "RuntimeError: Numpy is not available\n"
    assert install_words(diagnose(user, f"numpy 2.1.0\n{error}")["causes"][0]["fix"]) == ["numpy<2"]
    result = diagnose(user, f"numpy 1.26.4\n{error}")
    assert not result["causes"] and not result["possibilities"][0]["fix"]


def test_a_package_that_an_error_asks_for_has_to_be_known(user):
    result = diagnose(user, "ImportError: please run `pip install some-strangers-name`")
    assert not any(cause["fix"] for cause in result["causes"])


def test_no_version_is_made_up(user):
    result = diagnose(user, f"RTX 3090, CUDA 10.1\n{NO_KERNEL}")
    assert "torch" not in facts(result) and "torch" not in result["causes"][0]["message"]
    assert diagnose(user, NO_KERNEL)["causes"][0]["fix"] == "envd install"
    # A Quadro with no letter is ten years older than the Quadro RTX of that number.
    assert "gpu" not in facts(diagnose(user, f"Quadro 4000\n{NO_KERNEL}"))
    assert facts(diagnose(user, f"Quadro P4000\n{NO_KERNEL}"))["gpu"][0] == "Quadro P4000 (sm_61)"
    assert not diagnose(user, f"{NUMPY_FLOAT}It was originally deprecated in NumPy 1.20; see")["facts"]


@pytest.mark.parametrize(
    "report",
    [
        f"numpy 1.21.0\n{NUMPY_FLOAT.replace('float', 'bool8')}",
        "ModuleNotFoundError: No module named 'my_helpers'",
        "TypeError: Runner.__init__() got an unexpected keyword argument 'gpus'",
        "TypeError: __init__() got an unexpected keyword argument 'gpus'",
        "AttributeError: 'Config' object has no attribute 'config'",
        "W tensorflow/cuda_driver.cc:326] failed call to cuInit: UNKNOWN ERROR (303)\nKeyError: 'labels'",
        "ModuleNotFoundError: No module named 'triton'\nRuntimeError: CUDA out of memory.",
        "tensorflow: Cannot dlopen some GPU libraries.\nKeyError: 'labels'",
        "a, b, c, d = line.split()\nValueError: too many values to unpack (expected 4)",
        "AttributeError: 'Image' object has no attribute 'shape'",
        "TypeError: read_csv() got an unexpected keyword argument 'seperator'",
        "import gymnasium\nAttributeError: 'MazeEnv' object has no attribute 'seed'",
        "state = load(path, 2)\nTypeError: load() takes 1 positional argument but 2 were given",
        frame("transformers/models/auto/configuration_auto.py") + "KeyError: 'our_model'",
        "Weights only load failed. WeightsUnpickler error: Unsupported operand 118",
    ],
)
def test_no_false_alarm(user, report):
    assert diagnose(user, report)["causes"] == []


@pytest.mark.parametrize(
    "report", ["CUDA error: invalid device function", "ImportError: cannot import name 'x' from 'diffusers'"]
)
def test_a_commonest_cause_is_a_possibility(user, report):
    result = diagnose(user, report)
    assert (result["causes"], result["verdict"], len(result["possibilities"])) == ([], "undecided", 1)
    assert "the report does not show it" in user("diagnose", user.home / "report").stdout


def test_a_name_from_the_report_is_installed_only_if_it_came_from_an_index(user):
    report = "Failed to build my-own-code\nOSError: CUDA_HOME environment variable is not set"
    assert diagnose(user, report)["causes"][0]["fix"] == "envd install"
    address = "git+https://example.org/a;b.git"
    fix = diagnose(user, f"Failed to build '{address}'\nAttributeError: cython_sources")["causes"][0]["fix"]
    assert install_words(fix) == [address] and f"'{address}'" in fix


def test_a_failed_build_keeps_to_the_projects_pins_and_is_no_second_cause(user):
    failed = "ERROR: Failed building wheel for tokenizers\n"
    assert [cause["fix"] for cause in diagnose(user, failed)["causes"]] == ["envd install tokenizers"]
    assert diagnose(user, f"pip install -r requirements.txt\n{failed}")["causes"][0]["fix"] == "envd install"
    explained = diagnose(user, f"OSError: CUDA_HOME environment variable is not set\n{failed}")
    assert [cause["code"] for cause in explained["causes"]] == ["toolkit-missing"]


def test_old_code_is_not_sent_to_a_later_major_version(user):
    error = "V100\ncupy.cuda.compiler.CompileException: invalid value for --gpu-architecture"
    assert not diagnose(user, f"CuPy version: 4.1.0, CUDA 8.0, {error}")["causes"][0].get("fix")
    assert "cupy" in diagnose(user, f"CuPy version: 12.1.0, CUDA 11.8, {error}")["causes"][0]["fix"]


def test_a_torch_that_moves_for_a_build_is_explained(user):
    diagnose(user, "V100, torch 1.1.0, gcc 7.4, CUDA 9.0\nerror: #error -- unsupported GNU version!")
    assert "cannot compile this for torch 1.1.0" in user("diagnose", user.home / "report", status=1).stdout


def test_shared_reports_get_commands_that_resolve(user, shared):
    blamed, mended = 0, 0
    for path in sorted((shared / "reports").glob("*.json")):
        if json.loads(path.read_text())["causes"] in ([], ["none"]):
            continue
        result = diagnose(user, path.with_suffix(".txt").read_text())
        fix = result["causes"][0]["fix"] if result["causes"] else None
        blamed += 1
        if fix and fix.startswith("envd install") and not any("/" in word for word in install_words(fix)):
            # With no GPU in the report, the oldest torches need one of their own time.
            hosts = [host_of(result)] + ([] if "gpu" in facts(result) else [["--gpu", "V100"]])
            words = ["resolve", "--stack", *install_words(fix)]
            assert any(user.json(*words, *host, status=None)["ok"] for host in hosts), (path.stem, fix)
        mended += bool(fix)
    assert mended >= 0.7 * blamed


def test_in_a_project_the_command_mends_its_environment(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "numpy", "1.23.5", files={"numpy/__init__.py": "float = float\n"})
    make_wheel(own_mirror.pypi, "numpy", "1.24.0", files={"numpy/__init__.py": ""})
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")
    user.write("train.py", "import numpy\ngetattr(numpy, 'flo' + 'at')\n")
    user("install", "numpy", "--cpu")
    result = diagnose(user, user("run", "python", "train.py", status=1).stderr)
    assert facts(result)["numpy"] == ("1.24.0", "environment")
    for command in result["causes"][0]["fix"].split(" && "):
        user(*shlex.split(command)[1:], "--cpu")
    assert versions(user.json("list")) == {"numpy": "1.23.5"}
    user("run", "python", "train.py")


def test_a_module_that_the_environment_should_have(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "numpy", "1.23.5", files={"numpy/__init__.py": ""})
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")
    user.write("train.py", "import numpy\n")
    user("install", "--cpu")
    report = "ModuleNotFoundError: No module named 'numpy'\n"
    result = diagnose(user, report)
    assert not result["causes"] and "another Python" in result["possibilities"][0]["message"]
    shutil.rmtree(next(user.cwd.glob(".venv/lib/*/site-packages/numpy")))
    (cause,) = diagnose(user, user("run", "python", "train.py", status=1).stderr)["causes"]
    user(*shlex.split(cause["fix"])[1:])
    user("run", "python", "train.py")


def test_a_report_from_elsewhere_takes_nothing_from_the_project(user):
    user.write("train.py", "import torch\n")
    venv = PipVenv(user)
    venv.add_torch()
    venv.add("numpy", "1.26.0")
    own = diagnose(user, f'  File "{venv.site}/numpy/__init__.py", line 3, in x\n{NUMPY_FLOAT}')
    assert facts(own)["torch"] == ("1.13.1", "environment")
    assert own["causes"][0]["fix"] == f"{venv.prefix}/bin/python -m pip install 'numpy<1.24'"
    for sign in (frame("numpy/__init__.py"), "torch 2.1.0\n", "Python 3.6.9\n"):
        assert {origin for _, origin in facts(diagnose(user, sign + NUMPY_FLOAT)).values()} == {"report"}


def test_the_projects_own_torch_is_what_to_stay_near(user):
    user.write("requirements.txt", "torch==1.6.0\n")
    result = diagnose(user, NO_KERNEL, *A5000)
    assert facts(result)["project-torch"] == ("1.6.0", "project") and "torch" not in facts(result)
    assert result["causes"][0]["fix"] == "envd install torch==1.7.1 && envd install"


def test_a_driver_of_two_numbers_is_that_release(user):
    ask = ("resolve", "--stack", "torch==2.16.0+cu132", "--gpu", "H100", "--driver")
    assert user.json(*ask, "580.65")["stack"]["cuda"] == "13.2"
    assert user.cause(*ask, "580.64", status=1)["code"] == "driver-too-old"
    assert diagnose(user, "H100, driver 580.65, torch 2.16.0+cu132")["verdict"] == "consistent"
