"""Keys from a xorshift recurrence, joined and summed."""

import numpy as np


def inputs(scale):
    return int(20_000_000 * scale), 50_000


def job(n, m):
    price = {}
    for p in range(m):
        price[p * 13 + 5] = 1.0 + p % 97 * 0.25
    takings = np.zeros(24)
    s = 88172645
    for _ in range(n):
        s ^= (s << 13) & 0xFFFFFFFF
        s ^= s >> 17
        s ^= (s << 5) & 0xFFFFFFFF
        k = s % 700_000
        if k in price:
            takings[s % 24] += price[k]
    return takings
