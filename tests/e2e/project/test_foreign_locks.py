"""Other tools' locks, as pins for what the project reaches."""

import hashlib
import json
import platform

import pytest

from support.manifests_driver import Project, origins, texts
from support.user import make_wheel, versions

INDEX = "http://127.0.0.1:9"
HASH = "ab" * 32
SUBDIR = "linux-aarch64" if platform.machine() == "aarch64" else "linux-64"


@pytest.fixture
def project(build_dir, tmp_path):
    return Project(build_dir, tmp_path)


def package(name, version, more="", source=f'registry = "{INDEX}/simple"'):
    return f'[[package]]\nname = "{name}"\nversion = "{version}"\nsource = {{{source}}}\n{more}\n'


UV_LOCK = "version = 1\n" + "".join(
    [
        package(
            "app",
            "1",
            """dependencies = [
                {name = "client", extra = ["socks"]},
                {name = "forked", version = "1", marker = "python_full_version < '3.10'"},
                {name = "forked", version = "2", marker = "python_full_version >= '3.10'"},
            ]
            optional-dependencies.cpu = [{name = "torch", version = "2.6.0+cpu"}]
            optional-dependencies.gpu = [{name = "torch", version = "2.6.0+cu124"}]
            dev-dependencies.dev = [{name = "linter"}]""",
            'editable = "."',
        ),
        package(
            "client",
            "3",
            f"""wheels = [{{hash = "sha256:{HASH}", upload-time = "2024-05-06T07:08:09Z"}}]
            dependencies = [
                {{name = "colours", marker = "sys_platform == 'win32'"}},
                {{name = "kernels", marker = "extra == 'extra-3-app-gpu'"}},
                {{name = "fork"}},
            ]
            optional-dependencies.socks = [{{name = "socks"}}]
            optional-dependencies.other = [{{name = "linter"}}]""",
        ),
        package("colours", "1", 'sdist = {upload-time = "2023-01-01T00:00:00Z"}'),
        package("fork", "1", source=f'git = "{INDEX}/fork.git?subdirectory=a%2Fb&rev=main#c0ffee"'),
        package("forked", "1"),
        package("forked", "2"),
        package("kernels", "1"),
        package("linter", "1"),
        package("socks", "1", 'dependencies = [{name = "client"}]'),
        package("torch", "2.6.0+cpu", source=f'registry = "{INDEX}/whl/cpu"'),
        package("torch", "2.6.0+cu124", source=f'registry = "{INDEX}/whl/cu124"'),
    ]
)


def test_uvs_lock_gives_what_the_project_reaches(project):
    answer = project.write({"uv.lock": UV_LOCK}).read()
    main = [
        "client[socks]==3",
        f"fork @ git+{INDEX}/fork.git@c0ffee#subdirectory=a/b",
        "forked==1 ; python_version < '3.10'",
        "forked==2 ; python_version >= '3.10'",
    ]
    assert texts(answer, strength="lock") == main
    assert texts(answer, "constraint") == ["socks==1"]
    assert (answer["needs"][0]["hashes"], answer["needs"][0]["origin"]) == ([HASH], "uv.lock:14")
    assert (answer["lock_date"], answer["extra_indexes"]) == ("2024-05-06", [f"{INDEX}/simple"])

    answer = project.read("file=uv.lock", "extra=gpu", "group=dev")
    assert texts(answer) == [*main, "linter==1", "torch==2.6.0+cu124"]
    assert (texts(answer, "constraint"), texts(answer, "cuda")) == (["kernels==1", "socks==1"], ["==12.4.*"])


def test_a_lock_named_with_r_pins_and_checks(new_user, own_mirror):
    wheel = make_wheel(own_mirror.pypi, "alpha", "1.0")
    make_wheel(own_mirror.pypi, "alpha", "2.0")
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")
    root = "version = 1\n" + package("app", "1", 'dependencies = [{name = "alpha"}]', 'virtual = "."')
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    lock = root + package("alpha", "1.0", f'wheels = [{{hash = "sha256:{digest}"}}]')
    user.write("uv.lock", lock)
    assert versions(user.json("resolve", "-r", "uv.lock")) == {"alpha": "1.0"}
    user.write("uv.lock", lock.replace(digest, HASH))
    assert user.cause("resolve", "-r", "uv.lock", status=None)["code"] == "hash-mismatch"


def test_poetrys_lock_follows_its_manifest(project):
    manifest = """
        [tool.poetry.dependencies]
        client = {version = "^1", extras = ["socks"]}
        fast = {version = "*", optional = true}
        [tool.poetry.extras]
        quick = ["fast"]
        [tool.poetry.group.dev.dependencies]
        linter = "*"
        """
    lock = f"""
        [[package]]
        name = "client"
        version = "1.5"
        extras.socks = ["Socks (>=1)"]
        [package.dependencies]
        array = "*"
        socks = {{version = ">=1", optional = true}}
        colours = {{version = "*", markers = 'platform_system == "Windows"'}}
        [[package]]
        name = "array"
        version = "1"
        python-versions = ">=3.7"
        [[package]]
        name = "array"
        version = "2"
        python-versions = ">=3.9"
        [[package]]
        name = "colours"
        version = "1"
        [[package]]
        name = "fast"
        version = "1"
        optional = true
        groups = ["main"]
        markers = 'extra == "quick"'
        [[package]]
        name = "linter"
        version = "1"
        groups = ["dev"]
        [[package]]
        name = "socks"
        version = "1"
        source = {{type = "git", url = "{INDEX}/s.git", reference = "main", resolved_reference = "c0ffee"}}
        [metadata]
        content-hash = "0"
        files.client = [{{hash = "sha256:{HASH}"}}]
        """
    answer = project.write({"pyproject.toml": manifest, "poetry.lock": lock}).read()
    socks = f"socks @ git+{INDEX}/s.git@c0ffee"
    assert texts(answer, strength="lock") == ["client[socks]==1.5", socks]
    assert texts(answer, "constraint") == [
        "array==1 ; python_version >= '3.7' and python_version < '3.9'",
        "array==2 ; python_version >= '3.9'",
    ]
    assert [need["hashes"] for need in answer["needs"] if need["origin"] == "poetry.lock:1"] == [[HASH]]
    answer = project.read("file=poetry.lock", "extra=quick", "group=dev")
    assert texts(answer) == ["client[socks]==1.5", "fast==1", "linter==1", socks]


PIPFILE_LOCK = {
    "_meta": {"requires": {"python_version": "3.8"}},
    "default": {"asked": {"version": "==1", "hashes": [f"sha256:{HASH}"]}, "other": {"version": "==2"}},
    "develop": {"linter": {"version": "==1"}},
}
PYLOCK = (
    'lock-version = "1.0"\npackages = [{name = "asked", version = "1"},\n{name = "other", version = "2"}]\n'
)


@pytest.mark.parametrize(
    ("manifest", "text", "lock", "pins", "line"),
    [
        ("Pipfile", '[packages]\nAsked = "*"\n', "Pipfile.lock", json.dumps(PIPFILE_LOCK, indent=1), 14),
        ("requirements.txt", "asked\n", "pylock.toml", PYLOCK, 3),
        ("requirements.in", "asked\n", "requirements.txt", "asked==1\nother==2\n", 2),
    ],
)
def test_a_flat_lock_only_limits_what_no_manifest_asks_for(project, manifest, text, lock, pins, line):
    assert texts(project.write({lock: pins}).read()) == ["asked==1", "other==2"]
    answer = project.write({manifest: text}).read()
    assert texts(answer, strength="lock") == ["asked==1"]
    assert texts(answer, "constraint", strength="lock") == ["other==2"]
    assert origins(answer)["other==2"] == f"{lock}:{line}"
    assert texts(project.read(f"file={lock}")) == ["asked==1", "other==2"]


def test_conda_lock_of_any_size(project):
    def entry(name, subdir=SUBDIR, manager="conda", category="main"):
        return (
            f"- name: {name}\n  version: '1.0'\n  manager: {manager}\n  platform: {subdir}\n"
            f"  dependencies:\n    name: '>=1'\n  url: {INDEX}/{name}-1.0-py_0.conda\n"
            f"  hash:\n    sha256: {HASH}\n  category: {category}\n"
        )

    entries = [
        entry("asked"),
        entry("other-name"),
        entry("wheel", manager="pip"),
        entry("linter", category="dev"),
    ]
    entries += [entry(f"mac{i}", "osx-64") for i in range(1500)]
    lock = "version: 1\nmetadata:\n  content_hash: {}\npackage:\n" + "".join(entries)
    answer = project.write({"environment.yml": "dependencies: [asked]\n", "conda-lock.yml": lock}).read()
    assert [(need["text"], need["kind"], need["only_limits"]) for need in answer["needs"][1:]] == [
        ("asked=1.0=py_0", "conda", False),
        ("other-name=1.0=py_0", "conda", True),
        ("wheel==1.0", "constraint", False),
    ]
    assert origins(answer)["other-name=1.0=py_0"] == "conda-lock.yml:15"
    project.write({"conda-lock.yml": lock.replace(SUBDIR, "win-64")})
    assert f"no packages for {SUBDIR}" in project.read()["error"]


def test_condas_explicit_list(project):
    text = f"# platform: linux-64\n@EXPLICIT\n{INDEX}/linux-64/my-lib-1.2-py39_0.tar.bz2#abc\n"
    assert origins(project.write({"conda-spec.txt": text}).read()) == {
        "my-lib=1.2=py39_0": "conda-spec.txt:3"
    }
