"""Spares a source the parts of torch's headers that it does not name.

A few of torch's headers are little more than lists of others, and reading those takes most of the time to
compile. This writes copies of the lists without the lines that a source has no use for. A declaration that
is missing after all is an error, after which the caller compiles with torch's own lists. So this file has
to guard only against what would compile and mean something else:

- Overloads. An operator is left out only if nothing calls a function of its name.
- Conversions to Python. A source that uses pybind11 gets every header that has one.
- Macros. A source that tests one of torch's, other than the basic ones, gets the whole headers.
- The overloads of math.h and stdlib.h, such as abs(float). Python.h has both and always stays. Without it
  they may come from any part of torch/all.h, so a source that has only that gets the whole headers.
"""

import os
import re
from typing import Optional

from command import Command
from includes import COMPUTED_INCLUDE, INCLUDE, Includes, read_text

API = "torch/csrc/api/include/"
ALL = API + "torch/all.h"
OPERATORS = "ATen/Functions.h"
PYTHON = API + "torch/python.h"

VALUES = r"\b(IValue|ivalue|TypePtr|Dict)\b|\b(c10|at|torch)::List\b"
LIBRARY = r"\b(TORCH_LIBRARY\w*|TORCH_FN|Library|Dispatcher|RegisterOperators|CustomClassHolder)\b"
MODULES = r"\b(nn|optim|python|serialize|OrderedDict|ExpandingArray|TORCH_(ARG|MODULE))\b(?=\s*(::|[;<(]))"
PYBIND = r"\bpy\s*::|pybind11|PYBIND11|\bTHP[A-Z]|HANDLE_TH_ERRORS"


def namespace(name: str) -> str:
    return rf"\b{name}\s*::|\bnamespace\b[^;{{\n]*\b{name}\b"


# For each list, the lines that go unless the source matches their pattern.
OPTIONAL = {
    "ATen/ATen.h": {
        "ATen/TensorIndexing.h": r"\bindexing\b|(\.|->|::)\s*index(_put_?)?\s*\(|" + namespace("native"),
        "ATen/NativeFunctions.h": namespace("native"),
        "ATen/core/ivalue.h": VALUES,
        "ATen/core/jit_type.h": VALUES,
    },
    API + "torch/types.h": {"ATen/core/dispatch/Dispatcher.h": LIBRARY, "torch/library.h": LIBRARY},
    ALL: {
        **{f"torch/{name}.h": namespace(name) for name in ("data", "fft", "jit", "linalg", "special")},
        **{f"torch/{name}.h": MODULES for name in ("nn", "optim")},
        "torch/autograd.h": namespace("autograd"),
        "torch/nested.h": namespace("nested"),
        "torch/serialize.h": MODULES + r"|\btorch::(pickle_)?(save|load)\b",
        "torch/utils.h": r"Guard\b(?<!CUDAGuard)(?<!DeviceGuard)|GradMode|manual_seed|_threads\s*\(|"
        r"RECORD_|Record[A-Z]|profiler|equal_if_defined",
    },
}
# What sources take from torch/utils.h without naming it. Both are quick to read.
KEPT_OF_UTILS = "#include <ATen/Parallel.h>\n#include <torch/csrc/autograd/grad_mode.h>"
CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:if|elif)(?:.*\\\n)*.*", re.M)
TORCH_MACRO = re.compile(r"\b(?:TORCH|AT|ATEN|C10|CAFFE2?|FMT|PYBIND11|HAS_TORCH|IS_PYTHON)_\w+")
BASIC_MACRO = re.compile(r"(TORCH|AT)_(CHECK|ERROR|VERSION\w*|EXTENSION_NAME)")
CALL = re.compile(r"(?<![.>\w])([a-z_]\w*) ?\(")
OPERATOR_LINE = re.compile(r"^#include <ATen/ops/(\w+)\.h>", re.M)
VARIANT_ENDING = re.compile(r"(_symint)?(_outf?)?_*$")


def torch_folder(command: Command) -> Optional[str]:
    """Only from torch 1.11 on does each operator have a header of its own."""
    paths = (folder.path for folder in command.folders if os.path.isdir(folder.path + "/ATen/ops"))
    return next((os.path.realpath(path) + "/" for path in paths), None)


def own_files(includes: Includes, torch: Optional[str]) -> "dict[str, str]":
    """The source, and the headers that it reaches outside torch."""
    return includes.walk(lambda path: None if torch and path.startswith(torch) else read_text(path))


def tests_torch_macro(text: str, defined: "set[str]") -> bool:
    names = {name for line in CONDITION.findall(text) for name in TORCH_MACRO.findall(line)}
    return any(not BASIC_MACRO.fullmatch(name) for name in names - defined)


def includes_python(source: str) -> bool:
    names = {name for _, name in INCLUDE.findall(source)}
    return "torch/extension.h" in names or (
        "torch/torch.h" in names and "-DTORCH_API_INCLUDE_EXTENSION_H" in source
    )


def without_lines(text: str, unused: "list[str]") -> str:
    for name in unused:
        text = text.replace(f"#include <{name}>", KEPT_OF_UTILS if name == "torch/utils.h" else "")
    return text


def shorten_python(text: str, source: str) -> str:
    """Its own code binds torch::nn's modules, and nothing else."""
    if re.search(MODULES, source):
        return text
    names = [name for _, name in INCLUDE.findall(text) if name != "torch/nn/module.h"]
    if not re.search(PYBIND, source):
        names = ["torch/types.h", "torch/csrc/python_headers.h"]
    return "#pragma once\n" + "".join(f"#include <{name}>\n" for name in names)


def operator_of(function: str) -> str:
    """add(), add_() and add_out() are all in add.h, and __and__() is in and.h."""
    return VARIANT_ENDING.sub("", function).lstrip("_")


def shorten_operators(text: str, names: "set[str]") -> str:
    used = {operator_of(name) for name in names}
    return OPERATOR_LINE.sub(lambda line: line.group() if operator_of(line.group(1)) in used else "", text)


def choose(command: Command, includes: Includes, torch: str) -> "dict[str, str]":
    """The shortened lists, by their paths in torch's folder. Empty if the source needs the whole ones."""
    files = own_files(includes, torch)
    # torch defines some macros for pybind11 in every command, whether the source uses that or not.
    defines = [word for word in command.words if re.match("-D(?!PYBIND11_)", word)]
    source = "\n".join([*files.values(), *defines])
    guards = set(re.findall(r"#\s*ifndef\s+(\w+_H_?)\s*#\s*define\s+\1\b", source))
    if COMPUTED_INCLUDE.search(source) or tests_torch_macro(source, guards):
        return {}
    lists = {PYTHON: shorten_python(read_text(torch + PYTHON), source)}
    for name, lines in OPTIONAL.items():
        unused = [line for line, pattern in lines.items() if not re.search(pattern, source)]
        lists[name] = without_lines(read_text(torch + name), unused)

    def text_of(path: str) -> Optional[str]:
        name = path[len(torch) :] if path.startswith(torch) else ""
        if name.startswith(("ATen/ops/", "pybind11/")):
            return None
        return lists.get(name) or files.get(path) or read_text(path)

    reached = includes.walk(text_of)
    if torch + OPERATORS not in reached or (torch + ALL in reached and not includes_python(source)):
        return {}
    # TensorBody.h declares a method for half of the operators, and calls none by its plain name.
    callers = (text for path, text in reached.items() if not path.endswith("/TensorBody.h"))
    names = set(re.findall(r"\w+", source)).union(*(CALL.findall(text) for text in callers))
    lists[OPERATORS] = shorten_operators(reached[torch + OPERATORS], names)
    return lists


def write(lists: "dict[str, str]", torch: str, folder: str) -> None:
    """torch includes the headers of its API by two names, which must lead to one file."""
    for name, text in lists.items():
        files = {name: f'#line 1 "{torch}{name}"\n{text}'}
        if name.startswith(API):
            files[name[len(API) :]] = f"#include <{name}>\n"
        for path, content in files.items():
            os.makedirs(os.path.dirname(f"{folder}/{path}"), exist_ok=True)
            with open(f"{folder}/{path}", "w", encoding="latin-1") as file:
                file.write(content)


def with_folder(command: Command, torch: str, folder: str) -> "list[str]":
    """The command's words, with the folder just before torch's own."""
    first = next(each for each in command.folders if (os.path.realpath(each.path) + "/").startswith(torch))
    return [*command.words[: first.start], first.option, folder, *command.words[first.start :]]
