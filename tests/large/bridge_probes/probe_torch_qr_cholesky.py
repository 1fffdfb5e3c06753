import torch
from probing import refusal, tensor, with_gradients


def old_qr():
    tall = tensor(2, 5, 3)
    return [
        [torch.qr(tall), torch.qr(tall, some=False), torch.qr(tensor(3, 5)), tall.float().qr().R],
        with_gradients(lambda a: torch.qr(a).Q, tall),
    ]


def old_cholesky():
    a = tensor(2, 4, 4) @ tensor(2, 4, 4).transpose(1, 2) + torch.eye(4).double()
    return [
        [
            torch.cholesky(a),
            torch.cholesky(a.triu(), upper=True),
            torch.cholesky(a.tril()),
            a.float().cholesky(),
        ],
        with_gradients(torch.cholesky, a),
        with_gradients(lambda a: a.cholesky(True), a),
        refusal(torch.cholesky, -a),
    ]
