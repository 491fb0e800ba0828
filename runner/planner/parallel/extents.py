"""The proof, made as a loop begins, that no part of its rounds stores where another has business.

It finds the least and the greatest address that each load and store can have in some consecutive
rounds. A store and another access to its region are apart if the two never meet at all, or if the
memory that they cover together moves on, up or down, from each strip to the next.

The proof is given up if its own arithmetic overflows. It ignores branches, so it may work
out nonsense for an access that is never made, and harmlessly.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, product
from typing import NamedTuple

from runner.ir import layout
from runner.ir.affine import can_precompute
from runner.ir.builder import Builder, Operand, Term, atom_of
from runner.ir.nodes import (
    INT_MAX,
    INT_MIN,
    RUNTIME,
    WORD,
    Atom,
    Body,
    Check,
    Const,
    For,
    Kind,
    Let,
    Load,
    Statement,
    Store,
    Var,
)
from runner.ir.overflow import wrapped
from runner.ir.primitives import SIGNS, WRAPPING
from runner.ir.ranges import settled
from runner.ir.types import Space
from runner.ir.walk import assigned, bodies, map_bodies, substitute, targets, uses, walk
from runner.planner.parallel.neighbours import uses_a_neighbours_row
from runner.roles.staging import Changes

_MOST_PAIRS, _DEEPEST, _NEAR = 64, 40, 2**10
_CELL_BYTES = {**dict.fromkeys("?bB", 1), **dict.fromkeys("hH", 2), **dict.fromkeys("iIf", 4)}

Doubt = Callable[[Builder, Term], None]
"""Writes the code that gives the proof up, if a test holds."""
Lengths = Mapping[Atom, tuple[tuple[Atom, int], ...]]
"""For each value, the checks that it has passed: the length, and what was added to it first."""


class Extent(NamedTuple):
    """The least and the greatest that a value can be."""

    low: Atom
    high: Atom
    moves: bool = False
    """Whether they depend on which rounds are meant."""

    @property
    def is_point(self) -> bool:
        return self.low == self.high


def prove(
    loop: For,
    spaces: Sequence[Space],
    first: Operand,
    size: Operand | None,
    doubt: Doubt,
    own: Collection[Atom] = (),
) -> Body | None:
    """For the loop's rounds from `first` on, in strips of `size` or one by one.

    None if there could be no proof. A round that looks up its row needs the second kind. The
    addresses in `own` are known to name one cell, which differs from round to round.
    """
    if uses_a_neighbours_row(loop):
        return None
    b, steps, number = Builder(), Builder(), Var(Kind.INT)
    count = b.term(loop.count)
    low = high = steps.term(number)
    if size is not None:
        low = low * size
        high = (low + size).op("min", count) - 1 + first
        count = (count + size - 1).op("floordiv", size)
    low += first
    rounds = Extent(low.atom, (low if size is None else high).atom, moves=True)
    if (pairs := Finder(steps, loop, spaces, rounds, doubt).pairs(own)) is None:
        return None
    hulls = {extent: _hull(b, steps, extent) for extent in dict.fromkeys(chain(*pairs))}
    for one, other in pairs:
        rises, falls = _moves_on(b, steps, one, other)
        (low, high), (other_low, other_high) = hulls[one], hulls[other]
        doubt(steps, ~(rises | falls | (high < other_low) | (other_high < low)))
    return *b.body, For(number, count.atom, steps.body)


def cell_bytes(access: Load | Store) -> int:
    return _CELL_BYTES.get(access.element, WORD)


def _hull(b: Builder, steps: Builder, extent: Extent) -> tuple[Term, Term]:
    low, high = b.variable(INT_MAX), b.variable(INT_MIN)
    steps.add(Let(low.var, "min", (low.var, extent.low)))
    steps.add(Let(high.var, "max", (high.var, extent.high)))
    return steps.term(low), steps.term(high)


def _moves_on(b: Builder, steps: Builder, one: Extent, other: Extent) -> tuple[Term, Term]:
    """Whether what the two cover lies above all that they covered before, and whether below."""
    rises, falls = b.variable(True), b.variable(True)
    lowest, highest = b.variable(INT_MAX), b.variable(INT_MIN)
    low, high = steps.op("min", one.low, other.low), steps.op("max", one.high, other.high)
    for var, op, value in (
        (rises, "and", low > highest),
        (falls, "and", high < lowest),
        (lowest, "min", low),
        (highest, "max", high),
    ):
        steps.add(Let(var.var, op, (var.var, value.atom)))
    return steps.term(rises), steps.term(falls)


def _with_copies(body: Body, changing: set[Var], copies: dict[Var, Var]) -> Iterator[Statement]:
    """Each value of a changing variable gets a name of its own, which a check can then bound."""
    for statement in body:
        for var in sorted(changing.intersection(uses(statement)) - copies.keys()):
            copies[var] = Var(var.kind)
            yield Let(copies[var], "copy", (var,))
        renamed = substitute(statement, copies)
        for var in assigned((statement,)):
            copies.pop(var, None)
        yield map_bodies(renamed, lambda inner: tuple(_with_copies(inner, changing, dict(copies))))


class Finder:
    """Writes the code that works out the extents of values in some rounds of a loop."""

    def __init__(
        self, b: Builder, loop: For, spaces: Sequence[Space], rounds: Extent, doubt: Doubt
    ) -> None:
        self._doubt = doubt
        changing = {var for var in assigned(loop.body) - settled(loop.body) if var.kind is Kind.INT}
        loop = replace(loop, body=tuple(_with_copies(loop.body, changing, {})))
        self._b, self._loop, self._spaces, self._rounds = b, loop, spaces, rounds
        self._changing, self._changes = assigned((loop,)), Changes(loop.body)
        lasting = settled(loop.body)
        self._writers: dict[Atom, Statement] = {
            var: s for s in walk(loop.body) for var in targets(s) if var in lasting
        }
        self._lengths: Lengths = {}
        self._known: dict[Atom, Extent | None] = {}
        self._made: dict[tuple[object, ...], Atom] = {}
        self.accesses = list(self._accesses(loop.body, {}))
        """Those to memory that the loop writes, in the order of the text."""

    def pairs(self, own: Collection[Atom]) -> list[tuple[Extent, Extent]] | None:
        """The bytes of each store, with those of each access that it might meet."""
        found: dict[tuple[object, Extent, bool], bool] = {}
        for access, lengths in self.accesses:
            stores, is_own = isinstance(access, Store), access.address in own
            cells = self.bytes(access, lengths)
            if not cells or (stores and not (cells.moves or is_own)):
                return None
            key = access.region, cells, is_own
            found[key] = found.get(key, False) or stores
        met = (pair for pair in product(found, found) if found[pair[0]])
        pairs = [(a[1], z[1]) for a, z in met if a[0] == z[0] and not (a[2] and z[2])]
        return pairs if len(pairs) <= _MOST_PAIRS else None

    def value(self, atom: Atom) -> Extent | None:
        self._known, self._lengths = {}, {}
        return self._of(atom, _DEEPEST)

    def bytes(self, access: Load | Store, lengths: Lengths) -> Extent | None:
        self._known, self._lengths = {}, lengths
        if not (cells := self._of(access.address, _DEEPEST)):
            return None
        return cells._replace(high=self._op("add", cells.high, cell_bytes(access) - 1))

    def _accesses(self, body: Body, lengths: Lengths) -> Iterator[tuple[Load | Store, Lengths]]:
        for statement in body:
            if isinstance(statement, Check):
                match self._writers.get(statement.failed):
                    case Let(_, "ule", (length, index)) if {length, index}.isdisjoint(
                        self._changing - self._writers.keys() - {self._loop.index}
                    ):
                        for value, added in self._offsets(index):
                            lengths = {**lengths, value: (*lengths.get(value, ()), (length, added))}
            elif isinstance(statement, (Load, Store)) and self._changes.reach(statement):
                yield statement, lengths
            for inner in bodies(statement):
                yield from self._accesses(inner, lengths)

    def _offsets(self, index: Atom) -> Iterator[tuple[Atom, int]]:
        """The address of `a[j + 1]` may have been made from `j`."""
        yield index, 0
        match self._writers.get(index):
            case Let(_, op, (value, Const(bits=bits))) if op in SIGNS and abs(bits) < _NEAR:
                yield value, SIGNS[op] * bits

    def _op(self, name: str, *operands: Operand) -> Atom:
        if (key := (name, *map(atom_of, operands))) not in self._made:
            if name in ("add", "sub", "mul"):
                result, overflows = wrapped(self._b, name, *operands)
                self._doubt(self._b, overflows)
            else:
                result = self._b.op(name, *operands)
            self._made[key] = result.atom
        return self._made[key]

    def _of(self, atom: Atom, depth: int) -> Extent | None:
        if atom not in self._changing:
            return Extent(atom, atom)
        if atom not in self._known:
            self._known[atom] = None
            found = self._computed(atom, depth - 1) if depth else None
            self._known[atom] = found if found and found.is_point else self._checked(atom, found)
        return self._known[atom]

    def _checked(self, index: Atom, found: Extent | None) -> Extent | None:
        """An index lies within its sequence, wherever it has come from."""
        for atom, added in self._lengths.get(index, ()):
            if not (length := self._of(atom, _DEEPEST)):
                continue
            if not self._made.get(key := ("is a length", length.low)):
                self._made[key] = length.low
                self._doubt(self._b, self._b.term(length.low) < 0)  # The check is unsigned.
            low, high = atom_of(-added), self._op("sub", length.high, 1 + added)
            if found:
                low, high = self._op("max", found.low, low), self._op("min", found.high, high)
            found = Extent(low, high, bool(found and found.moves))
        return found

    def _computed(self, atom: Atom, depth: int) -> Extent | None:
        if atom is self._loop.index:
            return self._rounds
        match self._writers.get(atom):
            case For(_, count) if rounds := self._of(count, depth):
                return Extent(atom_of(0), self._op("sub", self._op("max", rounds.high, 1), 1))
            case Let(_, "copy" | "within", (source, *bounds)):
                return self._of(source, depth) or self._promised(bounds, depth)
            case Let(args=args) as let:
                found = [extent for arg in args if (extent := self._of(arg, depth))]
                return self._result(let, found) if len(found) == len(args) else None
            case Load(_, region, address, "q") as load if not self._changes.reach(load):
                is_in_heap = region.space != RUNTIME and not self._spaces[region.space].is_array
                where = self._of(address, depth) if is_in_heap else None
                return self._loaded(load, where) if where and where.is_point else None
        return None

    def _promised(self, bounds: list[Atom], depth: int) -> Extent | None:
        match [self._of(bound, depth) for bound in bounds]:
            case [Extent() as least, Extent() as greatest]:
                return Extent(least.low, greatest.high, least.moves or greatest.moves)
        return None

    def _result(self, let: Let, args: list[Extent]) -> Extent | None:
        op, moves = WRAPPING.get(let.op, let.op), any(arg.moves for arg in args)
        if all(arg.is_point for arg in args):
            if not can_precompute(let):
                return None
            return Extent(value := self._op(op, *(arg.low for arg in args)), value, moves)
        one, other = args[0], args[-1]
        match op:
            case "wadd" | "min" | "max":
                ends = [(one.low, other.low), (one.high, other.high)]
            case "wsub":
                ends = [(one.low, other.high), (one.high, other.low)]
            case "wmul":
                ends = list(product(one[:2], other[:2]))
            case _:
                return None
        values = list(dict.fromkeys(self._op(op.removeprefix("w"), *pair) for pair in ends))
        if op != "wmul":
            return Extent(values[0], values[-1], moves)
        low, high = (reduce(lambda a, z: self._op(end, a, z), values) for end in ("min", "max"))
        return Extent(low, high, moves)

    def _loaded(self, load: Load, where: Extent) -> Extent:
        """A word of a container. Anywhere in the heap is safe to read, whatever guards the load."""
        if (key := (load.region, where.low)) not in self._made:
            b = self._b
            self._doubt(b, b.op("ule", b.load(layout.ARENA, layout.HEAP + layout.TOP), where.low))
            self._made[key] = b.load(load.region, where.low).atom
        return Extent(self._made[key], self._made[key], where.moves)
