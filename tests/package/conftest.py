"""The packages, and the roots that they are tried in."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from roots import ANN, CHECKOUT, Resident, Root, output_of


@pytest.fixture(scope="session")
def scratch():
    """In memory, where a system is made and deleted many times as fast."""
    assert os.geteuid() == 0, "making and entering a root takes root"
    folder = Path(tempfile.mkdtemp(prefix="envd-package-", dir="/var/tmp"))
    output_of("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    yield folder
    output_of("umount", "--lazy", folder)
    folder.rmdir()


@pytest.fixture(scope="session")
def new_debian(scratch):
    """Makes minimal systems of this machine's release, from the archive that its apt names."""
    sources = output_of("bash", "-c", ". packaging/setup.sh && apt_sources", cwd=CHECKOUT).splitlines()
    address, suite, _ = next(line.split() for line in sources if "-" not in line.split()[1])
    settings = output_of("apt-config", "dump", "Acquire").splitlines()
    pristine = Root(scratch / "pristine")
    output_of("unshare", "--mount", "debootstrap", "--variant=minbase", suite, pristine.path, address)
    pristine.write("/etc/apt/sources.list", "".join(f"deb {line}\n" for line in sources))
    pristine.write("/etc/apt/apt.conf.d/proxy", "\n".join(line for line in settings if "Proxy" in line))
    pristine.write("/etc/apt/apt.conf.d/lean", 'APT::Get::Assume-Yes "1"; APT::Install-Recommends "0";')
    pristine.write("/etc/dpkg/dpkg.cfg.d/throw-away", "force-unsafe-io\n")
    shutil.copy("/etc/hosts", pristine / "etc")
    pristine("apt-get", "clean")
    pristine("useradd", "--uid", ANN, "ann")

    def make(name):
        output_of("cp", "-a", pristine.path, scratch / name)
        return Root(scratch / name)

    return make


@pytest.fixture
def documented(request):
    """The commands of the manual that the test says it runs."""
    return request.node.get_closest_marker("runs").args


@pytest.fixture
def resident(real_mirror, request):
    """Makes a user with an empty home, and stops the daemon afterwards."""
    users = []

    def make(root, binary):
        name = f"{request.node.name.replace('[', '-').rstrip(']')}-{len(users)}"
        users.append(Resident(root, name, binary, real_mirror))
        return users[-1]

    yield make
    for user in users:
        user.close()
        shutil.rmtree(user.home.parent)
