"""Code for `"...".format(...)`, which is written out as an f-string is."""

import ast
from string import Formatter

from runner.managed.compiler.emitter import UnitEmitter
from runner.managed.compiler.expressions import shown
from runner.managed.compiler.invocations import evaluated
from runner.managed.compiler.operands import Operand
from runner.managed.runtime import strings


def filled_in(e: UnitEmitter, template: str, node: ast.Call) -> Operand | None:
    """None unless each field only names an argument, and has a plain format."""
    try:
        parts = list(Formatter().parse(template))
    except ValueError:
        return None
    fields = [field for _, field, _, _ in parts if field is not None]
    if "" in fields and any(map(str.isdigit, fields)):
        return None
    numbers = map(str, range(len(fields)))
    names = [field or next(numbers) for field in fields]
    given = [*map(str, range(len(node.args))), *(keyword.arg for keyword in node.keywords)]
    is_plain = all(how in (None, "s", "r") and "{" not in (spec or "") for *_, spec, how in parts)
    if not (is_plain and fields and {*names} <= {*given}):
        return None
    arguments = evaluated(e, node)
    words = map(e.word, (*arguments.positional, *arguments.keywords.values()))
    values, pieces = dict(zip(given, words, strict=True)), []
    for text, field, spec, how in parts:
        pieces += [e.literal(text).word] if text else []
        if field is not None:
            pieces.append(shown(e, values[names.pop(0)], how, spec and e.literal(spec).word))
    return Operand(e.call(strings.run_together, e.array(pieces), len(pieces)))
