"""Many clients at once on one server, for the load test and the benchmark."""

import hashlib
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.lab import PATIENCE_SECONDS, fetch_path, sha256

CLIENTS = 200
FILES_EACH = 4
SIZES = [1 << 10, 50 << 10, 1 << 20, 4 << 20] * 9 + [32 << 20] * 4


def fill_pool(mirror):
    """Fill the mirror's pool, and return {URL: hash}."""
    (mirror.root / "debian").mkdir(parents=True)
    hashes = {}
    for number, size in enumerate(SIZES):
        data = random.Random(number).randbytes(size + number)
        (mirror.root / f"debian/{number}.deb").write_bytes(data)
        hashes[f"{mirror.url}/debian/{number}.deb"] = sha256(data)
    return hashes


def fetch_together(lab, hashes):
    """Warm a third of the files, and set the clients off together. Returns every (URL, hash received)."""
    urls = list(hashes)
    for url in urls[::3]:
        assert lab.fetch(url, hashes[url]).status == 200
    together = threading.Barrier(CLIENTS)

    def client(number):
        chance, connection, received = random.Random(number), lab.connect(), []
        connection.connect()
        together.wait(PATIENCE_SECONDS)
        for url in (urls[number % len(urls)], *chance.sample(urls, FILES_EACH - 1)):
            connection.request("GET", fetch_path(url, chance.choice([hashes[url], None])))
            received.append((url, hashlib.file_digest(connection.getresponse(), "sha256").hexdigest()))
        connection.close()
        return received

    with ThreadPoolExecutor(CLIENTS) as pool:
        return [each for received in pool.map(client, range(CLIENTS)) for each in received]


def peak_megabytes(lab):
    status = Path(f"/proc/{lab.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6
