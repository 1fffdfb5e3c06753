import fractions


def old_gcd():
    numbers = (0, 12, -12, 18, -18, 4.5, fractions.Fraction(3, 4))
    return [repr(fractions.gcd(a, b)) for a in numbers for b in numbers]
