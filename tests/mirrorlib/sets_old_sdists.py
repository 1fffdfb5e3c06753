"""Old sdists, with the build tools of their own days, of each Python's, and of today."""

from .from_conda import Conda
from .from_pip import Closure, Sdists, Wheels
from .sets import PYTHON_39
from .sets_research import Apart

FOLDER = "old-sdists"
TOOLS = "setuptools wheel packaging pip cython"


class OldApart(Apart):
    """In a folder that the research packages do not share."""

    def fetch(self, root, scratch):
        return self.part.fetch(root / FOLDER, scratch)


PARTS = (
    Sdists("gym==0.21.0 pyyaml==5.4.1 pycocotools==2.0.0 chumpy==0.70"),
    # The days of those four, and that of Python 3.11.
    Wheels("3.11", "setuptools==40.8.0 wheel==0.29.0"),
    Wheels("3.11", "setuptools==49.6.0 wheel==0.35.1 pip==20.2.2"),
    Wheels("3.11", "setuptools==51.3.3 wheel==0.36.2 cython==0.29.21"),
    Wheels("3.11", "setuptools==58.2.0 wheel==0.37.0"),
    Wheels("3.11", "setuptools==65.5.0 wheel==0.37.1 cython==0.29.32 pip==22.3 packaging==21.3"),
    Closure("3.11", "numpy scipy matplotlib cloudpickle six", "2022-11-30"),
    # The newest. The date is fixed, so that a release tomorrow changes no test.
    Closure("3.11", f"{TOOLS} numpy scipy matplotlib cloudpickle six", "2026-12-30"),
    # What an older Python has wheels of. Its setuptools is among the above.
    Closure("3.9", "numpy scipy six", "2022-11-30"),
    PYTHON_39,
    # Libraries for sources that include their headers, and a compiler that has none of them.
    Conda("yaml libjpeg-turbo libpng openblas"),
    Conda("gxx_impl_linux-64=11 sysroot_linux-64=2.17 libxcrypt"),
)

SETS = {"old-sdists": tuple(map(OldApart, PARTS))}
