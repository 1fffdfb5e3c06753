"""Filling a root with sets, a part at a time. A part's stamp is written last and lists its files."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import sys
import time
from pathlib import Path

from .all_sets import SETS
from .files import default_root, write_atomically

# Raised when parts come to keep more about their files, so that a root filled before is brought up to date.
STAMP_FORMAT = 2


def _stamp(root, part):
    definition = " ".join([str(STAMP_FORMAT), *repr(part).replace("\\n", " ").split()])
    return root / ".stamps" / hashlib.sha256(definition.encode()).hexdigest()[:24]


def _files(root, part):
    """The part's files, or None unless all of them are there."""
    try:
        paths = [root / line for line in _stamp(root, part).read_text().splitlines()]
    except FileNotFoundError:
        return None
    return paths if all(path.is_file() for path in paths) else None


@contextlib.contextmanager
def _workspace(root, part):
    """A lock on the part, and a scratch folder on the root's file system, so that files move by rename."""
    stamp = _stamp(root, part)
    scratch = root / ".scratch" / stamp.name
    with contextlib.ExitStack() as stack:
        stack.callback(os.umask, os.umask(0o022))
        stamp.parent.mkdir(parents=True, exist_ok=True)
        fcntl.flock(stack.enter_context(stamp.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
        shutil.rmtree(scratch, ignore_errors=True)  # left by a fill that was killed
        scratch.mkdir(parents=True)
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        yield scratch


def _fill_part(root, part):
    with _workspace(root, part) as scratch:
        if _files(root, part) is None:  # another process may have done it while this one waited
            names = [f"{path.relative_to(root)}\n" for path in part.fetch(root, scratch)]
            write_atomically(_stamp(root, part), "".join(names))


def add(part, root):
    """Fetch one part that belongs to no set, and return its files."""
    root = Path(root).absolute()
    with _workspace(root, part) as scratch:
        return list(part.fetch(root, scratch))


def is_filled(name, root=None):
    return all(_files(Path(root or default_root()), part) is not None for part in SETS[name])


def files_of(name, root):
    """The files of a set that the root holds."""
    return {path for part in SETS[name] for path in _files(root, part)}


def fill(*names, root=None):
    """Make sure that the root holds the named sets, and return it."""
    root = Path(root or default_root()).absolute()
    for name in names:
        if is_filled(name, root):
            continue
        print(f"mirror: filling {name} in {root}", file=sys.stderr)
        start = time.monotonic()
        for part in SETS[name]:
            if _files(root, part) is None:
                _fill_part(root, part)
        paths = files_of(name, root)
        size, seconds = sum(path.stat().st_size for path in paths), time.monotonic() - start
        print(f"mirror: {name}: {len(paths)} files, {size / 1e6:.0f} MB, {seconds:.0f} s", file=sys.stderr)
    return root
