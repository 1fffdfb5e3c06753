"""Shared, small and read-only disks, and damaged databases. cluster_nodes.py has the stand-in for NFS."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.cluster_nodes import Node, read_only, shared, small_disk
from support.lab import Lab, eventually
from support.small_projects import WAITING_BACKEND
from support.tiny_packages import SITE, make_app, make_python
from support.user import downloads, make_wheel, snapshot, versions

PYTHON = ("--python", "3.9")
MEGABYTE = 1 << 20


@pytest.fixture
def user(new_user, own_mirror):
    make_python(own_mirror)
    for version in "12":
        make_app(own_mirror, version)
    for name in ("a", "b", "pip"):
        make_wheel(own_mirror.pypi, name, "1")
    make_wheel(own_mirror.pypi, "big", "1", files={"big.bin": bytes(2 * MEGABYTE)})
    user = new_user(own_mirror, ENVD_TORCH_INDEX="none")
    user.disk = user.home.with_name("disk")
    user.disk.mkdir()
    return user


@pytest.fixture
def new_node(user):
    nodes = []

    def make(*mounts, server=None):
        nodes.append(Node(user, f"node{len(nodes)}", *mounts, server=server))
        return nodes[-1]

    yield make
    for node in reversed(nodes):
        node.close()


@pytest.fixture
def nodes(user, new_node):
    """Two that share the home and the project."""
    server = new_node(shared(user.home.parent))
    return [new_node(server=server) for _ in range(2)]


def test_two_nodes_share_a_home_and_a_prefix(user, nodes, own_mirror):
    own_mirror.behaviour.delay = 0.1
    running = [
        node.start(node.binary, "install", "app==1", name, *PYTHON, *place)
        for node, name in zip(nodes, "ab", strict=True)
        for place in ((), ("--prefix", name, "--lock", f"{name}.lock"))
    ]
    said = [process.communicate() for process in running]
    assert [process.returncode for process in running] == [0] * 4, said
    assert versions(user.json("list")) == {"a": "1", "b": "1", "app": "1"}
    assert set(downloads(own_mirror).values()) == {1}
    assert not user.json("sync", "--offline")["changed"]
    assert not [name for name in snapshot(user.home) if name.endswith(("-wal", "-shm"))]


def test_files_that_a_running_program_has_open_do_not_stop_a_change(user, new_node):
    node = new_node(shared(user.home.parent))
    node("install", "app==1", *PYTHON)
    script = f"exec 3< .venv/{SITE}/app/weights1.bin; echo open; read done; cat <&3"
    program = node.start("sh", "-c", script, stdin=-1)
    assert program.stdout.readline() == "open\n"
    node("install", "app==2")
    assert list(user.cwd.glob(".*-work/trash-*/**/.fuse_hidden*"))
    assert versions(node.json("install", "a")) == {"a": "1", "app": "2"}
    assert program.communicate("\n")[0] == "1"
    eventually(lambda: node("list") and sorted(os.listdir(user.cwd)) == [".venv", "envd.lock"], "no siblings")


def test_a_dead_nodes_build_is_swept_and_a_live_ones_is_not(user, nodes):
    def waiting():
        return [Path(folder) for folder, _, names in os.walk(user.home / "envd/tmp") if "started" in names]

    for name, text in WAITING_BACKEND.items():
        user.write(f"slow/{name}", text)
    first, second = nodes
    first.env["ENVD_SANDBOX"] = "off"
    building = first.start(first.binary, "install", "./slow", "pip")
    eventually(waiting, "the build")
    second("cache", "gc")
    assert waiting()
    first.close()
    building.communicate()
    second("cache", "gc")
    assert not os.listdir(user.home / "envd/tmp")
    second("install", "a", "pip")
    assert sorted(os.listdir(user.cwd)) == [".venv", "envd.lock", "slow"]


def test_the_servers_database_has_no_wal_on_a_shared_disk(user, new_node, build_dir, tmp_path):
    def journal():
        with closing(sqlite3.connect(lab.root / "server.db")) as database:
            return database.execute("PRAGMA journal_mode").fetchone()[0]

    with Lab(build_dir, tmp_path / "lab") as lab:
        lab.add_token("ann")
    assert journal() == "wal"
    assert "ann" in new_node(shared(lab.root))("serve", "token", "list", "--root", lab.root).stdout
    assert journal() == "delete"


def test_a_filesystem_without_locks_is_named(user, build_dir, tmp_path):
    faults = (build_dir / "tests/drive_faults", tmp_path / "steps", "none", 0, "no-locks", user.binary)
    done = user.execute(*faults, "install", "a", *PYTHON, "--no-daemon", status=None)
    if done.returncode == 77:
        pytest.skip("the kernel has no seccomp user notification")
    assert done.returncode == 5 and "mounted with locks" in done.stderr
    user.execute(*faults, "resolve", "--stack", "--no-daemon")


def test_a_prefix_on_another_and_smaller_disk(user, new_node):
    node, place = new_node(small_disk(user.disk, "1m")), ("--prefix", user.disk / "env")
    node("install", "app==1", *PYTHON, *place)
    listing = f"cd {user.disk} && find . -type f | sort | xargs sha256sum"
    before = node.shell(listing), snapshot(user.cwd)
    assert "weights1.bin" in before[0]

    cause = node.cause("install", "big", *place, status=5)
    assert cause["code"] == "disk-full" and "at least 2.0 MiB" in cause["message"] and cause["advice"]
    assert (node.shell(listing), snapshot(user.cwd)) == before

    # With each page that is freed, the disk runs full at a later step.
    node.shell(f"cat /dev/zero > {user.disk}/filler", status=1)
    failures = 0
    while (done := node("install", "app==2", "--no-daemon", *place, status=None)).returncode:
        assert done.returncode == 5, done.stderr
        assert node.shell(listing.replace("-type f", "-type f ! -name filler")) == before[0]
        node.shell(f"truncate -s -8192 {user.disk}/filler")
        failures += 1
    assert failures > 2 and versions(node.json("list", *place)) == {"app": "2"}


def test_a_home_on_a_small_disk(user, new_node, own_mirror):
    make_wheel(own_mirror.pypi, "noise", "1", files={"noise.bin": os.urandom(2 * MEGABYTE)})
    user.env["ENVD_HOME"] = str(user.disk / "envd")
    node = new_node(small_disk(user.disk, "1800k"))
    for name in ("big", "noise"):
        cause = node.cause("install", name, *PYTHON, status=5)
        assert cause["code"] == "disk-full" and "ENVD_HOME" in cause["advice"]
        assert "there is no room" in cause["message"] and not os.listdir(user.cwd)
    assert versions(node.json("install", "a", *PYTHON)) == {"a": "1"}


def test_a_read_only_home_serves_what_it_has(user, new_node):
    user("install", "app==1", "a", *PYTHON)
    user("install", "a", "--prefix", "own-python", "--lock", "own.lock")
    cached = list(user.home.glob("envd/cache/*/*"))
    assert cached
    for path in cached:
        os.utime(path, (1, 1))
    node = new_node(read_only(user.home))
    assert versions(node.json("sync", "--prefix", "second")) == {"a": "1", "app": "1"}
    node("sync", "--prefix", "third", "--lock", "own.lock")
    node("run", "--prefix", "third", "pip", "--version")
    assert versions(node.json("resolve", "b", *PYTHON, "--lock", "none")) == {"b": "1"}
    before = snapshot(user.cwd)
    assert "ENVD_HOME" in node.cause("install", "b", status=5)["advice"]
    assert snapshot(user.cwd) == before


@pytest.mark.parametrize("runtime", [None, "/run/user/gone"])
def test_no_runtime_folder(user, runtime):
    """A batch job inherits the variable of a login on another machine."""
    assert "XDG_RUNTIME_DIR" not in user.env
    if runtime:
        user.env["XDG_RUNTIME_DIR"] = runtime
    assert "without the daemon" not in user("install", "a", *PYTHON).stderr


def spoil(path, how):
    data = path.read_bytes()
    page = int.from_bytes(data[16:18], "big")
    spoiled = {"head": b"?" * 64 + data[64:], "cut": data[:page], "pages": data[:page].ljust(len(data), b"?")}
    path.write_bytes(spoiled[how])


@pytest.mark.parametrize("how", ["head", "cut", "pages"])
def test_damaged_databases_are_set_aside_and_rebuilt(user, how):
    user.write("rows.json", '{"tables": {"gpus": [{"name": "Our Prototype", "capability": "8.6"}]}}')
    user("matrix", "import", "rows.json")
    asking = ("resolve", "a", *PYTHON, "--gpu", "Our Prototype")
    before = user.json(*asking)
    databases = list(user.home.glob("envd/**/*.db"))
    for path in databases:
        spoil(path, how)
    assert user.json(*asking) == before and len(databases) == 3
    for path in databases:
        assert path.with_suffix(".db.damaged").exists()
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
