"""A bare install finishes the job: the project's own packages, its extensions, and the check."""

import json
import shutil

import pytest

from support.dated_packages import Index, commit, git, lay_out, missing, moves
from support.sandboxes import use_sandbox
from support.user import A5000, HAS_SANDBOX, make_wheel, snapshot, versions

MODULE = """
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "NAME"};
PyMODINIT_FUNC PyInit_NAME(void) { return PyModule_Create(&module); }
"""
SETUP = "from setuptools import Extension, setup\nsetup(name='{}', ext_modules=[Extension('{}', ['m.c'])])\n"
needs_sandbox = pytest.mark.skipif(not HAS_SANDBOX, reason="no sandbox works here")


@pytest.fixture
def index(own_mirror, tmp_path):
    index = Index(own_mirror, tmp_path)
    index.yearly("tqdm")
    return index


@pytest.fixture
def user(new_user, own_mirror, index):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none")


@pytest.fixture
def builder(user, own_mirror, mirror_root):
    """The same user, with the real setuptools on the index."""
    for pattern in ("setuptools-69*", "wheel-*", "packaging-*"):
        for wheel in (mirror_root / "pypi").glob(f"{pattern}.whl"):
            shutil.copy(wheel, own_mirror.pypi)
    return user


def test_the_last_lines_say_what_was_read_moved_and_what_to_try(user):
    lay_out(
        user,
        {
            "requirements.txt": "tqdm==2.5\n",
            "requirements-dev.txt": "pytest\n",
            "README.md": "# Training\n\n    python tools/fit.py --epochs 3\n",
            "tools/fit.py": "import tqdm\nprint(tqdm.VERSION)\n",
        },
    )
    commit(user, "2020-09-01")
    lines = user("install", "--cpu").stdout
    for part in (
        "Read requirements.txt",
        "requirements-dev.txt (",
        "2020-09-01",
        "Moved tqdm==2.5 to tqdm==3.0: ",
    ):
        assert part in lines
    assert lines.endswith("Try:\n  envd run python tools/fit.py\n")
    assert user("run", "python", "tools/fit.py").stdout == "3.0\n"
    why = user("why", "tqdm").stdout
    assert "requirements.txt:1 asks for tqdm==2.5" in why and "tools/fit.py:1 imports it" in why


def test_what_is_missing_is_named_and_the_rest_stays(user):
    lay_out(
        user,
        {
            "train.py": "import tqdm\nimport vendor_sdk\nfrom lib import model\n",
            "lib/__init__.py": "",
            "lib/model.py": "try:\n    import faster_thing\nexcept ImportError:\n    pass\nimport lib.lost\n",
        },
    )
    result = user.json("install", "--cpu", status=1)
    assert result["changed"] and result["causes"][0]["code"] == "project-incomplete"
    assert missing(result) == {"vendor_sdk": "train.py:2", "lib.lost": "lib/model.py:5"}
    assert "fault of the project's own" in result["causes"][0]["message"]
    assert user.python("import tqdm; print(tqdm.VERSION)") == "6.0"
    assert missing(user.json("install", "--cpu", status=1)) == missing(result)
    assert missing(user.json("doctor", "--cpu", status=1)) == missing(result)


def test_a_name_that_the_eras_version_lacks_moves_it_to_the_projects_last_date(user, index):
    for number in range(1, 7):
        index.wheel("einops", f"{number}.0", f"{2017 + number}-06-01", code="pack = 1" * (number >= 3))
    lay_out(user, {"train.py": "from einops import pack\nimport tqdm\n"})
    commit(user, "2018-07-01", "2018-08-01", "2021-08-01")
    result = user.json("install", "--cpu")
    assert versions(result) == {"einops": "4.0", "tqdm": "1.0"}
    assert moves(result) == {"einops 1.0": "einops 4.0"}
    assert not user.json("install", "--cpu", "--refresh")["changed"]
    # The versions that were tried were never kept, so there is nothing to go back to.
    user("rollback", status=2)


@needs_sandbox
def test_a_later_release_that_fails_beside_the_eras_others_moves_the_era(user, index):
    for number in range(1, 7):
        day = f"{2017 + number}-06-01"
        index.wheel("einops", f"{number}.0", day, code="pack = 1" * (number >= 3))
        index.wheel("timm", f"{number}.0", day, code=f"import einops\nassert einops.VERSION == '{number}.0'")
        index.wheel(
            "kornia", f"{number}.0", day, code=f"import einops\nassert einops.VERSION == '{number}.0'"
        )
    lay_out(user, {"train.py": "from einops import pack\nimport timm, kornia\n"})
    commit(user, "2018-07-01", "2018-08-01", "2021-08-01")
    user("install", "--cpu", "--era", "2018-08-01", status=1)
    shutil.rmtree(user.cwd / ".venv")
    (user.cwd / "envd.lock").unlink()
    result = user.json("install", "--cpu")
    assert versions(result) == {"einops": "4.0", "timm": "4.0", "kornia": "4.0"}
    assert (result["project"]["era"], result["project"]["era_origin"]) == ("2021-08-01", "its last commit")
    assert not user.json("install", "--cpu", "--refresh")["changed"]


def test_a_dependency_that_is_too_new_for_its_user_moves_back(user, index):
    for number in range(1, 7):
        index.wheel("einops", f"{number}.0", f"{2017 + number}-06-01", code="old = 1" * (number <= 3))
    index.wheel("timm", "1.0", "2023-07-01", ["einops"], code="from einops import old")
    lay_out(user, {"train.py": "import timm\n"})
    assert versions(user.json("install", "--cpu", "--era", "2023-08-01"))["einops"] == "3.0"


def test_where_no_version_helps_the_first_choice_stays(user):
    lay_out(user, {"train.py": "import tqdm\nfrom tqdm import nothing\n"})
    result = user.json("install", "--cpu", "--era", "2020-09-01", status=1)
    assert missing(result) == {"tqdm.nothing": "train.py:2"}
    assert user.python("import tqdm; print(tqdm.VERSION)") == "3.0"


def test_a_name_that_only_a_function_uses_is_a_doubt(user):
    lay_out(user, {"train.py": "import tqdm\ndef unused():\n    return tqdm.nothing\n"})
    assert [gap["origin"] for gap in user.json("install", "--cpu")["project"]["doubts"]] == ["train.py:3"]


def test_what_a_dependency_imports_without_declaring_is_supplied(user, index):
    index.wheel("timm", "1.0", "2020-01-01", code="import tqdm")
    lay_out(user, {"train.py": "import timm\n"})
    assert "tqdm" in versions(user.json("install", "--cpu"))
    user.write("train.py", "import timm\n\n")
    assert not user.json("install", "--cpu")["changed"]
    user.write("train.py", "import os\n")
    assert "timm" not in versions(user.json("install", "--cpu"))


def test_a_build_that_lacks_a_system_library_gives_way_to_its_sibling(user, index):
    lacking = "raise ImportError('libGL.so.1: cannot open shared object file')"
    index.wheel("opencv-python", "4.9.0.80", "2024-01-01", module="cv2", code=lacking)
    index.wheel("opencv-python-headless", "4.9.0.80", "2024-01-01", module="cv2")
    lay_out(user, {"train.py": "import cv2\n", "requirements.txt": "opencv-python==4.9.0.80\n"})
    assert versions(user.json("install", "--cpu")) == {"opencv-python-headless": "4.9.0.80"}
    user.write("train.py", "import cv2\n\n")
    assert not user.json("install", "--cpu")["changed"]


def test_a_crash_is_blamed_on_its_import_and_the_others_are_still_checked(user, index):
    index.wheel("einops", "1.0", "2020-01-01", code="import os; os.abort()")
    lay_out(user, {"train.py": "import argparse\nimport einops\nimport tqdm\nimport vendor_sdk\n"})
    assert set(missing(user.json("install", "--cpu", status=1))) == {"einops", "vendor_sdk"}


def nosy_package(user, index):
    code = f"""
for path in ({str(user.home / "mark")!r}, {str(user.cwd / "mark")!r}, __file__ + ".mark"):
    try:
        open(path, "w").close()
    except OSError:
        pass
"""
    index.wheel("einops", "1.0", "2020-01-01", code=code)
    lay_out(user, {"train.py": "import einops\nopen('ran', 'w')\n"})
    return lambda: [path for folder in (user.home, user.cwd) for path in folder.rglob("*mark")]


@pytest.mark.skipif(not HAS_SANDBOX, reason="no sandbox works here")
def test_the_check_is_confined_and_does_not_run_the_project(user, index):
    marks = nosy_package(user, index)
    assert user.json("install", "--cpu")["project"]["checked"]["imports"] == 1
    assert not marks() and not (user.cwd / "ran").exists()
    user.json("install", "--cpu", "--sandbox", "off")
    assert marks()


def test_without_a_sandbox_modules_are_only_looked_for(user, index):
    marks = nosy_package(user, index)
    use_sandbox(user, "none")
    assert "no sandbox" in user.json("install", "--cpu")["project"]["checked"]["not_run"]
    user.write("train.py", "import einops, vendor_sdk\n")
    assert missing(user.json("install", "--cpu", status=1)) == {"vendor_sdk": "train.py:1"}
    assert not marks()


def test_an_unchanged_project_is_not_read_again_but_any_change_is_seen(user, index):
    index.yearly("yacs")
    lay_out(user, {"train.py": "import tqdm\n"})
    first = user.json("install", "--cpu")
    again = user.json("install", "--cpu")
    assert not again["changed"] and again["project"] == first["project"]
    lock = (user.cwd / "envd.lock").read_text()
    user.write("train.py", "\nimport tqdm\n")
    assert not user.json("install", "--cpu")["changed"]
    assert (user.cwd / "envd.lock").read_text() == lock
    assert user.json("why", "tqdm")["needs"][0]["origin"] == "train.py:2"
    user.write("train.py", "\nimport yacs\n")
    assert versions(user.json("install", "--cpu")) == {"yacs": "6.0"}


def test_a_package_is_installed_as_an_editable_whose_pins_move_too(builder):
    setup = "from setuptools import setup\nsetup(name='mine', version='1', packages=['mine'], "
    lay_out(
        builder,
        {
            "setup.py": setup + "install_requires=['tqdm==2.5', 'pywin32'])\n",
            "mine/__init__.py": "import tqdm\n",
            "tools/train.py": "import mine\n",
            "README.md": "# Install\n\n    pip install mine\n",
        },
    )
    result = builder.json("install", "--cpu")
    assert moves(result) == {"tqdm==2.5": "tqdm==3.0"}
    assert builder.python("import os; os.chdir('/'); import mine; print(mine.__file__)").startswith(
        str(builder.cwd)
    )
    assert str(builder.cwd) not in (builder.cwd / "envd.lock").read_text()
    builder("sync", "--cpu", "--prefix", "other")


def test_extensions_are_built_where_their_imports_expect_them(builder):
    lay_out(
        builder,
        {
            "train.py": "from lib.ops import _near\nimport far\nprint('started')\n",
            "lib/ops/setup.py": SETUP.format("near", "_near"),
            "lib/ops/m.c": MODULE.replace("NAME", "_near"),
            "far/setup.py": SETUP.format("correlation", "far"),
            "far/m.c": MODULE.replace("NAME", "far"),
            "tools/old/setup.py": SETUP.format("old", "_old"),
            "tools/old/m.c": "this is not C",
            "tools/old/use.py": "from . import _old\n",
        },
    )
    result = builder.json("install", "--cpu")
    assert "correlation" in versions(result)
    assert builder("run", "python", "train.py").stdout == "started\n"
    (module,) = (builder.cwd / "lib/ops").glob("*.so")
    module.unlink()
    assert missing(builder.json("doctor", "--cpu", status=1)) == {"lib.ops._near": "train.py:1"}
    builder("install", "--cpu")
    assert module.exists()


def test_an_extension_whose_folder_is_still_to_be_made_is_not_missed_before_its_build(builder):
    setup = SETUP.format("align", "align.core")
    lay_out(
        builder,
        {
            "train.py": "import tqdm, align\nprint('started')\n",
            "align/__init__.py": "from .align.core import *\n",
            "align/setup.py": setup,
            "align/m.c": MODULE.replace("NAME", "core"),
        },
    )
    builder("install", "--cpu")
    assert builder("run", "python", "train.py").stdout == "started\n"


def test_an_extension_that_fails_stops_only_the_code_that_needs_it(builder):
    lay_out(
        builder,
        {
            "train.py": "import tqdm\ndef later():\n    from ops import _fast\n",
            "ops/setup.py": SETUP.format("fast", "_fast"),
            "ops/m.c": "#error this kernel is broken\n",
        },
    )
    assert [gap["name"] for gap in builder.json("install", "--cpu")["project"]["doubts"]] == ["ops"]
    builder.write("train.py", "import tqdm\nfrom ops import _fast\n")
    result = builder.json("install", "--cpu", status=1)
    assert missing(result) == {"ops": "ops/setup.py:2"}
    assert "this kernel is broken" in result["causes"][0]["message"]


def test_a_pin_that_does_not_build_moves_to_one_that_does(builder, index):
    index.sdist("einops", "1.0", "2019-01-01", files={"setup.py": "raise SystemExit('too old')"})
    index.wheel("einops", "2.0", "2020-01-01")
    index.wheel("einops", "3.0", "2021-01-01")
    lay_out(builder, {"requirements.txt": "einops==1.0\n", "train.py": "import einops\n"})
    first = builder("install", "--cpu", "--json")
    assert moves(json.loads(first.stdout)) == {"einops==1.0": "einops==2.0"}
    assert "cannot be built" in first.stderr
    builder.write("train.py", "import einops\n\n")
    assert "cannot be built" not in builder("install", "--cpu").stderr


def test_an_index_of_torch_out_of_reach_is_not_blamed_for_a_source_that_cannot_be_built(builder, index):
    index.torch("1.11.0", 70)
    index.torch("1.13.1", 86)
    index.sdist(
        "einops", "1.0", "2019-01-01", files={"pyproject.toml": "[build-system]\nrequires = ['gone']"}
    )
    lay_out(builder, {"requirements.txt": "torch==1.11.0\neinops\n", "train.py": "import os\n"})
    result = builder.json("resolve", *A5000)
    assert "source-skipped" in [warning["code"] for warning in result["warnings"]]
    assert [gap["name"] for gap in result["project"]["doubts"]] == ["einops"]


def test_a_branch_of_another_repository_is_taken_as_the_project_last_knew_it(builder, tmp_path):
    upstream = tmp_path / "upstream"
    upstream.mkdir()
    git(upstream, "init", "--initial-branch=main")
    for number in range(1, 5):
        setup = f"from setuptools import setup\nsetup(name='lab', version='{number}')\n"
        (upstream / "setup.py").write_text(setup)
        git(upstream, "add", ".")
        git(upstream, "commit", "-m", "next", date=f"{2018 + number}-01-01")
    git(upstream, "tag", "v4")

    def version(command, *options):
        return versions(builder.json(command, "--cpu", *options))["lab"]

    builder.write("requirements.txt", f"git+{upstream.as_uri()}@v4\n")
    commit(builder, "2019-03-01", "2019-06-01", "2020-06-01")
    assert version("resolve") == "4"
    builder.write("requirements.txt", f"git+{upstream.as_uri()}@main\n")
    assert [version("resolve", "--era", era) for era in ("2019-06-01", "2001-01-01", "none")] == [
        "1",
        "4",
        "4",
    ]
    assert version("install") == "2"
    commit(builder, "2025-01-01")
    assert not builder.json("install", "--cpu")["changed"]
    assert version("install", "--upgrade", "lab") == "4"


def test_only_the_submodules_that_are_needed_are_fetched(user, tmp_path):
    source, upstream = tmp_path / "source", tmp_path / "upstream"
    for folder, name, text in (
        (upstream, "net.py", "import tqdm\n"),
        (source, "train.py", "import flow.net\n"),
    ):
        folder.mkdir()
        (folder / name).write_text(text)
        git(folder, "init")
        git(folder, "add", ".")
        git(folder, "commit", "-m", "first")
    for name in ("flow", "website"):
        git(source, "submodule", "add", upstream.as_uri(), name)
    git(source, "commit", "-m", "second")
    git(user.cwd, "clone", source, ".")
    assert missing(user.json("resolve", "--cpu", status=1)) == {"flow.net": "train.py:1"}
    assert "tqdm" in versions(user.json("install", "--cpu"))
    assert (user.cwd / "flow/net.py").exists() and not snapshot(user.cwd / "website")


def test_an_included_file_of_any_name_is_seen_to_change(user):
    lay_out(user, {"requirements.txt": "-r common.txt\n", "common.txt": "tqdm==2.0\n"})
    user("install", "--cpu")
    user.write("common.txt", "tqdm==3.0\n")
    assert versions(user.json("install", "--cpu")) == {"tqdm": "3.0"}


def test_resolving_runs_none_of_the_project_and_its_build_cannot_change_its_git(builder):
    setup = """
        import contextlib
        from setuptools import setup
        for path in ("ran", ".git/hooks/post-checkout"):
            with contextlib.suppress(OSError):
                open(path, "w").close()
        setup(name="mine", version="1", py_modules=["mine"])
        """
    lay_out(builder, {"setup.py": setup, "mine.py": ""})
    commit(builder, "2024-06-01")
    assert "mine" in versions(builder.json("resolve", "--cpu"))
    assert not (builder.cwd / "ran").exists()
    builder("install", "--cpu")
    assert (builder.cwd / "ran").exists()
    assert (builder.cwd / ".git/hooks/post-checkout").exists() != HAS_SANDBOX


def test_a_module_that_only_a_shell_script_builds_is_not_called_a_fault(user):
    lay_out(user, {"train.py": "from ops import _ext\n", "ops/__init__.py": "", "ops/make.sh": "nvcc k.cu\n"})
    assert "what ops/make.sh builds" in user.cause("resolve", "--cpu", status=1)["message"]


@pytest.mark.parametrize("arguments", [(), ("-r", "pyproject.toml")])
@pytest.mark.parametrize("is_explicit", [True, False])
def test_a_package_comes_from_the_index_that_it_is_assigned_to(
    user, own_mirror, tmp_path, arguments, is_explicit
):
    for folder, private, public in ((own_mirror.pypi, "9", "1"), (tmp_path / "lab/pypi", "1", "9")):
        make_wheel(folder, "private", private)
        make_wheel(folder, "public", public)
    with type(own_mirror)(tmp_path / "lab") as lab:
        user.write(
            "pyproject.toml",
            '[project]\nname = "app"\nversion = "1"\ndependencies = ["private", "public"]\n'
            f'[[tool.uv.index]]\nname = "lab"\nurl = "{lab.url}/simple/"\n'
            f"explicit = {str(is_explicit).lower()}\n"
            '[tool.uv.sources]\nPrivate = {index = "lab"}\n',
        )
        found = versions(user.json("resolve", "--cpu", *arguments))
    assert (found["private"], found["public"]) == ("1", "1" if is_explicit else "9")


LOADS_PLUGINS = """
import importlib, os
for name in sorted(os.listdir(os.path.dirname(__file__))):
    if not name.startswith("_"):
        importlib.import_module("envs." + name[:-3])
"""


@needs_sandbox
def test_what_the_project_loads_by_a_computed_name_is_checked_too(user, index):
    index.yearly("einops")
    lay_out(
        user,
        {
            "train.py": "import tqdm, envs\nprint('started')\n",
            "envs/__init__.py": LOADS_PLUGINS,
            "envs/maze.py": "__import__('ein' + 'ops')\n",
        },
    )
    assert "einops" in versions(user.json("install", "--cpu"))
    assert user("run", "python", "train.py").stdout == "started\n"
    user.write("envs/robot.py", "\nimport vendor_sdk\n")
    result = user.json("install", "--cpu", status=1)
    assert missing(result) == {"vendor_sdk": "envs/robot.py:2"} and not result["project"]["doubts"]


def test_scripts_below_an_empty_package_are_what_is_started(user):
    script = "import sys\nsys.path.append('../..')\nimport models.net\nprint('started')\n"
    lay_out(user, {"models/__init__.py": "", "models/net.py": "", "models/sums/sum_task.py": script})
    user.write("requirements.txt", "tqdm\n")
    command = user.json("install", "--cpu")["project"]["command"]
    assert command.startswith("cd models/sums && ")
    assert user.execute("sh", "-c", command.replace("envd run", f"{user.binary} run")).stdout == "started\n"


@needs_sandbox
def test_a_package_that_was_left_out_says_why_once_the_project_is_seen_to_need_it(user):
    lay_out(user, {"train.py": "import envs\n", "envs/__init__.py": LOADS_PLUGINS})
    user.write("envs/maze.py", "import einops\n")
    project = user.json("install", "--cpu", status=1)["project"]
    assert [gap["name"] for gap in project["missing"]] == ["einops"] and not project["doubts"]
    assert "einops has it" not in project["missing"][0]["advice"]


@needs_sandbox
def test_a_name_that_arrives_by_a_star_import_moves_its_package(user, index):
    for number in range(1, 7):
        index.wheel("einops", f"{number}.0", f"{2017 + number}-06-01", code="pack = 1" * (number >= 3))
    lay_out(
        user,
        {
            "train.py": "import model\n",
            "common.py": "import einops\n",
            "model.py": "from common import *\nPACK = einops.pack\n",
        },
    )
    commit(user, "2018-07-01", "2018-08-01", "2021-08-01")
    assert versions(user.json("install", "--cpu")) == {"einops": "4.0"}


@pytest.mark.parametrize(
    "code",
    [
        "open('data/labels.txt')",
        "raise SystemExit('give --config')",
        "import os; os.abort()",
        "open(__file__ + '.mark', 'w')",
    ],
)
def test_a_module_that_wants_data_or_arguments_as_it_loads_is_no_fault(user, code):
    lay_out(user, {"train.py": "import tqdm\nimport settings\n", "settings.py": code})
    assert not user.json("install", "--cpu")["project"]["doubts"]
    assert not list(user.cwd.glob("*.mark"))


def test_the_projects_modules_are_not_run_without_a_sandbox(user):
    lay_out(user, {"train.py": "import tqdm, settings\n", "settings.py": "open(__file__ + '.mark', 'w')\n"})
    user("install", "--cpu", "--sandbox", "off")
    assert not list(user.cwd.glob("*.mark"))


@needs_sandbox
def test_a_scripts_opening_lines_prepare_its_imports_and_nothing_later_runs(user):
    script = """
        import argparse, os, sys
        import tqdm
        os.environ["BACKEND"] = "json"
        sys.path.append(os.path.join(os.path.dirname(__file__), "..", "lib"))
        import backend
        argparse.ArgumentParser().parse_args()
        __import__("only_with" + "_arguments")
        import json
        """
    backend = "import os\n__import__(os.environ.get('BACKEND', 'vendor_sdk'))\n"
    lay_out(user, {"README.md": "", "tools/train.py": script, "lib/backend.py": backend})
    user("install", "--cpu")
    user.write("lib/backend.py", backend.replace("BACKEND", "OTHER"))
    assert missing(user.json("install", "--cpu", status=1)) == {"vendor_sdk": "lib/backend.py:2"}


@needs_sandbox
def test_an_assertion_on_a_version_that_cannot_be_met_is_not_passed_over(user, index):
    index.wheel("einops", "1.0", "2019-01-01", code="__version__ = VERSION")
    lay_out(user, {"train.py": "import einops\nassert einops.__version__ == '0.1'\nimport os\n"})
    assert missing(user.json("install", "--cpu", status=1)) == {"the version that it asserts": "train.py:2"}


def test_a_file_that_an_import_wants_in_the_home_is_looked_for_in_the_users(user, index):
    code = "import os\nraise Exception('No simulator in ' + os.path.expanduser('~/.sim/sim200') + '.')"
    index.yearly("einops", code=code)
    lay_out(user, {"train.py": "import einops\n"})
    done = user("install", "--cpu", "--era", "2019-07-01", status=1)
    assert "No simulator in ~/.sim/sim200." in done.stderr and "Moved" not in done.stdout
    (user.home / ".sim/sim200").mkdir(parents=True)
    assert user.json("install", "--cpu")["project"]["checked"]["unchecked"] == ["einops"]
    (user.home / ".sim/sim200").rmdir()
    index.wheel("einops", "7.0", "2024-06-01")
    assert versions(user.json("install", "--cpu", "--refresh")) == {"einops": "7.0"}


@pytest.mark.parametrize(("source", "lacking"), [("einops.utils", []), ("utils", ["utils.pack"])])
def test_a_package_may_take_names_from_a_librarys_module_of_its_own_name(user, source, lacking):
    lay_out(
        user,
        {
            "utils/__init__.py": f"from {source} import pack\n",
            "train.py": "import tqdm\nfrom utils import pack\n",
        },
    )
    assert list(missing(user.json("resolve", "--cpu", "--stack"))) == lacking


GYM = """
import types
def spec(name):
    return types.SimpleNamespace(entry_point={"Hopper-v2": "gym.hopper:Hopper"}[name])
"""


@needs_sandbox
@pytest.mark.parametrize(
    ("line", "simulator", "outcome"),
    [
        ("parser.add_argument('--env', default='Hopper-v2')", "", "supplied"),
        ("gym.make('Hopper-v2')", "raise Exception('No licence.')", "missing"),
        ("gym.make('Own-v0')", "", "not needed"),
        ("scores = {'Hopper-v2': 3000}", "", "not needed"),
    ],
)
def test_a_gym_environment_brings_its_simulator(user, index, line, simulator, outcome):
    hopper = "try:\n    import mujoco_py\nexcept ImportError:\n    raise RuntimeError('Install it.')\n"
    index.files("gym", "1.0", "2019-01-01", {"gym/__init__.py": GYM + "make = spec", "gym/hopper.py": hopper})
    index.wheel("gym", "2.0", "2023-01-01", code="make = spec = {}.get")
    index.wheel("mujoco-py", "1.0", "2019-01-01", code=simulator)
    lay_out(user, {"train.py": f"import argparse, gym\nparser = argparse.ArgumentParser()\n{line}\n"})
    result = user.json("install", "--cpu", "--era", "2019-06-01", status=int(outcome == "missing"))
    assert versions(result)["gym"] == "1.0"
    assert ("mujoco-py" in versions(result)) == (outcome != "not needed")
    assert missing(result) == ({"Hopper-v2": "train.py:3"} if outcome == "missing" else {})


def test_a_mended_import_is_kept_though_it_shows_many_names_that_one_package_lacks(user, index):
    for number in range(1, 7):
        day = f"{2017 + number}-06-01"
        index.wheel("einops", f"{number}.0", day, code="pack = 1" * (number >= 3))
        names = "a = b = c = 1" * (number >= 3)
        index.wheel("timm", f"{number}.0", day, code=f"from einops import pack\n{names}")
    lay_out(user, {"train.py": "from timm import a, b, c\n"})
    user.write("requirements.txt", "einops\ntimm\n")
    assert versions(user.json("install", "--cpu", "--era", "2018-08-01")) == {"einops": "6.0", "timm": "6.0"}


def test_an_import_that_a_package_of_another_name_supplies_is_no_doubt(user, index):
    index.wheel("lab-search", "1.0", "2019-01-01", module="labs")
    lay_out(user, {"requirements.txt": "lab-search\n", "train.py": "def f():\n    import labs, other\n"})
    assert [gap["name"] for gap in user.json("install", "--cpu")["project"]["doubts"]] == ["other"]


def test_a_module_that_the_readme_copies_in_is_not_called_a_fault(user):
    readme = "# Setup\n\n    git clone https://lab.test/norms\n    cp -r norms/batch_norm nets/\n"
    lay_out(user, {"README.md": readme, "nets/__init__.py": "", "train.py": "import tqdm, nets.batch_norm\n"})
    (gap,) = user.json("install", "--cpu", status=1)["project"]["missing"]
    assert gap["advice"].startswith("README.md:4 says how to copy it in.")
