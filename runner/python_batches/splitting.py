"""Splits a loop's body into the early statements and the steps that they put on the tape."""

import ast
import copy
import re
from collections.abc import Mapping

from runner.python_batches.obstacles import CutRefused
from runner.python_batches.roots import Roots, blocks
from runner.python_batches.steps import TAPE, EarlyOperand, LateStep, refuse
from runner.python_batches.syntax import assigned, at, call, dotted, load, mentioned
from runner.reasons import Why
from runner.source import ITEM, in_scope

TEMPORARY = "temporary "
_IS_LIVE = f"{TAPE}.is_live"
_WITHOUT_EFFECT = ast.Name | ast.Constant | ast.Tuple | ast.List | ast.Load
_DEEPEST = 8
_NEED_FRAME = frozenset({"locals", "vars", "dir", "eval", "exec", "super", "globals", "breakpoint"})


class Split:
    """`early` returns true from a round that leaves the loop.

    `resuming` is the same, but runs late statements as written once the tape is live.
    """

    def __init__(
        self, loop: ast.For, values: Mapping[str, object], *, hopeful: bool, runs_ahead: bool
    ) -> None:
        loop = copy.deepcopy(loop)
        _check_movable(loop)
        _spell_out_queries(loop)
        has_else, loop.orelse = bool(loop.orelse), []
        loop.iter = at(ast.Constant(None), loop)
        self._temporaries = 0
        self._separate_targets(loop.body)
        self.roots = Roots(loop, values, hopeful=hopeful)
        while self._nest_after_continue(loop.body):
            self.roots = Roots(loop, values, hopeful=hopeful)
        self.names = {name for name in mentioned(loop) if "." not in name} | assigned(loop)
        self.caught = {
            n.name for n in in_scope(loop) if isinstance(n, ast.ExceptHandler) and n.name
        }
        self.steps: list[LateStep] = []
        self.speculated: set[str] = set()
        """The names in calls that a worker makes without knowing that Python would."""
        self._runs_ahead = runs_ahead
        self._calls: list[ast.Call] = []
        self._changes = 0
        self._changes_before: dict[int, int] = {}
        """For each operand, how many places that may change an object come before its last use."""
        self._last_diversion = -1
        self._exits: set[type] = set()
        self._is_guarded = False
        body = self._block(loop.body, inner=None, is_guarded=False)
        self.early = [at(ast.Assign([loop.target], load(ITEM)), loop), *body]
        breaks = any(step.breaks for step in self.steps)
        if has_else and (breaks or (self._is_guarded and ast.Break in self._exits)):
            raise CutRefused(Why.LATE_EXIT("break", line=loop.lineno))
        if self._is_guarded and ast.Return in self._exits:
            raise CutRefused(Why.LATE_EXIT("return", line=loop.lineno))
        self._follow_flows()
        for index, (step, emit) in enumerate(zip(self.steps, self._calls, strict=True)):
            emit.args = [at(self._entry(step, index), emit)]
        self.resuming = copy.deepcopy(self.early)
        self.early = [_NeverLive().visit(statement) for statement in self.early]
        self.roots.forget_values()

    def _separate_targets(self, statements: list[ast.stmt]) -> None:
        """Give each target of `a[i], b = f()` a statement, so that `b` can be early."""
        result: list[ast.stmt] = []
        for node in statements:
            for block in blocks(node):
                self._separate_targets(block)
            match node:
                case ast.AnnAssign(target, _, ast.expr() as value) if not node.simple:
                    result.append(at(ast.Assign([target], value), node))
                case ast.Assign([ast.Tuple(targets)], ast.Tuple(parts)) if _in_turn(targets, parts):
                    pairs = zip(targets, parts, strict=True)
                    result += [at(ast.Assign([target], part), node) for target, part in pairs]
                case ast.Assign([ast.Tuple(targets) as whole]) if _has_store(targets):
                    names = [f"{TEMPORARY}{self._temporaries + i}" for i in range(len(targets))]
                    self._temporaries += len(names)
                    whole.elts = [at(ast.Name(name, ast.Store()), node) for name in names]
                    stores = zip(targets, names, strict=True)
                    result += [node, *(at(ast.Assign([t], load(n)), node) for t, n in stores)]
                case ast.Assign([_, _, *_] as targets) if _has_store(targets):
                    name = f"{TEMPORARY}{self._temporaries}"
                    self._temporaries += 1
                    node.targets = [at(ast.Name(name, ast.Store()), node)]
                    result += [node, *(at(ast.Assign([t], load(name)), node) for t in targets)]
                case _:
                    result.append(node)
        statements[:] = result

    def _nest_after_continue(self, statements: list[ast.stmt]) -> bool:
        """Turn what follows a late `if ...: continue` into its `else`."""
        for index, node in enumerate(statements):
            match node:
                case ast.If(test, [*_, ast.Continue() as last], []) if self.roots.within(test):
                    node.body[-1] = at(ast.Pass(), last)
                    node.orelse = statements[index + 1 :]
                    del statements[index + 1 :]
                    return True
        last_if = statements[-1] if statements else None
        return isinstance(last_if, ast.If) and self._nest_after_continue(last_if.orelse)

    def _block(
        self, statements: list[ast.stmt], *, inner: int | None, is_guarded: bool
    ) -> list[ast.stmt]:
        """`inner` counts the changes before the outermost inner loop around the statements."""
        return [self._statement(node, inner, is_guarded) for node in statements]

    def _statement(self, node: ast.stmt, inner: int | None, is_guarded: bool) -> ast.stmt:
        if self.roots.is_late(node):
            return self._step(node, inner, is_guarded)
        if isinstance(node, ast.Return) or (inner is None and isinstance(node, ast.Break)):
            self._exits.add(type(node))
            return at(ast.Return(ast.Constant(True)), node)
        if inner is None and isinstance(node, ast.Continue):
            return at(ast.Return(ast.Constant(False)), node)
        if isinstance(node, ast.Match) and any(map(_is_exit, in_scope(node))):
            raise CutRefused(Why.NEEDS_FRAME("leaving a `match`", line=node.lineno))
        for part in _heads(node):
            if self.roots.within(part):
                refuse(part, self.roots)
            self._changes += _may_change(part)
        first = len(self.steps)
        match node:
            case ast.For() | ast.While():
                around = self._changes - 1 if inner is None else inner
                node.body = self._block(node.body, inner=around, is_guarded=is_guarded)
                node.orelse = self._block(node.orelse, inner=inner, is_guarded=is_guarded)
            case ast.With(managers, body):
                node.body = self._block(body, inner=inner, is_guarded=True)
                self._changes += 1
                if any(step.can_fail for step in self.steps[first:]):
                    for manager in managers:
                        checked = call(f"{TAPE}.manager", manager.context_expr)
                        manager.context_expr = at(checked, manager.context_expr)
            case ast.AnnAssign(target, _, value):
                return at(ast.Assign([target], value) if value else ast.Pass(), node)
            case _:
                for block in blocks(node):
                    is_tried = isinstance(node, ast.Try) and (block is node.body or node.finalbody)
                    block[:] = self._block(
                        block, inner=inner, is_guarded=is_guarded or bool(is_tried)
                    )
                for handler in getattr(node, "handlers", ()):
                    handler.body.insert(0, at(ast.Expr(call(f"{TAPE}.caught")), handler))
        return node

    def _step(self, node: ast.stmt, inner: int | None, is_guarded: bool) -> ast.stmt:
        if isinstance(node, ast.AnnAssign) and node.value:
            node = at(ast.Assign([node.target], node.value), node)
        as_written = _Leaving().visit(copy.deepcopy(node))
        step = LateStep(node, self.roots, may_break=inner is None)
        for operand in step.operands:
            self._changes += _has_effect(operand)
            self._changes_before[id(operand)] = self._changes if inner is None else inner
            match operand.value:
                case ast.Tuple([ast.Starred(items)]) if is_guarded:
                    operand.value = at(call(f"{TAPE}.listed", items), items)
        if step.breaks or (is_guarded and step.can_fail):
            self._is_guarded |= is_guarded
            self._last_diversion = len(self.steps) + (step.breaks or inner is not None)
        self.steps.append(step)
        self._calls.append(emit := call(f"{TAPE}.emit"))
        leave = ast.Return(ast.Constant(True))
        taped = ast.If(emit, [leave], []) if step.breaks else ast.Expr(emit)
        return at(ast.If(load(_IS_LIVE), [as_written], [taped]), node)

    def _follow_flows(self) -> None:
        """What is done to a root is also done to the roots whose parts it has been given."""
        late = self.roots.late
        flows = [flow for step in self.steps for flow in step.flows]
        for _ in range(len(late) + 1):
            for name, depth, use in flows:
                if use.root in late:
                    source, keeper = late[name], late[use.root]
                    source.is_read |= keeper.is_read
                    if keeper.changed >= use.depth:
                        reach = depth + use.of_parts + keeper.changed - use.depth
                        source.changed = min(_DEEPEST, max(source.changed, reach))

    def _entry(self, step: LateStep, index: int) -> ast.expr:
        """The step's number and its operands, each inside the checks that it needs."""
        parts: list[ast.expr] = [ast.Constant(index)]
        for place, operand in enumerate(step.operands, 1):
            value, check = operand.value, self._check(operand, index)
            # A text or a copy is made at once, and Python might read the value only later.
            is_taken = operand.is_printed or check == "copied"
            if operand.is_speculative:
                value = self._speculated(operand)
            if is_taken and any(map(_has_effect, step.operands[place:])):
                value = call(f"{TAPE}.unchanged", value)
            if operand.use.is_indexed:
                value = call(f"{TAPE}.indexed", value)
            if check := "text" if operand.is_printed else check:
                value = call(f"{TAPE}.{check}", value)
            if operand.is_deferred:
                value = ast.BoolOp(ast.Or(), [call(f"{TAPE}.approach"), value])
            parts.append(at(value, operand.value))
        entry = ast.Tuple(parts, ast.Load())
        return call(f"{TAPE}.confirmed", entry) if step.can_fail else entry

    def _speculated(self, operand: EarlyOperand) -> ast.expr:
        """An operator or an attribute can have an effect too, so only names go unwatched."""
        if all(isinstance(part, _WITHOUT_EFFECT) for part in ast.walk(operand.value)):
            return operand.value
        names = mentioned(operand.value)
        variables = sorted((names & self.roots.assigned) - self.roots.targets)
        own: list[ast.expr] = list(map(load, variables))
        if operand.has_call:
            self.speculated |= names
            own = [call(f"{TAPE}.frozen", variable) for variable in own]
        return call(f"{TAPE}.speculated", call(f"{TAPE}.speculate", *own), operand.value)

    def _check(self, operand: EarlyOperand, index: int) -> str | None:
        """The tape's method that makes the operand safe to use later and elsewhere."""
        use = operand.use
        keeper = self.roots.late.get(use.root or "")
        is_read = use.is_read or self._runs_ahead or bool(keeper and keeper.is_read)
        is_changed_late = keeper is not None and keeper.changed >= use.depth
        is_changed_early = self._changes > self._changes_before[id(operand)]
        is_seen_too_late = is_changed_early and (is_read or index < self._last_diversion)
        if isinstance(operand.value, ast.JoinedStr) or _is_asides(operand):
            return None
        if is_changed_late or is_seen_too_late:
            return "copied" if use.of_parts or keeper is None else "frozen"
        return "passive" if is_read else None


class _Leaving(ast.NodeTransformer):
    def visit_Break(self, node: ast.Break) -> ast.stmt:
        return at(ast.Return(ast.Constant(True)), node)


class _NeverLive(ast.NodeTransformer):
    def visit_If(self, node: ast.If) -> ast.AST:
        return node.orelse[0] if dotted(node.test) == _IS_LIVE else self.generic_visit(node)


def _is_asides(operand: EarlyOperand) -> bool:
    value = operand.value
    return isinstance(value, ast.Call) and dotted(value.func) == f"{TAPE}.asides"


def _has_effect(operand: EarlyOperand) -> bool:
    return _may_change(operand.value) and not _is_asides(operand)


def _check_movable(loop: ast.For) -> None:
    for node in (part for statement in loop.body for part in ast.walk(statement)):
        match node:
            case ast.Call(ast.Name(name), arguments) if name in _NEED_FRAME:
                if arguments and name in ("vars", "dir", "super"):
                    continue
            case ast.Name(name) | ast.Attribute(attr=name) if name[:2] == "__" != name[-2:]:
                pass
            case ast.Yield() | ast.YieldFrom() | ast.Await() | ast.AsyncFor() | ast.AsyncWith():
                pass
            case ast.Global() | ast.Nonlocal() | ast.TryStar() | ast.Name(ctx=ast.Del()):
                pass
            case ast.ClassDef() | ast.ImportFrom(names=[ast.alias("*")]):
                pass
            case _:
                continue
        text = ast.unparse(node).partition("\n")[0]
        raise CutRefused(Why.NEEDS_FRAME(f"`{text}`", line=node.lineno))
    if not all(
        isinstance(n, ast.Name | ast.Tuple | ast.List | ast.Starred | ast.Store)
        for n in ast.walk(loop.target)
    ):
        raise CutRefused(Why.NEEDS_FRAME(f"`for {ast.unparse(loop.target)}`", line=loop.lineno))


def _spell_out_queries(loop: ast.For) -> None:
    """pandas finds the variable in `table.query("a > @limit")` in its caller's frame."""
    for node in list(ast.walk(loop)):
        match node:
            case ast.Call(ast.Attribute(_, "query" | "eval"), [text, *_]):
                if names := re.findall(r"(?<![\w.])@([^\W\d]\w*)", ast.unparse(text)):
                    spelled = ast.Tuple([text, *map(load, names)], ast.Load())
                    node.args[0] = at(ast.Subscript(spelled, ast.Constant(0), ast.Load()), text)


def _in_turn(targets: list[ast.expr], parts: list[ast.expr]) -> bool:
    """Whether `a, b = x, y` does what `a = x; b = y` does."""
    if len(targets) != len(parts) or not all(isinstance(target, ast.Name) for target in targets):
        return False
    names = {dotted(target) for target in targets}
    is_simple = all(isinstance(part, ast.Name | ast.Constant) for part in parts[1:])
    is_spread = isinstance(parts[0], ast.Starred)
    return is_simple and not is_spread and not any(names & mentioned(part) for part in parts[1:])


def _has_store(targets: list[ast.expr]) -> bool:
    kinds = {type(target) for target in targets}
    return ast.Starred not in kinds and bool(kinds & {ast.Subscript, ast.Attribute})


def _is_exit(node: ast.AST) -> bool:
    return isinstance(node, ast.Break | ast.Continue | ast.Return)


def _heads(node: ast.stmt) -> list[ast.expr | ast.stmt]:
    """The parts of a statement that are outside its blocks."""
    match node:
        case ast.If(test) | ast.While(test):
            return [test]
        case ast.For(target, items):
            return [target, items]
        case ast.With(managers):
            return [part for m in managers for part in (m.context_expr, m.optional_vars) if part]
        case ast.Try(handlers=handlers):
            return [handler.type for handler in handlers if handler.type]
    return [node]


def _may_change(node: ast.AST) -> bool:
    return any(
        isinstance(part, ast.Call | ast.AugAssign)
        or (isinstance(part, ast.Subscript | ast.Attribute) and not isinstance(part.ctx, ast.Load))
        for part in ast.walk(node)
    )
