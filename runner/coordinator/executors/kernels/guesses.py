"""Predicting each float sum at the start of a batch that has yet to run."""

import math
import struct
from collections.abc import Sequence

from runner.ir.nodes import Const
from runner.ir.plan import Guess
from runner.kernels.convention import Frame

_NO_GUESS = Const.of(math.nan).bits
_FREE_MISSES, _MERGES_PER_MISS = 8, 8


def _number(word: int) -> float:
    return float(struct.unpack("d", struct.pack("q", word))[0])


class Guesser:
    """Extrapolates each sum at the last batch's rate. After many misses it stops guessing."""

    def __init__(self, guesses: Sequence[Guess], state: Frame) -> None:
        self._guesses = guesses
        self._state = state
        self._totals = [_number(state[total]) for total, _ in guesses]
        self._rates = [math.nan] * len(guesses)
        self._merges = self._misses = self._in_a_row = 0

    def merged(self, rounds: int) -> None:
        totals = [_number(self._state[total]) for total, _ in self._guesses]
        self._rates = [(new - old) / rounds for new, old in zip(totals, self._totals, strict=True)]
        self._totals = totals
        self._merges += 1
        self._in_a_row = 0

    def missed(self) -> None:
        self._misses += 1
        self._in_a_row += 1

    def fill(self, frame: Frame, rounds_ahead: int) -> None:
        wanders = self._misses > _FREE_MISSES + self._merges // _MERGES_PER_MISS
        for (_, slot), total, rate in zip(self._guesses, self._totals, self._rates, strict=True):
            if rounds_ahead:
                frame[slot] = _NO_GUESS if wanders else Const.of(total + rate * rounds_ahead).bits
            else:
                frame[slot] = _NO_GUESS if self._in_a_row > 1 else Const.of(total).bits
