"""Real sdists that today's tools do not build, from a mirror that has the newest tools and older ones."""

import shutil
from pathlib import Path

import pytest

from mirrorlib import Mirror
from mirrorlib.sets_old_sdists import FOLDER
from support.extensions import module
from support.user import Envd, make_sdist
from support.wheel_sites import locked

# For each requirement, code that uses the package, and what that prints.
USES = {
    "gym==0.21.0": (
        "import gym; world = gym.make('CartPole-v1'); world.reset(); print(world.step(0)[1])",
        "1.0",
    ),
    "pyyaml==5.4.1": ("import yaml; print(yaml.load('a: [1]', yaml.CSafeLoader))", "{'a': [1]}"),
    "pycocotools==2.0.0": (
        "import numpy; from pycocotools import coco, cocoeval, mask\n"
        "print(mask.area(mask.encode(numpy.ones((3, 3, 1), 'uint8', order='F'))))",
        "[9]",
    ),
    "chumpy": (
        "import chumpy; x = chumpy.array([3.0]); print((x * x).dr_wrt(x)[0, 0])",
        "6.0",
    ),
}


LIBRARIES_SETUP = """from setuptools import Extension, setup
both = Extension('both', ['both.c'], libraries=['openblas', 'png', 'jpeg'])
setup(name='both', version='1', ext_modules=[both])
"""
# libjpeg ends the process if it is not its header's, as it would be if Debian's were linked.
LIBRARIES_CODE = """#include <cblas.h>
#include <jpeglib.h>
#include <png.h>
static int value(void) {
    const double x[] = {3, 4};
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct image = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&image);
    return cblas_ddot(2, x, 1, x, 1) + (png_access_version_number() == PNG_LIBPNG_VER);
}"""


@pytest.fixture(scope="module")
def mirror(mirror_root):
    with Mirror(mirror_root / FOLDER) as server:
        yield server


@pytest.fixture
def user(build_dir, mirror, tmp_path):
    user = Envd(build_dir / "envd", tmp_path, mirror)
    yield user
    user.close()
    shutil.rmtree(tmp_path)


def check(user, requirement):
    code, output = USES[requirement]
    assert user.python(code) == output


def tools_of(user, name):
    return {each["name"]: each["version"] for each in locked(user, name)["build"]["requires"]}


def hide_compilers(user):
    """With no g++ on PATH, envd takes conda-forge's, which has none of this machine's headers."""
    folder = user.home / "bin"
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name != "g++":
            (folder / program.name).symlink_to(program)
    user.env["PATH"] = str(folder)


def test_gym_is_built_with_the_setuptools_of_its_day(user):
    user("install", "gym==0.21.0")
    check(user, "gym==0.21.0")
    assert tools_of(user, "gym") == {"setuptools": "58.2.0", "wheel": "0.37.0"}


def test_constraints_choose_gyms_tools(user):
    user.write("limits.txt", "setuptools==65.5.0\nwheel<0.38\n")
    user("install", "gym==0.21.0", "-c", "limits.txt")
    assert "tools_date" not in locked(user, "gym")["build"]
    assert tools_of(user, "gym") == {"setuptools": "65.5.0", "wheel": "0.37.1"}


def test_pyyaml_gets_the_first_cython_for_its_python_and_a_c_extension(user):
    user("install", "pyyaml==5.4.1", "--python", "3.11")
    check(user, "pyyaml==5.4.1")
    assert tools_of(user, "pyyaml")["cython"] == "0.29.32"


@pytest.mark.parametrize(
    ("requirement", "options"),
    [
        ("pycocotools==2.0.0", []),
        ("chumpy", ["--python", "3.11"]),
        # This takes conda-forge's Python 3.9, which has all that chumpy uses.
        pytest.param("chumpy", [], marks=pytest.mark.long),
    ],
)
def test_a_source_that_declares_too_little(user, requirement, options):
    user("install", requirement, *options)
    check(user, requirement)


@pytest.mark.long
def test_all_four_from_a_projects_requirements(user):
    user.write("requirements.txt", "\n".join(USES))
    user("install")
    for requirement in USES:
        check(user, requirement)


@pytest.mark.long
def test_real_libraries_come_for_a_compiler_that_lacks_them(user):
    hide_compilers(user)
    files = {"setup.py": LIBRARIES_SETUP, "both.c": module("both", "value()", LIBRARIES_CODE)}
    sdist = make_sdist(user.cwd, "both", "1", files=files)
    user("install", sdist, "pyyaml==5.4.1", "--python", "3.11")
    assert [each["name"] for each in locked(user, "pyyaml")["build"]["libraries"]].count("yaml") == 1
    check(user, "pyyaml==5.4.1")
    assert user.python("import both; print(both.VALUE)") == "26"
    loaded = user.python("import both, yaml; print(open('/proc/self/maps').read())")
    assert all(
        name in loaded for name in ("both.libs/libopenblas", "both.libs/libpng", "pyyaml.libs/libyaml")
    )
