"""The first line of output says which Python this is and which modules import.

Without its own libpython a Python may load the system's, and without OpenSSL or libffi it starts but lacks
modules. The other lines name the files that it has loaded. For Python 3.6 and later.
"""

import sys

working = [sys.version]
for name in ("_ssl", "_ctypes", "_sqlite3", "_bz2", "_lzma", "zlib", "pyexpat", "readline"):
    try:
        working.append(__import__(name).__name__)
    except ImportError:
        pass
print(ascii(working))
files = {line[line.find(b"/") :] for line in open("/proc/self/maps", "rb")}
sys.stdout.flush()
sys.stdout.buffer.writelines(files)
