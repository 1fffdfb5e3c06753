"""Prebuilt wheels that cannot load. Their libraries are small and real, and the real loader refuses them."""

import json
import shutil

import pytest

from support.extensions import OFF, TOOLS, module, setup
from support.fake_torch import library
from support.user import make_sdist, make_wheel, snapshot, versions
from support.wheel_sites import WheelSites, give_toolkit, locked, package, redirect_sites, warnings

RTX_3090 = ("--gpu", "RTX 3090", "--driver", "560.35")
LOADER = "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/kernels.so', os.RTLD_NOW)\n"
CALLS = "void {0}(void); void call(void) {{ {0}(); }}"
# glibc has had this function since 2.32.
OF_GLIBC_2_32 = CALLS.format("strerrorname_np")
UNDEFINED = CALLS.format("_ZN3c105ErrorC2Ev")
OPS = {
    "name": "ops",
    "cpu": True,
    "imports": ["ops"],
    "prebuilt": [{"site": "pyg", "path": "{torch}/index.html", "releases": ">=1"}],
    "sources": [{"label": "its releases", "version": "1", "releases": ">=1"}],
}


class Site:
    """The wheels of the extension `ops`, on a page for each torch."""

    def __init__(self, sites):
        self.sites, self.scratch = sites, sites.scratch
        self.torch("2.4.0")

    def torch(self, version):
        files = {
            "torch/__init__.py": "from . import cuda\n",
            "torch/cuda.py": "",
            "torch/utils/__init__.py": "",
            "torch/utils/cpp_extension.py": "from setuptools import Extension as CppExtension\n",
        }
        make_wheel(self.sites.root / "pytorch/cpu", "torch", f"{version}+cpu", files=files)

    def wheel(self, version, source="", *, torch="2.4.0", code=LOADER, **options):
        kernels = library(self.scratch / "kernels.so", source, **options).read_bytes()
        files = {"ops.py": code, "kernels.so": kernels}
        folder = self.sites.root / "pyg" / torch
        wheel = make_wheel(folder, "ops", version, tag="py3-none-linux_x86_64", files=files)
        self.sites.link(f"pyg/{torch}/index.html", wheel)
        return wheel

    def needing_absent_library(self, version):
        absent = library(self.scratch / "elsewhere/libcusparse.so.99")
        return self.wheel(version, needs=[absent])

    def needing_newer_libstdcxx(self, version):
        script = self.scratch / "versions"
        script.write_text("GLIBCXX_3.4.99 { global: f; };")
        flags = [f"-Wl,--version-script,{script}"]
        newer = library(self.scratch / "newer/libstdc++.so.6", "void f(void) {}", flags=flags)
        return self.wheel(version, CALLS.format("f"), needs=[newer])

    def source(self, version, mirror_root):
        for name in TOOLS:
            for path in mirror_root.glob(f"pypi/{name}-*.whl"):
                shutil.copy(path, self.sites.mirror.pypi)
        for stand_in in ("setuptools-59.5.0", "wheel-1", "packaging-1"):
            (self.sites.mirror.pypi / f"{stand_in}-py3-none-any.whl").unlink()
        script = setup("ops", f"name='ops', version='{version}'", torch=True)
        files = {"setup.py": script, "module.c": module("ops", 7)}
        make_sdist(self.sites.mirror.pypi, "ops", version, files=files)

    def downloads(self, name):
        requests = self.sites.mirror.requests
        return [each for each in requests if name in each["path"] and each["path"].endswith(".whl")]


@pytest.fixture
def site(own_mirror, tmp_path):
    return Site(WheelSites(own_mirror, tmp_path))


@pytest.fixture
def user(new_user, own_mirror, site):
    user = new_user(own_mirror, ENVD_TORCH_INDEX=f"{own_mirror.url}/whl", **OFF)
    redirect_sites(user, own_mirror.url)
    rows = [{**OPS["prebuilt"][0], "versions": [str(number) for number in range(1, 11)]}]
    user("matrix", "import", user.write("ops.json", json.dumps({**OPS, "prebuilt": rows})))
    return user


ASKING = ("torch==2.4.0", "ops", "--cpu")
FAULTS = {
    "undefined symbol": lambda site: site.wheel("2", UNDEFINED),
    "libcusparse.so.99": lambda site: site.needing_absent_library("2"),
    "GLIBCXX_3.4.99": lambda site: site.needing_newer_libstdcxx("2"),
    "crashed Python": lambda site: site.wheel("2", code="import os; os.abort()"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_it_gives_way_to_another_wheel_and_is_not_taken_again(user, site, fault):
    FAULTS[fault](site)
    site.wheel("1")
    result = user.json("install", *ASKING)
    assert versions(result)["ops"] == locked(user, "ops")["version"] == "1"
    assert fault in warnings(result)["prebuilt-unfit"]
    user.python("import ops")

    again = user.json("install", *ASKING, "--prefix", "second", "--lock", "second.lock")
    assert versions(again)["ops"] == "1" and "prebuilt-unfit" not in warnings(again)
    before = snapshot(user.cwd)
    assert fault in user.cause("install", "ops==2", "--cpu", status=1)["message"]
    assert snapshot(user.cwd) == before


def test_it_gives_way_to_a_build_and_the_users_files_stay(user, site, mirror_root):
    site.wheel("1", UNDEFINED)
    site.source("1", mirror_root)
    user("install", "torch==2.4.0", "--cpu")
    notes = user.write(".venv/notes.txt", "mine")
    assert package(user.json("install", "ops", "--cpu"), "ops")["built"]
    assert user.python("import ops; print(ops.VALUE)") == "7" and notes.read_text() == "mine"
    assert "ops" not in versions(user.json("rollback", "--cpu"))


def test_after_eight_wheels_the_source_is_built(user, site, mirror_root):
    for version in range(1, 11):
        site.wheel(str(version), UNDEFINED)
    site.source("2", mirror_root)
    result = user.json("install", "torch==2.4.0", "ops>=2", "--cpu")
    assert package(result, "ops")["built"]
    assert [each["code"] for each in result["warnings"]].count("prebuilt-unfit") == 8


def test_in_a_projects_install(user, site):
    site.wheel("2", UNDEFINED)
    site.wheel("1")
    user.write("requirements.txt", "torch==2.4.0\nops\n")
    user.write("train.py", "import ops\n")
    assert versions(user.json("install", "--cpu"))["ops"] == "1"


def test_a_wheel_from_the_users_own_links(user, site):
    links = user.cwd / "links"
    links.mkdir()
    site.wheel("2", UNDEFINED).rename(links / "ops-2-py3-none-linux_x86_64.whl")
    (site.sites.root / "pyg/2.4.0/index.html").unlink()
    site.wheel("1")
    assert versions(user.json("install", *ASKING, "--find-links", links))["ops"] == "1"
    site.wheel("2").rename(links / "ops-2-py3-none-linux_x86_64.whl")
    assert versions(user.json("install", *ASKING, "--find-links", links, "--upgrade"))["ops"] == "2"


def test_the_verdict_holds_only_while_the_library_is_out_of_reach(user, site):
    site.needing_absent_library("2")
    site.wheel("1")
    assert versions(user.json("install", *ASKING))["ops"] == "1"
    user.env["LD_LIBRARY_PATH"] = str(site.scratch / "elsewhere")
    assert versions(user.json("install", *ASKING, "--upgrade"))["ops"] == "2"
    user.python("import ops")


def test_a_wheel_that_stays_is_checked_against_a_new_torch(user, site):
    page = {**OPS["prebuilt"][0], "path": "2.4.0/index.html", "versions": ["1", "2"]}
    user("matrix", "import", user.write("ops.json", json.dumps({**OPS, "prebuilt": [page]})))
    site.torch("2.4.1")
    picky = "import importlib.metadata, os\nif '2.4.1' in importlib.metadata.version('torch'): os.abort()"
    site.wheel("2", code=picky)
    site.wheel("1")
    assert versions(user.json("install", *ASKING))["ops"] == "2"
    assert versions(user.json("install", "torch==2.4.1", "--cpu"))["ops"] == "1"
    assert versions(user.json("resolve", *ASKING, "--lock", "none"))["ops"] == "2"


def test_sync_substitutes_nothing_and_its_fix_does(user, site):
    site.wheel("2", UNDEFINED)
    site.wheel("1")
    user("resolve", *ASKING, "-o", "envd.lock")
    cause = user.cause("sync", "--cpu", status=4)
    assert cause["code"] == "import-failed" and not (user.cwd / ".venv").exists()
    assert locked(user, "ops")["version"] == "2"
    result = user.json(*cause["fix"].split()[1:], "--cpu")
    assert versions(result)["ops"] == "1" and "prebuilt-unfit" not in warnings(result)


def test_glibc_is_read_from_the_wheel_for_the_host_of_the_plan(user, site):
    site.wheel("2", OF_GLIBC_2_32)
    site.wheel("1")
    result = user.json("install", *ASKING, "--glibc", "2.31")
    assert versions(result)["ops"] == "1"
    assert "needs glibc 2.32, and the host has 2.31" in warnings(result)["prebuilt-unfit"]
    anew = ("resolve", *ASKING, "--lock", "none", "--glibc")
    assert [versions(user.json(*anew, glibc))["ops"] for glibc in ("2.31", "2.32")] == ["1", "2"]


def test_a_recipes_glibc_is_weighed_before_any_download(user, site):
    sites = site.sites
    give_toolkit(user, "12.4")
    sites.official("torch", "2.4.0+cu124", 86)
    python = user.execute(
        "python3", "-c", "import sys; print('cp%d%d' % sys.version_info[:2])"
    ).stdout.strip()
    for version in ("2.8.3", "2.7.4.post1"):
        folder = f"github/Dao-AILab/flash-attention/releases/download/v{version}"
        wheel = sites.wheel(folder, "flash-attn", version, 80, modules=["flash_attn_2_cuda"])
        name = f"flash_attn-{version}+cu12torch2.4cxx11abiFALSE-{python}-{python}-linux_x86_64.whl"
        wheel.rename(wheel.with_name(name))
    asking = ("resolve", "torch==2.4.0", *RTX_3090, "--glibc")
    assert versions(user.json(*asking, "2.31", "flash-attn"))["flash-attn"].startswith("2.7.4.post1+")
    cause = user.cause(*asking, "2.31", "flash-attn==2.8.3", "--only-binary", ":all:", status=1)
    assert "needs glibc 2.32, and the host has 2.31" in cause["message"]
    assert not site.downloads("flash_attn-2.8.3")

    assert versions(user.json(*asking, "2.35", "flash-attn", "-o", "envd.lock"))["flash-attn"].startswith(
        "2.8.3+"
    )
    assert user.cause("sync", *RTX_3090, "--glibc", "2.31", status=1)["code"] == "glibc-too-old"


def test_a_project_gets_what_a_wheel_imports_without_declaring(user, site):
    site.wheel("2", code="import tqdm")
    make_wheel(site.sites.mirror.pypi, "tqdm", "4")
    user.write("requirements.txt", "torch==2.4.0\nops\n")
    user.write("train.py", "import ops\n")
    assert versions(user.json("install", "--cpu")) == {"torch": "2.4.0+cpu", "ops": "2", "tqdm": "4"}
