"""A bare `envd install` in the unpacked sdists of real research packages, of several years and layouts."""

import contextlib
import json
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from packaging.version import Version

from mirrorlib import Mirror, dists, files_of
from mirrorlib.sets_research import FOLDER
from support.user import A5000, Envd, unpack, versions


class Project(NamedTuple):
    year: int
    module: str
    # For each package, the newest version at the sdist's date, or else the next with a wheel for Python 3.9.
    chosen: dict
    # Code that uses the package, and a line that it prints.
    use: str
    output: str


PROJECTS = {
    # It declares nothing, and imports torch and numpy.
    "torchsummary": Project(
        2018,
        "torchsummary",
        {"numpy": "1.19.3"},
        """import torch
torchsummary.summary(torch.nn.Sequential(torch.nn.Linear(4, 3)), (4,), device="cpu")""",
        "Total params: 15",
    ),
    # Cython and C++, with an import of scipy that it does not declare.
    "pymcubes": Project(
        2020,
        "mcubes",
        {"numpy": "1.19.3", "scipy": "1.5.4"},
        """import numpy
volume = numpy.zeros((3, 3, 3))
volume[1, 1, 1] = 1
vertices, triangles = mcubes.marching_cubes(volume, 0.5)
print(len(vertices), "vertices and", len(triangles), "triangles")""",
        "6 vertices and 8 triangles",
    ),
    # install_requires in setup.py.
    "torchdiffeq": Project(
        2021,
        "torchdiffeq",
        {"numpy": "1.20.3", "scipy": "1.6.3"},
        """import torch
growth = torchdiffeq.odeint(lambda t, y: y, torch.ones(1), torch.tensor([0.0, 1.0]))
print(f"e is {growth[-1].item():.3f}")""",
        "e is 2.718",
    ),
    # A requirements.txt that setup.py reads. Two of its pins have only an sdist.
    "segmentation-models-pytorch": Project(
        2021,
        "segmentation_models_pytorch",
        {"numpy": "1.21.4", "tqdm": "4.62.3", "munch": "2.5.0"},
        """import torch
model = segmentation_models_pytorch.Unet("resnet18", encoder_weights=None, classes=2).eval()
print(list(model(torch.rand(1, 3, 32, 32)).shape))""",
        "[1, 2, 32, 32]",
    ),
    # Its package is under src/.
    "pytorch-fid": Project(
        2023,
        "pytorch_fid",
        {"numpy": "1.24.1", "scipy": "1.10.0", "pillow": "9.4.0"},
        """import numpy
from pytorch_fid.fid_score import calculate_frechet_distance
print(f"distance {calculate_frechet_distance([0, 0], numpy.eye(2), [3, 4], numpy.eye(2)):.1f}")""",
        "distance 25.0",
    ),
    # Only a pyproject.toml, with dynamic dependencies. torch 1.13 cannot use the numpy 2.0 of its date.
    "zuko": Project(
        2024,
        "zuko",
        {"numpy": "1.26.4", "typing-extensions": "4.12.2"},
        """import torch
flow = zuko.flows.MAF(3)().transform
x = torch.rand(3)
print("inverts:", torch.allclose(flow.inv(flow(x)), x, atol=1e-4))""",
        "inverts: True",
    ),
}


@pytest.fixture(scope="module")
def mirror(mirror_root, tmp_path_factory):
    """The research set alone, so that no other set adds a torch or a version to choose."""
    root = tmp_path_factory.mktemp("mirror")
    for path in files_of("research", mirror_root):
        link = root.joinpath(*(part for part in path.relative_to(mirror_root).parts if part != FOLDER))
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(path)
    with Mirror(root) as server:
        yield server


@pytest.fixture(scope="module")
def researcher(build_dir, mirror):
    """Works in memory where there is room, since a disk takes minutes to make and remove six prefixes."""
    memory = os.statvfs("/dev/shm")
    fits = memory.f_bavail * memory.f_frsize > 8e9 and not memory.f_flag & os.ST_NOEXEC
    with tempfile.TemporaryDirectory(prefix="envd-large-", dir="/dev/shm" if fits else "/var/tmp") as folder:
        with contextlib.closing(Envd(build_dir / "envd", folder, mirror)) as user:
            yield user


@pytest.mark.parametrize("name", PROJECTS)
def test_a_bare_install_gives_a_working_project_of_its_era(researcher, mirror, monkeypatch, name):
    project, offered = PROJECTS[name], dists.projects_in(mirror.root / "pypi")
    # tar keeps the files' times, which are all that dates an sdist.
    parent = researcher.cwd / name
    unpack(offered[name][0], parent)
    (folder,) = parent.iterdir()
    monkeypatch.setattr(researcher, "cwd", folder)

    result = researcher.json("install", *A5000)

    assert result["project"]["missing"] == []
    assert int(result["project"]["era"][:4]) == project.year
    lock = json.loads((folder / "envd.lock").read_text())
    assert [package["name"] for package in lock["packages"] if package.get("editable")] == [name]
    assert {package: versions(result).get(package) for package in project.chosen} == project.chosen
    for package, version in project.chosen.items():
        newest = max(Version(dists.name_and_version(path)[1]) for path in offered[package])
        assert newest > Version(version), f"the mirror left no choice of {package}"
    # With -I the working folder is not on the path, so only the installed project can be found.
    code = f"import {project.module}\nprint({project.module}.__file__)\n{project.use}"
    lines = researcher.execute(folder / ".venv/bin/python", "-IB", "-c", code).stdout.splitlines()
    assert Path(lines[0]).is_relative_to(folder) and ".venv" not in lines[0]
    assert project.output in lines
