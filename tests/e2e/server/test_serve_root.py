"""The server's root: what an earlier release left there, who may read it, and a full disk."""

import random
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from support.lab import Lab, sha256
from support.released import FORMER_SOURCES, RELEASED
from support.tree_fixture import thaw


def test_the_repacks_of_an_earlier_release_give_their_room_back(build_dir, tmp_path):
    thaw(RELEASED / "repack-1.json", tmp_path / "root")
    with closing(sqlite3.connect(tmp_path / "root/server.db")) as database:
        ((key, repack),) = database.execute("SELECT key, sha256 FROM resources WHERE key LIKE 'repack %'")
    others = {path for path in tmp_path.glob("root/blobs/*/*") if path.name != repack}
    with Lab(build_dir, tmp_path, None, "--offline", **FORMER_SOURCES) as lab:
        answer = lab.get(f"/repacks/{key.split()[-1]}")
        assert (answer.status, answer.json.get("code")) == (404, "not-found")
        assert set(tmp_path.glob("root/blobs/*/*")) == others
        assert lab.metrics()["envd_stored_files"] == len(others)
        assert b"large-1" in lab.get("/simple/large/").body


def test_nobody_else_can_read_a_private_servers_files(build_dir, tmp_path):
    thaw(RELEASED / "server-1.json", tmp_path / "root")
    (tmp_path / "access.log").touch(0o644)
    with Lab(build_dir, tmp_path, None, "--private") as lab:
        lab.upload(b"new", lab.add_token("bo"))
        files = [lab.access_log, *(path for path in lab.root.rglob("*") if path.is_file())]
        assert [path for path in (*files, lab.root / "blobs") if path.stat().st_mode & 0o077] == []


@pytest.fixture
def lab_on_small_disk(build_dir, tmp_path, own_mirror):
    """Its root is a disk of 4 MiB, which the test sees at `disk`."""
    lab = Lab(build_dir, tmp_path / "lab", own_mirror)
    lab.root.mkdir()
    script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, lab.root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine gives a user no mounts of their own")
        enter = f"nsenter -t {holder.pid} --user --mount --preserve-credentials"
        lab.keeper.binary = lab.keeper.write("envd", f'#!/bin/sh\nexec {enter} "{lab.keeper.binary}" "$@"\n')
        lab.keeper.binary.chmod(0o755)
        lab.disk = Path(f"/proc/{holder.pid}/root{lab.root}")
        with lab:
            yield lab


def fill(path):
    with path.open("ab", buffering=0) as filler, suppress(OSError):
        while filler.write(bytes(4096)):
            pass


def test_a_full_disk_evicts_the_oldest_and_spares_pins_and_builds(lab_on_small_disk, own_mirror):
    lab, files = lab_on_small_disk, [random.Random(n).randbytes(600_000) for n in range(10)]
    token = lab.add_token("ann")
    pinned, build = lab.upload(b"pinned", token), lab.publish(sha256(b"key"), b"built", token).json["sha256"]
    lab.put("/pins/fleet", {"format": 1, "sha256": [pinned]}, token)
    (own_mirror.root / "debian").mkdir()
    for number, data in enumerate(files):
        (own_mirror.root / f"debian/{number}.deb").write_bytes(data)
        assert lab.fetch(f"{own_mirror.url}/debian/{number}.deb").body == data
    huge = bytes(5 << 20)
    assert lab.put(f"/blobs/{sha256(huge)}", huge, token).status == 507
    wanted = (pinned, build, sha256(files[-1]), sha256(files[0]))
    assert [lab.get(f"/blobs/{digest}").status for digest in wanted] == [200, 200, 200, 404]


def fetch_large(lab, mirror, number):
    (mirror.root / "debian").mkdir(exist_ok=True)
    (mirror.root / f"debian/{number}.deb").write_bytes(data := random.Random(number).randbytes(100_000))
    assert lab.fetch(f"{mirror.url}/debian/{number}.deb").body == data
    lab.settle()
    return sha256(data)


def test_the_default_cap_leaves_room_on_the_disk_and_takes_no_build(lab_on_small_disk, own_mirror):
    lab = lab_on_small_disk
    build = lab.publish(sha256(b"key"), b"built", lab.add_token("ann")).json["sha256"]
    files = [fetch_large(lab, own_mirror, number) for number in range(36)]
    status = lab.admin("status")["server"]
    assert status["cap_is_default"] and status["free_bytes"] > status["stored_bytes"] / 6
    assert [lab.get(f"/blobs/{each}").status for each in (build, files[0], files[-1])] == [200, 404, 200]


def test_a_start_under_the_default_cap_evicts_nothing(lab_on_small_disk, own_mirror):
    lab = lab_on_small_disk
    lab.stop()
    lab.options = ["--max-size", "0"]
    lab.start()
    files = [fetch_large(lab, own_mirror, number) for number in range(8)]
    assert lab.metrics()["envd_max_bytes"] == 0
    lab.stop()
    (lab.disk / "other").write_bytes(bytes(shutil.disk_usage(lab.disk).free - 150_000))
    lab.options = []
    assert lab.start().metrics()["envd_max_bytes"] == 800_000
    assert all((lab.disk / "blobs" / each[:2] / each).exists() for each in files)


def test_a_full_disk_with_nothing_to_evict_serves_and_revokes(lab_on_small_disk):
    lab = lab_on_small_disk
    token = lab.add_token("ann")
    pinned = lab.upload(b"pinned", token)
    lab.put("/pins/fleet", {"format": 1, "sha256": [pinned]}, token)
    fill(lab.disk / "other")
    assert lab.put(f"/blobs/{sha256(b'more')}", b"more", token).status == 507
    lab.admin("token", "revoke", "ann")
    assert lab.get("/lab", token=token).json["token"] is None
    lab.stop()
    fill(lab.disk / "other")
    lab.admin("key", "revoke", key := lab.key)
    fill(lab.disk / "other")
    assert lab.start().get("/lab").json["revoked"] == [key]
    assert lab.get(f"/blobs/{pinned}").body == b"pinned"


def test_a_start_removes_the_half_written_file_that_fills_the_disk(lab_on_small_disk):
    lab = lab_on_small_disk
    token = lab.add_token("ann")
    kept = lab.upload(b"kept", token)
    lab.kill()
    fill(lab.disk / "tmp/half")
    lab.start().upload(b"more", token)
    assert lab.get(f"/blobs/{kept}").status == 200
