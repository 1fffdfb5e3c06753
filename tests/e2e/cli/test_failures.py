"""Each way to fail gives its cause, a next step and its exit status, and changes nothing."""

import re
import socket
from pathlib import Path

import pytest

from mirrorlib import Behaviour, Mirror
from support.user import make_wheel, snapshot


@pytest.fixture
def fails(envd):
    """Runs a command beside an existing environment, and returns its message."""
    envd("install", "six", "--cpu")
    envd.write(".venv/mine.txt", "notes")

    def run(*arguments, status, code):
        before = snapshot(envd.cwd)
        done = envd(*arguments, status=status)
        assert envd.cause(*arguments, status=status)["code"] == code
        assert done.stdout == ""
        assert snapshot(envd.cwd) == before
        message = done.stderr[done.stderr.index("error: ") :]
        assert 2 <= len(message.splitlines()) <= 12
        return message

    return run


def test_mistyped_name(fails):
    assert fails("install", "troch", status=1, code="not-found") == (
        "error: no source has a package named 'troch'\nDid you mean 'torch'?\n"
    )
    assert "Check the spelling" in fails("install", "no-such-thing", status=1, code="not-found")


def test_malformed_requirement(fails):
    assert "torch==1.11" in fails("install", "torch=1.11", status=2, code="bad-input")


@pytest.mark.parametrize("server", ["127.0.0.1:x", "", "[::1", "[::1]x", "127.0.0.1]"])
@pytest.mark.parametrize("file", ["a-1-py3-none-any.whl", "a-1.tar.gz"])
def test_malformed_url(fails, server, file):
    url = f"http://{server}/{file}"
    assert f"'{url}' is not a valid URL" in fails("install", f"a @ {url}", status=2, code="bad-input")


@pytest.mark.parametrize("words", [("install",), ("matrix", "update")])
def test_unknown_scheme(fails, words):
    url = "htps://127.0.0.1/a-1-py3-none-any.whl"
    assert f"'{url}' is not an http, https or file URL" in fails(*words, url, status=2, code="bad-input")


def test_unknown_and_ambiguous_gpu(fails):
    assert "RTX 3090" in fails("install", "torch", "--gpu", "RTX 3095", status=2, code="gpu-unknown")
    assert "RTX 6000 Ada" in fails("install", "torch", "--gpu", "6000", status=2, code="gpu-ambiguous")


def test_unreachable_index(fails):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/simple"
        assert url in fails("install", "idna", "--extra-index-url", url, status=3, code="source-unreachable")


def test_wrong_bytes(fails, mirror_root):
    with Mirror(mirror_root, Behaviour(corrupt="idna*.whl")) as mirror:
        message = fails("install", "idna", "-i", f"{mirror.url}/simple", status=3, code="hash-mismatch")
    assert "idna" in message
    assert len(re.findall("[0-9a-f]{64}", message)) == 2


def test_wrong_hash_in_a_file(fails, envd):
    envd.write("r.txt", f"idna==3.20 --hash=sha256:{'0' * 64}\n")
    assert "idna 3.20" in fails("install", "-r", "r.txt", status=3, code="hash-mismatch")


def test_compile_error(fails, envd):
    envd.write("ext/ext.c", "int fine;\nint broken(void) { return undeclared_name; }\n")
    setup = (
        "from setuptools import *\nsetup(name='ext', version='1', ext_modules=[Extension('ext', ['ext.c'])])"
    )
    envd.write("ext/setup.py", setup)
    message = fails("install", "./ext", status=4, code="build-failed")
    assert re.search(r"ext\.c:2:\d+: error: .undeclared_name. undeclared", message)
    assert "undeclared_name" in Path(re.search(r"/\S+\.log", message)[0]).read_text()


def test_conflict_is_explained(fails, tmp_path):
    for version in ("1", "2"):
        make_wheel(tmp_path / "links", "old", version, ["six<1.17"])
    assert fails(
        "install", "old", "six>=1.17", "-f", tmp_path / "links", status=1, code="version-conflict"
    ) == (
        "error: no set of versions satisfies the request\n"
        "  You asked for six>=1.17.\n"
        "  You asked for old.\n"
        "  old 1 or 2 needs six<1.17.\n"
        "Loosen or drop one of these requirements.\n"
    )


def test_missing_version_lists_what_there_is(fails):
    assert "1.16.0 or 1.17.0" in fails("install", "six==9", status=1, code="not-found")


def test_damaged_lock_is_not_overwritten(fails, envd):
    envd.write("envd.lock", "<<<<<<< HEAD\n")
    assert "envd.lock" in fails("install", "idna", status=2, code="bad-input")


def test_foreign_folder_is_refused(fails, envd):
    envd.write("data/results.csv", "1,2")
    assert "data" in fails("install", "idna", "--prefix", "data", status=2, code="foreign-prefix")


def test_mistyped_command_and_option(fails):
    assert "Did you mean 'install'?" in fails("instal", status=2, code="bad-input")
    assert "Did you mean '--prefix'?" in fails("list", "--prefx", "x", status=2, code="bad-input")


def test_no_set_while_a_source_is_skipped_is_the_sources_fault(new_user):
    result = new_user().json("install", "six", "--cpu", status=3)
    assert [warning["code"] for warning in result["warnings"]] == ["source-skipped"]
    assert "cannot be reached" in result["causes"][0]["message"]


def test_failed_first_install_leaves_nothing(envd):
    envd("install", "troch", status=1)
    assert list(envd.cwd.iterdir()) == []


def test_control_characters_from_an_index_stay_off_the_terminal(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "loud", "1", ["x \x1b[2J"])
    message = new_user(own_mirror)("resolve", "loud", status=1).stderr
    assert "malformed requirement" in message
    assert "\x1b" not in message
