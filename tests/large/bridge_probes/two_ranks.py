"""A process group of two on the CPU."""

import multiprocessing
import os

import torch.distributed


def _as_rank(function, rank):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", f"file://{os.getcwd()}/store", world_size=2, rank=rank)
    try:
        return function(rank)
    finally:
        torch.distributed.barrier()


def on_two_ranks(function):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.starmap_async(_as_rank, [(function, 0), (function, 1)], chunksize=1).get(120)
