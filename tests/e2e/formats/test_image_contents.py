"""What an exported image holds: its layers, its variables, its bytecode, and nothing of this machine."""

import json
import os
import random
import shutil

import pytest

from mirrorlib import Mirror
from support.conda_packages import make_conda
from support.extensions import write_extension
from support.fake_torch import torch_files
from support.images import Base, Image, glibc, system_files, tar_of
from support.scripted_server import with_login
from support.tiny_packages import SITE, make_app, make_python
from support.user import A5000, HAS_BUBBLEWRAP, gpu_library, make_wheel, snapshot

LOCK = ("--python", "3.9", "-o", "envd.lock")
CONDA_FILE = """\
dependencies: [python=3.9, tool]
variables:
  TOKENIZERS_PARALLELISM: "false"
  HF_TOKEN: s3cret1
  WANDB_API_KEY: s3cret2
  DATABASE: postgres://ann:s3cret3@db.invalid/runs
  DATA: /home/s3cret4/data
"""
# It fails if any module that it imports has to be compiled.
NO_COMPILING = """
import sys
sys.addaudithook(lambda event, arguments: event == "compile" and str(arguments[1]).endswith(".py") and 1 / 0)
import json, pip, six, fast, markupsafe._speedups
print(sys.prefix, six.add_move.__code__.co_filename, fast.VALUE)
"""


@pytest.fixture
def user(new_user, own_mirror):
    make_python(own_mirror)
    make_app(own_mirror, "1")
    return new_user(own_mirror)


def export(user, base=None, *options, output="env.tar"):
    (user.cwd / "base.tar").write_bytes(tar_of((base or Base()).layout()))
    return user.json("export", "--format", "oci", "--base", "base.tar", "-o", output, *options)


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def add_large(mirror, name):
    make_wheel(mirror.pypi, name, "1", files={f"{name}.bin": random.Random(name).randbytes(9) * (1 << 20)})


def test_the_prefix_is_at_its_place_and_activated(user):
    user("resolve", "app", "--cpu", *LOCK)
    base = Base(Env=["PATH=/base/bin", "PYTHONHOME=/usr", "LANG=C.UTF-8"], Cmd=["bash"], User="1000")
    result = export(user, base, "--tag", "lab/app:7")["image"]
    image = Image(user.cwd / "env.tar")
    assert image.variables == {"PATH": "/opt/env/bin:/base/bin", "VIRTUAL_ENV": "/opt/env", "LANG": "C.UTF-8"}
    assert (image.config["config"]["Cmd"], image.config["config"]["User"]) == (["bash"], "1000")
    assert image.contents["opt/env/bin/app"].startswith(b"#!/opt/env/bin/python\n")
    assert b"echo /opt/env\n" in image.contents["opt/env/bin/python3.9"]
    assert b"VIRTUAL_ENV=/opt/env\n" in image.contents["opt/env/bin/activate"]
    own = [member for name, member in image.members.items() if name.startswith("opt")]
    assert {(member.uid, member.gid, member.mtime) for member in own} == {(0, 0, 946684800)}
    assert {member.mode for member in own} == {0o644, 0o755}
    assert result["digest"] == image.entry["digest"] and len(image.config["history"]) == len(result["layers"])
    (docker,) = json.loads(image.files["manifest.json"])
    assert docker["RepoTags"] == [result["name"]] == ["localhost/lab/app:7"]
    assert [image.files[name] for name in docker["Layers"]] == list(map(image.blob, image.manifest["layers"]))
    assert json.loads(image.files[docker["Config"]]) == image.config
    export(user, base, "--tag", "lab/app:7", output="layout/")
    assert snapshot(user.cwd / "layout") == image.files


def test_nothing_of_the_users_is_overwritten(user):
    user("resolve", "app", "--cpu", *LOCK)
    export(user)
    user.write("notes/mine", "mine")
    before = snapshot(user.cwd)
    reasons = {
        "notes": "in the way",
        "base.tar": "the base itself",
        "envd.lock": "the lock",
        "a/b": "no folder",
    }
    for output, reason in reasons.items():
        cause = user.cause("export", "--format", "oci", "--base", "base.tar", "-o", output, status=2)
        assert reason in cause["message"]
    assert "needs --base" in user.cause("export", "-o", "env.tar", status=2)["message"]
    assert "for --format oci" in user.cause("export", "-o", "a.txt", "--base", "b", status=2)["message"]
    assert snapshot(user.cwd) == before


def test_a_small_change_makes_a_small_layer(user, own_mirror):
    make_app(own_mirror, "2")
    for name in ("big", "vast"):
        add_large(own_mirror, name)
    layers = []
    for version in "12":
        user("resolve", "big", "vast", f"app=={version}", "--cpu", *LOCK)
        layers.append(export(user)["image"]["layers"])
    assert [layer["packages"] for layer in layers[1][1:3]] == [["vast 1"], ["big 1"]]
    (changed,) = (new for old, new in zip(*layers, strict=True) if old != new)
    assert changed["packages"] == ["app 2"] and changed["size"] < 100_000


def test_layers_stay_under_the_limit_of_runtimes(user, own_mirror):
    names = ("big", "huge", "vast")
    for name in names:
        add_large(own_mirror, name)
    user("resolve", *names, "--cpu", *LOCK)
    layers = export(user, Base(glibc(), *[{}] * 94))["image"]["layers"]
    assert [len(layer["packages"]) for layer in layers[95:]] == [1, 1, 2, 1]
    assert all(f"opt/env/{SITE}/{name}.bin" in Image(user.cwd / "env.tar").contents for name in names)
    (user.cwd / "tall.tar").write_bytes(tar_of(Base(glibc(), *[{}] * 123).layout()))
    assert "124 layers" in user.cause("export", "--base", "tall.tar", "-o", "env.tar", status=2)["message"]


def test_no_secret_and_no_path_of_this_machine_goes_in(user, own_mirror, tmp_path):
    make_conda(own_mirror, "tool", "1")
    wheel = make_wheel(user.cwd / "wheels", "local", "1")
    user.write("environment.yml", CONDA_FILE)
    direct = f"app @ {with_login(own_mirror.url, 'ann:s3cret5')}/pypi/app-1-py3-none-any.whl"
    user.env["ENVD_INDEX_URL"] = with_login(user.env["ENVD_INDEX_URL"], "ann:s3cret6")
    user("resolve", "-r", "environment.yml", wheel, direct, "--cpu", "-o", "envd.lock")
    assert "variables-left-out" in codes(export(user))
    image = Image(user.cwd / "env.tar")
    assert (
        image.variables["TOKENIZERS_PARALLELISM"] == "false" and f"opt/env/{SITE}/local.py" in image.contents
    )
    assert [text for text in ("s3cret", tmp_path, "127.0.0.1") if image.mentions(text)] == []


def test_a_gpu_lock_sets_the_variables_of_nvidias_runtime(user, own_mirror):
    files = {**torch_files("1.12.1", "11.6"), "torch/lib/libtorch_cuda.so": gpu_library(user.home, 86)}
    make_wheel(user.cwd / "links", "torch", "1.12.1+cu116", tag="cp39-cp39-linux_x86_64", files=files)
    user("resolve", "torch==1.12.1+cu116", "-f", "links", *A5000, *LOCK)
    inherited = ["NVIDIA_REQUIRE_CUDA=cuda>=12.4", "NVIDIA_DRIVER_CAPABILITIES=video,compute"]
    export(user, Base(Env=inherited), "-f", "links")
    variables = Image(user.cwd / "env.tar").variables
    assert {name: value for name, value in variables.items() if "NVIDIA" in name} == {
        "NVIDIA_VISIBLE_DEVICES": "all",
        "NVIDIA_DRIVER_CAPABILITIES": "video,compute,utility",
        "NVIDIA_REQUIRE_CUDA": "cuda>=11.0",
    }
    (user.cwd / "new.tar").write_bytes(tar_of(Base(glibc("2.41")).layout()))
    cause = user.cause("export", "--base", "new.tar", "-o", "env.tar", status=1)
    assert "cannot run on the base 'new.tar', which has glibc 2.41" in cause["message"]


def test_a_library_that_the_base_lacks_is_named(user, own_mirror):
    files = {"viewer/gl.so": gpu_library(user.home, needs=["-lstdc++"])}
    make_wheel(own_mirror.pypi, "viewer", "1", files=files)
    user("resolve", "viewer", "--cpu", *LOCK)
    (warning,) = export(user)["warnings"]
    assert "lacks libstdc++.so.6, which binaries of viewer 1 load" in warning["message"]
    assert export(user, Base(glibc(), system_files("libstdc++6")))["warnings"] == []


def test_a_lock_on_the_machines_python_gets_one_of_its_own(user, own_mirror):
    make_wheel(own_mirror.pypi, "pip", "1")
    user("resolve", "app", "--cpu", "--python", "/usr/bin/python3", "-o", "envd.lock")
    version = user.execute(
        "/usr/bin/python3", "-c", "import sys; print('%d.%d' % sys.version_info[:2])"
    ).stdout.strip()
    (user.cwd / "base.tar").write_bytes(tar_of(Base().layout()))
    cause = user.cause("export", "--base", "base.tar", "-o", "env.tar", "--conda-channel", "none", status=1)
    assert f"own Python {version}" in cause["message"]
    make_conda(own_mirror, "python", f"{version}.99", build="0_cpython", files={"bin/python": "#!/bin/sh\n"})
    assert "python-supplied" in codes(export(user, None, "--refresh"))
    image = Image(user.cwd / "env.tar")
    assert image.contents["opt/env/bin/python"] == b"#!/bin/sh\n"
    assert b"home" not in image.contents["opt/env/pyvenv.cfg"]
    assert f"opt/env/lib/python{version}/site-packages/app/__init__.py" in image.contents


@pytest.mark.threads
@pytest.mark.skipif(not HAS_BUBBLEWRAP, reason="the image is run under bubblewrap")
def test_two_users_make_the_same_image_and_it_runs(new_user, mirror_root, tmp_path):
    """Each compiles an editable extension, in another folder and with another umask, locale and zone."""
    base = Base(system_files("libc6", "libgcc-s1"))
    with Mirror(mirror_root) as mirror:
        ann, bo = new_user(mirror), new_user(mirror, LC_ALL="C.UTF-8", TZ="Asia/Tokyo")
        bo.env["ENVD_HOME"] = str(bo.home / "a longer home")
        write_extension(ann, "fast", "fast", 7, "name='fast', version='1'")
        ann("resolve", "six", "markupsafe", "-e", "fast", "--cpu", *LOCK)
        shutil.copytree(ann.cwd, bo.cwd, dirs_exist_ok=True, copy_function=shutil.copy)
        result = export(ann, base)
        former = os.umask(0o077)
        try:
            assert export(bo, base, "--no-daemon")["image"] == result["image"]
        finally:
            os.umask(former)
    assert (ann.cwd / "env.tar").read_bytes() == (bo.cwd / "env.tar").read_bytes()
    assert codes(result) == {"editable-copied"}
    image, root = Image(ann.cwd / "env.tar"), tmp_path / "root"
    assert not image.mentions(tmp_path)
    root.mkdir()
    for number, layer in enumerate(image.manifest["layers"]):
        (tmp_path / f"{number}.tar").write_bytes(image.blob(layer))
        # The files get today's date, which must not matter to the bytecode.
        ann.execute("tar", "--touch", "--no-same-owner", "-xf", tmp_path / f"{number}.tar", "-C", root)
    ran = ann.execute(
        "bwrap",
        "--unshare-all",
        "--bind",
        root,
        "/",
        "--proc",
        "/proc",
        "/opt/env/bin/python",
        "-c",
        NO_COMPILING,
    )
    assert ran.stdout.split() == ["/opt/env", f"/opt/env/{SITE}/six.py", "7"]
