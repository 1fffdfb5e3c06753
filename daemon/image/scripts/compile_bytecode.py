"""Compiles an image's bytecode with its own interpreter, which may be as old as 3.6.

Arguments: the prefix as it is here, its path in the image, the date of its files, and how many processes
may run. The file `sources` lists paths below the prefix, one a line, with an empty line between batches.
The bytecode of line N, counted from 0, goes to the file N; a source that does not compile gets none.

The same source must give the same bytes. marshal records which objects have other references, so its
output depends on what the process has done before. So each batch runs in a fork of one unchanging process.
"""

import importlib.util
import marshal
import os
import sys
from types import CodeType

CHECKED_HASH = 0b11  # the flags of PEP 552


def hashes_by_address(constant: object) -> bool:
    if isinstance(constant, tuple):
        return any(map(hashes_by_address, constant))
    return constant is None or constant is Ellipsis


def has_unstable_set(code: CodeType) -> bool:
    """Before 3.11 a set is written in the order of its hashes, and that of None differs from run to run."""
    return any(
        has_unstable_set(constant)
        if isinstance(constant, CodeType)
        else isinstance(constant, frozenset) and any(map(hashes_by_address, constant))
        for constant in code.co_consts
    )


def header(source: bytes, date: int) -> bytes:
    if hasattr(importlib.util, "source_hash"):
        proof = CHECKED_HASH.to_bytes(4, "little") + importlib.util.source_hash(source)
    else:
        proof = date.to_bytes(4, "little") + len(source).to_bytes(4, "little")
    return importlib.util.MAGIC_NUMBER + proof


def compile_batch(paths: "list[bytes]", first: int) -> None:
    here, there, date = os.fsencode(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    for number, path in enumerate(paths, first):
        with open(here + b"/" + path, "rb") as file:
            source = file.read()
        try:
            code = compile(source, there + "/" + path.decode(), "exec", dont_inherit=True)
            body = marshal.dumps(code)
        except (SyntaxError, ValueError, RecursionError):
            continue
        if sys.version_info[:2] >= (3, 11) or not has_unstable_set(code):  # noqa: UP036
            with open(str(number), "wb") as output:
                output.write(header(source, date) + body)


def await_child() -> None:
    if os.wait()[1]:
        sys.exit("a process that compiles has failed")


def main() -> None:
    with open("sources", "rb") as listing:
        batches = listing.read().split(b"\n\n")
    first = running = 0
    for batch in batches:
        paths = batch.split(b"\n")
        if running == int(sys.argv[4]):
            await_child()
            running -= 1
        if not os.fork():
            compile_batch(paths, first)
            os._exit(0)
        running += 1
        first += len(paths) + 1
    for _ in range(running):
        await_child()


main()
