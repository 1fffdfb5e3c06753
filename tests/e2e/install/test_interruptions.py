"""What is left after a power cut, and what becomes of files that are deleted after a kill."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.fault_injection import IS_FULL, KILLED, UNAVAILABLE, contents
from support.tiny_packages import SITE, make_app, make_python
from support.user import make_wheel, snapshot, versions

FIRST = ("install", "app==1", "extra", "--python", "3.9", "--cpu", "--no-daemon")
UPGRADE = ("install", "app==2", "--cpu", "--no-daemon")
LIST = ("list", "--no-daemon")


@pytest.fixture
def user(new_user, own_mirror):
    make_python(own_mirror)
    for version in "12":
        make_app(own_mirror, version)
    make_wheel(own_mirror.pypi, "extra", "1")
    return new_user(own_mirror)


class Disk:
    """An ext4 image. A copy of it holds only what the kernel has sent to the device so far."""

    def __init__(self, image, folder):
        self.image, self.folder = image, folder

    def mount(self):
        return subprocess.run(["mount", "-o", "loop", self.image, self.folder]).returncode == 0

    def unmount(self):
        subprocess.run(["umount", self.folder], check=True)

    def cut_power(self, after_a_commit):
        """Every few seconds ext4 commits its journal, with new files' names and not their data."""
        if after_a_commit:
            with (self.folder / "lost+found/another-program").open("w") as file:
                os.fsync(file.fileno())
        shutil.copyfile(self.image, copy := self.image.with_suffix(".copy"))
        self.unmount()
        copy.replace(self.image)
        assert self.mount()


@pytest.fixture
def disk(user, tmp_path, request):
    """It holds the user's project."""
    disk = Disk(tmp_path / "disk.ext4", user.cwd)
    if os.geteuid() or not shutil.which("mkfs.ext4"):
        pytest.skip("needs root and mkfs.ext4")
    subprocess.run(
        ["mkfs.ext4", "-q", "-b", "4096", disk.image, getattr(request, "param", "12m")], check=True
    )
    if not disk.mount():
        pytest.skip("loop devices cannot be mounted here")
    user.cwd = disk.folder / "project"
    user.cwd.mkdir()
    yield disk
    user.cwd = disk.folder
    disk.unmount()


class Upgrade:
    """From one state, again and again. It can be killed at each step from its first rename on."""

    def __init__(self, user, build_dir):
        self.user, self.driver = user, build_dir / "tests/drive_faults"
        self.log = user.home / "steps"
        user(*FIRST)
        user(*UPGRADE)

    def prepare(self):
        shutil.rmtree(self.user.cwd)
        self.user.cwd.mkdir()
        self.user(*FIRST)
        for name in ("notes", "runs/1/log"):
            with self.user.write(f".venv/{name}", "mine").open() as file:
                os.fsync(file.fileno())

    def run(self, fault="none", step=0):
        words = (self.driver, self.log, fault, step, "none", self.user.binary, *UPGRADE)
        status = self.user.execute(*words, status=None).returncode
        if status == UNAVAILABLE:
            pytest.skip("the kernel has no seccomp user notification")
        assert status == (KILLED if step else 0)

    def steps(self):
        """For a run that was not disturbed. The sample is the steps just after a rename."""
        calls = self.log.read_text().split()
        renames = [step for step, call in enumerate(calls, 1) if call.startswith("rename")]
        assert renames
        return range(renames[0], len(calls)) if IS_FULL else [step + 1 for step in renames]


@pytest.mark.parametrize("after_a_commit", [True, False])
def test_a_finished_change_outlasts_a_power_cut(user, disk, after_a_commit):
    for command in (FIRST, UPGRADE):
        user(*command)
        whole = snapshot(user.cwd)
        disk.cut_power(after_a_commit)
        user(*LIST)
        assert snapshot(user.cwd) == whole


@pytest.mark.parametrize("after_a_commit", [True, False])
def test_a_power_cut_during_a_change_leaves_old_or_new(user, disk, build_dir, after_a_commit):
    upgrade = Upgrade(user, build_dir)
    upgrade.prepare()
    old = contents(user.cwd)
    upgrade.run()
    new = contents(user.cwd)
    for step in upgrade.steps():
        upgrade.prepare()
        upgrade.run("kill", step)
        disk.cut_power(after_a_commit)
        user(*LIST)
        assert contents(user.cwd) in (old, new), f"step {step}"


def test_what_is_deleted_after_a_kill_stays_deleted(user, build_dir):
    upgrade, outcomes = Upgrade(user, build_dir), set()
    upgrade.prepare()
    upgrade.run()
    for step in upgrade.steps():
        upgrade.prepare()
        upgrade.run("kill", step)
        shutil.rmtree(user.cwd / ".venv/runs")
        outcomes.add(versions(user.json(*LIST))["app"])
        assert not (user.cwd / ".venv/runs").exists(), f"step {step}"
        assert (user.cwd / ".venv/notes").read_text() == "mine"
    assert outcomes == {"1", "2"}


def test_half_removing_a_killed_change_takes_nothing_from_the_prefix(user, build_dir):
    upgrade = Upgrade(user, build_dir)
    upgrade.prepare()
    upgrade.run()
    step = upgrade.steps()[-2]
    upgrade.prepare()
    upgrade.run("kill", step)
    (leaving,) = user.cwd.glob(".*-work/*/notes")
    leaving.unlink()
    assert versions(user.json(*LIST))["app"] == "2"
    assert (user.cwd / ".venv/notes").read_text() == "mine"


def empty(path: Path):
    """As a power cut does it, which leaves the file's time."""
    before = path.stat()
    path.unlink()
    path.touch(before.st_mode)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "command", [("sync",), ("install",), ("install", "app==1"), ("remove", "extra")], ids=" ".join
)
@pytest.mark.parametrize("prefix", [".venv", "elsewhere"])
def test_a_prefix_that_an_earlier_release_left_empty_is_mended(user, prefix, command):
    place, folder = ("--prefix", prefix, "--no-daemon"), user.cwd / prefix
    user(*FIRST, *place)
    whole = snapshot(folder / SITE / "app")
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink() and path.name != "weights1.bin":
            empty(path)
    own = {"notes": b"mine", "done": b"", f"{SITE}/by_pip.py": b"pip's"}
    for name, data in {**own, f"{SITE}/app/__init__.py": b"edited"}.items():
        (folder / name).write_bytes(data)
    mend = f"envd sync --prefix {prefix}"
    assert mend in user("list", *place, status=2).stderr
    assert mend in user("run", "--prefix", prefix, "python", status=2).stderr

    installed = versions(user.json(*command, *place, "--cpu"))
    assert installed.keys() == ({"app"} if "remove" in command else {"app", "extra"})
    assert snapshot(folder / SITE / "app") == whole
    assert user("run", "--prefix", prefix, "python").stdout == f"{folder}\n"
    assert own.items() <= snapshot(folder).items()
    assert snapshot(folder / ".envd/replaced") == {f"1/{SITE}/app/__init__.py": b"edited"}


def test_install_mends_an_empty_file_beside_whole_records(user):
    user(*FIRST)
    state = user.cwd / ".venv/.envd/state.json"
    assert '"protected": true' in state.read_text()
    state.write_text(state.read_text().replace('"protected": true', '"protected": false'))
    module = user.cwd / ".venv" / SITE / "extra.py"
    before = module.stat()
    os.truncate(module, 0)
    os.utime(module, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert user.json(*FIRST)["warnings"] == []
    assert module.read_text() == "VERSION = '1'\n"


@pytest.mark.parametrize("disk", ["48m"], indirect=True)
def test_a_prefix_of_many_files_outlasts_a_power_cut(user, own_mirror, disk):
    """So many are synced by one call, and so is the store, whose entry then counts as whole."""
    files = {f"many/m{number}.py": f"X = {number}\n" for number in range(2100)}
    make_wheel(own_mirror.pypi, "many", "1", files=files)
    user.env["ENVD_HOME"] = str(disk.folder / "home")
    os.sync()
    user(*FIRST, "many")
    whole = snapshot(user.cwd)
    marked = {
        mark.parent: snapshot(mark.parent / "tree") for mark in disk.folder.glob("home/store/v1/*/synced")
    }
    if not marked:
        pytest.skip("too much else waited for a disk, so each file was synced by itself")
    disk.cut_power(after_a_commit=False)
    user(*LIST)
    assert snapshot(user.cwd) == whole
    assert {entry: snapshot(entry / "tree") for entry in marked} == marked
