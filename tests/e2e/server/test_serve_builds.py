"""`envd serve`: uploads, shared builds, tokens, keys and its own command line."""

import contextlib
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from support.lab import Lab, eventually, sha256

KEY = sha256(b"a build's inputs")
WHEEL = b"a wheel"
ED25519_PUBLIC_KEY_DER = "302a300506032b6570032100"


@pytest.fixture
def lab(build_dir, tmp_path):
    with Lab(build_dir, tmp_path / "lab", None, "--max-upload", "1M") as lab:
        yield lab


@pytest.fixture
def token(lab):
    return lab.add_token("ann")


def test_openssl_accepts_a_builds_signature(lab, token, tmp_path):
    assert lab.get(f"/builds/{KEY}").status == 404
    assert lab.publish(KEY, WHEEL, token, builder="mallory", key="0" * 64, signer="0" * 64).status == 201
    record = lab.get(f"/builds/{KEY}").json
    assert (record["builder"], record["key"], record["signer"]) == ("ann", KEY, lab.key)
    (tmp_path / "key").write_bytes(bytes.fromhex(ED25519_PUBLIC_KEY_DER + lab.key))
    (tmp_path / "signature").write_bytes(bytes.fromhex(record["signature"]))
    (tmp_path / "message").write_text(f"envd build 1\n{KEY}\n{sha256(WHEEL)}\n{record['filename']}\n")
    verify = "openssl pkeyutl -verify -rawin -pubin -keyform DER -inkey key -in message -sigfile signature"
    subprocess.run(verify.split(), cwd=tmp_path, check=True, capture_output=True)

    assert lab.get(f"/blobs/{sha256(WHEEL)}", Range="bytes=0-0").status == 206
    assert lab.get(f"/blobs/{sha256(WHEEL)}").body == WHEEL
    lab.settle()
    assert lab.metrics()["envd_saved_build_seconds_total"] == record["seconds"]


def test_the_first_write_wins(lab, token):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: lab.publish(KEY, bytes([n]), token), range(8)))
    assert sorted(answer.status for answer in answers) == [201] + [409] * 7
    assert lab.get(f"/builds/{KEY}").json in [answer.json for answer in answers]


def test_a_record_that_is_not_sound_is_refused(lab, token):
    for fields, status in [
        ({"sandboxed": False}, 403),
        ({"sha256": sha256(b"never uploaded")}, 422),
        ({"size": 1}, 400),
        ({"filename": "../../x.whl"}, 400),
        ({"seconds": 10**9}, 400),
        ({"format": 2}, 400),
        ({"name": "x" * 100_000}, 413),
    ]:
        assert lab.publish(KEY, WHEEL, token, **fields).status == status, fields
    assert lab.put(f"/builds/{KEY}", b"\xff{", token).status == 400
    assert lab.put(f"/builds/{KEY}", b"", token).status == 400
    assert lab.get(f"/builds/{KEY}").status == 404


def test_bad_uploads_are_refused_and_logged(lab, token):
    big, path = bytes((1 << 20) + 1), f"/blobs/{sha256(WHEEL)}"
    assert lab.put(path, WHEEL).status == lab.put(path, WHEEL, token[:-1]).status == 401
    assert lab.put(f"/builds/{KEY}", {}).status == lab.put("/pins/a", {}).status == 401
    assert lab.put(path, b"a whee1", token).status == 422
    assert lab.put(f"/blobs/{sha256(big)}", big, token).status == 413
    assert lab.put(f"/blobs/{sha256(big)}", iter([big]), token).status == 413
    assert lab.put(path, None, token, Content_Length=str(1 << 40)).status == 413
    assert lab.request("DELETE", path, token=token).status == 405
    lab.settle()
    assert len(lab.logged(code="unauthorized", status=401)) == 4
    assert len(lab.logged(code="too-large", user="ann")) == 3
    assert lab.logged(code="hash-mismatch", user="ann", path=path)
    assert lab.metrics()["envd_stored_files"] == 0
    assert not list((lab.root / "tmp").iterdir())
    assert lab.get(f"/blobs/{lab.upload(big[:-1], token)}").body == big[:-1]
    assert lab.get(f"/blobs/{lab.upload(b'', token)}").body == b""


def test_a_file_that_gets_a_token_becomes_private(lab):
    keeper = lab.keeper
    keeper.execute(
        "sh", "-c", 'umask 022; "$0" serve token add bo --root "$1" > token', keeper.binary, lab.root
    )
    assert (keeper.cwd / "token").stat().st_mode & 0o777 == 0o600


def test_a_token_is_kept_nowhere_and_stops_when_revoked(lab, token):
    assert lab.get("/lab", token=token).json["token"] == "ann"
    assert lab.admin("token", "add", "ann", status=2)["causes"][0]["message"] == "'ann' has a token already"
    lab.get(f"/{token}?token={token}")
    lab.fetch(f"{lab.url}/x?token={token}".replace("//", "//ann:hunter2@"))
    assert [t["revoked"] for t in lab.admin("token", "revoke", "ann")["tokens"]] == [True]
    assert lab.get("/lab", token=token).json["token"] is None
    assert lab.put(f"/blobs/{sha256(WHEEL)}", WHEEL, token).status == 401
    lab.upload(WHEEL, lab.add_token("ann"))
    lab.settle()
    for path in lab.root.parent.rglob("*"):
        assert not path.is_file() or not any(s.encode() in path.read_bytes() for s in (token, "hunter2"))
    assert not any(path.stat().st_mode & 0o077 for path in lab.root.glob("server.db*"))


def test_revoking_a_key_withdraws_its_builds(lab, token):
    lab.publish(KEY, WHEEL, token)
    successor = lab.admin("key", "add")["key"]
    assert [(k["key"], k["signs"]) for k in lab.admin("key")["keys"]] == [(lab.key, True), (successor, False)]
    lab.admin("key", "revoke", lab.key)
    assert lab.get("/lab").json == {"format": 1, "keys": [successor], "revoked": [lab.key], "token": None}
    assert lab.get(f"/builds/{KEY}").status == 404
    assert lab.logged(code="untrusted-build", path=f"/builds/{KEY}")
    assert b"dcn-v2" not in lab.get("/").body
    assert lab.publish(KEY, b"another wheel", token).json["signer"] == successor
    assert lab.admin("key", "revoke", successor)["warnings"][0]["code"] == "no-signing-key"
    assert lab.publish(KEY, WHEEL, token).status == 503


def test_a_build_signed_by_a_stranger_is_not_served(lab, token, build_dir, tmp_path):
    lab.publish(KEY, WHEEL, token)
    with Lab(build_dir, tmp_path / "stranger") as stranger:
        foreign = stranger.publish(KEY, WHEEL, stranger.add_token("mallory")).body.decode()
    for record in (foreign, foreign.replace(stranger.key, lab.key)):
        with contextlib.closing(sqlite3.connect(lab.root / "server.db")) as database, database:
            database.execute("UPDATE builds SET record = ?", [record])
        assert lab.get(f"/builds/{KEY}").status == 404
    assert lab.logged(message="the build was signed by a key that is revoked or unknown")
    assert lab.logged(message="the build's signature does not hold")


def test_a_build_whose_wheel_is_gone_can_be_published_again(lab, token):
    lab.publish(KEY, WHEEL, token)
    lab.blob_path(sha256(WHEEL)).unlink()
    assert lab.get(f"/builds/{KEY}").status == 404
    assert lab.publish(KEY, b"another wheel", token).status == 201


def test_the_log_holds_any_request_on_one_line_and_can_be_rotated(lab):
    lab.get("/%0a%ff%22")
    assert lab.logged(path='/\n\ufffd"')
    lab.access_log.rename(lab.access_log.with_suffix(".1"))
    lab.process.send_signal(signal.SIGHUP)
    eventually(lambda: lab.access_log.exists() and lab.get("/healthz") and lab.entries(), "a new log")


def test_bad_usage_names_its_cause(lab, tmp_path):
    def refusal(*arguments, status=2):
        return lab.keeper.cause("serve", "--root", tmp_path / "other", *arguments, status=status)["message"]

    free = ("--listen", "127.0.0.1:0")
    junk = lab.keeper.write("junk.pem", "junk")
    assert "no server has run" in refusal("token", "list")
    assert "does not take 'token add'" in refusal("token", "add")
    assert "ADDRESS:PORT" in refusal("--listen", "8642")
    assert "in use" in refusal("--listen", urlsplit(lab.url).netloc, status=5)
    assert "another server runs" in refusal(*free, "--root", lab.root)
    assert "go together" in refusal(*free, "--tls-cert", junk)
    assert "cannot serve HTTPS" in refusal(*free, "--tls-cert", junk, "--tls-key", junk)
    assert "--max-upload" in refusal(*free, "--max-upload", "lots")
    assert "ENDPOINT/BUCKET" in refusal(*free, "--s3", "s3://envd")
    assert "AWS_ACCESS_KEY_ID" in refusal(*free, "--s3", f"{lab.url}/envd")
    assert "printable" in refusal("token", "add", "a\nb", "--root", lab.root)
    assert "is in force" in refusal("key", "revoke", KEY, "--root", lab.root)
    for name in ("bucket", "tmp/notes"):
        notes = lab.keeper.write(name, "mine")
        assert "has no server.db" in refusal(*free, "--root", lab.keeper.cwd)
        notes.unlink()
    with contextlib.closing(sqlite3.connect(tmp_path / "other/server.db")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer envd" in refusal(*free, status=5)
