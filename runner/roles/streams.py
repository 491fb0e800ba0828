"""A random generator that every round draws from.

Each batch draws from a copy of the generator in its own frame, and the merge takes the copy in.
The copy needs no beginning if each round starts by seeding it. Otherwise the program "ahead" keeps
a copy too, and moves it past each batch: by twisting alone where every round draws the same number
of words, and else by running the part of the round that decides the draws.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate

from runner.ir.builder import Builder, Term
from runner.ir.layout import WINDOW
from runner.ir.nodes import WORD, Access, Block, Body, Call, Kind, Load, Statement, Stop
from runner.ir.plan import EFFECTS, FRAME, REACHED, START
from runner.ir.walk import (
    assigned,
    clone,
    escapes,
    fresh_names,
    rewrite,
    spaces_touched,
    walk,
    weight,
)
from runner.roles import privates
from runner.roles.cut import BatchCut
from runner.roles.slices import Slicer
from runner.state.arenas import ANYWHERE
from runner.state.generators import algorithm_of
from runner.state.twister import BLOCK, BLOCK_BYTES, CELL, POSITION, TWIST

NAME = "random stream"
_BYTES_DRAWN = {"draw": CELL, "draw_two": 2 * CELL}
_ROUNDS_IN_SIGHT = 65
"""The widest group of lanes, and one round more for a load that reads them whole."""
_MOST_BYTES = 128
"""That a round may draw from a window, which has to hold those of a whole group of lanes."""
_BLOCKS_PER_SPARE = 6
_LARGEST_SHARE = 0.7
"""Of the round's work, that may be run ahead."""


def claim(cut: BatchCut) -> None:
    for space in sorted(cut.changes.whole):
        algorithm = algorithm_of(cut.spaces[space].maker)
        touching = [s for s in walk(cut.body) if space in spaces_touched(s)]
        draws = [s for s in touching if isinstance(s, Access) and s.args]
        given = {draw.args[0] for draw in draws} <= set(cut.slots) - assigned(cut.body)
        if algorithm and given and len(draws) == len(touching):
            _Stream(cut, space, algorithm.size, draws).claim()


class _Stream:
    def __init__(self, cut: BatchCut, space: int, size: int, draws: list[Access]) -> None:
        self._cut = cut
        self._space = space
        self._size = size
        self._draws = draws

    def claim(self) -> None:
        cut, draws = self._cut, self._draws
        if self._is_left_to_merge():
            return
        sure = _in_every_round(cut.body)
        fixed = all(id(draw) in sure and draw.op in _BYTES_DRAWN for draw in draws)
        if fixed and (stride := sum(_BYTES_DRAWN[draw.op] for draw in draws)) <= _MOST_BYTES:
            self._from_window(stride)
        elif draws[0].op == "seed" and id(draws[0]) in sure:
            self._begin(self._size)
            cut.body = self._on_copy(cut.body, cut.before)
        elif (ahead := self._drawing_slice()) is not None:
            self._begin(self._size)
            self._hand_out()
            cut.ahead += self._on_copy(ahead, cut.before_ahead)
            cut.body = self._on_copy(cut.body, cut.before)
        else:
            return
        cut.changes.whole.remove(self._space)
        cut.name_role(self._space, NAME)

    def _is_left_to_merge(self) -> bool:
        """Whether some draw waits for earlier rounds, for another reason than the stream."""
        self._cut.changes.whole.remove(self._space)
        staging = self._cut.stage()
        self._cut.changes.whole.add(self._space)
        return any(map(staging.is_late, self._draws))

    def _drawing_slice(self) -> Body | None:
        cut, slicer = self._cut, Slicer(self._cut)
        needed = slicer.needed_by(self._draws)
        others = [s for s in needed.values() if self._space not in spaces_touched(s)]
        body = slicer.body(needed)
        if (
            any(cut.changes.reach(s) or isinstance(s, Call) for s in others)
            or any(cut.spaces[n].private for s in others for n in spaces_touched(s) if n >= 0)
            or any(cut.claims.get(var) != privates.NAME for var in assigned(body) & cut.crossing)
            or weight(body) > _LARGEST_SHARE * weight(cut.body)
        ):
            return None
        return clone(body, fresh_names(assigned(body)))

    def _begin(self, room: int) -> None:
        """Make room in the frame for the copy, and have the merge take it in."""
        cut = self._cut
        self._offset = WORD * len(cut.slots)
        self._slots = [cut.slot(Kind.INT, "") for _ in range(room // WORD)]
        self._generator, *aliases = dict.fromkeys(draw.args[0] for draw in self._draws)
        for alias in aliases:
            cut.before.check(cut.before.term(alias).ne(self._generator), Stop.CONFLICT)
        # Whatever else the merge does may fail, and these stores are not logged.
        b = cut.after_merge
        _copy(b, b.term(EFFECTS) + self._offset, b.term(self._generator), self._size)

    def _own(self, b: Builder) -> Term:
        return b.term(FRAME) + self._offset

    def _hand_out(self) -> None:
        """Start each batch where "ahead" stands, which is at the mirror until it has run."""
        cut = self._cut
        has_run = cut.slot(Kind.BOOL, "has_run")
        cut.advanced += (*self._slots[: self._size // WORD], has_run)
        for b in (cut.before, cut.before_ahead):
            with b.when(~b.term(has_run)):
                _copy(b, b.term(self._generator), self._own(b), self._size)
        cut.before_ahead.term(has_run).set(True)

    def _on_copy(self, body: Body, before: Builder) -> Body:
        own = self._own(before).atom

        def redirected(s: Statement) -> tuple[Statement]:
            if isinstance(s, Access) and s.space == self._space:
                return (replace(s, args=(own, *s.args[1:])),)
            return (s,)

        return rewrite(body, redirected)

    def _from_window(self, stride: int) -> None:
        """The copy is followed by the blocks to come, in which each round finds its own words."""
        cut = self._cut
        spare = -(-_ROUNDS_IN_SIGHT * stride // BLOCK_BYTES)
        blocks = spare * _BLOCKS_PER_SPARE
        self._begin(BLOCK + blocks * BLOCK_BYTES)
        self._hand_out()
        self._skip(cut.after_ahead, stride)

        b = cut.before
        own = self._own(b)
        window = (own + BLOCK).var
        drawn = b.load(ANYWHERE, own + POSITION) * CELL
        origin = b.variable(drawn + window - b.term(START) * stride, "origin").var
        _fill(b, b.term(window), blocks)

        b = cut.after_group
        drawn = b.term(REACHED) * stride + origin - window
        with b.when(drawn > (blocks - spare) * BLOCK_BYTES):
            b.term(origin).set(b.term(origin) - _slide(b, b.term(window), drawn))
            _fill(b, b.term(window), blocks)

        b = cut.epilogue
        drawn = b.term(REACHED) * stride + origin - window
        position = (drawn - _slide(b, b.term(window), drawn)).op("floordiv", CELL)
        b.store(ANYWHERE, self._own(b) + POSITION, position)

        offsets = accumulate((_BYTES_DRAWN[draw.op] for draw in self._draws), initial=0)

        def from_window(draw: Access) -> Iterable[Statement]:
            b = Builder()
            address = b.term(cut.index) * stride + origin + next(offsets)
            b.add(Load(draw.targets[0], WINDOW, address.atom, "I" if draw.op == "draw" else "q"))
            return b.body

        cut.replace(self._draws, from_window)

    def _skip(self, b: Builder, stride: int) -> None:
        own = self._own(b)
        drawn = b.load(ANYWHERE, own + POSITION) * CELL + (b.term(REACHED) - START) * stride
        b.call(TWIST, (own + BLOCK, passed := _blocks_passed(drawn), 0))
        b.store(ANYWHERE, own + POSITION, (drawn - passed * BLOCK_BYTES).op("floordiv", CELL))


def _in_every_round(body: Body) -> set[int]:
    """The statements that each round which ends runs once."""
    found: set[int] = set()
    for statement in body:
        if isinstance(statement, Block):
            found |= _in_every_round(statement.body)
        if escapes((statement,)):
            break
        found.add(id(statement))
    return found


def _blocks_passed(drawn: Term) -> Term:
    """Python makes a block only when it needs a word of it."""
    return (drawn - 1).op("max", 0).op("floordiv", BLOCK_BYTES)


def _slide(b: Builder, window: Term, drawn: Term) -> Term:
    """Move the current block to the front of the window. Gives how far it moved."""
    distance = _blocks_passed(drawn) * BLOCK_BYTES
    _copy(b, window + distance, window, BLOCK_BYTES)
    return distance


def _fill(b: Builder, window: Term, blocks: int) -> None:
    b.call(TWIST, (window, blocks - 1, BLOCK_BYTES))


def _copy(b: Builder, source: Term, target: Term, size: int) -> None:
    b.call("copy", (source, target, size))
