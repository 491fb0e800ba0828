"""Writing IR with Python's own operators."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from runner.ir.nodes import (
    FALSE,
    TRUE,
    Atom,
    Block,
    Body,
    Call,
    Check,
    Const,
    For,
    If,
    Kind,
    Label,
    Leave,
    Let,
    Load,
    Loop,
    Region,
    SourceLine,
    Statement,
    Store,
    Var,
)
from runner.ir.primitives import fold, result_kind
from runner.ir.stops import Stop

WORD_CODES = {Kind.BOOL: "q", Kind.INT: "q", Kind.FLOAT: "d"}
_NEUTRAL = {
    **dict.fromkeys(("wadd", "add", "wsub", "sub", "shr", "ushr", "wshl", "or", "xor"), 0),
    **dict.fromkeys(("wmul", "mul", "floordiv"), 1),
}


class Term:
    """An atom that can be computed with. Its integer arithmetic wraps."""

    __slots__ = ("atom", "builder")

    def __init__(self, builder: Builder, atom: Atom) -> None:
        self.builder = builder
        self.atom = atom

    @property
    def kind(self) -> Kind:
        return self.atom.kind

    @property
    def constant(self) -> float | None:
        return self.atom.value if isinstance(self.atom, Const) else None

    @property
    def var(self) -> Var:
        assert isinstance(self.atom, Var)
        return self.atom

    def op(self, name: str, *others: Operand) -> Term:
        return self.builder.op(name, self, *others)

    def _arithmetic(self, name: str, left: Operand, right: Operand) -> Term:
        return self.builder.op(("f" if self.kind is Kind.FLOAT else "w") + name, left, right)

    def __add__(self, other: Operand) -> Term:
        return self._arithmetic("add", self, other)

    def __sub__(self, other: Operand) -> Term:
        return self._arithmetic("sub", self, other)

    def __rsub__(self, other: Operand) -> Term:
        return self._arithmetic("sub", other, self)

    def __mul__(self, other: Operand) -> Term:
        return self._arithmetic("mul", self, other)

    def __truediv__(self, other: Operand) -> Term:
        return self.op("fdiv", other)

    def __neg__(self) -> Term:
        return self.op("fneg") if self.kind is Kind.FLOAT else 0 - self

    def __abs__(self) -> Term:
        return self.op("fabs") if self.kind is Kind.FLOAT else self.op("max", -self)

    def __and__(self, other: Operand) -> Term:
        return self.op("and", other)

    def __or__(self, other: Operand) -> Term:
        return self.op("or", other)

    def __xor__(self, other: Operand) -> Term:
        return self.op("xor", other)

    def __invert__(self) -> Term:
        return self.op("not") if self.kind is Kind.BOOL else self ^ -1

    def __lshift__(self, other: Operand) -> Term:
        return self.op("wshl", other)

    def __rshift__(self, other: Operand) -> Term:
        """Shifts zeros in."""
        return self.op("ushr", other)

    def __lt__(self, other: Operand) -> Term:
        return self.op("lt", other)

    def __le__(self, other: Operand) -> Term:
        return self.op("le", other)

    def __gt__(self, other: Operand) -> Term:
        return self.builder.op("lt", other, self)

    def __ge__(self, other: Operand) -> Term:
        return self.builder.op("le", other, self)

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth until its kernel runs")

    def eq(self, other: Operand) -> Term:
        return self.op("eq", other)

    def ne(self, other: Operand) -> Term:
        return self.op("ne", other)

    def outside(self, low: int, high: int) -> Term:
        """Whether an integer lies outside the bounds, which are inclusive."""
        return (self < low) | (self > high)

    def choose(self, then: Operand, otherwise: Operand) -> Term:
        return self.op("select", then, otherwise)

    def set(self, value: Operand) -> None:
        self.builder.add(Let(self.var, "copy", (atom_of(value),)))

    def as_word(self) -> Term:
        """The bits, as an integer."""
        if self.kind is Kind.INT:
            return self
        return self.op("to_bits" if self.kind is Kind.FLOAT else "widen")


Operand = Term | Var | Const | float


def atom_of(operand: Operand) -> Atom:
    if isinstance(operand, Term):
        return operand.atom
    return operand if isinstance(operand, (Var, Const)) else Const.of(operand)


def simplest(op: str, args: Sequence[Atom]) -> Atom | None:
    """An atom that is plainly the operation's result, if there is one."""
    if (constant := fold(op, args)) is not None:
        return constant
    first, last = args[0], args[-1]
    if op == "select" and isinstance(first, Const):
        return args[1] if first.bits else last
    if op in ("and", "or") and first.kind is Kind.BOOL:
        absorbing = FALSE if op == "and" else TRUE
        if isinstance(first, Const) or isinstance(last, Const):
            return absorbing if absorbing in args else last if isinstance(first, Const) else first
    if isinstance(last, Const) and _NEUTRAL.get(op) == last.bits:
        return first
    if op in ("wadd", "wmul") and isinstance(first, Const) and _NEUTRAL[op] == first.bits:
        return last
    return None


class Builder:
    """Collects statements, folding what is constant."""

    def __init__(self) -> None:
        self.statements: list[Statement] = []

    @property
    def body(self) -> Body:
        return tuple(self.statements)

    def add(self, *statements: Statement) -> None:
        self.statements += statements

    def term(self, operand: Operand) -> Term:
        return Term(self, atom_of(operand))

    def op(self, name: str, *operands: Operand) -> Term:
        args = tuple(map(atom_of, operands))
        kind = result_kind(name, [arg.kind for arg in args])
        result = simplest(name, args)
        if not isinstance(result, Const):
            # The result is copied, because the operand may be assigned again.
            target = Var(kind)
            self.add(Let(target, "copy", (result,)) if result else Let(target, name, args))
            result = target
        return Term(self, result)

    def variable(self, first: Operand, name: str = "") -> Term:
        variable = self.term(Var(atom_of(first).kind, name))
        variable.set(first)
        return variable

    def check(self, failed: Operand, stop: Stop = Stop.FAULT) -> None:
        if atom_of(failed) != FALSE:
            self.add(Check(atom_of(failed), stop))

    def load(self, region: Region, address: Operand, element: str = "q") -> Term:
        target = Var(Kind.FLOAT if element in "df" else Kind.INT)
        self.add(Load(target, region, atom_of(address), element))
        return self.term(target)

    def store(self, region: Region, address: Operand, value: Operand, element: str = "") -> None:
        term = self.term(value)
        stored = term.as_word() if term.kind is Kind.BOOL else term
        self.add(Store(region, atom_of(address), stored.atom, element or WORD_CODES[term.kind]))

    def load_word(self, region: Region, address: Operand, kind: Kind) -> Term:
        word = self.load(region, address, WORD_CODES[kind])
        return word.ne(0) if kind is Kind.BOOL else word

    def call(self, function: str, args: Sequence[Operand], *results: Kind) -> list[Term]:
        targets = tuple(map(Var, results))
        self.add(Call(targets, function, tuple(map(atom_of, args))))
        return [self.term(target) for target in targets]

    @contextmanager
    def into(self, statements: list[Statement]) -> Iterator[list[Statement]]:
        """Build into another list for a while."""
        outer, self.statements = self.statements, statements
        try:
            yield statements
        finally:
            self.statements = outer

    @contextmanager
    def when(self, test: Operand) -> Iterator[None]:
        with self.into([]) as then:
            yield
        self.add(If(atom_of(test), tuple(then)))

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        """The other arm of the `when` just before."""
        last = self.statements.pop()
        assert isinstance(last, If)
        with self.into([]) as orelse:
            yield
        self.add(If(last.test, last.then, tuple(orelse)))

    @contextmanager
    def block(self, name: str = "done") -> Iterator[Label]:
        label = Label(name)
        with self.into([]) as body:
            yield label
        self.add(Block(label, tuple(body)))

    @contextmanager
    def loop(self) -> Iterator[Label]:
        with self.block() as done:
            with self.into([]) as body:
                yield done
            self.add(Loop(tuple(body)))

    @contextmanager
    def count(self, rounds: Operand, place: SourceLine | None = None) -> Iterator[Term]:
        index, limit = Var(Kind.INT), self.op("copy", rounds)
        with self.into([]) as body:
            yield self.term(index)
        self.add(For(index, limit.atom, tuple(body), place))

    def leave(self, label: Label, test: Operand = True) -> None:
        self.add(Leave(label) if test is True else If(atom_of(test), (Leave(label),)))
