"""A folder as one diffable JSON file, with its modes and times. Databases become SQL, bundles members."""

import io
import json
import os
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path


def _lines(data):
    return [line.decode("latin-1") for line in data.splitlines(keepends=True)]


def _bytes(lines):
    return "".join(lines).encode("latin-1")


def _describe(path):
    if path.is_symlink():
        return {"link": os.readlink(path)}
    row = {"mode": oct(path.stat().st_mode & 0o777), "mtime": path.stat().st_mtime_ns}
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as database:
            settings = [
                f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};"
                for name in ("page_size", "journal_mode", "user_version")
            ]
            return {**row, "sql": [*settings, *database.iterdump()]}
    if path.suffix == ".bundle":
        with tarfile.open(path) as archive:
            return {**row, "tar": [[each.name, _lines(archive.extractfile(each).read())] for each in archive]}
    return {**row, "lines": _lines(path.read_bytes())}


def freeze(folder, fixture):
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_symlink() or path.is_file())
    rows = {str(path.relative_to(folder)): _describe(path) for path in paths}
    Path(fixture).write_text(json.dumps(rows, indent=1) + "\n")


def _restore(path, row):
    if "sql" in row:
        with closing(sqlite3.connect(path)) as database:
            database.executescript("\n".join(row["sql"]))
    elif "tar" in row:
        with tarfile.open(path, "w") as archive:
            for name, lines in row["tar"]:
                member = tarfile.TarInfo(name)
                member.size = len(_bytes(lines))
                archive.addfile(member, io.BytesIO(_bytes(lines)))
    else:
        path.write_bytes(_bytes(row["lines"]))
    path.chmod(int(row["mode"], 8))
    os.utime(path, ns=(row["mtime"], row["mtime"]))


def thaw(fixture, folder):
    for name, row in json.loads(Path(fixture).read_text()).items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if "link" in row:
            path.symlink_to(row["link"])
        else:
            _restore(path, row)
