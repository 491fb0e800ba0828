"""The Mersenne Twister of `random`, over a list of its 624 words and the position in them."""

from runner.managed.runtime.control import halt_over
from runner.managed.runtime.layout import LIST_HEAD, List, tag, untag
from runner.managed.runtime.sequences import sized
from runner.managed.runtime.state import is_imported, state
from runner.managed.runtime.subset import Value, inline, leading_zeros, rare
from runner.managed.runtime.vocabulary import Halt

SIZE, LAG = 624, 397
_MASK = 2**32 - 1


@rare
def twist(generator: List) -> None:
    if state.is_early and is_imported(generator):  # Its batch would only fail its check later.
        halt_over(Halt.UNCLAIMED, generator, 0)
    words = generator.items
    for at in range(SIZE):
        following = untag(words[at + 1 if at + 1 < SIZE else 0])
        mixed = untag(words[at]) & 0x80000000 | following & 0x7FFFFFFF
        lagged = untag(words[at + LAG if at + LAG < SIZE else at + LAG - SIZE])
        words[at] = tag(lagged ^ mixed >> 1 ^ -(mixed & 1) & 0x9908B0DF)


@inline
def random_word(generator: List) -> int:
    words = generator.items
    at = untag(words[SIZE])
    if at >= SIZE:
        twist(generator)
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


def shuffle_list(generator: List, list_: List) -> None:
    items = list_.items
    for at in range(list_.size - 1, 0, -1):
        other = random_below(generator, at + 1)
        items[at], items[other] = items[other], items[at]


def seeded(seed: int) -> Value:
    """The state that `random.seed` makes of an int."""
    generator, key = sized(LIST_HEAD, SIZE + 1), abs(seed)
    words, parts = generator.items, 1 + int(key >> 32 != 0)
    words[0] = 19650218
    for at in range(1, SIZE):
        words[at] = (1812433253 * (words[at - 1] ^ words[at - 1] >> 30) + at) & _MASK
    place = 1
    for turn in range(2 * SIZE - 1):
        before, part = words[place - 1] ^ words[place - 1] >> 30, turn % parts
        if turn < SIZE:
            words[place] = (words[place] ^ before * 1664525) + (key >> 32 * part) + part & _MASK
        else:
            words[place] = (words[place] ^ before * 1566083941) - place & _MASK
        place += 1
        if place == SIZE:
            words[0], place = words[SIZE - 1], 1
    words[0], words[SIZE] = 0x80000000, SIZE
    for at in range(SIZE + 1):
        words[at] = tag(words[at])
    return generator
