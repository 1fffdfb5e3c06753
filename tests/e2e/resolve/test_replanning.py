"""Fleets, --relax, --exclude-newer and why: the ways to ask what else would work."""

import json

import pytest

from support.user import A5000, make_sdist, make_wheel, versions


def host_file(user, name, capability, driver, glibc="2.31"):
    host = {"machine": "x86_64", "glibc": glibc, "driver": driver, "gpus": [{"capability": capability}]}
    return "--host", user.write(name, json.dumps({"host": host})).name


def test_fleet_gets_one_set_for_all(new_user):
    user = new_user()
    fleet = (*host_file(user, "old.json", "6.1", "470.82"), *host_file(user, "new.json", "8.9", "550.54"))
    stack = user.json("resolve", "torch", "--stack", *fleet)["stack"]
    assert (stack["torch"], stack["variant"], stack["targets"]) == ("2.7.1", "cu118", ["6.1", "8.9"])


def test_fleet_conflict_names_two_machines_and_a_set_for_each(new_user):
    user = new_user()
    fleet = [
        *host_file(user, "mid.json", "8.0", "580.65"),
        *host_file(user, "kepler.json", "3.7", "470.82"),
        *host_file(user, "blackwell.json", "12.0", "580.65"),
    ]
    result = user.json("resolve", "torch<=2.9.0", *fleet, status=1)
    assert result["causes"][0]["message"].splitlines() == [
        "no one build of torch runs on both kepler.json (sm_37 GPU, driver 470.82)"
        " and blackwell.json (sm_120 GPU, driver 580.65)",
        "--host kepler.json takes torch 2.3.1 (cu118).",
        "--host blackwell.json takes torch 2.9.0 (cu130).",
    ]
    assert [(each["machine"], each["stack"]["variant"]) for each in result["sets"]] == [
        ("kepler.json", "cu118"),
        ("blackwell.json", "cu130"),
    ]


def test_each_gpu_of_a_fleet_gets_its_own_driver_range(new_user):
    rows = new_user().json("resolve", "--stack", "--gpu", "K80", "--gpu", "H100")["choices"]
    assert [row["choice"] for row in rows if row["part"] == "driver"] == ["450.80.02 to 470", "520 or later"]


def moves(result):
    return {pin["from"]: pin["to"] for pin in result["moved"]}


def test_relax_moves_torch_and_its_companion_the_shortest_way(new_user):
    pins = ("resolve", "--stack", "--relax", "torch==1.6.0", "TorchVision == 0.7.0")
    assert moves(new_user().json(*pins, "--gpu", "V100")) == {}
    assert moves(new_user().json(*pins, *A5000)) == {
        "torch==1.6.0": "torch==1.7.1",
        "TorchVision == 0.7.0": "TorchVision==0.8.2",
    }


def test_relax_moves_python_only_if_it_must(new_user):
    result = new_user().json(
        "resolve", "--stack", "--relax", "torch==1.4.0", "--python", "3.6", "--gpu", "H100"
    )
    assert moves(result) == {"torch==1.4.0": "torch==2.0.0", "Python 3.6": "Python 3.8"}


@pytest.fixture
def user(new_user, own_mirror):
    for version in "12345":
        make_wheel(own_mirror.pypi, "base", version)
        for name in ("left", "right"):
            make_wheel(own_mirror.pypi, name, version, [f"base>={version},<={int(version) + 1}"])
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none")


def test_relax_moves_one_pin_where_two_others_would_do_as_well(user):
    result = user.json("install", "base==1", "left==4", "right==3", "--relax")
    assert moves(result) == {"base==1": "base==4"}
    assert json.loads((user.cwd / "envd.lock").read_text())["request"]["requirements"][0] == "base==4"


def test_relax_finds_the_neighbour_of_a_missing_version(user):
    assert moves(user.json("resolve", "base==2.5", "left==3", "--relax")) == {"base==2.5": "base==3"}


def test_relax_cannot_help_a_missing_package(user):
    assert user.cause("resolve", "base==1", "nothing==1", "--relax", status=1)["code"] == "not-found"


def test_why_tells_the_three_reasons_apart(user, own_mirror):
    user("install", "left==2", "right")
    assert user.json("why", "base")["why_not_newer"].splitlines() == [
        "No newer version fits:",
        "You asked for left==2.",
        "left 2 needs base>=2,<=3.",
    ]
    user("install", "left==5")
    assert user.json("why", "base")["why_not_newer"] == "It is the newest release on offer."
    assert (versions(user.json("list"))["right"], user.json("why", "right")["newer"]) == ("5", None)
    user("install", "left", "right==4")
    user("install", "right")
    assert user.json("why", "right")["newer"] == "5"


@pytest.mark.parametrize("make", [make_wheel, make_sdist])
@pytest.mark.parametrize(("reason", "ending"), [("it loses data", ": it loses data"), (True, "")])
def test_a_pinned_yanked_release_is_taken_with_a_warning(user, own_mirror, make, reason, ending):
    for backend in ("setuptools", "wheel"):
        make_wheel(own_mirror.pypi, backend, "70")
    yanked = make(own_mirror.pypi, "base", "6")
    (own_mirror.root / "yanked.json").write_text(json.dumps({yanked.name: reason}))
    free, pinned = (user.json("resolve", wanted, "--cpu") for wanted in ("base", "base==6"))
    assert (versions(free), free["warnings"]) == ({"base": "5"}, [])
    assert versions(pinned) == {"base": "6"}
    assert {"code": "yanked", "message": f"base 6 was yanked from its index{ending}"} in pinned["warnings"]


def dated_page(mirror, dates):
    links = (f'<a href="pypi/{path.name}" data-upload-time="{date}">x</a>' for path, date in dates.items())
    (mirror.root / "dated.html").write_text("\n".join(links))
    return "--index-url", "none", "--find-links", f"{mirror.url}/dated.html"


def test_exclude_newer(new_user, own_mirror):
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX=f"{own_mirror.url}/whl")
    for version in ("1.7.1", "1.8.1"):
        make_wheel(own_mirror.root / "pytorch/cpu", "torch", f"{version}+cpu")
    page = dated_page(
        own_mirror,
        {
            make_wheel(own_mirror.pypi, "lib", "1"): "2021-01-31T23:59:58.123456Z",
            make_wheel(own_mirror.pypi, "lib", "2"): "2021-01-31T23:00:00-02:00",
            make_wheel(own_mirror.pypi, "torch", "1.7.1"): "2020-12-10T00:00:00Z",
            make_wheel(own_mirror.pypi, "torch", "1.8.1"): "2021-03-25T00:00:00Z",
        },
    )
    then = ("--exclude-newer", "2021-01-31")
    assert versions(user.json("install", "lib", "torch", "--cpu", *page, *then)) == {
        "lib": "1",
        "torch": "1.7.1+cpu",
    }
    assert "newer than --exclude-newer" in user("install", "lib>1", *page, status=1).stderr
    assert versions(user.json("install", "lib>1", *page, "--exclude-newer", "none"))["lib"] == "2"
    assert "not a date" in user("resolve", "lib", "--exclude-newer", "2021-02-30", status=2).stderr


def test_exclude_newer_says_when_a_source_has_no_dates(user):
    result = user.json("resolve", "base", "--cpu", "--exclude-newer", "2001-01-01")
    assert (versions(result), [w["code"] for w in result["warnings"]]) == ({"base": "5"}, ["undated"])


def test_fleet_heeds_its_newest_glibc_and_each_files_own_driver(new_user):
    user = new_user()
    old, new = (
        host_file(user, "old.json", "7.0", "470.82"),
        host_file(user, "new.json", "8.6", "570.86", "2.41"),
    )
    assert user.cause("resolve", "--stack", "torch==1.11", *old, *new, status=1)["code"] == "known-defect"
    stack = user.json("resolve", "--stack", *old, "--gpu", "H100", "--driver", "580.65")["stack"]
    assert stack["variant"] == "cu118"


def test_relax_stays_near_with_an_extension_too(new_user):
    result = new_user().json("resolve", "--stack", "--relax", "torch==1.4.0", "dcn_v2", *A5000)
    assert moves(result) == {"torch==1.4.0": "torch==1.7.1"}


def test_relax_moves_a_projects_python_range_and_a_refusal_says_so(new_user):
    user = new_user()
    user.write("pyproject.toml", '[project]\nrequires-python = "<3.8"\ndependencies = ["torch==1.4.0"]\n')
    asking = ("resolve", "-r", "pyproject.toml", "--stack", "--gpu", "H100")
    assert user.cause(*asking, status=1)["fix"] == "envd install torch==2.0.0 --python 3.8"
    assert [pin["to"] for pin in user.json(*asking, "--relax")["moved"]] == ["torch==2.0.0", "Python 3.8"]


def test_relax_that_fails_says_what_is_left(user):
    cause = user.cause("resolve", "--relax", "torch==1.4.0", *A5000, status=3)
    assert cause["message"].startswith("even with torch free to move: ")
    assert "PyTorch's index, which cannot be reached" in cause["message"]
