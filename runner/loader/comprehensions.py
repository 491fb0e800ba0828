"""Hooks the loops that are expressions: comprehensions, and what builtins and the like consume.

    [E for T in IT if C]

    SITE.open([IT])
        .go_on([None for MADE, ROUNDS in SITE.take() for T in ROUNDS if C ADDING(E)])
        .close([E for T in SITE.take() if C])

    sum(E for T in IT if C)

    sum(SITE.join((READY, (E for T in ROUNDS if C)) for READY, ROUNDS in SITE.parts([IT])))

    sum(map(F, IT))                 max(IT, key=F)

    sum(SITE.items([map(F, IT)]))   SITE.bound(max, [IT], key=F)()

Each stands beside the original, which runs whenever the site is not live. The user's expressions
stay in a comprehension of their own kind of frame, so scopes and tracebacks are as they were.
"""

import ast
from collections.abc import Callable
from functools import partial
from types import CodeType

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.hooks.comprehensions import ComprehensionSite, GeneratorSite
from runner.coordinator.hooks.consumers import STAR, Consumer
from runner.coordinator.hooks.keys import KeySite
from runner.coordinator.hooks.site import Site
from runner.cpython.bytecode import where_added, where_iterated
from runner.loader import calls, unfolding
from runner.loader.constants import Constants
from runner.loader.scopes import SourceScope
from runner.loader.syntax import Comprehension, Node, attribute, in_a_list, replaced
from runner.loader.wrappers import unwrapped
from runner.source import LoopSource, function_name

_KEY, _MADE, _READY, _ROUNDS = ".key", ".made", ".ready", ".rounds"
_ITEM = "each item"
_MAKERS: dict[type, type] = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}


class Plumbing(ast.comprehension):
    """A clause of runner's own, whose rounds are not the script's."""


class ComprehensionHooks:
    def __init__(self, coordinator: Coordinator, constants: Constants, scope: SourceScope) -> None:
        self._coordinator = coordinator
        self._constants = constants
        self._scope = scope

    def within(self, node: Node) -> Node | ast.expr:
        """A copy of an expression with its outermost comprehensions hooked."""
        match node:
            case ast.ListComp() | ast.SetComp() | ast.DictComp():
                return self._display(node) if self._can_hook(node) else node
            case ast.GeneratorExp() | ast.Lambda():
                return node
        copy = replaced(node, **{name: self._field(part) for name, part in ast.iter_fields(node)})
        match copy:
            case ast.Call() if found := calls.consumer_of(copy):
                return self._consuming(copy, *found)
            case ast.Starred(items, ast.Load()):
                return replaced(copy, value=self._consumed(items, Consumer(STAR), None) or items)
        return copy

    def _consuming(self, call: ast.Call, consumer: Consumer, root: ast.expr) -> ast.expr:
        items, *others = call.args
        if not calls.calls_between_items(call, consumer) and (
            hooked := self._consumed(items, consumer, root)
        ):
            return replaced(call, args=[hooked, *others])
        if calls.has_key_to_run(call, consumer) and self._can_hook_calls(call):
            return self._keyed(call, consumer)
        return call

    def _consumed(
        self, items: ast.expr, consumer: Consumer, root: ast.expr | None
    ) -> ast.expr | None:
        """None unless the iterable is a loop that can be hooked."""
        if isinstance(items, ast.GeneratorExp):
            return self._generator(items, consumer, root) if self._can_hook(items) else None
        if not (calls.has_function_to_run(items) and self._can_hook_calls(items)):
            return None
        make = partial(GeneratorSite, consumer=consumer)
        site = self._site(_each(_name(_ITEM), items), consumer.name, make)
        return _choice(_is_consumed(site, root), _call(site, "items", in_a_list(items)), items)

    def _keyed(self, call: ast.Call, consumer: Consumer) -> ast.expr:
        key = ast.Call(_name(function_name()), [_name(_ITEM)], [])
        loop = _each(key, call)
        site = self._site(loop, consumer.name, partial(KeySite, consumer=consumer), makes_keys=True)
        bound = _call(site, "bound", call.func, in_a_list(call.args[0]))
        hooked = replaced(call, func=replaced(bound, keywords=call.keywords), args=[], keywords=[])
        return _choice(_is_consumed(site, call.func), hooked, call)

    def _field(self, value: object) -> object:
        if isinstance(value, list):
            return [self._field(item) for item in value]
        return self.within(value) if isinstance(value, ast.AST) else value

    def _can_hook(self, node: Comprehension) -> bool:
        if reason := self._scope.comprehension_obstacle(node) or unfolding.obstacle(node):
            self._coordinator.leave_alone(self._scope.module.file, node.lineno, reason)
        return reason is None

    def _can_hook_calls(self, node: ast.expr) -> bool:
        """Python's calls from `map` or for a `key` cost no budget, and an executor's would."""
        loop = _each(_name(_ITEM), node)
        return self._coordinator.budget is None and not self._scope.comprehension_obstacle(loop)

    def _site(
        self,
        node: Comprehension,
        consumer: str | None,
        make: Callable[..., Site],
        *,
        makes_keys: bool = False,
    ) -> ast.expr:
        def site(code: CodeType) -> object:
            own = unfolding.own_names(node)
            loop = LoopSource(
                unfolding.unfolded(node, consumer),
                self._scope.module.file,
                self._scope.local_names(code) | own | ({function_name()} if makes_keys else set()),
                unobserved=own,
                own=own,
                runs_ahead=unfolding.may_fail_early(consumer),
                makes_keys=makes_keys,
            )
            return self._coordinator.site(
                unwrapped(loop, has_budget=self._coordinator.budget is not None), make
            )

        return self._constants.placeholder(site, where_iterated(node, node.generators[0].iter))

    def _display(self, node: ast.ListComp | ast.SetComp | ast.DictComp) -> ast.expr:
        site = self._site(node, None, partial(ComprehensionSite, maker=_MAKERS[type(node)]))
        clauses = [_plumbing(_MADE, _call(site, "take")), *_clauses(node, _name(_ROUNDS))]
        clauses += _adding(node)
        nothing = dict.fromkeys(set(node._fields) - {"generators"}, ast.Constant(None))
        rounds = replaced(node, generators=clauses, **nothing)
        hooked = _call(_call(site, "open", self._iterable(node)), "go_on", rounds)
        rest = replaced(node, generators=_clauses(node, _call(site, "take")))
        hooked = _call(hooked, "close", rest)
        return _choice(attribute(site, "live"), hooked, node)

    def _generator(
        self, node: ast.GeneratorExp, consumer: Consumer, root: ast.expr | None
    ) -> ast.expr:
        is_nested = len(node.generators) > 1
        site = self._site(
            node, consumer.name, partial(GeneratorSite, consumer=consumer, is_nested=is_nested)
        )
        part = ast.Tuple(
            [_name(_READY), replaced(node, generators=_clauses(node, _name(_ROUNDS)))], ast.Load()
        )
        parts = _plumbing(_READY, _call(site, "parts", self._iterable(node)))
        hooked = _call(site, "join", ast.GeneratorExp(part, [parts]))
        return _choice(_is_consumed(site, root), hooked, node)

    def _iterable(self, node: Comprehension) -> ast.expr:
        return in_a_list(self.within(self._constants.as_iterated(node.generators[0].iter)))


def _each(item: ast.expr, iterable: ast.expr) -> ast.GeneratorExp:
    """The generator expression that makes the same calls as a `map` or a `key` does."""
    clause = ast.comprehension(ast.Name(_ITEM, ast.Store()), iterable, [], 0)
    return ast.fix_missing_locations(ast.copy_location(ast.GeneratorExp(item, [clause]), iterable))


def _is_consumed(site: ast.expr, root: ast.expr | None) -> ast.expr:
    """Whether the site is live, and its consumer is the function that the syntax suggests."""
    live = attribute(site, "live")
    return ast.BoolOp(ast.And(), [live, _call(site, "consumes", root)]) if root else live


def _adding(node: ast.ListComp | ast.SetComp | ast.DictComp) -> list[ast.comprehension]:
    """Clauses that put the item in the site's container, and let nothing through."""

    def assigning(target: ast.expr, value: ast.expr, *tests: ast.expr) -> ast.comprehension:
        return Plumbing(target, ast.List([value], ast.Load()), list(tests), 0)

    key, none = ast.Name(_KEY, ast.Store()), ast.Constant(None)
    if isinstance(node, ast.DictComp):
        entry = ast.Subscript(_name(_MADE), _name(_KEY), ast.Store())
        ast.copy_location(entry, where_added(node, [node.key, node.value]))
        return [assigning(key, node.key), assigning(entry, node.value), assigning(key, none, none)]
    made = ast.copy_location(_name(_MADE), where_added(node, [node.elt]))
    method = "add" if isinstance(node, ast.SetComp) else "append"
    return [assigning(key, _call(made, method, node.elt), none)]


def _clauses(node: Comprehension, iterable: ast.expr) -> list[ast.comprehension]:
    first, *rest = node.generators
    return [replaced(first, iter=ast.copy_location(iterable, first.iter)), *rest]


def _plumbing(first: str, pairs: ast.expr) -> ast.comprehension:
    names: list[ast.expr] = [ast.Name(name, ast.Store()) for name in (first, _ROUNDS)]
    return Plumbing(ast.Tuple(names, ast.Store()), pairs, [], 0)


def _name(text: str) -> ast.expr:
    return ast.Name(text, ast.Load())


def _call(receiver: ast.expr, method: str, *arguments: ast.expr) -> ast.expr:
    # A call is reported at the last line of its method's name.
    function = attribute(receiver, method)
    function.end_lineno, function.end_col_offset = function.lineno, function.col_offset
    return ast.copy_location(ast.Call(function, list(arguments), []), receiver)


def _choice(test: ast.expr, hooked: ast.expr, original: ast.expr) -> ast.expr:
    return ast.fix_missing_locations(ast.copy_location(ast.IfExp(test, hooked, original), original))
