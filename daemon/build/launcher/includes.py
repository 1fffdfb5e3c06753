"""Follows a source's #include lines. It ignores every #if, so it finds too many files and never too few."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Optional

from command import Command

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include(?:_next)?[ \t]*([<"])([^>"\n]+)', re.M)
COMPUTED_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include(?:_next)?[ \t]+[A-Za-z_\\]", re.M)
# The folders of Python and of CUDA, whose headers know nothing of torch or of the source.
FOREIGN_MARKS = ("Python.h", "cuda_runtime_api.h")


def read_text(path: str) -> str:
    with open(path, encoding="latin-1") as file:
        return file.read()


class Includes:
    def __init__(self, command: Command, shims: str) -> None:
        paths = [shims, *(folder.path for folder in command.folders)]
        self.folders = [
            path for path in paths if not any(os.path.exists(f"{path}/{mark}") for mark in FOREIGN_MARKS)
        ]
        self.found: dict[str, list[str]] = {}
        self.starts = [os.path.abspath(command.source)]
        for name in command.forced:
            self.starts += self.find(name, os.getcwd())

    def find(self, name: str, beside: Optional[str] = None) -> "Iterator[str]":
        """Every file of that name, since #include_next may lead to any of them."""
        if name not in self.found:
            paths = (os.path.join(folder, name) for folder in self.folders)
            self.found[name] = [os.path.realpath(path) for path in paths if os.path.isfile(path)]
        if beside and os.path.isfile(os.path.join(beside, name)):
            yield os.path.realpath(os.path.join(beside, name))
        yield from self.found[name]

    def walk(self, text_of: "Callable[[str], Optional[str]]") -> "dict[str, str]":
        """The text of each file that is reached. One for which `text_of` gives None is left out."""
        texts = {}
        waiting, seen = list(self.starts), set(self.starts)
        while waiting:
            path = waiting.pop()
            text = text_of(path)
            if text is None:
                continue
            texts[path] = text
            for mark, name in INCLUDE.findall(text):
                new = set(self.find(name, os.path.dirname(path) if mark == '"' else None)) - seen
                seen |= new
                waiting += new
        return texts
