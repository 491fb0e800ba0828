"""A recursive helper that passes a function and a tolerance along unchanged."""


def inputs(scale):
    return (int(200_000 * scale),)


def bisect(f, goal, low, high, tolerance):
    middle = (low + high) / 2
    if high - low < tolerance:
        return middle
    if f(middle) < goal:
        return bisect(f, goal, middle, high, tolerance)
    return bisect(f, goal, low, middle, tolerance)


def job(count):
    total = 0.0
    for goal in range(count):
        total += bisect(lambda x: x * x * x + x, goal, 0.0, 100.0, 1e-9)
    return total
