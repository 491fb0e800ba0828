"""Tells from its syntax whether a statement is likely to use up a generator or a file.

Such a statement has no loop of its own that could be hooked, so it is made a loop of one round.
"""

import ast
from collections.abc import Collection, Iterator
from functools import lru_cache

from runner.loader.syntax import Function, walk_frame
from runner.loader.wrappers import CALLING

_OPENERS = ("open", "reader", "DictReader")
_Scope = ast.Module | ast.ClassDef | Function


def drains_call(statement: ast.AST, lazy: frozenset[str]) -> bool:
    """`lazy` has the names of the functions that give a generator."""
    return bool(lazy) and _calls_any(_given(_consumers(statement)), lazy)


def drains(statement: ast.AST, scope: _Scope, lazy: frozenset[str]) -> bool:
    if not (given := _given(consumers := _consumers(statement))):
        return False
    if _calls_any(given, lazy):
        return True
    files, generators = _streams_in(scope, lazy)
    names = {part.id for part in given if isinstance(part, ast.Name)}
    has_file = bool(names & files) or _calls_any(given, _OPENERS)
    has_key = any(keyword.arg == "key" for call in consumers for keyword in call.keywords)
    return bool(names & generators) or (has_file and (has_key or any(map(_is_lazy, given))))


def _consumers(statement: ast.AST) -> list[ast.Call]:
    if not isinstance(statement, ast.Assign | ast.Expr | ast.Return):
        return []
    calls = (part for part in walk_frame(statement) if isinstance(part, ast.Call))
    return [call for call in calls if _callee(call) not in (*CALLING, *_OPENERS)]


def _given(calls: list[ast.Call]) -> list[ast.AST]:
    return [part for call in calls for each in call.args for part in walk_frame(each)]


def _calls_any(parts: list[ast.AST], names: Collection[str]) -> bool:
    return any(_callee(part) in names for part in parts)


@lru_cache(16)
def _streams_in(scope: _Scope, lazy: frozenset[str]) -> tuple[set[str], set[str]]:
    """The variables that seem to hold a file or its reader, and those that hold a generator."""
    files, generators = set[str](), set[str]()
    for name, value in _bindings(scope):
        if _is_lazy(value) or _callee(value) in lazy:
            generators.add(name)
        elif _callee(value) in _OPENERS:
            files.add(name)
    return files, generators


def _bindings(scope: _Scope) -> Iterator[tuple[str, ast.expr]]:
    for node in (part for statement in scope.body for part in walk_frame(statement)):
        match node:
            case ast.withitem(value, ast.Name(name)) | ast.Assign([ast.Name(name)], value):
                yield name, value


def _is_lazy(node: ast.AST) -> bool:
    return isinstance(node, ast.GeneratorExp) or _callee(node) in CALLING


def _callee(node: ast.AST) -> str | None:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return None
