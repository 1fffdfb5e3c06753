"""Says what an environment's Python is, and which folders it imports from. For Python 3.6 and later.

It runs with -S. It then lets `site` add its folders, with the functions that would run a package's code
disabled: lines of code in .pth files are skipped, and a sitecustomize runs only if it is the interpreter's or
on $PYTHONPATH. The added folders are taken off the path again afterwards, because the standard library would
import optional modules from them.
"""

# ruff: noqa: E402
import sys

sys.path[:] = filter(None, sys.path)

import os
import site


def skip(*arguments: object) -> None:
    pass


def say(key: str, text: object) -> None:
    """Start-up hooks may print too, so each answer is marked."""
    os.write(1, os.fsencode("\nenvd " + key + " " + str(text) + "\n"))


own = list(sys.path)
vars(site).update(exec=skip)
site.execsitecustomize()
vars(site).update(execsitecustomize=skip, execusercustomize=skip)
site.main()
folders, sys.path[:] = list(sys.path), own

import sysconfig

version = [str(number) for number in sys.version_info[:3]]
say("implementation", sys.implementation.name)
say("version", ".".join(version))
say("abi", "cp" + version[0] + version[1] + sys.abiflags)
say("machine", os.uname().machine)
say("prefix", sys.prefix)
say("base", sys.base_prefix)
say("include", sysconfig.get_paths()["include"])
say("site", sysconfig.get_paths()["purelib"])
say("user", site.USER_SITE)
for folder in folders:
    say("path", folder)
