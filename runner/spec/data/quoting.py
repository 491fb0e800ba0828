"""Takes the quotes off a delimited text's cells, and finds out whether a TSV file uses any."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from runner.coordinator.progress import say
from runner.errors import RunnerError
from runner.spec.model import SEPARATORS

MARK = '"'
"""With a number after it, stands for a lifted cell. No cell that is left can begin with it."""
_ADVICE = "set `quoting` to true if quotes enclose cells, or to false if they are text"
_LINE_END = re.compile(r"\r\n?|\n")


class _Quote(NamedTuple):
    start: int
    end: int
    cell: str | None
    """None if the quote that opens it has no fellow at the end of a cell."""


def _quotes(text: str, separator: str, start: int) -> Iterator[_Quote]:
    """Each cell that begins with a quote. One further inside a cell is text."""
    ends = f"{separator}\r\n"
    padding = " \t".replace(separator, "")
    quoted = re.compile(rf'"((?:[^"]++|"")*+)"[{padding}]*(?![^{re.escape(ends)}])')
    end = start
    while (at := text.find('"', end)) >= 0:
        end, first = at + 1, at
        while first > start and text[first - 1] in padding:
            first -= 1
        if first == start or text[first - 1] in ends:
            if found := quoted.match(text, at):
                end = found.end()
            yield _Quote(first, end, found[1].replace('""', '"') if found else None)


def lift_quoted(text: str, separator: str, first_row: int) -> tuple[str, list[str]]:
    """The text with no cell in quotes, and the cells that needed them, each left as a `MARK`.

    Arrow's own handling of quotes drops stray ones, and the LF of a CRLF at the end of a block.
    """
    if '"' not in text:
        return text, []
    needs_quotes = _needs_quotes(separator)
    bare, lifted, end = io.StringIO(newline=""), list[str](), 0
    for quote in _quotes(text, separator, 0):
        bare.write(text[end : quote.start])
        if quote.cell is None:
            row = first_row + len(_LINE_END.findall(bare.getvalue()))
            raise RunnerError(
                f"row {row} opens a quote that does not close at the end of a cell; mend it, "
                "or set `quoting` to false if quotes are text"
            )
        if needs_quotes.search(quote.cell):
            bare.write(f"{MARK}{len(lifted)}")
            lifted.append(quote.cell)
        else:
            bare.write(quote.cell)
        end = quote.end
    bare.write(text[end:])
    return bare.getvalue(), lifted


def _needs_quotes(separator: str) -> re.Pattern[str]:
    return re.compile(rf'[{re.escape(separator)}"\r\n]|\A\s|\s\Z|\A\Z')


def tabs_use_quoting(text: str, start: int, path: str) -> bool:
    """Spreadsheets and data frames quote a TSV file's cells as in CSV. Other programs do not."""
    needs_quotes = _needs_quotes("\t")
    first_line_end = found.start() if (found := _LINE_END.search(text, start)) else len(text)
    first = of_lines = needless = None
    shown = False
    for quote in _quotes(text, "\t", start):
        if quote.cell is None:
            # If the lines need their quotes to be rows, this one is damage, and is refused later.
            return shown and not _is_rectangular(text[start:])
        first = first or quote
        shown |= quote.start < first_line_end or bool(needs_quotes.search(quote.cell))
        if not of_lines and _LINE_END.search(quote.cell):
            of_lines = quote
        if not any(separator in quote.cell for separator in SEPARATORS):
            needless = needless or quote
    if of_lines and _is_rectangular(text[start:]):
        place = _place(text, of_lines)
        raise RunnerError(f"{place} may open a cell of several lines, or be text; {_ADVICE}")
    if needless and not shown:
        raise RunnerError(f"{_place(text, needless)} may be part of its cell; {_ADVICE}")
    if first and not shown:
        say(f"{path}: {_place(text, first)} is taken to enclose its cell; {_ADVICE}")
    return True


def _is_rectangular(text: str) -> bool:
    """Whether each line would be a whole row, if quotes were text."""
    return len({line.count("\t") for line in _LINE_END.split(text) if line.strip()}) == 1


def _place(text: str, quote: _Quote) -> str:
    return f"the quote on line {len(_LINE_END.findall(text, 0, quote.start)) + 1}"
