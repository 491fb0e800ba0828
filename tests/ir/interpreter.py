"""A reference interpreter of scalar IR, with words or with Python's unbounded integers."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from runner.ir.nodes import (
    INT_MAX,
    INT_MIN,
    Access,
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
    Statement,
    Store,
    Var,
)
from runner.ir.plan import Round
from runner.ir.primitives import PRIMITIVES, Manner
from runner.ir.walk import targets

GARBAGE = 0x5EED_5EED_5EED
"""What an operation gives where its result is not defined."""

ANY_SIZE = frozenset(
    {
        *("copy", "within", "select", "eq", "ne", "lt", "le", "and", "or", "xor", "min", "max"),
        *("add", "sub", "mul", "shl", "shr", "floordiv", "mod", "mulmod", "low64"),
    }
)
"""The operations that are Python's own on an integer of any size."""


class Stopped(Exception):
    """The round is taken back. The argument names the operation, or "check"."""


class NotAWord(Exception):
    """An unbounded run gave a wide value to something that has no meaning for one."""


class _Left(Exception):
    def __init__(self, label: Label) -> None:
        self.label = label


class Outcome(NamedTuple):
    outputs: tuple[str, ...]
    """As text, in which NaNs are equal and the two zeros are not."""
    memory: dict[tuple[object, int], int]


def is_word(value: float) -> bool:
    return isinstance(value, float) or INT_MIN <= value <= INT_MAX


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _shift_left(x: int, by: int) -> int:
    # Past this, no operation that the tests apply can tell two counts apart.
    return x << min(by, 4096)


def evaluate(op: str, args: list[float], kind: Kind, *, unbounded: bool = False) -> float:
    primitive, words = PRIMITIVES[op], all(map(is_word, args))
    if not words and op not in ANY_SIZE:
        raise NotAWord
    if op == "mulmod" and not 1 <= args[2] <= 2**62 and not unbounded:
        raise Stopped(op)
    if op == "within":
        assert args[1] <= args[0] <= args[2], "a promise is broken"
    special = {"fdiv": _divide, "fdiv!": _divide, "shl": _shift_left}
    try:
        value = special.get(op, primitive.evaluate)(*args)
    except (ArithmeticError, ValueError):
        if primitive.manner is Manner.EXACT:
            raise Stopped(op) from None
        return math.nan if kind is Kind.FLOAT else GARBAGE
    if primitive.manner is Manner.LOUD or (primitive.manner is Manner.EXACT and not unbounded):
        if not (math.isfinite(value) if kind is Kind.FLOAT else is_word(value)):
            raise Stopped(op)
    elif kind is Kind.INT and primitive.manner is Manner.PLAIN and (words or op == "low64"):
        return Const.of(value).bits
    return value


class Interpreter:
    """Every cell starts as a hash of its address. Each `Access` counts in its space's cells."""

    def __init__(
        self,
        round_: Round,
        *,
        unbounded: bool = False,
        watch: Callable[[Statement, Mapping[Var, float]], None] | None = None,
    ) -> None:
        self._round = round_
        self._unbounded = unbounded
        self._watch = watch
        self._variables: dict[Var, float] = {}
        self._memory: dict[tuple[object, int], int] = {}

    def run(self, given: Mapping[Var, float], rounds: int = 1) -> Outcome:
        self._variables = dict(given)
        for number in range(rounds):
            self._variables[self._round.index] = number
            self._body(self._round.body)
        outputs = tuple(repr(self._variables[var]) for var in sorted(self._round.outputs))
        return Outcome(outputs, self._memory)

    def _read(self, atom: Atom) -> float:
        return atom.value if isinstance(atom, Const) else self._variables[atom]

    def _word(self, atom: Atom) -> int:
        if not is_word(value := self._read(atom)):
            raise NotAWord
        return value

    def _body(self, body: Body) -> None:
        for statement in body:
            if self._watch:
                self._watch(statement, self._variables)
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        match statement:
            case Let(target, op, args):
                values = [self._read(arg) for arg in args]
                result = evaluate(op, values, target.kind, unbounded=self._unbounded)
                self._variables[target] = result
            case Check(failed):
                if self._read(failed):
                    raise Stopped("check")
            case Load(target, region, address):
                at = self._word(address)
                first = (at * 2654435761 + self._memory.get((region.space, 0), 0)) % 97
                self._variables[target] = self._memory.get((region, at), first)
            case Store(region, address, value):
                self._memory[region, self._word(address)] = self._word(value)
            case Access(_, _, space, args, writes):
                count = self._memory.get((space, 0), 0)
                if writes:
                    self._memory[space, 0] = (count * 3 + sum(map(self._word, args)) + 1) % 1009
                self._variables.update(dict.fromkeys(targets(statement), count))
            case Call():
                self._call(statement)
            case If(test, then, orelse):
                self._body(then if self._read(test) else orelse)
            case Block(label, body):
                try:
                    self._body(body)
                except _Left as left:
                    if left.label is not label:
                        raise
            case Leave(label):
                raise _Left(label)
            case Loop(body):
                while True:
                    self._body(body)
            case For(index, count, body):
                for number in range(self._word(count)):
                    self._variables[index] = number
                    self._body(body)
            case _:
                raise TypeError(f"not scalar IR: {statement}")

    def _call(self, call: Call) -> None:
        (function,) = (f for f in self._round.functions if f.name == call.function)
        outer = self._variables
        self._variables = dict(zip(function.params, map(self._word, call.args), strict=True))
        self._body(function.body)
        outer.update(zip(call.targets, map(self._word, function.results), strict=True))
        self._variables = outer
