"""Machines that differ in their GPU, by a stand-in for the driver, and stand-in builds of torch for them."""

from support.fake_torch import torch_files
from support.user import gpu_library, make_wheel


def driver(name, capability, version, cuda):
    return {
        "FAKE_NVML_NAME": name,
        "FAKE_NVML_CAPABILITY": str(capability),
        "TORCH_STANDIN_CAPABILITY": str(capability),
        "FAKE_NVML_DRIVER": version,
        "FAKE_NVML_CUDA": str(cuda),
    }


DRIVERS = {
    "v100": driver("Tesla V100-SXM2-32GB", 70, "535.104.05", 12020),
    "rtx5090": driver("NVIDIA GeForce RTX 5090", 120, "595.58.03", 13020),
    "h100": driver("NVIDIA H100 80GB HBM3", 90, "595.58.03", 13020),
    "k40": driver("Tesla K40m", 35, "470.82.01", 11040),
}


def driver_variables(kind, build_dir, folder):
    """With these, a program finds that kind of GPU."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "libnvidia-ml.so.1").write_bytes((build_dir / "tests/libfake_nvml.so").read_bytes())
    return {"LD_LIBRARY_PATH": str(folder), **DRIVERS[kind]}


def publish_torch(mirror, scratch, version, *cubins, requires=(), more=None):
    """On the copy of PyTorch's index. The version has a label, such as 2.7.1+cu128."""
    label = version.partition("+")[2]
    files = {**torch_files(version, f"{label[2:-1]}.{label[-1]}" if cubins else None), **(more or {})}
    if cubins:
        files["torch/lib/libtorch_cuda.so"] = gpu_library(scratch, *cubins)
    make_wheel(
        mirror.root / "pytorch" / label, "torch", version, requires, tag="py3-none-linux_x86_64", files=files
    )


def publish_torches(mirror, scratch, more=None):
    """The newest release has no build for a V100, and the one before it has one for each machine."""
    newer = (75, 80, 86, 90, 100, 120)
    for version, cubins, part in [
        ("2.9.1+cpu", (), None),
        ("2.9.1+cu130", newer, 8),
        ("2.7.1+cpu", (), None),
        ("2.7.1+cu128", newer, 8),
        ("2.7.1+cu126", (50, 60, 70, 75, 80, 86, 90), 6),
    ]:
        publish_torch(
            mirror, scratch, version, *cubins, requires=[f"gpu-part=={part}"] if part else [], more=more
        )
    for version in ("6", "8"):
        make_wheel(mirror.pypi, "gpu-part", version)
