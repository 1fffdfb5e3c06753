"""What an index says about a wheel or an sdist: name, version, hash and core metadata."""

import contextlib
import email.parser
import json
import re
import tarfile
import zipfile

from .files import files_in, note_path, sha256_of, write_atomically

SUFFIXES = (".whl", ".tar.gz", ".tar.bz2", ".zip")


def normalise(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def name_and_version(path):
    if path.suffix == ".whl":
        name, _, rest = path.stem.partition("-")
        return normalise(name), rest.partition("-")[0]
    name, _, version = re.sub(r"\.(tar\.\w+|zip)$", "", path.name).rpartition("-")
    return normalise(name), version


def projects_in(folder):
    projects = {}
    for path in files_in(folder, SUFFIXES):
        projects.setdefault(name_and_version(path)[0], []).append(path)
    return projects


def _read_metadata(path):
    wanted = re.compile(r"[^/]+\.dist-info/METADATA" if path.suffix == ".whl" else r"[^/]+/PKG-INFO")
    # Tests serve broken archives on purpose: those are listed, with no metadata.
    with contextlib.suppress(zipfile.BadZipFile, tarfile.TarError, EOFError, StopIteration):
        if path.suffix in (".whl", ".zip"):
            with zipfile.ZipFile(path) as archive:
                return archive.read(next(filter(wanted.fullmatch, archive.namelist())))
        with tarfile.open(path) as archive:
            return archive.extractfile(next(m for m in archive if wanted.fullmatch(m.name))).read()
    return b""


def describe(path):
    """Facts about one file, cached beside it because hashing a torch wheel takes seconds."""
    stat = path.stat()
    identity = [stat.st_size, stat.st_mtime_ns]
    with contextlib.suppress(OSError, ValueError):
        facts = json.loads(note_path(path).read_bytes())
        if facts["identity"] == identity:
            return facts
    metadata = _read_metadata(path).decode(errors="surrogateescape")
    facts = {
        "identity": identity,
        "sha256": sha256_of(path),
        "requires_python": str(email.parser.HeaderParser().parsestr(metadata).get("Requires-Python", "")),
        "metadata": metadata if path.suffix == ".whl" else "",
    }
    with contextlib.suppress(OSError):  # the root may belong to another user
        write_atomically(note_path(path), json.dumps(facts))
    return facts


def _time_path(path):
    return note_path(path).with_suffix(".uploaded")


def keep_upload_time(path, time):
    write_atomically(_time_path(path), time)


def upload_time(path):
    """When the registry received a file that was fetched from it; None for any other file."""
    try:
        return _time_path(path).read_text()
    except FileNotFoundError:
        return None


def sidecar(facts):
    return facts["metadata"].encode(errors="surrogateescape")
