"""A name that a private index has comes from there alone. Every index here is on loopback."""

import contextlib
import hashlib
import json
import socket

import pytest

from mirrorlib import Behaviour, Mirror
from support.scripted_server import scripted
from support.user import A5000, make_sdist, make_wheel, versions

RIGHT = {"labtool": "1", "common": "2"}
PROJECT = '[project]\nname = "app"\nversion = "1"\ndependencies = ["labtool", "common"]\n'


@pytest.fixture
def new_index(tmp_path):
    with contextlib.ExitStack() as stack:

        def make(name, *releases, **behaviour):
            index = stack.enter_context(Mirror(tmp_path / name, Behaviour(**behaviour)))
            index.pypi, index.simple = index.root / "pypi", f"{index.url}/simple"
            for release in releases:
                make_wheel(index.pypi, *release.split())
            return index

        yield make


@pytest.fixture
def public(new_index):
    return new_index("public", "pip 25", "labtool 9", "common 1", "common 2")


@pytest.fixture
def lab(new_index):
    return new_index("lab", "labtool 1")


@pytest.fixture
def user(new_user, public):
    return new_user(public, ENVD_TORCH_INDEX="none", ENVD_CONDA_CHANNEL="none")


def resolve(user, *arguments):
    return versions(user.json("resolve", "--cpu", *arguments))


def refusal(user, *arguments, status=3):
    return user.cause("resolve", "--cpu", *arguments, status=status)


def asked_for(index, name):
    return any(f"/{name}" in request["path"] for request in index.requests)


@pytest.mark.parametrize("lab_is_main", [False, True])
def test_whichever_of_the_two_it_is(user, public, lab, lab_is_main):
    main, extra = (lab, public) if lab_is_main else (public, lab)
    flags = ("-i", main.simple, "--extra-index-url", extra.simple)
    assert resolve(user, "labtool", "common", *flags) == RIGHT
    assert refusal(user, "labtool>1", *flags, status=1)
    assert not asked_for(public, "labtool")


@pytest.mark.parametrize(
    "place, text",
    [
        ("PIP_EXTRA_INDEX_URL", "{}"),
        ("UV_INDEX", "lab={}"),
        ("../home/.config/pip/pip.conf", "[global]\nextra-index-url = {}"),
        ("../home/.config/uv/uv.toml", '[[index]]\nurl = "{}"'),
        ("uv.toml", '[[index]]\nurl = "{}"'),
    ],
)
def test_another_extra_index_does_not_displace_it(user, lab, new_index, place, text):
    if place.isupper():
        user.env[place] = text.format(lab.simple)
    else:
        user.write(place, text.format(lab.simple))
    other = new_index("other", "third 1")
    user.write("r.txt", f"--extra-index-url {other.simple}\nlabtool\ncommon\nthird\n")
    assert resolve(user, "-r", "r.txt") == {**RIGHT, "third": "1"}
    assert resolve(user, "labtool", "--extra-index-url", "none") == {"labtool": "9"}


def test_pips_main_index_does_not_displace_uvs(user, lab):
    user.env.update(PIP_INDEX_URL=user.env.pop("ENVD_INDEX_URL"), UV_DEFAULT_INDEX=lab.simple)
    assert resolve(user, "labtool", "common") == RIGHT


POETRY = """[tool.poetry.dependencies]
common = "*"
labtool = %s
[[tool.poetry.source]]
name = "lab"
url = "LAB"
"""
PIPFILE = (
    '[[source]]\nname = "pypi"\nurl = "%s"\n[[source]]\nname = "lab"\nurl = "LAB"\n[packages]\ncommon = "*"\n'
)
UV_LOCK = """version = 1
[[package]]
name = "app"
version = "1"
source = {virtual = "."}
dependencies = [{name = "labtool"}, {name = "common"}]
[[package]]
name = "labtool"
version = "1"
source = {registry = "LAB"}
[[package]]
name = "common"
version = "2"
source = {registry = "PUBLIC"}
"""
POETRY_LOCK = """[[package]]
name = "labtool"
version = "1"
source = {type = "legacy", url = "LAB", reference = "lab"}
[[package]]
name = "common"
version = "2"
[metadata]
lock-version = "2.0"
"""
PIPFILE_LOCK = {
    "_meta": {"sources": [{"name": "pypi", "url": "LAB"}]},
    "default": {"labtool": {"version": "==1", "index": "pypi"}, "common": {"version": "==2"}},
}
PYLOCK = """lock-version = "1.0"
packages = [{name = "labtool", version = "1", index = "LAB"}, {name = "common", version = "2"}]
"""
FILES = {
    "uv's index": ("pyproject.toml", PROJECT + '[[tool.uv.index]]\nurl = "LAB"'),
    "uv's index called pypi": ("pyproject.toml", PROJECT + '[[tool.uv.index]]\nname = "pypi"\nurl = "LAB"'),
    "Poetry's source": ("pyproject.toml", POETRY % '"*"'),
    "Poetry's assignment": (
        "pyproject.toml",
        POETRY % '{version = "*", source = "lab"}' + 'priority = "explicit"',
    ),
    "Pipfile's assignment": ("Pipfile", PIPFILE % "PUBLIC" + 'labtool = {version = "*", index = "lab"}'),
    "Pipfile's first source": ("Pipfile", PIPFILE % "${OURS}" + 'labtool = "*"'),
    "uv's lock": ("uv.lock", UV_LOCK),
    "Poetry's lock": ("poetry.lock", POETRY_LOCK),
    "Pipfile's lock": ("Pipfile.lock", json.dumps(PIPFILE_LOCK)),
    "the standard lock": ("pylock.toml", PYLOCK),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_projects_files(user, public, lab, kind):
    make_wheel(public.pypi, "labtool", "1", ["planted"])
    make_wheel(public.pypi, "planted", "1")
    name, text = FILES[kind]
    user.env["OURS"] = lab.simple
    user.write(name, text.replace("LAB", lab.simple).replace("PUBLIC", public.simple))
    assert resolve(user, "-r", name) == RIGHT
    assert not asked_for(public, "labtool")


def test_an_assignment_to_a_folder_or_to_the_public_index(user, lab):
    make_wheel(user.cwd / "wheels", "labtool", "1")
    make_wheel(user.cwd / "wheels", "common", "7")
    flat = '[[tool.uv.index]]\nname = "w"\nurl = "wheels"\nformat = "flat"\nexplicit = true\n'
    user.write("pyproject.toml", PROJECT + flat + '[tool.uv.sources]\nlabtool = {index = "w"}')
    assert resolve(user, "-r", "pyproject.toml") == RIGHT
    user.write("pyproject.toml", (POETRY % '{version = "*", source = "PyPI"}').replace("LAB", lab.simple))
    assert resolve(user, "-r", "pyproject.toml")["labtool"] == "9"


def test_a_project_cannot_narrow_the_users_own_index(user, public, lab):
    make_wheel(lab.pypi, "common", "0.5")
    name, text = FILES["Poetry's assignment"]
    user.write(name, text.replace("LAB", lab.simple))
    assert resolve(user, "-r", name) == RIGHT
    assert resolve(user, "-r", name, "--extra-index-url", lab.simple)["common"] == "0.5"


def test_pytorchs_index_and_a_stale_mirror_are_not_private(user, new_index, lab):
    stale = new_index("stale", "pip 25", "common 1")
    make_wheel(stale.root / "pytorch/cu118", "torch", "2.0.0+cu118")
    make_wheel(stale.root / "pytorch/cu118", "common", "1")
    for url in (stale.simple, f"{stale.url}/whl/cu118"):
        extras = ("--extra-index-url", url, "--extra-index-url", lab.simple)
        assert resolve(user, "labtool", "common", *extras) == RIGHT
    vendor = new_index("vendor", "common 1")
    assert resolve(user, "common", "--extra-index-url", vendor.simple) == {"common": "1"}
    user.env["ENVD_PUBLIC_INDEX"] = f"{vendor.url},{user.env['ENVD_INDEX_URL']}"
    assert resolve(user, "common", "--extra-index-url", vendor.simple) == {"common": "2"}


def test_of_two_mirrors_that_differ_on_a_name_neither_is_guessed(user, public, lab):
    make_wheel(lab.pypi, "pip", "25")
    flags = ("labtool", "common", "--extra-index-url", lab.simple)
    assert refusal(user, *flags)["code"] == "index-ambiguous"
    assert resolve(user, *flags, "--public-index", public.simple) == RIGHT


def test_find_links_are_pooled_but_no_page_adds_to_a_private_name(user, lab, new_index):
    page = new_index("page", "labtool 8", "common 3")
    (page.pypi / "index.html").write_text("".join(f'<a href="{w.name}">w</a>' for w in page.pypi.iterdir()))
    flags = ("labtool", "common", "--extra-index-url", lab.simple, "-f")
    assert resolve(user, *flags, f"{page.url}/pypi/") == {"labtool": "1", "common": "3"}
    assert resolve(user, *flags, make_wheel(user.cwd / "dist", "labtool", "2").parent)["labtool"] == "2"


def test_a_private_torch_or_extension_has_no_public_rival(user, public, lab):
    make_wheel(lab.pypi, "torch", "1.11.0+cu113")
    make_wheel(public.root / "pytorch/cu116", "torch", "1.13.1+cu116")
    make_wheel(lab.pypi, "torch-scatter", "0.1")
    make_wheel(public.pypi, "setuptools", "60")
    user.env.update(ENVD_TORCH_INDEX=f"{public.url}/whl", ENVD_EXTRA_INDEX_URL=lab.simple)
    found = versions(user.json("resolve", "torch", *A5000))
    assert found["torch"] == "1.11.0+cu113"
    assert "private index" in user.cause("resolve", "torch==1.13.1", *A5000, status=1)["message"]
    assert resolve(user, "torch-scatter") == {"torch-scatter": "0.1"}


def test_a_builds_requirements(user, public, lab):
    system = '[build-system]\nrequires = ["labtool"]\nbuild-backend = "labtool"\n'
    make_sdist(public.pypi, "built", "1", files={"pyproject.toml": system})
    result = user.json("resolve", "--cpu", "built", "--extra-index-url", lab.simple)
    assert "built" in versions(result)
    assert asked_for(lab, "labtool") and not asked_for(public, "labtool")


def test_sync_takes_no_namesake_for_a_file_without_a_hash(user, public, lab, new_user):
    make_wheel(public.pypi, "labtool", "1", files={"labtool.py": "VERSION = 'planted'"})
    user("resolve", "--cpu", "labtool", "--extra-index-url", lab.simple, "-o", "envd.lock")
    lock = json.loads((user.cwd / "envd.lock").read_text())
    for package in lock["packages"]:
        package.pop("sha256", None)
    other = new_user(public, ENVD_TORCH_INDEX="none", ENVD_CONDA_CHANNEL="none")
    other.write("envd.lock", json.dumps(lock))
    assert other.cause("sync", "--cpu", status=3)["code"] == "not-found"
    other("sync", "--cpu", "--extra-index-url", lab.simple)
    assert other.python("import labtool; print(labtool.VERSION)") == "1"


def test_a_namesake_that_was_locked_and_stored_is_replaced(user, lab):
    user("install", "--cpu", "labtool")
    again = user.json("install", "--cpu", "--refresh", "labtool", "--extra-index-url", lab.simple)
    assert versions(again) == {"labtool": "1"}


def test_an_upgrade_without_the_index_takes_no_namesake(user, lab):
    user("install", "--cpu", "labtool", "--extra-index-url", lab.simple)
    assert versions(user.json("install", "--cpu", "common")) == RIGHT
    assert "no longer named" in user.cause("install", "--cpu", "-U", "labtool", status=3)["message"]
    again = user.json("install", "--cpu", "-U", "labtool", "--extra-index-url", "none")
    assert versions(again)["labtool"] == "9"


def test_a_lock_does_without_its_index_only_while_its_hashes_hold(user, public, lab):
    text = UV_LOCK
    for mark, wheel in (("LAB", next(lab.pypi.iterdir())), ("PUBLIC", next(public.pypi.glob("common-2*")))):
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        text = text.replace(f'{mark}"}}', f'{lab.simple}"}}\nwheels = [{{hash = "sha256:{digest}"}}]')
    user.write("uv.lock", text)
    user.write("pyproject.toml", PROJECT)
    lab.behaviour.auth = "some:one"
    assert not user.json("resolve", "--cpu", status=None)["ok"]
    lab.behaviour.auth = ""
    assert resolve(user) == RIGHT


@pytest.mark.parametrize(
    "answer",
    [
        lambda path: (403, {}, b""),
        lambda path: (403 if "labtool" in path else 200 if path == "/simple/" else 404, {}, b""),
        lambda path: (200, {}, b"<form></form>") if "login" in path else (302, {"Location": "/login"}, b""),
    ],
    ids=["blocked", "one project is withheld", "a login form"],
)
@pytest.mark.parametrize("flag", ["--index-url", "--extra-index-url"])
def test_a_denial_is_not_an_absence(user, answer, flag):
    with scripted(lambda request: answer(request.path)) as url:
        for _ in range(2):
            assert refusal(user, "labtool", flag, f"{url}/simple")["code"] == "source-denied"


def test_an_object_store_denies_what_it_lacks(user, lab):
    lab.behaviour.missing_403 = True
    flags = ("labtool", "common", "--extra-index-url", lab.simple)
    assert resolve(user, *flags) == resolve(user, *flags, "--offline") == RIGHT


def test_a_failure_names_what_set_the_index(user):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/simple"
        user.write("r.txt", f"--extra-index-url {url}\nlabtool\n")
        assert "r.txt" in refusal(user, "-r", "r.txt")["message"]
    settings = user.write(user.home / "etc/pip.conf", "[global]\nextra-index-url = file:///not/mounted\n")
    assert str(settings) in refusal(user, "labtool")["message"]
