"""`random.Random`. Its methods that are written in Python are compiled from Python's own source."""

import random
from bisect import bisect
from typing import Any

from runner.managed.iterators import Feeder
from runner.managed.library.native import (
    as_small,
    expect_item,
    expect_true,
    is_float,
    is_instance,
    is_int,
    is_small,
    random_below,
    random_float,
    random_word,
    seeded,
    shuffle_list,
    unsupported,
)
from runner.managed.marks import stands_for

_VERSION, INFINITY = 3, float("inf")
_seeded_by_python = Feeder(list, lambda seed: [*random.Random(seed).getstate()[1]])


def _state_after_seeding(seed: Any) -> Any:
    is_steady = isinstance(seed, (int, str, bytes, float)) and seed == seed
    return _seeded_by_python((seed,)) if is_steady else unsupported(seed)


def _running_sums(weights: Any) -> Any:
    sums: Any = []
    for weight in weights:
        sums.append(sums[-1] + weight if sums else weight)
    return sums


@stands_for("random.Random")
class Twister:
    __slots__ = ("_words", "gauss_next")

    def __init__(self, x: Any = None) -> None:
        self.seed(x)

    @stands_for("random.Random.seed")
    def seed(self, a: Any = None) -> None:
        self._words: Any = seeded(a) if is_small(a) else _state_after_seeding(a)
        self.gauss_next = None

    @stands_for("_random.Random.random")
    def random(self) -> Any:
        return random_float(self._words)

    @stands_for("_random.Random.getrandbits")
    def getrandbits(self, k: Any, /) -> Any:
        expect_true(k >= 0)
        bits = 0
        for place in range(0, k, 32):
            bits |= random_word(self._words) >> max(32 - k + place, 0) << place
        return bits

    def _randbelow(self, n: Any) -> Any:
        if is_small(n):
            return random_below(self._words, n) if n > 0 else unsupported(n)
        while (drawn := self.getrandbits(n.bit_length())) >= n:
            pass
        return drawn

    @stands_for("random.Random.randrange")
    def randrange(self, start: Any, stop: Any = None, step: Any = 1) -> Any:
        if stop is None and step == 1:
            start, stop = 0, start
        if not (is_int(start) and is_int(stop) and is_small(step) and step > 0):
            unsupported(stop)
        expect_true(stop > start)
        count = stop - start if step == 1 else (stop - start + step - 1) // step
        return start + step * self._randbelow(count)

    @stands_for("random.Random.randint")
    def randint(self, a: Any, b: Any) -> Any:
        if not (is_int(a) and is_int(b)):
            unsupported(b)
        expect_true(b >= a)
        return a + self._randbelow(b - a + 1)

    @stands_for("random.Random.choice")
    def choice(self, seq: Any) -> Any:
        expect_item(len(seq) > 0)
        return seq[random_below(self._words, len(seq))]

    @stands_for("random.Random.shuffle")
    def shuffle(self, x: Any) -> None:
        if isinstance(x, list) and not is_instance(x):
            shuffle_list(self._words, x)
            return
        for at in range(len(x) - 1, 0, -1):
            other = random_below(self._words, at + 1)
            x[at], x[other] = x[other], x[at]

    @stands_for("random.Random.choices")
    def choices(
        self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: Any = 1
    ) -> Any:
        count, draws = len(population), range(as_small(k))
        if weights is None and cum_weights is None:
            return [population[int(self.random() * count)] for _ in draws]
        if weights is not None:
            cum_weights = _running_sums(weights if cum_weights is None else unsupported(weights))
        total = cum_weights[-1] + 0.0 if 0 < len(cum_weights) == count else unsupported(cum_weights)
        if not (is_float(total) and 0.0 < total < INFINITY):
            unsupported(total)
        last = count - 1
        return [population[bisect(cum_weights, self.random() * total, 0, last)] for _ in draws]

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        _, words, following = real.getstate()
        return ([*words], following) if vars(real).keys() == {"gauss_next"} else None

    @staticmethod
    def host_object(*_: object) -> object:
        return random.Random(0)

    @staticmethod
    def host_restore(real: Any, words: list[int], following: float | None) -> None:
        real.setstate((_VERSION, tuple(words), following))
