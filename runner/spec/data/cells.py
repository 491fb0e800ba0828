"""Gives each column of a delimited file its type, and never guesses where two readings differ."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runner.errors import RunnerError
from runner.spec.data.arrays import Column
from runner.spec.data.values import COARSE, float_reads, set_types
from runner.spec.model import ColumnType, InputFile

_BOOL = r"(?i:true|false)"
_KINDS = {"int64": "int", "double": "float", "bool": "bool", "string": "text"}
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
        self,
        name: str,
        texts: pa.ChunkedArray,
        rows: NDArray[np.int64],
        missing: Sequence[str],
        unit: str = "row",
    ) -> None:
        self.name = name
        gaps, trimmed = pa.array(["", *missing]), pc.utf8_trim_whitespace(texts)
        is_gap = pc.is_in(trimmed, gaps)
        self.texts = pc.if_else(is_gap, None, trimmed)
        self.untrimmed = pc.if_else(pc.and_not(is_gap, pc.utf8_is_space(texts)), None, texts)
        self._rows, self._unit = rows, unit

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
        raise RunnerError(
            f"{self._unit} {self._rows[first]}, column {self.name!r}: {text[:60]!r} {cause}"
        )

    def require(self, pattern: str, cause: str) -> None:
        if not self.all_match(pattern):
            self.refuse(pc.invert(self.matches(pattern)), cause)


def type_columns(
    columns: list[Cells], source: InputFile, separator: str, *, may_have_gaps: bool = False
) -> dict[str, Column]:
    asked = {name: kind for name, kind in source.types.items() if kind not in ("object", "utc")}
    kinds = {cells: asked.get(cells.name) or _kind(cells) for cells in columns}
    numeric = [cells for cells in columns if kinds[cells] not in ("text", "bool")]
    evidence = {cells.marks[0] for cells in numeric if len(cells.marks) == 1}
    typed = {}
    for cells, kind in kinds.items():
        if kind == "text":
            typed[cells.name] = cells.untrimmed
        elif kind == "bool":
            typed[cells.name] = _booleans(cells)
        else:
            mark = source.decimal or _decimal_mark(cells, evidence, separator)
            typed[cells.name] = _numbers(
                cells, mark, source.types.get(cells.name), may_have_gaps=may_have_gaps
            )
    return typed


class ColumnRules:
    """The types that a stream's first rows have shown, which all its other rows are held to."""

    def __init__(self, columns: list[Cells], source: InputFile, separator: str) -> None:
        self._source, self._separator = source, separator
        self.kinds: dict[str, Any] = {}
        found = type_columns(columns, source, separator, may_have_gaps=True)
        for cells, typed in zip(columns, found.values(), strict=True):
            is_empty = cells.texts.null_count == len(cells.texts) and cells.name not in source.types
            kind = "object" if isinstance(typed, list) else _KINDS[str(typed.type)]  # type: ignore[union-attr]
            self.kinds[cells.name] = "text" if is_empty else kind
        numeric = [cells for cells in columns if self.kinds[cells.name] not in ("text", "bool")]
        self._evidence = {cells.marks[0] for cells in numeric if len(cells.marks) == 1}
        self._marks = {
            cells.name: source.decimal or _decimal_mark(cells, self._evidence, separator)
            for cells in numeric
            if source.decimal or self.kinds[cells.name] == "float" or cells.count(".*[.,].*")
        }
        marks = {mark for name, mark in self._marks.items() if self.kinds[name] == "float"} or {"."}
        is_plain = len(marks) == 1 and "object" not in self.kinds.values()
        self.mark = marks.pop() if is_plain else None
        """The decimal mark, if one serves for all the columns and Arrow has types for them."""

    def apply(self, cells: Cells) -> Column:
        kind, asked = self.kinds[cells.name], self._source.types.get(cells.name)
        if kind == "text":
            return cells.untrimmed.fill_null("")
        if kind == "bool":
            return _booleans(cells)
        mark = self._marks.get(cells.name) or _decimal_mark(cells, self._evidence, self._separator)
        if kind == "object":
            return _numbers(cells, mark, "object")
        numbers: Any = _numbers(cells, mark, asked, may_have_gaps=True)
        if isinstance(numbers, list):  # Kernels have been promised cells of 64 bits.
            cause = f"needs over 64 bits, unlike the first rows; {set_types(cells.name, 'object')}"
            cells.refuse(cells.matches(r"\D*(\d\D*){19,}"), cause)
        if kind == "int" and numbers.type != pa.int64():
            cause = f"is not whole, as the first rows are; {set_types(cells.name, 'float')}"
            cells.refuse(cells.matches(rf".*([{mark}eE]|(?i:n)).*"), cause)
        return numbers.cast(pa.float64()) if kind == "float" else numbers


def _booleans(cells: Cells) -> Column:
    cells.require(_BOOL, "is neither true nor false")
    return pc.equal(pc.utf8_lower(cells.texts), "true")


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


def _numbers(
    cells: Cells, mark: str, kind: ColumnType | None, *, may_have_gaps: bool = False
) -> Column:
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
    if kind == "int" and not pc.all(fits := whole.fill_null(may_have_gaps), min_count=0).as_py():
        cells.refuse(pc.invert(fits), "is not a whole number")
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
        if kind == "int":
            sizes = pc.abs(plain.cast(pa.float64()))
            cells.refuse(pc.equal(sizes, pc.max(sizes)), f"needs over 64 bits; {advice}")
        return [None if text is None else _exact(text) for text in plain.to_pylist()]


def _exact(text: str) -> int | float | Decimal:
    """An int, or a float that prints as the text does, or else a Decimal."""
    if text.lstrip("-").isdigit():
        return int(Decimal(text))  # `int` limits the digits of a text.
    nearest, written = float(text), Decimal(text)
    return nearest if written.is_nan() or written == Decimal(repr(nearest)) else written
