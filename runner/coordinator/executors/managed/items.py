"""How managed code gets a loop's items, and how the loop's own source is then moved on."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from runner.coordinator.executors.executor import Turn
from runner.coordinator.sources.pieces import Cutting, Divisible, Division
from runner.coordinator.sources.rounds import RoundSource
from runner.managed.iterators import Feeder, IteratorCall, call_for_recipe, held_only_by
from runner.managed.library.feeding import fed_by
from runner.managed.runtime.records import SAW_FEED
from runner.source import LoopSource

_PIECE_MARKS = 2**17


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


class PieceCount(NamedTuple):
    items: int
    receipt: Any
    """None if the piece has met trouble."""


class Pieces(Items):
    """For a file or a table, which is read a piece at a time."""

    is_whole = False

    def __init__(self, divisible: Divisible, division: Division) -> None:
        feeder = Feeder(self._read, self._hear)
        cutting = division.reader.cutting or Cutting()
        super().__init__(IteratorCall(fed_by, (feeder, *cutting, *division.steady)))
        self._divisible, self.division = divisible, division
        self.barred = set(map(id, division.own))
        self.rewind()

    def rewind(self) -> None:
        self.passed: list[PieceCount] = []
        """The pieces whose rounds have run in batches."""
        self.aim(self.division.start, self.division.end)

    def aim(self, start: int, stop: int) -> None:
        self.mark, self.stop, self.counts = start, stop, list[PieceCount]()
        self.trouble: str | None = None

    def pass_over(self, counts: list[PieceCount]) -> None:
        for count in counts:
            last = self.passed[-1] if self.passed else None
            if last and (both := self.division.reader.joined(last.receipt, count.receipt)):
                self.passed[-1] = PieceCount(last.items + count.items, both)
            else:
                self.passed.append(count)

    def _read(self) -> object:
        if self.mark >= self.stop or self.trouble:
            return None
        self._start = self.mark
        self.mark = min(self.mark + min(_PIECE_MARKS, self.division.most_marks), self.stop)
        if piece := self.division.reader.read_text(self._start, self.mark):
            self._receipt = piece.receipt
            return piece.text, piece.receipt.number
        return self._hear()

    def _hear(self, items: int | None = None, lines: int = 0, endings: int = SAW_FEED) -> object:
        """Managed code has cut the text into so many items, or else wants them from here."""
        if items is None:
            piece = self.division.reader.read(self._start, self.mark)
            self._note(len(listed := list(piece.items)), piece.receipt, piece.trouble)
            return listed
        kinds = enumerate(self._receipt.newlines if lines or items else ())
        newlines = tuple(kind for bit, kind in kinds if endings >> bit & 1)
        self._note(items, self._receipt._replace(lines=lines or items, newlines=newlines), None)
        return None

    def _note(self, items: int, receipt: Any, trouble: str | None) -> None:
        # Under `enumerate` a reader counts lines, which a CSV file may have more of than rows.
        if getattr(receipt, "number", None) is not None and receipt.lines != items:
            trouble = trouble or "rows that are not one to a line"
        self.trouble = trouble
        self.counts.append(PieceCount(items, None if trouble else receipt))

    def taken(self, rounds: int, *, has_ended: bool) -> None:
        rest = rounds - sum(count.items for count in self.passed)
        for count in self.counts:
            # After a `break`, even blank lines that follow the row must still be unread.
            if count.items + has_ended > rest or count.receipt is None:
                break
            self.pass_over([count])
            rest -= count.items
        for items, receipt in self.passed:
            if not self._divisible.comes_next(receipt):
                break
            self._divisible.pass_piece(items, receipt)
            rounds -= items
        self._divisible.pass_items(rounds)


def items_of(turn: Turn, loop: LoopSource) -> Items | None:
    source = turn.source
    if divisible := source.divisible:
        division = divisible.divide(turn.start, loop)
        return Pieces(divisible, division) if division else None
    if source.stream:
        return _Unbegun(turn, source.unbegun) if source.unbegun else None
    iterable = source.iterable
    return None if isinstance(iterable, Iterator) else Items(call_for_recipe(iterable), turn.start)


def sample_of(source: RoundSource) -> object:
    """What a program can be made for, when its items cannot be had just now."""
    if source.divisible:
        return IteratorCall(fed_by, (Feeder(list, list), *Cutting()))
    return call_for_recipe(source.iterable)
