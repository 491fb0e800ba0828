"""Cuts a round into early code, which needs no earlier round, and late statements.

The cut is a guess from the syntax. The runtime halts a batch that proves it wrong.
"""

import ast
import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from runner.managed.compiler import syntax
from runner.source import mentioned_names

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_COMPOUND = ast.If | ast.For | ast.While | ast.Try | ast.With | ast.Match
_CLAUSES = ast.ExceptHandler | ast.match_case
_IN_ORDER = (
    *(ast.BinOp, ast.UnaryOp, ast.Call, ast.Subscript, ast.Attribute, ast.Tuple, ast.List),
    *(ast.JoinedStr, ast.FormattedValue, ast.Starred, ast.Slice, ast.keyword, ast.Expr),
)
"""These work out all their parts, in the order of their fields."""
_NO_VALUES = ast.Starred | ast.Slice | ast.FormattedValue | ast.keyword | ast.stmt
_WORK = ast.Call | ast.For | ast.While | ast.JoinedStr | syntax.Comprehension
_CHANGING_FIRST = ("heappush", "heappop", "heappushpop", "heapreplace", "insort", "insort_left")
_DRAINING = ("sum", "any", "all", "min", "max")
_KEY, _AMOUNT = "the key", "the amount"

Operands = list[tuple[str, ast.expr]]


class Uncuttable(Exception):
    """Earlier rounds decide how a round goes on, or a late statement keeps a private variable."""


class LateStatement(NamedTuple):
    """A late statement. It finds its operands under their names."""

    statement: ast.stmt
    names: tuple[str, ...]
    receiver: str | None = None
    """The name of what gets a list in place of a generator. It must be a builtin container."""
    counter: str | None = None
    """The late name that it only adds to, itself or under a key, as do all its other steps."""


@dataclass(eq=False)
class Handover(ast.stmt):
    """Stands in early code for a late statement."""

    number: int
    first: Operands
    """Those that Python works out before the statement has done anything."""
    others: Operands = field(default_factory=list)


class ManagedCut(NamedTuple):
    early: list[ast.stmt]
    steps: list[LateStatement]
    late: list[str]
    private: list[str]
    """The variables that each round assigns before it reads them."""

    @property
    def counters(self) -> dict[str, int]:
        """Each with the number of one of its steps."""
        return {step.counter: at for at, step in enumerate(self.steps) if step.counter}

    def only_collects(self, name: str) -> bool:
        """Whether late statements put things in it, and reach nothing that it holds."""
        mentioning = (s for s, *_ in self.steps if name in mentioned_names([s]))
        return all(_puts_in(statement, name) for statement in mentioning)


def _puts_in(statement: ast.stmt, name: str) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), "append" | "add"), [*given], [])):
            return owner == name and name not in mentioned_names(given)
        case ast.Assign([ast.Subscript(ast.Name(owner), key)], value):
            return owner == name and name not in mentioned_names([key, value])
    return False


def cut_of(loop: ast.For, outputs: set[str], data: set[str], *, reads: bool) -> ManagedCut | None:
    """`outputs` names modules and files, and `data` what can change. To read a file is work."""
    assigned = syntax.bound_names([loop.target, *loop.body])
    late = _carried(loop, assigned) | _changed(loop, assigned) - outputs
    while not (reached := set(syntax.bound_names(_late_statements(loop.body, late)))) <= late:
        late |= reached
    private = [name for name in assigned if name not in late]
    cutter = _Cutter(late, {*private, *data} - late)
    try:
        early = cutter.block(loop.body)
    except Uncuttable:
        return None
    if late & mentioned_names([loop.target]) or not (reads or any(map(_has_work, early))):
        return None
    return ManagedCut(early, _with_counters(cutter.steps, late), sorted(late), private)


def _in_order(node: ast.AST) -> Iterator[ast.Name]:
    """Its names, roughly as they are reached. The target of `+=` is read first."""
    match node:
        case ast.Name():
            yield node
        case ast.AugAssign(ast.Name(name)):
            yield ast.Name(name, ast.Load())
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr):
        children.sort(key=lambda child: child is not node.value)
    own = mentioned_names(clause.target for clause in getattr(node, "generators", ()))
    if isinstance(node, ast.Lambda | ast.FunctionDef):
        own.update(syntax.local_names(node))
    for child in children:
        yield from (name for name in _in_order(child) if name.id not in own)


def _carried(loop: ast.For, assigned: list[str]) -> set[str]:
    first: dict[str, ast.expr_context] = {}
    for name in (name for node in (loop.target, *loop.body) for name in _in_order(node)):
        first.setdefault(name.id, name.ctx)
    bound_otherwise = {
        getattr(node, "name", None) or getattr(node, "rest", None)
        for node in syntax.in_frame(loop.body)
    }
    return {n for n in assigned if isinstance(first.get(n), ast.Load) and n not in bound_otherwise}


def _root(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(inner) | ast.Subscript(inner) | ast.Call(ast.Attribute(inner)):
            return _root(inner)
    return None


def _changed(loop: ast.For, assigned: list[str]) -> set[str]:
    """The outer names through which its statements change objects, or through their aliases."""
    nodes, roots = list(syntax.in_frame(loop.body)), set[str | None]()
    for node in nodes:
        match node:
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                roots.add(_root(node))
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [first, *_]) if (
                name in _CHANGING_FIRST
            ):
                roots.add(_root(first))
            case ast.Expr(ast.Call(ast.Attribute(owner))):
                roots.add(_root(owner))
    for node in reversed(nodes):
        match node:
            case ast.Assign([ast.Name(alias)], value) if alias in roots and _is_part(value):
                roots.add(_root(value))
    return {root for root in roots if root and root not in assigned}


def _is_part(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Attribute(attr=method)):
            return method in ("get", "setdefault")
    return not isinstance(getattr(node, "slice", None), ast.Slice)


def _is_late(node: ast.AST, late: set[str]) -> bool:
    """A compound statement is late as a whole if one of its headers is."""
    if not isinstance(node, _COMPOUND | _CLAUSES):
        return not late.isdisjoint([*mentioned_names([node]), *syntax.bound_names([node])])
    headers = (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.stmt))
    return getattr(node, "name", None) in late or any(_is_late(part, late) for part in headers)


def _late_statements(block: Iterable[ast.AST], late: set[str]) -> Iterator[ast.AST]:
    for node in block:
        if _is_late(node, late):
            yield node
        elif isinstance(node, _COMPOUND | _CLAUSES):
            for name in _BLOCKS:
                yield from _late_statements(getattr(node, name, ()), late)


def _has_work(node: ast.AST) -> bool:
    if isinstance(node, Handover):
        parts: Iterable[ast.AST] = (operand for _, operand in node.first + node.others)
    else:
        parts = ast.iter_child_nodes(node)
    return isinstance(node, _WORK) or any(map(_has_work, parts))


def _check_late(node: ast.AST, private: set[str], *, is_in_loop: bool = False) -> None:
    is_jump = isinstance(node, ast.Break | ast.Continue) and not is_in_loop
    is_lasting = isinstance(node, ast.Lambda | ast.FunctionDef | ast.GeneratorExp)
    if (
        is_jump
        or isinstance(node, ast.Return)
        or (is_lasting and private & mentioned_names([node]))
    ):
        raise Uncuttable
    match node:
        case ast.Call(ast.Name(name), [ast.GeneratorExp() as items], []) if name in _DRAINING:
            node = items
    for child in ast.iter_child_nodes(node):
        is_body = isinstance(node, ast.For | ast.While) and child in node.body
        _check_late(child, private, is_in_loop=is_in_loop or is_body)


class _Cutter:
    def __init__(self, late: set[str], private: set[str]) -> None:
        """Late statements get the values of `private` names only as operands."""
        self._late, self._private = late, private
        self._receiver: str | None = None
        self.steps: list[LateStatement] = []

    def block(self, nodes: list[Any]) -> list[Any]:
        return [self._early(node) for node in nodes]

    def _early(self, node: Any) -> ast.AST:
        if _is_late(node, self._late):
            return self._handover(node)
        if isinstance(node, _COMPOUND | _CLAUSES):
            node = copy.copy(node)
            for name in vars(node).keys() & _BLOCKS:
                setattr(node, name, self.block(getattr(node, name)))
        return node  # type: ignore[no-any-return]

    def _handover(self, node: ast.stmt) -> Handover:
        self._made = made = ast.copy_location(Handover(len(self.steps), []), node)
        self._operands, self._receiver = made.first, None
        statement = self._as_count(node) or self._without_operands(node)
        _check_late(statement, self._private)
        names = tuple(name for name, _ in made.first + made.others)
        self.steps.append(LateStatement(statement, names, self._receiver))
        return made

    def _as_count(self, node: ast.stmt) -> ast.stmt | None:
        """One of the three usual ways to add up, with its operands under fixed names."""
        key: ast.expr | None = None
        match node:
            case ast.AugAssign(ast.Name(name), ast.Add(), amount):
                text = "COUNTER += AMOUNT"
            case ast.AugAssign(ast.Subscript(ast.Name(name), key), ast.Add(), amount):
                text = "COUNTER[KEY] += AMOUNT"
            case ast.Assign(
                [ast.Subscript(ast.Name(name), key)],
                ast.BinOp(ast.Call(method, [same, ast.Constant(0 as zero)], []), ast.Add(), amount),
            ) if ast.unparse(method) == f"{name}.get" and _is_same(key, same):
                text = f"COUNTER[KEY] = COUNTER.get(KEY, {zero!r}) + AMOUNT"
            case _:
                return None
        parts = [key, amount] if key else [amount]
        if self._late & mentioned_names(parts) or _has_slice(key):
            return None
        self._made.first += [(_KEY, key)] if key else []
        is_begun = key and isinstance(node, ast.AugAssign)
        (self._made.others if is_begun else self._made.first).append((_AMOUNT, amount))
        names = {"COUNTER": name, "KEY": _KEY, "AMOUNT": _AMOUNT}
        for part in ast.walk(statement := ast.parse(text).body[0]):
            ast.copy_location(part, node)
            if isinstance(part, ast.Name):
                part.id = names[part.id]
        return statement

    def _without_operands(self, node: Any) -> Any:
        """The node, with a name in place of each part that early code can work out."""
        names = mentioned_names([node])
        if not (names & self._late or isinstance(node, _NO_VALUES) or _has_slice(node)):
            if not names & self._private:
                return self._begun(node) if _has_work(node) else node
            if isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                return self._operand(node)
        if isinstance(node, ast.Name):
            return node
        is_whole = isinstance(node, (*_IN_ORDER, ast.Assign, ast.AugAssign))
        if not (is_whole or (isinstance(node, ast.Compare) and len(node.ops) == 1)):
            self._begun(node)
            self._operands += [(n, ast.Name(n, ast.Load())) for n in sorted(names & self._private)]
            return node
        node = copy.copy(node)
        for name in ("value", "targets") if isinstance(node, ast.Assign) else node._fields:
            setattr(node, name, self._part(node, getattr(node, name)))
        return self._begun(node)

    def _part(self, owner: ast.AST, part: Any) -> Any:
        match owner, part:
            case ast.Call(), ast.Attribute(ast.Name(name)) if part is owner.func:
                part = copy.copy(part)
                part.value = self._without_operands(
                    ast.copy_location(ast.Name(name, ast.Load()), part)
                )
                return part
            case ast.Call(ast.Attribute(ast.Name(name), "extend" | "update")), [
                ast.GeneratorExp() as items
            ] if name in self._late and not self._late & mentioned_names([items]):
                self._receiver = name
                listed = ast.copy_location(ast.ListComp(items.elt, items.generators), items)
                return [self._operand(self._begun(listed))]
            case _, list():
                return [self._part(owner, each) for each in part]
        return self._without_operands(part) if isinstance(part, ast.expr | ast.keyword) else part

    def _operand(self, node: ast.expr) -> ast.expr:
        name = f"operand {len(self._made.first) + len(self._made.others)}"
        self._operands.append((name, node))
        return ast.copy_location(ast.Name(name, ast.Load()), node)

    def _begun(self, node: Any) -> Any:
        """From here on, the statement may have done something."""
        self._operands = self._made.others
        return node


def _is_same(key: ast.expr, other: ast.expr) -> bool:
    return ast.dump(key) == ast.dump(other) and not _has_work(key)


def _has_slice(node: ast.AST | None) -> bool:
    return any(isinstance(part, ast.Slice) for part in getattr(node, "elts", [node]))


def _with_counters(steps: list[LateStatement], late: set[str]) -> list[LateStatement]:
    for name in late:
        own = [at for at, step in enumerate(steps) if name in mentioned_names([step.statement])]
        if (
            len({ast.dump(steps[at].statement) for at in own}) == 1
            and _AMOUNT in steps[own[0]].names
        ):
            for at in own:
                steps[at] = steps[at]._replace(counter=name)
    return steps
