"""`if e < best: best, at = e, i`, with anything else in the arm.

`best` only falls, so a round that does not beat an older value of it cannot beat the true one.
Only rounds that beat their own lane's best are recorded, and the merge asks them again. Ties, NaN
and the sign of zero then come out as in Python.
"""

from collections.abc import Iterator

from runner.ir.nodes import Atom, Body, If, Let, Statement, Var
from runner.ir.walk import all_bodies, assigned, map_bodies
from runner.roles import firstprivates
from runner.roles.cut import Role, RoundCut


def _claim(cut: RoundCut) -> None:
    for var in cut.unclaimed():
        staging = cut.stage() if (contests := _contests(cut, var)) else None
        if staging and not any(
            staging.is_inside_late(test) or set(test.args) & staging.variables != {var}
            for test in contests.values()
        ):
            cut.body = _guarded(cut.body, contests, var, firstprivates.copy_of(cut, var))
            cut.note(var, ROLE)


def _contests(cut: RoundCut, var: Var) -> dict[int, Let]:
    """The test of each `if` that improves the variable, if nothing else assigns it."""
    found, improvements = {}, 0
    for body in all_bodies(cut.body):
        for at, branch in enumerate(body):
            if not isinstance(branch, If) or branch.orelse or not isinstance(branch.test, Var):
                continue
            match cut.writers[branch.test], len(cut.readers[branch.test]):
                case [Let(_, "lt" | "le", args) as test], 1 if args.count(var) == 1:
                    rival = args[args[0] is var]
                    since = [n for n, s in enumerate(body[:at]) if s is test]
                    wins = branch.then.count(Let(var, "copy", (rival,)))
                    if wins and since and _undisturbed(body[since[0] : at + 1], var, rival):
                        found[id(branch)] = test
                        improvements += wins
    one_way = len({test.args.index(var) for test in found.values()}) == 1
    return found if one_way and improvements == len(cut.writers[var]) else {}


def _undisturbed(contest: Body, var: Var, rival: Atom) -> bool:
    return var not in assigned(contest[:-1]) and rival not in assigned(contest)


def _guarded(body: Body, contests: dict[int, Let], var: Var, bound: Var) -> Body:
    def statements() -> Iterator[Statement]:
        for statement in body:
            if test := contests.get(id(statement)):
                may_win = Var(test.target.kind)
                yield Let(may_win, test.op, tuple(bound if a is var else a for a in test.args))
                rival = test.args[test.args[0] is var]
                yield If(may_win, (Let(bound, "copy", (rival,)), test, statement))
            elif not any(statement is test for test in contests.values()):
                yield map_bodies(statement, lambda inner: _guarded(inner, contests, var, bound))

    return tuple(statements())


ROLE = Role("best so far", claim_in_batches=_claim, claim_in_lanes=_claim, is_selective=True)
