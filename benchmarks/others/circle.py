"""The area under a quarter circle."""

import math


def inputs(scale):
    return (int(200_000_000 * scale),)


def job(n):
    h = 1.0 / n
    total = 0.0
    for i in range(n):  # prange
        x = (i + 0.5) * h
        total += math.sqrt(1.0 - x * x)
    return total * h
