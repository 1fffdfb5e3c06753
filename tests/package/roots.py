"""Throw-away systems in folders, and users who live in them. Entering one takes root."""

import contextlib
import functools
import os
import re
import subprocess
from pathlib import Path

from support.user import Envd, versions

CHECKOUT = Path(__file__).resolve().parents[2]
ANN = 1000
# The root is moved onto /, because a plain chroot may not make the user namespaces that bubblewrap needs.
# Its mounts are private, and last until the tests' end closes the pipe.
HOLD = """
    mount --bind "$0" "$0"; cd "$0"; mount -t proc proc proc; mount --rbind /dev dev; mount --move . /
    echo ready; read _
"""


def output_of(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"exit {done.returncode}\n{done.stdout[-8000:]}{done.stderr[-8000:]}"
    return done.stdout.strip()


class Root:
    """`launcher` is a command of this machine's that everything in the root runs under."""

    def __init__(self, path, launcher=()):
        self.path, self.launcher = Path(path), launcher

    def __truediv__(self, inner):
        return self.path / str(inner).lstrip("/")

    def write(self, inner, text):
        (self / inner).parent.mkdir(parents=True, exist_ok=True)
        (self / inner).write_text(text)

    @functools.cached_property
    def holder(self):
        command = ["unshare", "--mount", "sh", "-ec", HOLD, self.path]
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert holder.stdout.readline() == b"ready\n"
        return holder

    def entering(self, uid=0, gid=0, cwd="/"):
        place = (f"--target={self.holder.pid}", "--mount", f"--wd=/proc/{self.holder.pid}/cwd{cwd}")
        return (*self.launcher, "nsenter", *place, f"--setuid={uid}", f"--setgid={gid}", "--")

    def __call__(self, *command, cwd="/", **variables):
        """The output of a command that its administrator runs."""
        env = {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": "/root",
            "DEBIAN_FRONTEND": "noninteractive",
            "ENVD_ALLOW_HOSTS": "127.0.0.1",
            **{name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")},
            **variables,
        }
        return output_of(*self.entering(cwd=cwd), *command, env=env)


class Resident(Envd):
    """An unprivileged user of a root. `home` and `cwd` are seen from outside it, and `inside` from within."""

    def __init__(self, root, name, binary, mirror, uid=ANN, gid=ANN):
        super().__init__(binary, root / "home" / name, mirror)
        self.inside = Path("/home", name, "home")
        self.entering = root.entering(uid, gid, self.inside.with_name("work"))
        self.env.update(HOME=str(self.inside), ENVD_HOME=str(self.inside / "envd"), ENVD_SANDBOX="auto")
        del self.env["ENVD_SYSROOT"]
        for folder in (self.home, self.cwd):
            os.chown(folder, uid, gid)

    def start(self, *command, **options):
        return super().start(*self.entering, *command, **options)


PROJECT = {
    "README.md": "# A paper\n\n## Installation\n\n    pip install -r requirements.txt jinja2\n\n"
    "## Training\n\n    python train.py\n",
    "requirements.txt": "six==1.16.0\n",
    "train.py": "import jinja2, six\nfrom model import layers\n"
    "print(jinja2.Template('{{ n }} layers').render(n=layers.COUNT), six.__version__)\n",
    "model/__init__.py": "",
    "model/layers.py": "import requests\nCOUNT = 3\n",
}


def whole_project(user):
    """The README's first example. A manifest, a README and an import each name one of its needs."""
    for name, text in PROJECT.items():
        user.write(name, text)
    place = ("--prefix", "paper", "--lock", "paper.lock")
    project = user.json("install", "--python", "3.9", "--cpu", *place)["project"]
    assert {need["strength"] for need in project["needs"]} == {"manifest", "documentation", "code"}
    assert project["command"].endswith(" python train.py") and not project["missing"]
    assert user("run", "--prefix", "paper", "python", "train.py").stdout == "3 layers 1.16.0\n"


def first_day(user):
    """Resolves, installs conda-forge's Python with wheels that hold C, changes that, and runs a project."""
    request = ("requests", "markupsafe", "--python", "3.9", "--cpu")
    planned = versions(user.json("resolve", *request))
    assert {"requests", "urllib3", "markupsafe"} <= planned.keys()
    installed = user("install", *request)
    assert "without the daemon" not in installed.stderr
    assert versions(user.json("list")) == planned
    user("install", "six", "--cpu")
    code = "import markupsafe._speedups, os, requests, six; print(os.getuid(), requests.__version__)"
    assert user("run", "python", "-c", code).stdout.split() == [str(ANN), planned["requests"]]
    assert user.json("doctor")["ok"]
    whole_project(user)
    assert user.json("cache", "gc")["ok"]
    assert user.json("daemon", "status")["pid"]


@contextlib.contextmanager
def serving(keeper, *command):
    """The address of a lab's server, which must stop cleanly."""
    with keeper.start(*command, stderr=subprocess.STDOUT) as server:
        try:
            said = ""
            while not (found := re.search(r" at (https?://[\d.:]+\d)", said)):
                line = server.stdout.readline()
                assert line, said
                said += line
            yield found[1]
        finally:
            server.terminate()
            log = server.communicate()[0]
    assert server.returncode == 0, log
