"""Runs a program on a pseudo-terminal, as a person at a keyboard would."""

import fcntl
import os
import re
import select
import signal
import struct
import termios

from support.lab import PATIENCE_SECONDS


class Terminal:
    def __init__(self, user, *command, columns=80):
        self._keyboard, screen = os.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        user.env.setdefault("TERM", "xterm")
        self.process = user.start("setsid", "--ctty", *command, stdin=screen, stdout=screen, stderr=screen)
        os.close(screen)
        self.shown, self._seen = "", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        os.close(self._keyboard)

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def _read(self):
        """False once the program has gone."""
        assert select.select([self._keyboard], [], [], PATIENCE_SECONDS)[0], self.shown
        try:
            self.shown += os.read(self._keyboard, 65536).decode(errors="replace")
        except OSError:
            return False
        return True

    def expect(self, pattern):
        """The first match in what has been shown since the last one."""
        while not (found := re.compile(pattern).search(self.shown, self._seen)):
            assert self._read(), f"never saw {pattern!r} in {self.shown!r}"
        self._seen = found.end()
        return found

    def finish(self, status=0):
        """Everything that was shown."""
        while self._read():
            pass
        assert self.process.wait() == status, self.shown
        return self.shown
