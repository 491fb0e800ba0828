"""The runtime's routines by name, as the library sees them: they take and give Python values."""

from collections.abc import Callable
from typing import Any

from runner.managed.runtime import (
    arithmetic,
    attributes,
    byte_methods,
    callouts,
    calls,
    comparing,
    complexes,
    copying,
    decimals,
    dicts,
    entries,
    exact_decimals,
    formatting,
    hashing,
    instances,
    iteration,
    json_text,
    layout,
    operators,
    records,
    reflection,
    relations,
    rings,
    scanning,
    sequences,
    sets,
    sorting,
    string_methods,
    subscripts,
    totals,
    twister,
)

_MODULES = (
    *(arithmetic, attributes, callouts, calls, comparing, copying, dicts, entries, formatting),
    *(iteration, layout, operators, sequences, sets, sorting, string_methods, subscripts, twister),
    *(byte_methods, hashing, instances, reflection, json_text, records, scanning),
    *(complexes, decimals, exact_decimals, relations, rings, totals),
)
_NAMES = {
    name: value for module in _MODULES for name, value in vars(module).items() if name[0] != "_"
}


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in _NAMES:
        raise AttributeError(f"the runtime has no routine named {name}")
    return _NAMES[name]  # type: ignore[no-any-return]
