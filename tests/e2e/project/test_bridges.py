"""Which bridges an environment gets, and how they act there.

The libraries here are stand-ins under real names, but Python is real. tests/large/test_bridges.py compares
each bridge's values with those of the old release.
"""

import hashlib
import json

import pytest

from support.dated_packages import Index, commit, lay_out, missing
from support.user import make_wheel, snapshot, versions

USES_FLOAT = "import numpy as np\n\ndef main():\n    return np.float('1.5')\n\nprint(main())\n"
KERNEL = "#include <a.h>\n__global__ void add(float *a) {\n    a[0] += 1;\n}\n"
FFI_COPY = {
    "train.py": "from ops.adder import add\nprint(add(2))\n",
    "ops/__init__.py": "",
    "ops/adder.py": "from ._ext import adder\nadd = adder.add\n",
    "ops/build.py": "from torch.utils.ffi import create_extension\ncreate_extension('_ext.adder').build()\n",
    "ops/src/add.cu": KERNEL,
}


@pytest.fixture
def index(own_mirror, tmp_path):
    index = Index(own_mirror, tmp_path)
    index.wheel("numpy", "1.23.5", "2022-11-20", code="float = float\n")
    index.wheel("numpy", "1.26.4", "2024-02-05")
    return index


@pytest.fixture
def user(new_user, own_mirror, index):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none")


def bridges(result):
    return {bridge["name"]: bridge.get("user") for bridge in result["bridges"]}


def teach(user, status=0, **tables):
    user.write("../rows.json", json.dumps({"tables": tables}))
    return user("matrix", "import", "../rows.json", status=status)


def run(user, script="train.py", status=0):
    return user.execute(user.cwd / ".venv/bin/python", "-B", script, status=status)


def test_a_version_that_has_the_name_comes_before_a_bridge(user):
    lay_out(user, {"train.py": USES_FLOAT})
    result = user.json("install")
    assert versions(result) == {"numpy": "1.23.5"} and not bridges(result)
    assert not list(user.cwd.glob(".venv/lib/*/site-packages/*bridges*"))


def test_a_bridge_comes_before_compiling_the_version_that_has_the_name(user, index):
    next(index.mirror.pypi.glob("numpy-1.23.5*")).unlink()
    index.wheel("numpy", "1.23.5", "2022-11-20", tag="cp27-cp27mu-manylinux1_x86_64")
    index.sdist("numpy", "1.23.5", "2022-11-20")
    lay_out(user, {"train.py": USES_FLOAT})
    result = user.json("install")
    assert versions(result) == {"numpy": "1.26.4"} and bridges(result) == {"numpy-1.24-aliases": None}
    assert not user.json("install", "--refresh")["changed"]


def test_a_forced_version_gets_the_bridge_which_is_locked_and_listed(user):
    lay_out(user, {"train.py": USES_FLOAT, "requirements.txt": "numpy>=1.26\n"})
    before = snapshot(user.cwd)
    assert bridges(user.json("resolve")) == {"numpy-1.24-aliases": None}
    shown = user("install").stdout
    assert "numpy-1.24-aliases: " in shown and "train.py uses numpy.float" in shown
    assert run(user).stdout == "1.5\n"
    assert before.items() <= snapshot(user.cwd).items()
    assert json.loads((user.cwd / "envd.lock").read_text())["bridges"] == [
        {"name": "numpy-1.24-aliases", "use": "numpy.float", "file": "train.py"}
    ]
    for command in ("doctor", "list"):
        assert "train.py uses numpy.float" in user(command).stdout
    again = user.json("install")
    assert not again["changed"] and again["project"]["bridges"] == again["bridges"] != []
    user("sync", "--prefix", "other")
    assert user.python("import numpy; print(numpy.float)", "other") == "<class 'float'>"


def test_a_bridge_loads_nothing_before_its_module_and_leaves_the_module_as_it_was(user):
    lay_out(user, {"train.py": USES_FLOAT, "requirements.txt": "numpy>=1.26\n"})
    user("install")
    probe = """if 1:
        import sys
        print(sorted(sys.modules.keys() - {'_envd_bridges'}))
        import numpy
        print(type(numpy.__loader__), type(numpy.__spec__.loader), hasattr(numpy, 'other'), numpy.VERSION)"""
    bridged = user.python(probe)
    user.env["ENVD_BRIDGES"] = "off"
    assert user.python(probe) == bridged
    assert "has no attribute 'float'" in run(user, status=1).stderr


def test_bridges_can_be_left_out_and_put_back(user):
    lay_out(user, {"train.py": USES_FLOAT, "requirements.txt": "numpy>=1.26\n"})
    user("install")
    for name in ("numpy-1.24-aliases", ":all:"):
        assert not bridges(user.json("install", "--no-bridge", name))
        assert not bridges(user.json("install", "--refresh"))
        run(user, status=1)
        assert not list(user.cwd.glob(".venv/lib/*/site-packages/*bridges*"))
        assert bridges(user.json("install", "--no-bridge", ":none:"))
    user("install", "--no-bridge", ":all:", "--bridge", "python-3.10-collections")
    assert user.python("import collections as c; print(c.Mapping)") == "<class 'collections.abc.Mapping'>"
    run(user, status=1)
    user("rollback")
    run(user)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--bridge", "numpy"), "there is no bridge 'numpy'"),
        (("--bridge", ":all:"), "there is no bridge ':all:'"),
        (("--bridge", "torch-six", "--no-bridge", "torch-six"), "both name 'torch-six'"),
    ],
)
def test_a_wrong_name_is_refused(user, options, message):
    assert message in user.cause("install", "numpy", *options, status=2)["message"]


def test_a_later_change_of_version_brings_the_project_s_bridge_or_drops_it(user):
    lay_out(user, {"train.py": USES_FLOAT})
    user("install")
    assert bridges(user.json("install", "numpy==1.26.4")) == {"numpy-1.24-aliases": None}
    run(user)
    assert not bridges(user.json("install", "numpy==1.23.5"))


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    from collections import Mapping\nexcept ImportError:\n    pass\n",
        "try:\n    from math import gcd\nexcept ImportError:\n    from fractions import gcd\ngcd(4, 6)\n",
        "import collections, sys\nif sys.version_info < (3,):\n    collections.Mapping\n",
        "import collections.abc\ncollections.Mapping = collections.abc.Mapping\ncollections.Mapping\n",
        "import collections\n'collections.Mapping'  # collections.Mapping\n",
    ],
)
def test_code_that_does_without_the_name_gets_no_bridge(user, code):
    lay_out(user, {"train.py": f"import numpy\n{code}"})
    assert not bridges(user.json("resolve"))


def test_a_side_script_counts_too(user):
    lay_out(user, {"train.py": "import numpy\n", "tests/old.py": "from collections import Mapping\n"})
    assert bridges(user.json("install")) == {"python-3.10-collections": None}
    run(user, "tests/old.py")


def test_an_old_dependency_gets_its_bridges_until_it_goes(user, index):
    code = "import numpy as np\nfrom collections import Mapping\nONE = np.float(1)\n"
    index.wheel("shapes", "1.0", "2019-01-01", ["numpy"], code=code)
    result = user.json("install", "shapes", "numpy")
    assert versions(result)["numpy"] == "1.26.4"
    assert bridges(result) == {"numpy-1.24-aliases": "shapes", "python-3.10-collections": "shapes"}
    assert user.python("import shapes; print(shapes.ONE)") == "1.0"
    assert not user.json("install", "shapes", "--refresh")["changed"]
    assert not bridges(user.json("remove", "shapes"))


@pytest.mark.parametrize("imported", ["PIL", "json"])
def test_a_method_counts_only_in_a_file_that_imports_its_library(user, index, imported):
    index.wheel("pillow", "10.1.0", "2023-10-15", module="PIL")
    code = (
        f"import {imported}\nfrom collections import Mapping\ndef size(font):\n    return font.getsize('a')\n"
    )
    index.wheel("shapes", "1.0", "2019-01-01", ["pillow"], code=code)
    assert ("pillow-text-size" in bridges(user.json("install", "shapes"))) == (imported == "PIL")


def test_a_dependency_that_stays_is_read_when_another_package_moves(user, index):
    index.wheel("shapes", "1.0", "2019-01-01", ["numpy"], code="import numpy\nnumpy.float\n")
    assert not bridges(user.json("install", "shapes", "numpy<1.24"))
    assert bridges(user.json("install", "numpy>1.24")) == {"numpy-1.24-aliases": "shapes"}
    user.python("import shapes")


def test_a_dependency_from_after_the_removal_is_read_only_if_its_import_fails(user, index):
    index.wheel("tqdm", "1.0", "2025-01-01", code="import collections\ndef unused():\n    collections.Set\n")
    index.wheel("yacs", "1.0", "2025-01-01", code="from collections import Mapping\n")
    lay_out(user, {"train.py": "import tqdm\n"})
    assert not bridges(user.json("install"))
    lay_out(user, {"train.py": "import tqdm, yacs\n"})
    assert bridges(user.json("install")) == {"python-3.10-collections": "yacs"}
    run(user)


def test_without_dates_the_pinned_dependencies_are_read(user, own_mirror):
    make_wheel(own_mirror.pypi, "shapes", "1.0", files={"shapes.py": "from collections import Mapping\n"})
    assert bridges(user.json("install", "shapes==1.0")) == {"python-3.10-collections": "shapes"}


def test_a_bridge_brings_its_package_only_for_code_that_surely_runs(user, index):
    index.wheel("setuptools", "70.0", "2024-05-21", module="pkg_resources")
    index.wheel("setuptools", "84.0", "2026-09-01")
    files = {"late/__init__.py": "", "late/plugin.py": "import pkg_resources\n"}
    index._date(make_wheel(index.mirror.pypi, "late", "1.0", files=files), "2019-01-01")
    files = {"early/__init__.py": "from .a import b\n", "early/a/b.py": "import pkg_resources\n"}
    index._date(make_wheel(index.mirror.pypi, "early", "1.0", files=files), "2019-01-01")
    assert versions(user.json("install", "late")) == {"late": "1.0"}
    result = user.json("install", "early")
    assert versions(result)["setuptools"] == "70.0" and bridges(result) == {"pkg-resources": "early"}
    user.python("import early")
    assert user.json("why", "setuptools")["needed_by"] == ["the bridge pkg-resources"]
    assert not user.json("install", "early", "--refresh")["changed"]
    pinned = user.json("install", "setuptools==84.0")
    assert versions(pinned)["setuptools"] == "84.0" and not bridges(pinned)
    assert [warning["code"] for warning in pinned["warnings"]].count("no-bridge") == 1
    assert versions(user.json("remove", "early", "setuptools")) == {"late": "1.0"}


def test_a_package_that_only_a_bridge_wants_does_not_stop_the_install(user, index):
    index.wheel("early", "1.0", "2019-01-01", code="import pkg_resources\n")
    result = user.json("install", "early")
    assert versions(result) == {"early": "1.0"} and not bridges(result)
    assert any("needs setuptools" in warning["message"] for warning in result["warnings"])


@pytest.mark.parametrize(
    ("use", "needs_it", "does_not"),
    [
        ("numpy.old()", "np.old(1)", "np.old"),
        ("numpy.old()/2", "np.old(1, 2)", "np.old(1, b=2)"),
        ("numpy.old()!new", "np.old(1, other=2)", "np.old(1, new=2)"),
        (".old_size", "font().old_size('a')", "np.old_size('a')"),
        ("'--old_rank", "add('--old_rank')", "add('--old_ranks')"),
        (
            "class numpy.Base/self",
            "class A(np.Base):\n    def forward(self): pass",
            "class A(np.Base):\n    @staticmethod\n    def forward(ctx): pass",
        ),
    ],
)
def test_each_form_of_use(user, use, needs_it, does_not):
    row = {
        "name": "ours",
        "package": "numpy",
        "summary": "it",
        "uses": [use],
        "aliases": {"numpy:a": "os:sep"},
    }
    teach(user, bridges=[row])
    for code, expected in ((needs_it, {"ours": None}), (does_not, {})):
        lay_out(user, {"train.py": f"import numpy as np\n{code}\n"})
        assert bridges(user.json("resolve")) == expected


def test_a_lab_s_bridge_makes_modules_and_its_failure_spares_the_library(user, new_user, own_mirror):
    text = "def restore(module):\n    module.N = 7 // (module.__name__ != 'numpy')\n"
    aliases = {"numpy.gone.paths": "os.path", "numpy.gone.names:sep": "os:sep"}
    row = {"name": "ours", "package": "numpy", "summary": "it", "aliases": aliases, "text": text}
    teach(user, bridges=[{**row, "modules": ["numpy", "numpy.made"]}])
    code = "import numpy, os\nfrom numpy.gone.names import *\n"
    code += "print(numpy.made.N, sep, numpy.gone.paths is os.path)"
    lay_out(user, {"train.py": code})
    user("install")
    done = run(user)
    assert done.stdout == "7 / True\n" and "bridge ours does not fit this numpy" in done.stderr
    user("matrix", "reset", "lab")
    assert "bridge 'ours'" in user.cause("sync", "--prefix", "other", status=1)["message"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"aliases": {"numpy:a b": "os:sep"}}, "each side of the alias"),
        ({"uses": ["a.b"], "modules": ["numpy"]}, "needs its code in 'text'"),
        ({"uses": ["a.b"]}, "needs 'aliases', 'modules' or 'requires'"),
        ({"requires": ["six"]}, "needs 'uses'"),
        ({"name": "../up", "aliases": {"a": "b"}}, "'name' needs lower-case"),
    ],
)
def test_a_faulty_row_is_refused(user, fields, message):
    row = {"name": "ours", "package": "numpy", "summary": "it", **fields}
    assert message in teach(user, status=2, bridges=[row]).stderr


def test_a_safety_default_is_never_bridged_and_the_user_learns_what_to_change(user, index):
    index.wheel("pyyaml", "5.4", "2021-01-20", module="yaml", code="load = 1\n")
    index.wheel("pyyaml", "6.0", "2021-10-13", module="yaml", code="load = 1\n")
    lay_out(user, {"train.py": "import yaml\n\ndef read(file):\n    return yaml.load(file)\n"})
    result = user.json("install")
    assert versions(result) == {"pyyaml": "5.4"} and not result["project"]["doubts"]
    user.write("requirements.txt", "pyyaml==6.0\n")
    result = user.json("install")
    [doubt] = result["project"]["doubts"]
    assert doubt["origin"] == "train.py:4" and "yaml.safe_load" in doubt["advice"] and not bridges(result)


@pytest.mark.parametrize(
    ("date", "call", "gpu", "torch", "is_told"),
    [
        ("2022-01-01", "torch.load(path)", "A100", "2.5.", False),
        ("2022-01-01", "torch.load(path)", "RTX 5090", "2.16.", True),
        ("2022-01-01", "torch.load(path, weights_only=True)", "A100", "2.16.", False),
        ("2025-06-01", "torch.load(path)", "A100", "2.16.", True),
    ],
)
def test_torch_load_prefers_the_old_default_for_code_from_before_it(user, date, call, gpu, torch, is_told):
    lay_out(user, {"train.py": f"import torch\n\ndef read(path):\n    return {call}\n"})
    commit(user, date)
    result = user.json("resolve", "--stack", "--era", "none", "--gpu", gpu, "--driver", "595.58")
    assert result["stack"]["torch"].startswith(torch) and not bridges(result)
    assert any("weights_only=False" in doubt["advice"] for doubt in result["project"]["doubts"]) == is_told


def test_an_unknown_ffi_extension_is_named_with_the_reason(user):
    lay_out(user, FFI_COPY)
    result = user.json("install", status=1)
    assert missing(result) == {"ops._ext": "ops/adder.py:1"}
    assert "ops/build.py:2 builds it with torch.utils.ffi" in result["project"]["missing"][0]["advice"]


def test_a_known_ffi_extension_is_served_unless_its_kernels_were_changed(user, index):
    index.wheel("adder", "1.0", "2020-01-01", code="def add(number):\n    return number + 1\n")
    digest = hashlib.sha256(b"__global__voidadd(float*a){a[0]+=1;}").hexdigest()[:16]
    text = "def restore(module):\n    module.adder = __import__('adder')\n"
    row = {"name": "ours", "package": "python", "summary": "it", "requires": ["adder"], "text": text}
    teach(user, bridges=[{**row, "uses": [f"ffi {digest}"], "modules": ["ops._ext"]}])
    lay_out(user, FFI_COPY)
    (user.cwd / "ops/src/add.cu").write_bytes(KERNEL.replace("a.h", "b.h").replace("\n", "\r\n").encode())
    result = user.json("install")
    assert versions(result) == {"adder": "1.0"} and bridges(result) == {"ours": None}
    assert run(user).stdout == "3\n"
    user("doctor")
    user.write("ops/src/add.cu", KERNEL.replace("+= 1", "+= 2"))
    result = user.json("install", status=1)
    assert missing(result) == {"ops._ext": "ops/adder.py:1"} and not bridges(result)
