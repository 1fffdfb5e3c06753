"""The doctor on real environments that pip and micromamba make, each fault beside its healthy twin.

Two environments are made, and varied in place. No kernel runs: there is no GPU here.
"""

import contextlib
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from support.fake_torch import libraries_mapped, warnings
from support.user import A5000, make_wheel

V100 = ("--gpu", "V100", "--driver", "470.82")
T4 = ("--gpu", "T4", "--driver", "470.82")
SITE = "lib/python3.9/site-packages"
TRY_GPU = Path(__file__).resolve().parents[2] / "daemon/check/scripts/try_gpu.py"

KERNEL = """
__global__ void fill(float *out) { out[threadIdx.x] = 1; }
void launch(float *out, int count) { fill<<<1, count>>>(out); }
"""

BINDING = """
#include <ATen/ops/empty.h>
void launch(float *out, int count);
extern "C" long ones(int count, bool on_gpu) {
    at::Tensor out = at::empty({count}, at::TensorOptions().device(on_gpu ? at::kCUDA : at::kCPU));
    if (on_gpu) {
#ifdef WITH_CUDA
        launch(out.data_ptr<float>(), count);
#else
        AT_ERROR("Not compiled with GPU support");
#endif
    }
    return out.numel();
}
"""


class Environment:
    def __init__(self, user, name):
        self.user, self.prefix = user, user.cwd / name
        self.site, self.interpreter = self.prefix / SITE, self.prefix / "bin/python"

    def pip(self, *arguments):
        self.user.execute(self.interpreter, "-m", "pip", *arguments)

    def python(self, code):
        return self.user.python(code, self.prefix)

    def healthy(self, *host):
        return self.user.json("doctor", "--prefix", self.prefix, *host)

    def cause(self, *host):
        (cause,) = self.user.json("doctor", "--prefix", self.prefix, *host, status=1)["causes"]
        return cause

    def apply_fix(self, cause):
        self.user.execute("sh", "-c", cause["fix"])


@contextlib.contextmanager
def variables(user, **more):
    before = dict(user.env)
    user.env.update(more)
    try:
        yield
    finally:
        user.env = before


@pytest.fixture(scope="module")
def conda(researcher, mirror):
    """A conda environment into which pip has put PyPI's torch 1.11."""
    researcher.env.update(
        PIP_INDEX_URL=f"{mirror.url}/simple", PIP_CONFIG_FILE=os.devnull, PIP_NO_CACHE_DIR="1"
    )
    made = Environment(researcher, "conda")
    create = ("create", "--no-rc", "--yes", "--override-channels", "-c", f"{mirror.url}/conda")
    researcher.execute(shutil.which("micromamba"), *create, "-p", made.prefix, "python=3.9.23", "pip=25.2")
    made.pip("install", "--no-compile", "torch==1.11.0", "torchvision==0.12.0", "numpy==1.26.4")
    return made


@pytest.fixture(scope="module")
def venv(researcher, conda):
    made = Environment(researcher, "venv")
    researcher.execute(conda.interpreter, "-m", "venv", made.prefix)
    made.pip("install", "--no-compile", "torch==1.13.1", "torchvision==0.14.1", "numpy==1.26.4")
    return made


@pytest.fixture(scope="module")
def toolkit(researcher, mirror_root):
    """Debian's nvcc 11.8 and cuobjdump. The headers come first in a very large package."""
    folder = researcher.home.parent / "toolkit"
    subprocess.run(
        ["dpkg-deb", "-x", next(mirror_root.rglob("nvidia-cuda-toolkit_*.deb")), folder], check=True
    )
    command = ["dpkg-deb", "--fsys-tarfile", next(mirror_root.rglob("nvidia-cuda-dev_*.deb"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as unpacking:
        with tarfile.open(fileobj=unpacking.stdout, mode="r|") as archive:
            for member in archive:
                if member.name.startswith("./usr/lib"):
                    break
                archive.extract(member, folder)
    own = folder / "usr/lib/nvidia-cuda-toolkit"
    (own / "bin/nvcc.profile").unlink()
    (own / "bin/nvcc.profile").write_text(
        f"NVVMIR_LIBRARY_DIR = {own}/libdevice\nPATH += {folder}/usr/bin:/usr/bin:{own}/bin:\n"
        f"INCLUDES += -I{folder}/usr/include\n"
    )
    return folder / "usr"


@pytest.fixture(scope="module")
def extension(researcher, toolkit, venv):
    """Installs into the venv, for a while, an extension built for one torch and one architecture."""
    folder = researcher.cwd / "extension"
    kernel, binding = (
        researcher.write("extension/kernel.cu", KERNEL),
        researcher.write("extension/binding.cpp", BINDING),
    )

    def compiled(name, *command):
        if not (folder / name).exists():
            subprocess.run([*command, "-o", folder / name], check=True)
        return folder / name

    @contextlib.contextmanager
    def installed(against, sm):
        torch = against.site / "torch"
        flags = ["-std=c++14", "-fPIC", "-D_GLIBCXX_USE_CXX11_ABI=0", f"-I{torch}/include", "-w"]
        flags += ["-DWITH_CUDA"] if sm else []
        parts = [compiled(f"{against.prefix.name}-{bool(sm)}.o", "g++", "-c", *flags, binding)]
        if sm:
            nvcc = [
                toolkit / "lib/nvidia-cuda-toolkit/bin/nvcc",
                "-allow-unsupported-compiler",
                "-Xcompiler=-fPIC",
            ]
            parts.append(compiled(f"{sm}.o", *nvcc, "-c", f"-gencode=arch=compute_{sm},code=sm_{sm}", kernel))
            parts.append(venv.site / "nvidia/cuda_runtime/lib/libcudart.so.11.0")
        libraries = [f"-L{torch}/lib", "-lc10", "-ltorch_cpu"]
        module = compiled(f"{against.prefix.name}-{sm}.so", "g++", "-shared", *parts, *libraries)
        venv.pip(
            "install", make_wheel(folder, "ones", "1", ["torch"], files={"ones/_C.so": module.read_bytes()})
        )
        try:
            yield f"import ctypes, torch; print(ctypes.CDLL('{venv.site}/ones/_C.so').ones(3, False))"
        finally:
            venv.pip("uninstall", "--yes", "ones")

    return installed


@pytest.fixture(scope="module")
def older_cudnn(researcher, mirror_root):
    """conda-forge's cuDNN 8.4, as far as the part that says its version: the rest is slow to unpack."""
    folder = researcher.home.parent / "cudnn-8.4"
    with tarfile.open(next(mirror_root.glob("conda/*/cudnn-8.4.1.*.tar.bz2")), "r|bz2") as archive:
        for member in archive:
            archive.extract(member, folder)
            if (folder / "lib/libcudnn_ops_infer.so.8").exists():
                return folder / "lib"
    raise AssertionError("the package has no libcudnn_ops_infer.so.8")


def file_states(folder):
    return {
        path: (status.st_size, status.st_mtime_ns) for path in folder.rglob("*") if (status := path.lstat())
    }


def test_healthy_environments_have_no_cause_and_stay_untouched(conda, venv):
    before = file_states(conda.prefix), file_states(venv.prefix)
    old, new = conda.healthy(*V100), venv.healthy(*A5000, *T4[:2])
    assert (file_states(conda.prefix), file_states(venv.prefix)) == before
    assert (old["environment"]["kind"], old["torch"]["variant"]) == ("conda", "cu102")
    assert (new["environment"]["kind"], new["torch"]["cudnn"]) == ("venv", "8.5.0")
    assert "files-changed" not in {**warnings(old), **warnings(new)}
    said = venv.python("import torch; print(torch._C._cuda_getArchFlags())")
    assert [arch.replace(".", "") for arch in new["torch"]["archs"]] == re.findall(r"sm_(\d+)", said)


def test_pypi_torch_1_11_for_an_a5000(conda):
    with variables(conda.user, ENVD_TORCH_INDEX="http://127.0.0.1:9/whl"):
        cause = conda.cause("--gpu", "RTX A5000")
    assert cause["code"] == "arch-unsupported" and "sm_86" in cause["message"]
    assert re.search(r"pip install torch==1\.11\.0\+cu11\d torchvision==0\.12\.0\+cu11\d ", cause["fix"])


def test_extension_for_sm_75_only(venv, extension):
    with extension(venv, 75):
        cause = venv.cause(*A5000)
        assert cause["code"] == "extension-arch" and cause["fix"].startswith("envd build ")
        assert cause["evidence"] == ["ones/_C.so holds code for 7.5, and PTX for none"]
        venv.healthy(*T4)
    with extension(venv, 86) as call:
        venv.healthy(*A5000)
        assert venv.python(call) == "3"


def test_extension_for_another_torch(venv, conda, extension):
    with extension(conda, 86) as call:
        cause = venv.cause(*A5000)
        assert cause["code"] == "extension-abi"
        with pytest.raises(AssertionError) as failure:
            venv.python(call)
    assert re.search(r"undefined symbol: (\w+)", str(failure.value))[1] in cause["evidence"][0]


def test_cpu_only_extension(venv, extension):
    with extension(venv, None) as call:
        cause = venv.cause(*A5000)
        assert (cause["code"], cause["message"]) == ("cpu-build", "ones 1 was built without its GPU code")
        venv.healthy("--cpu")
        assert venv.python(call) == "3"


def test_mismatched_torchvision(venv):
    venv.pip("install", "--no-compile", "--no-deps", "torchvision==0.12.0")
    cause = venv.cause(*A5000)
    venv.apply_fix(cause)
    assert cause["code"] == "companion-mismatch"
    assert cause["evidence"][0] == "its metadata requires torch==1.11.0" and "symbols" in cause["evidence"][1]
    venv.healthy(*A5000)


def test_older_cudnn_first_on_the_library_path(venv, older_cudnn):
    ask = "import torch; print(torch._C._cudnn.getVersionInt())"
    with variables(venv.user, LD_LIBRARY_PATH=f"{older_cudnn}:/opt/lib"):
        result = venv.user.json("doctor", "--prefix", venv.prefix, *A5000, status=1)
        mapped = libraries_mapped(venv.user, venv.interpreter, ask)
        assert venv.python(ask) == "8401"
    (cause,) = result["causes"]
    assert (cause["code"], cause["fix"]) == ("library-shadowed", "export LD_LIBRARY_PATH=/opt/lib")
    assert "is cuDNN 8.4.1, and torch expects 8.5.0" in cause["evidence"][0]
    cudnn = {path for path in mapped if "cudnn" in path}
    assert cudnn and cudnn <= {each["path"] for each in result["libraries"]}
    with variables(venv.user, LD_LIBRARY_PATH=f"{venv.site}/nvidia/cudnn/lib:{older_cudnn}"):
        assert "library-shadowed" not in warnings(venv.healthy(*A5000))
        assert venv.python(ask) == "8500"


def test_user_site_torch(researcher, conda, venv):
    user_lib = researcher.home / ".local/lib"
    user_lib.parent.mkdir(exist_ok=True)
    user_lib.symlink_to(venv.prefix / "lib")
    try:
        assert conda.python("import torch; print(torch.__version__)") == "1.13.1+cu117"
        cause = conda.cause(*V100)
        assert (cause["code"], cause["fix"]) == ("library-shadowed", "export PYTHONNOUSERSITE=1")
        assert "finds torch 1.13.1" in cause["evidence"][0] and "has torch 1.11.0" in cause["evidence"][1]
        with variables(researcher, PYTHONNOUSERSITE="1"):
            assert conda.healthy(*V100)["torch"]["version"] == "1.11.0"
    finally:
        user_lib.unlink()


def test_numpy_2_under_torch_1_13(venv):
    venv.pip("install", "--no-compile", "numpy==2.0.2")
    with pytest.raises(AssertionError, match="Numpy is not available"):
        venv.python("import torch; torch.ones(1).numpy()")
    cause = venv.cause(*A5000)
    venv.apply_fix(cause)
    assert (cause["code"], cause["message"]) == (
        "dependency-too-new",
        "numpy 2.0.2 is too new for torch 1.13.1 (cu117)",
    )
    venv.healthy(*A5000)


def test_edited_file_of_a_conda_package(conda):
    path = conda.prefix / "lib/python3.9/this.py"
    original = path.read_bytes()
    path.write_bytes(original.swapcase())
    cause = conda.cause(*V100)
    path.write_bytes(original)
    assert (cause["code"], cause["evidence"]) == ("files-changed", [f"{path} differs"])
    assert " install --force-reinstall " in cause["fix"] and cause["fix"].endswith(" python")
    conda.healthy(*V100)


def test_libraries_are_those_that_the_real_loader_maps(conda, venv):
    for each in (conda, venv):
        libraries = each.healthy(*V100)["libraries"]
        foreseen = {library["path"] for library in libraries if not library["on_first_use"]}
        mapped = libraries_mapped(each.user, each.interpreter, "import torchvision")
        # The one extension that this import leaves out.
        assert {path for path in foreseen if "/functorch/" not in path} <= mapped
        assert {path for path in mapped if re.search("/(torch|nvidia)/|libstdc", path)} <= foreseen


def test_the_run_s_own_code_works_on_the_cpu_device(conda, venv):
    nms = "import torchvision\nboxes = torch.tensor([[0., 0, 9, 9]] * 2, device=device)\n"
    nms += "assert len(torchvision.ops.nms(boxes, boxes[:, 2], 0.5)) == {}"
    for each in (conda, venv):
        command = (
            each.interpreter,
            "-B",
            "-c",
            TRY_GPU.read_text(),
            "torch",
            "cpu",
            "right",
            nms.format(1),
            "wrong",
            nms.format(2),
        )
        steps = [line.split("\t")[1:4] for line in each.user.execute(*command).stdout.splitlines() if line]
        assert [step for step in steps if step[0] != "started"] == [
            ["passed", "CPU", "a matmul"],
            ["passed", "CPU", "a cuDNN convolution, forward and backward"],
            ["passed", "CPU", "the check of right"],
            ["failed", "CPU", "the check of wrong"],
        ]


def test_inspect_agrees_with_cuobjdump(researcher, conda, venv, toolkit):
    for path in (
        conda.site / "torch/lib/libtorch_cuda.so",
        venv.site / "torch/lib/libtorch_cuda_cu.so",
        venv.site / "nvidia/cudnn/lib/libcudnn_cnn_infer.so.8",
        venv.site / "nvidia/cudnn/lib/libcudnn_ops_infer.so.8",
        venv.site / "torchvision/_C.so",
    ):
        listing = researcher.execute(toolkit / "bin/cuobjdump", "-lelf", "-lptx", path).stdout
        result = researcher.json("inspect", path)
        assert result["cubins"]
        for key, suffix in (("cubins", "cubin"), ("ptx", "ptx")):
            expected = set(re.findall(rf"sm_(\w+)\.{suffix}", listing))
            assert {target.replace(".", "") for target in result[key]} == expected, path
