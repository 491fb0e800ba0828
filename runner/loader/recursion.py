"""Finds a module's recursive functions, and puts a hook at the top of each.

The hook counts calls with plain bytecode, since a call of its own would be felt at the limit of
recursion.
"""

import ast
from types import CodeType

from runner.loader.syntax import filled, replaced
from runner.source import walk_code

_HOOK = """
if SITE.left:
    SITE.left -= 1
    if not SITE.left:
        try:
            SITE.live and SITE.call()
        except TOO_DEEP:
            SITE.left = 1
        if SITE.exits:
            return SITE.exits.pop()[0]
"""


def recursive_names(module: CodeType) -> set[str]:
    """The functions that mention themselves, or each other in a circle, going by names alone."""
    mentions: dict[str, set[str]] = {}
    for code in walk_code(module):
        if code.co_flags & 1 and code.co_name.isidentifier() and not code.co_name.startswith("__"):
            found = (name for part in walk_code(code) for name in part.co_names + part.co_freevars)
            mentions.setdefault(code.co_name, set()).update(found)
    callees = {name: found & mentions.keys() for name, found in mentions.items()}
    recursive = set()
    for name, direct in callees.items():
        reached = list(direct)
        for callee in reached:
            reached += callees[callee].difference(reached)
        if name in reached:
            recursive.add(name)
    return recursive


def as_loop(function: ast.FunctionDef) -> ast.While:
    ending = ast.copy_location(ast.Return(None), function.body[-1])
    return ast.copy_location(ast.While(ast.Constant(True), [*function.body, ending], []), function)


def with_hook(function: ast.FunctionDef, site: ast.expr, too_deep: ast.expr) -> ast.FunctionDef:
    """The hook has the line of the first statement, so a tracer sees no line that it would not."""
    start = int(ast.get_docstring(function, clean=False) is not None)
    declarations = ast.Global | ast.Nonlocal
    first = next(
        (node for node in function.body[start:] if not isinstance(node, declarations)), None
    )
    if first is None or isinstance(first, ast.Try):
        return function
    hook = filled(_HOOK, first, SITE=site, TOO_DEEP=too_deep)
    return replaced(function, body=[*function.body[:start], hook, *function.body[start:]])
