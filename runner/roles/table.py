"""The one table of roles."""

from runner.roles import (
    cell_sums,
    extremes,
    filters,
    float_sums,
    guarded_cells,
    positions,
    privates,
    queues,
    recurrences,
    reductions,
    stores,
    streams,
)

ROLES = (
    privates.ROLE,
    reductions.ROLE,
    float_sums.ROLE,
    recurrences.ROLE,
    queues.ROLE,
    streams.ROLE,
    guarded_cells.ROLE,
    cell_sums.ROLE,
    stores.ROLE,
    filters.ROLE,
    extremes.ROLE,
    positions.ROLE,
)
"""They claim in this order, and each sees the round as the earlier ones have left it."""
