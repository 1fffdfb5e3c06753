"""The maintainers' command that compares releases, on small packages of our own and on two real releases."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from support.dated_packages import Index

ROOT = Path(__file__).resolve().parents[3]
PYTHON = "{}.{}".format(*sys.version_info)


class Maintainer:
    """Has matrices of its own, and a work folder in which the tests' Python stands in for conda-forge's."""

    def __init__(self, folder, mirror):
        self.folder, self.mirror = folder, mirror
        python = folder / f"work/python-{PYTHON}/bin/python"
        python.parent.mkdir(parents=True)
        python.symlink_to(Path(sys.executable).resolve())
        self.write("release_dates", [{"package": "python", "version": PYTHON, "date": "2000-01-01"}])
        self.write("packages", {"kit": {"top": "kit"}})

    def write(self, name, content):
        (self.folder / f"{name}.json").write_text(json.dumps(content))

    def text(self, name):
        return (self.folder / f"{name}.json").read_text()

    def run(self, *arguments, status=0):
        places = (f"--matrices={self.folder}", f"--work={self.folder}/work")
        command = [sys.executable, "-Bm", "tools.compare_releases", *arguments, *places]
        variables = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
        variables |= {"UV_DEFAULT_INDEX": f"{self.mirror.url}/simple", "UV_NO_CONFIG": "1"}
        variables = {name: value for name, value in variables.items() if not name.startswith("PIP_")}
        variables |= {"PIP_INDEX_URL": f"{self.mirror.url}/simple", "PIP_CONFIG_FILE": os.devnull}
        command.append(f"--packages={self.folder}/packages.json")
        result = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    def gone(self):
        return {row["name"]: row["gone"] for row in json.loads(self.text("used_names"))}

    def aliases(self):
        return {row["name"]: row["aliases"] for row in json.loads(self.text("bridges_found"))}


@pytest.fixture
def maintainer(own_mirror, tmp_path):
    return Maintainer(tmp_path, own_mirror)


@pytest.fixture
def release(own_mirror, tmp_path):
    """Publishes kit X.Y.Z on the day 201X-0(Y+1)-1Z, with `code` as its __init__.py."""
    index = Index(own_mirror, tmp_path)

    def publish(version, code, **modules):
        major, minor, patch = map(int, version.split("."))
        files = {f"kit/{name}.py": textwrap.dedent(text) for name, text in modules.items()}
        files["kit/__init__.py"] = f"__version__ = '{version}'\n{textwrap.dedent(code)}"
        index.files("kit", version, f"201{major}-0{minor + 1}-1{patch}", files)

    return publish


def functions(*names):
    return "".join(f"def {name}(): pass\n" for name in names)


def test_a_removed_name_gets_the_version_that_removed_it(maintainer, release):
    hidden = """
        def __getattr__(name):
            if name == "hidden":
                return lambda: None
            raise AttributeError(name)
        def stubbed():
            raise RuntimeError("use something else")
        def raise_error():
            raise OSError()
        class Retired:
            def __init__(self):
                raise RuntimeError("use something else")
        class Abstract(Retired):
            def __init__(self):
                raise NotImplementedError()
            def method(self): pass
    """
    first = functions("hidden", "stubbed", "raise_error", "returns", "_private") + "from os import getcwd\n"
    first += "class Retired: pass\nclass Abstract: pass\n"
    other = "from os import getcwd\n__all__ = ['offered']\n" + functions("offered", "helper")
    release("1.0.0", first, old=functions("one", "two"), optional=functions("one"), other=other, tests="")
    release("1.1.0", hidden, optional="import not_installed", other="")
    release(
        "1.2.0", functions("returns", "raise_error", "Abstract"), optional="import not_installed", other=""
    )

    output = maintainer.run("kit", "1.2", "1.0", "1.1")

    first_to_go = dict.fromkeys(["kit.old", "kit.other.offered", "kit.stubbed", "kit.Retired"], "1.1")
    assert maintainer.gone() == {**first_to_go, "kit.hidden": "1.2"}
    assert "kit.Abstract" not in output and "kit.raise_error" not in output
    assert "kit.returns is not in 1.1.0 but is in 1.2.0, and gets no row" in output
    assert maintainer.aliases() == {}


def test_only_what_was_the_same_thing_becomes_an_alias(maintainer, release):
    kept = """
        import enum
        class Filter(enum.IntEnum):
            SHARP = 1
            SOFT = 2
        SHARP = BOLD = 1
        inf, half = float("inf"), float("0.5")
        def total(): pass
    """
    removed = """
        import math
        def brief(): pass
        def wrapper(): return total()
        old_total, old_brief, real = total, brief, float
        CRISP, BLURRED, ONE = Filter.SHARP, Filter.SOFT, 1
        Inf, ratio = float("inf"), float("0.5")
    """
    maintainer.write("packages", {"kit": {"top": "kit", "borrowed": [r"kit\.(real|math)"]}})
    release("1.0.0", kept + removed, moved=functions("one"), split=functions("one", "two"))
    for version in ("1.1.0", "1.1.3"):
        release(
            version, kept + "\n        def brief(): pass", _moved=functions("one"), _split=functions("one")
        )
    release("2.0.0", kept, _moved=functions("one"), _split=functions("one"))

    maintainer.run("kit", "1.0", "1.1", "2.0")

    (row,) = json.loads(maintainer.text("bridges_found"))
    assert row.pop("aliases") == {
        "kit.moved": "kit._moved",
        "kit:old_total": "kit:total",
        "kit:real": "builtins:float",
        "kit:math": "math",
        "kit:CRISP": "kit:SHARP",
        "kit:BLURRED": "kit:Filter.SOFT",
        "kit:Inf": "kit:inf",
    }
    assert row == {
        "name": "kit-1.1-aliases",
        "package": "kit",
        "versions": ">=1.1",
        "date": "2011-02-10",
        "summary": "kit.Inf, kit.math, kit.real and 4 other old names",
        "source": "kit 1.0.0 and 1.1.3",
        "confidence": "measured",
    }
    assert {"kit.ONE", "kit.ratio", "kit.wrapper", "kit.old_brief", "kit.split"} <= maintainer.gone().keys()


def test_rows_written_by_hand_win_unless_recalled(maintainer, release):
    release("1.0.0", functions("total", "stays") + "recalled = read = bridged = total")
    release("1.1.0", functions("total", "stays"))
    rows = [
        {"name": f"kit.{name}", "package": "kit", "gone": "1.0", "source": "someone", "confidence": how}
        for name, how in {"recalled": "recalled", "read": "read", "stays": "recalled"}.items()
    ]
    maintainer.write("used_names", [*rows, {"name": "other.name", "package": "other", "gone": "3"}])
    maintainer.write("bridges", [{"name": "by-hand", "package": "kit", "uses": ["kit.bridged"]}])
    found = [
        {"name": name, "package": name.partition("-")[0], "versions": versions, "aliases": {"a": "b"}}
        for name, versions in {
            "other-1.1": ">=1.1",
            "kit-stale": ">=1.1",
            "kit-not-compared": ">=3.0",
        }.items()
    ]
    maintainer.write("bridges_found", found)

    output = maintainer.run("kit", "1.0", "1.1")

    assert list(maintainer.gone().items()) == [
        ("kit.recalled", "1.1"),
        ("kit.read", "1.0"),
        ("kit.stays", "1.0"),
        ("kit.bridged", "1.1"),
        ("other.name", "3"),
    ]
    assert "kit.read went in 1.1; its row says 1.0, and stands" in output
    assert "kit.stays is still in 1.1.0; its row says 1.0, and stands" in output
    assert maintainer.aliases() == {
        "kit-1.1-aliases": {"kit:read": "kit:total", "kit:recalled": "kit:total"},
        "kit-not-compared": {"a": "b"},
        "other-1.1": {"a": "b"},
    }
    before = maintainer.text("used_names"), maintainer.text("bridges_found")
    for listing in maintainer.folder.glob("work/*.json"):
        listing.unlink()
    maintainer.run("kit", "1.0", "1.1")
    assert (maintainer.text("used_names"), maintainer.text("bridges_found")) == before


@pytest.mark.parametrize("last", ["1.2", "2.0"])
def test_no_version_is_guessed_across_a_release_that_was_left_out(maintainer, release, last):
    release("1.0.0", functions("old"))
    for version in ("1.1.0", "1.2.0", "2.0.0"):
        release(version, "")

    assert f"kit.old went after 1.0.0 and by {last}.0" in maintainer.run("kit", "1.0", last)
    assert maintainer.gone() == {}


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["unknown", "1.0", "1.1"], "has no entry for 'unknown'"),
        (["kit", "1.0"], "at least two versions"),
        (["kit", "1.0", "latest"], "'latest' is not a version"),
        (["kit", "1.0", "1.7"], "the index has no wheel of kit==1.7.*"),
        (["kit", "1.0", "1.1"], "cannot import kit: ModuleNotFoundError: No module named 'not_installed'"),
        (["python", f"2.6={sys.executable}", "2.7"], "not 2.6"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(maintainer, release, arguments, message):
    maintainer.write("packages", {"kit": {"top": "kit"}, "python": {"unlisted": ["(?!json$).*"]}})
    release("1.0.0", functions("old"))
    release("1.1.0", "import not_installed")

    assert message in maintainer.run(*arguments, status=1)
    assert not (maintainer.folder / "used_names.json").exists()


def test_two_real_releases(real_mirror, tmp_path):

    maintainer = Maintainer(tmp_path, real_mirror)
    maintainer.write("packages", {"pyjwt": {"top": "jwt", "unwanted": [r"jwt\.(exceptions|compat)"]}})

    maintainer.run("pyjwt", "1.7", "2.0")

    names = ("ExpiredSignature", "InvalidAudience", "InvalidIssuer")
    assert maintainer.aliases() == {
        "pyjwt-2.0-aliases": {f"jwt:{name}": f"jwt:{name}Error" for name in names}
    }
    gone = maintainer.gone()
    assert gone["jwt.contrib"] == gone["jwt.ExpiredSignature"] == "2.0"
    assert not {"jwt.contrib.algorithms", "jwt.encode"} & gone.keys()


def test_files_are_read_for_a_library_that_is_not_imported(maintainer, release):
    settings = {"top": "kit", "read_since": "1.0", "added": [r"kit\.late"], "callables": {"kit.run": "kit"}}
    maintainer.write("packages", {"kit": settings})
    maintainer.write(
        "used_names", [{"name": "kit.old", "package": "kit", "gone": "1.2", "confidence": "recalled"}]
    )
    table = "_gone = {'warns': ('soon', len), 'refuses': ('gone', None)}\n__getattr__ = make(_gone)\n"
    names = functions("old", "returns", "warns", "refuses")
    release("1.0.0", f"{names}def run(gpus, size): pass\n", hidden=functions("served"), dropped="")
    release(
        "1.1.0", f"{table}{functions('late')}def run(size): pass\n", hidden="def __getattr__(name): pass\n"
    )
    release("1.2.0", table + functions("late", "returns"), hidden="def __getattr__(name): pass\n")
    maintainer.run("kit")
    rows = json.loads(maintainer.text("used_names"))
    assert {row["name"]: (row.get("first"), row.get("gone")) for row in rows} == {
        "kit.old": (None, "1.1"),
        "kit.refuses": (None, "1.1"),
        "kit.dropped": (None, "1.1"),
        "kit.run()=gpus": (None, "1.1"),
        "kit.run": (None, "1.2"),
        "kit.late": ("1.1", None),
    }
