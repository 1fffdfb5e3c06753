"""Native programs. They go into a root of their own, since they would change what other tests choose."""

from .from_conda import Conda
from .from_pip import Wheels

NATIVE = (
    Conda("ffmpeg=4.4.2 openmpi=4.1.6 libsndfile python=3.11"),
    Wheels("3.11", "mpi4py==4.1.1 ffmpeg-python==0.2.0 future==1.0.0 pip==25.2"),
    Wheels("3.11", "soundfile==0.10.3.post1 cffi==2.0.0 pycparser==2.23"),
)

SETS = {"native": NATIVE}
