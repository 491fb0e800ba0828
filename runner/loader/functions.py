"""Pairs the code of each `def`, `lambda` and generator expression in a module with its syntax."""

import ast
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType

from runner.cpython.bytecode import span_of_load
from runner.source import FunctionNode, FunctionSource, GeneratorSource, first_line, walk_code

_Node = FunctionNode | ast.GeneratorExp
_Key = tuple[str, int]
"""A function's name and first line, as its code object gives them."""


def functions_of(module: CodeType, tree: ast.Module) -> Iterator[FunctionSource | GeneratorSource]:
    nested = [
        (holder, code)
        for holder in walk_code(module)
        for code in holder.co_consts
        if isinstance(code, CodeType) and not _is_plumbing(code)
    ]
    nodes = _nodes_by_key(tree, sorted(code.co_firstlineno for _, code in nested))
    for holder, code in nested:
        candidates = nodes[code.co_name, code.co_firstlineno]
        if len(candidates) > 1:
            span = span_of_load(holder, code)
            candidates = [node for node in candidates if _span(node) == span]
        for node in candidates[:1]:
            if isinstance(node, ast.GeneratorExp):
                yield GeneratorSource(code, node)
            else:
                yield FunctionSource(code, node, module.co_filename)


def _is_plumbing(code: CodeType) -> bool:
    """A hook's own generator expression has the place of the script's, and hidden variables."""
    return code.co_name == "<genexpr>" and any(name[0] == "." for name in code.co_varnames[1:])


def _nodes_by_key(tree: ast.Module, lines: list[int]) -> defaultdict[_Key, list[_Node]]:
    """Function nodes, looked for only in the statements that cover one of the sorted lines."""
    nodes: defaultdict[_Key, list[_Node]] = defaultdict(list)
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt):
            first, last = first_line(node), node.end_lineno or node.lineno
            if bisect_left(lines, first) == bisect_left(lines, last + 1):
                continue
            if isinstance(node, ast.FunctionDef):
                nodes[node.name, first].append(node)
        elif isinstance(node, ast.Lambda):
            nodes["<lambda>", node.lineno].append(node)
        elif isinstance(node, ast.GeneratorExp):
            nodes["<genexpr>", node.lineno].append(node)
        pending.extend(ast.iter_child_nodes(node))
    return nodes


def _span(node: _Node) -> tuple[int | None, ...]:
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset
