"""Equality saturation: cheaper code for the same values, with fewer checks and fewer overflows.

The `rewriter` walks a body and adds each operation to the `egraph`, where `search` applies the
`rules`. `extraction` then picks the cheapest way to the operation's value, and `placement` puts it
outside the loops in which it does not vary. What tests imply is learnt and used by `order`.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from runner.ir.nodes import Function
from runner.ir.plan import Round
from runner.planner.optimise.saturation.quiet import quieten
from runner.planner.optimise.saturation.rewriter import BodyRewriter
from runner.planner.optimise.saturation.search import Search, SearchEnd, SearchLimits
from runner.planner.optimise.saturation.survey import Survey, work

__all__ = ["Counters", "SearchLimits", "saturate"]

_LIMITS = SearchLimits()


class Counters(NamedTuple):
    stopped: str
    """The reason: "saturated" only if no limit cut the search short at any statement."""
    work: int
    iterations: int
    rewrites: int
    nodes: int
    hits: dict[str, int]
    """How often each rule found a new equality."""
    replaced: int = 0
    shared: int = 0
    hoisted: int = 0
    checks_removed: int = 0


def saturate(round_: Round, limits: SearchLimits = _LIMITS) -> tuple[Round, Counters]:
    """Optimise a simplified round and its functions. The result needs simplifying again."""
    needed = work(round_.body) + sum(work(function.body) for function in round_.functions)
    if needed > limits.work:
        return round_, Counters(SearchEnd.WORK.value, needed, 0, 0, 0, {})
    search, tally = Search(limits), Counter[str]()

    def treat(function: Function) -> Function:
        survey = Survey(function.body, function.params, function.results)
        body = BodyRewriter(search, survey, tally).function(function.body, function.params)
        return replace(function, body=quieten(body, tally))

    survey = Survey(round_.body, round_.given, round_.outputs)
    body = quieten(BodyRewriter(search, survey, tally).round(round_.body, round_.index), tally)
    result = replace(round_, body=body, functions=tuple(map(treat, round_.functions)))
    hits = dict(sorted(search.hits.items()))
    totals = search.iterations, search.rewrites, search.graph.size
    return result, Counters(search.reason.value, needed, *totals, hits, **tally)
