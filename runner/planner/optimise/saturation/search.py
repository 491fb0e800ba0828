"""Applying rules until none has anything to add, or a limit is reached."""

from collections import Counter
from enum import Enum
from typing import NamedTuple

from runner.planner.optimise.saturation.classes import EClass, Node, Term
from runner.planner.optimise.saturation.egraph import EGraph
from runner.planner.optimise.saturation.rules import RULES_FOR
from runner.planner.optimise.saturation.rules.site import Match, Rule


class SearchLimits(NamedTuple):
    iterations: int = 48
    """This limit is for one statement. The others are for a round with its functions."""
    rewrites: int = 20_000
    nodes: int = 40_000
    work: int = 160_000
    """As `survey.work` counts it."""


class SearchEnd(Enum):
    SATURATED = "saturated"
    ITERATIONS = "iteration limit"
    REWRITES = "rewrite limit"
    NODES = "node limit"
    WORK = "work bound"


class Search:
    def __init__(self, limits: SearchLimits) -> None:
        self.graph = EGraph()
        self.hits: Counter[str] = Counter()
        self.iterations = self.rewrites = 0
        self.reason = SearchEnd.SATURATED
        """It keeps naming a limit once that limit has cut any search short."""
        self._limits = limits

    def run(self) -> None:
        """Saturate what was added to the graph since the last run."""
        graph, last = self.graph, self.iterations + self._limits.iterations
        while self.reason not in (SearchEnd.REWRITES, SearchEnd.NODES):
            if not (unmatched := graph.take_unmatched()):
                break
            if self.iterations == last:
                self.reason = SearchEnd.ITERATIONS
                break
            self.iterations += 1
            self._apply(self._match(unmatched))
            graph.rebuild()
        graph.finish_statement()

    def _match(self, nodes: dict[Node, EClass]) -> list[tuple[Rule, EClass, Term]]:
        matches = []
        for (op, args), eclass in nodes.items():
            if eclass.constant:
                continue
            site = Match(self.graph, op, eclass)
            for rule in RULES_FOR[op]:
                term = rule.rewrite(site, *args)
                if term is not None and term is not eclass:
                    matches.append((rule, eclass, term))
                    if not isinstance(term, tuple):
                        # No later rule can do better than to compute nothing.
                        break
        return matches

    def _apply(self, matches: list[tuple[Rule, EClass, Term]]) -> None:
        for rule, eclass, term in matches:
            if self.rewrites >= self._limits.rewrites:
                self.reason = SearchEnd.REWRITES
                return
            if self.graph.size >= self._limits.nodes:
                self.reason = SearchEnd.NODES
                return
            if self.graph.merge(eclass, self.graph.build(term)):
                self.rewrites += 1
                self.hits[rule.name] += 1
