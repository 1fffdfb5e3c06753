"""Installs releases, each with a Python and dependencies of its time, and lists their names."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from .listing import Listing, dotted, minor_of, numbers
from .settings import CompareError, Package

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / "build/tools/bin"
NEVER_LISTED = r"(^|\.)(_|(tests?|conftest|setup|setupscons)(\.|$))"
# How long packages take to have wheels for a new Python.
PYTHON_DELAY = timedelta(days=270)
UV_NO_SOLUTION = 1


@dataclass(frozen=True)
class Upload:
    version: str
    day: date
    python: str  # the newest that it has a wheel for


def run(*command: str | Path, stdin: str = "", allowed: int = 0, cwd: Path | None = None) -> str:
    """Gives the output, which is empty if the exit status was the `allowed` failure."""
    path = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
    if not shutil.which(command[0], path=path):
        raise CompareError(f"cannot find the program '{command[0]}'")
    variables = {**os.environ, "PATH": path, "MPLBACKEND": "agg", "UV_PYTHON_DOWNLOADS": "never"}
    result = subprocess.run(command, input=stdin, env=variables, cwd=cwd, capture_output=True, text=True)
    if result.returncode not in (0, allowed):
        raise CompareError(f"{' '.join(map(str, command))} failed:\n{result.stderr[-2000:].strip()}")
    return "" if result.returncode else result.stdout


def create_conda(prefix: Path, *specs: str) -> Path:
    channel = ("--override-channels", "--channel=conda-forge")
    run("micromamba", "create", "--yes", "--quiet", "--no-pyc", *channel, "--prefix", prefix, *specs)
    return prefix / "bin/python"


def use_conda_version(listing: Path, prefix: Path, spec: str) -> None:
    """Some of conda-forge's builds have a wrong __version__, such as 0.8.0a0 for torchvision 0.8.2."""
    name = spec.partition("=")[0]
    records = (path.stem.rsplit("-", 2) for path in (prefix / "conda-meta").glob("*.json"))
    version = next(version for each, version, _ in records if each == name)
    listing.write_text(json.dumps({**json.loads(listing.read_text()), "version": version}))


class Releases:
    """The releases of one package. Listings and Pythons are kept in `work` for the next run."""

    def __init__(self, package: Package, work: Path, python_dates: dict[str, date]) -> None:
        self.package = package
        self.work = work
        self.python_dates = python_dates

    def upload(self, specifier: str, resolution: str = "highest") -> Upload | None:
        for python in sorted(self.python_dates, key=numbers, reverse=True):
            lock = run(
                *("uv", "pip", "compile", "-", "--quiet", "--no-deps", "--only-binary=:all:"),
                *("--format=pylock.toml", f"--python={sys.executable}", f"--python-version={python}"),
                f"--resolution={resolution}",
                stdin=self.package.name + specifier,
                allowed=UV_NO_SOLUTION,
            )
            if version := re.search(r'^version = "(.*)"', lock, re.MULTILINE):
                days = re.findall(r"upload-time = (\d{4}-\d\d-\d\d)", lock)
                if not days:
                    raise CompareError(f"the index does not say when {self.package.name} {version[1]} came")
                return Upload(version[1], date.fromisoformat(min(days)), python)
        return None

    def existing_upload(self, specifier: str, resolution: str = "highest") -> Upload:
        upload = self.upload(specifier, resolution)
        if not upload:
            raise CompareError(f"the index has no wheel of {self.package.name}{specifier}")
        return upload

    def first_day(self, minor: str) -> date:
        if self.package.name != "python":
            # The newest Python may have a wheel only in a later patch release.
            return (self.upload(f"=={minor}") or self.existing_upload(f"=={minor}.*", "lowest")).day
        if minor not in self.python_dates:
            raise CompareError(f"release_dates.json has no row for Python {minor}")
        return self.python_dates[minor]

    def are_neighbours(self, old: str, new: str) -> bool:
        """Whether no minor version lies between them, so that `new` is the one that removed a name."""
        major, minor = numbers(old)[:2]
        if numbers(new)[:2] == (major + 1, 0):
            return not self.upload(f"=={major}.{minor + 1}.*")
        return numbers(new)[:2] == (major, minor + 1)

    def python(self, version: str) -> Path:
        prefix = self.work / f"python-{version}"
        if not (prefix / "bin/python").exists():
            create_conda(prefix, f"python={version}")
        return prefix / "bin/python"

    def install_wheels(self, version: str, folder: Path) -> Path:
        upload = self.existing_upload(f"=={version}.*" if version == minor_of(version) else f"=={version}")
        known = sorted(
            (each for each in self.python_dates if numbers(each) <= numbers(upload.python)), key=numbers
        )
        settled = [each for each in known if self.python_dates[each] + PYTHON_DELAY <= upload.day]
        for each in known[max(len(settled) - 1, 0) :]:
            python = self.python(each)
            try:
                run(
                    *("uv", "pip", "install", "--quiet", "--python", python, "--target", folder),
                    *("--only-binary=:all:", f"--exclude-newer={upload.day + timedelta(days=7)}"),
                    *(f"{self.package.name}=={upload.version}", *self.package.needs),
                )
                break
            except CompareError:
                if each == known[-1]:
                    raise
        return python

    def install(self, version: str, folder: Path) -> Path:
        """Gives the Python that has the release, given `folder` on its path."""
        if self.package.name == "python":
            return self.python(version)
        if self.package.conda:
            return create_conda(folder / "conda", *(spec.format(version) for spec in self.package.conda))
        return self.install_wheels(version, folder)

    def listing(self, release: str, earlier: list[Listing], asked: list[str]) -> Listing:
        """`release` is a version, or VERSION=PYTHON for one that is installed already."""
        version, _, python = release.partition("=")
        kept = self.work / f"{self.package.name}-{version}.json"
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=self.work) as name:
                folder = Path(name)
                request = {
                    "path": [str(folder / "site")],
                    "top": self.package.top,
                    "lenders": self.package.all_lenders,
                    "depth": self.package.depth,
                    "unlisted": "|".join([NEVER_LISTED, *(f"^({each})$" for each in self.package.unlisted)]),
                    "modules": sorted({module for each in earlier for module in each.modules}),
                    "names": sorted({dotted(name) for each in earlier for name in each.names}.union(asked)),
                }
                (folder / "request.json").write_text(json.dumps(request))
                # Without -S, setuptools would stand in for Python's own distutils.
                # -B leaves a given Python as it is.
                options = "-I" + ("" if self.package.top else "S") + ("B" if python else "")
                program = Path(python).absolute() if python else self.install(version, folder / "site")
                run(program, options, HERE / "list_names.py", "request.json", "listing.json", cwd=folder)
                if self.package.conda and not python:
                    use_conda_version(folder / "listing.json", program.parents[1], self.package.conda[0])
                found = Listing.read(folder / "listing.json").version
                if not f"{found}.".startswith(f"{version}."):
                    raise CompareError(f"{program} has {self.package.name} {found}, not {version}")
                (folder / "listing.json").rename(kept)
        return Listing.read(kept)
