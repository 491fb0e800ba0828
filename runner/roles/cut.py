"""A round while roles cut it into what runs side by side and what runs in order."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from runner.ir.builder import Builder, Term
from runner.ir.header import EFFECTS, HEADER
from runner.ir.nodes import (
    RECORDS,
    WORD,
    Body,
    Buffer,
    Fold,
    Function,
    Kind,
    Statement,
    Var,
)
from runner.ir.plan import Guess, Snapshot, Total
from runner.ir.stops import Stop
from runner.ir.types import Space
from runner.ir.walk import assigned, rewrite, targets, uses, walk
from runner.roles.staging import Changes, Staging


class RoundCut:
    def __init__(
        self,
        index: Var,
        body: Body,
        crossing: Iterable[Var],
        spaces: Sequence[Space],
        hopes: frozenset[Stop],
        own: Collection[int],
    ) -> None:
        """`own` has the spaces whose order of writing is not the roles' concern."""
        self.index = index
        self.crossing = frozenset(crossing)
        """The variables that a round assigns and that a later round, or the script, may read."""
        self.spaces = spaces
        self.hopes = hopes
        self.claims: dict[Var, str] = {}
        """Crossing variables that have a role, unless they turn out to be late all the same."""
        self.stale: set[Var] = set()
        """The results of reads that may see changing memory as it was earlier."""
        self.asked_again: set[Var] = set()
        """And of the reads that follow those up, in order."""
        self.roles: list[tuple[str, str]] = []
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

    def name_role(self, thing: Var | int, role: str) -> None:
        name = thing.name if isinstance(thing, Var) else self.spaces[thing].name
        if (name, role) not in self.roles:
            self.roles.append((name, role))

    def loosen(self, var: Var) -> Var:
        """A copy of the variable that a batch or a lane starts from, and never hands on."""
        copy = self.before.variable(var, f"{var.name}_bound").var
        self.claims[copy] = "loose"
        return copy


class LaneCut(RoundCut):
    """Rounds as lanes of one kernel, in place."""

    folds: list[Fold]


class BatchCut(RoundCut):
    """Rounds as batches, which change nothing and return their effects."""

    def begin(self, slots: Iterable[Var], unbounded: Collection[Var]) -> None:
        self.slots = list(slots)
        self.inputs = frozenset(self.slots).difference(HEADER, assigned(self.body))
        """The slots that are the same in every batch and in the merge."""
        self.unbounded = unbounded
        """Slots that hold a Python int by themselves."""
        self.outputs: set[Var] = set()
        self.after_group, self.epilogue, self.merge = Builder(), Builder(), Builder()
        self.after_merge = Builder()
        """Runs once nothing can stop the merge."""
        self.ahead: Body = ()
        self.before_ahead, self.after_ahead = Builder(), Builder()
        self.advanced: list[Var] = []
        """Slots that "ahead" moves on and a batch starts from, besides the script's variables."""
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
