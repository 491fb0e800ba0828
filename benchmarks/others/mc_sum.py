"""A float sum of three draws a round."""

import math
import random


def inputs(scale):
    return int(20_000_000 * scale), 5


def job(n, seed):
    random.seed(seed)
    total = 0.0
    for _ in range(n):  # prange
        x = random.uniform(-1.0, 1.0)
        y = random.random()
        z = random.random()
        total += math.sqrt(x * x + y * y + z * z)
    return total
