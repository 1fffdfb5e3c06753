"""envd as the client of a real `envd serve`, and of one whose answers are spoiled on the way."""

import json
import os
import shutil
import stat

import pytest

from support.fetch_driver import Driver
from support.lab import Lab, sha256
from support.repositories import Repository
from support.small_projects import NATIVE_PROJECT, STAMPING_BACKEND
from support.tampering import OTHER_KEY, codes, flip, spoiling
from support.user import HAS_SANDBOX, gpu_library, make_sdist, make_wheel

pytestmark = pytest.mark.skipif(
    not HAS_SANDBOX, reason="publishing needs bubblewrap, which does not work here"
)


def said(result):
    return " ".join(warning["message"] for warning in result["warnings"])


def stamp(user):
    return user.python("import stamped; print(stamped.STAMP)")


def downloads(mirror):
    return [request["path"] for request in mirror.requests if request["path"].endswith((".whl", ".gz"))]


@pytest.fixture
def mirror(own_mirror):
    for name in ("tool", "pip", "plain"):
        make_wheel(own_mirror.pypi, name, "1")
    make_sdist(own_mirror.pypi, "stamped", "1", files=STAMPING_BACKEND)
    return own_mirror


@pytest.fixture
def lab(build_dir, tmp_path, mirror):
    with Lab(build_dir, tmp_path / "lab", mirror, "--git-source", f"{mirror.url}/git") as server:
        yield server


@pytest.fixture
def member(new_user, mirror, lab):
    def make(token=None):
        user = new_user(mirror, ENVD_CONDA_CHANNEL="none")
        options = ("--token-file", user.write("token", lab.add_token(token))) if token else ()
        user("cache", "join", lab.url, "--key", lab.key, *options)
        user.config = user.home / ".config/envd/config.toml"
        return user

    return make


@pytest.fixture
def publisher(member):
    user = member("ann")
    assert "published the build of stamped 1" in user("install", "stamped", "pip", "--publish").stderr
    return user


def test_joining_and_leaving_keep_the_rest_of_the_config(new_user, lab):
    user, token = new_user(), lab.add_token("ann")
    real = user.write("dotfiles/envd.toml", "")
    mine = '\ufeff# mine\r\nfind-links = [\r\n  "a", # cache-server = "x"\r\n]\r\n'
    real.write_bytes(f'{mine}trusted-keys = [\r\n"{OTHER_KEY}" # Bo\r\n]\r\njobs = 3'.encode())
    real.chmod(0o640)
    config = user.home / ".config/envd/config.toml"
    config.parent.mkdir(parents=True)
    config.symlink_to(real)
    (user.cwd / "token").write_bytes(f"{token}\r\n".encode("utf-16"))

    done = user("cache", "join", f"{lab.url}/", "--key", lab.key.upper(), "--token-file", "token")
    text = real.read_bytes().decode()
    assert text.startswith(mine) and "jobs = 3\r\n" in text and "# Bo" in text
    assert token not in text + done.stdout + done.stderr
    assert config.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    (kept,) = config.parent.glob("token-*")
    assert (kept.read_text(), stat.S_IMODE(kept.stat().st_mode)) == (f"{token}\n", 0o600)
    assert user.json("cache")["lab"] == {
        "server": lab.url,
        "answers": True,
        "keys": [OTHER_KEY, lab.key],
        "revoked": [],
        "token": "set",
        "publish": False,
    }
    user("cache", "distrust", OTHER_KEY)
    assert user.json("cache")["lab"]["keys"] == [lab.key]
    kept.chmod(0o644)
    assert codes(user.json("cache")) == ["token-unused"]
    user("cache", "leave")
    assert "lab" not in user.json("cache") and real.read_bytes().decode().startswith(mine) and kept.exists()


def test_a_join_that_fails_changes_nothing(new_user, lab, mirror):
    user = new_user()
    for url, key, token, status, message in [
        (lab.url, OTHER_KEY, None, 1, "does not have the key"),
        (lab.url, "abc", None, 2, "a key is 64 hex digits"),
        (lab.url, lab.key, "made-up", 3, "does not accept that token"),
        (lab.url, lab.key, "a\nX-Header: b", 2, "a token and nothing else"),
        (mirror.url, lab.key, None, 3, "did not answer as a lab's cache does"),
    ]:
        options = ("--token-file", user.write("token", token)) if token else ()
        assert message in user.cause("cache", "join", url, "--key", key, *options, status=status)["message"]
    assert not (user.home / ".config").exists()


def test_the_token_goes_to_its_own_server_only(build_dir, tmp_path, new_user, mirror):
    with Lab(build_dir, tmp_path / "private", mirror, "--private") as lab:
        user = new_user(mirror, ENVD_CONDA_CHANNEL="none")
        assert codes(user.json("resolve", "plain", "--cache-server", lab.url)) == ["cache-skipped"]
        token = user.write("token", lab.add_token("ann"))
        user("cache", "join", lab.url, "--key", lab.key, "--token-file", token)
        assert codes(user.json("install", "tool", "pip")) == []
        assert codes(user.json("resolve", "plain", "--refresh", "--cache-server", mirror.url)) == [
            "cache-skipped"
        ]
    assert [request["path"] for request in mirror.requests if request["path"] == "/sources"]
    assert not any(request["authorization"] for request in mirror.requests)


def test_a_second_user_gets_everything_from_the_lab(publisher, member, new_user, mirror, lab):
    second = member()
    mirror.requests.clear()
    done = second("install", "stamped", "pip")
    assert stamp(second) == stamp(publisher) and "building" not in done.stderr and "asking" not in done.stderr
    assert [request for request in mirror.requests if request["status"] != 304] == []
    build_tool = "envd/store/v1/*/tree/tool.py"
    assert list(publisher.home.glob(build_tool)) and not list(second.home.glob(build_tool))

    alone = new_user(mirror, ENVD_CONDA_CHANNEL="none")
    alone("install", "stamped", "pip")
    assert stamp(alone) != stamp(publisher)
    assert len({(user.cwd / "envd.lock").read_text() for user in (publisher, second, alone)}) == 1


def test_a_conda_python_comes_through_the_lab(build_dir, tmp_path, new_user, real_mirror):
    request = ("resolve", "six", "--python", "3.9", "-o", "envd.lock")
    users = [new_user(real_mirror) for _ in range(4)]
    users[0](*request)
    with Lab(build_dir, tmp_path / "lab", real_mirror) as lab:
        for user in users:
            user.env["ENVD_TRUSTED_KEYS"] = lab.key
        users[1](*request, "--cache-server", lab.url)
        real_mirror.requests.clear()
        assert codes(users[2].json(*request, "--cache-server", lab.url)) == []
        assert [each for each in real_mirror.requests if each["status"] not in (304, 404)] == []

        def garble(path, answer):
            answer.body = b"{]" if "repodata" in path else answer.body

        with spoiling(lab, garble) as url:
            assert codes(users[3].json(*request, "--cache-server", url)) == ["cache-skipped"]
    assert len({(user.cwd / "envd.lock").read_text() for user in users}) == 1


def tamper(path, answer):
    if ".whl&" in path:
        flip(answer)


def cut(path, answer):
    answer.cut = 100 if ".whl&" in path else None


def trickle(path, answer):
    answer.pace = 0.2


def garble(path, answer):
    answer.body = b'{"files": [' if "/simple/" in path else answer.body


def portal(path, answer):
    del answer.headers["Envd-Cache"]
    answer.body = b"<html>Please log in</html>"


def redirect(path, answer):
    del answer.headers["Envd-Cache"]
    answer.status, answer.headers["Location"] = 302, "/elsewhere"


@pytest.mark.parametrize("spoil", [tamper, cut, trickle, garble, portal, redirect])
def test_a_faulty_cache_is_one_warning(member, lab, spoil):
    user = member()
    if spoil is trickle:
        user.env["ENVD_HTTP_TIMEOUT"] = "4"
    with spoiling(lab, spoil) as url:
        assert codes(user.json("install", "plain", "tool", "pip", "--cache-server", url)) == ["cache-skipped"]
    assert user.python("import plain, tool; print(plain.VERSION, tool.VERSION)") == "1 1"


def test_with_the_cache_down_it_builds_and_fails_to_publish(member, lab):
    user = member("ann")
    lab.stop()
    assert codes(user.json("install", "stamped", "pip", "--publish")) == ["cache-skipped", "not-published"]
    lab.start()
    assert "published the build" in user("sync", "--publish").stderr


def test_a_source_that_the_cache_does_not_serve_is_no_warning(member, mirror, real_mirror):
    assert codes(member().json("install", "six", "-i", f"{real_mirror.url}/simple")) == []


def test_the_beginning_of_an_archive_goes_through_the_cache(build_dir, tmp_path, mirror, lab):
    data = os.urandom(300_000)
    (mirror.root / "debian/pool").mkdir(parents=True)
    (mirror.root / "debian/pool/big.deb").write_bytes(data)
    wanted = {"url": f"{mirror.url}/debian/pool/big.deb", "sha256": sha256(data[:1000]), "prefix_bytes": 1000}

    def download(name, server):
        drive = Driver(build_dir, tmp_path)
        drive("download", options={"cache-server": server}, path=tmp_path / name, **wanted)
        assert (tmp_path / name).read_bytes() == data[:1000]
        return [request["bytes"] for request in mirror.requests]

    assert download("cold", lab.url) == download("warm", lab.url) == [1000]
    with spoiling(lab, lambda _, answer: flip(answer)) as url:
        assert download("spoiled", url) == [1000, 1000]


def test_a_pinned_commit_comes_through_the_cache(member, mirror, lab):
    repository = Repository(mirror.root / "git/stamped")
    repository.commit({"README": "history"})
    commit = repository.commit(STAMPING_BACKEND)
    request = ("install", f"stamped @ git+{mirror.url}/git/stamped@{commit}", "pip")
    first, second = member("ann"), member()
    first(*request, "--publish")
    mirror.requests.clear()
    assert codes(second.json(*request)) == [] and stamp(second) == stamp(first)
    assert not [each for each in mirror.requests if each["path"].startswith("/git")]

    def without_its_files(path, answer):
        if path.startswith("/git"):
            repository.git("pack-objects", "--quiet", "part", stdin=f"{commit}\n")
            answer.body = next(repository.path.glob("part-*.pack")).read_bytes()

    for spoil in (without_its_files, lambda path, answer: path.startswith("/git") and flip(answer)):
        with spoiling(lab, spoil) as url:
            result = member().json("resolve", *request[1:], "--cache-server", url)
        assert codes(result) == ["cache-skipped"] and "git commit is damaged" in said(result)


def test_a_tampered_build_is_refused(publisher, member, lab):
    def other_wheel(path, answer):
        if path.startswith("/blobs"):
            flip(answer)

    def other_hash(path, answer):
        if path.startswith("/builds") and answer.status == 200:
            answer.body = json.dumps({**answer.json, "sha256": "0" * 64}).encode()

    for spoil, message in [(other_wheel, "hash that was signed"), (other_hash, "signature does not hold")]:
        user = member()
        with spoiling(lab, spoil) as url:
            result = user.json("install", "stamped", "pip", "--cache-server", url)
        assert codes(result) == ["build-refused"] and message in said(result)
        assert stamp(user) != stamp(publisher)


def test_a_build_is_refused_for_another_key_than_its_own(publisher, member, mirror, lab):
    (kept,) = publisher.home.glob("envd/builds/*/record.json")
    make_wheel(mirror.pypi, "tool", "2")

    def replay(path, answer):
        if path.startswith("/builds"):
            answer.status, answer.body = 200, lab.get(f"/builds/{kept.parent.name}").body

    with spoiling(lab, replay) as url:
        assert "signature does not hold" in said(
            member().json("install", "stamped", "pip", "--refresh", "--cache-server", url)
        )


def test_a_build_by_an_unknown_or_distrusted_key_is_refused(publisher, member, lab):
    user = member()
    user("install", "stamped", "pip")
    assert len(user.json("cache", "distrust", lab.key)["dropped"]) == 1
    result = user.json("sync")
    assert "build-refused" in codes(result) and f"the unknown key {lab.key}" in said(result)
    assert stamp(user) != stamp(publisher)


def test_a_build_by_a_revoked_key_is_refused(publisher, member, lab):
    early, late, misled = member(), member(), member()
    early("install", "stamped", "pip")
    (kept,) = early.home.glob("envd/builds/*/record.json")
    record = kept.read_bytes()
    lab.admin("key", "add")
    lab.admin("key", "revoke", lab.key)
    assert codes(late.json("install", "stamped", "pip")) == ["cache-unsigned", "key-revoked"]
    assert stamp(late) != stamp(publisher)
    assert len(early.json("cache", "verify")["dropped"]) == 1
    assert late.cause("cache", "join", lab.url, "--key", lab.key, status=1)["code"] == "key-revoked"

    def serve_it_anyway(path, answer):
        if path.startswith("/builds"):
            answer.status, answer.body = 200, record

    with spoiling(lab, serve_it_anyway) as url:
        assert "signed by the revoked key" in said(
            misled.json("install", "stamped", "pip", "--cache-server", url)
        )
    assert stamp(misled) != stamp(publisher)


def test_what_is_not_published(member, lab):
    def outcome(user, *arguments):
        result = user.json("install", "pip", *arguments)
        (kept,) = user.home.glob("envd/builds/*/record.json")
        assert lab.get(f"/builds/{kept.parent.name}").status == 404
        return said(result)

    user = member("ann")
    assert "published" not in outcome(user, "stamped")
    lab.admin("token", "revoke", "ann")
    assert "not published: " + f"'{lab.url}' asks for a valid token" in outcome(user, "--publish")
    assert "takes a token" in outcome(member(), "stamped", "--publish")
    assert "not built in the sandbox" in outcome(member("bo"), "stamped", "--publish", "--sandbox", "off")
    user = member("cy")
    for name, text in STAMPING_BACKEND.items():
        user.write(f"project/{name}", text)
    assert "published" not in outcome(user, "-e", "./project", "--publish")


@pytest.fixture
def colleagues(member, mirror, mirror_root):
    """One who may publish and one who may not, each with a clone of a project in C."""
    for name in ("setuptools-69.5.1", "wheel-0.48.0", "packaging-26.3"):
        shutil.copy(next(mirror_root.glob(f"pypi/{name}-*.whl")), mirror.pypi)
    users = member("ann"), member()
    for user in users:
        for name, text in {**NATIVE_PROJECT, ".gitignore": "*.so\ntoken\n"}.items():
            user.write(name, text)
        user.execute("git", "init", "-q")
    return users


def test_an_editable_says_why_it_is_not_shared_and_what_is(colleagues):
    ann, bo = colleagues
    note = "the build of fast stays on this machine"
    told = ann("install", "--publish").stderr
    assert told.count(note) == 1 and f"envd install {ann.cwd}\n" in told
    assert note not in ann("install", "--publish").stderr + bo("install").stderr
    assert note in ann("cache", "warm").stderr
    assert "published the build of fast" in ann("install", ann.cwd, "--publish").stderr
    done = bo("install", bo.cwd)
    assert "using the lab's build of fast" in done.stderr and "building" not in done.stderr
    assert "built from source" in done.stdout + done.stderr


def test_a_build_in_place_is_shared_only_with_the_same_helpers(colleagues):
    ann, bo = colleagues
    for user in colleagues:
        user("install", "packaging")
        user.write("setup.py", "import flags\n" + NATIVE_PROJECT["setup.py"])
        user.write("flags.py", "")
    assert "published the build" in ann("build", "--inplace", "--publish").stderr
    bo.write("train.py", "")
    assert "using the lab's build" in bo("build", "--inplace").stderr
    bo.write("flags.py", "DEBUG = True")
    assert not bo.json("build", "--inplace")["extensions"][0]["reused"]


def test_warming_serves_each_machine_of_the_fleet(member, mirror, lab):
    for glibc in ("17", "28"):
        make_wheel(mirror.pypi, "native", "1", tag=f"py3-none-manylinux_2_{glibc}_x86_64")
    keeper, request, hosts = member("keeper"), ("stamped", "native", "pip"), []
    for name, glibc in (("old", "2.17"), ("new", "2.31")):
        host = {"machine": "x86_64", "glibc": glibc, "driver": None, "gpus": []}
        hosts += ["--host", keeper.write(f"{name}.json", json.dumps({"format": 1, "host": host}))]
    # What its own home has already must reach the lab too.
    keeper("install", *request, "--cache-server", "none", "--lock", "own.lock")
    warmed = keeper.json("cache", "warm", *request, *hosts)
    assert codes(warmed) == [] and len(warmed["warmed"]) == 2
    mirror.requests.clear()
    for host in hosts[1::2]:
        user = member()
        user("install", *request, "--host", host)
        assert stamp(user) == stamp(keeper)
    assert downloads(mirror) == []


def test_warming_builds_for_the_gpu_of_each_machine(member, mirror, tmp_path):
    """torch and the toolkit are stand-ins, and the backend picks its GPU code from what is ready."""
    library = {"torch/lib/libtorch_cuda.so": gpu_library(tmp_path, 70, 86)}
    make_wheel(mirror.pypi, "torch", "2.5.1", tag="py3-none-linux_x86_64", files=library)
    for name, version in (("setuptools", "69.5.1"), ("wheel", "1"), ("numpy", "1.26.4"), ("ninja", "1")):
        make_wheel(mirror.pypi, name, version)
    files = {f"sm_{sm / 10}.hex": gpu_library(tmp_path, sm).hex() for sm in (70, 86)}
    files |= {**STAMPING_BACKEND, "kernel.cu": "", "setup.py": "from torch.utils.cpp_extension import *"}
    make_sdist(mirror.pypi, "stamped", "1", files=files)
    toolkit = tmp_path / "cuda"
    (toolkit / "include").mkdir(parents=True)
    for header in ("cuda_runtime", "cublas_v2", "cusparse", "cusolverDn"):
        (toolkit / f"include/{header}.h").touch()
    (toolkit / "bin").mkdir()
    (toolkit / "bin/nvcc").write_text("#!/bin/sh\necho 'Cuda compilation tools, release 12.4, V12.4.131'\n")
    (toolkit / "bin/nvcc").chmod(0o755)
    common = ("--cuda-home", toolkit, "--torch-index", "none", "--driver", "550.54")
    fleet = ("--gpu", "V100", "--gpu", "RTX A5000")
    keeper, stamps = member("keeper"), set()
    warmed = keeper.json("cache", "warm", "torch", "stamped", "pip", *fleet, *common)["warmed"]
    assert [each["stack"]["targets"] for each in warmed] == [["7.0"], ["8.6"]]
    for gpu in fleet[1::2]:
        user = member()
        assert "building" not in user("install", "torch", "stamped", "pip", "--gpu", gpu, *common).stderr
        stamps.add(stamp(user))
    assert len(stamps) == 2


def test_warming_and_pinning_a_lock(member, mirror, lab):
    keeper, user = member("keeper"), member()
    keeper("resolve", "stamped", "plain", "pip", "-o", "envd.lock", "--cache-server", "none")
    assert "stamped, built as" in keeper("cache", "warm").stdout and not (keeper.cwd / ".venv").exists()
    mirror.requests.clear()
    assert "building" not in user("sync", "--lock", keeper.cwd / "envd.lock").stderr
    assert downloads(mirror) == []

    assert codes(keeper.json("cache", "pin-lab", "paper")) == []
    assert [(pin["name"], pin["files"]) for pin in lab.get("/pins").json["pins"]] == [("paper", 3)]
    assert user.cause("cache", "unpin-lab", "paper", status=3)["code"] == "source-denied"
    keeper("cache", "unpin-lab", "paper")
    assert lab.get("/pins").json["pins"] == []
    lab.stop()
    assert keeper.cause("cache", "warm", status=3)["code"] == "source-unreachable"
