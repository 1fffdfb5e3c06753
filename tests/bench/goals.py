#!/usr/bin/env python3
"""The main goals for installing and resolving, in about 8 minutes on two cores. Exits 1 if one is missed."""

import subprocess
import sys
from pathlib import Path

COMMANDS = (
    ("install.py", "warm", "cold", "cold_current", "conda"),
    ("nothing.py",),
    ("resolve.py", "--only", "python_index"),
)


def main():
    folder = Path(__file__).resolve().parent
    statuses = [subprocess.call([sys.executable, folder / name, *words]) for name, *words in COMMANDS]
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
