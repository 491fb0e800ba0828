"""The longest Collatz chain."""


def inputs(scale):
    return (int(2_000_000 * scale),)


def job(n):
    best = 0
    at = 0
    for s in range(1, n):
        x = s
        steps = 0
        while x != 1:
            x = 3 * x + 1 if x & 1 else x >> 1
            steps += 1
        if steps > best:
            best = steps
            at = s
    return best, at
