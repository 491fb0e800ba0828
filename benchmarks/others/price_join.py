"""Items joined to their prices, and summed."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(15_000_000 * scale)
    return (
        r.integers(0, 60_000, n) * 1009,
        r.integers(1, 9, n),
        np.arange(50_000) * 1009,
        r.random(50_000),
    )


def job(items, amounts, ids, prices):
    price = {}
    for i in range(len(ids)):
        price[int(ids[i])] = float(prices[i])
    total = 0.0
    for i in range(len(items)):
        item = int(items[i])
        if item in price:
            total += price[item] * amounts[i]
    return total
