"""Research packages that tests install as projects, with their dependencies then and now."""

from dataclasses import dataclass

from .from_pip import Closure, Sdists
from .sets import WHEELS

FOLDER = "research"


@dataclass(frozen=True)
class Apart:
    """A part that is kept in a folder of its own, where its many versions change no other test's choice."""

    part: object

    def fetch(self, root, scratch):
        return self.part.fetch(root / FOLDER, scratch)


def _as_of(date, requirements):
    # Whatever the date, torch and torchvision are those of the wheels set.
    return Apart(Closure("3.9", f"{requirements} setuptools wheel", date, without="torch torchvision"))


SEGMENTATION = "pretrainedmodels==0.7.4 efficientnet-pytorch==0.6.3 timm==0.4.12"
TORCH_NEEDS = "numpy pillow requests typing-extensions"

RESEARCH = (
    *WHEELS,
    Apart(Sdists("torchsummary==1.5.1")),
    _as_of("2018-09-26", "numpy"),
    Apart(Sdists("pymcubes==0.1.2")),
    _as_of("2020-09-05", "cython numpy scipy pycollada"),
    Apart(Sdists("torchdiffeq==0.2.2")),
    _as_of("2021-06-02", "numpy scipy"),
    Apart(Sdists("segmentation-models-pytorch==0.2.1")),
    _as_of("2021-11-18", f"{SEGMENTATION} numpy tqdm"),
    Apart(Sdists("pytorch-fid==0.3.0")),
    _as_of("2023-01-05", "numpy pillow scipy tqdm"),
    Apart(Sdists("zuko==1.2.0")),
    _as_of("2024-06-20", "numpy typing-extensions"),
    # The day of torch 1.13.1.
    _as_of("2022-12-15", TORCH_NEEDS),
    # The newest. The date is fixed, so that a release tomorrow changes no test.
    _as_of("2026-12-30", f"{SEGMENTATION} {TORCH_NEEDS} cython pycollada scipy tqdm"),
)

SETS = {"research": RESEARCH}
