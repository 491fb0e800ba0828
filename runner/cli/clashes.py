"""Notices a flag that runner took, and that the script would have understood too."""

import ast
from collections.abc import Iterator

from runner.isolation import unseen

_DEFINERS = {"add_argument", "add_option", "option", "Option", "index"}
"""How argparse, optparse, click and typer define a flag, and how `sys.argv` is searched."""


def flags_defined(source: bytes, flags: list[str]) -> list[str]:
    """Those of `flags` that the script defines, or compares something with."""
    with unseen():
        try:
            nodes = ast.walk(ast.parse(source))
        except (SyntaxError, ValueError, RecursionError):  # Running it will say so.
            return []
    parts = (part for node in nodes for operand in _operands(node) for part in ast.walk(operand))
    texts = {part.value for part in parts if isinstance(part, ast.Constant)}
    return [flag for flag in flags if flag in texts]


def _operands(node: ast.AST) -> Iterator[ast.expr]:
    match node:
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name), arguments) if name in _DEFINERS:
            yield from arguments
        case ast.Compare(left, _, others):
            yield from (left, *others)
        case ast.MatchValue(value):
            yield value
