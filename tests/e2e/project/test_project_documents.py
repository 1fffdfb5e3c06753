"""What a project's pages, scripts and Dockerfiles say, through drive_documents."""

import datetime

import pytest

from support.documents_driver import driver, write

CODE = "https://code.test/lab"
TORCH = "https://wheels.test/whl"


@pytest.fixture(scope="module")
def drive(build_dir, tmp_path_factory):
    return driver(build_dir, tmp_path_factory.mktemp("home"))


@pytest.fixture
def read(drive, tmp_path):
    return lambda files: drive(write(tmp_path / "demo", files))


def needs(result):
    """Each as "KIND:TEXT", with no kind for a package and with "?" before an optional one."""
    return [
        "?" * need["optional"] + (need["kind"] + ":") * (need["kind"] != "package") + need["text"]
        for need in result["needs"]
    ]


def install_page(commands):
    return f"# Demo\n\n## Installation\n\n```sh\n{commands}\n```\n"


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("$ pip3 install -U aa 'bb[x]>=1,<2' cc==1.0", "aa bb[x]>=1,<2 cc==1.0"),
        ("sudo -H python3 -m pip install torch>=1.7 aa >= 2 > log", "torch>=1.7 aa>=2"),
        ("uv pip install --python 3.9 aa && mim install mmcv-full", "aa mmcv-full"),
        ("pip install --upgrade pip setuptools wheel", ""),
        ("pip install setuptools==59.5.0", "setuptools==59.5.0"),
        ("pip install aa=1.2", "aa==1.2"),
        ("pip uninstall aa; pip download bb; echo pip install cc", ""),
        (f"pip install torch==1.12.1+cu113 -f {TORCH}/torch_stable.html", "torch==1.12.1 cuda:==11.3.*"),
        (f"pip install torch --index-url={TORCH}/cu92", "torch cuda:==9.2.*"),
        (f"pip install {TORCH}/cu80/torch-0.3.1-cp36-cp36m-linux_x86_64.whl", "torch==0.3.1 cuda:==8.0.*"),
        ("pip install aa==<version> bb=={v} cc==x.x dd-${CUDA} xxx <name> ee", "aa bb cc ee"),
        ("V=1.5\nexport W=$V.1\npip install aa==${W}", "aa==1.5.1"),
        ("for p in aa bb; do pip install $p; done", "aa bb"),
        ("pip install aa || pip install bb", "aa ?bb"),
        ("pip install aa  # optional\npip install bb", "bb ?aa"),
        ("pip install demo aa", "aa"),
        (f"pip install -e git+{CODE}/aa.git@v1#egg=aa", f"git+{CODE}/aa.git@v1#egg=aa"),
        ("pip install git+https://me:secret@code.test/lab/aa", f"git+{CODE}/aa"),
        ("pip install git+file:///srv/aa /srv/bb ../cc", ""),
        ("conda create -n aa python=3.7 -y", "conda:python=3.7"),
        ("mamba install pytorch=1.6.0 aa=x.x -c pytorch", "conda:pytorch=1.6.0 conda:aa"),
        ("python3.10 -m venv .venv", "python:3.10"),
        (
            f"git clone {CODE}/aa.git\ncd aa\ngit checkout 0a1b2c3\npython setup.py install",
            f"git+{CODE}/aa.git@0a1b2c3",
        ),
        (
            "git clone -b v2 git@code.test:lab/aa.git $AA\ncd $AA/py && pip install .",
            f"git+{CODE}/aa.git@v2#subdirectory=py",
        ),
        (f"git clone {CODE}/detectron2\npip install -e detectron2", "detectron2"),
        (f"git clone {CODE}/weights\ncd weights", ""),
        (
            "# CPU only\npip install torch==1.0\n# CUDA\npip install torch==1.1\n"
            f"pip install aa -i {TORCH}/rocm5",
            "torch==1.1",
        ),
        ("pip install torch==1.8.0+cpu", "?torch==1.8.0"),
    ],
)
def test_commands(read, commands, expected):
    assert " ".join(needs(read({"README.md": install_page(commands)}))) == expected


def test_a_package_of_an_unknown_source_is_not_asked_for(read):
    commands = "pip install aa torch-scatter -f https://me:secret@wheels.test/x\nconda install -c someone bb"
    result = read({"README.md": install_page(commands)})
    assert needs(result) == ["torch-scatter"]
    assert result["unmet"] == [
        "aa from the index 'https://wheels.test/x' (README.md:6)",
        "bb from the channel 'someone' (README.md:7)",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We use PyTorch 1.12.", "torch==1.12.*"),
        ("pytorch >= 1.7 and **Python** 3.6+", "torch>=1.7 python-range:>=3.6"),
        ("[PyTorch](https://torch.test/1.5) v0.4.1", "torch==0.4.1"),
        ("PyTorch 1.1 or higher, CUDA ≥ 9.2", "torch>=1.1 cuda:>=9.2"),
        ("Python 2.7 or 3.6, tested with CUDA 10.1.243", "python:3.6 cuda:==10.1.*"),
        ("Python 3.8-3.10 and torch 2.1.x", "python-range:>=3.8,<3.11 torch==2.1.*"),
        ("![](https://badges.test/badge/python-3.8%2B-blue.svg)", "python-range:>=3.8"),
        ("Python 3, pytorch-lightning 1.5, 8 CUDA 40 GB cards, PyTorch 2019", ""),
        ("<!-- PyTorch 1.0 -->", ""),
        ("- gsplat==0.4\n- aa\n- bb 1.2\n- gcc>=5\n- A fast disk", "gsplat==0.4 ?aa ?bb==1.2.*"),
        ("- Hardware: one card\n- However, this is slow", ""),
        ("Install with `pip install`:\n\n    aa\n    'bb>=2.3,<2.4'", "aa bb>=2.3,<2.4"),
        ("Then use pip and run:\n\n    configure", ""),
    ],
)
def test_statements(read, text, expected):
    assert " ".join(needs(read({"README.md": f"# Demo\n## Requirements\n{text}\n"}))) == expected


SECTIONS = """# Demo: a test of training
## News
Now on PyTorch 2.0: `pip install news`.
## Setup
It needs PyTorch 1.9.
1. Run `pip install first`. If you want plots, run `pip install plots`.
2. (Optional) A viewer. It is large.
   ```
   pip install viewer
   ```
3. Then:

       pip install torch==1.8.0
### Windows
    pip install windows
### Troubleshooting
    pip install trouble
## Experts
### Install the router
    pip install router
"""
SECTIONS_NEEDS = [
    "first",
    "torch==1.8.0",
    "torch==1.9.*",
    "?news",
    "?plots",
    "?viewer",
    "?trouble",
    "?router",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_sections_decide_what_is_optional_however_the_page_is_saved(read, encoding, line_end):
    result = read({"README.md": SECTIONS.replace("\n", line_end).encode(encoding)})
    assert needs(result) == [*SECTIONS_NEEDS, "?torch==2.0.*"]
    assert [need["origin"] for need in result["needs"][:3]] == ["README.md:6", "README.md:13", "README.md:5"]


def test_restructured_and_plain_text(read):
    page = "Demo\n====\n\nInstall\n~~~~~~~\n\nRun::\n\n  pip install aa\n\n"
    page += ".. code-block:: bash\n\n  pip install bb\n"
    page += "\nOr ``pip install cc``.\n\nFAQ\n~~~\n\n::\n\n  pip install dd\n"
    plain = "First:\npip install ee\npip install will take a while\n"
    assert needs(read({"README.rst": page, "INSTALL": plain})) == ["aa", "bb", "cc", "ee", "?dd"]


def test_which_documents_are_read_and_in_what_order(read):
    result = read(
        {
            "README.md": install_page("pip install translated"),
            "README_en.md": install_page("pip install aa\nbash tools/deps.sh")
            + "See [this](docs/more.md#a).",
            "docs/INSTALL.md": "```\npip install bb\n```",
            "docs/more.md": install_page("pip install cc"),
            "docs/other.md": install_page("pip install unlinked"),
            "examples/one/README.md": install_page("pip install example"),
            "third_party/lib/INSTALL.md": install_page("pip install vendored"),
            "tools/deps.sh": "pip install dd",
            "install_more.sh": "pip install ee",
            "setup_env.sh": "echo nothing",
            "Dockerfile": "RUN pip install ff",
        }
    )
    assert needs(result) == ["aa", "bb", "cc", "dd", "?ee", "?ff"]
    assert len(result["paths"]) == 6


def test_a_scripts_branches_count_only_if_the_readme_asks_for_them(read):
    script = """pip install always
if [ "$WITH_GUI" = true ]; then pip install gui; fi
if [ "$BASIC" = true ]; then
    pip install basic
else
    pip install other
fi
case $(uname) in Darwin) pip install mac ;; esac
cat <<END
pip install shown
END
. ./install.sh
"""
    result = read({"README.md": install_page(". ./install.sh --basic"), "install.sh": script})
    assert needs(result) == ["always", "basic", "?gui", "?other"]


def test_dockerfile(read):
    dockerfile = """ARG TORCH="1.6.0"
FROM pytorch/pytorch:${TORCH}-cuda10.1-cudnn7-devel
ENV FORCE_CUDA 1
RUN apt-get install -y git && \\
    # A comment does not end the command.
    pip install aa
COPY . /app
WORKDIR /app
RUN --mount=type=cache,target=/x pip install -r requirements.txt -e .
RUN ["pip", "install", "bb"]
RUN <<END
pip install cc
END
CMD pip install never
"""
    cpu = "FROM python:3.7\nRUN pip install cpu"
    result = read(
        {"docker/Dockerfile": dockerfile, "Dockerfile.cpu": cpu, "requirements.txt": "", "setup.py": ""}
    )
    assert needs(result) == ["torch==1.6.0", "cuda:==10.1.*", "aa", "bb", "cc"]
    assert [need["origin"].split(":")[1] for need in result["needs"]] == ["2", "2", "6", "10", "12"]
    assert result["manifests"] == ["requirements.txt"]
    assert [(build["folder"], build["variables"]) for build in result["builds"]] == [("", ["FORCE_CUDA=1"])]


def test_builds_and_manifests(read):
    commands = f"""git clone {CODE}/demo.git && cd demo
conda env create -f envs/gpu.yml
pip install -r missing.txt -r ../../etc/requirements.txt
WITH_OPS=1 CUDA_HOME=/opt/cuda pip install -e ".[Train,viz]"
pip install modules/raster
git clone {CODE}/aa && cd aa && pip install -r requirements.txt
ROOT=/path/to/demo
cd $ROOT/ops/one
python setup.py build_ext --inplace
cd ../two && make -j8 && make clean"""
    files = dict.fromkeys(
        [
            "setup.py",
            "demo/__init__.py",
            "envs/gpu.yml",
            "requirements.txt",
            "ops/one/setup.py",
            "ops/two/Makefile",
        ],
        "",
    )
    files[".gitmodules"] = '[submodule "raster"]\n\tpath = modules/raster\n'
    result = read({**files, "README.md": install_page(commands)})
    assert (needs(result), result["manifests"]) == ([], ["envs/gpu.yml"])
    assert [(b["folder"], b["in_place"], b["variables"], b["extras"]) for b in result["builds"]] == [
        ("", False, ["WITH_OPS=1"], ["train", "viz"]),
        ("modules/raster", False, [], []),
        ("ops/one", True, [], []),
        ("ops/two", True, [], []),
    ]


def test_a_renamed_project_does_not_need_itself(read):
    page = f"## Setup\nClone this repo:\n\n    git clone {CODE}/aa\n    cd aa\n    pip install .\n"
    result = read({"README.md": page, "setup.py": ""})
    assert (needs(result), [build["folder"] for build in result["builds"]]) == ([], [""])


def test_runs(read):
    page = """# Demo
## Usage
    CUDA_VISIBLE_DEVICES={GPU ID} python -u demo.py --config x.py
    ./tools/dist.sh config 8
    torchrun --nproc_per_node 8 -m pkg.fit
    python main.py; python twice.py; python missing.py; python demo.py; python setup.py sdist
    cd app && accelerate launch --multi_gpu serve.py
See [training](docs/TRAIN.md).
"""
    names = (
        "demo.py x.py tools/train.py pkg/fit.py src/main.py src/twice.py tools/twice.py app/serve.py setup.py"
    )
    files = dict.fromkeys([*names.split(), "tune.py"], "")
    files["tools/dist.sh"] = (
        'python -m torch.distributed.launch --nproc_per_node=$2 \\\n $(dirname "$0")/train.py $1'
    )
    result = read({**files, "README.md": page, "docs/TRAIN.md": "Run `python tune.py`."})
    assert [(run["file"], run["folder"], run["command"], run["origin"]) for run in result["runs"]] == [
        ("demo.py", "", "python demo.py", "README.md:3"),
        ("tools/train.py", "", "python tools/train.py", "tools/dist.sh:1"),
        ("pkg/fit.py", "", "python -m pkg.fit", "README.md:5"),
        ("src/main.py", "src", "python main.py", "README.md:6"),
        ("app/serve.py", "app", "python serve.py", "README.md:7"),
        ("tune.py", "", "python tune.py", "docs/TRAIN.md:1"),
    ]


def test_nothing_is_run(read, tmp_path):
    touch = f"touch {tmp_path}/ran"
    commands = f"{touch}\npip install $({touch}) `{touch}` aa > {tmp_path}/ran\n./install.sh"
    write(tmp_path / "demo", {"install.sh": f"#!/bin/sh\n{touch}\npip install bb"})
    (tmp_path / "demo/install.sh").chmod(0o755)
    assert needs(read({"README.md": install_page(commands), "Dockerfile": f"RUN {touch}"})) == ["aa", "bb"]
    assert not (tmp_path / "ran").exists()


def test_limits(read):
    doubling = "A=aaaaaaaa\n" + "A=$A$A\n" * 100 + "pip install $A bb\n"
    many = "".join(f"pip install p{number}\n" for number in range(3000))
    result = read({"README.md": install_page("pip install aa") + " " * 2**20, "install.sh": doubling + many})
    assert needs(result) == ["bb", *(f"p{number}" for number in range(1999))]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"README.md": "arXiv:1706.00001\n@article{a,\n journal={arXiv:2002.01234}}"},
            "2020-02-28 README.md:3",
        ),
        ({"README.md": "arxiv/abs/1904.01234\n@inproceedings{a, year={2020}}"}, "2019-04-30 README.md:1"),
        (
            {"README.md": "arXiv:1506.01234\n@misc{a, Year = 2018,}\narXiv:1801.00001"},
            "2018-12-31 README.md:2",
        ),
        (
            {"CITATION.cff": "date-released: '2021-03-04'", "LICENSE": "Copyright 2015"},
            "2021-03-04 CITATION.cff:1",
        ),
        ({"LICENSE": "MIT\nCopyright (c) 2018-2020 A Lab"}, "2020-12-31 LICENSE:2"),
        ({"LICENSE": "Version 3, 2007\nCopyright (C) 2007 Free Software Foundation"}, "None None"),
    ],
)
def test_date(read, files, expected):
    result = read(files)
    assert f"{result['date']} {result['date_origin']}" == expected


def test_date_is_never_after_today(read):
    before = datetime.datetime.now(datetime.timezone.utc).date()
    date = read({"README.md": f"@misc{{a, year={{{before.year + 1}}}}}"})["date"]
    assert str(before) <= date <= str(datetime.datetime.now(datetime.timezone.utc).date())
