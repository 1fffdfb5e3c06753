import torch
from two_ranks import on_two_ranks


def after_a_sync(rank):
    results = []
    for broadcast in (True, False):
        layer = torch.nn.BatchNorm1d(2)
        wrapper = torch.nn.parallel.DistributedDataParallel(layer, broadcast_buffers=broadcast)
        layer.running_mean.fill_(rank + 1)
        layer.weight.data.fill_(rank + 1)
        wrapper._sync_params()
        results.append((layer.running_mean.tolist(), layer.weight.tolist()))
    return results


def old_sync_params():
    return on_two_ranks(after_a_sync)
