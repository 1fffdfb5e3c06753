"""What `envd run` puts on PYTHONPATH as sitecustomize, so that Python starts it before the program.

It arranges for the hint, takes itself off the path and out of the variables, and then gives way to any
sitecustomize that it was hiding. A script may start a Python of any age, so this file has no newer syntax.
"""

import os
import sys

folder = os.path.dirname(__file__)
command = os.environ.pop("ENVD_RUN_HINT", None)
if command and sys.version_info >= (3, 6):  # noqa: UP036
    __import__("_envd_run_hint").arrange(command)

sys.path[:] = [entry for entry in sys.path if entry != folder]
others = [entry for entry in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if entry != folder]
if others:
    os.environ["PYTHONPATH"] = os.pathsep.join(others)

# If there is no other, this raises the ImportError that `site` expects and passes over.
del sys.modules["sitecustomize"]
__import__("sitecustomize")
