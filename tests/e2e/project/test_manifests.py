"""Which of a project's manifests are read, and what they ask for."""

import pytest

from support.manifests_driver import Project, origins, texts

CONDA = "dependencies: [numpy]\n"
INDEX = "http://127.0.0.1:9"


@pytest.fixture
def project(build_dir, tmp_path):
    return Project(build_dir, tmp_path / "tinynet")


@pytest.mark.parametrize(
    ("names", "arguments", "read", "passed"),
    [
        ("requirements.txt environment.yml", "", "requirements.txt environment.yml", {}),
        ("requirements.txt environment.yml", "environment.yml", "environment.yml requirements.txt", {}),
        ("docker/environment.yml", "", "docker/environment.yml", {}),
        (
            "envs/tinynet.yaml envs/robot.yaml",
            "",
            "envs/tinynet.yaml",
            {"envs/robot.yaml": "a variant (robot)"},
        ),
        (
            "envs/sim.yaml envs/robot.yaml",
            "./envs/robot.yaml",
            "envs/robot.yaml",
            {"envs/sim.yaml": "a variant (sim)"},
        ),
        (
            "conda_env.yaml conda_env_macos.yaml",
            "conda_env_macos.yaml",
            "conda_env.yaml",
            {"conda_env_macos.yaml": "for macOS"},
        ),
        ("environment-dev.yml", "", "environment-dev.yml", {}),
        ("requirements-dev.txt", "", "", {"requirements-dev.txt": "for development"}),
        (
            "requirements/base.txt requirements/tests.txt requirements/rocm.txt docs/requirements.txt",
            "",
            "requirements/base.txt",
            {
                "requirements/tests.txt": "for the tests",
                "requirements/rocm.txt": "for other hardware",
                "docs/requirements.txt": "for the docs",
            },
        ),
        ("env-cpu.yml env-gpu.yml", "", "env-gpu.yml", {"env-cpu.yml": "for machines with no GPU"}),
        ("env-cpu.yml env-gpu.yml", "cpu", "env-cpu.yml", {"env-gpu.yml": "for machines with a GPU"}),
        ("env-gpu.yml", "cpu", "env-gpu.yml", {}),
        (
            "requirements.txt requirements-cu118.txt requirements-cuda12.1.txt",
            "",
            "requirements-cuda12.1.txt requirements.txt",
            {"requirements-cu118.txt": "an alternative to requirements-cuda12.1.txt"},
        ),
        (
            "requirements.txt docker/requirements.txt",
            "",
            "requirements.txt",
            {"docker/requirements.txt": "an alternative to requirements.txt"},
        ),
        (
            "requirements.txt examples/a/requirements.txt",
            "examples/a/requirements.txt",
            "requirements.txt",
            {"examples/a/requirements.txt": "only for examples/a"},
        ),
        ("code/requirements.txt code/a.py code/b.py plot.py", "", "code/requirements.txt", {}),
        (
            "one/requirements.txt one/a.py two/requirements.txt two/a.py",
            "",
            "",
            {"one/requirements.txt": "only for one", "two/requirements.txt": "only for two"},
        ),
        (
            "one/requirements.txt one/a.py two/requirements.txt two/a.py",
            "two/requirements.txt",
            "two/requirements.txt",
            {"one/requirements.txt": "only for one"},
        ),
    ],
)
def test_alternatives_are_chosen_and_the_rest_listed(project, names, arguments, read, passed):
    project.write({name: CONDA if name.endswith("ml") else "numpy\n" for name in names.split()})
    answer = project.read(*arguments.split())
    assert (answer["read"], answer["passed"]) == (read.split(), passed)


def test_what_only_looks_like_a_manifest(project):
    files = {
        "env.yaml": "name: walker\nsteps: [\n",
        "envs.txt": "Hopper-v2\nWalker2d-v2\n",
        "MANIFEST.in": "include README.md\n",
        "setup.cfg": "[flake8]\nnot an entry\n",
        "pyproject.toml": "[tool.black]\n",
        ".python-version": "my-venv\n",
    }
    answer = project.write(files).read()
    assert (answer["needs"], answer["passed"], answer["unmet"]) == ([], {}, [])


def test_every_need_has_its_line(project):
    files = {
        "pyproject.toml": '[project]\n\nrequires-python = ">=3.8"\ndependencies = [\n"one",\n\n"two"]\n',
        "setup.cfg": "[options]\ninstall_requires =\n  # a\n  three>1 # b\n\n  four; os_name == 'posix'\n",
        "environment.yml": "dependencies:\n- five\n- pip:\n  - six\n",
        "Pipfile": '[requires]\npython_version = "3.9"\n[packages]\nseven = {version=">1", extras=["x"]}\n',
        "constraints.txt": "# why\neight<2\n",
        ".python-version": "# pyenv\n3.10.4\n",
    }
    assert origins(project.write(files).read()) == {
        ">=3.8": "pyproject.toml:3",
        "one": "pyproject.toml:5",
        "two": "pyproject.toml:7",
        "three>1": "setup.cfg:4",
        "four; os_name == 'posix'": "setup.cfg:6",
        "five": "environment.yml:2",
        "six": "environment.yml:4",
        "3.9": "Pipfile:2",
        "seven[x]>1": "Pipfile:4",
        "eight<2": "constraints.txt:2",
        "3.10": ".python-version:2",
    }


def test_included_files_are_not_passed_and_optional_ones_lend(project):
    files = {
        "requirements.txt": "-r requirements/tests.txt\n-r requirements/base.txt\n",
        "requirements/tests.txt": "one\n",
        "requirements/base.txt": "two\n",
        "requirements/train.txt": "-r base.txt\nthree==1\n-e .\n",
        "requirements/docs.txt": "four\n",
        "other/requirements.txt": "five==1\n",
        "pyproject.toml": '[project.optional-dependencies]\nfast = ["six<2"]\n',
    }
    answer = project.write(files).read()
    assert sorted(answer["passed"]) == [
        "other/requirements.txt",
        "requirements/docs.txt",
        "requirements/train.txt",
    ]
    assert texts(answer) == ["one", "two"]
    assert texts(answer, optional=True) == ["six<2", "three==1"]


def test_lines_are_read_as_their_author_meant_them(project):
    lines = f"""
        torch=1.4
        numpy 1.19
        Python>=3.6
        CUDA 10.1
        "tqdm",
        pip install one two==2
        three==3 four=4
        five=1.0=py37_0
        see the README
        -r absent.txt
        --index-url {INDEX}/whl/cu118
        """
    answer = project.write({"requirements.txt": lines}).read()
    assert texts(answer) == ["torch==1.4", "numpy==1.19", "tqdm", "one", "two==2", "three==3", "four==4"]
    assert texts(answer, "python-range") == [">=3.6"]
    assert texts(answer, "cuda") == ["==10.1.*", "==11.8.*"]
    assert texts(answer, "conda") == ["five=1.0=py37_0"]
    assert [line.split()[2] for line in answer["unmet"]] == ["requirements.txt:9", "requirements.txt:10"]
    assert "error" in project.read("file=requirements.txt")


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("requirements.txt", "\n\nsee the README\n", "requirements.txt:1"),
        ("pyproject.toml", '[project]\ndependencies = [\n"a",\n"b=="]\n', "pyproject.toml:4"),
        ("environment.yml", "dependencies:\n- a\n  - b\n", "environment.yml:2"),
        ("Pipfile", "[packages]\na = 1\n", "Pipfile:2"),
    ],
)
def test_a_malformed_manifest_is_an_error(project, name, text, place):
    assert place in project.write({name: text}).read()["error"]


def test_paths_work_from_the_root(project):
    files = {
        "docker/environment.yml": "dependencies:\n- pip:\n  - -e ..\n  - -e .[fast]\n"
        "  - libs/one\n  - ../libs/empty\n  - -e /home/absent/x\n",
        "setup.py": "",
        "libs/one/setup.py": "",
    }
    project.write(files)
    (project.folder / "libs/empty").mkdir()
    answer = project.read()
    assert texts(answer) == [".", ".[fast]", "./libs/one", "./libs/empty"]
    assert "docker/environment.yml:7" in answer["unmet"][0]


UV_EXTRAS = f"""
    [project]
    name = "app"
    [project.optional-dependencies]
    cpu = ["torch==1.12.1"]
    old = ["torch==1.12.1"]
    new = ["torch==1.12.1"]
    [tool.uv.sources]
    torch = [{{index = "a", extra = "cpu"}}, {{index = "b", extra = "old"}}, {{index = "c", extra = "new"}}]
    [tool.uv]
    index = [
        {{name = "a", url = "{INDEX}/whl/cpu", explicit = true}},
        {{name = "b", url = "{INDEX}/whl/cu113", explicit = true}},
        {{name = "c", url = "{INDEX}/whl/cu116/", explicit = true}},
    ]
    """


@pytest.mark.parametrize(("extra", "variant"), [("cpu", "cpu"), ("old", "cu113"), ("new", "cu116")])
def test_an_extras_index_names_torchs_build(new_user, extra, variant):
    user = new_user()
    user.write("pyproject.toml", UV_EXTRAS)
    machine = ("--gpu", "A100", "--driver", "525.60")
    stack = user.json("resolve", "--stack", "-r", "pyproject.toml", "--extra", extra, *machine)["stack"]
    assert (stack["torch"], stack["variant"]) == ("1.12.1", variant)


def test_with_no_extra_the_machine_chooses_torchs_build(project):
    project.write({"pyproject.toml": UV_EXTRAS})
    for arguments, cuda, notes in [
        ((), "==11.6.*", 1),
        (("cpu",), "cpu", 1),
        (("extra=old",), "==11.3.*", 0),
    ]:
        answer = project.read(*arguments)
        assert (texts(answer), texts(answer, "cuda"), len(answer["notes"])) == (
            ["torch==1.12.1"],
            [cuda],
            notes,
        )


def test_uvs_markers_indexes_limits_and_workspace(project):
    root = f"""
        [project]
        name = "app"
        dependencies = ["torch", "private", "inner[x]"]
        [tool.uv]
        constraint-dependencies = ["one<2"]
        override-dependencies = ["two==2"]
        workspace = {{members = ["libs/*"]}}
        index = [
            {{name = "cpu", url = "{INDEX}/whl/cpu", explicit = true}},
            {{name = "gpu", url = "{INDEX}/whl/cu121", explicit = true}},
            {{name = "lab", url = "{INDEX}/lab", explicit = true}},
            {{name = "unused", url = "{INDEX}/unused", explicit = true}},
        ]
        [tool.uv.sources]
        torch = [
            {{index = "cpu", marker = "sys_platform != 'linux'"}},
            {{index = "gpu", marker = "sys_platform == 'linux'"}},
        ]
        private = {{index = "lab"}}
        inner = {{workspace = true}}
        core = {{workspace = true}}
        """
    files = {
        "pyproject.toml": root,
        "libs/a/pyproject.toml": '[project]\nname = "inner"\ndependencies = ["core"]\n'
        'optional-dependencies.x = ["three"]\n',
        "libs/b/pyproject.toml": '[project]\nname = "core"\ndependencies = ["inner"]\n',
        "libs/c/pyproject.toml": '[project]\nname = "unused"\n',
    }
    answer = project.write(files).read()
    editable = {need["text"] for need in answer["needs"] if need["editable"]}
    libs = (project.folder / "libs").as_uri()
    assert editable == {f"inner[x] @ {libs}/a", f"inner @ {libs}/a", f"core @ {libs}/b"}
    assert set(texts(answer)) - editable == {"torch", "private", "three"}
    assert [texts(answer, kind) for kind in ("cuda", "constraint", "override")] == [
        ["==12.1.*"],
        ["one<2"],
        ["two==2"],
    ]
    assert (answer["extra_indexes"], answer["unmet"]) == ([f"{INDEX}/lab"], [])


def test_poetrys_sources(project):
    text = f"""
        [tool.poetry]
        source = [
            {{name = "cpu", url = "{INDEX}/whl/cpu", priority = "explicit"}},
            {{name = "gpu", url = "{INDEX}/whl/cu118", priority = "explicit"}},
            {{name = "lab", url = "{INDEX}/lab", priority = "supplemental"}},
        ]
        [tool.poetry.dependencies]
        torch = [{{source = "cpu", platform = "darwin"}}, {{source = "gpu", platform = "linux"}}]
        """
    answer = project.write({"pyproject.toml": text}).read()
    assert (texts(answer, "cuda"), answer["extra_indexes"]) == (["==11.8.*"], [f"{INDEX}/lab"])


def test_a_variant_is_read_only_for_want_of_a_plain_list(project):
    assert texts(project.write({"requirements_train.txt": "one\n"}).read()) == ["one"]
    answer = project.write({"pyproject.toml": '[project]\ndependencies = ["two"]\n'}).read()
    assert (texts(answer), texts(answer, optional=True)) == (["two"], ["one"])
