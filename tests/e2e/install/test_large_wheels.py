"""Large members are unpacked while they download. That must give what the whole archive gives."""

import hashlib
import io
import os
import random
import struct
import zipfile
import zlib
from functools import partial

import pytest

from support.lab import eventually
from support.pausing_server import PausingServer
from support.user import make_wheel, record_row, snapshot

pytestmark = pytest.mark.threads

MIB = 1 << 20
NAME = "large-1-py3-none-any.whl"
noise = random.Random(1).randbytes
LIBRARY, PROGRAM = noise(5 * MIB) + bytes(3 * MIB), noise(9 * MIB)
FILES = {"large/a.py": "A = 1\n", "large/library.so": LIBRARY, "large/b.py": "", "large/program": PROGRAM}


class Unseekable(io.BytesIO):
    """zipfile then puts each member's sizes after its bytes."""

    def seek(self, *_):
        raise OSError


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    with zipfile.ZipFile(make_wheel(tmp_path_factory.mktemp("wheel"), "large", "1", files=FILES)) as wheel:
        return [(name, wheel.read(name)) for name in wheel.namelist()]


def pack(members, method=zipfile.ZIP_DEFLATED, file=None, zip64=False, edit=lambda wheel: None):
    file = file or io.BytesIO()
    with zipfile.ZipFile(file, "w") as wheel:
        for name, data in members:
            info = zipfile.ZipInfo(name)
            info.compress_type, info._compresslevel = method, 1
            info.external_attr = (0o100755 if name.endswith("program") else 0o100644) << 16
            with wheel.open(info, "w", force_zip64=zip64) as member:
                member.write(data)
        edit(wheel)
    return file.getvalue()


def with_own_header(archive, name, field, number):
    """The directory stays right."""
    offset = zipfile.ZipFile(io.BytesIO(archive)).getinfo(name).header_offset + field
    return archive[:offset] + struct.pack("<I", number) + archive[offset + 4 :]


def list_twice(wheel):
    twin = zipfile.ZipInfo()
    for field in zipfile.ZipInfo.__slots__:
        setattr(twin, field, getattr(wheel.getinfo("large/program"), field, None))
    twin.filename = "large/twin"
    wheel.filelist.append(twin)


def with_record(members, change):
    return [(name, change(data) if name.endswith("RECORD") else data) for name, data in members]


def quote_paths(record):
    return b"".join(b'"%s\r\n' % row.replace(b",", b'",', 1) for row in record.splitlines())


def add_many_rows(record):
    """As long as that of 200,000 files."""
    rows = (record_row(f"large/{n:040}.h", hashlib.sha256(b"%d" % n), 1) for n in range(200_000))
    return record + "\n".join(rows).encode()


# How to make it, how often it is downloaded, and how many hashes come from its RECORD.
SHAPES = {
    "usual": (pack, 1, 2),
    "stored": (lambda members: pack(members, zipfile.ZIP_STORED), 1, 2),
    "zip64": (lambda members: pack(members, zip64=True), 1, 2),
    "large last": (lambda members: pack(members[::-1][:-1]), 1, 2),
    "sizes follow": (lambda members: pack(members, file=Unseekable()), 1, 0),
    "one name twice": (lambda members: pack([("large/program", LIBRARY), *members]), 1, 2),
    "not in the directory": (
        lambda members: pack([("hidden.pth", LIBRARY), *members], edit=lambda wheel: wheel.filelist.pop(0)),
        1,
        2,
    ),
    "not in RECORD": (lambda members: pack(with_record(members, lambda _: b"")), 1, 0),
    "other size in RECORD": (
        lambda members: pack(
            with_record(members, lambda text: text.replace(b",%d\n" % len(PROGRAM), b",1\n"))
        ),
        1,
        1,
    ),
    "RECORD with quotes and CRLF": (lambda members: pack(with_record(members, quote_paths)), 1, 2),
    "RECORD is large itself": (lambda members: pack(with_record(members, add_many_rows)), 1, 2),
    "wrong CRC in its header": (lambda members: with_own_header(pack(members), "large/program", 14, 1), 2, 0),
    "too long in its header": (
        lambda members: with_own_header(pack(members), "large/a.py", 18, 6 * MIB),
        2,
        0,
    ),
    "listed twice": (lambda members: pack(members, edit=list_twice), 2, 0),
}


@pytest.fixture
def user(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "pip", "1")
    return new_user(own_mirror)


def command(wanted="large"):
    return "install", wanted, "pip", "--cpu", "--no-daemon"


def entry(user):
    (folder,) = user.home.glob("envd/store/v1/*/tree/large")
    return folder.parents[1]


def stored(user):
    """Each file's bytes, and its row of the manifest but for the time."""
    rows = [row.split(b" ", 4) for row in (entry(user) / "manifest").read_bytes().splitlines()[1:]]
    return snapshot(entry(user) / "tree"), [row[:3] + row[4:] for row in rows]


def stated_count(user):
    return sum(len(path.read_text().splitlines()) for path in entry(user).glob("stated"))


def downloads(mirror):
    return [request for request in mirror.requests if request["path"].endswith(NAME)]


def leftovers(user):
    return os.listdir(user.home / "envd/store/v1/tmp")


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("shape", SHAPES)
def test_a_download_gives_what_the_file_does(user, new_user, own_mirror, members, shape):
    make, times, stated = SHAPES[shape]
    (own_mirror.pypi / NAME).write_bytes(make(members))
    user(*command())
    assert (len(downloads(own_mirror)), stated_count(user), leftovers(user)) == (times, stated, [])
    local = new_user(own_mirror)
    local(*command(own_mirror.pypi / NAME))
    assert stored(user) == stored(local)
    assert (entry(user) / "tree/large/program").read_bytes() == PROGRAM
    assert os.access(entry(user) / "tree/large/program", os.X_OK)


@pytest.mark.parametrize("cut", [MIB, 7 * MIB, 12 * MIB])
@pytest.mark.parametrize("ignore_range", [False, True])
def test_a_cut_connection_goes_on_or_starts_over(user, own_mirror, members, cut, ignore_range):
    (own_mirror.pypi / NAME).write_bytes(pack(members))
    own_mirror.behaviour.cut_after, own_mirror.behaviour.ignore_range = cut, ignore_range
    user(*command())
    assert [request["range"] for request in downloads(own_mirror)] == [None, f"bytes={cut}-"]
    assert snapshot(entry(user) / "tree") == dict(members)
    assert (stated_count(user), leftovers(user)) == (0 if ignore_range else 2, [])


def test_the_next_command_takes_up_what_a_quick_download_kept(user, own_mirror, members):
    (own_mirror.pypi / NAME).write_bytes(pack(members))
    own_mirror.behaviour.cut_after = 12 * MIB
    own_mirror.behaviour.cut_first, own_mirror.behaviour.ignore_range = 100, True
    user.cause(*command(), status=3)
    own_mirror.behaviour.cut_after, own_mirror.behaviour.ignore_range = -1, False
    own_mirror.requests.clear()
    user(*command())
    (request,) = downloads(own_mirror)
    assert request["range"] and snapshot(entry(user) / "tree") == dict(members)


def test_damage_stores_nothing(user, own_mirror, members):
    archive = pack(members)
    (own_mirror.pypi / NAME).write_bytes(archive)
    own_mirror.behaviour.corrupt = NAME
    assert user.cause(*command(), status=3)["code"] == "hash-mismatch"
    assert not leftovers(user) and not list(user.home.glob("envd/store/v1/*/tree/large"))

    own_mirror.behaviour.corrupt = ""
    (own_mirror.pypi / NAME).write_bytes(archive[:MIB] + b"damage" + archive[MIB + 6 :])
    cause = user.cause(*command(f"{own_mirror.url}/pypi/{NAME}"), status=3)
    assert cause["code"] == "bad-archive" and "'large/library.so' is damaged" in cause["message"]
    assert not leftovers(user) and not list(user.home.glob("envd/store/v1/*/tree/large"))


def test_an_archive_that_is_still_on_disk_is_not_fetched_for_a_second_try(user, own_mirror, members):
    small = [(name, data) for name, data in members if data != PROGRAM]
    (own_mirror.pypi / NAME).write_bytes(with_own_header(pack(small), "large/library.so", 14, 1))
    user(*command())
    assert len(downloads(own_mirror)) == 1 and snapshot(entry(user) / "tree") == dict(small)


def test_a_header_that_claims_too_much_stops_nothing(user, own_mirror, members):
    (own_mirror.pypi / NAME).write_bytes(with_own_header(pack(members), "large/program", 22, 4000 * MIB))
    user(*command())
    assert snapshot(entry(user) / "tree") == dict(members)


def test_expansion_is_held_to_what_has_arrived(user):
    """The member would fill 4 GB with the first 4 MB of the 42 that its header announces."""
    deflate = zlib.compressobj(9, wbits=-15)
    zeros = deflate.compress(bytes(16 * MIB)) + deflate.flush(zlib.Z_FULL_FLUSH)
    header = struct.pack("<4s5H3I2H", b"PK\3\4", 20, 0, 8, 0, 0, 0, 42 * MIB, 4000 * MIB, 0, 0)
    with PausingServer({NAME: header + (zeros * 250).ljust(43 * MIB)}) as paused:
        paused.opened.set()
        limited = ("prlimit", f"--fsize={700 * MIB}", user.binary)
        done = user.execute(*limited, *command(f"{paused.url}/{NAME}"), status=3)
    assert "not a zip archive" in done.stderr and not leftovers(user)


def test_a_member_is_whole_before_the_rest_has_arrived(user, members):
    with PausingServer({NAME: pack(members)}) as paused:
        process = user.start(user.binary, *command(f"{paused.url}/{NAME}"))
        eventually(
            lambda: any(path.read_bytes() == LIBRARY for path in user.home.glob("envd/store/v1/tmp/*/0")),
            "the library",
        )
        paused.opened.set()
        said = process.communicate()
        assert process.returncode == 0, said
    assert snapshot(entry(user) / "tree") == dict(members)


def test_a_member_that_holds_up_nothing_is_written_once(user, members):
    """Its bytes arrive faster than they inflate, and must wait in the socket and not on the disk."""
    library = noise(64 * MIB).translate(bytes(range(16)) * 16)
    alone = [(name, library if data == LIBRARY else data) for name, data in members if data != PROGRAM]
    with PausingServer({NAME: pack(alone)}) as paused:
        process = user.start(user.binary, *command(f"{paused.url}/{NAME}"))
        aside = partial(user.home.glob, "envd/store/v1/tmp/*/0")
        eventually(lambda: any(path.stat().st_size > 24 * MIB for path in aside()), "most of the first half")
        (on_disk,) = [path.with_name("remainder").stat().st_size for path in aside()]
        paused.opened.set()
        said = process.communicate()
        assert process.returncode == 0, said
    assert on_disk < MIB and snapshot(entry(user) / "tree") == dict(alone)


@pytest.mark.parametrize("is_right", [True, False])
def test_verify_notices_a_change_whether_or_not_record_is_right(user, own_mirror, members, is_right):
    patched = [(name, data if is_right or data != PROGRAM else data[::-1]) for name, data in members]
    (own_mirror.pypi / NAME).write_bytes(pack(patched))
    user(*command())
    assert stated_count(user) == 2 and user.json("cache", "verify")["dropped"] == []
    program = entry(user) / "tree/large/program"
    before = program.stat()
    with program.open("r+b") as file:
        file.write(b"changed")
    os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [each["reason"] for each in user.json("cache", "verify")["dropped"]] == [
        "'large/program' has changed"
    ]
