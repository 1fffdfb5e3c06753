"""The smallest packages that still take every way in which a file gets into a prefix."""

import io
import json
import platform
import tarfile

from support.user import make_wheel

PLACEHOLDER = "/opt/anaconda1anaconda2anaconda3"
ARCHIVE = "!<arch>\n" + " " * 60
SITE = "lib/python3.9/site-packages"
SUBDIR = {"x86_64": "linux-64"}.get(platform.machine(), f"linux-{platform.machine()}")


def make_python(mirror):
    """A conda package that is named python 3.9.1. Its program only prints the prefix that it was given."""
    index = {"name": "python", "version": "3.9.1", "build": "0_cpython", "build_number": 0, "depends": []}
    members = {
        "info/index.json": json.dumps({**index, "subdir": SUBDIR}),
        "info/files": "bin/python\nbin/python3.9\n",
        "info/has_prefix": "bin/python3.9\n",
        "bin/python3.9": f"#!/bin/sh\necho {PLACEHOLDER}\n",
    }
    path = mirror.root / "conda" / SUBDIR / "python-3.9.1-0_cpython.tar.bz2"
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:bz2") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755 if name.startswith("bin/") else 0o644
            archive.addfile(member, io.BytesIO(text.encode()))
        link = tarfile.TarInfo("bin/python")
        link.type, link.linkname = tarfile.SYMTYPE, "python3.9"
        archive.addfile(link)
    return path


def make_app(mirror, version):
    """A file that is copied, a library that is linked and only this version has, and a script."""
    files = {
        "app/__init__.py": f"VERSION = {version}\n",
        f"app/weights{version}.bin": version,
        f"app/libapp{version}.a": ARCHIVE,
        f"app-{version}.dist-info/entry_points.txt": "[console_scripts]\napp = app:main\n",
    }
    return make_wheel(mirror.pypi, "app", version, files=files)
