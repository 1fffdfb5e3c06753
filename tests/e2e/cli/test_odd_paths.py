"""Whole commands where the home, the project, a source and the prefix all have awkward paths."""

import pytest

from support.small_projects import NATIVE_PROJECT
from support.user import Envd, make_wheel

NAME = "é 数据 a'b\"c $x `y` \\n [*] #%41?&;,=(!)"
PYTHON = ("--python", "/usr/bin/python3")
# As careless with paths as torch's ninja files and nvcc are.
CARELESS = """import os, subprocess, sys
subprocess.run(f"test -x {sys.executable} && test -d {os.getcwd()}", shell=True, check=True)
"""


@pytest.fixture
def user(build_dir, tmp_path, real_mirror):
    (tmp_path / "spare").mkdir()
    user = Envd(build_dir / "envd", tmp_path / NAME, real_mirror, TMPDIR=str(tmp_path / "spare"))
    yield user
    user.close()


def write_project(user, folder, files):
    for path, text in files.items():
        user.write(f"{folder}/{path}", text)


def test_extensions_are_built_locked_and_run(user, tmp_path):
    write_project(user, NAME, {**NATIVE_PROJECT, "setup.py": CARELESS + NATIVE_PROJECT["setup.py"]})
    make_wheel(user.cwd / f"links {NAME}", "linked", "1")
    wheel = make_wheel(user.cwd / f"wheels {NAME}", "direct", "1")
    user("install", *PYTHON, f"./{NAME}", wheel, "linked", "-f", f"links {NAME}", "-f", wheel.parent)
    assert not list((tmp_path / "spare").iterdir())
    user("sync", "--prefix", f"env {NAME}", "-f", f"links {NAME}")
    check = "import direct, fast, linked, sys; print(fast.N, sys.prefix)"
    said = user("run", "--prefix", f"env {NAME}", "python", "-c", check).stdout
    assert said == f"7 {user.cwd}/env {NAME}\n"
    assert user.json("doctor", "--prefix", f"env {NAME}", "--cpu")["ok"]


def test_an_editable_extension(user, tmp_path):
    # setuptools itself takes a '$' in the folder that it works in for a variable.
    folder = tmp_path / f"source {NAME.replace('$', '')}"
    write_project(user, folder, NATIVE_PROJECT)
    user("install", *PYTHON, "-e", folder)
    assert user.python("import fast; print(fast.__file__)").startswith(f"{folder}/fast.")


def test_a_failed_build_in_place_names_the_path(user):
    write_project(user, NAME, {**NATIVE_PROJECT, "setup.py": CARELESS + NATIVE_PROJECT["setup.py"]})
    message = user.cause("install", *PYTHON, "-e", f"./{NAME}", "--sandbox", "off", status=4)["message"]
    assert f"misreading the path '{user.cwd / NAME}'" in message


def test_included_files_and_conda_python(user):
    user.write(f"{NAME}/requirements.txt", "-r more.txt\n")
    user.write(f"{NAME}/more.txt", "docutils==0.20.1\n")
    user("install", "--python", "3.9", "-r", f"{NAME}/requirements.txt")
    assert "0.20.1" in user("run", "docutils", "--version").stdout
    libraries = user.python("import ssl, sysconfig; print(sysconfig.get_config_var('LIBDIR'))")
    assert libraries == f"{user.cwd}/.venv/lib"


def test_a_prefix_that_cannot_stand_on_the_path_gets_a_warning(envd):
    warnings = envd.json("install", *PYTHON, "six", "--prefix", "at 10:30")["warnings"]
    assert any(each["code"] == "awkward-prefix" and "':'" in each["message"] for each in warnings)
    assert envd.python("import six; print(six.__name__)", "at 10:30") == "six"


def test_compilers_that_a_prefix_keeps(user):
    user.env["ENVD_CONDA_CHANNEL"] = "none"
    result = user.json("install", *PYTHON, "six", "--compilers", "always")
    assert "awkward-prefix" in [warning["code"] for warning in result["warnings"]]
    user.write("a.c", "int main(void) { return 7; }")
    user("run", "sh", "-c", "command -v gcc | grep -qF .envd && gcc a.c && ./a.out", status=7)
