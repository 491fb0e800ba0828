"""Reads and writes JSON, without the keys and digits that Python's module drops in silence."""

import datetime
import json
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import cast

import numpy as np

from runner.errors import RunnerError
from runner.spec.data.values import FRAME_IN_A_CELL, brief, float_reads, is_frame


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields = {sys.intern(key): value for key, value in pairs}  # Lines share their keys' memory.
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise RunnerError(f"an object has the key {brief(key)} twice in JSON; rename one")
    return fields


def _fraction(text: str) -> float | Decimal:
    try:
        return float(text) if float_reads(text) else Decimal(text)
    except InvalidOperation:
        raise RunnerError(f"the number {brief(text)} is out of range") from None


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_fraction)


def read_json(text: str) -> object:
    return _DECODER.decode(text)


def read_json_lines(text: str) -> list[object]:
    """Some programs save one array, over several lines, under this format's ending."""
    values = []
    for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), start=1):
        try:
            if line.strip():
                values.append(read_json(line))
        except json.JSONDecodeError as error:
            if not values and line.lstrip().startswith("["):
                with suppress(json.JSONDecodeError):
                    return cast(list[object], read_json(text))
            raise RunnerError(f"line {number}, {fault_in(error)}") from None
        except RunnerError as error:
            raise RunnerError(f"line {number}: {error}") from None
    return values


def fault_in(error: json.JSONDecodeError) -> str:
    """With the text that stands there, which shows a comment or a stray comma for what it is."""
    rest = error.doc[error.pos : error.pos + 20].partition("\n")[0]
    return f"column {error.colno}: {error.msg} ({f'at {rest!r}' if rest else 'at the end'})"


def json_of(
    value: object, indent: int | None = None, of_frame: Callable[[object], object] | None = None
) -> str:
    """Of a plain value. Raises TypeError for one that has no form in JSON."""
    other = partial(_other, of_frame)
    return json.dumps(value, indent=indent, ensure_ascii=False, default=other)


def _other(of_frame: Callable[[object], object] | None, value: object) -> object:
    if is_frame(value):
        if of_frame is None:
            raise RunnerError(FRAME_IN_A_CELL)
        return of_frame(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, np.datetime64):
        return str(value)
    raise TypeError(f"JSON has no form for a {type(value).__name__}")


def has_other_keys(value: object) -> bool:
    """Whether a plain value has a key that is no string. Two that JSON spells alike are refused."""
    if isinstance(value, dict):
        other = not all(isinstance(key, str) for key in value)
        if other:
            read_json(json_of(dict.fromkeys(value)))
        return has_other_keys(list(value.values())) or other
    if isinstance(value, list):
        return sum(has_other_keys(item) for item in value if isinstance(item, list | dict)) > 0
    return False
