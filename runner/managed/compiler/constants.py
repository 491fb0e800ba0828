"""Expressions whose value is known when the code is written."""

import ast
import operator

from runner.managed.compiler.emitter import UnitEmitter
from runner.managed.compiler.operands import Operand
from runner.managed.runtime import control
from runner.managed.storage import ProgramWord

_FOLDED = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}


def constant_int(e: UnitEmitter, node: ast.expr) -> int | None:
    match node:
        case ast.Constant(int(number)) if type(number) is int:
            return number
        case ast.UnaryOp(ast.USub(), operand) if (inner := constant_int(e, operand)) is not None:
            return -inner
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Pow() | ast.LShift(), right):
            a, b = constant_int(e, left), constant_int(e, right)
            is_growth = isinstance(node.op, ast.Pow | ast.LShift)
            if a is None or b is None or (is_growth and not 0 <= b <= 256) or a.bit_length() > 256:
                return None
            return int(_FOLDED[type(node.op)](a, b))
        case ast.Name(name) if name.isupper() and e.world.folds and (known := e.known(node)):
            if type(known.value) is int:
                e.assume(known)
                return known.value
    return None


def frozen_display(e: UnitEmitter, node: ast.expr, least: int = 1) -> Operand | None:
    """The frozenset that CPython's compiler makes of a set of constants, if it makes one."""
    if not isinstance(node, ast.Set) or len(node.elts) < least:
        return None
    code = compile(
        ast.fix_missing_locations(
            ast.Expression(ast.Compare(ast.Name("x", ast.Load()), [ast.In()], [node]))
        ),
        "",
        "eval",
    )
    members = next((constant for constant in code.co_consts if type(constant) is frozenset), None)
    if members is None:
        return None
    if not e.unit.is_users:
        return e.literal(members)
    word = ProgramWord("frozen", sorted(map(repr, members)), e.unit.file)
    return Operand(e.call(control.bound, e.fixed_word(e.world.word(("frozen", repr(word)), word))))
