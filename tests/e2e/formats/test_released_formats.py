"""What a release stored must open in every later one. The fixtures never change.

Commit f4e5d04 made the home, the project and the server's root, from the packages of tiny_packages.py:
`matrix import`, `install app==1 --python 3.9`, `install app==2`, `cache pin paper`, `bundle` and `serve`.
Only matrix.db was edited: it has the lab's row and the first of each table, under a revision of its own.
Commit 291f5d7 made the job's record.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from support.lab import Lab, sha256
from support.released import FORMER_MIRROR, FORMER_SOURCES, RELEASED
from support.tiny_packages import SITE
from support.tree_fixture import thaw
from support.user import A5000, snapshot, versions


def test_lock_format_1(new_user):
    user, lock = new_user(), ("--lock", RELEASED / "lock-1.json")
    result = user.json("list", *lock)
    stack = result["stack"]
    assert (stack["torch"], stack["variant"], stack["nvcc"], stack["targets"]) == (
        "1.11.0",
        "cu112",
        "11.8",
        ["8.6"],
    )
    assert (versions(result)["dcn-v2"], versions(result)["numpy"], len(result["packages"])) == (
        "0.4",
        "1.26.4",
        73,
    )
    # It gets as far as asking for its files.
    assert user.cause("sync", *lock, *A5000, "--offline", status=3)["code"] == "source-unreachable"
    assert user.cause("sync", *lock, "--gpu", "H100", status=1)["code"] == "arch-unsupported"


def test_lock_format_2(new_user):
    user, lock = new_user(), ("--lock", RELEASED / "lock-2.json")
    sets = user.json("list", *lock)["sets"]
    assert [(each["machine"], each["stack"]["variant"], versions(each)["numpy"]) for each in sets] == [
        ("gpu/v100", "cu117", "1.26.4"),
        ("gpu/rtx5090", "cu132", "2.4.6"),
        ("cpu", "cpu", "1.26.4"),
    ]
    assert user.json("sync", *lock, "--gpu", "RTX 5090", "--dry-run")["machine"] == "gpu/rtx5090"


def test_matrix_schema_1_is_made_anew(new_user):
    user = new_user()
    path = user.home / "envd/matrix.db"
    user.write("rows.json", '{"tables": {"gpus": [{"name": "Our Prototype", "capability": "8.6"}]}}')
    user("matrix", "import", "rows.json")
    user("resolve", "--stack")
    user("daemon", "stop")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "DROP TABLE torch_api; DROP TABLE signatures; DROP TABLE wheel_sites;"
            "DROP TABLE import_names; DROP TABLE package_names; DROP TABLE used_names;"
            "DROP TABLE dependency_bounds; DROP TABLE release_dates;"
            "UPDATE loaded SET revision = 'older'; PRAGMA user_version = 1;"
        )
    assert (
        user.json("resolve", "torch==1.11", "--stack", "--gpu", "Our Prototype")["stack"]["torch"] == "1.11.0"
    )
    assert not path.with_suffix(".db.damaged").exists()
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM signatures").fetchone()[0] > 0


def test_matrix_schema_3_and_a_labs_rows(upgraded):
    assert upgraded.json("resolve", "torch==1.11", "--stack", "--gpu", "Our Prototype")["stack"][
        "targets"
    ] == ["8.6"]
    assert not (upgraded.home / "envd/matrix.db.damaged").exists()


def test_store_1_and_its_cached_indexes(upgraded):
    entries = {path: snapshot(path) for path in (upgraded.home / "envd/store/v1").glob("?" * 64)}
    assert upgraded.json("cache", "verify")["dropped"] == []
    result = upgraded.json("install", "app<2", "--python", "3.9", "--cpu", "--offline")
    assert (versions(result), result["warnings"]) == ({"app": "1"}, [])
    assert upgraded("run", "python").stdout == f"{upgraded.cwd}/.venv\n"
    assert (upgraded.cwd / ".venv" / SITE / "app/weights1.bin").read_text() == "1"
    assert len(entries) == 3 and entries == {path: snapshot(path) for path in entries}


def test_stated_hashes_1(upgraded):
    """As if the wheel's RECORD had been wrong about a large file."""
    (file,) = upgraded.home.glob("envd/store/v1/*/tree/app/weights1.bin")
    manifest, wrong = file.parents[2] / "manifest", "f" * 64
    manifest.write_text(manifest.read_text().replace(sha256(b"1"), wrong))
    manifest.with_name("stated").write_text(f"{wrong} 83dcefb7\n")
    assert wrong in manifest.read_text() and upgraded.json("cache", "verify")["dropped"] == []


def test_pin_1(upgraded):
    upgraded("cache", "gc", "--max-size", "1")
    kept = {path.name for path in (upgraded.home / "envd/store/v1").glob("*/tree/app/*.bin")}
    assert (upgraded.json("cache")["pins"], kept) == (["paper"], {"weights2.bin"})


def test_prefix_1(upgraded):
    thaw(RELEASED / "project-1.json", upgraded.cwd)
    assert versions(upgraded.json("list")) == {"app": "2"}
    result = upgraded.json("rollback", "--cpu", "--offline")
    # A file that its lists did not account for would stay, or be saved with a warning.
    assert (versions(result), result["warnings"]) == ({"app": "1"}, [])
    assert sorted(snapshot(upgraded.cwd / ".venv" / SITE / "app")) == ["__init__.py", "weights1.bin"]


def test_bundle_1(upgraded, new_user):
    thaw(RELEASED / "project-1.json", upgraded.cwd)
    node = new_user()
    result = node.json("sync", "--bundle", upgraded.cwd / "envd.bundle", "--cpu", "--offline")
    assert versions(result) == {"app": "2"}
    assert (node.cwd / ".venv" / SITE / "app/weights2.bin").read_text() == "2"


def test_server_database_1(build_dir, tmp_path):
    """The token and the signing key have never guarded anything but this fixture."""
    token = "envd_0792f09d0246eddb736a67d5567131f8265f6372559a7e25"
    thaw(RELEASED / "server-1.json", tmp_path / "root")
    with Lab(build_dir, tmp_path, None, "--offline", **FORMER_SOURCES) as lab:
        assert lab.key == "5fcfeca4b8b34a2dde5b10dcb75388481448af006d8a93a634ae8aff964e90f1"
        assert lab.get("/lab", token=token).json["token"] == "ann"
        record = lab.get(f"/builds/{'a' * 64}").json
        assert (record["builder"], record["signer"]) == ("ann", lab.key)
        assert lab.get(f"/blobs/{record['sha256']}").body == b"a wheel\n"
        assert b"app-2-py3-none-any.whl" in lab.get("/simple/app/").body
        kept = lab.fetch(f"{FORMER_MIRROR}/pypi/app-1-py3-none-any.whl")
        assert kept.status == 200 and b"app/weights1.bin" in kept.body


def test_every_bridge_that_a_lock_may_name_keeps_its_row(new_user):
    """A new bridge's name is added to the file, and none is ever taken out."""
    rows = new_user().json("matrix", "list", "bridges")["rows"]
    assert sorted(row["row"]["name"] for row in rows) == (RELEASED / "bridge-names.txt").read_text().split()


def test_job_record_1(new_user):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime:
        user = new_user(XDG_RUNTIME_DIR=runtime)
        user("resolve", "--stack")
        user.close()
        shutil.copyfile(RELEASED / "job-1.jsonl", next(Path(runtime).glob("envd/*.jobs/1")))
        (job,) = user.json("jobs")["jobs"]
        assert (job["command"], job["arguments"], job["state"]) == ("resolve", ["torch==1.11"], "done")
        assert user.json("jobs", "follow", 1)["stack"]["torch"] == "1.11.0"
