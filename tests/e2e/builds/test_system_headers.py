"""Sources that include a system's headers. The libraries are small real ones, in stand-in conda packages."""

import io
import json
import shutil
import subprocess
import tarfile

import pytest

from support.extensions import BUILDING_TORCH, OFF, TOOLS, module
from support.tiny_packages import SUBDIR
from support.user import make_sdist, make_wheel
from support.wheel_sites import locked, warnings

ROW = {"header": "sums/*.h", "package": "sums", "folder": "sums-1"}
SETUP = """from setuptools import Extension, setup
setup(name='adder', version='1', packages=['adder'],
      ext_modules=[Extension('adder.core', ['core.c'], libraries={})])
"""
INCLUDE = "#include <sums/total.h>"
SHOW = "import adder.core; print(adder.core.VALUE)"


def files_of(prelude, libraries=("sums",)):
    code = module("core", "total()", prelude)
    return {"setup.py": SETUP.format(list(libraries)), "core.c": code, "adder/__init__.py": ""}


def offer_library(mirror, scratch, name, code, depends=(), headers=None):
    """As conda-forge lays one out: the file, its soname and a link for the linker."""
    file = scratch / f"lib{name}.so"
    flags = [
        f"-Wl,-soname,{file.name}.1,-rpath,$ORIGIN/.",
        f"-L{scratch}",
        *(f"-l{each}" for each in depends),
    ]
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", file, *flags], input=code, text=True, check=True
    )
    index = {"name": name, "version": "1", "build": "0", "build_number": 0, "depends": list(depends)}
    files = {f"lib/{file.name}.1.0": file.read_bytes(), **(headers or {})}
    links = [f"lib/{file.name}", f"lib/{file.name}.1"]
    info = {"info/index.json": json.dumps(index).encode(), "info/files": "\n".join([*files, *links]).encode()}
    path = mirror.root / f"conda/{SUBDIR}/{name}-1-0.tar.bz2"
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:bz2") as archive:
        for member_name, content in {**info, **files}.items():
            member = tarfile.TarInfo(member_name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for link in map(tarfile.TarInfo, links):
            link.type, link.linkname = tarfile.SYMTYPE, f"{file.name}.1.0"
            archive.addfile(link)


@pytest.fixture
def make_user(new_user, own_mirror, mirror_root, tmp_path):
    for name in TOOLS:
        for path in mirror_root.glob(f"pypi/{name}-*.whl"):
            shutil.copy(path, own_mirror.pypi)
    offer_library(own_mirror, tmp_path, "parts", "int part(void) { return 20; }")
    code = "int part(void); int total(void) { return 2 * part() + 2; }"
    headers = {"include/sums-1/sums/total.h": b"int total(void);\n"}
    offer_library(own_mirror, tmp_path, "sums", code, ["parts"], headers)

    def make():
        sources = {**OFF, "ENVD_CONDA_CHANNEL": f"{own_mirror.url}/conda", "ENVD_TORCH_INDEX": "none"}
        user = new_user(own_mirror, **sources)
        user("matrix", "import", user.write("rows.json", json.dumps({"tables": {"header_packages": [ROW]}})))
        return user

    return make


def count_builds(user):
    return sum("running build_ext" in log.read_text() for log in (user.home / "envd/logs").iterdir())


def libraries_of(user):
    return [each["name"] for each in locked(user, "adder")["build"].get("libraries", [])]


@pytest.mark.parametrize(("prelude", "builds"), [(INCLUDE, 1), (f"#ifdef __linux__\n{INCLUDE}\n#endif", 2)])
def test_the_library_is_found_locked_and_carried_by_the_wheel(make_user, own_mirror, prelude, builds):
    make_sdist(own_mirror.pypi, "adder", "1", files=files_of(prelude))
    user = make_user()
    user("install", "adder")
    assert count_builds(user) == builds
    assert libraries_of(user) == ["parts", "sums"]
    user("daemon", "stop")
    shutil.rmtree(user.home / "envd")
    assert user.python(SHOW) == "42"

    colleague = make_user()
    colleague.write("envd.lock", (user.cwd / "envd.lock").read_text())
    colleague("resolve", "adder", "-o", "envd.lock")
    colleague("sync")
    assert count_builds(colleague) == 1
    assert colleague.python(SHOW) == "42"


def test_an_editable_and_a_module_in_place_get_it_beside_them(make_user):
    user = make_user()
    for name, text in files_of(f"#ifdef __linux__\n{INCLUDE}\n#endif").items():
        user.write(f"editable/{name}", text)
        user.write(f"tree/{name}", text)
    user("install", "-e", "./editable")
    assert user.python(SHOW) == "42"
    shutil.rmtree(user.cwd / "editable/adder/adder.libs")
    user("sync")
    assert user.python(SHOW) == "42"

    user("remove", "adder")
    user("build", "--inplace", "tree")
    assert user.python(f"import sys; sys.path.insert(0, 'tree'); {SHOW}") == "42"


def test_a_header_that_is_the_sources_own_or_is_not_compiled_brings_nothing(make_user, own_mirror):
    own = {"sums/total.h": "static int total(void) { return 1; }"}
    make_sdist(own_mirror.pypi, "adder", "1", files={**files_of('#include "sums/total.h"', ()), **own})
    unused = {"tests/check.c": INCLUDE, "third_party/other/tool.c": INCLUDE}
    prelude = f"/*\n{INCLUDE}\n*/\n#ifdef WITH_SUMS\n{INCLUDE}\n#endif"
    make_sdist(own_mirror.pypi, "adder", "2", files={**files_of(prelude, ()), **unused})
    user = make_user()
    for version in "12":
        user("resolve", f"adder=={version}", "-o", "envd.lock")
        assert libraries_of(user) == []


def test_without_the_channel_the_header_and_its_package_are_named(make_user, own_mirror):
    make_sdist(own_mirror.pypi, "adder", "1", files=files_of(INCLUDE))
    user = make_user()
    user.env.update(OFF)
    result = user.json("install", "adder", status=4)
    assert "sums/total.h: No such file" in result["causes"][0]["message"]
    assert "header-missing" in warnings(result) and "conda-forge's sums" in json.dumps(result["warnings"])


def test_a_recipe_asks_for_a_header(make_user, own_mirror):
    make_wheel(own_mirror.root / "pytorch/cpu", "torch", "2.4.0+cpu", files=BUILDING_TORCH)
    make_sdist(own_mirror.pypi, "adder", "1", files=files_of(f"#ifdef __linux__\n{INCLUDE}\n#endif"))
    user = make_user()
    user.env["ENVD_TORCH_INDEX"] = f"{own_mirror.url}/whl"
    source = {"label": "index", "version": "1", "releases": ">=1", "headers": ["unknown.h"]}
    recipe = json.dumps({"name": "adder", "imports": ["adder.core"], "sources": [source]})
    refusal = user("matrix", "import", user.write("adder.json", recipe), status=2).stderr
    assert "'unknown.h' needs a row in 'header_packages'" in refusal
    user("matrix", "import", user.write("adder.json", recipe.replace("unknown.h", "sums/total.h")))
    user("install", "adder", "torch==2.4.0", "--cpu")
    assert count_builds(user) == 1
    assert libraries_of(user) == ["parts", "sums"] and user.python(SHOW) == "42"
