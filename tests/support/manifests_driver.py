"""Writes a small project, and has drive_manifests read it."""

import json
import subprocess
import textwrap


class Project:
    def __init__(self, build_dir, folder):
        self.program, self.folder = build_dir / "tests" / "drive_manifests", folder

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))
        return self

    def read(self, *arguments):
        done = subprocess.run([self.program, *arguments], cwd=self.folder, capture_output=True, check=True)
        return json.loads(done.stdout)


def texts(answer, kind="package", *, optional=False, strength=None):
    return [
        need["text"]
        for need in answer["needs"]
        if (need["kind"], need["optional"]) == (kind, optional) and strength in (None, need["strength"])
    ]


def origins(answer):
    return {need["text"]: need["origin"] for need in answer["needs"]}
