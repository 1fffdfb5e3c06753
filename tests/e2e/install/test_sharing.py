"""Environments share only compiled libraries with the store and each other, and those read-only."""

import json
import os
import shutil
import subprocess

import pytest

from support.tiny_packages import ARCHIVE
from support.user import gpu_library, make_wheel, snapshot

DATA = ("table.csv", "array.npy", "weights.pt", "source.c", "matplotlibrc", "script.so", "large.bin")
LIBRARIES = ("libgpu.so.1", "unnamed", "libstatic.a")
OPTIONS = ("--cpu", "--no-daemon")


@pytest.fixture
def user(new_user, own_mirror, tmp_path):
    library = gpu_library(tmp_path, 86)
    files = {**dict.fromkeys(DATA, "as it was published"), "large.bin": bytes(1 << 20)}
    files |= dict(zip(LIBRARIES, (library, library, ARCHIVE), strict=True))
    for version in "12":
        make_wheel(own_mirror.pypi, "app", version, files={f"app/{name}": files[name] for name in files})
    make_wheel(own_mirror.pypi, "extra", "1")
    if subprocess.run(["cp", "--reflink", tmp_path / "gpu.so", tmp_path / "clone"]).returncode == 0:
        pytest.skip("this filesystem has reflinks, so nothing is hard-linked")
    return new_user(own_mirror)


def install(user, prefix=".venv"):
    user("install", "app==1", "--prefix", prefix, *OPTIONS)
    return next((user.cwd / prefix).glob("lib/*/site-packages/app"))


def assert_only_libraries_are_shared(app):
    modes = {path.name: path.stat() for path in app.iterdir()}
    assert {name for name, status in modes.items() if status.st_nlink > 1} == set(LIBRARIES)
    assert {name for name, status in modes.items() if not status.st_mode & 0o222} == set(LIBRARIES)


def test_a_write_stays_in_its_environment(user, own_mirror):
    ours, theirs = install(user), install(user, "other")
    published = snapshot(theirs)
    for name in DATA:
        (ours / name).write_text("changed")
    assert snapshot(theirs) == published
    assert_only_libraries_are_shared(ours)
    # The store still takes its entry for whole, and the prefix its libraries for unedited.
    assert user.json("cache", "verify")["dropped"] == []
    user("sync", "--prefix", "third", "--offline", *OPTIONS)
    assert not user.json("sync", "--prefix", "other", *OPTIONS)["changed"]


@pytest.mark.parametrize("command", [("sync",), ("install", "extra")], ids=" ".join)
def test_an_earlier_releases_prefix_stops_sharing(user, command):
    app = install(user)
    state = json.loads((path := user.cwd / ".venv/.envd/state.json").read_text())
    state.pop("protected", None)
    path.write_text(json.dumps(state))
    for name in DATA:
        os.link(app / name, user.home / name)
    for name in LIBRARIES:
        (app / name).chmod(0o644)
    os.link(own := user.write("dataset", "mine"), user.cwd / ".venv/dataset")
    before = snapshot(app)
    assert user.json(*command, *OPTIONS)["warnings"] == []
    assert_only_libraries_are_shared(app)
    assert snapshot(app) == before and own.samefile(user.cwd / ".venv/dataset")
    assert not user.json("sync", *OPTIONS)["changed"]


def test_pip_overwrites_and_uninstalls_read_only_libraries(user, own_mirror):
    app, other = install(user), install(user, "other")
    assert_only_libraries_are_shared(app)
    # Modes do not bind a root that has its capabilities.
    plainly = [shutil.which("setpriv"), "--bounding-set=-all"] if os.geteuid() == 0 else []
    pip = (*plainly, ".venv/bin/python", "-m", "pip", "--disable-pip-version-check")
    user.execute(*pip, "install", "--no-index", "--ignore-installed", *own_mirror.pypi.glob("app-2-*"))
    assert (app / "unnamed").stat().st_nlink == 1
    user.execute(*plainly, "other/bin/python", "-m", "pip", "uninstall", "--yes", "app")
    assert not other.exists()
    assert user.json("cache", "verify")["dropped"] == []
