"""What servers put into the bucket that they share, and what they give out of it."""

import json
import sqlite3
from contextlib import closing

import pytest

from mirrorlib import Behaviour, Mirror
from support.lab import Lab, eventually, sha256
from support.object_store import ObjectStore, credentials
from support.released import RELEASED
from support.tree_fixture import thaw
from support.user import make_wheel

BUILD = sha256(b"a build's inputs")


@pytest.fixture
def store():
    with ObjectStore() as store:
        yield store


@pytest.fixture
def server(build_dir, tmp_path, store):
    def make(name, *options, account="first", **variables):
        variables |= credentials(account)
        return Lab(build_dir, tmp_path / name, None, "--s3", store.url, *options, **variables)

    return make


def keys_in(root):
    with closing(sqlite3.connect(root / "server.db")) as database:
        return dict(database.execute("SELECT id, secret FROM credentials WHERE kind = 'key'"))


def holds(store, secret):
    return any(
        form in body for body in store.objects.values() for form in (secret.encode(), bytes.fromhex(secret))
    )


def test_servers_share_keys_that_the_bucket_does_not_show(server, store):
    with server("a", AWS_SESSION_TOKEN="temporary") as a:
        a.admin("key", "add")
        record = a.publish(BUILD, b"a wheel", a.add_token("ann")).json
    assert len(keys_in(a.root)) == 2 and not any(holds(store, each) for each in keys_in(a.root).values())
    with server("b") as b:
        assert b.get(f"/blobs/{record['sha256']}").body == b"a wheel"
        assert b.get(f"/builds/{BUILD}").json == record
    assert keys_in(b.root) == keys_in(a.root)


def test_a_token_expires_on_every_server(server, store):
    with server("a") as a:
        made = a.admin("token", "add", "ann", "--expires", "3d")
    with server("b") as b:
        assert b.get("/lab", token=made["token"]).json["token"] == "ann"
        assert [token["expires"] for token in b.admin("token", "list")["tokens"]] == [made["expires"]]
    (shared,) = (json.loads(body) for name, body in store.objects.items() if "/access/token-" in name)
    assert shared["format"] == 2, "an earlier release would honour it for ever"


def test_the_clear_keys_of_an_earlier_release_are_taken_over_and_removed(server, store, tmp_path):
    thaw(RELEASED / "server-1.json", tmp_path / "former")
    ((key, secret),) = keys_in(tmp_path / "former").items()
    with closing(sqlite3.connect(tmp_path / "former/server.db")) as database:
        ((build, wheel, record),) = database.execute("SELECT key, sha256, record FROM builds")
    clear = json.dumps({"format": 1, "kind": "key", "id": key, "secret": secret, "created_ms": 1}).encode()
    store.objects |= {"v1/first-key": clear, f"v1/access/key-{key}": clear}
    store.objects |= {f"v1/builds/{key}/{build}": record.encode(), f"v1/blobs/{wheel}": b"a wheel\n"}
    for name in "ab":
        with server(name) as lab:
            assert lab.key == key and lab.get(f"/builds/{build}").json == json.loads(record)
            assert lab.get(f"/blobs/{wheel}").body == b"a wheel\n"
        assert not holds(store, secret)
        assert ("in the clear" in lab.output) == (name == "a")


def test_servers_with_different_accounts_share_a_passphrase(server):
    with server("a") as a:
        pass
    b = server("b", account="second")
    with pytest.raises(AssertionError, match="ENVD_BUCKET_PASSPHRASE"), b:
        pass
    for lab in (a, b):
        lab.keeper.env["ENVD_BUCKET_PASSPHRASE"] = "correct horse"
        with lab:
            assert lab.get("/lab").json["keys"] == [a.key]


def test_an_open_server_gives_only_public_files_from_the_bucket(server, store, own_mirror, tmp_path):
    secret = make_wheel(tmp_path / "inner/pypi", "inner", "1")
    plain = make_wheel(own_mirror.pypi, "plain", "1")
    with Mirror(tmp_path / "inner", Behaviour(auth="ann:s3cret")) as inner:
        guarded = inner.url.replace("//", "//ann:s3cret@")
        for wheel, url, options in ((secret, guarded, ["--private"]), (plain, own_mirror.url, [])):
            name = wheel.name.split("-")[0]
            with server(name, *options, ENVD_INDEX_URL=f"{url}/simple") as lab:
                assert lab.get(f"/simple/{name}/{wheel.name}", token=lab.add_token(name)).status == 200
                stored = f"v1/blobs/{sha256(wheel.read_bytes())}"
                eventually(lambda stored=stored: stored in store.objects, "the file in the bucket")
    with server("open") as lab:
        assert lab.get(f"/blobs/{sha256(plain.read_bytes())}").body == plain.read_bytes()
        assert lab.get(f"/blobs/{sha256(secret.read_bytes())}").status == 404
