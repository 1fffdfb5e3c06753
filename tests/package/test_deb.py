"""The Debian package, in a minimal Debian. No systemd runs there: the units are only acted out."""

import json
import os
import re
import shlex
import shutil
from string import Template
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from roots import CHECKOUT, Resident, first_day, output_of, serving

from support.user import versions

INSTALL = "apt-get install ./envd_*.deb"
ENVD = "/usr/bin/envd"
STUBS = "build/debian/generated/delayed_functions.S"
CACHE = "/usr/lib/systemd/system/envd-cache.service"
USER_UNITS = ("/usr/lib/systemd/user/envd.socket", "/usr/lib/systemd/user/envd.service")


@pytest.fixture(scope="module")
def deb():
    return output_of(CHECKOUT / "packaging/debian/build")


@pytest.fixture(scope="module")
def root(new_debian, deb):
    root = new_debian("deb")
    shutil.copy(deb, root.path)
    root("apt-get", "update")
    root("sh", "-c", INSTALL)
    return root


@pytest.fixture(scope="module")
def with_systemd(root):
    root("apt-get", "install", "systemd")
    return root


def setting(root, unit, key):
    return re.search(f"^{key}=(.*)", (root / unit).read_text(), re.MULTILINE)[1]


@pytest.mark.runs("packaging/debian/build", "apt-get install ./envd_*.deb")
def test_works_with_only_what_it_depends_on(root, resident):
    first_day(resident(root, ENVD))
    known = root("ldconfig", "-p")
    sonames = re.findall("^library (.*)", (CHECKOUT / STUBS).read_text(), re.MULTILINE)
    assert sonames
    for soname in sonames:
        assert f"\t{soname} " in known


def test_has_its_manual_and_completions(root):
    for unit in (CACHE, *USER_UNITS):
        page = re.fullmatch(r"man:(.*)\(1\)", setting(root, unit, "Documentation"))[1]
        assert root("zcat", f"/usr/share/man/man1/{page}.1.gz").count(".TH ") == 1
    for shell, path in {
        "bash": "bash-completion/completions/envd",
        "zsh": "zsh/vendor-completions/_envd",
        "fish": "fish/vendor_completions.d/envd.fish",
    }.items():
        assert (root / "usr/share" / path).read_text().strip() == root(ENVD, "completion", shell)


@pytest.mark.runs("runuser -u envd-cache -- envd serve token add ann --root /var/lib/envd-cache")
def test_the_cache_serves_as_its_own_account(root, resident, real_mirror, documented):
    uid, gid = (int(root("id", which, setting(root, CACHE, "User"))) for which in ("-u", "-g"))
    assert 0 < uid < 1000
    state = root / "var/lib" / setting(root, CACHE, "StateDirectory")
    state.mkdir(mode=0o700)
    os.chown(state, uid, gid)
    keeper = Resident(root, "keeper", ENVD, real_mirror, uid, gid)
    keeper.env.update(word.split("=") for word in setting(root, CACHE, "Environment").split())
    keeper.env.update(HOME="/nonexistent", LISTEN="127.0.0.1:0")
    command = shlex.split(Template(setting(root, CACHE, "ExecStart")).substitute(keeper.env))

    user = resident(root, ENVD)
    with serving(keeper, *command) as url:
        user.env.update(ENVD_INDEX_URL=f"{url}/simple", ENVD_CONDA_CHANNEL=f"{url}/conda")
        assert "six" in versions(user.json("install", "six", "--python", "3.9"))
        asking = Request(f"{url}/lab", headers={"Authorization": f"Bearer {root('sh', '-c', *documented)}"})
        assert json.load(build_opener(ProxyHandler({})).open(asking))["token"] == "ann"
    assert (state / "server.db").stat().st_uid == uid


def test_systemd_accepts_the_units(with_systemd):
    verify = 'systemd-analyze verify --man=no "$@" 2>&1'
    assert with_systemd("sh", "-c", verify, "-", CACHE) == ""
    assert with_systemd("sh", "-c", verify, "-", "--user", *USER_UNITS, XDG_RUNTIME_DIR="/tmp") == ""
    # Its scale ends at 100, for a service with no protection.
    with_systemd("systemd-analyze", "security", "--offline=true", "--threshold=15", CACHE)


def test_the_socket_starts_the_daemon(with_systemd, resident):
    user = resident(with_systemd, ENVD)
    user.env["XDG_RUNTIME_DIR"] = str(user.inside)
    socket = setting(with_systemd, USER_UNITS[0], "ListenStream").replace("%t", str(user.inside))
    script = f"""
        mkdir -m {setting(with_systemd, USER_UNITS[0], "DirectoryMode")} {os.path.dirname(socket)}
        systemd-socket-activate -E XDG_RUNTIME_DIR -E HOME -l {socket} \
            {setting(with_systemd, USER_UNITS[1], "ExecStart")} >&2 &
        trap "kill $!" EXIT
        while [ ! -S {socket} ]; do kill -0 $!; sleep 0.1; done
        envd resolve six --python 3.9 >&2
        echo $!; envd daemon status --json
    """
    activated, status = user.execute("sh", "-ec", script).stdout.split("\n", 1)
    assert json.loads(status)["pid"] == int(activated)


def test_lintian_finds_nothing(deb):
    # The project has no address to give, and its history is git's.
    allowed = "malformed-contact,no-changelog"
    assert (
        output_of("lintian", "--allow-root", "--fail-on=error,warning", "--suppress-tags", allowed, deb) == ""
    )


@pytest.mark.runs("apt-get purge envd")
def test_upgrading_and_purging_keep_the_caches_keys(root, documented):
    keys = root / "var/lib/envd-cache/server.db"
    keys.parent.mkdir(exist_ok=True)
    keys.touch()
    files = [path for path in root("dpkg", "--listfiles", "envd").splitlines() if "envd" in path]
    assert ENVD in files
    root("sh", "-c", f"{INSTALL} --reinstall")
    assert root("dpkg", "--verify", "envd") == ""
    root("sh", "-c", *documented)
    assert keys.exists() and not [path for path in files if (root / path).exists()]
    root("sh", "-c", INSTALL)
