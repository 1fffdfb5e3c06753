"""Indexes and channels of a real size, written as plain files for serving.user_of_index()."""

import hashlib
import json
import random
import re
import subprocess
import zipfile

from packaging.version import Version

from mirrorlib import dists
from support.user import make_wheel

RELEASES = 60
BUILDS = 50
PYTHONS = ("cp39", "cp310", "cp311", "cp312", "cp313")
PLATFORMS = """macosx_10_12_x86_64 macosx_11_0_arm64 manylinux_2_17_aarch64.manylinux2014_aarch64
    manylinux_2_17_x86_64.manylinux2014_x86_64 musllinux_1_2_aarch64 musllinux_1_2_x86_64 win32
    win_amd64""".split()
COMPILED_TAGS = [f"{python}-{python}-{platform}" for python in PYTHONS for platform in PLATFORMS]


def digest(text):
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, errors="surrogateescape")


def file_entry(path, sha256, size, metadata, python=None):
    """With every field that the public index gives, since a client has to read past them all."""
    sidecar = path.endswith(".whl") and {"sha256": digest(metadata)}
    return {
        "core-metadata": sidecar,
        "data-dist-info-metadata": sidecar,
        "filename": path.rpartition("/")[2],
        "hashes": {"sha256": sha256},
        "provenance": None,
        "requires-python": python or None,
        "size": size,
        "upload-time": "2025-01-02T03:04:05.678901Z",
        "url": f"/files/{path}",
        "yanked": False,
    }


def write_page(root, name, versions, entries):
    page = {"files": entries, "meta": {"api-version": "1.1"}, "name": name, "versions": versions}
    write(root / "simple" / name / "index.json", json.dumps(page, separators=(",", ":")))


def versions_before(version):
    """Ever older ones, with three patch releases for each minor where there is room for so few."""
    major, minor = version.major, version.minor
    patches = 3 if major * 10 + minor >= RELEASES / 3 else RELEASES // max(major * 10 + minor, 1)
    while major or minor:
        major, minor = (major, minor - 1) if minor else (major - 1, 9)
        yield from (Version(f"{major}.{minor}.{patch}") for patch in reversed(range(patches)))
    yield from (Version(f"0.0.0.{build}") for build in reversed(range(RELEASES)))


def project_with_history(root, name, wheels):
    """Lists real wheels, and made-up older releases up to RELEASES in all. Returns the count of files.

    A made-up release has the metadata of the next real one, an sdist, and 40 wheels if that one is compiled.
    Only pages and metadata are written.
    """
    real = {Version(dists.name_and_version(wheel)[1]): wheel for wheel in wheels}
    older = (version for version in versions_before(max(real)) if version not in real)
    versions = sorted([*real, *(next(older) for _ in range(RELEASES - len(real)))])
    facts = {version: dists.describe(wheel) for version, wheel in real.items()}
    entries = []
    for version in versions:
        model = min(each for each in real if each >= version)
        metadata = facts[model]["metadata"]
        tags = ["py3-none-any"] if real[model].name.endswith("-any.whl") else COMPILED_TAGS
        stem = f"{name.replace('-', '_')}-{version}"
        files = [*(f"{stem}-{tag}.whl" for tag in tags), f"{stem}.tar.gz"]
        if version != model:
            headers = re.split(r"\r?\n\r?\n", metadata)[0] + "\n"
            metadata = re.sub(r"(?m)^Version: .*", f"Version: {version}", headers)
        write(root / "files" / name / f"{version}.metadata", metadata)
        python = facts[model]["requires_python"]
        entries += [file_entry(f"{name}/{version}/{f}", digest(f), 123456, metadata, python) for f in files]
    write_page(root, name, [str(version) for version in versions], entries)
    return len(entries)


def projects(root, count):
    """Installable projects of three versions, each of which needs four earlier projects. Returns the answer.

    The newest version of every tenth needs one that does not exist, so the one before it is chosen.
    """
    names, chance, chosen = [f"project-{n}" for n in range(count)], random.Random(count), {}
    for n, name in enumerate(names):
        needs = [f"{other}>=1.0" for other in chance.sample(names[:n], min(n, 4))]
        newest = needs if n % 10 else [*needs, f"{names[n + 1]}>=4"]
        chosen[name] = "3.0" if n % 10 else "2.0"
        entries = []
        for version, requires in {"1.0": needs, "2.0": needs, "3.0": newest}.items():
            files = {f"project_{n}/module_{m}.py": f"VALUE = {n, m, version}\n" for m in range(4)}
            wheel = make_wheel(root / "files", name, version, requires, files=files)
            content = wheel.read_bytes()
            with zipfile.ZipFile(wheel) as archive:
                metadata = archive.read(f"project_{n}-{version}.dist-info/METADATA").decode()
            write(wheel.with_suffix(".whl.metadata"), metadata)
            entries.append(
                file_entry(wheel.name, hashlib.sha256(content).hexdigest(), len(content), metadata)
            )
        write_page(root, name, ["1.0", "2.0", "3.0"], entries)
    return chosen


def write_subdir(folder, records):
    """`records` gives each file's name and the JSON text of its record. Returns their count."""
    folder.mkdir(parents=True)
    sections = {"packages": [], "packages.conda": []}
    for file, text in records:
        sections["packages.conda" if file.endswith(".conda") else "packages"].append(f'"{file}":{text}')
    command = ["zstd", "-q", "-3", "-o", folder / "repodata.json.zst"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as zstd:
        zstd.stdin.write(f'{{"info":{{"subdir":"{folder.name}"}},"repodata_version":1')
        for section, lines in sections.items():
            zstd.stdin.writelines([f',"{section}":{{', ",".join(sorted(lines)), "}"])
        zstd.stdin.write("}")
    assert zstd.returncode == 0
    return sum(map(len, sections.values()))


def record_text(record):
    return json.dumps(record, separators=(",", ":"))


def libraries(count):
    """So many records, 50 to a name. `python` needs one name in fifty, and each of those three others."""
    names = ["python", *(f"library-{n}" for n in range(1, count // BUILDS))]
    needed = names[: len(names) // 50]
    for n, name in enumerate(names):
        depends = [f"{other} >=3.9.2,<4.0a0" for other in needed[n + 1 : n + 4]] or ["__glibc >=2.17"]
        rest = record_text({"depends": depends, "license": "MIT", "name": name, "size": 123456})[1:]
        for serial in range(BUILDS):
            version, build = f"3.9.{serial // 5}", f"h{n:07x}_{serial % 5}"
            file = f"{name}-{version}-{build}.conda"
            hashes = f'"md5":"{digest(file)[:32]}","sha256":"{digest(file)}"'
            own = f'"build":"{build}","build_number":{serial % 5},"timestamp":{1700000000000 + serial}'
            yield file, f'{{{own},{hashes},"subdir":"linux-64","version":"{version}",{rest}'


def padded(records, builds, names):
    """Each real record in so many builds, under so many names. The real one stays the newest."""
    for file, record in records.items():
        suffix = ".conda" if file.endswith(".conda") else ".tar.bz2"
        rest = record_text({k: v for k, v in record.items() if k not in ("name", "build", "timestamp")})[1:]
        for name in (record["name"], *(f"{record['name']}-copy{n}" for n in range(1, names))):
            for age in range(builds):
                # A new hash, as a rebuild has; specs match on the two ends of a build's name.
                build = re.sub(r"h(?=[0-9a-f]{7})|$", f"h{age}", record["build"], count=1) if age else None
                build, timestamp = build or record["build"], max(record.get("timestamp", 0) - age * 1000, 0)
                text = f'{{"build":"{build}","name":"{name}","timestamp":{timestamp},{rest}'
                yield f"{name}-{record['version']}-{build}{suffix}", text
