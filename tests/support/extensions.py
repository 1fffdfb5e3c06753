"""Sources of small C extensions, and what a user needs to build them."""

TOOLS = ("setuptools-69.5.1", "wheel-0.48.0", "packaging-26.3", "ninja-1.13.2")
OFF = {"ENVD_CONDA_CHANNEL": "none", "ENVD_DEBIAN_MIRROR": "none", "ENVD_NVIDIA_REDIST": "none"}
BUILDING_TORCH = {
    "torch/__init__.py": "from . import cuda\n",
    "torch/cuda.py": "",
    "torch/utils/__init__.py": "",
    "torch/utils/cpp_extension.py": "from setuptools import Extension as CppExtension\n",
}


def module(name, value, prelude=""):
    return f"""#include <Python.h>
{prelude}
static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "{name}"}};
PyMODINIT_FUNC PyInit_{name}(void) {{
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "VALUE", {value});
    return made;
}}
"""


def setup(name, more="", torch=False):
    origin = "torch.utils.cpp_extension import CppExtension as" if torch else "setuptools import"
    return (
        f"from setuptools import setup\nfrom {origin} Extension\n"
        f"setup(ext_modules=[Extension('{name}', ['module.c'])], {more})\n"
    )


def write_extension(user, folder, name, value, more="", torch=False, prelude=""):
    user.write(f"{folder}/setup.py", setup(name, more, torch))
    user.write(f"{folder}/module.c", module(name, value, prelude))
