"""The setup.py of .pyx files that have none. ENVD_MODULES names them; if it is empty, all are built."""

import importlib
import importlib.util
import os
import re
from pathlib import Path

setuptools = importlib.import_module("setuptools")
cythonize = importlib.import_module("Cython.Build").cythonize

SOURCES_LINE = re.compile(rb"^#\s*(?:distutils|envd)\s*:\s*sources\s*=(.*)", re.MULTILINE)


def find_source(name: str, pyx: Path) -> Path:
    """Code that was copied from another project names its C files by the paths that they had there."""
    places = [
        pyx.parent / name,
        Path(name),
        Path(os.environ["ENVD_TREE"], name),
        pyx.parent / Path(name).name,
    ]
    return next((place for place in places if place.is_file()), Path(name))


def take_sources(pyx: Path) -> "list[Path]":
    """The files of its "distutils: sources" lines. Those are renamed, so that only a retry reads them."""
    text = pyx.read_bytes()
    lines = b" ".join(SOURCES_LINE.findall(text))
    if lines:
        pyx.unlink()
        pyx.write_bytes(SOURCES_LINE.sub(rb"# envd: sources =\1", text))
    return [find_source(name, pyx) for name in re.findall(r"""[^\s,\[\]"']+""", os.fsdecode(lines))]


def build(pyx: Path) -> None:
    top, name = pyx.absolute().parent, pyx.stem
    while (top / "__init__.py").exists() and str(top) != os.environ["ENVD_TREE"]:
        top, name = top.parent, f"{top.name}.{name}"
    sources = [pyx, *take_sources(pyx)]
    folders = [str(source.parent) for source in sources]
    if importlib.util.find_spec("numpy"):
        folders.append(importlib.import_module("numpy").get_include())
    extension = setuptools.Extension(name, [str(source) for source in sources], include_dirs=folders)
    setuptools.setup(
        packages=[],
        package_dir={"": os.path.relpath(top)},
        ext_modules=cythonize([extension], include_path=[str(pyx.parent), str(top)], force=True),
    )


wanted = {module.rpartition(".")[2] for module in os.environ.get("ENVD_MODULES", "").split()}
for file in sorted(Path().glob("*.pyx")):
    if not wanted or file.stem in wanted:
        build(file)
