"""`doctor --fix`, what pip has changed in a prefix, and the hint that `envd run` gives on a terminal."""

import os
import pty
import shlex
import signal
import subprocess

import pytest

from support.fake_torch import PipVenv, torch_files
from support.user import A5000, make_wheel, snapshot, versions

FAILING = "import numpy\nprint('before')\nnumpy.float\n"


@pytest.fixture
def user(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "torch", "1.13.1", tag="py3-none-linux_x86_64", files=torch_files())
    make_wheel(own_mirror.pypi, "numpy", "2.0.0")
    for version in ("1", "2"):
        make_wheel(own_mirror.pypi, "tool", version)
    make_wheel(own_mirror.pypi, "addon", "1", ["torch>=1"])
    make_wheel(own_mirror.pypi, "addon", "2", ["torch>=2"])
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")


def on_terminal(user, *arguments, typed=""):
    """The exit status and all that was shown."""
    ours, theirs = pty.openpty()
    process = user.start(user.binary, *arguments, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, typed.encode())
    shown = subprocess.run(["cat"], stdin=ours, capture_output=True, text=True, timeout=60).stdout
    os.close(ours)
    return process.wait(), shown


def test_an_envd_prefix_is_mended_and_checked_again(user):
    user("install", "torch==1.13.1", "tool", "--prefix", "my env", *A5000)
    (site,) = user.cwd.glob("my env/lib/*/site-packages")
    original = (site / "tool.py").read_text()
    (site / "tool.py").write_text("broken")
    assert user.cause("doctor", "--prefix", "my env", status=1)["code"] == "files-changed"
    result = user.json("doctor", "--fix", "--prefix", "my env", *A5000)
    assert [fix["ok"] for fix in result["fixes"]] == [True]
    assert (site / "tool.py").read_text() == original
    assert user.json("doctor", "--fix", "--prefix", "my env")["fixes"] == []


def test_a_remedy_that_fails_is_reported_with_the_finding(user, own_mirror):
    user("install", "torch==1.13.1", *A5000)
    next(own_mirror.pypi.glob("addon-1*")).unlink()
    pip = (user.cwd / ".venv/bin/python", "-m", "pip", "install", "--no-deps", "--no-index")
    user.execute(*pip, "--find-links", own_mirror.pypi, "addon")
    result = user.json("doctor", "--fix", "--refresh", *A5000, status=1)
    assert [fix["ok"] for fix in result["fixes"]] == [False] and result["fixes"][0]["error"]
    assert result["causes"][0]["code"] == "version-conflict"
    make_wheel(own_mirror.pypi, "addon", "1", ["torch>=1"])
    assert [fix["ok"] for fix in user.json("doctor", "--fix", "--refresh", *A5000)["fixes"]] == [True]
    assert versions(user.json("list"))["addon"] == "1"
    user.execute(*pip, next(own_mirror.pypi.glob("addon-2*")))
    # That one came from a file, so the index's package of its name may be a stranger's.
    assert user.json("doctor", "--fix", *A5000, status=1)["fixes"] == []


@pytest.fixture
def venv(user):
    venv = PipVenv(user)
    venv.add_torch()
    venv.add("addon", "2", requires=["torch>=2"])
    venv.add("tool", "1")
    venv.add("private", "1")
    (venv.site / "private-1.dist-info/direct_url.json").write_text('{"url": "file:///gone"}')
    return venv


def test_a_venv_gets_a_mended_copy_and_stays_as_it_is(user, venv):
    before = snapshot(venv.prefix)
    offer = user.json("doctor", "--fix", *A5000, status=1)
    assert offer["fixes"] == [] and not (user.cwd / ".venv-envd").exists()
    result = user.json(*shlex.split(offer["copy"]["command"])[1:])
    assert result["environment"]["prefix"] == str(user.cwd / ".venv-envd")
    assert result["not_copied"] == ["private"]
    installed = versions(user.json("list", "--prefix", ".venv-envd"))
    assert (installed["torch"], installed["addon"], installed["tool"]) == ("1.13.1", "1", "1")
    assert snapshot(venv.prefix) == before and not (user.cwd / "envd.lock").exists()
    for taken in (".venv-envd", ".venv/inside"):
        assert "cannot be made" in user.cause("doctor", "--fix", "--copy", taken, status=2)["message"]


@pytest.mark.usefixtures("venv")
@pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("\n", 1)])
def test_a_terminal_is_asked_about_the_copy(user, answer, status):
    ended, shown = on_terminal(user, "doctor", "--fix", *A5000, typed=answer)
    assert "Make a mended copy" in shown
    assert (ended, (user.cwd / ".venv-envd").exists()) == (status, status == 0)


def test_what_pip_has_changed_is_seen(user, own_mirror):
    make_wheel(own_mirror.pypi, "again", "1")
    make_wheel(own_mirror.pypi, "extra", "3")
    user("install", "numpy==2.0.0", "tool==1", "again", "--cpu")
    assert user.json("list")["outside_changes"] == []
    pip = (user.cwd / ".venv/bin/python", "-m", "pip")
    offline = ("--no-index", "--find-links", own_mirror.pypi)
    user.execute(*pip, "install", *offline, "--force-reinstall", "tool==2", "extra", "again")
    user.execute(*pip, "uninstall", "--yes", "numpy")
    for command in ("list", "doctor"):
        assert user.json(command)["outside_changes"] == [
            {"name": "again", "from": "1", "to": "1"},
            {"name": "extra", "from": None, "to": "3"},
            {"name": "numpy", "from": "2.0.0", "to": None},
            {"name": "tool", "from": "1", "to": "2"},
        ]
        assert "tool 1 was replaced by 2" in user(command).stderr
    assert len(user.json("sync", "--cpu")["outside_changes"]) == 4
    assert "extra 3 was added" in user("sync", "--cpu").stderr
    assert [change["name"] for change in user.json("list")["outside_changes"]] == ["extra"]


@pytest.fixture
def installed(user):
    user("install", "numpy==2.0.0", "--cpu")
    return user


def test_run_adds_one_line_to_a_known_error_on_a_terminal(installed):
    status, shown = on_terminal(installed, "run", "python", "-c", FAILING)
    *rest, hint = shown.splitlines()
    assert (status, rest[0]) == (1, "before") and rest[-1].startswith("AttributeError")
    assert hint == "envd: the code uses numpy.float, which numpy 1.24 removed. Try: envd install 'numpy<1.24'"
    assert "envd:" in on_terminal(installed, "run", "sh", "-c", f"python -c {shlex.quote(FAILING)}")[1]
    assert "envd:" not in installed("run", "python", "-c", FAILING, status=1).stderr
    assert "envd:" not in on_terminal(installed, "run", "--quiet", "python", "-c", FAILING)[1]


@pytest.mark.parametrize(
    ("code", "status"),
    [("{}['key']", 1), ("raise SystemExit(7)", 7), ("import os; os.kill(os.getpid(), 15)", -signal.SIGTERM)],
)
def test_run_adds_nothing_to_other_endings(installed, code, status):
    ended, shown = on_terminal(installed, "run", "python", "-c", code)
    assert (ended, "envd:" in shown) == (status, False)


@pytest.mark.parametrize("path", [None, "mine"])
def test_the_program_sees_the_same_on_a_terminal(installed, path):
    installed.write("mine/sitecustomize.py", "print('my own')\n")
    installed.env.update({"PYTHONPATH": path} if path else {})
    code = "import os, sys; print(os.getppid(), sys.path, sorted(os.environ.items()), sys.excepthook)"
    piped = installed("run", "python", "-c", code).stdout
    assert on_terminal(installed, "run", "python", "-c", code) == (0, piped)
    assert ("my own" in piped) == bool(path)
    same = "import os; assert os.ttyname(0) == os.ttyname(1) == os.ttyname(2)"
    assert on_terminal(installed, "run", "python", "-c", same)[0] == 0
