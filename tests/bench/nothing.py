#!/usr/bin/env python3
"""An install and a sync with nothing to do, against uv's. envd has its daemon, as it does by default.

Exits 1 if the goal is missed.
"""

import argparse
import shutil
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(1, str(TESTS))

import timing  # noqa: E402
from peers import OLD_TORCH, open_bench  # noqa: E402

from support.user import A5000  # noqa: E402

GOAL = 1.0
UV = shutil.which("uv")
SETS = {"torch 1.13.1 with its CUDA wheels": OLD_TORCH.wanted, "requests": ("requests==2.32.5", "pip==25.2")}


def measure(bench, title, wanted, rounds):
    user, theirs = bench.user, bench.folder / "uv-prefix"
    bench.clear(theirs)
    place = ("--quiet", "--prefix", bench.prefix, *A5000)
    install = ("install", *wanted, "--python", bench.python, *place)
    common = ("--quiet", "--no-config", "--cache-dir", bench.cache)
    uv_place = (*common, "--default-index", f"{bench.site.url}/simple", "--python", theirs)
    user(*install)
    bench.run("uv", "venv", *common, "--python", bench.python, theirs)
    bench.run("uv", "pip", "install", *uv_place, *wanted)
    pins = user.write("pins.txt", user.execute(UV, "pip", "freeze", "--python", theirs).stdout)
    assert not user.json(*install)["changed"] and not user.json("sync", *place)["changed"]
    files = sum(not path.is_dir() for path in bench.prefix.rglob("*"))

    def timed(*command):
        return lambda: timing.seconds(*command, cwd=user.cwd, env=user.env)

    met = True
    for verb, ours, uv_words in (("install", install, wanted), ("sync", ("sync", *place), [pins])):
        contestants = {
            "envd": timed(user.binary, *ours),
            "uv": timed(UV, "pip", verb, *uv_place, *uv_words),
        }
        figures = timing.alternate(contestants, rounds, warm_up=3)
        met &= timing.hold(f"Nothing to {verb}: {title}, {files} files", figures, GOAL)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50)
    rounds = parser.parse_args().rounds
    timing.describe_machine()
    with open_bench("quick", "wheels") as bench:
        try:
            met = [measure(bench, title, wanted, rounds) for title, wanted in SETS.items()]
        finally:
            bench.user.close()
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
