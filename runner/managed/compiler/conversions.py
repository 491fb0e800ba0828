"""Code for `a, b = map(int, fields)`, which needs no iterator if there is a field for each name."""

import ast

from runner.managed.compiler.emitter import UnitEmitter
from runner.managed.compiler.hints import span_of
from runner.managed.compiler.operands import Operand
from runner.managed.identity import library_name
from runner.managed.runtime import sequences

_CONVERSIONS = ("int", "float", "str", "abs", "round", "len", "str.strip", "str.lower")
_HELD = "what is converted"


def converted(e: UnitEmitter, node: ast.Assign) -> Operand | None:
    """The statement's value, as a tuple that has not been made. None if it has another form."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Call(outer, [function, source], []) as call):
            known = e.known(function)
            name = (library_name(known.value) if known else None) or ""
            is_starred = any(isinstance(part, ast.Starred) for part in (*targets, source))
            is_plain = name in _CONVERSIONS or name.startswith("math.")
            if is_plain and not is_starred and e.is_library(outer, map):
                return _each_converted(e, call, len(targets))
    return None


def _each_converted(e: UnitEmitter, call: ast.Call, count: int) -> Operand:
    text, (function, source), other = e.text, call.args, e.text.label()
    items, after = e.word_of(source), text.label()
    results = [e.hidden(call) for _ in range(count)]

    def applied(callee: ast.expr, word: str, *first: ast.expr) -> Operand:
        e.scopes.append({})
        e.write(e.declare(_HELD, span_of(call)), Operand(word))
        held = ast.copy_location(ast.Name(_HELD, ast.Load()), source)
        result = e.value(ast.copy_location(ast.Call(callee, [*first, held], []), call))
        e.scopes.pop()
        return result

    text.unless(e.call(sequences.has_scalars, items, count), other, is_likely=True)
    for at, result in enumerate(results):
        e.write(result, applied(function, e.call(sequences.item_at, items, at)))
    text.jump(after)
    text.begin(other)
    unpacked = e.call(sequences.unpacked, applied(call.func, items, function), count)
    for at, result in enumerate(results):
        e.write(result, Operand(e.get(unpacked, at)))
    text.begin(after)
    return Operand(parts=tuple(map(e.read, results)))
