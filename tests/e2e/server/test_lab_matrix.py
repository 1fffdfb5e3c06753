"""`envd matrix`: the grid, a lab's own rows, updates, and measuring a build."""

import json
import random
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from support.user import A5000, gpu_library, make_wheel

BUILD = {
    "version": "2.90.0",
    "machine": "x86_64",
    "origin": "pypi",
    "variant": "cu118",
    "cuda": "11.8",
    "cubins": ["8.0", "8.6"],
    "pythons": ["3.12"],
    "glibc_min": "2.17",
}
VISION = {"torch": "2.90.0", "package": "torchvision", "specifier": "==0.90.0", "same_build": True}
SOURCE = {"label": "ours", "version": "1", "torch": "==2.0.*", "file": "a-1.tar.gz", "sha256": "0" * 64}
RECIPE = {"name": "Lab_Ops", "aliases": ["labops"], "cuda": True, "sources": [SOURCE]}


@pytest.fixture
def lab(new_user, own_mirror):
    return new_user(own_mirror)


def document(**tables):
    return json.dumps({"tables": tables}, indent=1)


def take(user, verb="import", **tables):
    return user.json("matrix", verb, user.write("rows.json", document(**tables)))


def stack(user, *request, host=A5000):
    return user.json("resolve", "--stack", *request, *host)["stack"]


def rows(user, table, layer=None):
    listed = user.json("matrix", "list", table)["rows"]
    return [each["row"] for each in listed if layer in (None, each["layer"])]


def test_the_grid_says_what_runs_and_why_not(lab):
    builds = {
        (b["version"], b["variant"], b["origin"]): b for b in lab.json("matrix", "show", *A5000)["builds"]
    }
    assert builds["1.11.0", "cu102", "pypi"]["cause"] == "arch-unsupported"
    assert builds["1.11.0", "cu113", "pytorch"]["runs"]
    assert builds["1.11.0", "cu113", "pytorch"]["caveat"] is None
    assert "PTX does not load" in builds["1.13.1", "cu117", "pypi"]["caveat"]
    assert builds["2.5.1", "cu124", "pypi"]["cause"] == "driver-too-old"
    lines = lab("matrix", "show", *A5000).stdout.splitlines()
    line = next(line for line in lines if line.startswith("1.11.0"))
    assert line.replace(".", "").split() == ["1110", "a", "~", "+", "+", "+", "~"]
    assert line.index("~") == lines[2].index("11")
    assert "needs driver 525" in lab("matrix", "show", "2.5", *A5000).stdout
    assert lab.cause("matrix", "show", "9.9", *A5000, status=1)["code"] == "not-found"


def test_the_resolver_uses_a_lab_s_rows_until_they_are_dropped(lab):
    before, revision = stack(lab, "torch"), lab.json("matrix")["revision"]
    result = take(lab, torch_builds=[BUILD, {**BUILD, "version": "1.11.5"}], companions=[VISION])
    assert (result["added"], result["overridden"]) == (3, 0)
    assert result["revision"] != revision
    assert stack(lab, "torchvision")["torch"] == "2.90.0"
    listed = [row["version"] for row in rows(lab, "torch_builds")]
    assert listed[listed.index("1.11.5") - 1 :][:3] == ["1.11.0", "1.11.5", "1.12.0"]
    counts = {each["table"]: each["lab"] for each in lab.json("matrix", "list")["counts"] if each["lab"]}
    assert counts == {"torch_builds": 2, "companions": 1}
    (lab.home / "envd/matrix.db").write_text("not a database")
    assert stack(lab, "torch")["torch"] == "2.90.0"
    kept = lab.json("matrix", "reset", "lab")["kept"]
    assert (stack(lab, "torch"), lab.json("matrix")["revision"]) == (before, revision)
    assert lab.json("matrix", "import", kept)["revision"] == result["revision"]


def test_a_lock_names_the_revision_with_the_lab_s_rows(lab, own_mirror):
    make_wheel(own_mirror.pypi, "tiny", "1")
    revision = take(lab, pythons=[{"version": "3.40"}])["revision"]
    lab("resolve", "tiny", "--cpu", "--python", "/usr/bin/python3", "--conda-channel", "none", "-o", "a.lock")
    assert json.loads((lab.cwd / "a.lock").read_text())["matrix"] == revision


def test_rows_override_by_their_key(lab):
    count = len(rows(lab, "torch_builds"))
    result = take(lab, torch_builds=[{**BUILD, "version": "1.11.0"}])
    assert (result["added"], result["overridden"], len(rows(lab, "torch_builds"))) == (0, 1, count)
    take(lab, gpus=[{"name": "Bench Card", "capability": "7.5"}])
    take(lab, gpus=[{"name": "Bench Card", "capability": "8.6"}])
    assert lab.json("detect", "--gpu", "bench card")["host"]["gpus"][0]["capability"] == "8.6"
    assert len(rows(lab, "torch_builds", "lab")) == 1
    bound = {
        "torch": "<1.11, >=1.9",
        "package": "setuptools",
        "when": "always",
        "specifier": "",
        "reason": "r",
    }
    assert take(lab, bounds=[bound])["overridden"] == 1


def test_a_lab_s_defect_and_recipe_steer_the_plan(lab):
    take(lab, recipes=[RECIPE])
    assert stack(lab, "labops")["torch"] == "2.0.1"
    take(lab, defects=[{"torch": "==2.0.1", "severity": "fatal", "text": "it hangs on our nodes"}])
    assert stack(lab, "lab-ops")["torch"] == "2.0.0"
    assert "it hangs on our nodes" in lab("resolve", "--stack", "torch==2.0.1", *A5000, status=1).stderr


def test_exports_import_to_the_same_matrix(lab, new_user):
    revision = take(lab, torch_builds=[BUILD], recipes=[RECIPE])["revision"]
    other = new_user()
    for flags in ((), ("--json",)):
        path = lab.write("out.json", lab("matrix", "export", *flags).stdout)
        assert other.json("matrix", "import", path)["revision"] == revision
    everything = lab("matrix", "export", "all").stdout
    result = other.json("matrix", "import", lab.write("all.json", everything))
    assert (result["added"], result["overridden"]) == (0, 0)
    assert result["revision"] == revision
    again = other("matrix", "export", "all").stdout
    assert sorted(again.splitlines()) == sorted(everything.splitlines())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_marked_encoding_is_read(lab, encoding):
    row = {"version": "3.40", "source": "Jürgen"}
    text = json.dumps({"tables": {"pythons": [row]}}, indent=1, ensure_ascii=False)
    (lab.cwd / "rows.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    lab("matrix", "import", "rows.json")
    assert rows(lab, "pythons", "lab") == [row]


@pytest.mark.parametrize(
    ("encoding", "words"), [("utf-16-be", "NUL bytes"), ("latin-1", "line 2 is not UTF-8")]
)
def test_another_encoding_is_refused(lab, encoding, words):
    text = '{"tables": {"pythons": [\n{"version": "3.40", "source": "Jürgen"}]}}'
    (lab.cwd / "rows.json").write_bytes(text.encode(encoding))
    assert words in lab.cause("matrix", "import", "rows.json", status=2)["message"]


BAD_ROWS = [
    ("torch_builds", {**BUILD, "cubin": []}, "has no field 'cubin'"),
    ("torch_builds", {**BUILD, "version": "2.90"}, "'version' needs a full version"),
    ("torch_builds", {**BUILD, "cuda": 11.8}, "'cuda' needs a major and a minor"),
    ("torch_builds", {**BUILD, "cubins": ["86"]}, "'cubins' needs a compute capability"),
    ("torch_builds", {**BUILD, "cubins": []}, "a CUDA build needs 'cubins'"),
    ("torch_builds", {**BUILD, "variant": "x"}, 'has the variant "cu118"'),
    ("torch_builds", {**BUILD, "origin": "ours"}, '"pypi", "pytorch" or "conda-forge"'),
    ("torch_builds", {**BUILD, "cuda": "40.0", "variant": "cu400"}, "needs a row in 'toolkits'"),
    ("drivers", {"branch": 1e99, "cuda": "13.0"}, "needs a whole number"),
    ("drivers", {"branch": 900}, "lacks 'cuda'"),
    ("defects", {"torch": "=1.2", "severity": "fatal", "text": "t"}, "'torch' needs a range"),
    ("companions", {**VISION, "specifier": ">=1"}, "needs one version"),
    ("companions", {**VISION, "package": "torch"}, "'torch' cannot be the subject"),
    ("companions", {**VISION, "package": "triton"}, "'same_build' differs"),
    ("conda_names", {"name": "python", "role": "ignored"}, "'python' cannot be the subject"),
    ("toolchains", {"nvcc": "11.8", "origin": "nvidia", "machine": "x86_64"}, "needs 'manifest'"),
    ("recipes", {**RECIPE, "aliases": ["DCNv2"]}, "already names the recipe 'dcn_v2'"),
    ("recipes", {**RECIPE, "sources": [{"label": "a", "version": "1"}]}, "needs either 'git'"),
    ("recipes", {**RECIPE, "modules": [{"name": "../a.py"}]}, "a relative path"),
    ("import_names", {"module": "our-ops", "distributions": ["a"]}, "'module' needs a module's name"),
    ("import_names", {"module": "ours.", "distributions": ["a"]}, "'module' needs a module's name"),
    ("import_names", {"module": "ours", "distributions": ["Our_Ops"]}, "in lower case"),
    ("import_names", {"module": "ours"}, "needs 'advice'"),
    ("import_names", {"module": "ours", "distributions": ["a"], "shares_files": True}, "two or more"),
    ("package_names", {"name": "a", "kind": "mistaken"}, "needs 'means'"),
    ("package_names", {"name": "a", "kind": "git"}, "needs 'git'"),
    ("package_names", {"name": "a", "kind": "conda", "keeps_version": True}, "needs 'means'"),
    ("package_names", {"name": "torch", "kind": "namesake"}, "'torch' cannot be the subject"),
    ("package_names", {"name": "a", "kind": "mistaken", "means": "sklearn"}, "itself a mistaken name"),
    ("package_names", {"name": "pyyaml", "kind": "mistaken", "means": "a"}, "mistaken name 'yaml' means"),
    ("gpu_families", {"name": "a", "pattern": "a-*", "variants": []}, "only names, or only extras"),
    ("gpu_families", {"name": "a", "pattern": "a-*", "variants": ["a[x]", "b"]}, "only extras of 'a'"),
    ("gpu_families", {"name": "a", "pattern": "a-*", "variants": ["b"], "for_cpu": "a"}, "itself a family"),
    ("gpu_wheels", {"pattern": "a", "cubins": ["sm_80"]}, "a compute capability"),
    ("used_names", {"name": "a.b(c)", "package": "a", "gone": "2"}, "or a call such as"),
    ("used_names", {"name": "a.b", "package": "a"}, "needs 'first' or 'gone'"),
    ("used_names", {"name": "a.b", "package": "a", "first": "2", "gone": "2.0"}, "above 'first'"),
    ("dependency_bounds", {"package": "a", "dependency": "a", "specifier": "<1", "reason": "r"}, "the same"),
    ("dependency_bounds", {"package": "a", "dependency": "b", "specifier": "", "reason": "r"}, "is_required"),
    ("release_dates", {"package": "torch", "version": "2.90", "date": "2030-01-01"}, "a full version"),
    ("release_dates", {"package": "python", "version": "3.40", "date": "2030-02-30"}, "needs a date"),
    ("pythons", [], "a list of objects"),
]
GOOD_START = '{"tables": {\n"gpus": [{"name": "a [, {", "capability": "8.6"}],\n'
BAD_ENDS = [(f'"{table}": [\n{json.dumps(row)}\n]}}}}', words) for table, row, words in BAD_ROWS] + [
    ('\n"torch": []}}', "there is no table 'torch'"),
    ('\n"gpus": []}}', "'gpus' is given twice"),
    ('"pythons": [\n{"version" "3.9"}]}}', "malformed JSON"),
    ('"pythons": [{"version": "3.9"},\n{"version": "3.9"}]}}', "same key as the one on line 3"),
    ('"pythons": []},\n"format": 2}', "'format' needs 1"),
]


def test_a_bad_file_is_refused_whole_with_its_line(lab):
    revision = take(lab, pythons=[{"version": "3.40"}])["revision"]
    for end, words in BAD_ENDS:
        message = lab.cause("matrix", "import", lab.write("bad.json", GOOD_START + end), status=2)["message"]
        assert words in message and "line 4" in message, message
    for text in ("", "[]", "null", '{"gpus": []}'):
        assert "line 1" in lab.cause("matrix", "import", lab.write("bad.json", text), status=2)["message"]
    for arguments in (["import"], ["import", "absent"], ["list", "x"], ["reset"], ["reset", "x"], ["x"]):
        lab("matrix", *arguments, status=2)
    assert lab.json("matrix")["revision"] == revision


def test_a_layer_edited_into_a_bad_one_is_named_and_can_be_dropped(lab):
    take(lab, pythons=[{"version": "3.40"}])
    path = lab.home / "envd/matrix-lab.json"
    path.write_text(path.read_text().replace("3.40", "three"))
    cause = lab.cause("resolve", "--stack", *A5000, status=2)
    assert "matrix-lab.json': line 3" in cause["message"] and "matrix reset lab" in cause["advice"]
    lab("matrix", "reset", "lab")
    assert stack(lab, "torch")


def test_imports_at_once_all_arrive(lab):
    files = [lab.write(f"{n}.json", document(pythons=[{"version": f"3.{n}"}])) for n in range(40, 46)]
    for process in [lab.start(lab.binary, "matrix", "import", path, "--no-daemon") for path in files]:
        process.communicate()
    assert len(rows(lab, "pythons", "lab")) == len(files)


def test_rows_that_are_accepted_never_crash_the_planner(lab):
    """Each round gives rows the values of others in their table, or takes a field away."""
    tables, chance = lab.json("matrix", "export", "all")["tables"], random.Random(3)
    accepted = 0
    for name in list(tables) * 2:
        row, donor = dict(chance.choice(tables[name])), chance.choice(tables[name])
        field = chance.choice(sorted(donor.keys() - {"source", "confidence"}))
        row[field] = chance.choice([donor[field], donor[field], type(donor[field])()])
        done = lab("matrix", "import", lab.write("rows.json", document(**{name: [row]})), status=None)
        assert done.returncode in (0, 2), done.stderr
        if done.returncode == 0:
            accepted += 1
            done = lab("resolve", "--stack", "torchvision", "dcnv2", *A5000, status=None)
            assert done.returncode in (0, 1), (row, done.stderr)
    assert accepted > len(tables)


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "site"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield folder / "rows.json", f"http://127.0.0.1:{server.server_port}/rows.json"
        server.shutdown()


def test_an_update_lies_between_the_shipped_rows_and_the_lab_s(lab, site):
    path, url = site
    assert "no official one" in lab.cause("matrix", "update", status=2)["message"]
    assert lab.cause("matrix", "update", url, status=3)["code"] == "not-found"
    path.write_text(document(torch_builds=[BUILD]))
    assert lab.json("matrix", "update", url.replace("//", "//user:secret@"))["address"] == url
    assert "secret" not in (lab.home / "envd/matrix-update.json").read_text()
    assert stack(lab, "torch")["torch"] == "2.90.0"
    path.write_text("<html>")
    assert lab.cause("matrix", "update", status=3)["code"] == "source-failed"
    assert rows(lab, "torch_builds", "update") == [BUILD]
    take(lab, torch_builds=[{**BUILD, "cubins": ["7.0"]}])
    assert stack(lab, "torch")["torch"] != "2.90.0"
    path.write_text(document(torch_builds=[{**BUILD, "version": "2.91.0"}]))
    lab("matrix", "update")
    assert stack(lab, "torch")["torch"] == "2.91.0"


def test_an_update_lapses_under_other_shipped_rows(lab):
    shipped = lab.json("matrix")["revision"]
    assert take(lab, "update", **lab.json("matrix", "export", "all")["tables"])["revision"] == shipped
    take(lab, "update", torch_builds=[BUILD])
    path = lab.home / "envd/matrix-update.json"
    path.write_text(path.read_text().replace(shipped, "0" * 12))
    assert stack(lab, "torch")["torch"] != "2.90.0"
    assert [warning["code"] for warning in lab.json("matrix")["warnings"]] == ["update-lapsed"]
    lab("matrix", "update")
    assert stack(lab, "torch")["torch"] == "2.90.0"


def test_measuring_leaves_out_code_that_is_not_torch_s_own(lab, tmp_path):
    files = {
        "torch/version.py": "__version__ = '2.90.0+cu118'\ncuda: Optional[str] = '11.8'\n",
        "torch/include/ATen/cuda/CUDAConfig.h": '"-gencode;arch=compute_86,code=sm_86;code=sm_90"\n',
        "torch/lib/libtorch_cuda.so": gpu_library(tmp_path, 35, 86),
        "torch/lib/libcudnn.so": gpu_library(tmp_path, 90),
    }
    tag, pins = "cp313-cp313t-manylinux_2_28_x86_64", ["nvidia-cudnn-cu11==9.1.0.70"]
    wheel = make_wheel(tmp_path, "torch", "2.90.0+cu118", pins, tag=tag, files=files)
    lab("matrix", "import", lab.write("row.json", lab("matrix", "measure", wheel).stdout))
    facts = {
        "origin": "pytorch",
        "cubins": ["8.6"],
        "cudnn": "9.1.0.70",
        "pythons": ["3.13t"],
        "glibc_min": "2.28",
    }
    assert rows(lab, "torch_builds", "lab") == [
        {**BUILD, **facts, "source": wheel.name, "confidence": "measured"}
    ]
    assert not list((lab.home / "envd/tmp").iterdir())
    for other, words in (
        (make_wheel(tmp_path, "numpy", "1"), "no GPU code"),
        (make_wheel(tmp_path, "torch", "2.1.0", tag=tag), "none of torch's libraries"),
        (make_wheel(tmp_path, "torch", "2.1.0+rocm6", tag=tag, files=files), "its name says 'rocm6'"),
    ):
        assert words in lab.cause("matrix", "measure", other, status=2)["message"]
