"""Each bridge on a new release, against the old release itself. bridge_probes/probing.py explains probes."""

import dataclasses
import functools
import json
import math
import os
import re
import shutil
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from support.bridges import MATRICES, bridge_rows, install_bridges
from support.releases import Environments, Release

PROBES = Path(__file__).with_name("bridge_probes")
ROWS = bridge_rows()
# By the type of an array. Whole numbers, text, shapes and types must be equal.
SINGLE_TOLERANCE, DOUBLE_TOLERANCE = 2e-5, 1e-9

RELEASES = {
    "torch-1.1": Release("3.7", conda="pytorch-cpu=1.1.0 libblas=*=*openblas"),
    "torch-1.4": Release(
        "3.7", "torch==1.4.0 torchvision==0.5.0 numpy==1.17.5 pillow==9.5.0 six setuptools ninja"
    ),
    "torch-1.5": Release("3.7", "torch==1.5.0 torchvision==0.6.0 numpy==1.17.5 pillow==9.5.0"),
    "torch-1.7": Release(
        "3.7", "torchvision==0.8.2 pillow==9.5.0", conda="pytorch=1.7.1=cpu* typing_extensions"
    ),
    "torch-1.12": Release("3.9", conda="pytorch=1.12.0=cpu*"),
    "torch-1.13": Release("3.9", mirrored="torch==1.13.1 torchvision==0.14.1 numpy==1.26.4"),
    "torch-2.7": Release(
        "3.11", "pillow==11.3.0 ninja", conda="pytorch=2.7.1=cpu_generic* torchvision=0.22.0=cpu*"
    ),
    "torch-2.16": Release("3.11", "torchvision==0.29.2 pillow==13.0.0", "torch==2.16.0 numpy==2.4.6 ninja"),
    "torchvision-0.4": Release("3.7", "torch==1.4.0 torchvision==0.4.0 numpy==1.17.5 pillow==6.2.2 six"),
    "python-3.7": Release(
        "3.7", "numpy==1.17.5 pillow==9.5.0 scipy==1.2.3 scikit-image==0.15.0 setuptools==59.5.0"
    ),
    "python-3.9": Release("3.9", "numpy==1.23.5 pillow==10.0.1 scipy==1.9.3 scikit-image==0.18.3"),
    "python-3.14": Release("3.14", "numpy==2.5.5 pillow==13.0.0 scipy==1.17.1 scikit-image==0.26.0"),
}
LONG = {"torch-1.1", "torch-1.5", "torch-1.7", "torch-1.12", "torch-2.7", "python-3.9"}
# The releases on which a bridge is tried, if its row applies to them. The newest comes first.
NEW_TORCHES = ("torch-2.16", "torch-2.7", "torch-1.13", "torch-1.12")
NEW_OTHERS = ("python-3.14", "python-3.9")
# The releases whose results a bridge must give. Those of Python and of the other libraries are python-3.7's.
OLD_TORCHES = {
    "torch-accumulate": ["torch-1.4", "torch-1.13"],
    "torch-ddp-sync-params": ["torch-1.4", "torch-1.7"],
    "torch-extension-import": ["torch-1.4"],
    "torch-fft": ["torch-1.4", "torch-1.7"],
    "torch-jit": ["torch-1.13"],
    "torch-legacy-function": ["torch-1.4", "torch-1.1"],
    "torch-linear-with-bias": ["torch-1.7"],
    "torch-local-rank": ["torch-1.4", "torch-1.13"],
    "torch-parallel": ["torch-1.13"],
    "torch-qr-cholesky": ["torch-1.13", "torch-1.7"],
    "torch-scheduler-verbose": ["torch-1.13"],
    "torch-six": ["torch-1.4", "torch-1.7"],
    "torch-solve": ["torch-1.4", "torch-1.7"],
    "torch-solvers": ["torch-1.4", "torch-1.7"],
    "torch-stft": ["torch-1.4", "torch-1.7", "torch-1.13"],
    "torch-symeig": ["torch-1.7", "torch-1.13"],
    "torch-sync-batch-norm": ["torch-1.4", "torch-1.7"],
    "torch-zero-gradients": ["torch-1.4", "torch-1.7"],
    "torchvision-empty-tensor": ["torch-1.4", "torch-1.5", "torchvision-0.4"],
    "torchvision-functional-tensor": ["torch-1.13"],
    "torchvision-image-size": ["torch-1.7"],
    "torchvision-model-urls": ["torch-1.13"],
    "torchvision-scale": ["torch-1.4", "torch-1.7"],
}
# No release has what this restores. It needs a build of DCNv2, and is tested with that.
TESTED_ELSEWHERE = {"dcn-v2-ffi"}
PROBED = [path.stem.removeprefix("probe_").replace("_", "-") for path in sorted(PROBES.glob("probe_*.py"))]


def is_of_torch(row):
    return row["package"] in ("torch", "torchvision")


def is_only_requirements(row):
    return not row.get("modules") and not row.get("aliases")


def old_releases(name):
    return OLD_TORCHES[name] if is_of_torch(ROWS[name]) else ["python-3.7"]


def new_releases(name):
    row = ROWS[name]
    labels = NEW_TORCHES if is_of_torch(row) else NEW_OTHERS
    versions = {label: RELEASES[label].version_of(row["package"]) for label in labels}
    return [
        label for label, version in versions.items() if version and version in SpecifierSet(row["versions"])
    ]


def case(*values, is_long):
    return pytest.param(*values, marks=[pytest.mark.long] if is_long else [])


class Runs:
    """What the probes gave. All those of one release run in one process, at the first question."""

    def __init__(self, environments, folder):
        self.environments = environments
        self.folder = folder
        self.count = 0
        self.probes = functools.cache(self._probes)

    def _run(self, release, bridges, program, *arguments):
        self.count += 1
        folder = self.folder / str(self.count)
        install_bridges(folder, bridges)
        path = folder if bridges else None
        self.environments.run(
            release, self.folder / "probes" / program, folder / "result", *arguments, path=path
        )
        return json.loads((folder / "result").read_text())

    def _probes(self, release, names, is_bridged):
        return self._run(release, names if is_bridged else (), "probing.py", *names)

    def without_bridge(self, label, name):
        names = tuple(each for each in PROBED if label in old_releases(each) + new_releases(each))
        return self.probes(RELEASES[label], names, False)[name]

    def with_bridge(self, label, name):
        release, row = RELEASES[label], ROWS[name]
        if is_only_requirements(row):
            wheels = " ".join(row["requires"])
            return self.probes(dataclasses.replace(release, wheels=wheels), (name,), False)[name]
        names = tuple(
            each for each in PROBED if label in new_releases(each) and not is_only_requirements(ROWS[each])
        )
        return self.probes(release, names, True)[name]

    def aliases(self, release, name, is_bridged):
        aliases = json.dumps(ROWS[name]["aliases"])
        return self._run(release, [name] if is_bridged else [], "compare_aliases.py", aliases)


@pytest.fixture(scope="module")
def runs(mirror_root, tmp_path_factory):
    """ENVD_TEST_RELEASES names a folder that keeps the environments from one run to the next."""
    folder = tmp_path_factory.mktemp("bridges")
    shutil.copytree(PROBES, folder / "probes")
    yield Runs(Environments(os.environ.get("ENVD_TEST_RELEASES", folder / "releases"), mirror_root), folder)
    shutil.rmtree(folder)


def differences(old, new, place="", tolerance=DOUBLE_TOLERANCE):
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        if re.search("float32|complex64", str(old.get("dtype"))):
            tolerance = SINGLE_TOLERANCE
        for key in old:
            yield from differences(old[key], new[key], f"{place}.{key}", tolerance)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            yield from differences(*pair, f"{place}[{index}]", tolerance)
    elif isinstance(old, float) and isinstance(new, float):
        if repr(old) != repr(new) and not math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance):
            yield f"{place}: {old} became {new}"
    elif type(old) is not type(new) or old != new:
        yield f"{place}: {str(old)[-900:]} became {str(new)[-900:]}"


def functions(results, prefix):
    return {
        name: result for name, result in results.items() if name.startswith(prefix) and "absent" not in result
    }


def assert_same(expected, results):
    for name, result in expected.items():
        assert "value" in result, result["error"]
        assert "value" in results[name], results[name]["error"]
    found = list(differences(expected, {name: results[name] for name in expected}))
    assert not found, "\n".join([f"{len(found)} differences", *found[:: len(found) // 12 + 1]])


def test_every_row_with_code_has_a_probe():
    with_code = {name for name, row in ROWS.items() if row.get("modules") or row.get("requires")}
    assert with_code - set(PROBED) == TESTED_ELSEWHERE
    assert [name for name in PROBED if not new_releases(name)] == []
    files = {path.stem.replace("_", "-") for path in (MATRICES / "bridges").glob("*.py")}
    assert files == {name for name, row in ROWS.items() if row.get("modules")}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        case(name, old, new, is_long={old, new} & LONG)
        for name in PROBED
        for old in old_releases(name)
        for new in new_releases(name)
    ],
)
def test_a_bridge_gives_the_old_results(runs, name, old, new):
    expected = functions(runs.without_bridge(old, name), "old_")
    assert expected
    assert_same(expected, runs.with_bridge(new, name))


@pytest.mark.parametrize(
    ("name", "new"), [case(name, new, is_long=new in LONG) for name in PROBED for new in new_releases(name)]
)
def test_a_bridge_is_needed_and_changes_nothing_that_worked(runs, name, new):
    bare = runs.without_bridge(new, name)
    failed = ["error" in result for result in functions(bare, "old_").values()]
    # A release in between may have kept some of the names.
    assert failed and (all(failed) if new == new_releases(name)[0] else any(failed))
    assert_same(functions(bare, "unchanged_"), runs.with_bridge(new, name))


# The Pythons that other tests need anyway, each with the date from which libraries had wheels for it.
PYTHONS = {"3.7": "2018-12", "3.9": "2021-04", "3.11": "2023-04", "3.14": "2026-04"}
ALIASED = [name for name, row in ROWS.items() if row.get("aliases")]


def neighbours(row):
    """The last release with a row's old names and the first without, which its source names."""
    package, *versions = re.fullmatch(r"(\S+) (\S+) and (\S+)", row["source"]).groups()
    if package == "python":
        return [Release(version.rpartition(".")[0]) for version in versions]
    python = [python for python, date in PYTHONS.items() if date <= row["date"]][-1]
    if package == "torch":
        # conda-forge's builds for the CPU are far smaller than PyPI's, but each is for few Pythons.
        present = {release.version_of("torch"): release for release in RELEASES.values() if release.mirrored}
        return [present.get(version) or Release("3", conda=f"pytorch={version}=cpu*") for version in versions]
    return [Release(python, f"{package}=={version}") for version in versions]


def is_slow(row):
    is_small = row["package"] in ("python", "numpy", "pillow")
    return not is_small or any(release.python not in PYTHONS for release in neighbours(row))


@pytest.mark.parametrize("name", [case(name, is_long=is_slow(ROWS[name])) for name in ALIASED])
def test_aliases_on_both_sides_of_their_removal(runs, name):
    old, new = neighbours(ROWS[name])
    before, bare, bridged = (
        runs.aliases(old, name, False),
        runs.aliases(new, name, False),
        runs.aliases(new, name, True),
    )
    every = ROWS[name]["aliases"]
    assert bare["relations"] == dict.fromkeys(every, "absent")
    assert bridged["relations"] == dict.fromkeys(every, "same")
    # A module that was renamed may not have had its new name yet, so it is compared by what it holds.
    for place, relation in before["relations"].items():
        if place in before["modules"]:
            assert relation != "absent"
            assert set(before["modules"][place]["defined"]) <= set(bridged["modules"][place]["all"]), place
        else:
            assert relation == "same", place


@pytest.mark.parametrize("name", [name for name in ALIASED if set(new_releases(name)) - LONG])
def test_aliases_on_the_newest_release(runs, name):
    """A name that has come back with another meaning, such as numpy.bool, keeps that."""
    release = RELEASES[new_releases(name)[0]]
    bare = runs.aliases(release, name, False)["relations"]
    expected = {place: "same" if relation == "absent" else relation for place, relation in bare.items()}
    assert runs.aliases(release, name, True)["relations"] == expected
