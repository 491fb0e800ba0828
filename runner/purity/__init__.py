"""Runs rounds in a worker, and checks that running them there changed nothing else.

In the user's process, just before forking (workers that are forked later need a new one):

    reach = Reach(roots, forbidden, trusted, variables)

- `roots` maps names to all that the early part is given: its function, its arguments, the items.
- `forbidden` lists `(name, object)` for each object that late statements change, inner ones too.
- `variables` lists `(name, holder)` for each variable that late statements or the loop assign,
  where the holder is the dict of globals or the cell.

`reach.obstacle` is set if no round can run in a worker. Otherwise, in each fresh worker:

    watch = Watch(reach, steady, attributes)
    for item in batch:
        watch.begin()
        try:
            values = early(item)
        except BaseException:
            ...                          # the round goes back to Python
        asides = watch.end()             # never raises; () in the usual round
        if watch.stopped:                # a Reason, even if the round swallowed `Stopped`
            ...                          # this round goes back to Python, and the worker ends
    data = reach.identities.dumps(...)   # values and asides; raises Untransportable
    obstacle = watch.check()             # None, or the whole batch is void and the worker ends
    watch.take_files()                   # real paths opened, listed or asked about

and in the user's process, `reach.identities.loads(data)`, which may raise `Untransportable` too,
then `replay(asides)` for each round.
Asides are what a round printed, logged or warned, and its sticky effects, in order. `watch.take()`
gives those so far, for a round whose late statements stand between early ones.

`attributes` lists `(holder, name)` for each attribute that late statements assign.

State may change and change back inside a batch, which `check` does not see. So `watch.confirm()`
compares some of it in mid-round: the settings that late statements depend on, and all that the
objects in `steady` lead to. If the loop leaves in mid-batch, run and check that prefix alone.

Late statements may change the interpreter's settings (the decimal context, warning filters, the
environment). Workers are stale once `settings()` differs from what it was at their fork.

A worker that is not forked gets a copy of the roots and makes a `Reach` of its own. Both sides then
use `Identities.of_copy`.

The caller must still keep late statements from changing an existing object that a round returned,
and from writing a file that a round has read.

A `Watch` cannot be undone: its process must end with `os._exit`.
"""

from runner.purity.asides import Aside, replay
from runner.purity.obstacles import Stopped, TooLarge, Untransportable
from runner.purity.reach import Reach
from runner.purity.settings import settings
from runner.purity.transport import Identities
from runner.purity.watch import Watch

__all__ = [
    "Aside",
    "Identities",
    "Reach",
    "Stopped",
    "TooLarge",
    "Untransportable",
    "Watch",
    "replay",
    "settings",
]
