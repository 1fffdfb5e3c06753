"""One lock with a set for each machine. The drivers and torch are stand-ins; tests/large has real builds."""

import json
import shutil

import pytest

from support.fake_torch import needs_no_driver
from support.machines import driver_variables, publish_torch, publish_torches
from support.user import make_wheel, snapshot, versions

pytestmark = needs_no_driver

LAB = ("--each", "--gpu", "V100", "--gpu", "RTX 5090", "--cpu")


@pytest.fixture
def machine(new_user, own_mirror, build_dir, tmp_path):
    """Makes a user on a machine with that kind of GPU, or none, who has a copy of another's lock."""
    publish_torches(own_mirror, tmp_path)
    make_wheel(own_mirror.pypi, "tool", "1")

    def make(kind=None, lock_of=None):
        user = new_user(own_mirror, ENVD_TORCH_INDEX=f"{own_mirror.url}/whl", ENVD_CONDA_CHANNEL="none")
        if kind:
            user.env.update(driver_variables(kind, build_dir, user.home / "driver"))
        if lock_of:
            shutil.copy(lock_of.cwd / "envd.lock", user.cwd)
        return user

    return make


@pytest.fixture
def keeper(machine):
    user = machine()
    user("resolve", "torch", "tool", *LAB, "-o", "envd.lock")
    return user


def sets_of(user):
    return {each["machine"]: each for each in json.loads((user.cwd / "envd.lock").read_text())["sets"]}


def torches(sets):
    return {each["machine"]: versions(each)["torch"] for each in sets}


@pytest.mark.parametrize("order", [LAB, ("--each", "--cpu", "--gpu", "RTX 5090", "--gpu", "V100")])
def test_sets_agree_on_the_version_that_all_can_run(machine, order):
    user = machine()
    assert versions(user.json("resolve", "torch", "--gpu", "RTX 5090"))["torch"] == "2.9.1+cu130"
    result = user.json("resolve", "torch", "tool", *order)
    assert torches(result["sets"]) == {"V100": "2.7.1+cu126", "RTX 5090": "2.7.1+cu128", "cpu": "2.7.1+cpu"}
    differences = {each["name"]: each["versions"] for each in result["differences"]}
    assert differences.keys() == {"torch", "gpu-part"}
    assert differences["gpu-part"] == {"V100": "6", "RTX 5090": "8", "cpu": None}
    shown = user("resolve", "torch", *order).stdout
    assert "6 for V100" in shown and "8 for RTX 5090" in shown and ": gpu-part\n" in shown


def test_machines_that_cannot_agree_each_get_their_best(machine, own_mirror, tmp_path):
    publish_torch(own_mirror, tmp_path, "1.12.1+cu113", 37, 50, 60, 70, 75, 80, 86)
    for version in ("1.26.4", "2.1"):
        make_wheel(own_mirror.pypi, "numpy", version)
    sets = machine().json("resolve", "torch", "numpy", "--each", "--gpu", "RTX 5090", "--gpu", "K80")["sets"]
    assert torches(sets) == {"RTX 5090": "2.9.1+cu130", "K80": "1.12.1+cu113"}
    # The old torch needs NumPy 1, which the new one can take too.
    assert [versions(each)["numpy"] for each in sets] == ["1.26.4", "1.26.4"]


def test_a_machine_that_nothing_serves_is_named(machine):
    cause = machine().cause("resolve", "torch==2.9.1+cu130", *LAB[:-1], status=1)
    assert cause["message"].startswith("for V100: ")


@pytest.mark.parametrize(
    ("kind", "name", "torch"),
    [("v100", "V100", "2.7.1+cu126"), ("rtx5090", "RTX 5090", "2.7.1+cu128"), (None, "cpu", "2.7.1+cpu")],
)
def test_sync_takes_the_set_that_fits(machine, keeper, kind, name, torch):
    user = machine(kind, keeper)
    result = user.json("sync", "--no-run")
    assert (result["machine"], user.python("import torch.version as v; print(v.__version__)")) == (
        name,
        torch,
    )
    assert (user.cwd / "envd.lock").read_bytes() == (keeper.cwd / "envd.lock").read_bytes()
    assert not user.json("sync")["changed"] and not user.json("install")["changed"]
    assert (user.cwd / "envd.lock").read_bytes() == (keeper.cwd / "envd.lock").read_bytes()


def test_sync_takes_the_set_that_is_named(machine, keeper):
    user = machine(None, keeper)
    assert user.json("sync", "--machine", "rtx 5090")["machine"] == "RTX 5090"
    assert user.json("sync", "--gpu", "7.0")["machine"] == "V100"
    assert "'V100', 'RTX 5090' and 'cpu'" in user.cause("sync", "--machine", "A100", status=2)["advice"]
    assert (
        machine("rtx5090", keeper).cause("sync", "--machine", "V100", status=1)["code"] == "arch-unsupported"
    )


def test_a_gpu_that_no_set_was_made_for_takes_one_that_runs(machine, keeper):
    assert machine("h100", keeper).json("sync", "--no-run")["stack"]["cuda"]


def test_a_gpu_that_no_set_serves_is_refused_and_not_given_the_cpus(machine, keeper, own_mirror):
    user = machine("k40", keeper)
    own_mirror.requests.clear()
    cause = user.cause("sync", status=1)
    assert cause["code"] == "wrong-machine" and "--each" in cause["advice"]
    assert all(f"\n{name}: " in cause["message"] for name in ("V100", "RTX 5090", "cpu"))
    assert not own_mirror.requests and not (user.cwd / ".venv").exists()


def test_adding_a_machine_leaves_the_others_alone(machine, keeper, own_mirror):
    before = sets_of(keeper)
    make_wheel(own_mirror.pypi, "tool", "2")
    user = machine("h100", keeper)
    result = user.json("install", "--each", "--no-run")
    after = sets_of(user)
    assert list(after) == [*before, result["machine"]] and all(after[name] == before[name] for name in before)
    assert (versions(result)["tool"], versions(result)["torch"]) == ("1", "2.7.1+cu128")
    user("install", "--drop-machine", result["machine"], "--no-run")
    assert sets_of(user) == before


def test_a_second_machine_with_the_same_gpu_does_not_take_the_firsts_set(machine):
    first = machine("v100")
    first("install", "torch", "--no-run")
    hosts = json.loads((first.cwd / "envd.lock").read_text())["hosts"]
    second = machine("v100", first)
    second.env["FAKE_NVML_DRIVER"] = "570.86.10"
    name = second.json("install", "--each", "--no-run")["machine"]
    sets = sets_of(second)
    assert list(sets) == [name.removesuffix("-2"), name] and sets[name.removesuffix("-2")]["hosts"] == hosts
    # A GPU's name alone says nothing against the driver that the lock knows.
    first("install", "--each", "--gpu", "V100", "--cpu", "--no-run")
    assert sets_of(first)["V100"]["hosts"] == hosts


def test_a_lock_of_one_set_gains_a_second_and_loses_it_again(machine):
    user = machine()
    user("install", "torch", "--gpu", "V100")
    single = (user.cwd / "envd.lock").read_text()
    user("install", "--each", "--cpu")
    first = next(iter(sets_of(user).values()))
    assert {**first, "format": 1} == {**json.loads(single), "machine": "Tesla V100"}
    user("install", "--drop-machine", "cpu")
    assert (user.cwd / "envd.lock").read_text() == single


def test_one_set_for_several_gpus_gives_way_to_a_set_for_each(machine):
    user = machine()
    user("resolve", "torch", "--gpu", "V100", "--gpu", "H100", "-o", "envd.lock")
    user("resolve", "--each", "--gpu", "V100", "--gpu", "H100", "-o", "envd.lock")
    assert list(sets_of(user)) == ["V100", "H100"]


def test_a_change_on_one_machine_reaches_every_set(machine, keeper, own_mirror):
    make_wheel(own_mirror.pypi, "more", "1")
    user = machine("v100", keeper)
    user("install", "more", "--no-run")
    assert all("more" in versions(each) for each in sets_of(user).values())
    assert not any(
        "cu128" in each["path"] and each["path"].endswith(".whl") and each["status"] == 200
        for each in own_mirror.requests
    )
    user("remove", "more", "tool", "--no-run")
    assert not any({"more", "tool"} & versions(each).keys() for each in sets_of(user).values())
    lock = (user.cwd / "envd.lock").read_bytes()
    assert user.cause("remove", "more", status=2)["code"] == "bad-input"
    assert "more" in versions(user.json("rollback", "--no-run"))
    assert (user.cwd / "envd.lock").read_bytes() == lock


def test_a_change_that_one_machine_cannot_have_changes_nothing(machine, keeper):
    user = machine("rtx5090", keeper)
    user("sync", "--no-run")
    before = snapshot(user.cwd)
    assert user.cause("install", "gpu-part==8", "torch==2.7.1", status=1)["message"].startswith("for V100: ")
    assert snapshot(user.cwd) == before


def test_a_project_is_planned_for_each(machine):
    user = machine()
    user.write("requirements.txt", "torch\n")
    user.write("train.py", "import torch\n")
    result = user.json("install", *LAB)
    assert (result["machine"], result["project"]["missing"]) == ("cpu", [])
    before = sets_of(user)
    assert torches(before.values()) == {"V100": "2.7.1+cu126", "RTX 5090": "2.7.1+cu128", "cpu": "2.7.1+cpu"}
    assert not user.json("install")["changed"] and sets_of(user) == before
    user.write("requirements.txt", "torch\ntool\n")
    user("install")
    assert all("tool" in versions(each) for each in sets_of(user).values())


def test_a_bundle_serves_every_machine_or_one(machine, keeper):
    keeper("bundle", "-o", "all.bundle")
    keeper("bundle", "-o", "cpu.bundle", "--machine", "cpu")
    assert (keeper.cwd / "cpu.bundle").stat().st_size < (keeper.cwd / "all.bundle").stat().st_size
    for kind, lock_of, bundle, torch in [
        ("v100", None, "all", "2.7.1+cu126"),
        ("rtx5090", keeper, "all", "2.7.1+cu128"),
        (None, keeper, "cpu", "2.7.1+cpu"),
    ]:
        options = ("--offline", "--no-run", "--bundle", keeper.cwd / f"{bundle}.bundle")
        assert versions(machine(kind, lock_of).json("sync", *options))["torch"] == torch
    lacking = machine("v100", keeper).cause(
        "sync", "--offline", "--bundle", keeper.cwd / "cpu.bundle", status=3
    )
    assert lacking["code"] == "bad-bundle"


def test_export_list_and_pin_know_the_sets(keeper):
    assert "torch==2.7.1+cu126" in keeper("export", "--format", "requirements", "--machine", "V100").stdout
    assert "torch==2.7.1+cu128" in keeper("export", "--format", "requirements", "--gpu", "5090").stdout
    assert len(keeper.json("list", "--lock", "envd.lock")["sets"]) == 3
    assert versions(keeper.json("list", "--lock", "envd.lock", "--machine", "cpu"))["torch"] == "2.7.1+cpu"
    keeper("cache", "pin", "lab")
    pinned = json.loads((keeper.home / "envd/pins/lab.json").read_text())["sha256"]
    wanted = {p["sha256"] for each in sets_of(keeper).values() for p in each["packages"] if "sha256" in p}
    assert set(pinned) == wanted


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda lock: lock["sets"].clear(), "a list of 1 to"),
        (lambda lock: lock["sets"][1].update(machine="v100"), "a 'machine' of its own"),
        (lambda lock: lock["sets"][1].pop("packages"), "in the set for RTX 5090"),
        (lambda lock: lock.update(format=3), "newer envd"),
    ],
)
def test_a_damaged_lock_is_refused(keeper, damage, complaint):
    lock = json.loads((keeper.cwd / "envd.lock").read_text())
    damage(lock)
    keeper.write("envd.lock", json.dumps(lock))
    assert complaint in keeper.cause("sync", status=2)["message"]


@pytest.mark.parametrize("several", [False, True])
def test_cpu_is_remembered_by_the_prefix_and_not_by_the_lock(machine, keeper, several):
    user = machine("v100", keeper if several else None)
    user("install", "torch", "--cpu")
    for command in (("install", "tool"), ("sync",), ("remove", "tool"), ("rollback",), ("install",)):
        assert user.json(*command)["stack"]["cuda"] is None, command
    assert machine("v100", user).json("install", "--no-run")["stack"]["cuda"]
    assert user.json("install", "--no-cpu", "--no-run")["stack"]["cuda"]
    assert user.json("install", "tool", "--no-run")["stack"]["cuda"]


def test_a_prefix_that_merely_found_no_gpu_takes_one_later(machine, build_dir):
    user = machine()
    user("install", "torch")
    user.env.update(driver_variables("v100", build_dir, user.home / "driver"))
    assert user.json("install", "--no-run")["stack"]["cuda"]
