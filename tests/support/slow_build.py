"""A build that waits to be let go, and ways to watch processes."""

import contextlib
import os
import time
from pathlib import Path

# Its helper is the worst that a build can start: in a session of its own, and deaf to SIGTERM.
WAITING_SETUP = """
import os, pathlib, subprocess, sys, time
from setuptools import setup
if 'bdist_wheel' in sys.argv and not os.path.exists('signals/released'):
    subprocess.run(['sh', '-c', 'trap "" TERM; sleep 600 &'], start_new_session=True)
    print('[7/7] compiling')
    pathlib.Path('started').touch()
    for _ in range(6000):
        if os.path.exists('signals/released'):
            break
        time.sleep(0.05)
assert not os.path.exists('signals/broken'), 'as the test asked'
setup(name='slow', version='1')
"""
STATIC_METADATA = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "slow"
version = "1"
"""


def eventually(condition):
    for _ in range(1200):
        if result := condition():
            return result
        time.sleep(0.05)
    return False


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def working_in(folder):
    """The ids of the processes whose current folder it is, sandboxed or not."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").samefile(folder):
                found.append(int(process.name))
    return found


class SlowBuild:
    def __init__(self, user, signals):
        self.user, self.signals = user, signals
        signals.mkdir()
        user.write("slow/pyproject.toml", STATIC_METADATA)
        user.write("slow/setup.py", WAITING_SETUP).with_name("signals").symlink_to(signals)

    def start(self, *options, runner=(), **how):
        """Starts an install, and gives the client and the build's process ids once it is building."""
        # Under nohup, the client would inherit an ignored SIGHUP.
        command = (*runner, "env", "--default-signal", self.user.binary, "install", "./slow", *options)
        client = self.user.start(*command, **how)
        scratch = self.user.home / "envd/tmp"
        (source,) = eventually(
            lambda: [folder for folder, _, names in os.walk(scratch) if "started" in names]
        )
        processes = working_in(source)
        assert len(processes) >= 2
        return client, processes

    def release(self, broken=False):
        if broken:
            (self.signals / "broken").touch()
        (self.signals / "released").touch()
