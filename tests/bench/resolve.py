#!/usr/bin/env python3
"""Resolving, against uv and micromamba. Both sides read one index from nginx, and neither has a lock.

Needs the mirror's `projects` and `flagship` sets, micromamba, and Debian's nginx-light and zstd.
Exits 1 if a goal is missed.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(1, str(TESTS))

import generated  # noqa: E402
import timing  # noqa: E402
from serving import user_of_index  # noqa: E402

from mirrorlib import clients, default_root, dists, from_conda, from_pip, sets  # noqa: E402
from support.user import A5000, versions  # noqa: E402

UV = Path(sys.executable).with_name("uv")
# The three bounds send both solvers back through the releases of fastapi, transformers and numba.
REQUIREMENTS = """fastapi transformers numba pydantic<=1.10.27 tokenizers<=0.20.3 llvmlite<=0.43.0
    jupyter pandas scikit-learn uvicorn sympy networkx hatchling setuptools-scm docutils httpx2
    opentelemetry-api pysocks yacs tensorboardx cycler pyparsing shellingham tomlkit pytz flit-core
    editables cuda-bindings triton ninja wheel nvidia-nvtx nvidia-cufile""".split()
TORCH_SPECS = ("pytorch=1.11.0=cuda112py39*", "python=3.9")
CONDA_HOST = {"CONDA_OVERRIDE_CUDA": "11.4", "CONDA_OVERRIDE_GLIBC": "2.28", "MAMBA_USE_SHARDS": "false"}
REAL_CHANNEL_RECORDS = 1_000_000


def real_wheels(parts, python):
    """The wheels of a set that this Python can use, by project."""
    pins = {pin for part in parts if isinstance(part, from_pip.Wheels) for pin in part.pins.split()}
    projects = {}
    for path in sorted((default_root() / "pypi").glob("*.whl")):
        name, version = dists.name_and_version(path)
        if f"{name}=={version}" in pins and not re.search(rf"-(?!{python})cp3\d+-cp", path.name):
            projects.setdefault(name, []).append(path)
    return projects


def contestant(user, *command):
    return lambda: timing.seconds(*command, cwd=user.cwd, env=user.env, stderr=subprocess.DEVNULL)


def python_index(user, arguments):
    wheels = real_wheels(sets.PROJECTS, "cp311")
    files = {name: generated.project_with_history(user.site, name, wheels[name]) for name in wheels}
    user.write("requirements.txt", "\n".join(REQUIREMENTS))
    user.env["UV_CACHE_DIR"] = str(user.home / "uv")
    envd = (user.binary, "resolve", "-r", "requirements.txt", "--python", "3.11", "--cpu")
    uv = (
        UV,
        "pip",
        "compile",
        "requirements.txt",
        "--python",
        "3.11",
        "--index-url",
        user.env["ENVD_INDEX_URL"],
    )

    chosen = versions(user.json(*envd[1:]))
    tried = len([path for path in user.requests() if path.endswith(".metadata")])
    theirs = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", user.execute(*uv).stdout))
    assert chosen == theirs, set(chosen.items()) ^ set(theirs.items())
    assert tried > len(chosen) + 50, "too little backtracking"
    print(f"{len(chosen)} packages out of {sum(files[name] for name in chosen)} files, as uv chooses them")
    print(f"  envd read the metadata of {tried} versions")

    before = user.requests()
    contestants = {"envd": contestant(user, *envd), "uv": contestant(user, *uv)}
    met = timing.hold("A warm resolve", timing.alternate(contestants, arguments.rounds * 5), 0.5)
    assert user.requests() == before, "a warm resolve asked the index"

    def cold(name, cache):
        shutil.rmtree(cache)
        return contestants[name]()

    caches = {"envd": user.home / "envd/cache", "uv": user.home / "uv"}
    figures = timing.alternate({name: lambda n=name: cold(n, caches[n]) for name in caches}, arguments.rounds)
    timing.compare("The same with empty caches", "s", figures)
    return met


def real_channel(folder):
    """What micromamba fetches of conda-forge's index, by subdir."""
    variables = {"MAMBA_ROOT_PREFIX": str(folder), "CONDA_PKGS_DIRS": str(folder / "pkgs"), **CONDA_HOST}
    clients.run([*from_conda.CREATE, "--dry-run", *TORCH_SPECS], variables)
    contents = [json.loads(path.read_bytes()) for path in folder.glob("pkgs/cache/????????.json")]
    return {each["info"]["subdir"]: {**each["packages"], **each["packages.conda"]} for each in contents}


def conda_channel(user, arguments):
    subdirs = real_channel(user.home / "upstream")
    real = sum(map(len, subdirs.values()))
    factor = max(round((REAL_CHANNEL_RECORDS / real) ** 0.5), 1)
    total = sum(
        generated.write_subdir(user.site / "conda" / name, generated.padded(records, factor, factor))
        for name, records in subdirs.items()
    )
    for name, wheels in real_wheels(sets.FLAGSHIP, "cp39").items():
        if name != "torch":
            generated.project_with_history(user.site, name, wheels)
    user.env.update(CONDA_HOST, MAMBA_ROOT_PREFIX=str(user.home / "mamba"))
    envd = (user.binary, "resolve", "torch==1.11.0", "--python", "3.9", *A5000, "--glibc", "2.28")
    plan = user.json(*envd[1:])
    chosen = {p["name"]: p["version"] for p in plan["packages"] if p["source"] == "conda-forge"}
    # Left alone, micromamba takes a runtime that is newer than the driver.
    specs = (*TORCH_SPECS, f"cudatoolkit={plan['stack']['cuda_runtime']}")
    micromamba = (shutil.which("micromamba"), "create", "--dry-run", "--json", "--name", "bench", "--no-rc")
    micromamba += ("--override-channels", "--channel", user.env["ENVD_CONDA_CHANNEL"], *specs)

    links = json.loads(user.execute(*micromamba).stdout)["actions"]["LINK"]
    theirs = {link["name"].replace("pytorch", "torch"): link["version"] for link in links}
    assert chosen.items() <= theirs.items(), chosen.items() - theirs.items()
    print(f"A channel of {total} records, {real} of them real")
    print(f"  envd takes {len(chosen)} packages from it, as micromamba chooses them")

    before = user.requests()
    contestants = {"envd": contestant(user, *envd), "micromamba": contestant(user, *micromamba)}
    met = timing.hold("A warm solve of torch 1.11", timing.alternate(contestants, arguments.rounds), 0.2)
    assert user.requests() == before, "a warm solve asked the channel"
    return met


def main():
    benchmarks = {each.__name__: each for each in (python_index, conda_channel)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=benchmarks)
    arguments = parser.parse_args()
    timing.describe_machine()
    met = True
    for benchmark in [benchmarks[arguments.only]] if arguments.only else benchmarks.values():
        with user_of_index() as user:
            met &= benchmark(user, arguments)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
