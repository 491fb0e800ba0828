"""Finds the separator and the header of a delimited file, from its first lines."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from runner.errors import RunnerError
from runner.spec.model import Input

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")


class Layout(NamedTuple):
    separator: str
    header: list[str]
    header_line: int
    body_start: int
    """Where in the text the rows below the header begin."""


class _Row(NamedTuple):
    cells: list[str]
    line: int
    end: int


def find_layout(text: str, source: Input) -> Layout:
    samples = {
        separator: _sample(text, separator, source.header_line or 1)
        for separator in source.separator or _SEPARATORS
    }
    separator = _best_separator(samples, usual="\t" if source.format == ".tsv" else ",")
    rows = samples[separator]
    if not rows:
        raise RunnerError("it has no header")
    header = rows[0] if source.header_line else _header(rows)
    return Layout(separator, header.cells, header.line, header.end)


def _sample(text: str, separator: str, first_line: int) -> list[_Row]:
    """The first rows that are not blank."""
    lines = list(islice(_LINE.finditer(text), first_line - 1, first_line - 1 + _SAMPLE_ROWS))
    reader = csv.reader((line[0] for line in lines), delimiter=separator)
    rows = []
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                last = reader.line_num - 1
                rows.append(_Row(stripped, first_line + last, lines[last].end()))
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


def _header(rows: list[_Row]) -> _Row:
    """The first row that fills more than half of the columns in use, or reaches the last."""
    used = {place for row in rows for place, cell in enumerate(row.cells) if cell}
    used &= set(range(_usual_width(rows)[0]))

    def is_title(row: _Row) -> bool:
        filled = [place for place, cell in enumerate(row.cells) if cell]
        return 2 * len(filled) <= len(used) and max(used) not in filled

    header = next((row for row in rows if not is_title(row)), rows[0])
    if number := next(filter(_NUMBER.fullmatch, header.cells), None):
        raise RunnerError(
            f"line {header.line} should name the columns, but holds the number {number}; "
            "add a header, or set `header_line` to the line that is one"
        )
    return header
