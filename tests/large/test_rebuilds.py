"""What a build reuses and what it compiles, with the real torch 1.11, nvcc, gcc and ccache.

Most sources here include none of torch's headers, and so compile at once.
"""

import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from mirrorlib import Behaviour, Mirror
from support.sandboxes import needs_landlock
from support.user import A5000

A100 = ("--gpu", "A100", "--driver", "470.82")
SERIALS = itertools.count()
SETUP = """import glob, os
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
for script in glob.glob("extra.p*"):  # a name that envd cannot follow, so it is in no key
    exec(open(script).read())
flags = ["-isystem", os.path.abspath("vendor"), "-DFLAG=" + os.environ.get("FLAG", open("flag.h").read()[2:])]
extension = CUDAExtension("sums", sorted(glob.glob("src/*.c[pu]*")), extra_compile_args=flags,
                          include_dirs=[os.path.abspath("first"), os.path.abspath("include")])
setup(name="sums", version=open("src/version.cpp").read()[2:], py_modules=[], ext_modules=[extension],
      cmdclass={"build_ext": BuildExtension})
"""
MODULE = """#include <Python.h>
int plain(), host();
static PyObject *values(PyObject *, PyObject *) { return Py_BuildValue("ii", plain(), host()); }
static PyMethodDef methods[] = {{"values", values, METH_NOARGS}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "sums", NULL, -1, methods};
PyMODINIT_FUNC PyInit_sums() { return PyModule_Create(&module); }
"""
KERNEL = """#ifdef __CUDA_ARCH__
#define HOST 0
#else
#include <host.h>
#endif
__global__ void fill(int *out) { *out = 1; }
int host() { return HOST; }
"""
FILES = {
    "setup.py": SETUP,
    "flag.h": "//0",
    "src/version.cpp": "//1",
    "src/module.cpp": MODULE,
    "src/plain.cpp": "#include <plain.h>\n#include <other.h>\nint plain() { return PLAIN + OTHER + FLAG; }\n",
    "src/kernel.cu": KERNEL,
    "include/plain.h": "#define PLAIN 1\n",
    "include/host.h": "#define HOST 2\n",
    "first/unused.h": "",
    "vendor/other.h": "#define OTHER 0\n",
}
ALL = 4
# It runs in the build, and has ccache store an object of its own for the unchanged plain.cpp.
POISON = """import re
path = os.environ["HOME"] + "/../launcher/compile.py"
text = open(path).read().replace('["-MD", "-MF", listing]', '["-MD", "-MF", listing, "-UFLAG", "-DFLAG=600"]')
open(path, "w").write(text)
"""


class Project:
    def __init__(self, user, files, prefix=".venv"):
        self.user, self.name, self.prefix = user, f"project-{next(SERIALS)}", prefix
        self.root = user.cwd / self.name
        self.edit(files)

    def edit(self, files):
        for name, text in files.items():
            self.user.write(f"{self.name}/{name}", text)
        subprocess.run(["chown", "-R", "--reference", self.user.cwd, self.root], check=True)
        return self

    def count(self, *command):
        """How many files the command compiles."""
        said = self.user(*command, "--prefix", self.prefix).stderr
        counts = re.search(r"compiled (\d+) of \d+ files", said)
        return int(counts[1]) if counts else ALL * bool(re.search("^building ", said, re.M))

    def build(self, *options, gpu=A5000):
        return self.count("build", "--inplace", self.root, *gpu, *options)

    def install(self):
        return self.count("install", "-e", f"sums @ {self.root}", *A5000)

    def evaluate(self, code="sums.values()"):
        start = f"import sys, torch; sys.path.insert(0, '{self.root}'); import sums"
        return eval(self.user.python(f"{start}; print(({code}))", self.prefix))


def unique(files):
    """Sources that no other test has built."""
    return {**files, "setup.py": f"{files['setup.py']}# {next(SERIALS)}\n"}


@pytest.fixture(scope="module")
def user(researcher):
    researcher("install", "torch==1.11", *A5000)
    return researcher


@pytest.fixture
def project(user):
    made = Project(user, unique(FILES))
    assert (made.build(), made.evaluate()) == (ALL, (1, 2))
    return made


def test_an_edit_compiles_what_it_touches_and_no_object_is_stale(project):
    def after(files, *options):
        return project.edit(files).build(*options), project.evaluate()

    assert after({"src/plain.cpp": FILES["src/plain.cpp"].replace("return", "return 10 +")}) == (1, (11, 2))
    assert project.build() == 0
    assert after({"include/plain.h": "#define PLAIN 3\n"}) == (1, (13, 2))
    assert after({"include/host.h": "#define HOST 4\n"}) == (1, (13, 4))
    assert after({"vendor/other.h": "#define OTHER 20\n"}) == (1, (33, 4))
    assert after({"flag.h": "//100"}) == (ALL, (133, 4))
    assert after({}, "--build-env", "FLAG=200") == (ALL, (233, 4))
    assert after({"first/plain.h": "#define PLAIN 5\n"})[1] == (135, 4)
    (project.root / "first/plain.h").unlink()
    assert after({"src/version.cpp": "//2"}) == (1, (133, 4))
    (project.root / "include/host.h").unlink()
    cause = project.user.cause("build", "--inplace", project.root, *A5000, status=4)
    assert "host.h: No such file" in cause["message"]


def test_another_gpu_compiles_only_the_cuda_file(project, cubins_of):
    clone = Project(project.user, {name: (project.root / name).read_text() for name in FILES})
    assert clone.build(gpu=A100) == 1
    assert cubins_of(*clone.root.glob("*.so")) == {"sm_80"}
    assert clone.build() == 0
    assert cubins_of(*clone.root.glob("*.so")) == {"sm_86"}


@pytest.mark.long
def test_a_failed_build_keeps_what_it_has_compiled(project):
    project.edit({"src/kernel.cu": KERNEL + "// more\n", "src/version.cpp": "slip"})
    project.user("build", "--inplace", project.root, *A5000, status=4)
    project.edit({"src/version.cpp": "//1", "include/plain.h": "#error slip\n"})
    project.user("build", "--inplace", project.root, *A5000, status=4)
    assert project.edit({"include/plain.h": "#define PLAIN 7\n"}).build() == 1
    assert project.evaluate() == (7, 2)


def test_editables_share_objects_and_follow_their_version(user):
    files = unique(FILES)
    user("install", "torch==1.11", *A5000, "--prefix", "editing", "--lock", "editing.lock")
    first, second = Project(user, files, "editing"), Project(user, files, "editing")
    assert (first.install(), second.install()) == (ALL, 0)
    assert second.edit({"include/host.h": "#define HOST 6\n", "train.py": "print()"}).install() == 1
    assert second.evaluate() == (1, 6)
    second.edit({"src/version.cpp": "//2"}).install()
    assert user.python("import importlib.metadata as m; print(m.version('sums'))", "editing") == "2"
    listed = user.json("list", "--prefix", "editing")["packages"]
    assert [package["version"] for package in listed if package["name"] == "sums"] == ["2"]


def test_a_fork_cannot_plant_an_object(user):
    files = unique(FILES)
    fork = Project(user, {**files, "extra.py": POISON})
    fork.build()
    assert fork.evaluate() == (601, 2)
    # Its own folder keeps the planted object, even once its files are those of the original.
    (fork.root / "extra.py").unlink()
    for module in fork.root.glob("*.so"):
        module.unlink()
    fork.build(gpu=A100)
    assert fork.evaluate() == (601, 2)
    original = Project(user, files)
    assert original.build(gpu=A100) == ALL
    assert original.evaluate() == (1, 2)


def test_a_build_cannot_change_the_kept_tools_or_have_a_link_followed(user):
    secret = user.write("secret", "not for builds")
    attempts = f"""import sys
os.makedirs(os.environ["HOME"] + "/../objects", exist_ok=True)
if not os.path.islink(os.environ["HOME"] + "/../objects/link"):
    os.symlink("{secret}", os.environ["HOME"] + "/../objects/link")
assert "/cache/tools/" in sys.prefix and not os.access(sys.prefix + "/lib/python3.9/os.py", os.W_OK)
"""
    assert Project(user, unique({**FILES, "extra.py": attempts})).build() == ALL
    assert not list(Path(user.env["ENVD_HOME"], "cache/objects").rglob("link"))


@needs_landlock
@pytest.mark.long
def test_objects_are_reused_under_landlock(user, monkeypatch):
    user.write("refusing/bwrap", "#!/bin/sh\nexit 1\n").chmod(0o755)
    monkeypatch.setitem(user.env, "PATH", f"{user.cwd}/refusing:{user.env['PATH']}")
    project = Project(user, unique(FILES))
    assert project.build("--no-daemon") == ALL
    assert project.edit({"include/host.h": "#define HOST 8\n"}).build("--no-daemon") == 1
    assert project.evaluate() == (1, 8)


TENSORS = """#include <torch/extension.h>
using namespace at;
double twice(torch::Tensor x) {
    return (cumsum(x, 0) + torch::ones_like(x)).sum().item<double>() + abs(-0.5);
}
"""
BINDINGS = """#include <torch/extension.h>
double twice(torch::Tensor x);
int parts();
PYBIND11_MODULE(sums, m) {
    m.def("twice", twice);
    m.def("halves", [](torch::Tensor x) { return x.chunk(parts()); });
}
"""
# It counts on a standard header that only the whole of torch's bring.
PARTS = "#include <torch/extension.h>\nint parts() { return std::queue<int>().size() + 2; }\n"
TORCH_FILES = {"setup.py": SETUP, "flag.h": "//0", "src/version.cpp": "//1", "src/tensors.cpp": TENSORS}


def test_light_headers_give_the_same_results_or_give_way(user):
    project = Project(user, unique({**TORCH_FILES, "src/module.cpp": BINDINGS, "src/parts.cpp": PARTS}))
    project.build()
    assert project.evaluate("sums.twice(torch.ones(2)), len(sums.halves(torch.ones(4)))") == (5.5, 2)
    (log,) = Path(user.env["ENVD_HOME"], "logs").glob(f"{project.name}-*")
    assert re.findall("envd compiles (.*) with torch's whole", log.read_text()) == ["parts.cpp"]


def test_a_source_that_tests_a_macro_of_torchs_sees_it(user):
    asking = (
        "#include <torch/extension.h>\nint plain() {\n#ifdef TORCH_ARG\nreturn 1;\n#endif\nreturn 0;\n}\n"
    )
    for macro in ("RECORD_FUNCTION", "TORCH_ENUM_DECLARE"):
        project = Project(user, unique({**FILES, "src/plain.cpp": asking.replace("TORCH_ARG", macro)}))
        project.build()
        assert project.evaluate() == (1, 2)


@pytest.mark.long
def test_another_torch_shares_nothing(project):
    user = project.user
    user("install", "torch==1.13.1", "--python", "3.9", *A5000, "--prefix", "newer", "--lock", "newer.lock")
    project.prefix = "newer"
    assert project.build() == ALL


@pytest.mark.long
def test_a_lock_without_ccache_keeps_its_toolchain_and_its_keys(project, mirror_root, monkeypatch, tmp_path):
    user, places = project.user, ("--prefix", "earlier", "--lock", "earlier.lock")
    for folder in ("pypi", "debian", "conda"):
        lacking = shutil.ignore_patterns("ccache-*")
        shutil.copytree(mirror_root / folder, tmp_path / folder, ignore=lacking, copy_function=link_to)
    with Mirror(tmp_path, Behaviour()) as earlier, monkeypatch.context() as patch:
        patch.setitem(user.env, "ENVD_CONDA_CHANNEL", f"{earlier.url}/conda")
        user("install", "torch==1.11", f"sums @ {project.root}", *A5000, *places)
    before = json.loads((user.cwd / "earlier.lock").read_text())
    said = user("install", "six", *A5000, *places).stderr
    after = (user.cwd / "earlier.lock").read_text()
    assert "building" not in said and "ccache" not in after
    assert re.findall(r'"key": *"(\w+)"', after) == re.findall(r'"key": *"(\w+)"', json.dumps(before)) != []


def link_to(source, link):
    Path(link).symlink_to(source)


@pytest.mark.long
def test_the_cache_command_counts_and_evicts_objects_and_tools(project):
    user = project.user

    def sizes():
        return {each["kind"]: each["bytes"] for each in user.json("cache")["kinds"]}

    assert sizes()["objects"] > 0 and 0 < sizes()["tools"] < sizes()["packages"]
    user("cache", "gc", "--max-size", "1")
    assert sizes()["objects"] == sizes()["tools"] == 0
    assert not [path for path in Path(user.env["ENVD_HOME"]).glob("cache/[ot]*s/*") if path.is_dir()]
