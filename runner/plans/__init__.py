"""Where a loop's plans come from: the cache, a fork that plans beside the script, or this process.

- `stored_plans(request)` gives the plans of earlier runs. A plan that was made after some rounds
  may not fit before the first, when a variable is still unbound or of another type, so ask again
  after a few rounds.
- `stored_refusal(request)` says that planning would be in vain. It depends on the types of all the
  values, so ask at the point where planning would begin.
- `PlanJob(request)` plans and compiles in a fork. `plan_now(request)` plans in this process.

Importing this package is cheap, and so is a miss. Only a stored plan brings in the IR and LLVM, and
only `plan_now` the planner. Nothing here keeps a reference to the script's values, except for the
classes and functions that a plan assumes.
"""

from runner.plans.making import PlanJob, plan_now
from runner.plans.requests import PlanRequest, Refusal
from runner.plans.store import stored_plans, stored_refusal

__all__ = ["PlanJob", "PlanRequest", "Refusal", "plan_now", "stored_plans", "stored_refusal"]
