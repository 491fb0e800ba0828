"""A function's variables on 3.13, where `f_locals` reads and writes the frame itself."""

from collections.abc import Collection
from types import FrameType


def read_locals(frame: FrameType, names: Collection[str]) -> dict[str, object]:
    variables = frame.f_locals
    return {name: variables[name] for name in names if name in variables}


def write_locals(frame: FrameType, values: dict[str, object]) -> None:
    frame.f_locals.update(values)


def own_locals(frame: FrameType, names: Collection[str]) -> None:
    """Every variable owns its reference already."""
