"""Code for attributes and items, and for assigning to any target."""

import ast

from runner.managed import purity
from runner.managed.classes import is_descriptor
from runner.managed.compiler.constants import constant_int
from runner.managed.compiler.emitter import UnitEmitter, emits
from runner.managed.compiler.invocations import Arguments, member_of
from runner.managed.compiler.operands import Operand
from runner.managed.compiler.specials import call_by_class, methods_named
from runner.managed.compiler.variables import Known
from runner.managed.compiler.world import LeftOut
from runner.managed.identity import ABSENT
from runner.managed.library import builtins as own_builtins
from runner.managed.runtime import attributes, calls, reflection, sequences, subscripts

_SHORT = 2
_OF_ATTRIBUTES = attributes.field_or_other, attributes.set_field_or_other
_OF_FIELDS = attributes.sure_field, attributes.set_sure_field


def _access(e: UnitEmitter, owner: Operand, name: str, value: Operand | None = None) -> str:
    """Read an attribute, or else write it."""
    number, is_checked = e.world.name(name), value is not None and e.unit.is_users
    offsets, rest = e.world.offsets(name, to_write=is_checked), [value] if value else []
    if not offsets:
        routine = attributes.set_attribute if value else attributes.attribute
        return e.call(routine, owner, number, *rest)
    class_, (only, first) = e.class_of(owner), min(offsets.items())
    if len(offsets) == 1:
        has_field, offset = e.text.let(f"icmp eq i64 {class_}, {only}"), str(first)
    else:
        row = e.table_row("writable" if is_checked else "readable", number, _SHORT)
        found = e.call(attributes.offset_in_row, row, class_)
        has_field = e.text.let(f"icmp ne i64 {found}, 0")
        offset = str(first) if len({*offsets.values()}) == 1 else found
    reads, writes = _OF_FIELDS if _is_only_a_field(e, name) else _OF_ATTRIBUTES
    return e.call(writes if value else reads, owner, has_field, offset, number, *rest)


def _is_only_a_field(e: UnitEmitter, name: str) -> bool:
    """Whether nothing else is likely to have it. If something does, another program is made."""
    members = (shape.members.get(name, (None, ABSENT))[1] for shape in e.world.shapes.values())
    is_elsewhere = name in purity.COMMON_ATTRIBUTES or any(m is not ABSENT for m in members)
    return e.world.folds and not is_elsewhere


def get_attribute(e: UnitEmitter, owner: Operand, name: str) -> Operand:
    if name == "__class__":
        return Operand(e.call(reflection.type_of, owner))
    owner, is_real = e.as_word(owner), e.world.knows("real field", name)
    return call_by_class(
        e,
        name,
        methods_named(e, name, property),
        Arguments([owner], {}),
        lambda: Operand(_access(e, owner, name), seems_real=is_real),
    )


def _constant_of_class(e: UnitEmitter, node: ast.Attribute) -> Operand | None:
    """Such as an enum's member."""
    known, name = e.known(node.value), e.attribute_name(node.attr)
    if not (known and isinstance(known.value, type) and (shape := e.world.shape_for(known.value))):
        return None
    member = shape.members.get(name, (None, ABSENT))[1]
    if is_descriptor(member) or e.world.knows("sets on class", name):
        return None
    e.known_value(known)
    e.assume(known)
    return Operand(member_of(e, shape, name)(), seems_real=type(member) is float)


def set_attribute(e: UnitEmitter, node: ast.Attribute, owner: Operand, value: Operand) -> None:
    name, world = e.attribute_name(node.attr), e.world
    if value.seems_real:
        world.learn("real field", name)
    first = e.unit.parameters.positional[:1]
    is_self = isinstance(node.value, ast.Name) and node.value.id in first and node.value.id != "cls"
    if e.unit.is_users and not (is_self and world.offsets(name)):
        known = e.known(node.value)
        world.learn("sets on class", name)
        if not (known and isinstance(known.value, type)):
            world.learn("gives", name)
    _access(e, e.as_word(owner), name, value)


@emits(ast.Attribute)
def _attribute(e: UnitEmitter, node: ast.Attribute) -> Operand:
    if known := e.known(node):
        return e.known_value(known)
    match node:
        case ast.Attribute(ast.Call(function, [value], []), "__name__") if e.is_library(
            function, type
        ):
            return Operand(
                e.call(reflection.name_of_class, e.value(value), e.world.name("__name__"))
            )
        case ast.Attribute(value, "__contains__" | "__getitem__" as name):
            container, ours = e.word_of(value), vars(own_builtins)
            method = e.known_value(Known(ours[name], ours, name))
            return Operand(
                e.call(attributes.container_method, container, method, e.world.name(name))
            )
        case ast.Attribute(value, "__name__"):
            return Operand(e.call(calls.name_of_any, e.value(value), e.world.name("__name__")))
    return _constant_of_class(e, node) or get_attribute(
        e, e.value(node.value), e.attribute_name(node.attr)
    )


def _bounds(e: UnitEmitter, node: ast.Slice) -> list[str]:
    return [e.word_of(part) for part in (node.lower, node.upper, node.step)]


@emits(ast.Slice)
def _slice(e: UnitEmitter, node: ast.Slice) -> Operand:
    return Operand(e.call(subscripts.new_slice, *_bounds(e, node)))


@emits(ast.Subscript)
def _subscript(e: UnitEmitter, node: ast.Subscript) -> Operand:
    container = e.word_of(node.value)
    if isinstance(node.slice, ast.Slice):
        return Operand(e.call(subscripts.part_of, container, *_bounds(e, node.slice)))
    is_from_end = -(2**32) < (constant_int(e, node.slice) or 0) < 0
    routine = subscripts.item_from_end if is_from_end else subscripts.item_of
    return Operand(e.call(routine, container, e.value(node.slice)))


def assign(e: UnitEmitter, target: ast.expr, value: Operand) -> None:
    match target:
        case ast.Name(name):
            e.write(e.variable(name, to_assign=True), value)
        case ast.Attribute(owner):
            set_attribute(e, target, e.value(owner), value)
        case ast.Subscript(container, ast.Slice() as span):
            e.call(subscripts.set_part, e.word_of(container), *_bounds(e, span), value)
        case ast.Subscript(container, key):
            e.call(subscripts.set_item, e.word_of(container), e.word_of(key), value)
        case ast.Tuple(parts) | ast.List(parts):
            for part, item in zip(parts, _unpacked(e, parts, value), strict=True):
                assign(e, part.value if isinstance(part, ast.Starred) else part, item)
        case _:
            raise LeftOut(f"assigning to `{ast.unparse(target)}`")


def _unpacked(e: UnitEmitter, targets: list[ast.expr], value: Operand) -> list[Operand]:
    stars = [at for at, target in enumerate(targets) if isinstance(target, ast.Starred)]
    if stars:
        items = e.call(sequences.unpacked_with_star, value, stars[0], len(targets) - stars[0] - 1)
    elif value.parts is not None and len(value.parts) == len(targets):
        return list(value.parts)
    else:
        items = e.call(sequences.unpacked, value, len(targets))
    return [Operand(e.get(items, at)) for at in range(len(targets))]
