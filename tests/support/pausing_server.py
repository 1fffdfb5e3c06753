"""An upstream that sends half of each file and then waits, so that a test decides what is in flight."""

import collections
import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_PUT(self):
        """It hangs up, as a bucket that is down would."""

    def do_GET(self):
        paused = self.server.paused
        name = self.path[1:]
        with paused.lock:
            paused.asked[name] += 1
        paused.answering.wait()
        data = paused.files[name]
        with contextlib.suppress(OSError):
            self.send_response(200)
            if paused.tells_size:
                self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data[: len(data) // 2])
            paused.opened.wait()
            self.wfile.write(data[len(data) // 2 :])


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class PausingServer:
    """Serves `files` at `url`/NAME.

    opened     set it to let the second halves go
    answering  clear it to hold back even the status line
    asked      how often each name has been requested
    """

    def __init__(self, files):
        self.files, self.tells_size = files, True
        self.asked, self.lock = collections.Counter(), threading.Lock()
        self.opened, self.answering = threading.Event(), threading.Event()
        self.answering.set()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.paused = self
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.opened.set()
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
