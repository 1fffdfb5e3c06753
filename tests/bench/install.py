#!/usr/bin/env python3
"""Installing, against uv and micromamba. Needs what peers.py does, and 20 GB. Exits 1 if a goal is missed."""

import argparse
import hashlib
import json
import mmap
import random
import shutil
import sys
import zipfile
from functools import partial
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(1, str(TESTS))

import timing  # noqa: E402
from peers import CURRENT_TORCH, OLD_TORCH, Request, open_bench  # noqa: E402

from support.user import A5000, make_wheel, record_row  # noqa: E402

MEMORY_GOAL_MB = 150


def hold_memory(costs):
    return timing.at_most("envd's peak in MB", max(cost.megabytes for cost in costs), MEMORY_GOAL_MB)


def against_uv(bench, request, turn, rounds, warm_up):
    """Returns the installs' costs, and their times up to the end of the first `import torch`."""

    def measure(name, install):
        return turn(name, partial(install, request)), bench.first_import()

    installs = {"envd": bench.envd_wheels, "uv": bench.uv_wheels}
    turns = timing.alternate({n: partial(measure, n, installs[n]) for n in installs}, rounds, warm_up)
    return (
        {name: [cost for cost, _ in each] for name, each in turns.items()},
        {name: [cost.seconds + wait for cost, wait in each] for name, each in turns.items()},
    )


def cold(bench, rounds, request=OLD_TORCH):
    lock = bench.folder / "cold.lock"
    python = request.python or bench.python
    bench.user("resolve", *request.wanted, *request.host, "--python", python, "--no-daemon", "-o", lock)
    for each in json.loads(lock.read_text())["packages"]:
        if each["source"] == "pypi":
            read_ahead(bench.folder / "site/pypi" / Path(each["path"]).name)
    lock.unlink()
    costs, imported = against_uv(bench, request, lambda _, install: bench.cold(install)(), rounds, 0)
    met = [timing.hold(f"Cold install of {request.title}", costs, 0.7), hold_memory(costs["envd"])]
    timing.hold("The same turns, until `import torch` has returned", imported, None)
    return all(met)


def cold_current(bench, rounds):
    return cold(bench, rounds, CURRENT_TORCH)


def warm(bench, rounds, request=OLD_TORCH):
    def turn(name, install):
        bench.clear()
        return install(bench.folder / f"{name}-cache")

    bench.clear(bench.cache)
    costs, imported = against_uv(bench, request, turn, 2 * rounds + 1, 1)
    bench.clear(*(bench.folder / f"{name}-cache" for name in costs))
    met = [
        timing.hold(f"Warm install of {request.title} into a new prefix", costs, 1.0),
        hold_memory(costs["envd"]),
        timing.hold("The same turns, until `import torch` has returned", imported, 0.7),
    ]
    return all(met)


def warm_current(bench, rounds):
    return warm(bench, rounds, CURRENT_TORCH)


def conda(bench, rounds):
    """Both are given the list of files. envd also installs the few wheels that the set needs."""
    lock, listing = bench.folder / "conda.lock", bench.folder / "explicit.txt"
    bench.user("resolve", "torch==1.11", *A5000, "--no-daemon", "-o", lock)
    packages = [each for each in json.loads(lock.read_text())["packages"] if each["source"] == "conda-forge"]
    urls = [f"{bench.site.url}/conda/{each['path']}#sha256:{each['sha256']}" for each in packages]
    listing.write_text("\n".join(["@EXPLICIT", *urls, ""]))
    create = ("create", "--yes", "--no-rc", "--no-pyc", "--prefix", bench.prefix, "--file", listing)
    contestants = {
        "envd": bench.cold(lambda cache: bench.envd(cache, "sync", "--lock", lock)),
        "micromamba": bench.cold(lambda cache: bench.run("micromamba", *create, "--root-prefix", cache)),
    }
    for each in packages:
        read_ahead(bench.folder / "site/conda" / each["path"])
    figures = timing.alternate(contestants, max(1, rounds // 3), warm_up=0)
    met = timing.hold(f"Cold install of conda-forge's torch 1.11, {len(urls)} packages", figures, 0.6)
    return hold_memory(figures["envd"]) and met


def read_ahead(path):
    with path.open("rb") as file:
        while file.read(1 << 20):
            pass


def touch_memory(size):
    """A virtual machine's host takes back most idle memory, so only large work would wait to get it again."""
    mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


def make_large_wheel(folder, name, files, megabytes):
    """Small modules and one library. Deflate at level 0 costs nothing to make, and keeps the wheel large."""
    path, chunk, rows = make_wheel(folder, name, "1"), random.randbytes(1 << 20), []
    with zipfile.ZipFile(path) as plain:
        *metadata, (record, _) = [(member, plain.read(member)) for member in plain.namelist()]

    def add(member, pieces, level=1):
        sha256, wheel.compresslevel = hashlib.sha256(), level
        with wheel.open(member, "w", force_zip64=len(pieces) > 1) as file:
            for piece in pieces:
                file.write(piece)
                sha256.update(piece)
        rows.append(record_row(member, sha256, sum(map(len, pieces))))

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        add(f"{name}_data/library.so", [chunk] * megabytes, level=0)
        for number in range(files):
            add(f"{name}_data/{number // 100}/m{number}.py", [b"X = %d\n" % number * 100])
        for member, data in metadata:
            add(member, [data])
        wheel.writestr(record, "\n".join([*rows, f"{record},,", ""]))
    return path


def scale(bench, rounds):
    folder = bench.folder / "site/large"
    wheels = {
        "ten times": make_large_wheel(folder, "large", 100_000, 4200),
        "a tenth": make_large_wheel(folder, "small", 10_000, 420),
    }

    def install(wheel, cache):
        url = f"{bench.site.url}/large/{wheel.name}"
        return bench.envd(cache, "install", url, "--cpu", "--python", bench.python)

    def uv(wheel, cache):
        return bench.uv_wheels(Request(wheel.name, (f"{bench.site.url}/large/{wheel.name}",), ()), cache)

    def turn(work, wheel):
        """Only the large wheel outgrows the kernel's buffers, so the wait for the disk is timed too."""
        bench.clear(bench.cache)
        read_ahead(wheel)
        touch_memory(2 * wheel.stat().st_size)
        return work(wheel, bench.cache), timing.seconds("sync")

    contestants = {name: partial(turn, install, wheel) for name, wheel in wheels.items()}
    contestants |= {f"uv, {name}": partial(turn, uv, wheel) for name, wheel in wheels.items()}
    turns = timing.alternate(contestants, rounds, warm_up=0)
    shutil.rmtree(folder)
    figures = {name: [cost for cost, _ in each] for name, each in turns.items()}
    synced = {name: [cost.seconds + wait for cost, wait in each] for name, each in turns.items()}
    met = [
        timing.hold("Cold install of a wheel of 4.4 GB and 100,000 files, and of a tenth", figures, 12),
        hold_memory(figures["ten times"]),
        timing.hold("The same turns, until all is on the disk", synced, 12),
    ]
    return all(met)


ROWS = {row.__name__: row for row in (warm, warm_current, cold, cold_current, conda, scale)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; else all")
    parser.add_argument("--rounds", type=int, default=3, help="conda has a third as many, warm over twice")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)}")
    timing.describe_machine()
    with open_bench("quick", "wheels", "current", "flagship") as bench:
        met = [ROWS[row](bench, arguments.rounds) for row in arguments.rows or ROWS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
