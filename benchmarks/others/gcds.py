"""Coprime pairs by Euclid's loop."""


def inputs(scale):
    return (int(3500 * scale**0.5),)


def job(n):
    coprime = 0
    for i in range(1, n):  # prange
        for j in range(1, n):
            a = i
            b = j
            while b:
                a, b = b, a % b
            if a == 1:
                coprime += 1
    return coprime
