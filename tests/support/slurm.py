"""A real Slurm on loopback, whose nodes are told apart by stand-ins for their drivers. It needs root.

Its packages are unpacked aside and not installed: with an sbatch on PATH, every other test would be on a
login node.
"""

import os
import shlex
import socket
import subprocess
import sysconfig
from pathlib import Path

from support.machines import driver_variables
from support.slow_build import eventually

PACKAGES = (
    "slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge libmunge2 libhwloc15 libnuma1 libdbus-1-3"
)
CLIENTS = ("sbatch", "scancel", "scontrol", "sinfo", "squeue")
LOADER = "/lib64/ld-linux-x86-64.so.2"
# Each has one GPU of that type. n3 and n4 have no type, and differ in their features.
NODES = {
    "n1": ("v100", "gpu:v100:1", "old"),
    "n2": ("rtx5090", "gpu:rtx5090:1", "new"),
    "n3": ("v100", "gpu:1", "big"),
    "n4": ("h100", "gpu:1", "big,hopper"),
    "n5": (None, None, "plain"),
}
CONFIG = """
ClusterName=lab
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
PluginDir={plugins}
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
TaskProlog={folder}/prolog
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
MailProg=/bin/true
KillWait=5
GresTypes=gpu
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/%n.log
"""
PARTITIONS = """
PartitionName=gpu Nodes=n1,n2 Default=YES MaxTime=120
PartitionName=untyped Nodes=n3,n4
PartitionName=cpu Nodes=n5
PartitionName=urgent Nodes=n5 PriorityTier=9
"""


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def unpack(folder):
    if not (folder / "complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "-qq", "download", *PACKAGES.split()], cwd=folder, check=True)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
        # The daemons know their role by their name, which Debian's alternatives would give them.
        for daemon in folder.glob("usr/sbin/*-wlm"):
            daemon.rename(str(daemon).removesuffix("-wlm"))
        (folder / "complete").touch()


class Slurm:
    def __init__(self, programs, folder, build_dir):
        unpack(programs)
        self.programs, self.folder, self.daemons = programs, folder, []
        libraries = [programs / top / sysconfig.get_config_var("MULTIARCH") for top in ("usr/lib", "lib")]
        self.plugins = libraries[0] / "slurm-wlm"
        self.library_path = ":".join(map(str, [self.plugins, *libraries]))
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{folder}/bin:/usr/bin:/bin"}
        self.write_clients()
        self.write_config(build_dir)

    def script(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)

    def write_clients(self):
        """The loader is given the libraries' place, since a variable would reach the jobs too."""
        for name in CLIENTS:
            command = [LOADER, "--library-path", self.library_path, str(self.programs / "usr/bin" / name)]
            self.script(f"bin/{name}", f'exec {shlex.join(command)} "$@"')

    def write_config(self, build_dir):
        port, *ports = free_ports(1 + len(NODES))
        config, resources, cases = (
            [CONFIG.format(port=port, folder=self.folder, plugins=self.plugins)],
            [],
            [],
        )
        for (name, (kind, gres, features)), node_port in zip(NODES.items(), ports):
            node = f"NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={node_port} CPUs=2"
            config.append(f"{node} Features={features}" + (f" Gres={gres}" if gres else ""))
            if kind:
                typed = f"Type={kind}" if kind in gres else ""
                resources.append(f"NodeName={name} Name=gpu {typed} File=/dev/null")
                variables = driver_variables(kind, build_dir, self.folder / "driver")
                exports = "".join(f"echo 'export {key}={value}'; " for key, value in variables.items())
                cases.append(f"{name}) {exports};;")
        (self.folder / "slurm.conf").write_text("\n".join([*config, PARTITIONS]))
        (self.folder / "gres.conf").write_text("\n".join(resources) + "\n")
        self.script("prolog", "case $SLURMD_NODENAME in\n" + "\n".join(cases) + "\nesac")

    def start(self, program, *arguments):
        variables = {**self.variables, "LD_LIBRARY_PATH": self.library_path}
        with (self.folder / "daemons.log").open("a") as log:
            command = [self.programs / "usr/sbin" / program, *arguments]
            self.daemons.append(subprocess.Popen(command, env=variables, stdout=log, stderr=log))

    def __enter__(self):
        key = self.folder / "munge.key"
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        files = [f"--{name}-file={self.folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]
        self.start("munged", "--foreground", "--force", f"--socket={self.folder}/munge.sock", *files)
        try:
            assert eventually(Path(self.folder, "munge.sock").exists)
            (self.folder / "state").mkdir()
            self.start("slurmctld", "-D")
            for name in NODES:
                (self.folder / f"spool-{name}").mkdir()
                self.start("slurmd", "-D", "-N", name, "-d", self.programs / "usr/sbin/slurmstepd")
            is_up = eventually(lambda: set(self("sinfo", "-hN", "-o", "%t", check=False).split()) == {"idle"})
            assert is_up, (self.folder / "daemons.log").read_text()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        for daemon in reversed(self.daemons):
            daemon.terminate()
            daemon.wait()

    def __exit__(self, *unused):
        self.clear()
        self.stop()

    def __call__(self, *command, check=True):
        return subprocess.run(
            command, env=self.variables, cwd=self.folder, stdout=subprocess.PIPE, text=True, check=check
        ).stdout

    def jobs(self, states="all"):
        """Those of the last five minutes, oldest first."""
        fields = {
            "id": "%i",
            "name": "%j",
            "state": "%T",
            "node": "%N",
            "account": "%a",
            "limit": "%l",
            "start": "%S",
            "end": "%e",
            "comment": "%k",
        }
        lines = self(
            "squeue", "-h", "--sort=i", f"--states={states}", "-o", "|".join(fields.values())
        ).splitlines()
        return [dict(zip(fields, line.split("|"))) for line in lines]

    def clear(self):
        open_jobs = self.jobs("pending,running")
        if open_jobs:
            self("scancel", *[job["id"] for job in open_jobs])
        assert eventually(lambda: not self.jobs("pending,running,completing"))
