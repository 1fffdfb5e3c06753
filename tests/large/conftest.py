"""Fixtures for the tests that install real builds of torch."""

import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from mirrorlib import Mirror
from support.slurm import Slurm
from support.user import Envd


@pytest.fixture(scope="module")
def mirror(mirror_root):
    with Mirror(mirror_root) as server:
        yield server


@pytest.fixture(scope="module")
def researcher(build_dir, mirror):
    """An unprivileged user with an empty home, outside the checkout, and no CUDA toolkit."""
    folder = Path(tempfile.mkdtemp(prefix="envd-large-", dir="/var/tmp"))
    account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    user = Envd(shutil.copy(build_dir / "envd", folder), folder, mirror, account)
    if account:
        for path in (folder, user.home, user.cwd):
            os.chown(path, account.pw_uid, account.pw_gid)
    assert user.execute("id", "-u").stdout.strip() != "0"
    yield user
    user.close()
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def slurm(build_dir):
    if os.geteuid():
        pytest.skip("Slurm's daemons need root")
    with tempfile.TemporaryDirectory(prefix="envd-slurm-", dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        with Slurm(build_dir / "slurm", Path(folder), build_dir) as cluster:
            yield cluster


@pytest.fixture(scope="module")
def cubins_of(mirror_root, tmp_path_factory):
    """By NVIDIA's own cuobjdump."""
    folder = tmp_path_factory.mktemp("toolkit")
    (deb,) = (mirror_root / "debian").rglob("nvidia-cuda-toolkit_*.deb")
    subprocess.run(["dpkg-deb", "-x", deb, folder], check=True)
    command = [folder / "usr/bin/cuobjdump", "-lelf"]
    return lambda path: set(re.findall(r"sm_\d+", subprocess.check_output([*command, path], text=True)))
