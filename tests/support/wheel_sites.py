"""Copies of the layouts that extensions' authors publish in, holding small stand-in wheels."""

import json
import tarfile
from pathlib import Path
from urllib.parse import quote

from support.user import gpu_library, make_sdist, make_wheel

SITES = ("openmmlab", "pyg", "fbai", "github", "gsplat", "dgl", "kaolin")
EXTENSION = {"setup.py": "from torch.utils.cpp_extension import CUDAExtension", "kernel.cu": ""}


class WheelSites:
    """One loopback server as PyPI, PyTorch's index and every wheel site."""

    def __init__(self, mirror, scratch):
        self.mirror, self.root, self.scratch = mirror, mirror.root, scratch
        self.libraries = {}
        for name, version in (("setuptools", "59.5.0"), ("wheel", "1"), ("packaging", "1"), ("psutil", "1")):
            make_wheel(mirror.pypi, name, version)

    def library(self, cubins):
        if cubins not in self.libraries:
            self.libraries[cubins] = gpu_library(self.scratch, *cubins)
        return self.libraries[cubins]

    def official(self, name, version, *cubins, requires=(), python="py3-none"):
        label = version.partition("+")[2]
        folder = self.root / "pytorch" / label if label else self.mirror.pypi
        files = {"torch/lib/libtorch_cuda.so": self.library(cubins)} if name == "torch" else None
        make_wheel(folder, name, version, requires, tag=f"{python}-linux_x86_64", files=files)

    def python(self, user, version):
        """Enough of a conda channel for this interpreter to be planned with."""
        record = {
            "name": "python",
            "version": version,
            "build": "0_cpython",
            "build_number": 0,
            "depends": [],
        }
        path = self.root / f"conda/linux-64/python-{version}-0_cpython.tar.bz2"
        path.parent.mkdir(parents=True)
        (self.scratch / "index.json").write_text(json.dumps(record))
        with tarfile.open(path, "w:bz2") as archive:
            archive.add(self.scratch / "index.json", "info/index.json")
        user.env["ENVD_CONDA_CHANNEL"] = f"{self.mirror.url}/conda"

    def source(self, name, version):
        make_sdist(self.mirror.pypi, name, version, files=EXTENSION)

    def wheel(self, folder, name, version, *cubins, modules=(), python="py3-none", requires=()):
        files = {f"{module}.py": f"FOLDER = {folder!r}\n" for module in modules}
        files["kernels.so"] = self.library(cubins)
        return make_wheel(
            self.root / folder, name, version, requires, tag=f"{python}-linux_x86_64", files=files
        )

    def link(self, page, wheel):
        """Relative, and with no hash, as the real pages are."""
        page = self.root / page
        with page.open("a") as file:
            file.write(f'<a href="{quote(str(wheel.relative_to(page.parent)))}">{wheel.name}</a><br>\n')

    def mmcv(self, name, version, place, *cubins, **more):
        folder = f"openmmlab/mmcv/dist/{place}"
        wheel = self.wheel(folder, name, version, *cubins, modules=("mmcv/__init__", "mmcv/_ext"), **more)
        self.link(f"{folder}/index.html", wheel)

    def pyg(self, name, version, place, *cubins):
        wheel = self.wheel(f"pyg/whl/torch-{place}", name, version, *cubins, modules=[name.replace("-", "_")])
        self.link(f"pyg/whl/torch-{place}.html", wheel)

    def asked(self, site):
        return [
            request["path"] for request in self.mirror.requests if request["path"].startswith(f"/{site}/")
        ]


def redirect_sites(user, url):
    rows = [{"name": site, "url": f"{url}/{site}" if url != "none" else url} for site in SITES]
    user("matrix", "import", user.write("sites.json", json.dumps({"tables": {"wheel_sites": rows}})))


def give_toolkit(user, nvcc):
    """Enough of one to be planned with."""
    home = user.home / "cuda"
    for header in ("cuda_runtime", "cublas_v2", "cusparse", "cusolverDn"):
        user.write(Path(home, f"include/{header}.h"), "")
    user.write(
        home / "bin/nvcc", f"#!/bin/sh\necho 'Cuda compilation tools, release {nvcc}, V{nvcc}.0'\n"
    ).chmod(0o755)
    user.env["ENVD_CUDA_HOME"] = str(home)


def package(result, name):
    return next(each for each in result["packages"] if each["name"] == name)


def locked(user, name):
    return package(json.loads((user.cwd / "envd.lock").read_text()), name)


def warnings(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}
