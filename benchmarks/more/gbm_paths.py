"""Price paths, with Box and Muller's normal numbers."""

import math
import random


def inputs(scale):
    return int(60_000 * scale), 7


def job(n, seed):
    random.seed(seed)
    total = 0.0
    for _ in range(n):  # prange
        s = 100.0
        for _t in range(250):
            u = random.random()
            v = random.random()
            z = math.sqrt(-2.0 * math.log(1.0 - u)) * math.cos(6.283185307179586 * v)
            s *= math.exp(0.0001 + 0.012 * z)
        total += max(s - 100.0, 0.0)
    return total / n
