"""Git over git://, ssh and HTTP, from servers that work and from ones that fall silent."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from urllib.parse import urlencode

import pytest

from support.lab import Lab
from support.repositories import Repository
from support.small_projects import STAMPING_BACKEND
from support.user import make_wheel

HANG_SECONDS = 20
# Where the stand-in's connection leads is in its options, and the rest is the command for the server.
STAND_IN_SSH = """#!{python}
import socket, sys, threading
port = next(int(word[2:]) for word in sys.argv if word.startswith("-p"))
server = socket.create_connection(("127.0.0.1", port))
server.sendall(b"%04x%s" % (4 + len(sys.argv[-1]), sys.argv[-1].encode()))
def send():
    while data := sys.stdin.buffer.raw.read(65536):
        server.sendall(data)
threading.Thread(target=send, daemon=True).start()
while data := server.recv(65536):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
"""


class Server:
    """Takes a command as git's daemon does, and answers with git-upload-pack until `mute_at` is due.

    That is b"" for silence from the start, and None for none.
    """

    def __init__(self, mute_at=None):
        self.mute_at = mute_at
        self.is_mute = threading.Event()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.connections = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                self.connections.append(self.listener.accept()[0])
                threading.Thread(target=self.answer, args=self.connections[-1:], daemon=True).start()

    def answer(self, client):
        if self.mute_at == b"":
            return self.is_mute.set()
        command = client.recv(int(client.recv(4), 16) - 4).split(b"\0")[0].decode()
        env = {"PATH": os.environ["PATH"]}
        git = subprocess.Popen(command, shell=True, env=env, stdin=client, stdout=subprocess.PIPE, bufsize=0)
        with git, contextlib.suppress(OSError):
            while data := git.stdout.read(65536):
                if self.mute_at and self.mute_at in data:
                    client.sendall(data[: data.index(self.mute_at)])
                    return self.is_mute.set()
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)

    def close(self):
        for each in (self.listener, *self.connections):
            with each, contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda mute_at=None: stack.enter_context(contextlib.closing(Server(mute_at)))


@pytest.fixture
def project(tmp_path):
    repository = Repository(tmp_path / "project")
    repository.head = repository.commit(STAMPING_BACKEND)
    return repository


@pytest.fixture
def user(new_user, own_mirror):
    make_wheel(own_mirror.pypi, "tool", "1")
    user = new_user(own_mirror)
    user.env["PATH"] = f"{user.cwd}/bin:{user.env['PATH']}"
    user.write("bin/ssh", STAND_IN_SSH.format(python=sys.executable)).chmod(0o755)
    return user


def url_of(scheme, server, project):
    return f"git+{scheme}://127.0.0.1:{server.port}{project.path}"


def start(user, url, *options):
    return user.start(user.binary, "resolve", url, "--cpu", *options)


def finish(process):
    try:
        stderr = process.communicate(timeout=HANG_SECONDS)[1]
    finally:
        process.kill()
    return process.returncode, stderr


@pytest.mark.parametrize("scheme", ["git", "ssh"])
def test_a_commit_is_fetched(user, serve, project, scheme):
    older, url = project.head, url_of(scheme, serve(), project)
    newer = project.commit({"README": "later"})
    for ref, commit in ((f"@{older}", older), ("", newer)):
        user("resolve", url + ref, "--cpu", "-o", f"{commit}.lock")
        assert commit in (user.cwd / f"{commit}.lock").read_text()
    assert user.cause("resolve", f"{url}@absent", "--cpu", status=3)["code"] == "not-found"
    assert user.cause("resolve", f"{url}-absent", "--cpu", status=3)["code"] == "source-unreachable"


@pytest.mark.parametrize("mute_at", [b"", b"PACK"])
@pytest.mark.parametrize("scheme", ["git", "ssh"])
def test_silence_ends_at_the_stall_limit(user, serve, project, scheme, mute_at):
    user.env["ENVD_HTTP_TIMEOUT"] = "1"
    status, stderr = finish(start(user, url_of(scheme, serve(mute_at), project), "--no-daemon"))
    assert status == 3 and "nothing came for 1 s" in stderr


@pytest.mark.parametrize(
    ("scheme", "mute_at", "number", "options"),
    [
        ("git", b"", signal.SIGTERM, ["--no-daemon"]),
        ("git", b"PACK", signal.SIGINT, []),
        ("ssh", b"", signal.SIGINT, ["--no-daemon"]),
        ("ssh", b"PACK", signal.SIGTERM, []),
        ("http", b"", signal.SIGTERM, ["--no-daemon"]),
    ],
)
def test_a_signal_ends_the_wait(user, serve, project, scheme, mute_at, number, options):
    server = serve(mute_at)
    process = start(user, url_of(scheme, server, project), *options)
    assert server.is_mute.wait(HANG_SECONDS)
    process.send_signal(number)
    assert finish(process)[0] == 130


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs OpenSSH's client")
def test_the_real_ssh_is_given_up_and_its_complaint_shown(user, serve, project):
    (user.cwd / "bin/ssh").unlink()
    server = serve(b"")
    url = url_of("ssh", server, project)
    user.env["ENVD_HTTP_TIMEOUT"] = "1"
    assert finish(start(user, url, "--no-daemon"))[0] == 3
    server.close()
    assert "Connection refused" in user.cause("resolve", url, "--cpu", status=3)["message"]


def test_a_user_that_ssh_would_read_as_an_option_is_refused(user, serve):
    cause = user.cause("resolve", f"git+ssh://-oOption@127.0.0.1:{serve().port}/project", "--cpu", status=2)
    assert "ssh cannot safely be given" in cause["message"]


def test_the_labs_server_stops_while_it_waits(build_dir, tmp_path, own_mirror, serve, project):
    server = serve(b"")
    url = f"http://127.0.0.1:{server.port}/project"
    with Lab(build_dir, tmp_path / "lab", own_mirror, "--git-source", url) as lab:
        connection = lab.connect()
        connection.request("GET", f"/git/{project.head}?{urlencode({'url': url})}")
        assert server.is_mute.wait(HANG_SECONDS)
        # The first signal lets open requests finish, and the second does not.
        lab.process.send_signal(signal.SIGINT)
        lab.process.send_signal(signal.SIGTERM)
        assert lab.process.wait(HANG_SECONDS) == 0
        connection.close()
