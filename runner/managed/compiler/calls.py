"""Code for a call in the source. It is direct wherever the callee can be told or guessed."""

import ast
import itertools
import sys
from types import FunctionType
from typing import NamedTuple

from runner.managed import purity
from runner.managed.classes import AFTER, OfClass
from runner.managed.compiler.builtin_calls import written_out
from runner.managed.compiler.confluence import Confluence
from runner.managed.compiler.emitter import UnitEmitter, emits
from runner.managed.compiler.invocations import (
    Arguments,
    call_any,
    call_routine,
    call_unit,
    construct,
    evaluated,
    fits,
    member_of,
    passed,
)
from runner.managed.compiler.loops import listed
from runner.managed.compiler.operands import NONE, Operand, small
from runner.managed.compiler.specials import call_by_class, methods_named
from runner.managed.compiler.targets import get_attribute
from runner.managed.compiler.templates import filled_in
from runner.managed.compiler.translator import is_routine
from runner.managed.compiler.variables import Known
from runner.managed.compiler.world import ClassShape, LeftOut, Unit
from runner.managed.identity import UNUSABLE, key_of_class, method_parts, stand_in_for
from runner.managed.iterators import Feeder
from runner.managed.marks import PARTIAL
from runner.managed.runtime import (
    attributes,
    callouts,
    calls,
    dicts,
    layout,
    state,
)

_MOST_CASES = 5


@emits(ast.Call)
def _call(e: UnitEmitter, node: ast.Call) -> Operand:
    function = node.func
    is_spread = any(isinstance(a, ast.Starred) for a in node.args) or not all(
        k.arg for k in node.keywords
    )
    match function:
        case ast.Attribute(ast.Call(inner, given), name) if e.is_library(inner, super):
            bound = _from_super(e, given, name, None if is_spread else node)
            return _spread(e, bound.word, node) if is_spread else bound
        case ast.Attribute(owner, "from_iterable") if e.is_library(owner, itertools.chain):
            module = sys.modules[stand_in_for(itertools.chain).__module__]
            return _call_known(e, Known(module.from_iterable, vars(module), "from_iterable"), node)
        case ast.Attribute(ast.Constant(str(template)), "format") if not is_spread:
            if text := filled_in(e, template, node):
                return text
    if is_spread:
        return _spread(e, e.word_of(function), node)
    if known := e.known(function):
        return written_out(e, known, node) or _call_known(e, known, node)
    if isinstance(function, ast.Attribute):
        return _call_method(e, function, node)
    return _call_guessing(e, e.word_of(function), node)


def _spread(e: UnitEmitter, callee: str, node: ast.Call) -> Operand:
    positional, keywords = e.word_of(ast.List(node.args, ast.Load())), "0"
    if node.keywords:
        keywords = e.call(dicts.new_dict, layout.DICT_HEAD, 4)
    for keyword in node.keywords:
        more = (
            ast.Dict([ast.Constant(keyword.arg)], [keyword.value]) if keyword.arg else keyword.value
        )
        e.call(calls.add_keywords, keywords, e.value(more))
    e.levels = max(e.levels, 1)
    return Operand(e.call(calls.call_spread, callee, positional, keywords))


def _call_known(e: UnitEmitter, known: Known, node: ast.Call) -> Operand:
    value, world = known.value, e.world

    def callee() -> str:
        return e.fixed_word(e.assume(known))

    if is_routine(value):
        return call_routine(e, value, callee, evaluated(e, node).positional)
    function, receiver = method_parts(value) or (value, None)
    if unit := world.unit_for(function):
        e.assume(known)
        if len(node.args) == 1 and isinstance(node.args[0], ast.GeneratorExp) and value is sorted:
            arguments = (
                Arguments([listed(e, node.args[0])], {})
                if not node.keywords
                else evaluated(e, node)
            )
        else:
            arguments = evaluated(e, node)
        if function is not value:
            world.meet([receiver])
            if fits(unit, whole := arguments.after(Operand(e.get(callee(), 2)))):
                return call_unit(e, unit, lambda: e.get(callee(), 1), whole)
        elif fits(unit, arguments):
            return call_unit(e, unit, callee, arguments)
        elif unit.routine in PARTIAL:
            return Operand(e.call(callouts.call_as_given, callee(), *passed(e, arguments)))
        return call_any(e, e.known_value(known).word, arguments)
    if isinstance(value, type) and (shape := world.shape_for(value)):
        e.assume(known)
        return construct(e, shape, callee, evaluated(e, node))
    if not (
        purity.is_pure(value)
        or type(value) is Feeder
        or (world.shape_for(type(value)) and not isinstance(value, type | FunctionType))
    ):
        e.assume(known)
        raise LeftOut(f"calling {ast.unparse(node.func)}")
    return _call_instance(e, e.known_value(known).word, evaluated(e, node))


def _call_instance(e: UnitEmitter, callee: str, arguments: Arguments) -> Operand:
    """For a callee that is likely to be one, such as a function with a cache."""
    methods, whole = methods_named(e, "__call__"), arguments.after(Operand(callee))
    return call_by_class(e, "__call__", methods, whole, lambda: call_any(e, callee, arguments))


def _call_guessing(e: UnitEmitter, callee: str, node: ast.Call) -> Operand:
    """A variable that has a function's name is likely to hold that function."""
    arguments, name = evaluated(e, node), getattr(node.func, "id", None)
    namesakes = (
        u for u in e.world.units.values() if u.is_called and getattr(u.node, "name", "") == name
    )
    unit = next((u for u in namesakes if u.is_users and fits(u, arguments)), None)
    if unit is None:
        return call_any(e, callee, arguments)
    if getattr(unit.node, "decorator_list", None):
        return _call_instance(e, callee, arguments)
    merge, other = Confluence(e), e.text.label()
    e.text.unless(e.call(calls.has_code, callee, small(unit.number)), other, is_likely=True)
    with e.perhaps():
        merge.add(call_unit(e, unit, lambda: callee, arguments))
    e.text.begin(other)
    merge.add(call_any(e, callee, arguments))
    return merge.result()


class _Case(NamedTuple):
    """A function that a method's name stands for in some classes."""

    unit: Unit
    is_static: bool

    def given(self, arguments: Arguments) -> Arguments:
        """The receiver is the first of the arguments, and a static method does not get it."""
        return arguments._replace(positional=arguments.positional[self.is_static :])


def _implementations(e: UnitEmitter, name: str, node: ast.Call) -> dict[_Case, list[ClassShape]]:
    arguments = Arguments([NONE] * (len(node.args) + 1), {k.arg or "": NONE for k in node.keywords})
    found: dict[_Case, list[ClassShape]] = {}
    for shape in list(e.world.shapes.values()):
        member = shape.members.get(name, (None, None))[1]
        if shape.is_met and name not in shape.fields and not isinstance(member, type | OfClass):
            inner = member.__func__ if type(member) is staticmethod else member
            if (unit := e.world.unit_for(inner)) and type(inner) is not type(len):
                case = _Case(unit, inner is not member)
                if fits(unit, case.given(arguments)):
                    found.setdefault(case, []).append(shape)
    return found if len(found) <= _MOST_CASES else {}


def _call_case(
    e: UnitEmitter, case: _Case, receiver: Operand, name: int, arguments: Arguments
) -> Operand:
    def callee() -> str:
        member = e.call(state.member, receiver, name)
        return e.get(member, 1) if case.is_static else member

    return call_unit(e, case.unit, callee, case.given(arguments))


def _call_method(e: UnitEmitter, function: ast.Attribute, node: ast.Call) -> Operand:
    text, name = e.text, e.attribute_name(function.attr)
    if direct := _call_on_class(e, function, name, node):
        return direct
    receiver, number = e.as_word(e.value(function.value)), e.world.name(name)
    cases = _implementations(e, name, node)
    class_, found, unusual = e.class_of(receiver), Confluence(e), text.label()
    usual = text.label()
    text.switch(
        class_, unusual, ((shape.number, usual) for shapes in cases.values() for shape in shapes)
    )
    text.begin(unusual)
    found.add(Operand(e.call(calls.method_for, receiver, number)))
    text.begin(usual)
    found.add(Operand("0"))
    attribute = found.result()
    match node:
        case ast.Call(
            ast.Attribute(ast.Constant(str() | bytes()), "join"), [ast.GeneratorExp() as items], []
        ):
            arguments = Arguments([receiver, listed(e, items)], {})
        case _:
            arguments = evaluated(e, node).after(receiver)
    arguments = Arguments([*map(e.as_word, arguments.positional)], arguments.keywords)
    is_real = bool(cases) and all(
        u.routine and u.routine.__annotations__["return"] is float for u, _ in cases
    )
    merge, other, labels = (
        Confluence(e, is_real=is_real),
        text.label(),
        {case: text.label() for case in cases},
    )
    text.switch(class_, other, ((s.number, labels[case]) for case in cases for s in cases[case]))
    for case, label in labels.items():
        text.begin(label)
        with e.perhaps():
            merge.add(_call_case(e, case, receiver, number, arguments))
    text.begin(other)
    merge.add(
        Operand(
            e.call(
                calls.call_method_rarely if cases else calls.call_method,
                attribute,
                number,
                *passed(e, arguments),
            )
        )
    )
    return merge.result()


def _call_on_class(
    e: UnitEmitter, function: ast.Attribute, name: str, node: ast.Call
) -> Operand | None:
    """`Class.method(...)`."""
    known = e.known(function.value)
    if not (known and isinstance(known.value, type) and (shape := e.world.shape_for(known.value))):
        return None
    e.world.name(name)
    class_, member = (
        Operand(e.fixed_word(e.assume(known))),
        shape.members.get(name, (None, None))[1],
    )
    if member is UNUSABLE and known.value in (int, float, str, bytes):
        given = passed(e, evaluated(e, node).after(class_))
        return Operand(e.call(callouts.call_method_in_python, e.world.name(name), *given))
    is_wrapped = type(member) in (staticmethod, classmethod)
    unit, stored = e.world.unit_for(getattr(member, "__func__", member)), member_of(e, shape, name)
    if unit is None or not (is_wrapped or type(member) is FunctionType):
        return None
    arguments = evaluated(e, node)
    whole = arguments.after(class_) if type(member) is classmethod else arguments
    if not fits(unit, whole):
        return call_any(e, get_attribute(e, class_, name).word, arguments)
    return call_unit(e, unit, (lambda: e.get(stored(), 1)) if is_wrapped else stored, whole)


def _from_super(e: UnitEmitter, given: list[ast.expr], name: str, node: ast.Call | None) -> Operand:
    """Call the next class's method. With no node, give it as a bound method."""
    unit, world = e.unit, e.world
    if given:
        known, receiver = e.known(given[0]), e.value(given[-1])
        owner = known.value if known and e.assume(known) >= 0 and len(given) == 2 else None
    else:
        cells = dict(
            zip(unit.free, getattr(unit.function, "__closure__", None) or (), strict=False)
        )
        owner = (
            cells["__class__"].cell_contents
            if "__class__" in cells and len(e.scopes) == 1
            else None
        )
        receiver = e.value(ast.Name([*unit.parameters.positional, ""][0])) if owner else NONE
    if not isinstance(owner, type):
        raise LeftOut("this use of super()")
    name = f"{e.attribute_name(name)}{AFTER}{'.'.join(key_of_class(owner))}"
    method = e.call(calls.inherited, receiver, world.name(name))
    if node is None:
        return Operand(e.call(attributes.bound_method, method, receiver))
    arguments, choices = evaluated(e, node).after(receiver), _implementations(e, name, node)
    if [case.is_static for case in choices] != [False]:
        return call_any(e, method, arguments)
    merge, other, target = Confluence(e), e.text.label(), next(iter(choices)).unit
    e.text.unless(e.call(calls.has_code, method, small(target.number)), other, is_likely=True)
    merge.add(call_unit(e, target, lambda: method, arguments))
    e.text.begin(other)
    merge.add(call_any(e, method, arguments))
    return merge.result()
