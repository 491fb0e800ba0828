"""`x = (a * x + c) % m`, as in a hand-written generator of random numbers, or `x += c`.

So many steps are again one such step, so each round works out its own x from a table of them. The
round then takes its true step and checks that against the table, which proves x by induction.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from runner.ir.builder import Builder, Operand, Term
from runner.ir.header import REACHED, START
from runner.ir.layout import WINDOW
from runner.ir.nodes import WORD, Atom, Block, Body, Const, Kind, Let, Statement, Var
from runner.ir.primitives import WRAPPING
from runner.ir.stops import Stop
from runner.ir.walk import assigned, clone, fresh_names, walk
from runner.roles.cut import BatchCut
from runner.roles.slices import Slicer
from runner.runtime.generators import algorithm_of

_SPAN, _WIDEST_GROUP = 256, 64
"""The table serves so many rounds from one x."""
_ROWS = _SPAN + 2 * _WIDEST_GROUP
_WHOLE_WORD, _LARGEST_MODULUS = 2**64, 3 * 10**9
"""A product of two residues must fit a word, unless it may wrap."""
_PRODUCTS = ("wmul", "mul", "mul!", "mulmod")
_REDUCING = ("mod", "mulmod", "and")
_LINEAR = (*WRAPPING, *_REDUCING, "copy", "within", "low64")


class _Leap(NamedTuple):
    """Takes x to `factor * x + offset`."""

    factor: Term
    offset: Term


class _Congruence(NamedTuple):
    var: Var
    step: Body
    modulus: int

    def reduced(self, value: Term) -> Term:
        if self.modulus.bit_count() == 1:
            return value & self.modulus - 1
        return value.op("mod", self.modulus)

    def after(self, b: Builder, leap: _Leap, x: Operand) -> Term:
        parts = [b.term(part) for part in (leap.factor, x, leap.offset)]
        if self.modulus <= _LARGEST_MODULUS:
            parts = [part.op("within", 0, self.modulus - 1) for part in parts]
        return self.reduced(parts[0] * parts[1] + parts[2])

    def one_step(self, b: Builder) -> _Leap:
        def from_(x: int) -> Term:
            names = fresh_names(assigned(self.step))
            (own := b.term(names[self.var])).set(x)
            b.add(*clone(self.step, names))
            return own

        offset = self.reduced(from_(0))
        return _Leap(self.reduced(from_(1) - offset), offset)

    def extend(self, b: Builder, leap: _Leap, by: _Leap) -> None:
        """The parts of `leap` are variables."""
        offset = self.after(b, by, leap.offset)
        leap.factor.set(self.after(b, _Leap(by.factor, b.term(0)), leap.factor))
        leap.offset.set(offset)


def claim_all(cut: BatchCut, variables: Sequence[Var]) -> bool:
    """For all or none, since other code that is run ahead could not find their values."""
    draws = any(algorithm_of(cut.spaces[space].maker) for space in cut.changes.whole)
    found = [congruence for var in variables if (congruence := _congruence(cut, var))]
    if draws or len(found) < len(variables):
        return False
    for congruence in found:
        _skip(cut, congruence)
        _look_up(cut, congruence)
    return True


def _congruence(cut: BatchCut, var: Var) -> _Congruence | None:
    needed = Slicer(cut).needed({var}).values()
    chosen = {id(s) for s in needed if not isinstance(s, Block)}
    step = [s for s in walk(cut.body) if id(s) in chosen]
    varying: set[Atom] = {var}
    modulus, known = _WHOLE_WORD, {var, *cut.inputs}
    for let in step:
        if not (isinstance(let, Let) and {a for a in let.args if isinstance(a, Var)} <= known):
            return None
        known.add(let.target)
        if not (places := [at for at, arg in enumerate(let.args) if arg in varying]):
            continue
        varying.add(let.target)
        is_sum = WRAPPING.get(let.op) in ("wadd", "wsub")
        is_linear = is_sum or places == [0] or (places == [1] and let.op in _PRODUCTS)
        if let.op not in _LINEAR or not is_linear:
            return None
        if let.op in _REDUCING:
            modulus = _modulus_of(let)
    is_alone = assigned(step) & cut.crossing == {var} and var in cut.slots
    is_alone &= var.kind is Kind.INT
    return _Congruence(var, tuple(step), modulus) if modulus and is_alone else None


def _modulus_of(let: Let) -> int:
    """0 if it will not do."""
    if not isinstance(last := let.args[-1], Const):
        return 0
    modulus = last.bits + (let.op == "and")
    is_small = let.op != "and" and modulus <= _LARGEST_MODULUS
    return modulus if modulus > 1 and (is_small or modulus.bit_count() == 1) else 0


def _skip(cut: BatchCut, congruence: _Congruence) -> None:
    """In the program "ahead": take x past the rounds, by squaring."""
    b = cut.after_ahead
    x, left = b.term(congruence.var), b.variable(b.term(REACHED) - START)
    power = _Leap(*map(b.variable, congruence.one_step(b)))
    with b.loop() as done:
        b.leave(done, left <= 0)
        x.set((left & 1).ne(0).choose(congruence.after(b, power, x), x))
        congruence.extend(b, power, power)
        left.set(left >> 1)
    cut.advanced.append(congruence.var)


def _look_up(cut: BatchCut, congruence: _Congruence) -> None:
    b, var = cut.before, congruence.var
    cut.buffers.append(table := cut.buffer("leaps", 2))
    b.check(b.term(table.capacity) < _ROWS, Stop.FULL)
    b.check(congruence.reduced(b.term(var)).ne(var), Stop.CONFLICT)

    def cells(row: Term) -> list[Term]:
        return [(row + _ROWS * column) * WORD + table.start for column in range(2)]

    step, so_far = congruence.one_step(b), _Leap(b.variable(1), b.variable(0))
    with b.count(_ROWS) as row:
        for cell, part in zip(cells(row), so_far, strict=True):
            b.store(WINDOW, cell, part)
        congruence.extend(b, so_far, step)
    origin, at_origin = b.variable(START, "origin").var, b.variable(var).var

    def at(b: Builder, round_: Operand) -> Term:
        row = b.term(round_) - origin
        return congruence.after(b, _Leap(*(b.load(WINDOW, cell) for cell in cells(row))), at_origin)

    b = cut.after_group
    with b.when(b.term(REACHED) - origin >= _SPAN):
        b.term(at_origin).set(at(b, REACHED))
        b.term(origin).set(REACHED)

    def checked(last: Statement) -> Iterable[Statement]:
        (b := Builder()).add(last)
        b.check(at(b, b.term(cut.index) + 1).ne(var), Stop.CONFLICT)
        return b.body

    cut.replace([cut.writers[var][-1]], checked)
    (b := Builder()).term(var).set(at(b, cut.index))
    cut.crossing -= {var}
    cut.body = clone((*b.body, *cut.body), {var: Var(var.kind, var.name)})
