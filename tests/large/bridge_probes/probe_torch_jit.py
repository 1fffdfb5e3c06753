import torch
from probing import tensor


def swish(x):
    return x * torch.sigmoid(x)


def old_script_and_trace():
    x = tensor(3)
    return torch.jit.script(swish)(x), torch.jit.trace(swish, x)(x)


def old_script_method_and_files():
    class Doubling(torch.jit.ScriptModule):
        @torch.jit.script_method
        def forward(self, x):
            return swish(x) * 2

    torch.jit.save(Doubling(), "model.pt")
    return torch.jit.load("model.pt")(tensor(3))
