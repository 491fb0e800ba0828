"""Three dice: each draw may be rejected, so the stream is serial."""

import random

import numpy as np


def inputs(scale):
    return int(10_000_000 * scale), 5


def job(n, seed):
    random.seed(seed)
    counts = np.zeros(19, dtype=np.int64)
    for _ in range(n):
        counts[random.randint(1, 6) + random.randint(1, 6) + random.randint(1, 6)] += 1
    return counts
