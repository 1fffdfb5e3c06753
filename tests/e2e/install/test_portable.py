"""Locks for machines that may lack this one's Python. conda-forge's Python 3.9 is the real one."""

import json

import pytest

from support.fake_torch import needs_no_driver


def python_of(result):
    return next(package for package in result["packages"] if package["name"] == "python")


@needs_no_driver
def test_a_login_node_does_not_lock_its_own_python(envd):
    assert python_of(envd.json("resolve", "six", "--cpu"))["source"] == "system"
    envd.write("tools/sbatch", "").chmod(0o755)
    envd.env["PATH"] += f":{envd.cwd}/tools"
    assert python_of(envd.json("resolve", "six", "--cpu"))["source"] == "conda-forge"
    assert (
        python_of(envd.json("resolve", "six", "--cpu", "--python", "/usr/bin/python3"))["source"] == "system"
    )
    result = envd.json("resolve", "six", "--cpu", "--conda-channel", "none")
    assert python_of(result)["source"] == "system"
    assert "not-portable" in [warning["code"] for warning in result["warnings"]]


def test_neither_does_a_lock_for_other_machines(envd):
    envd.write("node.json", envd("detect", "--json", "--gpu", "V100").stdout)
    for machines in (("--host", "node.json"), ("--each", "--gpu", "V100", "--cpu")):
        assert python_of(envd.json("resolve", "six", *machines))["source"] == "conda-forge"


@pytest.fixture
def lock_of_another_machine(envd):
    """As one whose own Python is 3.9.1 would have written it. The mirror has only a later patch."""
    envd("resolve", "six", "docopt", "--cpu", "--python", "3.9", "-o", "envd.lock")
    lock = json.loads((envd.cwd / "envd.lock").read_text())
    own = {"name": "python", "kind": "native", "version": "3.9.1", "source": "system", "path": "cp39"}
    lock["packages"] = [
        own if p["name"] == "python" else p
        for p in lock["packages"]
        if p["kind"] == "python" or p["name"] == "python"
    ]
    for package in lock["packages"]:
        if "build" in package:
            package["build"]["uses"] = ["python (native)"]
    return envd.write("envd.lock", json.dumps(lock)).read_bytes()


def test_sync_supplies_a_missing_interpreter(envd, lock_of_another_machine):
    assert "conda-forge's 3.9.23 takes its place" in envd("sync").stderr
    assert envd.python("import sys, six, docopt, ssl; print(sys.version_info[:2])") == "(3, 9)"
    assert (envd.cwd / "envd.lock").read_bytes() == lock_of_another_machine
    assert not envd.json("sync", "--offline")["changed"]
    assert python_of(envd.json("install", "idna"))["version"] == "3.9.23"


def test_without_a_channel_the_missing_interpreter_is_named(envd, lock_of_another_machine):
    cause = envd.cause("sync", "--conda-channel", "none", status=1)
    assert cause["code"] == "python-unsupported" and "3.9" in cause["message"]
