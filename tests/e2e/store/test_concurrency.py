"""Many commands at once from one empty home."""

import json
import os

import pytest

from mirrorlib import Mirror
from support.small_projects import STAMPING_BACKEND
from support.tiny_packages import SITE, make_app, make_python
from support.user import downloads, make_sdist, make_wheel, snapshot, versions

pytestmark = pytest.mark.threads

MODES = pytest.mark.parametrize("mode", [(), ("--no-daemon",)], ids=["daemon", "alone"])


@pytest.fixture
def user(new_user, own_mirror):
    """The mirror is slow enough for every command to want a file while another is fetching it."""
    make_python(own_mirror)
    make_app(own_mirror, "1")
    for name in "abcd":
        files = {f"{name}/{number}.bin": f"{name}{number}" for number in range(70)}
        make_wheel(own_mirror.pypi, name, "1", ["app"], files=files)
    own_mirror.behaviour.delay = 0.1
    return new_user(own_mirror, ENVD_TORCH_INDEX="none")


def together(user, commands):
    running = [user.start(user.binary, *command, "--json") for command in commands]
    said = [process.communicate() for process in running]
    assert [process.returncode for process in running] == [0] * len(running), said
    return [json.loads(stdout) for stdout, _ in said]


def has_package(prefix, name):
    return snapshot(prefix / SITE / name) == {f"{n}.bin": f"{name}{n}".encode() for n in range(70)}


@MODES
def test_sixteen_into_different_prefixes(user, own_mirror, mode):
    asked = {f"env{number}": "abcd"[number % 4] for number in range(16)}
    commands = [("install", name, "--python", "3.9", "--prefix", env, *mode) for env, name in asked.items()]
    for (env, name), result in zip(asked.items(), together(user, commands), strict=True):
        assert versions(result) == {name: "1", "app": "1"} and has_package(user.cwd / env, name)
        assert user("run", "--prefix", env, "python").stdout == f"{user.cwd / env}\n"
    assert list(downloads(own_mirror).values()) == [1] * 8
    assert sorted(os.listdir(user.cwd)) == sorted([*asked, "envd.lock"])
    assert user.json("cache", "verify")["dropped"] == []


@MODES
def test_four_into_one_prefix(user, own_mirror, mode):
    results = together(user, [("install", name, "--python", "3.9", *mode) for name in "abcd"])
    assert sorted(len(versions(result)) for result in results) == [2, 3, 4, 5]
    assert all(has_package(user.cwd / ".venv", name) for name in "abcd")
    assert list(downloads(own_mirror).values()) == [1] * 8
    assert sorted(os.listdir(user.cwd)) == [".venv", "envd.lock"]
    assert not user.json("sync")["changed"]


@MODES
def test_four_share_one_build(user, own_mirror, mode):
    """No two builds of that source give the same file."""
    for name in ("tool", "pip"):
        make_wheel(own_mirror.pypi, name, "1")
    make_sdist(own_mirror.pypi, "stamped", "1", files=STAMPING_BACKEND)
    together(user, [("install", "stamped", "pip", "--prefix", env, *mode) for env in "abcd"])
    assert len({user.python("import stamped; print(stamped.STAMP)", env) for env in "abcd"}) == 1
    assert set(downloads(own_mirror).values()) == {1}
    assert not os.listdir(user.home / "envd/tmp")


def test_twenty_at_once_on_real_packages(new_user, mirror_root):
    """Sixteen have prefixes of their own, and four add to one."""
    shared = {"six": "1.17.0", "jinja2": "3.1.6", "docutils": "0.20.1", "requests": "2.32.5"}
    asked = [(f"env{number}", "requests") for number in range(16)] + [("shared", name) for name in shared]
    with Mirror(mirror_root) as mirror:
        user = new_user(mirror)
        together(
            user, [("install", name, "--python", "3.9", "--cpu", "--prefix", env) for env, name in asked]
        )
        counts = downloads(mirror)
    for env, name in asked:
        assert user.python(f"import ssl, {name}; print({name}.__version__)", env) == shared[name]
    assert set(counts.values()) == {1} and any(path.endswith(".conda") for path in counts)
    assert user.json("cache", "verify")["dropped"] == []
