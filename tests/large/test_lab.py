"""Two users with homes of their own install torch 1.11 with DCNv2 through one lab's cache."""

import json
import shutil

import pytest

from support.lab import Lab
from support.user import A5000, Envd

FLAGSHIP = ("install", "torch==1.11", "dcn_v2", *A5000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def lab(build_dir, mirror, folder):
    with Lab(build_dir, folder / "server", mirror) as server:
        yield server


@pytest.mark.long
def test_the_second_user_downloads_nothing_from_upstream_and_compiles_nothing(build_dir, mirror, lab, folder):
    first, second = (Envd(build_dir / "envd", folder / name, mirror) for name in ("first", "second"))
    token = first.write("token", lab.add_token("first"))
    first("cache", "join", lab.url, "--key", lab.key, "--token-file", token, "--no-daemon")
    assert "published the build of dcn-v2" in first(*FLAGSHIP, "--publish", "--no-daemon").stderr
    lock = (first.cwd / "envd.lock").read_text()
    toolchain = {package["sha256"] for package in json.loads(lock)["toolchain"]["packages"]}
    toolchain -= {package.get("sha256") for package in json.loads(lock)["packages"]}
    assert toolchain and toolchain <= {path.name for path in (first.home / "envd/store/v1").iterdir()}
    assert (first.home / "envd/logs").exists()
    shutil.rmtree(folder / "first")

    mirror.requests.clear()
    second("cache", "join", lab.url, "--key", lab.key, "--no-daemon")
    said = second(*FLAGSHIP, "--no-daemon").stderr
    # The server asks whether a page has changed, once its copy is some minutes old.
    assert [request for request in mirror.requests if request["status"] not in (304, 404)] == []
    assert not toolchain & {path.name for path in (second.home / "envd/store/v1").iterdir()}
    assert "using the lab's build of dcn-v2" in said and "building" not in said and "lab's cache" not in said
    assert not (second.home / "envd/logs").exists()
    assert (second.cwd / "envd.lock").read_text() == lock
    assert second.python("from dcn_v2 import DCN; print(*DCN(4, 8, 3, 1, 1).weight.shape)") == "8 4 3 3"
