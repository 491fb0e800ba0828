"""A heavy arm that one round in sixteen takes."""


def inputs(scale):
    return (int(8_000_000 * scale),)


def job(count):
    total = 0
    for i in range(count):
        x = i * 0.5 + 1.0
        if i * 7919 % 1009 < 63:
            for _ in range(20):
                x = 0.5 * (x + i / x)
        total += int(x)
    return total
