"""Where the loop's variables live while its parts run, and which helpers can read them."""

import dis
import gc
from collections.abc import Collection, Iterable, Mapping
from types import CellType, CodeType, FunctionType
from typing import Any, Protocol

from runner.python_batches.obstacles import CutRefused
from runner.python_batches.roots import MISSING
from runner.reasons import Why
from runner.source import is_part_of_round


class LoopFrame(Protocol):
    """The user's frame, while it waits at the head of the loop."""

    @property
    def code(self) -> CodeType: ...

    @property
    def globals(self) -> dict[str, Any]: ...

    def read(self, names: Iterable[str]) -> dict[str, object]:
        """The values that the loop would find, `MADE` among them. Unbound names are absent."""

    def write(self, values: Mapping[str, object]) -> None: ...


class LoopVariables:
    """Globals stay in their module. Each local has a cell, which is the frame's own if shared."""

    def __init__(self, module: dict[str, Any], cells: dict[str, CellType]) -> None:
        self.module = module
        self.cells = cells

    def get(self, name: str) -> object:
        if name not in self.cells:
            return self.module.get(name, MISSING)
        return _contents(self.cells[name])

    def set(self, name: str, value: object) -> None:
        if name in self.cells:
            if value is MISSING:
                del self.cells[name].cell_contents
            else:
                self.cells[name].cell_contents = value
        elif value is MISSING:
            self.module.pop(name, None)
        else:
            self.module[name] = value

    def take(self, name: str) -> object:
        """Unbind the variable, and give the value that it had."""
        if name not in self.cells:
            return self.module.pop(name, MISSING)
        value = _contents(self.cells[name])
        del self.cells[name].cell_contents
        return value

    def function(self, code: CodeType) -> FunctionType:
        closure = tuple(self.cells[name] for name in code.co_freevars)
        return FunctionType(code, self.module, None, None, closure)


def _contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def helpers_of(module: dict[str, Any]) -> list[FunctionType]:
    """The module's living functions, but for those that cuts have made."""
    holders = gc.get_referrers(module, module.get("__builtins__", module))
    if not any(found is module for found in holders):  # Then its functions may be hidden too.
        raise CutRefused(Why.FROZEN())
    functions = (found for found in holders if type(found) is FunctionType)
    return [f for f in functions if f.__globals__ is module and not is_part_of_round(f.__code__)]


def cells_of(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def shared_cell(name: str, frame: LoopFrame, helpers: list[FunctionType]) -> CellType | None:
    """The frame's cell, if a helper has it. No interface gives it, so a write finds it out."""
    if name not in frame.code.co_cellvars + frame.code.co_freevars:
        return None
    value = frame.read([name]).get(name, MISSING)
    cells = [cell for f in helpers if (cell := cells_of(f).get(name)) and _contents(cell) is value]
    if not cells:
        return None
    if value is MISSING:
        raise CutRefused(Why.SHARED_VARIABLE(name))
    frame.write({name: (marker := object())})
    found = next((cell for cell in cells if _contents(cell) is marker), None)
    frame.write({name: value})
    return found


def names_loaded(code: CodeType, operations: Collection[str], among: set[str]) -> set[str]:
    names = set()
    if not among.isdisjoint(code.co_names + code.co_freevars):
        names = {i.argval for i in dis.get_instructions(code) if i.opname in operations} & among
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return names.union(*(names_loaded(part, operations, among) for part in inner))


def names_looked_up(code: CodeType) -> set[str]:
    """The texts that it may take for names of globals, as in `"best" in globals()`."""
    names: set[str] = set()
    if not {"globals", "__main__", "modules"}.isdisjoint(code.co_names):
        names = {constant for constant in code.co_consts if isinstance(constant, str)}
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return names.union(*map(names_looked_up, inner))
