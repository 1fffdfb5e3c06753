def old_accumulate():
    from torch._utils import _accumulate

    return list(_accumulate([1, 2, 3])), list(_accumulate([])), list(_accumulate([2, 1, 3], fn=max))
