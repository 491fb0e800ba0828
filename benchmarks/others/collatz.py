"""Collatz chains: light steps, and lanes that end at very different times."""


def inputs(scale):
    return (int(2_000_000 * scale),)


def job(n):
    total = 0
    for s in range(1, n):  # prange
        x = s
        steps = 0
        while x != 1:
            if x % 2 == 0:
                x //= 2
            else:
                x = 3 * x + 1
            steps += 1
        total += steps
    return total
