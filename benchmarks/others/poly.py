"""The integral of a polynomial."""


def inputs(scale):
    return (int(300_000_000 * scale),)


def job(n):
    h = 2.0 / n
    total = 0.0
    for i in range(n):  # prange
        x = i * h
        total += ((0.3 * x - 1.1) * x + 2.0) * x + 0.25
    return total * h
