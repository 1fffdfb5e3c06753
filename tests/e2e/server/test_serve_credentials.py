"""A server without --private gives nothing that takes its keeper's credentials."""

import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from mirrorlib import Behaviour, Mirror
from support.lab import Lab, sha256
from support.released import FORMER_MIRROR, RELEASED
from support.repositories import Repository
from support.scripted_server import scripted, with_login
from support.tree_fixture import thaw
from support.user import make_wheel

NETRC = "machine 127.0.0.1 login ann password s3cret"


@pytest.fixture
def inner(tmp_path):
    """A private index, whose one package has a public namesake with a higher version."""
    wheel = make_wheel(tmp_path / "inner/pypi", "inner", "1")
    with Mirror(tmp_path / "inner", Behaviour(auth="ann:s3cret")) as mirror:
        mirror.wheel, mirror.digest = wheel, sha256(wheel.read_bytes())
        yield mirror


@pytest.fixture
def lab(build_dir, tmp_path, own_mirror):
    make_wheel(own_mirror.pypi, "inner", "99")
    make_wheel(own_mirror.pypi, "plain", "1")
    return Lab(build_dir, tmp_path / "lab", own_mirror)


def ways_to_the_wheel(lab, inner, **options):
    url = f"{inner.url}/pypi/{inner.wheel.name}"
    return [
        lab.get("/simple/inner/", **options).status,
        lab.get(f"/simple/inner/{inner.wheel.name}", **options).status,
        lab.fetch(f"{inner.url}/simple/inner/", **options).status,
        lab.fetch(url, Range="bytes=0-99", **options).status,
        lab.fetch(url, **options).status,
        lab.fetch(url, inner.digest, **options).status,
        lab.fetch("http://127.0.0.1:1/any.whl", inner.digest, **options).status,
        lab.get(f"/blobs/{inner.digest}", **options).status,
    ]


@pytest.mark.parametrize("way", ["url", "netrc", "pip"])
def test_a_private_package_is_absent_and_no_public_namesake_stands_in(lab, inner, way):
    index = f"{inner.url}/simple" if way == "netrc" else with_login(f"{inner.url}/simple", "ann:s3cret")
    if way == "pip":
        (lab.keeper.home / ".pip").mkdir()
        (lab.keeper.home / ".pip/pip.conf").write_text(f"[global]\nextra-index-url = {index}\n")
        lab.keeper.env["PIP_INDEX_URL"] = lab.keeper.env.pop("ENVD_INDEX_URL")
    else:
        lab.options += ["--extra-index-url", index]
    (lab.keeper.home / ".netrc").write_text(NETRC if way == "netrc" else "")
    with lab:
        assert min(ways_to_the_wheel(lab, inner)) >= 400
        assert lab.get("/simple/inner/").status == 404 and lab.get("/simple/plain/").status == 200
    assert "--private" in lab.output


def test_a_source_with_a_token_in_its_path_is_not_served(lab):
    with scripted(
        lambda request: (200 if "inner" in request.path or "/t/" in request.path else 404, {}, b"{}")
    ) as url:
        lab.keeper.env["ENVD_CONDA_CHANNEL"] = f"{url}/t/s3cret/lab"
        lab.options += ["--extra-index-url", f"{url}/x7Gq2LmP9aZk4RtB/lab/simple"]
        with lab:
            paths = ("/conda/repodata.json", "/simple/inner/", "/simple/plain/")
            assert [lab.get(path).status for path in paths] == [404, 404, 200]


@pytest.mark.parametrize("way", ["netrc", "instead-of"])
def test_a_private_repository_is_not_served(lab, inner, own_mirror, way):
    commit = Repository(inner.root / "git/ext.git").commit({"kernel.cu": "// ours\n"})
    url = f"{inner.url}/git/ext.git"
    if way == "netrc":
        (lab.keeper.home / ".netrc").write_text(NETRC)
    else:
        (lab.keeper.home / ".gitconfig").write_text(f'[url "file://{inner.root}"]\ninsteadOf = {inner.url}\n')
    lab.options += ["--git-source", url, "--private"]
    with lab:
        assert lab.get(f"/git/{commit}?url={quote(url)}", token=lab.add_token("ann")).status == 200
    lab.options.pop()
    with lab:
        assert lab.get(f"/git/{commit}?url={quote(url)}").status == 502


@pytest.mark.parametrize("later", ["as it was", "without the password", "offline", "without the index"])
def test_what_a_private_server_stored_is_withheld_once_it_is_open(lab, inner, later):
    lab.options = ["--private", "--extra-index-url", with_login(f"{inner.url}/simple", "ann:s3cret")]
    with lab:
        token = lab.add_token("ann")
        assert max(ways_to_the_wheel(lab, inner, token=token)) < 300
    lab.options = {
        "as it was": lab.options[1:],
        "without the password": ["--extra-index-url", f"{inner.url}/simple"],
        "offline": ["--offline", "--extra-index-url", f"{inner.url}/simple"],
        "without the index": ["--offline"],
    }[later]
    with lab:
        assert min(ways_to_the_wheel(lab, inner)) >= 400
        assert b"inner" not in lab.get("/simple/").body
        claim = {**lab.publish(sha256(b"a"), b"a", token).json, "sha256": inner.digest}
        claim["size"] = inner.wheel.stat().st_size
        assert lab.put(f"/builds/{sha256(b'b')}", claim, token).status == 422
    assert lab.blob_path(inner.digest).exists()


@pytest.mark.parametrize("status", [304, 401, 404])
def test_what_an_earlier_release_stored_is_given_only_if_upstream_would(build_dir, tmp_path, status):
    thaw(RELEASED / "server-1.json", tmp_path / "root")
    with scripted(lambda _: (status, {}, b"")) as url:
        with closing(sqlite3.connect(tmp_path / "root/server.db")) as database, database:
            database.execute("UPDATE resources SET key = replace(key, ?, ?)", (FORMER_MIRROR, url))
            ((digest,),) = database.execute("SELECT sha256 FROM resources WHERE key LIKE '%.whl'")
        with Lab(build_dir, tmp_path, None, "--find-links", f"{url}/pypi") as lab:
            assert lab.get(f"/blobs/{digest}").status == 404
            answers = [lab.fetch(f"{url}/pypi/app-1-py3-none-any.whl", digest), lab.get(f"/blobs/{digest}")]
    assert [sha256(answer.body) == digest for answer in answers] == [status == 304] * 2


@pytest.mark.parametrize("index", [with_login(FORMER_MIRROR, "ann:s3cret"), "http://127.0.0.1:1"])
def test_offline_it_is_withheld_if_its_source_has_a_login_or_is_gone(build_dir, tmp_path, index):
    thaw(RELEASED / "server-1.json", tmp_path / "root")
    with Lab(build_dir, tmp_path, None, "--offline", ENVD_INDEX_URL=f"{index}/simple") as lab:
        assert lab.fetch(f"{FORMER_MIRROR}/pypi/app-1-py3-none-any.whl").status == 502
        assert lab.get("/simple/app/").status == 502
