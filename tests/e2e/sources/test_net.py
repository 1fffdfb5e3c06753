"""The net layer against the mirror, in each of the ways that a server misbehaves."""

import base64
import gzip
import hashlib
import json
import random
import signal
import socket
import subprocess
import threading
import time
import zipfile
from email.utils import formatdate

import pytest

from mirrorlib import Behaviour, Mirror
from support.fetch_driver import Driver, failure
from support.scripted_server import scripted, with_login

WHEEL = "/pypi/demo-1.0-py3-none-any.whl"
PAGE = "/simple/demo/"
METADATA = "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"
UNREACHABLE = (3, "source-unreachable")


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture
def drive(build_dir, tmp_path):
    return Driver(build_dir, tmp_path)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """One wheel, whose metadata and directory both lie outside its tail."""
    root = tmp_path_factory.mktemp("root")
    (root / "pypi").mkdir()
    with zipfile.ZipFile(root / WHEEL[1:], "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("demo-1.0.dist-info/METADATA", METADATA)
        archive.writestr("demo/noise", random.Random(1).randbytes(300_000))
        for number in range(1500):
            archive.writestr(f"demo/module_{number}.py", "")
    return root


@pytest.fixture
def wheel(root):
    return (root / WHEEL[1:]).read_bytes()


@pytest.fixture
def target(tmp_path):
    return tmp_path / "downloads" / "file"


@pytest.fixture
def refusing_url():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def seen(mirror, field):
    return [request[field] for request in mirror.requests]


def test_a_page_follows_redirects_and_negotiates(drive, root):
    kind = "application/vnd.pypi.simple.v1+json"
    with Mirror(root) as m:
        page = drive("get", url=f"{m.url}/simple/Demo", accept=kind)
        assert (page["url"], page["type"], json.loads(page["body"])["name"]) == (m.url + PAGE, kind, "demo")
        assert drive("get", url=m.url + PAGE)["type"] == "text/html"
        assert "limit of 50 bytes" in drive("get", url=m.url + PAGE, limit=50)["message"]


def test_absence(drive, root, target):
    with Mirror(root) as m:
        url = f"{m.url}/simple/other/"
        assert drive("get", url=url)["absent"]
        assert drive("exists", url=url) == {"exists": False}
        assert drive("exists", url=m.url + WHEEL) == {"exists": True} and m.requests[-1]["bytes"] == 1
        assert failure(drive("download", url=url, path=target)) == (3, "not-found")
        assert not list(target.parent.iterdir())
        m.behaviour.missing_403 = True
        assert failure(drive("get", url=url)) == (3, "source-denied")
        assert drive("get", url=url, forbidden_is_absent=True)["absent"]


def test_pages_are_decoded_and_files_are_not(drive, target):
    packed = gzip.compress(b"a" * 100_000)
    with scripted(lambda _: (200, {"Content-Encoding": "gzip"}, packed)) as url:
        assert drive("get", url=url)["body"] == "a" * 100_000
        assert failure(drive("get", url=url, limit=10_000)) == (3, "source-failed")
        assert drive("download", url=f"{url}/a.tar.gz", path=target)["sha256"] == sha256(packed)


def test_escapes_reach_the_server_as_written(drive):
    with scripted(lambda request: (200, {}, request.path.encode())) as url:
        assert drive("get", url=f"{url}/t%2Bcu+a é?s=%2F#x")["body"] == "/t%2Bcu+a%20%C3%A9?s=%2F"


@pytest.mark.parametrize("behaviour", [{}, {"redirect_files": True}, {"delay": 0.3}, {"ignore_range": True}])
def test_whole_files_and_prefixes(drive, root, wheel, target, behaviour):
    with Mirror(root, Behaviour(**behaviour)) as m:
        for size in (0, 70_000, len(wheel) + 5):
            wanted = wheel[: size or None]
            result = drive("download", url=m.url + WHEEL, path=target, prefix_bytes=size)
            assert result == {"sha256": sha256(wanted), "counted": len(wanted)}
            assert target.read_bytes() == wanted and list(target.parent.iterdir()) == [target]


def test_every_cut_resumes(drive, root, wheel, target):
    with Mirror(root, Behaviour(cut_after=40_000, cut_first=99)) as m:
        assert drive("download", url=m.url + WHEEL, path=target)["sha256"] == sha256(wheel)
        assert seen(m, "range")[:3] == [None, "bytes=40000-", "bytes=80000-"]
        assert sum(seen(m, "bytes")) == len(wheel)
        result = drive("download", url=m.url + WHEEL, path=target, prefix_bytes=100_000)
        assert result["sha256"] == sha256(wheel[:100_000]) and m.requests[-1]["range"] == "bytes=80000-99999"


@pytest.mark.parametrize("behaviour", [{"ignore_range": True}, {"no_etag": True}])
def test_a_cut_that_cannot_resume_starts_over(drive, root, wheel, target, behaviour):
    with Mirror(root, Behaviour(cut_after=40_000, **behaviour)) as m:
        result = drive("download", url=m.url + WHEEL, path=target)
        assert result == {"sha256": sha256(wheel), "counted": len(wheel)} and target.read_bytes() == wheel
        assert seen(m, "status") == [200, 200]


def test_a_file_that_changes_between_tries_is_not_spliced(drive, target):
    def answer(request):
        if request.headers["If-Range"] == '"old"':
            return 200, {"ETag": '"new"'}, b"new contents"
        return 200, {"ETag": '"old"', "Content-Length": 99}, b"old"

    with scripted(answer) as url:
        drive("download", url=url, path=target)
    assert target.read_bytes() == b"new contents"


def test_a_cut_page_is_fetched_again(drive, root):
    with Mirror(root) as m:
        whole = drive("get", url=m.url + PAGE)
        m.behaviour.cut_matching, m.behaviour.cut_after = PAGE, 20
        assert drive("get", url=m.url + PAGE) == whole and len(m.requests) == 3


@pytest.mark.parametrize(
    "left, statuses",
    [
        (lambda w: w[:1000], [206]),
        (lambda w: w, [416]),
        (lambda w: b"junk", [206, 200]),
        (lambda w: w + b"x", [416, 200]),
    ],
)
def test_a_part_from_an_earlier_run(drive, root, wheel, target, left, statuses):
    target.parent.mkdir()
    target.with_suffix(".part").write_bytes(left(wheel))
    with Mirror(root) as m:
        assert drive("download", url=m.url + WHEEL, path=target, sha256=sha256(wheel))["counted"] == len(
            wheel
        )
        assert seen(m, "status") == statuses and target.read_bytes() == wheel


def test_wrong_bytes_leave_nothing(drive, root, wheel, target):
    wrong = bytearray(wheel)
    wrong[len(wheel) // 2] ^= 0xFF
    with Mirror(root, Behaviour(corrupt="*.whl")) as m:
        result = drive("download", url=m.url + WHEEL, path=target, sha256=sha256(wheel))
    assert failure(result) == (3, "hash-mismatch") and result["advice"]
    assert all(text in result["message"] for text in (WHEEL[6:], sha256(wheel), sha256(wrong)))
    assert not list(target.parent.iterdir())


def test_threads_share_a_job_and_even_a_path(drive, root, wheel, target):
    with Mirror(root) as m:
        steps = [{"do": "download", "url": m.url + WHEEL, "path": f"{target}{i % 3}"} for i in range(24)]
        assert {result["sha256"] for result in drive.job(steps, threads=8)} == {sha256(wheel)}
    assert [path.read_bytes() for path in target.parent.iterdir()] == [wheel] * 3


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again(drive, root, status):
    with Mirror(root, Behaviour(busy_first=2, busy_status=status, retry_after="0")) as m:
        assert "demo-1.0" in drive("get", url=m.url + PAGE)["body"]
        assert seen(m, "status") == [status, status, 200]


@pytest.mark.parametrize("dated", [False, True])
def test_retry_after_is_obeyed(drive, dated):
    allowed_at = []

    def answer(_):
        if allowed_at:
            return (200, {}, b"welcome") if time.time() >= allowed_at[0] else (403, {}, b"")
        allowed_at.append(int(time.time()) + 1 + dated)
        return 429, {"Retry-After": formatdate(allowed_at[0] + 1, usegmt=True) if dated else "1"}, b""

    with scripted(answer) as url:
        assert drive("get", url=url)["body"] == "welcome"


def test_a_server_that_stays_busy_is_given_up_and_the_wait_is_explained(new_user, root):
    with Mirror(root, Behaviour(busy_first=99, retry_after="0")) as m:
        done = new_user(m)("resolve", "demo", "--conda-channel", "none", status=3)
        assert seen(m, "status") == [503] * 6
    assert f"trying '{m.url}' again: it answered HTTP 503" in done.stderr


def test_a_body_that_stalls_is_resumed(drive, target):
    resumed = threading.Event()

    def answer(request):
        if request.headers["Range"] == "bytes=5-":
            resumed.set()
            return 206, {"Content-Range": "bytes 5-8/9"}, b"rest"
        request.wfile.write(b'HTTP/1.1 200 OK\r\nETag: "a"\r\nContent-Length: 9\r\n\r\nfirst')
        request.rfile.read()
        return 500, {}, b""

    with scripted(answer) as url:
        drive("download", env={"ENVD_HTTP_TIMEOUT": "1"}, url=url, path=target)
    assert resumed.is_set() and target.read_bytes() == b"firstrest"


def test_a_stall_times_out_and_is_retried(drive, root):
    with Mirror(root, Behaviour(delay=600)) as m:
        m.pause = lambda seconds, wait=m.pause: wait(seconds if m.count("pause") == 1 else 0)
        assert "demo-1.0" in drive("get", url=m.url + PAGE, env={"ENVD_HTTP_TIMEOUT": "1"})["body"]


@pytest.mark.parametrize("behaviour", [{"delay": 600}, {"busy_first": 9, "retry_after": "600"}])
def test_cancel_ends_any_wait(drive, root, behaviour):
    asked = threading.Event()
    with Mirror(root, Behaviour(**behaviour)) as m:
        m.pause = lambda seconds, wait=m.pause: (asked.set(), wait(seconds))
        process = drive.start([{"do": "get", "url": m.url + PAGE}])
        assert asked.wait(30)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert drive.finish(process)[0]["status"] == 130


def test_a_private_authority(drive, root, tmp_path):
    with Mirror(root, Behaviour(tls=True)) as m:
        refused = drive("get", url=m.url + PAGE)
        assert failure(refused) == UNREACHABLE and "--ca-bundle" in refused["advice"]
        drive.write("authorities/ca.pem", m.ca_file.read_text())
        subprocess.run(["openssl", "rehash", tmp_path / "authorities"], check=True)
        ways = [
            {name: str(m.ca_file)}
            for name in ("ENVD_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT")
        ]
        for env in [*ways, {"SSL_CERT_DIR": str(tmp_path / "authorities")}]:
            assert "demo-1.0" in drive("get", url=m.url + PAGE, env=env)["body"]


def test_credentials_stay_with_their_server(drive, root, wheel, target):
    with Mirror(root, Behaviour(auth="me:s@cret", redirect_files=True)) as m:
        index = with_login(m.url, "me:s%40cret")
        download = {"do": "download", "url": m.url + WHEEL, "path": target}
        page, file = drive.job([{"do": "get", "url": index + PAGE}, download])
        assert (page["url"], file["sha256"]) == (m.url + PAGE, sha256(wheel))
        assert seen(m, "authorization") == [True, True, False]
        assert drive.job([download], options={"index-url": f"{index}/simple"}) == [file]
        denied = drive("get", url=with_login(m.url, "me:hunter2") + PAGE)
        assert failure(denied) == (3, "source-denied") and "hunter2" not in json.dumps(denied)


def test_netrc(drive, root):
    netrc = drive.write("elsewhere", "machine 127.0.0.1 login me password secret\n")
    with Mirror(root, Behaviour(auth="me:secret")) as m:
        assert "demo-1.0" in drive("get", url=m.url + PAGE, env={"NETRC": str(netrc)})["body"]
        drive.write("user/.netrc", netrc.read_text())
        assert "demo-1.0" in drive("get", url=m.url + PAGE)["body"]


def login_of(request):
    return 200, {}, base64.b64decode(request.headers.get("Authorization", "Basic ")[len("Basic ") :])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_netrc_as_people_write_it(drive, encoding):
    lines = [
        "machine other.test login a password b",
        "# machine 127.0.0.1 login commented",
        "macdef init",
        "machine 127.0.0.1 login macro",
        "",
        "default login anyone password c",
        "machine 127.0.0.1",
        '  login me@lab account login password "#a \\"%41:é"',
    ]
    drive.write("user/.netrc", "").write_bytes("\r\n".join(lines).encode(encoding))
    with scripted(login_of) as url:
        assert drive("get", url=url)["body"] == 'me@lab:#a "%41:é'
        assert drive("get", url=with_login(url, "own:word"))["body"] == "own:word"


@pytest.mark.parametrize("entry", ["default", "machine 127.0.0.1"])
def test_netrc_does_not_follow_a_redirect_to_another_host(drive, entry):
    env = {"ENVD_ALLOW_HOSTS": "127.0.0.1,localhost"}
    netrc = drive.write("user/.netrc", f"{entry} login me password secret\n")
    with scripted(login_of) as url:
        other = url.replace("127.0.0.1", "localhost")
        assert drive("get", url=url)["body"] == "me:secret"
        with scripted(lambda _: (302, {"Location": other}, b"")) as redirecting:
            assert drive("get", env=env, url=redirecting)["body"] == ""
            assert drive("get", env=env, url=with_login(redirecting, "own:word"))["body"] == ""
            netrc.write_text("machine localhost login its password own\n")
            assert drive("get", env=env, url=redirecting)["body"] == "its:own"


@pytest.mark.parametrize(
    "tls, variable", [(False, "HTTP_PROXY"), (True, "https_proxy"), (True, "ENVD_PROXY")]
)
def test_proxies(drive, root, tls, variable):
    with (
        Mirror(root, Behaviour(tls=tls)) as m,
        Mirror(root, Behaviour(proxy=True, auth="me:secret")) as proxy,
    ):
        env = {variable: with_login(proxy.url, "me:secret"), "SSL_CERT_FILE": str(m.ca_file or "")}
        assert "demo-1.0" in drive("get", url=m.url + PAGE, env=env)["body"]
        assert "demo-1.0" in drive("get", url=m.url + PAGE, env=env, options={"proxy": "none"})["body"]
        assert seen(proxy, "method") == ["CONNECT" if tls else "GET"]
        denied = drive("get", url=m.url + PAGE, env={**env, variable: with_login(proxy.url, "me:hunter2")})
        assert failure(denied) == (3, "source-denied") and "hunter2" not in json.dumps(denied)


def test_one_connection_serves_many_requests(drive, root):
    with Mirror(root, Behaviour(tls=True)) as m, Mirror(root, Behaviour(proxy=True)) as proxy:
        steps = [{"do": "get", "url": m.url + path} for path in (PAGE, "/absent", "/simple/Demo")]
        drive.job(steps, options={"proxy": proxy.url, "ca-bundle": m.ca_file})
        assert (len(m.requests), len(proxy.requests)) == (4, 1)


def test_other_hosts_are_never_asked(drive, root):
    with Mirror(root) as m:
        other = m.url.replace("127.0.0.1", "localhost") + PAGE
        with scripted(lambda _: (302, {"Location": other}, b"")) as redirecting:
            for url in (other, redirecting, with_login(other, "127.0.0.1")):
                result = drive("get", url=url)
                assert failure(result) == UNREACHABLE and "'localhost' is not among" in result["message"]
        offline = drive("get", url=m.url + PAGE, options={"offline": True})
        assert failure(offline) == UNREACHABLE and "offline" in offline["message"]
        assert not m.requests


def test_redirects_end_and_stay_off_the_disk(drive):
    for location, words in (("/again", "redirects"), (drive.write("local", "x").as_uri(), "not an http")):
        with scripted(lambda _, location=location: (302, {"Location": location}, b"")) as url:
            assert words in drive("get", url=url)["message"]


def test_a_refused_connection(drive, refusing_url):
    for result in drive.job([{"do": "get", "url": f"{refusing_url}/{name}"} for name in "ab"]):
        assert failure(result) == UNREACHABLE and refusing_url in result["message"] and result["advice"]


def test_an_unreachable_host_is_tried_once(drive, root):
    with Mirror(root) as proxy:
        step = {"do": "get", "url": proxy.url.replace("http", "https")}
        results = drive.job([step] * 3, options={"proxy": proxy.url})
        assert [failure(result) for result in results] == [UNREACHABLE] * 3 and len(proxy.requests) == 1


def test_local_files(drive, root, wheel, target):
    url, options = root.as_uri(), {"offline": True}
    assert drive("download", options, url=url + WHEEL, path=target)["sha256"] == sha256(wheel)
    assert drive("download", url=url + WHEEL, path=target, prefix_bytes=9)["sha256"] == sha256(wheel[:9])
    assert drive("member", url=url + WHEEL, suffix="/METADATA")["content"] == METADATA
    assert drive("get", url=f"{url}/other")["absent"] and drive("exists", url=url + WHEEL)["exists"]
    folder = drive.write("links/a+b.whl", "").parent.as_uri()
    listing = drive("get", url=folder)
    assert (listing["url"], listing["body"]) == (f"{folder}/", '<a href="a%2Bb.whl">a+b.whl</a>\n')
    drive.write("links/index.html", "own")
    assert drive("get", url=folder)["body"] == "own"


def test_page_cache(drive, root, tmp_path):
    with Mirror(root, Behaviour(auth="me:secret")) as m:
        url, absent = with_login(m.url, "me:secret") + PAGE, with_login(m.url, "me:secret") + "/simple/x/"
        first = drive("get", url=url, max_age=600)
        assert drive("get", url=url, max_age=600) == drive("get", url=url, max_age=0) == first
        assert drive("get", {"offline": True}, url=m.url + PAGE, max_age=0) == first
        assert (
            drive("get", url=absent, max_age=600)["absent"]
            and drive("get", url=absent, max_age=600)["absent"]
        )
        assert seen(m, "status") == [200, 304, 404]
        for path in (tmp_path / "user/.local/share/envd/cache/pages").iterdir():
            assert b"secret" not in path.read_bytes()
            path.write_bytes(path.read_bytes()[:-5])
        assert drive("get", url=url, max_age=600) == first and m.requests[-1]["status"] == 200


def test_a_signed_address_is_requested_whole_and_never_shown(drive, root, wheel, target):
    query = "?X-Amz-Credential=s3cret%2F1&x=&X-Amz-Signature=s3cret"

    def store(request):
        if request.path == "/moved":
            return 302, {"Location": f"/file{query}"}, b""
        if request.path != f"/file{query}":
            return 403, {}, b""
        if not request.headers["Range"]:
            return 200, {}, wheel
        first, last = request.headers["Range"].removeprefix("bytes=").split("-")
        span = range(len(wheel))[int(first) : int(last) + 1] if first else range(len(wheel))[-int(last) :]
        return 206, {"Content-Range": f"bytes {span[0]}-{span[-1]}/{len(wheel)}"}, wheel[span[0] : span.stop]

    with scripted(store) as server:
        for url in (f"{server}/moved", f"{server}/file{query}"):
            assert drive("download", url=url, path=target).get("sha256") == sha256(wheel)
            assert drive("member", url=url, suffix="/METADATA")["content"] == METADATA
        assert "s3cret" not in str(drive("download", url=f"{server}/other{query}", path=target))
    with scripted(lambda r: (200, {}, b"") if "?" in r.path else (302, {"Location": query}, b"")) as server:
        assert drive("get", url=f"{server}/page")["url"] == f"{server}/page?x="


def test_a_remote_member(drive, root):
    with Mirror(root, Behaviour(redirect_files=True)) as m:
        assert drive("member", url=m.url + WHEEL, suffix="/METADATA")["content"] == METADATA
        assert seen(m, "status") == [302, 206, 206, 206]
        assert drive("member", url=m.url + WHEEL, suffix="/RECORD")["name"] is None
        assert failure(drive("member", url=m.url + PAGE, suffix="/METADATA")) == (3, "source-failed")
        m.behaviour.ignore_range = True
        assert "ignores ranges" in str(drive("member", url=m.url + WHEEL, suffix="/METADATA"))


def test_a_server_that_refuses_ranges_from_the_end(drive, wheel):
    def answer(request):
        first, last = request.headers["Range"][len("bytes=") :].split("-")
        if not first:
            return 501, {}, b""
        part = wheel[int(first) : int(last) + 1]
        return 206, {"Content-Range": f"bytes {first}-{int(first) + len(part) - 1}/{len(wheel)}"}, part

    with scripted(answer) as url:
        assert drive("member", url=url, suffix="/METADATA")["content"] == METADATA


def described(path):
    with zipfile.ZipFile(path) as archive:
        return {
            i.filename: f"{i.external_attr >> 16:o} {sha256(archive.read(i))}" for i in archive.infolist()
        }


def test_real_wheels_read_as_in_python(drive, mirror_root):
    paths = [
        path for name in ("six", "requests", "markupsafe") for path in mirror_root.glob(f"pypi/{name}-*.whl")
    ]
    assert paths
    for path in paths:
        assert drive("unzip", path=path)["members"] == described(path)


def test_zip64_and_damage(drive, tmp_path, monkeypatch):
    path = tmp_path / "a.zip"
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("stored", "s" * 40)
        archive.writestr("deflated", "text " * 40, zipfile.ZIP_DEFLATED)
        archive.writestr("empty", "", zipfile.ZIP_DEFLATED)
        archive.comment = b"a comment"
    whole, expected = path.read_bytes(), described(path)
    assert b"PK\6\6" in whole and drive("unzip", path=path)["members"] == expected

    for at in range(len(whole)):
        (tmp_path / str(at)).write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
    contents = {text.split()[1] for text in expected.values()}
    results = drive.job([{"do": "unzip", "path": str(at)} for at in range(len(whole))])
    assert set(map(failure, results)) == {(None, None), (2, "bad-input")}
    for result in results:
        assert {text.split()[1] for text in result["members"].values()} <= contents
