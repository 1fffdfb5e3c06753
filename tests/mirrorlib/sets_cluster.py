"""What a lab of V100s, RTX 5090s and CPUs needs beyond the other sets. It has a root of its own."""

from .from_conda import Conda
from .from_pip import Wheels

SETS = {
    "cluster": (
        Conda("python=3.11"),
        Conda("pytorch=1.13.1=cpu_py39* python=3.9.23"),
        Wheels("3.9", "scipy==1.13.1"),
    )
}
