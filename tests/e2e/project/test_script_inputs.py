"""An editable or a build in place is made again when a file that its scripts use changes, and only then."""

import shutil

import pytest

from support.extensions import OFF, module

SETUP = """
from setuptools import Extension, setup
setup(name='p', version={version}, packages=['pkg'], scripts=['train.py'],
      long_description=open('README.md').read(),
      ext_modules=[Extension('k', ['k.c'], define_macros=[('GIVEN', str(GIVEN))])])
"""
ORDINARY = ("train.py", "pkg/model.py", "README.md", "config.yaml")
SHOW = "import k; print(k.VALUE)"

# How setup.py gets GIVEN, the file that holds it with {} for the value, and further files.
WAYS = {
    "import": ("from flags import GIVEN", "flags.py", "GIVEN = {}", {}),
    "import of an import": (
        "from tools.outer import GIVEN",
        "tools/inner.py",
        "GIVEN = {}",
        {"tools/__init__.py": "", "tools/outer.py": "from .inner import GIVEN"},
    ),
    "search path": (
        "import sys\nsys.path.insert(0, 'a/b')\nGIVEN = __import__('flags').GIVEN",
        "a/b/flags.py",
        "GIVEN = {}",
        {},
    ),
    "exec": (
        "import os\nexec(open(os.path.join('pkg', 'version.py')).read())",
        "pkg/version.py",
        "GIVEN = {}",
        {},
    ),
    "text of a package": (
        "import os\nGIVEN = open(os.path.join('pkg', '__init__.py')).read().split()[-1]",
        "pkg/__init__.py",
        "from . import model\nGIVEN = {}",
        {},
    ),
    "data": ("GIVEN = int(open('./flags.json').read())", "flags.json", "{}", {}),
    "program": (
        "import subprocess, sys\n"
        "GIVEN = int(subprocess.check_output(f'{sys.executable} tools/show.py', shell=True))",
        "tools/flags.py",
        "GIVEN = {}",
        {"tools/show.py": "import flags\nprint(flags.GIVEN)"},
    ),
    "stamped copy": (
        "import os, tempfile\nfrom flags import GIVEN\n"
        "def stamp(folder):\n    open(os.path.join(folder, 'flags.py'), 'w').write('')\n"
        "stamp(tempfile.mkdtemp())",
        "flags.py",
        "GIVEN = {}",
        {},
    ),
    "default": (
        "import os\nif not os.path.exists('flags.txt'):\n    open('flags.txt', 'w').write('0')\n"
        "GIVEN = int(open('flags.txt').read())",
        "flags.txt",
        "{}",
        {},
    ),
}


@pytest.fixture
def user(new_user, own_mirror, mirror_root):
    for name in ("setuptools-69.5.1", "wheel-0.48.0", "packaging-26.3"):
        shutil.copy(next(mirror_root.glob(f"pypi/{name}-*.whl")), own_mirror.pypi)
    return new_user(own_mirror, ENVD_TORCH_INDEX="none", **OFF)


def write_project(user, start, files, version="'1'"):
    for name in (*ORDINARY, "pkg/__init__.py"):
        user.write(name, "#\n")
    user.write("k.c", module("k", "GIVEN"))
    user.write("setup.py", start + SETUP.format(version=version))
    for name, text in files.items():
        user.write(name, text)


def compiles(user, *command):
    return "building " in user(*command).stderr


@pytest.mark.parametrize("way", WAYS)
def test_in_place(user, way):
    start, holder, text, files = WAYS[way]
    user("install", "packaging")
    write_project(user, start, files)
    for value in ("1", "2"):
        user.write(holder, text.format(value))
        assert compiles(user, "build", "--inplace")
        assert user.python(SHOW) == value
    for name in ORDINARY:
        user.write(name, "# edited\n")
    assert not compiles(user, "build", "--inplace")


def test_in_place_with_a_helper_outside_its_folder(user):
    user("install", "packaging")
    for name in ("a", "b"):
        user.write(f"{name}/k.c", module("k", "GIVEN"))
        user.write(f"common/flags_{name}.py", "GIVEN = 1")
        user.write(
            f"{name}/setup.py",
            f"import sys\nsys.path.append('../common')\nfrom flags_{name} import GIVEN\n"
            "from setuptools import Extension, setup\n"
            "setup(ext_modules=[Extension('k', ['k.c'], define_macros=[('GIVEN', str(GIVEN))])])\n",
        )
    user("build", "--inplace")
    user.write("common/flags_a.py", "GIVEN = 2")
    assert [each["reused"] for each in user.json("build", "--inplace")["extensions"]] == [False, True]
    assert user.python("import a.k; print(a.k.VALUE)") == "2"


def test_editable_with_a_helper_that_git_ignores(user):
    write_project(user, "from flags import GIVEN", {".gitignore": "flags.py\n"}, version="str(GIVEN)")
    user.execute("git", "init", "-q")
    show = "import k, importlib.metadata as m; print(k.VALUE, m.version('p'))"
    for value, command in enumerate(("install", "sync", "install"), 1):
        user.write("flags.py", f"GIVEN = {value}")
        user(command)
        assert user.python(show) == f"{value} {value}"
    for name in ORDINARY:
        user.write(name, "# edited\n")
    assert not compiles(user, "install")


def test_a_version_that_the_configuration_points_to(user):
    user.write("pkg/__init__.py", "from . import model")
    user.write("pkg/model.py", "")
    user.write(
        "pyproject.toml",
        "[project]\nname = 'p'\ndynamic = ['version']\n"
        "[tool.setuptools.dynamic]\nversion = {attr = 'pkg.about.NUMBER'}\n",
    )
    for value in ("1", "2"):
        user.write("pkg/about.py", f"NUMBER = '{value}'")
        user("install", "-e", ".")
        assert user.python("import importlib.metadata as m; print(m.version('p'))") == value
    user.write("pkg/model.py", "# edited\n")
    assert not compiles(user, "install", "-e", ".")


def test_what_the_script_writes_is_no_input(user):
    start = (
        "import os, time\nplace = os.path.join('pkg', 'version.py')\n"
        "with open(place, 'w') as file:\n    file.write(f'GIVEN = 1 # {time.time()}')\n"
        "exec(open(place).read())"
    )
    write_project(user, start, {})
    assert compiles(user, "install", "-e", ".")
    assert not compiles(user, "install", "-e", ".")
