"""The GPU stack, as the matrix alone decides it."""

import json

import pytest

from support.user import A5000

REFUSAL = """\
error: torch 1.1.0 cannot run on this machine
  The RTX A5000 is sm_86. torch 1.1.0 was built for CUDA 9.0 (up to sm_70) and 10.0 (up to sm_75).
  Its PTX does not help: the cuDNN 7 inside it has no code for this GPU.
The nearest set that works (CUDA 11.0):
  envd install torch==1.7.1
"""


def stack(user, *arguments):
    return user.json("resolve", "--stack", *arguments)["stack"]


def test_flagship_stack_asks_no_source(new_user, own_mirror):
    assert stack(new_user(own_mirror), "torch==1.11", "dcn_v2", *A5000) == {
        "python": "3.10",
        "torch": "1.11.0",
        "origin": "pytorch",
        "variant": "cu113",
        "cuda": "11.3",
        "cuda_runtime": "11.3",
        "cudnn": "8.2.0",
        "archs": ["3.7", "5.0", "6.0", "7.0", "7.5", "8.0", "8.6"],
        "targets": ["8.6"],
        "nvcc": "11.4",
        "gcc": "10",
    }
    assert own_mirror.requests == []


def test_table_gives_a_reason_for_each_choice(new_user):
    lines = new_user()("resolve", "torch==1.11", "dcn_v2", "--stack", *A5000).stdout.splitlines()
    reason = lines[0].index("REASON")
    rows = {line.split()[0]: line[reason:] for line in lines[1:]}
    assert list(rows) == ["GPU", "driver", "torch", "CUDA", "cuDNN", "Python", "nvcc", "gcc", "dcn-v2"]
    assert all(rows.values())
    assert rows["torch"] == "has code for sm_86; PyPI's build (CUDA 10.2) does not"


@pytest.mark.parametrize("mode", [[], ["--stack"], ["--no-daemon"]])
def test_refusal_needs_no_network(new_user, mode):
    done = new_user()("resolve", "torch==1.1.0", *A5000, *mode, status=1)
    assert (done.stdout, done.stderr) == ("", REFUSAL)


def test_refusal_as_json(new_user):
    cause = new_user().cause("resolve", "torch==1.1.0", "torchvision==0.3.0", *A5000, status=1)
    assert (cause["code"], cause["fix"]) == (
        "arch-unsupported",
        "envd install torch==1.7.1 torchvision==0.8.2",
    )


def test_sources_that_are_off_are_left_out(new_user):
    off = ("--torch-index", "none", "--nvidia-redist", "none")
    chosen = stack(new_user(), "torch==1.11", "dcn_v2", *A5000, *off)
    assert (chosen["origin"], chosen["variant"], chosen["nvcc"]) == ("conda-forge", "cu112", "11.8")


@pytest.mark.parametrize(
    ("arguments", "torch", "variant"),
    [
        (["torch==1.11.0+cu115", *A5000], "1.11.0", "cu115"),
        (["torch==1.11.0+cpu", *A5000], "1.11.0", "cpu"),
        (["torch==1.11", "--gpu", "3090", "--driver", "535.104"], "1.11.0", "cu115"),
        (["torchvision==0.14.1", *A5000], "1.13.1", "cu112"),
        (["torch<2", "--cpu"], "1.13.1", "cpu"),
        (["--gpu", "K80", "--gpu", "A100-SXM4-40GB", "--driver", "470.82"], "2.3.1", "cu118"),
        (["dcn_v2", *A5000], "2.5.1", "cu118"),
        (["dcn_v2", "torch<1.13", *A5000], "1.11.0", "cu113"),
    ],
)
def test_choice(new_user, arguments, torch, variant):
    chosen = stack(new_user(), *arguments)
    assert (chosen["torch"], chosen["variant"]) == (torch, variant)


def test_unknown_driver_constrains_nothing_and_the_minimum_is_stated(new_user):
    result = new_user().json("resolve", "torch==2.9.0", "--stack", "--gpu", "H100")
    assert result["stack"]["variant"] == "cu130"
    assert {row["part"]: row["choice"] for row in result["choices"]}["driver"] == "580.65.06 or later"


def test_no_gpu_plans_for_the_cpu_and_says_so(new_user):
    user = new_user()
    if user.json("detect")["host"]["gpus"]:
        pytest.skip("this machine has a GPU")
    result = user.json("resolve", "--stack")
    assert result["stack"]["variant"] == "cpu"
    assert "--gpu" in result["warnings"][0]["message"]


def test_detected_host_file_plans_for_that_machine(new_user, build_dir):
    node, login = new_user(), new_user()
    (node.cwd / "libnvidia-ml.so.1").symlink_to(build_dir / "tests/libfake_nvml.so")
    node.env.update(LD_LIBRARY_PATH=str(node.cwd))
    detected = node("detect", "--json").stdout
    assert json.loads(detected)["host"]["gpus"] == [{"name": "NVIDIA RTX A5000", "capability": "8.6"}]
    login.write("node.json", detected)
    assert stack(login, "torch==1.11", "--host", "node.json") == stack(node, "torch==1.11")
    assert stack(node, "torch==1.11")["variant"] == "cu113"


def test_companion_that_the_matrix_lacks_goes_with_its_neighbours_only(new_user):
    user = new_user()
    assert stack(user, "xformers==0.0.20", "--gpu", "A100")["torch"] == "2.0.1"
    assert user.cause("resolve", "--stack", "torch==2.7.1", "xformers==0.0.20", "--gpu", "A100", status=1)
