"""Kills a change, or fails one of its writes, at each system call that changes a file.

tests/unit/base/drive_faults.c does that from outside. With ENVD_TEST_FULL set every step is tried, and
otherwise a sample, which ENVD_TEST_SEED chooses.
"""

import os
import random
import shutil
import subprocess
from dataclasses import dataclass

import pytest
from tiny_packages import SITE, make_app, make_python
from user import A5000, gpu_library, make_sdist, make_wheel, snapshot

EVERY_STEP = bool(os.environ.get("ENVD_TEST_FULL"))
SEED = os.environ.get("ENVD_TEST_SEED", "1")
KILLED, UNAVAILABLE = 137, 77
USERS_FILES = {
    "notes/todo.txt": "mine",
    f"{SITE}/app/__init__.py": "edited",
    f"{SITE}/by_pip.py": "pip's",
    f"{SITE}/by_pip-1.dist-info/RECORD": "by_pip.py,,\n",
}
BACKEND = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": """import zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    files = {"METADATA": open("PKG-INFO").read(), "WHEEL": "Wheel-Version: 1.0", "RECORD": ""}
    with zipfile.ZipFile(folder + "/built-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(zipfile.ZipInfo("built-1.dist-info/" + name), text)
    return "built-1-py3-none-any.whl"
""",
}


@dataclass
class Change:
    first: tuple  # the command that makes the old environment, if there is one
    command: tuple


FIRST = ("install", "app==1", "extra", "--python", "3.9")
CHANGES = {
    "install": Change((), FIRST),
    "upgrade": Change(FIRST, ("install", "app==2")),
    "removal": Change(FIRST, ("remove", "app")),
    "compilers": Change((*FIRST, "torch", *A5000), ("install", "app==2", "--compilers", "always", *A5000)),
    "large": Change(FIRST, ("install", "large")),
    "build": Change(("install", "pip"), ("install", "built")),
}
CASES = [
    *[
        pytest.param(change, fault, store, quirks, marks=marks)
        for change in ("install", "upgrade", "removal")
        for fault in ("kill", "fail")
        for store, quirks, marks in (("cold", "none", pytest.mark.long), ("warm", "no-exchange", ()))
    ],
    ("upgrade", "kill", "warm", "none"),
    pytest.param("upgrade", "full", "cold", "none", marks=pytest.mark.long),
    pytest.param("upgrade", "kill", "warm", "no-exchange,no-links", marks=pytest.mark.long),
    pytest.param("compilers", "kill", "warm", "none", marks=pytest.mark.long),
    pytest.param("large", "kill", "cold", "none", marks=pytest.mark.long),
    pytest.param("large", "fail", "cold", "none", marks=pytest.mark.long),
    pytest.param("build", "kill", "warm", "none", marks=pytest.mark.long),
]


@pytest.fixture
def user(new_user, own_mirror, tmp_path):
    """torch, nvcc and g++ are stand-ins, which only have to be found."""
    make_python(own_mirror)
    for version in "12":
        make_app(own_mirror, version)
    for name in ("extra", "pip", "ninja", "setuptools"):
        make_wheel(own_mirror.pypi, name, "60")
    make_sdist(own_mirror.pypi, "built", "1", files=BACKEND)
    torch = {
        "torch/version.py": "__version__ = '1.13.1'\ncuda = '11.7'\n",
        "torch/lib/libtorch_cuda.so": gpu_library(tmp_path, 86),
    }
    make_wheel(own_mirror.pypi, "torch", "1.13.1", tag="py3-none-linux_x86_64", files=torch)
    user = new_user(own_mirror, ENVD_TORCH_INDEX="none", ENVD_DEBIAN_MIRROR="none", ENVD_SANDBOX="off")
    tools = tmp_path / "tools"
    for name in ("cuda_runtime.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h"):
        user.write(tools / "include" / name, "")
    for name, answer in (("nvcc", "Cuda compilation tools, release 11.8, V11.8.89"), ("g++", "10")):
        user.write(tools / "bin" / name, f"#!/bin/sh\necho {answer}\n").chmod(0o755)
    user.env.update(ENVD_CUDA_HOME=str(tools), PATH=f"{tools}/bin:{user.env['PATH']}")
    return user


def contents(folder):
    """The lists of installed files hold the times of their writing."""
    return {name: b"" if ".envd/files/" in name else data for name, data in snapshot(folder).items()}


def as_used(state):
    """What a program sees that runs in the prefix before any command of envd's has."""
    hidden = (".venv/.envd/on-trial", ".venv/.envd/toolchain/")
    return {
        name: data
        for name, data in state.items()
        if name.startswith(".venv/") and not name.startswith(hidden)
    }


def differences(state, *others):
    return [sorted({name for name, _ in state.items() ^ other.items()}) for other in others]


class Sweep:
    """One change, which can be tried again and again from the same state of the home and the project."""

    def __init__(self, user, driver, change, store, quirks):
        self.user, self.driver, self.quirks = user, driver, quirks
        self.command = (*change.command, "--no-daemon")
        self.folder = user.home.parent
        self.saved, self.log = self.folder.with_name("saved"), self.folder.with_name("steps")
        if store == "warm":
            for command in filter(None, (change.first, change.command)):
                user(*command, "--no-daemon", "--prefix", "../warming/env", "--lock", "../warming/lock")
            shutil.rmtree(self.folder / "warming")
            shutil.rmtree(user.home / "envd/builds", ignore_errors=True)
        if change.first:
            user(*change.first, "--no-daemon")
            for name, text in USERS_FILES.items():
                user.write(f".venv/{name}", text)
        if store == "cold":
            shutil.rmtree(user.home / "envd", ignore_errors=True)
        subprocess.run(["cp", "-a", self.folder, self.saved], check=True)
        self.old = contents(user.cwd)
        done = self.attempt("none", 0)
        if done.returncode == UNAVAILABLE:
            pytest.skip("the kernel has no seccomp user notification")
        assert done.returncode == 0, done.stderr
        self.new, self.steps = contents(user.cwd), self.log.read_text().split()
        assert self.old.get("envd.lock") != self.new["envd.lock"]
        assert not change.first or {text.encode() for text in USERS_FILES.values()} <= set(self.new.values())

    def attempt(self, fault, step):
        shutil.rmtree(self.folder)
        subprocess.run(["cp", "-a", self.saved, self.folder], check=True)
        return self.disturbed(fault, step, *self.command)

    def disturbed(self, fault, step, *arguments):
        words = (self.driver, self.log, fault, step, self.quirks, self.user.binary, *arguments)
        return self.user.execute(*words, status=None)

    def is_new(self):
        """The prefix, the lock file and whatever else is beside them are all old, or all new."""
        state = contents(self.user.cwd)
        assert state in (self.old, self.new), differences(state, self.old, self.new)
        return state == self.new

    def check_as_used(self):
        state, old, new = map(as_used, (contents(self.user.cwd), self.old, self.new))
        is_between_renames = not state and "no-exchange" in self.quirks
        assert is_between_renames or state in (old, new), differences(state, old, new)

    def check_kill(self, step, rng):
        done = self.attempt("kill", step)
        if done.returncode == 0 and len(self.log.read_text().split()) < step:
            return self.is_new()  # threads make the number of steps vary a little
        assert done.returncode == KILLED, done.stderr
        self.check_as_used()
        following = rng.choice([("list", "--no-daemon"), ("run", "true"), None])
        if not following:
            return False
        if rng.random() < 0.5:
            self.disturbed("kill", rng.randint(1, 12), *following)
        self.user(*following, status=None)
        return self.is_new()

    def check_error(self, fault, step):
        done = self.attempt(fault, step)
        assert done.returncode in (0, 5), done.stderr
        self.check_as_used()
        self.user("list", "--no-daemon", status=None)
        assert self.is_new() == (done.returncode == 0), done.stderr
        return done.returncode == 0

    def check(self, fault, step, rng):
        is_known_done = self.check_kill(step, rng) if fault == "kill" else self.check_error(fault, step)
        done = self.user(*self.command, status=None)
        # Once the removal is over and tidied up, it is a mistake to ask for it again.
        assert done.returncode == (2 if is_known_done and self.command[0] == "remove" else 0), done.stderr
        assert self.is_new()
        assert sorted(os.listdir(self.user.cwd)) == [".venv", "envd.lock"]
        assert not list(self.user.home.glob("envd/tmp/*"))


@pytest.mark.parametrize(("change", "fault", "store", "quirks"), CASES)
def test_old_or_new_at_every_step(user, own_mirror, build_dir, change, fault, store, quirks):
    rng = random.Random(f"{SEED} {change} {fault} {store} {quirks}")
    if change == "large":
        make_wheel(own_mirror.pypi, "large", "1", files={"large.so": rng.randbytes(9 << 20)})
    sweep = Sweep(user, build_dir / "tests/drive_faults", CHANGES[change], store, quirks)
    steps = range(1, len(sweep.steps) + 1)
    if not EVERY_STEP:
        # Most of what can go wrong lies just after a rename, and the last few are the prefix's own.
        renames = [step + 1 for step in steps if sweep.steps[step - 1].startswith("rename")][-5:]
        steps = [rng.choice(renames), rng.choice(steps)]
    faults = []
    for step in steps:
        try:
            sweep.check(fault, step, rng)
        except AssertionError as error:
            faults.append(f"step {step}, {sweep.steps[step - 1]}: {str(error)[:500]}")
    print(f"tried {len(steps)} of {len(sweep.steps)} steps")
    assert not faults, "\n".join(faults)
