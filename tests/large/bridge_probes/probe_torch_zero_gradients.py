from probing import tensor


def old_zero_gradients():
    from torch.autograd.gradcheck import zero_gradients

    a, b, unused = (tensor(2).requires_grad_() for _ in range(3))
    (a * b).sum().backward(create_graph=True)
    return zero_gradients([a, (b, unused, None)]), a.grad, b.grad, b.grad.requires_grad, unused.grad
