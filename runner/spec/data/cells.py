"""Gives each column of a delimited file its type, and never guesses where two readings differ."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runner.errors import RunnerError
from runner.spec.data.arrays import Column
from runner.spec.data.values import COARSE, float_reads, set_types
from runner.spec.model import ColumnType, InputFile

_BOOL = r"(?i:true|false)"
_CODE = r"0\d+"
_WHOLE = r"[-+]?\d+"
_MINUS = "\u2212"
_SPACES = " '\u00a0\u202f\u2019"
_GROUPING = {".": f"[,{_SPACES}]", ",": f"[.{_SPACES}]"}
_NUMBER = {
    mark: rf"[-+{_MINUS}]?(((\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+)(\{mark}\d*)?|\{mark}\d+)"
    r"([eE][-+]?\d+)?|(?i:nan|inf|infinity))"
    for mark, grouping in _GROUPING.items()
}
# An amount with a currency sign, a percent sign or an accountant's minus: not text, nor a number.
_DECORATION = rf"[-+{_MINUS}()%\p{{Sc}}{_SPACES}]"
_AMOUNT = rf"{_DECORATION}*({_NUMBER['.']}|{_NUMBER[',']}){_DECORATION}*"
_PLACEHOLDER = r"(?i:#?n/?a|null|none|nil|-+|\?|#[a-z/0]+[!?])"


class Cells:
    """A column as text, in which an empty cell is null. Its type is found from the trimmed text."""

    def __init__(
        self, name: str, texts: pa.ChunkedArray, rows: NDArray[np.int64], missing: Sequence[str]
    ) -> None:
        self.name = name
        gaps, trimmed = pa.array(["", *missing]), pc.utf8_trim_whitespace(texts)
        is_gap = pc.is_in(trimmed, gaps)
        self.texts = pc.if_else(is_gap, None, trimmed)
        self.untrimmed = pc.if_else(pc.and_not(is_gap, pc.utf8_is_space(texts)), None, texts)
        self._rows = rows

    def matches(self, pattern: str) -> pa.ChunkedArray:
        return pc.match_substring_regex(self.texts, f"^({pattern})$")

    def count(self, pattern: str) -> int:
        return int(pc.sum(self.matches(pattern), min_count=0).as_py())

    def all_match(self, pattern: str) -> bool:
        return bool(pc.all(self.matches(pattern), min_count=0).as_py())

    @cached_property
    def marks(self) -> list[str]:
        """The decimal marks with which every cell is a number."""
        return [mark for mark, pattern in _NUMBER.items() if self.all_match(pattern)]

    def refuse(self, culprits: pa.ChunkedArray, cause: str) -> NoReturn:
        first = pc.index(culprits, True).as_py()
        text = self.texts[first].as_py() or ""
        raise RunnerError(f"row {self._rows[first]}, column {self.name!r}: {text[:60]!r} {cause}")

    def require(self, pattern: str, cause: str) -> None:
        if not self.all_match(pattern):
            self.refuse(pc.invert(self.matches(pattern)), cause)


def type_columns(columns: list[Cells], source: InputFile, separator: str) -> dict[str, Column]:
    asked = {name: kind for name, kind in source.types.items() if kind not in ("object", "utc")}
    kinds = {cells: asked.get(cells.name) or _kind(cells) for cells in columns}
    numeric = [cells for cells in columns if kinds[cells] not in ("text", "bool")]
    evidence = {cells.marks[0] for cells in numeric if len(cells.marks) == 1}
    typed = {}
    for cells, kind in kinds.items():
        if kind == "text":
            typed[cells.name] = cells.untrimmed
        elif kind == "bool":
            cells.require(_BOOL, "is neither true nor false")
            typed[cells.name] = pc.equal(pc.utf8_lower(cells.texts), "true")
        else:
            mark = source.decimal or _decimal_mark(cells, evidence, separator)
            typed[cells.name] = _numbers(cells, mark, source.types.get(cells.name))
    return typed


def _kind(cells: Cells) -> ColumnType | None:
    """None is for numbers of either type. A column that is mostly numbers is taken for them."""
    filled = len(cells.texts) - cells.texts.null_count
    if cells.count(_CODE):
        return "text"
    if cells.marks:
        return None
    if cells.all_match(_BOOL):
        return "bool"
    amounts = cells.count(_AMOUNT)
    return None if amounts and 2 * amounts >= filled - cells.count(_PLACEHOLDER) else "text"


def _decimal_mark(cells: Cells, evidence: set[str], separator: str) -> str:
    """`evidence` holds the marks of the file's columns that can be read in one way only."""
    if len(cells.marks) < 2:
        return max(_NUMBER, key=lambda mark: cells.count(_NUMBER[mark]))
    # Each cell is now like 12, 1.234 or 1,234. A mark means thousands only on two clues.
    present = {mark for mark in _NUMBER if cells.count(f".*[{mark}].*")}
    usual = "," if separator == ";" else "."
    if len(evidence) == 1 and (evidence == {usual} or present <= evidence):
        return next(iter(evidence))
    if present and not (present == {usual} == {"."} and evidence != {","}):
        cause = 'may be thousands or a fraction; set `decimal` to "." or ","'
        cells.refuse(cells.matches(".*[.,].*"), cause)
    return "."


def _numbers(cells: Cells, mark: str, kind: ColumnType | None) -> Column:
    as_text = set_types(cells.name, "text")
    if mark not in cells.marks:
        cells.require(
            _NUMBER[mark],
            f'is not a number with the decimal mark "{mark}"; mend it, list it in `missing` if it '
            f"stands for an empty cell, or {as_text}",
        )
    plain = pc.replace_substring_regex(cells.texts, rf"^\+|{_GROUPING[mark]}", "")
    plain = pc.replace_substring(pc.replace_substring(plain, _MINUS, "-"), mark, ".")
    whole = pc.match_substring_regex(plain, f"^{_WHOLE}$")
    if kind == "int" and not pc.all(whole.fill_null(False), min_count=0).as_py():
        cells.refuse(pc.invert(whole.fill_null(False)), "is not a whole number")
    if kind == "object":
        return [None if text is None else _exact(text) for text in plain.to_pylist()]
    if kind == "float":
        return plain.cast(pa.float64())
    advice = f'{as_text}, or to "object" for exact numbers, or to "float" for the nearest floats'
    if not pc.all(whole, min_count=0).as_py():
        floats = plain.cast(pa.float64())
        sizes = pc.abs(floats)
        doubtful = pc.or_(pc.equal(sizes, 0), pc.greater_equal(sizes, COARSE))
        for text in pc.unique(plain.filter(doubtful)).to_pylist():
            if not float_reads(text):
                cells.refuse(pc.equal(plain, text), f"would change as a float; {advice}")
        return floats
    try:
        return plain.cast(pa.int64())
    except pa.ArrowInvalid:
        sizes = pc.abs(plain.cast(pa.float64()))
        cells.refuse(pc.equal(sizes, pc.max(sizes)), f"needs over 64 bits; {advice}")


def _exact(text: str) -> int | float | Decimal:
    """An int, or a float that prints as the text does, or else a Decimal."""
    if text.lstrip("-").isdigit():
        return int(text)
    nearest, written = float(text), Decimal(text)
    return nearest if written.is_nan() or written == Decimal(repr(nearest)) else written
