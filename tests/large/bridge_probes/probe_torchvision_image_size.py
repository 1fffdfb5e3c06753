import torch
from PIL import Image

IMAGES = (Image.new("RGB", (5, 3)), Image.new("L", (2, 7)), torch.zeros(3, 4, 6), torch.zeros(2, 1, 8, 5))


def old_size():
    from torchvision.transforms.functional import _get_image_size

    return [list(_get_image_size(image)) for image in IMAGES]


def old_channels():
    from torchvision.transforms.functional import _get_image_num_channels

    return [_get_image_num_channels(image) for image in IMAGES]
