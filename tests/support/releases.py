"""Environments that hold real releases, old and new, made by micromamba and uv.

They are not put into the mirror, where they would change what envd chooses in other tests.
"""

import hashlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from mirrorlib.clients import run
from mirrorlib.from_uv import TOOLS


@dataclass(frozen=True)
class Release:
    python: str
    wheels: str = ""  # from the index
    mirrored: str = ""  # from the mirror, which has the large ones already
    conda: str = ""

    def version_of(self, package):
        """The version that is asked for, or None."""
        pins = f"python={self.python} {self.mirrored} {self.conda.replace('pytorch', 'torch')} {self.wheels}"
        return dict(re.findall(r"([\w-]+)==?([\d.]*\d)", pins)).get(package)


class Environments:
    """Makes each environment at its first use, and uses those that are in the folder already."""

    def __init__(self, folder, mirror_root):
        self.folder = Path(folder)
        self.mirror_root = mirror_root

    def _once(self, name, make):
        prefix = self.folder / f"{name.split()[0]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
        if not (prefix / "READY").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            make(prefix)
            (prefix / "READY").touch()
        return prefix

    def _conda(self, specs):
        def make(prefix):
            command = ["micromamba", "create", "--yes", "--override-channels", "-c", "conda-forge"]
            variables = {
                "MAMBA_ROOT_PREFIX": str(self.folder / "mamba"),
                "MAMBA_ADD_PIP_AS_PYTHON_DEPENDENCY": "false",
            }
            run([*command, "--no-pyc", "--prefix", prefix, *specs.split()], variables)

        return self._once(specs, make)

    def prefix(self, release):
        def make(prefix):
            base = self._conda(f"python={release.python} {release.conda}".strip())
            inherit = ["--system-site-packages"] if release.conda else []
            run([base / "bin/python", "-m", "venv", "--without-pip", *inherit, prefix])
            install = [shutil.which("uv", path=TOOLS) or "uv", "pip", "install", "--only-binary=:all:"]
            install += [f"--cache-dir={self.folder / 'uv'}", f"--python={prefix}/bin/python"]
            if release.mirrored:
                run(
                    [
                        *install,
                        "--no-index",
                        f"--find-links={self.mirror_root}/pypi",
                        *release.mirrored.split(),
                    ]
                )
            # Beside a torch that is named, torchvision must not bring the one of its own choice.
            pins = release.wheels.split()
            alone = [pin for pin in pins if pin.startswith("torchvision") and release.version_of("torch")]
            if others := [pin for pin in pins if pin not in alone]:
                run([*install, *others])
            if alone:
                run([*install, "--no-deps", *alone])

        return self._once(f"venv {release}", make)

    def run(self, release, *arguments, path=None):
        """Runs the release's Python, with `path` as its PYTHONPATH."""
        programs = self.prefix(release) / "bin"
        variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        variables.update(PATH=f"{programs}:{os.environ['PATH']}", OMP_NUM_THREADS="1", LC_ALL="C.UTF-8")
        variables.update({"PYTHONPATH": str(path)} if path else {})
        subprocess.run([programs / "python", *arguments], env=variables, check=True, timeout=900)
