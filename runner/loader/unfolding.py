"""A comprehension as the `for` statement that it stands for, which is what the planner is given."""

import ast

from runner.coordinator.hooks.consumers import BUILTINS, KEEPING_ALL, TESTING
from runner.loader.syntax import Comprehension, method_call
from runner.reasons import Reason, Why
from runner.source import MADE

_KEY, _COUNT = "the key", "the number of items"
_MOST_FROM_ONE_ROUND = 2**20
"""A generator expression's items wait in a list. Python takes a round that has more than this."""


def may_fail_early(consumer: str | None) -> bool:
    """Whether it can raise with items still to come. `any` and `all` are tested in the loop."""
    return consumer not in (None, *TESTING, *KEEPING_ALL)


def own_names(node: Comprehension) -> frozenset[str]:
    return frozenset({_KEY, _COUNT}).union(*(_names(clause.target) for clause in node.generators))


def unfolded(node: Comprehension, consumer: str | None) -> ast.For:
    first, *inner = node.generators
    body, opening = _keep(node, consumer), []
    if inner and may_fail_early(consumer):
        limit = ast.Compare(_load(_COUNT), [ast.Gt()], [ast.Constant(_MOST_FROM_ONE_ROUND)])
        body += [ast.AugAssign(_store(_COUNT), ast.Add(), ast.Constant(1)), _leave_if(limit)]
        opening = [_assign(_store(_COUNT), ast.Constant(0))]
    for clause in reversed(inner):
        body = [ast.For(clause.target, clause.iter, _filtered(clause, body), [])]
    loop = ast.For(first.target, first.iter, [*opening, *_filtered(first, body)], [])
    return ast.fix_missing_locations(ast.copy_location(loop, node))


def obstacle(node: Comprehension) -> Reason | None:
    """What would tell the `for` statement from the comprehension, whose variables it cannot set."""
    own, bound = own_names(node), set[str]()
    for clause in node.generators:
        if any(isinstance(part, ast.Attribute | ast.Subscript) for part in ast.walk(clause.target)):
            return Why.COMPREHENSION("assigns to an item or an attribute")
        early = _names(clause.iter) - bound if bound else set()
        bound |= _names(clause.target)
        early.update(*(_names(test) - bound for test in clause.ifs))
        if early := early & own:
            return Why.COMPREHENSION(f"reads `{min(early)}` before its `for`")
    parts = list(ast.walk(node))
    if any(isinstance(part, ast.NamedExpr) for part in parts):
        return Why.COMPREHENSION("assigns with `:=`")
    harmless = {node}.union(*(_used_up_by(part) for part in parts if isinstance(part, ast.Call)))
    for part in parts:
        is_kept = isinstance(part, ast.Lambda | ast.GeneratorExp) and part not in harmless
        if is_kept and (late := own & _names(part)):
            return Why.READ_AFTER_ROUND(min(late))
    return None


def _used_up_by(call: ast.Call) -> list[ast.expr]:
    match call:
        case ast.Call(ast.Name(name), arguments, keywords) if name in BUILTINS:
            keys = [keyword.value for keyword in keywords if keyword.arg == "key"]
            return [*arguments, *keys] if len(arguments) == 1 else keys
    return []


def _keep(node: Comprehension, consumer: str | None) -> list[ast.stmt]:
    """The statements that deal with one item."""
    if isinstance(node, ast.DictComp):
        entry = ast.Subscript(_load(MADE), _load(_KEY), ast.Store())
        return [_assign(_store(_KEY), node.key), _assign(entry, node.value)]
    if consumer in TESTING:
        return [_leave_if(node.elt if consumer == "any" else ast.UnaryOp(ast.Not(), node.elt))]
    method = "add" if isinstance(node, ast.SetComp) else "append"
    return [ast.Expr(method_call(ast.copy_location(_load(MADE), node), method, node.elt))]


def _filtered(clause: ast.comprehension, body: list[ast.stmt]) -> list[ast.stmt]:
    for test in reversed(clause.ifs):
        body = [ast.If(test, body, [])]
    return body


def _leave_if(test: ast.expr) -> ast.stmt:
    """A round that returns is taken back, and run by Python."""
    return ast.If(test, [ast.Return(None)], [])


def _assign(target: ast.expr, value: ast.expr) -> ast.stmt:
    return ast.Assign([target], value)


def _load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _store(name: str) -> ast.Name:
    return ast.Name(name, ast.Store())


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
