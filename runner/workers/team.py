"""Threads that help one call of a kernel with the loops that it spreads."""

from array import array
from functools import partial

from runner.ir import board, header
from runner.ir.nodes import WORD
from runner.ir.stops import Stop
from runner.kernels.convention import Frame, Kernel
from runner.workers.threads import Pool

_LINE = 64


class Team:
    """Within a `with` block, the frame names a board that the pool's threads watch."""

    def __init__(self, pool: Pool, helping: Kernel, base: int, frame: Frame) -> None:
        self._pool, self._helping, self._base, self._frame = pool, helping, base, frame
        self.was_called = False
        self.members = min(pool.size, board.MOST_MEMBERS)
        size = board.RESULTS + board.RESULTS_BYTES * board.STRIPS_PER_MEMBER * self.members
        room = array("q", bytes(size + _LINE))
        padding = -room.buffer_info()[0] % _LINE
        self._address = room.buffer_info()[0] + padding
        self._words = memoryview(room)[padding // WORD :]
        self._words[board.MEMBERS // WORD] = self.members

    @property
    def has_worked(self) -> bool:
        return bool(self._words[board.POSTED // WORD])

    @property
    def why(self) -> Stop:
        """Why a strip stopped, if one did."""
        return Stop(self._words[board.WHY // WORD])

    def __enter__(self) -> None:
        self.was_called = True
        self._pool.seat(beside_caller=True)
        self._frame[header.TEAM] = self._address - self._base
        for member in range(1, self.members):
            (own := self._frame.copy())[header.START] = member
            self._pool.run(partial(self._help, own))

    def __exit__(self, *_: object) -> None:
        """No strip is running by now, so nothing waits for the helpers to leave."""
        self._words[board.DISMISSED // WORD] = 1
        self._frame[header.TEAM] = 0

    def _help(self, frame: Frame) -> None:
        self._helping(self._base, frame.address)
