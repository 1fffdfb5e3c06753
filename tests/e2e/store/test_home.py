"""A home in a folder that is already in use: envd removes and replaces only what it made."""

import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support.lab import sha256
from support.repositories import Repository
from support.small_projects import STAMPING_BACKEND
from support.tiny_packages import make_app, make_python
from support.user import make_wheel, snapshot

HASH, COMMIT, RANDOM = "ab" * 32, "cd" * 20, "0123456789abcdef"
USERS_FILES = [
    "tmp/run42/checkpoint.pt",
    "tmp/held-out/labels.csv",
    f"tmp/build-{RANDOM}/a.o",
    "builds/2024/model.whl",
    "builds/notes.tmp",
    f"builds/{HASH}/model-1-py3-none-any.whl",
    "cache/git/beef/HEAD",
    f"cache/git/{HASH}/HEAD",
    f"cache/trees/{COMMIT}/setup.py",
    "cache/trees/1/leaf",
    "cache/channels/1.db",
    f"cache/channels/{RANDOM}.db",
    "cache/pages/404",
    f"cache/pages/{HASH}",
    "cache/pages/draft.tmp",
    "store/v1/2023/sales.csv",
    f"store/v1/{HASH}/manifest",
    "store/v1/tmp/upload.part",
    "logs/train.log",
    "pins/board.json",
]


def age(path):
    os.utime(path, (0, 0))


@pytest.fixture
def user(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "pip", "1")
    make_wheel(own_mirror.pypi, "tool", "1")
    user = new_user(own_mirror)
    user.top = user.home / "envd"
    return user


@pytest.fixture
def source(own_mirror):
    repository = Repository(own_mirror.root / "git/stamped")
    repository.head = repository.commit(STAMPING_BACKEND)
    repository.url = f"git+{own_mirror.url}/git/stamped"
    return repository


def plant(user, names):
    for name in names:
        (user.top / name).parent.mkdir(parents=True, exist_ok=True)
        (user.top / name).write_text('{"url": "mine"}\n')
    for path in user.top.rglob("*"):
        age(path)
    return snapshot(user.top)


def test_upkeep_takes_all_that_envd_made_and_nothing_else(user, own_mirror, source):
    make_python(own_mirror)
    make_app(own_mirror, "1")
    planted = plant(user, USERS_FILES)
    user("install", "app", "--python", "3.9", "--cpu", "--prefix", "other", "--lock", "other.lock")
    user("install", source.url, "pip", "--cpu")
    assert planted.items() <= snapshot(user.top).items()
    assert user.json("cache", "verify")["dropped"] == []
    status = user.json("cache")
    filled = {kind["kind"] for kind in status["kinds"] if kind["count"]}
    assert filled == {"packages", "builds", "git", "indexes"} and status["pins"] == []

    for name in (
        f"tmp/held-build-{RANDOM}",
        f"builds/{'e' * 64}.{RANDOM}.tmp",
        f"store/v1/tmp/{HASH}{RANDOM}",
    ):
        (user.top / name).mkdir()
        (user.top / name / "left by a killed command").touch()
        age(user.top / name)
    assert user.json("cache", "gc", "--max-size", "0")["bytes"] == 0
    evictable = ("tmp/", "builds/", "store/", "cache/git", "cache/trees", "cache/channels", "cache/pages")
    left = snapshot(user.top)
    assert planted.items() <= left.items()
    others = [name for name in left if name.startswith(evictable) and name not in planted]
    assert [name for name in others if not name.endswith(".lock") and "/locks/" not in name] == []


def test_a_folder_of_the_users_is_not_taken_for_a_commits_tree(user, source):
    clone = user.top / "cache/trees" / source.head
    subprocess.run(["git", "clone", "-q", source.path, clone], check=True)
    (clone / "backend.py").write_text("work in progress")
    user("install", source.url, "pip", "--cpu")
    user("cache", "gc", "--max-size", "0")
    assert (clone / "backend.py").read_text() == "work in progress"


def test_nothing_is_written_over_a_file_of_the_users(user, own_mirror, source):
    wheel = make_wheel(own_mirror.pypi, "app", "1")
    repository = sha256(source.url.removeprefix("git+").encode())
    names = ["pins/board.json", f"store/v1/{sha256(wheel.read_bytes())}", f"cache/git/{repository}/notes"]
    planted = plant(user, names)
    user("install", "pip", "--cpu")
    for command in (("cache", "pin", "board"), ("install", "app"), ("install", source.url)):
        assert "envd did not make it" in user.cause(*command, status=5)["message"]
    assert "there is no pin" in user.cause("cache", "unpin", "board", status=2)["message"]
    assert planted.items() <= snapshot(user.top).items()


def test_a_database_of_the_users_stays_as_it_is(user):
    user.top.mkdir()
    with closing(sqlite3.connect(user.top / "matrix.db")) as database:
        database.executescript("CREATE TABLE gpus (owner); INSERT INTO gpus VALUES ('me');")
    planted = snapshot(user.top)
    assert user.json("resolve", "torch==1.11", "--stack", "--gpu", "V100")["stack"]["torch"] == "1.11.0"
    assert planted.items() <= snapshot(user.top).items()
