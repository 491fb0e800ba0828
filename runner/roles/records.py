"""Appends, and everything else that is late: a batch records each site's values for the merge."""

from collections.abc import Iterable

from runner.ir.builder import Builder, Term
from runner.ir.nodes import WORD, Access, Body, Channel, Const, Emit, Statement, Var
from runner.ir.plan import CULPRIT, START
from runner.ir.walk import assigned, clone, fresh_names, used, walk
from runner.roles.cut import RECORDS, BatchCut
from runner.roles.staging import Staging


def defer(cut: BatchCut, staging: Staging) -> tuple[Body, list[Body]]:
    """Take the late statements out of the body. Gives the merge of them, and the sites."""
    early = assigned(cut.body) - staging.variables | {s.slot for s in cut.snapshots}

    def captured(site: Body) -> list[Var]:
        return sorted(used(site) & early)

    if not (sites := staging.sites(cut.body)):
        return (), []
    heading = 1 + (len(sites) > 1)
    channel = cut.channel("records", heading + max(len(captured(site)) for site in sites))
    cut.channels.append(channel)
    cut.before.term(channel.cursor).set(0)
    numbers = iter(range(len(sites)))

    def record(site: Body) -> Iterable[Statement]:
        b = Builder()
        fields = [b.term(cut.index), b.term(next(numbers))][:heading]
        fields += (b.term(var).as_word() for var in captured(site))
        return *b.body, Emit(channel, tuple(field.atom for field in fields))

    cut.body = staging.with_sites(cut.body, record)
    for statement in (s for site in sites for s in walk(site)):
        if isinstance(statement, Access) and statement.op in ("append", "insert"):
            cut.name_role(statement.space, "append")
    with cut.merge.into([]) as merge:
        for var in sorted(staging.variables & assigned(s for site in sites for s in site)):
            if var not in cut.slots:
                cut.merge.term(var).set(Const(var.kind, 0))  # It may pass from site to site.
        _replay(cut, channel, heading, [(site, captured(site)) for site in sites])
    return tuple(merge), sites


def _replay(
    cut: BatchCut, channel: Channel, heading: int, sites: list[tuple[Body, list[Var]]]
) -> None:
    b = cut.merge
    start, capacity = cut.returned(channel.start), cut.returned(channel.capacity)
    with b.count(cut.returned(channel.cursor)) as record:

        def field(column: int, var: Var) -> Term:
            return b.load_word(RECORDS, start + (capacity * column + record) * WORD, var.kind)

        b.term(CULPRIT).set(field(0, CULPRIT))
        which = field(1, CULPRIT) if heading > 1 else b.term(0)
        for number, (site, captured) in enumerate(sites):
            names = fresh_names(captured)
            with b.when(which.eq(number)):
                for column, var in enumerate(captured, heading):
                    b.term(names[var]).set(field(column, var))
                b.add(*clone(site, {**names, cut.index: CULPRIT}))
    b.term(CULPRIT).set(cut.returned(START))
