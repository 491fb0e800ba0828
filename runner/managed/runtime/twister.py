"""The Mersenne Twister of `random`, over a list of its 624 words and the position in them."""

from runner.managed.runtime.layout import List, tag, untag
from runner.managed.runtime.subset import Words, leading_zeros, rare

SIZE, LAG = 624, 397


@rare
def twist(words: Words) -> None:
    for at in range(SIZE):
        following = untag(words[at + 1 if at + 1 < SIZE else 0])
        mixed = untag(words[at]) & 0x80000000 | following & 0x7FFFFFFF
        lagged = untag(words[at + LAG if at + LAG < SIZE else at + LAG - SIZE])
        words[at] = tag(lagged ^ mixed >> 1 ^ -(mixed & 1) & 0x9908B0DF)


def random_word(generator: List) -> int:
    words = generator.items
    at = untag(words[SIZE])
    if at >= SIZE:
        twist(words)
        at = 0
    words[SIZE], word = tag(at + 1), untag(words[at])
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18


def random_float(generator: List) -> float:
    high = random_word(generator) >> 5
    return float(high << 26 | random_word(generator) >> 6) * 2.0**-53


def random_below(generator: List, limit: int) -> int:
    """For a positive limit."""
    spare = leading_zeros(limit)
    while True:
        drawn = random_word(generator)
        if spare >= 32:
            drawn >>= spare - 32
        else:
            drawn |= random_word(generator) >> spare << 32
        if drawn < limit:
            return drawn
