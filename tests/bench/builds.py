#!/usr/bin/env python3
"""Compiling real extensions against their own setup.py, and the flagship install against an earlier envd.

setup.py runs in an activated environment that has envd's own compilers, so both have the same toolchain,
flags and cores. Needs Debian's nginx-light and time. Exits 1 if a goal is missed.
"""

import argparse
import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(1, str(TESTS))

import timing  # noqa: E402
from peers import open_bench  # noqa: E402

from mirrorlib import fill  # noqa: E402
from support.user import A5000, unpack  # noqa: E402

# The last commit whose builds had neither light headers nor a cache of objects.
EARLIER_COMMIT = "8628edd"
DCN = "DCNv2-0.4"
EXTENSIONS = (DCN, "spatial_correlation_sampler-0.5.0", "inplace-abn-1.1.0", "torch_spline_conv-1.2.2")
# One of each kind: the bindings, plain C++ and CUDA.
EDITED = ("src/vision.cpp", "src/cpu/dcn_v2_cpu.cpp", "src/cuda/dcn_v2_cuda.cu")
FILES, CUDA_FILES = 5, 3
A100 = ("--gpu", "A100", "--driver", "470.82")
FIRST_BUILD, REBUILD, FLAGSHIP = 0.7, 1.1, 0.7
SERIALS = itertools.count()


class Builder:
    """Builds for one environment, which has torch 1.11 and compilers."""

    def __init__(self, bench):
        self.bench, self.user, self.home = bench, bench.user, bench.folder / "builder"
        self.envd("install", "torch==1.11", "setuptools-scm", "--compilers", "always", *A5000)

    def envd(self, *words):
        return self.bench.envd(self.home, *words)

    def forget_builds(self):
        for folder in ("builds", "cache/objects"):
            shutil.rmtree(self.home / folder, ignore_errors=True)

    def clone(self, name):
        parent = self.bench.folder / f"clone-{next(SERIALS)}"
        unpack(self.bench.folder / f"site/pypi/{name}.tar.gz", parent)
        return parent / name

    def in_place(self, tree, gpu=A5000):
        return self.envd("build", "--inplace", tree, *gpu).seconds

    def editable(self, tree):
        return self.envd("install", "-e", f"dcn-edited @ {tree}", *A5000).seconds

    def setup_py(self, tree):
        script = '. "$1/bin/activate" && cd "$2" && python setup.py build_ext --inplace >&2'
        # With no GPU, a script would leave out its CUDA files. envd's builds have the same stand-in.
        gpu = {
            "PYTHONPATH": str(self.bench.prefix / ".envd/toolchain/shims/site"),
            "ENVD_CAPABILITIES": "8.6",
        }
        jobs = {"MAX_JOBS": str(len(os.sched_getaffinity(0)))}
        return self.bench.run("bash", "-c", script, "bash", self.bench.prefix, tree, **gpu, **jobs).seconds

    def compiled(self):
        """How many of DCNv2's files the last command compiled."""
        said = (self.bench.folder / "stderr").read_text()
        counts = re.search(r"compiled (\d+) of \d+ files", said)
        return int(counts[1]) if counts else FILES * bool(re.search("^building ", said, re.M))


def modules(tree):
    return {path.relative_to(tree) for path in tree.rglob("*.so") if "build" not in path.parts}


def first_builds(builder, rounds, names):
    totals = {"envd": [0], "setup.py": [0]}
    for name in names:
        made = []

        def turn(build, name=name, made=made):
            tree = builder.clone(name)
            builder.forget_builds()
            seconds = build(tree)
            made.append(modules(tree))
            return seconds

        turns = {"envd": lambda: turn(builder.in_place), "setup.py": lambda: turn(builder.setup_py)}
        medians = timing.print_medians(f"First build of {name}", "s", timing.alternate(turns, rounds, 0))
        assert made[0] and all(each == made[0] for each in made), made
        print(f"  envd / setup.py: {medians['envd'] / medians['setup.py']:.3g}")
        for contestant, seconds in medians.items():
            totals[contestant][0] += seconds
    return timing.hold("First builds, together", totals, FIRST_BUILD)


def rebuilds(builder, rounds):
    builds = {"in place": builder.in_place, "editable": builder.editable, "setup.py": builder.setup_py}
    trees = {name: builder.clone(DCN) for name in builds}
    for name, build in builds.items():
        build(trees[name])

    def turn(name, file):
        with (trees[name] / file).open("a") as source:
            source.write(f"\nint edit_{next(SERIALS)} = 1;\n")
        seconds = builds[name](trees[name])
        assert name == "setup.py" or builder.compiled() == 1
        return seconds

    met = True
    for file in EDITED:
        turns = {name: lambda name=name, file=file: turn(name, file) for name in builds}
        medians = timing.print_medians(f"After an edit of {file}", "s", timing.alternate(turns, rounds, 0))
        for name in ("in place", "editable"):
            met &= timing.at_most(f"{name} / setup.py", medians[name] / medians["setup.py"], REBUILD)
    return met


def reuse(builder):
    print("Files of DCNv2 that are compiled after a first build in place")
    builder.forget_builds()
    first = builder.in_place(builder.clone(DCN))
    met = True
    for title, build, most in (
        ("a second clone, in place", builder.in_place, 0),
        ("a third, for an A100", lambda tree: builder.in_place(tree, A100), CUDA_FILES),
    ):
        share = build(builder.clone(DCN)) / first
        met &= timing.at_most(f"{title}, in {share:.2f} of the time", builder.compiled(), most)
    print("The same, after a first editable")
    builder.forget_builds()
    first = builder.editable(builder.clone(DCN))
    renamed = builder.clone(DCN).rename(builder.bench.folder / "another-name")
    share = builder.editable(renamed) / first
    return met & timing.at_most(f"a second clone, in {share:.2f} of the time", builder.compiled(), 0)


def build_earlier(folder):
    source, build = folder / "earlier", folder / "earlier/build"
    source.mkdir()
    archive = subprocess.check_output(["git", "-C", TESTS.parent, "archive", EARLIER_COMMIT])
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    timing.seconds("cmake", "-S", source, "-B", build, "-G", "Ninja", "-DENVD_TESTS=OFF")
    timing.seconds("cmake", "--build", build, "--target", "envd")
    return build / "envd"


def flagship(bench, rounds, earlier):
    def install(binary):
        words = ("install", "torch==1.11", "dcn_v2", *A5000, "--no-daemon", "--prefix", bench.prefix)
        return bench.cold(lambda cache: bench.run(binary, *words, ENVD_HOME=str(cache)))

    turns = {
        "envd": install(bench.user.binary),
        "earlier envd": install(earlier or build_earlier(bench.folder)),
    }
    met = timing.hold("Cold install of torch 1.11 with DCNv2", timing.alternate(turns, rounds, 0), FLAGSHIP)
    bench.clear(bench.cache)
    return met


def main():
    parts = ("flagship", "first", "rebuild", "reuse")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="may be repeated")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--extension", choices=EXTENSIONS, action="append", help="for the first builds")
    parser.add_argument("--earlier", type=Path, help=f"envd at {EARLIER_COMMIT}; it is built if not given")
    arguments = parser.parse_args()
    chosen, rounds = set(arguments.only or parts), arguments.rounds
    timing.describe_machine()
    met = True
    with open_bench("flagship", "extensions") as bench:
        shutil.copytree(fill() / "debian", bench.folder / "site/debian", copy_function=os.symlink)
        if "flagship" in chosen:
            met &= flagship(bench, rounds, arguments.earlier and arguments.earlier.resolve())
        builder = Builder(bench) if chosen - {"flagship"} else None
        if "first" in chosen:
            met &= first_builds(builder, rounds, arguments.extension or EXTENSIONS)
        if "rebuild" in chosen:
            met &= rebuilds(builder, rounds)
        if "reuse" in chosen:
            met &= reuse(builder)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
