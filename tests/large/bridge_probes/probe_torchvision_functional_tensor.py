import torchvision
from probing import tensor

IMAGE = tensor(3, 8, 10).sigmoid().float()


def old_with_no_import():
    return torchvision.transforms.functional_tensor.hflip(IMAGE)


def old_functions():
    from torchvision.transforms import functional_tensor as f

    return [
        f.rgb_to_grayscale(IMAGE),
        f.resize(IMAGE, [3, 4]),
        f.resize(IMAGE, [3, 4], "bicubic", antialias=True),
        [
            adjust(IMAGE, 0.4)
            for adjust in (f.adjust_brightness, f.adjust_contrast, f.adjust_hue, f.adjust_gamma)
        ],
        [f.crop(IMAGE, 1, 2, 3, 4), f.pad(IMAGE, [1, 2]), f.gaussian_blur(IMAGE, [3, 3], [1.0, 1.0])],
        [warp(IMAGE, [0.8, 0.6, 0.0, -0.6, 0.8, 0.0], "bilinear") for warp in (f.affine, f.rotate)],
        [f._is_tensor_a_torch_image(IMAGE), f._rgb2hsv(IMAGE), f.get_image_size(IMAGE)],
    ]
