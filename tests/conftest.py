"""Fixtures that every Python test shares."""

import collections
import itertools
import os
import platform
import re
from pathlib import Path

import pytest

from mirrorlib import Mirror
from support.released import FORMER_SOURCES, RELEASED
from support.tree_fixture import thaw
from support.user import Envd

TESTS = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("ENVD_BUILD", TESTS.parent / "build")).resolve()


def pytest_addoption(parser):
    parser.addoption("--every", type=int, metavar="N", help="run every Nth test of each file")
    parser.addoption("--except-every", type=int, metavar="N", help="run the tests that --every N does not")


def is_sanitized():
    cache = BUILD / "CMakeCache.txt"
    return cache.exists() and bool(re.search(r"^ENVD_SANITIZE:STRING=.", cache.read_text(), re.MULTILINE))


def every_nth(items, step):
    """Tests that no sanitizer can run are never among them, so that --except-every has them all."""
    places = collections.defaultdict(itertools.count)
    sanitizable = (item for item in items if not item.get_closest_marker("unsanitized"))
    return {item for item in sanitizable if next(places[item.path]) % step == 0}


def pytest_collection_modifyitems(config, items):
    wanted = set(items)
    if step := config.getoption("every"):
        wanted &= every_nth(items, step)
    if step := config.getoption("except_every"):
        wanted -= every_nth(items, step)
    if is_sanitized():
        wanted -= {item for item in items if item.get_closest_marker("unsanitized")}
    config.hook.pytest_deselected(items=[item for item in items if item not in wanted])
    items[:] = [item for item in items if item in wanted]


@pytest.fixture(scope="session")
def build_dir():
    return BUILD


@pytest.fixture(scope="session")
def mirror_root():
    if os.environ.get("ENVD_TEST_MIRROR") == "none":
        pytest.skip("real packages need conda-forge's Python: put micromamba on PATH")
    return Path(os.environ.get("ENVD_TEST_MIRROR", "/var/tmp/envd-mirror"))


@pytest.fixture(scope="session")
def shared():
    """Third-party test sets, which are kept beside the checkout and not in it."""
    folder = TESTS.parent.parent / "shared"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session")
def real_mirror(mirror_root):
    """The real packages that `tests/mirror fill` has fetched."""
    with Mirror(mirror_root) as mirror:
        yield mirror


@pytest.fixture
def new_user(build_dir, tmp_path):
    """Makes users with homes of their own, and stops their daemons afterwards."""
    users = []

    def make(mirror=None, **variables):
        users.append(Envd(build_dir / "envd", tmp_path / f"user{len(users)}", mirror, **variables))
        return users[-1]

    yield make
    for user in users:
        user.close()


@pytest.fixture
def envd(new_user, real_mirror):
    return new_user(real_mirror)


@pytest.fixture
def own_mirror(tmp_path):
    """An empty mirror, for packages that a test makes in `own_mirror.pypi`."""
    with Mirror(tmp_path / "mirror") as mirror:
        mirror.pypi = tmp_path / "mirror" / "pypi"
        mirror.pypi.mkdir(parents=True)
        yield mirror


@pytest.fixture
def upgraded(new_user):
    """A user whose home a release has filled."""
    if platform.machine() != "x86_64":
        pytest.skip("the fixtures were made for x86_64")
    user = new_user(**FORMER_SOURCES)
    thaw(RELEASED / "home-1.json", user.home / "envd")
    return user
