"""Reads the command line of gcc, g++ or nvcc."""

import os
from typing import NamedTuple, Optional

SOURCE_ENDINGS = (".c", ".cc", ".cpp", ".cxx", ".cu")
FOLDER_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")
FORCED_INCLUDES = ("-include", "-imacros", "--pre-include")
LISTING_OPTIONS = ("-MD", "-MMD", "-MP", "--generate-dependencies-with-compile")
LISTING_FILES = ("-MF", "--dependency-output")
LISTING_TARGETS = ("-MT", "-MQ")
PASSED_ON = ("-Xcompiler", "--compiler-options", "-Xpreprocessor")
# These hide options or folders from this reader.
UNREAD = ("@", "-optf", "--options-file", "--include-path", "--system-include", "-Wp,-M", "-iprefix", "-I-")


class Folder(NamedTuple):
    option: str
    path: str  # absolute
    start: int  # it is words[start:end]
    end: int


class Command(NamedTuple):
    """The compiling of one source to one object."""

    words: "list[str]"  # without the options that have the compiler list the headers it reads
    source: str
    output: str
    folders: "list[Folder]"
    forced: "list[str]"  # the headers that options include
    listing_words: "list[str]"  # the options that `words` lacks
    listing: Optional[str]  # the file in which the caller wants that list
    target: str  # the name that the list gives the object


def value_after(words: "list[str]", options: "tuple[str, ...]") -> "list[str]":
    return [value for option, value in zip(words, words[1:]) if option in options]


def find_folders(words: "list[str]") -> "list[Folder]":
    folders = []
    for place, word in enumerate(words):
        for option in FOLDER_OPTIONS:
            if word == option and words[place + 1 :]:
                folders.append(Folder(option, os.path.abspath(words[place + 1]), place, place + 2))
            elif word.startswith(option):
                folders.append(Folder(option, os.path.abspath(word[len(option) :]), place, place + 1))
    return folders


def read(given: "list[str]") -> Optional[Command]:
    """None for any other command, and for one that is not fully understood."""
    with_value = LISTING_FILES + LISTING_TARGETS
    words: list[str] = []
    listing_words: list[str] = []
    for before, word in zip(["", *given], given):
        if before in PASSED_ON and word.startswith(("-M", *FOLDER_OPTIONS)):
            return None
        is_for_listing = before in with_value or word in with_value + LISTING_OPTIONS
        (listing_words if is_for_listing else words).append(word)
    sources = [word for word in words[1:] if word.endswith(SOURCE_ENDINGS) and not word.startswith("-")]
    outputs = value_after(words, ("-o",))
    if len(sources) != 1 or len(outputs) != 1 or outputs[0].startswith(("-", "/dev/")):
        return None
    if any(word.startswith((*UNREAD, "-M")) or word in ("-E", "-S") for word in words):
        return None
    folders = find_folders(words)
    if any("," in folder.path or "=" in folder.path for folder in folders):
        return None
    listings = [os.path.splitext(outputs[0])[0] + ".d", *value_after(given, LISTING_FILES)]
    return Command(
        words=words,
        source=sources[0],
        output=outputs[0],
        folders=folders,
        forced=value_after(words, FORCED_INCLUDES),
        listing_words=listing_words,
        listing=listings[-1] if any(word in LISTING_OPTIONS for word in given) else None,
        target=" ".join(value_after(given, LISTING_TARGETS) or outputs),
    )
