"""A module that cpp_extension.load has built can be imported by its name afterwards.

torch did that until 1.8. After that Python did it by the way, until pybind11 3 changed how modules start.
"""

import functools
import sys
from types import ModuleType
from typing import Any


def restore(module: ModuleType) -> None:
    import_library = module._import_module_from_library

    @functools.wraps(import_library)
    def import_and_register(*arguments: Any, **named: Any) -> Any:
        loaded = import_library(*arguments, **named)
        if isinstance(loaded, ModuleType):
            sys.modules.setdefault(loaded.__name__, loaded)
        return loaded

    vars(module)["_import_module_from_library"] = import_and_register
