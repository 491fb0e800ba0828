"""Where in the script's state a value was found."""

from collections.abc import Hashable
from dataclasses import dataclass

from runner.ir.plan import Path, Step
from runner.marshal.paths import spell


@dataclass(frozen=True)
class Origin:
    key: Hashable
    """Identifies the place in every attempt at lowering."""
    name: str
    """What messages call the value."""
    is_item: bool = False
    """Whether the value lies in a container or a record, and not in a variable."""
    method: str | None = None
    """The name of the bound method through which the value was reached, if there is one."""


def origin_at(path: Path) -> Origin:
    is_owner = path[-1] == Step("attribute", "__self__")
    return Origin(path, spell(path), method=spell(path[:-1]) if is_owner else None)
