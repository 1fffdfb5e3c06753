#!/usr/bin/env python3
"""Ten times the usual size should cost about ten times the time, in under 500 MB. All input is generated.

Needs Debian's nginx-light, time and zstd. Exits 1 if a goal is missed.
"""

import argparse
import itertools
import shutil
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(1, str(TESTS))

import generated  # noqa: E402
import timing  # noqa: E402
from serving import user_of_index  # noqa: E402

from support.user import versions  # noqa: E402

ABOUT_TEN = 13
MOST_MEGABYTES = 500
SERIALS = itertools.count()


def cost(user, *words, cold=False):
    """A cold turn has a new home, since removing the old one would keep the disk busy."""
    if cold:
        user.env["ENVD_HOME"] = str(user.home / f"envd-{next(SERIALS)}")
    return timing.run(user.binary, *words, "--cpu", "--no-daemon", "--quiet", cwd=user.cwd, env=user.env)


def packages(user, count):
    chosen = generated.projects(user.site, count)
    user.write("requirements.txt", "\n".join(chosen))
    request = ("-r", "requirements.txt", "--python", "/usr/bin/python3")
    assert versions(user.json("install", *request, "--cpu", "--no-daemon")) == chosen
    assert user.python(f"from project_{count - 1}.module_0 import VALUE; print(VALUE[0])") == str(count - 1)

    def install(cold):
        name = f"prefix-{next(SERIALS)}"
        return cost(user, "install", *request, "--prefix", name, "--lock", f"{name}.lock", cold=cold)

    return {
        "packages resolved, warm": lambda: cost(user, "resolve", *request, "--lock", "none.lock"),
        "packages resolved against their lock": lambda: cost(user, "resolve", *request),
        "packages installed again, with nothing to do": lambda: cost(user, "install", *request),
        "packages installed, warm": lambda: install(cold=False),
        "packages installed, cold": lambda: install(cold=True),
    }


def records(user, count):
    assert generated.write_subdir(user.site / "conda/linux-64", generated.libraries(count)) == count
    generated.write_subdir(user.site / "conda/noarch", [])
    generated.projects(user.site, 2)
    request = ("resolve", "project-0", "--python", "3.9")
    plan = user.json(*request, "--cpu", "--no-daemon")
    assert sum(package["source"] == "conda-forge" for package in plan["packages"]) == count // 2500
    return {
        "records of a channel, solved warm": lambda: cost(user, *request),
        "records of a channel, read cold": lambda: cost(user, *request, cold=True),
    }


def tenfold(prepare, usual, parent, rounds):
    met = True
    print(f"In {parent}")
    with user_of_index(parent) as small, user_of_index(parent) as large:
        turns = {f"{size:,}": prepare(user, size) for user, size in ((large, 10 * usual), (small, usual))}
        for work in turns[f"{usual:,}"]:
            figures = timing.alternate({size: turns[size][work] for size in turns}, rounds, warm_up=0)
            met &= timing.hold(f"Ten times the {work}", figures, ABOUT_TEN)
            peak = max(each.megabytes for costs in figures.values() for each in costs)
            met &= timing.at_most("MB", peak, MOST_MEGABYTES)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    timing.describe_machine()
    # A disk's cost for each small file would hide what grows faster, and removing them can take minutes.
    in_memory = "/dev/shm" if shutil.disk_usage("/dev/shm").free > 2e9 else "/var/tmp"
    met = tenfold(packages, 200, in_memory, arguments.rounds)
    met &= tenfold(records, 100_000, "/var/tmp", arguments.rounds)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
