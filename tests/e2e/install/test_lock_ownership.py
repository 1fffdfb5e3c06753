"""A lock file belongs to one prefix, and a change loses nothing that it asks for."""

import pytest

from support.tiny_packages import make_python
from support.user import make_wheel, versions

OTHER, THIRD = ("--prefix", "other"), ("--prefix", "third")


@pytest.fixture
def user(new_user, own_mirror):
    make_python(own_mirror)
    for name in "abcd":
        make_wheel(own_mirror.pypi, name, "1")
    return new_user(own_mirror)


def change(user, command, *arguments):
    """The names that the prefix then has."""
    python = ("--python", "3.9") if command in ("install", "resolve") else ()
    return "".join(sorted(versions(user.json(command, *arguments, *python, "--cpu", "--no-daemon"))))


def locked(user):
    return "".join(sorted(versions(user.json("list", "--lock", "envd.lock", "--no-daemon"))))


@pytest.mark.parametrize("origin", [("install", "a"), ("resolve", "a", "-o", "envd.lock")], ids=" ".join)
def test_another_prefix_leaves_the_projects_lock(user, origin):
    change(user, *origin)
    lock = (user.cwd / "envd.lock").read_text()
    for command, expected in [
        (("sync",), "a"),
        (("install", "b"), "ab"),
        (("remove", "a"), "b"),
        (("rollback",), "ab"),
        (("install",), "ab"),
        (("sync",), "a"),
    ]:
        assert change(user, *command, *OTHER) == expected
        assert (user.cwd / "envd.lock").read_text() == lock, command


def test_a_project_installed_elsewhere_leaves_the_lock(user):
    user.write("requirements.txt", "a\n")
    user("install", "--cpu", "--no-daemon")
    user.write("requirements.txt", "a\nb\n")
    for _ in range(2):
        assert "b" in versions(user.json("install", *OTHER, "--cpu", "--no-daemon"))
        assert locked(user) == "a"


def test_sync_elsewhere_adds_no_hashes(user, tmp_path):
    links = ("-f", make_wheel(tmp_path / "links", "plain", "1").parent)
    change(user, "resolve", "plain", *links, "-o", "envd.lock")
    lock = (user.cwd / "envd.lock").read_text()
    change(user, "sync", *links, *OTHER)
    assert (user.cwd / "envd.lock").read_text() == lock


def test_the_prefix_that_made_the_lock_keeps_it_until_there_is_a_venv(user):
    change(user, "install", "a", *OTHER)
    change(user, "install", "b", *OTHER)
    assert "add --lock envd.lock" in user("install", "c", "--python", "3.9", "--cpu", *THIRD).stderr
    assert locked(user) == "ab"
    assert change(user, "rollback", *OTHER) == locked(user) == "a"
    change(user, "sync")
    change(user, "install", "d", *OTHER)
    assert locked(user) == "a"
    assert change(user, "install", "c", "--prefix", user.cwd / ".venv") == locked(user) == "ac"


def test_naming_the_lock_once_hands_it_over(user):
    change(user, "install", "a", *OTHER)
    assert change(user, "install", "b", *THIRD, "--lock", "envd.lock") == locked(user) == "ab"
    change(user, "install", "c", *OTHER)
    assert change(user, "install", "d", *THIRD) == locked(user) == "abd"


@pytest.mark.parametrize(
    ("command", "installed", "asked"),
    [(("install", "d"), "abcd", "abcd"), (("remove", "b"), "ac", "ac"), (("rollback",), "a", "abc")],
    ids=["install", "remove", "rollback"],
)
def test_what_a_colleague_added_to_the_lock_stays(user, command, installed, asked):
    change(user, "install", "a")
    change(user, "install", "b")
    change(user, "resolve", "a", "b", "c", "-o", "envd.lock")
    assert (change(user, *command), locked(user)) == (installed, asked)
