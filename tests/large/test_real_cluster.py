"""One lock for a V100, an RTX 5090 and a CPU, of real builds, made on the login node of a real Slurm.

The drivers are stand-ins, so no kernel runs: the binaries are read, and the extension computes on the CPU.
"""

import shutil
import tempfile
from pathlib import Path

import pytest

from mirrorlib import Mirror
from mirrorlib.files import note_path
from mirrorlib.filling import files_of
from support.fake_torch import needs_no_driver
from support.user import Envd, versions

pytestmark = needs_no_driver

EXTENSION = "torch-linear-assignment"
ASSIGN = """
import torch
from torch_linear_assignment import _backend, batch_linear_assignment
cost = torch.tensor([[[4.0, 1, 3], [2, 0, 5], [3, 2, 2]]])
print(torch.__version__, torch.version.cuda, _backend.has_cuda(), batch_linear_assignment(cost).tolist())
"""
JOB = """#!/bin/sh
envd sync --offline --no-run --prefix "$1" && envd run --prefix "$1" python assign.py
"""


@pytest.fixture(scope="module")
def scratch():
    with tempfile.TemporaryDirectory(prefix="envd-cluster-", dir="/var/tmp") as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def lab_mirror(mirror_root, scratch):
    """The shared root, with what only this suite may see: a CPU build of torch, and more of Python."""
    own = Path(f"{mirror_root}-cluster")
    for root, name in [
        *((mirror_root, each) for each in ("flagship", "wheels", "current")),
        (own, "cluster"),
    ]:
        for file in files_of(name, root):
            for path in filter(Path.exists, (file, note_path(file))):
                link = scratch / "mirror" / path.relative_to(root)
                link.parent.mkdir(parents=True, exist_ok=True)
                if not link.exists():
                    link.symlink_to(path)
    with Mirror(scratch / "mirror") as mirror:
        yield mirror


@pytest.fixture(scope="module")
def login(build_dir, scratch, lab_mirror, slurm):
    (scratch / "bin").mkdir()
    user = Envd(shutil.copy(build_dir / "envd", scratch / "bin"), scratch, lab_mirror, **slurm.variables)
    user.env["PATH"] += f":{scratch}/bin"
    yield user
    user.close()


@pytest.fixture(scope="module")
def installed(login, slurm):
    known = {job["id"] for job in slurm.jobs()}
    machines = ("--each", "--partition", "gpu", "--cpu")
    result = login.json("install", "torch", EXTENSION, *machines, "--build-on", "gpu", "--no-run")
    return result, [job for job in slurm.jobs() if job["id"] not in known]


def test_each_machine_gets_its_own_build_and_nothing_of_the_login_nodes(login, installed):
    sets = {each["machine"]: each for each in installed[0]["sets"]}
    assert {name: (each["stack"]["torch"], each["stack"]["variant"]) for name, each in sets.items()} == {
        "gpu/v100": ("1.13.1", "cu117"),
        "gpu/rtx5090": ("2.16.0", "cu132"),
        "cpu": ("1.13.1", "cpu"),
    }
    assert len({versions(each)["numpy"] for each in (sets["gpu/v100"], sets["cpu"])}) == 1
    assert len({versions(each)[EXTENSION] for each in sets.values()}) == 1
    assert not [p for p in sets["cpu"]["packages"] if "nvidia" in p["name"] or "cuda" in p["name"]]
    assert '"system"' not in (login.cwd / "envd.lock").read_text()


def test_the_login_node_has_the_cpus_set(login, installed):
    assert installed[0]["machine"] == "cpu"
    assert login.python(ASSIGN).endswith("None False [[1, 0, 2]]")


@pytest.mark.parametrize(
    ("gpu", "torch", "code"), [("v100", "1.13.1+cu117 11.7", "7.0"), ("rtx5090", "2.16.0+cu132 13.2", "12.0")]
)
def test_a_batch_job_uses_its_set_offline(login, installed, lab_mirror, gpu, torch, code):
    login.write("assign.py", ASSIGN)
    lab_mirror.requests.clear()
    job = ("sbatch", "--wait", f"--gres=gpu:{gpu}:1", f"--output={gpu}.log", login.write("job.sh", JOB), gpu)
    status = login.execute(*job, status=None).returncode
    log = (login.cwd / f"{gpu}.log").read_text()
    assert status == 0 and log.endswith(f"{torch} True [[1, 0, 2]]\n"), log
    assert "building" not in log and not lab_mirror.requests
    module = next((login.cwd / gpu).glob("lib/*/site-packages/torch_linear_assignment/_backend*.so"))
    assert login.json("inspect", module)["cubins"] == [code]
    shutil.rmtree(login.cwd / gpu)


def test_the_extension_was_compiled_by_a_job_for_each_set(installed):
    built = sorted(job["name"] for job in installed[1] if " build " in job["name"])
    assert built == [
        f"envd: build {EXTENSION} for {gpu}" for gpu in ("RTX 5090", "Tesla V100-SXM2-32GB", "cpu")
    ]
