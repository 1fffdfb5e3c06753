"""What the benchmarks share: contestants take turns within one run, and medians are compared."""

import os
import statistics
import subprocess
import tempfile
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size of the largest process


def seconds(*command, **options):
    """How long a command takes. It must succeed, unless `check=False`."""
    options = {"check": True, "stdout": subprocess.DEVNULL, **options}
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], **options)
    return time.perf_counter() - start


def run(*command, **options):
    """What a command costs. Only processes that it waits for count, so envd needs --no-daemon for memory.

    GNU time starts it, since a child of Python's would begin with Python's own peak.
    """
    with tempfile.NamedTemporaryFile("r") as peak:
        taken = seconds("/usr/bin/time", "-f", "%M", "-o", peak.name, *command, **options)
        return Cost(taken, int(peak.read().split()[-1]) * 1024 / 1e6)


def alternate(contestants, rounds, warm_up=1):
    """Call each of {name: measure} once a round, and return {name: [figures]}.

    The order turns round each time, so that a change in the machine's load falls on all alike.
    """
    figures = {name: [] for name in contestants}
    for turn in range(-warm_up, rounds):
        for name in reversed(contestants) if turn % 2 else contestants:
            figure = contestants[name]()
            if turn >= 0:
                figures[name].append(figure)
    return figures


def print_medians(title, unit, figures):
    medians = {name: statistics.median(values) for name, values in figures.items()}
    print(title)
    for name, values in figures.items():
        spread = f"{min(values):.5g} to {max(values):.5g}, {len(values)} runs"
        print(f"  {name:<14}{medians[name]:>10.5g} {unit}  ({spread})", flush=True)
    return medians


def at_most(what, figure, goal):
    """Print a figure beside its goal, and return whether it is met. None is no goal."""
    if goal is None:
        print(f"  {what}: {figure:.3g}", flush=True)
        return True
    print(
        f"  {what}: {figure:.3g}  (goal: at most {goal}; {'met' if figure <= goal else 'MISSED'})", flush=True
    )
    return figure <= goal


def hold(title, figures, goal):
    """Hold the first contestant's time to a share of the second's. A figure is seconds, or a Cost.

    Further contestants are printed for comparison. Returns whether the goal is met.
    """
    times = {name: [getattr(f, "seconds", f) for f in values] for name, values in figures.items()}
    medians = print_medians(title, "s", times)
    for name, values in figures.items():
        if isinstance(values[0], Cost):
            print(f"  {name:<14}{max(cost.megabytes for cost in values):>10.0f} MB at its peak")
    ours, peer, *_ = medians
    return at_most(f"{ours} / {peer}", medians[ours] / medians[peer], goal)


def compare(title, unit, figures, goal=None, higher_is_better=False):
    """Print each median, and how many times better the first is than each other one.

    Returns whether all those ratios reach the goal.
    """
    medians = print_medians(title, unit, figures)
    ours, *peers = medians
    ratios = [medians[ours] / medians[p] if higher_is_better else medians[p] / medians[ours] for p in peers]
    for peer, ratio in zip(peers, ratios, strict=True):
        verdict = "" if goal is None else f"  (goal: at least {goal}; {'met' if ratio >= goal else 'MISSED'})"
        print(f"  {ours} is {ratio:.2f} times as fast as {peer}{verdict}")
    return goal is None or all(ratio >= goal for ratio in ratios)


def describe_machine():
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
