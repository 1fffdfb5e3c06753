"""Running the registries' own clients."""

import os
import shlex
import subprocess


class FillError(Exception):
    def __init__(self, message, status=None):
        super().__init__(message)
        self.status = status  # of the client that failed, if one did


def run(command, variables=None, cwd=None):
    """Return a client's stdout; show its output only if it fails."""
    command = [str(word) for word in command]
    try:
        result = subprocess.run(
            command, env={**os.environ, **(variables or {})}, cwd=cwd, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise FillError(f"this set needs {command[0]} on PATH") from None
    if result.returncode:
        output = result.stdout[-2000:] + result.stderr[-2000:]
        raise FillError(f"{shlex.join(command)} failed:\n{output}", result.returncode)
    return result.stdout
