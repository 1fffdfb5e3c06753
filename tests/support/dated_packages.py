"""A mirror of small dated wheels under real names, and the steps that tests of whole projects share."""

import json
import subprocess
import textwrap

from support.user import gpu_library, make_sdist, make_wheel


class Index:
    def __init__(self, mirror, scratch):
        self.mirror, self.scratch, self.times = mirror, scratch, {}

    def _date(self, path, date):
        self.times[path.name] = f"{date}T12:00:00Z"
        (self.mirror.root / "uploaded.json").write_text(json.dumps(self.times))

    def wheel(self, name, version, date, requires=(), *, module=None, code="", **options):
        files = {f"{module or name.replace('-', '_')}/__init__.py": f"VERSION = '{version}'\n{code}"}
        self._date(make_wheel(self.mirror.pypi, name, version, requires, files=files, **options), date)

    def files(self, name, version, date, files):
        self._date(make_wheel(self.mirror.pypi, name, version, files=files), date)

    def sdist(self, name, version, date, **options):
        self._date(make_sdist(self.mirror.pypi, name, version, **options), date)

    def yearly(self, name, requires=(), **options):
        """Version N.0 came out on 1 June of the year 2017 + N."""
        for number in range(1, 7):
            self.wheel(name, f"{number}.0", f"{2017 + number}-06-01", requires, **options)

    def torch(self, version, *cubins, requires=()):
        label = version.partition("+")[2]
        files = {"torch/__init__.py": "", "torch/lib/libtorch_cuda.so": gpu_library(self.scratch, *cubins)}
        folder = self.mirror.root / "pytorch" / label if label else self.mirror.pypi
        make_wheel(folder, "torch", version, requires, tag="py3-none-linux_x86_64", files=files)


def lay_out(user, files):
    for name, text in files.items():
        user.write(name, textwrap.dedent(text).lstrip("\n"))


def git(folder, *arguments, date="2020-01-01"):
    when = f"{date}T12:00:00Z"
    variables = {"PATH": "/usr/bin:/bin", "GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    command = ["git", *identity, "-c", "protocol.file.allow=always", *map(str, arguments)]
    subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)


def commit(user, *dates):
    """Makes the working folder a repository, with a commit that touches Python on each date."""
    git(user.cwd, "init")
    for date in dates:
        user.write("notes.py", f"# {date}\n")
        git(user.cwd, "add", ".")
        git(user.cwd, "commit", "-m", date, date=date)


def moves(result):
    return {pin["from"]: pin["to"] for pin in result["moved"]}


def missing(result):
    return {gap["name"]: gap["origin"] for gap in result["project"]["missing"]}
