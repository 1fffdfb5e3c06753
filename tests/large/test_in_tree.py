"""Projects laid out like Deep Snake and pvcnn, for an RTX A5000. No kernel runs: there is no GPU here."""

import shutil
from pathlib import Path

import pytest

from support.user import A5000, snapshot

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"

pytestmark = pytest.mark.long


@pytest.fixture
def clone(researcher):
    """Gives the researcher a copy of a project, as the working folder."""
    work = researcher.cwd

    def enter(name):
        shutil.copytree(FIXTURES / name, researcher.home / name)
        researcher.execute("cp", "-r", researcher.home / name, work)
        researcher.cwd = work / name
        return researcher.cwd

    yield enter
    researcher.cwd = work


def test_three_thc_extensions_in_the_tree(researcher, clone, cubins_of):
    project = clone("snake_like")
    installed = researcher("install", "-r", "requirements.txt", *A5000)
    assert "to build them: envd build --inplace" in installed.stderr
    before = snapshot(project / "lib")
    built = researcher.json("build", "--inplace", *A5000)
    after = snapshot(project / "lib")
    modules = [module for extension in built["extensions"] for module in extension["modules"]]
    assert [module.partition(".")[0] for module in modules] == [
        "lib/csrc/dcn_v2/_ext",
        "lib/csrc/extreme_utils/_ext",
        "lib/csrc/roi_align_layer/_roi_align",
    ]
    assert {f"lib/{name}" for name in after.keys() - before.keys()} == set(modules)
    assert {name: after[name] for name in before} == before
    assert [cubins_of(project / module) for module in modules] == [{"sm_86"}] * 3
    assert researcher("run", "python", "-B", "run.py").stdout == "[0.5, 1.0, 1.5, 2.0] 2\n"

    again = researcher.json("build", "--inplace", *A5000)
    assert [extension["reused"] for extension in again["extensions"]] == [True] * 3

    researcher.write("lib/csrc/roi_align_layer/src/halve.cpp", "#include <THC/THC.h>\n\nTHCudaTensor *old;\n")
    researcher.write("lib/csrc/dcn_v2/src/changed.h", "")
    refused = researcher("build", "--inplace", *A5000, status=1).stderr
    assert "lib/csrc/roi_align_layer needs torch<" in refused and "src/halve.cpp:3" in refused
    assert "building" not in refused


def test_backend_that_compiles_at_import_after_the_store_is_gone(researcher, clone, cubins_of):
    project = clone("pvcnn_like")
    as_frozen = researcher.cause("install", "-r", "requirements.txt", *A5000, status=1)
    assert as_frozen["code"] == "arch-unsupported"
    stack = researcher.json("install", "-r", "requirements.txt", "--relax", *A5000)["stack"]
    assert (stack["torch"], stack["nvcc"], stack["gcc"]) == ("1.11.0", "11.8", "10")
    store = Path(researcher.env["ENVD_HOME"]) / "store"
    away = store.rename(store.with_name("away"))
    try:
        said = researcher.execute("sh", "-c", ". .venv/bin/activate && python -B run.py").stdout
    finally:
        away.rename(store)
    values, module = said.splitlines()[-2:]
    assert values == "[0.0, 2.0, 3.0]"
    assert project / ".venv" in Path(module).parents
    assert cubins_of(module) == {"sm_86"}

    compiled = Path(module).stat().st_mtime_ns
    assert not researcher.json("sync", *A5000)["changed"]
    assert researcher("run", "python", "-B", "run.py").stdout == said
    assert Path(module).stat().st_mtime_ns == compiled


def test_cmake_project_that_uses_torch_and_cuda(researcher, clone, cubins_of):
    project = clone("cmake_like")
    researcher("install", "torch==1.11.0", *A5000)
    ((module,),) = (each["modules"] for each in researcher.json("build", "--inplace", *A5000)["extensions"])
    assert cubins_of(project / module) == {"sm_86"}
    assert researcher.python("import torch, native.scale as scale; print(scale.FLOAT_BYTES)") == "4"
