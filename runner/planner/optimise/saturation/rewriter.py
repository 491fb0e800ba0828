"""One walk through a body, in order, that writes each statement anew."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from runner.ir.nodes import (
    INT_MAX,
    TRUE,
    Block,
    Body,
    Check,
    For,
    If,
    Leave,
    Let,
    Load,
    Loop,
    Region,
    Statement,
    Var,
)
from runner.ir.ranges import bounds_assigned, widest
from runner.ir.walk import substitute, targets, uses
from runner.planner.optimise.saturation.classes import Computed
from runner.planner.optimise.saturation.order import assume_at_most
from runner.planner.optimise.saturation.placement import HEADER, Placement
from runner.planner.optimise.saturation.search import Search
from runner.planner.optimise.saturation.survey import (
    Memory,
    Summary,
    Survey,
    bounds_kept,
    memory_written,
)
from runner.planner.optimise.saturation.values import Values


class BodyRewriter:
    """Rewrites a body. Code that becomes dead is left in place, for `simplify` to remove."""

    def __init__(self, search: Search, survey: Survey, tally: Counter[str]) -> None:
        self._graph = search.graph
        self._survey = survey
        self._tally = tally
        self._placement = Placement(survey.whole)
        self._values = Values(search, survey, self._placement, tally)
        self._writes: Counter[Memory] = Counter()
        self._loads: dict[tuple[Region, str, Computed, int], Computed] = {}
        """Earlier loads, by what they read and by the number of writes before them."""

    def round(self, body: Body, index: Var) -> Body:
        self._values.unknown(index, (0, INT_MAX - 1), 1)
        return self._whole(body)

    def function(self, body: Body, params: Collection[Var]) -> Body:
        for param in params:
            self._values.unknown(param, widest(param), 1)
        return self._whole(body)

    def _whole(self, body: Body) -> Body:
        with self._graph.scope():
            self._body(body)
        self._tally["hoisted"] += self._placement.hoisted
        return tuple(self._placement.statements)

    def _body(self, body: Body) -> None:
        for statement in body:
            match statement:
                case Let(target, "copy", (source,)):
                    self._values.assign(target, self._values.of(source))
                case Let() if not self._survey.is_update(statement):
                    self._values.assign(statement.target, self._values.compute(statement))
                case Check():
                    self._check(statement)
                case Load():
                    self._values.assign(statement.target, self._load(statement))
                case If() | Block() | Loop() | For():
                    self._compound(statement)
                case _:
                    self._keep(statement)

    def _keep(self, statement: Statement) -> None:
        values = self._values
        self._placement.add(substitute(statement, {v: values.of(v).atom for v in uses(statement)}))
        self._writes.update(memory_written(statement))
        for target in targets(statement):
            bounds = bounds_kept(statement, bounds_assigned(statement, target, values.bounds))
            values.unknown(target, bounds, self._placement.depth)
        if isinstance(statement, Leave):
            self._placement.may_be_skipped()

    def _check(self, check: Check) -> None:
        failed = self._values.of(check.failed)
        match self._values.decide(failed):
            case False:
                self._tally["checks_removed"] += 1
            case True:
                self._placement.add(Check(TRUE, check.stop))
            case None:
                level = max(failed.level, self._placement.certain)
                self._placement.add(Check(failed.atom, check.stop), level)
                self._values.learn_passed(failed)

    def _load(self, load: Load) -> Computed:
        region, address = load.region, self._values.of(load.address)
        key = region, load.element, address, self._writes[region] + self._writes[region.space]
        if key in self._loads:
            self._tally["shared"] += 1
            return self._loads[key]
        name, level = self._values.name_for(load.target), self._placement.depth
        if region.part == HEADER:
            level = max(address.level, self._placement.level_of_region(region))
        self._placement.add(Load(name, region, address.atom, load.element), level)
        bounds = bounds_assigned(load, name, self._values.bounds)
        value = self._loads[key] = self._values.unknown(name, bounds, level)
        if region.part == HEADER:
            value.op = HEADER
        return value

    def _compound(self, statement: If | Block | Loop | For) -> None:
        summary = self._survey.summary(statement)
        changed = summary.assigns & self._survey.state
        if isinstance(statement, If):
            self._branch(statement, changed)
        elif isinstance(statement, Block):
            with self._nested() as body:
                self._body(statement.body)
            self._placement.add(Block(statement.label, tuple(body)))
        else:
            self._loop(statement, summary, changed)
        self._values.forget(changed)
        if summary.escapes:
            self._placement.may_be_skipped()

    def _branch(self, branch: If, changed: set[Var]) -> None:
        test = self._values.of(branch.test)
        if (outcome := self._values.decide(test)) is not None:
            self._tally["checks_removed"] += 1
            self._body(branch.then if outcome else branch.orelse)
            return
        held, arms = self._values.held(changed), []
        for truth, arm in ((True, branch.then), (False, branch.orelse)):
            self._values.forget(changed)
            self._values.restore(held)
            arms.append(self._arm(arm, test, truth) if arm else ())
        self._placement.add(If(test.atom, *arms))
        for truth, arm in zip((False, True), arms, strict=True):
            if arm and isinstance(arm[-1], Leave):
                self._values.learn(test, truth)

    def _arm(self, arm: Body, test: Computed, truth: bool) -> Body:
        with self._nested() as body:
            self._placement.may_be_skipped()
            self._values.learn(test, truth)
            self._body(arm)
        return tuple(body)

    def _loop(self, loop: Loop | For, summary: Summary, changed: set[Var]) -> None:
        self._values.forget(changed)
        self._writes.update(summary.writes)
        if isinstance(loop, Loop):
            with self._nested(summary) as body:
                self._body(loop.body)
            self._placement.add(Loop(tuple(body)))
            return
        count = self._values.of(loop.count)
        with self._nested(summary) as body:
            if count.eclass.root.low < 1:
                self._placement.may_be_skipped()
            bounds = bounds_assigned(loop, loop.index, self._values.bounds)
            index = self._values.unknown(loop.index, bounds, self._placement.depth)
            assume_at_most(self._graph, index.eclass, count.eclass.root, -1)
            self._body(loop.body)
        self._placement.add(For(loop.index, count.atom, tuple(body), loop.place))

    @contextmanager
    def _nested(self, loop: Summary | None = None) -> Iterator[list[Statement]]:
        known = len(self._loads)
        with self._graph.scope(), self._placement.nested(loop) as body:
            yield body
        while len(self._loads) > known:
            self._loads.popitem()
