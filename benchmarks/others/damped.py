"""An integral whose rounds are two calls of libm."""

import math


def inputs(scale):
    return (int(30_000_000 * scale),)


def job(n):
    h = 10.0 / n
    total = 0.0
    for i in range(n):  # prange
        x = (i + 0.5) * h
        total += math.exp(-x) * math.sin(x)
    return total * h
