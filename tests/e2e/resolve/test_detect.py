"""Detection and the options that replace it, on stand-in libraries and made-up /proc and /sys trees."""

import json
import platform
import subprocess

import pytest

from support.fake_torch import needs_no_driver

pytestmark = needs_no_driver

A5000 = {"name": "NVIDIA RTX A5000", "capability": "8.6"}
T4 = {"name": "Tesla T4", "capability": "7.5"}
H100 = {"name": "NVIDIA H100 PCIe", "capability": "9.0"}
ADDRESS = "0000:01:00.0"
PROPRIETARY = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  470.82.01  Wed Oct 27 2021\nGCC version: 9.3.0"
OPEN = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.26  Release Build\nGCC version: 12.2.0"


class Machine:
    def __init__(self, root, programs):
        self.root, self.programs = root, programs

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def library(self, kind, folder="lib"):
        name = {"nvml": "libnvidia-ml.so.1", "cuda": "libcuda.so.1"}[kind]
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        (self.root / folder / name).symlink_to(self.programs / f"libfake_{kind}.so")

    def program(self, name, script=""):
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def card(self, device="0x2231", address=ADDRESS, vendor="0x10de", kind="0x030000"):
        for name, text in (("device", device), ("vendor", vendor), ("class", kind)):
            self.write(f"sys/bus/pci/devices/{address}/{name}", text + "\n")

    def module(self, banner=PROPRIETARY):
        self.write("proc/driver/nvidia/version", banner)

    def host_file(self, name, gpus, **fields):
        return self.write(name, json.dumps({"machine": "x86_64", "gpus": gpus, **fields}))

    def run(self, *options, **variables):
        environment = {
            "ENVD_SYSROOT": str(self.root),
            "LD_LIBRARY_PATH": str(self.root / "lib"),
            "PATH": str(self.root / "bin"),
            **variables,
        }
        command = [self.programs / "drive_detect", *options]
        return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


@pytest.fixture
def machine(tmp_path, build_dir):
    return Machine(tmp_path, build_dir / "tests")


def summary(result):
    return result["detection"].get("method"), result["host"]["driver"], result["host"]["gpus"]


def failure(result):
    return result["status"], result["code"]


def test_nvml_comes_first(machine):
    machine.library("nvml")
    machine.library("cuda")
    result = machine.run()
    assert result["host"] == {
        "machine": platform.machine(),
        "glibc": platform.libc_ver()[1],
        "driver": "470.82.01",
        "gpus": [A5000],
    }
    assert result["warnings"] == []


def test_a_lost_card_does_not_hide_the_others(machine):
    machine.library("nvml")
    assert summary(machine.run(FAKE_NVML_GPUS="3")) == ("nvml", "470.82.01", [A5000, T4])


def test_a_compatibility_package_raises_the_cuda_version(machine):
    machine.library("nvml")
    assert machine.run(FAKE_NVML_CUDA="12020")["host"]["driver_cuda"] == "12.2"
    assert "driver_cuda" not in machine.run("--driver", "470", FAKE_NVML_CUDA="12020")["host"]


def test_the_driver_api_stands_in_for_nvml(machine):
    machine.library("cuda")
    assert summary(machine.run()) == ("cuda", "535", [H100])
    machine.write("sys/module/nvidia/version", "535.104.05\n")
    machine.library("nvml")
    assert summary(machine.run(FAKE_NVML_ERROR="18")) == ("cuda", "535.104.05", [H100])


def test_wsl_keeps_its_libraries_elsewhere(machine):
    machine.library("nvml", "usr/lib/wsl/lib")
    assert summary(machine.run()) == ("nvml", "470.82.01", [A5000])


def test_nvidia_smi(machine):
    machine.program("nvidia-smi", "echo 'WARNING: infoROM is corrupted'; echo 'Tesla T4, 535.54.03, 7.5'")
    assert summary(machine.run()) == ("nvidia-smi", "535.54.03", [T4])


def test_an_old_nvidia_smi_gives_only_names(machine):
    machine.program("nvidia-smi", "case $1 in *compute_cap) exit 2;; esac; echo 'Tesla T4, 440.33.01'")
    assert summary(machine.run()) == ("nvidia-smi", "440.33.01", [T4])


@pytest.mark.parametrize(("banner", "driver"), [(PROPRIETARY, "470.82.01"), (OPEN, "570.26")])
def test_proc_names_the_card(machine, banner, driver):
    machine.module(banner)
    machine.write(f"proc/driver/nvidia/gpus/{ADDRESS}/information", "Model: \t\t Tesla T4\nIRQ: \t 16\n")
    assert summary(machine.run()) == ("kernel", driver, [T4])


def test_pci_ids_name_the_card(machine):
    machine.module()
    machine.card()
    machine.card("0x1aef", "0000:01:00.1", kind="0x040300")
    machine.card("0x1eb8", "0000:02:00.0", vendor="0x8086")
    assert summary(machine.run()) == ("kernel", "470.82.01", [A5000])


def test_an_unlisted_card_asks_for_its_capability(machine):
    machine.module()
    machine.card("0xfff0")
    result = machine.run()
    assert failure(result) == (2, "gpu-unknown")
    assert "PCI id fff0" in result["message"]


@pytest.mark.parametrize("cuda_error", ["34", "100", "999"])
def test_libraries_without_a_card_mean_the_cpu(machine, cuda_error):
    machine.library("nvml")
    machine.library("cuda")
    machine.program("nvidia-smi", "echo 'NVIDIA-SMI has failed'; exit 9")
    result = machine.run(FAKE_NVML_ERROR="9", FAKE_CUDA_ERROR=cuda_error)
    assert summary(result) == (None, None, [])
    [warning] = result["warnings"]
    assert warning["code"] == "no-gpu"
    assert all(option in warning["message"] for option in ("--gpu", "--driver", "--host", "--cpu"))


def test_a_stub_or_hidden_devices_do_not_condemn_a_loaded_driver(machine):
    machine.module()
    machine.card()
    machine.library("cuda")
    assert machine.run(FAKE_CUDA_ERROR="34")["host"]["gpus"] == [A5000]
    assert machine.run(FAKE_CUDA_ERROR="100", CUDA_VISIBLE_DEVICES="")["host"]["gpus"] == [A5000]
    assert "libcuda sees no GPU" in machine.run(FAKE_CUDA_ERROR="100")["message"]


def test_a_card_without_a_driver_is_refused(machine):
    machine.card()
    result = machine.run()
    assert failure(result) == (1, "driver-broken")
    assert result["message"] == (
        "the driver of this machine's RTX A5000 is missing\n"
        "The evidence: the kernel module 'nvidia' is not loaded."
    )
    (machine.root / f"sys/bus/pci/devices/{ADDRESS}/driver").symlink_to("../../drivers/nouveau")
    assert "held by the driver 'nouveau'" in machine.run()["message"]
    assert summary(machine.run("--cpu")) == ("kernel", None, [])
    assert summary(machine.run("--driver", "535")) == ("kernel", "535", [A5000])


@pytest.mark.parametrize("teller", ["nvml", "cuda", "nvidia-smi"])
def test_a_mismatch_asks_for_a_reboot(machine, teller):
    if teller == "nvidia-smi":
        machine.program(teller, "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 255")
    else:
        machine.library(teller)
    result = machine.run(FAKE_NVML_ERROR="18", FAKE_CUDA_ERROR="803")
    assert failure(result) == (1, "driver-broken")
    assert result["detection"]["state"] == "driver-mismatch"
    assert "reboot" in result["advice"]


def test_a_login_node_is_refused_but_its_jobs_are_not(machine):
    machine.program("sbatch")
    result = machine.run()
    assert failure(result) == (1, "no-gpu")
    assert "login node" in result["message"]
    assert machine.run(SLURM_JOB_ID="7")["host"]["gpus"] == []
    assert machine.run("--cpu")["warnings"] == []
    assert machine.run("--gpu", "t4")["host"]["gpus"] == [T4]


def test_a_named_gpu_leaves_the_driver_unknown(machine):
    machine.library("nvml")
    host = machine.run("--gpu", "t4", "--gpu", "sm_90", "--gpu", "7.5", "--glibc", "2.17")["host"]
    assert host["gpus"] == [T4, {"name": None, "capability": "9.0"}]
    assert (host["driver"], host["glibc"]) == (None, "2.17")


def test_a_fleet_has_every_architecture_and_the_lowest_versions(machine):
    old = machine.host_file("old.json", [T4], driver="470.82.01", glibc="2.31")
    new = machine.host_file("new.json", [H100, {"name": "T4"}], driver="535.54.03", glibc="2.9")
    assert machine.run("--host", new, "--host", old, "--gpu", "8.0")["host"] == {
        "machine": "x86_64",
        "glibc": "2.9",
        "newest_glibc": "2.31",
        "driver": "470.82.01",
        "gpus": [H100, {"name": "T4", "capability": "7.5"}, {"name": None, "capability": "8.0"}],
    }
    arm = machine.host_file("arm.json", [H100], machine="aarch64")
    assert "both 'x86_64' and 'aarch64'" in machine.run("--host", old, "--host", arm)["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_whole_output_of_detect_is_a_host_file(machine, encoding):
    host = {"machine": "x86_64", "glibc": "2.31", "driver": "470.82.01", "gpus": [A5000]}
    path = machine.root / "host.json"
    path.write_text(json.dumps({"format": 1, "ok": True, "host": host}, indent=1), encoding)
    assert machine.run("--host", path)["host"] == host


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "malformed JSON"),
        ("[1]", "needs a 'machine'"),
        ('{"machine": "x86_64", "gpus": [], "glibc": 2.30}', "'glibc' is 2.3"),
        ('{"machine": "x86_64", "gpus": [7]}', "neither a 'name' nor a 'capability'"),
        ('{"machine": "x86_64", "gpus": [{"capability": "86"}]}', 'such as "8.6"'),
        ('{"machine": "x86_64", "gpus": [{"name": "Radeon"}]}', "capability of the Radeon is unknown"),
    ],
)
def test_a_bad_host_file_is_named(machine, text, complaint):
    result = machine.run("--host", machine.write("host.json", text))
    assert result["status"] == 2
    assert "host.json" in result["message"] and complaint in result["message"]


@pytest.mark.parametrize(
    ("options", "status", "complaint"),
    [
        ("--gpu t4 --driver 11.4", 2, "'11.4' is not a driver version"),
        ("--gpu t4 --driver 470.", 2, "'470.' is not a driver version"),
        ("--glibc 231", 2, "'231' is not a glibc version"),
        ("--cpu --gpu t4", 2, "contradict"),
        ("--driver 470", 2, "no GPU was found or named"),
        ("--host absent.json", 2, "cannot open 'absent.json'"),
        ("--gpu 4090 --driver 470.82", 1, "Ada GPUs (sm_89) need driver 520 or later."),
        ("--gpu k80 --driver 535", 1, "The last driver for Kepler GPUs (sm_37) is 470."),
    ],
)
def test_options_that_cannot_be_met(machine, options, status, complaint):
    result = machine.run(*options.split())
    assert result["status"] == status
    assert complaint in result["message"]
