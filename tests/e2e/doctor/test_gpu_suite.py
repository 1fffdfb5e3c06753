"""How `tests/run gpu` judges and reports its steps. NVML and torch are stand-ins: no kernel runs."""

import re
import zipfile
from pathlib import Path

import pytest

from gpu_suite import RECIPE_CHECK
from support.fake_torch import PipVenv, needs_no_driver
from support.user import HAS_SANDBOX, make_wheel

pytestmark = [needs_no_driver, pytest.mark.skipif(not HAS_SANDBOX, reason="no sandbox works here")]

RUN = Path(__file__).resolve().parents[2] / "run"


@pytest.fixture
def user(new_user, build_dir):
    user = new_user()
    (user.home / "libnvidia-ml.so.1").symlink_to(build_dir / "tests/libfake_nvml.so")
    user.env["LD_LIBRARY_PATH"] = str(user.home)
    PipVenv(user).add_torch()
    return user


def steps(user):
    """Each step's outcome and words. None of DCNv2's can pass, since its source is not brought."""
    options = ("--python", ".venv/bin/python", "--envd", user.binary, "--packages", ".", "--log", "log")
    said = user.execute(RUN, "gpu", *options, status=1).stdout
    assert "a fault of this suite" not in said, said
    said = re.sub(r"\[(bubblewrap|Landlock)\]", "[confined]", said)
    return {
        name: f"{end} {words}" for end, name, words in re.findall(r"(?m)^(\w+) +\d+ s  (.*?): (.*)", said)
    }


def test_it_goes_on_after_a_failure_and_says_what_to_bring(user):
    found = steps(user)
    assert re.match(r"passed .*RTX A5000 \(8\.6\)", found["envd detect"])
    assert found["envd doctor"].startswith("passed")
    assert re.match(r"passed a matmul .* on the RTX A5000", found["the self-test [confined]"])
    assert re.match(r"FAILED there is no DCNv2-0.4.tar.gz, .*--pack", found["envd build dcn_v2 [confined]"])
    assert found["DCNv2's numbers"] == "FAILED DCNv2 was not built"
    assert found["the BLAS calls"].startswith("FAILED")


@pytest.mark.parametrize(("fault", "words"), [("nan", "a matmul failed"), ("full", "backward busy")])
def test_self_test_that_fails_or_proves_nothing_is_a_failure(user, fault, words):
    user.env["TORCH_STANDIN_FAULT"] = fault
    found = steps(user)
    for place in ("confined", "--sandbox off"):
        assert re.match(f"FAILED .*{words}", found[f"the self-test [{place}]"])


def test_gpu_that_only_torch_sees(user):
    del user.env["LD_LIBRARY_PATH"]
    found = steps(user)
    assert found["envd detect"].startswith("FAILED it found no GPU")
    assert found["envd doctor"].startswith("passed")
    assert found["the self-test [confined]"].startswith("FAILED it did not run")


def test_doctor_runs_the_recipes_check_on_a_wheel_that_is_only_unpacked(user):
    """The suite relies on this, in the one step that a rehearsal cannot take."""
    wheel = make_wheel(user.home, "dcnv2", "0.4", files={"dcn_v2.py": "raise OSError('it was imported')"})
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(user.cwd / "site")
    user.env["PYTHONPATH"] = str(user.cwd / "site")
    last = user.json("doctor", status=1)["runs"][-1]
    assert (last["step"], last["detail"]) == (RECIPE_CHECK, "OSError: it was imported")


def test_no_gpu(user):
    user.env["CUDA_VISIBLE_DEVICES"] = ""
    assert steps(user) == {
        "torch": "FAILED torch 1.13.1 sees no GPU; --rehearse runs the steps that need none"
    }
