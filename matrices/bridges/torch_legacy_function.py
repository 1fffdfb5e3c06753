"""Subclasses of autograd.Function with their state on an instance, which are called as F(options)(tensors).

Each call goes through a Function of today's kind, whose context the instance borrows while its methods run.
"""

import contextlib
import inspect
from types import ModuleType
from typing import Any, Iterator, Tuple

from torch.autograd.function import Function, once_differentiable

_refuse = Function.__call__


@contextlib.contextmanager
def _lending(context: Any, instance: Any) -> Iterator[None]:
    """Only for a while: the context holds the instance, and a cycle would keep the graph's memory."""
    outer = vars(instance).get("_context")
    instance._context = context
    try:
        yield
    finally:
        instance._context = outer


class LegacyFunction(Function):
    @staticmethod
    def forward(context: Any, instance: Any, *inputs: Any) -> Any:
        context.instance = instance
        with _lending(context, instance):
            outputs = instance.forward(*inputs)
        # save_for_backward, mark_dirty and mark_non_differentiable have left these on the instance.
        for name in ("to_save", "dirty_tensors", "non_differentiable"):
            if getattr(instance, name) is not None:
                setattr(context, name, getattr(instance, name))
                delattr(instance, name)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(context: Any, *gradients: Any) -> Tuple[Any, ...]:
        with _lending(context, context.instance):
            results = context.instance.backward(*gradients)
        return (None, *results) if isinstance(results, tuple) else (None, results)


def _call(self: Any, *inputs: Any, **named: Any) -> Any:
    if named or isinstance(inspect.getattr_static(self, "forward"), staticmethod):
        return _refuse(self, *inputs, **named)
    return LegacyFunction.apply(self, *inputs)


def _saved_tensors(self: Any) -> Any:
    context = vars(self).get("_context")
    return () if context is None else context.saved_tensors


def _needs_input_grad(self: Any) -> Any:
    context = vars(self).get("_context")
    return None if context is None else context.needs_input_grad[1:]


def restore(module: ModuleType) -> None:
    # Today's contexts are of another class, so none of this reaches them.
    Function.__call__ = _call
    Function.saved_tensors = Function.saved_variables = property(_saved_tensors)
    Function.needs_input_grad = property(_needs_input_grad)
