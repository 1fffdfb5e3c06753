"""PyTorch's index and NVIDIA's archive, on copies of their layouts.

The wheels are stand-ins with a real fat binary header; tests/large has real ones.
"""

import json

import pytest

from support.user import A5000, gpu_library, make_sdist, make_wheel, snapshot, versions

EXTENSION = {
    "setup.py": "from torch.utils.cpp_extension import CUDAExtension\nsetup(name='kernels')",
    "kernel.cu": "",
}


@pytest.fixture
def publish(own_mirror, tmp_path):
    def put(name, version, *cubins, requires=(), folder=None):
        label = version.partition("+")[2]
        files = {"torch/lib/libtorch_cuda.so": gpu_library(tmp_path, *cubins)} if cubins else None
        folder = folder or (own_mirror.root / "pytorch" / label if label else own_mirror.pypi)
        return make_wheel(folder, name, version, requires, tag="py3-none-linux_x86_64", files=files)

    for version in ("69.5.1", "75.0"):
        make_wheel(own_mirror.pypi, "setuptools", version)
    for version in ("1.26.4", "2.1"):
        make_wheel(own_mirror.pypi, "numpy", version)
    make_wheel(own_mirror.pypi, "wheel", "1")
    put("torch", "1.11.0", 70)
    put("torchvision", "0.12.0", requires=["torch==1.11.0", "numpy"])
    for label in ("cu113", "cu115"):
        put("torch", f"1.11.0+{label}", 70, 86)
        put("torchvision", f"0.12.0+{label}", requires=["torch==1.11.0", "numpy"])
    put.root = own_mirror.root
    return put


@pytest.fixture
def user(new_user, own_mirror, publish):
    return new_user(own_mirror, ENVD_TORCH_INDEX=f"{own_mirror.url}/whl", ENVD_CONDA_CHANNEL="none")


def test_companion_and_hidden_bounds_follow_the_chosen_build(user):
    assert versions(user.json("install", "torchvision<0.13", *A5000)) == {
        "torch": "1.11.0+cu113",
        "torchvision": "0.12.0+cu113",
        "numpy": "1.26.4",
        "setuptools": "69.5.1",
    }
    lock = json.loads((user.cwd / "envd.lock").read_text())
    torch = next(package for package in lock["packages"] if package["name"] == "torch")
    assert (torch["source"], torch["path"]) == (
        "pytorch",
        "cu113/torch/torch-1.11.0+cu113-py3-none-linux_x86_64.whl",
    )


def test_pypi_build_is_taken_where_it_is_the_best(user):
    result = user.json("resolve", "torch==1.11", "--gpu", "V100", "--driver", "440.33")
    assert (result["stack"]["origin"], versions(result)["torch"]) == ("pypi", "1.11.0")


def test_hidden_bound_is_explained(user):
    cause = user.cause("resolve", "torch==1.11.0+cu113", "numpy>=2", *A5000, status=1)
    assert cause["code"] == "dependency-too-new"
    assert "allows only numpy<2: torch before 2.3 was compiled for NumPy 1" in cause["message"]


def test_pytorch_page_as_an_extra_index(user, own_mirror):
    extra = ("--torch-index", "none", "--extra-index-url", f"{own_mirror.url}/whl/cu115")
    assert versions(user.json("resolve", "torch==1.11", *A5000, *extra))["torch"] == "1.11.0+cu115"


def test_binaries_overrule_the_matrix(user, publish):
    user("install", "torch==1.11", *A5000)
    before = snapshot(user.cwd)
    publish("torch", "1.12.1+cu113", 70)
    cause = user.cause("install", "torch==1.12.1", *A5000, status=1)
    assert cause["code"] == "arch-unsupported"
    assert "Its binaries hold 7.0." in cause["message"]
    assert snapshot(user.cwd) == before


def test_release_newer_than_the_matrix_is_judged_by_its_metadata(user, publish, own_mirror):
    make_wheel(own_mirror.pypi, "cuda-toolkit", "13.4.1")
    publish("torch", "2.99.0", 80, requires=["cuda-toolkit==13.4.1"])
    result = user.json("install", "torch", "--gpu", "3090")
    assert (result["stack"]["torch"], result["stack"]["cuda"]) == ("2.99.0", "13.4")
    assert [warning["code"] for warning in result["warnings"]] == ["unverified"]
    assert user.json("resolve", "torch", *A5000, "--lock", "none")["stack"]["torch"] == "1.11.0"


def test_sync_refuses_another_gpu_before_downloading(user, new_user, own_mirror):
    user("resolve", "torch==1.11", "--gpu", "V100", "--driver", "440.33", "-o", "envd.lock")
    own_mirror.requests.clear()
    other = new_user(own_mirror)
    assert (
        other.cause("sync", "--lock", user.cwd / "envd.lock", *A5000, status=1)["code"] == "arch-unsupported"
    )
    assert own_mirror.requests == []
    if not other.json("detect")["host"]["gpus"]:
        assert [w["code"] for w in other.json("sync", "--lock", user.cwd / "envd.lock")["warnings"]] == [
            "no-gpu"
        ]


def test_nvcc_comes_from_the_nearest_manifest_that_is_there(user, own_mirror):
    make_sdist(own_mirror.pypi, "kernels", "1", files=EXTENSION)
    make_wheel(own_mirror.pypi, "cuda-toolkit", "13.2.0")
    make_wheel(own_mirror.root / "pytorch/cu132", "torch", "2.15.0+cu132")
    names = [
        "cuda_nvcc",
        "cuda_crt",
        "libnvvm",
        "cuda_cudart",
        "cccl",
        "libcublas",
        "libcusparse",
        "libcusolver",
    ]
    manifest = {
        name: {
            "version": "13.2.1",
            "linux-x86_64": {"relative_path": f"{name}.tar.xz", "sha256": "ab" * 32, "size": "9"},
        }
        for name in names
    }
    (own_mirror.root / "redist").mkdir()
    (own_mirror.root / "redist/redistrib_13.2.1.json").write_text(json.dumps(manifest))
    wanted = ("resolve", "torch==2.15.0", "kernels", "--gpu", "H100", "--nvidia-redist")
    result = user.json(*wanted, f"{own_mirror.url}/redist")
    assert (result["stack"]["nvcc"], result["stack"]["targets"]) == ("13.2", ["9.0"])
    assert {p["name"] for p in result["packages"] if p["kind"] == "toolchain"} == {
        n.replace("_", "-") for n in names
    }
    assert user.cause(*wanted, "none", status=1)["code"] == "toolkit-missing"


def test_companion_version_that_the_matrix_lacks_is_judged_by_its_metadata(user, publish):
    publish("torch", "2.8.0+cu126", 86)
    publish("torch", "2.16.0", 86)
    publish("torchvision", "0.1.6")
    for version in ("0.0.32", "0.0.32.post2"):
        publish("xformers", version, requires=["torch==2.8.0"])
        publish("xformers", version, requires=["torch==2.8.0"], folder=publish.root / "pytorch/cu126")
    result = user.json("resolve", "xformers", "--gpu", "3090", "--driver", "560.35")
    assert versions(result)["xformers"] == "0.0.32.post2"
    assert {package["source"] for package in result["packages"] if package["name"] == "xformers"} == {
        "pytorch"
    }
    assert versions(user.json("resolve", "torchvision", "--gpu", "3090"))["torch"] == "1.11.0+cu115"
