"""Having small loops run in strips, and in an order that shows a wrong proof."""

import math
from collections import defaultdict
from itertools import cycle

from runner.coordinator.executors.kernels import backups, in_order
from runner.coordinator.executors.kernels.contests import Contest
from runner.kernels import teams
from runner.planner.interleaving import weaving
from runner.planner.parallel import batching
from runner.planner.spreading import strips
from runner.reasons import Why


def in_place(patch):
    """Do without batches. An eager run would seldom choose lanes in place itself."""
    patch.setattr(batching, "cut_into_batches", lambda *_: Why.NO_FASTER())


def spread_whatever_it_costs(patch):
    patch.setattr(strips, "LEAST_CYCLES", 0.0)
    patch.setattr(strips, "STRIP_CYCLES", 1.0)
    patch.setattr(strips, "CLEAR_GAIN", 0.0)
    patch.setattr(in_order, "WORTH_THREADS", 0.0)
    patch.setattr(in_order, "_WITHOUT_A_TEAM", 0)
    patch.setattr(backups, "_BYTES_PER_SECOND", math.inf)


def interleave_whatever_it_costs(patch):
    patch.setattr(weaving, "LEAST_SLACK", 0.0)
    patch.setattr(weaving, "LEAST_TOGETHER", 1)


def take_turns(patch):
    """Each favourite does with its rival. Gives a list of whether each pick was the rival."""
    turns, picks = defaultdict(lambda: cycle((False, False, True))), []

    def pick(contest):
        picks.append(bool(contest._key) and next(turns[contest]))
        return picks[-1]

    patch.setattr(Contest, "pick", pick)
    return picks


def lead_from_the_middle(patch):
    """Helpers come too late for a small loop, so its leader would run the strips in order.

    Kernels must be compiled afresh, since the cache cannot tell.
    """
    patch.setattr(teams, "_LEADER", 1)
