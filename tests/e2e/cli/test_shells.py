"""Activation in interactive shells, and what editors and other installers look for in an environment."""

import json
import re
import sys
from pathlib import Path

import pytest

from support.terminal import Terminal

UV = Path(sys.executable).with_name("uv")
SHELLS = {
    "bash": ("--norc", "PS1=rea''dy:", ". {}/bin/activate"),
    "zsh": ("-f", "PS1=rea''dy:", ". {}/bin/activate"),
    "fish": ("--no-config", "function fish_prompt; echo -n rea''dy:; end", "source {}/bin/activate.fish"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_prompt_and_the_path_follow_each_switch(envd, shell):
    option, set_prompt, activate = SHELLS[shell]
    envd("install", "six", "--cpu", "--prefix", "ours")
    envd.execute("/usr/bin/python3", "-m", "venv", "--without-pip", "theirs")
    envd.env["TERM"] = "dumb"

    def after(command):
        terminal.type(
            f"{command}; printf '<%s>' (printenv PATH)\n".replace("(", "(" if shell == "fish" else "$(")
        )
        path = terminal.expect("<(/.*?)>")[1]
        return path.replace(f"{envd.cwd}/", ""), re.findall(r"\((\w+)\)", terminal.expect("(?s).*?ready:")[0])

    with Terminal(envd, shell, option, "-i", columns=200) as terminal:
        plain, _ = after(set_prompt)
        for name in ("ours", "ours", "theirs", "ours"):
            assert after(activate.format(name)) == (f"{name}/bin:{plain}", [name])
        assert after("deactivate") == (plain, [])


@pytest.mark.parametrize("python", ["/usr/bin/python3", "3.9"])
def test_editors_and_installers_take_it_for_a_venv(envd, python):
    envd("install", "six", "--cpu", "--python", python)
    prefix = envd.cwd / ".venv"
    version = envd.python("import platform; print(platform.python_version())")
    assert f"version = {version}" in (prefix / "pyvenv.cfg").read_text().splitlines()
    assert (prefix / "bin/activate").is_file() and not (prefix / "conda-meta").exists()
    for installer in ([UV, "--no-config", "--offline", "pip"], [prefix / "bin/python", "-m", "pip"]):
        listed = json.loads(envd.execute(*installer, "list", "--format", "json").stdout)
        assert "six" in [package["name"] for package in listed]
