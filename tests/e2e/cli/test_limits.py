"""Input far beyond real use is refused, in words that name the limit."""

import pytest

from support.user import make_wheel, versions

GROUPS = "[dependency-groups]\n"


def numbered(form, count):
    return "".join(form.format(number, number + 1) for number in range(count))


def includes(depth, each):
    files = {f"{number}.txt": f"-r {number + 1}.txt\n" * each for number in range(depth)}
    return {**files, f"{depth}.txt": ""}


def aliases(levels):
    return "k0: &a0 x\n" + numbered("k{1}: &a{1} [*a{0}, *a{0}, *a{0}]\n", levels)


# The first file of each is the one that is read.
PROJECTS = {
    "include-depth": (includes(33, 1), "nested too deeply; the limit is 32"),
    "include-fan-out": (includes(30, 2), "too many files are included; the limit is 1000"),
    "include-fan-out-by-line": (
        {"e.yml": "dependencies:\n- pip:\n" + "  - -r 0.txt\n" * 5, **includes(8, 2)},
        "too many files are included; the limit is 1000",
    ),
    "repeated-text": ({"r.txt": "-r b.txt\n" * 100, "b.txt": "#" * 2**20}, "limit of 64 MiB"),
    "requirements": ({"r.txt": "a\n" * 20_001}, "limit of 20000 requirements"),
    "options": ({"r.txt": "--no-binary " + numbered("a{},", 20_001)}, "limit of 20000 requirements"),
    "hashes": ({"r.txt": "a" + numbered(" --hash=sha256:{:064}", 5001)}, "limit is 5000"),
    "extras": ({"r.txt": f"a[{numbered('e{},', 1000)}x]"}, "too many extras; the limit is 1000"),
    "marker": ({"r.txt": "a;" + "(" * 100_000}, "nested too deeply; the limit is 64"),
    "toml-depth": ({"p.toml": "a=" + "[" * 100_000}, "nested too deeply; the limit is 128"),
    "toml-values": ({"p.toml": "a=[" + "[]," * 2_000_000}, "too many values; the limit is 2000000"),
    "toml-table": ({"p.toml": "[t]\n" + numbered("a{}=1\n", 20_001)}, "'t' has too many entries"),
    "group-depth": (
        {"p.toml": GROUPS + numbered("g{}=[{{include-group='g{}'}}]\n", 40)},
        "nested too deeply; the limit is 32",
    ),
    "group-fan-out": (
        {
            "p.toml": GROUPS
            + numbered("g{0}=[{{include-group='g{1}'}},{{include-group='g{1}'}}]\n", 30)
            + "g30=[]"
        },
        "limit of 20000 requirements",
    ),
    "yaml-flow-depth": ({"e.yml": "a: " + "[ # ]\n " * 100_000}, "nested too deeply; the limit is 64"),
    "yaml-block-depth": ({"e.yml": "- " * 100_000}, "nested too deeply; the limit is 64"),
    "yaml-aliases": ({"e.yml": aliases(40)}, "limit of 20000 values"),
    "yaml-long-alias": ({"e.yml": f"a: &a {'x' * 2**20}\nb: [{'*a,' * 20}]"}, "or 16 MiB"),
    "conda-list": ({"l.txt": "# $ conda create --name\n" + "a=1\n" * 20_001}, "limit of 20000 requirements"),
}


@pytest.fixture
def user(new_user, own_mirror):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")


def refusal(user, *arguments, status=2):
    return user.cause("resolve", "--no-daemon", *arguments, status=status)["message"]


@pytest.mark.parametrize("case", PROJECTS)
def test_project_files(user, case):
    files, words = PROJECTS[case]
    for name, text in files.items():
        user.write(name, text)
    group = ("--group", "g0") if case.startswith("group") else ()
    assert words in refusal(user, "-r", next(iter(files)), *group)


def test_files_within_the_limits_are_read(user, own_mirror):
    make_wheel(own_mirror.pypi, "a", "1")
    for name, text in {**includes(31, 1), "31.txt": "a;" + "(" * 64 + "os_name=='posix'" + ")" * 64}.items():
        user.write(name, text)
    user.write("e.yml", aliases(5) + "dependencies: [{pip: &lines [-r 0.txt]}, {pip: *lines}]\n")
    assert versions(user.json("resolve", "--no-daemon", "-r", "e.yml")) == {"a": "1"}


@pytest.mark.parametrize(
    "command, mebibytes",
    [
        ("resolve -r", 64),
        ("resolve -c", 16),
        ("resolve --host", 1),
        ("sync --lock", 256),
        ("diagnose", 16),
        ("matrix import", 16),
    ],
)
def test_a_file_without_end(user, command, mebibytes):
    message = user.cause(*command.split(), "/dev/zero", "--no-daemon", status=2)["message"]
    assert f"limit of {mebibytes << 20} bytes" in message


def test_json(user):
    user.write("host.json", '{"a":' * 100_000)
    assert "nested too deeply; the limit is 1000" in refusal(user, "--host", "host.json")
    user.write("envd.lock", "[" + "1," * 5_000_001 + "1]")
    assert "too many values; the limit is 5000000" in user.cause("sync", "--no-daemon", status=2)["message"]


@pytest.mark.parametrize("base, links", [(2**20, 300), (1, 500_001)])
def test_pages(user, base, links):
    user.write("links.html", f"<base href='/{'x' * base}'>" + "<a href=/a>" * links)
    assert "500000 files or 256 MiB" in refusal(user, "--no-index", "-f", "links.html", "a", status=3)


def test_metadata(user):
    make_wheel(user.cwd, "a", "1", ["b"] * 20_000)
    assert "too many fields; the limit is 20000" in refusal(user, "--no-index", "-f", ".", "a", status=1)
