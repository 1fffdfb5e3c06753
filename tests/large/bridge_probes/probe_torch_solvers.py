import torch
from probing import absent_from, refusal, tensor, with_gradients


def old_lstsq():
    shapes = [((5, 2), (5, 3)), ((3, 2), (3, 3)), ((3, 2), (3, 5)), ((5,), (5, 3))]
    pairs = [(tensor(*b), tensor(*a, seed=1)) for b, a in shapes]
    b, a = pairs[0]
    out = (a.new_empty(0), a.new_empty(0))
    torch.lstsq(b, a, out=out)
    return (
        [torch.lstsq(*pair) for pair in pairs],
        [b.float().lstsq(a.float()).solution, torch.lstsq(b, a).QR, out],
        [
            torch.lstsq(b, a * 0),
            refusal(torch.lstsq, b, a * torch.arange(3.0).double()),
            refusal(torch.lstsq, b[1:], a),
        ],
    )


def up_to_sign(columns):
    return columns * columns[:1].sign()


def old_eig():
    """The first matrix has conjugate pairs."""
    a = tensor(5, 5)
    results = [torch.eig(matrix, eigenvectors=True) for matrix in (a, a + a.t())]
    # A pair's two columns share their sign, which the product of neighbours shows.
    values, vectors = results[0]
    products = (vectors[:, :-1] * vectors[:, 1:])[:, values[:-1, 1] > 0]
    assert products.numel()
    return [(each.eigenvalues, up_to_sign(each.eigenvectors)) for each in results], products, a.float().eig()


def old_eig_gradient():
    absent_from(torch, "0", "1.5")
    a = tensor(4, 4) * 0.1 + torch.arange(4.0).double().diag()
    return with_gradients(lambda a: torch.eig(a, True)[0][:, 0], a)


def old_matrix_rank():
    low = tensor(5, 2) @ tensor(2, 5, seed=1)
    scales = torch.tensor([100.0, -1.0, 0.01]).diag()
    return [
        torch.matrix_rank(low),
        torch.matrix_rank(scales, 0.5),
        torch.matrix_rank(scales, tol=0.5, symmetric=True),
        torch.matrix_rank(low @ low.t(), symmetric=True),
    ]
