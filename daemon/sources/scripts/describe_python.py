"""Prints what this interpreter is, in the order of interpreter.c's probe_line. For Python 3.6 and later."""

import os
import sys
import sysconfig

version = [str(number) for number in sys.version_info[:3]]
print(sys.implementation.name)
print(".".join(version))
print("cp" + version[0] + version[1] + sys.abiflags)
print(os.path.realpath(sys.executable))
print(os.path.dirname(os.__file__))
print(sysconfig.get_config_var("INCLUDEPY") or "-")
