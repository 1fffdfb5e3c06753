"""The ways in which research projects expect to be built, with real setuptools, Cython, CMake and gcc."""

import shutil

import pytest

from support.extensions import OFF, module, write_extension
from support.user import make_sdist, make_wheel, snapshot, versions

TOOLS = ("wheel-0.48.0", "packaging-26.3")
WRITES_VERSION = "open('pkg/version.py', 'w').write('VERSION = 3')\n"


@pytest.fixture
def offer(own_mirror, mirror_root):
    def link(*names):
        for name in names:
            paths = list(mirror_root.glob(f"pypi/{name}-*.whl"))
            assert paths, f"the mirror lacks {name}"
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
        "setup(ext_modules=[Extension(NAME, ['k.c', '../common/seven.c'])], setup_requires=['unused'])\n",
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


def test_undeclared_imports_come_from_rows_and_never_from_guesses(user, own_mirror, offer):
    offer("setuptools-84.2.1")
    make_wheel(own_mirror.pypi, "pyyaml", "6", files={"yaml.py": ""})
    make_wheel(own_mirror.pypi, "tqdm", "4", files={"tqdm.py": "raise SystemExit('it was only optional')"})
    make_wheel(own_mirror.pypi, "six", "1", files={"six.py": ""})
    make_wheel(own_mirror.pypi, "has-no-row", "1")
    ending = "from setuptools import setup\nsetup(name='old', version='1', py_modules=[])\n"
    script = "import yaml, pkg_resources\ntry:\n    import tqdm\nexcept ImportError:\n    pass\n"
    make_sdist(own_mirror.pypi, "old", "1", files={"setup.py": script + ending})
    assert versions(user.json("install", "old")) == {"old": "1"}

    user.write("guess/setup.py", "import has_no_row\n" + ending)
    assert "No module named 'has_no_row'" in user.cause("build", "./guess", status=4)["message"]

    write_extension(user, "indirect", "k", 1, "name='k', py_modules=[]")
    script = user.cwd / "indirect/setup.py"
    script.write_text("import helper\n" + script.read_text())
    user.write("indirect/helper.py", "import six\n")
    assert stems(built(user, "indirect")[0]["modules"]) == ["k"]
    user("build", "./indirect")


def test_a_backends_answers_reach_the_next_plan_without_the_cache(user, own_mirror):
    make_wheel(own_mirror.pypi, "needed", "1")
    script = (
        "from setuptools import setup\nsetup(name='old', version='1', install_requires=['dedeen'[::-1]])\n"
    )
    make_sdist(own_mirror.pypi, "old", "1", files={"setup.py": script, "PKG-INFO": ""})
    user.write(user.home / "envd/cache/metadata", "a file, so nothing can be kept in it")
    assert versions(user.json("resolve", "old")) == {"old": "1", "needed": "1"}


def test_cython_of_an_earlier_time(user, offer):
    offer("cython-3.3.2")
    user.write("old/half.pyx", "def half(int n):\n    cdef int result = n / 2\n    print 'is', result\n")
    script = "from setuptools import *\nsetup(name='old', ext_modules=[Extension('half', ['half.pyx'])])\n"
    user.write("old/setup.py", script)
    user("install", "./old", "--build-env", "CFLAGS=-O0")
    assert user.python("import half; half.half(7)") == "is 3"


def test_cython_with_no_setup_script(user, offer):
    offer("cython-3.3.2")
    user.write("lib/masks/__init__.py", "")
    user.write(
        "lib/masks/_area.pyx",
        "# distutils: language = c\n# distutils: sources = ../elsewhere/api.c\n"
        "cdef extern from 'api.h':\n    int seven()\nVALUE = seven()\nif not VALUE: print 'Python 2'\n",
    )
    user.write("lib/masks/api.h", "int seven(void);\n")
    user.write("lib/masks/api.c", "int seven(void) { return 7; }\n")
    user("install", "packaging", "--build-env", "CFLAGS=-O0")
    before = snapshot(user.cwd / "lib")
    (result,) = built(user)
    assert stems(result["modules"]) == ["lib/masks/_area"]
    after = snapshot(user.cwd / "lib")
    assert len(after) == len(before) + 1 and {name: after[name] for name in before} == before
    assert user.python("from lib.masks._area import VALUE; print(VALUE)") == "7"
    assert built(user)[0]["reused"]


def test_cmake_with_no_setup_script(user, offer):
    offer("cmake-4.1.2", "ninja-1.13.2")
    user.write(
        "native/CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.1)
project(native C)
find_package(Python3 COMPONENTS Interpreter Development.Module REQUIRED)
add_library(seven SHARED seven.c)
Python3_add_library(beside MODULE beside.c)
target_link_libraries(beside PRIVATE seven)
Python3_add_library(placed MODULE placed.c)
set_target_properties(placed PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/../pkg)
""",
    )
    user.write("native/seven.c", "int seven(void) { return 7; }\n")
    user.write("native/beside.c", module("beside", "seven()", "int seven(void);"))
    user.write("native/placed.c", module("placed", 2))
    user("install", "packaging")
    assert stems(built(user)[0]["modules"]) == ["native/beside", "native/libseven", "pkg/placed"]
    assert user.python("import native.beside as a, pkg.placed as b; print(a.VALUE, b.VALUE)") == "7 2"
    assert not (user.cwd / "native/build").exists()


def test_what_a_setup_script_only_mentions_does_not_stop_its_build(user, own_mirror):
    setup = "from setuptools import setup\ndef test():\n    import pytest\nsetup(name='mako', version='1')\n"
    make_sdist(own_mirror.pypi, "mako", "1", files={"setup.py": setup})
    make_wheel(own_mirror.pypi, "pytest", "3", ["pluggy"])
    make_sdist(own_mirror.pypi, "pluggy", "1")
    assert set(versions(user.json("install", "mako", "pytest"))) == {"mako", "pytest", "pluggy"}


def test_a_setup_script_may_set_a_flag_on_its_builtins(user, own_mirror):
    setup = (
        "from setuptools import setup\n__builtins__.__NUMPY_SETUP__ = False\nsetup(name='old', version='1')\n"
    )
    make_sdist(own_mirror.pypi, "old", "1", files={"setup.py": setup})
    assert versions(user.json("install", "old")) == {"old": "1"}


def test_a_source_for_swig_gets_the_program(user, own_mirror):
    swig = '#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done\nsed s/GIVEN/7/ "$3" > "$2"\n'
    make_wheel(own_mirror.pypi, "swig", "4.3", files={"swig-4.3.data/scripts/swig": swig})
    setup = (
        "from setuptools import *\nsetup(name='box', version='1', ext_modules=[Extension('k', ['k.i'])])\n"
    )
    make_sdist(own_mirror.pypi, "box", "1", files={"setup.py": setup, "k.i": module("k", "GIVEN")})
    assert versions(user.json("install", "box")) == {"box": "1"}
    assert user.python("import k; print(k.VALUE)") == "7"


@pytest.mark.parametrize("has_package", [False, True])
def test_a_repository_with_no_init_files_does_not_make_an_empty_wheel(user, has_package):
    user.write("lib/setup.py", "from setuptools import *\nsetup(name='lab', packages=find_packages())\n")
    for name in ("tame/layers/quantize.py", "scripts/sample.py", "tame/weights/notes.txt"):
        user.write(f"lib/{name}", "")
    if has_package:
        user.write("lib/proper/__init__.py", "")
    user("install", "./lib")
    (site,) = user.cwd.glob(".venv/lib/*/site-packages")
    found = {name for name in ("tame/layers/quantize.py", "scripts", "proper") if (site / name).exists()}
    assert found == {"proper" if has_package else "tame/layers/quantize.py"}
