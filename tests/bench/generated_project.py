"""A research repository of any number of Python files, with the syntax and imports of real ones."""

import os
import random
import subprocess

MODULES_IN_A_PACKAGE = 49
STANDARD = "argparse collections functools itertools json logging math os pickle random re sys time".split()
NOUNS = "anchor batch camera decoder encoder feature grid head label mask point query scale token".split()

HEAD = '''\
"""Layers and helpers for the {noun} stage.

Example:
    >>> import this_is_only_a_docstring
"""

import {first}
import {second}
from dataclasses import dataclass, field
from typing import Dict, List, Optional

import {library}

from . import DEFAULTS
{siblings}
try:
    import cPickle as serializer
except ImportError:
    import pickle as serializer

__all__ = ["build"]
'''

CLASS = '''

@dataclass
class {Noun}Block{n}:
    """Mixes each {noun} with its neighbours, over {size} channels."""

    width: int = {size}
    rates: List[float] = field(default_factory=lambda: [1e-{digit}, 0.{size}, -{digit}.5])
    name: Optional[str] = None

    def forward(self, {noun}s, *rest, scale: float = 1.0, **options) -> Dict[str, list]:
        # The first and the last {noun} have one neighbour only.
        padded = [{noun}s[0], *{noun}s, {noun}s[-1]]
        mixed = [
            (left + 2 * middle + right) / 4 * scale ** {digit}
            for left, middle, right in zip(padded, padded[1:], padded[2:])
            if middle is not None
        ]
        if len(mixed) > self.width and not options.get("keep_all", False):
            mixed = mixed[: self.width : {digit}]
        elif not mixed:
            raise ValueError(f"{{self.name!r}} got no {noun} of {{len(rest):>4d}}")
        return {{"{noun}": mixed, "rates": sorted(self.rates, key=lambda rate: -abs(rate))}}
'''

FUNCTION = '''

def load_{noun}_{n}(path, limit={size}, *, strict=True):
    """Read up to `limit` records, and count them by their first field."""
    counts = {{key: 0 for key in DEFAULTS}}
    try:
        with open(path, encoding="utf-8") as file:
            for number, line in enumerate(file, 1):
                key, _, value = line.strip().partition("\\t")
                while key.endswith(("_", "#")):
                    key = key[:-1]
                counts[key] = counts.get(key, 0) + (int(value) if value else {digit})
                if number >= limit:
                    break
    except (OSError, ValueError) as error:
        if strict:
            raise RuntimeError("cannot read %s: %s" % (path, error)) from error
        import warnings

        warnings.warn('skipped the {noun} file {{}}'.format(path))
    return counts, {library}.__version__
'''

TAIL = """

def build(name):
    return globals()[name]
"""


def _module(generator, number, libraries):
    first, second = generator.sample(STANDARD, 2)
    earlier = generator.sample(range(number), min(number, 2))
    siblings = "".join(f"from .module_{other} import build as build_{other}\n" for other in earlier)
    library = generator.choice(libraries)
    noun = generator.choice(NOUNS)
    parts = [HEAD.format(noun=noun, first=first, second=second, library=library, siblings=siblings)]
    # Most files are short, and a few are many times as long.
    for n in range(min(60, 1 + int(generator.lognormvariate(1.4, 0.8)))):
        noun, size, digit = generator.choice(NOUNS), generator.randrange(16, 1024), generator.randrange(1, 9)
        template = generator.choice((CLASS, FUNCTION))
        parts.append(
            template.format(n=n, noun=noun, Noun=noun.title(), size=size, digit=digit, library=library)
        )
    return "".join([*parts, TAIL])


def _files(count, libraries, rare):
    generator = random.Random(count)
    packages = count // (MODULES_IN_A_PACKAGE + 1)
    for package in range(packages):
        modules = range(MODULES_IN_A_PACKAGE - 2 * (package == 0))  # makes room for the last two files
        for number in modules:
            yield f"lab/part_{package}/module_{number}.py", _module(generator, number, libraries)
        imports = "".join(f"from . import module_{number}\n" for number in modules)
        imports += f"import {rare}\n" if package == packages - 1 else ""
        yield f"lab/part_{package}/__init__.py", f'DEFAULTS = ("train", "test")\n\n{imports}'
    yield "lab/__init__.py", "".join(f"from . import part_{package}\n" for package in range(packages))
    yield "train.py", 'import lab\n\nif __name__ == "__main__":\n    print("training", lab.__name__)\n'


def write(folder, count, libraries, rare):
    """Commit `count` files, which train.py all reaches, and return how many lines they have.

    Each module imports one of the libraries. Only the last package imports `rare`. Nothing is declared.
    """
    lines = 0
    for name, text in _files(count, libraries, rare):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        lines += text.count("\n")
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    date = "2023-06-01T12:00:00Z"
    variables = {"PATH": os.environ["PATH"], "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    for words in ("init --quiet", "add .", "commit --quiet --message=Start"):
        subprocess.run([*git, *words.split()], cwd=folder, env=variables, check=True)
    return lines
