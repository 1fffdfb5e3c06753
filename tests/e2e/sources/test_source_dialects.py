"""The ways in which real indexes, channels and metadata depart from the plain standards."""

import hashlib
import io
import json
import platform
import tarfile

import pytest

from support.scripted_server import scripted
from support.user import A5000, make_wheel, versions

V100 = ("--gpu", "V100", "--driver", "470.82")
SUBDIR = "linux-64" if platform.machine() == "x86_64" else f"linux-{platform.machine()}"


@pytest.fixture
def make_user(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "setuptools", "59")
    make_wheel(own_mirror.pypi, "pip", "25")
    return lambda **more: new_user(
        own_mirror, **{"ENVD_TORCH_INDEX": "none", "ENVD_CONDA_CHANNEL": "none", **more}
    )


def page_of(folder, *anchors):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "index.html").write_text("".join(f"<a {anchor}>file</a>" for anchor in anchors))


@pytest.mark.parametrize(
    "flag, path", [("--torch-index", "/pytorch"), ("--extra-index-url", "/pytorch/cu113")]
)
def test_the_dates_on_pytorchs_pages_are_not_those_of_release(make_user, own_mirror, flag, path):
    released = {}
    for version, year in (("1.11.0", 2022), ("1.12.1", 2023)):
        released[make_wheel(own_mirror.pypi, "torch", version).name] = f"{year}-01-01T00:00:00Z"
        make_wheel(own_mirror.root / "pytorch/cu113", "torch", f"{version}+cu113")
    (own_mirror.root / "uploaded.json").write_text(json.dumps(released))
    folder = own_mirror.root / "pytorch/cu113"
    links = [f'href="../{w.name}" data-upload-time="2026-04-01T00:00:00Z"' for w in folder.glob("*.whl")]
    page_of(folder / "torch", *links)
    result = make_user().json(
        "resolve", "torch", *A5000, "--exclude-newer", "2022-06-01", flag, own_mirror.url + path
    )
    assert versions(result)["torch"] == "1.11.0+cu113"


@pytest.mark.parametrize("flag, path", [("--torch-index", "/whl"), ("--extra-index-url", "/whl/cpu")])
def test_pytorchs_own_host_stands_in_for_the_one_that_it_links(make_user, tmp_path, flag, path):
    wheel = make_wheel(tmp_path, "torch", "2.6.0+cpu")
    file = f"/whl/cpu/{wheel.name.replace('+', '%2B')}"
    with scripted(lambda _: (403, {}, b"")) as down:
        bodies = {
            "/whl/cpu/": b"",
            "/whl/cpu/torch/": f'<a href="{down}{file}">w</a>'.encode(),
            file: wheel.read_bytes(),
        }
        with scripted(lambda r: (200, {}, bodies[r.path]) if r.path in bodies else (403, {}, b"")) as url:
            result = make_user().json("install", "torch==2.6.0+cpu", "--cpu", flag, url + path)
    assert versions(result)["torch"] == "2.6.0+cpu"


def test_one_name_in_several_folders_of_a_flat_page(make_user, own_mirror):
    links = []
    for variant in ("cpu", "cu92", "cu100"):
        folder = own_mirror.root / "flat" / variant
        wheel = make_wheel(folder, "torch", "1.2.0", files={"torch/__init__.py": f"BUILD = '{variant}'"})
        links.append(f'href="{variant}/{wheel.name}"')
    page_of(own_mirror.root / "flat", *links)
    flags = ("-f", f"{own_mirror.url}/flat/", *V100)
    user, other = make_user(), make_user()
    variant = (
        "cu" + user.json("resolve", "torch==1.2.0", *flags, "-o", other.cwd / "envd.lock")["stack"]["cuda"]
    )
    other("sync", *flags)
    assert other.python("import torch; print(torch.BUILD)") == variant.replace(".", "")


def test_old_metadata(make_user, own_mirror):
    old = ["a (>dev)", "b!=~5.0", "c>=1.0.0a1.0", "d>=what ; extra == 'unused'", "e==? ; os_name == 'nt'"]
    make_wheel(own_mirror.pypi, "old", "2", old, extras=["unused"])
    make_wheel(own_mirror.pypi, "old", "3", ["d>=what"])
    for name, version in (("a", "1"), ("b", "4"), ("b", "5.0.1"), ("c", "1")):
        make_wheel(own_mirror.pypi, name, version)
    user = make_user()
    assert versions(user.json("install", "--cpu", "old")) == {"old": "2", "a": "1", "b": "4", "c": "1"}
    assert "malformed requirement" in user.cause("resolve", "--cpu", "old[unused]==2", status=1)["message"]


def conda_record(folder, name, version, depends=()):
    path = folder / f"{name}-{version}-0.tar.bz2"
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:bz2") as archive:
        listing = json.dumps({"paths": [], "of": path.name}).encode()
        member = tarfile.TarInfo("info/paths.json")
        member.size = len(listing)
        archive.addfile(member, io.BytesIO(listing))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return {"name": name, "version": version, "build": "0", "depends": depends, "sha256": digest}


@pytest.mark.parametrize("feature", ["base_url", "v3"])
def test_repodata_of_later_revisions(make_user, own_mirror, feature):
    folder = own_mirror.root / "channel" / SUBDIR
    files = own_mirror.root / "elsewhere" if feature == "base_url" else folder
    depends = (
        ['libone[version=">=1,<2",when=__unix]', "libwin[when=__win]"] if feature == "v3" else ["libone 1"]
    )
    records = {
        "python-3.6.1-0": conda_record(files, "python", "3.6.1", depends),
        **{f"libone-{version}-0": conda_record(files, "libone", version) for version in ("1", "2")},
    }
    if feature == "v3":
        content = {
            "v3": {
                "whl": {"python-3.6.9-0": {**records["python-3.6.1-0"], "version": "3.6.9"}},
                "tar.bz2": records,
            }
        }
    else:
        content = {
            "packages": {f"{k}.tar.bz2": v for k, v in records.items()},
            "info": {"base_url": "../../elsewhere/"},
        }
    for place, text in ((folder, json.dumps(content)), (folder.with_name("noarch"), "{}")):
        place.mkdir(parents=True, exist_ok=True)
        (place / "repodata.json").write_text(text)
    make_wheel(own_mirror.pypi, "alpha", "1")
    user, other = (make_user(ENVD_CONDA_CHANNEL=f"{own_mirror.url}/channel") for _ in range(2))
    result = user.json("resolve", "--cpu", "--python", "3.6", "alpha", "-o", other.cwd / "envd.lock")
    natives = {each["name"]: each["version"] for each in result["packages"] if each["kind"] != "python"}
    assert natives == {"python": "3.6.1", "libone": "1"}
    other("bundle", "--cpu", "-o", "all.tar")
    # The stand-in holds no interpreter, so only the download is judged.
    user("sync", "--cpu", "--lock", other.cwd / "envd.lock", status=None)
    fetched = [r for r in own_mirror.requests if r["status"] == 200 and "python-3" in r["path"]]
    assert len(fetched) == 2
