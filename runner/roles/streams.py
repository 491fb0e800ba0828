"""A random generator that every round draws from.

Each batch draws from a copy of the generator in its own frame, and the merge stores that copy back.
If each round begins by seeding the generator, the copy needs no starting state. Otherwise the
program "ahead" keeps a copy too, and advances it past each batch. Where every round draws the same
number of words, `windows` skips them. In other loops, "ahead" runs the part of the round that
decides the draws.
"""

from dataclasses import replace

from runner.ir.builder import Builder, Term
from runner.ir.header import EFFECTS, FRAME
from runner.ir.nodes import WORD, Access, Block, Body, Kind, Statement
from runner.ir.stops import Stop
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
from runner.roles import privates, windows
from runner.roles.cut import BatchCut, Role
from runner.roles.slices import Slicer
from runner.runtime.arenas import copy_bytes
from runner.runtime.generators import algorithm_of

_LARGEST_SHARE = 0.7
"""The largest share of the round's work that may be run ahead."""


def _claim(cut: BatchCut) -> None:
    for space in sorted(cut.changes.whole):
        algorithm = algorithm_of(cut.spaces[space].maker)
        touching = [s for s in walk(cut.body) if space in spaces_touched(s)]
        draws = [s for s in touching if isinstance(s, Access) and s.args]
        given = {draw.args[0] for draw in draws} <= set(cut.slots) - assigned(cut.body)
        if algorithm and given and len(draws) == len(touching):
            _DrawStream(cut, space, algorithm.size, draws).claim()


class _DrawStream:
    def __init__(self, cut: BatchCut, space: int, size: int, draws: list[Access]) -> None:
        self._cut = cut
        self._space = space
        self._size = size
        self._draws = draws

    def claim(self) -> None:
        cut, draws = self._cut, self._draws
        if self._is_left_to_merge():
            return
        if windows.are_even(cut, draws):
            self._begin()
            self._hand_out()
            windows.skip(cut, draws, self._own(cut.after_ahead))
            windows.draw_from_window(cut, draws, self._own(cut.before).atom)
        elif draws[0].op == "seed" and id(draws[0]) in _in_every_round(cut.body):
            self._begin()
            cut.body = self._on_copy(cut.body, cut.before)
        elif (ahead := self._drawing_slice()) is not None:
            self._begin()
            self._hand_out()
            cut.ahead += self._on_copy(ahead, cut.before_ahead)
            cut.body = self._on_copy(cut.body, cut.before)
        else:
            return
        cut.changes.whole.remove(self._space)
        cut.note(self._space, ROLE)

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
            any(map(slicer.must_stay, others))
            or any(
                cut.claims.get(var) is not privates.ROLE for var in assigned(body) & cut.crossing
            )
            or weight(body) > _LARGEST_SHARE * weight(cut.body)
        ):
            return None
        return clone(body, fresh_names(assigned(body)))

    def _begin(self) -> None:
        """Make room in the frame for the copy, and have the merge store it back."""
        cut = self._cut
        self._offset = WORD * len(cut.slots)
        self._slots = [cut.slot(Kind.INT, "") for _ in range(self._size // WORD)]
        self._generator, *aliases = dict.fromkeys(draw.args[0] for draw in self._draws)
        for alias in aliases:
            cut.before.check(cut.before.term(alias).ne(self._generator), Stop.CONFLICT)
        # These stores are not logged, so they come after everything in the merge that may fail.
        b = cut.after_merge
        copy_bytes(b, b.term(EFFECTS) + self._offset, b.term(self._generator), self._size)

    def _own(self, b: Builder) -> Term:
        return b.term(FRAME) + self._offset

    def _hand_out(self) -> None:
        """Start each batch from the state that "ahead" has reached, or at first from the mirror."""
        cut = self._cut
        has_run = cut.slot(Kind.BOOL, "has_run")
        cut.advanced += (*self._slots, has_run)
        for b in (cut.before, cut.before_ahead):
            with b.when(~b.term(has_run)):
                copy_bytes(b, b.term(self._generator), self._own(b), self._size)
        cut.before_ahead.term(has_run).set(True)

    def _on_copy(self, body: Body, before: Builder) -> Body:
        own = self._own(before).atom

        def redirected(s: Statement) -> tuple[Statement]:
            if isinstance(s, Access) and s.space == self._space:
                return (replace(s, args=(own, *s.args[1:])),)
            return (s,)

        return rewrite(body, redirected)


def _in_every_round(body: Body) -> set[int]:
    """The statements that run exactly once in every round that finishes."""
    found: set[int] = set()
    for statement in body:
        if isinstance(statement, Block):
            found |= _in_every_round(statement.body)
        if escapes((statement,)):
            break
        found.add(id(statement))
    return found


ROLE = Role("random stream", claim_in_batches=_claim)
