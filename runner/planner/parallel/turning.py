"""Lanes that go down a column of an array read a copy that has its columns for rows.

The copy is made as the loop is entered, so this is only for cells that are read again and again.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from runner.ir.builder import Builder, Term
from runner.ir.nodes import Atom, Body, Const, For, Kind, Let, Load, Loop, Statement, Var
from runner.ir.plan import Input, Round, Turned
from runner.ir.primitives import SIGNS
from runner.ir.ranges import settled
from runner.ir.types import Array, Space
from runner.ir.walk import assigned, bodies, rewrite, walk
from runner.marshal.paths import follow_or_absent

_LEAST_ROUNDS = 16


class Table(NamedTuple):
    """An array of two dimensions that may be turned."""

    turned: Turned
    type: Array
    address: Var
    rows: Var
    row_stride: Var


def tables(
    inputs: Sequence[Input], spaces: Sequence[Space], names: Mapping[str, object], most_bytes: int
) -> Iterator[Table]:
    for number, (path, type_, slots, _) in enumerate(inputs):
        if isinstance(type_, Array) and type_.dimensions == 2 and type_.dense:
            array: Any = follow_or_absent(names, path)
            if 0 < array.nbytes <= most_bytes and not spaces[type_.space].written:
                _, address, rows, _, row_stride, _ = slots
                turned = Turned(number, Var(Kind.INT, "turned"), most_bytes)
                yield Table(turned, type_, address, rows, row_stride)


class _Crooked(Exception):
    """An address is not the table's plus rows plus bytes."""


class Turning:
    def __init__(self, round_: Round, found: Sequence[Table], rounds: int) -> None:
        changing = assigned(round_.body)
        self._tables = [t for t in found if t.address not in changing and rounds >= _LEAST_ROUNDS]
        lasting = settled(round_.body) if self._tables else set()
        self._unsettled = changing - lasting
        self._lets: dict[Atom, Let] = {
            s.target: s for s in walk(round_.body) if isinstance(s, Let) and s.target in lasting
        }
        self._derived = {
            t: _made_from({t.address, t.row_stride}, round_.body) for t in self._tables
        }
        self._depths = dict(_depths(round_.body, 1, changing)) if self._tables else {}

    def along(self, index: Var, body: Body) -> Body:
        """The body of a loop, as it would best be if its rounds were lanes."""
        return rewrite(body, lambda s: self._turned(s, index) or (s,)) if self._depths else body

    def _turned(self, load: Statement, index: Var) -> Body:
        if not (isinstance(load, Load) and (depth := self._depths.get(id(load)))):
            return ()
        for table in (table for table in self._tables if table.type.space == load.region.space):
            b = Builder()
            try:
                bases, row, across = self._parts(b, table, load.address)
            except _Crooked:
                continue
            self._lets.update((s.target, s) for s in b.body if isinstance(s, Let))
            is_reread = depth > 1 + (across.constant is None)
            slopes = abs(self._slope(row.atom, index)), self._slope(across.atom, index)
            if bases.constant == 1 and is_reread and slopes == (1, 0):
                address = row * table.type.scalar.size + (across * table.rows + table.turned.slot)
                return *b.body, Load(load.target, load.region, address.atom, load.element)
        return ()

    def _parts(self, b: Builder, table: Table, atom: Atom) -> tuple[Term, ...]:
        """An address as multiples of the table's, of its stride, and of one byte."""
        if atom in (table.address, table.row_stride):
            return (
                b.term(int(atom is table.address)),
                b.term(int(atom is table.row_stride)),
                b.term(0),
            )
        if atom not in self._derived[table]:
            if atom in self._unsettled:
                raise _Crooked
            return b.term(0), b.term(0), b.term(atom)
        match self._lets.get(atom):
            case Let(_, "copy", (source,)):
                return self._parts(b, table, source)
            case Let(_, "wadd" | "wsub" as op, args):
                one, other = (self._parts(b, table, arg) for arg in args)
                return tuple(b.op(op, x, y) for x, y in zip(one, other, strict=True))
            case Let(_, "wmul", (one, other)) if table.row_stride in (one, other):
                factor = other if one is table.row_stride else one
                if factor not in self._derived[table]:
                    return b.term(0), self._parts(b, table, factor)[2], b.term(0)
        raise _Crooked

    def _slope(self, atom: Atom, index: Var) -> int:
        """What it gains with each round, as far as sums show."""
        match self._lets.get(atom):
            case Let(_, "copy" | "within", (source, *_)):
                return self._slope(source, index)
            case Let(_, op, (one, other)) if op in SIGNS:
                return self._slope(one, index) + SIGNS[op] * self._slope(other, index)
            case Let(_, "wmul", (one, Const(bits=factor)) | (Const(bits=factor), one)):
                return self._slope(one, index) * factor
        return int(atom is index)


def _made_from(sources: set[Atom], body: Body) -> set[Atom]:
    lets = [s for s in walk(body) if isinstance(s, Let)]
    while more := {s.target for s in lets if not sources.isdisjoint(s.args)} - sources:
        sources = sources | more
    return sources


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
