"""Puts a user on a machine that has one kind of sandbox, or none."""

import subprocess
from pathlib import Path

import pytest

from support.user import HAS_BUBBLEWRAP, HAS_LANDLOCK

OLDER_LANDLOCK = Path(__file__).resolve().parents[1] / "fixtures/older_landlock.c"
needs_landlock = pytest.mark.skipif(not HAS_LANDLOCK, reason="this kernel has no Landlock")
BUBBLEWRAP = pytest.param(
    "bubblewrap", marks=pytest.mark.skipif(not HAS_BUBBLEWRAP, reason="bubblewrap does not work here")
)
LANDLOCK = pytest.param("landlock", marks=needs_landlock)
# As on Ubuntu 22.04's kernel.
FIRST_LANDLOCK = pytest.param("first-landlock", marks=needs_landlock)


def use_sandbox(user, kind):
    """`kind` is one of the above, or "none"."""
    user.env["ENVD_SANDBOX"] = "auto"
    if kind == "bubblewrap":
        return
    tools = user.home.parent / "refusing"
    tools.mkdir()
    (tools / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no permission for namespaces' >&2\nexit 1\n")
    (tools / "bwrap").chmod(0o755)
    user.env["PATH"] = f"{tools}:{user.env['PATH']}"
    if kind != "landlock":
        flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-DVERSION={int(kind == 'first-landlock')}"]
        subprocess.run(["cc", *flags, OLDER_LANDLOCK, "-o", tools / "older.so", "-ldl"], check=True)
        user.env.update(LD_PRELOAD=str(tools / "older.so"), ASAN_OPTIONS="verify_asan_link_order=0")
