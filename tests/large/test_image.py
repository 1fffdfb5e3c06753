"""A real torch and an extension as an image: from a real registry, through the tools that people use."""

import base64
import json
import os
import shlex
import shutil
import subprocess
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from support.fake_torch import torch_files
from support.images import Base, system_files, write_folder
from support.lab import eventually, free_ports, is_listening
from support.scripted_server import scripted
from support.user import A5000, gpu_library, make_wheel

# With this driver only PyPI's torch will do, whatever else the mirror holds.
V100 = ("--gpu", "V100", "--driver", "440.33")
SYSTEM = ("libc6", "libgcc-s1", "libstdc++6", "dash", "coreutils", "libselinux1", "libpcre2-8-0")
SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension
setup(name="twice", version="1", ext_modules=[CppExtension("twice", ["twice.cpp"])],
      cmdclass={"build_ext": BuildExtension})
"""
SOURCE = """\
#include <Python.h>
#include <ATen/core/Tensor.h>
#include <torch/library.h>
TORCH_LIBRARY(twice, library) { library.def("twice", [](const at::Tensor &x) { return x.add(x); }); }
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "twice"};
PyMODINIT_FUNC PyInit_twice() { return PyModule_Create(&module); }
"""
USE = """
import json, os, sys, torch, twice
print(json.dumps([sys.prefix, torch.__version__, torch.ops.twice.twice(torch.tensor([1, 2])).tolist(),
                  os.path.exists(torch.__cached__), os.environ["NVIDIA_REQUIRE_CUDA"]]))
"""
PROGRAM = "#include <iostream>\nint main() { std::cout << 6 * 7; }"
USED = ["/opt/env", "1.11.0+cu102", [2, 4], True, "cuda>=10.2"]


def run(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


def skopeo(*arguments):
    return run("skopeo", "--insecure-policy", *arguments)


def token_service(key, certificate):
    """Grants whatever is asked for, to anyone, as a JSON web token that the registry verifies."""

    def encoded(data):
        return base64.urlsafe_b64encode(
            data if isinstance(data, bytes) else json.dumps(data).encode()
        ).rstrip(b"=")

    def answer(request):
        query, now = parse_qs(urlsplit(request.path).query), int(time.time())
        scopes = (scope.split(":") for scope in query.get("scope", []))
        access = [
            {"type": kind, "name": name, "actions": actions.split(",")} for kind, name, actions in scopes
        ]
        head = {"alg": "RS256", "x5c": ["".join(certificate.read_text().splitlines()[1:-1])]}
        claims = {
            "iss": "tests",
            "aud": query["service"][0],
            "nbf": now - 60,
            "exp": now + 600,
            "access": access,
        }
        signed = encoded(head) + b"." + encoded(claims)
        token = signed + b"." + encoded(run("openssl", "dgst", "-sha256", "-sign", key, input=signed))
        return 200, {}, json.dumps({"token": token.decode()}).encode()

    return scripted(answer)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """The name of a small Debian in a registry, behind an index of two platforms in Docker's format."""
    folder = tmp_path_factory.mktemp("registry")
    key, certificate, (port,) = folder / "key.pem", folder / "certificate.pem", free_ports(1)
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=tests",
        "-keyout",
        key,
        "-out",
        certificate,
    )
    accounts = {"etc/passwd": b"root:x:0:0::/root:/bin/sh\n", "etc/group": b"root:x:0:\n"}
    files = Base(system_files(*SYSTEM), accounts).after(Base(architecture="riscv64")).layout()
    with token_service(key, certificate) as realm, (folder / "log").open("w") as log:
        token = {"realm": realm, "service": "lab", "issuer": "tests", "rootcertbundle": str(certificate)}
        settings = {
            "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
            "auth": {"token": token},
        }
        (folder / "config.yml").write_text(
            json.dumps({"version": 0.1, "http": {"addr": f"127.0.0.1:{port}"}, **settings})
        )
        with subprocess.Popen(
            ["docker-registry", "serve", folder / "config.yml"], stdout=log, stderr=log
        ) as registry:
            try:
                eventually(lambda: is_listening(port), "the registry")
                name, layout = f"127.0.0.1:{port}/lab/debian:12", write_folder(folder / "layout", files)
                skopeo(
                    "copy",
                    "--all",
                    "--format",
                    "v2s2",
                    "--dest-tls-verify=false",
                    f"oci:{layout}:1",
                    f"docker://{name}",
                )
                yield name
            finally:
                registry.terminate()


@pytest.fixture(scope="module")
def image(researcher, base):
    researcher.write("twice/setup.py", SETUP)
    researcher.write("twice/twice.cpp", SOURCE)
    researcher("resolve", "torch==1.11.0", "./twice", "--python", "3.9", *V100, "-o", "envd.lock")
    result = researcher.json("export", "--format", "oci", "--base", base, "-o", "env.tar")
    assert result["warnings"] == []
    return {**result["image"], "path": researcher.cwd / "env.tar"}


@pytest.fixture
def scratch(tmp_path):
    """Each test unpacks gigabytes."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture
def apptainer(build_dir, scratch):
    tools = build_dir / "apptainer/bin"
    variables = {
        "PATH": f"{tools}:{os.environ['PATH']}",
        "HOME": str(scratch),
        "APPTAINER_TMPDIR": str(scratch),
    }
    return lambda *arguments: run(tools / "apptainer", *arguments, env=variables, cwd=scratch)


def test_torch_has_a_layer_of_its_own(image):
    torch, *others = (layer for layer in image["layers"] if not layer["base"])
    assert torch["packages"] == ["torch 1.11.0"] and torch["size"] > 1 << 30
    assert next(layer["size"] for layer in others if layer["packages"] == ["twice 1"]) < 1 << 20


def test_skopeo_reads_it_as_docker_would(image, scratch):
    skopeo(
        "--tmpdir",
        scratch,
        "copy",
        f"docker-archive:{image['path']}:localhost/env:latest",
        f"dir:{scratch}/copy",
    )
    assert json.loads((scratch / "copy/manifest.json").read_text())["config"]["digest"] == image["id"]


def test_skopeo_and_umoci_read_a_second_export(image, researcher, base, scratch):
    again = researcher.json("export", "--format", "oci", "--base", base, "-o", "layout/", "--offline")
    assert again["image"]["digest"] == image["digest"]
    assert json.loads(skopeo("inspect", f"oci:{researcher.cwd}/layout"))["Digest"] == image["digest"]
    run("umoci", "unpack", "--rootless", "--image", researcher.cwd / "layout:latest", scratch / "bundle")
    shutil.rmtree(researcher.cwd / "layout")
    prefix = scratch / "bundle/rootfs/opt/env"
    assert "/opt/env/bin/python" in (prefix / "bin/torchrun").read_text()
    assert subprocess.run(["grep", "-rlF", researcher.home.parent.name, prefix]).returncode == 1


def test_apptainer_imports_torch_and_the_extension(image, apptainer):
    apptainer("build", "--disable-cache", "--sandbox", "root", f"oci-archive:{image['path']}")
    assert json.loads(apptainer("exec", "--userns", "--containall", "root", "python", "-c", USE)) == USED


@pytest.mark.skipif(os.geteuid() != 0, reason="podman needs root, or ranges of subordinate ids")
def test_podman_loads_it(image, scratch):
    places = ("--root", scratch / "root", "--runroot", "/run/podman", "--tmpdir", scratch / "tmp")
    # It takes only a short path for its state. That and its other mounts end with it.
    apart = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /run && exec "$@"', "sh")
    podman = (*apart, "podman", *places, "--events-backend", "none", "--cgroup-manager", "cgroupfs")
    assert b"localhost/env:latest" in run(*podman, "load", "--input", image["path"])
    (loaded,) = json.loads(run(*podman, "image", "inspect", "localhost/env"))
    assert f"sha256:{loaded['Id']}" == image["id"]


@pytest.mark.long
def test_an_images_own_compilers_work_in_it(researcher, base, apptainer):
    """The compilers are real. torch only has to call for an nvcc, so it is a small stand-in."""
    files = {**torch_files("1.12.1", "11.6"), "torch/lib/libtorch_cuda.so": gpu_library(researcher.home, 86)}
    make_wheel(researcher.cwd / "links", "torch", "1.12.1+cu116", tag="cp39-cp39-linux_x86_64", files=files)
    request = ("torch==1.12.1+cu116", "--python", "3.9", "--compilers", "always", *A5000)
    places = ("-f", "links", "--lock", "compilers.lock")
    researcher("resolve", *request, *places, "-o", "compilers.lock")
    researcher("export", *places, "--base", base, "-o", "compilers.tar")
    apptainer(
        "build", "--disable-cache", "--sandbox", "root", f"docker-archive:{researcher.cwd}/compilers.tar"
    )
    script = f"echo {shlex.quote(PROGRAM)} > /tmp/a.cu && nvcc -c /tmp/a.cu -o /tmp/a.o"
    script += " && g++ -xc++ /tmp/a.cu -o /tmp/answer && /tmp/answer"
    assert apptainer("exec", "--userns", "--containall", "root", "sh", "-c", script) == b"42"
    researcher.execute("grep", "-qF", researcher.home.parent.name, "compilers.tar", status=1)
