"""Reading and writing the variables of the user's frame while it waits at the head of a loop."""

import sys
from collections.abc import Collection, Iterable, Mapping
from types import FrameType
from typing import Protocol

from runner.cpython.references import other_holders

if sys.version_info >= (3, 14):
    from runner.cpython.locals_3_14 import own_locals, read_locals, write_locals
elif sys.version_info >= (3, 13):
    from runner.cpython.locals_3_13 import own_locals, read_locals, write_locals
else:
    from runner.cpython.locals_3_11 import own_locals, read_locals, write_locals

__all__ = ["read", "read_locals", "unshared", "write"]
_FRAME_AND_COPY = 2


class HasLocals(Protocol):
    @property
    def local_names(self) -> Collection[str]: ...


def read(frame: FrameType, loop: HasLocals, names: Iterable[str]) -> dict[str, object]:
    """The values that the loop would find under these names. Unbound names are absent."""
    wanted = list(names)
    local = [name for name in wanted if name in loop.local_names]
    values = read_locals(frame, local) if local else {}
    for name in wanted:
        if name in loop.local_names:
            continue
        if name in frame.f_globals:
            values[name] = frame.f_globals[name]
        elif name in frame.f_builtins:
            values[name] = frame.f_builtins[name]
    return values


def write(frame: FrameType, loop: HasLocals, values: Mapping[str, object]) -> None:
    """Assign as the loop's own statements would, and touch no other variable."""
    local = {}
    for name, value in values.items():
        if name in loop.local_names:
            local[name] = value
        else:
            frame.f_globals[name] = value
    if local:
        write_locals(frame, local)


def unshared(frame: FrameType, copy: Mapping[str, object], names: Collection[str]) -> set[int]:
    """The ids of what these plain locals hold, where nothing else does but `copy`, from `read`."""
    own_locals(frame, names)
    values = [copy[name] for name in names]
    counted = zip(values, other_holders(values), strict=True)
    return {id(value) for value, holders in counted if holders == _FRAME_AND_COPY}
