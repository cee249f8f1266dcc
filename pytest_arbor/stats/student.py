"""Student's t distribution. SciPy has it, but takes longer to import than a verdict may."""

import math
from functools import cache


def central_probability(t: float, degrees: int) -> float:
    """P(|T| <= t), from the finite series that whole degrees of freedom allow."""
    angle = math.atan(t / math.sqrt(degrees))
    sine, cosine = math.sin(angle), math.cos(angle)
    odd = degrees % 2
    term, total = (cosine if odd else 1.0), 0.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + sine * total) if odd else sine * total


@cache
def critical_value(alpha: float, degrees: int) -> float:
    """The t that |T| exceeds with probability `alpha`."""
    low, high = 0.0, math.pi / 2
    for _ in range(52):
        middle = (low + high) / 2
        if 1 - central_probability(math.tan(middle), degrees) > alpha:
            low = middle
        else:
            high = middle
    return math.tan(high)
