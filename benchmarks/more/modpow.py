"""Fermat's test, by squaring."""


def inputs(scale):
    return (int(3_000_000 * scale),)


def job(n):
    count = 0
    for m in range(3, n):  # prange
        result = 1
        base = 2
        e = m - 1
        while e > 0:
            if e & 1:
                result = result * base % m
            base = base * base % m
            e >>= 1
        if result == 1:
            count += 1
    return count
