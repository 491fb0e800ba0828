"""Direct calls of the special methods and properties that only a few classes have."""

from collections.abc import Callable
from types import FunctionType

from runner.managed.compiler.confluence import Confluence
from runner.managed.compiler.emitter import UnitEmitter
from runner.managed.compiler.invocations import Arguments, call_unit, fits
from runner.managed.compiler.operands import Operand
from runner.managed.compiler.world import ClassShape, Unit
from runner.managed.runtime import control, layout, state

_MOST_FUNCTIONS = 3

Methods = dict[Unit, list[ClassShape]]


def methods_named(e: UnitEmitter, name: str, sort: type = FunctionType) -> Methods:
    """The functions that instances have as members of this sort, unless they are many."""
    found: Methods = {}
    for shape in list(e.world.shapes.values()):
        member = shape.members.get(name, (None, None))[1]
        is_instance = shape.is_met and shape.form.kind == layout.INSTANCE
        if is_instance and type(member) is sort:
            function = getattr(member, "fget", member)
            if type(function) is FunctionType and (unit := e.world.unit_for(function)):
                found.setdefault(unit, []).append(shape)
    return found if len(found) <= _MOST_FUNCTIONS else {}


def call_by_class(
    e: UnitEmitter,
    name: str,
    methods: Methods,
    arguments: Arguments,
    otherwise: Callable[[], Operand],
    around: Callable[[Callable[[], Operand]], Operand] = lambda call: call(),
) -> Operand:
    """Call the first argument's method if it is one of these. `around` writes that case."""
    methods = {unit: shapes for unit, shapes in methods.items() if fits(unit, arguments)}
    if not methods:
        return otherwise()
    text, receiver, merge = e.text, arguments.positional[0], Confluence(e)
    other, labels = text.label(), {unit: text.label() for unit in methods}
    cases = ((shape.number, labels[unit]) for unit in methods for shape in methods[unit])
    text.switch(e.class_of(receiver), other, cases)

    def callee() -> str:
        member = e.call(state.member, receiver, e.world.name(name))
        is_property = type(methods[unit][0].members[name][1]) is property
        return e.get(member, 1) if is_property else member

    def call() -> Operand:
        depth = e.call(control.descend_through_c, 0)
        result = call_unit(e, unit, callee, arguments)
        e.call(control.ascend, depth)
        return result

    for unit in labels:
        text.begin(labels[unit])
        with e.perhaps():
            merge.add(around(call))
    text.begin(other)
    merge.add(otherwise())
    return merge.result()
