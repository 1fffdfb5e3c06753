"""The doctor's checks on stand-ins; tests/large/test_doctor.py has real builds of torch."""

import json
import os
import shutil

import pytest

from support.fake_torch import WARN, PipVenv, libraries_mapped, library, torch_files, warnings
from support.user import A5000, gpu_library, make_wheel, snapshot

PTX_OF_CUDA_11_8 = 7 << 16 | 8


@pytest.fixture
def user(new_user):
    return new_user()


@pytest.fixture
def venv(user):
    venv = PipVenv(user)
    venv.add_torch()
    return venv


def extension(venv, symbol=WARN, *, cubins=(), ptx=(), text="", **options):
    entries = [(2, each) for each in cubins] + [(1, each) for each in ptx]
    words = [0xBA55ED50, 1 | 16 << 16, 64 * len(entries), 0]
    for kind, capability in entries:
        words += [kind, 64, *[0] * 4, PTX_OF_CUDA_11_8, capability, *[0] * 8]
    source = f'void {symbol}(void); const char *call(void) {{ {symbol}(); return "{text}"; }}\n'
    if entries:
        source += f'__attribute__((section(".nv_fatbin"))) unsigned code[] = {{{str(words)[1:-1]}}};'
    return library(venv.scratch / "ext.so", source, **options).read_bytes()


@pytest.mark.parametrize(
    ("file", "status"),
    [
        ("libops_torch112.so", 0),
        ("libops_pytorch_2.1.0.so", 0),
        ("libops_torch113-cpu.so", 1),
        ("libops.so", 1),
    ],
)
def test_a_library_that_is_named_for_another_torch_is_never_loaded(venv, file, status):
    venv.add("ops", "1", {f"ops/{file}": extension(venv, "_ZN3c107removedEv", cubins=[80])})
    venv.doctor(status=status)


def test_healthy_environment_is_left_as_it_was(venv, user):
    venv.add("ops", "1", {"ops/_C.so": extension(venv, cubins=[80])})
    venv.add("leftover", "1", {"~ps/_C.so": extension(venv, cubins=[50])})
    before = snapshot(venv.prefix)
    shown = user("doctor", *A5000).stdout
    assert snapshot(venv.prefix) == before
    lines = [line.split() for line in shown.splitlines()]
    assert ["torch/lib/libtorch_cuda.so", "yes", "7.0", "8.6"] in lines
    assert ["ops/_C.so", "yes", "8.0"] in lines
    assert "Read from the binaries" in shown and "Nothing ran on a GPU" in shown
    assert shown.endswith("No problem was found.\n")


def test_which_environment(user):
    assert "there is no environment at '.venv'" in user.cause("doctor", status=2)["message"]
    assert "has no bin/python" in user.cause("doctor", "--prefix", ".", status=2)["message"]
    default, active, conda = (PipVenv(user, name) for name in (".venv", "an active", "conda"))

    def chosen(*arguments):
        return user.json("doctor", *arguments)["environment"]["prefix"]

    assert chosen() == str(default.prefix)
    user.env["CONDA_PREFIX"] = str(conda.prefix)
    assert chosen() == str(conda.prefix)
    user.env["VIRTUAL_ENV"] = str(active.prefix)
    assert chosen() == str(active.prefix)
    assert chosen("--prefix", ".venv/bin/python") == str(default.prefix)
    (active.prefix / "bin/python3").unlink()
    (active.prefix / "bin/python3").symlink_to("/gone/python3")
    assert "has moved" in user.cause("doctor", status=2)["advice"]


def test_torch_against_gpu_and_driver(venv, user):
    user.env["ENVD_TORCH_INDEX"] = "http://name:secret@127.0.0.1:9/whl"
    venv.add("torchvision", "0.14.1")
    cause = venv.cause("--gpu", "H100")
    assert cause["code"] == "arch-unsupported"
    assert cause["fix"].endswith(
        "-m pip install torch==2.0.0+cu118 torchvision==0.15.1+cu118 --extra-index-url http://127.0.0.1:9/whl/cu118"
    )
    assert venv.cause("--gpu", "V100", "--driver", "440.33")["code"] == "driver-too-old"
    both = venv.doctor("--gpu", "P100", "--driver", "440.33", status=1)
    assert [cause["code"] for cause in both["causes"]] == ["arch-unsupported", "driver-too-old"]
    assert "no-gpu" in warnings(venv.healthy())


def test_unknown_torch_without_libraries_is_not_judged(user):
    venv = PipVenv(user)
    files = torch_files("1.13.9")
    venv.add("torch", "1.13.9", {path: files[path] for path in files if path.endswith(".py")})
    assert "libraries were not found" in warnings(venv.healthy(*A5000))["unverified"]


def test_cpu_build_of_torch_matters_only_with_a_gpu(user):
    venv = PipVenv(user)
    venv.add_torch("2.1.0+cpu", cuda=None)
    assert venv.cause(*A5000)["code"] == "cpu-build"
    assert venv.healthy("--cpu")["warnings"] == []


def test_broken_driver_is_a_finding_and_the_exam_goes_on(venv, user, build_dir):
    (user.cwd / "libnvidia-ml.so.1").symlink_to(build_dir / "tests/libfake_nvml.so")
    user.env.update(LD_LIBRARY_PATH=str(user.cwd), FAKE_NVML_ERROR="18")
    result = venv.doctor(status=1)
    assert [cause["code"] for cause in result["causes"]] == ["driver-broken"]
    assert result["binaries"] and result["runs"] == []


@pytest.mark.threads
def test_an_extension_is_judged_with_its_whole_package(venv):
    venv.add("ops", "1", {"ops/hopper.so": extension(venv, cubins=[90])})
    venv.add("blas", "1", {"blas/libblas.so.1": gpu_library(venv.scratch, 52)})
    assert venv.cause(*A5000)["code"] == "extension-arch"
    venv.add("ops", "1", {"ops/general.so": extension(venv, cubins=[80])})
    rows = {row["path"]: row["gpus"]["8.6"] for row in venv.healthy(*A5000)["binaries"]}
    assert (rows["ops/hopper.so"], rows["blas/libblas.so.1"], rows["ops/general.so"]) == (
        "none",
        "none",
        "cubin",
    )


def test_ptx_serves_only_under_a_driver_that_can_compile_it(venv):
    venv.add("ops", "1", {"ops.so": extension(venv, cubins=[75], ptx=[75])})
    assert "ptx-only" in warnings(venv.healthy("--gpu", "RTX A5000", "--driver", "535"))
    cause = venv.cause("--gpu", "RTX A5000", "--driver", "515.65")
    assert cause["evidence"][-1] == "the driver is too old to compile PTX of CUDA 11.8"


def test_only_a_package_from_an_index_is_fetched_again_by_name(venv, user):
    venv.add("ops", "1", {"ops.so": extension(venv, cubins=[75])})
    fix = venv.cause(*A5000)["fix"]
    assert fix.startswith("FORCE_CUDA=1 TORCH_CUDA_ARCH_LIST=8.6 ") and fix.endswith("--no-binary ops ops")
    source = user.write("my ops/setup.py", "").parent
    (venv.site / "ops-1.dist-info/direct_url.json").write_text(json.dumps({"url": source.as_uri()}))
    assert venv.cause(*A5000)["fix"].startswith(f"envd build '{source}' -o rebuilt-ops --prefix ")
    shutil.rmtree(source)
    assert venv.cause(*A5000)["fix"].startswith("envd build ./FOLDER-OF-ITS-SOURCE ")


def test_egg_is_known_by_its_top_level_modules(venv):
    egg = venv.site / "DCNv2-0.1-py3-linux.egg"
    (egg / "EGG-INFO").mkdir(parents=True)
    (egg / "EGG-INFO/PKG-INFO").write_text("Name: DCNv2\nVersion: 0.1\n")
    (egg / "EGG-INFO/top_level.txt").write_text("_ext\n")
    (egg / "_ext.so").write_bytes(extension(venv))
    (venv.site / "easy-install.pth").write_text(f"./{egg.name}\n")
    cause = venv.cause(*A5000)
    assert cause["message"] == "dcnv2 0.1 was built without its GPU code"
    assert cause["fix"].startswith("envd build dcn-v2 ")


def test_extension_for_the_cpu_needs_a_sign_that_it_should_not_be(venv):
    venv.add("tokens", "1", {"tokens.so": extension(venv)})
    venv.healthy(*A5000)
    venv.add("ops", "1", {"ops.so": extension(venv, text="Not compiled with GPU support")})
    cause = venv.cause(*A5000)
    assert (cause["code"], cause["message"]) == ("cpu-build", "ops 1 was built without its GPU code")
    venv.healthy("--cpu")


def test_other_abi_and_missing_runtime(venv):
    new_string = "_ZN3c104warnERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    needs = [library(venv.scratch / name) for name in ("libcudart.so.10.2", "libavcodec.so.99")]
    venv.add("ops", "1", {"ops.so": extension(venv, new_string, cubins=[86], needs=needs)})
    cause = venv.cause(*A5000)
    assert cause["code"] == "extension-abi"
    symbol, abi, runtime = cause["evidence"]
    assert "c10::warn" in symbol and "uses the cxx11 C++ ABI" in abi and "of CUDA 10.2" in runtime


def test_extension_built_in_place_is_found_through_the_import_path(venv, user):
    project = user.cwd / "my project"
    modules = {
        "lib/dcn/_ext.so": 75,
        "lib/roi/_ext.so": 86,
        "lib/roi/build/lib/_ext.so": 75,
        "lib/roi/_ext.cpython-27mu-x86_64-linux-gnu.so": 75,
        "venv/_ext.so": 75,
    }
    for name, cubin in modules.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(extension(venv, cubins=[cubin]))
    (project / "venv/pyvenv.cfg").touch()
    (venv.site / "easy-install.pth").write_text(f"{project}\n")
    cause = venv.cause(*A5000)
    assert cause["evidence"] == ["lib/dcn/_ext.so holds code for 7.5, and PTX for none"]
    assert cause["fix"].startswith(
        f"envd build --inplace '{project}' --prefix {venv.prefix} --gpu 'RTX A5000'"
    )


@pytest.mark.parametrize(
    ("name", "version", "requires", "code"),
    [
        ("torchvision", "0.14.1a0+5e8e2f1", ["torch"], None),
        ("torchvision", "0.14.1+cu117", ["torch==1.13.1+cu117"], None),
        ("trainer", "1", ["torch>=2; extra == 'new'", "torchmetrics>=9"], None),
        ("torchvision", "0.12.0", ["torch"], "companion-mismatch"),
        ("torchvision", "0.14.1+cu102", ["torch==1.13.1"], "companion-mismatch"),
        ("trainer", "1", ["torch>=2"], "version-conflict"),
    ],
)
def test_what_packages_declare(venv, name, version, requires, code):
    venv.add(name, version, requires=requires)
    result = venv.doctor(*A5000, status=1 if code else 0)
    assert [cause["code"] for cause in result["causes"]] == [code] * bool(code)


def test_bound_on_a_corner_of_torch_is_a_warning(venv):
    venv.add("setuptools", "70.1")
    assert "pip install 'setuptools<70'" in warnings(venv.healthy(*A5000))["dependency-too-new"]


def test_torch_on_pythonpath_hides_the_environment_s(venv, user):
    venv.add_torch("1.13.0", into=user.cwd / "other")
    user.env["PYTHONPATH"] = "other"
    cause = venv.cause(*A5000)
    assert (cause["code"], cause["fix"]) == ("library-shadowed", "unset PYTHONPATH")


@pytest.mark.parametrize(
    ("nvcc", "gcc", "codes"),
    [
        ("11.7", "11", set()),
        ("12.4", "11", {"toolkit-mismatch"}),
        ("11.7", "12.2.0", {"compiler-unsupported"}),
    ],
)
def test_compilers_on_the_path(venv, user, nvcc, gcc, codes):
    user.write("bin/nvcc", f"#!/bin/sh\necho 'Cuda compilation tools, release {nvcc}, V{nvcc}.99'\n").chmod(
        0o755
    )
    user.write("bin/g++", f"#!/bin/sh\necho {gcc}\n").chmod(0o755)
    user.env["PATH"] = str(user.cwd / "bin")
    result = venv.healthy("--gpu", "RTX A5000")
    assert set(warnings(result)) == codes
    assert (result["versions"]["nvcc"], result["versions"]["gcc"]) == (nvcc, gcc)


def test_changed_files(venv):
    venv.add("first", "1", {"shared.py": "a = 1\n", "kept.py": "b = 1\n", "notes.txt": ""})
    venv.add("second", "1", {"shared.py": "a = 'two'\n"})
    later = (venv.site / "second-1.dist-info/RECORD").stat().st_mtime + 5
    os.utime(venv.site / "kept.py", (later, later))
    (venv.site / "notes.txt").unlink()
    assert "but no code" in warnings(venv.healthy(*A5000))["files-changed"]
    (venv.site / "kept.py").write_text("b = 2\n")
    os.utime(venv.site / "kept.py", (later, later))
    cause = venv.cause(*A5000)
    assert (cause["code"], cause["evidence"]) == ("files-changed", [f"{venv.site}/kept.py differs"])
    assert cause["fix"].endswith("--force-reinstall --no-deps first==1")


def test_cut_off_torch_is_a_finding(venv):
    os.truncate(venv.site / "torch/lib/libtorch_cuda.so", 4000)
    causes = venv.doctor(*A5000, status=1)["causes"]
    assert [cause["code"] for cause in causes] == ["binary-damaged", "files-changed"]


def test_prefix_of_envd_s_is_mended_by_the_command_shown(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "torch", "1.13.1", tag="py3-none-linux_x86_64", files=torch_files())
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")
    user.env["PATH"] += f":{os.path.dirname(user.binary)}"
    user("install", "torch==1.13.1", *A5000)
    result = user.json("doctor")
    assert (result["environment"]["kind"], result["binaries"][0]["gpus"]) == ("envd", {"8.6": "cubin"})
    next(user.cwd.glob(".venv/lib/*/site-packages/torch/__init__.py")).write_text("")
    cause = user.cause("doctor", status=1)
    assert cause["code"] == "files-changed"
    user.execute("sh", "-c", cause["fix"])
    user("doctor")


class TestLoader:
    """torch needs libfront.so.8, which needs libbase.so.1 and later opens libfront_part.so.8."""

    FRONT = """#include <dlfcn.h>
    int base(void);
    int use(void) { return dlopen("libfront_part.so.8", RTLD_NOW) && base(); }"""
    USE = "import ctypes, torch; assert ctypes.CDLL('libfront.so.8').use()"

    def family(self, folder, release="8.5", base="base", **paths):
        needs = [library(folder / "libbase.so.1", f"int {base}(void) {{ return 1; }}")]
        part = library(folder / f"libfront_part.so.{release}", soname="libfront_part.so.8")
        (folder / "libfront_part.so.8").symlink_to(part.name)
        return library(folder / "libfront.so.8", self.FRONT, needs=needs, **paths)

    def torch(self, venv, kind, front_paths):
        front = self.family(venv.site / "nvidia/front/lib", **front_paths)
        shutil.rmtree(next(venv.site.glob("torch-*.dist-info")))
        deps = venv.site / "torch/lib/libtorch_global_deps.so"
        library(deps, needs=[front, "-lm"], **{kind: "${ORIGIN}/../../nvidia/front/lib"})

    @pytest.mark.parametrize("kind", ["rpath", "runpath"])
    @pytest.mark.parametrize("front_kind", ["rpath", "runpath"])
    def test_picks_what_the_real_one_does(self, venv, user, kind, front_kind):
        self.torch(venv, kind, {front_kind: "$ORIGIN"})
        self.family(user.cwd / "other", runpath="$ORIGIN")
        self.family(user.cwd, runpath="$ORIGIN")
        foreign = bytearray((user.cwd / "libbase.so.1").read_bytes())
        foreign[18] = 243
        user.write("riscv/libbase.so.1", "").write_bytes(foreign)
        # A sanitized envd would refuse to start behind a preloaded library.
        user.env["ASAN_OPTIONS"] = "verify_asan_link_order=0"
        for variables in (
            {},
            {"LD_LIBRARY_PATH": f"/nowhere:riscv;{user.cwd}/other/"},
            {"LD_LIBRARY_PATH": "/nowhere:"},
            {"LD_LIBRARY_PATH": "", "LD_PRELOAD": f"{user.cwd}/other/libbase.so.1"},
        ):
            user.env.update(variables)
            real = libraries_mapped(user, venv.prefix / "bin/python", self.USE)
            foreseen = {each["path"] for each in venv.healthy("--cpu")["libraries"]}
            assert foreseen <= real, variables
            assert {path for path in real if path.startswith(str(user.cwd))} <= foreseen, variables

    def test_rpath_serves_the_needs_of_needs_and_runpath_does_not(self, venv, user):
        self.torch(venv, "rpath", {})
        user.python("import torch")
        found_by = {each["name"]: each["found_by"] for each in venv.healthy("--cpu")["libraries"]}
        assert (found_by["libbase.so.1"], found_by["libm.so.6"]) == ("RPATH", "ld.so.cache")
        deps = venv.site / "torch/lib/libtorch_global_deps.so"
        (venv.site / "nvidia").rename(venv.site / "vendor")
        library(
            deps,
            needs=[venv.site / "vendor/front/lib/libfront.so.8"],
            runpath="$ORIGIN/../../vendor/front/lib",
        )
        with pytest.raises(AssertionError, match="libbase.so.1: cannot open"):
            user.python("import torch")
        cause = venv.cause("--cpu")
        assert cause["code"] == "library-missing" and cause["message"].endswith("without libbase.so.1")

    def test_wheels_that_torch_opens_after_a_failure_are_not_missing(self, venv, user):
        self.torch(venv, "rpath", {"runpath": "$ORIGIN"})
        (user.cwd / "elsewhere").mkdir()
        (venv.site / "nvidia").rename(user.cwd / "elsewhere/nvidia")
        assert venv.cause("--cpu")["code"] == "library-missing"
        user.env["PYTHONPATH"] = "elsewhere"
        venv.healthy("--cpu")

    @pytest.mark.parametrize(
        ("other", "harm"),
        [
            ({}, None),
            ({"release": "8.2"}, "its libfront_part.so.8 is of 8.2, and would run under"),
            ({"base": "older"}, "its libbase.so.1 lacks base, which libfront.so.8 needs"),
        ],
    )
    def test_a_replacement_is_a_finding_where_the_files_show_harm(self, venv, user, other, harm):
        self.torch(venv, "rpath", {"runpath": "$ORIGIN"})
        self.family(user.cwd / "other", **other)
        user.env["LD_LIBRARY_PATH"] = f"/opt/my libs:{user.cwd}/other"
        if not harm:
            assert "libbase.so.1" in warnings(venv.healthy("--cpu"))["library-shadowed"]
            return
        cause = venv.cause("--cpu")
        assert cause["code"] == "library-shadowed" and cause["evidence"][0].startswith(harm)
        assert cause["fix"] == "export LD_LIBRARY_PATH='/opt/my libs'"

    def test_symbol_version_that_the_library_lacks(self, venv, user):
        def versioned(version):
            script = user.write("versions", f"{version} {{ global: f; }};")
            flags = [f"-Wl,--version-script,{script}"]
            return library(venv.site / "torch/lib/libcxx.so.6", "void f(void) {}", flags=flags)

        shutil.rmtree(next(venv.site.glob("torch-*.dist-info")))
        deps = venv.site / "torch/lib/libtorch_global_deps.so"
        library(deps, "void f(void); void g(void) { f(); }", needs=[versioned("CXX_2")], rpath="$ORIGIN")
        venv.healthy("--cpu")
        versioned("CXX_1")
        with pytest.raises(AssertionError, match="CXX_2' not found"):
            user.python("import torch")
        assert venv.cause("--cpu")["code"] == "library-too-old"
