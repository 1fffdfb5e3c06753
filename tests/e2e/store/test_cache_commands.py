"""The local store's cap, pins and checks, and bundles."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest

from support.small_projects import NATIVE_PROJECT, STAMPING_BACKEND, WAITING_BACKEND
from support.user import Envd, make_sdist, make_wheel, snapshot

MEGABYTE = 1 << 20


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def files_named(name, folder):
    """Unlike Path.glob, this bears with folders that vanish meanwhile."""
    return [Path(parent, name) for parent, _, names in os.walk(folder) if name in names]


def place(name):
    return ("--prefix", name, "--lock", f"{name}.lock")


@pytest.fixture
def wheels(own_mirror):
    """Three packages of a megabyte each, by name."""
    return {
        name: make_wheel(own_mirror.pypi, name, "1", files={f"{name}.py": "", f"{name}.dat": bytes(MEGABYTE)})
        for name in ("a", "b", "c")
    }


@pytest.fixture
def user(new_user, own_mirror, wheels):
    """pip is one of the mirror's, so that the machine's own takes no room in the store."""
    make_wheel(own_mirror.pypi, "pip", "1")
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none")
    user.store = user.home / "envd/store/v1"
    user.stored = lambda: {name for name, path in wheels.items() if (user.store / digest(path)).exists()}
    user.add = lambda name, prefix=None: user.json("install", name, "pip", *place(prefix or name))
    return user


def test_gc_evicts_what_was_used_longest_ago_and_spares_pins(user):
    for name in "abc":
        user.add(name)
    user.add("a", "again")
    status = user.json("cache", "status")
    assert 3 * MEGABYTE < status["bytes"] == sum(kind["bytes"] for kind in status["kinds"]) < 3.1 * MEGABYTE
    assert user.json("cache", "gc")["evicted"] == 0
    user("cache", "verify")

    assert user.json("cache", "gc", "--max-size", "2.5M")["bytes"] <= 2.5 * MEGABYTE
    assert user.stored() == {"a", "c"}
    assert user.python("import b; print(open(b.__file__[:-2] + 'dat').read().count('\\0'))", "b") == "1048576"

    user("cache", "pin", "paper", "--lock", "c.lock")
    assert codes(user.json("cache", "gc", "--max-size", "0")) == ["over-cap"]
    assert user.stored() == {"c"}
    assert "1.0 MiB is pinned, by paper." in user("cache").stdout
    user("sync", "--offline", "--lock", "c.lock", "--prefix", "from-pin")

    (user.home / "envd/pins/paper.json").write_text("{")
    assert "paper.json' is damaged" in user.cause("cache", "gc", "--max-size", "0", status=2)["message"]
    assert user.stored() == {"c"}
    user("cache", "unpin", "paper")
    assert user.json("cache", "gc", "--max-size", "0")["bytes"] == 0


def test_a_cap_is_applied_after_installs(user):
    user.env["ENVD_MAX_SIZE"] = "1.5M"
    user.add("a")
    user.add("b")
    assert user.stored() == {"b"}
    assert "over-cap" in codes(user.json("install", "a", "c", "pip"))
    assert user.stored() == {"a", "c"}


def test_gc_takes_nothing_from_under_a_running_build(user, own_mirror):
    user.add("c")
    wheel = make_wheel(user.cwd, "slow", "1")
    user.write("slow/pyproject.toml", WAITING_BACKEND["pyproject.toml"])
    user.write("slow/backend.py", WAITING_BACKEND["backend.py"])
    shutil.copy(wheel, user.cwd / "slow" / "ready.bin")
    job = user.start(user.binary, "install", "./slow", "b", "pip", "--no-daemon", "--sandbox", "off")
    try:
        while not (signs := files_named("started", user.home / "envd/tmp")):
            assert job.poll() is None, job.communicate()[1]
            time.sleep(0.05)
        assert codes(user.json("cache", "gc", "--max-size", "0")) == ["over-cap"]
        assert user.stored() == {"a", "b"}
        signs[0].unlink()
        assert job.wait() == 0, job.communicate()[1]
    finally:
        job.kill()
        job.communicate()
    assert user.json("cache", "gc", "--max-size", "0")["bytes"] == 0
    assert user.python("import b, slow; print(slow.VERSION)") == "1"


def test_verify_drops_what_has_changed_behind_its_time(user, wheels):
    user.add("a")
    user.add("b")
    assert user.json("cache", "verify")["dropped"] == []
    path = user.store / digest(wheels["a"]) / "tree/a.dat"
    before = path.stat()
    with path.open("r+b") as file:
        file.write(b"x")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [each["reason"] for each in user.json("cache", "verify")["dropped"]] == ["'a.dat' has changed"]
    assert user.stored() == {"b"}
    user.add("a", "healed")
    assert next(user.cwd.glob("healed/lib/*/site-packages/a.dat")).read_bytes() == bytes(MEGABYTE)


def test_a_store_from_before_eviction_opens_unchanged(user, wheels):
    """The entry is written here as store format 1 has it, and not by envd."""
    user("install", "pip")
    user("resolve", "a", "pip", "-o", "envd.lock")
    (user.home / "envd/in-use").unlink()
    entry = user.store / digest(wheels["a"])
    shutil.unpack_archive(wheels["a"], entry / "tree", "zip")
    files = {name: entry / "tree" / name for name in sorted(snapshot(entry / "tree"))}
    rows = [f"envd-manifest {len(files)} {wheels['a'].stat().st_size}\n"]
    for name, path in files.items():
        rows.append(f"f 644 {path.stat().st_size} {path.stat().st_mtime_ns} {name}\0{digest(path)}\0\n")
    (entry / "manifest").write_text("".join(rows))
    before = snapshot(entry)
    assert user.json("cache", "verify")["dropped"] == [] and user.json("cache")["bytes"] > MEGABYTE
    user("sync", "--offline")
    assert {
        name: data for name, data in snapshot(entry).items() if not name.startswith("bytecode/")
    } == before
    user("cache", "gc", "--max-size", "0")
    assert not entry.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gc", "--max-size", "lots"], "'lots' is not a size"),
        (["pin", "../x"], "a pin's name is"),
        (["pin", "x"], "there is no lock at 'envd.lock'"),
        (["unpin", "x"], "there is no pin 'x'"),
        (["clean"], "'envd cache' cannot 'clean'"),
        (["join"], "envd cache join URL --key KEY"),
        (["warm", "six"], "you have not joined"),
        (["status", "--cache-server", "http://me:secret@127.0.0.1"], "with no password"),
    ],
)
def test_bad_usage(new_user, arguments, message):
    done = new_user()("cache", *arguments, "--no-daemon", status=2)
    assert message in done.stderr and "secret" not in done.stderr


@pytest.fixture(scope="module")
def bundler(build_dir, real_mirror, tmp_path_factory):
    """A user who has bundled a conda Python, a wheel and a compiled extension."""
    user = Envd(build_dir / "envd", tmp_path_factory.mktemp("bundler"), real_mirror)
    make_sdist(user.cwd / "links", "fast", "1.0", files=NATIVE_PROJECT)
    user("resolve", "fast", "six", "--python", "3.9", "-f", "links", "-o", "envd.lock")
    user.made = user.json("bundle", "-f", "links")
    user.bundle = user.cwd / "envd.bundle"
    yield user
    user.close()


def test_a_bundle_installs_on_a_node_with_no_network_or_compiler(bundler, new_user):
    assert bundler.made["sha256"] == digest(bundler.bundle)
    node = new_user(PATH="/nowhere", ENVD_ALLOW_HOSTS="none.invalid")
    assert "building" not in node("sync", "--offline", "--bundle", bundler.bundle).stderr
    assert node.python("import fast, six, sys; print(fast.N, sys.version[:3])") == "7 3.9"
    assert not node.json("sync", "--offline")["changed"]


def test_a_bundle_is_a_tar_that_sha256sum_checks(bundler, tmp_path):
    script = 'tar -xf "$0" && sha256sum --quiet -c SHA256SUMS'
    subprocess.run(["sh", "-c", script, bundler.bundle], cwd=tmp_path, check=True)
    assert (tmp_path / "envd.lock").read_text() == (bundler.cwd / "envd.lock").read_text()


@pytest.mark.parametrize("name", ["*.whl", "record.json"])
def test_a_build_with_a_damaged_wheel_or_record_is_dropped(bundler, new_user, name):
    other = new_user()
    shutil.copytree(bundler.home / "envd/builds", other.home / "envd/builds")
    (file,) = other.home.glob(f"envd/builds/*/{name}")
    assert other.json("cache", "verify")["dropped"] == []
    file.write_bytes(file.read_bytes()[:-30])
    assert [each["path"] for each in other.json("cache", "verify")["dropped"]] == [str(file.parent)]


def repack(bundle, change):
    """Changes the members, and lists their new hashes, as a forger would."""
    with tarfile.open(bundle) as tar:
        members = {member.name: tar.extractfile(member).read() for member in tar}
    del members["SHA256SUMS"]
    change(members)
    sums = [f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in members.items()]
    members["SHA256SUMS"] = "".join(sums[1:]).encode()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return packed.getvalue()


@pytest.mark.threads
def test_a_damaged_bundle_is_a_clear_error(user, new_user, wheels):
    user("resolve", "a", "pip", "-o", "envd.lock")
    assert codes(user.json("bundle")) == ["not-bundled"]
    bundle = user.cwd / "envd.bundle"
    whole, member = bundle.read_bytes(), f"files/{digest(wheels['a'])}/{wheels['a'].name}"
    at = whole.index(wheels["a"].read_bytes()) + 100
    other = wheels["b"].read_bytes()
    node = new_user()
    for data, status, message in [
        (whole[:at], 3, "is cut off or damaged"),
        (whole[: whole.index(b"SHA256SUMS")], 3, "is cut off or damaged"),
        (whole[:at] + b"altered" + whole[at + 7 :], 3, f"'{wheels['a'].name}' has another hash"),
        (whole.replace(b'"format": 1', b'"format": 2'), 3, "'envd.lock' has another hash"),
        (repack(bundle, lambda members: members.update({member: other})), 3, "is not the expected file"),
        (repack(bundle, lambda members: members.pop(member)), 3, "it lacks a 1"),
        (repack(bundle, lambda members: members.update({"../../x": b""})), 3, "is cut off or damaged"),
        (repack(bundle, lambda members: members.update({"envd-bundle": b"2\n"})), 2, "needs a newer envd"),
        (b"", 2, "is not a bundle"),
    ]:
        (node.cwd / "b").write_bytes(data)
        assert message in node.cause("sync", "--offline", "--bundle", "b", status=status)["message"]
        assert not (node.cwd / ".venv").exists() and snapshot(node.home / "envd/tmp") == {}

    user("resolve", "b", "pip", "-o", node.cwd / "envd.lock")
    assert "lacks b 1" in node.cause("sync", "--offline", "--bundle", bundle, status=3)["message"]
    shutil.copy(user.cwd / "envd.lock", node.cwd)
    (node.cwd / "b").write_bytes(repack(bundle, lambda members: None))
    node("sync", "--offline", "--bundle", "b")


def test_an_editable_is_built_on_the_node_from_what_the_bundle_holds(user, new_user, own_mirror):
    make_wheel(own_mirror.pypi, "tool", "1")
    node = new_user()
    for name, text in STAMPING_BACKEND.items():
        user.write(f"project/{name}", text)
        node.write(f"project/{name}", text)
    user("resolve", "-e", "./project", "pip", "-o", "envd.lock")
    assert "stamped is editable" in user("bundle").stderr
    assert "building stamped" in node("sync", "--offline", "--bundle", user.cwd / "envd.bundle").stderr
    node.python("import stamped")
