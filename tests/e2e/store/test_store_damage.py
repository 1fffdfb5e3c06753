"""What a power cut leaves in the home is never installed from, and is made again unaided."""

import os

import pytest

from support.repositories import Repository
from support.small_projects import STAMPING_BACKEND
from support.tiny_packages import SITE, make_app, make_python
from support.user import make_wheel

pytestmark = pytest.mark.threads

INSTALL = ("install", "app", "--python", "3.9", "--cpu")
DAMAGES = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
}


def place(name):
    return ("--prefix", name, "--lock", f"{name}.lock")


def damage(user, patterns, how):
    """Names, modes and times are in the filesystem's journal, and so survive."""
    files = []
    for pattern in patterns:
        found = [path for path in user.top.glob(pattern) if path.is_file() and not path.is_symlink()]
        assert found, pattern
        files += found
    for path in files:
        before, data = path.stat(), path.read_bytes()
        path.unlink()
        path.write_bytes(DAMAGES[how](data))
        path.chmod(before.st_mode)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def user(new_user, own_mirror):
    make_python(own_mirror)
    make_app(own_mirror, "1")
    user = new_user(own_mirror)
    user.top = user.home / "envd"
    return user


@pytest.mark.parametrize(
    ("pattern", "how"), [("tree/**/*", "zeroed"), ("tree/**/*", "cut"), ("**/*", "emptied"), ("*", "zeroed")]
)
def test_a_damaged_entry_is_fetched_again(user, pattern, how):
    user(*INSTALL, *place("first"))
    damage(user, [f"store/v1/*/{pattern}", "cache/metadata/*", "cache/pages/*"], how)
    user(*INSTALL)
    assert (user.cwd / ".venv" / SITE / "app/weights1.bin").read_text() == "1"
    assert user("run", "python").stdout == f"{user.cwd}/.venv\n"


def test_an_entry_is_read_by_its_first_later_use_and_then_marked(user):
    user(*INSTALL, *place("first"))
    assert not list(user.top.glob("store/v1/*/synced"))
    user(*INSTALL, "--offline")
    assert len(list(user.top.glob("store/v1/*/synced"))) == 2


def test_verify_reads_the_files_of_a_conda_package(user):
    user(*INSTALL)
    damage(user, ["store/v1/*/tree/bin/python3.9"], "zeroed")
    (dropped,) = user.json("cache", "verify")["dropped"]
    assert dropped["reason"] == "'bin/python3.9' has changed"


@pytest.mark.parametrize("how", DAMAGES)
def test_a_damaged_build_and_its_repository_are_made_again(user, own_mirror, how):
    make_wheel(own_mirror.pypi, "pip", "1")
    make_wheel(own_mirror.pypi, "tool", "1")
    Repository(own_mirror.root / "git/stamped").commit(STAMPING_BACKEND)
    install = ("install", f"git+{own_mirror.url}/git/stamped", "pip", "--cpu")
    user(*install, *place("first"))
    patterns = ("builds/*/*", "cache/metadata/*", "cache/git/*/objects/**/*", "cache/git/*/refs/**/*")
    damage(user, patterns, how)
    assert user.json(*install)["warnings"] == []
    assert len(user.python("import stamped; print(stamped.STAMP)")) == 36
