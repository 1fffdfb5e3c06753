"""Kills a change, or fails one of its writes, at chosen system calls that change a file.

tests/unit/base/drive_faults.c does that from outside. ENVD_TEST_SEED chooses the samples.
"""

import os
import shutil
import subprocess
from dataclasses import dataclass

import pytest

from support.tiny_packages import SITE
from support.user import snapshot

IS_FULL = bool(os.environ.get("ENVD_TEST_FULL"))
SEED = os.environ.get("ENVD_TEST_SEED", "1")
KILLED, UNAVAILABLE = 137, 77
USERS_FILES = {
    "notes/todo.txt": "mine",
    f"{SITE}/by_pip.py": "pip's",
    f"{SITE}/by_pip-1.dist-info/RECORD": "by_pip.py,,\n",
}


@dataclass
class Change:
    first: tuple  # the command that makes the old environment, if there is one
    command: tuple
    edited: str = "app/__init__.py"  # an installed file that the user has written to


def contents(folder):
    """The lists of installed files hold the times of their writing, and a change may do without bytecode."""
    files = {name: data for name, data in snapshot(folder).items() if not name.endswith(".pyc")}
    return {name: b"" if ".envd/files/" in name else data for name, data in files.items()}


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


class FaultSweep:
    """One change, which can be tried again and again from the same state of the home and the project."""

    def __init__(self, user, driver, change, store, quirks):
        self.user, self.driver, self.quirks = user, driver, quirks
        self.command = (*change.command, "--no-daemon")
        self.folder = user.home.parent
        self.saved, self.log = self.folder.with_name("saved"), self.folder.with_name("steps")
        users_files = {**USERS_FILES, f"{SITE}/{change.edited}": "edited"}
        if store == "warm":
            for command in filter(None, (change.first, change.command)):
                user(*command, "--no-daemon", "--prefix", "../warming/env", "--lock", "../warming/lock")
            shutil.rmtree(self.folder / "warming")
            shutil.rmtree(user.home / "envd/builds", ignore_errors=True)
        if change.first:
            user(*change.first, "--no-daemon")
            for name, text in users_files.items():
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
        assert not change.first or {text.encode() for text in users_files.values()} <= set(self.new.values())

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

    def after_renames(self):
        """Most of what can go wrong lies just after a rename, and the last few are the prefix's own."""
        return [step + 1 for step, call in enumerate(self.steps, 1) if call.startswith("rename")][-5:]

    def check_each(self, fault, steps, rng):
        assert steps
        faults = []
        for step in steps:
            try:
                self.check(fault, step, rng)
            except AssertionError as error:
                faults.append(f"step {step}, {self.steps[step - 1]}: {str(error)[:500]}")
        print(f"tried {len(steps)} of {len(self.steps)} steps")
        assert not faults, "\n".join(faults)
