import torch
import torchvision
from probing import absent_from, refusal


def shapes_through(function):
    x = torch.zeros(0, 3, 4, 4, dtype=torch.float64, requires_grad=True)
    result = function(x, [0, 3, 8, 8])
    result.sum().backward()
    return result, x.grad


def old_as_in_detr():
    absent_from(torchvision, "0", "0.5")
    from torchvision.ops import _new_empty_tensor

    return shapes_through(_new_empty_tensor)


def old_output_size():
    # That of 0.5 raises whatever it is given.
    absent_from(torchvision, "0", "0.6")
    from torchvision.ops.misc import _output_size

    x = torch.zeros(0, 3, 5, 7)
    sizes = [_output_size(2, x, *options) for options in (((2, 3), None), (None, 1.5))]
    return sizes, refusal(_output_size, 2, x, None, None), refusal(_output_size, 2, x, (2, 3), 2.0)


def old_as_in_deformable_detr():
    absent_from(torchvision, "0.5", "0.10")
    from torchvision.ops.misc import _NewEmptyTensorOp

    return shapes_through(_NewEmptyTensorOp.apply)
