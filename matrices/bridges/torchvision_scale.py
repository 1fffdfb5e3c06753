"""Scale and RandomSizedCrop, the first names of Resize and RandomResizedCrop."""

from types import ModuleType
from typing import Any

from torchvision.transforms import RandomResizedCrop, Resize


class Scale(Resize):
    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        # Tensors were not antialiased unless that was asked for.
        if len(arguments) < 4 and "antialias" not in named:
            self.antialias = None


class RandomSizedCrop(RandomResizedCrop):
    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.antialias = None


def restore(module: ModuleType) -> None:
    for transform in (Scale, RandomSizedCrop):
        # Workers of a DataLoader unpickle a transform by this module.
        transform.__module__ = Resize.__module__
        for holder in (module.transforms, module.transforms.transforms):
            setattr(holder, transform.__name__, transform)
        # `import *` gave them too.
        module.transforms.transforms.__all__.append(transform.__name__)
