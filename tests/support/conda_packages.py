"""Small conda packages, written into a mirror's channel."""

import io
import json
import tarfile

from support.tiny_packages import PLACEHOLDER, SUBDIR


def make_conda(mirror, name, version, depends=(), *, build="h0_0", constrains=(), files=None):
    """By default it holds one program, which prints the package's name and version."""
    files = files or {f"bin/{name}": f"#!/bin/sh\necho {name} {version}\n"}
    index = {"name": name, "version": version, "build": build, "build_number": 0, "subdir": SUBDIR}
    patched = {"prefix_placeholder": PLACEHOLDER, "file_mode": "text"}
    paths = [{"_path": path, **(patched if PLACEHOLDER in text else {})} for path, text in files.items()]
    members = {
        "info/index.json": json.dumps({**index, "depends": list(depends), "constrains": list(constrains)}),
        "info/paths.json": json.dumps({"paths": paths}),
        **files,
    }
    path = mirror.root / "conda" / SUBDIR / f"{name}-{version}-{build}.tar.bz2"
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:bz2") as archive:
        for member, text in members.items():
            info = tarfile.TarInfo(member)
            info.size, info.mode = len(text.encode()), 0o755 if member.startswith("bin/") else 0o644
            archive.addfile(info, io.BytesIO(text.encode()))
    return path
