"""What stays late, such as appends: a batch records each site's values for the merge."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from runner.ir.builder import Builder, Term
from runner.ir.header import CULPRIT, NO_CULPRIT, START
from runner.ir.nodes import (
    RECORDS,
    WORD,
    Access,
    Body,
    Buffer,
    Check,
    Const,
    Emit,
    Let,
    Statement,
    Var,
)
from runner.ir.ranges import settled
from runner.ir.walk import assigned, clone, fresh_names, used, uses, walk
from runner.roles.cut import BatchCut, Role
from runner.roles.staging import Staging

APPEND = Role("append")
IN_ORDER = Role("in order")
"""These two claim nothing. They are the report's words for what stays late."""


class _LateSite(NamedTuple):
    body: Body
    recorded: list[Var]


def defer(cut: BatchCut, staging: Staging) -> tuple[Body, list[Body]]:
    """Take the late statements out of the body. Gives the merge's code for them, and the sites."""
    if not (late := staging.sites(cut.body)):
        return (), []
    early = assigned(cut.body) - staging.variables | {s.slot for s in cut.snapshots}
    lasting = settled(cut.body) & early
    sites = [_site(cut, body, early, lasting) for body in late]
    # A record names its round only if the merge reads the number or has a check. If the merge of
    # other records overflows, the coordinator searches for the round.
    statements = [s for body in late for s in walk(body)]
    names_round = cut.index in used(statements) or any(isinstance(s, Check) for s in statements)
    names_round |= len(sites) == 1 and not sites[0].recorded  # A record needs some field.
    heading = names_round + (len(sites) > 1)
    buffer = cut.buffer("records", heading + max(len(site.recorded) for site in sites))
    cut.buffers.append(buffer)
    cut.before.term(buffer.cursor).set(0)
    numbered = enumerate(sites)

    def record(_: Body) -> Iterable[Statement]:
        b, (number, site) = Builder(), next(numbered)
        fields = [b.term(cut.index)] * names_round + [b.term(number)] * (len(sites) > 1)
        fields += (b.term(var).as_word() for var in site.recorded)
        return *b.body, Emit(buffer, tuple(field.atom for field in fields))

    cut.body = staging.with_sites(cut.body, record)
    for statement in statements:
        if isinstance(statement, Access) and statement.op in ("append", "insert"):
            cut.note(statement.space, APPEND)
    with cut.merge.into([]) as merge:
        for var in sorted(staging.variables & assigned(statements)):
            if var not in cut.slots:
                cut.merge.term(var).set(Const(var.kind, 0))  # It may pass from site to site.
        _replay(cut, buffer, sites, names_round=names_round)
    return tuple(merge), late


def _site(cut: BatchCut, body: Body, early: set[Var], lasting: set[Var]) -> _LateSite:
    """Choose what a site records.

    An offset that is used with several arrays is recorded once, and the merge adds each array's
    address to it.
    """
    needed, offsets = used(body) & early, {}
    for var in sorted(needed & lasting):
        match cut.writers[var]:
            case [Let(_, "wadd") as let]:
                varying = [arg for arg in uses(let) if arg in early or arg not in cut.inputs]
                if len(varying) == 1 and varying[0] in lasting:
                    offsets[let] = varying[0]
    shared = Counter([*offsets.values(), *needed])
    targets = {let.target for let in offsets}
    again = [let for let, offset in offsets.items() if shared[offset] > 1 and offset not in targets]
    recorded = needed.union(offsets[let] for let in again) - assigned(again)
    return _LateSite((*again, *body), sorted(recorded))


def _replay(cut: BatchCut, buffer: Buffer, sites: list[_LateSite], *, names_round: bool) -> None:
    b = cut.merge
    start, capacity = cut.returned(buffer.start), cut.returned(buffer.capacity)
    b.term(CULPRIT).set(NO_CULPRIT)
    with b.count(cut.returned(buffer.cursor)) as record:

        def field(column: int, var: Var) -> Term:
            return b.load_word(RECORDS, start + (capacity * column + record) * WORD, var.kind)

        if names_round:
            b.term(CULPRIT).set(field(0, CULPRIT))
        which = field(int(names_round), CULPRIT) if len(sites) > 1 else b.term(0)
        for number, (body, recorded) in enumerate(sites):
            names = fresh_names(recorded)
            with b.when(which.eq(number)):
                for column, var in enumerate(recorded, names_round + (len(sites) > 1)):
                    b.term(names[var]).set(field(column, var))
                b.add(*clone(body, {**names, cut.index: CULPRIT}))
    b.term(CULPRIT).set(cut.returned(START))
