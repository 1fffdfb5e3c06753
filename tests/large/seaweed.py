"""A real S3 store on loopback: conda-forge's SeaweedFS, with its telemetry off."""

import json
import subprocess
from pathlib import Path

from support.lab import eventually, free_ports, is_listening

ACCESS_KEY, SECRET_KEY = "envd-test", "a/secret+of=the-test"
CREDENTIALS = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
OPEN_BUCKET = "open"


def conda_prefix(mirror_root, name, version):
    """Kept beside the mirror's packages, under a name that it does not serve."""
    tools = mirror_root / ".tools"
    if not list((tools / name).glob(f"conda-meta/{name}-*.json")):
        create = ["micromamba", "create", "-qy", "-r", tools / "mamba", "-p", tools / name]
        subprocess.run([*create, "--override-channels", "-c", "conda-forge", f"{name}={version}"], check=True)
    return tools / name


def install(mirror_root):
    return conda_prefix(mirror_root, "seaweedfs", "4.18") / "bin/weed"


class Seaweed:
    def __init__(self, weed, folder):
        identities = [
            {
                "name": "lab",
                "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
                "actions": ["Admin", "Read", "List", "Write"],
            },
            {"name": "anonymous", "actions": [f"Read:{OPEN_BUCKET}"]},
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        names = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        ]
        ports = self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        options = {
            **ports,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": folder,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 100,
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
        }
        self.url, self._log = f"http://127.0.0.1:{ports['s3.port']}", folder / "weed.log"
        with self._log.open("w") as log:
            command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
            self.process = subprocess.Popen(command, cwd=folder, env={}, stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for name, port in self._ports.items():  # no option moves these
            Path(f"/tmp/seaweedfs-{name.split('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)

    def _curl(self, *arguments, **options):
        command = ["curl", "-q", "-s", "--noproxy", "*", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        command += ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"{ACCESS_KEY}:{SECRET_KEY}"]
        return subprocess.run([*command, *arguments], capture_output=True, **options).stdout

    def request(self, method, path, body=None):
        """The status, and the head in lower case."""
        sending = [] if body is None else ["--data-binary", "@-", "-H", "Content-Type: text/plain"]
        head = self._curl("-X", method, "-D-", "-o/dev/null", *sending, f"{self.url}/{path}", input=body)
        return int(head.split()[1]) if head else 0, head.decode().lower()

    def put_files(self, pattern, folder):
        """`pattern` is one of curl's, such as "a-[1-9]"."""
        self._curl("--fail", "--fail-early", "-T", pattern, f"{self.url}/{folder}/", check=True)

    def make_bucket(self, name):
        def is_writable():
            assert self.process.poll() is None, self._log.read_text()
            self.request("PUT", name)
            return self.request("PUT", f"{name}/ready", b"ready")[0] == 200

        eventually(
            lambda: self.process.poll() is not None or is_listening(self._ports["s3.port"]), "its port"
        )
        eventually(is_writable, "SeaweedFS take a write")
        return f"{self.url}/{name}"
