"""Every command that the README and docs/ show is run, or says why it cannot be.

Each call of envd is held against the table of commands. One in the text that has no arguments, or has
placeholders in capitals, is a synopsis and needs no more; so is one in a block with [OPTIONAL] parts.
Any other command is one of these:

    marked    "needs a GPU" or "needs a live ...", on its line or in the paragraph above its block
    claimed   by `@pytest.mark.runs("...")` on a test that runs it, with names and addresses of its own
    run here  as it is written, in the order of its page, and with what it prints compared

In the output that a page shows, "..." stands for anything. A block that holds no commands needs a label
such as `text`; one labelled `output` is the stdout of the first command of the block above.
"""

import re

import pytest

from support.docs_runner import PageRunner
from support.documented_commands import ROOT, claims, pages, shown_in
from support.help_pages import help_pages

PAGES = pages()
CLAIMS = claims()
PLACEHOLDER = re.compile(r"\[|(conda:)?([A-Z_]+[,:=@|/]*)+(\.\.\.)?$|\.\.\.$")


def read_call(table, words):
    """What is wrong with a call of envd or else None, and the words that are not in the table."""
    name = next((word for word in words if word in table), "")
    options, operands, values = {**table[""].options, **table[name].options}, [], []
    rest = iter(words)
    for word in rest:
        if word == "--" or name == "run" and len(operands) > 1:
            values += rest
        elif re.match(r"--?[a-zA-Z]", word):
            option, equals, value = word.partition("=")
            if option not in options:
                return f"'envd {name}' has no option {option}", []
            values += [value] if equals else [next(rest, "")] if options[option][:1] not in "[" else []
        else:
            operands.append(word)
    if operands and operands[0] not in (name, "help") and not PLACEHOLDER.match(operands[0]):
        return f"there is no command '{operands[0]}'", []
    operands, verbs = operands[1:], table[name].verbs
    if verbs and operands and not PLACEHOLDER.match(operands[0]):
        verb = next((verb for verb in verbs if verb[: len(operands)] == tuple(operands[: len(verb)])), None)
        if not verb:
            return f"'envd {name}' has no verb '{operands[0]}'", []
        operands = operands[len(verb) :]
    return None, [word for word in operands + values if word]


def is_synopsis(table, shown):
    arguments = [word for call in shown.calls for word in read_call(table, call)[1]]
    if not shown.is_inline:
        return any(word.startswith("[") for word in arguments)
    return not arguments or any(map(PLACEHOLDER.match, arguments))


def is_a_suite(shown):
    suites = ["SUITE", *re.findall(r"^(\w+)\)$", (ROOT / "tests/run").read_text(), re.MULTILINE)]
    program, *words = shown.steps[0]
    return program == "tests/run" and len(shown.steps) == 1 and set(words[:1]) <= set(suites)


def to_be_run(table, commands):
    """Those that nothing else accounts for, and those whose output is shown."""
    return [
        shown
        for shown in commands
        if not (shown.is_quoted or shown.is_marked or is_a_suite(shown))
        and not (shown.calls and is_synopsis(table, shown))
        and (shown.text not in CLAIMS or shown.output and shown.text.startswith("packaging/quickstart "))
    ]


@pytest.fixture
def table(build_dir):
    return help_pages(build_dir / "envd")


def faults_in(table, commands):
    found = [(shown, read_call(table, call)[0]) for shown in commands for call in shown.calls]
    return [f"{shown}: {fault}" for shown, fault in found if fault]


def test_every_call_fits_the_table_of_commands(table):
    examples = {
        f"envd {name} --help": f"```sh\n{page.section('Examples')}```\n" for name, page in table.items()
    }
    commands = [shown for page in {**PAGES, **examples}.items() for shown in shown_in(*page)]
    assert len(commands) > 100
    assert faults_in(table, commands) == []
    # Many a page has nothing to run, so the test of each page cannot tell that none has.
    assert sum(len(to_be_run(table, shown_in(*page))) for page in PAGES.items()) > 30


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page_work(table, new_user, real_mirror, own_mirror, page):
    with PageRunner(new_user(real_mirror), real_mirror, own_mirror, PAGES[page]) as runner:
        for shown in to_be_run(table, shown_in(page, PAGES[page])):
            runner.perform(shown)


def test_a_claim_is_for_a_command_that_is_shown_and_that_the_test_has(table):
    commands = {shown.text: shown for page in PAGES.items() for shown in shown_in(*page)}
    assert CLAIMS and CLAIMS.keys() - commands.keys() == set()
    for text, path in CLAIMS.items():
        source = re.sub(r"@pytest\.mark\.runs\((?s:.*?)\)\n(?=@|def )", "", path.read_text())
        for module in re.findall(r"^(?:from|import) (?:support\.)?(\w+)", source, re.MULTILINE):
            source += "".join(helper.read_text() for helper in ROOT.glob(f"tests/*/{module}.py"))
        shown = commands[text]
        if f'"{shown.page}"' in source or re.search(r"def test_\w+\(.*\bdocumented\b", source):
            continue  # it takes the command from the page, or from its own mark by that fixture
        names = [word for call in shown.calls for word in call if word in table or word.startswith("--")]
        for name in names or [step[0].rpartition("/")[2] for step in shown.steps if step[0] != "sudo"]:
            assert name.partition("=")[0] in source, f"{path.name} never mentions {name} of {shown}"


@pytest.mark.parametrize(
    ("markdown", "complaint"),
    [
        ("Use `envd frobnicate`.", "no command 'frobnicate'"),
        ("| `envd sync --stack` | x |", "no option --stack"),
        ("`envd cache purge NAME`", "no verb 'purge'"),
        ("```text\nTry:\n  envd install --frob\n```", "no option --frob"),
        ("`tests/run nonsense`", "neither marked nor claimed"),
        ("x\n\n    curl example.org | sh\n", "neither marked nor claimed"),
        ("```sh\nenvd bundle -o /srv/x\n```", "outside the test's folder"),
        ("Try `envd why nothing`.", "exit 1"),
        ("```\n$ envd list\nseven ...\n```", "prints something else"),
        ("```sh\nenvd --version\n```\n\n```output\nenvd 0.0.0\n```", "prints something else"),
        ("```sh\nenvd why nothing  # needs a GPU\n```\n\n`envd why NAME`", None),
        ("This needs a live server:\n\n    curl example.org\n", None),
    ],
)
def test_what_these_checks_catch(table, new_user, real_mirror, own_mirror, markdown, complaint):
    def check():
        commands = shown_in("page", markdown + "\n")
        assert commands and not faults_in(table, commands), faults_in(table, commands)
        with PageRunner(new_user(real_mirror), real_mirror, own_mirror, markdown) as runner:
            for shown in to_be_run(table, commands):
                runner.perform(shown)

    if complaint:
        with pytest.raises(AssertionError, match=complaint):
            check()
    else:
        check()


def anchors_of(text):
    headings = re.findall(r"^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    broken, reached = [], {ROOT / "README.md"}
    for page, text in {**PAGES, "CHANGELOG.md": (ROOT / "CHANGELOG.md").read_text()}.items():
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", text):
            target = ((ROOT / page).parent / path).resolve() if path else ROOT / page
            reached.add(target)
            if not target.is_file() or anchor and anchor not in anchors_of(target.read_text()):
                broken.append(f"{page}: {path}#{anchor}")
    assert broken == []
    assert {ROOT / page for page in PAGES} <= reached
