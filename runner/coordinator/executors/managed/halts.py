"""Says why managed code has given up on a round."""

import ctypes

from runner.coordinator.executors.managed.programs import construct_reason
from runner.managed.leg import Leg
from runner.managed.runtime.state import MOST_CLASSES
from runner.managed.runtime.vocabulary import Halt
from runner.managed.storage import ManagedProgram
from runner.reasons import Reason, Why

_PLAIN = {
    Halt.RAISED: Why.RAISES,
    Halt.UNBOUND: Why.RAISES,
    Halt.ARGUMENTS: Why.RAISES,
    Halt.DEPTH: Why.NEAR_LIMIT,
    Halt.IDENTITY: Why.IDENTITY,
    Halt.CHANGED: Why.ITERATOR_STATE,
    Halt.ENTANGLED: Why.ENTANGLED,
}


def reason_for(leg: Leg, program: ManagedProgram) -> Reason | None:
    """Call it before the leg is unloaded."""
    state = leg.state
    halt, line = Halt(state.halt), state.line or None
    if halt in _PLAIN:
        return _PLAIN[halt](line=line)
    match halt:
        case Halt.CONSTRUCT:
            return construct_reason(program.constructs[state.detail])
        case Halt.MEMORY:
            return Why.NO_ROOM("memory")
        case Halt.ATTRIBUTE:
            return Why.OPERANDS(
                f"`.{program.names[state.detail].split()[0]}`", _culprit(leg), line=line
            )
        case Halt.OPERANDS | Halt.OPAQUE | Halt.UNCOMPILED:
            return Why.OPERANDS("this use", _culprit(leg), line=line)
        case Halt.UNCLAIMED:
            return Why.SHARES_STATE(_culprit(leg))
        case Halt.FRAGILE:
            return Why.WATCHED_OBJECT(_culprit(leg))
        case Halt.UNEXPORTABLE:
            return Why.CANNOT_RETURN(_culprit(leg))
    return None


def _culprit(leg: Leg) -> str:
    number = leg.state.culprit
    if number < MOST_CLASSES:
        name = leg.binding.real_classes.get(number, object).__name__
        return "an iterator" if name == "Unknown" else f"a `{name}`"
    culprit = ctypes.cast(number, ctypes.py_object).value
    is_named = isinstance(culprit, type) or type(culprit).__name__.endswith(("function", "method"))
    return f"`{culprit.__qualname__}`" if is_named else f"a `{type(culprit).__name__}`"
