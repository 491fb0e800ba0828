"""A list that is appended to and also read, such as the queue of a search.

Its items never change, so a batch may read those that it had when the batch opened. That holds
only if a length that is too short can do nothing but stop the batch.
"""

from runner.ir import layout
from runner.ir.nodes import Access, Atom, Check, Const, Kind, Let, Load, Var
from runner.ir.plan import Snapshot
from runner.ir.walk import spaces_touched, spaces_written, walk
from runner.roles.cut import BatchCut, Role


def _claim(cut: BatchCut) -> None:
    staging = cut.stage()
    for space in sorted(cut.changes.whole):
        touching = [s for s in walk(cut.body) if space in spaces_touched(s)]
        loads = [s for s in touching if isinstance(s, Load) and not staging.is_inside_late(s)]
        only_appends = all(
            isinstance(s, Access) and s.op == "append" for s in touching if spaces_written(s)
        )
        headers = [load for load in loads if load.region == layout.header(space)]
        fields = {id(load): _field(cut, load) for load in headers}
        if not (headers and only_appends and all(fields.values())):
            continue
        slots = {field: cut.slot(Kind.INT, "queue") for field in fields.values() if field}
        cut.snapshots += (Snapshot(slot, *field) for field, slot in slots.items())
        copies = {key: slots[field] for key, field in fields.items() if field}
        cut.stale.update(load.target for load in loads)
        cut.replace(headers, lambda s, copies=copies: (Let(s.target, "copy", (copies[id(s)],)),))
        cut.note(space, ROLE)
        staging = cut.stage()


def _field(cut: BatchCut, load: Load) -> tuple[Var, int] | None:
    """The slot that holds the list, and the offset that is read, if a snapshot can serve."""
    address: Atom = load.address
    offset = 0
    match cut.writers[address] if isinstance(address, Var) else []:
        case [Let(_, "wadd", (base, Const(bits=offset)) | (Const(bits=offset), base))]:
            address = base
    if not isinstance(address, Var) or cut.writers[address] or address not in cut.slots:
        return None
    if offset == layout.LENGTH and not _only_stops(cut, load.target, rises=True):
        return None
    return address, offset


def _only_stops(cut: BatchCut, var: Var, *, rises: bool) -> bool:
    """Whether the value is used only in checks, which a longer list can only make pass."""
    if var in cut.crossing or len(cut.writers[var]) > 1:
        return False
    for reader in cut.readers[var]:
        match reader:
            case Check() if not rises:
                continue
            case Let(target, "copy" | "within" | "not" as op, (first, *_)) if first is var:
                onward = rises != (op == "not")
            case Let(target, "lt" | "le" | "ult" | "ule", args) if args.count(var) == 1:
                onward = rises == (args[1] is var)
            case _:
                return False
        if not _only_stops(cut, target, rises=onward):
            return False
    return True


ROLE = Role("queue", claim_in_batches=_claim)
