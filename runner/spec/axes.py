"""The values of one swept key: from a list, from a range, or from the text of a flag."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from runner.spec.complaints import hint

MOST_POINTS = 100_000
Swept = bool | int | float | str

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\.\.(?!\.)({_NUMBER})(?::(?:({_NUMBER})|(lin|log)(\d{{1,9}})))?")
_MEANT_AS_RANGE = re.compile(r"[-+]?\.?\d[\d.eE+-]*\.\.(?!/)|[^(]*\([^)]*\Z|range\(")
_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]*?))\s*(,|\Z)""")
_FORMS = "0..9, 0..1:0.25 (a step), 0..1:lin5 or 1e-4..1e-1:log4 (a count)"
_LOG_DIGITS = 12


class AxisRange(BaseModel):
    """Evenly spaced numbers, with both ends."""

    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    first: Annotated[int | float, Field(alias="from")]
    last: Annotated[int | float, Field(alias="to")]
    step: int | float | None = None
    """By default 1."""
    count: Annotated[int, Field(ge=2, le=MOST_POINTS)] | None = None
    """How many values there are, in place of a step."""
    log: bool = False
    """Whether the ratios between the `count` values are equal, and not the differences."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.count and self.step is not None:
            raise ValueError("a range has a step or a count, and not both")
        if self.log and not self.count:
            raise ValueError("log spacing needs a count")
        if self.log and min(self.first, self.last) <= 0:
            raise ValueError("log spacing needs ends above 0")
        has_whole_ends = type(self.first) is type(self.last) is int
        if not (self.count or has_whole_ends) and self.step is None:
            raise ValueError("a range of floats needs a step or a count")
        return self

    def values(self) -> list[Swept]:
        """Worked out in decimal, so that 0.3 is the same float in every grid that holds it."""
        first, last = Fraction(repr(self.first)), Fraction(repr(self.last))
        exact: Sequence[Fraction | int]
        if self.count is None:
            exact = self._stepped(first, last)
        elif self.log:
            low, high = math.log10(self.first), math.log10(self.last)
            powers = (low + (high - low) * n / (self.count - 1) for n in range(1, self.count - 1))
            exact = [first, *(Fraction(f"{10**power:.{_LOG_DIGITS}g}") for power in powers), last]
        else:
            exact = [first + (last - first) * n / (self.count - 1) for n in range(self.count)]
        has_floats = float in map(type, (self.first, self.last, self.step))
        if has_floats or any(value.denominator > 1 for value in exact):
            return [float(value) for value in exact]
        return [int(value) for value in exact]

    def _stepped(self, first: Fraction, last: Fraction) -> Sequence[Fraction | int]:
        step = Fraction(repr(1 if self.step is None else self.step))
        if not step or (last - first) / step < 0:
            raise ValueError(
                f"steps of {float(step):g} do not lead from {self.first} to {self.last}"
            )
        if (count := (last - first) // step + 1) > MOST_POINTS:
            raise ValueError(f"{count:,} values are more than the limit of {MOST_POINTS:,}")
        if first.denominator == step.denominator == 1:
            return range(int(first), int(first + step * count), int(step))
        return [first + step * n for n in range(count)]


def axis_of(values: object) -> list[Swept]:
    """From a spec's list or table. Raises ValueError."""
    if isinstance(values, dict):
        return _range_of(values)
    if not isinstance(values, list) or not values:
        raise ValueError(
            "should be a list of one value or more, or a range such as { from = 0, to = 9 }"
        )
    kinds = {type(value) for value in values}
    if not (kinds <= {int, float} or kinds in ({str}, {bool})):
        raise ValueError("should hold only numbers, only strings or only booleans")
    return values


def _range_of(table: dict[str, object]) -> list[Swept]:
    keys = [field.alias or name for name, field in AxisRange.model_fields.items()]
    if unknown := [key for key in table if key not in keys]:
        raise ValueError(f"a range has no key {unknown[0]!r}{hint(unknown[0], keys)}")
    try:
        return AxisRange.model_validate(table).values()
    except ValidationError as error:
        first = error.errors()[-1]
        if first["type"] == "value_error":
            raise first["ctx"]["error"] from None
        cause = "is required" if first["type"] == "missing" else first["msg"]
        raise ValueError(f"`{first['loc'][0]}` {cause.removeprefix('Input ')}") from None


def axis_of_text(text: str, *, typed: bool) -> list[Swept]:
    """From values and ranges between commas. Unless `typed`, each value stays as it was written."""
    values: list[Swept] = []
    for item in _ITEM.finditer(text):
        if (bare := item[3]) is None:
            values.append(item[1] or item[2] or "")
        elif not bare:
            raise ValueError('a value is missing; write "" for an empty text')
        elif found := _RANGE.fullmatch(bare):
            numbers = _range_of(_table_of(found))
            values += numbers if typed else map(str, numbers)
        elif _MEANT_AS_RANGE.match(bare):
            raise ValueError(f"{bare!r} is none of {_FORMS}; put it in quotes if it is text")
        else:
            values.append(_typed(bare) if typed else bare)
        if not item[4]:
            break
    if twice := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{as_word(twice[0])} is there twice; to repeat a point, sweep a seed")
    return values


def _table_of(found: re.Match[str]) -> dict[str, object]:
    texts = {"from": found[1], "to": found[2], "step": found[3], "count": found[5]}
    numbers = {key: number_of(text) for key, text in texts.items() if text}
    if None in numbers.values():
        raise ValueError(f"{found[0]!r} has a number with a leading zero, or one that is too large")
    return {**numbers, "log": found[4] == "log"}


def _typed(text: str) -> Swept:
    if text in ("true", "false"):
        return text == "true"
    number = number_of(re.sub(r"(?<=\d)_(?=\d{3})", "", text))
    return text if number is None else number


def number_of(text: str) -> int | float | None:
    """None for any other text, and for one such as 007, which a number would not stand for."""
    if re.fullmatch(r"[-+]?(?:nan|inf)", text):
        return float(text)
    if re.fullmatch(rf"(?![-+]?0\d)(?:{_NUMBER}|[-+]?\d+\.)", text, re.ASCII):
        with suppress(ValueError):
            return int(text)
        return number if math.isfinite(number := float(text)) else None
    return None


def as_word(value: Swept) -> str:
    """As a command line or a file's name has it."""
    return str(value).lower() if isinstance(value, bool) else str(value)
