"""Runs a compiler's command for a torch extension, through ccache and with light headers where it can.

    compile.py COMPILER WORD...

ccache is only shown a description of the command, in which no path depends on where the build takes place.
When it has no object, it starts this script again, which then runs the real command. Nothing here may change
what the compiled code does, which is why these files are no part of a build's key.

    ENVD_ROOT      the build's workspace
    ENVD_PROJECT   its source
    ENVD_CCACHE    the program, if the build has a cache
"""

import json
import os
import re
import subprocess
import sys

import light_headers
from command import Command, read
from includes import Includes

ROOT = os.environ["ENVD_ROOT"]
# What the compiler says when a header that was left out holds a definition that the source needs.
LACKS_DEFINITION = re.compile(rb"never defined|but not defined|incomplete type|incomplete class")
READ_BY_NVCC = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN")


def compile_source(command: Command, more: "list[str]", light: str) -> int:
    torch = light_headers.torch_folder(command)
    lists = {}
    if torch and not os.environ.get("ENVD_WHOLE_HEADERS") and os.path.exists(torch + light_headers.PYTHON):
        lists = light_headers.choose(command, Includes(command, ROOT + "/shims/include"), torch)
    if torch and lists:
        light_headers.write(lists, torch, light)
        words = light_headers.with_folder(command, torch, light)
        done = subprocess.run(words + more, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode == 0 and not LACKS_DEFINITION.search(done.stdout):
            sys.stderr.buffer.write(done.stdout)
            return 0
        print(f"envd compiles {os.path.basename(command.source)} with torch's whole headers", file=sys.stderr)
        sys.stderr.flush()
    status = subprocess.call(command.words + more)
    return status if status >= 0 else 128 - status


def read_listing(path: str, base: str) -> "list[str]":
    """The files in a rule for make, as absolute paths. Relative ones start from `base`."""
    with open(path, "rb") as file:
        rule = os.fsdecode(file.read()).replace("\\\n", " ").partition(":")[2]
    names = re.findall(r"(?:\\ |\S)+", rule)
    return [os.path.join(base, re.sub(r"\\([ #])|\$(\$)", r"\1\2", name)) for name in names]


def write_listing(path: str, target: str, files: "list[str]") -> None:
    names = (re.sub(r"([ #])", r"\\\1", name).replace("$", "$$") for name in files)
    with open(path, "wb") as file:
        file.write(os.fsencode(target + ": " + " \\\n ".join(names) + "\n"))


def describe(command: Command, scratch: str) -> "list[str]":
    """The command for ccache, which runs in the project's folder and makes the paths relative to that."""
    words = [os.path.abspath(w) if w in (command.source, command.output) else w for w in command.words]
    for folder in reversed(command.folders):
        words[folder.start : folder.end] = [folder.option, folder.path] if os.path.isdir(folder.path) else []
    words = [word for word in words if not word.startswith("-ffile-prefix-map=/")]
    return [*words, "-MD", "-MF", scratch + "/read.d", "-MT", "object"]


def write_unseen_inputs(command: Command, path: str) -> None:
    """ccache checks the files that were read last time, and would miss a new one that hides one of them."""
    includes = Includes(command, ROOT + "/shims/include")
    files = light_headers.own_files(includes, light_headers.torch_folder(command))
    names = sorted(os.path.relpath(name, os.environ["ENVD_PROJECT"]) for name in files)
    with open(path, "w") as file:
        json.dump([names, [os.environ.get(name) for name in READ_BY_NVCC]], file)


def ask_ccache(command: Command, scratch: str) -> int:
    write_unseen_inputs(command, scratch + "/inputs")
    with open(scratch + "/command", "w") as file:
        json.dump({"words": sys.argv[1:], "folder": os.getcwd(), "variables": dict(os.environ)}, file)
    settings = {
        "DIR": ROOT + "/objects",
        "TEMPDIR": scratch,
        "CONFIGPATH": os.devnull,
        "MAXSIZE": "1G",
        "BASEDIR": "/",
        "NOHASHDIR": "1",
        "NOINODECACHE": "1",
        # A cache belongs to one toolchain.
        "COMPILERCHECK": "none",
        "COMPILERTYPE": "nvcc" if "nvcc" in os.path.basename(command.words[0]) else "gcc",
        "EXTRAFILES": scratch + "/inputs",
        "PREFIX": f"{ROOT}/launcher/launch --missed {scratch}",
        # It must never go by preprocessed text: nvcc's lacks the code that is only for the host.
        "DEPEND": "1",
        "PREFIX_CPP": "/bin/false",
        # Every file of a workspace has just been made, and a build's clock stands still.
        "SLOPPINESS": "include_file_ctime,time_macros",
    }
    variables = {name: value for name, value in os.environ.items() if not name.startswith("CCACHE_")}
    variables.update(("CCACHE_" + name, value) for name, value in settings.items())
    variables["PWD"] = project = os.environ["ENVD_PROJECT"]
    return subprocess.call(
        [os.environ["ENVD_CCACHE"], *describe(command, scratch)], cwd=project, env=variables
    )


def compile_missed(scratch: str) -> int:
    """Taking the command's file away also tells envd that this object was not reused."""
    with open(scratch + "/command") as file:
        asked = json.load(file)
    os.rename(scratch + "/command", scratch + "/compiled")
    os.chdir(asked["folder"])
    os.environ.clear()
    os.environ.update(asked["variables"])
    command = read(asked["words"])
    assert command
    listing, light = scratch + "/read.d", scratch + "/light"
    # Unlike -MMD, this also lists the headers of a project that come through -isystem.
    status = compile_source(command, ["-MD", "-MF", listing], light)
    if status == 0:
        files = [path for path in read_listing(listing, os.getcwd()) if not path.startswith(light)]
        write_listing(listing, "object", files)
    return status


def main() -> int:
    if sys.argv[1] == "--missed":
        return compile_missed(sys.argv[2])
    command = read(sys.argv[1:])
    if not command or not os.path.isfile(command.source):
        os.execv(sys.argv[1], sys.argv[1:])
    scratch = f"{ROOT}/compiles/{os.urandom(8).hex()}"
    os.makedirs(scratch)
    if not os.environ["ENVD_CCACHE"]:
        return compile_source(command, command.listing_words, scratch + "/light")
    status = ask_ccache(command, scratch)
    if status == 0 and command.listing:
        files = read_listing(scratch + "/read.d", os.environ["ENVD_PROJECT"])
        write_listing(command.listing, command.target, files)
    return status


if __name__ == "__main__":
    sys.exit(main())
