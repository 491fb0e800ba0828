"""Finds the statements that a script ends with, and puts a hook in front of each.

They are the last at the top of the script, under its test of `__name__`, or in the function that
it calls last of all. Managed code takes them as a loop, of which each is one round.
"""

import ast
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from runner.loader.syntax import filled, replaced, walk_frame
from runner.source import STATEMENT

_TEST_OF_NAME = "__name__ == '__main__'"
_PYTHONS = ast.AsyncFunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom | ast.Global
_HOOK = "if SITE.live and SITE.has_run(NUMBER): pass"
_RETURNING_HOOK = """
if SITE.live and SITE.has_run(NUMBER):
    if SITE.exits:
        return SITE.exits.pop()[0]
"""


class MainBlock(NamedTuple):
    holder: ast.Module | ast.If | ast.FunctionDef
    statements: list[ast.stmt]
    """The last of the holder's body."""
    last_line: int
    """Where the statement begins that the script ends with."""

    def as_loop(self) -> ast.For:
        target, last = ast.Name(STATEMENT, ast.Store()), self.statements[-1]
        loop = ast.For(target, ast.Constant(None), self.statements, [])
        ast.copy_location(loop, self.statements[0])
        return replaced(loop, end_lineno=last.end_lineno, end_col_offset=last.end_col_offset)

    def with_hooks(self, body: list[ast.stmt], site: ast.expr) -> list[ast.stmt]:
        """`body` is the holder's, with its loops hooked."""
        first = len(body) - len(self.statements)
        hook = _RETURNING_HOOK if isinstance(self.holder, ast.FunctionDef) else _HOOK
        guarded = (
            replaced(filled(hook.replace("NUMBER", str(number)), node, SITE=site), orelse=[node])
            for number, node in enumerate(body[first:])
        )
        return [*body[:first], *guarded]


def main_block(script: ast.Module) -> MainBlock | None:
    holder: ast.Module | ast.If | ast.FunctionDef = script
    match script.body[-1:]:
        case [ast.If(ast.Compare(ast.Name("__name__")) as test, _, []) as last]:
            holder = last if ast.unparse(test) == _TEST_OF_NAME else script
    ending = holder.body[-1:]
    holder = _called_once(ending, script) or holder
    body = holder.body[_has_docstring(holder) :]
    statements = [*takewhile(_may_be_round, reversed(body))][::-1]
    return MainBlock(holder, statements, ending[0].lineno) if statements else None


def _called_once(last: list[ast.stmt], script: ast.Module) -> ast.FunctionDef | None:
    match last:
        case [
            ast.Expr(ast.Call(ast.Attribute(ast.Name("sys"), "exit"), [ast.Call(ast.Name(name))]))
            | ast.Raise(ast.Call(ast.Name("SystemExit"), [ast.Call(ast.Name(name))]))
            | ast.Expr(ast.Call(ast.Name(name)))
        ]:
            found = (n for n in script.body if isinstance(n, ast.FunctionDef) and n.name == name)
            if (function := next(found, None)) and not function.decorator_list:
                uses = Counter(getattr(node, "id", None) for node in ast.walk(script))
                parts = (part for node in function.body for part in walk_frame(node))
                yields = any(isinstance(part, ast.Yield | ast.YieldFrom) for part in parts)
                is_called_once = uses[name] == 1 and not uses["globals"]
                is_last = not (yields or _replaces_exits(script))
                return function if is_called_once and is_last else None
    return None


def _replaces_exits(script: ast.Module) -> bool:
    """Whether `sys` or `SystemExit` may be the script's own, and so run more of its code."""
    for node in ast.walk(script):
        match node:
            case (
                ast.Name(name, ast.Store())
                | ast.alias(_, str(name))
                | ast.FunctionDef(name)
                | ast.ClassDef(name)
            ):
                if name in ("sys", "SystemExit"):
                    return True
    return False


def _has_docstring(holder: ast.Module | ast.If | ast.FunctionDef) -> bool:
    return not isinstance(holder, ast.If) and ast.get_docstring(holder, clean=False) is not None


def _may_be_round(node: ast.stmt) -> bool:
    """Managed code can define a function, but it would not evaluate the annotations."""
    if isinstance(node, ast.FunctionDef):
        annotations = (getattr(part, "annotation", None) for part in ast.walk(node.args))
        return not (node.returns or any(annotations))
    return not isinstance(node, _PYTHONS)
