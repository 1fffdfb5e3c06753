"""What the GPU suite needs besides the checkout, on a machine with no network: envd and some packages."""

import os
import shutil
import subprocess
from pathlib import Path

from support.dcn_on_cpu import ROOT, SOURCE

KIT = ROOT / "build/gpu-kit"
MIRROR = Path(os.environ.get("ENVD_TEST_MIRROR", "/var/tmp/envd-mirror")) / "pypi"
TARBALL = "envd-*.tar.gz"
# DCNv2's source, and the tools of its build.
PACKAGES = (SOURCE["file"], "setuptools-*.whl", "wheel-*.whl", "packaging-*.whl", "ninja-*.whl")
HOW_TO_PACK = f"'tests/run gpu --pack', on a machine with a network, makes {KIT.relative_to(ROOT)} to bring"


class Missing(Exception):
    pass


def copy_packages(places, folder):
    """Each place is a file or a folder, and the first that has a package supplies it."""
    lacking = []
    for pattern in PACKAGES:
        offers = (place.glob(pattern) if place.is_dir() else [place] for place in places if place.exists())
        files = next(filter(None, ([path for path in offer if path.match(pattern)] for offer in offers)), [])
        lacking += [] if files else [pattern]
        for path in files:
            shutil.copy(path, folder)
    if lacking:
        raise Missing(f"there is no {', '.join(lacking)} in {' or '.join(map(str, places))}")


def pack(places, most_mebibytes):
    """The tarball's envd is taken since it has its libraries, and runs on any glibc from 2.17."""
    shutil.rmtree(KIT, ignore_errors=True)
    KIT.mkdir(parents=True)
    try:
        copy_packages(places, KIT)
    except Missing as error:
        raise Missing(f"{error}; 'tests/mirror fill flagship' fetches them") from None
    built = subprocess.run([ROOT / "packaging/tarball/build"], stdout=subprocess.PIPE, text=True)
    if built.returncode:
        raise Missing("packaging/tarball/build made no tarball")
    shutil.copy(built.stdout.strip(), KIT)
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    checkout = [ROOT / name for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")]
    kit, own = (
        sum(path.stat().st_size for path in paths if path.is_file()) / (1 << 20)
        for paths in (KIT.iterdir(), checkout)
    )
    print(f"bring {KIT.relative_to(ROOT)} ({kit:.1f} MiB) with the checkout ({own:.1f} MiB)")
    if kit + own > most_mebibytes:
        raise Missing(f"together they are over the {most_mebibytes} MiB of --most-mib")
