"""fractions.gcd. Unlike math.gcd, it takes any numbers, and has the sign of b, or of a if b is 0."""

from types import ModuleType
from typing import Any


def gcd(a: Any, b: Any) -> Any:
    while b:
        a, b = b, a % b
    return a


def restore(module: ModuleType) -> None:
    vars(module).setdefault("gcd", gcd)
