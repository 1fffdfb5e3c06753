import torch
from probing import refusal, tensor, with_gradients


def old_solve():
    shapes = [((3, 2), (3, 3)), ((2, 3, 1), (3, 3)), ((3, 3), (3, 3, 3)), ((2, 1, 3, 2), (4, 3, 3))]
    pairs = [(tensor(*b), tensor(*a, seed=1)) for b, a in shapes]
    b, a = pairs[0]
    out = (a.new_empty(0), a.new_empty(0))
    torch.solve(b, a, out=out)
    return (
        [torch.solve(*pair) for pair in pairs],
        [with_gradients(lambda b, a: torch.solve(b, a).solution, *pair) for pair in pairs],
        [b.float().solve(a.float()).LU, torch.solve(input=b, A=a)[0], out],
        [refusal(torch.solve, b, a * 0), refusal(torch.solve, b[:, 0], a)],
    )
