"""Completion, by pressing Tab in the real shells."""

import json
import random
import shutil

import pytest

from support.help_pages import help_pages
from support.terminal import Terminal
from support.user import make_wheel

# What is typed before Tab, and the last word afterwards.
CASES = {
    "envd reso": "resolve",
    "envd --home x reso": "resolve",
    "envd help reso": "resolve",
    "envd install --exclude-n": "--exclude-newer",
    "envd cache dis": "distrust",
    "envd serve token rev": "revoke",
    "envd matrix reset u": "update",
    "envd matrix list wheel_s": "wheel_sites",
    "envd config set max-": "max-size",
    "envd install --sandbox req": "require",
    "envd install --sandbox=req": "--sandbox=require",
    "envd install --only-binary :a": ":all:",
    "envd install --gpu RTX-3090-T": "RTX-3090-Ti",
    "envd install --gpu rtx-3090-t": "RTX-3090-Ti",
    "envd install --gpu=RTX-3090-T": "--gpu=RTX-3090-Ti",
    "envd install --index-url http://127.0.0.1:1/simple torch==1.11 detec": "detectron2",
    "envd install -r needs": "needs of mine.txt",
    "envd install ./needs": "./needs of mine.txt",
    "envd sync --lock=some": "--lock=some.lock",
    "envd sync --prefix plac": "place/",
    "envd remove --prefix ~/env tin": "tiny",
    "envd remove --prefix=~/env tin": "tiny",
    "envd run sha256s": "sha256sum",
    "envd run python --gpu some": "some.lock",
    "envd detect some": "some",
}
SHELLS = {
    "bash": ("--norc", 'eval "$(envd completion bash)"'),
    "zsh": ("-f", 'bindkey -e; autoload compinit; compinit -D -u; eval "$(envd completion zsh)"'),
    "zsh from fpath": (
        "-f",
        "bindkey -e; envd completion zsh > ~/_envd; fpath=(~ $fpath); autoload compinit; compinit -D -u",
    ),
    "fish": ("--no-config", "envd completion fish | source"),
}


@pytest.fixture
def user(new_user, build_dir):
    return new_user(PATH=f"{build_dir}:/usr/bin:/bin")


def offered(user, *words):
    return [line.split("\t")[0] for line in user("completion", "words", "--", *words).stdout.splitlines()]


@pytest.mark.runs(
    'eval "$(envd completion bash)"', 'eval "$(envd completion zsh)"', "envd completion fish | source"
)
@pytest.mark.parametrize("shell", SHELLS)
def test_tab(user, shell):
    option, loading = SHELLS[shell]
    for name in ("needs of mine.txt", "some.lock", "place/file", "placard.txt"):
        user.write(name, "")
    wheel = make_wheel(user.home, "tiny", "1")
    user("install", wheel, "--prefix", user.home / "env", "--cpu", "--no-index", "--no-daemon")
    show = user.home / "show"
    show.write_text('#!/bin/sh\nfor last; do :; done; echo "<<$last>>"\n')
    show.chmod(0o755)
    results = {}
    with Terminal(user, shell.split()[0], option, "-i", columns=200) as terminal:
        terminal.type(f"{loading}; ~/show ready\n")
        terminal.expect("<<ready>>")
        for typed in CASES:
            # The shell turns bracketed paste on when its line editor is listening.
            terminal.expect(r"\x1b\[\?2004h" if shell != "fish" else r"[>#] ")
            terminal.type(f"{typed}\t\x01~/show \n")
            results[typed] = terminal.expect("<<(.*)>>")[1].rstrip("/")
    assert results == {typed: word.rstrip("/") for typed, word in CASES.items()}
    assert not user.json("daemon")["running"]


def test_it_offers_what_help_lists(user, build_dir):
    pages = help_pages(build_dir / "envd")
    assert offered(user, "") == list(pages)[1:]
    for name, page in pages.items():
        words = [name] if name else []
        assert set(offered(user, *words, "--")) == {each for each in page.options if each.startswith("--")}
        if page.verbs:
            assert set(offered(user, name, "")) == {verb[0] for verb in page.verbs}


def test_names_of_gpus_need_no_quotes_and_are_understood(user):
    names = offered(user, "detect", "--gpu", "")
    assert {"RTX-A5000", "A5000", "T4"} < set(names)
    assert all(name.replace("-", "").replace(".", "").isalnum() for name in names)
    for name in random.Random(0).sample(names, 25):
        causes = user.json("detect", "--gpu", name, "--no-daemon", status=None)["causes"]
        assert [cause["code"] for cause in causes] in ([], ["gpu-ambiguous"]), name


def test_a_labs_own_recipe_is_offered(user):
    source = {"label": "all", "releases": ">=1", "version": "1"}
    recipe = json.dumps({"name": "lab-ops", "imports": ["ops"], "sources": [source]})
    user("matrix", "import", user.write("recipe.json", recipe), "--no-daemon")
    assert offered(user, "build", "lab") == ["lab-ops"]


def test_it_is_silent_where_it_has_no_answer(user):
    broken = user.write(user.home / ".config/envd/config.toml", "nonsense")
    for words in (
        ["remove", ""],
        ["install", "--gpu", ""],
        ["install", "--nothing=x"],
        ["sync", "-"] * 2 + ["x"],
    ):
        done = user("completion", "words", "--", *words)
        assert done.stdout + done.stderr == ""
    broken.unlink()


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not installed")
def test_shellcheck_passes_the_script_for_bash(user):
    user.execute("shellcheck", "--shell=bash", user.write("script", user("completion", "bash").stdout))
