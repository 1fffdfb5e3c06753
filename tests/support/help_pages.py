"""The table of commands, as --help prints it."""

import functools
import re
import subprocess
from dataclasses import dataclass


@dataclass
class HelpPage:
    text: str

    def section(self, heading):
        found = re.search(rf"^{heading}:\n((?:  .*\n|\n)*)", self.text, re.MULTILINE)
        return found[1] if found else ""

    def terms(self, heading):
        return re.findall(r"^  (\S+(?: \S+)*)", self.section(heading), re.MULTILINE)

    @property
    def verbs(self):
        """Each as a tuple of its words."""
        return [tuple(re.findall(r"(?:^|(?<= ))[a-z-]+(?= |$)", term)) for term in self.terms("Verbs")]

    @property
    def options(self):
        """From each spelling to its value as the page shows it, which is "" for a flag."""
        rows = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?(?:  |$)", self.text, re.MULTILINE)
        return {name: value for *names, value in rows for name in names if name}


@functools.cache
def help_pages(binary):
    """By command, and under "" envd's own."""

    def page(*words):
        return HelpPage(subprocess.check_output([binary, *words, "--help"], text=True))

    overview = page()
    return {"": overview, **{name: page(name) for name in overview.terms("Commands")}}
