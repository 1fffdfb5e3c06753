"""A PEP 517 backend that only reports the metadata that an sdist holds, and so runs none of its code."""

import email
import sys
from pathlib import Path


def _requirements(info):
    """Older setuptools left them out of PKG-INFO. Its requires.txt has sections of `[extra:marker]`."""
    if listed := info.get_all("Requires-Dist"):
        return listed
    paths = [*Path().glob("*.egg-info/requires.txt"), *Path().glob("*/*.egg-info/requires.txt")]
    requirements, extra, marker = [], "", ""
    for line in paths[0].read_text().splitlines() if paths else []:
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
        elif line.strip() and not extra:
            requirements.append(f"{line}; {marker}" if marker else line)
    return requirements


def prepare_metadata_for_build_wheel(metadata_directory, config_settings=None):
    info = email.message_from_bytes(Path("PKG-INFO").read_bytes())
    name, version = info["Name"], info["Version"]
    folder = Path(metadata_directory, f"{name.replace('-', '_')}-{version}.dist-info")
    folder.mkdir()
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Dist: {requirement}" for requirement in _requirements(info)]
    (folder / "METADATA").write_text("\n".join(lines) + "\n")
    return folder.name


# What pip asks setuptools for when a project has only a setup.py.
__legacy__ = sys.modules[__name__]
