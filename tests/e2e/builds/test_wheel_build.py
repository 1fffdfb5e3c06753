"""Builds wheels with real backends and the system's compiler. torch and nvcc are stand-ins here."""

import base64
import csv
import hashlib
import json
import os
import struct
import subprocess
import sys
import tarfile
import venv
import zipfile

import pytest

BACKENDS = ("setuptools-69.5.1", "wheel-0.48.0", "flit_core-3.12.0", "packaging-26.3")
SETUP = "from setuptools import Extension, setup\nsetup(name='demo', version='1', {})\n"
EXTENSION = "ext_modules=[Extension('demo', ['src/demo.c'], {})]"
MODULE = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "demo", __FILE__};
PyMODINIT_FUNC PyInit_demo(void) { return PyModule_Create(&module); }
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755)
    return root


def snapshot(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def packages_of(prefix):
    return next(prefix.glob("lib/python*/site-packages"))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory, mirror_root):
    folder = tmp_path_factory.mktemp("prefix")
    venv.create(folder, symlinks=True)
    for name in BACKENDS:
        zipfile.ZipFile(mirror_root / f"pypi/{name}-py3-none-any.whl").extractall(packages_of(folder))
    torch = {"torch/__init__.py": "from . import cuda", "torch/cuda.py": "def is_available(): return False"}
    write(packages_of(folder), torch)
    subprocess.run([sys.executable, "-m", "compileall", "-q", packages_of(folder)], check=True)
    return folder


@pytest.fixture
def run(build_dir, prefix, tmp_path):
    def run(files=None, status=0, **settings):
        source = write(tmp_path / "source", files or {})
        job = {"name": "demo", "prefix": prefix, "source": source, "output": tmp_path / "out"}
        (tmp_path / "job").write_text(json.dumps({**job, "log": tmp_path / "log", **settings}, default=str))
        environment = {**os.environ, "CFLAGS": "--inherited", "PYTHONPATH": str(source)}
        command = [build_dir / "tests/drive_build", tmp_path / "job"]
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert done.returncode == status, done.stdout + done.stderr
        assert not list(tmp_path.glob("out/build-*"))
        return json.loads(done.stdout)

    return run


@pytest.fixture
def toolkit(tmp_path):
    files = {"bin/nvcc": '#!/bin/sh\necho "nvcc got $*"', "include/cuda_runtime.h": ""}
    return [write(tmp_path / "toolkit", {**files, "include/cuda_runtime_api.h": "#define OURS 1"})]


def members(result):
    """The wheel's files, once its RECORD has been found to describe exactly them."""
    with zipfile.ZipFile(result["wheel"]) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    *others, record = files
    rows = [
        [name, "sha256=" + base64.urlsafe_b64encode(digest).decode().rstrip("="), str(len(files[name]))]
        for name, digest in ((name, hashlib.sha256(files[name]).digest()) for name in others)
    ]
    assert list(csv.reader(files[record].decode().splitlines())) == [*rows, [record, "", ""]]
    return files


def extension(code="", options=""):
    return {"setup.py": SETUP.format(EXTENSION.format(options)), "src/demo.c": code + "\n" + MODULE}


def cubin_source(capability):
    container = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 64)
    entry = struct.pack("<HHIQ12xI32x", 2, 0x101, 64, 0, capability)
    return f'__attribute__((section(".nv_fatbin"))) char code[] = {{{str(list(container + entry))[1:-1]}}};'


@pytest.mark.parametrize(
    ("release", "backend", "module"),
    [("docopt-0.6.2", None, "docopt.py"), ("mdurl-0.1.2", "flit_core.buildapi", "mdurl/__init__.py")],
)
def test_real_sdists_build_and_stay_untouched(run, mirror_root, tmp_path, release, backend, module):
    with tarfile.open(mirror_root / f"pypi/{release}.tar.gz") as sdist:
        sdist.extractall(tmp_path / "source")
    before = snapshot(tmp_path / "source")
    result = run(subdirectory=release, backend=backend)
    assert os.path.basename(result["wheel"]).startswith(release)
    assert module in members(result)
    assert snapshot(tmp_path / "source") == before


def test_an_extension_holds_no_path_of_its_builder(run, tmp_path):
    files = extension(options="runtime_library_dirs=['/builder/lib', '$ORIGIN']")
    files["setup.py"] = "import os\n" + files["setup.py"].replace(
        "'src/demo.c'", "os.path.abspath('src/demo.c')"
    )
    stale = f"build/lib.linux-{os.uname().machine}-cpython-{sys.version_info[0]}{sys.version_info[1]}/old.py"
    built = members(run({**files, stale: ""}))
    assert "old.py" not in built
    name, library = next(iter(built.items()))
    assert b"$ORIGIN" in library
    for trace in (b"/builder", os.fsencode(tmp_path), b".debug_info"):
        assert trace not in library
    assert members(run()) == built
    (tmp_path / name).write_bytes(library)
    command = [sys.executable, "-c", "import demo; print(demo.__doc__)"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "./src/demo.c\n"


def test_recipe_modules_come_from_the_source_first(run):
    recipe = {"name": "dcn_v2", "modules": ["dcn_v2.py"]}
    files = {"setup.py": SETUP.format("py_modules=['naïve']"), "naïve.py": ""}
    built = members(run(files, **recipe))
    assert b"envd's binding" in built["dcn_v2.py"] and "naïve.py" in built
    assert members(run({"dcn_v2.py": "own"}, **recipe))["dcn_v2.py"] == b"own"


def test_a_compile_error_is_quoted(run, tmp_path):
    result = run(extension("#include <absent.h>"), status=4)
    assert result["code"] == "build-failed"
    assert result["message"].splitlines()[:3] == [
        "demo failed to build",
        "src/demo.c:1:10: fatal error: absent.h: No such file or directory",
        "    1 | #include <absent.h>",
    ]
    assert str(tmp_path / "log") in result["advice"]
    assert "running build_ext" in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise ValueError('no')", 'File "tools/own.py", line 4, in build_wheel\nValueError: no'),
        ("pass", "without making a wheel"),
        ("open(folder + '/demo-1-py3-none-any.whl', 'w').write('text')", "a wheel that cannot be used"),
        ("os.kill(os.getpid(), 9)", "ran out of memory"),
    ],
)
def test_a_backend_of_the_source_fails_clearly(run, body, words):
    files = {"tools/own.py": f"import os\nclass hooks:\n def build_wheel(folder):\n  {body}\n"}
    result = run(files, status=4, backend="own:hooks", backend_path=["tools"])
    assert result["code"] == "build-failed" and words in result["message"]


def test_a_subdirectory_cannot_climb(run):
    assert "has no folder '..'" in run({"setup.py": ""}, status=2, subdirectory="..")["message"]


def test_a_cuda_build_sees_its_targets_and_only_its_toolkit(run, toolkit, tmp_path):
    other = write(tmp_path / "other", {"cuda_runtime_api.h": "#error another toolkit"})
    code = f"#include <cuda_runtime_api.h>\nint ours = OURS;\n{cubin_source(80)}"
    files = extension(code, f"include_dirs=['/usr/local/cuda/include/', '{other}']")
    files["setup.py"] += """
import os, subprocess, sys
child = "import torch; print('sees', torch.cuda.is_available(), torch.cuda.get_device_capability(1))"
subprocess.run([sys.executable, "-c", child])
os.system("nvcc a.cu; nvcc -arch=sm_75 b.cu; echo $TORCH_CUDA_ARCH_LIST $MAX_JOBS; echo [2/2] x")
"""
    result = run(
        files, local=toolkit, torch="1.11.0", targets=[86, 89], needs_cuda=True, variables=["MAX_JOBS=7"]
    )
    assert {
        "sees True (8, 9)",
        "nvcc got a.cu -gencode=arch=compute_86,code=sm_86 -gencode=arch=compute_89,code=sm_89",
        "nvcc got b.cu -gencode=arch=compute_86,code=sm_86 -gencode=arch=compute_89,code=sm_89",
        "8.6;8.9 7",
    } <= set((tmp_path / "log").read_text().splitlines())
    steps = [(event["done"], event["total"]) for event in result["events"] if "progress" in event]
    assert steps == [(0, 0), (2, 3), (3, 3)]


@pytest.mark.parametrize(
    ("code", "cause", "words"),
    [("", "cpu-build", "without GPU code"), (cubin_source(75), "extension-arch", "capability 8.6\n")],
    ids=["none", "other"],
)
def test_a_wheel_that_cannot_serve_the_gpu_is_refused(run, toolkit, tmp_path, code, cause, words):
    result = run(extension(code), status=4, local=toolkit, targets=[86], needs_cuda=True)
    assert result["code"] == cause and words in result["message"]
    assert {path.name for path in tmp_path.glob("out/*")} <= {"sandboxed"}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import absent", "failed\nModuleNotFoundError: No module named 'absent'"),
        ("import os; os.abort()", "crashed Python (Aborted)"),
        ("raise SystemExit(0)", "failed\nImportError: the module exits with 0"),
        ("import time; time.sleep(60)", "did not end within 2 s"),
    ],
)
def test_a_failed_import_names_its_module(run, prefix, request, code, message):
    name = f"broken{request.node.callspec.indices['code']}"
    write(packages_of(prefix), {f"{name}.py": code})
    result = run(status=4, imports=["json", name], timeout=2 if "sleep" in code else 60)
    assert (result["code"], result["message"]) == ("import-failed", f"importing '{name}' {message}")


def test_imports_see_torch_first_and_nothing_of_the_caller(run, prefix):
    write(packages_of(prefix), {"needs_torch.py": "import sys; assert 'torch' in sys.modules"})
    assert run(imports=["needs_torch"], torch="1.11.0") == {}
    run(status=4, imports=["needs_torch"])
    run({"callers.py": ""}, status=4, imports=["callers"])


def script_source(commands, files=None):
    """Job settings for a source whose backend runs these commands, logs what they say, and fails."""
    backend = f"import os\ndef build_wheel(*_):\n os.system({commands!r})\n raise SystemExit(1)\n"
    return {
        "files": {"own.py": backend, **(files or {})},
        "backend": "own",
        "backend_path": ["."],
        "status": 4,
    }


def logged(tmp_path):
    return (tmp_path / "log").read_text().splitlines()


def notes(result):
    return [event["note"] for event in result["events"] if "note" in event]


def test_nvcc_gets_the_plans_gpus_and_torchs_standard(run, toolkit, tmp_path):
    ours = "-gencode=arch=compute_86,code=sm_86"
    cases = {
        "-gencode arch=compute_35,code=sm_35 -O3 a.cu": f"-O3 a.cu {ours}",
        "'-gencode arch=compute_35,code=sm_35' b.cu": f"b.cu {ours}",
        "-arch compute_70 --gpu-code=sm_70,compute_70 c.cu": f"c.cu {ours}",
        "-std=c++11 --std c++14 -std=c++20 d.cu": f"-std=c++17 --std c++17 -std=c++20 d.cu {ours}",
        "-I/x/sm_90a e.cu": f"-I/x/sm_90a e.cu {ours}",
        "-gencode arch=compute_90a,code=sm_90a f.cu": "-gencode arch=compute_90a,code=sm_90a f.cu",
        "-ptx -arch=sm_70 g.cu": "-ptx -arch=sm_70 g.cu",
    }
    commands = "; ".join(f"nvcc {given}" for given in cases)
    run(**script_source(commands), local=toolkit, torch="2.1.0", targets=[86])
    assert [line for line in logged(tmp_path) if line.startswith("nvcc got")] == [
        f"nvcc got {passed}" for passed in cases.values()
    ]


@pytest.mark.parametrize(
    ("torch", "seen"),
    [("1.4.0", "201103L AT_CHECK"), ("1.11.0", "201402L TORCH_CHECK"), ("2.16.0", "202002L TORCH_CHECK")],
)
def test_the_host_compiler_is_adapted_by_torchs_version(run, tmp_path, torch, seen):
    files = {"setup.py": "FLAGS = ['-std=gnu++11']\nSOURCES = ['a.cpp']", "a.cpp": "__cplusplus AT_CHECK"}
    result = run(**script_source("g++ -std=gnu++11 -E -P a.cpp", files), torch=torch)
    assert seen in logged(tmp_path)
    assert ("demo: using TORCH_CHECK in place of AT_CHECK (a.cpp:1)" in notes(result)) == (torch != "1.4.0")
    assert ("demo: using -std=c++20 in place of -std=c++11 (setup.py:1)" in notes(result)) == (
        torch == "2.16.0"
    )


def test_rewrites_and_patches_reach_only_the_copy(run, tmp_path):
    old = "from torch._six import container_abcs  # why\r\nTEXT = 'from torch._six import inf'\r\n"
    outside = write(tmp_path / "outside", {"linked.py": old})
    source = write(tmp_path / "source", {"a.py": old, "b.cu": "one\r\ntwo\r\n"})
    (source / "linked.py").symlink_to(outside / "linked.py")
    patches = [
        {"file": "b.cu", "find": "one\ntwo", "replace": "three\nfour", "reason": "it miscounts"},
        {"file": "b.cu", "find": "absent", "torch": "<2", "reason": "it is for another torch"},
    ]
    job = script_source("cat a.py linked.py b.cu")
    before = snapshot(write(source, job["files"])), snapshot(outside)
    result = run(**job, torch="2.1.0", recipe_source={"patches": patches})
    new = ["import collections.abc as container_abcs  # why", "TEXT = 'from torch._six import inf'"]
    assert "\n".join([*new, *new, "three", "four"]) in "\n".join(logged(tmp_path))
    assert notes(result)[:2] == [
        "demo: patched b.cu: it miscounts",
        "demo: rewrote torch._six.container_abcs, which torch 2.1.0 lacks, in a.py and linked.py",
    ]
    assert (snapshot(source), snapshot(outside)) == before


@pytest.mark.parametrize(
    ("file", "find", "code", "words"),
    [
        ("a.cu", "other", "patch-mismatch", "'a.cu' does not hold 'other'\nIt is there because it is old."),
        ("absent.cu", "text", "patch-mismatch", "'absent.cu' is not a text file of the source"),
        ("../outside/b.cu", "text", "patch-mismatch", "is not a text file of the source"),
        ("linked/b.cu", "text", "extension-source", "a link puts it outside the source"),
    ],
)
def test_a_patch_that_does_not_fit_is_refused(run, tmp_path, file, find, code, words):
    outside = write(tmp_path / "outside", {"b.cu": "text"})
    (write(tmp_path / "source", {"a.cu": "text"}) / "linked").symlink_to(outside)
    patch = {"file": file, "find": find, "replace": "new", "reason": "it is old"}
    result = run(status=4, recipe_source={"patches": [patch]})
    assert result["code"] == code and words in result["message"]
    assert (outside / "b.cu").read_text() == "text"
