"""A prefix comes with the bytecode of what its requested packages import, and shares none of it."""

import io
import json
import os
import re
import shutil
import struct
import subprocess
import tarfile

import pytest

from support.tiny_packages import SUBDIR
from support.user import SYSTEM_PATH, make_wheel

OPTIONS = ("--cpu", "--no-daemon")
APP = {
    "app/__init__.py": """\
import importlib, typing
import base.used
from . import core
from .deep.inner import fail
importlib.import_module("app.named")
def set_up():
    from app import called
def later():
    from app import unused
set_up()
if typing.TYPE_CHECKING:
    from app import unused
try:
    from app import old
except SyntaxError:
    pass
""",
    "app/core.py": "VALUE = 1\n",
    "app/deep/__init__.py": "",
    "app/deep/inner.py": "from .. import sibling\ndef fail():\n    raise ValueError('on purpose')\n",
    "app/old.py": "print 'Python 2'\n",
    **{f"app/{name}.py": "" for name in ("named", "called", "unused", "sibling")},
}
BASE = {"base/__init__.py": "", "base/used.py": "", "base/other.py": ""}
COMPILED = {
    *(f"app/{name}" for name in "__init__ core named called sibling deep/__init__ deep/inner".split()),
    *("base/__init__", "base/used"),
}


@pytest.fixture
def user(new_user, own_mirror):
    for version in "12":
        make_wheel(
            own_mirror.pypi, "app", version, ["base"], files={**APP, "app/core.py": f"VALUE = {version}\n"}
        )
    make_wheel(own_mirror.pypi, "base", "1", files=BASE)
    return new_user(own_mirror)


def install(user, *more, prefix=".venv"):
    result = user.json("install", *(more or ["app==1"]), "--prefix", prefix, *OPTIONS)
    assert result["warnings"] == []
    return next((user.cwd / prefix).glob("lib/*/site-packages"))


def compiled(site):
    paths = (str(path.relative_to(site)) for path in site.rglob("*.pyc"))
    return {re.sub(r"__pycache__/(\w+)\..*", r"\1", path) for path in paths}


def compiled_at_import(user, module, prefix=".venv"):
    """Python itself says which sources it has had to compile."""
    said = user.execute(user.cwd / prefix / "bin/python", "-B", "-v", "-c", f"import {module}").stderr
    assert re.search(rf"(?m)^import '{module}' ", said)
    return re.findall(r"(?m)^# code object from (\S+\.py)$", said)


def stored(user):
    return {path: path.stat().st_mtime_ns for path in user.home.glob("envd/store/v1/*/bytecode/*/*")}


def test_what_an_import_loads_is_compiled_once(user):
    assert compiled(install(user)) == COMPILED
    before = stored(user)
    assert compiled(install(user, prefix="other")) == COMPILED
    assert before and stored(user) == before
    assert compiled_at_import(user, "app") == compiled_at_import(user, "app", "other") == []


def test_an_edit_counts_at_once_and_only_in_its_prefix(user):
    core, _ = install(user) / "app/core.py", install(user, prefix="other")
    status = core.stat()
    core.write_text("VALUE = 7\n")
    os.utime(core, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert user.execute(".venv/bin/python", "-c", "import app; print(app.core.VALUE)").stdout == "7\n"
    install(user, prefix="third")
    for prefix in ("other", "third"):
        assert user.python("import app; print(app.core.VALUE)", prefix) == "1"
    core.touch()
    user("sync", *OPTIONS)
    assert user.python("import app; print(app.core.VALUE)") == "1"
    assert compiled_at_import(user, "app") == []


def test_a_traceback_names_the_prefixs_file(user):
    install(user)
    site = install(user, prefix="other")
    said = user.execute("other/bin/python", "-c", "import app; app.fail()", status=1).stderr
    assert f'File "{site}/app/deep/inner.py", line 3, in fail\n    raise ValueError' in said


def test_a_write_to_bytecode_stays_in_its_prefix_and_is_no_edit(user):
    site, _ = install(user), install(user, prefix="other")
    for path in site.rglob("*.pyc"):
        path.write_bytes(b"spoilt")
    install(user, prefix="third")
    assert compiled_at_import(user, "app", "other") == compiled_at_import(user, "app", "third") == []
    shutil.rmtree(site / "app/__pycache__")
    assert not user.json("sync", *OPTIONS)["changed"]
    assert "pyc" not in json.dumps(user.json("doctor", *OPTIONS))


def test_no_packages_code_runs_and_none_brings_anothers_bytecode(user, own_mirror, tmp_path):
    mark = f"open({str(tmp_path / 'ran')!r}, 'w')"
    cached = next(install(user, prefix="other").glob("app/__pycache__/core.*")).name
    shutil.rmtree(user.home / "envd/store")
    files = {"meddler.py": mark, "meddler.pth": f"import os; {mark}", "py_compile.py": mark}
    make_wheel(own_mirror.pypi, "meddler", "1", files={**files, f"app/__pycache__/{cached}": "planted"})
    site = install(user, "app==1", "meddler")
    assert not (tmp_path / "ran").exists()
    assert compiled(site) == {*COMPILED, "meddler"} and compiled_at_import(user, "app") == []


def test_bytecode_follows_its_package(user, own_mirror):
    make_wheel(own_mirror.pypi, "extra", "1", files={"extra.py": "import base.other"})
    site = install(user)
    install(user, "app==2", "extra")
    assert compiled(site) == {*COMPILED, "extra", "base/other"}
    assert compiled_at_import(user, "app") == [] and user.python("import app; print(app.core.VALUE)") == "2"
    user("remove", "app", "extra", *OPTIONS)
    assert not compiled(site) and not (site / "app").exists()


def test_nothing_is_written_through_a_linked_cache_folder(user, own_mirror, tmp_path):
    make_wheel(own_mirror.pypi, "extra", "1")
    cache = install(user) / "app/__pycache__"
    shutil.rmtree(cache)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    cache.symlink_to(elsewhere)
    install(user, "extra")
    assert cache.is_symlink() and not list(elsewhere.iterdir())


def test_damaged_bytecode_in_the_store_is_never_used(user):
    def damage():
        for path in stored(user):
            path.write_bytes(path.read_bytes()[:-1] + b"\xff")

    install(user)
    whole = stored(user).keys()
    damage()
    install(user, prefix="other")
    assert compiled_at_import(user, "app", "other") == []
    assert user.json("cache", "verify")["dropped"] == [] and stored(user).keys() == whole
    damage()
    assert user.json("cache", "verify")["dropped"] == [] and not stored(user)


def test_the_store_counts_and_evicts_its_bytecode(user):
    install(user)
    size, with_it = sum(path.stat().st_size for path in stored(user)), user.json("cache")["bytes"]
    for path in stored(user):
        path.unlink()
    assert size and user.json("cache")["bytes"] == with_it - size
    install(user, prefix="other")
    user("cache", "gc", "--max-size", "1")
    assert not stored(user) and compiled_at_import(user, "app", "other") == []


def test_a_python_that_cannot_compile_fails_no_install(user, tmp_path):
    """A copy of the machine's own, whose py_compile is missing."""
    real = shutil.which("python3", path=SYSTEM_PATH)
    stdlib = subprocess.check_output(
        [real, "-c", "import os; print(os.path.dirname(os.__file__))"], text=True
    )
    home = tmp_path / "python"
    shutil.copytree(
        stdlib.strip(),
        home / "lib" / os.path.basename(stdlib.strip()),
        copy_function=os.symlink,
        ignore=shutil.ignore_patterns("py_compile.*", "test"),
    )
    (home / "bin").mkdir()
    assert not compiled(install(user, "app==1", "--python", shutil.copy(real, home / "bin")))
    assert user.python("import app; print(app.core.VALUE)") == "1"
    assert compiled(install(user, prefix="other")) == COMPILED


def test_what_a_project_imports_is_compiled_too(user):
    user.write("requirements.txt", "app==1\n")
    user.write("train.py", "from app import unused\nprint(unused)\n")
    user("install", *OPTIONS)
    assert compiled(next(user.cwd.glob(".venv/lib/*/site-packages"))) == {*COMPILED, "app/unused"}


def test_a_supplied_python_compiles_real_packages(envd):
    site = install(envd, "jinja2", "--python", "3.9")
    assert {"jinja2/environment", "markupsafe/__init__"} <= compiled(site)
    assert compiled_at_import(envd, "jinja2") == []


def test_a_conda_packages_outdated_bytecode_is_replaced(envd, own_mirror, mirror_root):
    """Its sources have another date than their bytecode records, as where a packer has reset the dates."""
    shutil.copytree(mirror_root / "conda", own_mirror.root / "conda", copy_function=os.symlink)
    source = "lib/python3.9/site-packages/dated.py"
    cached = "lib/python3.9/site-packages/__pycache__/dated.cpython-39.pyc"
    index = {
        "name": "dated",
        "version": "1",
        "build": "0",
        "build_number": 0,
        "depends": [],
        "subdir": SUBDIR,
    }
    members = {
        "info/index.json": json.dumps(index).encode(),
        "info/files": f"{source}\n{cached}\n".encode(),
        source: b"pass",
        cached: b"a\r\r\n" + struct.pack("<III", 0, 1234, 4),
    }
    with tarfile.open(own_mirror.root / "conda" / SUBDIR / "dated-1-0.tar.bz2", "w:bz2") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    envd.use(own_mirror)
    install(envd, "conda:dated", "--python", "3.9")
    assert compiled_at_import(envd, "dated") == []
    assert not envd.json("sync", *OPTIONS)["changed"]


@pytest.mark.runs("envd run python -m compileall -q -j 0 .venv/lib")
def test_compileall_adds_the_rest(user):
    site = install(user, "base")
    user("run", "python", "-m", "compileall", "-q", "-j", "0", site / "base")
    assert compiled(site) == {name.removesuffix(".py") for name in BASE}
    assert not user.json("sync", *OPTIONS)["changed"]
