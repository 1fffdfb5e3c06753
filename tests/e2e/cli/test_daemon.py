"""The daemon: it starts by itself, serves each client as if alone, and outlives their faults."""

import json
import os
import pty
import pwd
import re
import select
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from mirrorlib import Behaviour, Mirror
from support.slow_build import SlowBuild, eventually, is_alive
from support.user import HAS_BUBBLEWRAP, HAS_SANDBOX, make_wheel, versions

IN_SANDBOX = pytest.param("require", marks=pytest.mark.skipif(not HAS_SANDBOX, reason="needs a sandbox"))
AS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture
def building(envd, runtime, tmp_path):
    """With records of its own: those of an earlier test with this path would outlast its folder."""
    build = SlowBuild(envd, tmp_path / "signals")
    yield build
    build.release()


@pytest.fixture
def runtime(envd):
    """The user's folder of sockets and records. Its path is short, as a socket's has to be."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        envd.env["XDG_RUNTIME_DIR"] = folder
        yield Path(folder) / "envd"
        envd.close()


def the_socket(runtime):
    (address,) = (path for path in runtime.iterdir() if path.is_socket())
    return str(address)


def daemon_of(user):
    return user.json("daemon", "status")["pid"]


def jobs_of(user):
    return user.json("jobs")["jobs"]


def exchange(address, request):
    """Every message that the daemon sends for these bytes."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return [json.loads(line) for line in connection.makefile("rb")]


def install_copy(user, path, other_build=False):
    """Puts the binary in place as a package manager does, by a rename, and has the user run that."""
    content = bytearray(Path(user.binary).read_bytes())
    if other_build:
        content[content.index(b"\3\0\0\0GNU\0") + 8] ^= 0xFF
    aside = path.with_suffix(".new")
    aside.write_bytes(content)
    aside.chmod(0o755)
    user.binary = str(aside.rename(path))


def test_starts_on_demand_and_only_then(envd):
    envd("resolve", "--stack", "--no-daemon")
    envd.env["SLURM_JOB_ID"] = "1"
    envd("resolve", "--stack")
    assert not envd.json("daemon", "status")["running"]
    del envd.env["SLURM_JOB_ID"]
    envd("resolve", "--stack")
    pid = envd.json("daemon", "status")["pid"]
    envd("resolve", "--stack")
    assert envd.json("daemon", "stop")["pid"] == pid
    assert eventually(lambda: not is_alive(pid))


def test_a_daemon_that_cannot_start_is_done_without(envd, runtime):
    """Other tests take the absence of these words for proof that the daemon served."""
    runtime.mkdir(mode=0o700)
    (runtime / "lock").mkdir()
    assert "without the daemon" in envd("resolve", "--stack").stderr
    (runtime / "lock").rmdir()


def test_folder_settings_and_umask_are_each_clients_own(envd, own_mirror):
    good = envd.env["ENVD_INDEX_URL"]
    envd.env["ENVD_INDEX_URL"] = f"{own_mirror.url}/simple"
    envd("resolve", "six", status=1)
    envd.env["ENVD_INDEX_URL"] = good
    envd.execute("sh", "-c", 'mkdir sub && cd sub && umask 077 && exec "$0" install six', envd.binary)
    assert stat.S_IMODE((envd.cwd / "sub/envd.lock").stat().st_mode) == 0o600


@pytest.mark.parametrize("sandbox", ["off", IN_SANDBOX])
@pytest.mark.parametrize("options", [[], ["--no-daemon"]])
def test_ctrl_c_ends_the_build_and_leaves_nothing(envd, building, options, sandbox):
    client, build = building.start("--sandbox", sandbox, *options)
    client.send_signal(signal.SIGINT)
    client.communicate()
    assert client.returncode == 130
    assert not any(map(is_alive, build))
    assert [path.name for path in envd.cwd.iterdir()] == ["slow"]


@pytest.mark.parametrize("sandbox", ["off", IN_SANDBOX])
def test_a_killed_job_takes_its_build_along(envd, building, sandbox):
    client, build = building.start("--sandbox", sandbox, "--json")
    os.kill(jobs_of(envd)[0]["pid"], signal.SIGKILL)
    assert json.loads(client.communicate()[0])["causes"][0]["code"] == "job-died"
    assert eventually(lambda: not any(map(is_alive, build)))
    assert jobs_of(envd)[0]["state"] == "died"
    assert envd.cause("jobs", "follow", status=5)["code"] == "job-died"


def test_so_does_a_killed_client_with_no_daemon(envd, building):
    client, build = building.start("--sandbox", "off", "--no-daemon")
    client.kill()
    client.communicate()
    assert eventually(lambda: not any(map(is_alive, build)))


@pytest.mark.runs("envd jobs", "envd jobs follow")
def test_a_job_outlives_its_terminal_its_daemon_and_its_binary(envd, building, tmp_path):
    install_copy(envd, tmp_path / "envd")
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    client, build = building.start(runner=("setsid", "--ctty"), **streams)
    os.close(terminal)
    os.close(screen)
    assert client.wait() == -signal.SIGHUP
    os.kill(daemon_of(envd), signal.SIGKILL)
    install_copy(envd, tmp_path / "envd", other_build=True)

    assert envd.json("resolve", "--stack")["ok"]
    job, later = jobs_of(envd)
    assert (job["state"], job["folder"], job["ended"], later["state"]) == (
        "running",
        str(envd.cwd),
        None,
        "done",
    )
    assert eventually(
        lambda: re.search(
            r"1  running .* install \./slow .*work  \(building slow 1, 7/8", envd("jobs").stdout
        )
    )

    follower = envd.start(envd.binary, "jobs", "follow")
    assert any("building slow" in line for line in follower.stderr)
    building.release()
    assert ".venv now holds" in follower.communicate()[0] and follower.returncode == 0
    assert versions(envd.json("list")) == versions(envd.json("jobs", "follow", 1)) == {"slow": "1"}
    assert not any(map(is_alive, build))


def test_following_ends_as_the_job_did(envd, building):
    client, _ = building.start()
    follower = envd.start(envd.binary, "jobs", "follow", 1)
    follower.stderr.readline()
    follower.terminate()
    follower.communicate()
    building.release(broken=True)
    said = client.communicate()
    followed = envd("jobs", "follow", status=4)
    assert (followed.stdout, followed.stderr) == said and "as the test asked" in followed.stderr
    assert [(job["state"], job["status"]) for job in jobs_of(envd)] == [("failed", 4)]


@pytest.mark.runs("envd jobs cancel 1")
@pytest.mark.threads
def test_cancel_from_another_terminal(envd, building):
    client, build = building.start()
    assert envd.json("jobs", "cancel", 1)["jobs"][0]["state"] == "cancelled"
    assert not any(map(is_alive, build))
    client.communicate()
    assert client.returncode == 130
    assert "cancelled" in envd("jobs", "cancel", 1).stdout


def test_jobs_are_each_homes_own_and_mistakes_are_named(envd, new_user):
    new_user()("resolve", "--stack")
    assert jobs_of(envd) == [] and "no jobs" in envd("jobs").stdout
    for words, named in (
        (["follow"], "no job to follow"),
        (["follow", "7"], "no job 7"),
        (["cancel", "../1"], "'../1' is not the number"),
        (["cancel"], "cancel ID"),
        (["stop"], "'stop'"),
    ):
        assert named in envd.cause("jobs", *words, status=2)["message"]
    assert daemon_of(envd) is None


def test_records_are_trimmed_but_for_a_running_jobs(envd, building, runtime):
    client, _ = building.start()
    for _ in range(55):
        envd("list", "--prefix", "absent", status=2)
    assert eventually(lambda: [job["id"] for job in jobs_of(envd)] == [1, *range(7, 57)])
    envd("jobs", "cancel", 1)
    client.communicate()
    assert eventually(lambda: [job["id"] for job in jobs_of(envd)] == [1, *range(8, 57)])
    (records,) = runtime.glob("*.jobs")
    os.utime(records, (0, 0))
    envd("daemon", "stop")
    assert eventually(lambda: not records.exists())


def test_second_command_shares_the_build(envd, building):
    first, _ = building.start()
    second = envd.start(envd.binary, "install", "./slow", "--prefix", "second", "--lock", "second.lock")
    building.release()
    said = first.communicate()[1] + second.communicate()[1]
    assert (first.returncode, second.returncode, said.count("building slow")) == (0, 0, 1)


def test_survives_bad_requests_and_its_own_death(envd, runtime):
    envd("resolve", "--stack")
    pid = daemon_of(envd)
    for request in (
        b"",
        b"\xff\n",
        b"[1]\n",
        b"[" * 100_000 + b"\n",
        b'{"control": 1, "processors": [-1, 1e9, "x"], "environment": ["", 1]}\n',
        b'{"command": "why", "folder": "/", "options": [1], "operands": 1}\n',
    ):
        assert "identity" in exchange(the_socket(runtime), request)[0]
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(the_socket(runtime))
        assert daemon_of(envd) == pid
    os.kill(pid, signal.SIGKILL)
    done = envd("resolve", "--stack")
    assert "without the daemon" not in done.stderr and daemon_of(envd) not in (None, pid)


def test_memory_and_descriptors_are_flat(envd, runtime):
    envd("resolve", "--stack")
    address, pid = the_socket(runtime), daemon_of(envd)
    (records,) = runtime.glob("*.jobs")
    request = json.dumps({"command": "none", "folder": "/", "records": str(records)}).encode() + b"\n"

    def after(count):
        for _ in range(count):
            assert exchange(address, request)[-1]["status"] == 2
        assert eventually(lambda: not Path(f"/proc/{pid}/task/{pid}/children").read_text())
        status = Path(f"/proc/{pid}/status").read_text()
        return re.findall(r"(?:VmSize|RssAnon):.*", status), sorted(os.listdir(f"/proc/{pid}/fd"))

    assert after(10) == after(1000)
    assert len(list(records.iterdir())) == 50


@AS_ROOT
def test_another_user_is_not_served(envd, runtime):
    envd("resolve", "--stack")
    program = (
        "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); print(s.recv(99))"
    )

    def connect():
        command = ["/usr/bin/python3", "-c", program, the_socket(runtime)]
        return subprocess.run(
            command, user=pwd.getpwnam("nobody").pw_uid, capture_output=True, text=True, cwd="/"
        )

    runtime.parent.chmod(0o755)
    assert "PermissionError" in connect().stderr
    runtime.chmod(0o755)
    os.chmod(the_socket(runtime), 0o777)
    assert connect().stdout == "b''\n"
    runtime.chmod(0o700)


@pytest.mark.skipif(not HAS_BUBBLEWRAP, reason="needs bubblewrap")
def test_a_container_is_not_served_by_the_hosts_daemon(envd, tmp_path):
    envd("resolve", "--stack")
    make_wheel(tmp_path / "inside", "demo", "1")
    (tmp_path / "wheels").mkdir()
    container = ["bwrap", "--dev-bind", "/", "/", "--bind", tmp_path / "inside", tmp_path / "wheels"]
    script = '"$0" resolve demo --no-index -f "$1" && "$0" daemon stop'
    assert (
        "has stopped" in envd.execute(*container, "sh", "-c", script, envd.binary, tmp_path / "wheels").stdout
    )


def activate(user, listener):
    """Does as systemd does: starts the service once a client waits, with the socket as descriptor 3."""
    assert select.select([listener], [], [], 120)[0]
    script = 'exec 3<&0 </dev/null; LISTEN_FDS=1 LISTEN_PID=$$ exec "$0" daemon run'
    return user.start("sh", "-c", script, user.binary, stdin=listener, stdout=None, stderr=None)


def test_socket_activation_serves_every_home_and_survives_an_upgrade(envd, building, runtime, tmp_path):
    original = envd.binary
    install_copy(envd, tmp_path / "envd")
    runtime.mkdir(mode=0o700)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(runtime / "socket"))
        listener.listen()
        first = envd.start(envd.binary, "resolve", "--stack", "--home", tmp_path / "other")
        old = activate(envd, listener)
        assert "without the daemon" not in first.communicate()[1]
        client, _ = building.start()
        assert daemon_of(envd) == old.pid

        install_copy(envd, tmp_path / "envd", other_build=True)
        assert old.wait() == 0
        asking = envd.start(envd.binary, "daemon", "status", "--json")
        new = activate(envd, listener)
        assert json.loads(asking.communicate()[0])["pid"] == new.pid
        building.release()
        client.communicate()
        assert client.returncode == 0 and the_socket(runtime) == str(runtime / "socket")

        upgraded, envd.binary = envd.binary, original
        envd("resolve", "--stack")
        assert envd.json("daemon", "stop")["pid"] not in (None, new.pid)
        envd.execute(upgraded, "daemon", "stop")
        assert new.wait() == 0 and (runtime / "socket").is_socket()


@pytest.mark.skipif(not shutil.which("systemd-socket-activate"), reason="needs systemd's tools")
def test_activation_by_systemds_own_tool(envd, runtime):
    runtime.mkdir(mode=0o700)
    variables = [f"--setenv={name}" for name in envd.env]
    daemon = envd.start(
        "systemd-socket-activate", "-l", runtime / "socket", *variables, envd.binary, "daemon", "run"
    )
    assert "Listening" in daemon.stderr.readline()
    assert envd.json("resolve", "--stack")["ok"] and len(jobs_of(envd)) == 1
    assert envd.json("daemon", "stop")["pid"] == daemon.pid
    daemon.communicate()


def test_progress_bars_only_on_a_terminal(new_user, mirror_root):
    with Mirror(mirror_root, Behaviour(delay=0.2)) as mirror:
        piped = new_user(mirror)("install", "six").stderr
        user = new_user(mirror)
        screen, terminal = pty.openpty()
        user.start(user.binary, "install", "six", stderr=terminal).communicate()
    os.set_blocking(screen, False)
    shown = os.read(screen, 1 << 16).decode()
    os.close(terminal)
    os.close(screen)
    assert re.search(r"downloading +\[[#-]+\]", shown)
    assert "downloading" not in piped and "\x1b" not in piped
