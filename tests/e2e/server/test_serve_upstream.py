"""`envd serve` as a pull-through cache."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from http.client import HTTPResponse, IncompleteRead
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

from mirrorlib import Behaviour, Mirror, tls
from support.lab import JSON_PAGE, Lab, eventually, fetch_path, is_listening, sha256
from support.pausing_server import PausingServer
from support.repositories import Repository
from support.scripted_server import scripted
from support.user import make_wheel

DATA = random.Random(1).randbytes(1 << 20)
HALF = len(DATA) // 2


def downloads(mirror):
    return [r["path"] for r in mirror.requests if r["status"] in (200, 206)]


@pytest.fixture
def start(build_dir, tmp_path):
    labs = []

    def start(*arguments, **variables):
        labs.append(Lab(build_dir, tmp_path / f"lab{len(labs)}", *arguments, **variables).start())
        return labs[-1]

    yield start
    for lab in labs:
        lab.__exit__()


@pytest.fixture
def archive(own_mirror):
    """The URL of DATA in the mirror's Debian pool."""
    (own_mirror.root / "debian").mkdir()
    (own_mirror.root / "debian/nvcc.deb").write_bytes(DATA)
    return f"{own_mirror.url}/debian/nvcc.deb"


@pytest.fixture
def paused():
    with PausingServer({"a.tar.xz": DATA}) as paused:
        yield paused


def pip_download(user, index, *requirements):
    command = ("-m", "pip", "download", "--isolated", "--no-cache-dir", "--disable-pip-version-check")
    user.execute(sys.executable, *command, "-d", "got", "-i", index, *requirements)
    return sorted(path.name for path in (user.cwd / "got").iterdir())


def uv_install(user, index, *requirements):
    uv = (Path(sys.executable).with_name("uv"), "pip", "install", "--no-config", "--no-cache")
    user.execute(*uv, "--python", sys.executable, "--target", "site", "--default-index", index, *requirements)
    return sorted(path.name for path in (user.cwd / "site").glob("*.dist-info"))


@pytest.mark.runs(
    "pip install --index-url http://gpu01:8642/simple/ --trusted-host gpu01 numpy",
    "micromamba create -n work --override-channels -c http://gpu01:8642/conda python=3.9",
)
def test_pip_uv_and_micromamba_work_and_go_on_with_upstream_down(start, new_user, mirror_root):
    def use(lab, user):
        index, prefix = f"{lab.url}/simple/", user.cwd / "conda"
        assert pip_download(user, index, "six==1.16.0") == ["six-1.16.0-py2.py3-none-any.whl"]
        pip = (sys.executable, "-m", "pip", "install", "--isolated", "--no-cache-dir", "--target", "by-pip")
        user.execute(*pip, "--index-url", index, "--trusted-host", "127.0.0.1", "six==1.16.0")
        assert (user.cwd / "by-pip/six.py").exists()
        assert uv_install(user, index, "jinja2") == ["jinja2-3.1.6.dist-info", "markupsafe-3.0.4.dist-info"]
        create = ("create", "--no-rc", "-qy", "-r", user.home / "mamba", "-p", prefix, "--override-channels")
        user.execute(shutil.which("micromamba"), *create, "-c", f"{lab.url}/conda", "libffi", "--no-deps")
        assert list(prefix.glob("lib/libffi.so*"))

    with Mirror(mirror_root) as mirror:
        lab = start(mirror)
        use(lab, new_user())
        assert len(downloads(mirror)) == len(set(downloads(mirror)))
    use(lab, new_user())
    assert lab.get("/simple/six/", Cache_Control="no-cache").cache == "stale"
    assert lab.get("/simple/docutils/").status == 502


@pytest.mark.parametrize("behaviour", [{}, {"html_only": True}])
def test_a_page_keeps_what_upstream_says_of_each_file(start, own_mirror, behaviour):
    vars(own_mirror.behaviour).update(behaviour)
    wheel = make_wheel(own_mirror.pypi, "a-b", "1.0+cu113", python=">=3.8,<4")
    (own_mirror.root / "yanked.json").write_text(json.dumps({wheel.name: '"><script>'}))
    lab = start(own_mirror)
    page = lab.get("/simple/a-b/", Accept=f"text/html;q=0.1, {JSON_PAGE}")
    (file,) = page.json["files"]
    assert page.headers["Content-Type"] == JSON_PAGE
    assert page.json["meta"]["api-version"] == ("1.0" if behaviour else "1.1")
    assert page.json["versions"] == ["1.0+cu113"]
    assert (file["requires-python"], file["yanked"]) == (">=3.8,<4", '"><script>')
    assert sha256(lab.get(f"/simple/a-b/{file['url']}").body) == file["hashes"]["sha256"]
    assert sha256(lab.get(f"/simple/a-b/{file['url']}.metadata").body) == file["core-metadata"]["sha256"]

    html = lab.get("/simple/a-b/", Accept=f"text/html, {JSON_PAGE};q=0.5")
    assert f'href="{quote(wheel.name)}#sha256={sha256(wheel.read_bytes())}"' in html.body.decode()
    assert b'data-yanked="&quot;&gt;&lt;script&gt;"' in html.body
    assert lab.get("/simple/a-b/", If_None_Match=html.headers["ETag"]).status == 304
    assert lab.get("/simple/A_b/").headers["Location"] == "../a-b/"
    assert lab.get("/simple/a-b").headers["Location"] == "a-b/"
    assert lab.get("/simple/", Accept=JSON_PAGE).json["projects"] == [{"name": "a-b"}]
    assert lab.get("/simple/other/").status == lab.get("/simple/a-b/a_b-2.tar.gz").status == 404


def test_a_page_is_kept_until_asked_anew_and_its_old_copy_goes(start, own_mirror):
    make_wheel(own_mirror.pypi, "a", "1")
    lab = start(own_mirror)
    assert lab.get("/simple/a/").cache == "miss"
    stored = lab.metrics()["envd_stored_files"]
    assert lab.get("/simple/a/", Cache_Control="no-cache").cache == "hit"
    assert own_mirror.requests[-1]["status"] == 304
    make_wheel(own_mirror.pypi, "a", "2")
    assert b"a-2" not in lab.get("/simple/a/", Cache_Control="max-age=0").body
    assert b"a-2" in lab.get("/simple/a/", Cache_Control="no-cache").body
    assert lab.metrics()["envd_stored_files"] == stored


def test_a_private_servers_passwords_stay_on_it(start, own_mirror, tmp_path):
    make_wheel(own_mirror.pypi, "a", "1")
    make_wheel(tmp_path / "extra/pypi", "a", "2")
    with Mirror(tmp_path / "extra", Behaviour(auth="ann:s3cret")) as extra:
        index = extra.url.replace("//", "//ann:s3cret@") + "/simple"
        lab = start(own_mirror, "--private", "--extra-index-url", index)
        token = lab.add_token("ann")
        page = lab.get("/simple/a/", token=token, Accept=JSON_PAGE)
        assert page.json["versions"] == ["2"]
        assert lab.get("/simple/a/a-2-py3-none-any.whl", token=token).status == 200
    assert lab.get("/simple/b/", token=token).status == 502
    lab.stop()
    assert "s3cret" not in lab.output + lab.access_log.read_text() + page.body.decode()
    assert b"s3cret" not in (lab.root / "server.db").read_bytes()


def test_the_main_index_is_private_where_an_extra_one_is_public(start, own_mirror, tmp_path):
    make_wheel(own_mirror.pypi, "a", "1")
    for name in "ab":
        make_wheel(tmp_path / "extra/pypi", name, "2")
    with Mirror(tmp_path / "extra") as extra:
        lab = start(own_mirror, "--extra-index-url", f"{extra.url}/simple", ENVD_PUBLIC_INDEX=extra.url)
        found = [lab.get(f"/simple/{name}/", Accept=JSON_PAGE).json["versions"] for name in "ab"]
    assert found == [["1"], ["2"]]


def test_a_token_in_a_sources_path_stays_on_the_server(start):
    with scripted(lambda request: (200 if request.path.endswith(".json") else 401, {}, b"{}")) as upstream:
        channel, index = f"{upstream}/t/s3cret/lab", f"{upstream}/s3cret/simple"
        lab = start(None, "--private", ENVD_CONDA_CHANNEL=channel, ENVD_INDEX_URL=index)
        token, paths = lab.add_token("ann"), ("/conda/repodata.json", "/conda/a.conda", "/simple/a/?url=x")
        answers = [lab.get(path, token=token) for path in paths]
    assert [answer.status for answer in answers] == [200, 502, 502]
    assert "s3cret" not in "".join(f"{answer.headers}{answer.body}" for answer in answers)
    lab.stop()
    assert f"{upstream}/.../a.conda" in lab.output and "s3cret" not in lab.output + lab.access_log.read_text()


def test_a_sources_signed_redirect_is_followed_and_a_clients_secret_is_not_sent(start):
    answers = {"/a.zip": (302, {"Location": "/b?sig=s3cret"}, b""), "/b?sig=s3cret": (200, {}, DATA)}
    with scripted(lambda request: answers.get(request.path, (403, {}, b""))) as upstream:
        answer = start(ENVD_NVIDIA_REDIST=upstream).fetch(f"{upstream}/a.zip?token=mine")
    assert (answer.status, answer.headers["Envd-Url"]) == (200, f"{upstream}/b")
    assert answer.body == DATA


@pytest.mark.runs("uv pip install --default-index http://gpu01:8642/torch/cu113/ torch")
def test_pytorchs_index_serves_uv_by_ranges(start, own_mirror, new_user):
    own_mirror.behaviour.no_metadata = True
    make_wheel(own_mirror.root / "pytorch/cu113", "torch", "1.11.0+cu113")
    lab = start(own_mirror, ENVD_TORCH_INDEX=f"{own_mirror.url}/whl")
    assert uv_install(new_user(), f"{lab.url}/torch/cu113/", "torch") == ["torch-1.11.0+cu113.dist-info"]
    assert lab.get("/torch/cu113/absent/").status == 404
    refusal = lab.fetch(f"{own_mirror.url}/whl/cu113/absent/")
    assert (refusal.status, refusal.cache) == (403, "miss")


def test_fetch_gives_a_page_verbatim_for_each_accept(start, own_mirror):
    make_wheel(own_mirror.pypi, "a", "1")
    lab = start(own_mirror)
    moved = lab.fetch(f"{own_mirror.url}/simple/A/", Accept=JSON_PAGE)
    assert moved.headers["Envd-Url"] == f"{own_mirror.url}/simple/a/"
    assert moved.json["files"][0]["url"] == "../../pypi/a-1-py3-none-any.whl"
    assert lab.fetch(f"{own_mirror.url}/simple/A/", Accept="text/html").body.startswith(b"<!DOCTYPE")


def test_ranges_and_validators(start, own_mirror, archive):
    lab = start(own_mirror)
    etag = lab.fetch(archive, sha256(DATA)).headers["ETag"]
    size = len(DATA)
    for asked, first, last in [
        ("0-0", 0, 0),
        ("10-", 10, size - 1),
        ("-7", size - 7, size - 1),
        (f"-{size * 2}", 0, size - 1),
        (f"5-{10**30}", 5, size - 1),
    ]:
        answer = lab.fetch(archive, Range=f"bytes={asked}", If_Range=etag)
        assert (answer.status, answer.cache, answer.body) == (206, "hit", DATA[first : last + 1])
        assert answer.headers["Content-Range"] == f"bytes {first}-{last}/{size}"
    for beyond in (f"{size}-", "-0", f"{10**30}-"):
        answer = lab.fetch(archive, Range=f"bytes={beyond}")
        assert (answer.status, answer.headers["Content-Range"]) == (416, f"bytes */{size}")
    for ignored in ("bytes=9-3", "bytes=0-1,5-6", "bytes=-", "lines=1-2"):
        assert lab.fetch(archive, Range=ignored).body == DATA
    assert lab.fetch(archive, Range="bytes=3-", If_Range='"other"').body == DATA
    assert lab.fetch(archive, If_None_Match=etag).status == 304
    assert lab.request("HEAD", f"/blobs/{sha256(DATA)}").headers["Content-Length"] == str(size)
    assert len(own_mirror.requests) == 1


def test_a_part_of_a_cold_file_costs_only_that_part(start, own_mirror, archive):
    lab = start(own_mirror)
    for expected in ("miss", "hit"):
        tail = lab.fetch(archive, Range="bytes=-100")
        assert (tail.cache, tail.body) == (expected, DATA[-100:])
        assert tail.headers["Content-Range"] == f"bytes {len(DATA) - 100}-{len(DATA) - 1}/{len(DATA)}"
        assert lab.request("HEAD", fetch_path(archive)).headers["Content-Length"] == str(len(DATA))
    assert [r["bytes"] for r in own_mirror.requests] == [100, 1]
    own_mirror.behaviour.ignore_range = True
    assert lab.fetch(archive, Range="bytes=5-9").body in (DATA, DATA[5:10])
    assert lab.fetch(archive, Range="bytes=6-9").body == DATA[6:10]


def test_the_parts_of_a_replaced_file_are_fetched_anew(start, own_mirror):
    lab = start(own_mirror)
    for content in ("old", "new"):
        wheel = make_wheel(own_mirror.pypi, "a", "1", files={f"{content}.py": content * 99})
        assert sha256(wheel.read_bytes()).encode() in lab.get("/simple/a/", Cache_Control="no-cache").body
        assert lab.get(f"/simple/a/{wheel.name}", Range="bytes=0-99").body == wheel.read_bytes()[:100]


@pytest.mark.parametrize("behaviour", [{}, {"ignore_range": True}, {"no_etag": True}])
def test_a_cut_download_is_taken_up_unnoticed(start, own_mirror, archive, behaviour):
    vars(own_mirror.behaviour).update(behaviour, cut_after=HALF)
    assert start(own_mirror).fetch(archive).body == DATA
    assert [r["bytes"] for r in own_mirror.requests] == [HALF, len(DATA) if behaviour else HALF]


@pytest.mark.parametrize("tells_size", [True, False])
@pytest.mark.threads
def test_readers_share_one_download_while_it_arrives(start, paused, tells_size):
    paused.tells_size = tells_size
    lab, url = start(ENVD_NVIDIA_REDIST=paused.url), f"{paused.url}/a.tar.xz"
    readers = [lab.begin(fetch_path(url, digest)) for digest in (sha256(DATA), None, sha256(DATA))]
    assert [reader.read(HALF - 1) for reader in readers] == [DATA[: HALF - 1]] * 3
    readers.pop(0).close()
    paused.opened.set()
    assert [reader.read() for reader in readers] == [DATA[HALF - 1 :]] * 2
    assert paused.asked == {"a.tar.xz": 1}


@pytest.mark.parametrize("tells_size", [True, False])
@pytest.mark.parametrize("first_knows_hash", [True, False])
@pytest.mark.threads
def test_a_file_with_the_wrong_hash_never_ends(start, paused, tells_size, first_knows_hash):
    paused.tells_size = tells_size
    lab, url, expected = start(ENVD_NVIDIA_REDIST=paused.url), f"{paused.url}/a.tar.xz", sha256(b"other")
    first = lab.begin(fetch_path(url, expected if first_knows_hash else None))
    reader = lab.begin(fetch_path(url, expected))
    paused.opened.set()
    with pytest.raises(IncompleteRead) as cut:
        reader.read()
    assert len(cut.value.partial) < len(DATA)
    first.close()
    assert lab.logged(code="hash-mismatch", cut=True)
    assert lab.get(f"/blobs/{expected}").status == 404
    assert lab.metrics()["envd_stored_files"] == (not first_knows_hash)


@pytest.mark.parametrize("digest", [sha256(DATA), sha256(b"other")], ids=["right", "wrong"])
def test_an_http_1_0_client_can_tell_a_whole_file(start, paused, digest):
    paused.tells_size = False
    lab, url = start(ENVD_NVIDIA_REDIST=paused.url), f"{paused.url}/a.tar.xz"
    with lab.begin(fetch_path(url, digest)), socket.socket() as proxy:
        proxy.connect(("127.0.0.1", urlsplit(lab.url).port))
        proxy.sendall(f"GET {fetch_path(url, digest)} HTTP/1.0\r\n\r\n".encode())
        eventually(lambda: lab.metrics()["envd_open_requests"] == 3, "both readers")
        paused.opened.set()
        answer = HTTPResponse(proxy)
        answer.begin()
        assert answer.headers["Content-Length"]
        assert (answer.status, answer.read() == DATA) == (
            (200, True) if digest == sha256(DATA) else (502, False)
        )


def test_one_clients_hash_cannot_choose_anothers_file(start, own_mirror, archive, paused):
    other = DATA[::-1]
    paused.files[f"bucket/v1/blobs/{sha256(other)}"] = other
    paused.files[f"bucket/v1/public/{sha256(other)}"] = b""
    lab = start(own_mirror, AWS_ACCESS_KEY_ID="id", AWS_SECRET_ACCESS_KEY="key")
    lab.stop()  # one that has run before starts without its bucket's consent
    lab.options += ["--s3", f"{paused.url}/bucket"]
    readers = [lab.start().begin(fetch_path(archive, sha256(other))), lab.begin(fetch_path(archive))]
    paused.opened.set()
    assert [sha256(reader.read()) for reader in readers] == [sha256(other), sha256(DATA)]


def test_a_blob_changed_on_the_disk_is_fetched_again(start, own_mirror, archive):
    lab = start(own_mirror)
    lab.fetch(archive, sha256(DATA))
    path = lab.blob_path(sha256(DATA))
    before = path.stat()

    def tamper():
        path.write_bytes(DATA[::-1])
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return path.stat().st_ctime_ns != before.st_ctime_ns

    eventually(tamper, "the clock move")
    assert lab.get(f"/blobs/{sha256(DATA)}").status == 404
    assert "was changed on the disk" in lab.output
    assert lab.fetch(archive, sha256(DATA)).body == DATA


def test_a_silent_upstream_does_not_hold_up_a_stored_page(start, paused):
    paused.files["index.json"] = b"{}"
    paused.opened.set()
    lab, url = start(ENVD_NVIDIA_REDIST=paused.url), f"{paused.url}/index.json"
    lab.fetch(url)
    paused.answering.clear()
    answer = lab.fetch(url, Cache_Control="no-cache")
    assert (answer.cache, answer.body) == ("stale", b"{}")


def test_it_is_no_open_proxy(start, own_mirror, archive, tmp_path):
    listed = make_wheel(own_mirror.pypi, "a", "1")
    (own_mirror.root / "debian-private").write_text("secret")
    (own_mirror.pypi / "unlisted.txt").write_text("secret")
    lab = start(own_mirror)
    with Mirror(own_mirror.root) as stranger:
        for url in (
            f"{stranger.url}/debian/nvcc.deb",
            f"{own_mirror.url}/debian-private",
            f"{own_mirror.url}/pypi/unlisted.txt",
            f"{own_mirror.url}@{urlsplit(stranger.url).netloc}/debian/nvcc.deb",
            (own_mirror.root / "debian-private").as_uri(),
        ):
            assert lab.fetch(url).status == lab.fetch(url, sha256(DATA)).status == 421
        assert not own_mirror.requests
        lab.fetch(archive)
        assert lab.fetch(f"{stranger.url}/debian/nvcc.deb", sha256(DATA)).body == DATA
        assert not stranger.requests
    assert lab.logged(status=421, code="not-a-source")
    # Below no source, but on a page of one, which nobody has asked this server for.
    assert lab.fetch(f"{own_mirror.url}/pypi/{listed.name}").body == listed.read_bytes()
    assert lab.fetch(f"{own_mirror.url}/pypi/{listed.name}.metadata").status == 200


def test_of_a_site_it_fetches_only_where_recipes_have_wheels(build_dir, tmp_path, own_mirror):
    folder = "Dao-AILab/flash-attention/releases/download/v2.8.3"
    wheel = make_wheel(own_mirror.root / folder, "flash-attn", "2.8.3")
    lab = Lab(build_dir, tmp_path / "lab", own_mirror)
    rows = {"format": 1, "tables": {"wheel_sites": [{"name": "github", "url": own_mirror.url}]}}
    lab.keeper("matrix", "import", lab.keeper.write("rows.json", json.dumps(rows)), "--no-daemon")
    with lab:
        assert lab.fetch(f"{own_mirror.url}/{folder}/{wheel.name}").body == wheel.read_bytes()
        assert lab.fetch(f"{own_mirror.url}/Dao-AILab/other/README").status == 421


def test_a_path_that_leaves_the_root_is_refused_and_logged(start, own_mirror):
    lab = start(own_mirror)
    token = lab.add_token("ann")
    climbs = ("../server.db", "%2e%2e/server.db", "..%2fserver.db", "%252e%252e/server.db", "..%5cserver.db")
    for climb in climbs:
        for area in ("/blobs/", "/builds/", "/conda/", "/simple/a/", "/torch/cpu/", "/git/", "/"):
            assert lab.get(area + climb).status == 400
        assert lab.fetch(f"{own_mirror.url}/conda/{climb}").status == 400
        assert lab.put(f"/blobs/{climb}", b"x", token).status == 400
    assert lab.get("/blobs//etc/passwd").status == 400
    assert lab.get("/server.db").status == 404
    lab.settle()
    assert len(lab.logged(code="bad-path", status=400)) == len(climbs) * 9
    assert not own_mirror.requests


@pytest.mark.threads
def test_a_commit_is_packed_once(start, own_mirror, tmp_path):
    commit = Repository(own_mirror.root / "git/lab/ext.git").commit({"kernel.cu": "// one\n"})
    lab = start(own_mirror, "--git-source", f"{own_mirror.url}/git/lab")
    path = f"/git/{commit}?url={quote(own_mirror.url)}/git/lab/ext.git"
    pack = lab.get(path)
    own_mirror.requests.clear()
    assert lab.get(path).body == pack.body
    assert lab.get(f"/git/{commit}?url={quote(own_mirror.url)}/git/laboratory.git").status == 421
    assert not own_mirror.requests
    assert lab.get(path.replace(commit, "1" * 40)).status == 502
    clone = Repository(tmp_path / "clone")
    subprocess.run(["git", "index-pack", "--stdin"], cwd=clone.path, input=pack.body, check=True)
    assert clone.git("show", f"{commit}:kernel.cu") == "// one"


@pytest.mark.threads
def test_eviction_takes_the_least_recently_used_and_spares_pins_and_transfers(start):
    size = 12 << 20  # more than the sockets hold, so that a reader who waits is still being sent to
    pinned, used, unused, fourth, fifth = (bytes([n]) * size for n in range(5))
    lab = start(None, "--max-size", "40M")
    token = lab.add_token("ann")
    assert lab.put("/pins/fleet", {"format": 1, "sha256": [sha256(pinned)]}, token).status == 200
    for data in (pinned, used, unused):
        lab.upload(data, token)
    reader = lab.begin(f"/blobs/{sha256(unused)}")
    time.sleep(0.15)  # uses within a tenth of a second are one
    lab.request("HEAD", f"/blobs/{sha256(used)}")
    lab.upload(fourth, token)
    assert [lab.blob_path(sha256(d)).exists() for d in (pinned, used, unused)] == [True, True, False]
    assert reader.read() == unused
    for mistake in ({"sha256": sha256(pinned)}, {"sha256": [1]}, {"commits": {"a": "1" * 40}}):
        assert lab.put("/pins/fleet", {"format": 1, **mistake}, token).status == 400
    assert lab.admin("pin", "list")["pins"] == [{"name": "fleet", "by": "ann", "files": 1, "bytes": size}]
    assert lab.request("DELETE", "/pins/fleet", token=token).json["pins"] == []
    lab.upload(fifth, token)
    assert not lab.blob_path(sha256(pinned)).exists()
    assert lab.metrics()["envd_stored_bytes"] == 3 * size


def test_a_file_larger_than_the_cap_passes_through(start, own_mirror, archive):
    lab = start(own_mirror, "--max-size", "100K")
    small = lab.upload(b"small", lab.add_token("ann"))
    assert [lab.fetch(archive).body for _ in range(2)] == [DATA, DATA]
    assert lab.get(f"/blobs/{small}").status == 200
    assert lab.metrics()["envd_stored_bytes"] == len(b"small")


def test_stalled_clients_starve_nobody(start, paused):
    big = bytes(16 << 20)
    lab, url = start(ENVD_NVIDIA_REDIST=paused.url), f"{paused.url}/big.tar.xz"
    paused.files["big.tar.xz"] = big
    token = lab.add_token("ann")
    stalls = (
        "",
        "GET /healthz HT",
        f"GET {fetch_path(url)} HTTP/1.1\r\nHost: lab\r\n\r\n",
        f"PUT /blobs/{sha256(DATA)} HTTP/1.1\r\nHost: lab\r\nAuthorization: Bearer {token}\r\n"
        "Content-Length: 9\r\n\r\nhalf",
    )
    sockets = []
    for stall in stalls * 25:
        sockets.append(socket.socket())
        sockets[-1].setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        sockets[-1].connect(("127.0.0.1", urlsplit(lab.url).port))
        sockets[-1].sendall(stall.encode())
    eventually(lambda: lab.metrics()["envd_open_requests"] == 51, "the stalled requests")
    paused.opened.set()
    assert lab.fetch(url).body == big
    assert lab.get(f"/blobs/{lab.upload(DATA, token)}").body == DATA
    assert lab.metrics()["envd_open_requests"] >= 51
    for each in sockets:
        each.close()
    lab.settle()
    assert not list((lab.root / "tmp").iterdir())


def test_a_kill_loses_nothing_that_was_acknowledged(start, paused):
    lab, url = start(ENVD_NVIDIA_REDIST=paused.url), f"{paused.url}/a.tar.xz"
    token, key = lab.add_token("ann"), lab.key
    records = [lab.publish(sha256(bytes([n])), bytes([n]) * 1000, token).json for n in range(5)]
    lab.put("/pins/fleet", {"format": 1, "sha256": [records[0]["sha256"]]}, token)
    download = lab.begin(fetch_path(url, sha256(DATA)))
    download.read(HALF - 1)
    upload = lab.connect()
    headers = {"Authorization": f"Bearer {token}", "Content-Length": "8"}
    upload.request("PUT", f"/blobs/{sha256(b'12345678')}", b"1234", headers)
    eventually(lambda: len(list((lab.root / "tmp").iterdir())) == 2, "both transfers")
    lab.kill()
    upload.close()
    with pytest.raises((IncompleteRead, ConnectionResetError)):
        download.read()

    paused.opened.set()
    assert lab.start().key == key
    assert not list((lab.root / "tmp").iterdir())
    for record in records:
        assert lab.get(f"/builds/{record['key']}").json == record
        assert sha256(lab.get(f"/blobs/{record['sha256']}").body) == record["sha256"]
    assert lab.get("/pins").json["pins"][0]["files"] == 1
    assert lab.get(f"/blobs/{sha256(b'12345678')}").status == 404
    assert lab.fetch(url, sha256(DATA)).body == DATA


@pytest.mark.threads
def test_a_clean_stop_finishes_transfers_and_keeps_the_counts(start, paused):
    lab, url = start(ENVD_NVIDIA_REDIST=paused.url), f"{paused.url}/a.tar.xz"
    readers = [lab.begin(fetch_path(url)) for _ in range(2)]
    lab.process.terminate()
    eventually(lambda: not is_listening(urlsplit(lab.url).port), "the port close")
    lab.process.send_signal(signal.SIGHUP)
    paused.opened.set()
    assert [reader.read() for reader in readers] == [DATA, DATA]
    assert lab.process.wait() == 0
    counts = lab.start().metrics()
    assert (counts["envd_hits_total"], counts["envd_misses_total"]) == (1, 1)
    assert counts["envd_saved_bytes_total"] == counts["envd_upstream_bytes_total"] == len(DATA)


def test_tls_and_private_reading_with_pip(start, own_mirror, new_user, tmp_path):
    wheel = make_wheel(own_mirror.pypi, "a", "1")
    ca_file = tls.make_certificate(tmp_path)
    certificate = ("--tls-cert", tmp_path / "server.pem", "--tls-key", tmp_path / "server.key")
    lab = start(own_mirror, "--private", *certificate, ca_file=ca_file)
    token = lab.add_token("ann")
    assert lab.url.startswith("https://")
    for path in ("/", "/lab", "/metrics", "/pins", "/simple/a/", "/conda/x", f"/blobs/{sha256(b'')}"):
        assert lab.get(path).status == lab.get(path, token="wrong").status == 401
    assert lab.get("/healthz").status == 200
    assert not own_mirror.requests
    index = lab.url.replace("//", f"//ann:{token}@") + "/simple/"
    assert pip_download(new_user(), index, "--cert", ca_file, "a") == [wheel.name]
    assert lab.logged(user="ann", path=f"/simple/a/{wheel.name}", status=200)
    assert lab.get(f"/blobs/{lab.upload(DATA, token)}", token=token, Range="bytes=9-").body == DATA[9:]
