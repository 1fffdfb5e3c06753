"""The server's root: what an earlier release left there, who may read it, and a full disk."""

import sqlite3
from contextlib import closing

from frozen_tree import thaw
from lab import Lab
from test_released_formats import FORMER_SOURCES, RELEASED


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
