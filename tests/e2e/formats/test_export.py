"""Exports, as pip, uv, `packaging` and envd itself read them."""

import json
import sys
from pathlib import Path

import pytest
import tomllib
from packaging.pylock import Pylock

from mirrorlib import Behaviour, Mirror
from support.user import A5000, make_wheel, versions

UV = Path(sys.executable).with_name("uv")
PYTHON = ("--python", "/usr/bin/python3")
FILES = {"pylock": "pylock.toml", "requirements": "pins.txt"}


def installed(folder):
    names = (path.name.removesuffix(".dist-info").split("-") for path in folder.glob("*.dist-info"))
    return {name.lower().replace("_", "-"): version for name, version in names if name != "pip"}


def install_with_peer(user, kind):
    """pip takes the requirements, and uv the pylock."""
    index = ("--index-url", user.env["ENVD_INDEX_URL"])
    command = {
        "requirements": (sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "install"),
        "pylock": (UV, "--no-config", "pip", "install", *PYTHON),
    }[kind]
    quick = ("--no-compile",) if kind == "requirements" else ()
    user.execute(*command, *quick, *index, "--require-hashes", "--target", "peer", "-r", FILES[kind])
    return installed(user.cwd / "peer")


def export(user, kind):
    result = user.json("export", "--format", kind, "-o", FILES[kind])
    text = (user.cwd / FILES[kind]).read_text()
    (warning,) = result["warnings"]
    for caveat in result["not_carried"]:
        assert caveat in warning["message"]
        assert f"# - {caveat}\n" in text
    if kind == "pylock":
        Pylock.from_dict(tomllib.loads(text))
    return result["not_carried"], text


@pytest.mark.parametrize("kind", FILES)
def test_peers_and_envd_get_the_same_set(envd, new_user, real_mirror, kind):
    wheel = make_wheel(envd.cwd / "my wheels", "local", "1.0")
    plan = envd.json("resolve", "requests[socks]", "six<1.17", "mdurl", wheel, *PYTHON, "-o", "envd.lock")
    caveats, text = export(envd, kind)
    assert caveats[0].endswith("builds these its own way: mdurl")
    assert envd("export", "--format", kind).stdout == text
    assert install_with_peer(envd, kind) == versions(plan)
    assert versions(new_user(real_mirror).json("resolve", "-r", envd.cwd / FILES[kind])) == versions(plan)


@pytest.mark.parametrize("kind", FILES)
def test_hashless_files_are_hashed_and_passwords_left_out(new_user, tmp_path, kind):
    make_wheel(tmp_path / "root/pypi", "alpha", "1.0")
    with Mirror(tmp_path / "root", Behaviour(no_hashes=True)) as mirror:
        user = new_user(mirror, ENVD_CONDA_CHANNEL="none")
        user.env["ENVD_INDEX_URL"] = user.env["ENVD_INDEX_URL"].replace("//", "//me:secret@")
        user("resolve", "alpha", "-o", "envd.lock")
        assert "secret" not in export(user, kind)[1]
        assert install_with_peer(user, kind) == {"alpha": "1.0"}


@pytest.mark.parametrize("kind", FILES)
def test_folders_and_commits(envd, new_user, real_mirror, kind):
    for name in ("plain", "repo/sub"):
        project = f'[project]\nname = "{Path(name).name}"\nversion = "3.0"\ndescription = ""\n'
        envd.write(f"{name}/pyproject.toml", project)
    git = ("git", "-C", "repo", "-c", "user.name=A", "-c", "user.email=a@example.invalid")
    for words in ("init -q", "add .", "commit -qm first"):
        envd.execute(*git, *words.split())
    commit = envd.execute(*git, "rev-parse", "HEAD").stdout.strip()
    url = f"git+{(envd.cwd / 'repo').as_uri()}#subdirectory=sub"
    envd("resolve", "-e", "./plain", url, "-o", "envd.lock")
    caveats, text = export(envd, kind)
    assert commit in text
    assert ("editable = true" if kind == "pylock" else "\n-e file:///") in text
    assert caveats[-1].endswith("separately: plain, sub") == (kind == "requirements")
    again = new_user(real_mirror).json("resolve", "-r", envd.cwd / FILES[kind])
    assert versions(again) == {"plain": "3.0", "sub": "3.0"}


@pytest.mark.parametrize("kind", FILES)
def test_a_build_from_pytorchs_index(new_user, own_mirror, kind):
    make_wheel(own_mirror.root / "pytorch/cu113", "torch", "1.12.1+cu113", tag="py3-none-linux_x86_64")
    make_wheel(own_mirror.pypi, "torch", "1.12.1", tag="py3-none-linux_x86_64")
    sources = {"ENVD_TORCH_INDEX": f"{own_mirror.url}/whl", "ENVD_CONDA_CHANNEL": "none"}
    user, expected = new_user(own_mirror, **sources), {"torch": "1.12.1+cu113"}
    user("resolve", "torch==1.12.1", *A5000, "-o", "envd.lock")
    export(user, kind)
    assert install_with_peer(user, kind) == expected
    again = new_user(own_mirror, **sources).json("resolve", "-r", user.cwd / FILES[kind], *A5000)
    assert versions(again) == expected


def test_what_cannot_be_carried_is_named(envd):
    envd("resolve", "six", "--python", "3.9", *A5000, "-o", "envd.lock")
    lock = json.loads((envd.cwd / "envd.lock").read_text())
    (six,) = [package for package in lock["packages"] if package["name"] == "six"]
    six["source"] = "conda-forge"
    envd.write("envd.lock", json.dumps(lock))
    caveats, text = export(envd, "requirements")
    assert caveats[0] == "Python packages from conda-forge, which are LEFT OUT: six 1.17.0"
    assert caveats[1].startswith("native packages from conda-forge: ") and ", bzip2, " in caveats[1]
    assert caveats[2:] == [
        "the interpreter: bring Python 3.9, for Linux on x86_64",
        "the GPU targets, which no other installer checks: sm_86",
    ]
    assert "six==" not in text


def test_which_lock_and_which_format(envd):
    assert envd.cause("export", "-o", "pins.txt", status=2)["message"] == "there is no lock 'envd.lock'"
    envd("install", "six==1.16.0", *PYTHON)
    envd("resolve", "six==1.17.0", "-o", "envd.lock")
    assert "six==1.16.0" in envd("export", "--format", "requirements").stdout
    assert "six==1.17.0" in envd("export", "--format", "requirements", "--lock", "envd.lock").stdout
    assert "needs a format" in envd.cause("export", status=2)["message"]
    assert "lock itself" in envd.cause("export", "--format=pylock", "-o", "envd.lock", status=2)["message"]
