"""Native packages from the conda channel: typed, in files, and known to be needed. Also `variables:`."""

import json
import shutil

import pytest

from support.conda_packages import make_conda
from support.tiny_packages import PLACEHOLDER, make_python
from support.user import make_sdist, make_wheel, versions

EXPORTED = "_libgcc_mutex=0.1=main, zlib=1.2.11=h7b6447c_3, openssl=1.1.1k=h27cfd23_0"
AWKWARD = "$HOME `touch ran` $(touch ran) 'a' \"b\" \\ {name}\nnext"


@pytest.fixture
def user(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "alpha", "1.0")
    for version in ("1.0", "2.0"):
        make_conda(own_mirror, "libcodec", version, files={"lib/libcodec.txt": version})
    for version in ("4.2.1", "4.2.3", "4.4.0", "6.1"):
        make_conda(own_mirror, "ffmpeg", version, ["libcodec >=2" if version == "6.1" else "libcodec <2"])
    make_conda(own_mirror, "old_tool", "1.0", ["libcodec <2"])
    for name in ("zlib", "openssl", "mkl", "gxx_linux-64", "cuda-nvcc"):
        make_conda(own_mirror, name, "1.0")
    make_conda(own_mirror, "pyish", "1.0", ["python >=3.9,<3.10"], build="py39h0_0")
    return new_user(own_mirror, ENVD_TORCH_INDEX="none")


def natives(result):
    return {p["name"]: p["version"] for p in result["packages"] if p["source"] == "conda-forge"}


def warnings(result, code):
    return "\n".join(each["message"] for each in result["warnings"] if each["code"] == code)


def run(user, *command):
    return user("run", *command).stdout.strip()


def add_need(user, **row):
    user("matrix", "import", user.write("../rows.json", json.dumps({"tables": {"native_needs": [row]}})))


def test_a_typed_package_from_install_to_removal(user):
    result = user.json("install", "alpha", "conda:ffmpeg<5")
    assert natives(result) == natives(user.json("list")) == {"ffmpeg": "4.4.0", "libcodec": "1.0"}
    assert run(user, "ffmpeg") == "ffmpeg 4.4.0"
    assert run(user, "python", "-c", "import alpha; print(alpha.VERSION)") == "1.0"
    for name in ("ffmpeg", "conda:ffmpeg"):
        assert user.json("why", name)["asked"] == ["conda:ffmpeg<5"]
    assert user.json("why", "libcodec")["needed_by"] == ["ffmpeg 4.4.0"]
    assert "were asked for, which are LEFT OUT: ffmpeg" in user("export", "--format", "requirements").stdout

    assert natives(user.json("install", "conda:FFmpeg"))["ffmpeg"] == "4.4.0"
    assert natives(user.json("install", "--upgrade", "conda:ffmpeg")) == {"ffmpeg": "6.1", "libcodec": "2.0"}
    assert run(user, "ffmpeg") == "ffmpeg 6.1"
    assert natives(user.json("remove", "conda:ffmpeg")) == {}
    assert not (user.cwd / ".venv/bin/ffmpeg").exists()
    user("rollback")
    assert natives(user.json("remove", "ffmpeg")) == {}


def test_a_native_package_alone_brings_no_torch_and_a_bundle_carries_it(user, new_user):
    assert versions(user.json("install", "conda:conda-forge::old_tool")) == {}
    user("bundle", "-o", "all.bundle")
    other = new_user()
    other("sync", "--offline", "--bundle", user.cwd / "all.bundle")
    assert run(other, "old_tool") == "old_tool 1.0"


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("conda:nosuch", 1, "conda-forge has no package named 'nosuch'"),
        ("conda:ffmpeg=9", 1, "You asked for conda:ffmpeg=9, but"),
        ("conda:ffmpeg>>1", 2, "not a conda match spec"),
        ("conda:", 2, "not a conda match spec"),
        ("conda:bioconda::samtools", 2, "only from conda-forge"),
        ("conda:numpy", 2, "Ask for 'numpy'"),
        ("conda:pytorch", 2, "Ask for 'torch'"),
        ("conda:pyish", 2, "is a Python package"),
        ("conda:python=3.9", 2, "--python"),
        ("conda:__glibc", 2, "is no package"),
    ],
)
def test_a_bad_spec_is_refused(user, text, status, words):
    assert words in user("install", text, status=status).stderr
    assert not (user.cwd / "envd.lock").exists()


def test_a_conflict_is_explained_and_relaxed(user):
    asked = ("resolve", "conda:ffmpeg=6", "conda:old_tool")
    refusal = user("resolve", *asked[1:], status=1).stderr
    assert "ffmpeg 6.1 needs libcodec >=2" in refusal
    assert "old_tool 1.0 needs libcodec <2" in refusal
    result = user.json(*asked, "--relax")
    assert "moved conda:ffmpeg=6 to conda:ffmpeg==4.4.0" in warnings(result, "pin-moved")


def test_requirements_and_constraints_files(user):
    user.write("requirements.txt", "alpha\nconda:ffmpeg >=4  # for videos\n")
    user.write("../limits.txt", "conda:ffmpeg<4.3\nconda:old_tool<1\n")
    assert natives(user.json("resolve"))["ffmpeg"] == "6.1"
    result = user.json("resolve", "-r", "requirements.txt", "-c", "../limits.txt")
    assert natives(result) == {"ffmpeg": "4.2.3", "libcodec": "1.0"}
    user.write("requirements.txt", "conda:numpy\n")
    assert "requirements.txt:1" in user("resolve", status=2).stderr


def test_a_program_that_needs_python_gets_the_channels(user, own_mirror):
    make_python(own_mirror)
    make_conda(own_mirror, "scripted", "1.0", ["python"])
    make_conda(own_mirror, "viewer", "1.0", ["scripted"])
    assert natives(user.json("resolve", "conda:viewer")).keys() == {"viewer", "scripted", "python"}
    assert not [each for each in own_mirror.requests if "simple/scripted" in each["path"]]
    refusal = user("resolve", "conda:viewer", "--python", "/usr/bin/python3", status=1).stderr
    assert "scripted 1.0 needs python" in refusal
    assert "Without --python" in refusal


@pytest.mark.parametrize("files", [(), ("-r", "environment.yml")])
@pytest.mark.parametrize(
    ("entries", "expected", "named"),
    [
        ("ffmpeg=4.2", {"ffmpeg": "4.2.3", "libcodec": "1.0"}, ""),
        ("ffmpeg 4.2.1 h0_0", {"ffmpeg": "4.2.1", "libcodec": "1.0"}, ""),
        ("'pytorch::ffmpeg=4.2.2=hf484d3e_0'", {"ffmpeg": "4.2.3", "libcodec": "1.0"}, ""),
        ("ffmpeg=6, old_tool", {"ffmpeg": "4.4.0", "libcodec": "1.0", "old_tool": "1.0"}, "conda:ffmpeg=6"),
        (f"{EXPORTED}, ffmpeg=6.0=h1_0, old_tool=1.0=h0_0", {"ffmpeg": "6.1", "libcodec": "2.0"}, "old_tool"),
        ("mkl, gxx_linux-64, cuda-nvcc, zlib", {}, "mkl, gxx_linux-64, cuda-nvcc, zlib"),
        ("samtools", {}, "samtools"),
    ],
)
def test_the_entries_of_a_conda_file(user, files, entries, expected, named):
    user.write("environment.yml", f"dependencies: [{entries}, {{pip: [alpha]}}]\n")
    result = user.json("resolve", *files)
    assert (natives(result), versions(result)) == (expected, {"alpha": "1.0"})
    said = warnings(result, "not-honoured") + warnings(result, "pin-moved")
    assert named in said if named else not said


def test_a_project_follows_its_file_and_keeps_what_was_typed(user, own_mirror):
    make_conda(own_mirror, "broken", "1.0", ["absent"])
    user.write("environment.yml", "dependencies:\n- ffmpeg=4.2\n- broken\n")
    result = user.json("install")
    assert run(user, "ffmpeg") == "ffmpeg 4.2.3"
    (doubt,) = result["project"]["doubts"]
    assert (doubt["name"], doubt["origin"]) == ("conda:broken", "environment.yml:3")
    assert "needs absent" in doubt["advice"]
    assert "environment.yml:2 asks for conda:ffmpeg=4.2" in user("why", "ffmpeg").stdout
    user("install", "conda:old_tool")
    user.write("environment.yml", "dependencies: [ffmpeg=4.4]\n")
    assert natives(user.json("install")) == {"ffmpeg": "4.4.0", "libcodec": "1.0", "old_tool": "1.0"}
    user.write("environment.yml", "dependencies: [{pip: [alpha]}]\n")
    assert natives(user.json("install")) == {"libcodec": "1.0", "old_tool": "1.0"}


def write_variables(user, variables):
    user.write("environment.yml", f"dependencies: [{{pip: [alpha]}}]\nvariables: {json.dumps(variables)}\n")


@pytest.mark.parametrize("files", [(), ("-r", "environment.yml")])
def test_variables_stay_text_and_follow_the_file(user, files):
    refused = ["PATH", "PROMPT_COMMAND", "ENVD_SANDBOX", "A;touch ran"]
    write_variables(user, {"TEXT": AWKWARD, "COUNT": 4, **dict.fromkeys(refused, "off")})
    said = warnings(user.json("install", *files), "not-honoured")
    assert all(f"the variable {name} (" in said for name in refused)
    shutil.rmtree(user.cwd / ".venv")
    user("sync")
    assert run(user, "printenv", "TEXT", "COUNT") == f"{AWKWARD}\n4"
    user.env["COUNT"] = "9"
    for shell, script in [("sh", ". .venv/bin/activate"), ("fish", "source .venv/bin/activate.fish")]:
        shown = user.execute(shell, "-c", f"{script}; printenv TEXT COUNT; deactivate; printenv COUNT").stdout
        assert shown == f"{AWKWARD}\n4\n9\n"
    assert not (user.cwd / "ran").exists()
    assert "activation sets: TEXT, COUNT" in user("export", "--format", "requirements").stdout
    write_variables(user, {})
    user("install", *files)
    user("run", "printenv", "TEXT", status=1)


def test_a_lock_with_a_bad_variable_is_refused(user):
    user("install", "alpha")
    lock = json.loads((user.cwd / "envd.lock").read_text())
    lock["request"]["variables"] = ["A;B=1"]
    user.write("envd.lock", json.dumps(lock))
    assert "cannot set the variable 'A;B'" in user("sync", status=2).stderr


def test_a_packages_variables_are_read_and_never_run(user, own_mirror):
    script = """touch ran
export TOOL_HOME="${CONDA_PREFIX}/share/tool"  # its data
export TOOL_COMPUTED=$(uname)
if [ "${CONDA_BUILD:-}" = "1" ]; then
export TOOL_BUILDING=1
fi
export TOOL_MODE='from the package'
"""
    settings = json.dumps({"TOOL_DATA": f"{PLACEHOLDER}/data"})
    files = {"etc/conda/activate.d/tool.sh": script, "etc/conda/env_vars.d/tool.json": settings}
    make_conda(own_mirror, "tool", "1.0", files=files)
    user.write("environment.yml", "dependencies: [tool]\nvariables: {TOOL_MODE: mine}\n")
    prefix = user.cwd / ".venv"
    expected = {f"TOOL_HOME={prefix}/share/tool", f"TOOL_DATA={prefix}/data", "TOOL_MODE=mine"}
    user("install")
    assert {line for line in run(user, "env").splitlines() if line.startswith("TOOL_")} == expected
    assert not list(user.cwd.rglob("ran"))
    shutil.rmtree(user.home / "envd/store")
    assert not user.json("sync", "--offline")["changed"]


def test_a_known_need_is_supplied_only_where_it_is_lacking(user, new_user, own_mirror):
    equipped = new_user(own_mirror)
    equipped.write("../tools/old_tool", "").chmod(0o755)
    equipped.env["PATH"] += f":{equipped.cwd.parent}/tools"
    for each in (user, equipped):
        add_need(each, package="alpha", program="old_tool", suppliers=["old_tool"])
    assert natives(equipped.json("resolve", "alpha")) == {}
    user("install", "alpha")
    assert run(user, "old_tool") == "old_tool 1.0"
    assert user.json("why", "old_tool")["needed_by"] == ["alpha 1.0"]
    shutil.copy(user.cwd / "envd.lock", equipped.cwd)
    assert "old_tool" in natives(equipped.json("install", "alpha"))
    user.env["PATH"] += f":{user.cwd}/.venv/bin"
    assert "old_tool" in natives(user.json("install", "--upgrade"))
    assert natives(user.json("remove", "alpha")) == {}


def test_a_known_need_may_limit_its_suppliers_versions(user):
    add_need(user, package="alpha", program="ffmpeg4", suppliers=["ffmpeg"], supplier_versions=">=4,<5")
    assert natives(user.json("resolve", "alpha"))["ffmpeg"] == "4.4.0"


def test_a_known_need_that_cannot_be_met_is_a_warning(user):
    add_need(user, package="alpha", program="old_tool", suppliers=["old_tool"])
    for arguments in [("conda:ffmpeg=6",), ("--conda-channel", "none")]:
        result = user.json("resolve", "alpha", *arguments)
        assert "old_tool" not in natives(result)
        assert "alpha uses the program old_tool" in warnings(result, "native-missing")


def test_a_needed_library_comes_with_a_python_of_the_same_minor(user, own_mirror):
    make_wheel(own_mirror.pypi, "beta", "1.0", ["alpha"])
    minor = user.execute("python3", "-c", "import sys; print(sys.version_info.minor)").stdout.strip()
    for version in (f"3.{minor}.1", f"3.{int(minor) + 1}.1"):
        make_conda(own_mirror, "python", version, build="0_cpython")
    add_need(user, package="beta", library="libc.so.6", suppliers=["zlib"])
    add_need(user, package="alpha", library="libcodec.so.77", suppliers=["libcodec"], only_if_asked=True)
    assert natives(user.json("resolve", "beta", "conda:zlib")) == {"zlib": "1.0"}
    assert natives(user.json("resolve", "alpha", "beta")) == {"libcodec": "2.0", "python": f"3.{minor}.1"}


def test_a_setup_script_that_runs_cmake_gets_it_where_the_machine_has_none(user, own_mirror):
    backend = "def get_requires_for_build_wheel(config_settings=None):\n    return []\n"
    files = {
        "setup.py": "import subprocess\nsubprocess.check_call(['cmake', '.'])\n",
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": backend,
    }
    make_sdist(own_mirror.pypi, "built", "1.0", files=files)
    for version in ("3.31", "4.1"):
        make_wheel(own_mirror.pypi, "cmake", version)

    def tools():
        user("resolve", "built", "-o", "out.lock")
        (built,) = [p for p in json.loads((user.cwd / "out.lock").read_text())["packages"] if "build" in p]
        return {tool["name"]: tool["version"] for tool in built["build"].get("requires", [])}

    assert tools() == {"cmake": "3.31"}
    user.write("../home/usr/bin/cmake", "")
    assert tools() == {}
