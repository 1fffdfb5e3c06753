import importlib
import sys
from pathlib import Path

from torch.utils import cpp_extension

# torch's own headers would take a minute to compile, and its pybind11 is what starts the module.
SOURCE = """
#include <cstdint>
#include <pybind11/pybind11.h>
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.attr("answer") = 42; }
"""


def old_import_after_load():
    Path("plugin.cpp").write_text(SOURCE)
    Path("build").mkdir()
    # conda-forge's torch has its pybind11 there.
    headers = [f"{sys.base_prefix}/include"]
    loaded = cpp_extension.load(
        "probe_plugin", ["plugin.cpp"], extra_include_paths=headers, build_directory="build"
    )
    imported = importlib.import_module("probe_plugin")
    return imported is loaded, imported.answer
