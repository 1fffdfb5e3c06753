"""Two helpers of torchvision.transforms.functional that were private until they lost their underscore."""

from types import ModuleType


def restore(module: ModuleType) -> None:
    vars(module).update(
        _get_image_size=module.get_image_size, _get_image_num_channels=module.get_image_num_channels
    )
