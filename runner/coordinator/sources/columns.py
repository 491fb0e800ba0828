"""Which columns of a table's rows a loop can tell that it has been given."""

import ast

from runner.source import LoopSource


def columns_read(loop: LoopSource, *, is_numbered: bool) -> frozenset[str] | None:
    """None unless the row is used only as `row["name"]` or `row.get("name")`, and only in here."""
    match loop.node, is_numbered:
        case (ast.For(ast.Name(row)), False) | (
            ast.For(ast.Tuple([ast.Name(), ast.Name(row)])),
            True,
        ) if row in loop.unobserved | loop.own:
            nodes = [node for statement in loop.node.body for node in ast.walk(statement)]
        case _:
            return None
    keys = {}
    for node in nodes:
        match node:
            case ast.Subscript(ast.Name() as name, ast.Constant(str(key)), ast.Load()):
                keys[name] = key
            case ast.Call(ast.Attribute(ast.Name() as name, "get"), [ast.Constant(str(key)), *_]):
                keys[name] = key
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == row]
    return frozenset(keys[use] for use in uses) if all(use in keys for use in uses) else None
