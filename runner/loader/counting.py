"""Makes every loop and comprehension of a module, hooked or not, spend from the run's budget."""

import ast

from runner.coordinator.session.budget import Budget
from runner.loader.comprehensions import Plumbing
from runner.loader.constants import Constants
from runner.loader.rewrite import HookedWhile
from runner.loader.scopes import SourceModule
from runner.loader.syntax import Function, Node, method_call, replaced

# `from __future__ import annotations` turns these into text, where a placeholder would show.
_ANNOTATIONS = ("annotation", "returns")


def count_rounds(
    tree: ast.Module, module: SourceModule, budget: Budget, constants: Constants
) -> ast.Module:
    """A copy of the tree in which each round that Python runs is paid for first."""
    exempt = _handed_over(tree) if module.imports_numba else set()
    return _Counter(budget, constants, exempt).copy(tree)


class _Counter:
    def __init__(self, budget: Budget, constants: Constants, exempt: set[ast.AST]) -> None:
        self._budget = budget
        self._constants = constants
        self._exempt = exempt

    def copy(self, node: Node) -> Node:
        if node in self._exempt:
            return node
        fields = {
            name: self._field(value)
            for name, value in ast.iter_fields(node)
            if name not in _ANNOTATIONS
        }
        node = replaced(node, **fields)
        self._charge(node)
        return node

    def _field(self, value: object) -> object:
        if isinstance(value, list):
            return [self._field(item) for item in value]
        return self.copy(value) if isinstance(value, ast.AST) else value

    def _charge(self, node: ast.AST) -> None:
        match node:
            case Plumbing():
                pass
            case HookedWhile(body=[ast.If(test, body)]) | ast.While(test, body):
                nothing = ast.copy_location(ast.Constant(None), test)
                body.insert(0, ast.copy_location(ast.Expr(self._call("spend", nothing)), test))
            case ast.AsyncFor() | ast.comprehension(is_async=1):
                node.iter = self._call("count_async", node.iter)
            case ast.For() | ast.comprehension():
                node.iter = self._call("count", self._constants.as_iterated(node.iter))

    def _call(self, method: str, argument: ast.expr) -> ast.expr:
        budget = self._constants.placeholder(lambda _: self._budget, argument)
        return method_call(budget, method, argument)


def _handed_over(tree: ast.Module) -> set[ast.AST]:
    """The functions that numba may be asked to compile: decorated ones, and arguments of calls."""
    nodes = list(ast.walk(tree))
    arguments = [argument for node in nodes if isinstance(node, ast.Call) for argument in node.args]
    passed = {argument.id for argument in arguments if isinstance(argument, ast.Name)}
    return {
        node
        for node in nodes
        if isinstance(node, Function | ast.ClassDef)
        and (node.decorator_list or node.name in passed)
    }
