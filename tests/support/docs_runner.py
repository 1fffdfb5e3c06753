"""A user's folder in which the commands of a page can be run as they are written."""

import contextlib
import re
import socket
import subprocess
from pathlib import Path

from support.fake_torch import PipVenv, torch_files
from support.lab import Lab, eventually
from support.small_projects import NATIVE_PROJECT
from support.user import A5000, gpu_library, make_wheel

PROJECT = """[project]
name = "mine"
version = "1"
optional-dependencies.dev = ["idna"]
[tool.setuptools]
packages = []
"""
COMMIT = "git init -q && git add . && git -c user.name=T -c user.email=t@envd.test commit -qm x && git tag v2"
THREE_CUDAS = """\
| NVIDIA-SMI 535.104.05    Driver Version: 535.104.05    CUDA Version: 12.2 |
|   0  NVIDIA RTX A5000    Off  | 00000000:01:00.0 Off |                Off |

Cuda compilation tools, release 11.8, V11.8.89
PyTorch version: 1.11.0+cu102
RuntimeError: CUDA error: no kernel image is available for execution on the device
"""


def says(expected, output):
    pieces = [re.escape(" ".join(piece.split())) for piece in expected.split("...")]
    return re.fullmatch(".*".join(pieces), " ".join(output.split()))


class PageRunner(contextlib.ExitStack):
    """It starts with six installed. A file or a server is made when a command first names it."""

    def __init__(self, user, mirror, own_mirror, markdown):
        super().__init__()
        self.user, self.mirror, self.own_mirror, self.markdown = user, mirror, own_mirror, markdown
        self.user.env["PATH"] = f"{Path(user.binary).parent}:{user.env['PATH']}"
        self.stand_ins = {"packaging/quickstart": "envd", "/srv/envd": "served"}
        self.preparations = {
            "": lambda _: user("install", "six", "--cpu"),
            r"requirements\.txt": lambda name: user.write(name, "jinja2\n"),
            r"train\.py": lambda name: user.write(name, "import six\n"),
            r"report\.txt": lambda name: user.write(name, THREE_CUDAS),
            r"node1\.json": lambda name: self._host(name, *A5000),
            r"node2\.json": lambda name: self._host(name, "--gpu", "V100", "--driver", "525.60"),
            r"lab-ops\.json": self._recipe,
            r"_ext\S+\.so": lambda name: (user.cwd / name).write_bytes(gpu_library(user.home, 86)),
            r"torch-\S+\.whl": self._torch_wheel,
            r"~/miniconda3/envs/work": lambda name: PipVenv(user, user.home / name[2:]).add_torch(),
            r"--prefix venv": lambda _: PipVenv(user, "venv"),
            r"--inplace": lambda _: self._extension(user.cwd / "ops"),
            r"'\.\[dev\]'": lambda _: user.write("pyproject.toml", PROJECT),
            r"https://example\.org/lab/kernels": self._repository,
            r"https://cache\.lab:8642|http://gpu01:8642": self._lab,
            r"0\.0\.0\.0:8642": self._address,
        }

    def _host(self, name, *options):
        self.user.write(name, self.user("detect", "--json", *options).stdout)

    def _recipe(self, name):
        self.user.write(name, re.search(r"```json\n(\{\n.*?)```", self.markdown, re.DOTALL)[1])
        self.user.write("lab-ops/lab_ops.py", "")

    def _torch_wheel(self, name):
        _, version, tag = name.removesuffix(".whl").split("-", 2)
        make_wheel(self.user.cwd, "torch", version, tag=tag, files=torch_files(version, "12.6"))

    def _extension(self, folder):
        for name, text in NATIVE_PROJECT.items():
            self.user.write(folder / name, text)

    def _repository(self, address):
        self._extension(folder := self.own_mirror.root / "git/kernels")
        subprocess.run(COMMIT, shell=True, cwd=folder, check=True)
        self.stand_ins[address] = f"{self.own_mirror.url}/git/kernels"

    def _lab(self, address):
        lab = self.enter_context(Lab(Path(self.user.binary).parent, self.user.home / "lab", self.mirror))
        self.user.write("token.txt", lab.add_token("ann"))
        self.stand_ins.update({address: lab.url, "--key KEY": f"--key {lab.key}"})

    def _address(self, address):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            free = f"127.0.0.1:{probe.getsockname()[1]}"
        self.stand_ins.update({address: free, "gpu01:8642": free, "'/srv/envd'": "'...served'"})

    def _adapted(self, text):
        for written in sorted(self.stand_ins, key=len, reverse=True):
            text = text.replace(written, self.stand_ins[written])
        return text

    def _serve(self, command):
        """Leaves the server running, and returns what it says at its start."""
        log = self.user.home / "server.log"
        with log.open("w") as output:
            server = self.user.start("bash", "-c", f"exec {command}", stdout=output, stderr=output)
        self.callback(server.wait)
        self.callback(server.terminate)
        eventually(lambda: server.poll() is not None or " --key " in log.read_text(), "the server start")
        return server.poll() or 0, log.read_text()

    def _run(self, command, shows_stderr):
        stderr = subprocess.STDOUT if shows_stderr else None
        process = self.user.start("bash", "-ec", command, stderr=stderr)
        output, _ = process.communicate()
        return process.returncode, output

    def perform(self, shown):
        assert all(step[0] in ("envd", "packaging/quickstart") for step in shown.steps), (
            f"{shown}\nThis is neither marked nor claimed, and only envd is run here."
        )
        for pattern in list(self.preparations):
            if named := re.search(pattern, shown.text):
                self.preparations.pop(pattern)(named[0])
        command = self._adapted(shown.text)
        assert not re.search(
            r"[\s='\"](/|\.\./)|://(?!127\.0\.0\.1)|--listen.(?!127\.0\.0\.1)|\$", command
        ), f"{shown}\nThis names something outside the test's folder, for which there is no stand-in."
        is_server = " --listen " in command
        status, output = self._serve(command) if is_server else self._run(command, shown.shows_stderr)
        # A refusal is right only where the page shows it, but the report has a cause to be found.
        may_fail = shown.output or command.startswith("envd diagnose ")
        assert status == 0 or status == 1 and may_fail, f"{shown}\nexit {status}\n{output}"
        assert not shown.output or says(self._adapted(shown.output), output), (
            f"{shown}\nThis prints something else:\n{output}"
        )
