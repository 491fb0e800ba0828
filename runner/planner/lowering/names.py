"""Facts about names that the syntax alone gives."""

import ast
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from runner.source import in_scope, mentioned_names


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that the nodes bind or unbind in their own scope."""
    names = set()
    for node in (inner for outer in nodes for inner in in_scope(outer)):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                names.add(name)
            case ast.alias(name, other):
                names.add(other or name.partition(".")[0])
            case ast.MatchMapping(rest=str(name)):
                names.add(name)
            case _ if isinstance(bound := getattr(node, "name", None), str):
                names.add(bound)
    return names


@lru_cache(maxsize=64)
def generators_around(root: ast.AST) -> Counter[ast.AST]:
    """For each node, how many comprehensions and generator expressions it stands in."""
    generators = (node for node in ast.walk(root) if hasattr(node, "generators"))
    return Counter(inner for node in generators for inner in ast.walk(node))


def may_jump(nodes: Iterable[ast.AST], *, in_loop: bool = False) -> bool:
    """Whether a `return`, `break` or `continue` leads out of the statements."""
    for node in nodes:
        match node:
            case ast.Return():
                return True
            case ast.Break() | ast.Continue() if not in_loop:
                return True
            case ast.For(body=body, orelse=orelse) | ast.While(body=body, orelse=orelse):
                if may_jump(body, in_loop=True) or may_jump(orelse, in_loop=in_loop):
                    return True
            case _ if may_jump(ast.iter_child_nodes(node), in_loop=in_loop):
                return True
    return False


def exposed_names(statements: Iterable[ast.AST], assigned: set[str]) -> set[str]:
    """The names that Python might read before assigning them, on any path, in order of the text.

    `assigned` gains the names that are sure to be assigned by the end.
    """
    exposed: set[str] = set()
    for statement in statements:
        match statement:
            case ast.If(test, body, orelse) | ast.While(test, body, orelse):
                exposed |= _reads(test) - assigned
                then, otherwise = set(assigned), set(assigned)
                exposed |= exposed_names(body, then) | exposed_names(orelse, otherwise)
                if isinstance(statement, ast.If):
                    assigned |= then & otherwise
            case ast.For(target, iterable, body, orelse):
                exposed |= (_reads(iterable) | _reads(target)) - assigned
                exposed |= exposed_names(body, assigned | _plain_targets(target))
                exposed |= exposed_names(orelse, set(assigned))
            case _:
                exposed |= _reads(statement) - assigned
                for target in statement.targets if isinstance(statement, ast.Assign) else ():
                    assigned |= _plain_targets(target)
    return exposed


def _reads(node: ast.AST) -> set[str]:
    updated = (n.target for n in ast.walk(node) if isinstance(n, ast.AugAssign))
    names = (n for n in ast.walk(node) if isinstance(n, ast.Name))
    return {n.id for n in names if not isinstance(n.ctx, ast.Store)} | mentioned_names(updated)


def _plain_targets(target: ast.expr) -> set[str]:
    if isinstance(target, (ast.Tuple, ast.List)):
        return {name for part in target.elts for name in _plain_targets(part)}
    return {target.id} if isinstance(target, ast.Name) else set()
