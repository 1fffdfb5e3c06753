"""Base images made of this machine's own files, and reading the images that envd writes."""

import gzip
import hashlib
import io
import json
import platform
import re
import subprocess
import tarfile
from pathlib import Path

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
OCI = "application/vnd.oci.image."
DOCKER = {
    f"{OCI}index.v1+json": "application/vnd.docker.distribution.manifest.list.v2+json",
    f"{OCI}manifest.v1+json": "application/vnd.docker.distribution.manifest.v2+json",
    f"{OCI}config.v1+json": "application/vnd.docker.container.image.v1+json",
    f"{OCI}layer.v1.tar+gzip": "application/vnd.docker.image.rootfs.diff.tar.gzip",
}
LIBRARIES = f"lib/{platform.machine()}-linux-gnu"
LIBC = f"{LIBRARIES}/libc.so.6"


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def tar_of(files):
    """A member is a file's bytes, or the text of a link."""
    with tarfile.open(fileobj=(output := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                archive.addfile(member)
            else:
                member.size, member.mode = len(content), 0o755
                archive.addfile(member, io.BytesIO(content))
    return output.getvalue()


def glibc(release=None):
    """This machine's C library, if need be with another release in its banner."""
    library = Path("/", LIBC).read_bytes()
    if release:
        library = re.sub(rb"(?<=release version )2\.\d\d", release.encode(), library)
    return {LIBC: library}


def system_files(*packages):
    """The programs and libraries of some of this machine's Debian packages."""
    paths = map(Path, subprocess.check_output(["dpkg", "-L", *packages], text=True).splitlines())
    wanted = (path for path in paths if re.match(r"(/usr)?/(lib|bin)", str(path)) and path.is_file())
    return {
        str(path)[1:]: str(path.readlink()) if path.is_symlink() else path.read_bytes()
        for path in wanted
        if "gconv" not in path.parts
    }


class Base:
    """`blobs` has every part by its digest, and `top` describes the manifest or the index."""

    def __init__(self, *layers, architecture=ARCHITECTURE, as_docker=False, **settings):
        self.blobs, self.types = {}, DOCKER if as_docker else {}
        self.tars = [tar_of(files) for files in layers or [glibc()]]
        self.platform = {"os": "linux", "architecture": architecture}
        rootfs = {"type": "layers", "diff_ids": [digest(tar) for tar in self.tars]}
        self.config = json.dumps({**self.platform, "config": settings, "rootfs": rootfs}).encode()
        self.layers = [self._add("layer.v1.tar+gzip", gzip.compress(tar, 1, mtime=0)) for tar in self.tars]
        config = self._add("config.v1+json", self.config)
        self.top = self._add_document("manifest.v1+json", config=config, layers=self.layers)

    def _type(self, kind):
        return self.types.get(OCI + kind, OCI + kind)

    def _add(self, kind, data):
        self.blobs[digest(data)] = data
        return {"mediaType": self._type(kind), "digest": digest(data), "size": len(data)}

    def _add_document(self, kind, **fields):
        document = {"schemaVersion": 2, "mediaType": self._type(kind), **fields}
        return self._add(kind, json.dumps(document).encode())

    def after(self, other):
        """Makes it the second image of an index."""
        self.blobs |= other.blobs
        entries = [{**each.top, "platform": each.platform} for each in (other, self)]
        self.top = self._add_document("index.v1+json", manifests=entries)
        return self

    def layout(self, *others):
        """The files of an OCI layout, in which it is called 1, and any others 2 and so on."""
        images = list(enumerate((self, *others), 1))
        name = "org.opencontainers.image.ref.name"
        entries = [{**image.top, "annotations": {name: str(number)}} for number, image in images]
        return {
            "oci-layout": b'{"imageLayoutVersion": "1.0.0"}',
            "index.json": json.dumps({"schemaVersion": 2, "manifests": entries}).encode(),
            **{f"blobs/sha256/{key[7:]}": data for _, image in images for key, data in image.blobs.items()},
        }

    def saved(self):
        """The files that `docker save` wrote before Docker 25, with a link for a layer that repeats."""
        files = {f"{digest(self.config)[7:]}.json": self.config}
        for number, tar in enumerate(self.tars):
            first = self.tars.index(tar)
            files[f"{number}/layer.tar"] = tar if first == number else f"../{first}/layer.tar"
        config, *layers = files
        listing = [{"Config": config, "RepoTags": ["base:1"], "Layers": layers}]
        return {**files, "manifest.json": json.dumps(listing).encode()}


def write_folder(folder, files):
    for name, data in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(data)
    return folder


class Image:
    """A small image in a tar file, whose every digest and size is checked as it is read."""

    def __init__(self, path):
        with tarfile.open(path) as archive:
            self.files = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
        (self.entry,) = json.loads(self.files["index.json"])["manifests"]
        self.manifest = json.loads(self.blob(self.entry))
        self.config = json.loads(self.blob(self.manifest["config"]))
        self.variables = dict(entry.split("=", 1) for entry in self.config["config"]["Env"])
        self.members, self.contents = {}, {}
        for layer, diff_id in zip(self.manifest["layers"], self.config["rootfs"]["diff_ids"], strict=True):
            data = self.blob(layer)
            data = gzip.decompress(data) if layer["mediaType"].endswith("+gzip") else data
            assert digest(data) == diff_id
            with tarfile.open(fileobj=io.BytesIO(data)) as archive:
                self.members |= {member.name: member for member in archive}
                self.contents |= {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}

    def blob(self, descriptor):
        data = self.files["blobs/" + descriptor["digest"].replace(":", "/")]
        assert (digest(data), len(data)) == (descriptor["digest"], descriptor["size"])
        return data

    def mentions(self, text):
        return any(str(text).encode() in data for data in self.files.values())
