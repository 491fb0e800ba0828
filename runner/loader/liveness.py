"""Finds, for each loop of a function, the names that may be read after the loop has been left.

This is backward liveness on the syntax tree. Where it errs, it calls a dead name live. A name that
is read only for its length is live under another name, which `length_of` gives.
"""

import ast
from typing import NamedTuple

from runner.loader.syntax import Comprehension, Function
from runner.source import children_in_frame

Names = frozenset[str]
_NONE: Names = frozenset()

_AnyLoop = ast.For | ast.AsyncFor | ast.While


class _Exits(NamedTuple):
    """What is live at the places that control can jump to."""

    on_break: Names = _NONE
    on_continue: Names = _NONE
    on_raise: Names = _NONE
    """Live throughout, as anything can raise. It holds what enclosing `finally` blocks read."""

    def raising(self, names: Names) -> "_Exits":
        return self._replace(on_raise=self.on_raise | names)


def live_after_loops(function: Function) -> dict[ast.stmt, Names]:
    liveness = _NameLiveness()
    liveness.block(function.body, _NONE, _Exits())
    return liveness.after_loop


def length_of(name: str) -> str:
    return f"len({name})"


class _NameLiveness:
    def __init__(self) -> None:
        self.after_loop: dict[ast.stmt, Names] = {}
        self._read_first: dict[ast.stmt, Names] = {}
        self._reads: dict[ast.AST | None, Names] = {}

    def block(self, statements: list[ast.stmt], after: Names, exits: _Exits) -> Names:
        """What is live before the statements, given what is live after them."""
        live = after | exits.on_raise
        for statement in reversed(statements):
            live = self._statement(statement, live, exits) | exits.on_raise
        return live

    def _statement(self, node: ast.stmt, after: Names, exits: _Exits) -> Names:
        match node:
            case ast.Assign(targets):
                return after.difference(*map(_bound_by, targets)) | self._read_by(node)
            case ast.AnnAssign(target, value=ast.expr()):
                return after - _bound_by(target) | self._read_by(node)
            case ast.If(test, body, orelse):
                arms = self.block(body, after, exits) | self.block(orelse, after, exits)
                return arms | self._read_by(test)
            case ast.For() | ast.AsyncFor():
                return self._loop(node, after, exits) | self._read_by(node.iter)
            case ast.While():
                return self._loop(node, after, exits)
            case ast.Break():
                return exits.on_break
            case ast.Continue():
                return exits.on_continue
            case ast.With(items, body) | ast.AsyncWith(items, body):
                # A context manager may swallow an exception from anywhere in the body.
                live = self.block(body, after, exits.raising(after))
                return live.union(*map(self._read_by, items))
            case ast.Try() | ast.TryStar():
                return self._try(node, after, exits)
            case ast.Match(subject, cases):
                live = after | self._read_by(subject)
                for case in cases:
                    live |= self.block(case.body, after, exits)
                    live |= self._read_by(case.pattern) | self._read_by(case.guard)
                return live
        return after | self._read_by(node)

    def _loop(self, loop: _AnyLoop, after: Names, exits: _Exits) -> Names:
        """What is live at the loop's head."""
        leaving = after | self.block(loop.orelse, after, exits)
        self.after_loop[loop] = self.after_loop.get(loop, _NONE) | leaving
        # A round adds the same reads whatever follows it, so this reaches the fixed point.
        if loop not in self._read_first:
            self._read_first[loop] = self._round(loop, _NONE, _Exits())
        head = leaving | self._read_first[loop]
        self._round(loop, head, _Exits(after, head, exits.on_raise))
        return head

    def _round(self, loop: _AnyLoop, after: Names, exits: _Exits) -> Names:
        live = self.block(loop.body, after, exits)
        if isinstance(loop, ast.While):
            return live | self._read_by(loop.test)
        return live - _bound_by(loop.target) | self._read_by(loop.target)

    def _try(self, node: ast.Try | ast.TryStar, after: Names, exits: _Exits) -> Names:
        if node.finalbody:
            self.block(node.finalbody, after | exits.on_break | exits.on_continue, exits)
            exits = exits.raising(_NONE.union(*map(self._read_by, node.finalbody)))
        caught = _NONE
        for handler in reversed(node.handlers):
            # Several `except*` clauses can run, one after the other.
            later = exits.raising(caught) if isinstance(node, ast.TryStar) else exits
            caught |= self.block(handler.body, after, later) | self._read_by(handler.type)
        return self.block(node.body, self.block(node.orelse, after, exits), exits.raising(caught))

    def _read_by(self, node: ast.AST | None) -> Names:
        if node not in self._reads:
            self._reads[node] = read_by(node)
        return self._reads[node]


def read_by(root: ast.AST | None) -> Names:
    """The variables of this frame that are loaded or deleted anywhere in `root`."""
    names: set[str] = set()
    pending = [root] if root else []
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Store):
                names.add(node.id)
        elif name := _measured(node):
            names |= {"len", length_of(name)}
        elif isinstance(node, Comprehension):
            inside = set().union(*map(read_by, ast.iter_child_nodes(node)))
            names |= inside.difference(*(_bound_by(clause.target) for clause in node.generators))
            pending.append(node.generators[0].iter)
        elif not isinstance(node, ast.Constant):
            if isinstance(node, ast.AugAssign):
                names |= _bound_by(node.target)
            pending.extend(children_in_frame(node))
    return frozenset(names)


def _measured(node: ast.AST) -> str | None:
    match node:
        case ast.Call(ast.Name("len"), [ast.Name(name)], []):
            return name
    return None


def _bound_by(target: ast.expr) -> Names:
    match target:
        case ast.Name(name):
            return frozenset([name])
        case ast.Tuple(parts) | ast.List(parts):
            return _NONE.union(*map(_bound_by, parts))
        case ast.Starred(part):
            return _bound_by(part)
    return _NONE
