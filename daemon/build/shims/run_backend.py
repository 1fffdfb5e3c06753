"""Calls the backend of the project in the current folder (PEP 517 and PEP 660).

    run_backend.py requires|metadata|build wheel|editable OUTPUT BACKEND [BACKEND_PATH...]

OUTPUT gets a file named as the first word, or for a build the wheel.
"""

import builtins
import functools
import importlib
import importlib.util
import os
import re
import runpy
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
OLD_CYTHON = "ENVD_OLD_CYTHON"
SIDE_FOLDER = "build|dist|data|assets|(test|doc|example|demo|script|tool|config|notebook|benchmark)s?"
FIRST_ZIP_DATE = 315619200
START_FOLDER, START_ARGUMENTS = os.getcwd(), list(sys.argv)


def requires(hooks: Any, kind: str, output: Path) -> None:
    hook = getattr(hooks, "get_requires_for_build_" + kind, list)
    (output / "requires").write_text("".join(each + "\n" for each in hook()), encoding="utf-8")


def metadata(hooks: Any, kind: str, output: Path) -> None:
    hook = getattr(hooks, "prepare_metadata_for_build_" + kind, None)
    if hook:
        text = (output / hook(str(output)) / "METADATA").read_bytes()
    else:
        with zipfile.ZipFile(output / getattr(hooks, "build_" + kind)(str(output))) as wheel:
            (name,) = (
                each
                for each in wheel.namelist()
                if each.partition("/")[0].endswith(".dist-info") and each.partition("/")[2] == "METADATA"
            )
            text = wheel.read(name)
    (output / "metadata").write_bytes(text)


def is_binary(name: str) -> bool:
    return name.endswith(".so") or ".so." in name


def import_root(names: "list[str]") -> Path:
    """The folder of the project from which the wheel's Python files were taken."""
    here = Path.cwd()
    wanted = [name for name in names if name.endswith(".py")]
    folders = [here, *sorted(each for each in here.iterdir() if os.path.isdir(each) and each.name != "build")]
    best = max(folders, key=lambda folder: sum(os.path.exists(folder / name) for name in wanted))
    for name in wanted:
        if not (best / name.partition("/")[0]).exists():
            raise RuntimeError(
                f"the backend cannot make editable installs, and no folder of the project has '{name}'"
            )
    return best


def imitate_editable(hooks: Any, output: Path) -> None:
    """Turns an ordinary wheel into a .pth file and metadata, and puts its binaries among the source."""
    scratch = Path(tempfile.mkdtemp())
    # In the project's own build/, setuptools would take what was compiled for another torch as new.
    (Path.home() / ".pydistutils.cfg").write_text(f"[build]\nbuild_base = {scratch / 'build'}\n")
    filename = hooks.build_wheel(str(scratch))
    with zipfile.ZipFile(scratch / filename) as full, zipfile.ZipFile(output / filename, "w") as thin:
        code = [
            name
            for name in full.namelist()
            if not name.partition("/")[0].endswith((".dist-info", ".data", ".pth"))
        ]
        root = import_root(code)
        for member in full.infolist():
            if member.filename not in code:
                thin.writestr(member, full.read(member))
            elif is_binary(member.filename):
                place(root / member.filename, full.read(member))
        thin.writestr(f"__editable__.{filename.partition('-')[0]}.pth", f"{root}\n")


def place(path: Path, content: bytes) -> None:
    """By a rename, since a running program may have the old one mapped."""
    aside = path.with_name(f".{path.name}.envd")
    path.parent.mkdir(parents=True, exist_ok=True)
    aside.write_bytes(content)
    aside.replace(path)


def make_folders_for_modules() -> None:
    """setuptools cannot leave the module `a.b` among the source where there is no folder `a`."""
    # With this import, a script that uses distutils gets setuptools' copy, which Python 3.12 needs.
    command = importlib.import_module("setuptools.command.build_ext").build_ext
    copy = command.copy_extensions_to_source

    def make_and_copy(self: Any) -> None:
        for extension in self.extensions:
            package = self.get_ext_fullname(extension.name).rpartition(".")[0]
            os.makedirs(self.get_finalized_command("build_py").get_package_dir(package) or ".", exist_ok=True)
        copy(self)

    command.copy_extensions_to_source = make_and_copy


class InPlace:
    """A backend whose wheel holds only the modules that `setup.py build_ext --inplace` leaves in the tree."""

    @staticmethod
    def modules(tree: Path) -> "set[tuple[Path, int]]":
        return {
            (path, path.lstat().st_ctime_ns)
            for path in tree.rglob("*")
            if (is_binary(path.name) or path.suffix == ".py") and path.is_file()
        }

    @classmethod
    def build_wheel(cls, output: str) -> None:
        tree, here, scratch = Path(os.environ["ENVD_TREE"]), Path.cwd(), tempfile.mkdtemp()
        before = cls.modules(tree)
        folders = ["--build-temp", scratch + "/temp", "--build-lib", scratch + "/lib"]
        sys.argv = ["setup.py", "build_ext", "--inplace", "--force", *folders]
        sys.path.insert(0, str(here))
        make_folders_for_modules()
        # It would fetch setup_requires. What a build really imports, envd supplies on seeing it fail.
        sys.modules["setuptools"].Distribution.fetch_build_eggs = lambda self, requires: []
        try:
            runpy.run_path("setup.py", {"__builtins__": builtins}, run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise
        by_products = {here / "build", here / ".eggs"}
        made = sorted(path for path, _ in cls.modules(tree) - before if by_products.isdisjoint(path.parents))
        with zipfile.ZipFile(Path(output, "in_place-0-py3-none-any.whl"), "w") as wheel:
            for path in made:
                wheel.writestr(str(path.relative_to(tree)), path.read_bytes())
            info = "in_place-0.dist-info/"
            wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: in-place\nVersion: 0\n")
            wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n")
            wheel.writestr(info + "RECORD", "")


def add_project_to_path(wheel_path: Path) -> None:
    """As `setup.py develop` did: scripts of its time count on folders that setup() does not list."""
    with zipfile.ZipFile(wheel_path, "a") as wheel:
        lines = [wheel.read(name) for name in wheel.namelist() if name.endswith(".pth")]
        if not any(line.startswith(b"/") for line in lines):
            name = f"__editable__.{wheel_path.name.partition('-')[0]}.folder.pth"
            wheel.writestr(name, os.fsencode(os.getcwd()) + b"\n")


def find_packages_without_init() -> None:
    """Code that was only ever installed as an editable may lack __init__.py, and make an empty wheel."""
    setuptools: Any = importlib.import_module("setuptools")
    find = setuptools.find_packages

    def find_any(where: str = ".", *more: Any, **options: Any) -> "list[str]":
        found: list[str] = find(where, *more, **options)
        return found or [
            name
            for name in setuptools.find_namespace_packages(where, *more, **options)
            if all(part.isidentifier() for part in name.split("."))
            and not re.fullmatch(SIDE_FOLDER, name.partition(".")[0])
            and any(Path(where, *name.split(".")).rglob("*.py"))
        ]

    if hasattr(setuptools, "find_namespace_packages"):
        setuptools.find_packages = find_any


def exec_as_script(code: Any, names: "dict[str, Any]") -> None:
    """Old scripts set flags on `__builtins__`, which exec() would turn from a module into a dictionary."""
    names["__builtins__"] = builtins
    exec(code, names)


def outdate_generated_c() -> None:
    """Cython 0.29 goes by dates alone, and keeps C that an older one wrote for an older Python."""
    if importlib.util.find_spec("Cython") is None:
        return
    for pyx in Path().rglob("*.pyx"):
        for generated in (pyx.with_suffix(".c"), pyx.with_suffix(".cpp")):
            if generated.is_file() and not generated.is_symlink():
                os.utime(generated, (FIRST_ZIP_DATE, FIRST_ZIP_DATE))


def use_old_cython_rules() -> None:
    importlib.import_module("Cython.Compiler.Options").get_directive_defaults().update(
        language_level=2, legacy_implicit_noexcept=True, c_api_binop_methods=True, cpow=True
    )


def retry_with_old_cython_rules(error: Exception) -> None:
    """Does not return if Cython 3 has refused a source for the first time. It may be for Cython 0.29."""
    errors = sys.modules.get("Cython.Compiler.Errors")
    if not errors or not isinstance(error, errors.CompileError) or OLD_CYTHON in os.environ:
        return
    if not sys.modules["Cython"].__version__.startswith("0."):
        print("envd tries again with the language rules of Cython 0.29", flush=True)
        os.chdir(START_FOLDER)
        os.execve(sys.executable, [sys.executable, *START_ARGUMENTS], {**os.environ, OLD_CYTHON: "1"})


def load_backend(backend: str) -> Any:
    if backend == "envd-in-place":
        return InPlace
    module, _, attributes = backend.partition(":")
    return functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))


def main() -> None:
    step, kind, output, backend, *backend_path = sys.argv[1:]
    # They replace this script's own folder.
    sys.path[:1] = [os.path.abspath(folder) for folder in backend_path]
    hooks = load_backend(backend)
    if "setuptools.build_meta" in sys.modules:
        vars(sys.modules["setuptools.build_meta"])["exec"] = exec_as_script
    if OLD_CYTHON in os.environ:
        use_old_cython_rules()
    if kind != "editable":
        outdate_generated_c()
    elif backend.startswith("setuptools.") and step == "build":
        make_folders_for_modules()
    if kind == "wheel" and backend == LEGACY_BACKEND and not os.path.exists("PKG-INFO"):
        find_packages_without_init()
    known_kind = kind if hasattr(hooks, "build_" + kind) else "wheel"
    if step == "requires":
        requires(hooks, known_kind, Path(output))
    elif step == "metadata":
        metadata(hooks, known_kind, Path(output))
    elif known_kind == kind:
        made = getattr(hooks, "build_" + kind)(output)
        if kind == "editable" and backend == LEGACY_BACKEND:
            add_project_to_path(Path(output, made))
    else:
        imitate_editable(hooks, Path(output))


if __name__ == "__main__":
    try:
        main()
    except Exception as failure:
        retry_with_old_cython_rules(failure)
        raise
