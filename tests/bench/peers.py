"""envd and other installers on the mirror's real packages, which nginx serves to all.

Each installer has its default settings, every cache and prefix is on one filesystem, and removing happens
between the turns. Needs uv and micromamba on PATH, and Debian's nginx-light, python3.11 and time.
"""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import timing
from serving import nginx

from mirrorlib import Behaviour, conda_channel, dists, fill, python_index
from support.user import A5000, Envd


class Request(NamedTuple):
    title: str
    wanted: tuple
    host: tuple
    python: str | None = None  # None takes conda-forge's 3.9


# envd would add the interpreter's own pip, so both are asked for one.
OLD_TORCH = Request("PyPI's torch 1.13.1", ("torch==1.13.1", "pip==25.2"), A5000)
CURRENT_TORCH = Request(
    "PyPI's torch 2.16.0",
    ("torch==2.16.0", "pip==25.2"),
    ("--gpu", "RTX A5000", "--driver", "595.45"),
    "/usr/bin/python3.11",
)
# As the public servers have them.
CACHE_HEADERS = """
    location /simple/ { add_header Cache-Control "max-age=600, public"; }
    location /pypi/ { add_header Cache-Control "max-age=365000000, immutable, public"; }
"""


def freeze(mirror, site):
    """Write out the mirror's pages, so that no Python stands in the way of a download."""
    shutil.copytree(mirror / "pypi", site / "pypi", copy_function=os.symlink)
    shutil.copytree(mirror / "conda", site / "conda", copy_function=os.symlink)
    for project, paths in dists.projects_in(mirror / "pypi").items():
        page = site / "simple" / project / "index.html"
        page.parent.mkdir(parents=True)
        page.write_bytes(python_index.simple_page(mirror, f"{project}/", "", Behaviour()).body)
        for path in paths:
            if metadata := dists.sidecar(dists.describe(path)):
                (site / "pypi" / f"{path.name}.metadata").write_bytes(metadata)
    for folder in (mirror / "conda").iterdir():
        for name in ("repodata.json", "repodata.json.zst"):
            body = conda_channel.repodata(folder, compressed=name.endswith(".zst")).body
            (site / "conda" / folder.name / name).write_bytes(body)


class Bench:
    """One user, who has every installer. A turn leaves its prefix and its cache for the next to clear."""

    def __init__(self, build, folder, url):
        self.build, self.folder, self.site = build, folder, SimpleNamespace(url=url)
        self.user = Envd(build / "envd", folder, self.site)
        self.prefix, self.cache = folder / "prefix", folder / "cache"

    def clear(self, *folders):
        """Only large files go now: ext4 is slow to make files where many have just been removed."""
        for folder in filter(Path.exists, (self.prefix, *folders)):
            for path in folder.rglob("*"):
                if path.lstat().st_size > 1 << 20 and path.is_file():
                    path.unlink()
            folder.rename(tempfile.mkdtemp(dir=self.folder))
        (self.user.cwd / "envd.lock").unlink(missing_ok=True)
        os.sync()

    def run(self, program, *words, **variables):
        with (self.folder / "stderr").open("w+") as log:
            options = {"cwd": self.user.cwd, "env": {**self.user.env, **variables}, "stderr": log}
            try:
                return timing.run(shutil.which(program), *words, **options)
            except subprocess.CalledProcessError:
                sys.stderr.write((self.folder / "stderr").read_text())
                raise

    def envd(self, cache, *words, **variables):
        places = ("--no-daemon", "--prefix", self.prefix)
        return self.run(self.user.binary, *words, *places, ENVD_HOME=str(cache), **variables)

    @functools.cached_property
    def python(self):
        """An interpreter that is there already, for both."""
        place = ("--no-daemon", "--prefix", "base", "--lock", "base.lock")
        self.user("install", "--python", "3.9", "pip==25.2", "--cpu", *place)
        return self.user.cwd / "base/bin/python3.9"

    def envd_wheels(self, request, cache):
        python = request.python or self.python
        return self.envd(cache, "install", *request.wanted, *request.host, "--python", python)

    def uv_wheels(self, request, cache):
        common = ("--no-config", "--cache-dir", cache)
        index = ("--default-index", f"{self.site.url}/simple")
        costs = (
            self.run("uv", "venv", *common, "--python", request.python or self.python, self.prefix),
            self.run("uv", "pip", "install", *common, *index, "--python", self.prefix, *request.wanted),
        )
        return timing.Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))

    def first_import(self):
        """How long `import torch` takes in the prefix that the last turn made."""
        return self.run(self.prefix / "bin/python", "-c", "import torch").seconds

    def cold(self, install):
        def turn():
            self.clear(self.cache)
            return install(self.cache)

        return turn


@contextlib.contextmanager
def open_bench(*sets):
    """A Bench on these sets of the mirror. Its `folder / "site"` is what nginx serves."""
    build = Path(os.environ.get("ENVD_BUILD", Path(__file__).parents[2] / "build")).resolve()
    with tempfile.TemporaryDirectory(prefix="envd-bench-", dir="/var/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)  # started by root, nginx reads as nobody
        freeze(fill(*sets), folder / "site")
        with nginx(folder / "nginx", folder / "site", CACHE_HEADERS) as url:
            yield Bench(build, folder, url)
