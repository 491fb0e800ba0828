"""The builtins whose usual calls are written out in place."""

import ast
import functools
import math
import sys
from collections.abc import Callable

from runner.managed.compiler.arithmetic import compare, on_float, operate, truth_of
from runner.managed.compiler.emitter import UnitEmitter
from runner.managed.compiler.loops import comprehend, gathered, listed
from runner.managed.compiler.operands import Operand, small
from runner.managed.compiler.variables import Known
from runner.managed.identity import library_name
from runner.managed.leg import CONTENTS
from runner.managed.runtime import (
    arithmetic,
    control,
    dicts,
    layout,
    operators,
    reflection,
    sequences,
)


def written_out(e: UnitEmitter, known: Known, node: ast.Call) -> Operand | None:
    """None if the call is not one of those."""
    name = library_name(known.value) or ""
    if (
        node.keywords
        or (writer := _WRITERS.get(name)) is None
        or not (result := writer(e, name, node.args))
    ):
        return None
    e.assume(known)
    return result


def _consume(e: UnitEmitter, name: str, given: list[ast.expr]) -> Operand | None:
    if len(given) != 1 or not isinstance(items := given[0], ast.GeneratorExp):
        return None
    if name in ("list", "tuple", "set"):
        made = gathered(e, items) if name == "set" else listed(e, items)
        return Operand(e.call(sequences.tuple_of, made)) if name == "tuple" else made
    if name in ("any", "all"):
        e.write(answer := e.hidden(items), e.literal(name == "all"))

        def test(after: str) -> None:
            truth, onward, decided = truth_of(e, items.elt), e.text.label(), e.text.label()
            e.text.branch(truth, *((decided, onward) if name == "any" else (onward, decided)))
            e.text.begin(decided)
            e.write(answer, e.literal(name == "any"))
            e.text.jump(after)
            e.text.begin(onward)

        comprehend(e, items, test)
        return Operand(truth=e.text.let(f"icmp eq i64 {e.read(answer).word}, {layout.TRUE}"))
    return _total(e, items) if name == "sum" and sys.version_info < (3, 12) else None


def _total(e: UnitEmitter, items: ast.GeneratorExp) -> Operand:
    """From 3.12 a sum of floats is compensated, which the library's `sum` does."""
    e.write(total := e.hidden(items), small(0))
    comprehend(
        e, items, lambda _: e.write(total, operate(e, ast.Add(), e.read(total), e.value(items.elt)))
    )
    return e.read(total)


def _extreme(e: UnitEmitter, name: str, given: list[ast.expr]) -> Operand | None:
    def better(best: Operand, other: Operand) -> Operand:
        wins = compare(e, ast.Gt if name == "max" else ast.Lt, other, best)
        if not (best.double or other.double):
            word = e.text.let(f"select i1 {wins}, i64 {e.word(other)}, i64 {e.word(best)}")
            return Operand(word, seems_real=best.seems_real or other.seems_real)
        pairs = zip(("i64", "double"), e.pair(other), e.pair(best), strict=True)
        word, double = (e.text.let(f"select i1 {wins}, {t} {a}, {t} {b}") for t, a, b in pairs)
        return Operand(word, double, seems_real=True)

    if len(given) > 1:
        return functools.reduce(better, [e.value(part) for part in given])
    if not given or not isinstance(items := given[0], ast.GeneratorExp):
        return None
    best = e.hidden(items)

    def weigh(_: str) -> None:
        item, text, after = e.value(items.elt), e.text, e.text.label()
        text.unless(text.let(f"icmp ne i64 {e.load(best.word)}, 0"), first := text.label())
        e.write(best, better(e.read(best), item))
        text.jump(after)
        text.begin(first)
        e.write(best, item)
        text.begin(after)

    comprehend(e, items, weigh)
    e.call(sequences.expect_true, e.text.let(f"icmp ne i64 {e.load(best.word)}, 0"))
    return e.read(best)


def _absolute(e: UnitEmitter, _: str, given: list[ast.expr]) -> Operand | None:
    instruction = "call double @llvm.fabs.f64(double {})"
    return (
        on_float(e, e.value(given[0]), instruction, operators.absolute, "__abs__")
        if len(given) == 1
        else None
    )


def _is_instance(e: UnitEmitter, _: str, given: list[ast.expr]) -> Operand | None:
    return Operand(truth=is_instance(e, e.value(given[0]), given[1])) if len(given) == 2 else None


def _choices(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.Tuple([_, *_] as parts):
            return [choice for part in parts for choice in _choices(part)]
        case ast.BinOp(left, ast.BitOr(), right):
            return _choices(left) + _choices(right)
    return [node]


def is_instance(e: UnitEmitter, value: Operand, node: ast.expr) -> str:
    choices, value = _choices(node), Operand(e.word(value))
    if choices != [node] and all((k := e.known(c)) and isinstance(k.value, type) for c in choices):
        tests = [is_instance(e, value, choice) for choice in choices]
        return functools.reduce(lambda a, b: e.text.let(f"or i1 {a}, {b}"), tests)
    known = e.known(node)
    if known and isinstance(known.value, type) and (shape := e.world.shape_to_test(known.value)):
        row = e.table_row("subclasses", shape.number, 1)
        return e.call(reflection.is_in_row, value, row, e.fixed_word(e.assume(known)))
    return e.call(reflection.is_instance_of, value, e.value(node))


def _by_name(e: UnitEmitter, name: str, given: list[ast.expr]) -> Operand | None:
    """With a name that is written out, the other attributes of a class can be left behind."""
    match given:
        case [owner, ast.Constant(str(attribute)), *default] if len(default) <= (name == "getattr"):
            e.world.name(attribute)
            first = [e.value(owner), e.literal(attribute)]
            if name == "hasattr":
                return Operand(truth=e.call(reflection.has_attribute, *first))
            return Operand(
                e.call(reflection.attribute_by_name, *first, e.value(*default) if default else 0)
            )
        case [owner, named] if name == "getattr" and e.is_library(owner, math):
            table = e.known_value(Known(vars(math), vars(math), CONTENTS))
            return Operand(e.call(control.bound, e.call(dicts.get, table, e.value(named), 0)))
    return None


def _type_of(e: UnitEmitter, _: str, given: list[ast.expr]) -> Operand | None:
    return Operand(e.call(reflection.type_of, e.value(given[0]))) if len(given) == 1 else None


def _as_float(e: UnitEmitter, _: str, given: list[ast.expr]) -> Operand | None:
    match given:
        case [ast.Constant("inf" | "-inf" as text)]:
            return e.literal(float(text))
        case [number]:
            return Operand(e.call(arithmetic.float_of, e.value(number)), seems_real=True)
    return None


_WRITERS: dict[str, Callable[[UnitEmitter, str, list[ast.expr]], Operand | None]] = {
    **dict.fromkeys(("list", "tuple", "set", "any", "all", "sum"), _consume),
    "min": _extreme,
    "max": _extreme,
    "abs": _absolute,
    "isinstance": _is_instance,
    "getattr": _by_name,
    "hasattr": _by_name,
    "type": _type_of,
    "float": _as_float,
}
