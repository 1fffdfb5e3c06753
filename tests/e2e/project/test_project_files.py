"""Projects as they are: each kind of file, as people write and save it."""

import codecs
import hashlib
import json
import textwrap

import pytest

from support.user import A5000, make_wheel, versions

V100 = ("--gpu", "V100", "--driver", "470.82")
RELEASES = ("0.1.0", "0.1.5", "0.2.0", "1.0.0", "1.2.0", "1.2.9", "1.3.0", "2.0.0")


@pytest.fixture
def user(new_user, own_mirror):
    for name in ("alpha", "beta", "gamma", "tqdm", "libpng", "pkg-resources"):
        for version in RELEASES:
            make_wheel(own_mirror.pypi, name, version)
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")


def write(user, name, text):
    return user.write(name, textwrap.dedent(text).lstrip("\n"))


def picks(user, *arguments):
    return versions(user.json("resolve", *arguments))


def warning(result, code):
    (message,) = [each["message"] for each in result["warnings"] if each["code"] == code]
    return message


SAMPLES = {
    "requirements.txt": "# COMMENT\nalpha<2  # COMMENT\ntqdm==1.2.0\n",
    "pyproject.toml": '# COMMENT\n[project]\ndependencies = [\n"alpha<2", # COMMENT\n"tqdm==1.2.0"]\n',
    "environment.yml": "# COMMENT\ndependencies:\n  - tqdm=1.2.0 # COMMENT\n  - pip:\n    - alpha<2\n",
    "pylock.toml": 'lock-version = "1.0" # COMMENT\n[[packages]]\nname = "alpha"\nversion = "1.3.0"\n'
    '[[packages]]\nname = "tqdm"\nversion = "1.2.0"\n',
}
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "marked": lambda text: codecs.BOM_UTF8 + text.encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "windows-1252": lambda text: text.replace("COMMENT", "café… “x”: y").encode("cp1252"),
    "shift-jis": lambda text: text.replace("COMMENT", "依存の表").encode("shift_jis"),
    "iso-2022": lambda text: text.replace("COMMENT", "依存").encode("iso2022_jp"),
    "case": lambda text: text.replace("alpha", "Alpha").replace("tqdm", "TQDM").encode(),
    "spaces": lambda text: text.replace("<2", " < 2").replace("\n", " \n\n").replace(" ", "\xa0").encode(),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_every_kind_by_name_or_content_however_it_was_saved(user, name):
    expected = {"alpha": "1.3.0", "tqdm": "1.2.0"}
    for way, save in SAVED_AS.items():
        (user.cwd / "saved").write_bytes(save(SAMPLES[name]))
        assert picks(user, "-r", "saved") == expected, way
    user.write(name, SAMPLES[name])
    assert picks(user) == expected
    assert f"Read {name}." in user("resolve").stdout


@pytest.mark.parametrize("option", ["-r", "-c"])
def test_utf_16_with_no_mark_is_refused_by_name(user, option):
    (user.cwd / "saved").write_bytes("alpha<2\n".encode("utf-16-be"))
    done = user("resolve", "tqdm", option, "saved", status=2)
    assert "saved" in done.stderr and "NUL bytes" in done.stderr


def test_extras_and_groups(user):
    write(
        user,
        "pyproject.toml",
        """
        [project]
        name = "My_App"
        dependencies = ["alpha<1"]
        [project.optional-dependencies]
        Fast_IO = ["beta<2"]
        windows = ["gamma; python_version > '3'"]
        all = ["my-app[fast-io,all]", "my-app[windows]; os_name == 'nt'"]
        [dependency-groups]
        test = ["gamma==1.0.0"]
        dev = [{include-group = "Test"}, "tqdm"]
        loop = [{include-group = "loop"}]
        """,
    )
    assert picks(user) == {"alpha": "0.2.0"}
    assert picks(user, "--extra", "all") == {"alpha": "0.2.0", "beta": "1.3.0"}
    assert picks(user, "--group", "dev") == {"alpha": "0.2.0", "gamma": "1.0.0", "tqdm": "2.0.0"}
    assert user.cause("resolve", "--extra", "x", status=2)["advice"] == "It has fast-io, windows and all."
    assert "loop -> loop" in user.cause("resolve", "--group", "loop", status=2)["message"]


def test_dependencies_that_setuptools_reads_from_files(user):
    write(
        user,
        "app/pyproject.toml",
        """
        [project]
        dynamic = ["dependencies", "optional-dependencies"]
        [tool.setuptools.dynamic]
        dependencies = {file = ["base.in"]}
        optional-dependencies.more = {file = "more.in"}
        """,
    )
    user.write("app/base.in", "alpha==1.0.0\n")
    user.write("app/more.in", "beta==1.2.0\n")
    assert picks(user, "-r", "app/pyproject.toml", "--extra", "more") == {"alpha": "1.0.0", "beta": "1.2.0"}


def test_requires_python_limits_the_interpreter(user):
    user.write("pyproject.toml", '[project]\nrequires-python = ">=3.7,<3.10"\ndependencies = ["torch"]\n')
    stack = ("resolve", "--stack", "--conda-channel", "http://127.0.0.1/unused", *A5000)
    assert user.json(*stack)["stack"]["python"] == "3.9"
    cause = user.cause(*stack, "--python", "3.11", status=1)
    assert cause["code"] == "python-unsupported"
    assert cause["message"] == "the project needs Python>=3.7,<3.10, which rules out Python 3.11"


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ('"^1.2"', "1.3.0"),
        ('"^0.1.0"', "0.1.5"),
        ('"^0"', "0.2.0"),
        ('"~1.2"', "1.2.9"),
        ('"~1"', "1.3.0"),
        ('"~=1.0"', "1.3.0"),
        ('"1.2"', "1.2.0"),
        ('"1.2.*"', "1.2.9"),
        ('">= 1.0 < 1.3"', "1.2.9"),
        ('"*"', "2.0.0"),
        ('[{version = "^2", python = "~2.7"}, {version = "^1", python = "~2.6 || ^3.6"}]', "1.3.0"),
        ('{version = "^1", platform = "darwin"}', None),
        ('{version = "^1", optional = true}', None),
    ],
)
def test_poetry_constraints(user, constraint, expected):
    text = f'[tool.poetry.dependencies]\npython = "^3.8"\nbeta = "*"\nalpha = {constraint}\n'
    user.write("pyproject.toml", text)
    assert picks(user).get("alpha") == expected


def test_poetry_extras_groups_and_paths(user):
    wheel = make_wheel(user.cwd / "app/wheels", "local", "7.0")
    write(
        user,
        "app/pyproject.toml",
        f"""
        [tool.poetry.dependencies]
        local = {{path = "wheels/{wheel.name}"}}
        alpha = {{version = "^0.1 || ^1", optional = true, source = "lab"}}
        [tool.poetry.extras]
        fast = ["Alpha"]
        [tool.poetry.group.dev.dependencies]
        beta = "~0.1"
        """,
    )
    result = user.json("resolve", "-r", "app/pyproject.toml", "--extra", "fast", "--group", "dev")
    assert versions(result) == {"local": "7.0", "alpha": "1.3.0", "beta": "0.1.5"}
    assert warning(result, "not-honoured").splitlines()[1:] == [
        "all but the last alternative of alpha ^0.1 || ^1",
        "Poetry's source 'lab' for alpha",
    ]


@pytest.mark.parametrize(
    ("specs", "host", "expected"),
    [
        ("python=3.8, pytorch=1.10, cudatoolkit=11.1.74", A5000, ("3.8", "1.10.2", "cu111")),
        ("python=3.7.11, 'pytorch::pytorch==1.11.0', cudatoolkit=10.2", V100, ("3.7", "1.11.0", "cu102")),
        (
            "python<=3.9, pytorch=1.13, cuda-version=12.4, pytorch-cuda=11.6",
            A5000,
            ("3.9", "1.13.1", "cu116"),
        ),
        ("python=3.9, pytorch=1.12.1=py3.9_cuda11.3_cudnn8.3.2_0", A5000, ("3.9", "1.12.1", "cu113")),
        ("python=3.9, pytorch=1.12.1, torchvision, cpuonly", A5000, ("3.9", "1.12.1", "cpu")),
        ("python=3.9, cudatoolkit=10.2, {pip: [torch==1.11.0+cu115]}", A5000, ("3.9", "1.11.0", "cu115")),
    ],
)
def test_conda_terms_choose_the_stack(new_user, specs, host, expected):
    user = new_user()
    user.write("environment.yml", f"channels: [pytorch, defaults]\ndependencies: [{specs}]\n")
    stack = user.json("resolve", "--stack", *host)["stack"]
    assert (stack["python"], stack["torch"], stack["variant"]) == expected


def test_a_cuda_that_cannot_run_is_refused(new_user):
    user = new_user()
    user.write("environment.yml", "dependencies: [pytorch=1.11, cudatoolkit=10.2]\n")
    message = user.cause("resolve", "-r", "environment.yml", "--stack", *A5000, status=1)["message"]
    assert "sm_86" in message
    assert "The project asks for CUDA 10.2" in message


def test_relax_moves_cuda_and_python_with_torch(new_user):
    user = new_user()
    for specs, expected in [
        ("python=3.7, pytorch=1.11, cudatoolkit=10.2", ("3.7", "1.11.0", "11.3")),
        ("python=3.6, pytorch=1.11", ("3.7", "1.11.0", "11.3")),
    ]:
        user.write("environment.yml", f"dependencies: [{specs}]\n")
        stack = user.json("resolve", "--stack", "--relax", *A5000)["stack"]
        assert (stack["python"], stack["torch"], stack["cuda"]) == expected


def test_a_conda_export_names_what_it_leaves_out(user, own_mirror):
    write(
        user,
        "env/lab.yaml",
        """
        name: lab
        channels: [bioconda, defaults]
        dependencies:
          - _libgcc_mutex=0.1=main
          - libpng=1.2.0=hbc83047_0
          - alpha=1.2.0=py39h06a4308_0
          - beta=1.0.0=pyhd3eb1b0_0
          - tqdm=1.2|1.0
          - samtools
          - pip:
              - beta==1.3.0
              - -r file:more.txt
        variables: {A: b}
        prefix: /home/someone/miniconda3/envs/lab
        """,
    )
    user.write("env/more.txt", "gamma==0.1.0\n")
    result = user.json("resolve", "-r", "env/lab.yaml")
    assert versions(result) == {"alpha": "1.2.0", "beta": "1.3.0", "gamma": "0.1.0", "tqdm": "2.0.0"}
    assert warning(result, "not-honoured").splitlines()[1:] == [
        "the channel bioconda",
        "beta=1.0.0=pyhd3eb1b0_0 (the pip list overrides it)",
        "the versions in 'tqdm=1.2|1.0'",
        "conda's own libraries, and the CUDA, BLAS and compilers that envd chooses itself: _libgcc_mutex",
        "names that conda-forge is not known to have (list Python packages under 'pip:'): libpng, samtools",
    ]
    assert not [each for each in own_mirror.requests if "libpng" in str(each) or "samtools" in str(each)]


def test_the_channel_tells_a_native_name(envd):
    envd.write("environment.yml", "dependencies: [python=3.9, six=1.16, openssl, bzip3]\n")
    result = envd.json("resolve")
    assert versions(result) == {"six": "1.16.0"}
    left_out = warning(result, "not-honoured").splitlines()[1:]
    assert [line.rpartition(": ")[2] for line in left_out] == ["openssl", "bzip3"]


def test_a_conda_name_of_another_channel_counts_if_the_matrix_knows_the_package(new_user):
    user = new_user()
    specs = "pytorch=1.13.1, pytorch3d=0.7.2, pytorch-metric-learning, pymunk=6.2, cmake, lab-tools"
    user.write("environment.yml", f"channels: [lab]\ndependencies: [{specs}]\n")
    needs = user.json("resolve", "--stack", *A5000)["project"]["needs"]
    assert {need["name"] for need in needs} == {"torch", "pytorch3d", "pytorch-metric-learning", "pymunk"}


def test_a_saved_conda_list(user):
    header = "# $ conda create --name <env> --file <this file>\n"
    user.write("requirements.txt", header + "alpha=1.2.0=pypi_0\nlibpng=1.2.0=h0_0\n")
    assert picks(user) == {"alpha": "1.2.0"}


def test_pip_freeze_output(user):
    write(
        user,
        "requirements.txt",
        """
        alpha @ file:///tmp/build/80754af9/alpha_1605306393948/work
        beta @ file:///C:/ci/beta_1605306393948/work/dist/beta-1.0.0-py3-none-any.whl
        gamma==1.0.0
        pkg_resources==0.0.0
        """,
    )
    result = user.json("resolve")
    assert versions(result) == {"alpha": "2.0.0", "beta": "2.0.0", "gamma": "1.0.0"}
    assert "alpha and beta" in warning(result, "frozen-build-path")
    assert "pkg_resources==0.0.0" in warning(result, "frozen-system-package")
    user.write("requirements.txt", "alpha @ file:///home/someone/work/alpha\n")
    assert "/home/someone/work/alpha" in user.cause("resolve", "-r", "requirements.txt", status=2)["message"]
    assert "/home/someone/work/alpha" in user.cause("resolve", status=1)["message"]


def test_pylock_markers_groups_archives_and_hashes(user, own_mirror):
    wheel = make_wheel(user.cwd / "wheels", "local", "7.0")
    alpha = own_mirror.pypi / "alpha-1.0.0-py3-none-any.whl"
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in (alpha, wheel)]
    text = f"""
        lock-version = "1.0"
        extras = ["fast"]
        default-groups = ["main"]
        [[packages]]
        name = "alpha"
        marker = "'main' in dependency_groups"
        wheels = [{{url = "{own_mirror.url}/{alpha.name}", hashes = {{sha256 = "{digests[0]}"}}}}]
        [[packages]]
        name = "beta"
        version = "1.2.0"
        marker = "'fast' in extras and sys_platform == 'linux'"
        [[packages]]
        name = "local"
        archive = {{path = "wheels/{wheel.name}", hashes = {{sha256 = "{digests[1]}"}}}}
        """
    write(user, "pylock.toml", text)
    assert picks(user) == {"alpha": "1.0.0", "local": "7.0"}
    assert picks(user, "--extra", "fast")["beta"] == "1.2.0"
    for digest in digests:
        write(user, "pylock.toml", text.replace(digest, "0" * 64))
        assert user.cause("resolve", status=None)["code"] == "hash-mismatch"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("requirements.txt", "# later\n", "nothing that envd can install in requirements.txt"),
        ("pyproject.toml", "[tool.black]\n", "nothing that envd can install in pyproject.toml"),
        ("pyproject.toml", '[project]\ndynamic = ["dependencies"]\n', "nothing that envd can install"),
        ("pyproject.toml", '[project]\ndependencies = "alpha"\n', "must be a list of strings"),
        ("pyproject.toml", '[tool.poetry.dependencies]\nalpha = "^x"\n', "alpha: '^x' is not a version"),
        ("setup.py", "", "nothing that envd can install in setup.py"),
        ("environment.yml", "dependencies: [samtools]\n", "nothing that envd can install"),
        ("environment.yml", "dependencies:\n\t- tqdm\n", "environment.yml:2: not valid YAML"),
        ("environment.yml", "dependencies:\n- tqdm\n  - six\n", "environment.yml:2: expected the items"),
        ("environment.yml", "dependencies: &a [*a]\n", "environment.yml:1: with its aliases written out"),
        ("pylock.toml", 'lock-version = "2.0"\n', 'not "2.0"'),
        ("pylock.toml", 'lock-version = "1.0"\nenvironments = ["os_name == \'nt\'"]\n', "not for Linux"),
    ],
)
def test_a_project_that_gives_nothing_is_no_request_for_torch(new_user, name, text, expected):
    user = new_user(ENVD_CONDA_CHANNEL="none")
    user.write(name, text)
    assert expected in user.cause("resolve", "--no-daemon", status=2)["message"]


def test_a_bad_line_for_pip_in_a_named_conda_file_is_an_error(user):
    user.write("environment.yml", "dependencies:\n- pip:\n  - a=1\n")
    assert "environment.yml:3: " in user.cause("resolve", "-r", "environment.yml", status=2)["message"]


def test_the_lock_keeps_the_projects_range(user):
    user.write("pyproject.toml", '[project]\nrequires-python = ">=3.7"\n')
    user.write("requirements.txt", "alpha\n")
    user("resolve", "-o", "envd.lock")
    request = json.loads((user.cwd / "envd.lock").read_text())["request"]
    del request["project"]
    assert request == {"python_range": ">=3.7", "requirements": ["alpha"]}
