import pickle

import numpy
import torchvision
from PIL import Image
from probing import absent_from, array, tensor
from torchvision import transforms

IMAGE = Image.fromarray((abs(array(12, 16, 3)) * 60).astype("uint8"))


def old_scale():
    scales = [transforms.Scale(6), transforms.Scale((5, 10), Image.BICUBIC)]
    return [numpy.array(pickle.loads(pickle.dumps(scale))(IMAGE)) for scale in scales]


def old_random_sized_crop():
    """Its options leave it one choice, since releases draw their random numbers differently."""
    return numpy.array(transforms.RandomSizedCrop(5, scale=(1, 1), ratio=(4 / 3, 4 / 3))(IMAGE))


def old_on_tensors():
    absent_from(torchvision, "0", "0.8")
    crop = transforms.RandomSizedCrop(5, scale=(1, 1), ratio=(4 / 3, 4 / 3))
    return transforms.Scale(4)(tensor(3, 12, 16)), crop(tensor(3, 12, 16))
