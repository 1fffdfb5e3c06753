"""The Python parser, beside CPython's own and on what that one refuses."""

import ast
import json
import random
import subprocess
import sysconfig
import warnings
from collections import Counter
from pathlib import Path

import pytest

OPERATORS = dict(
    zip(
        "Add Sub Mult MatMult Div FloorDiv Mod Pow LShift RShift BitOr BitXor BitAnd".split(),
        "+ - * @ / // % ** << >> | ^ &".split(),
        strict=True,
    )
)


@pytest.fixture
def parse_files(build_dir):
    def run(paths):
        program = build_dir / "tests" / "drive_python"
        output = subprocess.run([program, *paths], check=True, capture_output=True).stdout
        return [json.loads(line) for line in output.splitlines()]

    return run


@pytest.fixture
def parse(parse_files, tmp_path):
    def run(text):
        (tmp_path / "source.py").write_bytes(text.encode())
        return parse_files([tmp_path / "source.py"])[0]

    return run


def our_facts(node, depth=0):
    """What both parsers can state alike. `depth` counts the definitions around a node."""
    kind, text, line, *children = node
    if kind in ("import", "from"):
        for _, name, _, alias in children:
            yield "import", text, name, alias[1], line, depth
    elif kind in ("def", "class"):
        yield "definition", text, line, len(children[-1]) - 3
    elif kind == "call":
        keywords = [child[1] for child in children if child[0] == "keyword"]
        yield "call", len(children) - 1, *keywords
    elif kind == "attribute" or (kind == "string" and text.isascii() and text):
        yield kind, text
    elif kind == "binary" and text in OPERATORS.values():
        yield kind, text, *(side[0] == "binary" and side[1] == "*" for side in children)
    for child in children:
        yield from our_facts(child, depth + (kind in ("def", "class")))


def is_product(node):
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)


def their_facts(node, depth=0):
    defines = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    if isinstance(node, ast.Import | ast.ImportFrom):
        module = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            yield "import", module, alias.name, alias.asname or "", node.lineno, depth
    elif defines:
        yield "definition", node.name, node.lineno, len(node.body)
    elif isinstance(node, ast.Call):
        keywords = [keyword.arg for keyword in node.keywords if keyword.arg]
        yield "call", len(node.args) + len(node.keywords), *keywords
    elif isinstance(node, ast.Attribute):
        yield "attribute", node.attr
    elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        text = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        if text and text.isascii() and "\0" not in text:
            yield "string", text
    elif isinstance(node, ast.BinOp):
        operator = OPERATORS[type(node.op).__name__]
        yield "binary", operator, is_product(node.left), is_product(node.right)
    for field, value in ast.iter_fields(node):
        if field not in ("pattern", "guard", "format_spec", "type_params"):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from their_facts(child, depth + defines)


def differences(path, module):
    with warnings.catch_warnings(action="ignore"):
        theirs = Counter(their_facts(ast.parse(path.read_bytes())))
    ours = Counter(our_facts(module["body"]))
    return ours - theirs, theirs - ours, module["unparsed"], module["python_2_line"]


def test_the_standard_library_reads_as_cpython_reads_it(parse_files):
    library = Path(sysconfig.get_path("stdlib"))
    folders = ["", "asyncio", "email", "importlib", "json", "logging", "multiprocessing"]
    files = sorted(path for folder in folders for path in (library / folder).glob("*.py"))
    # The text of f"{x=}" and the escape for a character's name are left as they are written.
    files = [path for path in files if not any(x in path.read_bytes() for x in (b"=}", b"\\N{"))]
    sample = random.Random(1).sample(files, 50)
    for path, module in zip(sample, parse_files(sample), strict=True):
        assert differences(path, module) == ({}, {}, 0, 0), path


def imports(module):
    return [(fact[2], fact[4]) for fact in our_facts(module["body"]) if fact[0] == "import"]


@pytest.mark.parametrize(
    "line",
    [
        "print 'a', b,",
        "exec code in scope",
        "try: pass\nexcept ValueError, e: pass",
        "a = `b`",
        "a = 0777",
        "a = 10L",
        "a = ur'b'",
        "a = b <> c",
        "raise ValueError, 'b'",
        "def f(a, (b, c)): pass",
        "if a:\n\tb\n        c",
    ],
)
def test_python_2_is_read_and_noted(parse, line):
    module = parse(line + "\nimport last\n")
    assert (module["unparsed"], module["python_2_line"]) == (0, line.count("\n") + 1)
    assert imports(module) == [("last", line.count("\n") + 2)]


@pytest.mark.parametrize(
    ("line", "minor"),
    [
        ("print >>a, b; print (a) % b; print; a = 00 + 0.5 + 01e3 + 09j", 0),
        ("match = type(a); match[a]: b = 1; match(a)", 6),
        ("with (a, b): pass\nwith (a).b() as c: pass", 0),
        ("f'{a!r:>{b}} {{c}} {d[\"e\"]:#x} {a != b}'", 6),
        ("from __future__ import annotations", 7),
        ("if (a := b): pass", 8),
        ("def f(a, /, *, b): pass", 8),
        ("f'{a=}'", 8),
        ("with (a as b, c as d,): pass", 9),
        ("match a:\n case {'b': [c, *_]} if c: pass\n case _:\n  pass", 10),
        ("try: pass\nexcept* A: pass", 11),
        ("type A[T] = list[T]", 12),
        ("class A[T: (int, str), *U](B): pass", 12),
        ("f'{a['b']}'", 12),
        ("t'{a}'", 14),
        ("try: pass\nexcept A, B: pass", 14),
    ],
)
def test_syntax_gives_the_oldest_python(parse, line, minor):
    module = parse(line)
    assert (module["unparsed"], module["python_2_line"], module["minor"]) == (0, 0, minor)


def test_async_as_a_name_is_noted(parse):
    assert parse("async def f():\n async with a: await b\n")["async_name_line"] == 0
    module = parse("pass\na.cuda(async=True)\n")
    assert (module["unparsed"], module["async_name_line"]) == (0, 2)


@pytest.mark.parametrize(
    "line",
    [
        "a = = b",
        "a = f(b,",
        "a = 'b",
        "a = b)",
        "a $ b",
        "else: pass",
        "if a b: pass",
        "cimport numpy as np",
        "from libc.math cimport sqrt",
        "cdef inline float f(float a) nogil:",
        "def f(np.ndarray[float, ndim=2] a):",
        pytest.param("(" * 100_000, id="brackets"),
        pytest.param("a" + ".b" * 100_000, id="attributes"),
        pytest.param("lambda: " * 100_000, id="lambdas"),
        pytest.param("f'{" * 100_000 + ")", id="f-strings"),
    ],
)
def test_a_malformed_statement_is_skipped(parse, line):
    module = parse(f"import first\n{line}\n    import inner\nimport last")
    assert (module["unparsed"], module["python_2_line"]) == (1, 0)
    assert imports(module) == [("first", 1), ("inner", 3), ("last", 4)]


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_endings_and_a_byte_order_mark_change_nothing(parse, ending):
    text = 'a = """b\nc\\\nd""" \\\n  "e"\n\nif a:  # f\n\n    import g\n'
    assert parse("\ufeff" + text.replace("\n", ending)) == parse(text)


def test_a_text_over_the_limit_is_not_read(parse):
    module = parse("import a\n" + "#" * (4 << 20))
    assert (module["unparsed"], imports(module)) == (1, [])
