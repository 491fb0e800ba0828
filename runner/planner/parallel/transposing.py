"""Lanes that go down a column of an array read a transposed copy of it.

The copy is made as the loop is entered, so this is only for cells that are read again and again.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from runner.ir.affine import AffineSteps
from runner.ir.builder import Builder, Term
from runner.ir.nodes import Atom, Body, For, Kind, Let, Load, Loop, Statement, Var
from runner.ir.plan import Round, Transposed
from runner.ir.ranges import settled
from runner.ir.types import Array
from runner.ir.walk import assigned, bodies, derived, rewrite, walk
from runner.marshal.paths import follow_or_absent
from runner.planner.draft import Lowered, Matrix, Planning

_LEAST_ROUNDS = 16


def matrices(lowered: Lowered, planning: Planning) -> Iterator[Matrix]:
    """The inputs that may be transposed: small enough to copy, and never written by the loop."""
    most_bytes = planning.target.most_transposed if planning.is_on("gathers") else 0
    for number, (path, type_, slots, _) in enumerate(lowered.inputs):
        if isinstance(type_, Array) and type_.dimensions == 2 and type_.dense:
            array: Any = follow_or_absent(planning.names, path)
            if 0 < array.nbytes <= most_bytes and not lowered.spaces[type_.space].written:
                _, address, rows, _, row_stride, _ = slots
                copy = Transposed(number, Var(Kind.INT, "transposed"), most_bytes)
                yield Matrix(copy, type_, address, rows, row_stride)


class _NotByRows(Exception):
    """An address is not the sum of the matrix's address, some rows and some bytes."""


class Transposer:
    def __init__(self, round_: Round, found: Sequence[Matrix], rounds: int) -> None:
        changing = assigned(round_.body)
        self._matrices = [t for t in found if t.address not in changing and rounds >= _LEAST_ROUNDS]
        lasting = settled(round_.body) if self._matrices else set()
        self._unsettled = changing - lasting
        self._lets: dict[Atom, Let] = {
            s.target: s for s in walk(round_.body) if isinstance(s, Let) and s.target in lasting
        }
        self._derived = {t: derived({t.address, t.row_stride}, round_.body) for t in self._matrices}
        self._depths = dict(_depths(round_.body, 1, changing)) if self._matrices else {}

    def along(self, index: Var, body: Body) -> Body:
        """The body of a loop, reading transposed copies where that helps lanes along `index`."""
        return rewrite(body, lambda s: self._transposed(s, index) or (s,)) if self._depths else body

    def _transposed(self, load: Statement, index: Var) -> Body:
        if not (isinstance(load, Load) and (depth := self._depths.get(id(load)))):
            return ()
        for matrix in (
            matrix for matrix in self._matrices if matrix.type.space == load.region.space
        ):
            b = Builder()
            try:
                bases, row, across = self._parts(b, matrix, load.address)
            except _NotByRows:
                continue
            self._lets.update((s.target, s) for s in b.body if isinstance(s, Let))
            is_reread = depth > 1 + (across.constant is None)
            steps = AffineSteps(index, lambda var: self._lets.get(var, 0))
            goes_down = steps.of(row.atom) in (1, -1) and steps.of(across.atom) == 0
            if bases.constant == 1 and is_reread and goes_down:
                address = row * matrix.type.scalar.size + (across * matrix.rows + matrix.copy.slot)
                return *b.body, Load(load.target, load.region, address.atom, load.element)
        return ()

    def _parts(self, b: Builder, matrix: Matrix, atom: Atom) -> tuple[Term, ...]:
        """An address as multiples of the matrix's address, of its row stride, and of one byte."""
        if atom in (matrix.address, matrix.row_stride):
            return (
                b.term(int(atom is matrix.address)),
                b.term(int(atom is matrix.row_stride)),
                b.term(0),
            )
        if atom not in self._derived[matrix]:
            if atom in self._unsettled:
                raise _NotByRows
            return b.term(0), b.term(0), b.term(atom)
        match self._lets.get(atom):
            case Let(_, "copy", (source,)):
                return self._parts(b, matrix, source)
            case Let(_, "wadd" | "wsub" as op, args):
                one, other = (self._parts(b, matrix, arg) for arg in args)
                return tuple(b.op(op, x, y) for x, y in zip(one, other, strict=True))
            case Let(_, "wmul", (one, other)) if matrix.row_stride in (one, other):
                factor = other if one is matrix.row_stride else one
                if factor not in self._derived[matrix]:
                    return b.term(0), self._parts(b, matrix, factor)[2], b.term(0)
        raise _NotByRows


def _depths(body: Body, depth: int, changing: set[Var]) -> Iterator[tuple[int, int]]:
    """For each load whose address moves with its innermost loop: how many loops are around it."""
    for statement in body:
        if isinstance(statement, Load) and statement.address in changing:
            yield id(statement), depth
        elif isinstance(statement, (Loop, For)):
            yield from _depths(statement.body, depth + 1, assigned((statement,)))
        else:
            for inner in bodies(statement):
                yield from _depths(inner, depth, changing)
