"""Code for calling a function or a class that is known, and for calling any value."""

import ast
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

from runner.managed.compiler.confluence import Confluence
from runner.managed.compiler.emitter import UnitEmitter
from runner.managed.compiler.operands import NONE, Operand, real
from runner.managed.compiler.routines import routine_of
from runner.managed.compiler.world import ClassShape, Unit
from runner.managed.identity import ABSENT, UNUSABLE, defaults_of
from runner.managed.marks import PARTIAL
from runner.managed.runtime import (
    callouts,
    calls,
    control,
    copying,
    dicts,
    formatting,
    instances,
    layout,
    reals,
    reflection,
    sequences,
    state,
)
from runner.managed.runtime.subset import Struct

_SHOWING = {formatting.text_of, formatting.repr_of, formatting.formatted}
_REFLECTING = {
    *(reflection.attribute_by_name, reflection.has_attribute, reflection.set_by_name),
    *(reflection.set_past_class, copying.shallow_copy),
}

Callee = Callable[[], str]
"""Writes the code that gives the function object, which few calls need."""


class Arguments(NamedTuple):
    positional: list[Operand]
    keywords: dict[str, Operand]

    def after(self, first: Operand) -> "Arguments":
        return self._replace(positional=[first, *self.positional])


def evaluated(e: UnitEmitter, node: ast.Call) -> Arguments:
    """For a call with no stars."""
    positional = [e.value(argument) for argument in node.args]
    return Arguments(positional, {k.arg or "": e.value(k.value) for k in node.keywords})


def passed(e: UnitEmitter, arguments: Arguments) -> tuple[str, int, str]:
    """The array, the count and the names that the runtime's calls take."""
    words = [*map(e.word, (*arguments.positional, *arguments.keywords.values()))]
    names = e.literal(tuple(arguments.keywords)).word if arguments.keywords else "0"
    e.levels = max(e.levels, 1)
    return e.array(words), len(arguments.positional), names


def call_any(e: UnitEmitter, callee: str, arguments: Arguments) -> Operand:
    return Operand(e.call(calls.call, callee, *passed(e, arguments)))


def fits(unit: Unit, arguments: Arguments) -> bool:
    parameters, count = unit.parameters, len(arguments.positional)
    by_name = parameters.positional[max(parameters.unnamed, count) :] + parameters.keyword_only
    required = parameters.positional[count : len(parameters.positional) - parameters.defaults]
    required += tuple(
        name for name in parameters.keyword_only if name not in parameters.keyword_defaults
    )
    is_too_many = count > len(parameters.positional) and not parameters.star
    is_stray = not arguments.keywords.keys() <= {*by_name} and not parameters.double_star
    return not (is_too_many or is_stray) and {*required} <= arguments.keywords.keys() & {*by_name}


def _matched(e: UnitEmitter, unit: Unit, callee: Callee, arguments: Arguments) -> list[Operand]:
    parameters, keywords = unit.parameters, dict(arguments.keywords)
    count, values = len(parameters.positional), arguments.positional[: len(parameters.positional)]
    for at, name in enumerate(parameters.positional + parameters.keyword_only):
        if at < min(count, len(arguments.positional)):
            continue
        if name in keywords and at >= parameters.unnamed:
            values.append(keywords.pop(name))
        else:
            values.append(_default(e, unit, callee, name, count - at))
    if parameters.star:
        values.append(Operand(e.word(Operand(parts=tuple(arguments.positional[count:])))))
    if parameters.double_star:
        values.append(Operand(table := e.call(dicts.new_dict, layout.DICT_HEAD, len(keywords))))
        for name, value in keywords.items():
            e.call(dicts.store, table, e.literal(name), value)
    return values


def _default(e: UnitEmitter, unit: Unit, callee: Callee, name: str, from_end: int) -> Operand:
    if unit.function and not (unit.is_users or unit.is_generated or unit.free):
        positional, keywords = defaults_of(unit.function)
        value = (positional or ())[-from_end] if from_end > 0 else (keywords or {})[name]
        if value is ABSENT or value is UNUSABLE:
            return Operand(str(layout.MISSING if value is ABSENT else layout.UNSUPPORTED))
        if value is None or type(value) in (int, bool, str, tuple):
            return e.literal(value)
    if from_end > 0:
        return Operand(e.call(calls.default_of, callee(), from_end))
    return Operand(e.call(calls.keyword_default_of, callee(), e.literal(name)))


def call_unit(e: UnitEmitter, unit: Unit, callee: Callee, arguments: Arguments) -> Operand:
    """The arguments must fit."""
    values = _matched(e, unit, callee, arguments)
    if unit.routine:
        return call_routine(e, unit.routine, callee, values)
    e.world.require(unit)
    e.blocked_by(unit.blocker)
    e.levels = max(e.levels, 1)
    words = [callee() if unit.needs_object else "0", *map(e.word, values)]
    result = e.text.let(f"call i64 {e.symbol_of(unit)}({', '.join(f'i64 {w}' for w in words)})")
    return Operand(result, seems_real=e.world.knows("gives floats", unit.key))


def call_routine(e: UnitEmitter, routine: Any, callee: Callee, values: list[Operand]) -> Operand:
    """Values become what the parameters' annotations ask for, and the result becomes a value."""
    text, signature, declined = e.text, routine_of(routine), e.text.label()
    is_partial, kind, raw = routine in PARTIAL, signature.result, []
    if routine in _SHOWING or routine in _REFLECTING:
        e.world.learn("shows" if routine in _SHOWING else "reflects")
    for value, wanted in zip(values, signature.parameters.values(), strict=True):
        raw.append(_converted(e, value, wanted, declined, is_partial=is_partial))
    result, merge = (
        e.call(routine, *raw),
        Confluence(e, is_real=kind is float, is_truth=kind is bool),
    )
    if is_partial and kind not in (int, bool):
        is_given = (
            e.call(layout.is_finite, result)
            if kind is float
            else text.let(f"icmp ne i64 {result}, 0")
        )
        text.unless(is_given, declined, is_likely=True)
    if kind is int:
        result = e.call(layout.tag, result)
    merge.add(
        real(result)
        if kind is float
        else Operand(truth=result)
        if kind is bool
        else Operand(result or NONE.word)
    )
    text.begin(declined)
    if is_partial:
        words = [*map(e.word, values)]
        merge.add(Operand(e.call(callouts.call_original, callee(), e.array(words), len(words))))
    elif values:
        e.call(control.refuse, values[0])
    else:
        text.end("unreachable")
    return merge.result()


def _converted(
    e: UnitEmitter, value: Operand, wanted: Any, declined: str, *, is_partial: bool
) -> str:
    text = e.text
    if wanted is float:
        word, double = e.pair(value)
        text.unless(e.call(reals.is_real, word), declined, is_likely=True)
        return e.call(reals.as_double, word, double)
    if wanted is bool:
        return e.truth(value)
    word = e.word(value)
    if wanted is int:
        if is_partial:
            text.unless(e.call(layout.is_small, word), declined, is_likely=True)
        return e.call(sequences.as_index, word)
    if isinstance(wanted, type) and issubclass(wanted, Struct):
        is_sequence = len(wanted.KINDS) > 1
        test = (
            e.call(layout.is_sequence, word)
            if is_sequence
            else e.call(layout.is_kind, word, *wanted.KINDS)
        )
        text.unless(test, declined, is_likely=True)
    return word


def member_of(e: UnitEmitter, shape: ClassShape, name: str) -> Callee:
    return lambda: e.call(state.member_of_class, shape.number, e.world.name(name))


def construct(e: UnitEmitter, shape: ClassShape, class_: Callee, arguments: Arguments) -> Operand:
    world, form = e.world, shape.form
    if shape.real is SimpleNamespace:
        shape.attributes |= dict.fromkeys(arguments.keywords)
        for name in arguments.keywords:
            world.name(name)
    maker = shape.members.get("__new__", (None, None))[1]
    if type(maker) is staticmethod and (unit := world.unit_for(maker.__func__)):
        if fits(unit, whole := arguments.after(Operand(class_()))):
            wrapper = member_of(e, shape, "__new__")
            return call_unit(e, unit, lambda: e.get(wrapper(), 1), whole)
    elif form.kind == layout.INSTANCE and not (
        maker or form.flags & (state.ABSTRACT | state.EXCEPTION)
    ):
        unit = world.unit_for(shape.members.get("__init__", (None, None))[1])
        if unit and fits(unit, arguments.after(NONE)):
            head = form.kind | form.marks | shape.number << 16
            made = Operand(e.call(instances.new_instance, head, len(shape.fields)))
            result = call_unit(e, unit, member_of(e, shape, "__init__"), arguments.after(made))
            e.call(calls.expect_none, result)
            return made
    world.shape_for(shape.real, is_made=True)
    return call_any(e, class_(), arguments)
