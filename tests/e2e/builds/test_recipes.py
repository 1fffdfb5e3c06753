"""The catalogue of recipes, a lab's own, and sources that have none."""

import ast
import json
import re
from pathlib import Path

import pytest

from support.repositories import Repository
from support.user import make_sdist, make_wheel, versions
from support.wheel_sites import WheelSites, give_toolkit, locked, package, warnings

ROOT = Path(__file__).resolve().parents[3]
RECIPES = [json.loads(path.read_text()) for path in sorted((ROOT / "matrices/recipes").glob("*.json"))]
A100 = ("--gpu", "A100", "--driver", "560.35")
# A backend that needs nothing installed. It packs whatever Python files its folder holds.
BACKEND = """
import os, pathlib, zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/ops-1.0-py3-none-any.whl", "w") as wheel:
        for path in pathlib.Path().rglob("*.py"):
            wheel.write(path)
        wheel.writestr("flavour.py", f"FLAVOUR = {os.environ.get('FLAVOUR')!r}")
        wheel.writestr("ops-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: ops\\nVersion: 1.0\\n")
        wheel.writestr("ops-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("ops-1.0.dist-info/RECORD", "")
    return "ops-1.0-py3-none-any.whl"
"""
PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    '[project]\nname = "ops"\nversion = "1.0"\n',
    "backend.py": BACKEND,
}


@pytest.fixture
def sites(own_mirror, tmp_path):
    sites = WheelSites(own_mirror, tmp_path)
    sites.official("torch", "2.5.1+cu124", 80)
    sites.official("torch", "2.5.1+cpu")
    return sites


@pytest.fixture
def user(new_user, own_mirror, sites):
    user = new_user(own_mirror, ENVD_TORCH_INDEX=f"{own_mirror.url}/whl", ENVD_CONDA_CHANNEL="none")
    give_toolkit(user, "12.4")
    return user


def add_recipe(user, recipe, status=0):
    return user.json(
        "matrix", "import", user.write("lab/ops.json", json.dumps(recipe, indent=1)), status=status
    )


def test_every_shipped_recipe_is_well_formed_and_can_be_planned(new_user):
    user = new_user()
    assert len(RECIPES) >= 25
    document = user.write("all.json", json.dumps({"tables": {"recipes": RECIPES}}))
    assert user.json("matrix", "import", document)["unchanged"] == len(RECIPES)
    for recipe in RECIPES:
        ast.parse(recipe.get("check", ""), feature_version=(3, 6))
        if recipe["sources"]:
            name = re.sub(r"[-_.]+", "-", recipe["name"]).lower()
            result = user.json("resolve", "--stack", name, "--no-binary", name, *A100)
            assert package(result, name)["built"]
            assert any(source["built"] for source in recipe["sources"]) or "recipe-untried" in warnings(
                result
            )


def test_the_manual_lists_every_recipe_and_says_which_were_built():
    section = (ROOT / "docs/reference/builds.md").read_text().partition("### What has been built\n\n")[2]
    items = section.partition("\n\n")[0].split("\n- ")
    groups = [re.findall(r"`([^`]+)`", item) for item in items]
    assert sorted(name for group in groups for name in group) == sorted(recipe["name"] for recipe in RECIPES)
    assert [int(re.search(r"\((\d+)\)", item)[1]) for item in items] == [len(group) for group in groups]
    built = {recipe["name"] for recipe in RECIPES if any(source["built"] for source in recipe["sources"])}
    assert set(groups[0]) == built


@pytest.mark.parametrize(
    ("asking", "code", "words"),
    [
        ("flash-attn==2.8.3 --gpu V100", "extension-arch", "capability >=8.0, and the Tesla V100 is 7.0"),
        ("flash-attn==2.8.3 --cpu", "no-gpu", "name one with --gpu"),
        ("MinkowskiEngine torch==2.8.0 --gpu A100", "toolkit-mismatch", "a torch built for CUDA >=10.2,<12"),
        ("MinkowskiEngine --python 3.12 --gpu A100", "python-unsupported", "has nothing for Python 3.12"),
        ("mmcv==2.0.1 torch==1.7.1 --gpu A100", "extension-source", "mmcv 2.0.1 needs torch>=1.8"),
        ("mmcv --python 3.13 --gpu A100", "python-unsupported", "has nothing for Python 3.13"),
        ("pytorch3d==0.7.7 torch==2.16.0 --gpu A100", "toolkit-mismatch", "a torch built for CUDA <13"),
        ("flash-attn --gpu V100", "extension-arch", "\nflash-attn 2.0.0 to 2.6.3 needs a GPU"),
        ("xformers torch==1.11.0 --gpu A100", "companion-mismatch", "needs torch 1.13.1 to"),
        ("nvdiffrast --cpu", "no-gpu", "name one with --gpu"),
        ("pvcnn-backend --gpu A100", "not-installable", "compiles it at import"),
    ],
)
def test_a_rows_limits_are_refused_in_words(new_user, asking, code, words):
    cause = new_user().cause("resolve", "--stack", *asking.split(), status=1)
    assert cause["code"] == code and words in cause["message"]


def test_a_torch_that_needs_porting_comes_last_and_is_not_refused(new_user):
    user = new_user()
    asking = ("resolve", "--stack", "mmcv==2.0.1", "--no-binary", "mmcv", *A100)
    assert user.json(*asking)["stack"]["torch"] == "2.0.1"
    result = user.json(*asking, "torch==2.5.1")
    assert package(result, "mmcv")["built"] and "recipe-untried" in warnings(result)


@pytest.mark.parametrize("name", ["gsplat", "pytorch3d", "spconv", "apex torch==2.5.1"])
def test_wheels_for_cuda_do_not_steer_a_cpu_host_to_it(new_user, name):
    assert new_user().json("resolve", "--stack", *name.split(), "--cpu")["stack"]["variant"] == "cpu"


@pytest.mark.parametrize(
    ("pin", "torch", "variant"),
    [
        ("pyg-lib==0.4.0+pt23cu118", "2.3.1", "cu118"),
        ("detectron2==0.6+cu111", "1.10.2", "cu111"),
        ("flash-attn==2.6.3+cu118torch2.2cxx11abiFALSE", "2.2.2", "cu118"),
    ],
)
def test_a_pinned_label_names_its_torch(new_user, pin, torch, variant):
    user = new_user()
    stack = user.json("resolve", "--stack", pin, *A100)["stack"]
    assert (stack["torch"], stack["variant"]) == (torch, variant)
    assert user.cause("resolve", "--stack", pin, "torch==2.5.1", *A100, status=1)["code"] == "not-found"


def test_a_recipe_needs_and_constrains_others_in_the_stack_too(new_user):
    user = new_user()
    row = {"label": "PyPI", "releases": ">=1.0", "version": "1.0"}
    add_recipe(user, {"name": "ops", "requires": ["torchvision"], "constrains": ["mmcv<2"], "sources": [row]})
    assert set(versions(user.json("resolve", "--stack", "ops", *A100))) == {"ops", "torch", "torchvision"}
    cause = user.cause("resolve", "--stack", "ops", "mmcv>=2", *A100, status=1)
    assert "ops 1.0 allows only mmcv<2" in cause["message"]


def test_a_strangers_project_is_never_taken_and_your_own_wheel_is(user, sites, tmp_path):
    make_sdist(sites.mirror.pypi, "apex", "0.9.10")
    make_wheel(sites.mirror.pypi, "apex", "0.9.11")
    for more in ((), ("--extra-index-url", f"{sites.mirror.url}/simple")):
        assert "its branch master" in user.cause("resolve", "apex", *A100, *more, status=3)["message"]
    assert not [request for request in sites.mirror.requests if "/pypi/apex" in request["path"]]
    make_wheel(tmp_path / "own", "apex", "0.1")
    assert versions(user.json("resolve", "apex", "--find-links", tmp_path / "own", *A100)) == {"apex": "0.1"}


def test_a_release_that_no_row_covers_is_an_ordinary_package(user, sites):
    make_sdist(sites.mirror.pypi, "mmcv", "1.3.0")
    sites.source("mmcv", "2.2.0")
    assert versions(user.json("resolve", "mmcv<2", *A100)) == {"mmcv": "1.3.0", "setuptools": "59.5.0"}
    assert versions(user.json("resolve", "mmcv", *A100)) == {"mmcv": "2.2.0", "torch": "2.5.1+cu124"}


def test_a_tag_takes_the_place_of_an_sdist_that_lacks_files(user, sites):
    for version in ("0.9", "1.0", "2.0"):
        make_sdist(sites.mirror.pypi, "ops", version)
    repository = Repository(sites.root / "git/ops")
    tagged = repository.commit(PROJECT)
    repository.git("tag", "v1.0")
    tags = {"git": f"{sites.mirror.url}/git/ops", "ref": "v{version}", "releases": "<2"}
    sources = [
        {"label": "PyPI", "version": "2.0", "releases": ">=2"},
        {"label": "its tags", "version": "0.5", **tags},
    ]
    add_recipe(user, {"name": "ops", "sources": sources})
    # Only the index says that there is a version 1.0.
    user("resolve", "ops<2", "--cpu", "-o", "envd.lock")
    assert locked(user, "ops")["commit"] == tagged
    cause = user.cause("resolve", "ops==0.9", "--cpu", "--lock", "none", status=1)
    assert "ops 0.9 (its tags) is not within reach" in cause["message"]


def test_a_wheel_on_the_index_gets_its_recipes_requirements(user, sites):
    for version in ("0.9", "1.0"):
        make_wheel(sites.mirror.pypi, "ops", version)
    row = {"label": "PyPI", "releases": ">=1", "version": "1.0"}
    add_recipe(user, {"name": "ops", "requires": ["psutil"], "sources": [row]})
    assert versions(user.json("resolve", "ops", "--cpu")) == {"ops": "1.0", "psutil": "1"}
    assert versions(user.json("resolve", "ops<1", "--cpu")) == {"ops": "0.9"}


def test_a_lock_from_before_a_recipe_keeps_its_build(user, sites):
    sites.source("ops", "1.0")
    user("resolve", "ops", *A100, "-o", "envd.lock")
    before = locked(user, "ops")
    add_recipe(
        user,
        {"name": "ops", "sources": [{"label": "PyPI", "releases": ">=1", "version": "1.0", "torch": "<2.5"}]},
    )
    user("resolve", "ops", *A100, "-o", "envd.lock")
    assert locked(user, "ops") == before
    assert (
        "needs torch<2.5"
        in user.cause("resolve", "ops", "torch==2.5.1", "--upgrade", *A100, status=1)["message"]
    )


def test_a_release_is_tried_only_where_that_very_version_was_built(user, sites):
    sites.official("torch", "2.4.0+cu124", 80)
    for version in ("1.0", "1.1"):
        sites.source("ops", version)
    row = {"label": "PyPI", "releases": ">=1", "version": "1.0", "built": ["==2.4.*"]}
    add_recipe(user, {"name": "ops", "cuda": True, "requires": ["psutil"], "sources": [row]})
    result = user.json("resolve", "ops==1.0", *A100)
    assert versions(result) == {"ops": "1.0", "torch": "2.4.0+cu124", "psutil": "1"} and not warnings(result)
    result = user.json("resolve", "ops", *A100)
    assert versions(result)["ops"] == "1.1" and "recipe-untried" in warnings(result)


def test_one_recipe_file_brings_its_modules_and_keeps_its_commit(user, sites):
    repository = Repository(sites.root / "git/ops")
    first = repository.commit(PROJECT)
    source = {"label": "ours", "version": "1.0", "git": f"{sites.mirror.url}/git/ops", "ref": "main"}
    recipe = {
        "name": "ops",
        "imports": ["wrapper"],
        "variables": {"FLAVOUR": "plain"},
        "modules": [{"name": "wrapper.py"}],
        "sources": [{**source, "variables": {"FLAVOUR": "ours"}}],
    }
    assert "lab/ops/wrapper.py" in warnings(add_recipe(user, recipe))["recipe-file"]
    wrapper = user.write("lab/ops/wrapper.py", "")
    wrapper.write_bytes("from flavour import FLAVOUR\r\n".encode("utf-16"))
    assert not add_recipe(user, recipe)["warnings"]
    wrapper.unlink()
    assert "ops [lab]\n  ours: no known limit; never built\n" in user("matrix", "list", "recipes").stdout
    assert "ops 1.0 will be built from ours" in user("install", "ops", "--cpu").stderr
    assert user.python("import wrapper; print(wrapper.FLAVOUR)") == "ours"
    second = repository.commit({"more.py": ""})
    user("install", "psutil", "--cpu")
    assert locked(user, "ops")["commit"] == first
    user("resolve", "ops", "--upgrade", "ops", "--cpu", "-o", "envd.lock")
    assert locked(user, "ops")["commit"] == second


def test_a_faulty_recipe_is_refused_with_its_line(new_user):
    user = new_user()
    row = {"label": "a", "version": "1", "releases": ">=1"}
    page = {"site": "pyg", "path": "{variant}/index.html"}
    for sources, prebuilt, line, words in [
        ([{**row, "version": "0.5"}], [], 4, "a 'version' outside its 'releases'"),
        ([{**row, "git": "https://example.test/a", "ref": "main"}], [], 4, "a 'ref' with {version}"),
        ([{**row, "capability": "8.0"}], [], 8, "'capability' needs a range"),
        ([row, row], [], 9, "two sources have the label 'a'"),
        ([], [{**page, "path": "{cuda}/index.html"}], 5, "a placeholder other than {version}"),
        ([], [{**page, "path": "wheels"}], 5, "ends in .html or .whl"),
        ([], [{**page, "site": "ours"}], 5, "the site 'ours' needs a row in 'wheel_sites'"),
        ([], [], 1, "'sources' is empty"),
    ]:
        cause = add_recipe(user, {"name": "ops", "sources": sources, "prebuilt": prebuilt}, status=2)[
            "causes"
        ][0]
        assert f"line {line}: " in cause["message"] and words in cause["message"]
    assert user.json("matrix", "export")["tables"] == {}


def test_a_git_url_needs_no_recipe(user, sites):
    library = Repository(sites.root / "git/library")
    pinned = library.commit({"value.py": "VALUE = 'pinned'"})
    library.commit({"value.py": "VALUE = 'later'"})
    project = Repository(sites.root / "git/project")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{pinned},python/vendored")
    modules = {".gitmodules": '[submodule "v"]\n\tpath = python/vendored\n\turl = ../library\n'}
    tagged = project.commit({**modules, **{f"python/{name}": text for name, text in PROJECT.items()}})
    project.git("tag", "v1")
    project.commit(
        {"python/setup.py": "from torch.utils.cpp_extension import CUDAExtension", "python/a.cu": ""}
    )
    url = f"git+{sites.mirror.url}/git/project@{{}}#subdirectory=python"
    assert "torch" not in versions(user.json("install", url.format("v1"), *A100))
    assert user.python("from vendored.value import VALUE; print(VALUE)") == "pinned"
    assert locked(user, "ops")["commit"] == tagged
    stack = user.json("resolve", url.format("main"), *A100)["stack"]
    assert (stack["torch"], stack["nvcc"], stack["targets"]) == ("2.5.1", "12.4", ["8.0"])
