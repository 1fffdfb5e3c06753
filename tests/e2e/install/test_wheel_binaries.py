"""What install makes of the GPU code and the needs of wheels that the matrix knows nothing of."""

import json
import shutil

import pytest

from support.fake_torch import needs_no_driver
from support.nvidia_wheels import COMPILED, kernels, publish_kernels, publish_libraries, stub
from support.user import downloads, gpu_library, make_wheel, versions

V100 = ("--gpu", "V100", "--driver", "535.183")
H100 = ("--gpu", "H100", "--driver", "595.58")
RTX_5090 = ("--gpu", "RTX 5090", "--driver", "570.86")


@pytest.fixture
def user(new_user, own_mirror):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")


@pytest.fixture
def publish(own_mirror, tmp_path):
    def publish(name, version, *cubins, requires=(), file="_C.so", **options):
        publish_kernels(own_mirror.pypi, name, version, kernels(tmp_path, *cubins, **options), requires, file)

    return publish


def warned(result, code):
    return [warning["message"] for warning in result["warnings"] if warning["code"] == code]


def fetched(mirror, name):
    return sorted(path.split("-")[1] for path in downloads(mirror).elements() if f"/{name}-" in path)


def test_a_wheel_without_code_for_the_gpu_is_remembered_and_passed_over(user, own_mirror, publish):
    publish("ops", "1", 60, 70)
    publish("ops", "2", 70, 80)
    publish("ops", "3", 80, 90)
    assert versions(user.json("resolve", "ops", *V100)) == {"ops": "3"}
    result = user.json("install", "ops", *V100)
    assert versions(result) == {"ops": "2"}
    assert warned(result, "wheel-unfit") == [
        "ops 3 has no code for the Tesla V100 (sm_70): its binaries hold 8.0 and 9.0"
    ]
    user.cwd = user.home
    assert versions(user.json("resolve", "ops", *V100)) == {"ops": "2"}
    assert versions(user.json("resolve", "ops", *H100)) == {"ops": "3"}
    assert fetched(own_mirror, "ops") == ["2", "3"]


def test_a_pin_on_it_is_refused_with_a_release_that_may_run(user, publish):
    publish("ops", "2", 70, 80)
    publish("ops", "3", 80, 90)
    cause = user.cause("install", "ops==3", *V100, status=1)
    assert (cause["code"], cause["fix"]) == ("arch-unsupported", "envd install ops==2")
    assert not (user.cwd / ".venv").exists()


def test_no_older_release_is_tried_for_a_gpu_that_is_too_new(user, own_mirror, publish):
    for version in "123":
        publish("ops", version, 70, 80)
    assert user.cause("install", "ops", *H100, status=1)["code"] == "arch-unsupported"
    assert fetched(own_mirror, "ops") == ["3"]


def test_a_release_without_binaries_is_no_remedy(user, own_mirror, publish):
    make_wheel(own_mirror.pypi, "ops", "0.0.1")
    publish("ops", "3", 80, 90)
    assert user.cause("install", "ops", *V100, status=1)["code"] == "arch-unsupported"


def test_the_search_ends_and_the_next_command_goes_on_from_there(user, publish):
    publish("ops", "1", 70)
    for version in range(2, 12):
        publish("ops", str(version), 80, 90)
    assert "The same command again" in user.cause("install", "ops", *V100, status=1)["advice"]
    assert versions(user.json("install", "ops", *V100)) == {"ops": "1"}


@pytest.mark.parametrize(("language", "code"), [((8, 7), None), ((8, 8), "driver-too-old")])
def test_ptx_counts_where_the_driver_can_compile_it(user, publish, language, code):
    """Driver 570 is CUDA 12.8's, whose PTX is 8.7."""
    publish("ops", "1", 80, 90, ptx=[90], ptx_language=language)
    result = user.json("install", "ops", *RTX_5090, status=1 if code else 0)
    assert [cause["code"] for cause in result["causes"]] == [code] * bool(code)
    assert len(warned(result, "ptx-only")) == (not code)


@pytest.mark.parametrize(("cubins", "status"), [((80, 90), 1), ((90,), 0)])
def test_ptx_does_not_count_if_another_file_for_all_gpus_has_none(user, own_mirror, tmp_path, cubins, status):
    files = {"ops/a.so": gpu_library(tmp_path, 80, 90, ptx=[90]), "ops/b.so": gpu_library(tmp_path, *cubins)}
    make_wheel(own_mirror.pypi, "ops", "1", tag=COMPILED, files=files)
    user("install", "ops", *RTX_5090, status=status)


def test_a_bundled_library_of_nvidia_s_hides_no_gap(user, own_mirror, tmp_path):
    files = {
        "ops/_C.so": gpu_library(tmp_path, 80),
        "ops.libs/libcublas-0a1b2c3d.so.12": gpu_library(tmp_path, 70, 80),
    }
    make_wheel(own_mirror.pypi, "ops", "1", tag=COMPILED, files=files)
    assert user.cause("install", "ops", *V100, status=1)["code"] == "arch-unsupported"


def test_the_cuda_that_a_wheel_links_is_held_to_the_driver(user, own_mirror, publish):
    publish_libraries(own_mirror.pypi)
    publish("ops", "1", 90, needs=["libcudart.so.12"])
    publish("ops", "2", 90, needs=["libcudart.so.13"])
    result = user.json("install", "ops", "--gpu", "H100", "--driver", "535.183")
    assert versions(result) == {"ops": "1", "nvidia-cuda-runtime-cu12": "12.0"}


def test_a_library_that_loads_without_cuda_blocks_nothing(user, publish):
    publish("trees", "1", 80, 90, file="libtrees.so")
    result = user.json("install", "trees", *V100)
    assert versions(result) == {"trees": "1"} and len(warned(result, "gpu-code-unfit")) == 1
    assert user.python("import trees") == ""


@pytest.mark.parametrize(("allowed", "taken"), [("", "2"), (">=3", "3")])
def test_a_dependency_gives_way_but_never_moves_what_was_asked_for(user, own_mirror, publish, allowed, taken):
    make_wheel(own_mirror.pypi, "app", "1")
    make_wheel(own_mirror.pypi, "app", "2", [f"ops{allowed}"])
    publish("ops", "2", 70)
    publish("ops", "3", 90)
    result = user.json("install", "app", *V100)
    assert versions(result) == {"app": "2", "ops": taken}
    assert len(warned(result, "gpu-code-unfit")) == (taken == "3")
    assert not user.json("install", *V100)["changed"]


def test_a_dependency_returns_to_its_newest_if_no_nearby_release_runs(user, own_mirror, publish):
    make_wheel(own_mirror.pypi, "app", "1", ["ops"])
    for version in range(1, 9):
        publish("ops", str(version), 90)
    assert versions(user.json("install", "app", *V100))["ops"] == "8"
    assert fetched(own_mirror, "ops") == ["5", "6", "7", "8"]


def test_sync_reads_the_binaries_too(user, publish):
    publish("ops", "1", 90)
    user("install", "ops", *H100)
    for prefix in (".venv", "other"):
        assert user.cause("sync", "--prefix", prefix, *V100, status=1)["code"] == "arch-unsupported"
    assert not (user.cwd / "other").exists()


def test_nothing_is_judged_or_supplied_for_no_gpu(user, publish):
    publish("ops", "1", 90, needs=["libcusparse.so.11"])
    result = user.json("install", "ops", "--cpu")
    assert versions(result) == {"ops": "1"} and not result["warnings"]


def test_undeclared_libraries_are_supplied_found_and_kept(user, new_user, own_mirror, publish):
    publish_libraries(own_mirror.pypi)
    publish("ops", "1", 70, needs=["libcusparse.so.11", "libcurand.so.10"])
    make_wheel(own_mirror.pypi, "six", "1")
    supplied = {"nvidia-cusparse-cu11": "11.0", "nvidia-curand-cu11": "11.0"}
    assert versions(user.json("install", "ops", *V100)) == {"ops": "1", **supplied}
    loaded = "print(sum('/nvidia/' in line for line in open('/proc/self/maps')) > 0)"
    assert (user.python(loaded), user.python(f"import ops; {loaded}")) == ("False", "True")
    assert user.json("why", "nvidia-cusparse-cu11")["needed_by"] == ["ops 1"]
    assert not user.json("install", *V100)["changed"] and not user.json("sync", *V100)["changed"]

    colleague = new_user(own_mirror, ENVD_CONDA_CHANNEL="none")
    shutil.copy(user.cwd / "envd.lock", colleague.cwd)
    colleague("sync", *V100)
    assert colleague.python(f"import ops; {loaded}") == "True"

    user.close()
    shutil.rmtree(user.home / "envd")
    assert versions(user.json("install", "six", *V100)) == {"ops": "1", "six": "1", **supplied}
    assert user.python(f"import ops; {loaded}") == "True"
    assert versions(user.json("remove", "ops", *V100)) == {"six": "1"}
    assert not list(user.cwd.glob(".venv/lib/*/site-packages/*envd[-_]libraries*"))


def test_an_extension_gets_only_what_its_torch_does_not_bring(user, own_mirror, tmp_path, publish):
    publish_libraries(own_mirror.pypi)
    files = {
        "torch/__init__.py": "",
        "torch/lib/libtorch_cuda.so": gpu_library(tmp_path, 70),
        "torch/lib/libcublas.so.11": stub("libcublas.so.11"),
    }
    make_wheel(own_mirror.pypi, "torch", "2.0.1", ["nvidia-cuda-runtime-cu11"], tag=COMPILED, files=files)
    make_wheel(own_mirror.pypi, "setuptools", "60")
    needs = ["libtorch_cuda.so", "libcudart.so.11.0", "libcublas.so.11", "libcusparse.so.11"]
    publish("ops", "1", 70, needs=needs, requires=["torch"])
    result = user.json("install", "ops", *V100)
    assert {name for name in versions(result) if name.startswith("nvidia")} == {
        "nvidia-cuda-runtime-cu11",
        "nvidia-cusparse-cu11",
    }
    (table,) = user.cwd.glob(".venv/lib/*/site-packages/_envd_libraries/libraries.txt")
    assert table.read_text().split()[1:] == ["ops", "libcusparse.so.11"]


def test_a_library_for_each_cuda_is_no_need_of_them_all(user, own_mirror, tmp_path):
    publish_libraries(own_mirror.pypi)
    files = {f"ops/lib{n}.so": kernels(tmp_path, 70, needs=[f"libcublas.so.{n}"]) for n in (11, 12, 13)}
    make_wheel(own_mirror.pypi, "ops", "1", tag=COMPILED, files=files)
    assert versions(user.json("install", "ops", *V100)) == {"ops": "1"}


def test_a_library_that_no_source_has_stops_only_what_was_asked_for(user, own_mirror, publish):
    publish("ops", "1", 70, needs=["libcusparse.so.11"])
    make_wheel(own_mirror.pypi, "app", "1", ["ops"])
    cause = user.cause("install", "ops", *V100, status=1)
    assert cause["code"] == "library-missing" and "it loads libcusparse.so.11" in cause["message"]
    assert len(warned(user.json("install", "app", *V100), "library-missing")) == 1


def test_measure_gives_a_row_that_the_planner_follows(user, own_mirror, publish):
    publish_libraries(own_mirror.pypi)
    publish("ops", "1", 70, needs=["libcublas.so.12"])
    publish("ops", "2", 80, 90, ptx=[90], ptx_language=(8, 7), needs=["libcublas.so.12"])
    document = user("matrix", "measure", next(own_mirror.pypi.glob("ops-2-*"))).stdout
    (row,) = json.loads(document)["tables"]["gpu_wheels"]
    found = [row[field] for field in ("cuda", "cubins", "ptx", "libraries")]
    assert found == ["12.8", ["8.0", "9.0"], ["9.0"], ["libcublas.so.12"]]
    user("matrix", "import", user.write("row.json", document))
    assert versions(user.json("resolve", "ops", *V100)) == {"ops": "1"}
    assert versions(user.json("resolve", "ops", *H100)) == {"ops": "2", "nvidia-cublas-cu12": "12.0"}


@needs_no_driver
def test_a_package_s_check_runs_without_torch_and_undoes_a_failed_install(user, own_mirror, build_dir):
    """The driver is a stand-in, with one H100."""
    drivers = user.home / "drivers"
    drivers.mkdir()
    shutil.copy(build_dir / "tests/libfake_cuda.so", drivers / "libcuda.so.1")
    user.env["LD_LIBRARY_PATH"] = str(drivers)
    text = "import sys, ops\nassert (platform, index, ops.VERSION) == ('gpu', 0, '1'), 'wrong sum'\n"
    tables = {
        "gpu_wheels": [{"pattern": "ops", "cuda": "12"}],
        "gpu_checks": [{"pattern": "ops", "text": text + "assert 'torch' not in sys.modules"}],
    }
    user("matrix", "import", user.write("rows.json", json.dumps({"tables": tables})))
    for version in "12":
        make_wheel(own_mirror.pypi, "ops", version)
    for command in (("install", "ops==1"), ("doctor",)):
        runs = user.json(*command)["runs"]
        assert [(run["step"], run["outcome"]) for run in runs] == [("the check of ops", "passed")]
    cause = user.cause("install", "ops==2", status=1)
    assert cause["code"] == "gpu-run-failed" and "wrong sum" in cause["message"]
    assert user.python("import ops; print(ops.VERSION)") == "1"
