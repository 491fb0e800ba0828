"""Moves the calls that `map` and `filter` make for a loop into its body, where executors see them.

    for i, y in enumerate(map(f, xs)):      for COUNT, ITEM in enumerate(xs):
        B                                       i, y = COUNT, FUNCTION(ITEM)
                                                B

Only the names say what the calls are. The loop's source checks that against the real objects.
"""

import ast
from itertools import count

from runner.loader.syntax import replaced
from runner.source import LoopSource, Wrapper, function_name

CALLING = ("map", "filter")
_CANDIDATE = "the item to test"


def wrappers_in(iterable: ast.expr) -> tuple[Wrapper, ...]:
    """Down to the innermost that calls a function, so that all items are taken before any call."""
    found: list[Wrapper] = []
    iterable = _without_bar(iterable)
    while (wrapper := _wrapper(iterable)) and not (found and wrapper[0].name == "filter"):
        found.append(wrapper[0])
        iterable = wrapper[1]
    while found and found[-1].name not in CALLING:
        found.pop()
    return tuple(found)


def functions_in(iterable: ast.expr) -> list[ast.expr]:
    """Those of its wrappers."""
    found, iterable = [], _without_bar(iterable)
    for name, _ in wrappers_in(iterable):
        assert isinstance(iterable, ast.Call)
        found += iterable.args[:1] if name in CALLING else []
        iterable = iterable.args[0 if name == "enumerate" else -1]
    return found


def unwrapped(loop: LoopSource, *, has_budget: bool) -> LoopSource:
    node = loop.node
    if not (isinstance(node, ast.For) and (wrappers := wrappers_in(node.iter))):
        return loop
    is_filter = wrappers[0].name == "filter"
    if is_filter and has_budget:  # Python pays only for the items that pass the test.
        return loop
    pattern, item = _item(wrappers[is_filter:], count())
    body = node.body
    if is_filter:
        kept = ast.Assign([ast.Name(_CANDIDATE, ast.Store())], item)
        item = ast.Name(_CANDIDATE, ast.Load())
        test = _calling(len(wrappers) - 1, [item])
        body = [kept, ast.If(test, [ast.Assign([node.target], item), *body], [])]
    else:
        body = [ast.Assign([node.target], item), *body]
    for new in (pattern, *body[: 1 + is_filter]):
        ast.fix_missing_locations(ast.copy_location(new, node))
    own = {part.id for part in ast.walk(pattern) if isinstance(part, ast.Name)} | {_CANDIDATE}
    functions = {function_name(depth) for depth in range(len(wrappers))}
    return loop._replace(
        node=replaced(node, target=pattern, body=body),
        local_names=loop.local_names | own | functions,
        unobserved=loop.unobserved | own,
        own=loop.own | own,
        wrappers=wrappers,
    )


def _wrapper(node: ast.expr) -> tuple[Wrapper, ast.expr] | None:
    """With the last of its iterables."""
    if not isinstance(node, ast.Call) or any(isinstance(a, ast.Starred) for a in node.args):
        return None
    match node:
        case ast.Call(ast.Name("filter"), [ast.Constant(), _]):
            return None
        case ast.Call(ast.Name("filter"), [_, last], []):
            return Wrapper("filter", 1), last
        case ast.Call(ast.Name("map"), [_, *others, last], []):
            return Wrapper("map", len(others) + 1), last
        case ast.Call(ast.Name("zip"), [*others, last]):
            return Wrapper("zip", len(others) + 1), last
        case ast.Call(ast.Name("enumerate"), [last, *_]):
            return Wrapper("enumerate", 1), last
    return None


def _without_bar(node: ast.expr) -> ast.expr:
    match node:
        case ast.Call(ast.Name("tqdm") | ast.Attribute(attr="tqdm"), [items, *_]):
            return items
    return node


def _item(wrappers: tuple[Wrapper, ...], numbers: "count[int]") -> tuple[ast.expr, ast.expr]:
    """A target for the bare item, and what the wrappers make of it."""
    if not wrappers:
        text = f"part {next(numbers)} of the item"
        return ast.Name(text, ast.Store()), ast.Name(text, ast.Load())
    (name, arity), inside = wrappers[0], wrappers[1:]
    bare = 1 if name == "enumerate" else arity - 1
    parts = [*(_item((), numbers) for _ in range(bare)), _item(inside, numbers)]
    targets, values = [target for target, _ in parts], [value for _, value in parts]
    if name != "map":
        return ast.Tuple(targets, ast.Store()), ast.Tuple(values, ast.Load())
    return ast.Tuple(targets, ast.Store()) if bare else targets[0], _calling(len(inside), values)


def _calling(depth: int, arguments: list[ast.expr]) -> ast.expr:
    return ast.Call(ast.Name(function_name(depth), ast.Load()), arguments, [])
