"""The tarball: what it holds, and that it works on systems that have none of its libraries."""

import json
import re
import shutil
from pathlib import Path

import pytest
from roots import ANN, CHECKOUT, Root, first_day, output_of, serving

from mirrorlib import Behaviour, Mirror, tls
from support.repositories import Repository
from support.user import make_wheel, versions

SYSROOT = CHECKOUT / "build/tarball/compiler/x86_64-conda-linux-gnu/sysroot"
FOLDER = "/home/ann/my tools/envd"
LINK = "/home/ann/bin/envd"
BUNDLES = {
    "debian": "/etc/ssl/certs/ca-certificates.crt",
    "rhel": "/etc/pki/tls/certs/ca-bundle.crt",
    "fedora": "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "suse": "/etc/ssl/ca-bundle.pem",
}


@pytest.fixture(scope="module")
def tarball():
    return output_of(CHECKOUT / "packaging/tarball/build")


@pytest.fixture(scope="module")
def ancient(scratch, tarball):
    """Nothing but glibc 2.17, not even a shell, on a kernel that answers as 3.10 does."""
    launcher = scratch / "old_kernel"
    output_of("cc", "-D_GNU_SOURCE", Path(__file__).with_name("old_kernel.c"), "-o", launcher)
    root = Root(scratch / "ancient", [launcher])
    shutil.copytree(SYSROOT / "lib64", root / "lib64", symlinks=True)
    for folder in ("dev", "proc", "tmp"):
        (root / folder).mkdir()
    (root / "tmp").chmod(0o1777)
    root.write("/etc/passwd", f"ann:x:{ANN}:{ANN}::/home/ann:\n")
    (root / FOLDER).mkdir(parents=True)
    output_of("tar", "-xzf", tarball, "--strip-components=1", "-C", root / FOLDER)
    (root / LINK).parent.mkdir()
    (root / LINK).symlink_to(f"{FOLDER}/bin/envd")
    return root


@pytest.fixture(scope="module")
def binaries(ancient):
    files = [path for path in (ancient / FOLDER).rglob("*") if path.is_file()]
    found = {path: output_of("objdump", "-p", path) for path in files if path.read_bytes()[:4] == b"\x7fELF"}
    assert {"envd", "libcurl.so.4", "libcrypto.so.3"} <= {path.name for path in found}
    return found


@pytest.fixture
def trust(ancient):
    """Makes an authority the system's, as a distribution does."""
    yield lambda layout, ca_file: ancient.write(BUNDLES[layout], ca_file.read_text())
    for bundle in BUNDLES.values():
        (ancient / bundle).unlink(missing_ok=True)


@pytest.mark.runs("packaging/tarball/build")
def test_needs_no_glibc_after_2_17(binaries):
    needs = [
        (tuple(map(int, version.split("."))), path.name)
        for path, headers in binaries.items()
        for version in re.findall(r"\bGLIBC_(\S+)", headers.partition("Version References:")[2])
    ]
    newest, name = max(needs)
    assert newest <= (2, 17), name


def test_holds_no_path_of_its_builder(ancient, binaries):
    assert re.search(r"RPATH +\$ORIGIN", binaries[ancient / FOLDER / "bin/envd"])
    for path, headers in binaries.items():
        for folders in re.findall(r"R(?:UN)?PATH +(.*)", headers):
            assert all(folder.startswith("$ORIGIN") for folder in folders.split(":")), path.name
    for path in (ancient / FOLDER).rglob("*"):
        assert not path.is_file() or bytes(CHECKOUT) + b"/" not in path.read_bytes(), path


def test_every_library_has_its_terms(ancient, binaries):
    terms = ancient / FOLDER / "share/doc/envd/third-party"
    rows = [line.strip("| ").split(" | ") for line in (terms / "README.md").read_text().splitlines()]
    owners = {name: row for row in rows if len(row) == 4 for name in row[3].split()}
    for library in binaries.keys() - {ancient / FOLDER / "bin/envd"}:
        package, _, licence, _ = owners[library.name]
        assert licence == "blessing" or any((terms / package / "licenses").iterdir())
        assert not licence.startswith("GPL") or re.search(" WITH | OR LGPL", licence), "it would bind envd"
    assert "NVIDIA's own terms" in (terms.parent / "NOTICE").read_text()


@pytest.mark.runs(
    "mkdir -p ~/.local/opt/envd ~/.local/bin",
    "tar -xzf envd-*-linux-x86_64.tar.gz -C ~/.local/opt/envd --strip-components=1",
    "ln -sf ../opt/envd/bin/envd ~/.local/bin/envd",
)
def test_works_in_a_bare_debian(new_debian, tarball, resident, documented):
    root = new_debian("bare")
    assert not re.search("lib(archive|cjson|curl|git2|isal|microhttpd|sqlite|yajl)", root("ldconfig", "-p"))
    user = resident(root, "envd")
    user.env["PATH"] += f":{user.inside}/.local/bin"
    shutil.copy(tarball, user.cwd)
    user.execute("sh", "-ec", "\n".join(documented))
    first_day(user)


def test_works_on_glibc_2_17(ancient, resident):
    user = resident(ancient, LINK)
    assert user.json("detect")["host"]["glibc"] == "2.17"
    first_day(user)


def test_libraries_do_not_cross_between_it_and_others(ancient, resident):
    user = resident(ancient, LINK)
    user("install", "six", "--python", "3.9")
    code = "import json, os, ssl; print(json.dumps([dict(os.environ), open('/proc/self/maps').read()]))"
    variables, mapped = json.loads(user("run", "python", "-c", code).stdout)
    assert not [name for name in variables if name.startswith("LD_")]
    assert "libssl" in mapped and FOLDER not in mapped

    for name in ("libcurl.so.4", "libssl.so.3", "libnghttp2.so.14"):
        user.write(f"modules/{name}", "not a library")
    user.env["LD_LIBRARY_PATH"] = str(user.inside.with_name("work") / "modules")
    assert "idna" in versions(user.json("resolve", "idna", "--no-daemon"))


@pytest.mark.parametrize("layout", BUNDLES)
def test_trusts_the_systems_authorities(ancient, resident, trust, own_mirror, layout):
    make_wheel(own_mirror.pypi, "leaf", "1.0")
    project = Repository(own_mirror.root / "git/branch")
    project.commit({"pyproject.toml": '[project]\nname = "branch"\nversion = "2.0"\ndependencies = []\n'})
    user = resident(ancient, LINK)
    with Mirror(own_mirror.root, Behaviour(tls=True)) as secure:
        requests = {
            "leaf": ("leaf", "--index-url", f"{secure.url}/simple"),
            "branch": (f"branch @ git+{secure.url}/git/branch",),
        }
        for request in requests.values():
            assert "cannot be verified" in user.cause("resolve", *request, status=3)["message"]
        trust(layout, secure.ca_file)
        for name, request in requests.items():
            assert name in versions(user.json("resolve", *request))


def test_a_private_authority_adds_to_the_systems(ancient, resident, trust, mirror_root):
    user = resident(ancient, LINK)
    with Mirror(mirror_root, Behaviour(tls=True)) as public, Mirror(mirror_root, Behaviour(tls=True)) as lab:
        trust("rhel", public.ca_file)
        user.write("lab.pem", lab.ca_file.read_text())
        request = ("resolve", "six", "--conda-channel", f"{public.url}/conda", "-i", f"{lab.url}/simple")
        assert lab.url in user.cause(*request, status=3)["message"]
        assert "six" in versions(user.json(*request, "--ca-bundle", "lab.pem", "--refresh"))
        assert public.requests and lab.requests


def test_serves_over_tls_on_glibc_2_17(ancient, resident):
    keeper, user = resident(ancient, LINK), resident(ancient, LINK)
    user.write("lab.pem", tls.make_certificate(keeper.cwd).read_text())
    (keeper.cwd / "server.key").chmod(0o644)
    certificate = ("--tls-cert", "server.pem", "--tls-key", "server.key")
    with serving(keeper, LINK, "serve", "--listen", "127.0.0.1:0", *certificate) as url:
        assert "six" in versions(user.json("resolve", "six", "-i", f"{url}/simple", "--ca-bundle", "lab.pem"))
