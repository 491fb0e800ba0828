"""Leibniz's series."""


def inputs(scale):
    return (int(300_000_000 * scale),)


def job(n):
    total = 0.0
    for k in range(n):  # prange
        sign = 1.0 if k % 2 == 0 else -1.0
        total += sign / (2 * k + 1)
    return total
