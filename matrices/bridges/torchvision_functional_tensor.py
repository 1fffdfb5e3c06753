"""torchvision.transforms.functional_tensor, which became private."""

from types import ModuleType
from typing import List, Optional

from torch import Tensor
from torchvision.transforms import _functional_tensor


def resize(
    img: Tensor, size: List[int], interpolation: str = "bilinear", antialias: Optional[bool] = None
) -> Tensor:
    """The private one has come to antialias by default."""
    return _functional_tensor.resize(img, size, interpolation, antialias)


def restore(module: ModuleType) -> None:
    vars(module).update(item for item in vars(_functional_tensor).items() if not item[0].startswith("__"))
    vars(module)["resize"] = resize
