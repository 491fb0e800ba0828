"""Primes by trial division."""


def inputs(scale):
    return (int(3_000_000 * scale),)


def job(n):
    count = 0
    for k in range(2, n):  # prange
        d = 2
        prime = True
        while d * d <= k:
            if k % d == 0:
                prime = False
                break
            d += 1
        if prime:
            count += 1
    return count
