"""Escape times, counted in the image itself."""

import numpy as np


def inputs(scale):
    return int(1800 * scale**0.5), 300


def job(size, limit):
    image = np.zeros((size, size), dtype=np.int64)
    for r in range(size):  # prange
        for c in range(size):
            x = 3.0 * c / size - 1.5
            y = 2.0 * r / size - 1.0
            for n in range(limit):
                if x * x + y * y > 4.0:
                    break
                x, y = x * x - y * y - 0.8, 2.0 * x * y + 0.156
                image[r, c] += 1
    return image
