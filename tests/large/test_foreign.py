"""`envd build` for environments that pip and micromamba made, with real builds of torch."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.user import A5000

EXTENSION = Path(__file__).resolve().parents[1] / "fixtures/snake_like/lib/csrc/roi_align_layer"
CHECK = "import torch, _roi_align; print(_roi_align.halve(torch.ones(2)).tolist())"

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def micromamba(researcher, mirror):
    def create(name, *specs):
        prefix = researcher.home / name
        command = [shutil.which("micromamba"), "create", "-qy", "--no-rc", "--override-channels"]
        variables = {"MAMBA_ROOT_PREFIX": str(researcher.home / "mamba"), "CONDA_OVERRIDE_CUDA": "11.4"}
        command += ["-c", f"{mirror.url}/conda", "-p", prefix, "python=3.9.23", "pip=25.2", *specs]
        subprocess.run(command, env={**researcher.env, **variables}, check=True)
        return prefix

    return create


@pytest.fixture(scope="module")
def source(researcher):
    return f"halve @ {shutil.copytree(EXTENSION, researcher.home / 'halve').as_uri()}"


def pip_install(prefix, *words):
    command = [prefix / "bin/python", "-m", "pip", "--isolated", "install", "-q", "--no-cache-dir"]
    subprocess.run([*command, "--no-compile", *words], check=True)


def stamps(prefix):
    paths = (Path(folder, name) for folder, _, names in os.walk(prefix) for name in (".", *names))
    return {path: path.lstat().st_mtime_ns for path in paths}


def build_and_use(researcher, source, prefix, cubins_of):
    """Whoever runs the tests owns the environment, and the researcher may not."""
    before = stamps(prefix)
    result = researcher.json("build", source, "--prefix", prefix, *A5000)
    assert stamps(prefix) == before
    pip_install(prefix, "--no-index", result["wheel"])
    assert cubins_of(*prefix.glob("lib/python3.9/site-packages/_roi_align*.so")) == {"sm_86"}
    assert researcher.python(CHECK, prefix) == "[0.5, 0.5]"
    assert researcher.json("build", source, "--prefix", prefix, *A5000)["reused"]
    return result


def test_venv_of_pips(researcher, micromamba, mirror, source, cubins_of):
    prefix = researcher.home / "venv"
    subprocess.run([micromamba("base") / "bin/python", "-m", "venv", prefix], check=True)
    pip_install(prefix, "-i", f"{mirror.url}/simple", "torch==1.13.1")
    result = build_and_use(researcher, source, prefix, cubins_of)
    assert (result["environment"], result["stack"]["variant"]) == ("venv", "cu117")
    cause = researcher.cause("build", source, "--prefix", prefix, "--gpu", "H100", status=1)
    assert cause["code"] == "arch-unsupported"


@pytest.mark.runs("envd build dcn_v2 --prefix ~/miniconda3/envs/snake")
def test_environment_of_micromambas(researcher, micromamba, source, cubins_of):
    prefix = micromamba("conda", "pytorch=1.11.0=cuda112py39*", "cudatoolkit=11.3")
    result = build_and_use(researcher, source, prefix, cubins_of)
    assert result["environment"] == "conda"
    assert (result["stack"]["origin"], result["stack"]["variant"]) == ("conda-forge", "cu112")
