"""`install` skips folders that have not changed, and must still notice every way of losing a file."""

import shutil

import pytest

from support.user import make_wheel, snapshot

FILES = {f"app/{folder}/{name}.h": name for folder in ("a", "a/b", "a/b/c", "d") for name in "xy"}
# Enough to take longer than a tick of the filesystem's clock.
PADDING = {f"zz/{number}.py": "" for number in range(1000)}
INSTALL = ("install", "app", "pip", "--cpu", "--no-daemon")


def delete(app, _):
    (app / "a/b/c/x.h").unlink()


def put_a_folder_there(app, _):
    (app / "a/b/y.h").unlink()
    (app / "a/b/y.h").mkdir()


def link_to_it(app, _):
    (app / "a").rename(app.parent / "moved")
    (app / "a").symlink_to("../moved")


def move_in_an_older_tree(app, older):
    shutil.rmtree(app / "a")
    (older / "app/a").rename(app / "a")


def restore_from_a_backup(app, _):
    prefix = app.parents[3]
    prefix.rename(backup := prefix.with_name("backup"))
    shutil.copytree(backup, prefix, symlinks=True, ignore=lambda at, _: ["x.h"] * at.endswith("/c"))


@pytest.mark.parametrize(
    "lose", [delete, put_a_folder_there, link_to_it, move_in_an_older_tree, restore_from_a_backup]
)
def test_install_restores_a_lost_file(new_user, own_mirror, lose):
    make_wheel(own_mirror.pypi, "pip", "1")
    make_wheel(own_mirror.pypi, "app", "1", files={**FILES, **PADDING})
    user = new_user(own_mirror)
    for name in FILES.keys() - {"app/a/b/c/x.h"}:
        user.write(f"older/{name}", FILES[name])
    user(*INSTALL)
    (app,) = user.cwd.glob(".venv/lib/*/site-packages/app")
    whole = snapshot(app)
    start, end = map(int, (user.cwd / ".venv/.envd/files/filled").read_text().split())
    assert start <= (app / "a/b/c").stat().st_ctime_ns <= end
    assert not user.json(*INSTALL)["changed"]
    lose(app, user.cwd / "older")
    assert user.json(*INSTALL)["changed"]
    assert snapshot(app) == whole and not (app / "a").is_symlink()
    assert not user.json(*INSTALL)["changed"]
