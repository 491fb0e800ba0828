"""The sieve of Eratosthenes."""

import numpy as np


def inputs(scale):
    return (int(60_000_000 * scale),)


def job(n):
    prime = np.ones(n + 1, dtype=np.bool_)
    count = 0
    for p in range(2, n + 1):
        if prime[p]:
            count += 1
            for m in range(p * p, n + 1, p):
                prime[m] = False
    return count
