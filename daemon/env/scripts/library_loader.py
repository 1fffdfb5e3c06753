"""Loads libraries from NVIDIA's wheels for packages that expect a CUDA toolkit on the machine.

Such a package asks the system's loader for libcublas.so.12, say, which does not look in
site-packages. It does accept a library of that name that is loaded already. So each is loaded just
before the package is imported, and LD_LIBRARY_PATH stays as it is.

libraries.txt, beside this file, has a line for each package, with tabs between its fields:

    HASH OF THE WHEEL  MODULE MODULE...  LIBRARY LIBRARY...

This runs at every start of Python, so until then it imports only what Python has loaded anyway.
"""

import os
import sys

FOLDER = os.path.dirname(__file__)


def try_loading(name: str, mode: int = 0) -> bool:
    import ctypes

    try:
        ctypes.CDLL(name, mode)
    except OSError:
        return False
    return True


def load(names: "list[str]") -> None:
    """A library that does not load is left for the package to report, in its own words."""
    import glob

    folders = glob.glob(os.path.join(glob.escape(os.path.dirname(FOLDER)), "nvidia", "*", "lib"))
    paths = [
        path
        for name in names
        if not try_loading(name, os.RTLD_NOLOAD)
        for folder in sorted(folders)
        # NVRTC opens its builtins by name, and its older wheels do not look beside themselves.
        for pattern in (name, name.partition(".")[0] + "-builtins.so.*")
        for path in glob.glob(os.path.join(glob.escape(folder), pattern))
    ]
    # One may need another that comes later in the list.
    while paths:
        failed = [path for path in paths if not try_loading(path)]
        paths = failed if failed != paths else []


class LibraryFinder:
    """Finds no module. It only learns, as the first of the finders, that one is about to be imported."""

    def __init__(self, lines: "list[str]") -> None:
        self.waiting: dict[str, list[str]] = {}
        for line in lines:
            _, modules, libraries = line.split("\t")
            for module in modules.split():
                self.waiting.setdefault(module, []).extend(libraries.split())

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in self.waiting:
            load(self.waiting.pop(name))


with open(os.path.join(FOLDER, "libraries.txt"), encoding="utf-8") as table:
    sys.meta_path.insert(0, LibraryFinder(table.read().splitlines()))
