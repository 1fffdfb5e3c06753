import torch
from probing import tensor, with_gradients


def old_values_and_vectors():
    """The matrices are not symmetric, so it shows which triangle is read."""
    a = tensor(2, 4, 4)
    results = [
        torch.symeig(a, True),
        torch.symeig(a[0], eigenvectors=True, upper=False),
        a.float().symeig(True),
    ]
    return [(each.eigenvalues, each.eigenvectors * each.eigenvectors[..., :1, :].sign()) for each in results]


def old_values_alone():
    out = (torch.empty(0).double(), torch.empty(0).double())
    torch.symeig(tensor(4, 4), out=out)
    return torch.symeig(tensor(4, 4)), out


def old_gradients():
    a = tensor(4, 4) + tensor(4, 4).t()
    return [
        with_gradients(lambda a: torch.symeig(a, True)[0], a),
        with_gradients(lambda a: torch.symeig(a, True)[1] ** 2, a),
    ]
