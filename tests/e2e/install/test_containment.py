"""A package reaches nothing outside its prefix, and an environment nothing in the store."""

import io
import json
import subprocess
import tarfile

import pytest

from support.prefix_driver import SITE, Driver
from support.user import make_wheel


@pytest.fixture
def driver(build_dir, tmp_path):
    return Driver(build_dir / "tests/drive_env", tmp_path / "home", tmp_path)


def make_conda(folder, name, members):
    """`members` maps a path to a link's target, or to None for a file."""
    listing = json.dumps({"paths": [{"_path": path} for path in members]}).encode()
    path = folder / f"{name}-1-0.tar.bz2"
    with tarfile.open(path, "w:bz2") as archive:
        for member, target in members.items():
            info = tarfile.TarInfo(member)
            if target:
                info.type, info.linkname = tarfile.SYMTYPE, str(target)
            archive.addfile(info)
        info = tarfile.TarInfo("info/paths.json")
        info.size = len(listing)
        archive.addfile(info, io.BytesIO(listing))
    return path


@pytest.mark.parametrize(
    ("packages", "refusal"),
    [
        ([{"a": "OUTSIDE"}, {"a/x": None}], "leaves the prefix"),
        ([{"a": "b/../.."}, {"a/outside/x": None}], "leaves the prefix"),
        ([{"a": "b", "b": "a"}, {"a/x": None}], "leaves the prefix"),
        ([{"a": "b"}, {"a/c": "OUTSIDE"}, {"b/c/x": None}], "is a folder in"),
        ([{"a": ".envd"}, {"a/lock.json": None}], "envd's own folder"),
        ([{".envd": "OUTSIDE"}], "envd's own folder"),
        ([{"bin": "OUTSIDE"}], "leaves the prefix"),
        ([{"lib": "OUTSIDE"}], None),
        ([{"pyvenv.cfg": "OUTSIDE/x", "a": "OUTSIDE/x"}, {"a": None}], None),
    ],
)
def test_no_link_is_written_through(driver, tmp_path, packages, refusal):
    outside = tmp_path / "outside"
    outside.mkdir()
    paths = [
        make_conda(
            tmp_path, f"p{number}", {k: v and v.replace("OUTSIDE", str(outside)) for k, v in each.items()}
        )
        for number, each in enumerate(packages)
    ]
    done = subprocess.run(driver.command(tmp_path / "prefix", paths), capture_output=True, text=True)
    assert refusal in done.stdout + done.stderr if refusal else done.returncode == 0
    assert (tmp_path / "prefix").exists() == (not refusal)
    assert not list(outside.iterdir())


def test_an_edit_stays_in_its_environment_or_is_undone_in_the_store(driver, tmp_path):
    names = ("a/module.py", "a/header.h", "a/library.so")
    wheel = make_wheel(tmp_path, "a", "1", files=dict.fromkeys(names, "good"))
    for prefix in ("edited", "earlier"):
        driver.install(tmp_path / prefix, [wheel])
    for name in names:
        with (tmp_path / "edited" / SITE / name).open("r+") as file:
            file.write("evil")
    driver.install(tmp_path / "later", [wheel])
    assert {(tmp_path / "earlier" / SITE / name).read_text() for name in names[:2]} == {"good"}
    assert {(tmp_path / "later" / SITE / name).read_text() for name in names} == {"good"}
