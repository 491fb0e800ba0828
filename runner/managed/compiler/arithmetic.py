"""Code for operators and comparisons. The quick case is for floats where those seem likely."""

import ast
from collections.abc import Callable
from typing import Any

from runner.managed.compiler import syntax
from runner.managed.compiler.builder import int_constant
from runner.managed.compiler.confluence import Confluence
from runner.managed.compiler.constants import constant_int, frozen_display
from runner.managed.compiler.emitter import UnitEmitter, emits
from runner.managed.compiler.hints import FLOATS, INTS, span_of
from runner.managed.compiler.invocations import Arguments
from runner.managed.compiler.operands import Operand, real, small
from runner.managed.compiler.specials import Methods, call_by_class, methods_named
from runner.managed.compiler.translator import FLOAT_OPERATIONS, TESTS
from runner.managed.compiler.world import ClassShape, LeftOut
from runner.managed.runtime import (
    bigints,
    comparing,
    layout,
    numbers,
    operators,
    reals,
    relations,
    subscripts,
)
from runner.managed.runtime import vocabulary as v

_OPERATORS: dict[type, tuple[int, Any]] = {
    ast.Add: (v.ADD, operators.add),
    ast.Sub: (v.SUB, operators.subtract),
    ast.Mult: (v.MUL, operators.multiply),
    ast.Div: (v.DIV, operators.operate),
    ast.FloorDiv: (v.FLOOR_DIV, operators.floor_divide),
    ast.Mod: (v.MOD, operators.modulo),
    ast.Pow: (v.POW, operators.operate),
    ast.LShift: (v.LEFT, operators.shift_left),
    ast.RShift: (v.RIGHT, operators.shift_right),
    ast.BitAnd: (v.AND, operators.bit_and),
    ast.BitOr: (v.OR, operators.bit_or),
    ast.BitXor: (v.XOR, operators.bit_xor),
    ast.MatMult: (v.MATMUL, operators.operate),
}
_COMPARISONS: dict[type, tuple[int, Any]] = {
    ast.Lt: (v.LT, relations.is_less),
    ast.LtE: (v.LE, relations.is_at_most),
    ast.Eq: (v.EQ, relations.is_equal),
    ast.NotEq: (v.NE, relations.is_unequal),
    ast.GtE: (v.GE, relations.is_at_least),
    ast.Gt: (v.GT, relations.is_greater),
}
_WRAPPING = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.BitXor: "xor", ast.BitOr: "or"}
_TWO = small(2)
_FEW_CHOICES = 8


def _is_real(e: UnitEmitter, hint: str | None, *operands: Operand) -> bool:
    return hint == FLOATS or (hint != INTS and any(operand.seems_real for operand in operands))


def _as_doubles(
    e: UnitEmitter, test: Any, operands: tuple[Operand, Operand], slow: str
) -> list[str]:
    (a, x), (b, y) = map(e.pair, operands)
    e.text.unless(e.call(test, a, b), slow, is_likely=True)
    if test is reals.are_floats:
        return [x, y]
    return [e.call(reals.as_double, a, x), e.call(reals.as_double, b, y)]


def operate(
    e: UnitEmitter, operator: ast.operator, a: Operand, b: Operand, node: ast.AST | None = None
) -> Operand:
    """`node` is the expression or the augmented assignment that this is for."""
    kind, hint = type(operator), e.unit.hints.get(span_of(node)) if node else None
    number = _OPERATORS[kind][0] + v.IN_PLACE * isinstance(node, ast.AugAssign)
    if e.unit.is_users and hint is None and _may_be_instance(a) and _may_be_instance(b):
        e.world.learn("operates", number % v.IN_PLACE)

    def by_method(call: Callable[[], Operand]) -> Operand:
        if _may_be_instance(b):
            e.call(operators.expect_no_heir, b)
        return Operand(e.call(operators.unless_declined, call(), a, b, number))

    return call_by_class(
        e,
        v.SPECIAL_NAMES[number % v.IN_PLACE],
        _operators(e, number) if hint is None and _may_be_instance(a) else {},
        Arguments([a, b], {}),
        lambda: _on_numbers(e, kind, number, a, b, hint),
        by_method,
    )


def _on_numbers(
    e: UnitEmitter, kind: type[ast.operator], number: int, a: Operand, b: Operand, hint: str | None
) -> Operand:
    """Any other operands take its slow case."""
    text, quick, is_square = e.text, _OPERATORS[kind][1], kind is ast.Pow and b == _TWO
    if kind is not ast.Div and not (
        (kind in FLOAT_OPERATIONS or is_square) and _is_real(e, hint, a, b)
    ):
        if b.truth and kind in (ast.Add, ast.Sub):
            return _count(e, quick, a, b, number)
        is_real = kind in (ast.Mod, ast.Pow) and (a.seems_real or b.seems_real)
        return Operand(
            e.call(operators.square if is_square else quick, a, b, number), seems_real=is_real
        )
    merge, slow = Confluence(e, is_real=True), text.label()
    test = reals.are_floats if hint == FLOATS else reals.are_real
    x, y = _as_doubles(e, reals.can_divide if kind is ast.Div else test, (a, b), slow)
    if kind is ast.Div:
        text.unless(text.let(f"fcmp une double {y}, 0.0"), slow, is_likely=True)
    if is_square:
        text.unless(
            e.call(layout.is_finite, result := e.call(numbers.squared, x)), slow, is_likely=True
        )
    else:
        result = text.let(f"{FLOAT_OPERATIONS[kind]} double {x}, {y}")
    merge.add(real(result))
    text.begin(slow)
    merge.add(Operand(e.call(operators.operate, a, b, number)))
    return merge.result()


def _may_be_instance(operand: Operand) -> bool:
    return operand.word.startswith("%") and not (operand.seems_real or operand.truth)


def _operators(e: UnitEmitter, number: int) -> Methods:
    """Of classes whose method for the plain operator is sure to be the first that is tried."""
    if not e.unit.is_users:
        return {}
    plain, shapes = number % v.IN_PLACE, e.world.shapes.values()

    def goes_first(shape: ClassShape) -> bool:
        heirs = (other.real for other in shapes if other is not shape)
        is_in_place = number != plain and v.SPECIAL_NAMES[number] in shape.members
        return not (is_in_place or any(issubclass(heir, shape.real) for heir in heirs))

    methods = methods_named(e, v.SPECIAL_NAMES[plain]).items()
    return {unit: classes for unit, classes in methods if all(map(goes_first, classes))}


def _count(e: UnitEmitter, quick: Any, total: Operand, truth: Operand, number: int) -> Operand:
    """Adding a bool to an int is adding 0 or 1."""
    word, text = e.word(total), e.text
    step = text.let(f"select i1 {truth.truth}, i64 {small(1).word}, i64 {small(0).word}")
    other = text.let(f"select i1 {e.call(layout.is_small, word)}, i64 {step}, i64 {e.word(truth)}")
    return Operand(e.call(quick, word, other, number))


@emits(ast.BinOp)
def _binary(e: UnitEmitter, node: ast.BinOp) -> Operand:
    if (number := constant_int(e, node)) is not None:
        return e.literal(number)
    is_template = isinstance(node.left, ast.Constant) and isinstance(node.left.value, str)
    if isinstance(node.op, ast.Mod) and (is_template or not e.world.folds):
        e.world.learn("shows")
    if isinstance(node.op, ast.BitAnd | ast.Mod) and (
        fused := _masked(e, node) or _modular(e, node)
    ):
        return fused
    return operate(e, node.op, e.value(node.left), e.value(node.right), node)


def _leaves(e: UnitEmitter, node: ast.expr) -> list[ast.expr]:
    """The operands of the operations whose last 64 bits depend only on those of their operands."""
    if isinstance(node, ast.BinOp) and constant_int(e, node) is None:
        if type(node.op) in _WRAPPING:
            return _leaves(e, node.left) + _leaves(e, node.right)
        if isinstance(node.op, ast.LShift) and (constant_int(e, node.right) or 64) in range(64):
            return [*_leaves(e, node.left), node.right]
    return [node]


def _fold(node: ast.expr, leaves: dict[ast.expr, Any], combine: Callable[..., Any]) -> Any:
    if node in leaves:
        return leaves[node]
    assert isinstance(node, ast.BinOp)
    return combine(node, _fold(node.left, leaves, combine), _fold(node.right, leaves, combine))


def _in_order(
    e: UnitEmitter, node: ast.BinOp, leaves: dict[ast.expr, Operand], merge: Confluence
) -> Operand:
    def combine(part: ast.BinOp, a: Operand, b: Operand) -> Operand:
        return Operand(e.call(operators.operate, a, b, _OPERATORS[type(part.op)][0]))

    merge.add(_fold(node, leaves, combine))
    return merge.result()


def _may_come_early(e: UnitEmitter, node: ast.expr) -> bool:
    """Whether no operation that belongs before it could tell that it came later."""
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.RShift) and all(
            map(syntax.is_simple, (node.left, node.right))
        )
    return syntax.is_simple(node)


def _masked(e: UnitEmitter, node: ast.BinOp) -> Operand | None:
    """A hash that is cut to 64 bits or fewer is worked out in a register."""
    mask, nodes, text = constant_int(e, node.right), _leaves(e, node.left), e.text
    if mask is not None and isinstance(node.op, ast.Mod):
        mask = mask - 1 if mask.bit_count() == 1 and mask > 0 else None
    if mask is None or not 2**24 <= mask < 2**64 or len(nodes) == 1:
        return None
    if not all(_may_come_early(e, part) or constant_int(e, part) is not None for part in nodes[2:]):
        return None
    leaves = {part: Operand(e.word_of(part)) for part in nodes}
    merge, slow = Confluence(e), text.label()
    for operand in leaves.values():
        text.unless(e.call(layout.is_int, operand), slow, is_likely=True)

    def combine(part: ast.BinOp, a: str, b: str) -> str:
        return text.let(f"{_WRAPPING.get(type(part.op), 'shl')} i64 {a}, {b}")

    bits = _fold(node.left, {n: e.call(bigints.low_bits, o) for n, o in leaves.items()}, combine)
    merge.add(
        Operand(e.call(bigints.from_unsigned, text.let(f"and i64 {bits}, {int_constant(mask)}")))
    )
    text.begin(slow)
    return _in_order(e, node, leaves | {node.right: e.value(node.right)}, merge)


def _modular(e: UnitEmitter, node: ast.BinOp) -> Operand | None:
    match node:
        case ast.BinOp(ast.BinOp(ast.BinOp(a, ast.Mult(), b), ast.Add(), c), ast.Mod(), modulus):
            nodes = [a, b, c, modulus]
        case ast.BinOp(ast.BinOp(a, ast.Mult(), b), ast.Mod(), modulus):
            nodes = [a, b, modulus]
        case _:
            return None
    is_narrow = (constant_int(e, modulus) or 2**62) < 2**31
    if is_narrow or not all(syntax.is_simple(part) or constant_int(e, part) for part in nodes[2:]):
        return None
    leaves = {part: Operand(e.word_of(part)) for part in nodes}
    *terms, divisor = leaves.values()
    operands, merge, slow = (*terms, small(0))[:3], Confluence(e), e.text.label()
    e.text.unless(e.call(operators.suits_product_modulo, *operands, divisor), slow, is_likely=True)
    merge.add(Operand(e.call(operators.product_modulo, *operands, divisor)))
    e.text.begin(slow)
    return _in_order(e, node, leaves, merge)


def on_float(
    e: UnitEmitter, operand: Operand, instruction: str, routine: Any, name: str
) -> Operand:
    """A unary operation, which is this one instruction for a float, and that method for others."""
    if not operand.seems_real:
        methods = methods_named(e, name) if e.unit.is_users and _may_be_instance(operand) else {}
        given = Arguments([operand], {})
        return call_by_class(e, name, methods, given, lambda: Operand(e.call(routine, operand)))
    (word, double), merge, slow = e.pair(operand), Confluence(e, is_real=True), e.text.label()
    e.text.unless(e.call(layout.is_flonum, word), slow, is_likely=True)
    merge.add(real(e.text.let(instruction.format(double))))
    e.text.begin(slow)
    merge.add(Operand(e.call(routine, word)))
    return merge.result()


@emits(ast.UnaryOp)
def _unary(e: UnitEmitter, node: ast.UnaryOp) -> Operand:
    if (number := constant_int(e, node)) is not None:
        return e.literal(number)
    if isinstance(node.op, ast.Not):
        return Operand(truth=e.text.let(f"xor i1 {truth_of(e, node.operand)}, true"))
    if isinstance(node.op, ast.USub):
        return on_float(e, e.value(node.operand), "fneg double {}", operators.negate, "__neg__")
    if isinstance(node.op, ast.Invert):
        return Operand(e.call(operators.invert, e.value(node.operand)))
    return Operand(e.call(operators.unary, e.value(node.operand), v.special("__pos__")))


def compare(e: UnitEmitter, kind: type, a: Operand, b: Operand, hint: str | None = None) -> str:
    number, quick = _COMPARISONS[kind]
    if not _is_real(e, hint, a, b):
        return e.call(quick, a, b)
    merge, slow = Confluence(e, is_truth=True), e.text.label()
    x, y = _as_doubles(e, reals.are_floats if hint == FLOATS else reals.can_divide, (a, b), slow)
    merge.add(Operand(truth=e.text.let(f"fcmp {TESTS[kind][1]} double {x}, {y}")))
    e.text.begin(slow)
    merge.add(Operand(truth=e.call(relations.holds_that, a, b, number)))
    return e.truth(merge.result())


def equals(e: UnitEmitter, a: Operand, b: Operand, node: ast.expr, hint: str | None = None) -> str:
    """`a == b`, where the node is that of `b`."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return e.call(relations.is_this_text, a, b, v.EQ)
    return compare(e, ast.Eq, a, b, hint)


def _is_among(e: UnitEmitter, item: Operand, choices: list[ast.expr]) -> str:
    merge, item = Confluence(e, is_truth=True), Operand(e.word(item))
    for choice in choices:
        e.text.unless(equals(e, item, e.value(choice), choice), onward := e.text.label())
        merge.add(e.literal(True))
        e.text.begin(onward)
    merge.add(e.literal(False))
    return e.truth(merge.result())


def _test(
    e: UnitEmitter, kind: type, a: Operand, node: ast.expr, hint: str | None
) -> tuple[str, Operand]:
    b = (frozen_display(e, node) if kind in (ast.In, ast.NotIn) else None) or e.value(node)
    if kind in (ast.In, ast.NotIn):
        holds = e.call(subscripts.contains, b, a)
    elif kind in (ast.Is, ast.IsNot):
        is_singleton = isinstance(node, ast.Constant) and isinstance(node.value, bool | None)
        is_singleton |= b.word == str(layout.UNSUPPORTED)
        words = e.word(a), e.word(b)
        holds = (
            e.text.let("icmp eq i64 {}, {}".format(*words))
            if is_singleton
            else e.call(comparing.identical, *words)
        )
    elif kind is ast.NotEq and isinstance(node, ast.Constant) and isinstance(node.value, str):
        holds = e.call(relations.is_this_text, a, b, v.NE)
    else:
        holds = equals(e, a, b, node, hint) if kind is ast.Eq else compare(e, kind, a, b, hint)
    return e.text.let(f"xor i1 {holds}, true") if kind in (ast.NotIn, ast.IsNot) else holds, b


@emits(ast.Compare)
def _comparison(e: UnitEmitter, node: ast.Compare) -> Operand:
    """Where a class compares by its own methods, the result need not be a bool."""
    kinds = [type(operator) for operator in node.ops if type(operator) in _COMPARISONS]
    if not (kinds and e.world.has_rich_comparisons):
        return _truth_of_comparison(e, node)
    left, merge = e.value(node.left), Confluence(e)
    with e.perhaps(is_usual=True):
        for operator, part in zip(node.ops, node.comparators, strict=True):
            if type(operator) not in _COMPARISONS:
                raise LeftOut("a chain of such comparisons")
            number, right = _COMPARISONS[type(operator)][0], e.value(part)
            result, left = Operand(e.call(relations.compared, left, right, number)), right
            onward = e.text.label()
            if part is not node.comparators[-1]:
                e.text.branch(e.truth(result), onward, decided := e.text.label())
                e.text.begin(decided)
            merge.add(result)
            e.text.begin(onward)
    e.text.end("unreachable")
    return merge.result()


def _truth_of_comparison(e: UnitEmitter, node: ast.Compare) -> Operand:
    left, hint, merge = (
        e.value(node.left),
        e.unit.hints.get(span_of(node)),
        Confluence(e, is_truth=True),
    )
    match node:
        case ast.Compare(
            _, [ast.In() | ast.NotIn() as operator], [ast.Tuple(parts) | ast.List(parts)]
        ):
            if len(parts) <= _FEW_CHOICES and all(isinstance(part, ast.Constant) for part in parts):
                flip = str(isinstance(operator, ast.NotIn)).lower()
                return Operand(truth=e.text.let(f"xor i1 {_is_among(e, left, parts)}, {flip}"))
    with e.perhaps(is_usual=True):
        for link, right in zip(node.ops[:-1], node.comparators, strict=False):
            holds, left = _test(e, type(link), left, right, hint)
            e.text.branch(holds, onward := e.text.label(), failed := e.text.label())
            e.text.begin(failed)
            merge.add(e.literal(False))
            e.text.begin(onward)
        merge.add(Operand(truth=_test(e, type(node.ops[-1]), left, node.comparators[-1], hint)[0]))
    return merge.result()


def branch(e: UnitEmitter, node: ast.expr, yes: str, no: str) -> None:
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            branch(e, operand, no, yes)
        case ast.BoolOp(operator, [first, *rest]):
            onward = e.text.label()
            branch(e, first, *((yes, onward) if isinstance(operator, ast.Or) else (onward, no)))
            e.text.begin(onward)
            with e.perhaps():
                branch(e, ast.BoolOp(operator, rest) if rest[1:] else rest[0], yes, no)
        case ast.Compare():
            e.text.branch(e.truth(_truth_of_comparison(e, node)), yes, no)
        case ast.Constant(value):
            e.text.jump(yes if value else no)
        case _:
            e.text.branch(e.truth(e.value(node)), yes, no)


def truth_of(e: UnitEmitter, node: ast.expr) -> str:
    merge, yes, no = Confluence(e, is_truth=True), e.text.label(), e.text.label()
    branch(e, node, yes, no)
    for label, truth in ((yes, True), (no, False)):
        e.text.begin(label)
        merge.add(e.literal(truth))
    return e.truth(merge.result())
