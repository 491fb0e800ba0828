"""Random rounds, and what it means for a pass to keep their meaning."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from random import Random

from runner.ir.builder import Builder, Operand, Term
from runner.ir.nodes import INT_MAX, INT_MIN, Access, Kind, Label, Region, Var
from runner.ir.plan import Round
from runner.ir.verifier import verify
from tests.ir.interpreter import Interpreter, NotAWord, Outcome, Stopped

SMALL = (0, 1, -1, 2, 3, 4, 7, 8, -8, 10, 63, 64, 65, 255)
LARGE = (2**31, 2**32 - 1, 2**53, -(2**53), 2**61 - 1, 2**62, INT_MAX, INT_MIN, INT_MIN + 1)
FLOATS = (0.0, -0.0, 1.0, -2.0, 0.1, 0.25, 3.0, 1e308, 5e-324, math.inf, -math.inf, math.nan)
REGIONS = (Region(0, "items"), Region(0, "header"), Region(1, "items"), Region(1, "header"))

_BINARY = (
    *("add", "sub", "mul", "add", "sub", "mul", "add!", "sub!", "mul!", "min", "max"),
    *("and", "or", "xor", "wadd", "wadd", "wsub", "wmul", "wshl", "ushr"),
)
_FLOAT = ("fadd", "fsub", "fmul", "fdiv", "fadd!", "fsub!", "fmul!", "fdiv!")


class _Writer:
    def __init__(self, random: Random) -> None:
        self.random, self.b = random, Builder()
        kinds = (Kind.INT,) * 5 + (Kind.FLOAT, Kind.FLOAT, Kind.BOOL)
        self.index, self.given = Var(Kind.INT, "i"), tuple(Var(kind, "g") for kind in kinds)
        self.known = [self.b.term(var) for var in (self.index, *self.given)]
        self.state = [self.b.term(self.given[at]) for at in (3, 4, 6, 7)]
        self.labels: list[Label] = []

    def term(self, kind: Kind = Kind.INT) -> Term:
        terms = [term for term in self.known if term.kind is kind]
        return self.random.choice(terms[-3:] if self.random.random() < 0.5 else terms)

    def operand(self, kind: Kind = Kind.INT) -> Operand:
        if self.random.random() < 0.65:
            return self.term(kind)
        integers = SMALL if self.random.random() < 0.8 else LARGE
        constants = {Kind.INT: integers, Kind.FLOAT: FLOATS, Kind.BOOL: (False, True)}
        return self.random.choice(constants[kind])

    def test(self) -> Term:
        b, choice = self.b, self.random.choice
        match self.random.randrange(8):
            case 0:
                return ~self.term(Kind.BOOL)
            case 1:
                op = choice(("and", "or", "xor", "eq"))
                return b.op(op, self.term(Kind.BOOL), self.operand(Kind.BOOL))
            case 2:
                op = choice(("lt", "le", "eq", "ne"))
                return b.op(op, self.term(Kind.FLOAT), self.operand(Kind.FLOAT))
            case 3:
                return self.term(Kind.BOOL)
        op = choice(("lt", "le", "lt", "le", "eq", "ne", "ult", "ule"))
        return b.op(op, self.operand(), self.operand())

    def value(self) -> Term:
        b, choice, x, y = self.b, self.random.choice, self.term(), self.operand()
        match self.random.randrange(16):
            case 0 | 1:
                b.check(b.op("eq", y, 0))
                return x.op(choice(("floordiv", "mod", "mod", "umod", "udiv")), y)
            case 2:
                by = b.op("and", y, 127)
                return x.op("shl", by) if choice((0, 1)) else x.op("shr", by.op("min", 63))
            case 3:
                return x.op(choice(("low64", "low64", "signed", "to_float", "bit_length")))
            case 4:
                kind = choice(list(Kind))
                return self.test().choose(self.operand(kind), self.operand(kind))
            case 5:
                return self.test()
            case 6:
                return self.term(Kind.FLOAT).op(choice(_FLOAT), self.operand(Kind.FLOAT))
            case 7:
                return b.load(choice(REGIONS), self.address())
            case 8:
                return (x & 15).op("within", 0, 15)
            case 9:
                return self.test().op("widen")
        return x.op(choice(_BINARY), y)

    def address(self) -> Operand:
        choice = self.random.choice
        if choice((0, 1)):
            return choice((0, 8, self.given[0]))
        return self.known[1] + (choice(self.known[:3]) + choice((-1, 0, 1))) * 8

    def body(self, length: int, depth: int) -> None:
        for _ in range(length):
            self.statement(depth)
        if self.known[-1].kind is Kind.INT:
            self.b.store(Region(2, "seen"), self.random.randrange(99), self.known[-1].op("low64"))

    def statement(self, depth: int) -> None:
        b, choice = self.b, self.random.choice
        match self.random.randrange(30 if depth else 25):
            case 0 | 1 | 2:
                variable = choice(self.state)
                variable.set(self.operand(variable.kind))
            case 3:
                variable = choice([term for term in self.state if term.kind is Kind.INT])
                variable.set(variable.op(choice(("add", "xor", "min", "mul")), self.operand()))
            case 4:
                b.check(self.test() & self.test() if choice((0, 1, 1)) else self.test())
            case 5:
                b.store(choice(REGIONS), self.address(), self.term().op("low64"))
            case 6:
                result = Var(Kind.INT)
                b.add(Access((result,), "poke", choice((0, 1)), (self.index,), choice((0, 1)) > 0))
                self.known.append(b.term(result))
            case 7 if self.labels:
                b.leave(choice(self.labels), self.test())
            case 8:
                self.state.append(b.variable(self.operand(), "v"))
                self.known.append(self.state[-1])
            case number if number >= 25:
                self.compound(depth - 1)
            case _:
                self.known.append(self.value())

    @contextmanager
    def scope(self, *labels: Label) -> Iterator[None]:
        outer = self.known, self.state, self.labels
        self.known, self.state, self.labels = [*self.known], [*self.state], [*self.labels, *labels]
        yield
        self.known, self.state, self.labels = outer

    def compound(self, depth: int) -> None:
        b, length = self.b, self.random.randrange(1, 8)
        match self.random.randrange(5):
            case 0 | 1:
                with b.when(self.test()), self.scope():
                    self.body(length, depth)
                with b.otherwise(), self.scope():
                    self.body(self.random.randrange(4), depth)
            case 2:
                with b.block() as done, self.scope(done):
                    self.body(length, depth)
            case 3:
                with b.count(b.op("and", self.operand(), 3)) as index, self.scope():
                    self.known.append(index)
                    self.body(length, depth)
            case 4:
                left = b.variable(self.random.randrange(3), "left")
                with b.loop() as done, self.scope(done):
                    self.body(length // 2, depth)
                    b.leave(done, left <= 0)
                    left.set(left - 1)
                    self.body(length // 2, depth)


def random_round(random: Random, length: int = 20) -> Round:
    writer = _Writer(random)
    outputs = frozenset(term.var for term in writer.state[1:])
    writer.body(length, 3)
    for term in writer.state[1:3]:
        term.set(writer.term(term.kind))
    return Round(writer.index, writer.b.body, writer.given, outputs)


def random_inputs(random: Random, round_: Round) -> dict[Var, float]:
    integers = random.choice((SMALL, SMALL, SMALL + LARGE, range(-99, 99)))
    values = {Kind.INT: integers, Kind.FLOAT: FLOATS, Kind.BOOL: (False, True)}
    return {var: random.choice(values[var.kind]) for var in round_.given}


def outcome(
    round_: Round, given: Mapping[Var, float], rounds: int = 1, *, unbounded: bool = False
) -> Outcome | Stopped:
    try:
        return Interpreter(round_, unbounded=unbounded).run(given, rounds)
    except Stopped as stopped:
        return stopped


def assert_well_formed(round_: Round) -> None:
    verify(round_.body, (*round_.given, round_.index), round_.outputs)
    for function in round_.functions:
        verify(function.body, function.params, function.results)


def assert_same_meaning(
    before: Round, after: Round, given: Mapping[Var, float], rounds: int = 1
) -> None:
    """No stop is added, and none is lost but an overflow whose true result is delivered."""
    old, new = outcome(before, given, rounds), outcome(after, given, rounds)
    if isinstance(new, Stopped):
        # `mulmod` may refuse a modulus that `mod` takes: the price of its never overflowing.
        assert isinstance(old, Stopped) or new.args == ("mulmod",), f"{before}\n{after}\n{given}"
    elif isinstance(old, Stopped):
        with suppress(NotAWord):
            true = outcome(before, given, rounds, unbounded=True)
            assert new == true, f"{before}\n{after}\n{given}"
    else:
        assert new == old, f"{before}\n{after}\n{given}"
