"""Runs drive_documents on folders that a test writes."""

import json
import subprocess


def driver(build_dir, home):
    def run(folder):
        command = [build_dir / "tests/drive_documents", home]
        return json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)

    return run


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
