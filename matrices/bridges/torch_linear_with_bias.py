"""torch.nn.modules.linear._LinearWithBias, which copies of MultiheadAttention import."""

from types import ModuleType

from torch.nn import Linear


class _LinearWithBias(Linear):
    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(in_features, out_features, bias=True)


# Pickles of whole models name the class by this module.
_LinearWithBias.__module__ = Linear.__module__


def restore(module: ModuleType) -> None:
    module.nn.modules.linear._LinearWithBias = _LinearWithBias
