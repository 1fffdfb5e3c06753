"""What a change says of itself, and --dry-run."""

import os

import pytest

from support.user import make_wheel, snapshot


@pytest.fixture
def user(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "app", "1", ["old", "lib<2"])
    make_wheel(own_mirror.pypi, "app", "2", ["new", "lib>=2"])
    for name, version in [("old", "1"), ("new", "1"), ("lib", "1"), ("lib", "2")]:
        make_wheel(own_mirror.pypi, name, version)
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none")
    user("install", "app==1", "--cpu")
    return user


def changes(result):
    return [(each["name"], each["from"], each["to"]) for each in result["changes"]]


UPGRADE = [("app", "1", "2"), ("lib", "1", "2"), ("new", None, "1"), ("old", "1", None)]


def test_a_change_lists_what_it_added_removed_and_moved(user):
    shown = user("install", "app==2").stdout
    assert "Added: new 1\nRemoved: old 1\nMoved:\n  app  1 -> 2\n  lib  1 -> 2\n" in shown
    assert changes(user.json("install")) == []
    assert changes(user.json("rollback")) == [(name, to, was) for name, was, to in UPGRADE]


@pytest.mark.parametrize(
    "command", [("install", "app==2"), ("remove", "app"), ("rollback",), ("sync", "--lock", "other")]
)
def test_a_dry_run_shows_what_the_command_then_does(user, own_mirror, command):
    user("resolve", "lib", "--cpu", "-o", "other")
    user("install", "new")
    before, stored = snapshot(user.cwd), snapshot(user.home / "envd/store")
    foreseen = user.json(*command, "--dry-run")
    assert "dry run: nothing was changed" in user(*command, "--dry-run").stdout
    assert not foreseen["changed"] and (snapshot(user.cwd), snapshot(user.home / "envd/store")) == (
        before,
        stored,
    )
    assert foreseen["changes"] and changes(foreseen) == changes(user.json(*command))


def test_a_dry_run_makes_no_prefix_and_no_lock(user):
    user.write("requirements.txt", "app\n")
    before = sorted(user.cwd.iterdir())
    result = user.json("install", "--dry-run", "--cpu", "--prefix", "a/b", "--lock", "new.lock")
    assert ("app", None, "2") in changes(result) and sorted(user.cwd.iterdir()) == before


def test_a_rebuilt_file_of_the_same_version_is_a_change(user):
    for text in ("1", "2"):
        wheel = make_wheel(user.cwd, "own", "1", files={"own.py": text})
        (change,) = user.json("install", wheel)["changes"]
    assert (change["from"], change["to"], change["detail"]) == ("1", "1", "another build")


def test_a_bare_install_that_changes_no_package_is_not_what_a_rollback_undoes(user):
    user("install", "app==2")
    user.write("requirements.txt", "app\n")
    user.write("train.py", "import app\n")
    assert "No package was added" in user("install").stdout
    assert ("app", "2", "1") in changes(user.json("rollback"))


def test_git_sees_the_lock_and_not_the_environment(user):
    user.execute("git", "init", "-q")
    assert user.execute("git", "status", "--porcelain").stdout == "?? envd.lock\n"


def test_run_finds_the_environment_of_a_folder_above(user):
    prefix = user.cwd / ".venv"
    user.cwd = user.write("a/b/show.py", "import sys, app; print(sys.prefix)").parent
    assert user("run", "python", "show.py").stdout == f"{prefix}\n"
    if os.geteuid() == 0:
        os.chown(prefix, 12345, -1)
        assert "no environment" in user("run", "python", "show.py", status=2).stderr
