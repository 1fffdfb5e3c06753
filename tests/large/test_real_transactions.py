"""Old or new on conda-forge's Python and PyPI's wheels, whose steps are too many to try them all."""

import random

import pytest

from support.fault_injection import SEED, Change, FaultSweep

FIRST = ("install", "requests", "docutils", "setuptools==69.5.1", "--python", "3.9", "--cpu")
CHANGES = {
    "install": Change((), FIRST),
    "upgrade": Change(FIRST, ("install", "setuptools==82.0.1", "jinja2"), "setuptools/version.py"),
    "removal": Change(FIRST, ("remove", "requests"), "requests/api.py"),
}
# What a user's program makes of the new environment.
PROOFS = {
    "install": ("import ssl, requests; print(requests.__version__)", "2.32.5"),
    "upgrade": ("import jinja2, setuptools; print(setuptools.__version__)", "82.0.1"),
    "removal": ("import docutils, importlib.util as u; print(u.find_spec('urllib3'))", "None"),
}
SAMPLE = 8


@pytest.mark.parametrize("fault", ["kill", "fail"])
@pytest.mark.parametrize(
    "change", ["upgrade", *(pytest.param(name, marks=pytest.mark.long) for name in ("install", "removal"))]
)
def test_old_or_new_at_a_sample_of_steps(envd, build_dir, change, fault):
    rng = random.Random(f"{SEED} {change} {fault}")
    sweep = FaultSweep(envd, build_dir / "tests/drive_faults", CHANGES[change], "cold", "none")
    anywhere = rng.sample(range(1, len(sweep.steps) + 1), SAMPLE)
    sweep.check_each(fault, [*anywhere, *sweep.after_renames()], rng)
    code, said = PROOFS[change]
    assert envd.python(code) == said
