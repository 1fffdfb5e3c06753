"""envd reads its own files as they are, and believes no build whose record it cannot read."""

import os

import pytest

from support.small_projects import TOOL
from support.user import make_wheel

ODD_NAMES = ["a\u3000b", "a\u00a0b\u200b", os.fsdecode("中文".encode("gbk"))]


@pytest.fixture
def user(new_user, own_mirror):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none")


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_a_lock_keeps_an_odd_path(user, new_user, tmp_path, name):
    wheel = make_wheel(tmp_path / name, "a", "1")
    user.execute("sh", "-c", '"$0" install "$1" >/dev/null 2>&1', user.binary, wheel)
    colleague = new_user()
    colleague.execute(
        "sh", "-c", '"$0" sync --lock "$1" >/dev/null 2>&1', user.binary, user.cwd / "envd.lock"
    )
    assert colleague.python("import a; print(a.VERSION)") == "1"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_lock_that_an_editor_has_saved(user, new_user, tmp_path, encoding):
    user("install", make_wheel(tmp_path / ODD_NAMES[0], "a", "1"))
    lock = user.cwd / "envd.lock"
    lock.write_bytes(lock.read_text().replace("\n", "\r\n").encode(encoding))
    new_user()("sync", "--lock", lock)


def test_a_requirements_file_keeps_a_path_and_mends_pasted_spaces(user, own_mirror):
    make_wheel(user.cwd / ODD_NAMES[0], "a", "1")
    make_wheel(own_mirror.pypi, "b", "1")
    user.write("r.txt", f"./{ODD_NAMES[0]}/a-1-py3-none-any.whl\nb\u00a0>=\u30001\n")
    user("install", "-r", "r.txt")
    user.python("import a, b")


def test_a_password_is_sent_as_written(user, own_mirror):
    password = "open\u3000sesame"
    make_wheel(own_mirror.pypi, "a", "1")
    own_mirror.behaviour.auth = f"ann:{password}"
    (user.home / ".netrc").write_text(f"machine 127.0.0.1 login ann password {password}\n")
    user("resolve", "a")


@pytest.mark.parametrize("program", ["envd", "pip"])
def test_a_setting_keeps_an_odd_path(user, program):
    folder = make_wheel(user.cwd / ODD_NAMES[0], "a", "1").parent
    name, text = {
        "envd": ("envd/config.toml", f'find-links = ["{folder}"]\n'),
        "pip": ("pip/pip.conf", f"[global]\nfind-links = {folder}\n"),
    }[program]
    user.write(user.home / ".config" / name, text)
    user("resolve", "a")


@pytest.mark.parametrize("damage", ["", '{"format": 1}', None])
def test_a_build_with_a_damaged_record_is_not_believed(user, damage):
    for name, text in TOOL.items():
        user.write(f"tool/{name}", text)
    user("install", "./tool")
    (record,) = user.home.glob("envd/builds/*/record.json")

    def spoil():
        make_wheel(record.parent, "tool", "1", files={"tool.py": "raise SystemExit('another wheel')"})
        record.unlink()
        if damage is not None:
            record.write_text(damage)

    spoil()
    user("sync", "--prefix", "other", "--lock", "envd.lock")
    user.python("import tool", prefix="other")
    spoil()
    assert [each["path"] for each in user.json("cache", "verify")["dropped"]] == [str(record.parent)]
