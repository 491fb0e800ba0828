"""Puts the IR in the form that other passes expect: mostly single assignment, no dead code."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from runner.ir.builder import simplest
from runner.ir.liveness import Live, Liveness, live_across_rounds
from runner.ir.nodes import (
    FALSE,
    TRUE,
    Atom,
    Block,
    Body,
    Check,
    Const,
    For,
    Function,
    If,
    Label,
    Leave,
    Let,
    Load,
    Loop,
    Statement,
    Var,
)
from runner.ir.plan import Round
from runner.ir.walk import (
    assigned,
    assignment_counts,
    bodies,
    escapes,
    map_bodies,
    rewrite,
    substitute,
    targets,
    use_counts,
    uses,
    walk,
)

_GATHERING = ("add", "and", "or", "xor", "min", "max")


def simplify(round_: Round) -> Round:
    """Simplify a round that has no lanes yet, and its functions."""
    given = frozenset({*round_.given, round_.index})
    at_end = live_across_rounds(round_.body, round_.outputs)[1] - {round_.index}
    body = _tidy(round_.body, given, at_end)
    for _ in range(2):
        body = _once(body, given, at_end)
    return replace(round_, body=body, functions=tuple(map(_simplify_function, round_.functions)))


def _simplify_function(function: Function) -> Function:
    body, results = function.body, frozenset(function.results)
    for _ in range(2):
        body = _once(body, results.union(function.params), results)
    return replace(function, body=body)


def _once(body: Body, given: Live, at_end: Live) -> Body:
    body = _Webs(rewrite(body, _straighten), at_end).body
    counts = assignment_counts(body)
    lasting = {var for var, count in counts.items() if count > 1 or var in given | at_end}
    return _tidy(_detach(body, {}, lasting), given, at_end)


def _detach(body: Body, holders: dict[Var, Atom], lasting: set[Var]) -> Body:
    """Where a variable lives on, let the reads that follow an assignment use a name of their own.

    A loop's variable is then known to be affine, although the script may read it afterwards.
    """

    def statements() -> Iterator[Statement]:
        for old in body:
            changed = assigned((old,)) & lasting
            for var in changed if isinstance(old, (Loop, For)) else ():
                holders.pop(var, None)
            new = map_bodies(substitute(old, holders), lambda b: _detach(b, dict(holders), lasting))
            for var in changed:
                holders.pop(var, None)
            if changed and isinstance(new, (Let, Load)) and new.target not in uses(new):
                holders[new.target] = holder = Var(new.target.kind, new.target.name)
                yield replace(new, target=holder)
                new = Let(new.target, "copy", (holder,))
            yield new

    return tuple(statements())


def _tidy(body: Body, given: Live, at_end: Live) -> Body:
    counts = assignment_counts(body)
    fixed = {var for var in given if not counts[var]}
    fixed |= {var for var, count in counts.items() if count == 1} - given - at_end
    body = without_dead(_propagate(body, {}, fixed), at_end)
    return _assign_directly(body, {var for var, n in use_counts(body).items() if n == 1} & fixed)


def without_dead(body: Body, at_end: Live) -> Body:
    liveness = Liveness(body, at_end)

    def prune(body: Body) -> Body:
        kept = (map_bodies(s, prune) for s in body if bodies(s) or not liveness.is_dead(s))
        # An empty `Loop` is not dead: it never ends, as in Python.
        return tuple(s for s in kept if not bodies(s) or any(bodies(s)) or isinstance(s, Loop))

    return prune(body)


def _ends(statement: Statement) -> bool:
    """Whether control can never reach the statement after this one."""
    match statement:
        case If(_, then, orelse):
            return bool(then and orelse) and _ends(then[-1]) and _ends(orelse[-1])
        case Check(failed):
            return failed == TRUE
    return isinstance(statement, (Leave, Loop))


def _straighten(statement: Statement) -> Iterable[Statement]:
    match statement:
        case If(Const(bits=bits), then, orelse):
            return then if bits else orelse
        case If(test, (Check(failed, stop),), orelse) if failed == TRUE:
            return Check(test, stop), *orelse
        case Check(failed) if failed == FALSE:
            return ()
        case Let(target, "copy", (source,)) if source is target:
            return ()
        case Let(target, "select", (test, new, old)) if old is target and test is not target:
            return (If(test, (Let(target, "copy", (new,)),)),)
        case Block(label, body):
            body = _fall_through(body, label)
            return (Block(label, body),) if label in escapes(body) else body
    return (statement,)


def _fall_through(body: Body, label: Label) -> Body:
    """Turn `if c: leave` into `if c: ... else: the rest`, where the body ends at the label."""
    for position, statement in enumerate(body):
        before, rest = body[:position], body[position + 1 :]
        if statement == Leave(label):
            return before
        if isinstance(statement, If) and label in escapes((statement,)):
            test, then, orelse = statement.test, statement.then, statement.orelse
            if then and _ends(then[-1]):
                orelse += rest
            elif not rest or (orelse and _ends(orelse[-1])):
                then += rest
            else:
                continue
            return *before, If(test, _fall_through(then, label), _fall_through(orelse, label))
        if _ends(statement):
            return *before, statement
    return body


def _running_totals(body: Body, at_end: Live, liveness: Liveness) -> set[Var]:
    """The variables that cross rounds and are only added to. Roles need each to keep one name."""
    statements = walk(body)
    crossing = at_end.union(
        *(liveness.at_head(s) for s in statements if isinstance(s, (Loop, For)))
    )
    updates = [s for s in statements if isinstance(s, Let) and s.target in s.args]
    families = {(s.target, s.op.strip("f!").replace("sub", "add")) for s in updates}
    kinds = Counter(target for target, _ in families)
    return {var for var, op in families if var in crossing and kinds[var] == 1 and op in _GATHERING}


class _Webs:
    """Gives a variable a new name wherever no read can see both the old value and the new."""

    def __init__(self, body: Body, at_end: Live) -> None:
        self._liveness = Liveness(body, at_end)
        self._again = {var for var, n in assignment_counts(body).items() if n > 1}
        self._again |= assigned(body) & self._liveness.at_start
        self._running = _running_totals(body, at_end, self._liveness)
        self._parent: dict[Var, Var] = {}
        self._arrivals: dict[Label, list[dict[Var, Var]]] = {}
        names: dict[Var, Var] = {}
        versioned = self._body(body, names)
        self._meet([{}, names], at_end)
        roots = {var: self._root(var) for var in self._parent}
        self.body = rewrite(versioned, lambda s: (substitute(s, roots, roots),))

    def _root(self, var: Var) -> Var:
        while var in self._parent:
            var = self._parent[var]
        return var

    def _meet(self, paths: list[dict[Var, Var]], live: Live) -> dict[Var, Var]:
        names = {}
        for var in live & self._again:
            # The oldest name wins, so that variables seen from outside keep theirs.
            oldest, *others = sorted({self._root(path.get(var, var)) for path in paths} or {var})
            self._parent.update(dict.fromkeys(others, oldest))
            names[var] = oldest
        return names

    def _body(self, body: Body, names: dict[Var, Var]) -> Body:
        return tuple(self._statement(statement, names) for statement in body)

    def _statement(self, old: Statement, names: dict[Var, Var]) -> Statement:
        fresh = {var: Var(var.kind, var.name) for var in targets(old) if var in self._again}
        if isinstance(old, Let) and old.target in self._running and old.target in old.args:
            fresh = {old.target: names.get(old.target, old.target)}
        new = substitute(old, names, fresh)
        names.update(fresh)
        if isinstance(old, Leave):
            self._arrivals.setdefault(old.label, []).append(dict(names))
        if not bodies(old):
            return new
        paths: list[dict[Var, Var]] = []

        def follow(body: Body) -> Body:
            result = self._body(body, path := dict(names))
            if not (body and _ends(body[-1])):
                paths.append(path)
            return result

        new = map_bodies(new, follow)
        if isinstance(old, (Loop, For)):
            names.update(self._meet([names, *paths], self._liveness.at_head(old)))
        else:
            paths += self._arrivals.pop(old.label, []) if isinstance(old, Block) else []
            if paths:
                names.update(self._meet(paths, self._liveness.after(old)))
        return new


def _propagate(body: Body, copies: dict[Var, Atom], fixed: set[Var]) -> Body:
    """Read through copies and fold constants. `copies` is left as it stands after the body."""

    def forget(changed: set[Var]) -> None:
        for var in [v for v, source in copies.items() if v in changed or source in changed]:
            del copies[var]

    def statements() -> Iterator[Statement]:
        for old in body:
            changed = assigned((old,))
            if isinstance(old, (Loop, For)):
                forget(changed)
            new = substitute(old, copies)
            new = map_bodies(new, lambda inner: _propagate(inner, dict(copies), fixed))
            if not changed <= fixed:
                forget(changed - fixed)
            if isinstance(new, Let):
                source = new.args[0] if new.op == "copy" else simplest(new.op, new.args)
                if source is not None:
                    new = Let(new.target, "copy", (source,))
                    if new.target in fixed:
                        copies[new.target] = source
            yield new
            if _ends(new):
                return

    return tuple(statements())


def _assign_directly(body: Body, used_once: set[Var]) -> Body:
    """Turn `t = op ...; v = t` into `v = op ...`, and join neighbours with one test."""
    result: list[Statement] = []
    for statement in body:
        match statement:
            case Let(target, "copy", (Var() as source,)) if source in used_once:
                if _retarget(result, source, target):
                    continue
            case If(test, then, ()) if result and isinstance(last := result[-1], If):
                if last.test is test and not last.orelse and test not in assigned((last,)):
                    result[-1] = If(test, last.then + then)
                    continue
        result.append(map_bodies(statement, lambda inner: _assign_directly(inner, used_once)))
    return tuple(result)


def _retarget(before: list[Statement], source: Var, target: Var) -> bool:
    for position in reversed(range(len(before))):
        statement = before[position]
        if isinstance(statement, (Let, Load)) and statement.target is source:
            before[position] = replace(statement, target=target)
            return True
        if bodies(statement) or target in (*uses(statement), *targets(statement)):
            break
    return False
