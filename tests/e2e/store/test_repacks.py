"""What an earlier release took from a lab's repack is fetched again, in the store and in prefixes."""

import pytest

from support.lab import sha256
from support.tiny_packages import SITE, make_app, make_python

INSTALL = ("install", "app", "--python", "3.9", "--cpu")


def place(name):
    return ("--prefix", name, "--lock", f"{name}.lock")


def weights(user, prefix):
    return (user.cwd / prefix / SITE / "app/weights1.bin").read_text()


@pytest.fixture
def user(new_user, own_mirror):
    """With two prefixes from an entry as that release left it, with other bytes than the wheel's."""
    make_python(own_mirror)
    wheel = make_app(own_mirror, "1")
    user = new_user(own_mirror)
    user(*INSTALL, *place("honest"))
    user.entry = user.home / "envd/store/v1" / sha256(wheel.read_bytes())
    file, manifest = user.entry / "tree/app/weights1.bin", user.entry / "manifest"
    old_row = f"{file.stat().st_mtime_ns} app/weights1.bin\0{sha256(b'1')}"
    file.unlink()
    file.write_text("X")
    new_row = f"{file.stat().st_mtime_ns} app/weights1.bin\0{sha256(b'X')}"
    manifest.write_text(manifest.read_text().replace(old_row, new_row))
    for prefix in ("first", "second"):
        user(*INSTALL, *place(prefix))
        assert weights(user, prefix) == "X"
    (user.entry / "signer").write_text("5f" * 32)
    return user


def test_a_new_prefix_gets_the_wheels_own_bytes(user):
    assert "came from the lab's repack" in user(*INSTALL, *place("new")).stderr
    assert weights(user, "new") == "1" and not (user.entry / "signer").exists()


@pytest.mark.parametrize("before", [(), ("cache", "verify"), ("cache", "gc", "--max-size", "0")])
def test_every_prefix_that_was_linked_from_it_is_mended_once(user, before):
    if before:
        user(*before)
        assert not user.entry.exists()
    for prefix, command in (("first", ("sync", "--cpu")), ("second", INSTALL)):
        result = user.json(*command, *place(prefix))
        assert (result["changed"], result["warnings"], weights(user, prefix)) == (True, [], "1")
        assert not user.json(*command, *place(prefix))["changed"]


def test_offline_it_is_not_installed_from(user):
    assert user.cause(*INSTALL, *place("new"), "--offline", status=3)["code"] == "source-unreachable"
