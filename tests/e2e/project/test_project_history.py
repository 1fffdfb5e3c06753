"""The dates that a project's git history gives, through drive_documents."""

import datetime
import os
import subprocess

import pytest

from support.documents_driver import driver, write


@pytest.fixture(scope="module")
def drive(build_dir, tmp_path_factory):
    return driver(build_dir, tmp_path_factory.mktemp("home"))


def git(folder, *arguments, **options):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(
        ["git", "-c", "core.fsync=none", *arguments], cwd=folder, env=environment, check=True, **options
    )


def repository(folder, commits):
    """Each commit is a day and a change, as git fast-import takes it."""
    stream = ""
    for number, (day, change) in enumerate(commits):
        seconds = int(datetime.datetime.fromisoformat(f"{day}T12:00+00:00").timestamp())
        stream += f"commit refs/heads/main\nauthor A <a@lab.test> {seconds} +0000\n"
        stream += "committer A <a@lab.test> 1700000000 +0000\ndata 0\n"
        stream += (
            f"{change}\n" if change.startswith("D ") else f"M 644 inline {change}\ndata <<E\n{number}\nE\n"
        )
    folder.mkdir()
    git(folder, "init", "-qb", "main")
    git(folder, "fast-import", "--quiet", input=stream.encode())
    git(folder, "reset", "-q", "--hard")
    return folder


COMMITS = [
    ("2018-01-01", "a.py"),
    ("2019-01-01", "part/deep/b.py"),
    ("2020-01-01", "a.py"),
    ("2021-01-01", "part/c.py"),
    ("2022-01-01", "D a.py"),
    ("2023-01-01", "README.md"),
    ("2023-02-01", "part/notes.md"),
]


def history(median, latest, shallow=False):
    return {"median": median, "latest": latest, "shallow": shallow}


def test_history_counts_commits_to_python_below_the_root(drive, tmp_path):
    top = repository(tmp_path / "top", COMMITS)
    assert drive(top)["history"] == history("2020-01-01", "2022-01-01")
    assert drive(top / "part/deep")["history"] == history("2019-01-01", "2019-01-01")
    assert drive(write(top / "untracked", {"a.py": ""}))["history"] == history(None, None)
    assert drive(write(tmp_path / "plain", {"a.py": ""}))["history"] == history(None, None)
    (top / ".git/index").unlink()
    assert drive(top)["history"] == history("2020-01-01", "2022-01-01")


def test_history_of_shallow_and_partial_clones(drive, tmp_path):
    top = repository(tmp_path / "top", COMMITS)
    git(top, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--depth=4", top.as_uri(), "shallow")
    git(tmp_path, "clone", "-q", "--filter=blob:none", top.as_uri(), "partial")
    git(tmp_path, "clone", "-q", "--filter=tree:0", top.as_uri(), "treeless")
    before = sorted(tmp_path.rglob("*"))
    assert drive(tmp_path / "shallow")["history"] == history(None, "2022-01-01", shallow=True)
    assert drive(tmp_path / "partial")["history"] == history("2020-01-01", "2022-01-01")
    assert drive(tmp_path / "treeless")["history"] == history(None, None)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_long_history_is_sampled_evenly(drive, tmp_path):
    days = [datetime.date(2005, 1, 1) + datetime.timedelta(number) for number in range(2501)]
    found = drive(repository(tmp_path / "top", [(day, "a.py") for day in days]))["history"]
    assert found["latest"] == str(days[-1])
    assert str(days[1247]) <= found["median"] <= str(days[1253])
