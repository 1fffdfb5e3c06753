#!/usr/bin/env python3
"""`envd serve` against nginx and devpi, all on loopback. Needs Debian's nginx-light, apache2-utils and curl.

Each server writes its access log, as it would in a lab. Exits 1 if a goal is missed.
"""

import argparse
import base64
import contextlib
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(1, str(TESTS))

import timing  # noqa: E402
from serving import nginx, running  # noqa: E402

from mirrorlib import Mirror, default_root  # noqa: E402
from support import server_load  # noqa: E402
from support.lab import Lab, fetch_path, free_ports  # noqa: E402
from support.user import make_wheel  # noqa: E402

DEVPI = "devpi-server==6.22.0"
PIP_ACCEPTS = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html; q=0.1, text/html; q=0.01"
)
CONNECTIONS = 8
PAGE_SIZES = {"small": 20, "large": 1000}
LOOPBACK_ONLY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def devpi(folder, upstream):
    """Its only index mirrors `upstream`."""
    programs, (port,) = default_root() / ".tools/devpi/bin", free_ports(1)
    if not (programs / "devpi-server").exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "pip", "install", "-q", DEVPI], check=True)
    folder.mkdir()
    state = ("--serverdir", folder / "state")
    subprocess.run([programs / "devpi-init", *state, "--no-root-pypi"], check=True, capture_output=True)
    command = [programs / "devpi-server", *state, "--host", "127.0.0.1", "--port", str(port)]
    with running(command, port, folder) as url:
        index = json.dumps({"type": "mirror", "mirror_url": upstream}).encode()
        headers = {
            "Authorization": f"Basic {base64.b64encode(b'root:').decode()}",
            "Accept": "application/json",
        }
        headers["Content-Type"] = "application/json"
        LOOPBACK_ONLY.open(urllib.request.Request(f"{url}/root/mirror", index, headers, method="PUT")).close()
        yield f"{url}/root/mirror/+simple"


def megabytes_a_second(url, size):
    command = [
        "curl",
        "-q",
        "-sf",
        "--noproxy",
        "*",
        "-o",
        "/dev/null",
        "-w",
        "%{size_download} %{time_total}",
        url,
    ]
    received, seconds = subprocess.run(command, check=True, capture_output=True).stdout.split()
    assert int(received) == size
    return size / 1e6 / float(seconds)


class PagesASecond:
    """A turn is a number of requests that all finish, sized by the turn before to take about `seconds`.

    A turn of fixed length would not count what a slow server has begun, and leave it to the next turn.
    """

    def __init__(self, url, seconds):
        self.url, self.seconds, self.rate = url, seconds, 0

    def __call__(self):
        count = max(2 * CONNECTIONS, int(self.rate * self.seconds))
        command = ["ab", "-qk", f"-c{CONNECTIONS}", f"-n{count}", "-s120", "-H", f"Accept: {PIP_ACCEPTS}"]
        command += ["-H", "User-Agent: pip/25.2", self.url]
        report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        assert "Non-2xx" not in report and re.search(r"Failed requests:\s*0\n", report), report
        self.rate = float(re.search(r"Requests per second:\s*(\S+)", report)[1])
        return self.rate


def large_file(lab, mirror, folder, arguments):
    size, path = arguments.megabytes << 20, mirror.root / "conda/torch.conda"
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        for _ in range(arguments.megabytes):
            file.write(random.randbytes(1 << 20))
    ours = lab.url + fetch_path(f"{mirror.url}/conda/{path.name}")
    megabytes_a_second(ours, size)
    # The server's own copy is closed to other users, such as nginx's workers.
    with nginx(folder / "nginx", path.parent) as url:
        contestants = {
            "envd": lambda: megabytes_a_second(ours, size),
            "nginx": lambda: megabytes_a_second(f"{url}/{path.name}", size),
        }
        figures = timing.alternate(contestants, arguments.rounds * 3)
    return timing.compare(f"A warm file of {arguments.megabytes} MiB", "MB/s", figures, 0.9, True)


def index_pages(lab, mirror, folder, arguments):
    met = True
    with devpi(folder / "devpi", f"{mirror.url}/simple/") as peer:
        for project, count in PAGE_SIZES.items():
            for version in range(count):
                make_wheel(mirror.root / "pypi", project, f"1.{version}", python=">=3.8")
        for project, count in PAGE_SIZES.items():
            urls = {"envd": f"{lab.url}/simple/{project}/", "devpi": f"{peer}/{project}/"}
            for url in urls.values():
                with LOOPBACK_ONLY.open(urllib.request.Request(url, headers={"Accept": PIP_ACCEPTS})) as page:
                    assert len(json.load(page)["files"]) == count
            contestants = {name: PagesASecond(url, arguments.seconds) for name, url in urls.items()}
            title = f"A warm page of {count} files, {CONNECTIONS} connections"
            met &= timing.compare(title, "pages/s", timing.alternate(contestants, arguments.rounds), 10, True)
    return met


def memory(lab, mirror, folder, arguments):
    hashes = server_load.fill_pool(mirror)
    assert set(server_load.fetch_together(lab, hashes)) == set(hashes.items())
    peak = server_load.peak_megabytes(lab)
    print(f"Peak memory under {server_load.CLIENTS} clients, warm and cold files mixed")
    print(f"  envd {peak:.0f} MB  (goal: under 200; {'met' if peak < 200 else 'MISSED'})")
    return peak < 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=1, help="of each turn at an index page")
    parser.add_argument("--megabytes", type=int, default=512, help="the size of the large file")
    arguments = parser.parse_args()
    build = Path(os.environ.get("ENVD_BUILD", TESTS.parent / "build")).resolve()
    timing.describe_machine()
    met = True
    for benchmark in (large_file, index_pages, memory):
        with tempfile.TemporaryDirectory(prefix="envd-bench-", dir="/var/tmp") as name:
            folder = Path(name)
            folder.chmod(0o755)  # started by root, nginx reads as nobody
            with Mirror(folder / "mirror") as mirror, Lab(build, folder / "lab", mirror) as lab:
                met &= benchmark(lab, mirror, folder, arguments)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
