"""Products past 64 bits that a mask brings back."""

MASK = 2**64 - 1


def inputs(scale):
    return (int(2_000_000 * scale),)


def job(count):
    hits = 0
    for i in range(count):
        z = i * 0x9E3779B97F4A7C15 & MASK
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
        hits += z >> 60 == 3
    return hits
