"""Calls: of operations in the table, and of the user's helpers, which `helpers` runs."""

import ast
import inspect
from collections.abc import Hashable
from functools import cache
from types import FunctionType, MethodType

from runner.ir.plan import Path, Step
from runner.ir.types import Static
from runner.ops.catalogue import OPERATIONS
from runner.ops.spaces import Unsupported
from runner.ops.table import Lower, Method, key_of
from runner.ops.values import Subscripted, Value, present, tuple_of
from runner.planner.inputs.entry import ScriptObject, is_draw
from runner.planner.lowering import expressions, helpers, objects
from runner.planner.lowering.activations import CallSite, Helper
from runner.planner.lowering.attributes import BoundMethod, attribute, method_class
from runner.planner.lowering.state import Lowering
from runner.planner.lowering.variables import LexicalScope
from runner.reasons import Reason, Why
from runner.source import FunctionNode

NOT_PLAIN = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def closure(b: Lowering, node: FunctionNode) -> Value:
    """A function that the loop itself defines."""
    defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    yields = any(isinstance(n, (ast.Yield, ast.YieldFrom)) for n in ast.walk(node))
    if yields or defaults or getattr(node, "decorator_list", None):
        raise Unsupported(Why.CONSTRUCT("defining a function with defaults, decorators or yields"))
    return Value(Static(Helper(node, b.scope.file, b.scope)))


def call(b: Lowering, node: ast.Call) -> Value:
    if isinstance(node.func, ast.Attribute):
        owner = present(b, expressions.expression(b, node.func.value))
        match owner.type, node.func.attr, node.args, node.keywords:
            case Static(Subscripted() as row), "get", [_] | [_, _], []:  # It has all its keys.
                return row.get_item(b, _arguments(b, node)[0][0])
        if (method := Method(method_class(b, owner), node.func.attr)) in OPERATIONS:
            args, keywords = _arguments(b, node)
            return _operate(b, method, [owner, *args], keywords)
        if function := objects.method(b, owner, node.func.attr):
            args, keywords = _arguments(b, node)
            return invoke(b, function, [owner, *args], keywords)
        callee = attribute(b, owner, node.func.attr)
    else:
        callee = expressions.expression(b, node.func)
    _check_callable(b, callee)
    if callee.type == Static(float) and isinstance(text := _only_literal(node), str):
        return _parsed(b, text)
    key = callee.type.value if isinstance(callee.type, Static) else None
    iterates = key in OPERATIONS and OPERATIONS[key].iterates
    args, keywords = _arguments(b, node, iterates=iterates)
    return invoke(b, callee, args, keywords, _site(node, args, keywords))


def _site(node: ast.Call, args: list[Value], keywords: dict[str, Value]) -> CallSite:
    if any(isinstance(arg, ast.Starred) for arg in node.args):
        return CallSite(node, {})
    written = (*node.args, *(keyword.value for keyword in node.keywords))
    pairs = zip(written, (*args, *keywords.values()), strict=True)
    return CallSite(node, {arg.id: value for arg, value in pairs if isinstance(arg, ast.Name)})


def _only_literal(node: ast.Call) -> object:
    match node:
        case ast.Call(args=[ast.Constant(value)], keywords=[]):
            return value
    return None


def _parsed(b: Lowering, text: str) -> Value:
    try:
        return b.constant(float(text))
    except ValueError:
        raise Unsupported(Why.RAISES()) from None


def _arguments(
    b: Lowering, node: ast.Call, *, iterates: bool = False
) -> tuple[list[Value], dict[str, Value]]:
    if any(keyword.arg is None for keyword in node.keywords):
        raise Unsupported(Why.CONSTRUCT("** in a call"))
    if iterates and not any(isinstance(arg, ast.Starred) for arg in node.args):
        args = [expressions.iterable(b, arg) for arg in node.args]
    else:
        args = expressions.expressions(b, node.args)
    return args, {str(k.arg): expressions.expression(b, k.value) for k in node.keywords}


def _check_callable(b: Lowering, callee: Value) -> None:
    """Name the call as the obstacle, before any of its arguments can be."""
    match callee.type:
        case Static(Helper() | ScriptObject() | BoundMethod()):
            return
        case Static(function) if key_of(function) or objects.can_make(b, function):
            return
    function = callee.type.value if isinstance(callee.type, Static) else None
    raise Unsupported(why_not_called(function, callee.type))


def why_not_called(function: object, name: object) -> Reason:
    logs = type(function) is FunctionType and function.__module__ == "logging"
    return Why.OUTPUT(name) if logs or function is print else Why.CALL(name)


def invoke(
    b: Lowering,
    callee: Value,
    args: list[Value],
    keywords: dict[str, Value],
    site: CallSite | None = None,
) -> Value:
    _check_callable(b, callee)
    assert isinstance(callee.type, Static)
    match callee.type.value:
        case BoundMethod(method, owner):
            return _operate(b, method, [owner, *args], keywords)
        case Helper() as helper:
            return helpers.run(b, helper, _bind(b, helper, args, keywords), site)
        case ScriptObject(path) if is_draw(b.entry.object_at(path)):
            return _draw(b, path, args, keywords)
        case ScriptObject(path) if type(b.entry.object_at(path)) is MethodType:
            function, owner = (
                b.entry.value(b, (*path, Step("attribute", part)))
                for part in ("__func__", "__self__")
            )
            return invoke(b, function, [owner, *args], keywords, site)
        case ScriptObject(path):
            return invoke(b, Value(Static(_helper_at(b, path))), args, keywords, site)
        case class_ if key_of(class_) is None:
            return objects.make(b, class_, args, keywords, invoke)
    return _operate(b, key_of(callee.type.value), args, keywords)


def _draw(b: Lowering, path: Path, args: list[Value], keywords: dict[str, Value]) -> Value:
    generator = b.entry.value(b, (*path, Step("attribute", "__self__")))
    key = Method(method_class(b, generator), b.entry.object_at(path).__name__)
    if key not in OPERATIONS or not b.entry.fixed((*path, Step("unbound", ""))):
        raise Unsupported(Why.CALL(ScriptObject(path)))
    return _operate(b, key, [generator, *args], keywords)


def _helper_at(b: Lowering, path: Path) -> object:
    function = b.entry.object_at(path)
    for helper in (activation.helper for activation in b.active):
        if (
            not isinstance(helper.outer, LexicalScope)
            and b.entry.object_at(helper.outer) is function
        ):
            b.entry.fixed((*path, Step("is", helper.outer)))
            return helper
    if type(function) is FunctionType and (source := b.knowledge.sources.find(function.__code__)):
        if source.code.co_flags & NOT_PLAIN:
            raise Unsupported(Why.GENERATOR(function.__name__))
        b.entry.fixed((*path, Step("code", "")))
        return Helper(source.node, source.file, path)
    if key_of(function):
        return b.entry.fixed(path)
    raise Unsupported(why_not_called(function, ScriptObject(path)))


@cache
def _signature(lower: Lower) -> inspect.Signature:
    return inspect.signature(lower)


def _operate(b: Lowering, key: Hashable, args: list[Value], keywords: dict[str, Value]) -> Value:
    name, lower, _, accepted = OPERATIONS[key]
    try:
        _signature(lower).bind(b, *args, **keywords)
    except TypeError:
        raise Unsupported(Why.ARGUMENTS(name, "arguments")) from None
    if not keywords.keys() <= accepted:
        raise Unsupported(Why.ARGUMENTS(name, "keywords"))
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
        raise Unsupported(Why.MISMATCH(f"{helper}, or it takes **"))
    given |= keywords
    for name in (*positional, *(arg.arg for arg in spec.kwonlyargs)):
        if name not in given:
            if isinstance(helper.outer, LexicalScope):
                raise Unsupported(Why.MISMATCH(helper))
            given[name] = b.entry.value(b, (*helper.outer, Step("default", name)))
    if spec.vararg:
        given[spec.vararg.arg] = tuple_of(extra)
    return given
