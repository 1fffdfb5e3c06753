"""Git sources, from git's own smart-HTTP server and from local repositories."""

import os

import pytest

from mirrorlib import Behaviour, Mirror
from support.fetch_driver import Driver, failure
from support.repositories import Repository


@pytest.fixture
def drive(build_dir, tmp_path):
    return Driver(build_dir, tmp_path)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


@pytest.fixture
def project(root):
    repository = Repository(root / "git" / "project")
    repository.first = repository.commit({"setup.py": "one"})
    return repository


@pytest.fixture(params=["http", "file"])
def url(request, root):
    with Mirror(root) as m:
        yield f"git+{m.url if request.param == 'http' else root.as_uri()}/git/project"


def test_refs(drive, project, url):
    project.git("tag", "-a", "v1", "-m", "One")
    project.git("checkout", "-b", "fix/sm86")
    fix = project.commit({"setup.py": "fix"})
    project.git("checkout", "main")
    middle, tip = project.commit({"setup.py": "two"}), project.commit({"setup.py": "three"})
    refs = {f"@{middle[:8]}": middle, "": tip, "@v1": project.first, "@fix/sm86": fix, f"@{middle}": middle}
    for number, (ref, commit) in enumerate(refs.items()):
        assert drive("git", {"home": f"home{number}"}, url=url + ref) == {"commit": commit}
    assert drive("git", url=f"{url}@main#egg=p&subdirectory=src/ops")["subdirectory"] == "src/ops"
    for ref in ("absent", "1" * 40):
        assert failure(drive("git", url=f"{url}@{ref}")) == (3, "not-found")
    for bad in ("@", "#subdirectory=../up"):
        assert failure(drive("git", url=url + bad)) == (2, "bad-input")


def test_export(drive, root, project, url, tmp_path):
    library = Repository(root / "git" / "library")
    pinned = library.commit({"include/a.h": "pinned"})
    library.commit({"include/a.h": "later"})
    (project.path / "link").symlink_to("setup.py")
    (project.path / "setup.py").chmod(0o755)
    project.git("add", ".")
    project.add_submodule("../library", pinned)
    out = tmp_path / "out"
    assert "status" not in drive("git", url=url, folder=out)
    files = {str(path.relative_to(out)) for path in out.rglob("*") if not path.is_dir()}
    assert files == {".gitmodules", "link", "setup.py", "third/lib/include/a.h"}
    assert (out / "third/lib/include/a.h").read_text() == "pinned" and os.readlink(out / "link") == "setup.py"
    assert os.access(out / "setup.py", os.X_OK) and not os.access(out / ".gitmodules", os.X_OK)


def test_the_cache(drive, root, project, tmp_path):
    with Mirror(root) as m:
        url = f"git+{m.url}/git/project"
        assert failure(drive("git", {"offline": True}, url=url)) == (3, "source-unreachable")
        assert drive.job([{"do": "git", "url": url}] * 4, threads=4) == [{"commit": project.first}] * 4
        second = project.commit({"setup.py": "two"})
        m.requests.clear()
        assert drive("git", {"offline": True}, url=url) == {"commit": project.first}
        drive("git", url=f"{url}@{project.first}", folder=tmp_path / "out")
        assert (tmp_path / "out/setup.py").read_text() == "one" and not m.requests
        assert drive("git", url=url) == {"commit": second}


def test_a_commit_on_no_branch(drive, root, project):
    dropped = project.commit({"setup.py": "two"})
    project.git("reset", "--hard", project.first)
    with Mirror(root) as m:
        assert drive("git", url=f"git+{m.url}/git/project@{dropped}") == {"commit": dropped}


def test_tls_password_and_proxy(drive, root, project):
    with (
        Mirror(root, Behaviour(tls=True, auth="me:secret")) as m,
        Mirror(root, Behaviour(proxy=True)) as proxy,
    ):
        options, url = {"ca-bundle": m.ca_file, "proxy": proxy.url}, f"git+{m.url}/git/project"
        denied = drive("git", options, url=url.replace("//", "//me:hunter2@"))
        assert failure(denied) == (3, "source-denied") and "hunter2" not in str(denied)
        assert drive("git", options, url=url.replace("//", "//me:secret@")) == {"commit": project.first}
        assert proxy.requests


def test_a_cut_answer_is_asked_for_again(drive, root, project):
    with Mirror(root, Behaviour(cut_matching="git-upload-pack", cut_after=50)) as m:
        assert drive("git", url=f"git+{m.url}/git/project") == {"commit": project.first}


def test_submodules_obey_the_same_limits(drive, root, project, tmp_path):
    with Mirror(root) as m:
        other = m.url.replace("127.0.0.1", "localhost") + "/git/project"
        for number, (address, words) in enumerate(
            [(other, "not among the allowed"), (project.path, "may not use the local")]
        ):
            project.add_submodule(address, project.first)
            result = drive("git", url=f"git+{m.url}/git/project", folder=tmp_path / f"out{number}")
            assert result["status"] == 3 and words in result["message"] and "third/lib" in result["message"]


def test_the_users_rewrites_apply_and_are_checked(drive, root, project):
    with Mirror(root) as m:
        other = m.url.replace("127.0.0.1", "localhost")
        drive.write("user/.gitconfig", f'[url "{m.url}/git/"]\ninsteadOf = {other}/\n')
        assert drive("git", url=f"git+{other}/project") == {"commit": project.first}
        drive.write("user/.gitconfig", f'[url "{other}"]\ninsteadOf = {m.url}\n')
        assert failure(drive("git", url=f"git+{m.url}/git/project")) == (3, "source-unreachable")


def test_githubs_retired_protocol_is_read_as_https(drive, root, project):
    with Mirror(root) as m:
        for rewritten in ("https", "git"):
            rule = f'[url "{m.url}/git/"]\ninsteadOf = {rewritten}://github.com/{rewritten}-lab/\n'
            drive.write("user/.gitconfig", rule)
            url = f"git+git://github.com/{rewritten}-lab/project"
            assert drive("git", url=url) == {"commit": project.first}


def test_a_tree_cannot_climb(drive, project, tmp_path):
    tree = project.git("mktree", stdin=f"040000 tree {project.git('rev-parse', 'HEAD^{tree}')}\t..\n")
    commit = project.git("commit-tree", tree, "-m", "Climb")
    result = drive("git", url=f"git+{project.path.as_uri()}@{commit}", folder=tmp_path / "out")
    assert "unsafe path '..'" in result["message"] and not (tmp_path / "setup.py").exists()


def test_no_repository(drive, project, url):
    assert drive("git", url=f"{url}-absent")["status"] == 3
