"""The ways in which research projects expect to be built, with real setuptools, Cython, CMake and gcc."""

import shutil

import pytest
from test_build import OFF, module, write_extension

TOOLS = ("wheel-0.48.0", "packaging-26.3", "ninja-1.13.2", "cython-3.3.2", "cmake-4.1.2")
WRITES_VERSION = "open('pkg/version.py', 'w').write('VERSION = 3')\n"


@pytest.fixture
def offer(own_mirror, mirror_root):
    def link(*names):
        for name in names:
            paths = list(mirror_root.glob(f"pypi/{name}-*.whl"))
            if not paths:
                pytest.skip(f"the mirror lacks {name}")
            for path in paths:
                shutil.copy(path, own_mirror.pypi)

    return link


@pytest.fixture
def user(new_user, own_mirror, offer):
    offer("setuptools-69.5.1", *TOOLS)
    return new_user(own_mirror, ENVD_TORCH_INDEX="none", **OFF)


def built(user, *more):
    return user.json("build", "--inplace", *more)["extensions"]


def stems(paths):
    return [path.partition(".")[0] for path in paths]


@pytest.mark.parametrize("folder", ["zzz", "wheel"])
def test_a_folder_may_have_any_name(user, folder):
    write_extension(user, folder, "k", 1)
    user("install", "wheel")
    assert stems(built(user, folder)[0]["modules"]) == ["k"]


def test_variables_reach_the_build_and_its_key(user):
    flags = "ext_modules=[Extension('k', ['k.c'], define_macros=[('GIVEN', os.getenv('GIVEN', '0'))])]"
    user.write(
        "k/setup.py", f"import os\nfrom setuptools import Extension, setup\nsetup(name='k', {flags})\n"
    )
    user.write("k/k.c", module("k", "GIVEN"))
    show = "import k; print(k.VALUE)"
    user("install", "./k", "--build-env", "k:GIVEN=2", "--build-env", "other:GIVEN=3")
    assert user.python(show) == "2"
    assert user.json("build", "./k")["reused"]
    assert not user.json("build", "./k", "--build-env", "k:GIVEN=4")["reused"]
    user.cwd /= "k"
    built(user, "--prefix", "../.venv", "--build-env", "GIVEN=5", "--build-env", "k:GIVEN=5")
    assert user.python(show, "../.venv") == "5"


def test_ignored_modules_of_a_package_are_part_of_its_source(user):
    user.write("p/setup.py", "from setuptools import *\nsetup(name='p', packages=find_packages())\n")
    user.write("p/pkg/__init__.py", "from .version import VERSION\nfrom .made import MADE\n")
    user.write("p/pkg/version.py", "VERSION = 3\n")
    user.write("p/pkg/made/__init__.py", "MADE = 4\n")
    user.write("p/.gitignore", "version.py\nmade/\nscratch.py\n")
    user.execute("git", "init", "-q", "p")
    user("install", "./p")
    assert user.python("import pkg; print(pkg.VERSION, pkg.MADE)") == "3 4"
    user.write("p/scratch.py", "")
    assert not user.json("install", "./p")["changed"]


def test_in_place_build_reads_and_writes_around_its_folder(user):
    script = user.write(
        "ops/setup.py",
        "import sys\nsys.path.append('../common')\nfrom names import NAME\nopen('../README.md').read()\n"
        + WRITES_VERSION.replace("pkg/", "../pkg/")
        + "from setuptools import Extension, setup\n"
        "setup(ext_modules=[Extension(NAME, ['k.c', '../common/seven.c'])])\n",
    )
    user.write("ops/k.c", module("_ext", "seven()", "int seven(void);"))
    user.write("common/seven.c", "int seven(void) { return 7; }\n")
    user.write("common/names.py", "NAME = 'absent._ext'\n")
    user.write("pkg/__init__.py", "")
    user.write("README.md", "")
    user("install", "packaging")
    (result,) = built(user)
    assert (stems(result["modules"]), result["generated"]) == (["ops/absent/_ext"], ["pkg/version.py"])
    assert user.python("import ops.absent._ext as e, pkg.version as v; print(e.VALUE, v.VERSION)") == "7 3"
    version = user.write("pkg/version.py", "edited")
    script.write_text(script.read_text() + "\n")
    assert not built(user)[0]["reused"] and version.read_text() == "edited"


@pytest.mark.parametrize("setuptools", ["59.5.0", "84.2.1"])
def test_legacy_editable_has_its_folder_on_the_path(user, own_mirror, offer, setuptools):
    next(own_mirror.pypi.glob("setuptools-*")).unlink()
    offer(f"setuptools-{setuptools}")
    user.write(
        "p/setup.py",
        WRITES_VERSION + "from setuptools import *\n"
        "setup(name='p', packages=find_packages(), ext_modules=[Extension('absent._ext', ['k.c'])])\n",
    )
    user.write("p/k.c", module("_ext", 1))
    user.write("p/pkg/model.py", "from pkg.version import VERSION\nfrom absent._ext import VALUE\n")
    show = "import pkg.model as m; print(m.VERSION, m.VALUE)"
    user("install", "-e", "./p")
    assert user.python(show) == "3 1"
    (user.cwd / "p/pkg/version.py").unlink()
    user("install")
    assert user.python(show) == "3 1"
