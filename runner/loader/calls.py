"""Tells from its syntax whether a call may be the consumer of a loop."""

import ast
import builtins
from types import BuiltinFunctionType

from runner.coordinator.hooks.consumers import BUILTINS, JOIN, NAMES, WITH_KEY, Consumer
from runner.loader.wrappers import functions_in
from runner.source import mentioned_names

_GETTERS = ("itemgetter", "attrgetter")
_PICKING = ast.Subscript | ast.Attribute | ast.Name | ast.Constant | ast.Tuple | ast.UnaryOp


def consumer_of(call: ast.Call) -> tuple[Consumer, ast.expr] | None:
    """With the expression that shows which function it is, and can be evaluated twice unseen."""
    if not call.args or any(isinstance(argument, ast.Starred) for argument in call.args):
        return None
    match call.func:
        case ast.Name(name) as root if name in NAMES - {JOIN}:
            consumer = Consumer(name)
        case ast.Attribute(ast.Name() | ast.Constant() as root, name) if name in NAMES - BUILTINS:
            consumer = Consumer(name, is_attribute=True)
        case _:
            return None
    is_one_iterable = len(call.args) == 1 or name == "sum"
    return (consumer, root) if is_one_iterable and all(k.arg for k in call.keywords) else None


def calls_between_items(call: ast.Call, consumer: Consumer) -> bool:
    """Whether its `key` may run the script's code before it has taken all items."""
    key = _key(call)
    if consumer.name == "sorted" or key is None:
        return False
    others = set[str]()
    if isinstance(key, ast.Lambda):
        others = mentioned_names([key]) - {parameter.arg for parameter in key.args.args}
    return bool(others) or not _only_picks(key)


def has_key_to_run(call: ast.Call, consumer: Consumer) -> bool:
    key = _key(call)
    is_lazy = isinstance(call.args[0], ast.GeneratorExp)
    return consumer.name in WITH_KEY and key is not None and not (is_lazy or _is_slight(key))


def has_function_to_run(iterable: ast.expr) -> bool:
    return not all(map(_is_slight, functions_in(iterable)))


def _key(call: ast.Call) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == "key"), None)


def _is_slight(function: ast.expr) -> bool:
    """Whether it looks too quick for any executor to gain on, as in `map(int, words)`."""
    match function:
        case ast.Attribute(attr="get" | "__getitem__"):
            return True
        case ast.Name(name) | ast.Attribute(ast.Name(name)):
            return isinstance(vars(builtins).get(name), type | BuiltinFunctionType)
    return _only_picks(function)


def _only_picks(function: ast.expr) -> bool:
    match function:
        case ast.Lambda(_, body):
            parts = (part for part in ast.walk(body) if isinstance(part, ast.expr))
            return all(isinstance(part, _PICKING) for part in parts)
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name in _GETTERS
    return isinstance(function, ast.Constant)
