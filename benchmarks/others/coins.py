"""Fewest coins: stores that later rounds read."""

import numpy as np


def inputs(scale):
    return np.random.default_rng(3).integers(20, 400, int(10000 * scale)), 40_000


def job(coins, target):
    fewest = np.full(target + 1, 10**9)
    fewest[0] = 0
    for c in range(len(coins)):
        coin = coins[c]
        for t in range(coin, target + 1):
            fewest[t] = min(fewest[t], fewest[t - coin] + 1)
    return fewest
