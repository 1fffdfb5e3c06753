"""What must not get through: credentials to any file or message, and control characters to the terminal."""

import json
import re
import shutil
import tempfile
import unicodedata
from pathlib import Path

import pytest

from mirrorlib import Behaviour, Mirror
from support.lab import Lab
from support.repositories import Repository
from support.scripted_server import scripted, with_login
from support.user import make_sdist, make_wheel, snapshot, versions

SECRET = "s3cret"
# Its wheel holds its environment, and its log does too.
TELLING_BACKEND = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    '[project]\nname = "telling"\nversion = "1"\n',
    "backend.py": """import os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    print(os.environ)
    info = "telling-1.dist-info/"
    with zipfile.ZipFile(folder + "/telling-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("telling.py", repr(dict(os.environ)))
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: telling\\nVersion: 1\\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
    return "telling-1-py3-none-any.whl"
""",
}
# ESC, BEL, CR, backspace, DEL, CSI as UTF-8, and an override and an isolate of the direction.
CONTROLS = "<\x1b]0;x\x07\r\x08\x7f\u009b2J\u202e\u2066>"
ON_ONE_LINE = CONTROLS.replace("\r", "")


@pytest.fixture
def private(tmp_path):
    root = tmp_path / "private"
    for name in ("pip", "plain", "direct"):
        make_wheel(root / "pypi", name, "1")
    Repository(root / "git/telling").commit(TELLING_BACKEND)
    with Mirror(root, Behaviour(auth=f"me:{SECRET}", redirect_files=True)) as mirror:
        yield mirror


@pytest.mark.parametrize("way", ["url", "netrc"])
def test_credentials_reach_no_file_and_no_message(new_user, private, tmp_path, way):
    server = with_login(private.url, f"me:{SECRET}") if way == "url" else private.url
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login me password {SECRET}" * (way == "netrc"))
    git, direct = f"git+{server}/git/telling", f"{server}/pypi/direct-1-py3-none-any.whl"
    malformed = with_login(private.url, f"me:{SECRET}/'{SECRET}")
    channel = f"{server}/t/ab-{SECRET}00-0000-0000-0000-000000000000/lab"
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime:
        user = new_user(NETRC=str(tmp_path / "netrc"), XDG_RUNTIME_DIR=runtime, ENVD_CONDA_CHANNEL="none")
        user.env["PIP_INDEX_URL"] = f"{server}/simple"
        said = [
            user(*words, *options, status=status)
            for status, *words in (
                (0, "install", "plain", "pip", direct, f"telling @ {git}", "--sandbox", "off"),
                (0, "build", git),
                (0, "why", "telling"),
                (0, "list"),
                (0, "export", "--format", "requirements"),
                (0, "export", "--format", "pylock"),
                (0, "config"),
                (1, "install", "absent", "-f", f"{server}/simple/plain/"),
                (3, "install", f"{server}/pypi/absent-1-py3-none-any.whl?token={SECRET}"),
                (3, "install", f"git+{server}/git/absent"),
                (3, "install", f"{git}@absent"),
                (None, "install", f"{malformed}/a-1-py3-none-any.whl"),
                (2, "install", "plain", "-i", malformed),
                (None, "resolve", "plain", "--python", "3.9", "--conda-channel", channel),
                (0, "jobs"),
            )
            for options in ([], ["--json"])
        ]
        assert not [done for done in said if SECRET in done.stdout + done.stderr]
        assert "PATH" in user.python("import telling; print(open(telling.__file__).read())")
        for folder in (user.home, user.cwd, runtime):
            files = snapshot(folder)
            assert files and not [name for name, content in files.items() if SECRET in f"{name} {content}"]
        user.close()


def test_the_lab_does_not_answer_for_an_index_that_netrc_opens(new_user, build_dir, tmp_path):
    """Some indexes show a stranger nothing, where others would deny access."""
    wheel = make_wheel(tmp_path, "inner", "1")

    def index(request):
        if not request.headers["Authorization"]:
            return 404, {}, b""
        if request.path.endswith(".whl"):
            return 200, {}, wheel.read_bytes()
        return 200, {"Content-Type": "text/html"}, f'<a href="/{wheel.name}">{wheel.name}</a>'.encode()

    with scripted(index) as url, Lab(build_dir, tmp_path / "lab", ENVD_INDEX_URL=f"{url}/simple") as lab:
        user = new_user(ENVD_INDEX_URL=f"{url}/simple", ENVD_CACHE_SERVER=lab.url, ENVD_CONDA_CHANNEL="none")
        (user.home / ".netrc").write_text(f"machine 127.0.0.1 login me password {SECRET}")
        assert versions(user.json("resolve", "inner")) == {"inner": "1"}


@pytest.mark.parametrize("way", ["url", "netrc", "none"])
def test_only_its_user_can_read_the_copy_of_a_private_page(new_user, tmp_path, way):
    wheel = make_wheel(tmp_path, "inner", "1")

    def index(request):
        if ".whl" in request.path:
            return 200, {}, wheel.read_bytes()
        link = f'<a href="/{wheel.name}?token={SECRET}">{wheel.name}</a>'
        return 200, {"Content-Type": "text/html"}, link.encode()

    with scripted(index) as url:
        server = with_login(url, "me:word") if way == "url" else url
        user = new_user(ENVD_INDEX_URL=f"{server}/simple", ENVD_CONDA_CHANNEL="none")
        (user.home / ".netrc").write_text("machine 127.0.0.1 login me password word" * (way == "netrc"))
        user.execute("sh", "-c", 'umask 022; "$0" resolve inner --no-daemon', user.binary)
    holders = [
        path for path in user.home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()
    ]
    assert {path.stat().st_mode & 0o777 for path in holders} == {0o644 if way == "none" else 0o600}


def shown(user, *words):
    """All that a command prints for a person, once that and its JSON have proved harmless."""
    outputs = []
    for options in ([], ["--json"]):
        process = user.start(user.binary, *words, *options, text=False)
        outputs.append(b"".join(process.communicate()).decode())
        assert process.returncode in range(6)
    for character in set("".join(outputs)) - set("\n\t"):
        assert unicodedata.category(character) not in ("Cc", "Cf"), (words, outputs)
    return outputs[0]


def is_defused(text):
    return bool(re.search("<[ \ufffd]]0;x[ \ufffd]", text))


def test_an_index_cannot_control_the_terminal(new_user, tmp_path):
    wheels = [
        make_wheel(tmp_path, "pip", "1"),
        make_wheel(tmp_path, "yanked", "1"),
        make_wheel(tmp_path, "needy", "1", [f"other{ON_ONE_LINE}"]),
        make_wheel(tmp_path, "climbing", "1", files={f"../{CONTROLS}": ""}),
        make_wheel(tmp_path, "odd", "1", files={f"{ON_ONE_LINE}.so": "\x7fELF", f"{ON_ONE_LINE}.py": ""}),
    ]

    def index(request):
        name = request.path.strip("/").split("/")[-1]
        if name == "moved":
            return 302, {"Location": f"ftp://{ON_ONE_LINE}".encode().decode("latin-1") + "\x9b"}, b""
        if (tmp_path / name).is_file():
            return 200, {}, (tmp_path / name).read_bytes()
        files = [
            {
                "filename": wheel.name,
                "url": f"/{wheel.name}",
                "hashes": {},
                "yanked": name == "yanked" and CONTROLS,
            }
            for wheel in wheels
            if wheel.name.startswith(f"{name}-")
        ] or [
            {
                "filename": f"{name}-1-py3-none-any.whl",
                "url": f"/{ON_ONE_LINE}/{name}-1-py3-none-any.whl",
                "hashes": {},
            }
        ]
        page = json.dumps({"meta": {"api-version": "1.0"}, "files": files}).encode()
        kind = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
        return (404, {}, b"") if name.endswith(".whl") else (200, kind, page)

    with scripted(index) as url:
        user = new_user(ENVD_INDEX_URL=f"{url}/simple", ENVD_CONDA_CHANNEL="none")
        for request in ("needy", "climbing", "moved"):
            assert is_defused(shown(user, "install", request)), request
            assert is_defused(shown(user, "jobs", "follow"))
        shown(user, "install", "lost")
        assert is_defused(shown(user, "install", "yanked==1"))
        user("install", "odd")
        (module,) = user.cwd.glob(".venv/lib/*/site-packages/<*.py")
        module.write_text("edited")
        assert is_defused(shown(user, "remove", "odd") + shown(user, "inspect", wheels[-1]))


def test_a_channel_cannot_either(new_user):
    record = {"name": "python", "version": "3.9.1", "build": "0", "build_number": 0, "sha256": "0" * 64}
    packages = {"python-3.9.1-0.tar.bz2": {**record, "depends": [f"zlib {CONTROLS}"]}}

    def channel(request):
        if not request.path.endswith("/repodata.json"):
            return 404, {}, b""
        return 200, {}, json.dumps({"packages": {} if "noarch" in request.path else packages}).encode()

    with scripted(channel) as url:
        user = new_user(ENVD_INDEX_URL=f"{url}/simple", ENVD_CONDA_CHANNEL=f"{url}/conda")
        wheel = make_wheel(user.cwd, "plain", "1")
        assert is_defused(shown(user, "resolve", wheel, "--python", "3.9"))


def test_a_compiler_a_report_and_a_file_cannot_either(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "pip", "1")
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none")
    complaint = b"a.c:1:1: error: \x9b" + ON_ONE_LINE.encode()
    failing = f"import os\nos.write(1, {complaint!r})\nos._exit(1)"
    sdist = make_sdist(user.cwd, "telling", "1", files={**TELLING_BACKEND, "backend.py": failing})
    assert is_defused(shown(user, "install", sdist))

    # Pasted colours are taken out whole, so this report has the others.
    report = user.write(
        "report",
        "RuntimeError: CUDA error: no kernel image is available for execution on the device \u009b\u202e!",
    )
    assert "no kernel image" in shown(user, "diagnose", report)
    assert is_defused(shown(user, "install", "-r", user.write("requirements.txt", ON_ONE_LINE)))

    user("install", "pip")
    lock = json.loads((user.cwd / "envd.lock").read_text())
    commands = (["list"], ["why", "pip"], ["sync"], ["export"], ["doctor"], ["bundle"], ["cache"], ["jobs"])
    (metadata,) = user.cwd.glob(".venv/lib/*/site-packages/pip-1.dist-info")
    foreign = shutil.copytree(metadata, metadata.with_name("torch-1.dist-info"))
    Path(foreign, "METADATA").write_text(
        f"Name: torch\nVersion: {ON_ONE_LINE}\nRequires-Dist: {ON_ONE_LINE}\n"
    )
    for package in lock["packages"]:
        package["version"] += CONTROLS
    for path in (user.cwd / "envd.lock", *user.cwd.glob(".venv/.envd/*lock*.json")):
        path.write_text(json.dumps(lock))
    assert is_defused("".join(shown(user, *words) for words in commands))
