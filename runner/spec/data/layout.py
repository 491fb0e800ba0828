"""Finds the separator and the header of a delimited file, from its first lines."""

import csv
import re
from collections import Counter
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.spec.data.quoting import lift_quoted, stray_quote, tabs_use_quoting
from runner.spec.model import SEPARATORS, InputFile

_SAMPLE_ROWS = 200
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_VALUE = re.compile(r"\W*\d[\W\dETZ]*|[-+]?(nan|inf)|true|false", re.IGNORECASE)


class TextLayout(NamedTuple):
    separator: str
    quoting: bool
    header: list[str]
    """In a file with no header, an empty name for each column."""
    header_line: int
    """In a file with no header, 0."""
    body_start: int
    """Where in the text the rows below the header begin."""


class _Row(NamedTuple):
    cells: list[str]
    line: int
    start: int
    end: int


def find_layout(text: str, source: InputFile) -> TextLayout:
    quoting = source.quoting is not False
    samples = {
        separator: _sample(text, separator, quoting, source)
        for separator in source.separator or SEPARATORS
    }
    separator = _best_separator(samples, usual="\t" if source.format == ".tsv" else ",")
    rows = samples[separator]
    if rows and separator == "\t" and source.quoting is None:
        quoting = tabs_use_quoting(text, _first_row(rows, source).start, source)
        rows = _sample(text, separator, quoting, source)
    if not rows:
        raise RunnerError("it has no rows" if source.header is False else "it has no header")
    first = _first_row(rows, source)
    if quoting:
        # The sample's reader lets a stray quote pass, and with it the rows that it swallows.
        line = len(_LINE.findall(text, 0, first.start)) + 1
        bare, _ = lift_quoted(text[first.start : first.end], separator, line, source.trim)
        if len(_LINE.findall(bare)) > 1:
            raise stray_quote(line)
    if source.header is False:
        return TextLayout(separator, quoting, [""] * len(first.cells), 0, 0)
    if source.header is None and source.header_line is None:
        _doubt_header(first, [row for row in rows if row.line > first.line], source)
    return TextLayout(separator, quoting, first.cells, first.line, first.end)


def _sample(text: str, separator: str, quoting: bool, source: InputFile) -> list[_Row]:
    """The first rows that are not blank."""
    first_line = source.header_line or 1
    lines = list(islice(_LINE.finditer(text), first_line - 1, first_line - 1 + _SAMPLE_ROWS))
    reader = csv.reader(
        (line[0] for line in lines),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=source.trim and separator != " ",
    )
    rows, first = [], 0
    try:
        for cells in reader:
            last = reader.line_num - 1
            if any(stripped := [cell.strip() for cell in cells]):
                kept = stripped if source.trim else cells
                rows.append(_Row(kept, first_line + last, lines[first].start(), lines[last].end()))
            first = last + 1
    except csv.Error:
        pass  # A cell is too long for this reader. The rows before it are sample enough.
    return rows


def _best_separator(samples: dict[str, list[_Row]], usual: str) -> str:
    """The one that splits most rows into the same number of cells."""
    if len(samples) == 1:
        return next(iter(samples))
    scores = {}
    for separator, rows in samples.items():
        width, count = _usual_width(rows)
        scores[separator] = count if width > 1 else 0
    best = [separator for separator, score in scores.items() if score == max(scores.values())]
    if not scores[best[0]]:
        return usual
    if len(best) > 1:
        raise RunnerError(f"cells may be split at {best[0]!r} or at {best[1]!r}; set `separator`")
    return best[0]


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The commonest number of cells, the greater on a tie, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def _first_row(rows: list[_Row], source: InputFile) -> _Row:
    """The first row that fills more than half of the columns in use, or reaches the last."""
    if source.header_line or source.header is False:
        return rows[0]
    used = {place for row in rows for place, cell in enumerate(row.cells) if cell}
    used &= set(range(_usual_width(rows)[0]))

    def is_title(row: _Row) -> bool:
        filled = [place for place, cell in enumerate(row.cells) if cell]
        return 2 * len(filled) <= len(used) and max(used) not in filled

    return next((row for row in rows if not is_title(row)), rows[0])


def _doubt_header(header: _Row, below: list[_Row], source: InputFile) -> None:
    if number := next(filter(_NUMBER.fullmatch, header.cells), None):
        raise RunnerError(
            f"line {header.line} should name the columns, but holds the number {number}; set "
            "`header` to false if the file has no header, or `header_line` to the line that is one"
        )
    # Names that the spec gives are looked for in the header, which proves it to be one.
    if below and not (source.columns or source.types or _stands_out(header, below)):
        say(
            f"{source.path}: line {header.line} is taken for the names of the columns, but looks "
            "like the rows below it; set `header` to false if it is data, or to true if it is not"
            + (", or `separator` if the file has one column" if header.line > 1 else "")
        )


def _stands_out(header: _Row, below: list[_Row]) -> bool:
    """Whether a name is more like a word than most of its column, or only names lack capitals."""
    columns = [
        (name, cells)
        for place, name in enumerate(header.cells)
        if name and (cells := [cell for row in below for cell in row.cells[place:][:1] if cell])
    ]
    return any(_rank(name) > median_low(map(_rank, cells)) for name, cells in columns) or all(
        name.islower() and all(cell[0].isupper() for cell in cells) for name, cells in columns
    )


def _rank(cell: str) -> int:
    """0 for a number, a date or a boolean, 1 for other text with digits, and 2 for words."""
    return 0 if _VALUE.fullmatch(cell) else 1 if any(map(str.isdigit, cell)) else 2
