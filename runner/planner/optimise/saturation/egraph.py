"""An e-graph with congruence closure, which forgets what it learnt in a scope when that ends.

The graph grows a statement at a time. Code is extracted for each statement before the next is
added, so a fact never reaches back past the test that established it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from runner.ir.nodes import INT_MAX, INT_MIN, Const, Kind
from runner.ir.primitives import PRIMITIVES
from runner.ir.ranges import Bounds, bounds_of, widest
from runner.planner.optimise.saturation.classes import Computed, EClass, Node, Term
from runner.planner.optimise.saturation.linear import LINEAR, form_of

# No float operation is here: the order of the operands decides which NaN comes out.
_COMMUTATIVE = frozenset(
    {"eq", "ne", "and", "or", "xor", "min", "max", "wadd", "wmul", "add", "mul", "add!", "mul!"}
)
_KINDS = {"b": Kind.BOOL, "i": Kind.INT, "f": Kind.FLOAT}


class EGraph:
    def __init__(self) -> None:
        self.size = 0
        """How many classes have been made, forgotten ones included."""
        self._memo: dict[Node, EClass] = {}
        self._constants: dict[Const, EClass] = {}
        self._unmatched: list[tuple[Node, EClass]] = []
        self._stale: list[tuple[Node, EClass]] = []
        self._young = 0
        """The serial of the first class that was made for the current statement."""
        self._scope = self._scopes = 0
        self._saved: list[tuple[EClass, dict[str, Any]]] = []

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forget on exit what was learnt inside. Leaves and constants remain, as first made."""
        outer, saved, known = self._scope, len(self._saved), len(self._memo)
        self._scope = self._scopes = self._scopes + 1
        yield
        while len(self._saved) > saved:
            eclass, fields = self._saved.pop()
            vars(eclass).update(fields)
        while len(self._memo) > known:
            self._memo.popitem()
        self._scope = outer

    def edit(self, eclass: EClass) -> EClass:
        """The class, made safe to change."""
        if eclass.scope != self._scope:
            self._saved.append((eclass, vars(eclass).copy()))
            eclass.scope = self._scope
        return eclass

    def leaf(self, kind: Kind, bounds: Bounds, level: int) -> EClass:
        self.size += 1
        return EClass(kind, self.size, bounds, level)

    def constant(self, constant: Const) -> EClass:
        eclass = self._constants.get(constant)
        if eclass is None:
            eclass = self._constants[constant] = self.leaf(constant.kind, widest(constant), 0)
            eclass.constant, eclass.holder = constant, Computed(constant, eclass, 0)
        return eclass

    def current(self, eclass: EClass) -> EClass:
        """The root of the class, or the constant that tests have narrowed it to."""
        root = eclass.root
        low, high = root.bounds
        if low == high and root.constant is None:
            return self.constant(Const(root.kind, low))
        return root

    def find(self, op: str, *args: EClass) -> EClass | None:
        eclass = self._memo.get(_canonical(op, args))
        return eclass and eclass.root

    def add(self, op: str, operands: Sequence[EClass]) -> EClass:
        node = _canonical(op, operands)
        if (known := self._memo.get(node)) is not None:
            return known.root
        args = node[1]
        self.size += 1
        eclass = self._memo[node] = EClass(
            _KINDS.get(PRIMITIVES[op].result) or args[-1].kind,
            self.size,
            bounds_of(op, [arg.bounds for arg in args]),
            max([arg.level for arg in args]),
            (node,),
            form_of(op, *args) if op in LINEAR else None,
            self._scope,
        )
        use = node, eclass
        for arg in args:
            if arg.constant is None:
                self.edit(arg).users += (use,)
        self._unmatched.append(use)
        return eclass

    def build(self, term: Term) -> EClass:
        if isinstance(term, EClass):
            return term.root
        if isinstance(term, tuple):
            return self.add(term[0], [self.build(operand) for operand in term[1:]])
        return self.constant(term if isinstance(term, Const) else Const.of(term))

    def narrow(self, eclass: EClass, bounds: Bounds) -> None:
        if (narrower := _meet(eclass.bounds, bounds)) and narrower != eclass.bounds:
            self.edit(eclass).bounds = narrower

    def merge(self, a: EClass, b: EClass) -> bool:
        """Record that two classes are equal. Returns False if that was known."""
        kept, gone = a.root, b.root
        if kept is gone:
            return False
        assert kept.kind is gone.kind
        if gone.constant or (not kept.constant and gone.serial < kept.serial):
            kept, gone = gone, kept
        bounds = _meet(kept.bounds, gone.bounds)
        if bounds is None or gone.constant:
            # The facts contradict each other, so this code never runs.
            return False
        self.edit(gone).merged_into = kept
        self._stale += gone.users
        if not kept.constant:
            for use in reversed(kept.users):
                if use[1].serial < self._young:
                    break
                self._stale.append(use)
            self.edit(kept).bounds = bounds
            kept.nodes += gone.nodes
            kept.users += gone.users
            kept.ceilings += gone.ceilings
            kept.form = kept.form or gone.form
            kept.holder = kept.holder or gone.holder
        return True

    def rebuild(self) -> None:
        """Merge the classes of nodes whose operands have become equal."""
        while self._stale:
            old, eclass = self._stale.pop()
            node = _canonical(*old)
            self.merge(self._memo.setdefault(node, eclass), eclass)
            if eclass.serial >= self._young:
                self.revisit(node, eclass.root)

    def revisit(self, node: Node, eclass: EClass) -> None:
        """Look at a node again, as more may be known of its operands."""
        self.narrow(eclass, bounds_of(node[0], [arg.root.bounds for arg in node[1]]))
        self._unmatched.append((node, eclass))

    def take_unmatched(self) -> dict[Node, EClass]:
        """The nodes that are new, or have changed, since the rules last saw them."""
        taken, self._unmatched = self._unmatched, []
        return {_canonical(*node): eclass.root for node, eclass in taken}

    def finish_statement(self) -> None:
        self._unmatched.clear()
        self._young = self.size + 1


def _canonical(op: str, operands: Sequence[EClass]) -> Node:
    """The node with roots as operands. If they commute, a constant or the newer comes last."""
    if len(operands) != 2:
        return op, tuple([operand.root for operand in operands])
    a, b = operands[0].root, operands[1].root
    if op in _COMMUTATIVE and not b.constant and (a.constant or a.serial > b.serial):
        return op, (b, a)
    return op, (a, b)


def _meet(a: Bounds, b: Bounds) -> Bounds | None:
    """The intersection of two bounds, unless it holds no word."""
    low, high = max(a[0], b[0]), min(a[1], b[1])
    return (low, high) if low <= high and low <= INT_MAX and high >= INT_MIN else None
