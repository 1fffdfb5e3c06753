"""conda-forge's real ffmpeg, Open MPI and libsndfile, as an unprivileged user."""

import json
import shutil

import pytest

ENVIRONMENT = """\
channels: [defaults]
dependencies:
  - python=3.11
  - ffmpeg=4.4.0=h20bf706_0
  - openmpi
  - pip: [mpi4py]
variables:
  OMPI_MCA_btl: self,vader
  OMPI_MCA_plm_rsh_agent: "false"
  OMPI_MCA_oob_tcp_if_include: lo
"""
SUM_OF_RANKS = "from mpi4py import MPI; print(MPI.COMM_WORLD.allreduce(MPI.COMM_WORLD.rank + 1))"
TONE = ("-v", "error", "-y", "-f", "lavfi", "-i", "sine=duration=2")


def test_an_environment_files_programs_run_and_sync(researcher):
    researcher.write("environment.yml", ENVIRONMENT)
    researcher("install", "--cpu")
    shutil.rmtree(researcher.cwd / ".venv")
    researcher("sync")
    assert researcher("run", "ffmpeg", "-version").stdout.startswith("ffmpeg version 4.4.2")
    researcher("run", "ffmpeg", *TONE, "tone.mp3")
    probe = ("ffprobe", "-v", "error", "-of", "csv=p=0", "-show_entries", "format=duration", "tone.mp3")
    assert float(researcher("run", *probe).stdout) == pytest.approx(2, abs=0.1)
    ranks = researcher("run", "mpiexec", "--oversubscribe", "-n", "2", "python", "-c", SUM_OF_RANKS)
    assert ranks.stdout.replace("\n", "") == "33"


def test_known_needs_are_supplied_where_the_machine_lacks_them(researcher):
    """This machine may have libsndfile, so a further row asks for a version of it that none has."""
    row = {"package": "soundfile", "library": "libsndfile.so.99", "suppliers": ["libsndfile"]}
    rows = researcher.write("rows.json", json.dumps({"tables": {"native_needs": [row]}}))
    researcher("matrix", "import", rows)
    prefix = ("--prefix", "needs")
    result = researcher.json("install", "--cpu", *prefix, "ffmpeg-python", "soundfile", "mpi4py")
    names = {package["name"] for package in result["packages"]}
    for name, program in [("ffmpeg", "ffmpeg"), ("openmpi", "mpiexec")]:
        assert (name in names) == (not shutil.which(program, path=researcher.env["PATH"]))
    code = """import ffmpeg, soundfile, sys
from mpi4py import MPI
ffmpeg.input("sine=duration=2", f="lavfi").output("tone.flac").run(quiet=True)
print(soundfile.info("tone.flac").duration, sys.prefix + "/lib/libsndfile" in open("/proc/self/maps").read())
print(MPI.Get_version()[0] >= 3)"""
    done = researcher("run", *prefix, "env", "MPI4PY_RC_INITIALIZE=0", "python", "-c", code)
    assert done.stdout.split() == ["2.0", "True", "True"]
