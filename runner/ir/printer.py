"""The IR as text. Equal programs print equally, whatever their variables' serial numbers."""

from collections import Counter
from collections.abc import Iterable, Iterator

from runner.ir.nodes import (
    RUNTIME,
    Access,
    Atom,
    Block,
    Body,
    Call,
    Check,
    Const,
    Emit,
    For,
    Function,
    If,
    InOrder,
    Label,
    Lanes,
    Leave,
    Let,
    Load,
    Loop,
    Region,
    Spread,
    Statement,
    Store,
    Var,
)
from runner.ir.walk import bodies


class Printer:
    def __init__(self) -> None:
        self._names: dict[Var | Label, str] = {}
        self._taken: Counter[str] = Counter()

    def name(self, thing: Atom | Label) -> str:
        if isinstance(thing, Const):
            return f"nan:{thing.bits:#x}" if thing.value != thing.value else repr(thing.value)
        if thing not in self._names:
            number = self._taken[thing.name]
            self._taken[thing.name] += 1
            self._names[thing] = thing.name + (f"%{number}" if number or not thing.name else "")
        return self._names[thing]

    def names(self, atoms: Iterable[Atom]) -> str:
        return ", ".join(map(self.name, atoms))

    def declared(self, variables: Iterable[Var]) -> str:
        return ", ".join(f"{self.name(var)}: {var.kind.value}" for var in variables)

    def function(self, function: Function) -> Iterator[str]:
        params, results = self.declared(function.params), self.declared(function.results)
        yield f"def {function.name}({params}) -> ({results}):"
        yield from self.body(function.body)

    def body(self, body: Body, indent: str = "  ") -> Iterator[str]:
        for statement in body:
            yield indent + self._line(statement)
            for number, inner in enumerate(bodies(statement)):
                if number and inner:
                    yield indent + "else:"
                yield from self.body(inner, indent + "  ")

    def _line(self, statement: Statement) -> str:
        name, names = self.name, self.names
        match statement:
            case Let(target, "copy", args):
                return f"{name(target)} = {names(args)}"
            case Let(target, op, args):
                return f"{name(target)} = {op} {names(args)}"
            case Check(failed, stop):
                return f"stop {stop.name.lower()} if {name(failed)}"
            case Load(target, region, address, element):
                return f"{name(target)} = load.{element} {_region(region)}[{name(address)}]"
            case Store(region, address, value, element):
                return f"store.{element} {_region(region)}[{name(address)}] = {name(value)}"
            case Access(targets, op, space, args):
                return f"{names(targets) or '_'} = {op} @{space}({names(args)})"
            case Call(targets, function, args):
                return f"{names(targets) or '_'} = call {function}({names(args)})"
            case Spread(done, proof, strip, args):
                return f"{name(done)} = spread {strip} if {proof}({names(args)})"
            case Emit(buffer, values):
                return f"emit {name(buffer.start)}/{buffer.columns}({names(values)})"
            case If(test):
                return f"if {name(test)}:"
            case Block(label):
                return f"block {name(label)}:"
            case Leave(label):
                return f"leave {name(label)}"
            case Loop():
                return "loop:"
            case For(index, count):
                return f"for {name(index)} below {name(count)}:"
            case Lanes(index, count, cap, width, folds, _, border):
                folded = "".join(f", {name(f.total)} {f.op}= {name(f.partial)}" for f in folds)
                limits = f"cap {name(cap)}" + (f" border {name(border)}" if border else "")
                return f"lanes {name(index)} below {name(count)} by {width} {limits}{folded}:"
            case InOrder(shared):
                return f"in order, sharing ({names(shared)}):"


def _region(region: Region) -> str:
    return region.part if region.space == RUNTIME else f"@{region.space}.{region.part}"


def show(body: Body) -> str:
    return "\n".join(Printer().body(body, ""))
