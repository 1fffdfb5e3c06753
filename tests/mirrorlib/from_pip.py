"""Wheels and sdists, through `pip download`, with the upload times that uv reports."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from . import dists, from_uv
from .clients import run
from .files import publish

# The usual build backends. An sdist that names another cannot be fetched.
BACKENDS = ("setuptools.build_meta", "flit_core.buildapi", "hatchling.build", "poetry.core.masonry.api")


def _stand_in_backends(scratch):
    """The variables under which pip and uv read an sdist's metadata without running its code."""
    folder = scratch / "backends"
    for name in BACKENDS:
        module = folder / f"{name.replace('.', '/')}.py"
        module.parent.mkdir(parents=True, exist_ok=True)
        for package in module.relative_to(folder).parents[:-1]:
            (folder / package / "__init__.py").touch()
        module.write_bytes(Path(__file__).with_name("pkg_info_backend.py").read_bytes())
    return {"PYTHONPATH": str(folder)}


def _download(root, scratch, releases, options, variables=None):
    # A machine's own wheel folder may hold local builds; the mirror is to hold the index's files.
    variables = {"PIP_FIND_LINKS": "", "TMPDIR": str(scratch), **(variables or {})}
    command = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check", "--no-cache-dir"]
    pins = [release.pin for release in releases]
    # uv has judged the Python already, and unlike pip it passes over upper bounds.
    command += ["--no-deps", "--ignore-requires-python", "--dest", scratch / "out"]
    run([*command, *options, *pins], variables)
    times = {name: time for each in releases for name, time in {**each.wheels, **each.sdist}.items()}
    for path in sorted((scratch / "out").iterdir()):
        target = root / "pypi" / path.name
        if times.get(path.name):
            dists.keep_upload_time(target, times[path.name])
        if target.exists():  # a running server keeps its ETags
            path.unlink()
        else:
            publish(path, target)
        dists.describe(target)
        yield target


def _download_wheels(root, scratch, python, releases, glibc=from_uv.GLIBC_MINOR):
    # pip widens only the legacy names to older glibc versions, so the rest are spelled out.
    tags = [f"manylinux_2_{minor}" for minor in range(glibc, 4, -1)] + ["manylinux2014"]
    platforms = [f"--platform={tag}_x86_64" for tag in tags]
    options = ["--only-binary=:all:", f"--python-version={python}", *platforms]
    return _download(root, scratch, releases, options)


def _download_sdists(root, scratch, releases):
    """pip keeps an sdist only once a backend has named it, so a stand-in answers from its PKG-INFO."""
    options = ["--no-binary=:all:", "--use-pep517", "--no-build-isolation"]
    return _download(root, scratch, releases, options, _stand_in_backends(scratch))


@dataclass(frozen=True)
class Wheels:
    """Exact pins, dependencies included: pip would judge markers by the interpreter that runs it."""

    python: str
    pins: str
    glibc: int = field(default=from_uv.GLIBC_MINOR, repr=False)

    def fetch(self, root, scratch):
        releases = from_uv.resolve(scratch, self.python, self.pins.split(), "--no-deps", glibc=self.glibc)
        return _download_wheels(root, scratch, self.python, releases, self.glibc)


@dataclass(frozen=True)
class Sdists:
    """Exact pins, as source."""

    pins: str

    def fetch(self, root, scratch):
        python = f"{sys.version_info.major}.{sys.version_info.minor}"
        return _download_sdists(
            root, scratch, from_uv.resolve(scratch, python, self.pins.split(), "--no-deps")
        )


@dataclass(frozen=True)
class Closure:
    """Requirements and all that they need, at the newest versions of a date, or else of today.

    A version with no wheel for this Python comes as an sdist. The nearest later version that has a wheel
    comes too, with its own needs as of the day of that wheel, so that a resolver has both to choose from.
    The projects in `without` are left out, with whatever only they need.
    """

    python: str
    requirements: str
    as_of: str = ""
    without: str = ""
    dependencies: bool = True

    def _resolve(self, scratch, requirements, as_of):
        (scratch / "without.txt").write_text("\n".join(self.without.split()))
        options = ["--excludes=without.txt"]
        if as_of:
            options.append(f"--exclude-newer={as_of}T23:59:59Z")
        if not self.dependencies:
            options.append("--no-deps")
        variables = _stand_in_backends(scratch)
        return from_uv.resolve(scratch, self.python, requirements, *options, variables=variables)

    def releases(self, scratch):
        found, pending = {}, [(self.requirements.split(), self.as_of)]
        while pending:
            requirements, as_of = pending.pop()
            for release in self._resolve(scratch, requirements, as_of):
                key = (release.pin, bool(release.wheels))
                if key in found:
                    continue
                found[key] = release
                if not release.wheels and (later := from_uv.next_with_a_wheel(scratch, self.python, release)):
                    day = min((time[:10] for time in later.wheels.values() if time), default="")
                    pending.append(([later.pin], as_of and max(as_of, day)))
        return list(found.values())

    def fetch(self, root, scratch):
        lacking = []
        for release in self.releases(scratch):
            paths = [root / "pypi" / name for name in release.wheels or release.sdist]
            present = [path for path in paths if dists.upload_time(path) and path.is_file()]
            yield from present
            if not present:
                lacking.append(release)
        while lacking:
            # pip takes one version of a project at a time.
            batch = list({release.name: release for release in lacking}.values())
            lacking = [release for release in lacking if release not in batch]
            if wheels := [release for release in batch if release.wheels]:
                yield from _download_wheels(root, scratch, self.python, wheels)
            if sdists := [release for release in batch if not release.wheels]:
                yield from _download_sdists(root, scratch, sdists)
