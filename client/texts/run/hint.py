"""Says in one line what to do about an uncaught exception that `envd diagnose` knows.

Python keeps that exception in sys.last_value, so nothing that the program may use or replace is hooked.
For Python 3.6 and later.
"""

import atexit
import os
import sys

SECONDS = 20
MOST_CHARACTERS = 200_000


def hint_for(command: str, folder: str, error: BaseException) -> str:
    import json
    import subprocess
    import traceback

    report = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    answer = subprocess.run(
        json.loads(command),
        input=report[-MOST_CHARACTERS:].encode("utf-8", "replace"),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        timeout=SECONDS,
    )
    result = json.loads(answer.stdout)
    if result["verdict"] != "environment":
        return ""
    cause = result["causes"][0]
    what = cause["message"].splitlines()[0]
    step = "Try: " + cause["fix"] if cause["fix"] else cause["advice"] or "'envd doctor' may say more."
    return "".join(each if each.isprintable() else " " for each in "envd: " + what + ". " + step) + "\n"


def say_hint(command: str, folder: str, process: int) -> None:
    error = getattr(sys, "last_value", None)
    # An interactive session goes on after an exception, and a forked child is not the program.
    if not isinstance(error, Exception) or hasattr(sys, "ps1") or os.getpid() != process or not os.isatty(2):
        return
    try:
        hint = hint_for(command, folder, error)
        sys.stdout.flush()
        sys.stderr.flush()
        os.write(2, hint.encode())
    except (Exception, KeyboardInterrupt):
        # The program has its own failure to show, and a second traceback would hide that.
        pass


def arrange(command: str) -> None:
    """`command` is a JSON list of words. What is registered first runs last, after the program's own."""
    atexit.register(say_hint, command, os.getcwd(), os.getpid())
