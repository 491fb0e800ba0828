"""How managed code gets a loop's items, and how the loop's own source is then moved on."""

from collections.abc import Iterator
from typing import Any

from runner.coordinator.executors.executor import Turn
from runner.coordinator.sources.pieces import Divisible, Division
from runner.coordinator.sources.rounds import RoundSource
from runner.managed.iterators import Call, Feeder, call_for_recipe, held_only_by
from runner.managed.library.builtins import fed_by
from runner.source import LoopSource

_PIECE_MARKS = 2**16


class Items:
    """For a source that can give any of its items again."""

    is_whole = True
    """Whether the loop has ended when these items have."""
    may_pause = True

    def __init__(self, source: object, skipped: int = 0) -> None:
        self.source, self.skipped = source, skipped
        self.loops_own: set[int] = set()
        self.barred: set[int] = set()
        """The ids of objects that no round may use."""

    def rewind(self) -> None:
        pass

    def taken(self, rounds: int, *, has_ended: bool) -> None:
        pass


class _Unbegun(Items):
    """For an iterator that Python has not begun. It cannot be handed back half used."""

    may_pause = False

    def __init__(self, turn: Turn, held: list[Any]) -> None:
        loops_own = set(held_only_by(held))
        super().__init__(held[0])
        self.loops_own, self._stream = loops_own, turn.source

    def taken(self, rounds: int, *, has_ended: bool) -> None:
        if has_ended:
            self._stream.close()


class _Pieces(Items):
    """For a file or a table, which is read a piece at a time."""

    is_whole = False

    def __init__(self, divisible: Divisible, division: Division) -> None:
        super().__init__(Call(fed_by, (Feeder(self._read),)))
        self._divisible, self._division = divisible, division
        self.barred = set(map(id, division.own))
        self.rewind()

    def rewind(self) -> None:
        self._mark, self._read_pieces = self._division.start, list[tuple[int, Any]]()

    def _read(self) -> list[object] | None:
        division, start = self._division, self._mark
        if start >= division.end:
            return None
        self._mark = min(start + min(_PIECE_MARKS, division.most_marks), division.end)
        piece = division.reader.read(start, self._mark)
        items, first = list(piece.items), getattr(division.reader, "number", None)
        # Under `enumerate` a reader counts lines, which a CSV file may have more of than rows.
        if (
            first is not None
            and items
            and items[0][0] != first + sum(n for n, _ in self._read_pieces)
        ):
            return None
        self._read_pieces.append((len(items), None if piece.trouble else piece.receipt))
        if piece.trouble:
            self._mark = division.end
        return items

    def taken(self, rounds: int, *, has_ended: bool) -> None:
        for count, receipt in self._read_pieces:
            if count > rounds or receipt is None or not self._divisible.comes_next(receipt):
                break
            self._divisible.pass_piece(count, receipt)
            rounds -= count
        self._divisible.pass_items(rounds)


def items_of(turn: Turn, loop: LoopSource) -> Items | None:
    source = turn.source
    if divisible := source.divisible:
        division = divisible.divide(turn.start, loop)
        return _Pieces(divisible, division) if division else None
    if source.stream:
        return _Unbegun(turn, source.unbegun) if source.unbegun else None
    iterable = source.iterable
    return None if isinstance(iterable, Iterator) else Items(call_for_recipe(iterable), turn.start)


def sample_of(source: RoundSource) -> object:
    """What a program can be made for, when its items cannot be had just now."""
    return Call(fed_by, (Feeder(list),)) if source.divisible else call_for_recipe(source.iterable)
