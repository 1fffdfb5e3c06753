"""Imports what a project's main code imports, and resolves the names that it takes from there.

The first argument is a file of lines "KIND NAME", and the second how many of them to skip. With a
third, "find", nothing is imported: modules are only looked for in the folders that follow.

An item of the kind "opening" runs the first lines of one of the project's own scripts, and one
of the kind "environment" imports the module behind the id of a Gym environment.
"""

import ast
import ctypes
import errno
import importlib
import importlib.machinery
import json
import os
import re
import sys
import traceback
import types
from collections.abc import Iterator

# What only this check lacks: it has no GPU, no network, no display and nowhere to write.
OF_THE_SANDBOX = re.compile(
    r"libcuda\.so|libnvidia|libnvcuvid|NVIDIA driver|no CUDA|CUDA (is not available|driver)|"
    r"cudaErrorInsufficientDriver|Read-only file system|Network is unreachable|name resolution|"
    r"(?-i:DISPLAY)|connect to (the )?display",
    re.IGNORECASE,
)
HOME = os.path.expanduser("~")


class NameLacking(Exception):
    def __init__(self, module: types.ModuleType, name: str) -> None:
        super().__init__(f"{module.__name__} has no '{name}'")
        self.module = module


def say(report: "dict[str, str | None]") -> None:
    os.write(ANSWERS, ("\nenvd-check " + json.dumps(report) + "\n").encode())


def owner_of(path: "str | None") -> "str | None":
    """The distribution that installed a file, or else its top-level module."""
    folder, found, relative = (path or "").rpartition("/site-packages/")
    if not found:
        return None
    folder += "/site-packages"
    for info in sorted(os.listdir(folder)):
        record = os.path.join(folder, info, "RECORD")
        if info.endswith(".dist-info") and os.path.isfile(record):
            with open(record, errors="replace") as lines:
                if any(line.startswith(relative + ",") for line in lines):
                    return info.partition("-")[0]
    return re.split(r"[/.]", relative)[0]


def owner_of_module(name: "str | None") -> "str | None":
    while name:
        if getattr(sys.modules.get(name), "__file__", None):
            return owner_of(sys.modules[name].__file__) or "python"
        name = name.rpartition(".")[0]
    return None


def owners_in(error: BaseException) -> "list[str]":
    """The distributions that the error passed through, the innermost first."""
    paths = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        paths.append(error.filename)
    owners: list[str] = []
    for owner in map(owner_of, dict.fromkeys(reversed(paths))):
        if owner and owner not in owners:
            owners.append(owner)
    return owners


def modules_named_by(error: BaseException) -> "Iterator[str | None]":
    if isinstance(error, NameLacking):
        yield error.module.__name__
    if isinstance(error, ImportError):
        yield error.name
    yield from re.findall(r"module '([\w.]+)' has no attribute", str(error))
    # A compiled module that was built for another version of a library names that library.
    yield from re.findall(r"^(\w+)\.[\w.]+ (?:failed to import|size changed)", str(error))


def describe(error: BaseException) -> "dict[str, str | None]":
    lines = str(error).strip().splitlines() or [""]
    message = lines[0] if isinstance(error, NameLacking) else f"{type(error).__name__}: {lines[0]}"
    message = re.sub(r" \(/[^()]*\)$", "", message)  # A path would differ between checkouts.
    if OF_THE_SANDBOX.search(str(error)) or getattr(error, "errno", None) in (errno.EROFS, errno.EACCES):
        return {"outcome": "unchecked", "message": message}
    # The home here is an empty one, so only the caller can tell whether the user has such a file.
    in_home = re.search(re.escape(HOME) + r"/([\w./-]*\w)", str(error))
    owners = owners_in(error)
    lacking = next(filter(None, map(owner_of_module, modules_named_by(error))), None)
    absent = error.name if isinstance(error, ModuleNotFoundError) and not lacking else None
    if not lacking and not absent and owners:
        lacking = owners[0]
    library = re.search(r"(\S+): cannot open shared object file", str(error))
    return {
        "outcome": "failed",
        "message": message.replace(HOME, "~")[:300],
        "in_home": in_home.group(1) if in_home else None,
        "absent": absent,
        "lacking": lacking,
        "user": next((owner for owner in owners if owner != lacking), None),
        "library": library.group(1) if library else None,
    }


def resolve(name: str) -> None:
    """Follows a dotted name as far as it leads through modules."""
    first, *parts = name.split(".")
    value: object = importlib.import_module(first)
    for part in parts:
        if not isinstance(value, types.ModuleType):
            return
        if hasattr(value, part):
            value = getattr(value, part)
            continue
        below = f"{value.__name__}.{part}"
        try:
            value = importlib.import_module(below)
        except ModuleNotFoundError as error:
            if error.name != below:
                raise
            raise NameLacking(value, part) from None


def load_environment(name: str) -> None:
    """An id that Gym does not know is one that the project registers, or no id at all."""
    gym = sys.modules.get("gym") or sys.modules.get("gymnasium")
    try:
        specification = gym.spec(name) if gym else None
    except Exception:
        return
    entry = getattr(specification, "entry_point", None) or getattr(specification, "_entry_point", None)
    try:
        if isinstance(entry, str):
            importlib.import_module(entry.partition(":")[0])
    except Exception as error:
        # Gym turns a failed import into an error of its own, which does not hold the module's name.
        cause = error.__context__
        raise cause if isinstance(cause, ImportError) else error from None


def asserts_a_version(error: BaseException, frame: traceback.FrameSummary) -> bool:
    return isinstance(error, AssertionError) and "__version__" in (frame.line or "")


class Opening:
    """A script's lines up to the end of its imports, before it defines, parses or computes anything."""

    PLAIN = (ast.Import, ast.ImportFrom, ast.Expr, ast.Assign, ast.AugAssign, ast.If, ast.Try, ast.Assert)

    def __init__(self, description: str) -> None:
        facts = json.loads(description)
        self.project: str = facts["project"]
        self.file = self.path_of(facts["file"])
        self.folder = self.path_of(facts["folder"])
        self.roots = [self.path_of(root) for root in facts["roots"]]
        self.unbuilt = {part for path in facts["unbuilt"] for part in path.split("/")}
        self.compiles: bool = facts["compiles"]

    def path_of(self, relative: str) -> str:
        return os.path.normpath(os.path.join(self.project, relative))

    def compile(self) -> types.CodeType:
        with open(self.file, "rb") as source:
            tree = ast.parse(source.read(), self.file)
        end = 0
        for number, statement in enumerate(tree.body, 1):
            if not isinstance(statement, self.PLAIN) or re.search("'parse_|'__main__'", ast.dump(statement)):
                break
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                end = number
        del tree.body[end:]
        return compile(tree, self.file, "exec", dont_inherit=True)

    @staticmethod
    def forbid_compiling() -> None:
        """Compiling at import would take minutes, and its result would not be kept."""

        def stop(*_: object, **__: object) -> None:
            os._exit(0)

        vars(importlib.import_module("torch.utils.cpp_extension")).update(load=stop, load_inline=stop)

    def run(self) -> None:
        package = os.path.relpath(os.path.dirname(self.file), self.roots[0]).replace("/", ".").strip(".")
        os.chdir(self.folder)
        sys.path[:0] = self.roots
        sys.argv[:] = [self.file]
        if self.compiles:
            self.forbid_compiling()
        exec(self.compile(), {"__name__": "__envd_check__", "__file__": self.file, "__package__": package})

    def is_own(self, path: str) -> bool:
        return os.path.abspath(path).startswith(self.project + "/") and "/lib/python3" not in path

    def is_of_an_import(self, error: BaseException) -> bool:
        if isinstance(error, ImportError):
            # The project's extensions are built later, and those that fail are reported then.
            lacked = re.search(r"(\w+)'", str(error))
            return not lacked or lacked.group(1) not in self.unbuilt
        if isinstance(error, SyntaxError) or re.match(r"module '[\w.]+' has no attribute", str(error)):
            return True
        frames = traceback.extract_tb(error.__traceback__)
        if asserts_a_version(error, frames[-1]):
            return True
        return any(frame.name == "<module>" and "/site-packages/" in frame.filename for frame in frames)

    def describe(self, error: BaseException) -> "dict[str, str | None]":
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if self.is_own(frame.filename)]
        frames = [frame for frame in frames if os.path.isfile(frame.filename)]
        if not frames or not self.is_of_an_import(error):
            return {"outcome": "unchecked"}
        report = describe(error)
        file = os.path.relpath(os.path.abspath(frames[-1].filename), self.project)
        imported = re.match(r"(?:from|import) +(\w[\w.]*)", frames[-1].line or "")
        # describe() takes every module outside site-packages for one of Python's own.
        if report.get("lacking") == "python":
            report["lacking"] = None
        if asserts_a_version(error, frames[-1]):
            name = "the version that it asserts"
            return {
                **report,
                "name": name,
                "message": frames[-1].line,
                "origin": f"{file}:{frames[-1].lineno}",
            }
        name = imported.group(1) if imported else report.get("absent") or file
        return {**report, "name": name, "origin": f"{file}:{frames[-1].lineno}"}


def run(kind: str, name: str) -> None:
    if kind == "import":
        importlib.import_module(name)
    elif kind == "name":
        resolve(name)
    elif kind == "environment":
        load_environment(name)
    else:
        ctypes.CDLL(name, os.RTLD_NOW)


def find(kind: str, name: str) -> None:
    top = name.partition(".")[0]
    if kind == "import" and top not in sys.builtin_module_names:
        if not importlib.machinery.PathFinder.find_spec(top, sys.path + sys.argv[4:]):
            raise ModuleNotFoundError(f"No module named '{top}'", name=top)


# A module may replace sys.stdout, or read the arguments as its own.
ANSWERS = os.dup(1)
with open(sys.argv[1], encoding="utf-8") as listed:
    items = [line.split(" ", 1) for line in listed.read().splitlines()][int(sys.argv[2]) :]
step = find if sys.argv[3:4] == ["find"] else run
if step is run:
    del sys.argv[1:]
for item in items:
    say({"outcome": "started"})
    opening = Opening(item[1]) if item[0] == "opening" else None
    try:
        opening.run() if opening else step(*item)
    except BaseException as failure:
        say(opening.describe(failure) if opening else describe(failure))
    else:
        say({"outcome": "passed"})
os._exit(0)
