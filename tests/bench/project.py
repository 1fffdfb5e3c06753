#!/usr/bin/env python3
"""Reading a large project, against CPython's parser, and installing again in one that has not changed.

The projects are generated. Needs Debian's nginx-light and time. Exits 1 if a goal is missed.
"""

import argparse
import itertools
import statistics
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(1, str(TESTS))

import generated_project  # noqa: E402
import timing  # noqa: E402
from peers import open_bench  # noqa: E402

from support.user import A5000, Envd, versions  # noqa: E402

FILES = 5000
MOST_SECONDS_TO_READ = 5
ABOUT_TEN = 13
MOST_SECONDS_TO_REPEAT = 0.2
SERIALS = itertools.count()
PARSE_ALL = """
import ast, pathlib, sys
paths = list(pathlib.Path().rglob("*.py"))
assert len(paths) == int(sys.argv[1])
for path in paths:
    ast.parse(path.read_bytes())
"""


def readers(bench, count):
    """A turn of envd's and one of CPython's, on a new project of this many files."""
    user = Envd(bench.user.binary, bench.folder / f"read-{count}", bench.site)
    lines = generated_project.write(user.cwd, count, ("torch", "numpy"), rare="yaml")
    print(f"{count:,} files have {lines:,} lines")
    resolve = ("resolve", "--stack", *A5000, "--no-daemon")
    needs = {need["name"] for need in user.json(*resolve)["project"]["needs"]}
    assert needs >= {"torch", "numpy", "pyyaml"}, needs

    def envd():
        # A new home each turn, so that nothing is remembered of the project.
        variables = {**user.env, "ENVD_HOME": str(user.home / f"envd-{next(SERIALS)}")}
        return timing.run(user.binary, *resolve, "--quiet", cwd=user.cwd, env=variables)

    return envd, lambda: timing.run(sys.executable, "-I", "-c", PARSE_ALL, count, cwd=user.cwd)


def reading(bench, rounds):
    turns = {count: readers(bench, count) for count in (10 * FILES, FILES)}
    costs = timing.alternate({f"{count:,}": envd for count, (envd, _) in turns.items()}, rounds, warm_up=0)
    met = timing.hold("Ten times the files, read by resolve --stack", costs, ABOUT_TEN)
    usual = statistics.median(cost.seconds for cost in costs[f"{FILES:,}"])
    met &= timing.at_most(f"seconds for {FILES:,}", usual, MOST_SECONDS_TO_READ)
    for count, (envd, cpython) in turns.items():
        # CPython takes minutes over the larger project.
        costs = timing.alternate({"envd": envd, "ast.parse": cpython}, rounds if count == FILES else 1, 0)
        times = {name: [cost.seconds for cost in each] for name, each in costs.items()}
        timing.compare(f"Reading {count:,} files", "s", times)
    return met


def repeating(bench, rounds):
    user = bench.user
    generated_project.write(user.cwd, FILES, ("requests", "six"), rare="jinja2")
    install = ("install", *A5000)
    assert versions(user.json(*install)).keys() >= {"requests", "six", "jinja2"}
    assert user.execute(user.cwd / ".venv/bin/python", "-B", "train.py").stdout == "training lab\n"
    assert not user.json(*install)["changed"]

    def timed(*more):
        return lambda: timing.seconds(user.binary, *install, "--quiet", *more, cwd=user.cwd, env=user.env)

    figures = timing.alternate({"envd": timed(), "--no-daemon": timed("--no-daemon")}, rounds)
    medians = timing.print_medians(
        f"Installing again in an unchanged project of {FILES:,} files", "s", figures
    )
    return timing.at_most("seconds", medians["envd"], MOST_SECONDS_TO_REPEAT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of reading; installing has ten times as many")
    parser.add_argument("--only", choices=("reading", "repeating"))
    arguments = parser.parse_args()
    timing.describe_machine()
    met = True
    with open_bench("quick") as bench:
        try:
            if arguments.only != "repeating":
                met &= reading(bench, arguments.rounds)
            if arguments.only != "reading":
                met &= repeating(bench, 10 * arguments.rounds)
        finally:
            bench.user.close()
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
