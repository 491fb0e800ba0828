"""Products of rows with rows: lanes across the rows would gather every cell."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(3).random((int(900 * scale**0.5), 500)),)


def job(a):
    total = 0.0
    for i in range(len(a)):
        for j in range(len(a)):
            product = 0.0
            for k in range(a.shape[1]):
                product += a[i, k] * a[j, k]
            total += product
    return total
