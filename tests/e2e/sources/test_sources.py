"""Projects in folders and in git: editables, big folders, versions from git, and dynamic metadata."""

import json

import pytest

from support.repositories import commit_all, git
from support.small_projects import C_MODULE, SCM_PROJECT
from support.user import make_sdist, make_wheel, snapshot, versions

NATIVE_SETUP = """from setuptools import Extension, setup
NAME = "lab"
setup(name=NAME, version="1.0", packages=["lab"], package_dir={"": "src"}, install_requires=%r,
      extras_require={"docs": ["docutils"]}, entry_points={"console_scripts": ["lab = lab:main"]},
      ext_modules=[Extension("lab._fast", ["fast.c"])])
"""
DESCRIBING_SETUP = """import subprocess, setuptools
described = subprocess.check_output(["git", "describe", "--dirty=+dirty"], text=True)
setuptools.setup(name="tagged", version=described.strip(), py_modules=["tagged"])
"""


def dynamic_setup(name, version="'2.' + '5'", more=""):
    return f"import setuptools\nsetuptools.setup(name='{name}', version={version}, py_modules=[], {more})\n"


def builds(done):
    return "building " in done.stderr


@pytest.mark.parametrize("setuptools", ["setuptools>=64", "setuptools==59.5.0"])
def test_an_editable_follows_its_folder(envd, setuptools):
    envd.write("lab/pyproject.toml", f'[build-system]\nrequires = ["{setuptools}"]\n')
    envd.write("lab/setup.py", NATIVE_SETUP % [])
    envd.write("lab/fast.c", C_MODULE % 1)
    envd.write("lab/src/lab/__init__.py", "def main(): print('old')\n")
    envd.write("requirements.txt", "-e ./lab[docs]\n")
    assert versions(envd.json("install", "-r", "requirements.txt")) == {"lab": "1.0", "docutils": "0.20.1"}
    lock = json.loads((envd.cwd / "envd.lock").read_text())
    assert (
        lock["request"]["editables"] == [p["name"] for p in lock["packages"] if p.get("editable")] == ["lab"]
    )
    listed = json.loads(envd.execute(".venv/bin/python", "-m", "pip", "list", "-e", "--format=json").stdout)
    assert [each["editable_project_location"] for each in listed] == [str(envd.cwd / "lab")]

    envd.write("lab/src/lab/__init__.py", "def main(): print('new')\n")
    assert envd.execute(".venv/bin/lab").stdout == "new\n"
    assert not builds(envd("sync"))
    assert not envd.json("install", "-r", "requirements.txt")["changed"]

    envd.write("lab/fast.c", C_MODULE % 2)
    assert builds(envd("sync"))
    assert envd.python("from lab._fast import N; print(N)") == "2"
    (module,) = (envd.cwd / "lab/src/lab").glob("_fast*.so")
    module.unlink()
    envd("install")
    assert envd.python("from lab._fast import N; print(N)") == "2"

    envd("remove", "lab")
    assert envd.python("import importlib.util as u; print(u.find_spec('lab').origin)") == "None"
    assert not (envd.cwd / ".venv/bin/lab").exists()
    assert module.exists()
    assert not builds(envd("rollback"))
    assert envd.execute(".venv/bin/lab").stdout == "new\n"


def test_sync_refuses_a_wheel_that_needs_more_than_the_lock_has(envd):
    envd.write("dyn/setup.py", dynamic_setup("dyn"))
    envd("install", "-e", "dyn")
    before = snapshot(envd.cwd / ".venv")
    envd.write("dyn/setup.py", dynamic_setup("dyn", more="install_requires=['six>1']"))
    cause = envd.cause("sync", status=1)
    assert (cause["code"], cause["message"]) == (
        "lock-incomplete",
        "dyn 2.5 needs six>1, which the lock lacks",
    )
    assert snapshot(envd.cwd / ".venv") == before
    assert versions(envd.json("install")) == {"dyn": "2.5", "six": "1.17.0"}


def test_a_backend_gets_what_it_asks_for_and_a_plain_install_replaces_an_editable(envd):
    envd.write(
        "pyproject.toml",
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
        '[project]\nname = "lab"\nversion = "3"\n[tool.hatch.build]\ndev-mode-exact = true\n',
    )
    envd.write("lab/__init__.py", "")
    assert versions(envd.json("install", "-e", ".")) == {"lab": "3", "editables": "0.5"}
    where = "import os; os.chdir('/'); import lab; print(lab.__file__)"
    assert envd.python(where) == str(envd.cwd / "lab/__init__.py")
    assert versions(envd.json("install", ".")) == {"lab": "3"}
    assert "site-packages" in envd.python(where)


def test_only_a_folder_is_editable(envd):
    wheel = make_wheel(envd.cwd, "ready", "1")
    assert "takes a project's folder" in envd.cause("install", "-e", wheel, status=2)["message"]
    assert "no file or folder" in envd.cause("install", "-e", "absent", status=2)["message"]


def test_what_git_ignores_is_not_source(envd):
    envd.write("lab/setup.py", dynamic_setup("lab", "open('kept.log').read()"))
    envd.write("lab/kept.log", "1.1")
    commit_all(envd.cwd / "lab")
    envd.write("lab/.gitignore", "*.log\ndata/\n")
    envd("install", "./lab")
    envd.write("lab/train.log", "epoch 1")
    envd.write("lab/data/0.txt", "")
    assert not envd.json("install")["changed"]
    envd.write("lab/kept.log", "1.2")
    assert versions(envd.json("install")) == {"lab": "1.2"}


def test_a_big_file_reaches_the_build_and_a_folder_that_is_ignored_whole_is_read(envd):
    envd.write("third/lab/setup.py", "import os\n" + dynamic_setup("lab", "str(os.path.getsize('data.bin'))"))
    envd.write(".gitignore", "*\n")
    git(envd.cwd, "init")
    with open(envd.cwd / "third/lab/data.bin", "wb") as data:
        data.truncate(40_000_000)
    assert versions(envd.json("resolve", "./third/lab")) == {"lab": "40000000"}


@pytest.mark.parametrize(
    ("name", "text"),
    [("pyproject.toml", SCM_PROJECT), ("setup.py", DESCRIBING_SETUP)],
    ids=["scm", "describe"],
)
def test_a_version_comes_from_git(envd, name, text):
    folder = envd.write(f"tagged/{name}", text).parent
    envd.write("tagged/tagged.py", "")
    envd.write("tagged/envd.lock", "tracked, and no part of the source")
    commit_all(folder, "v1.2")
    (folder / "tagged.py").touch()
    before = snapshot(folder / ".git")
    for request in [["./tagged"], ["-e", "tagged"]]:
        assert versions(envd.json("install", *request)) == {"tagged": "1.2"}
    assert snapshot(folder / ".git") == before
    commit_all(folder, "v1.3")
    assert versions(envd.json("resolve", "./tagged")) == {"tagged": "1.3"}
    envd.write("tagged/tagged.py", "edited = True")
    assert "+" in versions(envd.json("resolve", "./tagged"))["tagged"]


def test_a_version_comes_from_git_below_the_top_and_on_a_server(envd, own_mirror, tmp_path):
    folder = envd.cwd / "all"
    envd.write("all/README", "")
    envd.write("all/python/pyproject.toml", SCM_PROJECT + 'root = ".."\n')
    envd.write("all/python/tagged.py", "")
    commit_all(folder, "v4.0")
    assert versions(envd.json("resolve", "./all/python")) == {"tagged": "4.0"}
    git(folder, "clone", "--bare", ".", tmp_path / "mirror/git/all.git")
    result = envd.json("install", "-e", f"git+{own_mirror.url}/git/all.git#subdirectory=python")
    assert "not-editable" in [warning["code"] for warning in result["warnings"]]
    assert envd.python("from importlib.metadata import version; print(version('tagged'))") == "4.0"


def test_resolve_asks_the_backend_and_gives_the_same_lock_after_an_install(envd):
    envd.write(
        "dyn/setup.py", dynamic_setup("dyn", more="install_requires=['s' + 'ix'], setup_requires=['idna']")
    )
    envd.write("top/setup.py", dynamic_setup("top", more="install_requires=['dyn>2']"))
    request = ["dyn @ ./dyn", "./top", "docopt"]
    expected = {"dyn": "2.5", "top": "2.5", "six": "1.17.0", "docopt": "0.6.2"}
    assert versions(envd.json("resolve", *request, "-o", "first")) == expected
    (dyn,) = (p for p in json.loads((envd.cwd / "first").read_text())["packages"] if p["name"] == "dyn")
    assert "idna" in [package["name"] for package in dyn["build"]["requires"]]
    envd("sync", "--lock", "first")
    assert not builds(envd("install", *request, "--prefix", "other"))
    envd("resolve", *request, "-o", "second")
    assert (envd.cwd / "first").read_text() == (envd.cwd / "second").read_text()
    assert sorted(path.name for path in (envd.cwd / "dyn").iterdir()) == ["setup.py"]


def test_a_backend_without_the_metadata_hook_is_built(envd):
    wheel = make_wheel(envd.cwd / "own", "own", "7", ["six"])
    envd.write(
        "own/pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "b"\nbackend-path = ["."]\n'
    )
    envd.write(
        "own/b.py",
        f"import shutil\ndef build_wheel(to):\n shutil.copy({wheel.name!r}, to)\n return {wheel.name!r}",
    )
    assert versions(envd.json("resolve", "own @ ./own")) == {"own": "7", "six": "1.17.0"}


def test_a_build_requirement_without_a_wheel_is_explained(envd):
    make_sdist(envd.cwd / "links", "helper", "1")
    envd.write("dyn/setup.py", dynamic_setup("dyn", more="setup_requires=['helper']"))
    said = envd("install", "./dyn", "--find-links", "links", status=1).stderr
    assert "cannot build dyn" in said
    assert "taken only as wheels" in said


def test_a_source_that_needs_torch_is_an_estimate_until_torch_is_here(envd):
    make_wheel(envd.cwd / "links", "torch", "2.5.1", tag="py3-none-linux_x86_64")
    envd.write("ext/setup.py", "import torch\n" + dynamic_setup("ext", "torch.VERSION"))
    request = ["torch", "./ext", "--find-links", "links", "--conda-channel", "none", "--gpu", "V100"]

    def resolve():
        result = envd.json("resolve", *request)
        return versions(result)["ext"], "estimated" in [warning["code"] for warning in result["warnings"]]

    assert resolve() == ("0", True)
    envd("install", *request[:1], *request[2:])
    assert resolve() == ("2.5.1", False)
