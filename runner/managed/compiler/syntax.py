"""What the compiler reads off a function's syntax: its parameters, and the names that it uses."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

from runner.source import FunctionNode, in_scope

_SOURCE = "the source"
"""The parameter of the function that a generator expression becomes."""
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Parameters(NamedTuple):
    positional: tuple[str, ...]
    unnamed: int
    keyword_only: tuple[str, ...]
    star: str | None
    double_star: str | None
    defaults: int
    keyword_defaults: tuple[str, ...]

    @classmethod
    def of(cls, node: FunctionNode) -> "Parameters":
        given = node.args
        keywords = tuple(parameter.arg for parameter in given.kwonlyargs)
        return cls(
            tuple(parameter.arg for parameter in (*given.posonlyargs, *given.args)),
            len(given.posonlyargs),
            keywords,
            given.vararg.arg if given.vararg else None,
            given.kwarg.arg if given.kwarg else None,
            len(given.defaults),
            tuple(name for name, value in zip(keywords, given.kw_defaults, strict=True) if value),
        )

    @property
    def names(self) -> tuple[str, ...]:
        return *self.positional, *self.keyword_only, *filter(None, (self.star, self.double_star))


@cache
def body_of(node: FunctionNode) -> list[ast.stmt]:
    if isinstance(node, ast.Lambda):
        return [ast.copy_location(ast.Return(node.body), node.body)]
    return node.body


def in_frame(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """These nodes and those below them, but for the insides of functions and classes."""
    return chain.from_iterable(map(_with_parts, nodes))


@cache
def _with_parts(root: ast.AST) -> list[ast.AST]:
    return [*in_scope(root)]


def bound_names(nodes: Iterable[ast.AST]) -> list[str]:
    names: list[str | None] = []
    for node in in_frame(nodes):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                names.append(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
                names.append(node.name)
            case (
                ast.MatchAs(name=captured)
                | ast.MatchStar(captured)
                | ast.MatchMapping(rest=captured)
            ):
                names.append(captured)
            case ast.alias(name, alias):
                names.append(alias or name.partition(".")[0])
    return [name for name in dict.fromkeys(names) if name]


def declared(nodes: Iterable[ast.AST], kind: type[ast.Global] | type[ast.Nonlocal]) -> set[str]:
    return {name for node in in_frame(nodes) if isinstance(node, kind) for name in node.names}


@cache
def unbound_names(nodes: tuple[ast.AST, ...]) -> set[str]:
    """Those that a statement may take the value from."""
    names = {node.name for node in in_frame(nodes) if isinstance(node, ast.ExceptHandler)}
    deleted = (node for node in in_frame(nodes) if isinstance(node, ast.Name))
    return {name for name in names if name} | {n.id for n in deleted if isinstance(n.ctx, ast.Del)}


@cache
def local_names(node: FunctionNode) -> list[str]:
    body = body_of(node)
    outer = declared(body, ast.Global) | declared(body, ast.Nonlocal)
    names = dict.fromkeys([*Parameters.of(node).names, *bound_names(body)])
    return [name for name in names if name not in outer]


@cache
def outer_names(node: FunctionNode) -> set[str]:
    """At least all that it, or a function inside it, may take from a function around it."""
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    return names - {*local_names(node)} - declared(body_of(node), ast.Global)


@cache
def yields(nodes: tuple[ast.AST, ...]) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in in_frame(nodes))


@cache
def catches(nodes: tuple[ast.AST, ...]) -> bool:
    return any(isinstance(node, ast.Try | ast.With) for node in in_frame(nodes))


@cache
def frequent_owners(nodes: tuple[ast.AST, ...]) -> set[str]:
    """The names whose attributes are used more than once, and that never lose their values."""
    owners = (node.value for node in in_frame(nodes) if isinstance(node, ast.Attribute))
    counts = Counter(owner.id for owner in owners if isinstance(owner, ast.Name))
    return {name for name, count in counts.items() if count > 1} - unbound_names(nodes)


def is_simple(node: ast.expr) -> bool:
    """Whether evaluating it runs nothing."""
    return isinstance(node, ast.Name | ast.Constant)


def private_prefix(qualified_name: str) -> str:
    """What Python puts before a name like `__x`, in the class that a function stands in."""
    parts = qualified_name.split(".")
    classes = [a for a, b in pairwise(parts) if "<" not in a and b != "<locals>"]
    return "_" + classes[-1].lstrip("_") if classes else ""


def is_plain_generator(node: ast.GeneratorExp) -> bool:
    assigns = any(isinstance(part, ast.NamedExpr) for part in ast.walk(node))
    return not (assigns or any(clause.is_async for clause in node.generators))


@cache
def as_function(node: ast.GeneratorExp) -> ast.FunctionDef:
    """Its one parameter is the iterator of its first clause."""
    body: ast.stmt = ast.Expr(ast.Yield(node.elt))
    for clause in reversed(node.generators):
        for test in reversed(clause.ifs):
            body = ast.If(test, [body], [])
        iterable = ast.Name(_SOURCE, ast.Load()) if clause is node.generators[0] else clause.iter
        body = ast.For(clause.target, iterable, [body], [])
    function = ast.parse("def generator(source): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.args.args[0].arg, function.body = _SOURCE, [ast.copy_location(body, node)]
    return function
