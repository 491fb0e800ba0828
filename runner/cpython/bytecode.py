"""What the compiler of each version makes of source text: its instructions and their positions."""

import ast
import sys
from types import CodeType


def stores_globals(code: CodeType) -> bool:
    from opcode import opmap

    return opmap["STORE_GLOBAL"] in code.co_code[::2]


def also_global(code: CodeType) -> set[str]:
    """From 3.12 a comprehension's variables count as its function's, yet hide no global there."""
    suspects = set(code.co_names).intersection(code.co_varnames + code.co_cellvars)
    if sys.version_info < (3, 12) or not suspects:
        return set()
    import dis

    return {op.argval for op in dis.get_instructions(code) if op.opname.endswith("_GLOBAL")}


def span_of_load(holder: CodeType, code: CodeType) -> tuple[int | None, ...] | None:
    """The position of the instruction that loads `code`, which is that of the whole lambda."""
    import dis

    return next((op.positions for op in dis.get_instructions(holder) if op.argval is code), None)


def where_iterated(comprehension: ast.expr, iterable: ast.expr) -> ast.expr:
    """The position that Python reports for what cannot be gone through."""
    return iterable if sys.version_info >= (3, 12, 6) else comprehension


def where_added(comprehension: ast.expr, items: list[ast.expr]) -> ast.expr:
    """The position that Python reports for an item that cannot be hashed."""
    if sys.version_info < (3, 12):
        return comprehension
    span = ast.copy_location(ast.Constant(None), items[0])
    span.end_lineno, span.end_col_offset = items[-1].end_lineno, items[-1].end_col_offset
    return span


def _calls_of_iter() -> int:
    calls = []

    class NoItems:
        def __iter__(self) -> "NoItems":
            calls.append(self)
            return self

        def __next__(self) -> None:
            raise StopIteration

    _ = [None for _ in NoItems()]
    return len(calls)


ITERATES_TWICE = _calls_of_iter() == 2
"""Whether a comprehension also calls `iter` on its iterator, as most releases of 3.13 do."""


def returns_generator(code: CodeType) -> bool:
    """Whether the function seems to end by returning a generator expression."""
    made = [part for part in code.co_consts if isinstance(part, CodeType)]
    if not made or made[-1].co_name != "<genexpr>":
        return False
    import dis

    last = [i for i in dis.get_instructions(code) if i.opname != "PRECALL"][-3:]
    return (
        [i.opname for i in last[1:]] == ["CALL", "RETURN_VALUE"]
        and last[0].opname != "CALL"
        and not last[1].arg
    )
