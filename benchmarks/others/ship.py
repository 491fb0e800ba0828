"""Escape times of the burning ship, stored as an image."""

import numpy as np


def inputs(scale):
    return int(1500 * scale**0.5), 200


def job(size, limit):
    image = np.zeros((size, size), dtype=np.int32)
    for r in range(size):  # prange
        for c in range(size):
            x = y = 0.0
            n = 0
            while n < limit and x * x + y * y < 4.0:
                x, y = x * x - y * y + 3.0 * c / size - 2.0, 2.0 * abs(x * y) + 2.4 * r / size - 1.6
                n += 1
            image[r, c] = n
    return image
