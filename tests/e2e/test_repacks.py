"""Large wheels that the lab's cache has repacked: the same install, and only on a trusted signature."""

import json
import random
import zipfile

import pytest
from lab import Lab, eventually, sha256
from test_lab_client import OTHER_KEY, codes, flip, spoiling
from user import make_wheel, snapshot

from mirrorlib import Mirror

MIB = 1 << 20
SITE = ".venv/lib"


def add_large_wheel(folder, name):
    """Its files begin, end and lie empty on the boundaries of the pieces, which are of 4 MiB."""
    noise = random.Random(name).randbytes
    files = {
        "A/empty": b"",
        "A/one-piece.so": noise(4 * MIB),
        "B/empty": b"",
        "B/across.so": noise(5 * MIB) + bytes(5 * MIB),
        **{f"C/caf\xe9 {number}.py": f"X = {number}\n" for number in range(50)},
        "z/empty": b"",
    }
    path = make_wheel(folder, name, "1", files=files)
    with zipfile.ZipFile(path, "a") as wheel:
        program = zipfile.ZipInfo("C/program")
        program.external_attr = 0o100755 << 16
        wheel.writestr(program, "#!/bin/sh\n")
    return path


def repack_of(lab, wheel):
    return lab.get(f"/repacks/{sha256(wheel.read_bytes())}")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    with Mirror(tmp_path_factory.mktemp("mirror")) as mirror:
        make_wheel(mirror.root / "pypi", "pip", "1")
        mirror.wheel = add_large_wheel(mirror.root / "pypi", "large")
        yield mirror


@pytest.fixture
def lab(build_dir, tmp_path, mirror):
    with Lab(build_dir, tmp_path / "lab", mirror) as lab:
        yield lab


def member(new_user, mirror, url, key):
    return new_user(mirror, ENVD_CACHE_SERVER=url, ENVD_TRUSTED_KEYS=key)


def install(user, name="large"):
    return user.json("install", name, "pip", "--cpu", "--no-daemon")


def signers(user):
    return [path.read_text() for path in user.home.glob("envd/store/v1/*/signer")]


@pytest.fixture
def first(new_user, mirror, lab):
    """Whose install of the wheel itself has had the lab repack it."""
    user = member(new_user, mirror, lab.url, lab.key)
    assert not codes(install(user)) and not signers(user)
    eventually(lambda: repack_of(lab, mirror.wheel).status == 200, "the repack")
    return user


def test_a_repack_installs_what_the_wheel_does_until_its_key_is_distrusted(new_user, mirror, lab, first):
    second = member(new_user, mirror, lab.url, lab.key)
    lab.blob_path(sha256(mirror.wheel.read_bytes())).unlink()
    asked = len(mirror.requests)
    assert not codes(install(second))
    assert not [each for each in mirror.requests[asked:] if each["path"].endswith(".whl")]
    assert signers(second) == [lab.key]
    assert snapshot(second.cwd / SITE) == snapshot(first.cwd / SITE)
    assert (second.cwd / "envd.lock").read_text() == (first.cwd / "envd.lock").read_text()
    assert next((second.cwd / SITE).rglob("program")).stat().st_mode & 0o100
    assert second.json("cache", "verify")["dropped"] == []

    lab.admin("key", "revoke", lab.key)
    assert repack_of(lab, mirror.wheel).status == 404
    (dropped,) = second.json("cache", "verify")["dropped"]
    assert "came as a repack" in dropped["reason"] and not signers(second)


def test_a_repack_that_cannot_be_believed_is_passed_over(new_user, mirror, lab, first):
    genuine = repack_of(lab, mirror.wheel)

    def spoil_range(offset):
        def spoil(path, answer):
            if answer.headers.get("Content-Range", "").startswith(f"bytes {offset}-") and "/blobs/" in path:
                flip(answer)

        return spoil

    def name_another_index(path, answer):
        if answer.body == genuine.body:
            answer.body = json.dumps({**genuine.json, "index": "0" * 64}).encode()

    def revoke_the_key(path, answer):
        if path == "/lab":
            answer.body = json.dumps({**answer.json, "revoked": [lab.key]}).encode()

    def offer_it_for_every_wheel(path, answer):
        if path.startswith("/repacks/"):
            answer.status, answer.body = 200, genuine.body

    for key, spoil, warnings in (
        (OTHER_KEY, lambda *_: None, []),
        (lab.key, revoke_the_key, []),
        (lab.key, spoil_range(0), ["repack-refused"]),
        (lab.key, spoil_range(genuine.json["index_offset"]), ["repack-refused"]),
        (lab.key, name_another_index, ["cache-skipped"]),
    ):
        with spoiling(lab, spoil) as url:
            user = member(new_user, mirror, url, key)
            assert codes(install(user)) == warnings
        assert not signers(user) and not list(user.home.glob("envd/store/v1/tmp/*"))
        assert snapshot(user.cwd / SITE) == snapshot(first.cwd / SITE)

    add_large_wheel(mirror.root / "pypi", "other")
    with spoiling(lab, offer_it_for_every_wheel) as url:
        user = member(new_user, mirror, url, lab.key)
        assert codes(install(user, "other")) == ["cache-skipped"]
    assert not signers(user)


def test_a_wheel_that_differs_from_its_record_is_served_as_it_is(new_user, mirror, lab):
    wheel = add_large_wheel(mirror.root / "pypi", "patched")
    with zipfile.ZipFile(wheel, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("B/empty", "patched")
    assert not codes(install(member(new_user, mirror, lab.url, lab.key), "patched"))
    eventually(lambda: "'B/empty' is not what its RECORD says" in lab.output, "the warning")
    assert repack_of(lab, wheel).status == 404
    assert lab.get("/repacks/nonsense").status == 400
