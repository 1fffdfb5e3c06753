"""What a member believes of the lab's cache, and what it tells it."""

import copy

import pytest

from mirrorlib import tls
from support.fetch_driver import Driver
from support.lab import Lab, fetch_path, sha256
from support.pausing_server import PausingServer
from support.repositories import Repository
from support.scripted_server import scripted
from support.tampering import OTHER_KEY, codes, flip, spoiling
from support.tiny_packages import make_python
from support.user import make_wheel, versions

REQUEST = ("resolve", "app", "--cpu", "--no-daemon")


@pytest.fixture
def mirror(own_mirror):
    make_wheel(own_mirror.pypi, "app", "1")
    make_wheel(own_mirror.pypi, "app", "2", ["tool"])
    for name in ("tool", "evil"):
        make_wheel(own_mirror.pypi, name, "1")
    return own_mirror


@pytest.fixture
def lab(build_dir, tmp_path, mirror):
    with Lab(build_dir, tmp_path / "lab", mirror) as lab:
        yield lab


@pytest.fixture
def member(new_user, mirror, lab):
    return lambda: new_user(mirror, ENVD_CONDA_CHANNEL="none", ENVD_TRUSTED_KEYS=lab.key)


def test_forged_answers_are_not_used(member, mirror, lab):
    mirror.behaviour.no_metadata = True
    recorded = {}

    def hide_a_version(path, answer):
        if path.endswith("/simple/app/"):
            answer.body = answer.body.replace(b"app-2", b"app-0")

    def deny_the_project(path, answer):
        if path.endswith("/simple/app/"):
            answer.status = 404

    def give_another_page(path, answer):
        if path.endswith("/simple/app/"):
            vars(answer).update(vars(lab.fetch(f"{mirror.url}/simple/evil/", Envd_Nonce="0")))

    def move_the_links(path, answer):
        if path.endswith("/simple/app/"):
            answer.headers.replace_header("Envd-Url", "http://127.0.0.1:1/simple/app/")

    def change_a_range(path, answer):
        if answer.status == 206:
            answer.body = make_wheel(mirror.root / "forged", "app", "2", ["evil"]).read_bytes()
            answer.headers.replace_header(
                "Content-Range", f"bytes 0-{len(answer.body) - 1}/{len(answer.body)}"
            )

    def replay(path, answer):
        vars(answer).update(vars(recorded.setdefault(path, copy.copy(answer))))

    with spoiling(lab, replay) as url:
        assert codes(member().json(*REQUEST, "--cache-server", url)) == []
    for spoil in (
        hide_a_version,
        deny_the_project,
        give_another_page,
        move_the_links,
        change_a_range,
        replay,
    ):
        with spoiling(lab, spoil) as url:
            result = member().json(*REQUEST, "--cache-server", url)
        assert (versions(result), codes(result)) == ({"app": "2", "tool": "1"}, ["cache-skipped"]), spoil


def test_an_answer_for_a_hash_of_the_askers_choice_is_not_signed(lab, mirror):
    url, digest = f"{mirror.url}/simple/app/", lab.upload(b"forged", lab.add_token("ann"))
    assert lab.key in lab.get(fetch_path(url), Envd_Nonce="0").headers.get("Envd-Signature", "")
    assert "Envd-Signature" not in lab.get(fetch_path(url, digest), Envd_Nonce="0").headers


@pytest.mark.parametrize("cut", [None, 200_000])
def test_a_forged_file_without_a_hash_is_fetched_anew(build_dir, tmp_path, mirror, lab, cut):
    (mirror.root / "debian").mkdir()
    (mirror.root / "debian/a.deb").write_bytes(data := bytes(300_000))

    def spoil(path, answer):
        if path.startswith("/fetch"):
            flip(answer)
            answer.cut = cut

    with spoiling(lab, spoil) as url:
        env = {"ENVD_CACHE_SERVER": url, "ENVD_TRUSTED_KEYS": lab.key}
        Driver(build_dir, tmp_path)(
            "download", env=env, url=f"{mirror.url}/debian/a.deb", path=tmp_path / "a"
        )
    assert (tmp_path / "a").read_bytes() == data
    assert [request["range"] for request in mirror.requests] == [None, None]


def test_a_slow_file_without_a_hash_is_awaited_until_it_can_be_signed(build_dir, tmp_path):
    with (
        PausingServer({"a.tar.xz": bytes(1000)}) as paused,
        Lab(build_dir, tmp_path / "lab", ENVD_NVIDIA_REDIST=paused.url) as lab,
    ):
        step = {"do": "download", "url": f"{paused.url}/a.tar.xz", "path": tmp_path / "a"}
        env = {"ENVD_CACHE_SERVER": lab.url, "ENVD_TRUSTED_KEYS": lab.key}
        client = Driver(build_dir, tmp_path).start([step], env=env)
        lab.logged(status=202)
        paused.opened.set()
        Driver.finish(client)
    assert (tmp_path / "a").read_bytes() == bytes(1000) and paused.asked == {"a.tar.xz": 1}


@pytest.mark.parametrize("keys", ["none", OTHER_KEY])
def test_without_tls_or_a_trusted_key_only_hashed_files_come_from_the_cache(new_user, mirror, lab, keys):
    make_wheel(mirror.pypi, "pip", "1")
    user = new_user(mirror, ENVD_CONDA_CHANNEL="none", ENVD_CACHE_SERVER=lab.url, ENVD_TRUSTED_KEYS=keys)
    assert codes(user.json("install", "tool", "pip", "--cpu", "--no-daemon")) == ["cache-unsigned"]
    lab.settle()
    assert {entry["url"].rsplit(".")[-1] for entry in lab.entries() if "url" in entry} == {"whl"}


def test_what_came_through_a_cache_is_not_reused_without_it(build_dir, tmp_path, new_user, mirror):
    """The server is authentic, by TLS, but what it got is no longer what upstream has."""
    ca_file = tls.make_certificate(tmp_path)
    certificate = ("--tls-cert", tmp_path / "server.pem", "--tls-key", tmp_path / "server.key")
    mirror.behaviour.no_hashes = True
    make_python(mirror)
    user, request = new_user(mirror, SSL_CERT_FILE=str(ca_file)), (*REQUEST, "--python", "3.9")
    with Lab(build_dir, tmp_path / "lab", mirror, *certificate, ca_file=ca_file) as lab:
        result = user.json(*request, "--cache-server", lab.url)
        assert (versions(result), codes(result)) == ({"app": "2", "tool": "1"}, [])
        relayed = {each["path"] for each in mirror.requests if each["status"] == 200}
        assert len(relayed) >= 6 and lab.metrics()["envd_upstream_downloads_total"] >= len(relayed)
    mirror.requests.clear()
    user(*request, "--cache-server", "none")
    assert relayed <= {each["path"] for each in mirror.requests if each["status"] == 200}


def test_an_earlier_releases_copies_are_not_reused_without_the_cache(upgraded):
    request = ("resolve", "app<2", "--python", "3.9", "--cpu", "--offline")
    assert not upgraded.json(*request, "--cache-server", "none", status=None)["ok"]
    assert versions(upgraded.json(*request)) == {"app": "1"}


def test_an_address_that_the_server_does_not_serve_is_not_sent_to_it(member, mirror, lab, tmp_path):
    wheel = make_wheel(tmp_path, "inner", "1")
    backend = {"pyproject.toml": '[project]\nname = "ext"\nversion = "1"\n'}
    commit = Repository(mirror.root / "git/s3cret/ext.git").commit(backend)
    link = f'<a href="/s3cret/{wheel.name}#sha256={sha256(wheel.read_bytes())}">{wheel.name}</a>'.encode()
    heard = []

    def index(request):
        if request.path.endswith(".whl"):
            return 200, {}, wheel.read_bytes()
        return (200, {"Content-Type": "text/html"}, link) if "inner" in request.path else (404, {}, b"")

    def claim_every_link(path, answer):
        heard.append(path)
        if path.startswith("/links/"):
            answer.body = f'{{"format": 1, "links": ["{path[7:23]}"]}}'.encode()

    make_wheel(mirror.pypi, "pip", "1")
    with scripted(index) as private, spoiling(lab, claim_every_link) as url:
        user = member()
        options = ("--extra-index-url", f"{private}/s3cret/simple", "--cache-server", url, "--no-daemon")
        assert codes(user.json("install", "inner", "pip", *options)) == []
        user("resolve", f"ext @ git+{mirror.url}/git/s3cret/ext.git@{commit}", *options, status=None)
    assert [each for each in mirror.requests if each["path"].startswith("/git/")]
    assert heard and not [path for path in heard if "s3cret" in path]


def test_the_log_holds_no_path_that_an_earlier_client_sends(lab):
    for url in ("http://127.0.0.1:1/s3cret/simple/a/", "http://127.0.0.1:1/s3cret", "http://a:b/s3cret/"):
        assert lab.fetch(url).status in (400, 421)
    lab.stop()
    assert len(lab.entries()) == 3 and "s3cret" not in lab.access_log.read_text() + lab.output
