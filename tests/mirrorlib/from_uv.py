"""Versions and upload times, through `uv pip compile`. uv only resolves; pip fetches the files."""

import shutil
import sys
from dataclasses import dataclass
from datetime import timezone
from pathlib import Path
from urllib.parse import unquote, urlsplit

import tomllib

from .clients import FillError, run

# Where tests/run installs the pinned uv.
TOOLS = Path(__file__).resolve().parents[2] / "build/tools/bin"
# uv exits with 2 on any other failure, such as an index that is down.
NO_SOLUTION = 1
# Wheels are taken for glibc 2.28, unless a part names a later one.
GLIBC_MINOR = 28


@dataclass(frozen=True)
class Release:
    """One version of a project. Its files map their names to RFC 3339 times, or to None."""

    name: str
    version: str
    wheels: dict
    sdist: dict

    @property
    def pin(self):
        return f"{self.name}=={self.version}"


def _times(files):
    times = {}
    for file in files:
        name, time = unquote(urlsplit(file["url"]).path.rpartition("/")[2]), file.get("upload-time")
        times[name] = time and time.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    return times


def resolve(scratch, python, requirements, *options, variables=None, glibc=GLIBC_MINOR):
    """The releases that uv chooses, each with the wheels that suit this Python on x86-64 Linux."""
    (scratch / "requirements.in").write_text("\n".join(requirements))
    command = [
        *(shutil.which("uv", path=TOOLS) or "uv", "pip", "compile", "requirements.in", "--quiet"),
        *(
            "--format=pylock.toml",
            f"--python-version={python}",
            f"--python-platform=x86_64-manylinux_2_{glibc}",
        ),
        # The stand-in backend's answers must stay out of the user's own cache.
        *(f"--cache-dir={scratch / 'uv'}", "--no-build-isolation"),
        *(f"--python={sys.executable}", "--no-python-downloads"),
    ]
    lock = tomllib.loads(run([*command, *options], variables, cwd=scratch))
    return [
        Release(
            package["name"],
            package["version"],
            _times(package.get("wheels", [])),
            _times([package["sdist"]] if "sdist" in package else []),
        )
        for package in lock.get("packages", [])
    ]


def next_with_a_wheel(scratch, python, release):
    """The nearest release from this one on that has a wheel for this Python at any date, or None."""
    options = ("--no-deps", "--only-binary=:all:", "--resolution=lowest")
    try:
        return resolve(scratch, python, [f"{release.name}>={release.version}"], *options)[0]
    except FillError as error:
        if error.status != NO_SOLUTION:
            raise
    return None
