"""Reads the names that a release's modules have from its files, without running any of them."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# A function or a class at the margin, with its decorators' effect left aside, up to the end of its body.
DEFINITION = re.compile(
    r"^(?:async def|def|class) (?!__getattr__)(\w+).*\n(?:[ \t)\]#].*\n|\n)*", re.MULTILINE
)
MAKES_NAMES = re.compile(
    r"(glob|loc)als\(\)(\[(?!.__)|\.update)|setattr\(sys\.modules|^\s*exec\(", re.MULTILINE
)
SERVES_TABLE = re.compile(r"^\s*(__getattr__\b.*=|sys\.modules\[__name__\] =)", re.MULTILINE)


@dataclass
class Module:
    names: set[str] = field(default_factory=set)
    offered: set[str] = field(default_factory=set)  # those that it did not just import for its own use
    exported: set[str] | None = None  # its __all__, if that is a plain list
    is_open: bool = False  # it may have names that its text does not show


def parse(text: str) -> ast.Module:
    """Bodies are most of a library's text and bind no name of the module, so they are left out."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(DEFINITION.sub(r"def \1(): pass\n", text))
        except SyntaxError:
            return ast.parse(text)


def statements(body: list[ast.stmt], with_typing: bool) -> Iterator[ast.stmt]:
    for each in body:
        if isinstance(each, ast.If):
            test = ast.unparse(each.test)
            if with_typing or not re.fullmatch(r"[\w.]*TYPE_CHECKING", test):
                yield from statements(each.body, with_typing)
            yield from statements(each.orelse, with_typing)
        elif isinstance(each, ast.Try):
            handlers = [line for handler in each.handlers for line in handler.body]
            yield from statements([*each.body, *handlers, *each.orelse, *each.finalbody], with_typing)
        elif isinstance(each, ast.With):
            yield from statements(each.body, with_typing)
        else:
            yield each


def words_in(node: ast.AST) -> set[str]:
    values = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return {value for value in values if isinstance(value, str) and value.isidentifier()}


def served_by(node: ast.AST) -> set[str]:
    """The names in a lazy module's table. JAX keeps a removed one there as (message, None)."""
    names = words_in(node)
    for table in (each for each in ast.walk(node) if isinstance(each, ast.Dict)):
        for key, value in zip(table.keys, table.values):
            if key and isinstance(value, ast.Tuple) and value.elts and ast.unparse(value.elts[-1]) == "None":
                names -= words_in(key)
    return names


def keywords_of(definition: ast.stmt) -> set[str] | None:
    """What a call of a function, a class or a dataclass takes. None if it may take more than it lists."""
    if isinstance(definition, ast.FunctionDef):
        arguments = [*definition.args.args, *definition.args.kwonlyargs]
        # A decorator that names a keyword keeps it working after it was renamed.
        renamed = {word for each in definition.decorator_list for word in words_in(each)}
        return None if definition.args.kwarg else {each.arg for each in arguments} - {"self"} | renamed
    if not isinstance(definition, ast.ClassDef):
        return None
    for each in definition.body:
        if isinstance(each, ast.FunctionDef) and each.name == "__init__":
            return keywords_of(each)
    fields = {ast.unparse(each.target) for each in definition.body if isinstance(each, ast.AnnAssign)}
    return None if definition.bases else fields


class Sources:
    """One release, unpacked in a folder."""

    def __init__(self, folder: Path, top: str) -> None:
        self.top = top
        self.files: dict[str, Path] = {}
        self.modules: dict[str, Module] = {}
        for path in (folder / top).rglob("*.py"):
            parts = path.relative_to(folder).with_suffix("").parts
            name = ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
            if name not in self.files or parts[-1] == "__init__":
                self.files[name] = path

    def text(self, name: str) -> str:
        return self.files[name].read_text(errors="replace") + "\n"

    def is_package(self, name: str) -> bool:
        return self.files[name].name == "__init__.py"

    def keywords(self, module: str, name: str) -> set[str] | None:
        body = ast.parse(self.text(module)).body if module in self.files else []
        found = [each for each in body if getattr(each, "name", None) == name]
        return keywords_of(found[-1]) if found else None

    def add_import(self, name: str, module: Module, line: ast.ImportFrom) -> None:
        parts = name.split(".")
        base = parts[: len(parts) - line.level + self.is_package(name)] if line.level else []
        origin = ".".join([*base, *filter(None, [line.module])])
        names = {alias.asname or alias.name for alias in line.names}
        if names == {"*"}:
            is_foreign = origin.partition(".")[0] != self.top
            other = self.module(origin) if origin in self.files else Module(is_open=is_foreign)
            names = other.names if other.exported is None else other.exported
            module.is_open |= other.is_open and other.exported is None
            module.offered |= names & other.offered
        elif origin.partition(".")[0] == self.top:
            # "x as x" is how a module says that it offers what it imports.
            repeated = {alias.name for alias in line.names if alias.asname == alias.name}
            module.offered |= names if self.is_package(name) else repeated
        module.names |= names

    def add_statement(self, name: str, module: Module, line: ast.stmt) -> None:
        if isinstance(line, ast.ImportFrom):
            self.add_import(name, module, line)
        elif isinstance(line, ast.Import):
            module.names |= {alias.asname or alias.name.partition(".")[0] for alias in line.names}
        elif isinstance(line, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            module.names.add(line.name)
            module.offered.add(line.name)
            module.is_open |= line.name == "__getattr__"
        else:
            found = [each for each in ast.walk(line) if isinstance(each, ast.Name)]
            stored = {each.id for each in found if isinstance(each.ctx, ast.Store)}
            module.names |= stored
            module.offered |= {each for each in stored if each[0].isupper()}
            module.names -= {each.id for each in found if isinstance(each.ctx, ast.Del)}
            if any(each.id == "__all__" for each in found):
                is_plain = isinstance(line, ast.Assign) and isinstance(line.value, (ast.List, ast.Tuple))
                module.exported = words_in(line) if is_plain else None

    def module(self, name: str) -> Module:
        if name in self.modules:
            return self.modules[name]
        module = self.modules[name] = Module()
        text = self.text(name)
        try:
            tree = parse(text)
        except SyntaxError:
            module.is_open = True
            return module
        is_lazy = bool(SERVES_TABLE.search(text))
        # A module that replaces itself shows under TYPE_CHECKING what it will serve.
        lines = list(statements(tree.body, with_typing="sys.modules[__name__] =" in text))
        for line in lines:
            self.add_statement(name, module, line)
        if is_lazy:
            module.names |= {word for line in lines for word in served_by(line)}
            module.offered |= {word for line in lines for word in served_by(line)}
        module.is_open |= bool(MAKES_NAMES.search(text))
        return module
