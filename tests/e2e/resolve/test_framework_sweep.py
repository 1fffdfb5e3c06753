"""Every GPU generation and driver branch, for the frameworks besides torch.

The rules below are stated plainly, from NVIDIA's release notes and the fat binaries of the real wheels, and
take nothing from the matrix. The wheels here are stand-ins with the real names and versions.
tests/large/test_frameworks.py holds the matrix's rows against the real ones.
"""

import itertools

import pytest

from support.nvidia_wheels import CUDNN, publish_libraries
from support.user import make_wheel, versions

# A capability, and the first and last driver branches that know it.
GPUS = {
    37: (0, 470),
    52: (0, 580),
    61: (0, 580),
    70: (0, 580),
    75: (0, 999),
    80: (450, 999),
    86: (460, 999),
    89: (525, 999),
    90: (525, 999),
    100: (570, 999),
    120: (570, 999),
}
# A branch, and the newest CUDA whose PTX it compiles.
DRIVERS = {470: 11.4, 525: 12.0, 535: 12.2, 550: 12.4, 570: 12.8, 580: 13.0, 595: 13.2}
# A major of CUDA, and its oldest GPU and driver.
CUDAS = {11: (35, 450), 12: (50, 525), 13: (75, 580)}
# A release, and its CUDA, its cubins, its lowest PTX and its cuDNN. A cubin of -90 is for 9.0 alone.
RELEASES = {
    ("cupy-cuda11x", "13.6.0"): (11.8, [35, 50, 60, 70, 80, 90], 90, None),
    ("cupy-cuda12x", "14.3.0"): (12.9, [50, 60, 70, 80, 90, 100, 120], 100, None),
    ("cupy-cuda13x", "14.3.0"): (13.5, [75, 80, 90, 100, 120], 120, None),
    ("faiss-gpu", "1.7.2"): (None, [30, 50, 60, 70], None, None),
    ("faiss-gpu", "1.15.1"): (12.5, [70, 80, 90], 90, None),
    ("faiss-gpu-cu11", "1.14.1"): (11.8, [70, 80], None, None),
    ("faiss-gpu-cu12", "1.14.1"): (12.1, [70, 80], None, None),
    ("jax-cuda12-pjrt", "0.10.2"): (12.9, [50, 60, 70, 80, 90, 100, 120], 120, 9),
    ("jax-cuda13-pjrt", "0.10.2"): (13.0, [75, 80, 90, 100, 120], 120, 9),
    ("onnxruntime-gpu", "1.18.1"): (11.8, [52, 60, 70, 80], 52, 8),
    ("onnxruntime-gpu", "1.20.2"): (12.2, [52, 60, 70, 80], 52, 9),
    ("onnxruntime-gpu", "1.26.0"): (12.8, [60, 70, 80, -90], 90, 9),
    ("onnxruntime-gpu", "1.27.0"): (13.0, [75, 80, -90, -100, -120], 120, 9),
    ("onnxruntime-gpu", "1.32.0"): (13.0, [75, 80, -90, -120], None, 9),
    ("tensorflow", "2.13.1"): (11.8, [35, 50, 60, 70, 80], 80, 8),
    ("tensorflow", "2.22.1"): (12.3, [60, 70, 80, 90], 90, 9),
}
# What is asked for, and the packages of which one has to come.
REQUESTS = {
    "cupy": "cupy-cuda",
    "faiss": "faiss-gpu",
    "jax": "jax-cuda",
    "onnxruntime-gpu": "onnxruntime-gpu",
    "tensorflow[and-cuda]": "tensorflow",
}


def cudnn_runs(release, major, gpu):
    series = tuple(map(int, release.split(".")[:2]))
    compiles_for_later_gpus = series >= (9, 0) and major != 11
    return gpu >= (75 if series >= (9, 11) else 50) and (gpu < 100 or compiles_for_later_gpus)


def code_runs(release, gpu, driver):
    cuda, cubins, ptx, _ = RELEASES[release]
    if cuda and (gpu < CUDAS[int(cuda)][0] or driver < CUDAS[int(cuda)][1]):
        return False
    has_cubin = any(each == -gpu or (each // 10 == gpu // 10 and each <= gpu) for each in cubins)
    return has_cubin or bool(ptx and ptx <= gpu and cuda <= DRIVERS[driver])


def could_run(release, gpu, driver):
    cuda, _, _, cudnn = RELEASES[release]
    return code_runs(release, gpu, driver) and (
        not cudnn
        or any(int(each[0]) == cudnn and cudnn_runs(each, int(cuda), gpu) for each in CUDNN[int(cuda)])
    )


def assert_runs(release, found, gpu, driver):
    cuda, _, _, cudnn = RELEASES[release]
    assert code_runs(release, gpu, driver)
    if cuda and not release[0].startswith("jax"):
        assert ("nvidia-cublas" if cuda >= 13 else f"nvidia-cublas-cu{int(cuda)}") in found
    if cudnn:
        installed = found[f"nvidia-cudnn-cu{int(cuda)}"]
        assert int(installed[0]) == cudnn and cudnn_runs(installed, int(cuda), gpu)


@pytest.fixture
def user(new_user, own_mirror):
    pypi = own_mirror.pypi
    publish_libraries(pypi)
    for name, version in RELEASES:
        make_wheel(pypi, name, version, [f"nvidia-cudnn-cu{name[8:10]}>=9.8"] if "jax" in name else [])
    needs = [f"jax-cuda{major}-pjrt; extra == 'cuda{major}'" for major in (12, 13)]
    make_wheel(pypi, "jax", "0.10.2", needs, extras=["cuda12", "cuda13"])
    for name in ("jaxlib", "faiss-cpu", "numpy"):
        make_wheel(pypi, name, "1.9")
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none")


@pytest.mark.parametrize("asked", REQUESTS)
def test_a_machine_gets_a_release_that_runs_whenever_there_is_one(user, asked):
    own = [release for release in RELEASES if release[0].startswith(REQUESTS[asked])]
    machines = [
        each for each in itertools.product(GPUS, DRIVERS) if GPUS[each[0]][0] <= each[1] <= GPUS[each[0]][1]
    ]
    outcomes = set()
    for gpu, driver in machines:
        result = user.json("resolve", asked, "--gpu", f"sm_{gpu}", "--driver", driver, status=None)
        found = versions(result) if result["ok"] else {}
        taken = [release for release in own if release in found.items()]
        usable = [release for release in own if could_run(release, gpu, driver)]
        assert len(taken) == bool(usable), (gpu, driver, taken, usable)
        if taken:
            assert_runs(taken[0], found, gpu, driver)
        else:
            assert not result["ok"] or "cpu-only" in str(result["warnings"]), (gpu, driver)
        outcomes.update(taken)
    assert len(outcomes) > 1
