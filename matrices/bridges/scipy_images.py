"""The image functions of scipy.misc, over Pillow. They stretch all but bytes to the range 0 to 255."""

import numbers
from types import ModuleType
from typing import Any, Optional

import numpy
from PIL import Image

FILTERS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}
CHANNELS = {"RGB": 3, "YCbCr": 3, "RGBA": 4, "CMYK": 4}


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: float = 255, low: float = 0) -> Any:
    if data.dtype == numpy.uint8:
        return data
    if not 0 <= low <= high <= 255:
        raise ValueError("`low` and `high` should be in order, and from 0 to 255.")
    cmin = data.min() if cmin is None else cmin
    # A Python float leaves the array's precision as it is, under the promotion rules of numpy 1 and 2 alike.
    span = float((data.max() if cmax is None else cmax) - cmin)
    if span < 0:
        raise ValueError("`cmax` should be larger than `cmin`.")
    scaled = (data - cmin) * ((high - low) / (span or 1)) + low
    return (scaled.clip(low, high) + 0.5).astype(numpy.uint8)


def _image(mode: str, pixels: Any) -> Any:
    return Image.frombytes(mode, (pixels.shape[1], pixels.shape[0]), pixels.tobytes())


def _one_channel(
    data: Any, high: float, low: float, cmin: Any, cmax: Any, pal: Any, mode: Optional[str]
) -> Any:
    if mode == "F":
        return _image(mode, data.astype(numpy.float32))
    if mode == "I":
        cmin = data.min() if cmin is None else cmin
        span = (data.max() if cmax is None else cmax) - cmin
        return _image(mode, ((data * 1.0 - cmin) * (high - low) / span + low).astype(numpy.uint32))
    if mode not in (None, "L", "P"):
        raise ValueError(f"Mode {mode} is not supported for an array of two dimensions.")
    image = _image("L", bytescale(data, cmin, cmax, high, low))
    if pal is None and mode == "P":
        pal = numpy.arange(256).repeat(3)
    if pal is not None:
        image.putpalette(numpy.asarray(pal, numpy.uint8).tobytes())
    return image


def toimage(
    arr: Any,
    high: float = 255,
    low: float = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: Optional[str] = None,
    channel_axis: Optional[int] = None,
) -> Any:
    data = numpy.asarray(arr)
    if numpy.iscomplexobj(data):
        raise ValueError("Cannot convert a complex-valued array.")
    if data.ndim == 2:
        return _one_channel(data, high, low, cmin, cmax, pal, mode)
    if data.ndim != 3 or not {3, 4} & set(data.shape):
        raise ValueError("'arr' does not have a suitable array shape for any mode.")
    if channel_axis is None:
        channel_axis = data.shape.index(3 if 3 in data.shape else 4)
    channels = data.shape[channel_axis]
    mode = mode or ("RGB" if channels == 3 else "RGBA")
    if CHANNELS.get(mode) != channels:
        raise ValueError(f"Mode {mode} does not suit {channels} channels.")
    return _image(mode, numpy.moveaxis(bytescale(data, cmin, cmax, high, low), channel_axis, -1))


def fromimage(im: Any, flatten: bool = False, mode: Optional[str] = None) -> Any:
    if not isinstance(im, Image.Image):
        raise TypeError("Input is not a PIL image.")
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    if mode not in (None, im.mode):
        im = im.convert(mode)
    if flatten or im.mode == "1":
        im = im.convert("F" if flatten else "L")
    return numpy.array(im)


def imread(name: Any, flatten: bool = False, mode: Optional[str] = None) -> Any:
    with Image.open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: Any, arr: Any, format: Optional[str] = None) -> None:
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: Optional[str] = None) -> Any:
    """`size` is a percentage, a fraction, or a height and a width."""
    image = toimage(arr, mode=mode)
    if isinstance(size, numbers.Real):
        factor = int(size) / 100 if isinstance(size, numbers.Integral) else float(size)
        size = (int(image.height * factor), int(image.width * factor))
    return fromimage(image.resize((size[1], size[0]), FILTERS[interp]))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> Any:
    return fromimage(toimage(arr).rotate(angle, FILTERS[interp]))


def ndimage_imread(fname: Any, flatten: bool = False, mode: Optional[str] = None) -> Any:
    return imread(fname, flatten, mode)


def restore(module: ModuleType) -> None:
    if module.__name__ == "scipy.ndimage":
        vars(module).setdefault("imread", ndimage_imread)
        return
    for function in (bytescale, toimage, fromimage, imread, imsave, imresize, imrotate):
        vars(module).setdefault(function.__name__, function)
