"""What the lab's keeper has: `serve status`, and tokens that expire."""

import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from support.lab import Lab, eventually, sha256
from support.released import FORMER_SOURCES, RELEASED
from support.tree_fixture import thaw
from support.user import make_wheel

DAY = 24 * 60 * 60


@pytest.fixture
def lab(build_dir, tmp_path, own_mirror):
    with Lab(build_dir, tmp_path / "lab", own_mirror, "--max-size", "1G") as server:
        yield server


def expire(lab, name):
    """Moves a token's end to 2 January 1970."""
    with closing(sqlite3.connect(lab.root / "server.db")) as database, database:
        database.execute("UPDATE credentials SET expires = ? WHERE name = ?", (DAY, name))


def text(lab, *words):
    return lab.keeper("serve", *words, "--root", lab.root).stdout


def test_status_of_a_server_that_runs_and_of_one_that_was_killed(lab, own_mirror):
    wheel = make_wheel(own_mirror.pypi, "plain", "1")
    for _ in range(3):
        lab.fetch(f"{own_mirror.url}/pypi/{wheel.name}")
    lab.publish(sha256(b"key"), b"built", lab.add_token("ann"))
    lab.stop()
    lab.start()
    status = lab.admin("status")["server"]
    size, stored = wheel.stat().st_size, sum(path.stat().st_size for path in lab.root.glob("blobs/*/*"))
    expected = {"running": True, "url": lab.url, "pid": lab.process.pid, "root": str(lab.root)}
    expected |= {"hits": 2, "misses": 1, "saved_bytes": 2 * size, "builds": 1, "build_bytes": 5}
    expected |= {"stored_bytes": stored, "max_bytes": 1 << 30, "cap_is_default": False}
    assert {name: status[name] for name in expected} == expected
    assert 0 < status["free_bytes"] <= shutil.disk_usage(lab.root).total
    assert f"running at {lab.url}" in text(lab, "status") and "the cap is 1.0 GiB" in text(lab, "status")
    lab.kill()
    status = lab.admin("status")["server"]
    assert (status["running"], status.get("url"), status["hits"]) == (False, None, 2)
    assert "not running" in text(lab, "status")


def test_status_names_the_tokens_that_need_attention(lab):
    lives = {"ann": "never", "bo": "90d", "cy": "36h", "di": "1d", "ed": "1d", "flo": "1d"}
    for name, life in lives.items():
        lab.admin("token", "add", name, "--expires", life)
    lab.admin("token", "revoke", "flo")
    expire(lab, "di")
    expire(lab, "ed")
    lab.add_token("ed")
    status = lab.admin("status")["server"]
    assert {each["name"]: each["expired"] for each in status["expiring_tokens"]} == {"cy": False, "di": True}
    assert status["tokens_in_force"] == 4
    assert "expired at 1970-01-02T00:00:00Z" in text(lab, "status")


def test_a_token_works_until_its_time(lab):
    end = datetime.fromtimestamp(time.time() + 2).astimezone().isoformat()
    short = lab.admin("token", "add", "ann", "--expires", end)["token"]
    long = lab.admin("token", "add", "bo", "--expires", "90d")
    assert abs(datetime.fromisoformat(long["expires"]).timestamp() - time.time() - 90 * DAY) < 600
    assert f"in force until {long['expires']}" in text(lab, "token", "list")
    eventually(lambda: lab.get("/lab", token=short).json["token"] is None, "the token's end")
    refusal = lab.put(f"/blobs/{sha256(b'x')}", b"x", short)
    assert refusal.status == 401 and "the token expired at" in refusal.json["message"]
    lab.upload(b"x", long["token"])
    assert "has a token already" in lab.admin("token", "add", "bo", status=2)["causes"][0]["message"]
    lab.upload(b"y", lab.add_token("ann"))


@pytest.mark.parametrize("options", [(), ("--private",)])
def test_the_holder_is_told_that_the_token_has_expired(build_dir, tmp_path, own_mirror, new_user, options):
    make_wheel(own_mirror.pypi, "plain", "1")
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none")
    with Lab(build_dir, tmp_path / "lab", own_mirror, *options) as lab:
        token = user.write("token", lab.add_token("ann"))
        join = ("cache", "join", lab.url, "--key", lab.key, "--token-file", token)
        user(*join)
        expire(lab, "ann")
        told = f"your token for '{lab.url}' expired on 1970-01-02; ask its keeper"
        assert told in user("resolve", "plain", "--cpu").stderr
        assert told in user(*join, status=3).stderr


def test_a_bad_expiry_makes_no_token(lab):
    for life, reason in {"soon": "neither", "-3d": "neither", "0d": "future", "2001-01-01": "future"}.items():
        assert (
            reason in lab.admin("token", "add", "ann", f"--expires={life}", status=2)["causes"][0]["message"]
        )
    assert "token add" in lab.admin("key", "add", "--expires", "3d", status=2)["causes"][0]["message"]
    assert lab.admin("token", "list")["tokens"] == []


@pytest.mark.parametrize("fixture", ["server-1.json", "repack-1.json"])
def test_an_earlier_database_keeps_its_credentials_and_gains_expiry(build_dir, tmp_path, fixture):
    def credentials(columns):
        with closing(sqlite3.connect(tmp_path / "root/server.db")) as database:
            return database.execute(f"SELECT {columns} FROM credentials").fetchall()

    thaw(RELEASED / fixture, tmp_path / "root")
    before = credentials("*, 0")
    with Lab(build_dir, tmp_path, None, "--offline", **FORMER_SOURCES) as lab:
        assert before and credentials("*") == before
        lab.upload(b"new", lab.admin("token", "add", "bo", "--expires", "1d")["token"])
