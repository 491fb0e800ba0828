"""Finds a script's results in what it has printed."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from runner.spec.axes import Swept, as_word, number_of

LAST_LINE = "output"
_TAIL_BYTES = 1 << 16
_LONGEST_LINE = 2000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_WORD = r"[^\W\d][\w./@^%()-]{0,40}"
_PAIR = re.compile(
    rf"\s*(?:({_WORD})=|({_WORD}(?: {_WORD}){{0,3}}) *(?::| =) )\s*([^\s,;]+)\s*(?:[,;|]\s|\s|\Z)"
)
_EXACT_INTS = 2**53


def results_in(stdout: bytes) -> dict[str, str]:
    """From lines of `name=value` or `name: value`, and JSON objects. The last of a name counts."""
    text = _COLOUR.sub("", stdout[-_TAIL_BYTES:].decode(errors="replace")).rstrip()
    if len(stdout) > _TAIL_BYTES:
        text = text.partition("\n")[2]
    start = text.rfind("\n{") + 1
    if last := _of_json(text[start:]):  # It may be indented over many lines.
        text = text[:start]
    lines = [line for line in text.splitlines() if line.strip()]
    results: dict[str, str] = {}
    found: dict[str, str] = {}
    for line in lines:
        results |= (found := _of_json(line) or _pairs(line))
    if lines and not (last or found):
        results[LAST_LINE] = lines[-1].strip()
    return results | last


def _of_json(text: str) -> dict[str, str]:
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            items = json.loads(text).items()
            return {
                _valid(name): _valid(_cell(value)) for name, value in items if value is not None
            }
    return {}


def _cell(value: object) -> str:
    return as_word(value) if isinstance(value, Swept) else json.dumps(value, ensure_ascii=False)


def _valid(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no table holds."""
    return text.encode(errors="replace").decode()


def _pairs(line: str) -> dict[str, str]:
    """Only a line that holds nothing else counts, since prose has colons too."""
    pairs, end = {}, 0
    while len(line) < _LONGEST_LINE and (pair := _PAIR.match(line, end)):
        pairs[pair[1] or pair[2]], end = pair[3], pair.end()
    return pairs if end == len(line) else {}


def typed_cells(texts: Sequence[str | None]) -> Sequence[Swept | None]:
    """Numbers or booleans if all the texts are, and otherwise the texts. None is a gap."""
    distinct = {text for text in texts if text is not None}
    if distinct <= {"true", "false", "True", "False"}:
        return [None if text is None else text.lower() == "true" for text in texts]
    numbers = {text: number_of(text) for text in distinct}
    if any(n is None or (type(n) is int and abs(n) > _EXACT_INTS) for n in numbers.values()):
        return texts
    return [None if text is None else numbers[text] for text in texts]
