"""`envd diagnose` on what people paste."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support.docs_runner import THREE_CUDAS

REPORTS = Path(__file__).resolve().parents[2] / "fixtures" / "reports.txt"
# What diagnose does not get right; each must still be wrong, so that the list stays true.
MISSED = {"error-was-a-screenshot", "k80-on-torch27", "centos7-torch27", "ampere-in-words"}

CHINESE = "显卡是3090，驱动版本：470.82，pytorch版本：1.6.0\n训练时报错 CUDNN_STATUS_EXECUTION_FAILED\n"


@pytest.fixture
def user(new_user):
    return new_user()


def diagnose(user, report, *options):
    (user.cwd / "report").write_bytes(report.encode() if isinstance(report, str) else report)
    return user.json("diagnose", "report", *options, status=None)


def codes(result):
    return [cause["code"] for cause in result["causes"]]


def facts(result):
    return {fact["name"]: (fact["value"], fact["line"]) for fact in result["facts"]}


def warnings(result, code):
    return [warning["message"] for warning in result["warnings"] if warning["code"] == code]


def is_right(result, labels, also=()):
    """Where the labels name no cause, or `none`, silence is right. A possibility that is right counts."""
    if not result["causes"]:
        return not labels or "none" in labels or any(p["code"] in labels for p in result["possibilities"][:1])
    return codes(result)[0] in [*labels, *also]


def test_written_reports(user):
    cases = re.findall(r"^=== (\S+): ?(.*)\n((?:(?!=== ).*\n)*)", REPORTS.read_text(), re.MULTILINE)
    wrong = {name for name, labels, text in cases if not is_right(diagnose(user, text), labels.split())}
    assert len(cases) > 150
    assert wrong == MISSED


def test_shared_reports(user, shared):
    labels = {path: json.loads(path.read_text()) for path in sorted((shared / "reports").glob("*.json"))}
    wrong = []
    for path, label in labels.items():
        result = user.json("diagnose", path.with_suffix(".txt"), status=None)
        assert label["causes"] != ["none"] or not result["causes"], path.stem
        if not is_right(result, label["causes"], label.get("also_acceptable", ())):
            wrong.append(path.stem)
    assert len(labels) - len(wrong) >= 0.95 * len(labels), wrong


def test_three_cuda_versions_are_kept_apart(user):
    result = diagnose(user, THREE_CUDAS)
    assert facts(result) == {
        "driver": ("535.104.05", 1),
        "driver-cuda": ("12.2", 1),
        "gpu": ("RTX A5000 (sm_86)", 2),
        "nvcc": ("11.8", 4),
        "torch": ("1.11.0", 5),
        "torch-cuda": ("10.2", 5),
    }
    assert codes(result) == ["arch-unsupported"]
    # Nothing was being compiled, so the odd nvcc is only worth a warning.
    assert warnings(result, "toolkit-mismatch")


def test_text_has_the_facts_the_cause_and_the_fix(user):
    user.write("report", THREE_CUDAS)
    shown = user("diagnose", "report", status=1).stdout
    assert re.search(r"torch's CUDA +10\.2 +line 5", shown)
    assert "1. torch 1.11.0 (cu102) has no code for the RTX A5000" in shown
    assert "envd install torch==1.11.0" in shown


@pytest.mark.parametrize(
    ("report", "host"),
    [
        (CHINESE, ("--gpu", "3090", "--driver", "470.82")),
        ("Tesla T4, driver 470.82, torch 2.4.0+cu121", ("--gpu", "T4", "--driver", "470.82")),
        ("a V100; torch 2.1.0, torchvision 0.15.2", ("--gpu", "V100")),
    ],
)
def test_a_fix_is_one_that_solves(user, report, host):
    fix = diagnose(user, report)["causes"][0]["fix"].split()
    assert fix[:2] == ["envd", "install"]
    assert user.json("resolve", "--stack", *fix[2:], *host)["stack"]["cuda"]


def test_no_fix_where_none_solves(user):
    cause = diagnose(user, "RTX 5090, torch 2.8.0+cu128\nImportError: torch.utils.ffi is deprecated")[
        "causes"
    ][0]
    assert (cause["code"], cause["fix"]) == ("extension-source", None)


@pytest.mark.parametrize(
    "saved",
    [
        CHINESE.encode("gbk"),
        CHINESE.encode("utf-8-sig"),
        CHINESE.replace("\n", "\r\n").encode("utf-16"),
        CHINESE.encode("utf-32"),
        "".join(f"> > \x1b[1;31m{line}\x1b[0m\n" for line in CHINESE.splitlines()),
        CHINESE.replace("pytorch版本", "**pytorch版本**").replace("1.6.0", "`1.6.0`"),
    ],
    ids=["gbk", "bom", "utf-16", "utf-32", "quoted-colours", "markdown"],
)
def test_any_saved_form_reads_the_same(user, saved):
    result = diagnose(user, saved)
    assert facts(result) == {"gpu": ("RTX 3090 (sm_86)", 1), "driver": ("470.82", 1), "torch": ("1.6.0", 1)}
    assert codes(result) == ["arch-unsupported"]


@pytest.mark.parametrize(
    "line",
    [
        "Python 3.8.5 (default, Sep  4 2020) [GCC 7.3.0]",
        "pytorch-lightning 1.5.0 requires torch==1.6.0",
        "Uninstalling torch-1.6.0:",
        "ubuntu20系统",
        "/usr/bin/nvcc -I/env/lib/python3.6/site-packages/torch/include",
        'File "train.py", line 3090, see utils.py#L40, frames of 1920x1080',
        "CUDA driver error 304, while nvidia-smi shows 10.2 GB in use",
    ],
)
def test_numbers_that_are_not_facts(user, line):
    assert set(facts(diagnose(user, line))) <= {"python"}


def test_consistent_set_with_the_cause_elsewhere(user):
    noise = "UserWarning: xFormers can't load C++/CUDA extensions\nCuda compilation tools, release 10.1\n"
    result = diagnose(user, f"A100, torch 2.1.0+cu121\n{noise}RuntimeError: CUDA out of memory.")
    assert (result["ok"], result["verdict"]) == (True, "elsewhere")
    assert "memory ran out" in result["summary"]
    assert warnings(result, "also-seen")


def test_a_missing_nvcc_matters_only_to_a_build(user):
    probe = "$ nvcc -V\nbash: nvcc: command not found\n"
    assert codes(diagnose(user, f"{probe}RuntimeError: Error compiling objects for extension")) == [
        "toolkit-missing"
    ]
    assert codes(diagnose(user, f"{probe}RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR")) == []


@pytest.mark.parametrize(
    ("report", "gpus"),
    [
        ("It worked on my V100, and fails on the A100", ["A100 (sm_80)"]),
        ("在 2080Ti 上没问题，3090 上不行", ["RTX 3090 (sm_86)"]),
        ("It works on my V100 until the second epoch", ["Tesla V100 (sm_70)"]),
        ("Nothing works on my V100, nor on the A100", ["A100 (sm_80)", "Tesla V100 (sm_70)"]),
    ],
)
def test_a_card_that_works_is_not_the_one_that_fails(user, report, gpus):
    assert sorted(fact["value"] for fact in diagnose(user, report)["facts"]) == gpus


def test_a_circumstance_is_a_cause_only_of_an_error_that_suspects_it(user):
    seen = "Nvidia driver version: Could not collect\n"
    assert codes(diagnose(user, f"{seen}RuntimeError: No CUDA GPUs are available")) == ["driver-broken"]
    for other in ("", "KeyError: 'labels'"):
        result = diagnose(user, seen + other)
        assert not result["causes"]
        assert warnings(result, "driver-broken")


def test_a_word_about_memory_does_not_hide_a_fault(user):
    report = "3090 Ti, torch 1.6.0+cu101, and it is not out of memory\nCUDNN_STATUS_EXECUTION_FAILED"
    assert codes(diagnose(user, report)) == ["arch-unsupported"]


def test_missing_facts_are_asked_for_and_options_give_them(user):
    report = "torch 1.7.1+cu101\nRuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"
    alone = diagnose(user, report)
    assert (codes(alone), alone["verdict"]) == ([], "undecided")
    assert warnings(alone, "missing-fact") == [
        "the report does not give the GPU or the driver; add the output of: nvidia-smi"
    ]
    assert codes(diagnose(user, report, "--gpu", "RTX 3090")) == ["arch-unsupported"]
    assert diagnose(user, report, "--gpu", "V100")["verdict"] == "consistent"
    assert codes(diagnose(user, report, "--driver", "410.48")) == ["driver-too-old"]
    user.write("host.json", json.dumps({"machine": "x86_64", "gpus": [{"capability": "8.0"}]}))
    assert facts(diagnose(user, report, "--host", "host.json"))["gpu"] == ("sm_80", None)
    assert user.cause("diagnose", "report", "--gpu", "RTX 9999", status=2)["code"] == "gpu-unknown"


def test_an_unknown_build_is_not_guessed(user):
    result = diagnose(user, "RTX 3090, torch 1.8.1: CUDNN_STATUS_EXECUTION_FAILED")
    assert not result["causes"]
    assert "PyPI's build" in warnings(result, "arch-unsupported")[0]


def test_this_machine_is_not_assumed_outside_a_project(user):
    card = user.home / "proc/driver/nvidia/gpus/0000:01:00.0"
    card.mkdir(parents=True)
    (card / "information").write_text("Model: \t\t NVIDIA GeForce RTX 3090\n")
    (card.parent.parent / "version").write_text("NVRM version: NVIDIA UNIX x86_64 Kernel Module  470.82.01\n")
    assert user.json("detect", status=None)["host"]["gpus"]
    result = diagnose(user, "torch 1.6.0")
    assert (list(facts(result)), codes(result)) == (["torch"], [])


def test_a_labs_own_signature(user):
    row = {"name": "scratch", "pattern": "stale (file|nfs) handle", "cause": "none", "weight": 60}
    rows = {"format": 1, "tables": {"signatures": [{**row, "meaning": "the file server restarted"}]}}
    user("matrix", "import", user.write("lab.json", json.dumps(rows)))
    assert "the file server restarted" in diagnose(user, "OSError: Stale file\n  handle")["summary"]


def import_forms(user, *rows, status=0):
    path = user.write("lab.json", json.dumps({"tables": {"report_forms": rows}}))
    return user.json("matrix", "import", path, status=status)


def test_a_labs_own_forms(user):
    report = "stack pytorch/1.6.0 on cu102x\ngres/a100"
    assert not facts(diagnose(user, report))
    banner = "stack @TORCH@/<torch> on cu<torch-cuda=[0-9]{3}>"
    import_forms(
        user,
        {"name": "our-banner", "kind": "version", "trust": "printed", "pattern": banner},
        {"name": "our-nodes", "kind": "gpu", "pattern": "gres/<gpu=[a-z][0-9]+>"},
        {"name": "unclosed", "kind": "version", "pattern": "stack <torch"},
        {"name": "empty", "kind": "version", "pattern": "stack <python=x?>"},
    )
    result = diagnose(user, report + "\nstack here")
    assert list(facts(result)) == ["torch", "torch-cuda", "gpu"]
    assert (facts(result)["torch-cuda"], codes(result)) == (("10.2", 1), ["arch-unsupported"])


@pytest.mark.parametrize(
    ("kind", "pattern", "words"),
    [
        ("version", "(<torch>", "regular expression"),
        ("version", "@TROCH@ <torch>", "no row defines"),
        ("term", "@GAP@", "within a term"),
        ("gpu", "a100", "<gpu=...>"),
        ("card", "a100", "'kind' needs"),
    ],
)
def test_a_faulty_form_is_refused(user, kind, pattern, words):
    result = import_forms(user, {"name": "ours", "kind": kind, "pattern": pattern}, status=2)
    assert words in result["causes"][0]["message"]


def test_standard_input_and_passwords(user):
    report = "Looking in https://me:hunter2@example.org/simple for torch==2.1.0+cpu on a 3090\n"
    process = user.start(user.binary, "diagnose", "-", "--json", stdin=subprocess.PIPE)
    shown = "".join(process.communicate(report))
    assert process.returncode == 1
    assert "example.org" in shown
    assert "hunter2" not in shown


def test_the_end_of_a_long_log_is_read(user):
    steps = "".join(f"step {n}: loss 0.{n}, lr 1e-4\n" for n in range(40_000))
    result = diagnose(user, f"{steps}{'word ' * 50_000}{THREE_CUDAS}")
    assert facts(result)["driver-cuda"] == ("12.2", 40_001)
    assert codes(result) == ["arch-unsupported"]


@pytest.mark.parametrize(
    ("content", "words"),
    [(b" \n", "empty"), (b"\x89PNG" + bytes(range(256)) * 20, "not text"), (b"x" * (17 << 20), "limit")],
    ids=["empty", "image", "huge"],
)
def test_bad_input(user, content, words):
    (user.cwd / "report").write_bytes(content)
    cause = user.cause("diagnose", "report", status=2)
    assert words in cause["message"]
    assert cause["advice"]


def test_missing_file(user):
    assert "absent.txt" in user.cause("diagnose", "absent.txt", status=2)["message"]
