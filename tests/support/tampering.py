"""A relay that changes the answers of a lab's server on their way to a client."""

import contextlib
import http.server
import threading
import time

from support.lab import Answer

OTHER_KEY = "ab" * 32
RELAYED_HEADERS = "Content-Type Content-Range ETag Envd-Cache Envd-Url Envd-Signature Location".split()


def codes(result):
    return [warning["code"] for warning in result["warnings"] if warning["code"] != "no-gpu"]


@contextlib.contextmanager
def spoiling(lab, spoil):
    """The address of a relay to the lab, which gives `spoil` each path and answer to change.

    An answer's `pace` is the pause between its bytes, and its `cut` how many of them are sent.
    """

    class Relay(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            passed = ("Accept", "Range", "Cache-Control", "Authorization", "If-None-Match", "Envd-Nonce")
            answer = lab.get(
                self.path, **{name: self.headers[name] for name in passed if name in self.headers}
            )
            answer.pace, answer.cut = 0, None
            spoil(self.path, answer)
            self.send_response(answer.status)
            for name in RELAYED_HEADERS:
                if name in answer.headers:
                    self.send_header(name, answer.headers[name])
            self.send_header("Content-Length", str(len(answer.body)))
            self.end_headers()
            with contextlib.suppress(OSError):
                for byte in answer.body if answer.pace else ():
                    self.wfile.write(bytes([byte]))
                    time.sleep(answer.pace)
                self.wfile.write(answer.body[: answer.cut])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def flip(answer: Answer):
    middle = len(answer.body) // 2
    answer.body = answer.body[:middle] + bytes([answer.body[middle] ^ 1]) + answer.body[middle + 1 :]
