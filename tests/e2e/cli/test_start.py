"""The large libraries are opened only by the commands that call them."""

import platform
import re

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="they are linked on other machines")
LARGE = {"libarchive", "libcrypto", "libcurl", "libgit2", "libmicrohttpd", "libsqlite3"}


def loaded_by(user, *arguments):
    user.env["LD_DEBUG"] = "files"
    said = user(*arguments).stderr
    del user.env["LD_DEBUG"]
    return LARGE & set(re.findall(r"calling init: \S*/(lib\w+)\.so", said))


def test_a_command_loads_only_what_it_calls(envd):
    assert loaded_by(envd, "--version") == set()
    assert not {"libcurl", "libgit2"} & loaded_by(envd, "resolve", "--stack", "--gpu", "A100", "--no-daemon")
    assert {"libcurl", "libsqlite3"} <= loaded_by(envd, "resolve", "six", "--cpu", "--no-daemon")


def test_a_library_that_cannot_be_loaded_is_named(envd):
    envd.env["LD_LIBRARY_PATH"] = str(envd.write("lib/libcurl.so.4", "not a library").parent)
    said = envd("resolve", "six", "--cpu", "--no-daemon", status=127).stderr
    assert "error while loading shared libraries" in said and "libcurl.so.4" in said
