"""What envd takes over from pip's, uv's and conda's settings, and how it reaches what they name."""

import json
import re
import shutil
from pathlib import Path

import pytest

from mirrorlib import Behaviour, Mirror
from support.fetch_driver import Driver, failure
from support.scripted_server import scripted
from support.user import make_sdist, make_wheel, versions

DEFAULTS = Path(__file__).parents[3] / "packaging/cmake/defaults.cmake"
UV_TOML = "../home/.config/uv/uv.toml"


@pytest.fixture
def drive(build_dir, tmp_path):
    return Driver(build_dir, tmp_path)


@pytest.fixture
def user(new_user, own_mirror):
    return new_user(own_mirror, ENVD_TORCH_INDEX="none", ENVD_CONDA_CHANNEL="none")


def test_a_retired_index_is_left_out(user):
    """`envd config` makes no request."""
    host = re.search(r'RETIRED_INDEXES "([^" ]+)', DEFAULTS.read_text())[1]
    user.write(user.home / "etc/pip.conf", f"[global]\nextra-index-url = https://{host} http://127.0.0.1:9\n")
    assert user("config", "get", "extra-index-url").stdout == "http://127.0.0.1:9\n"


@pytest.mark.parametrize(
    "place, text, chosen",
    [
        ("PIP_PRE", "1", "4a1"),
        ("PIP_ONLY_BINARY", ":all:", "2"),
        ("PIP_CONSTRAINT", "limits.txt", "1"),
        ("../home/.config/pip/pip.conf", "[install]\nprefer-binary = yes", "2"),
        ("UV_CONSTRAINT", "limits.txt", "1"),
        ("UV_EXCLUDE_NEWER", "2001-06-01", "1"),
        ("UV_PRERELEASE", "allow", "4a1"),
        (UV_TOML, 'exclude-newer = "2001-06-01"', "1"),
        (UV_TOML, "no-build = true", "2"),
        (UV_TOML, '[pip]\nonly-binary = ["Alpha"]', "2"),
    ],
)
def test_options_that_change_what_is_installed(user, own_mirror, place, text, chosen):
    files = [make_wheel(own_mirror.pypi, "alpha", version) for version in ("1", "2")]
    files += [make_sdist(own_mirror.pypi, "alpha", "3")]
    if chosen == "4a1":
        files += [make_wheel(own_mirror.pypi, "alpha", chosen)]
    for name in ("setuptools", "wheel"):
        make_wheel(own_mirror.pypi, name, "80")
    dates = {path.name: f"{2001 + number}-01-01T00:00:00Z" for number, path in enumerate(files)}
    (own_mirror.root / "uploaded.json").write_text(json.dumps(dates))
    user.write("limits.txt", "alpha<2\n")
    if place.isupper():
        user.env[place] = text
    else:
        user.write(place, text)
    assert versions(user.json("resolve", "--cpu", "alpha")) == {"alpha": chosen}
    user.write("requirements.txt", "alpha\n")
    assert versions(user.json("resolve", "--cpu", "--era", "none")) == {"alpha": chosen}


def test_options_that_refuse_or_that_envd_lacks(user, own_mirror):
    make_wheel(own_mirror.pypi, "alpha", "1")
    user.write(UV_TOML, 'resolution = "lowest"\nindex-strategy = "first-index"\nexclude-newer = "1 week"\n')
    user.env.update(PIP_NO_DEPS="0", UV_OVERRIDE="o.txt")
    warnings = [each["message"] for each in user.json("resolve", "--cpu", "alpha")["warnings"]]
    assert [each.split(",")[0] for each in warnings] == [
        f"uv's {name}" for name in ("exclude-newer", "override", "resolution")
    ]
    for name, value in (("PIP_NO_BINARY", "alpha"), ("PIP_REQUIRE_HASHES", "1"), ("PIP_CONSTRAINT", "gone")):
        user.env[name] = value
        assert not user.json("resolve", "--cpu", "alpha", status=None)["ok"], name
        del user.env[name]


def test_a_trusted_host_and_no_other(drive, tmp_path):
    make_wheel(tmp_path / "m/pypi", "alpha", "1")
    with Mirror(tmp_path / "m", Behaviour(tls=True)) as one, Mirror(one.root, Behaviour(tls=True)) as other:
        drive.write("system/etc/pip.conf", f"[global]\ntrusted-host = {one.url.removeprefix('https://')}\n")
        assert "alpha" in drive("get", url=f"{one.url}/simple/")["body"]
        assert failure(drive("get", url=f"{other.url}/simple/")) == (3, "source-unreachable")
        env = {"UV_INSECURE_HOST": "127.0.0.1"}
        assert "alpha" in drive("get", url=f"{other.url}/simple/", env=env)["body"]


def test_a_requirements_file_may_trust_its_index(user, tmp_path):
    make_wheel(tmp_path / "m/pypi", "alpha", "1")
    with Mirror(tmp_path / "m", Behaviour(tls=True)) as index:
        lines = f"--extra-index-url {index.url}/simple\nalpha\n"
        user.write("r.txt", lines)
        assert user.cause("resolve", "--cpu", "-r", "r.txt", status=3)["code"] == "source-unreachable"
        user.write("r.txt", lines + "--trusted-host 127.0.0.1\n")
        assert versions(user.json("resolve", "--cpu", "-r", "r.txt")) == {"alpha": "1"}
        user.write("r.txt", "alpha\n--trusted-host 127.0.0.1\n")
        user("resolve", "--cpu", "--refresh", "-r", "r.txt", "--index-url", f"{index.url}/simple", status=3)


def test_a_built_in_source_may_be_slow_to_connect(user, own_mirror, tmp_path):
    """pip's find-links count as built in. The time that a proxy takes is part of connecting."""
    wheel = make_wheel(tmp_path / "m/w", "alpha", "1")
    wheel.with_name("index.html").write_text(f'<a href="{wheel.name}">w</a>')
    with (
        Mirror(tmp_path / "m", Behaviour(tls=True)) as page,
        Mirror(tmp_path, Behaviour(proxy=True)) as proxy,
    ):
        pauses = [3.5]
        proxy.pause = lambda _, wait=proxy.pause: wait(pauses.pop() if pauses else 0)
        user.env.update(PIP_FIND_LINKS=f"{page.url}/w/", https_proxy=proxy.url, PIP_CERT=str(page.ca_file))
        assert versions(user.json("resolve", "--cpu", "alpha")) == {"alpha": "1"}


def test_the_users_channel_outranks_miniforges_mirrors(drive, tmp_path):
    drive.write("base/.condarc", "mirrored_channels: {conda-forge: [http://127.0.0.1:9/miniforge]}")
    env = {"CONDA_PREFIX": str(tmp_path / "base"), "PORT": "7", "LAB": "ours"}
    for text in ("custom_channels:\n  conda-forge: {}", "channel_alias: {}"):
        drive.write("user/.condarc", text.format("http://127.0.0.1:${PORT}/$LAB"))
        assert drive("settings", env=env)["conda"] == ["http://127.0.0.1:7/ours/conda-forge"]


def test_mirrors_of_a_channel_are_alternatives(drive, own_mirror):
    (own_mirror.root / "file").write_text("whole")
    with scripted(lambda _: (403, {}, b"")) as blocked:
        drive.write("user/.condarc", f"mirrored_channels:\n  conda-forge: [{blocked}/c, {own_mirror.url}]")
        assert drive("get", url=f"{blocked}/c/file")["body"] == "whole"
        assert drive("get", url=f"{blocked}/c/other")["absent"]
        assert failure(drive("get", url=f"{blocked}/file")) == (3, "source-denied")


def test_condas_certificates_and_proxy_hold_for_its_channel(drive, tmp_path):
    for name in ("conda-forge/file", "file"):
        drive.write(f"m/{name}", "whole")
    with Mirror(tmp_path / "m", Behaviour(tls=True)) as m, Mirror(tmp_path, Behaviour(proxy=True)) as proxy:
        authority = shutil.copy(m.ca_file, tmp_path)
        for verify in ("false", authority):
            proxy.requests.clear()
            text = f"channel_alias: {m.url}\nssl_verify: {verify}\nproxy_servers:\n  https: {proxy.url}\n"
            drive.write("user/.condarc", text)
            assert drive("get", url=f"{m.url}/conda-forge/file")["body"] == "whole"
            assert len(proxy.requests) == 1
        assert failure(drive("get", url=f"{m.url}/file")) == (3, "source-unreachable")
        assert len(proxy.requests) == 1
