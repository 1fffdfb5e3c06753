"""What a project's code imports and how surely, on small projects of each layout."""

import json
import subprocess
import sys
from textwrap import dedent

import pytest

RUNS = "\nprint()\n"


@pytest.fixture
def read(build_dir, tmp_path):
    def run(files, *hints):
        for name, text in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        command = [build_dir / "tests" / "drive_code", *hints]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))

    return run


def reaches(code, key="imports"):
    return {name: use["reach"] for name, use in code[key].items() if not use.get("is_standard")}


@pytest.mark.parametrize(
    ("text", "in_script", "in_module"),
    [
        ("import x", "main", "main"),
        ("class A:\n import x", "main", "main"),
        ("with a:\n import x", "main", "main"),
        ("import importlib\nimportlib.import_module('x')", "main", "main"),
        ("def f():\n import x", "likely", "optional"),
        ("def f():\n if a:\n  import x", "optional", "optional"),
        ("if a:\n import x", "optional", "optional"),
        ("if typing.TYPE_CHECKING:\n import x", "optional", "optional"),
        ("if TYPE_CHECKING: pass\nelse:\n import x", "main", "main"),
        ("if __name__ == '__main__':\n import x", "main", "other"),
        ("try: import x\nexcept ImportError: pass", "optional", "optional"),
        ("try: import x\nexcept: pass", "optional", "optional"),
        ("try: import x\nexcept (OSError, Exception): pass", "optional", "optional"),
        ("try: import x\nexcept KeyError: pass", "main", "main"),
        ("try: import x\nfinally: pass", "main", "main"),
        ("try: import x\nexcept ImportError: raise", "main", "main"),
        ("try: import x\nexcept ImportError: print(); sys.exit(1)", "main", "main"),
        ("try: import x\nexcept ImportError:\n if a: raise ImportError('')", "main", "main"),
        ("try: import x\nexcept ImportError as e:\n if e.name: raise", "optional", "optional"),
        ("try: import cPickle\nexcept ImportError: import x", "optional", "optional"),
        ("with contextlib.suppress(ImportError): import x", "optional", "optional"),
    ],
)
def test_guards(read, text, in_script, in_module):
    assert reaches(read({"go.py": text}, "go.py")) == {"x": in_script}
    assert reaches(read({"go.py": "import own", "own.py": text}, "go.py")) == {"x": in_module}


def test_own_modules_pass_their_reach_on(read):
    code = read(
        {
            "train.py": """
                import pkg.core.a
                try: import pkg.tried
                except ImportError: pass
                def f(): import late
                f()
            """,
            "late.py": "import in_late",
            "unused.py": "import in_unused",
            "pkg/__init__.py": "import in_init",
            "pkg/core/a.py": "from .. import b\nfrom ..c import *",
            "pkg/b.py": "import in_b",
            "pkg/c.py": "\nimport in_c",
            "pkg/tried.py": "import in_tried",
            "pkg/by_name.py": "import in_sibling\nif a: from . import z_fast",
            "pkg/z_fast.py": "import in_fast",
            "pkg/tests/a.py": "import in_tests",
        }
    )
    assert reaches(code) == {
        **dict.fromkeys(["in_init", "in_b", "in_c"], "main"),
        **dict.fromkeys(["in_late", "in_sibling"], "likely"),
        **dict.fromkeys(["in_tried", "in_fast"], "optional"),
        **dict.fromkeys(["in_unused", "in_tests"], "other"),
    }
    assert (code["imports"]["in_c"]["origin"], code["files_read"]) == ("pkg/c.py:2", 11)


@pytest.mark.parametrize(
    "change",
    [
        "sys.path.append('lib')",
        "sys.path.append('../lib')",
        "sys.path.insert(0, os.path.join(os.path.dirname(__file__), os.pardir, 'lib'))",
        "A = osp.dirname(osp.dirname(osp.abspath(__file__)))\nsys.path.append(A + '/lib')",
        "sys.path.append(str(Path(__file__).resolve().parents[1] / 'lib'))",
        "sys.path.append(f'{Path(__file__).parent.parent}/lib')",
        "sys.path += [os.getcwd() + '/lib']",
        "sys.path = [osp.split(__file__)[0] + '/../lib/'] + sys.path",
        "def add(p):\n if p not in sys.path: sys.path.insert(0, p)\n"
        "add(osp.join(osp.dirname(__file__), '..', 'lib'))",
    ],
)
def test_changes_of_sys_path(read, change):
    code = read(
        {
            "tools/go.py": "import _paths\nimport own",
            "tools/_paths.py": "import os, sys, os.path as osp\nfrom pathlib import Path\n" + change,
            "lib/own.py": "import right",
            "another/own.py": "import wrong",
        },
        "tools/go.py",
    )
    assert reaches(code) == {"right": "main", "wrong": "other"}
    assert (code["import_roots"], code["assumed_roots"]) == (["tools", "lib"], [])


def test_a_module_elsewhere_is_the_last_resort(read):
    code = read({"go.py": "from own import f", "a/b/own.py": "import x\ndef f(): pass"}, "go.py")
    assert (reaches(code), code["assumed_roots"]) == ({"x": "main"}, ["a/b"])


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("import x", {"x/setup.py": "", "x/kernel.cu": ""}),
        ("import x", {"x/run-1/code.py": ""}),
        ("from x import load", {"x/coco.py": ""}),
        ("import x\nx.init()", {"loggers/x.py": "class Logger: pass"}),
        ("import x", {"loggers/x.py": "import x"}),
        ("import x", {"tests/x.py": ""}),
        ("import x", {"pkg/__init__.py": "", "pkg/x/__init__.py": ""}),
        (
            "import pkg.x.a",
            {"pkg/__init__.py": "", "pkg/x/__init__.py": "", "pkg/x/a.py": "from x import nn"},
        ),
    ],
)
def test_a_namesake_does_not_hide_a_package(read, text, files):
    code = read({"go.py": text, **files}, "go.py")
    assert (reaches(code), code["absent"]) == ({"x": "main"}, {})


def test_folders_that_the_listing_leaves_out_are_still_the_projects(read, tmp_path):
    (tmp_path / "linked").symlink_to(".store")
    files = {"pkg/__init__.py": "", "pkg/dist/a.py": "import x", ".store/b.py": "import y"}
    code = read({"go.py": "import pkg.dist.a, linked.b", **files}, "go.py")
    assert (reaches(code), code["absent"]) == ({"x": "main", "y": "main"}, {})


def test_absent_modules_are_the_same_once_built(read):
    files = {
        "go.py": """
            from pkg import _C, bound, starred, __doc__
            from pkg.csrc.op import _ext
            from pkg.fast import f
            from lazy import anything
            import pkg.gone.deep
            from vendor.net import model
        """,
        "pkg/__init__.py": """
            from .a import *
            bound = 1
            try: from . import _maybe
            except ImportError: _maybe = None
        """,
        "pkg/a.py": "def starred(): pass",
        "pkg/csrc/op/setup.py": "",
        "pkg/fast.pyx": "cimport numpy\nimport x\ncdef int f(int a):\n    print a\n",
        "lazy/__init__.py": "def __getattr__(name): pass",
        ".gitmodules": '[submodule "net"]\n\tpath = vendor/net\n',
    }
    code = read(files, "go.py")
    assert {name: (use["path"], use["reach"]) for name, use in code["absent"].items()} == {
        "pkg._C": ("pkg/_C", "main"),
        "pkg._maybe": ("pkg/_maybe", "optional"),
        "pkg.csrc.op._ext": ("pkg/csrc/op/_ext", "main"),
        "pkg.fast": ("pkg/fast", "main"),
        "pkg.gone.deep": ("pkg/gone/deep", "main"),
        "vendor.net": ("vendor/net", "main"),
    }
    assert (reaches(code), code["python_2_origin"]) == ({"x": "main"}, None)
    built = ["pkg/_C.so", "pkg/fast.cpython-38-x86_64-linux-gnu.so", "pkg/csrc/op/_ext.abi3.so"]
    assert read(dict.fromkeys(built, ""), "go.py") == code


def test_names(read):
    text = """
        import collections, np as n, t.nn.functional as F, yaml
        from sci.misc import imread
        n.top
        n.patched = float
        n.patched.more
        if a: n.conditional
        try: n.tried
        except AttributeError: n.fallback
        def f(F, b: n.annotation):
            F.parameter
            yaml = 1
            yaml.local
            [n.comprehension for n in b]
        def g():
            if a: F.relu
            collections.Mapping
            yaml.load(a)
            yaml.load_all(a, Loader=a)
            n.new if n.__version__ > a else n.old
            if hasattr(n, "tested"): return n.tested
            return n.otherwise
    """
    code = read({"go.py": text}, "go.py")
    main = "np.top np.annotation np.__version__ sci.misc.imread t.nn.functional.relu"
    optional = "conditional tried fallback new old tested otherwise"
    assert reaches(code, "names") == {
        **dict.fromkeys([*main.split(), "yaml.load", "yaml.load()/1", "yaml.load_all"], "main"),
        **{f"np.{name}": "optional" for name in optional.split()},
    }
    assert not code["names"]["np.top"]["in_function"]
    assert code["names"]["collections.Mapping"] == {
        "origin": "go.py:17",
        "reach": "main",
        "is_standard": True,
        "in_function": True,
    }
    lazy = "from __future__ import annotations\nimport np\ndef f(a: np.b) -> int | None: pass"
    code = read({"go.py": lazy}, "go.py")
    assert (code["names"], code["oldest_python"]) == ({}, "3.7")


def test_every_module_of_this_python_is_standard(read):
    names = [*sys.stdlib_module_names, "cPickle", "Queue", "imp", "distutils.core"]
    code = read({"go.py": "import " + ", ".join([*names, "osx"])}, "go.py")
    assert (reaches(code), len(code["imports"])) == ({"osx": "main"}, len({*names}) + 1)


def test_code_that_compiles_at_import(read):
    files = {"go.py": "import op", "op.py": "from torch.utils.cpp_extension import load\nload(a=1)"}
    assert reaches(read(files, "go.py"), "loaders") == {"op.py": "main"}


def test_only_main_code_bounds_python(read):
    files = {"go.py": "import a", "a.py": "\ndef f(a: list[int]): pass", "b.py": "print 1"}
    code = read(files, "go.py")
    assert (code["oldest_python"], code["oldest_python_origin"]) == ("3.9", "a.py:2")
    assert code["python_2_origin"] is None
    code = read({"a.py": "import b\nf(async=1)"}, "go.py")
    assert (code["python_2_origin"], code["async_name_origin"]) == ("b.py:1", "a.py:2")


@pytest.mark.parametrize(
    ("scripts", "hints", "expected"),
    [
        ("demo.py train.py other.py tools/eval.py", "", "train.py demo.py"),
        ("tools/train.py tools/test.py tools/convert.py", "", "tools/train.py tools/test.py"),
        ("a.py train.py demo.py", "a.py", "a.py train.py"),
        ("train.py main.py demo.py", "train.py", "train.py"),
        ("download_data.py a.py", "download_data.py a.py", "a.py"),
        ("a.py convert/b.py tools/c/d.py", "convert/b.py tools/c/d.py a.py", "a.py"),
        ("gradio_app.py a.py", "gradio_app.py", "gradio_app.py"),
        ("train.py train_tpu.py", "train.py train_tpu.py", "train.py"),
        ("a.py sub/train.py sub/setup.py", "sub/train.py a.py", "a.py"),
        ("code/train.py code/plot.py", "", "code/train.py"),
        ("src/p/__init__.py src/p/cli.py", "package script=p.cli", "src/p/cli.py"),
        ("p/__init__.py tests/__init__.py setup.py", "package", "p/__init__.py"),
        ("a.ipynb deep/b.ipynb", "", "a.ipynb"),
        ("a.ipynb train.py", "a.ipynb", "train.py"),
    ],
)
def test_entry_points(read, scripts, hints, expected):
    code = read(dict.fromkeys(scripts.split(), RUNS), *hints.split())
    assert code["entry_points"] == expected.split()


def test_a_console_scripts_folder_is_not_on_the_path(read):
    files = {"src/p/__init__.py": "import y", "src/p/cli.py": "import x", "src/p/x.py": ""}
    assert reaches(read(files, "script=p.cli")) == {"x": "main", "y": "main"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_notebooks(read, encoding):
    cells = [
        {"cell_type": "markdown", "source": ["import prose"]},
        {"cell_type": "code", "source": ["%%bash\n", "import shell"]},
        {"cell_type": "code", "source": ["!pip install \\\n", " a b\n", "if a:\n", "  %cd it's"]},
        {"source": "%%time\nimport x", "outputs": [{"text": 'import "no"'}], "cell_type": "code"},
        {"cell_type": "code", "source": ["s = 'é\\n'\n", "import y"]},
    ]
    text = json.dumps({"cells": cells}, indent=1)
    line = next(i for i, line in enumerate(text.splitlines(), 1) if "import y" in line)
    code = read({"a.ipynb": text.encode(encoding), "cut.ipynb": text[:40]})
    assert reaches(code) == {"x": "main", "y": "main"}
    assert code["imports"]["y"]["origin"] == f"a.ipynb:{line}"
    assert reaches(read({"train.py": RUNS})) == {"x": "likely", "y": "likely"}


def test_a_long_chain_of_imports_is_followed_to_its_end(read):
    files = {f"m{i}.py": f"import m{i + 1}, m{(i + 1000) % 2000}" for i in range(2000)}
    assert reaches(read(files, "m0.py")) == {"m2000": "main"}


def test_names_in_cython_code_may_be_of_c_and_are_not_reported(read):
    pyx = "import numpy as np\ncimport numpy as np\nnp.import_array()\n"
    code = read({"train.py": "import fast" + RUNS, "fast.pyx": pyx})
    assert reaches(code) == {"numpy": "main"}
    assert not code["names"]
