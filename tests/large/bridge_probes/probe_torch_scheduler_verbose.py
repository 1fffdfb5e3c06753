import torch
from probing import refusal
from torch.optim import lr_scheduler


class Halving(lr_scheduler._LRScheduler):
    def __init__(self, optimizer, last_epoch=-1, verbose=False):
        super().__init__(optimizer, last_epoch, verbose)

    def get_lr(self):
        return [rate / 2**self.last_epoch for rate in self.base_lrs]


def rates(kind, *arguments, **named):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    scheduler, seen = kind(optimizer, *arguments, **named), []
    for _ in range(6):
        optimizer.step()
        scheduler.step(*[1.0] * (kind is lr_scheduler.ReduceLROnPlateau))
        seen.append(optimizer.param_groups[0]["lr"])
    return seen, getattr(scheduler, "verbose", False)


def old_by_name():
    return [
        rates(lr_scheduler.ReduceLROnPlateau, "min", patience=1, verbose=True),
        rates(lr_scheduler.StepLR, 2, verbose=True),
        rates(lr_scheduler.CosineAnnealingLR, T_max=4, verbose=False),
    ]


def old_by_place():
    return rates(Halving, verbose=True), rates(lr_scheduler.ExponentialLR, 0.5, -1, True)


def unchanged_calls():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    state = lr_scheduler.StepLR(optimizer, 2).state_dict()
    return rates(lr_scheduler.StepLR, 2, 0.5, -1), state, refusal(rates, lr_scheduler.StepLR, 2, loud=True)
