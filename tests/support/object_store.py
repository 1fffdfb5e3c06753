"""A bucket in memory, which checks each request's signature as AWS documents it."""

import hashlib
import hmac
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit

SECRETS = {"first": "a/secret+of=the-test", "second": "another secret"}


def credentials(name):
    return {"AWS_ACCESS_KEY_ID": name, "AWS_SECRET_ACCESS_KEY": SECRETS[name]}


def _is_signed(request, body):
    form = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
    if not (found := re.fullmatch(form, request.headers["Authorization"] or "")):
        return False
    name, scope, names, signature = found.groups()
    payload, address = request.headers["x-amz-content-sha256"], urlsplit(request.path)
    query = sorted((quote(k, safe=""), quote(v, safe="")) for k, v in parse_qsl(address.query, True))
    lines = [request.command, address.path, "&".join(map("=".join, query))]
    lines += [*(f"{each}:{request.headers[each]}" for each in names.split(";")), "", names, payload]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = f"AWS4{SECRETS[name]}".encode()
    for step in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, step.encode(), "sha256")
    needed = {"host"} | {each.lower() for each in request.headers if each.lower().startswith("x-amz-")}
    return (
        key.hex() == signature
        and needed <= set(names.split(";"))
        and payload in ("UNSIGNED-PAYLOAD", hashlib.sha256(body).hexdigest())
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def _answer(self, body):
        objects, address = self.server.objects, urlsplit(self.path)
        name = address.path.removeprefix("/lab/")
        if not _is_signed(self, body):
            return 403, b"<Code>SignatureDoesNotMatch</Code>"
        if self.command == "PUT":
            if name in objects and self.headers["If-None-Match"]:
                return 412, b""
            objects[name] = body
            return 200, b""
        if prefix := dict(parse_qsl(address.query)).get("prefix"):
            return 200, "".join(f"<Key>{n}</Key>" for n in sorted(objects) if n.startswith(prefix)).encode()
        if self.command == "DELETE":
            objects.pop(name, None)
            return 204, b""
        return (200, objects[name]) if name in objects else (404, b"")

    def do_GET(self):
        status, body = self._answer(self.rfile.read(int(self.headers["Content-Length"] or 0)))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_PUT = do_DELETE = do_HEAD = do_GET


class ObjectStore(ThreadingHTTPServer):
    """`objects` has the bucket at `url`, by name."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.objects, self.url = {}, f"http://127.0.0.1:{self.server_port}/lab"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
