"""What keeps resolving quick, seen by its requests and its answers: packed pages, looking ahead, limits."""

import hashlib
import json
import os
import subprocess

import pytest

from support.user import make_wheel, versions

PYTHON = ("--python", "/usr/bin/python3", "--cpu")


@pytest.fixture
def user(new_user, own_mirror):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none")


def asked(mirror):
    """The requests since the last call, less those for the pip that an interpreter may lack."""
    seen = [(each["path"], each["status"]) for each in mirror.requests if "pip" not in each["path"]]
    mirror.requests.clear()
    return seen


def on_arm(user):
    host = user.write("arm.json", json.dumps({"host": {"machine": "aarch64", "glibc": "2.31", "gpus": []}}))
    return ("--python", "/usr/bin/python3", "--host", host)


def pages(user):
    return list((user.home / "envd/cache/pages").iterdir())


def test_a_packed_page_ages_and_mends_as_the_page_does(user, own_mirror):
    make_wheel(own_mirror.pypi, "a", "1.0")
    assert versions(user.json("resolve", "a", *PYTHON)) == {"a": "1.0"}
    asked(own_mirror)
    for path in pages(user):
        os.utime(path, (0, 0))
    for requests in ([("/simple/a/", 304)], []):
        assert versions(user.json("resolve", "a", *PYTHON)) == {"a": "1.0"}
        assert asked(own_mirror) == requests

    make_wheel(own_mirror.pypi, "a", "2.0")
    assert versions(user.json("resolve", "a", *PYTHON)) == {"a": "1.0"}
    assert versions(user.json("resolve", "a", *PYTHON, "--refresh")) == {"a": "2.0"}

    (packed,) = (path for path in pages(user) if b"\0=2.0\0" in path.read_bytes())
    packed.write_bytes(packed.read_bytes().replace(b"\0=2.0\0", b"\0=3.0\0"))
    assert versions(user.json("resolve", "a", *PYTHON, "--offline")) == {"a": "2.0"}


def test_wheels_for_other_systems_still_count(user, own_mirror):
    for tag in ("win_amd64", "macosx_11_0_arm64", "manylinux2014_aarch64"):
        make_wheel(own_mirror.pypi, "a", "1.0", tag=f"py3-none-{tag}")
    assert "a 1.0 has no file for Linux on x86_64" in user.cause("resolve", "a", *PYTHON, status=1)["message"]
    asked(own_mirror)
    assert versions(user.json("resolve", "a", *on_arm(user))) == {"a": "1.0"}
    assert ("/simple/a/", 200) not in asked(own_mirror)


def test_a_page_fetched_for_one_machine_is_new_for_all(user, own_mirror):
    make_wheel(own_mirror.pypi, "a", "1.0")
    assert versions(user.json("resolve", "a", *PYTHON)) == {"a": "1.0"}
    make_wheel(own_mirror.pypi, "a", "2.0")
    assert versions(user.json("resolve", "a", *on_arm(user), "--refresh")) == {"a": "2.0"}
    assert versions(user.json("resolve", "a", *PYTHON, "--offline")) == {"a": "2.0"}


def test_metadata_is_fetched_ahead_of_the_solver_and_once(user, own_mirror):
    for name in "abc":
        make_wheel(own_mirror.pypi, name, "1.0", [f"{name}-needs"])
        make_wheel(own_mirror.pypi, f"{name}-needs", "1.0")
    assert len(versions(user.json("resolve", *"abc", *PYTHON))) == 6
    # One at a time, each wheel's metadata would be followed by the page that it names.
    kinds = [path.endswith(".metadata") for path, _ in asked(own_mirror)]
    assert kinds == ([False] * 3 + [True] * 3) * 2


@pytest.mark.parametrize("kept", [0, 5, 30, -len("Requires-Dist: b\n")])
def test_metadata_that_a_power_cut_has_shortened_is_fetched_again(user, own_mirror, kept):
    make_wheel(own_mirror.pypi, "a", "1.0", ["b"])
    make_wheel(own_mirror.pypi, "b", "1.0")
    user("resolve", "a", *PYTHON)
    (path,) = (each for each in user.home.glob("envd/cache/metadata/*") if "Name: a" in each.read_text())
    path.write_bytes(path.read_bytes()[:kept])
    assert versions(user.json("resolve", "a", *PYTHON)) == {"a": "1.0", "b": "1.0"}


@pytest.mark.parametrize("left", [b"", b"0123", bytes(64)], ids=["empty", "short", "zeros"])
def test_a_hash_that_a_power_cut_has_spoilt_is_found_again(user, own_mirror, left):
    wheel = make_wheel(own_mirror.pypi, "a", "1.0")
    make_wheel(own_mirror.pypi, "pip", "1.0")
    command = ("install", f"{own_mirror.url}/pypi/{wheel.name}", *PYTHON)
    user(*command)
    (path,), lock = user.home.glob("envd/store/v1/urls/*"), user.cwd / "second.lock"
    path.write_bytes(left)
    user(*command, "--prefix", "second", "--lock", lock)
    assert path.read_text() == hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert path.read_text() in lock.read_text()


def test_a_wrong_guess_changes_nothing(user, own_mirror):
    for minor in range(12):
        make_wheel(own_mirror.pypi, "a", f"1.{minor}", ["b>=2"] if minor > 3 else [])
    make_wheel(own_mirror.pypi, "b", "1.0")
    own_mirror.behaviour.absent = "a-1.2-*"
    assert versions(user.json("resolve", "a", *PYTHON)) == {"a": "1.3"}
    assert ("/pypi/a-1.2-py3-none-any.whl.metadata", 404) in asked(own_mirror)


def test_a_hopeless_search_ends_at_the_limit(user, own_mirror):
    """Each pigeon takes a hole by pinning it to a version of its own, and there is one hole too few."""
    holes = 14
    for pigeon in range(holes + 1):
        for hole in range(holes):
            make_wheel(user.cwd / "links", f"pigeon{pigeon}", hole, [f"hole{hole}=={pigeon}"])
            make_wheel(user.cwd / "links", f"hole{hole}", pigeon)
    pigeons = [f"pigeon{pigeon}" for pigeon in range(holes + 1)]
    cause = user.cause("resolve", *pigeons, "--find-links", "links", *PYTHON, status=1)
    assert cause["code"] == "too-complex" and "500 million steps" in cause["message"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"removed":' + '["a",' * 100, "nested deeper than the limit of 64"),
        ('{"info":"' + "a" * (2 << 20) + '"}', "larger than the limit of 1 MiB"),
        ('{"packages":{"a":{"depends":[' + '"b",' * (1 << 19) + '"b"]}}}', "larger than the limit of 1 MiB"),
        ('{"removed":[' + f'"{"a" * 1000}",' * 20_000 + '"a"]}', "expands beyond the limit of 16 MiB"),
    ],
    ids=["nesting", "value", "record", "expansion"],
)
def test_repodata_has_limits(user, own_mirror, content, words):
    make_wheel(own_mirror.pypi, "a", "1.0")
    path = user.write("channel/linux-64/repodata.json", content)
    subprocess.run(["zstd", "-q", "--rm", path], check=True)
    user.env["ENVD_CONDA_CHANNEL"] = (user.cwd / "channel").as_uri()
    assert words in user.cause("resolve", "a", "--python", "3.9", "--cpu", status=3)["message"]
