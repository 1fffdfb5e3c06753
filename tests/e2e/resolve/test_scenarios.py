"""uv's resolver scenarios, each through `envd resolve` against an index made from it."""

import json
from pathlib import Path

import pytest
import tomllib

from support.user import make_sdist, make_wheel, versions

SCENARIOS = Path("conformance/resolver")
# Tests are named before any fixture exists. Without the set, one test remains, to be skipped.
NAMES = sorted(
    str(path.relative_to(path.parents[1]).with_suffix(""))
    for path in (Path(__file__).resolve().parents[4] / "shared" / SCENARIOS).glob("*/*.toml")
) or ["simple/single-package"]

# What a scenario means when it does not say.
DEFAULT_PYTHON = "3.12"
DEFAULT_REQUIRES_PYTHON = ">=3.12"
PLATFORMS = {"x86_64-manylinux2014": {"machine": "x86_64", "glibc": "2.17", "gpus": []}}


def publish(mirror, packages):
    yanked = {}
    for name, package in packages.items():
        for version, release in package["versions"].items():
            extras = release.get("extras", {})
            requires = release.get("requires", []) + [
                f"{text} ; extra == '{extra}'" for extra, texts in extras.items() for text in texts
            ]
            arguments = (mirror.pypi, name, version, requires)
            options = {"python": release.get("requires_python", DEFAULT_REQUIRES_PYTHON), "extras": extras}
            tags = release.get("wheel_tags", ["py3-none-any"]) if release.get("wheel", True) else []
            files = [make_wheel(*arguments, **options, tag=tag) for tag in tags]
            files += [make_sdist(*arguments, **options)] if release.get("sdist", True) else []
            yanked.update({path.name: release.get("yanked", False) for path in files})
    (mirror.root / "yanked.json").write_text(json.dumps(yanked))
    # An sdist can be planned only with what builds it.
    make_wheel(mirror.pypi, "setuptools", "80.0.0")
    make_wheel(mirror.pypi, "wheel", "0.45.0")


def stand_in_python(user, version):
    """A script that answers envd's probe as that CPython would."""
    major, minor, patch = [*version.split("."), "0"][:3]
    path = user.cwd / "python"
    answer = ["cpython", f"{major}.{minor}.{patch}", f"cp{major}{minor}", path, user.cwd, "-"]
    user.write(path, "#!/bin/sh\n" + "".join(f"echo '{line}'\n" for line in answer)).chmod(0o755)
    return path


def options_for(user, scenario):
    options = dict(scenario.get("resolver_options", {}))
    # envd plans for the interpreter that it will install with, so the one to resolve for is that one.
    python = options.pop("python", scenario.get("environment", {}).get("python", DEFAULT_PYTHON))
    words = ["--python", stand_in_python(user, python)]
    if platform := options.pop("python_platform", None):
        words += ["--host", user.write("host.json", json.dumps(PLATFORMS[platform]))]
    else:
        words += ["--cpu"]
    if options.pop("prereleases", False):
        words += ["--pre"]
    for key, flag in (("no_binary", "--no-binary"), ("no_build", "--only-binary")):
        if names := options.pop(key, None):
            words += [flag, ",".join(names)]
    assert not options, "the scenario has an option that this test does not pass on"
    return words


@pytest.mark.parametrize("name", NAMES)
def test_scenario(name, shared, new_user, own_mirror):
    scenario = tomllib.loads((shared / SCENARIOS / f"{name}.toml").read_text())
    expected = scenario["expected"]
    publish(own_mirror, scenario.get("packages", {}))
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")

    result = user.json(
        "resolve",
        "--no-daemon",
        *options_for(user, scenario),
        *scenario["root"]["requires"],
        status=0 if expected["satisfiable"] else 1,
    )

    if not expected["satisfiable"]:
        assert result["causes"][0]["code"] in ("not-found", "version-conflict", "python-unsupported")
    else:
        # Each scenario that lists no packages has this one answer.
        assert versions(result) == expected.get("packages", {"a": "1.0.0"})
