"""Real extensions, as source. They are built against the torch of the flagship, wheels and current sets."""

from .from_conda import Conda
from .from_pip import Sdists, Wheels

# For the quick suite's projects, which have no torch.
BUILDERS = (Wheels("3.11", "cython==3.3.2 cmake==4.1.2"),)

EXTENSIONS = (
    Sdists("dcnv2==0.4"),
    Sdists("warp-rnnt==0.4.0"),
    Wheels("3.9", "pybind11==2.13.6"),
    Sdists("inplace-abn==1.1.0 mmcv-full==1.2.2 torch-encoding==1.2.1 torch-spline-conv==1.2.2"),
    Sdists("spatial-correlation-sampler==0.5.0"),
    # For inplace-abn.
    Wheels("3.9", "setuptools-scm==8.3.1 importlib-metadata==8.7.0 tomli==2.2.1 zipp==3.23.0"),
    # For mmcv-full.
    Wheels(
        "3.9",
        """addict==2.4.0 opencv-python==4.4.0.46 platformdirs==4.4.0 pytest-runner==6.0.1 pyyaml==6.0.3
        yapf==0.43.0""",
    ),
    # Its setup.py imports Cython and numpy, and declares neither.
    Sdists("pycocotools==2.0.0"),
    Wheels("3.9", "cython==3.1.4"),
    # For torch-encoding.
    Wheels("3.9", "nose==1.3.7 portalocker==3.2.0 scipy==1.13.1 tqdm==4.54.1"),
)

# For the builds of the catalogue's recipes that CI has no time for.
RECIPES = (
    Sdists("torch-scatter==2.1.2 causal-conv1d==1.7.0 dcnv4==1.0.0.post2 minkowskiengine==0.5.4"),
    Conda("openblas"),
    Wheels(
        "3.9",
        """spconv-cu117==2.3.6 ccimport==0.4.4 cumm-cu117==0.4.11 fire==0.7.1 lark==1.3.1 pccm==0.4.16
        termcolor==3.1.0""",
    ),
)

SETS = {"extensions": EXTENSIONS, "recipes": RECIPES}
