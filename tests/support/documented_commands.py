"""Finds the commands that the README and docs/ show, and the tests that claim to run them."""

import ast
import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MARK = re.compile(r"needs?\s(a\s)?(GPU|live\s\w+)", re.IGNORECASE)
COMMAND_LABELS = {"", "sh", "bash", "zsh", "fish", "shell", "console"}
WRAPPERS = {"exec", "runuser", "srun", "sudo", "time"}
BLOCK = re.compile(
    r"^ *```(?P<label>\w*)\n(?P<fenced>(?s:.*?))^ *```$|(?<=\n\n)(?P<indented>(?:    .*\n|\n(?=    ))+)",
    re.MULTILINE,
)


@dataclass
class Shown:
    """A command in a block or in the text, or with `is_quoted` one within some output."""

    page: str
    text: str
    is_inline: bool = False
    is_quoted: bool = False
    is_marked: bool = False
    output: str = ""
    shows_stderr: bool = True

    def __str__(self):
        return f"{self.page}: {self.text}"

    @property
    def steps(self):
        """The words of each simple command, less its variables and redirections."""
        lexer = shlex.shlex(self.text, posix=True, punctuation_chars="|;&")
        lexer.whitespace_split = True
        steps = [[]]
        try:
            words = iter(list(lexer))
        except ValueError as fault:
            raise AssertionError(f"{self}\nThis is no command ({fault}); its block needs a label.") from None
        for word in words:
            if inner := re.fullmatch(r"\$\((.*)\)", word):
                steps.append(inner[1].split())
            elif word in ("|", ";", "&&", "||", "&"):
                steps.append([])
            elif word in (">", ">>", "<", "2>"):
                next(words)
            elif steps[-1] or not re.match(r"\w+=", word):
                steps[-1].append(word)
        return [step for step in steps if step]

    @property
    def calls(self):
        """The arguments of each call of envd, wherever it lies and whatever wraps it."""
        return [
            step[place + 1 :]
            for step in self.steps
            for place, word in enumerate(step)
            if re.fullmatch(r"(\S*/)?envd|packaging/quickstart", word)
            and (place == 0 or word == "envd" and step[0] in WRAPPERS)
        ]


def _without_comment(line):
    return re.sub(r"\s+#\s.*", "", line).strip()


def _in_block(page, label, body, is_marked):
    """In a transcript only what follows "$ " is a command, and the rest is its output."""
    is_transcript = body.startswith("$ ")
    found, quoted = [], []
    for line in re.sub(r"\s*\\\n\s*", " ", body).splitlines():
        if label in COMMAND_LABELS and (line.startswith("$ ") or not is_transcript):
            if line.strip() and not line.lstrip().startswith("#"):
                text = _without_comment(line.removeprefix("$ "))
                found.append(Shown(page, text, is_marked=is_marked or bool(MARK.search(line))))
            continue
        if found:
            found[-1].output += line + "\n"
        if re.match(r"(\$| ) +envd [a-z]", line):
            quoted.append(Shown(page, line.lstrip("$ "), is_quoted=True))
    return found, quoted


def _in_text(page, text):
    """A mark counts for its own row of a table, or its own paragraph."""
    for part in re.split(r"\n\n|\n(?=\| |- )", text):
        for span in re.findall(r"`([^`]+)`", part):
            span = " ".join(span.replace("\\|", "|").split())
            if re.match(r"(\w+=\S+ )*envd \S|tests/run\b", span):
                yield Shown(page, span, is_inline=True, is_marked=bool(MARK.search(part)))


def shown_in(page, text):
    found, end, last_block = [], 0, []
    for block in BLOCK.finditer(text):
        before, end = text[end : block.start()], block.end()
        body = textwrap.dedent(block["indented"] or block["fenced"]).lstrip("\n")
        is_marked = bool(MARK.search(before.strip().rpartition("\n\n")[2]))
        commands, quoted = _in_block(page, block["label"] or "", body, is_marked)
        if block["label"] == "output":
            last_block[0].output, last_block[0].shows_stderr = body, False
        last_block = commands or last_block
        found += [*_in_text(page, before), *commands, *quoted]
    return [*found, *_in_text(page, text[end:])]


def pages():
    paths = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return {str(path.relative_to(ROOT)): path.read_text() for path in paths}


def claims():
    """From each command in a `@pytest.mark.runs(...)` to the file that has it."""
    return {
        ast.literal_eval(argument): path
        for path in ROOT.glob("tests/**/test_*.py")
        if "mark.runs" in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "pytest.mark.runs"
        for argument in node.args
    }
