"""The store and prefixes on real packages, with pip and the real interpreters as judges."""

import base64
import csv
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

from mirrorlib import Behaviour, Mirror, is_filled
from support.prefix_driver import CLEAN, SITE, Driver, run

AWKWARD = "a b'c\"d$(e)`f`\\N%s\né"


@pytest.fixture(scope="module")
def shared_driver(build_dir, mirror_root, tmp_path_factory):
    assert is_filled("quick", mirror_root), "run `tests/mirror fill quick`"
    home = tmp_path_factory.mktemp("home")
    yield Driver(build_dir / "tests/drive_env", home, mirror_root)
    shutil.rmtree(home)


@pytest.fixture
def driver(shared_driver, tmp_path):
    """With an empty store."""
    return Driver(shared_driver.program, tmp_path / "home", shared_driver.root)


@pytest.fixture
def demo(tmp_path):
    """A wheel with every kind of file that an installer treats apart."""
    files = {
        "demo/__init__.py": "class App:\n    def main():\n        print(__import__('sys').argv[1:])\n",
        "demo/a,b.bin": "data",
        "demo-1.data/purelib/demo_pure.py": "",
        "demo-1.data/platlib/demo_plat.py": "",
        "demo-1.data/headers/demo.h": "",
        "demo-1.data/data/share/demo/x.txt": "",
        "demo-1.data/scripts/demo-script.py": "an old launcher",
        "demo-1.data/scripts/tool": '#!python\n# coding: latin-1\n"""é"""\n'
        "from __future__ import annotations\nprint(__doc__)\n",
        "demo-1.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo:App.main [x]\n"
        "[gui_scripts]\nDemo-Gui = demo:App.main\n",
        "demo-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1\n",
        "demo-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "demo-1.dist-info/RECORD": "",
    }
    path = tmp_path / "demo-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            archive.writestr(member, text.encode("latin-1"))
    return path


def installed(prefix):
    """Each file, and whether it can be run."""
    ignored = {
        "__pycache__",
        "REQUESTED",
        "direct_url.json",
        ".envd",
        "Activate.ps1",
        "activate.csh",
        ".gitignore",
    }
    return {
        str(path.relative_to(prefix)): os.access(path, os.X_OK)
        for path in prefix.rglob("*")
        if path.is_file() and not ignored & set(path.relative_to(prefix).parts)
    }


def test_wheels_are_installed_as_pip_installs_them(shared_driver, demo, tmp_path):
    wheels = [*shared_driver.wheels("pip-25.2", "docutils-0.20.1", "six-1.17.0"), demo]
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    shared_driver.install(ours, wheels)
    run(sys.executable, "-m", "venv", "--without-pip", theirs)
    run(theirs / "bin/python", wheels[0] / "pip", "install", "--no-compile", *wheels)
    assert installed(ours) == installed(theirs)

    records = list((ours / SITE).glob("*.dist-info/RECORD"))
    assert len(records) == len(wheels)
    for record in records:
        for name, digest, size in csv.reader(record.read_text().splitlines()):
            content = (ours / SITE / name).read_bytes()
            actual = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            assert (digest, size) == (f"sha256={actual}", str(len(content))) or name.endswith("/RECORD")

    assert "nothing to do" in shared_driver.install(ours, wheels)
    run(ours / "bin/pip", "check")
    run(ours / "bin/pip", "uninstall", "--yes", "demo", "docutils")
    assert not [name for name in installed(ours) if "demo" in name.lower() or "rst2" in name]
    assert "outside envd" not in shared_driver.install(ours, wheels)
    assert installed(ours) == installed(theirs)
    (ours / SITE / "six.py").write_text("edited")
    assert "outside envd" in shared_driver.install(ours, wheels[:2])


@pytest.mark.parametrize("name", ["plain", "with space", "long" * 50, AWKWARD], ids=range(4))
def test_scripts_run_from_any_prefix(shared_driver, demo, tmp_path, name):
    shared_driver.install(tmp_path / name, [demo])
    assert run(tmp_path / name / "bin/demo", "x y") == "['x y']\n"
    assert run(tmp_path / name / "bin/tool") == "é\n"


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish"])
def test_activation_is_undone(shared_driver, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    prefix = tmp_path / AWKWARD
    shared_driver.install(prefix, [])
    activate = 'source "$P/bin/activate.fish"' if shell == "fish" else 'set -eu; . "$P/bin/activate"'
    show = "python -c 'import sys; print(sys.prefix)'"
    script = f"{activate}; {activate}; {show}; deactivate; printenv PATH PYTHONHOME; env"
    said = run(shutil.which(shell), "-c", script, P=str(prefix), PYTHONHOME="/x", HOME=str(tmp_path))
    assert said.startswith(f"{prefix}\n/usr/bin:/bin\n/x\n")
    assert "VIRTUAL_ENV" not in said


def conda_python_closure(root):
    records = [
        (note.parent.parent / note.stem, json.loads(note.read_text()))
        for note in sorted(root.glob("conda/*/.notes/*.json"))
    ]
    # The oldest _openmp_mutex is the one that the quick set holds.
    by_name = {
        record["name"]: (path, record)
        for path, record in records
        if record["name"] != "_openmp_mutex" or record["build"] == "2_gnu"
    }
    chosen, waiting = {}, ["python", "pip", "wheel"]
    while waiting:
        name = waiting.pop()
        if name not in chosen and not name.startswith("__"):
            chosen[name], record = by_name[name]
            waiting += [dependency.split()[0] for dependency in record["depends"]]
    return list(chosen.values())


def test_a_conda_python_works_in_an_awkward_prefix(shared_driver, tmp_path):
    prefix = tmp_path / 'it\'s a "prefix"'
    shared_driver.install(prefix, conda_python_closure(shared_driver.root), python=("3.9", ""))
    user_site = tmp_path / ".local/lib/python3.9/site-packages"
    user_site.mkdir(parents=True)
    (user_site / "wheel.py").write_text("raise SystemExit('shadowed')")
    check = """
import os, sqlite3, ssl, sysconfig, wheel
assert os.path.exists(ssl.get_default_verify_paths().openssl_cafile)
assert sqlite3.connect(":memory:").execute("select 6 * 7").fetchone() == (42,)
print(sysconfig.get_config_var("LIBDIR"))
"""
    assert run(prefix / "bin/python", "-c", check, HOME=str(tmp_path)) == f"{prefix}/lib\n"
    assert run(prefix / "bin/wheel", "version") == "wheel 0.45.1\n"
    assert "Help on" in run(prefix / "bin/pydoc3", "len")
    run(prefix / "bin/pip", "install", *shared_driver.wheels("six-1.17.0"), HOME=str(tmp_path))
    assert (prefix / "lib/python3.9/site-packages/six.py").exists()
    assert Path(run(shared_driver.program, prefix / "lib/python3.9").strip()).name.startswith("pip-23.0.1-")

    # The RPATH of python itself does not apply to a module that has a RUNPATH.
    module, library = tmp_path / "module.so", prefix / "lib/libstdc++.so.6"
    link = ["cc", "-shared", "-x", "c", os.devnull, "-Wl,--no-as-needed,--enable-new-dtags,-rpath,/none"]
    library.unlink(missing_ok=True)
    run(*link, "-Wl,-soname,libstdc++.so.6", "-o", library)
    run(*link, "-L", library.parent, "-l:libstdc++.so.6", "-o", module)
    load = f"import ctypes; ctypes.CDLL({str(module)!r}); print(open('/proc/self/maps').read())"
    mapped = [line for line in run(prefix / "bin/python", "-c", load).splitlines() if "libstdc++" in line]
    assert mapped and all(str(library) in line for line in mapped)

    # Changing to this machine's interpreter takes all of conda's away, and keeps what pip added.
    assert "outside envd" not in shared_driver.install(prefix, [])
    assert run(prefix / "bin/python", "-c", "import sys; print(sys.version)") == sys.version + "\n"
    assert not (prefix / "lib/python3.9/os.py").exists()
    assert (prefix / "lib/python3.9/site-packages/six.py").exists()
    shutil.rmtree(prefix)


def test_gcc_reads_an_awkward_prefix_from_its_specs(driver, tmp_path):
    files = {
        "lib/gcc/specs": "*link:\n+ %{!static:-rpath /placeholder/lib}\n\n",
        "info/has_prefix": "/placeholder text lib/gcc/specs\n",
        "info/files": "lib/gcc/specs\n",
        "info/index.json": '{"name": "specs", "version": "1"}',
    }
    package, prefix = tmp_path / "specs-1-0.tar.bz2", tmp_path / "a b'c\"%s|\\é"
    with tarfile.open(package, "w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    driver.install(prefix, [package])
    run("gcc", f"-specs={prefix}/lib/gcc/specs", "-shared", "-xc", os.devnull, "-o", tmp_path / "a.so")
    assert f"\0{prefix}/lib\0".encode() in (tmp_path / "a.so").read_bytes()


def test_this_interpreters_pip_is_found(shared_driver):
    ensurepip = pytest.importorskip("ensurepip")
    assert f"/pip-{ensurepip.version()}-" in run(shared_driver.program, sysconfig.get_path("stdlib"))


@pytest.mark.parametrize("hashed", [True, False])
def test_concurrent_commands_share_downloads_and_a_prefix(driver, tmp_path, hashed):
    wheels = driver.wheels("six-1.17.0", "idna-3.20", "jinja2-3.1.6")
    with Mirror(driver.root, Behaviour(delay=0.2)) as mirror:
        command = driver.command(tmp_path / "env", wheels, mirror=mirror, hashed=hashed)
        jobs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=CLEAN) for _ in range(4)]
        said = [job.communicate()[0] for job in jobs]
    assert [job.returncode for job in jobs] == [0] * 4, said
    assert sum("nothing to do" in text for text in said) == 3
    total = sum(wheel.stat().st_size for wheel in wheels)
    assert any(f"downloading {total}\n" in text and f"unpacking {total}\n" in text for text in said)
    assert len(mirror.requests) == len(wheels)
    assert sorted(os.listdir(tmp_path)) == ["env", "home"]
    assert not os.listdir(driver.home / "store/v1/tmp")


def test_a_corrupt_download_does_not_poison_the_store(driver, tmp_path):
    wheels = driver.wheels("six-1.17.0")
    with Mirror(driver.root, Behaviour(corrupt="six-*")) as mirror:
        assert "hash-mismatch" in driver.install(tmp_path / "env", wheels, mirror=mirror, status=3)
        assert "bad-archive" in driver.install(
            tmp_path / "env", wheels, mirror=mirror, hashed=False, status=3
        )
        assert sorted(os.listdir(driver.home / "store/v1")) == ["locks", "tmp"]
        mirror.behaviour.corrupt = ""
        driver.install(tmp_path / "env", wheels, mirror=mirror, hashed=False)
    run(tmp_path / "env/bin/python", "-c", "import six")
