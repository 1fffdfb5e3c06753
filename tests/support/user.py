"""Runs envd as a user would, with nothing inherited from the machine, and makes small packages."""

import base64
import ctypes
import hashlib
import io
import json
import os
import re
import shutil
import struct
import subprocess
import tarfile
import zipfile
from collections import Counter
from pathlib import Path

SYSTEM_PATH = "/usr/bin:/bin"
A5000 = ("--gpu", "RTX A5000", "--driver", "470.82")
SANITIZER_REPORT = re.compile(r"==ERROR: \w+Sanitizer|\.[ch]:\d+:\d+: runtime error: ")
SANDBOX_TRIAL = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
HAS_BUBBLEWRAP = (
    bool(shutil.which("bwrap")) and not subprocess.run(SANDBOX_TRIAL, capture_output=True).returncode
)
# The call is landlock_create_ruleset(), asked for its version.
HAS_LANDLOCK = ctypes.CDLL(None).syscall(444, None, 0, 1) > 0
HAS_SANDBOX = HAS_BUBBLEWRAP or HAS_LANDLOCK


class Envd:
    """One user: a home, a working folder and, if given, a mirror for every source that it has."""

    def __init__(self, binary, folder, mirror=None, account=None, **variables):
        self.binary = str(binary)
        self.account = account
        self.home = Path(folder) / "home"
        self.cwd = Path(folder) / "work"
        self.home.mkdir(parents=True, exist_ok=True)
        self.cwd.mkdir(exist_ok=True)
        self.env = {
            "PATH": SYSTEM_PATH,
            "HOME": str(self.home),
            "ENVD_HOME": str(self.home / "envd"),
            "ENVD_ALLOW_HOSTS": "127.0.0.1",
            # Hides the machine's GPUs, toolkits and settings for pip, conda and apt.
            "ENVD_SYSROOT": str(self.home),
            "ENVD_CUDA_HOME": "none",
            "ENVD_SANDBOX": "auto" if HAS_SANDBOX else "off",
        }
        if "LSAN_OPTIONS" in os.environ:
            self.env["LSAN_OPTIONS"] = os.environ["LSAN_OPTIONS"]
        # The daemon's jobs have no stderr, so their reports have to go to files.
        if "TSAN_OPTIONS" in os.environ:
            self.env["TSAN_OPTIONS"] = os.environ["TSAN_OPTIONS"]
            # Without it, libarchive's mktime() reloads the zone, under a lock of glibc's that TSan misses.
            self.env["TZ"] = "UTC"
        if mirror:
            self.use(mirror)
        self.env.update(variables)

    def use(self, mirror):
        self.env["ENVD_INDEX_URL"] = f"{mirror.url}/simple"
        self.env["ENVD_CONDA_CHANNEL"] = f"{mirror.url}/conda"
        self.env["ENVD_DEBIAN_MIRROR"] = f"{mirror.url}/debian"

    def start(self, *command, **options):
        """Any program, as this user."""
        if self.account:
            options.update(user=self.account.pw_uid, group=self.account.pw_gid, extra_groups=[])
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen([str(word) for word in command], cwd=self.cwd, env=self.env, **options)

    def execute(self, *command, status=0):
        process = self.start(*command)
        stdout, stderr = process.communicate()
        # A sanitizer ends a program with status 1, which a test may expect for a reason of its own.
        assert not SANITIZER_REPORT.search(stderr), stderr
        assert status is None or process.returncode == status, f"exit {process.returncode}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def __call__(self, *arguments, status=0):
        """A status of None accepts any of envd's own, but no crash."""
        done = self.execute(self.binary, *arguments, status=status)
        assert status is not None or done.returncode in range(6), f"exit {done.returncode}\n{done.stderr}"
        return done

    def json(self, *arguments, status=0):
        done = self(*arguments, "--json", status=status)
        result = json.loads(done.stdout)
        assert result["format"] == 1
        assert result["ok"] == (done.returncode == 0) == (not result["causes"])
        return result

    def cause(self, *arguments, status):
        return self.json(*arguments, status=status)["causes"][0]

    def python(self, code, prefix=".venv"):
        return self.execute(self.cwd / prefix / "bin/python", "-B", "-c", code).stdout.strip()

    def write(self, name, text):
        path = self.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def close(self):
        self("daemon", "stop")


def versions(result):
    """The Python packages of a result, less the pip that an interpreter without one is given."""
    return {
        p["name"]: p["version"] for p in result["packages"] if p["kind"] == "python" and p["name"] != "pip"
    }


def snapshot(folder):
    """Every file and link below a folder, with its content."""
    return {
        str(path.relative_to(folder)): str(path.readlink()) if path.is_symlink() else path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_symlink() or path.is_file()
    }


def _metadata(name, version, requires, python, extras):
    lines = ["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Python: {python}"] if python else []
    lines += [f"Provides-Extra: {extra}" for extra in extras]
    lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    return "\n".join(lines) + "\n"


def record_row(path, sha256, size):
    return f"{path},sha256={base64.urlsafe_b64encode(sha256.digest()).decode().rstrip('=')},{size}"


def make_wheel(folder, name, version, requires=(), *, python=None, extras=(), tag="py3-none-any", files=None):
    stem = f"{name.replace('-', '_')}-{version}"
    members = dict(files or {f"{name.replace('-', '_')}.py": f"VERSION = '{version}'\n"})
    members[f"{stem}.dist-info/METADATA"] = _metadata(name, version, requires, python, extras)
    members[f"{stem}.dist-info/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    members = {path: data.encode() if isinstance(data, str) else data for path, data in members.items()}
    rows = [record_row(path, hashlib.sha256(data), len(data)) for path, data in members.items()]
    members[f"{stem}.dist-info/RECORD"] = "\n".join([*rows, f"{stem}.dist-info/RECORD,,", ""])
    Path(folder).mkdir(parents=True, exist_ok=True)
    path = Path(folder) / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, data in members.items():
            archive.writestr(member, data)
    return path


def make_sdist(folder, name, version, requires=(), *, python=None, extras=(), files=None, mtime=0):
    stem = f"{name.replace('-', '_')}-{version}"
    members = {
        "PKG-INFO": _metadata(name, version, requires, python, extras),
        "setup.py": f"from setuptools import setup\nsetup(name='{name}', version='{version}')\n",
        **(files or {}),
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    path = Path(folder) / f"{stem}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for member, text in members.items():
            info = tarfile.TarInfo(f"{stem}/{member}")
            info.size, info.mtime = len(text.encode()), mtime
            archive.addfile(info, io.BytesIO(text.encode()))
    return path


def installed_files(prefix):
    """The names of the files that packages put into a prefix, less those that only say who did."""
    prefix = Path(prefix)
    return {
        str(path.relative_to(prefix))
        for path in prefix.rglob("*")
        if not path.is_dir()
        and path.name != "REQUESTED"
        and not {"__pycache__", ".envd"} & set(path.relative_to(prefix).parts)
    }


def gpu_library(folder, *capabilities, ptx=(), ptx_language=(8, 0), needs=()):
    """The bytes of a shared library whose fat binary has an empty cubin for each capability."""
    kinds = [(2, each) for each in capabilities] + [(1, each) for each in ptx]
    header = struct.Struct("<HHIQ8x4sI32x")
    language = struct.pack("<HH", *reversed(ptx_language))
    entries = b"".join(header.pack(kind, 0x101, 64, 0, language, each) for kind, each in kinds)
    code = str(list(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries))[1:-1]
    source = f'__attribute__((section(".nv_fatbin"))) char code[] = {{{code}}};'
    path = Path(folder) / "gpu.so"
    command = ["cc", "-shared", "-xc", "-", "-xnone", "-Wl,--no-as-needed", *needs, "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path.read_bytes()


def unpack(sdist, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "--no-same-owner", "-xf", sdist, "-C", folder], check=True)


def downloads(mirror):
    """How often each archive and channel index was sent."""
    endings = (".whl", ".conda", ".tar.bz2", ".tar.gz", "repodata.json.zst")
    paths = (each["path"] for each in mirror.requests if each["status"] in (200, 206))
    return Counter(path for path in paths if path.endswith(endings))
