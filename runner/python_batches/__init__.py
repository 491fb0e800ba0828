"""Cuts a loop's round into an early part, for CPython workers, and late steps, run in order.

An executor drives it so, at a round boundary:

    made = cut(loop, frame, compile_early)    # a PythonCut, or a Reason; once for a loop
    bound = made.bind(frame)                  # a BoundCut, or a Reason; before each fork

    roots = {"the loop": bound.early.function, "its items": items}
    reach = purity.Reach(roots, bound.changed, trusted, bound.variables)

    # In a worker:
    bound.early.set_up()                      # then make the `purity.Watch`
    packed = bound.early.run(items, dumps, watch)

    # In the user's process, in round order, for each batch that was clean:
    merged = bound.late.merge(loads(packed.data), items, replay)
    bound.late.settle()                       # before the user's own code runs again

If `packed.obstacle` is set, Python runs the next round. If `merged.has_ended`, the loop is over.
An exception from `merge` is the script's own, and the variables are up to date behind it.

For rounds of microseconds, `bind(frame, may_be_quick=True)` also offers `early.run_quickly`, whose
batches go to `late.merge_unread`.

`items` must be objects that the heap check covers, or values that cannot change. Once Python has
run a round, bind again: that round may have changed what workers and the binding hold.
"""

from runner.python_batches.cutting import BoundCut, PythonCut, cut
from runner.python_batches.late import Merged
from runner.python_batches.variables import LoopFrame

__all__ = ["BoundCut", "LoopFrame", "Merged", "PythonCut", "cut"]
