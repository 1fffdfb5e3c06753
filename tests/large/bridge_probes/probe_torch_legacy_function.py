import gc
import weakref

import torch
from probing import refusal, tensor, with_gradients
from torch.autograd import Function


class Product(Function):
    """As most were written, with no call of the base's __init__."""

    def __init__(self, factor):
        self.factor = factor
        self.seen = []

    def forward(self, a, b):
        self.seen.append((self.needs_input_grad, torch.is_grad_enabled()))
        self.save_for_backward(a, b)
        return a * b * self.factor

    def backward(self, gradient):
        self.seen.append(self.needs_input_grad)
        a, b = self.saved_tensors
        # Not the true gradient, so that it shows who made it.
        return gradient * b + self.factor, gradient * a if self.needs_input_grad[1] else None


class Largest(Function):
    def forward(self, x):
        values, self.places = x.max(1, keepdim=True)
        self.shape = x.shape
        flags = (values > 1).double()
        self.mark_non_differentiable(flags)
        return values, flags, values * 2

    def backward(self, gradient, _, unused):
        return gradient.new_zeros(self.shape).scatter_(1, self.places, gradient + unused)


class Exponential(torch.autograd.function.InplaceFunction):
    def forward(self, x):
        self.mark_dirty(x)
        self.save_for_backward(x.exp_())
        return x

    def backward(self, gradient):
        return gradient * self.saved_tensors[0]


class Static(Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(context, gradient):
        return gradient * context.saved_tensors[0] * context.needs_input_grad[0]


def old_state_on_the_instance():
    a, b, function = tensor(3), tensor(3, seed=1), Product(2)
    both = with_gradients(lambda a, b: Product(3)(Product(2)(a, b), b), a, b)
    return both, with_gradients(lambda a: function(a, b), a), function.seen


def old_several_outputs():
    x = tensor(3, 4).requires_grad_()
    return with_gradients(lambda x: Largest()(x)[0], x), [each.requires_grad for each in Largest()(x)]


def old_in_place():
    x = tensor(3)
    return with_gradients(lambda x: Exponential(inplace=True)(x * 1), x), Exponential(True)(x), x


def old_inference_with_one_instance():
    function = Product(2)
    results = [function(tensor(2, seed=seed), tensor(2)) for seed in (1, 2)]
    return results, results[0].requires_grad


def old_check_of_saved_tensors():
    a = tensor(3).requires_grad_() * 1
    result = Product(1)(a, tensor(3)).sum()
    a.add_(1)
    return refusal(result.backward)


def old_release_of_the_graph():
    gc.disable()
    try:
        kept = tensor(3)
        result, reference = Product(kept)(tensor(3).requires_grad_(), tensor(3)), weakref.ref(kept)
        del kept
        while_in_use = reference() is None
        del result
        return while_in_use, reference() is None
    finally:
        gc.enable()


def unchanged_static_functions():
    return with_gradients(Static.apply, tensor(3)), refusal(Static(), tensor(3))
