"""Sources that build in a moment, as the files that make them up."""

NATIVE_PROJECT = {
    "setup.py": """from setuptools import Extension, setup
setup(name="fast", version="1.0", ext_modules=[Extension("fast", ["fast.c"])])
""",
    "fast.c": """#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "N", 7);
    return module;
}
""",
}

# It makes a file "started", and hands over the wheel in "ready.bin" once that has been removed.
WAITING_BACKEND = {
    "pyproject.toml": """[build-system]
requires = ["a"]
build-backend = "backend"
backend-path = ["."]
[project]
name = "slow"
version = "1"
""",
    "backend.py": """import os, shutil, time
def build_wheel(folder, config_settings=None, metadata_directory=None):
    open("started", "w").close()
    while os.path.exists("started"):
        time.sleep(0.05)
    shutil.copy("ready.bin", os.path.join(folder, "slow-1-py3-none-any.whl"))
    return "slow-1-py3-none-any.whl"
""",
}

# It needs the package "tool", and writes into each wheel something that no other build has.
STAMPING_BACKEND = {
    "pyproject.toml": """[build-system]
requires = ["tool"]
build-backend = "backend"
backend-path = ["."]
[project]
name = "stamped"
version = "1"
""",
    "backend.py": """import os, uuid, zipfile
import tool
def build_wheel(folder, config_settings=None, metadata_directory=None):
    files = {
        "stamped.py": f"STAMP = '{uuid.uuid4()}'",
        "stamped-1.dist-info/METADATA": "Metadata-Version: 2.1\\nName: stamped\\nVersion: 1\\n",
        "stamped-1.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        "stamped-1.dist-info/RECORD": "",
    }
    # What nvcc would have made for the GPU that is asked for.
    library = f"sm_{os.environ.get('TORCH_CUDA_ARCH_LIST', '')[:3]}.hex"
    if os.path.exists(library):
        files["kernels.so"] = bytes.fromhex(open(library).read())
    with zipfile.ZipFile(os.path.join(folder, "stamped-1-py3-none-any.whl"), "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return "stamped-1-py3-none-any.whl"
build_editable = build_wheel
""",
}
C_MODULE = """#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_fast"};
PyMODINIT_FUNC PyInit__fast(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "N", %d);
    return module;
}
"""
SCM_PROJECT = """[build-system]
requires = ["setuptools", "setuptools-scm"]
build-backend = "setuptools.build_meta"
[project]
name = "tagged"
dynamic = ["version"]
[tool.setuptools]
py-modules = ["tagged"]
[tool.setuptools_scm]
"""
# Needs nothing from an index to be built.
BACKEND = """
import zipfile
def build_wheel(wheel_directory, **_):
    with zipfile.ZipFile(f"{wheel_directory}/tool-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tool.py", "")
        wheel.writestr("tool-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: tool\\nVersion: 1\\n")
        wheel.writestr("tool-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("tool-1.dist-info/RECORD", "")
    return "tool-1-py3-none-any.whl"
"""
TOOL = {
    "backend.py": BACKEND,
    "pyproject.toml": '[project]\nname = "tool"\nversion = "1"\n'
    '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
}
