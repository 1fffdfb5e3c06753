"""Which of the server's indexes a name in /simple/ comes from."""

import pytest

from mirrorlib import Mirror
from support.lab import JSON_PAGE, Lab
from support.user import make_wheel


@pytest.fixture
def public(own_mirror):
    for name, version in (("pip", "1"), ("inner", "99"), ("plain", "1")):
        make_wheel(own_mirror.pypi, name, version)
    return own_mirror


@pytest.fixture
def inner(tmp_path):
    make_wheel(tmp_path / "inner/pypi", "inner", "1")
    with Mirror(tmp_path / "inner") as mirror:
        yield mirror


def versions(lab, name):
    return lab.get(f"/simple/{name}/", Accept=JSON_PAGE).json.get("versions")


@pytest.mark.parametrize("private_is_extra", [True, False])
def test_a_name_that_a_private_index_has_comes_from_there_alone(
    build_dir, tmp_path, public, inner, private_is_extra
):
    make_wheel(public.root / "pytorch/cpu", "plain", "0.1")
    main, extra = (public, inner) if private_is_extra else (inner, public)
    options = ("--extra-index-url", f"{extra.url}/simple", "--extra-index-url", f"{public.url}/whl/cpu")
    with Lab(build_dir, tmp_path / "lab", main, *options, ENVD_TORCH_INDEX=f"{public.url}/whl") as lab:
        assert versions(lab, "inner") == ["1"]
        assert lab.get("/simple/inner/inner-99-py3-none-any.whl").status == 404
        assert versions(lab, "plain") == ["1", "0.1"]
    assert not [each for each in public.requests if "inner" in each["path"]]


def test_a_mirror_with_projects_of_its_own_is_not_pooled_with_namesakes(build_dir, tmp_path, public, inner):
    make_wheel(inner.root / "pypi", "pip", "1")
    with Lab(build_dir, tmp_path / "lab", public, "--extra-index-url", f"{inner.url}/simple") as lab:
        assert lab.get("/simple/inner/").json["code"] == "index-ambiguous"
        lab.stop()
        lab.keeper.env["ENVD_PUBLIC_INDEX"] = f"{public.url}/simple"
        assert versions(lab.start(), "inner") == ["1"]
