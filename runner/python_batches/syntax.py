"""Which names a round reads and assigns, and small builders of syntax."""

import ast
from typing import TypeVar

from runner.source import in_scope

Node = TypeVar("Node", bound=ast.AST)
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(load(name), list(arguments), [])


def at(node: Node, place: ast.AST) -> Node:
    return ast.fix_missing_locations(ast.copy_location(node, place))


def dotted(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(value, attribute) if holder := dotted(value):
            return f"{holder}.{attribute}"
    return None


def path(node: ast.expr) -> tuple[str | None, int]:
    """The variable or attribute that `a.b[k].get(j)` starts from, and the steps down from it."""
    match node:
        case ast.Subscript(value) | ast.Call(ast.Attribute(value, "setdefault" | "get")):
            root, depth = path(value)
            return root, depth + 1
    return dotted(node), 0


def assigned(node: ast.AST) -> set[str]:
    names = set()
    for part in in_scope(node):
        match part:
            case ast.Name(name, ast.Store()):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name.partition(".")[0])
            case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
                names.add(name)
            case ast.MatchMapping(rest=str(name)) | ast.ExceptHandler(name=str(name)):
                names.add(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                names.add(name)
    return names


def mentioned(node: ast.AST, *, stores: bool = True) -> set[str]:
    """The frame's variables in `node`, and each chain of attributes that starts from one."""
    names = set[str]().union(*(mentioned(c, stores=stores) for c in ast.iter_child_nodes(node)))
    if isinstance(node, ast.Name | ast.Attribute) and (name := dotted(node)):
        if stores or not isinstance(node.ctx, ast.Store):
            names.add(name)
    elif isinstance(node, ast.AugAssign):
        names |= mentioned(node.target)
    elif isinstance(node, Comprehension):
        own = set[str]().union(*(assigned(clause.target) for clause in node.generators))
        return _without(names, own) | mentioned(node.generators[0].iter)
    elif isinstance(node, ast.Lambda | ast.FunctionDef):
        own = {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}
        return _without(names, own) | mentioned(node.args)
    return names


def _without(names: set[str], variables: set[str]) -> set[str]:
    return {name for name in names if name.partition(".")[0] not in variables}


def read_first(loop: ast.For, *, surely: bool) -> set[str]:
    """The names that a round may read before it assigns them, or with `surely`, must."""
    found: set[str] = set()
    everything = assigned(loop)

    def simple(node: ast.AST | None, bound: set[str]) -> set[str]:
        if node is None:
            return bound
        found.update(mentioned(node, stores=False) - bound)
        walruses = (part for part in in_scope(node) if isinstance(part, ast.NamedExpr))
        unsure = set() if surely else {part.target.id for part in walruses}
        return bound | (assigned(node) - unsure)

    def join(*arms: set[str]) -> set[str]:
        return set.union(*arms) if surely else set.intersection(*arms)

    def block(statements: list[ast.stmt], bound: set[str]) -> set[str]:
        for node in statements:
            match node:
                case ast.If(test, body, orelse):
                    bound = simple(test, bound)
                    bound = join(block(body, bound), block(orelse, bound))
                case ast.For(target, items, body, orelse):
                    inside = block(body, simple(target, simple(items, bound)))
                    bound = join(bound, block(orelse, join(bound, inside)))
                case ast.While(test, body, orelse):
                    inside = block(body, simple(test, bound))
                    bound = join(bound, block(orelse, join(bound, inside)))
                case ast.With(managers, body):
                    for manager in managers:
                        bound = simple(manager, bound)
                    bound = block(body, bound)
                case ast.Try(body, handlers, orelse, final):
                    arms = [block(orelse, block(body, bound))]
                    for handler in handlers:
                        caught = simple(handler.type, bound) | {handler.name or ""}
                        arms.append(block(handler.body, caught))
                    bound = join(*arms) | block(final, join(bound, *arms))
                case ast.Continue() | ast.Break() | ast.Return() | ast.Raise():
                    simple(node, bound)
                    return bound if surely else everything
                case _:
                    bound = simple(node, bound)
        return bound

    block(loop.body, assigned(loop.target))
    return found & everything
