"""The limits of a login node: on memory, on open files and on threads."""

import json
import subprocess

import pytest

from support.tiny_packages import SITE, make_python
from support.user import make_wheel, snapshot, versions

# A sanitizer reserves terabytes of addresses.
pytestmark = pytest.mark.unsanitized

NAMES = [f"tiny{number}" for number in range(40)]
INSTALL = ("install", "--python", "3.9", "--cpu")
MANY_CORES = """
#define _GNU_SOURCE
#include <sched.h>
int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set) {
    CPU_ZERO_S(size, set);
    for (int core = 0; core < 128; core++) CPU_SET_S(core, size, set);
    return 0;
}
"""
NO_THREADS = "int pthread_create() { return 11; }"


@pytest.fixture
def user(new_user, own_mirror):
    make_python(own_mirror)
    for name in NAMES:
        make_wheel(own_mirror.pypi, name, "1")
    return new_user(own_mirror)


def preload(user, source):
    library = user.cwd / "preloaded.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True)
    user.env["LD_PRELOAD"] = str(library)


def limited(user, limits, *arguments, status=0):
    """Each limit on memory has a daemon of its own, which is stopped under the same."""
    script = f'{limits}; "$0" "$@"; status=$?; "$0" daemon stop >&2; exit $status'
    return user.execute("sh", "-c", script, user.binary, *arguments, "--json", status=status)


@pytest.mark.parametrize(
    ("limits", "options"),
    [
        ("ulimit -v 716800", []),
        ("ulimit -v 716800", ["--no-daemon"]),
        ("ulimit -d 204800", ["--no-daemon"]),
        ("ulimit -n 40", []),
    ],
)
def test_forty_wheels_install_on_128_cores(user, limits, options):
    preload(user, MANY_CORES)
    user.env["MALLOC_ARENA_MAX"] = "1024"
    done = limited(user, limits, *INSTALL, *NAMES, *options)
    assert set(versions(json.loads(done.stdout))) == set(NAMES) and "without the daemon" not in done.stderr
    assert len(list((user.cwd / ".venv" / SITE).glob("tiny*.py"))) == len(NAMES)


def test_they_install_where_no_thread_can_start(user):
    preload(user, NO_THREADS)
    assert set(versions(user.json(*INSTALL, *NAMES))) == set(NAMES)


@pytest.mark.parametrize("options", [[], ["--no-daemon"]])
def test_real_exhaustion_is_a_local_fault_and_changes_nothing(user, options):
    user(*INSTALL, NAMES[0], "--no-daemon")
    # Within the limit on a lock's size, and sparse.
    with (user.cwd / "huge.lock").open("wb") as lock:
        lock.truncate(250 << 20)
    before = snapshot(user.cwd / ".venv")
    done = limited(user, "ulimit -v 204800", "sync", "--lock", "huge.lock", "--cpu", *options, status=5)
    result = json.loads(done.stdout)
    assert (result["ok"], result["causes"][0]["code"]) == (False, "out-of-memory")
    assert "error: out of memory, under a limit of 200 MiB" in done.stderr
    assert snapshot(user.cwd / ".venv") == before


def test_a_daemon_that_started_under_a_limit_does_not_serve_other_shells(user):
    with (user.cwd / "huge.lock").open("wb") as lock:
        lock.truncate(250 << 20)
    user.execute("sh", "-c", 'ulimit -v 204800; "$0" cache', user.binary)
    try:
        assert user.cause("list", "--lock", "huge.lock", status=2)["code"] == "bad-input"
    finally:
        limited(user, "ulimit -v 204800", "--version")
