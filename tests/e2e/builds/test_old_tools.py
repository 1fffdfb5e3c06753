"""Sources that fail with today's build tools, and what else chooses a build's requirements."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from support.dated_packages import Index, git
from support.extensions import OFF, TOOLS, module
from support.user import make_sdist, unpack, versions
from support.wheel_sites import locked, warnings

PYPROJECT = "[build-system]\nrequires = {}\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
# The tool's version N.0 came out in the middle of the year 2017 + N.
BACKEND = """import tool, zipfile

def check(building):
    {check}

def get_requires_for_build_wheel(settings=None):
    check(building=False)
    return []

def build_wheel(folder, settings=None):
    check(building=True)
    info = '{name}-{version}.dist-info/'
    with zipfile.ZipFile(folder + '/{name}-{version}-py3-none-any.whl', 'w') as wheel:
        wheel.writestr('{name}.py', 'TOOL = ' + tool.VERSION)
        wheel.writestr(info + 'METADATA', open('PKG-INFO').read())
        wheel.writestr(info + 'WHEEL', 'Wheel-Version: 1.0')
"""
NEEDS_OLD = "assert tool.VERSION < '4', 'the tool is too new'"
RETRY = "planning again with those of"


def files_of(check="pass", requires=("tool",), name="old", version="1"):
    backend = BACKEND.format(check=check, name=name, version=version)
    return {"pyproject.toml": PYPROJECT.format(list(requires)), "backend.py": backend}


def tools_of(user, name="old"):
    return {each["name"]: each["version"] for each in locked(user, name)["build"]["requires"]}


@pytest.fixture
def index(own_mirror, mirror_root, tmp_path):
    for name in (*TOOLS, "cython-3.3.2"):
        for path in mirror_root.glob(f"pypi/{name}-*.whl"):
            shutil.copy(path, own_mirror.pypi)
    index = Index(own_mirror, tmp_path)
    index.yearly("tool")
    return index


@pytest.fixture
def user(new_user, own_mirror, index):
    return new_user(own_mirror, ENVD_TORCH_INDEX="none", **OFF)


@pytest.mark.parametrize("check", [NEEDS_OLD, f"if building: {NEEDS_OLD}"])
def test_the_tools_of_its_day_are_taken_remembered_and_locked(user, new_user, own_mirror, index, check):
    index.sdist("old", "1", "2019-09-01", files=files_of(check))
    assert f"{RETRY} 2019-09-01" in user("install", "old", "tool").stderr
    assert user.python("import old, tool; print(old.TOOL, tool.VERSION)") == "2.0 6.0"
    assert locked(user, "old")["build"]["tools_date"] == "2019-09-01" and tools_of(user)["tool"] == "2.0"
    lock = (user.cwd / "envd.lock").read_text()

    (user.cwd / "envd.lock").unlink()
    again = user("install", "old", "--prefix", "again").stderr
    assert RETRY not in again and "building" not in again

    for command in ("sync", "install"):
        colleague = new_user(own_mirror, ENVD_TORCH_INDEX="none", **OFF)
        colleague.write("envd.lock", lock)
        assert RETRY not in colleague(command, *["tool"] * (command == "install")).stderr
        assert colleague.python("import old; print(old.TOOL)") == "2.0"


def test_with_no_upload_time_the_archive_or_the_commit_gives_the_date(user, tmp_path):
    day = datetime(2018, 9, 1, tzinfo=UTC).timestamp()
    sdist = make_sdist(tmp_path, "old", "1", files=files_of(NEEDS_OLD), mtime=day)
    user("install", sdist)
    assert user.python("import old; print(old.TOOL)") == "1.0"

    unpack(sdist, tmp_path)
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path / "old-1", *words, date="2020-09-01")
    user("build", f"old @ git+file://{tmp_path}/old-1")
    user("install", f"old @ git+file://{tmp_path}/old-1")
    assert user.python("import old; print(old.TOOL)") == "3.0"

    # A folder has no date, and its failure is its author's to mend.
    assert RETRY not in user("install", tmp_path / "old-1", status=4).stderr


def test_tools_that_cannot_run_on_this_python_are_passed_over(user, index):
    index.sdist("old", "1", "2018-09-01", files=files_of("assert '2' < tool.VERSION < '6'"))
    # By trying the day of Python 3.11, where the matrix does not know of them.
    user("install", "old", "--python", "3.11")
    assert locked(user, "old")["build"]["tools_date"] == "2022-10-24" and tools_of(user)["tool"] == "5.0"

    row = {"package": "tool", "versions": "<3", "dependency": "python", "specifier": "<3.8", "reason": "r"}
    user("matrix", "import", user.write("rows.json", json.dumps({"tables": {"dependency_bounds": [row]}})))
    index.sdist("old", "2", "2018-10-01", files=files_of("assert '2' < tool.VERSION < '5'", version="2"))
    user("resolve", "old==2", "--refresh", "-o", "envd.lock")
    assert locked(user, "old")["build"]["tools_date"] == "2018-10-01" and tools_of(user)["tool"] == "3.0"


def test_of_several_failures_the_one_that_came_furthest_is_shown(user, index):
    check = f"{NEEDS_OLD}; assert not building, 'its data is missing'"
    index.sdist("old", "1", "2019-09-01", files=files_of(check))
    message = user.cause("install", "old", "--python", "3.11", status=4)["message"]
    assert "its data is missing" in message and "too new" not in message
    assert "tools of 2019-09-01. It also failed with those of today and 2022-10-24." in message


def test_the_same_tools_are_not_tried_twice(user, index):
    index.sdist("old", "1", "2024-01-01", files=files_of("assert False, 'it is broken'"))
    message = user.cause("install", "old", "--python", "3.11", status=4)["message"]
    assert "it is broken" in message and "also failed" not in message
    assert len(list((user.home / "envd/logs").iterdir())) == 1


@pytest.mark.parametrize(
    "fault",
    [
        "import os; os.kill(os.getpid(), 9)",
        "import subprocess; subprocess.run(['cc', '-c', 'own.c'], check=True)",
    ],
    ids=["killed", "compile error"],
)
def test_what_tools_cannot_mend_is_not_tried_again(user, index, fault):
    index.sdist("old", "1", "2019-09-01", files={**files_of(fault), "own.c": "no C"})
    assert RETRY not in user("install", "old", status=4).stderr


@pytest.mark.long
def test_c_from_an_old_cython_is_generated_again(user, index):
    setup = """from setuptools import setup, Extension
try:
    import Cython
    ending = 'pyx'
except ImportError:
    ending = 'c'
setup(name='old', version='1', ext_modules=[Extension('old', ['old.' + ending], extra_compile_args=['-O0'])])
"""
    files = {
        "setup.py": setup,
        "old.pyx": "VALUE = 7\n",
        "old.c": "/* Generated by Cython 0.29.1 */\n" + module("old", 1, '#include "longintrepr.h"'),
    }
    index.sdist("old", "1", "2019-09-01", files=files)
    user("install", "old", "--python", "3.11")
    assert user.python("import old; print(old.VALUE)") == "7"


def test_sync_builds_a_lock_as_it_is_and_says_what_would_help(user, index):
    index.sdist("old", "1", "2019-09-01", files=files_of(f"if building: {NEEDS_OLD}"))
    user("resolve", "old", "-o", "envd.lock")
    assert "'envd install' may change it" in user.cause("sync", status=4)["message"]
    user("install")
    assert user.python("import old; print(old.TOOL)") == "2.0"


def test_constraints_reach_a_build_unless_it_declares_otherwise(user, index):
    index.sdist("old", "1", "2024-01-01", files=files_of())
    index.sdist("choosy", "1", "2024-01-01", files=files_of(requires=["tool>=5"], name="choosy"))
    user.write("limits.txt", "tool<4\ntool<2 ; python_version < '3'\n")
    result = user.json("install", "old", "choosy", "tool", "-c", "limits.txt")
    assert user.python("import old; print(old.TOOL)") == "3.0" == versions(result)["tool"]
    assert tools_of(user, "choosy")["tool"] == "6.0" and "constraint-not-kept" in warnings(result)

    # It needs no help from the environment's own choice.
    result = user.json("resolve", "old", "-c", "limits.txt", "-o", "envd.lock", "--upgrade")
    assert tools_of(user)["tool"] == "3.0" and "constraint-not-kept" not in warnings(result)


@pytest.mark.parametrize(
    ("installed", "declared", "built_with"),
    [
        ("2.0", "numpy<2", "2.0"),
        ("2.0", "oldest-supported-numpy", "2.0"),
        ("1.21", "numpy==1.23", "1.21"),
        # Modules of NumPy 2 load in NumPy 1.
        ("1.21", "numpy>=2", "2.0"),
        ("1.23", "numpy", "1.23"),
    ],
)
def test_a_build_gets_a_numpy_that_suits_the_environments(user, index, installed, declared, built_with):
    for version, year in (("1.21", 2021), ("1.23", 2022), ("2.0", 2024), ("2.1", 2025)):
        index.wheel("numpy", version, f"{year}-06-01")
    index.wheel("oldest-supported-numpy", "1", "2020-01-01", ["numpy==1.21"])
    index.sdist("old", "1", "2019-09-01", files=files_of(NEEDS_OLD, ["tool", declared]))
    user("resolve", "old", f"numpy=={installed}", "-o", "envd.lock")
    build = locked(user, "old")["build"]
    assert build["tools_date"] and tools_of(user).get("numpy", installed) == built_with
    assert ("numpy" in build["uses"]) == (installed == built_with)
