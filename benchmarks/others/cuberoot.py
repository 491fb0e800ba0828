"""Newton's cube roots."""


def inputs(scale):
    return (int(3_000_000 * scale),)


def job(n):
    total = 0.0
    for i in range(1, n + 1):  # prange
        x = float(i)
        while abs(x * x * x - i) > 1e-9 * i:
            x -= (x * x * x - i) / (3.0 * x * x)
        total += x
    return total
