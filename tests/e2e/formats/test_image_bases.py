"""The base of an image: archives, registries, and the bases that are refused."""

import base64
import contextlib
import gzip
import json
import shutil
from types import SimpleNamespace

import pytest

from support.images import LIBC, Base, Image, digest, glibc, tar_of, write_folder
from support.scripted_server import scripted
from support.tiny_packages import make_python
from support.user import make_wheel

EXPORT = ("export", "--format", "oci", "-o", "env.tar", "--base")
LOGIN = "Basic " + base64.b64encode(b"ann:s3c:r@t%41").decode()


@pytest.fixture
def user(new_user, own_mirror):
    make_python(own_mirror)
    for machine in ("x86_64", "aarch64"):
        make_wheel(own_mirror.pypi, "app", "1", tag=f"py3-none-manylinux_2_28_{machine}")
    user = new_user(own_mirror)
    user("resolve", "app", "--python", "3.9", "--cpu", "-o", "envd.lock")
    return user


def export(user, base, *options):
    return user.json(*EXPORT, base, *options)["image"]


def refusal(user, base, *options, status):
    cause = user.cause(*EXPORT, base, *options, status=status)
    assert not list(user.cwd.glob("env.tar*"))
    return f"{cause['code']}: {cause['message']} {cause.get('advice')}"


def archive(user, files, name="base.tar"):
    (user.cwd / name).write_bytes(tar_of(files))
    return name


@contextlib.contextmanager
def registry(base, scheme="Bearer", login=None, uses=99):
    """Its tokens come from a second server and its blobs from a third. A token lasts for `uses` requests."""
    seen = SimpleNamespace(base=base, storage=[], tokens=[], paths=[], left=0)

    def storage(request):
        seen.storage.append(request.headers["Authorization"])
        return 200, {}, seen.base.blobs[request.path[1:]]

    def tokens(request):
        seen.tokens.append(request.path)
        if request.headers["Authorization"] != login:
            return 401, {}, b""
        seen.left = uses
        return 200, {}, json.dumps({"token": f"t0ken{len(seen.tokens)}"}).encode()

    def front(request):
        seen.paths.append(request.path)
        accepted = login if scheme == "Basic" else seen.left > 0 and f"Bearer t0ken{len(seen.tokens)}"
        if request.headers["Authorization"] != accepted:
            return 401, {"WWW-Authenticate": f'{scheme} realm="{realm}/token",service="a, b"'}, b""
        seen.left -= 1
        *_, kind, name = request.path.split("/")
        if name == "1":
            assert seen.base.top["mediaType"] in request.headers["Accept"]
            name = seen.base.top["digest"]
        if name not in seen.base.blobs:
            return 404, {}, b""
        return (
            (307, {"Location": f"{store}/{name}"}, b"")
            if kind == "blobs"
            else (200, {}, seen.base.blobs[name])
        )

    with scripted(storage) as store, scripted(tokens) as realm, scripted(front) as url:
        seen.host = url.removeprefix("http://")
        seen.name = f"{seen.host}/lab/base"
        yield seen


def test_every_form_of_a_base_gives_the_same_image(user):
    layers = (glibc(), {"etc/motd": b"hello"}, {"etc/motd": b"hello"})
    base = Base(*layers)
    first = export(user, write_folder(user.cwd / "layout", base.layout()))
    assert first["base_digest"] == base.top["digest"]
    (user.cwd / "base.tar.gz").write_bytes(gzip.compress(tar_of(base.layout()), 1))
    assert export(user, "base.tar.gz") == first
    assert export(user, archive(user, Base().layout(base)) + ":2") == first
    assert export(user, archive(user, base.saved()))["id"] == first["id"]
    assert Image(user.cwd / "env.tar").contents["etc/motd"] == b"hello"
    for as_docker in (False, True):
        both = Base(*layers, as_docker=as_docker).after(Base(architecture="riscv64", as_docker=as_docker))
        with registry(both) as served:
            for name in (":1", "@" + both.top["digest"]):
                assert export(user, served.name + name)["digest"] == first["digest"]


def test_a_token_is_renewed_and_follows_no_redirect(user):
    with registry(Base(glibc(), {"a": b"a"}), uses=1) as served:
        export(user, f"{served.name}:1")
    assert served.tokens == ["/token?scope=repository:lab/base:pull&service=a%2C%20b"] * 4
    assert served.storage == [None] * 3


@pytest.mark.parametrize("scheme", ["Bearer", "Basic"])
def test_a_login_of_dockers_goes_only_where_it_is_asked_for(user, scheme):
    with registry(Base(), scheme, LOGIN) as served:
        assert "without a login" in refusal(user, f"{served.name}:1", status=3)
        logins = {served.host: {"auth": LOGIN.split()[1]}, f"{served.host}/other": {"auth": "Ym86bm8="}}
        user.write(user.home / ".docker/config.json", json.dumps({"auths": logins}))
        done = user(*EXPORT, f"{served.name}:1", "--json")
    assert served.storage == [None, None]
    image = Image(user.cwd / "env.tar")
    for secret in ("s3c", LOGIN.split()[1], "t0ken", served.host):
        assert not image.mentions(secret) and secret not in done.stdout + done.stderr


def test_a_base_is_cached_and_a_tag_is_followed(user):
    with registry(Base()) as served:
        name = f"{served.name}:1"
        assert "offline" in refusal(user, name, "--offline", status=3)
        assert "allowed hosts" in refusal(user, name, "--allow-hosts", "mirror.invalid", status=3)
        assert served.paths == []
        first = export(user, name)
        assert export(user, name) == first and len(served.storage) == 2
        (layer,) = user.home.glob(f"envd/cache/images/*{served.base.layers[0]['digest'][7:]}")
        layer.write_bytes(b"damaged")
        assert export(user, name) == first and len(served.storage) == 3
        served.base = Base(glibc(), {"newer": b""})
        assert export(user, name, "--offline") == first
        assert export(user, name)["base_digest"] == served.base.top["digest"]
    user("cache", "gc", "--max-size", "1")
    assert not layer.exists()


@pytest.mark.parametrize("part", [0, 1, 2], ids=["layer", "config", "manifest"])
def test_a_part_that_was_tampered_with_is_refused(user, part):
    base = Base()
    base.blobs[list(base.blobs)[part]] += b" "
    assert "hash-mismatch" in refusal(user, archive(user, base.layout()), status=3)
    with registry(base) as served:
        assert "hash-mismatch" in refusal(user, f"{served.name}@{base.top['digest']}", status=3)


def test_a_damaged_archive_is_refused(user):
    saved = Base().saved()
    swapped = {**saved, "0/layer.tar": tar_of({**glibc(), "extra": b""})}
    assert "hash that the image's configuration states" in refusal(user, archive(user, swapped), status=3)
    assert "layer 1" in refusal(user, archive(user, {**saved, "0/layer.tar": b"x" * 999}), status=3)
    assert "it lacks" in refusal(user, archive(user, {**saved, "0/layer.tar": "../../outside"}), status=3)
    (user.cwd / "cut.tar").write_bytes(tar_of(saved)[:100_000])
    assert "cut off" in refusal(user, "cut.tar", status=3)
    assert "tar file" in refusal(user, "envd.lock", status=2)
    assert "neither an OCI layout" in refusal(user, archive(user, glibc()), status=2)
    assert "It has 1 and 2" in refusal(user, archive(user, Base().layout(Base({}))), status=2)


UNFIT = {
    "it is for linux/riscv64": lambda: Base(architecture="riscv64"),
    "linux/s390x and linux/riscv64": lambda: Base(architecture="riscv64").after(Base(architecture="s390x")),
    "has glibc 2.27, and the lock needs 2.28": lambda: Base(glibc("2.27")),
    "has glibc 2.17": lambda: Base(glibc(), glibc("2.17"), {f"sysroot/{LIBC}": glibc()[LIBC]}),
    "has musl": lambda: Base({"lib/ld-musl-x86_64.so.1": b"musl", "lib/libc.so.6": "libgcompat.so.0"}),
    "has no glibc": lambda: Base(glibc(), {".wh.lib": b""}),
    "no glibc": lambda: Base(glibc(), {"lib/.wh..wh..opq": b""}),
}


@pytest.mark.parametrize("reason", UNFIT)
def test_a_base_that_cannot_run_the_lock_is_refused(user, reason):
    assert reason in refusal(user, archive(user, UNFIT[reason]().layout()), status=1)


def test_an_exported_image_is_no_base(user):
    export(user, archive(user, Base().layout()))
    shutil.move(user.cwd / "env.tar", user.cwd / "earlier.tar")
    assert "in the way of /opt/env" in refusal(user, "earlier.tar", status=2)


def test_bad_names_are_refused(user):
    reasons = {
        "debian:12": "names no registry",
        "nvidia/cuda:12.4.1-base": "names no registry",
        "./missing": "there is no file",
        "ann:s3cret@127.0.0.1:1/base": "cannot hold a login",
        "127.0.0.1:1/Base": "not the name of an image",
        "127.0.0.1:1/a/../b": "not the name of an image",
        "127.0.0.1:1/base:a?b": "not the name of an image",
        f"127.0.0.1:1/base@{digest(b'')[:-1]}": "not the name of an image",
    }
    for name, reason in reasons.items():
        said = refusal(user, name, status=2)
        assert reason in said and "s3cret" not in said
    with registry(Base()) as served:
        assert "not-found" in refusal(user, f"{served.name}:2", status=3)
