"""The protocol of a role, and the round that roles cut into a parallel part and a serial one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from runner.ir.builder import Builder, Term
from runner.ir.header import EFFECTS, HEADER
from runner.ir.liveness import live_across_rounds
from runner.ir.nodes import (
    RECORDS,
    RUNTIME,
    WORD,
    Body,
    Buffer,
    Fold,
    Function,
    Kind,
    Statement,
    Var,
)
from runner.ir.plan import Guess, Output, Round, Snapshot, Total
from runner.ir.stops import Stop
from runner.ir.types import INTEGER, Space
from runner.ir.walk import assigned, rewrite, targets, uses, walk
from runner.roles.staging import Changes, Staging


def _nothing(*_: object) -> None:
    """The step of a role that does not apply there."""


@dataclass(frozen=True, eq=False)
class Role:
    """A pattern that crosses rounds, with the steps that make it parallel.

    A claim looks for the pattern. It either rewrites the round at once and calls `cut.note`, or
    enters a variable in `cut.claims`. Once every role has claimed, each claimed variable that has
    not become late is split: every batch or lane gets a variable of its own in its place.
    """

    name: str | None
    """What the report calls it. None for a role that the report leaves out."""
    claim_in_batches: Callable[[BatchCut], None] = _nothing
    split_in_batches: Callable[[BatchCut, Var], None] = _nothing
    claim_in_lanes: Callable[[LaneCut], None] = _nothing
    split_in_lanes: Callable[[LaneCut, Var], None] = _nothing
    is_selective: bool = False
    """Whether it lets only a small share of the rounds through to the merge."""
    is_tentative: bool = False
    """Whether it can make more of a round late, so that a cut without it is worth trying too."""


class RoleUse(NamedTuple):
    subject: Var | int
    """A variable, or the number of a space."""
    role: Role


class RoundCut:
    """What batches and lanes have in common."""

    def __init__(
        self,
        index: Var,
        body: Body,
        crossing: Iterable[Var],
        spaces: Sequence[Space],
        hopes: frozenset[Stop],
        own: Collection[int],
    ) -> None:
        """`own` has the spaces that no two rounds share, and that roles therefore ignore."""
        self.index = index
        self.crossing = frozenset(crossing)
        """The variables that a round assigns and that a later round, or the script, may read."""
        self.spaces = spaces
        self.hopes = hopes
        self.claims: dict[Var, Role] = {}
        """The variables that are to be split, each with its role."""
        self.stale: set[Var] = set()
        """The results of reads that may see changing memory as it was earlier."""
        self.kept_late: set[Var] = set()
        """The results of reads that a role needs to be made in round order."""
        self.found: list[RoleUse] = []
        self.before = Builder()
        """Runs before the first round of a batch, or of a loop in lanes."""
        self.changes = Changes(body, own)
        self.body = body

    @property
    def body(self) -> Body:
        return self._body

    @body.setter
    def body(self, body: Body) -> None:
        self._body = body
        self.writers: defaultdict[Var, list[Statement]] = defaultdict(list)
        self.readers: defaultdict[Var, list[Statement]] = defaultdict(list)
        for statement in walk(body):
            for var in targets(statement):
                self.writers[var].append(statement)
            for var in uses(statement):
                self.readers[var].append(statement)

    def unclaimed(self) -> list[Var]:
        return sorted(self.crossing - self.claims.keys())

    def stage(self) -> Staging:
        return Staging(self.body, self.unclaimed(), self.changes, self.stale)

    def replace(self, old: Sequence[Statement], new: Callable[..., Iterable[Statement]]) -> None:
        """Put `new(statement)` in the place of each of some simple statements."""
        chosen = set(map(id, old))
        self.body = rewrite(self.body, lambda s: new(s) if id(s) in chosen else (s,))

    def note(self, subject: Var | int, role: Role) -> None:
        """Record that a variable or a space has a role, for the report and the cost model."""
        self.found.append(RoleUse(subject, role))


class LaneCut(RoundCut):
    """Rounds as lanes of one kernel, in place."""

    def __init__(
        self,
        index: Var,
        body: Body,
        crossing: Iterable[Var],
        spaces: Sequence[Space],
        hopes: frozenset[Stop],
    ) -> None:
        super().__init__(index, body, crossing, spaces, hopes, {RUNTIME})
        self.folds: list[Fold] = []


class BatchCut(RoundCut):
    """Rounds as batches, which change nothing and return their effects."""

    def __init__(
        self,
        round_: Round,
        spaces: Sequence[Space],
        hopes: frozenset[Stop],
        outputs: Sequence[Output],
    ) -> None:
        crossing = live_across_rounds(round_.body, round_.outputs)[1] & assigned(round_.body)
        self.private_spaces = {number for number, space in enumerate(spaces) if space.private}
        super().__init__(round_.index, round_.body, crossing, spaces, hopes, self.private_spaces)
        self.slots = list(round_.given)
        self.inputs = frozenset(self.slots).difference(HEADER, assigned(self.body))
        """The slots that are the same in every batch and in the merge."""
        self.unbounded = {output.slots[0] for output in outputs if output.type == INTEGER}
        """The slots that each hold a whole Python int, which may grow past a word."""
        self.words_of_value = {
            slot: output.slots for output in outputs if not output.assigned for slot in output.slots
        }
        """For each slot of a variable that rounds carry, all the slots of that variable."""
        self.firstprivate: set[Var] = set()
        """The variables of a batch that each of its lanes may keep a copy of."""
        self.outputs: set[Var] = set()
        self.after_group, self.epilogue, self.merge = Builder(), Builder(), Builder()
        self.after_merge = Builder()
        """Runs once nothing can stop the merge."""
        self.ahead: Body = ()
        self.before_ahead, self.after_ahead = Builder(), Builder()
        self.advanced: list[Var] = []
        """The slots that "ahead" advances for the next batch, besides the script's variables."""
        self.tape: Buffer | None = None
        self.buffers: list[Buffer] = []
        self.totals: list[Total] = []
        self.guesses: list[Guess] = []
        self.snapshots: list[Snapshot] = []
        self.functions: list[Function] = []

    def slot(self, kind: Kind, name: str) -> Var:
        self.slots.append(var := Var(kind, name))
        return var

    def partial(self, first: Term | float, name: str) -> Var:
        """A slot that a batch returns."""
        var = self.slot(self.before.term(first).kind, name)
        self.before.term(var).set(first)
        self.outputs.add(var)
        return var

    def buffer(self, name: str, columns: int) -> Buffer:
        start, capacity, cursor = (self.slot(Kind.INT, name + p) for p in ("", "_room", "_count"))
        return Buffer(start, capacity, cursor, columns)

    def returned(self, slot: Var) -> Term:
        """In the merge: a slot as the batch left it."""
        address = self.merge.term(EFFECTS) + WORD * self.slots.index(slot)
        return self.merge.load_word(RECORDS, address, slot.kind)
