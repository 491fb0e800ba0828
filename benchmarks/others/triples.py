"""Pythagorean triples by search."""


def inputs(scale):
    return (int(1300 * scale ** (1 / 3)),)


def job(n):
    found = []
    for a in range(1, n):
        for b in range(a, n):
            for c in range(b, n):
                if a * a + b * b == c * c:
                    found.append((a, b, c))
    return found
