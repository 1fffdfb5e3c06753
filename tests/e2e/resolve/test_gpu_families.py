"""Asking for cupy, faiss, jax or tensorflow gives the variant that fits. The wheels are stand-ins."""

import pytest

from support.dated_packages import Index, lay_out
from support.nvidia_wheels import publish_libraries
from support.user import make_wheel, versions

V100 = ("--gpu", "V100", "--driver", "535.183")
H100 = ("--gpu", "H100", "--driver", "595.58")
OLD_DRIVER = ("--gpu", "A100", "--driver", "470.82")
RELEASES = {
    "cupy-cuda13x": ["14.3.0"],
    "cupy-cuda12x": ["12.3.0", "14.3.0"],
    "cupy-cuda11x": ["12.3.0", "13.6.0"],
    "faiss-gpu": ["1.7.2", "1.15.1"],
    "faiss-gpu-cu12": ["1.14.1"],
    "faiss-cpu": ["1.7.2", "1.16.1"],
    "tensorflow": ["2.4.0", "2.13.1"],
    "bitsandbytes": ["0.41.3", "0.45.5", "0.51.0"],
}


@pytest.fixture
def index(own_mirror, tmp_path):
    pypi, index = own_mirror.pypi, Index(own_mirror, tmp_path)
    publish_libraries(pypi)
    for name, releases in RELEASES.items():
        for release in releases:
            make_wheel(pypi, name, release, files={f"{name.split('-')[0]}/__init__.py": ""})
    make_wheel(pypi, "tensorflow", "2.22.1", extras=["and-cuda"])
    needs = [f"jax-cuda{major}-plugin; extra == 'cuda{major}'" for major in (12, 13)]
    make_wheel(pypi, "jax", "0.10.2", ["jaxlib", *needs], extras=["cpu", "cuda12", "cuda13"])
    make_wheel(pypi, "jaxlib", "0.10.2")
    for major in (12, 13):
        make_wheel(pypi, f"jax-cuda{major}-plugin", "0.10.2", [f"nvidia-cudnn-cu{major}"])
    index.torch("2.0.1", 70, 80, 90)
    index.torch("2.10.0", 70, 80, 90, requires=["nvidia-cudnn-cu12==9.10.2.21"])
    index.torch("2.16.0", 80, 90, requires=["nvidia-cudnn-cu13"])
    return index


@pytest.fixture
def user(new_user, own_mirror, index):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")


def chosen(result):
    """Less what the packages need."""
    needed = ("nvidia-", "jaxlib", "setuptools", "numpy")
    return " ".join(f"{n}=={v}" for n, v in versions(result).items() if not n.startswith(needed))


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


@pytest.mark.parametrize(
    ("asked", "host", "expected"),
    [
        ("cupy", H100, "cupy-cuda13x==14.3.0"),
        ("cupy", V100, "cupy-cuda12x==14.3.0"),
        ("cupy", OLD_DRIVER, "cupy-cuda11x==13.6.0"),
        ("cupy<14", H100, "cupy-cuda12x==12.3.0"),
        ("cupy torch==2.10.0", H100, "cupy-cuda12x==14.3.0 torch==2.10.0"),
        ("cupy==13.6.0 torch==2.16.0", H100, "cupy-cuda11x==13.6.0 torch==2.16.0"),
        ("cupy cupy-cuda12x", H100, "cupy-cuda12x==14.3.0"),
        ("cupy-cuda12x torch", H100, "cupy-cuda12x==14.3.0 torch==2.10.0"),
        ("faiss", H100, "faiss-gpu==1.15.1"),
        ("faiss torch", H100, "faiss-gpu==1.15.1 torch==2.16.0"),
        ("faiss", ("--cpu",), "faiss-cpu==1.16.1"),
        ("jax", H100, "jax==0.10.2 jax-cuda13-plugin==0.10.2"),
        ("jax", V100, "jax==0.10.2 jax-cuda12-plugin==0.10.2"),
        ("jax torch==2.10.0", H100, "jax==0.10.2 jax-cuda12-plugin==0.10.2 torch==2.10.0"),
        ("jax[cpu]", H100, "jax==0.10.2"),
        ("jax", ("--cpu",), "jax==0.10.2"),
        ("bitsandbytes==0.45.5 torch", H100, "bitsandbytes==0.45.5 torch==2.10.0"),
        ("bitsandbytes torch==2.0.1", V100, "bitsandbytes==0.51.0 torch==2.0.1"),
    ],
)
def test_the_variant_follows_the_machine_and_torch(user, asked, host, expected):
    result = user.json("resolve", *asked.split(), *host)
    assert chosen(result) == expected and "cpu-only" not in codes(result)


@pytest.mark.parametrize(
    ("asked", "host", "expected"),
    [
        ("jax", OLD_DRIVER, "jax==0.10.2"),
        ("faiss", OLD_DRIVER, "faiss-cpu==1.16.1"),
        ("tensorflow==2.4.0", H100, "tensorflow==2.4.0"),
        ("tensorflow==2.22.1 torch", H100, "tensorflow==2.22.1 torch==2.16.0"),
    ],
)
def test_where_none_fits_the_cpu_s_is_taken_with_a_warning(user, asked, host, expected):
    result = user.json("resolve", *asked.split(), *host)
    assert chosen(result) == expected and "cpu-only" in codes(result)


@pytest.mark.parametrize(
    ("host", "release", "cudnn"),
    [
        (H100, "2.22.1", "cu12==9.29.0.40"),
        (V100, "2.22.1", "cu12==9.10.2.21"),
        (OLD_DRIVER, "2.13.1", "cu11==8.9.6.50"),
    ],
)
def test_tensorflow_gets_its_libraries_whether_or_not_it_has_the_extra(user, host, release, cudnn):
    result = user.json("resolve", "tensorflow", *host)
    name, version = f"nvidia-cudnn-{cudnn}".split("==")
    assert (versions(result)["tensorflow"], versions(result)[name]) == (release, version)
    assert not result["warnings"]


@pytest.mark.parametrize(
    ("asked", "host", "code", "fix"),
    [
        ("faiss-gpu-cu12", H100, "arch-unsupported", "envd install faiss-gpu"),
        ("faiss-gpu==1.7.2", H100, "arch-unsupported", "envd install faiss-gpu==1.15.1"),
        ("cupy-cuda13x", OLD_DRIVER, "driver-too-old", "envd install cupy-cuda11x"),
        (
            "torch==2.16.0 bitsandbytes==0.41.3",
            H100,
            "extension-abi",
            "envd install torch==2.16.0 bitsandbytes==0.51.0",
        ),
    ],
)
def test_a_refusal_has_the_request_that_works(user, asked, host, code, fix):
    cause = user.cause("resolve", *asked.split(), *host, status=1)
    assert (cause["code"], cause["fix"]) == (code, fix)


def test_the_variant_stays_until_the_machine_or_the_user_says_otherwise(user, index):
    make_wheel(index.mirror.pypi, "app", "1", ["cupy>=12"])
    assert chosen(user.json("install", "cupy", "app", *V100)) == "app==1 cupy-cuda12x==14.3.0"
    for name in ("cupy", "cupy-cuda12x"):
        why = user.json("why", name)
        assert (why["name"], why["asked"], why["needed_by"]) == ("cupy-cuda12x", ["cupy"], ["app 1"])
    assert chosen(user.json("install", *H100)) == "app==1 cupy-cuda12x==14.3.0"
    assert chosen(user.json("install", "--upgrade", "cupy", *H100)) == "app==1 cupy-cuda13x==14.3.0"
    assert chosen(user.json("install", *OLD_DRIVER)) == "app==1 cupy-cuda11x==13.6.0"
    assert chosen(user.json("remove", "cupy", "app", *OLD_DRIVER)) == ""


def test_a_locked_torch_is_not_replaced_to_share_a_cuda(user):
    user("install", "torch", *H100)
    assert chosen(user.json("install", "cupy-cuda12x", *H100)) == "cupy-cuda12x==14.3.0 torch==2.16.0"


@pytest.mark.parametrize(
    ("requirements", "code", "expected"),
    [
        ("torch==2.10.0", "import cupy", "cupy-cuda12x==14.3.0 torch==2.10.0"),
        ("torch==2.10.0\ncupy-cuda101", "import cupy", "cupy-cuda12x==14.3.0 torch==2.10.0"),
        ("torch==2.10.0\nfaiss-gpu", "import faiss", "faiss-gpu==1.15.1 torch==2.10.0"),
        ("torch==2.10.0\nfaiss-cpu", "import faiss", "faiss-cpu==1.16.1 torch==2.10.0"),
        ("jax", "import jax", "jax==0.10.2 jax-cuda13-plugin==0.10.2"),
    ],
)
def test_a_project_gets_the_variant_too(user, requirements, code, expected):
    lay_out(user, {"requirements.txt": requirements, "train.py": code})
    result = user.json("install", "--era", "none", *H100)
    assert chosen(result) == expected and not result["project"]["missing"]


def test_a_torch_project_s_tensorflow_gets_no_cuda(user):
    lay_out(user, {"requirements.txt": "torch==2.10.0\ntensorflow", "train.py": "import tensorflow"})
    result = user.json("install", "--era", "none", *H100)
    assert [name for name in versions(result) if name.startswith("nvidia")] == ["nvidia-cudnn-cu12"]
    assert "cpu-only" not in codes(result)
