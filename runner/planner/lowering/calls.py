"""Calls: of operations in the table, and of the user's helpers, which are inlined."""

import ast
import inspect
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from types import FunctionType, MethodType

from runner.ir.plan import Path, Step
from runner.ir.types import FLOAT, INT, Container, Number, Static
from runner.ops.catalogue import OPERATIONS
from runner.ops.numpy_random import stand_in
from runner.ops.spaces import Unsupported
from runner.ops.table import Lower, Method
from runner.ops.values import Fleeting, Value, present, tuple_of
from runner.planner.entry import Outside, is_draw
from runner.planner.lowering import expressions, statements
from runner.planner.lowering.names import bound_names
from runner.planner.lowering.state import DeadEnd, Jumps, Lowering
from runner.planner.lowering.variables import Name, Scope
from runner.planner.source import FunctionNode

RESULT = "return"
_DEEPEST_INLINING = 12
_KEYWORDS = {
    *("start", "ndigits", "key", "default", "reverse", "repeat"),
    *("mu", "sigma", "lambd", "loc", "scale", "low", "high"),
}
_NOT_PLAIN = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


@dataclass(frozen=True)
class Helper:
    """A function of the user's, and where its other names are found."""

    node: FunctionNode
    file: str
    outer: Scope | Path

    def __str__(self) -> str:
        return getattr(self.node, "name", "a lambda")


@dataclass(frozen=True, eq=False)
class _BoundMethod(Fleeting):
    method: Method
    owner: Value

    def __str__(self) -> str:
        return f"the method {self.method.name}"


def bound_method(b: Lowering, owner: Value, name: str) -> Value | None:
    method = Method(_class_of(b, owner), name)
    return Value(Static(_BoundMethod(method, owner))) if method in OPERATIONS else None


def closure(b: Lowering, node: FunctionNode) -> Value:
    """A function that the loop itself defines."""
    defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    yields = any(isinstance(n, (ast.Yield, ast.YieldFrom)) for n in ast.walk(node))
    if yields or defaults or getattr(node, "decorator_list", None):
        raise Unsupported("a function with defaults, decorators or yields is defined in the loop")
    return Value(Static(Helper(node, b.scope.file, b.scope)))


def call(b: Lowering, node: ast.Call) -> Value:
    if isinstance(node.func, ast.Attribute):
        owner = present(b, expressions.expression(b, node.func.value))
        if (method := Method(_class_of(b, owner), node.func.attr)) in OPERATIONS:
            args, keywords = _arguments(b, node)
            return _operate(b, method, [owner, *args], keywords)
        callee = expressions.attribute(b, owner, node.func.attr)
    else:
        callee = expressions.expression(b, node.func)
    _check_callable(b, callee)
    if callee.type == Static(float) and isinstance(text := _only_literal(node), str):
        return _parsed(b, text)
    key = callee.type.value if isinstance(callee.type, Static) else None
    iterates = key in OPERATIONS and OPERATIONS[key].iterates
    return invoke(b, callee, *_arguments(b, node, iterates=iterates))


def _only_literal(node: ast.Call) -> object:
    match node:
        case ast.Call(args=[ast.Constant(value)], keywords=[]):
            return value
    return None


def _parsed(b: Lowering, text: str) -> Value:
    try:
        return b.constant(float(text))
    except ValueError as error:
        raise Unsupported(str(error)) from None


def _class_of(b: Lowering, value: Value) -> type:
    """The class whose methods in the table apply to the value."""
    match value.type:
        case Container(_, space):
            maker = b.spaces[space].maker or object
            return dict if issubclass(maker, dict) else stand_in(maker)
        case Number(only=only) if only in (INT, FLOAT):
            return int if only is INT else float
    return type(value.type)


def _arguments(
    b: Lowering, node: ast.Call, *, iterates: bool = False
) -> tuple[list[Value], dict[str, Value]]:
    if any(keyword.arg is None for keyword in node.keywords):
        raise Unsupported("** in a call is not compiled")
    if iterates and not any(isinstance(arg, ast.Starred) for arg in node.args):
        args = [expressions.iterable(b, arg) for arg in node.args]
    else:
        args = expressions.expressions(b, node.args)
    return args, {str(k.arg): expressions.expression(b, k.value) for k in node.keywords}


def _check_callable(b: Lowering, callee: Value) -> None:
    """Name the call as the obstacle, before any of its arguments can be."""
    match callee.type:
        case Static(Helper() | Outside() | _BoundMethod()):
            return
        case Static(function) if function in OPERATIONS:
            return
    raise Unsupported(f"calling {callee.type} is not compiled")


def invoke(b: Lowering, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
    _check_callable(b, callee)
    assert isinstance(callee.type, Static)
    match callee.type.value:
        case _BoundMethod(method, owner):
            return _operate(b, method, [owner, *args], keywords)
        case Helper() as helper:
            return _inline(b, helper, _bind(b, helper, args, keywords))
        case Outside(path) if is_draw(b.entry.object_at(path)):
            return _draw(b, path, args, keywords)
        case Outside(path) if type(b.entry.object_at(path)) is MethodType:
            function, owner = (
                b.entry.value(b, (*path, Step("attribute", part)))
                for part in ("__func__", "__self__")
            )
            return invoke(b, function, [owner, *args], keywords)
        case Outside(path):
            return invoke(b, Value(Static(_helper_at(b, path))), args, keywords)
    return _operate(b, callee.type.value, args, keywords)


def _draw(b: Lowering, path: Path, args: list[Value], keywords: dict[str, Value]) -> Value:
    generator = b.entry.value(b, (*path, Step("attribute", "__self__")))
    key = Method(_class_of(b, generator), b.entry.object_at(path).__name__)
    if key not in OPERATIONS or not b.entry.fixed((*path, Step("unbound", ""))):
        raise Unsupported(f"calling {Outside(path)} is not compiled")
    return _operate(b, key, [generator, *args], keywords)


def _helper_at(b: Lowering, path: Path) -> object:
    function = b.entry.object_at(path)
    if type(function) is FunctionType and (source := b.knowledge.sources.find(function.__code__)):
        if source.code.co_flags & _NOT_PLAIN:
            raise Unsupported(f"{function.__name__} is a generator or a coroutine")
        b.entry.fixed((*path, Step("code", "")))
        return Helper(source.node, source.file, path)
    if any(function is key for key in OPERATIONS):
        return b.entry.fixed(path)
    raise Unsupported(f"calling {Outside(path)} is not compiled")


@cache
def _signature(lower: Lower) -> inspect.Signature:
    return inspect.signature(lower)


def _operate(b: Lowering, key: Hashable, args: list[Value], keywords: dict[str, Value]) -> Value:
    name, lower, _ = OPERATIONS[key]
    try:
        _signature(lower).bind(b, *args, **keywords)
    except TypeError:
        raise Unsupported(f"{name} is not compiled with these arguments") from None
    if not keywords.keys() <= _KEYWORDS:
        raise Unsupported(f"{name} is not compiled with these keywords")
    return lower(b, *args, **keywords)


def _bind(
    b: Lowering, helper: Helper, args: list[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    spec = helper.node.args
    positional = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
    by_keyword = {arg.arg for arg in (*spec.args, *spec.kwonlyargs)}
    given = dict(zip(positional, args, strict=False))
    extra = args[len(positional) :]
    if (
        spec.kwarg
        or (extra and not spec.vararg)
        or not keywords.keys() <= by_keyword - given.keys()
    ):
        raise Unsupported(f"the arguments do not fit {helper}, or it takes **")
    given |= keywords
    for name in (*positional, *(arg.arg for arg in spec.kwonlyargs)):
        if name not in given:
            if isinstance(helper.outer, Scope):
                raise Unsupported(f"the arguments do not fit {helper}")
            given[name] = b.entry.value(b, (*helper.outer, Step("default", name)))
    if spec.vararg:
        given[spec.vararg.arg] = tuple_of(extra)
    return given


def _inline(b: Lowering, helper: Helper, params: dict[str, Value]) -> Value:
    node = helper.node
    if node in b.scope.chain or len(b.scope.chain) > 2 * _DEEPEST_INLINING:
        raise Unsupported(f"{helper} calls itself, or is called through too many helpers")
    body = node.body if isinstance(node, ast.FunctionDef) else [ast.Return(node.body)]
    declared = (n for n in ast.walk(node) if isinstance(n, (ast.Global, ast.Nonlocal)))
    names = bound_names(body).union(params).difference(*(n.names for n in declared))
    scope = Scope((*b.scope.chain, b.node, node), helper.file, frozenset(names), helper.outer)
    outer, b.scope = (b.scope, b.jumps, b.node), scope
    for name, value in params.items():
        b.write(name, value)
    with b.target(b.place(node), "return") as past_call:
        b.jumps = Jumps(past_call=past_call)
        statements.block(b, [*body, ast.Return(None)])
    b.scope, b.jumps, b.node = outer
    if b.variables.now is None:
        raise DeadEnd
    result = b.variables.read(Name(scope, RESULT))
    b.variables.forget(scope)
    return result
