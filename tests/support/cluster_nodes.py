"""Machines of a cluster, as namespaces: each has its own name, process ids, mounts and runtime folder."""

import shlex
import shutil
import subprocess
import tempfile

import pytest

from support.user import Envd

UNSHARE = ["unshare", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc"]


def shared(folder):
    """Stands in for NFS: a FUSE mount of the folder, which cannot exchange folders or reflink, and
    renames a removed file for as long as it is open. Its locks and caches are this one kernel's."""
    return ["bindfs", "--no-allow-other", folder, folder]


def small_disk(folder, size):
    return ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]


def read_only(folder):
    return ["mount", "--bind", "-o", "ro", folder, folder]


class Node(Envd):
    """The user on a machine with the `mounts`, and those of `server`. Where none can be made, it skips."""

    def __init__(self, user, name, *mounts, server=None):
        super().__init__(user.binary, user.home.parent, **user.env)
        self.env["XDG_RUNTIME_DIR"] = tempfile.mkdtemp(prefix="envd-node-")
        steps = [["hostname", name], *mounts, ["echo", "up"], ["exec", "cat"]]
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        unshare = [*server._entry(), *UNSHARE] if server else [*UNSHARE, "--map-root-user"]
        self._init = subprocess.Popen([*unshare, "sh", "-c", script], text=True, **pipes)
        if (said := self._init.stdout.readline()) != "up\n":
            self.close()
            pytest.skip(f"a node cannot be made here: {said}")

    def _entry(self):
        return ["nsenter", "-t", str(self._init.pid), "--user", "--mount", "--uts", "--preserve-credentials"]

    def start(self, *command, **options):
        processes = f"--pid=/proc/{self._init.pid}/ns/pid_for_children"
        return super().start(*self._entry(), processes, "env", "-C", self.cwd, *command, **options)

    def shell(self, script, status=0):
        return self.execute("sh", "-c", script, status=status).stdout

    def close(self):
        """Ends every process of the node's at once, as a power cut does."""
        if self._init.returncode is None:
            self._init.communicate()
            shutil.rmtree(self.env["XDG_RUNTIME_DIR"])
