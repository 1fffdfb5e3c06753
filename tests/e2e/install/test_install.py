"""Installing real packages, and changing the environment afterwards."""

import json
import subprocess
import sys

import pytest

from mirrorlib import Behaviour, Mirror
from support.user import installed_files, make_sdist, make_wheel, snapshot, versions

REQUESTS = {"requests", "certifi", "charset-normalizer", "idna", "urllib3"}


def test_gives_the_files_that_pip_gives(envd, real_mirror, tmp_path):
    wanted = ["requests[socks]", "jinja2", "docutils"]
    assert set(versions(envd.json("install", *wanted))) == REQUESTS | {
        "pysocks",
        "jinja2",
        "markupsafe",
        "docutils",
    }
    assert envd("run", "pip", "check").stdout == "No broken requirements found.\n"
    envd("install", "six", "--prefix", "by-pip", "--lock", "other.lock")
    envd("remove", "six", "--prefix", "by-pip", "--lock", "other.lock")
    envd("run", "--prefix", "by-pip", "pip", "install", "-i", f"{real_mirror.url}/simple", *wanted)
    assert installed_files(envd.cwd / ".venv") == installed_files(envd.cwd / "by-pip")


def test_request_grows_changes_shrinks_and_rolls_back(envd):
    assert versions(envd.json("install", "six==1.16.0")) == {"six": "1.16.0"}
    assert set(versions(envd.json("install", "requests"))) == REQUESTS | {"six"}
    assert envd.json("why", "idna")["needed_by"] == ["requests 2.32.5"]
    assert versions(envd.json("install", "six"))["six"] == "1.16.0"
    assert versions(envd.json("install", "--upgrade", "six"))["six"] == "1.17.0"
    assert versions(envd.json("remove", "requests")) == {"six": "1.17.0"}
    assert envd.python("import importlib.util as u; print(u.find_spec('idna'))") == "None"
    assert set(versions(envd.json("rollback"))) == REQUESTS | {"six"}
    assert envd.python("import requests, six; print(six.__version__)") == "1.17.0"
    assert envd.json("list")["packages"] == envd.json("sync")["packages"]


def test_nothing_to_do_asks_no_source(new_user, mirror_root):
    with Mirror(mirror_root) as mirror:
        user = new_user(mirror)
        assert user.json("install", "requests")["changed"]
        mirror.requests.clear()
        assert not user.json("install", "requests")["changed"]
        assert user.json("install", "requests", "--prefix", "second")["changed"]
        assert mirror.requests == []
    assert user.json("install", "requests", "--prefix", "third", "--offline")["changed"]


def test_supplies_a_python_that_the_machine_lacks(envd):
    result = envd.json("install", "markupsafe", "--python", "3.9", "--prefix", "an env")
    assert {"name": "python", "version": "3.9.23", "kind": "native"}.items() <= next(
        p for p in result["packages"] if p["name"] == "python"
    ).items()
    envd.write("../home/.local/lib/python3.9/site-packages/markupsafe.py", "raise SystemExit('shadowed')")
    code = "import ssl, sqlite3, sys, markupsafe._speedups; print(sys.version_info[:2])"
    assert envd.python(code, "an env") == "(3, 9)"
    assert envd("run", "--prefix", "an env", "pip", "check").stdout == "No broken requirements found.\n"


def test_prefers_another_python_to_an_old_source(new_user, real_mirror, tmp_path):
    links = tmp_path / "links"
    make_wheel(links, "legacy", "1.0", tag="cp39-cp39-manylinux1_x86_64")
    make_sdist(links, "legacy", "1.0")
    make_sdist(links, "legacy", "0.9")
    result = new_user(real_mirror).json("resolve", "legacy", "-f", links)
    found = {p["name"]: (p["version"], p["built"]) for p in result["packages"]}
    assert (found["legacy"], found["python"]) == (("1.0", False), ("3.9.23", False))


def test_sdists_are_built_once(envd):
    wanted = ["docopt", "mdurl", "markupsafe", "--no-binary", "markupsafe"]
    assert envd("install", *wanted).stderr.count("building ") == 3
    assert "building" not in envd("install", *wanted, "--prefix", "second").stderr
    code = "import docopt, mdurl, markupsafe._speedups as s; print(s._escape_inner('<'))"
    assert envd.python(code, "second") == "&lt;"
    assert "flit-core" not in versions(envd.json("list"))


def test_what_a_build_reveals_is_installed_too(envd):
    envd.write("tool/tool.py", "import six")
    setup = "from setuptools import setup\n"
    setup += "setup(name='tool', version='2' + '.0', install_requires=['si' + 'x<1.17'])"
    envd.write("tool/setup.py", setup)
    assert versions(envd.json("install", "./tool")) == {"tool": "2.0", "six": "1.16.0"}
    assert not envd.json("install", "./tool")["changed"]
    envd.write("tool/tool.py", "ANSWER = 42")
    envd("install")
    assert envd.python("import tool; print(tool.ANSWER)") == "42"
    assert sorted(snapshot(envd.cwd / "tool")) == ["setup.py", "tool.py"]


@pytest.mark.parametrize(
    "behaviour",
    [
        Behaviour(tls=True, redirect_files=True),
        Behaviour(html_only=True, no_metadata=True, no_etag=True, missing_403=True),
        Behaviour(no_metadata=True, no_hashes=True, ignore_range=True),
        Behaviour(cut_after=3000, busy_first=1, retry_after="0"),
        Behaviour(auth="ada:s3cret"),
    ],
    ids=["tls-redirect", "html", "hashless", "flaky", "password"],
)
def test_one_lock_through_any_mirror(new_user, real_mirror, mirror_root, behaviour):
    first = new_user(real_mirror)
    first("install", "requests")
    with Mirror(mirror_root, behaviour) as mirror:
        solver, syncer = new_user(mirror), new_user(mirror)
        for user in (solver, syncer):
            user.env["ENVD_CA_BUNDLE"] = str(mirror.ca_file or "")
            if behaviour.auth:
                user.env["ENVD_INDEX_URL"] = user.env["ENVD_INDEX_URL"].replace("//", f"//{behaviour.auth}@")
        solver("install", "requests")
        syncer("sync", "--lock", first.cwd / "envd.lock")
    lock = (first.cwd / "envd.lock").read_text()
    assert (solver.cwd / "envd.lock").read_text() == lock
    assert "127.0.0.1" not in lock
    assert portable(syncer) == portable(first)


def portable(user):
    """The prefix's files, less its own path and what depends on it."""
    prefix = user.cwd / ".venv"
    return {
        name: content.replace(bytes(prefix), b"PREFIX") if isinstance(content, bytes) else content
        for name, content in snapshot(prefix).items()
        if not name.startswith(".envd/") and not name.endswith("/RECORD")
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_project_in_this_folder(envd, encoding):
    envd.write("pins.txt", "SIX == 1.16.0\n")
    text = "# d\xe9pendances\r\n-c pins.txt\r\nSix  # why not\r\nidna ; python_version < '3'\r\n"
    (envd.cwd / "requirements.txt").write_bytes(text.encode(encoding))
    assert versions(envd.json("resolve")) == {"six": "1.16.0"}
    assert sorted(path.name for path in envd.cwd.iterdir()) == ["pins.txt", "requirements.txt"]


def test_resolve_writes_the_lock_that_install_would(envd):
    envd("resolve", "requests", "docopt", "-o", "planned.lock")
    envd("install", "requests", "docopt")
    assert (envd.cwd / "planned.lock").read_text() == (envd.cwd / "envd.lock").read_text()


def test_git_source_is_locked_at_its_commit(new_user, own_mirror, real_mirror):
    repository = own_mirror.root / "git" / "tool"
    repository.mkdir(parents=True)
    (repository / "setup.py").write_text("from setuptools import setup\nsetup(name='tool', version='1')")

    def commit(answer):
        (repository / "tool.py").write_text(f"ANSWER = {answer}")
        script = "git init -qb main && git add . && git -c user.name=T -c user.email=t@envd.test commit -qm x"
        subprocess.run(script, shell=True, cwd=repository, check=True)

    commit(1)
    first, second = new_user(real_mirror), new_user(real_mirror)
    first("install", f"git+{own_mirror.url}/git/tool@main")
    commit(2)
    first("install", "six")
    second("sync", "--lock", first.cwd / "envd.lock")
    assert second.python("import tool; print(tool.ANSWER)") == "1"
    second("install", "--upgrade", "tool")
    assert second.python("import tool; print(tool.ANSWER)") == "2"


def test_new_release_is_found_despite_the_cached_page(new_user, own_mirror):
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none")
    make_wheel(own_mirror.pypi, "fresh", "1")
    user("resolve", "fresh")
    make_wheel(own_mirror.pypi, "fresh", "2")
    assert versions(user.json("resolve", "fresh>1")) == {"fresh": "2"}


def test_relax_refuses_only_after_a_look_at_fresh_pages(new_user, own_mirror):
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none")
    make_wheel(own_mirror.pypi, "app", "1", ["part>1"])
    make_wheel(own_mirror.pypi, "part", "1")
    user("resolve", "app", status=1)
    make_wheel(own_mirror.pypi, "part", "2")
    assert versions(user.json("resolve", "app", "--relax")) == {"app": "1", "part": "2"}


def test_run_passes_arguments_and_status_on(envd):
    envd("install", "six", "--python", sys.executable)
    code = (
        "import json, os, six, sys; print(json.dumps([sys.argv[1:], os.environ['VIRTUAL_ENV']])); sys.exit(7)"
    )
    done = envd("run", "python", "-c", code, "--json", "a b", status=7)
    assert json.loads(done.stdout) == [["--json", "a b"], str(envd.cwd / ".venv")]


def test_locked_file_stays_when_another_source_offers_the_version(envd, tmp_path):
    envd("install", "six==1.17.0")
    make_wheel(tmp_path / "links", "six", "1.17.0", files={"six.py": "impostor"})
    make_wheel(tmp_path / "links", "other", "1")
    envd("install", "other", "-f", tmp_path / "links")
    assert envd.python("import six; print(six.__version__)") == "1.17.0"


def test_locked_files_outlast_their_source(envd, tmp_path):
    make_wheel(tmp_path / "links", "listed", "1")
    direct = make_wheel(tmp_path / "elsewhere", "direct", "1")
    envd("install", "listed", direct, "-f", tmp_path / "links")
    direct.unlink()
    assert set(versions(envd.json("install", "six"))) == {"listed", "direct", "six"}


def test_first_sync_gives_a_hashless_file_its_hash(envd, new_user, real_mirror, tmp_path):
    links = ("-f", tmp_path / "links")
    make_wheel(tmp_path / "links", "plain", "1")
    envd("resolve", "plain", *links, "-o", "envd.lock")
    envd("sync", *links)
    make_wheel(tmp_path / "links", "plain", "1", files={"plain.py": "swapped"})
    cause = new_user(real_mirror).cause("sync", "--lock", envd.cwd / "envd.lock", *links, status=3)
    assert cause["code"] == "hash-mismatch"


def test_sync_restores_an_edited_file_and_keeps_the_edit(envd):
    envd("install", "six")
    (module,) = envd.cwd.glob(".venv/lib/*/site-packages/six.py")
    module.write_text("my edit")
    assert not envd.json("install", "six")["changed"]
    assert "six.py" in envd("sync").stderr
    assert envd.python("import six; print(six.__version__)") == "1.17.0"
    assert list(snapshot(envd.cwd / ".venv/.envd/replaced").values()) == [b"my edit"]


def test_install_builds_on_the_projects_lock(envd):
    envd("resolve", "six==1.16.0", "-o", "envd.lock")
    assert versions(envd.json("install", "idna")) == {"six": "1.16.0", "idna": "3.20"}
    envd("resolve", "six==1.17.0", "certifi", "-o", "envd.lock")
    assert versions(envd.json("install")).keys() == {"six", "idna", "certifi"}
    result = envd.json("install", "packaging", "--prefix", "other", "--cpu")
    assert versions(result).keys() == {"packaging"}
    assert versions(envd.json("list", "--lock", "envd.lock")).keys() == {"six", "idna", "certifi"}


def test_constraints_given_again_replace_the_old(envd):
    envd("install", "six", "-c", envd.write("c.txt", "six==1.16.0"))
    assert versions(envd.json("install", "six>1.16", "-c", envd.write("c.txt", ""))) == {"six": "1.17.0"}


def test_secrets_in_a_url_stay_out_of_locks_and_messages(envd, real_mirror):
    url = f"{real_mirror.url.replace('//', '//ada:s3cret@')}/pypi/idna-3.20-py3-none-any.whl"
    assert versions(envd.json("install", f"{url}?download=true&token=s3cret")) == {"idna": "3.20"}
    lock = (envd.cwd / "envd.lock").read_text()
    assert "s3cret" not in lock and "?download=true" in lock
    assert "s3cret" not in envd("install", f"idna @ {url} oops", status=2).stderr


def test_lock_with_a_local_project_works_in_another_checkout(envd, new_user, real_mirror):
    clone = new_user(real_mirror)
    for user in (envd, clone):
        user.write(
            "setup.py", "from setuptools import setup\nsetup(name='mine', version='1', py_modules=['mine'])"
        )
        user.write("mine.py", "")
    envd("install", "-e", ".")
    lock = (envd.cwd / "envd.lock").read_text()
    assert str(envd.cwd) not in lock
    clone.write("envd.lock", lock)
    clone("sync")
    assert clone.execute(".venv/bin/python", "-Ic", "import mine; print(mine.__file__)").stdout.startswith(
        str(clone.cwd)
    )
    clone("install", "-e", ".")
    assert (clone.cwd / "envd.lock").read_text() == lock
    assert envd.json("why", "mine", "--lock", clone.cwd / "envd.lock")["asked"] == [
        f"mine @ {clone.cwd.as_uri()}"
    ]
