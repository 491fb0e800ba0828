"""Random walks: the draws are made in an inner loop."""

import random


def inputs(scale):
    return int(400_000 * scale), 7


def job(n, seed):
    random.seed(seed)
    far = 0
    for _ in range(n):  # prange
        x = 0.0
        for _step in range(100):
            x += random.random() - 0.5
        if abs(x) > 3.0:
            far += 1
    return far
