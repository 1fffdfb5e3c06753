"""Runs the driver that links packages into a prefix, and other programs in the same bare environment."""

import hashlib
import os
import subprocess
import sys

VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
SITE = f"lib/python{VERSION}/site-packages"
CLEAN = {"PATH": "/usr/bin:/bin", "PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "LANG": "C.UTF-8"}


def run(*command, status=0, **variables):
    done = subprocess.run(
        [str(word) for word in command], env={**CLEAN, **variables}, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


class Driver:
    def __init__(self, program, home, root):
        self.program, self.home, self.root = program, home, root

    def wheels(self, *stems):
        return [next((self.root / "pypi").glob(f"{stem}-*any.whl")) for stem in stems]

    def command(self, prefix, paths, python=(VERSION, sys.executable), mirror=None, hashed=True):
        words = [self.program, self.home, prefix, *python]
        for path in paths:
            name, version = (path.name.split("-") if path.suffix == ".whl" else path.name.rsplit("-", 2))[:2]
            url = f"{mirror.url}/{path.relative_to(self.root)}" if mirror else path.as_uri()
            digest = hashlib.sha256(path.read_bytes()).hexdigest() if hashed else ""
            words += [name, version, url, digest, str(path.stat().st_size)]
        return words

    def install(self, *arguments, status=0, **options):
        return run(*self.command(*arguments, **options), status=status)
