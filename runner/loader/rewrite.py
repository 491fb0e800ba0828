"""Puts a hook in front of each loop, with no new name in any scope and every position kept.

    for T in IT:        for T in (SITE.enter([IT]) if SITE.live else IT):
        B                   B

    while C:            for () in (SITE.enter_while(True) if SITE.live else ()):
        B                   if C:
    else:                       B
        E                   else:
                                E
                                break
                        else:
                            the original loop

So a `while` that stays in Python runs its own bytecode. One with a loop or a function inside has
no second copy, and its `for` goes on for ever instead.

Where managed code may leave a loop by `break` or `return`, its `else` first asks `SITE.exits`.

The tree that comes in is left as it was, for the planner: statements that change are copied.
"""

import ast
from collections.abc import Iterator
from functools import partial
from itertools import islice, repeat
from typing import Any

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.hooks.calls import RecursionSite
from runner.coordinator.hooks.main_block import BlockSite
from runner.loader.constants import Constants
from runner.loader.main_block import MainBlock
from runner.loader.recursion import as_loop, with_hook
from runner.loader.scopes import SourceScope
from runner.loader.syntax import (
    Comprehension,
    Function,
    Loop,
    Node,
    attribute,
    filled,
    in_a_list,
    method_call,
    replaced,
    walk_frame,
)
from runner.loader.wrappers import CALLING, unwrapped
from runner.reasons import Why

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_EXPRESSIONS: dict[type, str] = {
    **dict.fromkeys([ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return, ast.Expr], "value"),
    **dict.fromkeys([ast.If, ast.While, ast.Assert], "test"),
    ast.For: "iter",
}
_NOT_REPEATED = (
    Loop | Comprehension | Function | ast.Lambda | ast.ClassDef | ast.Global | ast.Nonlocal
)
"""These must stand once in the code. A round that holds one is too long for the `for` to matter."""


class HookedWhile(ast.For):
    """The `for` that stands for a `while`. Its body is the one `if` that holds the test."""


class _Forever(repeat):  # type: ignore[type-arg]
    """Pickled along with the code that holds it, which a plain `repeat` warns of from 3.12."""

    def __reduce__(self) -> tuple[object, ...]:
        return repeat, ((),)


_FOREVER = _Forever(())


class LoopRewriter:
    def __init__(
        self, coordinator: Coordinator, constants: Constants, block: MainBlock | None = None
    ) -> None:
        self._coordinator = coordinator
        self._constants = constants
        self._is_managing = coordinator.rules.may_manage
        self._block = block if self._is_managing else None

    def rewrite(self, node: Node, scope: SourceScope) -> Node:
        """A copy of a compound statement, a clause or a module, with the loops below it hooked."""
        if isinstance(node, Function | ast.ClassDef):
            scope = scope.nested(node)
        fields = vars(node)
        blocks = {
            name: [self._statement(child, scope) for child in fields[name]]
            for name in _BLOCKS
            if name in fields
        }
        if (block := self._block) and node is block.holder and scope.may_hook_block(block):
            site = self._constants.placeholder(
                lambda code: self._coordinator.site(
                    scope.describe_block(block, code), partial(BlockSite, last_line=block.last_line)
                ),
                block.statements[0],
            )
            blocks["body"] = block.with_hooks(blocks["body"], site)  # type: ignore[arg-type,assignment]
        changes = {**blocks, **self._expressions(node, scope)}
        hooked = replaced(node, **changes) if changes else node
        if isinstance(node, ast.FunctionDef) and self._is_managing and scope.is_recursive():
            return self._hook_calls(node, hooked, scope)  # type: ignore[arg-type,return-value]
        return hooked

    def _hook_calls(
        self, original: ast.FunctionDef, hooked: ast.FunctionDef, scope: SourceScope
    ) -> ast.FunctionDef:
        site = self._constants.placeholder(
            lambda code: self._coordinator.site(
                scope.describe_call(as_loop(original), code), RecursionSite
            ),
            original,
        )
        return with_hook(
            hooked, site, self._constants.placeholder(lambda _: RecursionError, original)
        )

    def _with_ways_out(self, site: ast.expr, loop: Loop, ending: list[ast.stmt]) -> list[ast.stmt]:
        """What follows the rounds. Managed code may have left them by `break` or `return`."""
        returns = _returns(loop)
        if not (self._is_managing and (ending or returns)):
            return ending
        result = "SITE.exits.pop()[0]" if any(node.value for node in returns) else ""
        leaving = f"if SITE.has_returned(): return {result}" if returns else "SITE.exits.pop()"
        if returns and not result:
            leaving = "if SITE.exits.pop(): return"
        return [replaced(filled(f"if SITE.exits:\n    {leaving}", loop, SITE=site), orelse=ending)]

    def _expressions(self, node: ast.AST, scope: SourceScope) -> dict[str, ast.expr]:
        """The statement's own expression with its comprehensions hooked, if it has any."""
        name = _EXPRESSIONS.get(type(node))
        if name is None or not self._coordinator.hooks_comprehensions:
            return {}
        value = getattr(node, name)
        if not (value and any(map(_may_loop, ast.walk(value)))):
            return {}
        from runner.loader.comprehensions import ComprehensionHooks

        return {name: ComprehensionHooks(self._coordinator, self._constants, scope).within(value)}

    def _statement(self, node: ast.AST, scope: SourceScope) -> ast.AST:
        if isinstance(node, ast.AsyncFor):
            self._coordinator.leave_alone(scope.module.file, node.lineno, Why.ASYNC_FOR())
        elif isinstance(node, Loop):
            reason = scope.obstacle(node)
            if reason is None:
                return self._hook(node, scope)
            self._coordinator.leave_alone(scope.module.file, node.lineno, reason)
        elif self._is_managing and scope.is_one_round(node):
            return self._hook(_as_one_round(node), scope, is_statement=True)
        return self.rewrite(node, scope)

    def _hook(self, original: Loop, scope: SourceScope, *, is_statement: bool = False) -> ast.For:
        has_budget = self._coordinator.budget is not None
        has_original = isinstance(original, ast.While) and not any(
            isinstance(node, _NOT_REPEATED) for node in _inside(original)
        )
        has_ending = has_original or (isinstance(original, ast.For) and original.orelse)
        asks = self._is_managing and bool(has_ending or _returns(original))
        site = self._constants.placeholder(
            lambda code: self._coordinator.site(
                unwrapped(
                    scope.describe(original, code, is_statement=is_statement), has_budget=has_budget
                )._replace(asks_way_out=asks, is_statement=is_statement)
            ),
            original.iter if isinstance(original, ast.For) else original.test,
        )
        if is_statement:
            loop = replaced(original, body=[self.rewrite(original.body[0], scope)])
        else:
            loop = self.rewrite(original, scope.in_loop())
        if isinstance(loop, ast.For):
            items = self._constants.as_iterated(loop.iter)
            hooked = method_call(site, "enter", in_a_list(items))
            ending = self._with_ways_out(site, original, loop.orelse)
            return replaced(loop, iter=_if_live(site, hooked, items), orelse=ending)

        idle = self._constants.placeholder(lambda _: () if has_original else _FOREVER, site)
        flag = ast.copy_location(ast.Constant(has_original), site)
        rounds = _if_live(site, method_call(site, "enter_while", flag), idle)
        nothing = ast.copy_location(ast.Tuple([], ast.Store()), site)
        ending = [*loop.orelse, ast.copy_location(ast.Break(), site)]
        test = ast.copy_location(ast.If(loop.test, loop.body, ending), loop)
        afterwards = self._with_ways_out(site, original, [original] if has_original else [])
        return ast.copy_location(HookedWhile(nothing, rounds, [test], afterwards), loop)


def _may_loop(node: ast.AST) -> bool:
    if type(node) is ast.Name:
        return node.id in CALLING
    return node.arg == "key" if type(node) is ast.keyword else isinstance(node, Comprehension)


def _as_one_round(statement: Any) -> ast.For:
    loop = filled("for () in ((),): pass", statement)
    return replaced(loop, body=[statement], end_lineno=statement.end_lineno)  # type: ignore[return-value]


def _returns(loop: Loop) -> list[ast.Return]:
    return [node for part in loop.body for node in walk_frame(part) if isinstance(node, ast.Return)]


def _inside(loop: ast.AST) -> Iterator[ast.AST]:
    return islice(ast.walk(loop), 1, None)


def _if_live(site: ast.expr, hooked: ast.expr, plain: ast.expr) -> ast.expr:
    return ast.copy_location(ast.IfExp(attribute(site, "live"), hooked, plain), site)
