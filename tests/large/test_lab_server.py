"""`envd serve` under load, in a browser, and as several servers on one real object store."""

import collections
import contextlib
import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from http.client import IncompleteRead

import pytest
import seaweed

from support import server_load
from support.lab import Lab, eventually, sha256
from support.user import Envd, make_wheel

KEY = sha256(b"a build's inputs")
WHEEL = b"a wheel"


def test_two_hundred_clients_cost_one_download_a_file(build_dir, tmp_path, own_mirror):
    hashes = server_load.fill_pool(own_mirror)
    own_mirror.behaviour.delay = 0.3  # so that the clients meet at the cold files
    with Lab(build_dir, tmp_path / "lab", own_mirror) as lab:
        received = server_load.fetch_together(lab, hashes)
        assert server_load.peak_megabytes(lab) < 200
    assert len(received) == server_load.CLIENTS * server_load.FILES_EACH
    assert set(received) == set(hashes.items())
    downloads = collections.Counter(own_mirror.url + request["path"] for request in own_mirror.requests)
    assert downloads == dict.fromkeys(hashes, 1)


class Page(HTMLParser):
    """The document as Chromium has built it: its tags, its cells, and the text of what has an id."""

    def __init__(self, url, folder):
        super().__init__()
        self.tags, self.cells, self.texts, self._open = set(), [], {}, (None, None)
        browser = [
            *("chromium", "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={folder}/profile"),
            *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
            *("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1100,900"),
            *(f"--screenshot={folder}/status.png", "--dump-dom", url),
        ]
        self.feed(subprocess.run(browser, check=True, capture_output=True, text=True, timeout=300).stdout)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._open = (tag, dict(attributes).get("id"))

    def handle_endtag(self, tag):
        self._open = (None, None)

    def handle_data(self, text):
        tag, name = self._open
        if tag == "td":
            self.cells.append(text)
        elif name:
            self.texts[name] = text


def test_the_status_page_in_chromium(build_dir, tmp_path, own_mirror):
    name, package = '<img src=x onerror="alert(1)"> & 张伟', "</td><script>alert(2)</script>"
    wheel = make_wheel(own_mirror.pypi, "a", "1", files={"data": random.Random(1).randbytes(1 << 20)})
    with Lab(build_dir, tmp_path / "lab", own_mirror, "--max-size", "500G") as lab:
        ann = lab.add_token("ann")
        lab.publish(KEY, WHEEL, ann, seconds=2700, targets=["7.5", "8.6"])
        lab.publish(sha256(b"other"), b"other", lab.add_token(name), name=package, targets=["<b>"])
        lab.put("/pins/fleet", {"format": 1, "sha256": [sha256(wheel.read_bytes())]}, ann)
        for _ in range(2):
            lab.get(f"/blobs/{sha256(WHEEL)}")
        for _ in range(3):
            lab.fetch(f"{own_mirror.url}/pypi/{wheel.name}")
        lab.settle()
        page = Page(lab.url, tmp_path)
    assert [page.texts[i] for i in ("hit-rate", "bytes-saved", "hours-saved")] == ["80%", "2.0 MiB", "1.5"]
    assert page.texts["join"] == f"envd cache join {lab.url} --key {lab.key}"
    assert page.cells[:4] == [f"{package} 0.4", "1.11.0", "<b>", name]
    assert page.cells[7:11] == ["dcn-v2 0.4", "1.11.0", "7.5, 8.6", "ann"]
    assert not page.tags & {"img", "script"}
    assert (tmp_path / "status.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def store(mirror_root, tmp_path_factory):
    with seaweed.Seaweed(seaweed.install(mirror_root), tmp_path_factory.mktemp("weed")) as store:
        store.make_bucket("lab")
        yield store


@pytest.fixture
def prefix():
    """Where in the store this test's servers keep their objects."""
    return f"lab/{random.randbytes(4).hex()}"


@pytest.fixture
def pair(build_dir, tmp_path, own_mirror, store, prefix):
    """Two servers that start at the same moment on an empty prefix."""
    options = (own_mirror, "--s3", f"{store.url}/{prefix}")
    labs = [Lab(build_dir, tmp_path / name, *options, **seaweed.CREDENTIALS) for name in "ab"]
    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        yield list(pool.map(stack.enter_context, labs))


def test_two_servers_serve_each_others_builds_and_one_may_die(pair, store, prefix):
    a, b = pair
    big, other_key = random.Random(1).randbytes(40 << 20), sha256(b"other")
    assert a.key == b.key
    token = a.add_token("ann")
    from_a, from_b = a.publish(KEY, big, token).json, b.publish(other_key, WHEEL, token).json
    assert a.get(f"/builds/{other_key}").json == from_b
    assert a.get(f"/blobs/{sha256(WHEEL)}").body == WHEEL
    assert b.publish(KEY, b"later", token).status == 409
    assert '-3"' in store.request("GET", f"{prefix}/v1/blobs/{sha256(big)}")[1], "it went in three parts"

    a.kill()
    assert b.get(f"/builds/{KEY}").json == from_a
    assert b.get(f"/blobs/{sha256(big)}").body == big
    assert b.publish(sha256(b"third"), b"third", token).status == 201
    a.start()
    eventually(lambda: a.get("/").body.count(b"dcn-v2") == 3, "the other's builds on the page")


def test_the_first_write_wins_across_servers(pair):
    token = pair[0].add_token("ann")
    with ThreadPoolExecutor(6) as pool:
        for key in (sha256(bytes([n])) for n in range(5)):
            answers = list(pool.map(lambda n, key=key: pair[n % 2].publish(key, bytes([n]), token), range(6)))
            assert sorted(answer.status for answer in answers) == [201] + [409] * 5
            assert pair[0].get(f"/builds/{key}").json == pair[1].get(f"/builds/{key}").json


def test_revocations_reach_the_other_server(pair):
    a, b = pair
    ann, bob = a.add_token("ann"), a.add_token("bob")
    b.publish(KEY, WHEEL, ann)
    a.admin("token", "revoke", "ann")
    assert b.put(f"/blobs/{sha256(WHEEL)}", WHEEL, ann).status == 401

    # A keeper's shell without the bucket's credentials: the running server passes the change on.
    successor = b.admin("key", "add")["key"]
    del a.keeper.env["AWS_SECRET_ACCESS_KEY"]
    assert a.admin("key", "revoke", a.key)["warnings"][0]["code"] == "bucket-unused"
    eventually(lambda: b.get("/lab").json["revoked"] == [a.key], "the revocation arrive")
    assert b.get(f"/builds/{KEY}").status == 404
    assert a.publish(KEY, b"again", bob).json["signer"] == successor


def test_a_listing_of_more_than_one_page_is_read_whole(build_dir, tmp_path, store, prefix):
    for number in range(1000):
        revocation = {"format": 1, "kind": "revoked", "id": f"{number:064}"}
        (tmp_path / f"revoked-{number:064}").write_text(json.dumps(revocation))
    options = (None, "--s3", f"{store.url}/{prefix}")
    with Lab(build_dir, tmp_path / "a", *options, **seaweed.CREDENTIALS) as a:
        token = a.add_token("ann")
    store.put_files(f"{tmp_path}/revoked-{'0' * 61}[000-999]", f"{prefix}/v1/access")
    with Lab(build_dir, tmp_path / "b", *options, **seaweed.CREDENTIALS) as b:
        assert b.get("/lab", token=token).json["token"] == "ann"


def test_a_file_comes_from_upstream_once_for_both(pair, own_mirror, store, prefix):
    a, b = pair
    wheel = make_wheel(own_mirror.pypi, "a", "1")
    path, name = f"/simple/a/{wheel.name}", f"{prefix}/v1/blobs/{sha256(wheel.read_bytes())}"
    assert a.get(path).cache == "miss"
    eventually(lambda: store.request("GET", name)[0] == 200, "the file in the bucket")
    assert b.get(path).body == wheel.read_bytes()
    assert [r["path"] for r in own_mirror.requests].count(f"/pypi/{wheel.name}") == 1


def test_what_was_tampered_with_in_the_bucket_is_refused(pair, store, prefix):
    a, b = pair
    token, other_key = a.add_token("ann"), sha256(b"other")
    record = a.publish(KEY, WHEEL, token).body
    moved = record.replace(KEY.encode(), other_key.encode())
    store.request("PUT", f"{prefix}/v1/builds/{a.key}/{other_key}", moved)
    assert b.get(f"/builds/{other_key}").status == 404
    assert "signature does not hold" in b.output

    store.request("PUT", f"{prefix}/v1/blobs/{sha256(WHEEL)}", b"a whee1")
    with contextlib.suppress(IncompleteRead):
        assert b.get(f"/blobs/{sha256(WHEEL)}").status == 502
    assert b.logged(code="hash-mismatch")
    assert b.publish(KEY, b"again", token).status == 201


def test_the_bucket_works_with_the_libcurl_of_ubuntu_22_04(build_dir, tmp_path, mirror_root, store, prefix):
    libraries = seaweed.conda_prefix(mirror_root, "libcurl", "7.81") / "lib"
    variables = {**seaweed.CREDENTIALS, "LD_PRELOAD": str(libraries / "libcurl.so.4")}
    with Lab(build_dir, tmp_path / "lab", None, "--s3", f"{store.url}/{prefix}", **variables) as lab:
        assert lab.publish(KEY, WHEEL, lab.add_token("ann")).status == 201
    assert store.request("GET", f"{prefix}/v1/blobs/{sha256(WHEEL)}")[0] == 200


def test_a_bucket_that_cannot_be_trusted_is_refused(build_dir, tmp_path, store):
    def refusal(bucket, status, **variables):
        keeper = Envd(build_dir / "envd", tmp_path, **{**seaweed.CREDENTIALS, **variables})
        return keeper.cause("serve", "--listen", "127.0.0.1:0", "--s3", bucket, status=status)["message"]

    assert "anyone can read" in refusal(store.make_bucket(seaweed.OPEN_BUCKET), 2)
    assert "SignatureDoesNotMatch" in refusal(f"{store.url}/lab", 3, AWS_SECRET_ACCESS_KEY="wrong")
    assert "allowed hosts" in refusal(f"{store.url}/lab", 3, ENVD_ALLOW_HOSTS="localhost")


def test_with_the_bucket_gone_it_serves_and_acknowledges_nothing(
    build_dir, tmp_path, own_mirror, mirror_root
):
    wheel = make_wheel(own_mirror.pypi, "a", "1")
    (tmp_path / "weed").mkdir()
    with seaweed.Seaweed(seaweed.install(mirror_root), tmp_path / "weed") as store:
        options = (own_mirror, "--s3", store.make_bucket("lab"))
        with Lab(build_dir, tmp_path / "lab", *options, **seaweed.CREDENTIALS) as lab:
            token = lab.add_token("ann")
            lab.publish(KEY, WHEEL, token)
            store.process.kill()
            store.process.wait()
            assert lab.get(f"/builds/{KEY}").status == 200
            assert lab.get(f"/simple/a/{wheel.name}").body == wheel.read_bytes()
            assert lab.put(f"/blobs/{sha256(b'x')}", b"x", token).status == 502
            assert lab.admin("token", "revoke", "ann")["warnings"][0]["code"] == "bucket-unused"
            assert lab.get("/lab", token=token).json["token"] is None
            lab.stop()
            assert lab.start().get(f"/builds/{KEY}").status == 200
