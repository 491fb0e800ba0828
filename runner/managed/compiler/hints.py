"""What the interpreter has seen of a function's arithmetic. It only decides which case is quick."""

import ast
import dis
from types import CodeType

from runner.source import walk_code

INTS, FLOATS = "INT", "FLOAT"
Span = tuple[int | None, ...]


def hints_in(code: CodeType) -> dict[Span, str]:
    """CPython specialises an instruction for the types that it keeps meeting."""
    hints: dict[Span, str] = {}
    for part in walk_code(code):
        for instruction in dis.get_instructions(part, adaptive=True):
            words = instruction.opname.split("_")
            if words[1:2] == ["OP"] and instruction.positions:
                hints |= {
                    tuple(instruction.positions): hint for hint in (INTS, FLOATS) if hint in words
                }
    return hints


def span_of(node: ast.AST) -> Span:
    names = "lineno", "end_lineno", "col_offset", "end_col_offset"
    return tuple(getattr(node, name, None) for name in names)
