"""Real requirement sets resolve to what uv picks on the same mirror, but for the hardware and the matrix."""

import sys
from pathlib import Path

import pytest

from support.user import versions

UV = Path(sys.executable).with_name("uv")
H100 = ("--gpu", "9.0", "--driver", "595.45")
V100 = ("--gpu", "V100", "--driver", "525.60")
VISION = """torch>=1.6 torchvision numpy==1.19.5 opencv-python==4.4.0.46 Pillow==8.0.1 matplotlib==3.3.3
    scipy==1.5.4 tqdm==4.54.1 yacs==0.1.8 tensorboardX==2.1"""
# torch 1.x imports what later releases removed. Its metadata does not say so, but the matrix does.
OLD_SETUPTOOLS = "69.5.1"

# The requirements, the Python, the host, and one choice that is known beforehand.
SETS = {
    "transformers": ("transformers accelerate", "3.11", H100, ("transformers", "5.27.1")),
    "older tokenizers": ("transformers accelerate tokenizers<0.21", "3.11", H100, ("transformers", "4.46.3")),
    "jupyter": ("jupyter", "3.11", H100, ("jupyterlab", "4.7.0")),
    "vision": (VISION, "3.9", V100, ("torch", "1.13.1")),
    "fastapi": ("fastapi uvicorn pydantic<2", "3.11", H100, ("starlette", "0.50.0")),
    "numerical": ("numba==0.60.0 pandas scikit-learn", "3.11", H100, ("numpy", "2.0.2")),
}


@pytest.fixture
def user(new_user, mirror):
    return new_user(mirror, ENVD_TORCH_INDEX="none")


def both_picks(user, requirements, python, host):
    user.write("requirements.txt", "\n".join(requirements.split()))
    target = ("--python-version", python, "--python-platform", "x86_64-manylinux_2_28")
    places = ("--index-url", user.env["ENVD_INDEX_URL"], "--python", "/usr/bin/python3")
    plain = ("--no-config", "--no-python-downloads", "--no-header", "--no-annotate")
    lines = user.execute(UV, "pip", "compile", *plain, *target, *places, "requirements.txt").stdout.split()
    ours = versions(user.json("resolve", "--python", python, "--glibc", "2.28", *host))
    return ours, dict(line.split("==") for line in lines)


@pytest.mark.parametrize("name", SETS)
def test_the_same_as_uv(user, name):
    requirements, python, host, (package, version) = SETS[name]
    ours, theirs = both_picks(user, requirements, python, host)
    if name == "vision":
        assert (ours.pop("setuptools"), theirs.pop("setuptools")) == (OLD_SETUPTOOLS, "82.0.1")
    assert ours == theirs
    assert ours[package] == version


def test_an_old_driver_explains_the_difference(user):
    """Driver 440 runs CUDA 10.2, which is torch 1.11's. uv takes 1.13, built for CUDA 11.7."""
    ours, theirs = both_picks(user, VISION, "3.9", ("--gpu", "V100", "--driver", "440.33"))
    assert (ours["torch"], ours["torchvision"]) == ("1.11.0", "0.12.0")
    assert (theirs["torch"], theirs["torchvision"]) == ("1.13.1", "0.14.1")
    assert (
        both_picks(user, f"{VISION} torch==1.11.0", "3.9", V100)[1] | {"setuptools": OLD_SETUPTOOLS} == ours
    )
