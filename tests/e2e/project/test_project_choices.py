"""What a bare command chooses for a project: by its evidence, its date and the GPU."""

import json
import os
import shutil

import pytest

from support.dated_packages import Index, commit, git, lay_out, missing, moves
from support.user import A5000, make_wheel, versions

RTX_4090 = ("--gpu", "RTX 4090", "--driver", "550.54")
COMPILED = {"tag": "py3-none-linux_x86_64"}


@pytest.fixture
def index(own_mirror, tmp_path):
    index = Index(own_mirror, tmp_path)
    for name in ("tqdm", "einops", "yacs", "termcolor"):
        index.yearly(name)
    return index


@pytest.fixture
def user(new_user, own_mirror, index):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX=f"{own_mirror.url}/whl")


def picks(user, *arguments):
    return versions(user.json("resolve", "--cpu", *arguments))


def test_all_evidence_counts_and_the_stronger_leads(user):
    lay_out(
        user,
        {
            "requirements.txt": "tqdm==2.0\neinops>=4\n",
            "README.md": "# Install\n```\npip install tqdm==5.0 einops==2.0 yacs==3.0\n```\n",
            "train.py": "import os\nimport tqdm, termcolor\n",
        },
    )
    result = user.json("resolve", "--cpu")
    assert versions(result) == {"tqdm": "2.0", "einops": "4.0", "yacs": "3.0", "termcolor": "6.0"}
    needs = {(need["requirement"], need["origin"], need["strength"]) for need in result["project"]["needs"]}
    assert needs >= {
        ("tqdm==2.0", "requirements.txt:1", "manifest"),
        ("yacs==3.0", "README.md:3", "documentation"),
        ("termcolor", "train.py:2", "code"),
    }
    assert picks(user, "-r", "requirements.txt") == {"tqdm": "2.0", "einops": "6.0"}


def test_another_tools_lock_outranks_the_manifest(user):
    lay_out(
        user,
        {
            "requirements.txt": "tqdm>=4\nyacs\n",
            "pylock.toml": 'lock-version = "1.0"\n[[packages]]\nname = "tqdm"\nversion = "2.0"\n',
        },
    )
    assert picks(user) == {"tqdm": "2.0", "yacs": "6.0"}


def test_era_is_the_median_commit_and_only_ranks(user):
    lay_out(user, {"train.py": "import tqdm, yacs\n", "requirements.txt": "einops>=5\nyacs<2\n"})
    commit(user, "2019-01-01", "2020-09-01", "2023-12-01")
    result = user.json("resolve", "--cpu")
    assert result["project"]["era"] == "2020-09-01"
    assert versions(result) == {"tqdm": "3.0", "einops": "5.0", "yacs": "1.0"}
    assert picks(user, "--era", "2021-07-01")["tqdm"] == "4.0"
    assert picks(user, "--era", "2001-01-01")["tqdm"] == "1.0"
    assert picks(user, "--era", "none") == {"tqdm": "6.0", "einops": "6.0", "yacs": "1.0"}
    assert picks(user, "tqdm") == {"tqdm": "6.0"}
    assert picks(user, "tqdm", "--era", "2019-07-01") == {"tqdm": "2.0"}
    assert "is not a date" in user.cause("resolve", "--cpu", "--era", "spring", status=2)["message"]


def test_era_without_history(user):
    lay_out(user, {"train.py": "import tqdm\n"})
    assert user.json("resolve", "--cpu")["project"]["era"] is None
    os.utime(user.cwd / "train.py", (1565000000, 1565000000))
    assert picks(user) == {"tqdm": "2.0"}
    lay_out(user, {"README.md": "Our paper: https://arxiv.org/abs/2108.01234\n"})
    assert picks(user) == {"tqdm": "4.0"}


def test_a_dependency_is_of_its_dependants_time(user, index):
    index.wheel("timm", "1.0", "2022-07-01", ["einops"])
    lay_out(user, {"train.py": "import timm, tqdm\n"})
    assert picks(user, "--era", "2019-07-01") == {"timm": "1.0", "einops": "5.0", "tqdm": "2.0"}


def test_lack_of_a_wheel_moves_only_compiled_packages(user, index):
    index.sdist("lmdb", "1.0", "2019-01-01")
    index.wheel("lmdb", "2.0", "2021-01-01", **COMPILED)
    index.wheel("lmdb", "3.0", "2022-01-01", **COMPILED)
    index.sdist("easydict", "1.0", "2019-01-01")
    index.wheel("easydict", "2.0", "2021-01-01")
    for name in ("setuptools", "wheel"):
        index.wheel(name, "70.0", "2024-01-01")
    lay_out(user, {"train.py": "import lmdb, easydict\n"})
    assert picks(user, "--era", "2019-07-01") == {"lmdb": "2.0", "easydict": "1.0"}


@pytest.mark.parametrize(
    ("readme", "date", "machine", "torch", "python"),
    [
        ("", "2021-04-01", A5000, "1.8.1", "3.8"),
        ("", "2018-06-01", A5000, "1.7.1", "3.6"),
        ("", "2021-04-01", RTX_4090, "1.13.0", "3.8"),
        ("Tested with Python 3.7 and PyTorch 1.12.", "2021-04-01", RTX_4090, "1.12.1", "3.7"),
        ("Needs PyTorch >= 1.7.", "2023-06-01", RTX_4090, "2.0.1", "3.10"),
        ("Needs PyTorch 0.4.1 and Python 3.6.", "2021-04-01", RTX_4090, "1.13.0", "3.7"),
    ],
)
def test_stack_follows_the_documents_and_then_the_date(new_user, readme, date, machine, torch, python):
    user = new_user()
    lay_out(user, {"train.py": "import torch\n", "README.md": f"## Requirements\n{readme}\n"})
    commit(user, date)
    stack = user.json("resolve", "--stack", *machine)["stack"]
    assert (stack["torch"][:4], stack["python"]) == (torch[:4], python)
    assert readme.endswith("1.12.") or stack["torch"] == torch


def test_used_names_bound_versions_both_ways_and_yield_to_pins(user, index):
    for version, date in (("1.19.5", "2021-01-05"), ("1.23.5", "2022-11-20"), ("1.26.4", "2024-02-05")):
        index.wheel("numpy", version, date)
    lay_out(user, {"train.py": "import numpy as np\ndef f():\n    return np.float(1)\n"})
    assert picks(user) == {"numpy": "1.23.5"}
    lay_out(user, {"requirements.txt": "numpy==1.26.4\n"})
    assert picks(user) == {"numpy": "1.26.4"}
    lay_out(user, {"requirements.txt": "numpy\n", "train.py": "import numpy.typing\n"})
    assert picks(user, "--era", "2021-01-10") == {"numpy": "1.23.5"}


def test_known_bounds_hold_unless_a_pin_or_the_index_rules_them_out(user, index):
    index.wheel("tensorboardx", "1.2", "2018-04-01", ["protobuf"])
    index.wheel("protobuf", "4.25.0", "2023-11-01")
    assert picks(user, "tensorboardX")["protobuf"] == "4.25.0"
    index.wheel("protobuf", "3.20.3", "2022-09-01")
    assert picks(user, "tensorboardX", "--refresh")["protobuf"] == "3.20.3"
    assert picks(user, "tensorboardX", "protobuf>=4")["protobuf"] == "4.25.0"


@pytest.fixture
def torches(index):
    index.torch("1.1.0", 70)
    index.torch("1.9.0+cu111", 70, 86)
    index.torch("1.13.1", 70, 86)


def test_pins_move_by_themselves_until_the_user_changes_them(user, torches):
    lay_out(user, {"requirements.txt": "torch==1.1.0\ntqdm==2.5\nyacs==2.0\n", "train.py": "import torch\n"})
    assert user.cause("install", "-r", "requirements.txt", *A5000, status=1)["code"] == "arch-unsupported"
    result = user.json("install", *A5000)
    assert moves(result) == {"torch==1.1.0": "torch==1.9.0", "tqdm==2.5": "tqdm==3.0"}
    assert all(pin["reason"] for pin in result["moved"])
    user.write("train.py", "import torch\nprint(1)\n")
    assert not user.json("install", *A5000)["changed"]

    user.write("requirements.txt", "torch==1.1.0\ntqdm==2.5\nyacs==4.5\n")
    assert "yacs==4.5 to yacs==5.0" in user.cause("install", *A5000, status=1)["advice"]
    assert versions(user.json("install", "--relax", *A5000))["yacs"] == "5.0"
    user.write("train.py", "import torch\n")
    assert not user.json("install", *A5000)["changed"]


@pytest.mark.parametrize("machine", [A5000, RTX_4090])
@pytest.mark.parametrize("scope", [(), ("--stack",)])
def test_a_refusals_advice_is_what_relax_does(user, torches, machine, scope):
    command = ("resolve", "torch==1.1.0", *machine, *scope)
    (moved,) = moves(user.json(*command, "--relax")).values()
    assert user.cause(*command, status=1)["fix"] == f"envd install {moved}"


def test_what_is_typed_stays_and_is_not_held_to_the_era(user):
    lay_out(user, {"requirements.txt": "yacs==2.0\n", "train.py": "import tqdm\n"})
    commit(user, "2020-09-01")
    assert versions(user.json("install", "--cpu")) == {"tqdm": "3.0", "yacs": "2.0"}
    user.json("install", "einops", "yacs==5.0", "--cpu")
    user.write("train.py", "import termcolor\n")
    assert versions(user.json("install", "--cpu")) == {"einops": "6.0", "yacs": "5.0", "termcolor": "3.0"}
    user.write("requirements.txt", "yacs==1.0\n")
    assert versions(user.json("install", "--cpu"))["yacs"] == "1.0"
    assert versions(user.json("install", "--upgrade", "termcolor", "--cpu"))["termcolor"] == "6.0"


def test_the_lock_keeps_the_era_and_the_extras_in_another_clone(user, new_user, own_mirror):
    pyproject = '[project]\nname = "a"\nversion = "1"\ndependencies = ["tqdm"]\n'
    pyproject += '[project.optional-dependencies]\nmore = ["yacs"]\n[tool.uv]\npackage = false\n'
    lay_out(user, {"pyproject.toml": pyproject})
    user.json("install", "--cpu", "--extra", "more", "--era", "2019-07-01")
    other = new_user(own_mirror, ENVD_CONDA_CHANNEL="none")
    for name in ("pyproject.toml", "envd.lock"):
        shutil.copy(user.cwd / name, other.cwd)
    other.write("train.py", "import einops\n")
    assert versions(other.json("install", "--cpu")) == {"tqdm": "2.0", "yacs": "2.0", "einops": "2.0"}


def test_a_package_that_nothing_supplies_matters_only_if_the_code_needs_it(user):
    lay_out(user, {"requirements.txt": "tqdm\nlab-tools==1.0\n", "train.py": "import tqdm\n"})
    result = user.json("resolve", "--cpu")
    assert [gap["name"] for gap in result["project"]["doubts"]] == ["lab-tools"]
    user.write("train.py", "import tqdm\nimport lab_tools\n")
    assert missing(user.json("resolve", "--cpu", status=1)) == {"lab-tools": "train.py:2"}


def test_an_import_is_never_taken_for_the_indexs_namesake(user, index, own_mirror):
    index.yearly("lab-secrets")
    lay_out(user, {"train.py": "import tqdm\nimport lab_secrets\n"})
    result = user.json("install", "--cpu", status=1)
    assert versions(result) == {"tqdm": "6.0"}
    assert missing(result) == {"lab_secrets": "train.py:2"}


def test_a_home_with_projects_below_it_is_no_project(user):
    lay_out(user, {"old/requirements.txt": "tqdm\n", "old/train.py": "import yacs\n"})
    assert "project" not in user.json("resolve", "--stack", *A5000)
    git(user.cwd, "init")
    assert "project" in user.json("resolve", "--stack", *A5000)


@pytest.mark.parametrize("arguments", [(), ("-r", "requirements.txt")])
def test_mistaken_and_foreign_names(user, index, arguments):
    index.yearly("scikit-learn", module="sklearn")
    index.yearly("sklearn")
    lay_out(user, {"requirements.txt": "sklearn==0.0\npywin32==302\nmkl-service==2.4.0\n"})
    result = user.json("resolve", "--cpu", *arguments)
    assert versions(result) == {"scikit-learn": "6.0"}
    assert {"name-mended", "not-for-here"} <= {warning["code"] for warning in result["warnings"]}


@pytest.mark.parametrize("arguments", [(), ("-r", "requirements.txt", "--relax")])
def test_a_namesake_is_never_taken(user, index, arguments):
    index.yearly("clip")
    lay_out(user, {"requirements.txt": "clip==1.0\ntqdm\n"})
    result = user.json("resolve", "--cpu", *arguments, status=None)
    assert not result["ok"] and "clip" in result["causes"][0]["message"]
    assert "clip" not in [package["name"] for package in result.get("packages", ())]
    assert not [request for request in index.mirror.requests if "/pypi/clip" in request["path"]]


@pytest.mark.parametrize("arguments", [(), ("-r", "requirements.txt")])
def test_of_two_packages_with_the_same_files_the_pinned_one_is_installed(user, index, arguments):
    for name in ("opencv-python", "opencv-python-headless"):
        for version in ("4.9.0.80", "4.10.0.84"):
            index.wheel(name, version, "2024-01-01", module="cv2", code=f"NAME = '{name}'")
    index.wheel("albumentations", "1.0", "2021-06-01", ["opencv-python-headless>=4.1"])
    text = "opencv-python==4.9.0.80\nopencv-python-headless>=4.9.0\nalbumentations\n"
    lay_out(user, {"requirements.txt": text})
    result = user.json("install", "--cpu", *arguments)
    assert "same-files" in [warning["code"] for warning in result["warnings"]]
    assert user.python("import cv2; print(cv2.NAME, cv2.VERSION)") == "opencv-python 4.9.0.80"
    assert "opencv-python-headless" not in versions(result)


def test_an_index_that_is_out_of_reach_leaves_nothing_out(new_user):
    user = new_user(ENVD_CONDA_CHANNEL="none")
    lay_out(user, {"requirements.txt": "tqdm==2.0\n", "train.py": "import os\n"})
    assert "cannot be reached" in user.cause("install", "--cpu", status=3)["message"]


def test_a_locks_transitive_pins_do_not_steer_a_torch_that_has_to_move(user, index):
    for version in ("11.0", "12.0"):
        index.wheel("nvidia-cublas-cu11", version, "2022-01-01")
    index.torch("1.1.0", 70, requires=["nvidia-cublas-cu11==11.0"])
    index.torch("1.13.0", 86, requires=["nvidia-cublas-cu11==12.0"])
    index.torch("2.0.1", 86)
    lay_out(user, {"requirements.txt": "torch==1.1.0\nnvidia-cublas-cu11==11.0\n"})
    assert versions(user.json("resolve", *A5000)) == {"torch": "1.13.0", "nvidia-cublas-cu11": "12.0"}


def test_a_file_with_another_hash_than_the_lock_names_moves_no_pin(user, index):
    index.torch("1.13.1", 86)
    for pin in ("tqdm==2.0", "torch==1.13.1"):
        user.write("requirements.txt", f"{pin} --hash=sha256:{'0' * 64}\n")
        assert user.cause("resolve", *A5000, status=3)["code"] == "hash-mismatch"


@pytest.mark.parametrize("arguments", [(), ("-r", "requirements.txt")])
def test_a_known_bound_chooses_the_python(new_user, own_mirror, real_mirror, index, arguments):
    user = new_user(own_mirror, ENVD_CONDA_CHANNEL=f"{real_mirror.url}/conda")
    index.wheel("hydra-core", "1.0.7", "2021-07-07")
    user.write("requirements.txt", "hydra-core>=1.0.7,<1.1\n")
    packages = user.json("resolve", "--cpu", *arguments)["packages"]
    (python,) = [package["version"] for package in packages if package["name"] == "python"]
    assert int(python.split(".")[1]) < 11


@pytest.mark.parametrize(("extra", "variant"), [("cpu", "cpu"), ("cu124", "cu124")])
def test_an_extra_takes_the_build_that_its_index_names(new_user, shared, extra, variant):
    user = new_user()
    shutil.copy(shared / "inputs/uv-extras/pyproject.toml", user.cwd)
    assert user.json("resolve", "--stack", "--extra", extra, *RTX_4090)["stack"]["variant"] == variant


@pytest.mark.parametrize(
    ("machine", "options", "torch", "bridges"),
    [
        (RTX_4090, (), "1.13.0", ["torchvision-scale"]),
        (RTX_4090, ("--no-bridge", "torchvision-scale"), "1.7.0", []),
        (A5000, (), "1.7.1", []),
    ],
)
def test_a_bridge_is_preferred_to_a_torch_with_a_defect(new_user, machine, options, torch, bridges):
    user = new_user()
    lay_out(user, {"train.py": "import torch, torchvision\ntorchvision.transforms.Scale(8)\n"})
    result = user.json("resolve", "--stack", "--era", "2018-06-01", *machine, *options)
    assert (result["stack"]["torch"], [bridge["name"] for bridge in result["bridges"]]) == (torch, bridges)


def test_the_reason_for_a_move_names_the_obstacle_however_many_pins_take_part(user, index):
    index.wheel("timm", "1.0", "2020-01-01", ["einops==1.0"])
    index.wheel("timm", "2.0", "2020-01-01", ["yacs==1.0"])
    index.wheel("timm", "3.0", "2020-01-01", ["tqdm==1.0"])
    user.write("requirements.txt", "timm\neinops==2.0\nyacs==2.0\ntqdm==2.0\n")
    (pin,) = user.json("resolve", "--cpu")["moved"]
    assert "timm 1.0 needs einops==1.0" in pin["reason"]


TOOL_WITH_SCRIPTS = {
    "pyproject.toml": '[project]\nname = "fold"\nversion = "1"\n'
    '[project.scripts]\nfold-db = "fold.db:main"\nfold = "fold.cli:main"\n',
    **dict.fromkeys(["fold/__init__.py", "fold/db.py", "fold/cli.py"], ""),
    "fit.py": "import tqdm\n",
    "app.py": "import gradio\n",
}


@pytest.mark.parametrize(
    ("commands", "first", "file"),
    [
        ("fold predict x.fasta\npython fit.py", "fold", "fold/cli.py"),
        ("python fit.py\nfold predict x.fasta", "python fit.py", "fit.py"),
        ("", "fold-db", "fold/db.py"),
        ("python app.py\npython fit.py", "python app.py", "app.py"),
        ("python fit.py\npython app.py", "python fit.py", "fit.py"),
    ],
)
def test_the_readmes_first_command_leads_the_main_code(user, commands, first, file):
    lay_out(user, {**TOOL_WITH_SCRIPTS, "README.md": f"# Usage\n```sh\n{commands}\n```\n"})
    project = user.json("resolve", "--stack", "--cpu")["project"]
    assert (project["command"], project["entry_points"][0]) == (f"envd run {first}", file)
    assert ("app.py" in project["entry_points"]) == (file == "app.py")


@pytest.mark.unsanitized
def test_memory_does_not_grow_with_the_number_of_pins_that_move(user, index, torches):
    def peak(count):
        user.write("requirements.txt", "torch\n" + "".join(f"lab{n}==1.0\n" for n in range(count)))
        process = user.start(user.binary, "resolve", "--json", "--no-daemon", *A5000)
        assert len(json.loads(process.stdout.read())["moved"]) == count
        return os.wait4(process.pid, 0)[2].ru_maxrss

    for number in range(60):
        index.wheel(f"lab{number}", "2.0", "2020-01-01")
    assert peak(60) < 1.5 * peak(1)


@pytest.mark.parametrize(
    ("code", "taken"),
    [
        ('assert timm.__version__ == "2.0"', "2.0"),
        ('assert timm.__version__.startswith("3."), "too new"', "3.0"),
        ('assert parse(timm.__version__) >= parse("2") and timm.__version__ < "5"', "4.0"),
        ('if timm.__version__ != "1.0":\n    raise ImportError', "1.0"),
        ('if not LooseVersion(timm.__version__) <= "2.0":\n    raise ImportError', "2.0"),
        ('if timm.__version__ != "1.0":\n    print("untested")', "6.0"),
        ('assert timm.__version__ == "2.0" or timm.__version__ == "3.0" or True', "6.0"),
        ('assert timm.__version__ == "not a version"', "6.0"),
    ],
)
def test_code_that_ends_with_another_version_bounds_its_package(user, index, code, taken):
    index.yearly("timm")
    user.write("train.py", f"import timm\n{code}\n")
    assert versions(user.json("resolve", "--cpu", "--era", "none")) == {"timm": taken}


def test_a_pin_in_prose_is_preferred_for_what_the_code_imports(user, index):
    index.yearly("timm")
    index.yearly("einops")
    readme = "# Notes\n\nThis is based on [`timm==2.0`](x.html), and was compared with einops==1.0.\n"
    lay_out(user, {"README.md": readme, "train.py": "import timm\n"})
    assert versions(user.json("resolve", "--cpu", "--era", "none")) == {"timm": "2.0"}


def test_a_readmes_conda_name_from_another_channel_counts_if_the_matrix_translates_it(user, index):
    index.yearly("torch-geometric")
    readme = "# Install\n```sh\nconda install pyg=3.0 -c pyg\n```\n"
    lay_out(user, {"README.md": readme, "train.py": "import torch_geometric\n"})
    assert picks(user) == {"torch-geometric": "3.0"}


def test_a_removed_name_does_not_cost_the_package_that_a_function_imports(new_user):
    user = new_user()
    script = "import torch\ndef load():\n    from torchvision import transforms\n    transforms.Scale(8)\n"
    lay_out(user, {"train.py": script})
    result = user.json("resolve", "--stack", "--gpu", "RTX 5090", "--driver", "580.95")
    assert "torchvision" in versions(result) and not result["project"]["doubts"]
    assert [bridge["name"] for bridge in result["bridges"]] == ["torchvision-scale"]


@pytest.mark.parametrize("file", ["lab-1.tar.gz", "lab-1-py3-none-any.whl"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_dead_link_costs_only_its_own_package(user, own_mirror, host, file):
    link = f"{own_mirror.url.replace('127.0.0.1', host)}/archive/{file}"
    lay_out(user, {"requirements.txt": f"tqdm\nlab @ {link}\n", "train.py": "import tqdm\n"})
    result = user.json("install", "--cpu")
    assert versions(result) == {"tqdm": "6.0"}
    assert [gap["name"] for gap in result["project"]["doubts"]] == ["lab"]
    user.write("train.py", "import tqdm, lab\n")
    assert missing(user.json("install", "--cpu", status=1)) == {"lab": "train.py:1"}


def test_a_repository_out_of_reach_is_named_whatever_ends_its_address(user, own_mirror):
    link = f"git+{own_mirror.url}/git/lab/kernels/#subdirectory=bindings/torch"
    lay_out(user, {"requirements.txt": f"tqdm\n{link}\n", "train.py": "import tqdm\n"})
    assert [gap["name"] for gap in user.json("install", "--cpu")["project"]["doubts"]] == ["kernels"]


def test_a_link_that_dies_once_it_is_locked_costs_nothing(user, own_mirror):
    wheel = make_wheel(own_mirror.root / "archive", "lab", "1")
    user.write("requirements.txt", f"lab @ {own_mirror.url}/archive/{wheel.name}\n")
    user("install", "--cpu")
    wheel.unlink()
    user.write("train.py", "import tqdm\n")
    assert versions(user.json("install", "--cpu")) == {"lab": "1", "tqdm": "6.0"}


def test_a_dead_link_to_a_wheel_of_torch_stands_for_its_version(user, own_mirror, torches):
    user.write("requirements.txt", f"{own_mirror.url}/gone/torch-1.13.1-cp36-cp36m-linux_x86_64.whl\n")
    result = user.json("resolve", *A5000)
    assert versions(result) == {"torch": "1.13.1"}
    assert "name-mended" in [warning["code"] for warning in result["warnings"]]


def test_a_pin_is_left_out_only_for_what_stops_its_other_versions_too(user, index):
    index.wheel("timm", "2.0", "2020-01-01", ["gone"])
    lay_out(user, {"requirements.txt": "timm==1.0\ntqdm==2.5\n", "train.py": "import tqdm\n"})
    result = user.json("resolve", "--cpu")
    assert versions(result) == {"tqdm": "3.0"}
    (doubt,) = result["project"]["doubts"]
    assert "timm 2.0 needs gone" in doubt["advice"]


def test_the_instructions_choose_the_extras_unless_the_user_does(user):
    pyproject = '[project]\nname = "a"\nversion = "1"\n[project.optional-dependencies]\n'
    pyproject += 'cuda = ["yacs"]\ntrain = ["tqdm"]\ndev = ["einops"]\nweb = ["termcolor"]\n'
    readme = "# Install\n```sh\npip install -e .[cuda,train,dev,gone]\npip install -e .[web]\n```\n"
    lay_out(user, {"pyproject.toml": pyproject, "README.md": readme})
    assert set(picks(user)) == {"tqdm"}
    assert set(picks(user, "--extra", "web")) == {"termcolor"}
    assert "taking the extras cuda and train" in user("install", *RTX_4090).stdout
    assert set(versions(user.json("install", "--refresh", *RTX_4090))) == {"tqdm", "yacs"}


def test_the_reason_for_leaving_a_package_out_is_about_that_package(user, index):
    for number, name in enumerate(("einops", "yacs", "tqdm"), 1):
        index.wheel("timm", f"{number}.0", "2020-01-01", [f"{name}==9.{number}"])
        index.wheel(name, f"9.{number}", "2020-01-01", [f"gone{number}"])
    lay_out(user, {"train.py": "import termcolor\ndef later():\n    import timm\n"})
    (doubt,) = user.json("resolve", "--cpu")["project"]["doubts"]
    assert [sentence.split()[0] for sentence in doubt["advice"].split(". ")] == ["timm"] * 3


@pytest.mark.parametrize(("name", "torch"), [("load_state_dict_from_url", "1.13."), ("other", "1.7.")])
def test_a_bridged_module_spares_the_defect_only_with_the_names_that_it_has(new_user, name, torch):
    user = new_user()
    lay_out(user, {"train.py": f"import torch\nfrom torchvision.models.utils import {name}\n"})
    assert user.json("resolve", "--stack", "--era", "2019-12-01", *RTX_4090)["stack"]["torch"].startswith(
        torch
    )


def test_the_reason_for_a_moved_python_is_the_package_that_lacks_it(new_user):
    user = new_user()
    lay_out(user, {"requirements.txt": "torch==2.0.1\ntorchvision\n", ".python-version": "3.6\n"})
    (move,) = user.json("resolve", "--stack", *RTX_4090)["moved"]
    assert (move["from"], move["reason"]) == ("Python 3.6", "torch 2.0.1 has nothing for Python 3.6.")
