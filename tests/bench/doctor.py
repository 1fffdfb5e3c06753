#!/usr/bin/env python3
"""Times `envd doctor` on a large environment, beside cuobjdump listing the same files' GPU code.

With no --prefix it installs conda-forge's torch 1.11 and, to pass 6 GB, NVIDIA's wheels of cuDNN and cuBLAS.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(1, str(TESTS))

from timing import alternate, compare, describe_machine, seconds  # noqa: E402

from mirrorlib import Mirror  # noqa: E402
from support.user import A5000, Envd  # noqa: E402

MOST_SECONDS = 2


def gigabytes(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*")) / 1e9


def measure(user, prefix, cuobjdump, rounds):
    doctor = ("doctor", "--no-daemon", "--no-run", "--prefix", prefix, *A5000)
    result = user.json(*doctor)
    files = [row["file"] for row in result["binaries"] if row["cubins"] or row["ptx"]]
    print(f"{gigabytes(prefix):.1f} GB: {result['binaries_read']} binaries, {len(files)} with GPU code")
    figures = alternate(
        {
            "envd doctor": lambda: seconds(user.binary, *doctor, "--quiet", env=user.env),
            "cuobjdump": lambda: sum(
                seconds(cuobjdump, "-lelf", "-lptx", file, stderr=subprocess.DEVNULL) for file in files
            ),
        },
        rounds,
    )
    compare("All of doctor's checks, against cuobjdump's lists of the GPU code; warm", "s", figures)
    met = statistics.median(figures["envd doctor"]) < MOST_SECONDS
    print(f"  goal: under {MOST_SECONDS} s; {'met' if met else 'MISSED'}")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, help="a healthy environment of CUDA 11 to measure instead")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    binary = Path(os.environ.get("ENVD_BUILD", TESTS.parent / "build")).resolve() / "envd"
    root = Path(os.environ.get("ENVD_TEST_MIRROR", "/var/tmp/envd-mirror"))
    toolkit = next(root.rglob("nvidia-cuda-toolkit_*.deb"), None)
    if not toolkit:
        sys.exit("error: the mirror has no cuobjdump; run 'tests/mirror fill flagship wheels'")
    with tempfile.TemporaryDirectory(prefix="envd-bench-", dir="/var/tmp") as folder, Mirror(root) as mirror:
        user = Envd(binary, folder, mirror)
        subprocess.run(["dpkg-deb", "-x", toolkit, folder], check=True)
        if not options.prefix:
            user("install", "torch==1.11", "nvidia-cudnn-cu11==8.5.0.96", "--no-daemon", "--no-run", *A5000)
        describe_machine()
        prefix = (options.prefix or user.cwd / ".venv").resolve()
        return 0 if measure(user, prefix, Path(folder, "usr/bin/cuobjdump"), options.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
