"""A Mersenne Twister from which every round draws the same number of words.

A batch makes the blocks to come in a window, where each round finds its own words by their
position. So the rounds can be lanes, and the generator is moved past a batch by twisting alone.
"""

from collections.abc import Iterable, Sequence

from runner.ir.builder import Builder, Term
from runner.ir.header import REACHED, START, STOP
from runner.ir.layout import WINDOW
from runner.ir.nodes import WORD, Access, Atom, Block, Body, For, Let, Load, Statement, Var
from runner.ir.primitives import PRIMITIVES, Manner
from runner.ir.stops import Stop
from runner.ir.walk import escapes, walk
from runner.roles.cut import BatchCut
from runner.runtime.arenas import ANYWHERE, copy_bytes
from runner.runtime.generators import BLOCK, BLOCK_BYTES, CELL, POSITION, READY
from runner.runtime.twister import TWIST, tempered

_BYTES_DRAWN = {"draw": CELL, "draw_two": 2 * CELL}
_MOST_BYTES = 2**17
"""The most bytes that a round may draw. The window holds those of a whole group of lanes."""
_ROUNDS_IN_SIGHT = 65
"""The widest group of lanes, and one round more for a load that reads them whole."""
_BLOCKS_PER_SPARE = 6

_Steps = tuple[tuple[Var, Atom], ...]
"""The index of each inner loop around a draw, with the bytes that one of its rounds draws."""


class _Uneven(Exception):
    """Some rounds may draw more than others."""


class _DrawOffsets:
    """Where each draw lies among the words of its round, as worked out in one builder."""

    def __init__(self, cut: BatchCut, draws: Sequence[Access], b: Builder) -> None:
        self._cut = cut
        self._draws = set(map(id, draws))
        self._b = b
        self.places: dict[int, tuple[Atom, _Steps]] = {}
        self.stride = self._after(cut.body, b.term(0))
        if self.places.keys() != self._draws:
            raise _Uneven
        b.check(self.stride > _MOST_BYTES, Stop.CONFLICT)

    def _after(self, body: Body, offset: Term) -> Term:
        for statement in body:
            if isinstance(statement, Block):
                offset = self._after(statement.body, offset)
            if escapes((statement,)):
                break
            if isinstance(statement, For) and self._draws & set(map(id, walk(statement.body))):
                offset += self._drawn_by(statement, offset)
            elif isinstance(statement, Access) and id(statement) in self._draws:
                if statement.op not in _BYTES_DRAWN:
                    raise _Uneven
                self.places[id(statement)] = offset.atom, ()
                offset += _BYTES_DRAWN[statement.op]
        return offset

    def _drawn_by(self, loop: For, offset: Term) -> Term:
        earlier = set(self.places)
        each = self._after(loop.body, self._b.term(0))
        for draw in [draw for draw in self.places if draw not in earlier]:
            within, steps = self.places[draw]
            self.places[draw] = (offset + within).atom, ((loop.index, each.atom), *steps)
        too_many = _MOST_BYTES + 1  # It stands for any more, so that nothing overflows.
        return (self._fixed(loop.count).op("max", 0).op("min", too_many) * each).op("min", too_many)

    def _fixed(self, atom: Atom) -> Term:
        """Compute before the loop a value that is the same in every round."""
        cut = self._cut
        if atom is cut.index or atom in cut.crossing:
            raise _Uneven
        match cut.writers[atom] if isinstance(atom, Var) else []:
            case []:
                return self._b.term(atom)
            case [Let(_, "within", (source, *_))]:
                return self._fixed(source)
            case [Let(_, op, args)] if PRIMITIVES[op].manner is Manner.PLAIN:
                return self._b.op(op, *map(self._fixed, args))
            case [Load(_, region, Var() as address, element) as load] if (
                region.part == "header" and address in cut.slots and not cut.changes.reach(load)
            ):
                return self._b.load(region, self._fixed(address), element)
        raise _Uneven


def are_even(cut: BatchCut, draws: Sequence[Access]) -> bool:
    try:
        stride = _DrawOffsets(cut, draws, Builder()).stride.constant
    except _Uneven:
        return False
    return stride is None or stride <= _MOST_BYTES


def skip(cut: BatchCut, draws: Sequence[Access], own: Term) -> None:
    """In the program "ahead": move the generator at `own` past the rounds."""
    b, stride = cut.after_ahead, _DrawOffsets(cut, draws, cut.before_ahead).stride
    drawn = b.load(ANYWHERE, own + POSITION) * CELL + (b.term(REACHED) - START) * stride
    b.call(TWIST, (own + BLOCK, passed := _blocks_passed(drawn), 0))
    _stand_at(b, own, drawn - passed * BLOCK_BYTES)


def draw_from_window(cut: BatchCut, draws: Sequence[Access], own: Atom) -> None:
    """In a batch: start from the generator at `own`, and leave it as the rounds would have."""
    b = cut.before
    layout = _DrawOffsets(cut, draws, b)
    stride = layout.stride
    cut.buffers.append(buffer := cut.buffer("window", 1))
    window, spare = buffer.start, (stride * _ROUNDS_IN_SIGHT).op("floordiv", BLOCK_BYTES) + 1
    blocks = spare * _BLOCKS_PER_SPARE
    b.check(blocks * (BLOCK_BYTES // WORD) > buffer.capacity, Stop.FULL)
    copy_bytes(b, b.term(own) + BLOCK, window, BLOCK_BYTES)
    drawn = b.load(ANYWHERE, b.term(own) + POSITION) * CELL
    # Where in the window round 0 would have begun.
    origin = b.variable(drawn - b.term(START) * stride, "origin").var

    def drawn_before(b: Builder, round_: Var) -> Term:
        return b.term(round_) * stride + origin

    def fill(b: Builder) -> None:
        wanted = _blocks_passed(drawn_before(b, STOP)).op("min", b.term(blocks) - 1)
        b.call(TWIST, (window, wanted, BLOCK_BYTES))

    fill(b)
    b = cut.after_group
    drawn = drawn_before(b, REACHED)
    with b.when(drawn > (b.term(blocks) - spare) * BLOCK_BYTES):
        passed = _blocks_passed(drawn) * BLOCK_BYTES
        copy_bytes(b, passed + window, window, BLOCK_BYTES)
        b.term(origin).set(b.term(origin) - passed)
        fill(b)

    b = cut.epilogue
    passed = _blocks_passed(drawn := drawn_before(b, REACHED)) * BLOCK_BYTES
    copy_bytes(b, passed + window, b.term(own) + BLOCK, BLOCK_BYTES)
    _stand_at(b, b.term(own), drawn - passed)

    def from_window(draw: Access) -> Iterable[Statement]:
        b, (offset, steps) = Builder(), layout.places[id(draw)]
        address = drawn_before(b, cut.index) + window + offset
        for index, each in steps:
            address += b.term(index) * each
        cells = b.load(WINDOW, address, "I" if draw.op == "draw" else "q")
        b.term(draw.targets[0]).set(tempered(cells))
        return b.body

    cut.replace(draws, from_window)


def _stand_at(b: Builder, generator: Term, drawn: Term) -> None:
    """So many bytes into a new block, which has not been tempered."""
    b.store(ANYWHERE, generator + POSITION, drawn.op("floordiv", CELL))
    b.store(ANYWHERE, generator + READY, 0)


def _blocks_passed(drawn: Term) -> Term:
    """The whole blocks used up. Python makes the next block only when it needs a word of it."""
    return (drawn - 1).op("max", 0).op("floordiv", BLOCK_BYTES)
