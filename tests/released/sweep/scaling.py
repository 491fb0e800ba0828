"""A module beside the sweep's script."""


def scale(rate, n):
    return rate * n
