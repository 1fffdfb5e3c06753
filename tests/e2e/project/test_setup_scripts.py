"""What setup.py says without being run, and the extensions that a project has."""

import pytest

from support.manifests_driver import Project, origins, texts

HEAD = "import os, sys\nfrom pathlib import Path\nfrom setuptools import Extension, setup\n"


@pytest.fixture
def project(build_dir, tmp_path):
    return Project(build_dir, tmp_path)


@pytest.mark.parametrize(
    ("before", "value", "expected"),
    [
        ("base = ['a']\nbase += ('b',)\nbase.append('c>%s' % 1)", "base + ['d']", "a b c>1 d"),
        ("v = '2'", "[f'a=={v}', 'b=={}'.format(v), '=='.join(['c', v])]", "a==2 b==2 c==2"),
        ("", "'''\na\n# why\nb\n'''", "a b"),
        ("pins = {n.split('>')[0]: n for n in ['a>1', 'b>2']}", "[pins['b']]", "b>2"),
        ("r = ['a']\nif sys.platform == 'win32': r += ['w']\nelse: r += ['l']", "r", "a l"),
        ("r = ['a']\nif sys.version_info < (3, 7): r.append('old')", "r", "a"),
        ("r = ['a']\nif os.getenv('MORE'): r = ['b']", "r", "a"),
        ("", "open('lists/main.txt').read().splitlines()", "listed"),
        ("", "(Path(__file__).parent / 'lists' / 'main.txt').read_text().split()", "listed"),
        (
            "r = []\nwith open('lists/main.txt') as f:\n for l in f:\n  if l: r.append(l.strip())",
            "r + ['a']",
            "listed a",
        ),
        (
            "def load(n):\n return list(open(os.path.join(os.path.dirname(__file__), 'lists', n + '.txt')))",
            "load('main')",
            "listed",
        ),
        ("def load(path='lists/main.txt'):\n return Parser().run()", "load()", "listed"),
        (
            "from pip.req import parse_requirements",
            "[str(r.req) for r in parse_requirements('lists/main.txt') if r] + ['a']",
            "listed a",
        ),
        ("print 'Python 2'", "['a 1.0']", "a==1.0"),
    ],
)
def test_install_requires(project, before, value, expected):
    script = f"{HEAD}{before}\nsetup(name='app', install_requires={value})\n"
    answer = project.write({"setup.py": script, "lists/main.txt": "listed\n"}).read()
    assert (texts(answer), answer["unmet"]) == (expected.split(), [])


def test_all_that_setup_is_given(project):
    script = """
        import setuptools as tools
        from torch.utils.cpp_extension import CUDAExtension
        NAME = "Real_Name"
        def main():
            try:
                import numpy.distutils
            except ImportError:
                from . import sibling
            options = dict(ext_modules=[CUDAExtension(name="kernel", sources=[])], version="1.2")
            options["install_requires"] = [
                "one",
                "two"]
            tools.setup(
                python_requires=">=3.7",
                extras_require={"Fast": ["three"], ":os_name == 'nt'": ["four"]},
                entry_points={"console_scripts": ["go = app.cli:main"]},
                **options, name=NAME)
        if __name__ == "__main__":
            main()
        """
    answer = project.write({"setup.py": script}).read("file=setup.py", "extra=fast")
    assert answer["package"] == {
        "name": "Real_Name",
        "version": "1.2",
        "imports": ["setuptools", "torch", "numpy"],
        "scripts": ["app.cli"],
        "is_package": True,
    }
    assert origins(answer) == {
        ">=3.7": "setup.py:14",
        "one": "setup.py:11",
        "two": "setup.py:12",
        "four ; os_name == 'nt'": "setup.py:15",
        "three": "setup.py:15",
    }


@pytest.mark.parametrize(
    "script",
    [
        "setup(install_requires=compute())",
        "def f(): return f()\nsetup(install_requires=f())",
        "a = ['x']\na.append(a)\na = [a] * 2\nsetup(install_requires=a)",
    ],
)
def test_what_cannot_be_worked_out_is_said(project, script):
    assert project.write({"setup.py": script}).read()["unmet"] == [
        "the dependencies that setup.py leaves to its build"
    ]


def test_a_script_that_would_never_end_is_given_up(project):
    script = "a, s = [1], 'x'\n" + "a = a + a\ns = s + s\n" * 80 + "setup(name='late')\n"
    assert project.write({"setup.py": script}).read()["package"]["name"] is None


@pytest.mark.parametrize(
    ("files", "is_package", "scripts"),
    [
        ({"pyproject.toml": "[tool.black]\n"}, False, []),
        ({"pyproject.toml": '[project]\nname = "a"\nscripts.go = "a.cli:main"\n'}, True, ["a.cli"]),
        ({"pyproject.toml": '[project]\nname = "a"\n[tool.uv]\npackage = false\n'}, False, []),
        ({"pyproject.toml": '[tool.poetry]\nname = "a"\npackage-mode = false\n'}, False, []),
        ({"setup.py": "download(name='weights')\n"}, False, []),
        (
            {
                "setup.py": "setup()\n",
                "setup.cfg": "[metadata]\nname = a\n"
                "[options.entry_points]\nconsole_scripts =\n go = a.go:f\n",
            },
            True,
            ["a.go"],
        ),
    ],
)
def test_what_is_a_package(project, files, is_package, scripts):
    package = project.write(files).read()["package"]
    assert (package["is_package"], package["scripts"]) == (is_package, scripts)


def test_extensions_of_every_kind(project):
    helper = """
        def make(name, module):
            kind = CUDAExtension if torch.cuda.is_available() else CppExtension
            return kind(name=f"{module}.{name}", sources=["ops/native/%s.cpp" % name])
        modules = []
        if os.getenv("APP_EXT", "0") == "1" and not os.environ.get("QUIET"):
            modules = [make(name, "app.ops") for name in ("nms", "pool")]
        setup(name="app", ext_modules=modules, cmdclass={"build_ext": BuildExtension.with_options()})
        """
    files = {
        "setup.py": helper,
        "ops/native/CMakeLists.txt": "project(for_editors)\npybind11_add_module(nms nms.cpp)\n",
        "align/setup.py": "from Cython.Build import cythonize\nsetup(ext_modules=cythonize('fast/*.pyx'))\n",
        "align/fast/__init__.py": "",
        "align/fast/core.pyx": "",
        "lib/boxes/__init__.py": "",
        "lib/boxes/overlap.pyx": "",
        "render/CMakeLists.txt": "project(raster CXX)\nadd_subdirectory(src)\n",
        "render/src/CMakeLists.txt": "# pybind11_add_module(old)\n"
        "PYBIND11_ADD_MODULE(\n  ${PROJECT_NAME} a.cpp)\n",
        "driven/setup.py": "setup(name='d', ext_modules=[CMakeExtension('d._core')])\n",
        "driven/CMakeLists.txt": "project(d)\nnanobind_add_module(_core a.cpp)\n",
        "plain/setup.py": "setup(name='plain', ext_modules=[])\n",
        "tests/setup.py": "setup(ext_modules=[Extension('t', [])])\n",
        "examples/a.pyx": "",
    }
    assert [tuple(each.values()) for each in project.write(files).read()["extensions"]] == [
        ("setup", "", "setup.py:3", "app", ["app.ops.nms", "app.ops.pool"], ["APP_EXT"]),
        ("setup", "align", "align/setup.py:2", None, ["fast.core"], []),
        ("setup", "driven", "driven/setup.py:1", "d", ["d._core"], []),
        ("cython", "lib/boxes", "lib/boxes/overlap.pyx:1", None, ["boxes.overlap"], []),
        ("cmake", "render", "render/src/CMakeLists.txt:2", None, ["raster"], []),
    ]


def test_a_fallback_without_modules_does_not_hide_them(project):
    script = """
        def run(native):
            setup(name="app", ext_modules=[Extension("app._fast", ["a.c"])] if native else [])
        if has_compiler():
            run(True)
        else:
            run(False)
        """
    (extension,) = project.write({"setup.py": script}).read()["extensions"]
    assert (extension["modules"], extension["switches"]) == (["app._fast"], [])
