"""The test mirror itself: other tests mean little unless it misbehaves as they ask."""

import base64
import hashlib
import http.client
import io
import json
import os
import ssl
import subprocess
import sys
import tarfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from mirrorlib import Behaviour, Mirror, all_sets, fill, is_filled
from support.user import make_sdist, make_wheel

TESTS = Path(__file__).resolve().parents[2]
WHEEL = "/pypi/Demo_Pkg-1.0-py3-none-any.whl"
PAGE = "/simple/demo-pkg/"
METADATA = b"Metadata-Version: 2.1\nName: Demo_Pkg\nVersion: 1.0\nRequires-Python: >=3.9\n"
AS_JSON = {"Accept": "application/vnd.pypi.simple.v1+json, text/html;q=0.1"}


@pytest.fixture
def root(tmp_path):
    for name in (WHEEL[1:], "pytorch/cu113/torch-1.11.0+cu113-cp39-cp39-linux_x86_64.whl"):
        path = tmp_path / "root" / name
        path.parent.mkdir(parents=True)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("Demo_Pkg-1.0.dist-info/METADATA", METADATA)
    return tmp_path / "root"


@pytest.fixture
def wheel(root):
    return (root / WHEEL[1:]).read_bytes()


def connect(url, ca_file=None):
    if ca_file:
        context = ssl.create_default_context(cafile=ca_file)
        return http.client.HTTPSConnection(urlsplit(url).netloc, timeout=10, context=context)
    return http.client.HTTPConnection(urlsplit(url).netloc, timeout=10)


def get(mirror, path, headers=None, method="GET", url=None):
    connection = connect(url or mirror.url, mirror.ca_file)
    try:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


def test_index_describes_its_files(root, wheel):
    (root / "yanked.json").write_text(json.dumps({Path(WHEEL).name: "broken"}))
    with Mirror(root) as m:
        (entry,) = json.loads(get(m, PAGE, AS_JSON).body)["files"]
        assert entry["hashes"] == {"sha256": hashlib.sha256(wheel).hexdigest()}
        assert entry["core-metadata"] == {"sha256": hashlib.sha256(METADATA).hexdigest()}
        assert (entry["requires-python"], entry["yanked"]) == (">=3.9", "broken")
        assert b'data-requires-python="&gt;=3.9"' in get(m, PAGE).body
        assert get(m, WHEEL + ".metadata").body == METADATA
        assert get(m, "/simple/Demo_Pkg").getheader("Location") == PAGE


def test_bare_index(root):
    bare = Behaviour(html_only=True, no_metadata=True, no_hashes=True, no_etag=True, missing_403=True)
    with Mirror(root, bare) as m:
        page = get(m, PAGE, AS_JSON)
        assert page.getheader("Content-Type").startswith("text/html") and not page.getheader("ETag")
        assert b"sha256" not in page.body and b"metadata" not in page.body
        assert get(m, WHEEL + ".metadata").status == get(m, "/simple/other/").status == 403


def test_ranges_and_etags_on_one_connection(root, wheel):
    with Mirror(root) as m:
        connection = connect(m.url)
        for headers, status, body in [
            ({"Range": "bytes=2-5"}, 206, wheel[2:6]),
            ({"Range": "bytes=-7"}, 206, wheel[-7:]),
            ({"Range": "bytes=9-99999"}, 206, wheel[9:]),
            ({"Range": "bytes=99999-"}, 416, b""),
            ({"If-None-Match": get(m, WHEEL, method="HEAD").getheader("ETag")}, 304, b""),
            ({"Range": "bytes=2-5", "If-Range": '"stale"'}, 200, wheel),
        ]:
            connection.request("GET", WHEEL, headers=headers)
            response = connection.getresponse()
            assert (response.status, response.read(), response.will_close) == (status, body, False)
        assert get(m, PAGE, {"Range": "bytes=2-5"}).body == b"DOCT"
        m.behaviour.ignore_range = True
        assert get(m, WHEEL, {"Range": "bytes=2-5"}).body == wheel


def test_pytorch_layout(root):
    link = "/whl/cu113/torch-1.11.0%2Bcu113-cp39-cp39-linux_x86_64.whl"
    with Mirror(root) as m:
        assert f'href="{link}#sha256='.encode() in get(m, "/whl/cu113/torch/", AS_JSON).body
        assert get(m, link).status == 200
        for path in (link.replace("%2B", "+"), "/whl/cu113/torch", "/whl/cu113/x/", "/whl/cu999/torch/"):
            assert get(m, path).status == 403


def test_repodata_lists_what_is_there(root):
    (root / "conda/linux-64").mkdir(parents=True)
    index = json.dumps({"name": "demo", "version": "1", "build": "0"}).encode()
    with tarfile.open(root / "conda/linux-64/demo-1-0.tar.bz2", "w:bz2") as archive:
        member = tarfile.TarInfo("info/index.json")
        member.size = len(index)
        archive.addfile(member, io.BytesIO(index))
    with Mirror(root) as m:
        record = json.loads(get(m, "/conda/linux-64/repodata.json").body)["packages"]["demo-1-0.tar.bz2"]
        assert record["sha256"] == hashlib.sha256(get(m, "/conda/linux-64/demo-1-0.tar.bz2").body).hexdigest()
        assert json.loads(get(m, "/conda/noarch/repodata.json").body)["packages"] == {}


def test_static_files_stay_under_the_root(root):
    (root / "index.html").write_text("inside")
    (root.parent / "outside").write_text("outside")
    with Mirror(root) as m:
        assert get(m, "/").body == b"inside"
        for path in ("/../outside", "/%2e%2e/outside", f"/%2F{root.parent}/outside"):
            assert get(m, path).status == 404


def test_tls_password_and_second_port(root, wheel):
    password = {"Authorization": "Basic " + base64.b64encode(b"user:secret").decode()}
    with Mirror(root, Behaviour(tls=True, redirect_files=True, auth="user:secret")) as m:
        assert get(m, WHEEL).status == 401
        assert get(m, WHEEL, password).getheader("Location") == m.files_url + WHEEL
        assert get(m, WHEEL, {"Range": "bytes=3-"}, url=m.files_url).body == wheel[3:]
        seen = [(request["status"], request["authorization"]) for request in m.requests]
        assert seen == [(401, False), (302, True), (206, False)]


def test_faults_pass(root, wheel):
    with Mirror(root, Behaviour(busy_first=1, busy_status=429, cut_after=10)) as m:
        busy = get(m, WHEEL)
        assert (busy.status, busy.getheader("Retry-After")) == (429, "1")
        with pytest.raises(http.client.IncompleteRead) as cut:
            get(m, WHEEL)
        assert cut.value.partial == wheel[:10]
        assert get(m, WHEEL).body == wheel


def test_wrong_absent_and_slow(root, wheel):
    with Mirror(root, Behaviour(corrupt="Demo*.whl")) as m:
        body = get(m, WHEEL).body
        assert len(body) == len(wheel) and sum(a != b for a, b in zip(body, wheel)) == 1
        m.behaviour = Behaviour(absent="*.whl", delay=0.1)
        start = time.monotonic()
        assert (get(m, PAGE).status, get(m, WHEEL).status) == (200, 404)
        assert time.monotonic() - start >= 0.2


def test_proxy(root, wheel):
    with Mirror(root) as plain, Mirror(root, Behaviour(tls=True)) as secure:
        with Mirror(root, Behaviour(proxy=True)) as proxy:
            assert get(proxy, plain.url + WHEEL).body == wheel
            # Another name for the test's own server, so nothing else is contacted should the guard fail.
            assert get(proxy, plain.url.replace("127.0.0.1", "localhost") + WHEEL).status == 403
            connection = connect(proxy.url, secure.ca_file)
            connection.set_tunnel(urlsplit(secure.url).netloc)
            connection.request("GET", WHEEL)
            assert connection.getresponse().read() == wheel
        assert len(plain.requests) == len(secure.requests) == 1


def test_git_clone(root, tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "http.proxy="]
    for words in (
        "init -q work",
        "-C work commit -q --allow-empty -m one",
        "clone --bare work root/git/a.git",
    ):
        subprocess.run([*git, *words.split()], cwd=tmp_path, check=True)
    with Mirror(root) as m:
        subprocess.run([*git, "clone", "--depth=1", f"{m.url}/git/a.git", tmp_path / "copy"], check=True)
        assert any(request["method"] == "POST" for request in m.requests)
        assert get(m, "/git/b.git/info/refs?service=git-upload-pack").status == 404


def test_command_line(root, tmp_path):
    command = [sys.executable, TESTS / "mirror", "serve", "--root", root, "--log", tmp_path / "log"]
    with subprocess.Popen([*command, "--missing-403"], stdout=subprocess.PIPE, text=True) as server:
        try:
            connection = connect(server.stdout.readline().strip())
            connection.request("GET", "/nothing")
            connection.getresponse().read()
        finally:
            server.terminate()
    assert server.returncode == 0
    assert json.loads((tmp_path / "log").read_text())["status"] == 403


def test_fill_repeats_only_what_is_missing(tmp_path, monkeypatch):
    fetched = []

    @dataclass
    class Part:
        name: str

        def fetch(self, root, scratch):
            fetched.append(self.name)
            (root / self.name).touch()
            yield root / self.name

    monkeypatch.setitem(all_sets.SETS, "demo", (Part("a"), Part("b")))
    fill("demo", "demo", root=tmp_path)
    (tmp_path / "b").unlink()
    assert not is_filled("demo", tmp_path)
    fill("demo", root=tmp_path)
    assert fetched == ["a", "b", "b"]


def upload_times(root, *projects):
    with Mirror(root) as m:
        pages = [json.loads(get(m, f"/simple/{name}/", AS_JSON).body) for name in projects]
    return {file["filename"]: file.get("upload-time") for page in pages for file in page["files"]}


def test_only_files_with_a_known_time_have_one(root):
    dated = make_wheel(root / "pypi", "demo-pkg", "2.0").name
    (root / "uploaded.json").write_text(json.dumps({dated: "2020-02-03T04:05:06Z"}))
    assert upload_times(root, "demo-pkg") == {dated: "2020-02-03T04:05:06Z", Path(WHEEL).name: None}


def test_fetched_files_have_their_real_times(mirror_root):
    times = upload_times(mirror_root, "six", "docopt")
    assert times["six-1.16.0-py2.py3-none-any.whl"] == "2021-05-05T14:18:17Z"
    assert times["docopt-0.6.2.tar.gz"] == "2014-06-16T11:18:57Z"


def test_add_takes_the_closure_of_a_date_and_runs_no_sdist(own_mirror, tmp_path):
    pypi = own_mirror.pypi
    source = {
        "PKG-INFO": "Metadata-Version: 1.1\nName: app\nVersion: 1\n",
        "app.egg-info/requires.txt": "lib\nhuge\n[:python_version < '3.9']\nnative\n[docs]\nabsent\n",
        "setup.py": "raise SystemExit('the sdist was run')",
    }
    wanted = {
        make_sdist(pypi, "app", "1", files=source): 2018,
        make_wheel(pypi, "lib", "1", python="<3.5"): 2018,
        make_sdist(pypi, "native", "1"): 2018,
        # The first with a wheel, and what it needs as of its own day.
        make_wheel(pypi, "native", "2", ["lib>1"]): 2020,
        make_wheel(pypi, "lib", "2"): 2020,
    }
    others = {make_wheel(pypi, name, "3"): 2022 for name in ("lib", "native", "huge")}
    times = {path.name: f"{year}-06-01T12:00:00Z" for path, year in {**wanted, **others}.items()}
    (own_mirror.root / "uploaded.json").write_text(json.dumps(times))
    index = f"{own_mirror.url}/simple"
    variables = {"PIP_INDEX_URL": index, "PIP_CONFIG_FILE": os.devnull}
    variables |= {"UV_DEFAULT_INDEX": index, "UV_NO_CONFIG": "1", "PATH": os.environ["PATH"]}
    command = [sys.executable, TESTS / "mirror", "add", "--root", tmp_path / "copy", "--python", "3.8"]

    def add(*arguments):
        return subprocess.check_output([*command, *arguments], env=variables, text=True).split()

    names = sorted(path.name for path in wanted)
    assert add("app", "--as-of", "2019-01-01", "--without", "huge") == names
    assert upload_times(tmp_path / "copy", "app", "lib", "native") == {name: times[name] for name in names}
    assert add("native", "lib < 3", "--no-deps") == ["lib-2-py3-none-any.whl", "native-3-py3-none-any.whl"]
