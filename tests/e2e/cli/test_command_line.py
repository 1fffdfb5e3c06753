"""Help, the manual, slips of the hand, colour and progress."""

import random
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from support.help_pages import help_pages
from support.terminal import Terminal
from support.user import make_wheel

REFERENCE = (Path(__file__).resolve().parents[3] / "docs/reference/commands.md").read_text()


@pytest.fixture
def user(new_user):
    return new_user(LC_ALL="C.UTF-8")


@pytest.fixture
def pages(build_dir):
    return help_pages(build_dir / "envd")


def test_help_has_a_description_and_examples_and_fits_80_columns(pages):
    assert {"install", "config", "serve"} < pages.keys()
    for name, page in pages.items():
        examples = page.section("Examples")
        assert page.section("Description").strip() and f"envd {name}" in examples, name
        assert max(map(len, page.text.replace(examples, "").splitlines())) <= 80, name
        options = re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)(?: [A-Z]\S*)?(?:  |$)", page.text, re.MULTILINE)
        assert "--json" in options and len(options) == len(set(options)), name


def test_every_way_to_ask_for_help_or_the_version(user, pages):
    for words in (["help", "sync"], ["sync", "-h"], ["--help", "sync"]):
        assert user(*words).stdout == pages["sync"].text
    assert user("help").stdout == pages[""].text
    assert user("-V").stdout == f"envd {user.json('--version')['version']}\n"
    assert not list(user.home.iterdir())


def test_the_manual_says_what_help_does_and_groff_has_no_complaint(user, pages):
    user("manual", "-o", "man/man1")
    files = {name: user.cwd / "man/man1" / f"envd{name and '-'}{name}.1" for name in pages}
    assert set((user.cwd / "man/man1").iterdir()) == set(files.values())
    assert user("manual", "why").stdout == files["why"].read_text()
    for name, page in pages.items():
        shown = user.execute("groff", "-man", "-ww", "-Tutf8", "-P-cbou", files[name])
        assert shown.stderr == ""
        summary, rest = page.text.split(".\n\n", 1)
        rest = re.sub(r"^(\w.*):$", lambda heading: heading[1].upper(), rest, flags=re.MULTILINE)
        # Lines break at other places, but every character is there and in order.
        assert "".join((summary + rest).split()) in "".join(shown.stdout.split()), name


def test_the_reference_has_every_command_verb_and_option_and_no_other(pages):
    table = REFERENCE.split("| Command | Does |")[1].split("\n\n")[0]
    rows = dict(re.findall(r"^\| `([a-z-]+)(.*)", table, re.MULTILINE))
    assert list(rows) == list(pages)[1:]
    for name, row in rows.items():
        for verb in pages[name].verbs:
            assert f"`{verb[0]}`" in row, (name, verb)
    options = {option for page in pages.values() for option in page.options if option.startswith("--")}
    assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", REFERENCE)) == options


def test_the_manual_and_the_reference_agree_on_exit_statuses(user):
    manual = re.findall(r"^\\fB(\d+)\\fR\n(.*)", user("manual").stdout, re.MULTILINE)
    assert manual == re.findall(r"^\| (\d+) \| (.*)\. \|$", REFERENCE.lower(), re.MULTILINE) != []


def test_the_verbs_of_cache_and_config_in_help_are_those_that_they_have(user, pages):
    """With too many operands each stops short of doing anything, but only after it has been found."""
    for name in ("cache", "config"):
        assert len(pages[name].verbs) > 2
        for verb in set(pages[name].verbs) - {("warm",), ("set",)}:
            assert "write it as" in user(name, *verb, "a", "b", "--no-daemon", status=2).stderr


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("isntall six", "Did you mean 'install'?"),
        ("INSTALL", "Did you mean 'install'?"),
        ("diag", "Did you mean 'diagnose'?"),
        ("uninstall six", "Did you mean 'remove'?"),
        ("activate", ". .venv/bin/activate"),
        ("xy", "See 'envd --help'."),
        ("help instal", "Did you mean 'install'?"),
        ("manual instal", "Did you mean 'install'?"),
        ("cache verfy", "Did you mean 'verify'?"),
        ("cache frobnicate", "It takes status, gc, "),
        ("serve token ad ann", "Did you mean 'add'?"),
        ("completion powershell", "It takes bash, zsh, fish"),
        ("install --requirements x", "Did you mean '--requirement'?"),
        ("install --index=x", "Did you mean '--index-url'?"),
        ("install -gpu 3090", "Did you mean '--gpu'?"),
        ("install --frobnicate", "See 'envd install --help'."),
        ("install --stack", "That is an option of 'resolve'."),
        ("install requirements.txt", "To ask for what it lists"),
        ("sync requirements.txt", "To ask for what it lists"),
        ("install python=3.9 six", "--python 3.10"),
        ("install six 1.16.0", "NAME==1.16.0"),
        ("install --gpu RTX A5000", "in quotes"),
        ("install --gpu 3090 Ti", "in quotes"),
        ("doctor .", "Did you mean --prefix .?"),
        ("sync other.lock", "Did you mean --lock other.lock?"),
        ("config get index_url", "Did you mean 'index-url'?"),
        ("config get colour", "'envd config' lists them."),
    ],
)
def test_a_slip_gets_the_next_step(user, words, advice):
    assert advice in user.cause("--no-daemon", *words.split(), status=2)["advice"]


def test_what_only_looks_like_a_slip_is_taken(user):
    make_wheel(user.cwd / "wheels", "some.yaml", "1")
    user.env["SHELL"] = "/usr/bin/fish"
    done = user("install", "--gpu", "3090", "some.yaml", "-f", "wheels", "--no-index", "--prefix=~/env")
    assert done.stdout.endswith(f"source {user.home}/env/bin/activate.fish\n")
    assert "Put 'python' before" in user("run", "--prefix=~/env", "train.py", status=2).stderr


@pytest.mark.parametrize(
    ("variables", "coloured"),
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_colour_is_for_terminals_that_want_it(new_user, variables, coloured):
    user = new_user(**variables)
    for word, status in (("--help", 0), ("instal", 2)):
        with Terminal(user, user.binary, word) as terminal:
            assert ("\x1b" in terminal.finish(status)) == coloured
        piped = user(word, status=status)
        assert "\x1b" not in piped.stdout + piped.stderr


def test_help_fits_a_narrow_terminal(new_user):
    user = new_user(NO_COLOR="1")
    with Terminal(user, user.binary, "sync", "--help", columns=60) as terminal:
        assert max(map(len, terminal.finish().splitlines())) <= 60


@pytest.fixture
def trickle(own_mirror):
    """A command whose download arrives slowly until `hurry` is set."""
    make_wheel(own_mirror.pypi, "large", "1", files={"data.bin": random.Random(0).randbytes(3 << 20)})
    hurry = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            request = Request(own_mirror.url + self.path, headers={"Accept": self.headers["Accept"]})
            with urlopen(request) as answer:
                self.send_response(200)
                for name in ("Content-Type", "Content-Length"):
                    self.send_header(name, answer.headers[name])
                self.end_headers()
                while piece := answer.read(2048):
                    self.wfile.write(piece)
                    hurry.wait(0.05)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield (
            ("install", "large", "--cpu", "-i", f"http://127.0.0.1:{server.server_address[1]}/simple"),
            hurry,
        )
        hurry.set()
        server.shutdown()


FIGURES = r"[\d.]+ .iB of 3\.0 MiB, [\d.]+ .?i?B/s, \d+ (s|min) left"


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_progress_on_a_terminal_has_speed_and_time_left_and_goes_away(user, trickle, columns):
    command, hurry = trickle
    with Terminal(user, user.binary, *command, columns=columns) as terminal:
        line = terminal.expect(rf"downloading[^\r\n]*{FIGURES}\r\n")[0].rstrip()
        hurry.set()
        after_the_last_bar = terminal.finish().rpartition("MiB")[2]
    assert len(line) < columns and bool(re.search(r"\[#+-+\]", line)) == (columns >= 80)
    assert "\x1b[J" in after_the_last_bar


def test_progress_in_a_pipe_is_a_plain_line_for_what_takes_long(user, trickle):
    command, hurry = trickle
    with user.start(user.binary, *command) as process:
        line = next(line for line in process.stderr if "MiB" in line)
        hurry.set()
        rest = "".join(process.communicate())
    assert re.fullmatch(rf"downloading: {FIGURES}\n", line)
    assert process.returncode == 0 and not re.search(r"[\x1b\r]", rest)
