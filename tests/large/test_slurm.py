"""envd on the login node of a real Slurm. The drivers and torch are stand-ins."""

import json
import os
import signal

import pytest

from support.extensions import BUILDING_TORCH, OFF, TOOLS, module, setup, write_extension
from support.fake_torch import needs_no_driver
from support.machines import publish_torches
from support.slow_build import eventually
from support.user import make_wheel, versions

pytestmark = needs_no_driver

ON_NODES = ("--build-on", "gpu")
EXTENSIONS = {
    "torch/utils/__init__.py": "",
    "torch/utils/cpp_extension.py": BUILDING_TORCH["torch/utils/cpp_extension.py"],
}


@pytest.fixture
def user(new_user, own_mirror, slurm, mirror_root, tmp_path):
    publish_torches(own_mirror, tmp_path, EXTENSIONS)
    make_wheel(own_mirror.pypi, "tool", "1")
    for name in TOOLS:
        (wheel,) = (mirror_root / "pypi").glob(f"{name}-*.whl")
        (own_mirror.pypi / wheel.name).symlink_to(wheel)
    user = new_user(own_mirror, ENVD_TORCH_INDEX=f"{own_mirror.url}/whl", **OFF, **slurm.variables)
    known = {job["id"] for job in slurm.jobs()}
    user.jobs = lambda states="all": [job for job in slurm.jobs(states) if job["id"] not in known]
    yield user
    slurm.clear()


def purposes(user):
    return sorted(job["name"].removeprefix("envd: ") for job in user.jobs())


def slow_extension(user, name, seconds=600):
    write_extension(
        user, name, name, 7, f"name='{name}', version='1', install_requires=['torch']", torch=True
    )
    script = user.cwd / name / "setup.py"
    script.write_text(
        f"import sys, time\ntime.sleep({seconds} * ('bdist_wheel' in sys.argv))\n" + script.read_text()
    )
    return f"./{name}"


def test_a_login_node_offers_its_partitions_and_submits_nothing(user):
    cause = user.cause("install", "torch", status=1)
    assert (
        "The partition gpu has v100 and rtx5090." in cause["message"] and "--partition gpu" in cause["advice"]
    )
    assert "partition cpu" not in cause["message"]
    user("install", "torch", slow_extension(user, "ext", 0), "--gpu", "V100")
    assert user.jobs() == []


def test_each_kind_of_node_is_detected_once(user, slurm):
    def kinds(*options):
        nodes = user.json("detect", "--partition", "gpu,untyped", "--partition", "cpu", *options)["nodes"]
        return {
            each["machine"]: (each["host"]["driver"], [gpu["capability"] for gpu in each["host"]["gpus"]])
            for each in nodes
        }

    expected = {
        "gpu/v100": ("535.104.05", ["7.0"]),
        "gpu/rtx5090": ("595.58.03", ["12.0"]),
        "untyped/big": ("535.104.05", ["7.0"]),
        "untyped/big+hopper": ("595.58.03", ["9.0"]),
        "cpu/plain": (None, []),
    }
    assert kinds() == expected and sorted(job["node"] for job in user.jobs()) == [
        "n1",
        "n2",
        "n3",
        "n4",
        "n5",
    ]
    assert kinds() == expected and len(user.jobs()) == 5
    # As if n1 had been rebooted since.
    (memory,) = [
        path for path in (user.home / "envd/cache/partitions").iterdir() if '"n1"' in path.read_text()
    ]
    memory.write_text(json.dumps({**json.loads(memory.read_text()), "boot": "BootTime=2020-01-01T00:00"}))
    assert kinds() == expected and [job["node"] for job in user.jobs()[5:]] == ["n1"]


def test_a_kind_that_is_down_is_left_out_unless_it_is_known(user, slurm, new_user):
    user("detect", "--partition", "gpu")
    slurm("scontrol", "update", "nodename=n2", "state=drain", "reason=test")
    try:
        assert len(user.json("detect", "--partition", "gpu")["nodes"]) == 2
        result = new_user(**slurm.variables).json("detect", "--partition", "gpu")
    finally:
        slurm("scontrol", "update", "nodename=n2", "state=resume")
    assert [each["machine"] for each in result["nodes"]] == ["gpu/v100"]
    assert [warning["code"] for warning in result["warnings"]] == ["nodes-down"]


def test_bad_input_is_named(user, new_user):
    cause = user.cause("resolve", "torch", "--partition", "gpus", status=2)
    assert "'gpus'" in cause["message"] and "gpu, untyped" in cause["advice"]
    cause = user.cause("resolve", "torch", "--partition", "gpu", "--time", "soon", status=5)
    assert cause["code"] == "slurm-failed" and "Invalid --time" in cause["message"]
    assert "not a long option" in user.cause("detect", "--sbatch-option", "script.sh", status=2)["message"]
    assert "'sinfo' is not on PATH" in new_user().cause("detect", "--partition", "gpu", status=5)["message"]
    assert user.jobs() == []


def test_account_time_and_other_options_pass_through(user):
    user("config", "set", "account", "vision")
    user(
        "detect",
        "--partition",
        "cpu",
        "--time",
        "7",
        "--qos",
        "normal",
        "--sbatch-option=--comment=it's $(me)",
    )
    (job,) = user.jobs()
    assert (job["account"], job["limit"], job["comment"]) == ("vision", "7:00", "it's $(me)")


def test_one_command_plans_builds_and_tests_for_each_kind(user, slurm, own_mirror):
    sources = [slow_extension(user, name, 5) for name in ("one", "two")]
    done = user("install", *sources, "--each", "--partition", "gpu", *ON_NODES, "--jobs", "1", "--json")
    result = json.loads(done.stdout)
    assert {each["machine"]: versions(each)["torch"] for each in result["sets"]} == {
        "gpu/v100": "2.7.1+cu126",
        "gpu/rtx5090": "2.7.1+cu128",
    }
    assert purposes(user) == sorted(
        [f"build {name} for {gpu}" for name in ("one", "two") for gpu in ("Tesla V100-SXM2-32GB", "RTX 5090")]
        + [f"{verb} a node of gpu/{kind}" for verb in ("detect", "test on") for kind in ("v100", "rtx5090")]
    )
    builds = [job for job in user.jobs() if " build " in job["name"]]
    assert max(job["start"] for job in builds) < min(job["end"] for job in builds), "they ran side by side"
    assert "building one" not in done.stderr
    passed = {run["gpu"].rpartition(" of ")[2] for run in result["runs"] if run["outcome"] == "passed"}
    assert passed == {"n1", "n2"}
    submitted = len(user.jobs())
    assert not user.json("install", *ON_NODES)["changed"] and len(user.jobs()) == submitted

    own_mirror.requests.clear()
    code = "import two, torch.version as v; print(two.VALUE, v.cuda)"
    script = f"{user.binary} sync --offline --prefix new && new/bin/python -c '{code}'"
    user.execute("sbatch", "--wait", "--gres=gpu:rtx5090:1", "--output=job.log", f"--wrap={script}")
    log = (user.cwd / "job.log").read_text()
    assert log.endswith("7 12.8\n") and "building" not in log and not own_mirror.requests


def test_a_projects_own_extension_is_built_by_a_job(user):
    user.write("ops/setup.py", setup("ops_c", torch=True))
    user.write("ops/module.c", module("ops_c", 3))
    user.write("requirements.txt", "torch\n")
    user.write("train.py", "import sys, torch\nsys.path.insert(0, 'ops')\nimport ops_c\n")
    user("install", "--gpu", "V100", *ON_NODES, "--no-run")
    assert purposes(user) == ["build ops for Tesla V100"]
    assert user.python("import sys; sys.path.insert(0, 'ops'); import ops_c; print(ops_c.VALUE)") == "3"


def test_several_sets_warn_of_an_editables_module_among_its_source(user):
    source = slow_extension(user, "ext", 0)
    result = user.json("install", "-e", source, "--each", "--gpu", "V100", "--gpu", "RTX 5090", "--no-run")
    assert "built-in-place" in [warning["code"] for warning in result["warnings"]]


def test_a_build_that_fails_on_its_node_reads_as_one_that_fails_here(user):
    source = slow_extension(user, "ext", 0)
    user.write("ext/module.c", "#error as the test asked\n")
    cause = user.cause("install", source, "--gpu", "V100", *ON_NODES, status=4)
    assert cause["code"] == "build-failed" and "as the test asked" in cause["message"] and user.jobs()


def test_a_test_that_fails_on_its_node_leaves_no_environment(user):
    user.env["TORCH_STANDIN_FAULT"] = "fail"
    cause = user.cause("install", "torch==2.7.1+cu126", "--gpu", "V100", *ON_NODES, status=1)
    assert cause["code"] == "gpu-run-failed" and cause["message"].startswith("on the node n1: ")
    assert not (user.cwd / ".venv").exists() and not (user.cwd / "envd.lock").exists()


@pytest.fixture
def building(user):
    """Starts an install whose build goes on for minutes in the partition cpu, and gives that job."""

    def start(state="running"):
        source = slow_extension(user, "ext")
        client = user.start(user.binary, "install", source, "--gpu", "V100", "--build-on", "cpu", "--json")
        (job,) = eventually(lambda: [job for job in user.jobs(state) if " build " in job["name"]])
        return client, job["id"]

    return start


def cause_of(client, status):
    stdout, stderr = client.communicate()
    assert client.returncode == status, stderr
    return json.loads(stdout)["causes"][0], stderr


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        (("scancel", "{}"), "slurm-cancelled", "was cancelled"),
        (
            ("sbatch", "--partition=urgent", "--cpus-per-task=2", "--wrap=true"),
            "slurm-preempted",
            "was pre-empted",
        ),
        pytest.param(
            ("scontrol", "update", "jobid={}", "endtime=now+1"),
            "slurm-timeout",
            "ran out of time",
            marks=pytest.mark.long,
        ),
    ],
)
def test_a_job_that_slurm_ends_is_reported_as_that(user, slurm, building, command, code, words):
    client, job = building()
    slurm(*[word.format(job) for word in command])
    cause, _ = cause_of(client, 5)
    assert (
        cause["code"] == code and cause["message"] == f"Slurm job {job}, to build ext for Tesla V100, {words}"
    )
    assert not (user.cwd / ".venv").exists()


def test_queueing_is_shown_and_ctrl_c_cancels(user, slurm, building):
    slurm("sbatch", "--partition=urgent", "--cpus-per-task=2", "--wrap=sleep 600")
    client, job = building("pending")
    while f"job {job} queued: for 1" not in (line := client.stderr.readline()):
        assert line
    os.kill(client.pid, signal.SIGINT)
    assert cause_of(client, 130)[0]["code"] == "cancelled"
    assert [each["id"] for each in user.jobs("cancelled")] == [job]


def test_a_job_that_never_answers_says_what_the_nodes_need(user):
    """As where the home is on a disk that the nodes do not have."""
    cause = user.cause("detect", "--partition", "cpu", "--sbatch-option=--output=/nowhere/log", status=5)
    assert "ended with no answer" in cause["message"] and "at the same paths" in cause["advice"]


def test_a_job_does_not_swap_the_set_under_another_job(user, slurm):
    user("install", "torch", "--each", "--partition", "gpu")

    def sync_on_the_other_kind():
        script = f"--wrap={user.binary} sync --offline --no-run"
        status = user.execute(
            "sbatch", "--wait", "--gres=gpu:rtx5090:1", "--output=job.log", script, status=None
        )
        return status.returncode, (user.cwd / "job.log").read_text()

    slurm("sbatch", "--gres=gpu:v100:1", "--wrap=sleep 600")
    assert eventually(lambda: user.jobs("running"))
    status, log = sync_on_the_other_kind()
    assert status == 5 and "holds the set for gpu/v100" in log
    slurm.clear()
    assert sync_on_the_other_kind()[0] == 0
    assert user.json("list")["stack"]["variant"] == "cu128"
