"""Under WSL, NVML of the driver 555 gives a name that is not text. NVML is a stand-in here."""

import json
import os

import pytest

from support.fake_torch import needs_no_driver
from support.user import make_wheel

pytestmark = needs_no_driver

GARBAGE = b"\xf8\x95\xa0\x81\x8e\xf8\x91\x80\x81\x89"
UNNAMED = [{"name": None, "capability": "8.6"}]


@pytest.fixture
def user(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "app", "1")
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none")


def locked_gpus(user):
    return json.loads((user.cwd / "envd.lock").read_text())["hosts"][0]["gpus"]


def test_the_drivers_name_reaches_neither_json_nor_a_lock(user, build_dir):
    (user.home / "libnvidia-ml.so.1").symlink_to(build_dir / "tests/libfake_nvml.so")
    user.env.update(LD_LIBRARY_PATH=str(user.home), FAKE_NVML_NAME=os.fsdecode(GARBAGE))
    assert user.json("detect")["host"]["gpus"] == UNNAMED
    user("resolve", "app", "-o", "envd.lock")
    assert locked_gpus(user) == UNNAMED


def test_a_lock_or_host_file_that_has_such_a_name_opens_without_it(user):
    host = b'{"machine": "x86_64", "gpus": [{"name": "%s", "capability": "8.6"}]}' % GARBAGE
    (user.cwd / "host.json").write_bytes(host)
    user("resolve", "app", "--host", "host.json", "-o", "envd.lock")
    assert locked_gpus(user) == UNNAMED

    lock = user.cwd / "envd.lock"
    written = json.loads(lock.read_text())
    written["hosts"][0]["gpus"][0]["name"] = "@"
    lock.write_bytes(json.dumps(written).encode().replace(b'"@"', b'"%s"' % GARBAGE))
    user.json("sync")
    assert json.loads((user.cwd / ".venv/.envd/lock.json").read_text())["hosts"][0]["gpus"] == UNNAMED
