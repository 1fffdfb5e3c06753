"""Compiles modules without running them, into files that are numbered from 0. For Python 3.7 and later.

The arguments are a folder for the results, and a file that lists the sources, each ended by a NUL.
A source that this Python refuses gives an empty file.
"""

import os
import py_compile
import sys

folder, listing = sys.argv[1:]
with open(listing, "rb") as file:
    sources = [os.fsdecode(path) for path in file.read().split(b"\0")[:-1]]

for number, source in enumerate(sources):
    result = os.path.join(folder, str(number))
    try:
        # At each import, Python compares the hash with the source, and puts in the source's real path.
        py_compile.compile(
            source,
            result,
            os.path.basename(source),
            doraise=True,
            invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH,
        )
    except py_compile.PyCompileError as error:
        if isinstance(error.exc_value, (SyntaxError, ValueError)):
            open(result, "wb").close()
