"""A clone in a bare Debian, used as the README says."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from roots import CHECKOUT, Resident, first_day, output_of

CLONE = "/home/ann/envd"
QUICKSTART = f"{CLONE}/packaging/quickstart"


@pytest.fixture(scope="module")
def root(new_debian):
    """The clone has what is committed, and nothing else of the checkout."""
    root = new_debian("checkout")
    output_of("git", "clone", "--quiet", CHECKOUT.as_uri(), root / CLONE)
    return root


@pytest.fixture(scope="module")
def readme(root):
    """Its two commands, and what it says that the first prints."""
    blocks = dict(re.findall(r"^```(\w*)\n(.*?)\n```", (root / CLONE / "README.md").read_text(), re.S | re.M))
    commands, printed = blocks["sh"], blocks["output"]
    return *commands.splitlines(), printed


@pytest.fixture(scope="module")
def first_output(root, readme, real_mirror):
    """Before that, a user who may not install packages is told which to ask for."""
    refused = Resident(root, "first", QUICKSTART, real_mirror)("--version", status=5)
    assert re.search("sudo apt-get install .*libgit2-dev", refused.stderr)
    printed = root("sh", "-c", readme[0], cwd=CLONE)
    root(QUICKSTART, "daemon", "stop")
    return printed


@pytest.mark.runs('packaging/quickstart resolve torch==1.11 dcn_v2 --stack --gpu "RTX A5000" --driver 470.82')
def test_the_first_command_prints_what_the_readme_shows(readme, first_output):
    assert readme[0].startswith("packaging/quickstart resolve ")
    assert first_output == readme[2]


def test_an_unprivileged_user_works_from_the_clone(root, first_output, resident):
    root("chown", "-R", "ann:", CLONE)
    first_day(resident(root, QUICKSTART))


@pytest.mark.runs("packaging/quickstart --version", "cmake --install build --prefix ~/.local")
def test_cmake_installs_in_a_home(root, first_output, resident, documented):
    user = resident(root, "envd")
    user.env["HOME"] += "/with space"
    prefix = Path(user.env["HOME"], ".local")
    root("chown", "-R", "ann:", CLONE)
    user.execute("sh", "-ec", "\n".join([f"cd {CLONE}", *documented]))
    user.env["PATH"] += f":{prefix}/bin"
    assert user.json("resolve", "six", "--python", "3.9")["ok"]
    assert (root / prefix / "share/man/man1/envd-install.1").is_file()
    assert f'ExecStart="{prefix}/bin/envd" ' in (root / prefix / "lib/systemd/user/envd.service").read_text()


@pytest.mark.long
def test_the_second_command_passes(root, readme, first_output):
    """pip is given this machine's index, and the authorities that vouch for it."""
    settings = dict(re.findall(r"([\w-]+)='(.*)'", output_of(sys.executable, "-m", "pip", "config", "list")))
    variables = {"PIP_INDEX_URL": settings["index-url"]} if "index-url" in settings else {}
    shutil.copy(settings.get("cert", "/etc/ssl/certs/ca-certificates.crt"), root / "etc/machine.pem")
    root("chown", "-R", "root:", CLONE)
    assert readme[1] == "tests/run"
    assert re.search(r"\d+ passed", root(readme[1], cwd=CLONE, PIP_CERT="/etc/machine.pem", **variables))
