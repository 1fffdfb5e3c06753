"""Runs `envd serve` on loopback, and talks to it.

with Lab(build_dir, tmp_path / "lab", mirror, "--private") as lab:
    ...  # lab.url, lab.key, lab.add_token("ann"), lab.get("/lab"), lab.logged(status=401)
"""

import contextlib
import hashlib
import http.client
import json
import re
import signal
import socket
import ssl
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from support.user import Envd

PATIENCE_SECONDS = 120
JSON_PAGE = "application/vnd.pypi.simple.v1+json"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def eventually(look, what):
    """What `look` gives, once that is true."""
    end = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < end, f"never saw {what}"
        time.sleep(0.02)
    return found


def fetch_path(url, digest=None):
    return "/fetch?" + urlencode({"url": url, **({"sha256": digest} if digest else {})})


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def cache(self):
        return self.headers["Envd-Cache"]


class Lab:
    """A server whose sources are the mirror's. It may be stopped or killed, and started again.

    url, key  as its start printed them; a restart keeps the port
    keeper    the user who runs it, whose `env` a test may change before a start
    """

    def __init__(self, build_dir, folder, mirror=None, *options, ca_file=None, **variables):
        self.keeper = Envd(Path(build_dir) / "envd", folder, mirror, **variables)
        self.root = Path(folder) / "root"
        self.access_log = Path(folder) / "access.log"
        self.options = list(options)
        self.url = self.key = self.process = None
        self._output = Path(folder) / "output.log"
        self._tls = ssl.create_default_context(cafile=ca_file) if ca_file else None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()

    def start(self):
        address = urlsplit(self.url).netloc if self.url else "127.0.0.1:0"
        places = ("--listen", address, "--root", self.root, "--access-log", self.access_log)
        with self._output.open("w") as output:
            self.process = self.keeper.start(
                self.keeper.binary, "serve", *places, *self.options, stdout=output, stderr=output
            )
        self.url, self.key = eventually(self._joining, "the command to join").groups()
        return self

    def _joining(self):
        assert self.process.poll() is None, self.output
        return re.search(r"envd cache join (\S+)(?: --key (\w+))?.*\n", self.output)

    def stop(self):
        """A clean stop, which under the sanitizers also shows that nothing leaked."""
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait() == 0, self.output

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def output(self):
        return self._output.read_text()

    def admin(self, *words, status=0):
        return self.keeper.json("serve", *words, "--root", self.root, status=status)

    def add_token(self, name):
        return self.admin("token", "add", name)["token"]

    def blob_path(self, digest):
        return self.root / "blobs" / digest[:2] / digest

    def connect(self):
        address = urlsplit(self.url).netloc
        if self._tls:
            return http.client.HTTPSConnection(address, timeout=PATIENCE_SECONDS, context=self._tls)
        return http.client.HTTPConnection(address, timeout=PATIENCE_SECONDS)

    def request(self, method, path, body=None, token=None, **headers):
        """Headers are spelled with underscores: If_Range="..."."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        connection = self.connect()
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def begin(self, path, **headers):
        """A response of which only the head has been read."""
        connection = self.connect()
        connection.request("GET", path, headers={"Connection": "close", **headers})
        return connection.getresponse()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def put(self, path, body, token=None, **headers):
        return self.request("PUT", path, body, token, **headers)

    def fetch(self, url, digest=None, **options):
        return self.get(fetch_path(url, digest), **options)

    def upload(self, data, token):
        assert self.put(f"/blobs/{sha256(data)}", data, token).status == 201
        return sha256(data)

    def publish(self, key, wheel, token, /, **fields):
        record = {
            "format": 1,
            "sha256": self.upload(wheel, token),
            "size": len(wheel),
            "filename": "dcn_v2-0.4-cp39-cp39-linux_x86_64.whl",
            "name": "dcn-v2",
            "version": "0.4",
            "torch": "1.11.0",
            "targets": ["8.6"],
            "seconds": 180,
            "sandboxed": True,
        }
        return self.put(f"/builds/{key}", {**record, **fields}, token)

    def metrics(self, **options):
        lines = self.get("/metrics", **options).body.decode().splitlines()
        return {name: int(value) for name, value in (line.split() for line in lines if line[0] != "#")}

    def settle(self, **options):
        """Wait until every earlier request has been counted and logged."""
        eventually(lambda: self.metrics(**options)["envd_open_requests"] == 1, "an idle server")

    def entries(self):
        return [json.loads(line) for line in self.access_log.read_bytes().split(b"\n")[:-1]]

    def logged(self, **fields):
        """The entries of the access log that have these fields, once there is one."""
        return eventually(lambda: [e for e in self.entries() if fields.items() <= e.items()], fields)


def free_ports(count):
    """For programs that cannot be told to pick their own."""
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
