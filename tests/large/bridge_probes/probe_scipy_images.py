import numpy
import scipy.misc
import scipy.ndimage
from PIL import Image
from probing import array, refusal

BYTES = (abs(array(9, 12, 3)) * 60).astype("uint8")
ARRAYS = [
    BYTES,
    BYTES[..., 0],
    BYTES.astype("int32") * 3,
    array(9, 12),
    array(3, 9, 12).astype("float32"),
    array(9, 12, 4),
    numpy.ones((5, 6)),
]


def old_bytescale():
    scale = scipy.misc.bytescale
    options = [{}, {"cmin": 0, "cmax": 1}, {"high": 200, "low": 100}]
    return [scale(each, **named) for each in ARRAYS for named in options], refusal(scale, array(2), high=256)


def old_toimage():
    palette = (abs(array(256, 3)) * 60).astype("uint8")
    options = [{"mode": "F"}, {"mode": "P"}, {"mode": "I"}, {"pal": palette}, {"cmin": -1.0, "cmax": 1.0}]
    images = [scipy.misc.toimage(each) for each in ARRAYS]
    images += [scipy.misc.toimage(array(9, 12), **named) for named in options]
    images += [scipy.misc.toimage(array(3, 5, 4), channel_axis=2), scipy.misc.toimage(array(5, 3, 6))]
    refusals = [refusal(scipy.misc.toimage, each) for each in (array(5), array(5, 5, 5), array(2, 2) * 1j)]
    return [(image.mode, scipy.misc.fromimage(image)) for image in images], refusals


def old_imresize():
    resize = scipy.misc.imresize
    return (
        [resize(each, size) for each in ARRAYS for size in ((5, 7), [14, 20, 3], 50, 1.5)],
        [resize(BYTES, (5, 7), interp) for interp in ("nearest", "lanczos", "bicubic", "cubic")],
        resize(array(9, 12), (4, 5), mode="F"),
    )


def old_imrotate():
    return [
        scipy.misc.imrotate(each, 30, interp) for each in ARRAYS[:4] for interp in ("nearest", "bilinear")
    ]


def old_files():
    results = []
    for each in (BYTES, array(9, 12), array(3, 12, 4)):
        scipy.misc.imsave("a.png", each)
        options = [{}, {"flatten": True}, {"mode": "L"}, {"mode": "RGB"}]
        results += [scipy.misc.imread("a.png", **named) for named in options]
    for mode in ("1", "P"):
        Image.fromarray(BYTES).convert(mode).save("a.png")
        results.append(scipy.ndimage.imread("a.png"))
    return results
