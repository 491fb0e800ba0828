"""Regular expressions and templates, as the private parser of `re` reads them."""

import re
from typing import Any

from runner.cpython.filters import filtered_unnoticed

_INSIDE: Any = re
_AS_ERRORS = ("error", None, Warning, None, 0)

Node = tuple[Any, Any]
"""An operator, whose `name` tells it, and its operands."""


def parsed(source: str | bytes, flags: int) -> list[Node] | None:
    """None if reading it warns."""
    with filtered_unnoticed(_AS_ERRORS):
        try:
            return _INSIDE._parser.parse(source, flags)  # type: ignore[no-any-return]
        except Warning:
            return None


def width_of(nodes: Any) -> tuple[int, int]:
    """The fewest and the most characters that a parsed sequence can match."""
    return nodes.getwidth()  # type: ignore[no-any-return]


def is_unbounded(count: int) -> bool:
    return bool(count == _INSIDE._parser.MAXREPEAT)


def compiled_aside(source: str) -> re.Pattern[str]:
    """It takes no place in the cache that the script's own patterns share."""
    return _INSIDE._compiler.compile(source)  # type: ignore[no-any-return]


def template_parts(template: str | bytes, pattern: re.Pattern[Any]) -> list[object]:
    """Pieces of text, and the numbers of groups."""
    parts = _INSIDE._parser.parse_template(template, pattern)
    if isinstance(parts, tuple):  # Before 3.12 the groups come apart, each with its place.
        groups, texts = dict(parts[0]), parts[1]
        return [groups.get(at, text) for at, text in enumerate(texts)]
    return list(parts)
