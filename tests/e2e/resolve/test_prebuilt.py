"""Prebuilt extensions, on copies of their sites' layouts. The wheels are stand-ins."""

import hashlib

import pytest

from mirrorlib import Mirror
from support.user import make_wheel, snapshot, versions
from support.wheel_sites import WheelSites, give_toolkit, locked, package, redirect_sites, warnings

RTX_3090 = ("--gpu", "RTX 3090", "--driver", "560.35")
V100 = ("--gpu", "V100", "--driver", "440.33")
MMCV = ("torch==2.4.0", "mmcv==2.2.0", *RTX_3090)


@pytest.fixture
def sites(own_mirror, tmp_path):
    sites = WheelSites(own_mirror, tmp_path)
    for version in ("2.4.0+cu118", "2.4.0+cu121", "2.4.0+cu124", "2.5.1+cu124"):
        sites.official("torch", version, 70, 86)
    sites.source("mmcv", "2.2.0")
    return sites


@pytest.fixture
def make_user(new_user, own_mirror, sites):
    def make(url=own_mirror.url):
        user = new_user(own_mirror, ENVD_TORCH_INDEX=f"{own_mirror.url}/whl", ENVD_CONDA_CHANNEL="none")
        give_toolkit(user, "12.4")
        if url:
            redirect_sites(user, url)
        return user

    return make


@pytest.fixture
def user(make_user):
    return make_user()


def test_a_wheel_steers_torch_and_is_locked_without_its_address(user, make_user, sites, tmp_path):
    sites.mmcv("mmcv", "2.2.0", "cu118/torch2.4.0", 86)
    sites.mmcv("mmcv", "2.2.0", "cu121/torch2.4.0", 80)
    result = user.json("install", "mmcv", *RTX_3090)
    assert versions(result) == {"torch": "2.4.0+cu121", "mmcv": "2.2.0"}
    assert result["stack"]["nvcc"] is None and not package(result, "mmcv")["built"]
    assert user.python("import mmcv; print(mmcv.FOLDER)").endswith("cu121/torch2.4.0")
    assert not [path for path in sites.asked("openmmlab") if "cu118" in path]
    entry = locked(user, "mmcv")
    assert (entry["source"], entry["needs"]) == ("prebuilt", ["torch"]) and entry["sha256"]
    assert entry["path"].startswith("openmmlab/mmcv/dist/cu121/torch2.4.0/")
    assert "127.0.0.1" not in (user.cwd / "envd.lock").read_text()
    exported = user("export", "--format", "requirements").stdout
    assert f"mmcv @ {sites.mirror.url}/openmmlab/mmcv/dist/cu121/torch2.4.0/mmcv-2.2.0" in exported

    sync = ("sync", "--lock", user.cwd / "envd.lock", *RTX_3090)
    assert "wheel site 'openmmlab'" in make_user(url=None).cause(*sync, status=3)["message"]
    (tmp_path / "other").mkdir()
    (sites.root / "openmmlab").rename(tmp_path / "other/openmmlab")
    with Mirror(tmp_path / "other") as other:
        colleague = make_user(other.url)
        colleague(*sync)
    assert colleague.python("import mmcv; print(mmcv.FOLDER)").endswith("cu121/torch2.4.0")
    # The store has it, so a later plan keeps it with its site gone.
    assert versions(user.json("install", "psutil", "--refresh", *RTX_3090))["mmcv"] == "2.2.0"
    assert locked(user, "mmcv") == entry
    redirect_sites(user, "none")
    user("install", "wheel", *RTX_3090)
    assert locked(user, "mmcv") == entry


def test_the_source_stands_in_for_another_torch_and_the_plan_says_so(user, sites):
    sites.mmcv("mmcv", "2.2.0", "cu121/torch2.4.0", 86)
    asking = ("resolve", "torch==2.5.1", "mmcv", *RTX_3090)
    result = user.json(*asking)
    assert package(result, "mmcv")["built"] and result["stack"]["nvcc"] == "12.4"
    assert "has not yet been built against torch 2.5.1" in warnings(result)["recipe-untried"]
    assert "2.2.0 (source)" in user(*asking).stdout and "compiled for sm_86" in user(*asking).stdout
    assert "may not be built" in user.cause(*asking, "--only-binary", ":all:", status=1)["message"]
    assert not package(user.json("resolve", *MMCV, "--only-binary", ":all:"), "mmcv")["built"]
    assert package(user.json("resolve", *MMCV, "--no-binary", "mmcv"), "mmcv")["built"]


def test_a_hash_in_your_file_names_the_source_and_not_a_wheel(user, sites):
    sites.mmcv("mmcv", "2.2.0", "cu121/torch2.4.0", 86)
    digest = hashlib.sha256((sites.mirror.pypi / "mmcv-2.2.0.tar.gz").read_bytes()).hexdigest()
    user.write("hashed.txt", f"mmcv==2.2.0 --hash=sha256:{digest}")
    assert package(user.json("resolve", "-r", "hashed.txt", *RTX_3090), "mmcv")["built"]


def test_a_locked_torch_stays_when_an_extension_is_added(user, sites):
    sites.mmcv("mmcv", "2.2.0", "cu121/torch2.4.0", 86)
    user("resolve", "torch", *RTX_3090, "-o", "envd.lock")
    result = user.json("resolve", "torch", "mmcv", *RTX_3090)
    assert versions(result)["torch"] == "2.5.1+cu124" and package(result, "mmcv")["built"]
    assert versions(user.json("resolve", "torch", "mmcv", "--upgrade", *RTX_3090))["torch"] == "2.4.0+cu121"


def test_a_locked_release_stays_when_a_prebuilt_wheel_appears(user, sites):
    make_wheel(sites.mirror.pypi, "spconv", "2.3.8")
    asking = ("resolve", "spconv", "torch==2.4.0+cu118", "--refresh", *RTX_3090, "-o", "envd.lock")
    user(*asking)
    make_wheel(sites.mirror.pypi, "spconv-cu118", "2.3.8")
    user(*asking)
    assert locked(user, "spconv")["path"].startswith("spconv/")
    user(*asking, "--upgrade", "spconv")
    assert locked(user, "spconv")["path"].startswith("spconv-cu118/")


def test_a_wheel_without_this_gpus_code_gives_way(user, sites):
    sites.mmcv("mmcv", "2.2.0", "cu121/torch2.4.0", 70, 75)
    sites.mmcv("mmcv", "2.2.0", "cu118/torch2.4.0", 86)
    result = user.json("install", *MMCV)
    assert "no code for sm_86: its binaries hold 7.0 and 7.5" in warnings(result)["prebuilt-unfit"]
    assert versions(result)["torch"] == "2.4.0+cu118"
    assert not [
        r for r in sites.mirror.requests if "cu121/torch-" in r["path"] and r["path"].endswith(".whl")
    ]

    before = snapshot(user.cwd)
    pinned = ("torch==2.4.0+cu121", "mmcv==2.2.0")
    cause = user.cause("install", *pinned, *RTX_3090, "--only-binary", ":all:", status=1)
    assert cause["code"] == "extension-arch" and snapshot(user.cwd) == before
    assert package(user.json("resolve", *pinned, *RTX_3090), "mmcv")["built"]
    assert not package(user.json("resolve", *pinned, "--gpu", "V100"), "mmcv")["built"]


def test_sync_refuses_a_wheel_without_this_gpus_code(user, sites):
    sites.mmcv("mmcv", "2.2.0", "cu121/torch2.4.0", 70)
    user("resolve", *MMCV, "-o", "envd.lock")
    assert user.cause("sync", *RTX_3090, status=1)["code"] == "extension-arch"
    assert not (user.cwd / ".venv/bin").exists()


def test_a_site_out_of_reach_is_skipped_unless_it_is_the_labs_own(make_user, sites):
    sites.mmcv("mmcv", "2.2.0", "cu121/torch2.4.0", 86)
    result = make_user(url=None).json("resolve", *MMCV)
    assert package(result, "mmcv")["built"] and result["skipped"] == ["the wheel site 'openmmlab'"]
    assert "not among the allowed hosts" in warnings(result)["source-skipped"]
    off = make_user("none").json("resolve", *MMCV)
    assert package(off, "mmcv")["built"] and not off["skipped"]
    with Mirror(sites.root) as gone:
        lab = make_user(gone.url)
    assert "cannot use the wheel site 'openmmlab'" in lab.cause("resolve", *MMCV, status=3)["message"]

    user = make_user()
    user("resolve", *MMCV, "--no-binary", "mmcv")
    assert package(user.json("resolve", *MMCV, "--offline"), "mmcv")["built"]
    assert not sites.asked("openmmlab")


def test_pyg_has_one_page_for_all_projects(user, sites):
    sites.pyg("torch-scatter", "2.1.2+pt24cu121", "2.4.0+cu121", 86)
    sites.pyg("torch-sparse", "0.6.18+pt24cu121", "2.4.0+cu121", 86)
    sites.pyg("torch-scatter", "2.1.2+pt24cu124", "2.4.0+cu124", 86)
    assert versions(user.json("install", "torch==2.4.0", "torch-sparse", *RTX_3090)) == {
        "torch": "2.4.0+cu121",
        "torch-scatter": "2.1.2+pt24cu121",
        "torch-sparse": "0.6.18+pt24cu121",
    }
    assert sites.asked("pyg").count("/pyg/whl/torch-2.4.0%2Bcu121.html") == 1
    labelled = user.json("resolve", "torch-scatter==2.1.2+pt24cu124", "--lock", "none", *RTX_3090)
    assert versions(labelled)["torch"] == "2.4.0+cu124"


def test_dgl_comes_with_gpu_code_from_its_site_and_else_without(user, sites):
    make_wheel(sites.mirror.pypi, "dgl", "1.1.3")
    asking = ("resolve", "torch==2.4.0", "dgl", *RTX_3090)
    result = user.json(*asking)
    assert versions(result)["dgl"] == "1.1.3" and "cpu-build" in warnings(result)
    folder = "dgl/wheels/torch-2.4/cu121"
    sites.link(f"{folder}/repo.html", sites.wheel(folder, "dgl", "2.4.0+cu121", 86))
    assert versions(user.json(*asking, "--refresh")) == {"dgl": "2.4.0+cu121", "torch": "2.4.0+cu121"}


def test_kaolin_comes_from_its_site_and_never_from_the_index(user, sites):
    make_wheel(sites.mirror.pypi, "kaolin", "0.1")
    assert user.cause("resolve", "kaolin", *RTX_3090, status=1)["code"] == "not-found"
    wheel = sites.wheel("kaolin/torch-2.4.0_cu121", "kaolin", "0.17.0", 86)
    sites.link("kaolin/torch-2.4.0_cu121.html", wheel)
    found = versions(user.json("resolve", "kaolin", "--refresh", *RTX_3090))
    assert found == {"kaolin": "0.17.0", "torch": "2.4.0+cu121"}


def test_a_cpu_host_gets_the_cpu_wheel_or_a_build_without_nvcc(user, sites):
    sites.official("torch", "2.4.0+cpu")
    sites.source("torch-scatter", "2.1.2")
    for name in ("pytest-runner", "numpy"):
        make_wheel(sites.mirror.pypi, name, "1")
    asking = ("resolve", "torch==2.4.0", "torch-scatter", "--cpu")
    result = user.json(*asking)
    assert package(result, "torch-scatter")["built"] and result["stack"]["nvcc"] is None
    sites.pyg("torch-scatter", "2.1.2+pt24cpu", "2.4.0+cpu")
    assert versions(user.json(*asking, "--refresh"))["torch-scatter"] == "2.1.2+pt24cpu"


def test_detectron2_has_wheels_though_no_index_has_the_project(user, sites):
    sites.official("torch", "1.10.1+cu113", 86)
    sites.official("torchvision", "0.11.2+cu113", requires=["torch==1.10.1"])
    for version in ("9.5.0", "10.0.0"):
        make_wheel(sites.mirror.pypi, "pillow", version)
    folder = "fbai/detectron2/wheels/cu113/torch1.10"
    sites.link(f"{folder}/index.html", sites.wheel(folder, "detectron2", "0.6+cu113", 86))
    sites.mirror.behaviour.missing_403 = True
    assert "no prebuilt wheel fits" in user.cause("resolve", "detectron2", *RTX_3090, status=3)["message"]
    sites.python(user, "3.7.12")
    found = versions(user.json("resolve", "detectron2", *RTX_3090))
    assert (found["detectron2"], found["torchvision"], found["pillow"]) == (
        "0.6+cu113",
        "0.11.2+cu113",
        "9.5.0",
    )


def test_a_release_url_names_torchs_abi_and_python(user, sites):
    python = user.execute(
        "python3", "-c", "import sys; print('cp%d%d' % sys.version_info[:2])"
    ).stdout.strip()
    sites.official("torch", "2.7.1+cu126", 86)
    sites.source("flash-attn", "2.8.3")
    folder = "github/Dao-AILab/flash-attention/releases/download/v2.8.3"
    for torch, abi in (("2.4", "TRUE"), ("2.4", "FALSE"), ("2.7", "TRUE"), ("2.7", "FALSE")):
        wheel = sites.wheel(folder, "flash-attn", "2.8.3", 80, modules=["flash_attn_2_cuda"])
        wheel.rename(
            wheel.with_name(
                f"flash_attn-2.8.3+cu12torch{torch}cxx11abi{abi}-{python}-{python}-linux_x86_64.whl"
            )
        )
    for torch, label in (("2.4.0", "cu12torch2.4cxx11abifalse"), ("2.7.1", "cu12torch2.7cxx11abitrue")):
        result = user.json("install", f"torch=={torch}", "flash-attn==2.8.3", *RTX_3090)
        assert versions(result)["flash-attn"] == f"2.8.3+{label}"
    assert not user.json("install", *RTX_3090)["changed"]
    assert "flash-attn" in user("why", "torch").stdout and not user.json("why", "flash-attn")["warnings"]
    assert package(user.json("resolve", "torch==2.5.1", "flash-attn==2.8.3", *RTX_3090), "flash-attn")[
        "built"
    ]


def test_conda_forges_torch_gets_no_official_wheel(new_user):
    user = new_user(ENVD_INDEX_URL="none", ENVD_TORCH_INDEX="none")
    result = user.json("resolve", "--stack", "torch==2.4.1", "mmcv==2.2.0", *RTX_3090)
    assert result["stack"]["origin"] == "conda-forge" and package(result, "mmcv")["built"]


def test_spconv_comes_from_the_project_of_torchs_cuda(user, sites):
    make_wheel(sites.mirror.pypi, "spconv", "2.3.8")
    make_wheel(sites.mirror.pypi, "spconv-cu118", "2.3.8", files={"spconv.py": "CUDA = 118"})
    assert (
        "has no GPU code" in warnings(user.json("resolve", "spconv", "torch==2.5.1", *RTX_3090))["cpu-build"]
    )
    result = user.json("install", "spconv", *RTX_3090)
    assert versions(result)["torch"] == "2.4.0+cu118" and "cpu-build" not in warnings(result)
    assert user.python("import spconv; print(spconv.CUDA)") == "118"
    assert "spconv-cu118==2.3.8" in user("export", "--format", "requirements").stdout
    user("install", "spconv-cu118", *RTX_3090)
    user("remove", "spconv-cu118", *RTX_3090)
    assert user.python("import spconv; print(spconv.CUDA)") == "118"


SETR = "torch==1.6.0\ntorchvision==0.7.0\nmmcv-full==1.2.2\n"
SETR_FILE = ("resolve", "-r", "setr.txt", "--python", "3.7")


def test_setrs_pins_by_the_matrix_alone(new_user):
    user = new_user()
    user.write("setr.txt", SETR)
    result = user.json(*SETR_FILE, "--stack", "--relax", *V100)
    assert not result["moved"] and result["stack"]["python"] == "3.7"
    assert versions(result) == {"torch": "1.6.0", "torchvision": "0.7.0", "mmcv-full": "1.2.2"}
    assert user.cause(*SETR_FILE, "--stack", *RTX_3090, status=1)["code"] == "arch-unsupported"
    result = user.json(*SETR_FILE, "--stack", "--relax", *RTX_3090)
    assert versions(result) == {"torch": "1.7.1+cu110", "torchvision": "0.8.2+cu110", "mmcv-full": "1.2.2"}
    assert "8.0" in result["stack"]["archs"] and result["stack"]["python"] == "3.7"


def test_setrs_pins_with_their_files(user, sites):
    sites.python(user, "3.7.12")
    user.write("setr.txt", SETR)
    sites.source("mmcv-full", "1.2.2")
    for torch, vision, label, cubin in (
        ("1.6.0", "0.7.0", "", 70),
        ("1.6.0", "0.7.0", "+cu101", 70),
        ("1.7.1", "0.8.2", "+cu110", 80),
    ):
        sites.official("torch", torch + label, cubin, python="cp37-cp37m")
        sites.official("torchvision", vision + label, requires=[f"torch=={torch}"], python="cp37-cp37m")
    sites.mmcv("mmcv-full", "1.2.2", "cu101/torch1.6.0", 70, python="cp37-cp37m")
    sites.mmcv("mmcv-full", "1.2.2", "cu110/torch1.7.0", 80, python="cp37-cp37m")
    # mmcv 1 cannot be imported without setuptools, which neither it nor these torches declare.
    mmcv = {"mmcv-full": "1.2.2", "setuptools": "59.5.0"}
    on_volta = {"torch": "1.6.0+cu101", "torchvision": "0.7.0+cu101", **mmcv}
    on_ampere = {"torch": "1.7.1+cu110", "torchvision": "0.8.2+cu110", **mmcv}
    # Its README names the page for its own torch, whose wheel must not follow torch when that moves.
    page = ("--find-links", f"{sites.mirror.url}/openmmlab/mmcv/dist/cu101/torch1.6.0/index.html")
    for more, source in (((), "prebuilt"), (page, "find-links")):
        result = user.json(*SETR_FILE, *more, *V100)
        assert versions(result) == on_volta and package(result, "mmcv-full")["source"] == source
        result = user.json(*SETR_FILE, *more, "--relax", *RTX_3090)
        assert versions(result) == on_ampere and package(result, "mmcv-full")["source"] == "prebuilt"
        assert [pin["name"] for pin in result["moved"]] == ["torch", "torchvision"]
