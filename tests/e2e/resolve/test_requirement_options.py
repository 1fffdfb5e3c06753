"""What a requirements file says besides its requirements: hashes, formats and variables."""

import hashlib
import http.server
import json
import threading
from pathlib import Path

import pytest

from support.repositories import Repository
from support.small_projects import TOOL
from support.user import make_sdist, make_wheel, versions

TOKEN = "s3cr3t-t0k3n-4711"


@pytest.fixture
def user(new_user, own_mirror):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none")


def hashed(line, path):
    return f"{line} --hash=sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}\n"


@pytest.mark.parametrize("command", [("install", "-r", "requirements.txt"), ("install",)])
def test_required_hashes_cover_dependencies(user, own_mirror, command):
    top = hashed("top==1", make_wheel(own_mirror.pypi, "top", "1", ["below"]))
    below = hashed("below==1", make_wheel(own_mirror.pypi, "below", "1"))
    make_wheel(own_mirror.pypi, "below", "2")
    make_wheel(own_mirror.pypi, "pip", "24")
    user.write("requirements.txt", "--require-hashes\n" + top)
    cause = user.cause(*command, status=1)
    assert cause["code"] == "hash-missing"
    assert "below==2" in cause["message"]
    assert not (user.cwd / ".venv").exists()
    user.write("requirements.txt", "--require-hashes\n" + top + below)
    assert versions(user.json(*command)) == {"top": "1", "below": "1"}
    assert not list(user.cwd.glob(".venv/lib/*/site-packages/pip-24*"))


def test_required_hashes_hold_for_what_is_installed_already_and_for_one_command(user, own_mirror):
    make_wheel(own_mirror.pypi, "a", "1")
    user.write("r.txt", "a==1\n")
    user("install", "-r", "r.txt")
    user.write("r.txt", "--require-hashes\na==1\n")
    assert user.cause("install", "-r", "r.txt", status=1)["code"] == "hash-missing"
    user.write("r.txt", "--require-hashes\n" + hashed("a==1", own_mirror.pypi / "a-1-py3-none-any.whl"))
    user("install", "-r", "r.txt")
    make_wheel(own_mirror.pypi, "b", "1")
    assert versions(user.json("install", "b")) == {"a": "1", "b": "1"}


def test_an_unhashed_sdist_is_not_run(user, own_mirror):
    make_sdist(own_mirror.pypi, "a", "1", files={"PKG-INFO": "Name: a\nVersion: 1\n", "setup.py": "1 / 0"})
    user.write("r.txt", "--require-hashes\na==1\n")
    assert user.cause("resolve", "-r", "r.txt", status=1)["code"] == "hash-missing"


def test_an_optional_import_needs_no_hash(user, own_mirror):
    make_wheel(own_mirror.pypi, "tqdm", "1")
    user.write(
        "requirements.txt", "--require-hashes\n" + hashed("a==1", make_wheel(own_mirror.pypi, "a", "1"))
    )
    user.write("README.md", "    pip install tqdm\n")
    user.write("train.py", "import a\n")
    assert versions(user.json("resolve")) == {"a": "1"}


def test_a_commit_or_a_url_may_name_its_own_content(user, own_mirror):
    commit = Repository(own_mirror.root / "git" / "tool").commit(TOOL)
    wheel = make_wheel(user.cwd, "a", "1")
    sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
    git = f"tool @ git+{own_mirror.url}/git/tool"
    for line, status in [
        (f"{git}@{commit}", 0),
        (f"{git}@main", 1),
        (f"a @ {wheel.as_uri()}#sha256={sha256}", 0),
        (f"a @ {wheel.as_uri()}", 1),
    ]:
        user.write("r.txt", f"--require-hashes\n{line}\n")
        user("resolve", "-r", "r.txt", status=status)


@pytest.mark.parametrize("command", [("resolve", "-r", "pyproject.toml"), ("resolve", "--era", "none")])
def test_uv_settings_that_choose_files(user, own_mirror, command):
    files = [make_wheel(own_mirror.pypi, "a", version) for version in ("1", "2", "4a1")]
    files.append(make_sdist(own_mirror.pypi, "a", "3"))
    dates = {file.name: f"202{number}-01-01T00:00:00Z" for number, file in enumerate(files)}
    (own_mirror.root / "uploaded.json").write_text(json.dumps(dates))
    project = '[project]\nname = "p"\nversion = "1"\ndependencies = ["a"]\n[tool.uv]\npackage = false\n'
    for setting, version in [
        ("no-build = true", "2"),
        ('no-build-package = ["A"]', "2"),
        ('prerelease = "allow"', "4a1"),
        ('exclude-newer = "2020-06-01T00:00:00Z"', "1"),
    ]:
        user.write("pyproject.toml", project + setting)
        assert versions(user.json(*command))["a"] == version
    user.write("pyproject.toml", project + 'no-build = true\nresolution = "lowest"')
    assert any("uv's resolution" in each["message"] for each in user.json(*command)["warnings"])


@pytest.fixture
def guarded(tmp_path):
    """Serves a folder's files under any path, to requests that have the token in path or query."""
    folder = tmp_path / "guarded"
    folder.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            server.asked.append(path)
            return str(folder / Path(path.split("?")[0]).name if TOKEN in path else folder / "absent")

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.asked = folder, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def files_with_token(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if not path.is_symlink() and TOKEN.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("a @ URL/${SECRET}/WHEEL", TOKEN),
        ("URL/WHEEL?key=${SECRET}", TOKEN),
        ("a @ URL/WHEEL?x=1&token=${SECRET}", TOKEN),
        ("a @ ${SECRET}/WHEEL ; os_name == 'posix'", f"URL/{TOKEN}"),
        ("${SECRET}", f"URL/WHEEL?key={TOKEN}"),
    ],
)
def test_a_variable_in_a_url_is_stored_as_a_variable(user, new_user, own_mirror, guarded, line, value):
    wheel = make_wheel(guarded.folder, "a", "1")
    line, value = (text.replace("URL", guarded.url).replace("WHEEL", wheel.name) for text in (line, value))
    user.env["SECRET"] = value
    user.write("requirements.txt", line + "\n")
    for command in (("install", "-r", "requirements.txt"), ("install",), ("bundle",), ("list",)):
        assert TOKEN not in user(*command, "--json").stdout
    user("export", "-o", "pylock.toml")
    user("export", "-o", "pins.txt")
    assert "${SECRET}" in (user.cwd / "envd.lock").read_text()
    assert files_with_token(user.cwd) == []

    colleague = new_user(own_mirror)
    sync = ("sync", "--lock", user.cwd / "envd.lock")
    assert "${SECRET}, which is not set" in colleague.cause(*sync, status=2)["message"]
    colleague.env["SECRET"] = value
    colleague(*sync)
    assert colleague.python("import a; print(a.VERSION)") == "1"
    new_user()("sync", "--offline", "--bundle", user.cwd / "envd.bundle")

    wheel.unlink()
    failed = new_user(own_mirror, SECRET=value)(*sync, status=3)
    assert "no such file on the server" in failed.stderr
    assert TOKEN not in failed.stderr


@pytest.mark.parametrize(("line", "value"), [("URL/${SECRET}", TOKEN), ("${SECRET}", f"URL/{TOKEN}")])
def test_a_variable_in_a_git_url(user, new_user, own_mirror, line, value):
    repository = Repository(own_mirror.root / "git" / TOKEN)
    first = repository.commit(TOOL)
    repository.git("tag", "v1")
    second = repository.commit({"README": ""})
    line, value = (text.replace("URL", f"{own_mirror.url}/git") for text in (line, value))
    user.write("r.txt", f"tool @ git+{line}@${{REF}}\n")
    for ref, commit in [("v1", first), ("main", second)]:
        user.env.update(SECRET=value, REF=ref)
        user("install", "-r", "r.txt")
        assert commit in (user.cwd / "envd.lock").read_text()
    assert files_with_token(user.cwd) == []
    new_user(own_mirror, SECRET=value)("sync", "--lock", user.cwd / "envd.lock")


@pytest.mark.parametrize("command", [("install", "-r", "requirements.txt"), ("install",)])
def test_a_variable_that_holds_a_version_is_followed(user, guarded, command):
    user.write("requirements.txt", f"a @ {guarded.url}/{TOKEN}/a-${{VERSION}}-py3-none-any.whl\n")
    for version in ("1", "2"):
        make_wheel(guarded.folder, "a", version)
        user.env["VERSION"] = version
        user(*command)
        assert user.python("import a; print(a.VERSION)") == version


def test_a_variable_that_holds_a_folder_or_an_owner_is_followed(user, own_mirror):
    url = own_mirror.url
    user.write("r.txt", f"a @ {url}/${{WHOSE}}/a-1-py3-none-any.whl\ntool @ git+{url}/git/${{WHOSE}}@main\n")
    commits = {}
    for whose in ("ours", "theirs"):
        make_wheel(own_mirror.root / whose, "a", "1", files={"a.py": f"WHOSE = '{whose}'"})
        commits[whose] = Repository(own_mirror.root / "git" / whose).commit({**TOOL, "OWNER": whose})
    for whose in ("ours", "theirs", "ours"):
        user.env["WHOSE"] = whose
        user("install", "-r", "r.txt")
        assert user.python("import a; print(a.WHOSE)") == whose
        assert commits[whose] in (user.cwd / "envd.lock").read_text()
    assert not user.json("install", "-r", "r.txt", "--offline")["changed"]


def test_a_package_cannot_ask_for_a_variables_value(user, new_user, own_mirror, guarded):
    inner = make_wheel(guarded.folder, "inner", "1")
    outer = make_wheel(user.cwd, "outer", "1", [f"inner @ {guarded.url}/{TOKEN}/${{OTHER}}/{inner.name}"])
    user.env["OTHER"] = "not-for-packages"
    user("install", outer)
    new_user(own_mirror, OTHER="not-for-packages")("sync", "--lock", user.cwd / "envd.lock")
    assert guarded.asked
    assert not [path for path in guarded.asked if "not-for-packages" in path]
