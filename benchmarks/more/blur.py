"""A 5 by 5 convolution of a large image."""

import numpy as np


def inputs(scale):
    n = int(2500 * scale**0.5)
    return np.random.default_rng(1).random((n, n)), np.random.default_rng(2).random((5, 5))


def job(img, k):
    h, w = img.shape
    out = np.zeros((h, w))
    for y in range(2, h - 2):  # prange
        for x in range(2, w - 2):
            s = 0.0
            for dy in range(-2, 3):
                for dx in range(-2, 3):
                    s += img[y + dy, x + dx] * k[dy + 2, dx + 2]
            out[y, x] = s
    return out
