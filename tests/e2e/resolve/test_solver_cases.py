"""The solver's cases: each file in cases/ is a command, a small index, and exactly what envd prints.

    # What the case shows.
    envd resolve app                  It gets --cpu unless it names a GPU, on x86_64 with glibc 2.31.
    --- index                         One file a line, with its requirements indented below it.
    app 2.0 python='>=3.9'            Also: sdist, tag=TAG, yanked=REASON, date=YYYY-MM-DD.
        lib<2
    torch 1.11.0+cu113                A version with a label goes to PyTorch's index.
    --- conda                         NAME VERSION BUILD, with its dependencies. By default, Python 3.10.
    --- file constraints.txt          Any file in the working folder.
    --- expected                      The exit status and the cause's code, then stderr and stdout.

`ENVD_TEST_REWRITE=1 pytest tests/e2e/resolve/test_solver_cases.py` writes what envd prints now into each
case. Read the difference before you commit it.
"""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from support.user import make_sdist, make_wheel

CASES = sorted((Path(__file__).parent / "cases").glob("*.txt"))
EXPECTED = "--- expected\n"
HOST = {"machine": "x86_64", "glibc": "2.31", "gpus": []}


def entries(section):
    """The words of each line, with the lines that are indented below it."""
    for entry in re.split(r"\n(?=\S)", section.strip()) if section.strip() else ():
        first, *below = entry.splitlines()
        yield shlex.split(first), [line.strip() for line in below]


def publish_index(mirror, section):
    yanked, uploaded = {}, {}
    for (name, version, *words), requires in entries(section):
        options = {key: value for key, _, value in (word.partition("=") for word in words)}
        label = version.partition("+")[2]
        arguments = (mirror.root / "pytorch" / label if label else mirror.pypi, name, version, requires)
        extras = sorted(set(re.findall(r"extra == '(\w+)'", " ".join(requires))))
        metadata = {"python": options.pop("python", None), "extras": extras}
        if options.pop("sdist", None) is None:
            path = make_wheel(*arguments, **metadata, tag=options.pop("tag", "py3-none-any"))
        else:
            path = make_sdist(*arguments, **metadata)
        yanked[path.name] = options.pop("yanked", False)
        uploaded[path.name] = options.pop("date", "2020-01-01") + "T12:00:00Z"
        assert not options, "the runner does not know this option"
    (mirror.root / "yanked.json").write_text(json.dumps(yanked))
    (mirror.root / "uploaded.json").write_text(json.dumps(uploaded))


def publish_channel(user, section):
    """Only the records: a solve fetches no conda package."""
    records = {}
    for (name, version, build), depends in entries(section):
        record = {"name": name, "version": version, "build": build, "depends": depends}
        records[f"{name}-{version}-{build}.tar.bz2"] = {**record, "build_number": 0, "sha256": "0" * 64}
    user.write("../channel/linux-64/repodata.json", json.dumps({"packages": records}))
    user.write("../channel/noarch/repodata.json", "{}")
    user.env["ENVD_CONDA_CHANNEL"] = (user.cwd.parent / "channel").as_uri()


def run(question, user, mirror):
    head, *rest = re.split(r"^--- (.*)\n", question, flags=re.MULTILINE)
    sections = dict(zip(rest[::2], rest[1::2]))
    publish_index(mirror, sections.pop("index", ""))
    publish_channel(user, sections.pop("conda", "python 3.10.14 0_cpython"))
    for title, text in sections.items():
        assert title.startswith("file "), "the runner does not know this section"
        user.write(title.split()[1], text)
    program, *arguments = shlex.split(head, comments=True)
    assert program == "envd"
    arguments += ["--no-daemon", "--host", user.write("../host.json", json.dumps(HOST))]
    arguments += [] if "--gpu" in arguments else ["--cpu"]
    done = user(*arguments, status=None)
    code = " " + user.cause(*arguments, status=done.returncode)["code"] if done.returncode else ""
    return f"exit {done.returncode}{code}\n{done.stderr}{done.stdout}"


def test_there_are_cases():
    assert CASES


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case(case, new_user, own_mirror):
    question, _, expected = case.read_text().partition(EXPECTED)
    # With nothing on PATH, the machine's own Pythons and compilers play no part.
    user = new_user(own_mirror, PATH="/nonexistent", ENVD_TORCH_INDEX=f"{own_mirror.url}/whl")
    answer = run(question, user, own_mirror)
    if os.environ.get("ENVD_TEST_REWRITE"):
        case.write_text(question + EXPECTED + answer)
    else:
        assert answer == expected
