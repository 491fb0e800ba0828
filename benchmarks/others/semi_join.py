"""The rows whose key is in a set."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    return r.integers(0, 5_000_000, int(20_000_000 * scale)), r.integers(0, 5_000_000, 50_000)


def job(keys, wanted):
    s = set()
    for i in range(len(wanted)):
        s.add(int(wanted[i]))
    rows = []
    for i in range(len(keys)):
        if int(keys[i]) in s:
            rows.append(i)
    return rows
