"""What a build can reach, and what happens when it runs out of memory."""

import json
import shutil
import socket

import pytest

from support.user import HAS_BUBBLEWRAP, HAS_SANDBOX, make_sdist

# Tries each thing, and installs a module that says which of them worked.
PRYING_SETUP = """import json, os, setuptools, socket, sys
def works(action):
    try:
        action()
        return True
    except OSError:
        return False
seen = {
    "home": works(lambda: open(%(secret)r).read()),
    "link": works(lambda: open("outside").read()),
    "network": works(lambda: socket.create_connection(("127.0.0.1", %(port)d), 30).close()),
    "prefix": works(lambda: open(os.path.join(sys.prefix, "left-behind"), "w").close()),
    "variable": "LAB_TOKEN" in os.environ,
}
with open("prying.py", "w") as module:
    module.write("SEEN = %%r" %% json.dumps(seen))
setuptools.setup(name="prying", version="1", py_modules=["prying"])
"""
GREEDY_SETUP = """import os, setuptools, sys
if "bdist_wheel" in sys.argv:
    jobs = int(os.environ["MAX_JOBS"])
    with open("greedy.py", "a") as module:
        module.write("print(%%d)\\n" %% jobs)
    if jobs > %d:
        %s
setuptools.setup(name="greedy", version="1", py_modules=["greedy"])
"""
KILLED = "os.kill(os.getpid(), 9)"
COMPILER_KILLED = "sys.exit('g++: fatal error: Killed signal terminated program cc1plus')"

needs_sandbox = pytest.mark.skipif(not HAS_SANDBOX, reason="no sandbox works on this machine")


@pytest.fixture
def prying(envd):
    secret = envd.home / ".netrc"
    secret.write_text("machine lab.invalid login me password mine\n")
    envd.env["LAB_TOKEN"] = "mine"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield PRYING_SETUP % {"secret": str(secret), "port": listener.getsockname()[1]}


def reached(user):
    return {
        name for name, seen in json.loads(user.python("import prying; print(prying.SEEN)")).items() if seen
    }


def codes(result):
    return [warning["code"] for warning in result["warnings"] if warning["code"] != "no-gpu"]


@needs_sandbox
@pytest.mark.parametrize("wish, expected", [("auto", set()), ("off", {"home", "network", "prefix"})])
def test_a_build_reaches_only_its_inputs(envd, prying, wish, expected):
    sdist = make_sdist(envd.cwd, "prying", "1", files={"setup.py": prying})
    assert codes(envd.json("install", sdist, "--sandbox", wish)) == []
    assert reached(envd) == expected


@needs_sandbox
@pytest.mark.parametrize("how", [(), ("-e",)])
def test_a_folder_brings_what_its_links_lead_to(envd, prying, how):
    envd.write("project/setup.py", prying)
    (envd.cwd / "project/outside").symlink_to(envd.write("common/header.h", ""))
    (envd.cwd / "project/home").symlink_to(envd.home)
    envd("install", *how, "./project", "--sandbox", "require")
    assert reached(envd) == {"link"}


@needs_sandbox
def test_links_to_a_device_and_to_a_whole_data_set_keep_the_sandbox(envd, prying):
    envd.write("project/setup.py", prying)
    (envd.cwd / "project/log").symlink_to("/dev/null")
    (envd.cwd / "project/data").mkdir()
    for number in range(3100):
        (envd.cwd / f"project/data/{number}").symlink_to(envd.write(f"images/{number}", ""))
    (envd.cwd / "alias").symlink_to("images")
    (envd.cwd / "project/outside").symlink_to(envd.cwd / "alias/0")
    envd("install", "-e", "./project", "--sandbox", "require")
    assert reached(envd) == {"link"}


@pytest.mark.skipif(not HAS_BUBBLEWRAP, reason="bubblewrap does not work on this machine")
def test_the_sandbox_is_probed_once_for_all_steps(envd):
    calls = envd.cwd / "calls"
    counting = envd.write(
        "tools/bwrap", f'#!/bin/sh\necho "$*" >>{calls}\nexec {shutil.which("bwrap")} "$@"\n'
    )
    counting.chmod(0o755)
    envd.env["PATH"] = f"{counting.parent}:{envd.env['PATH']}"
    envd.write("plain/setup.py", "from setuptools import setup\nsetup(name='plain', version='1')")
    envd("install", "./plain")
    steps = ["run_backend.py" in line for line in calls.read_text().splitlines()]
    assert steps.count(False) == 1 < steps.count(True)


@needs_sandbox
@pytest.mark.parametrize(
    "trick", ["os.symlink(%r, '../wheel')", "os.symlink(%r + '/.netrc', '../made/a-1-py3-none-any.whl')"]
)
def test_envd_follows_no_link_that_a_build_leaves(envd, trick):
    (envd.home / ".netrc").write_text("mine")
    setup = f"""import os, setuptools, sys
setuptools.setup(name="tricky", version="1", py_modules=["tricky"])
if "bdist_wheel" in sys.argv:
    {trick % str(envd.home)}
"""
    envd("install", make_sdist(envd.cwd, "tricky", "1", files={"setup.py": setup, "tricky.py": ""}))
    assert not list(envd.home.glob("tricky*")) and (envd.home / ".netrc").read_text() == "mine"


@needs_sandbox
def test_a_build_that_needs_the_network_is_told_how_to_get_it(envd):
    setup = "import errno, os\nraise OSError(errno.ENETUNREACH, os.strerror(errno.ENETUNREACH))"
    sdist = make_sdist(envd.cwd, "online", "1", files={"setup.py": setup})
    assert "--sandbox off" in envd.cause("install", sdist, status=4)["message"]


@pytest.mark.parametrize("death", [KILLED, COMPILER_KILLED])
def test_a_build_killed_for_memory_goes_on_with_fewer_jobs(envd, death):
    sdist = make_sdist(envd.cwd, "greedy", "1", files={"setup.py": GREEDY_SETUP % (2, death)})
    assert codes(envd.json("install", sdist, "--jobs", "9")).count("out-of-memory") == 2
    assert envd.python("import greedy").split() == ["9", "4", "2"]


def test_a_build_that_one_job_kills_fails(envd):
    sdist = make_sdist(envd.cwd, "greedy", "1", files={"setup.py": GREEDY_SETUP % (0, KILLED)})
    assert "ran out of memory" in envd.cause("install", sdist, "-j", "2", status=4)["message"]


@pytest.mark.parametrize("option, value", [("--jobs", "0"), ("--jobs", "2x"), ("--sandbox", "yes")])
def test_a_bad_setting_is_named(envd, option, value):
    message = envd.cause("install", "six", option, value, status=2)["message"]
    assert option in message and f"'{value}'" in message
