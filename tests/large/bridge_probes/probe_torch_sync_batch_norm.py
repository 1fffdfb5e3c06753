import torch
from probing import refusal


def old_specify():
    layer = torch.nn.SyncBatchNorm(3)
    layer._specify_ddp_gpu_num(1)
    return layer.ddp_gpu_size, refusal(layer._specify_ddp_gpu_num, 2), list(layer.state_dict())
