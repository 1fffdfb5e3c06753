import pickle

import torch
from probing import tensor


def old_layer():
    from torch.nn.modules.linear import _LinearWithBias

    layer = _LinearWithBias(3, 2).double()
    layer.load_state_dict({"weight": tensor(2, 3), "bias": tensor(2)})
    return pickle.loads(pickle.dumps(layer))(tensor(4, 3)), type(layer), isinstance(layer, torch.nn.Linear)
