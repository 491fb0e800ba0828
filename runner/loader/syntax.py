"""Small tools for reading syntax trees, and for building new ones without changing the old."""

import ast
from collections.abc import Iterator
from typing import TypeVar

from runner.source import children_in_frame

Node = TypeVar("Node", bound=ast.AST)

Function = ast.FunctionDef | ast.AsyncFunctionDef
Loop = ast.For | ast.While
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def replaced(node: Node, **fields: object) -> Node:
    """A shallow copy with some fields changed."""
    return type(node)(**(vars(node) | fields))


def method_call(receiver: ast.expr, method: str, *arguments: ast.expr) -> ast.Call:
    """`receiver.method(*arguments)`, at the receiver's position."""
    return ast.copy_location(ast.Call(attribute(receiver, method), list(arguments), []), receiver)


def attribute(owner: ast.expr, name: str) -> ast.Attribute:
    """`owner.name`, at the owner's position."""
    return ast.copy_location(ast.Attribute(owner, name, ast.Load()), owner)


def walk_frame(root: ast.AST) -> Iterator[ast.AST]:
    """`root` and all below it that runs in the same frame, comprehensions included."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(children_in_frame(node))


def in_a_list(item: ast.expr) -> ast.expr:
    """How a hook is given an iterable: `cpython.references` says why."""
    return ast.copy_location(ast.List([item], ast.Load()), item)


def filled(template: str, at: ast.AST, **parts: ast.expr) -> ast.stmt:
    """A statement with constants in place of some names, all of it at the start of a node."""
    statement = ast.parse(template).body[0]
    for node in ast.walk(statement):
        for field, value in ast.iter_fields(node):
            if isinstance(value, ast.Name) and value.id in parts:
                setattr(node, field, replaced(parts[value.id]))
    for node in ast.walk(statement):
        ast.copy_location(node, at)
        if isinstance(node, ast.stmt | ast.expr | ast.ExceptHandler):
            node.end_lineno, node.end_col_offset = node.lineno, node.col_offset
    return statement
