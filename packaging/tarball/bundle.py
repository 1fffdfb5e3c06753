"""bundle.py TREE CONDA-PREFIX CJSON-SOURCE SONAME...

Copies into an installed tree the libraries that envd loads, and the terms that they come under.
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

# A package that is under one of these often carries only its own addition to it.
GNU_LICENCES = ("GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3")
PUBLIC_DOMAIN = "blessing"


def needed_by(binary: Path) -> list[str]:
    headers = subprocess.check_output(["objdump", "-p", str(binary)]).decode()
    return re.findall(r"NEEDED +(\S+)", headers)


def closure(sonames: Iterable[str], folder: Path, found: set[str]) -> set[str]:
    """What the folder lacks is glibc's, and comes from the machine."""
    for soname in sonames:
        if soname not in found and (folder / soname).exists():
            found.add(soname)
            closure(needed_by(folder / soname), folder, found)
    return found


def copy_terms(package: dict[str, Any], target: Path) -> None:
    """The recipe names the exact source, by address and hash, and holds the patches to it."""
    unpacked = Path(package["extracted_package_dir"])
    shutil.copytree(unpacked / "info/recipe", target / "recipe")
    for folder in ("info/licenses", "share/licenses"):
        if (unpacked / folder).is_dir():
            shutil.copytree(unpacked / folder, target / "licenses")
            return
    if package["license"] != PUBLIC_DOMAIN:
        sys.exit(f"error: {package['name']} comes with no text of its licence")


def main(tree: Path, prefix: Path, cjson: Path, delayed: list[str]) -> None:
    libraries, terms = tree / "lib/envd", tree / "share/doc/envd/third-party"
    sonames = closure(needed_by(tree / "bin/envd") + delayed, prefix / "lib", set())
    libraries.mkdir(parents=True)
    (terms / "cjson").mkdir(parents=True)
    shutil.copy(cjson / "LICENSE", terms / "cjson")
    for name in GNU_LICENCES:
        shutil.copy(Path("/usr/share/common-licenses", name), terms)

    cjson_version = (cjson / "debian/changelog").read_text("utf-8").split()[1].strip("()")
    rows = [f"| cjson | {cjson_version} (Debian) | MIT | inside bin/envd |"]
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text("utf-8"))
        own = sorted(soname for soname in sonames if f"lib/{soname}" in package["files"])
        if own:
            copy_terms(package, terms / package["name"])
            rows.append("| {name} | {version} ({build}) | {license} | {0} |".format(" ".join(own), **package))
        for soname in own:
            shutil.copy(prefix / "lib" / soname, libraries)
            sonames.remove(soname)
    if sonames:
        sys.exit(f"error: no package owns {min(sonames)}")
    introduction = Path(__file__).with_name("third-party.md").read_text("utf-8")
    (terms / "README.md").write_text(introduction + "\n".join(rows) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
