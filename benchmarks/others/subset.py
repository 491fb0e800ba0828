"""The ways to reach each sum."""

import numpy as np


def inputs(scale):
    return np.random.default_rng(3).integers(1, 200, int(8000 * scale)), 40_000


def job(coins, target):
    ways = np.zeros(target + 1, dtype=np.int64)
    ways[0] = 1
    for c in range(len(coins)):
        coin = coins[c]
        for t in range(target, coin - 1, -1):
            ways[t] = (ways[t] + ways[t - coin]) % 1_000_000_007
    return ways
