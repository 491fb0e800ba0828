"""What a plan's rounds can reach, in the script's own names. No more of a plan is ever saved."""

from collections.abc import Iterator

from runner.ir import layout
from runner.ir.plan import Path, Plan, Step
from runner.snapshots.forms import Footprint


def footprint_of(plan: Plan) -> Footprint:
    """A plan's inputs are all that it assumes, so its rounds can read nothing else."""
    steps = [step for given in plan.inputs for step in _steps(given.path)]
    variables = {str(key) for how, key in steps if how in ("name", "global", "cell")}
    attributes = {str(key) for how, key in steps if how == "attribute"}
    for space in plan.spaces:
        if space.is_record:
            attributes |= space.asked | layout.fields(space).keys()
    return Footprint(
        frozenset(variables | {output.name for output in plan.outputs}),
        frozenset(attributes),
        set_order=any(space.order_is_read for space in plan.spaces),
    )


def _steps(path: Path) -> Iterator[Step]:
    for step in path:
        yield from _steps(step.key) if isinstance(step.key, tuple) else [step]
