"""The length of a damped wave: a float sum, which comes out the same to its last bit."""

import math

STEPS = 10_000_000
END = 20.0


def slope(x):
    return math.exp(-x / 5.0) * (3.0 * math.cos(3.0 * x) - math.sin(3.0 * x) / 5.0)


width = END / STEPS
length = 0.0
for step in range(STEPS):
    rise = slope((step + 0.5) * width)
    length += math.sqrt(1.0 + rise * rise) * width
print("length:", length)
