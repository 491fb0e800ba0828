"""Takes the quotes off a delimited text's cells, and finds out whether a TSV file uses any."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.spec.model import SEPARATORS, InputFile

MARK = '"'
"""With a number after it, stands for a lifted cell. No cell that is left can begin with it."""
_ADVICE = "set `quoting` to true if quotes enclose cells, or to false if they are text"
_LINE_END = re.compile(r"\r\n?|\n")


class _Quote(NamedTuple):
    start: int
    end: int
    cell: str | None
    """None if no closing quote stands at the end of a cell."""


def _quotes(text: str, separator: str, start: int, trim: bool) -> Iterator[_Quote]:
    """Each cell that begins with a quote. One further inside a cell is text."""
    ends = f"{separator}\r\n"
    padding = " \t".replace(separator, "")
    closing = rf'"[{padding}]*(?![^{re.escape(ends)}])'
    quoted = re.compile(rf'"((?:[^"]++|"")*+){closing}')
    # By CSV's rules a quote after a space is text, so it is never allowed to join lines.
    padded = re.compile(rf'"((?:[^"\r\n]++|"")*+){closing}')
    end = start
    while (at := text.find('"', end)) >= 0:
        end, first = at + 1, at
        while trim and first > start and text[first - 1] in padding:
            first -= 1
        if first == start or text[first - 1] in ends:
            if found := (quoted if first == at else padded).match(text, at):
                end = found.end()
            yield _Quote(first, end, found[1].replace('""', '"') if found else None)


def lift_quoted(
    text: str, separator: str, first_row: int, trim: bool, unit: str = "row"
) -> tuple[str, list[str]]:
    """The text with no cell in quotes, and the cells that needed them, each left as a `MARK`.

    Arrow's own handling of quotes drops stray ones, and the LF of a CRLF at the end of a block.
    """
    if '"' not in text:
        return text, []
    needs_quotes, cell_end = _needs_quotes(separator), re.compile(rf"[{re.escape(separator)}\r\n]")
    bare, lifted, end = io.StringIO(newline=""), list[str](), 0
    for quote in _quotes(text, separator, 0, trim):
        bare.write(text[end : quote.start])
        cell, end = quote.cell, quote.end
        if cell is None:
            if text[quote.start] == '"':
                before = bare.getvalue() if unit == "row" else text[: quote.start]
                raise stray_quote(first_row + len(_LINE_END.findall(before)), unit)
            end = found.start() if (found := cell_end.search(text, end)) else len(text)
            cell = text[quote.start : end].strip()
        if needs_quotes.search(cell):
            bare.write(f"{MARK}{len(lifted)}")
            lifted.append(cell)
        else:
            bare.write(cell)
    bare.write(text[end:])
    return bare.getvalue(), lifted


def stray_quote(row: int, unit: str = "row") -> RunnerError:
    return RunnerError(
        f"{unit} {row} opens a quote that does not close at the end of a cell; mend it, "
        "or set `quoting` to false if quotes are text"
    )


def _needs_quotes(separator: str) -> re.Pattern[str]:
    return re.compile(rf'[{re.escape(separator)}"\r\n]|\A\s|\s\Z|\A\Z')


def tabs_use_quoting(text: str, start: int, source: InputFile) -> bool:
    """Spreadsheets and data frames quote a TSV file's cells as in CSV. Other programs do not."""
    needs_quotes = _needs_quotes("\t")
    first_line_end = found.start() if (found := _LINE_END.search(text, start)) else len(text)
    header_end = start if source.header is False else first_line_end
    first = multiline = needless = None
    is_likely = is_sure = has_ditto = False
    for quote in _quotes(text, "\t", start, source.trim):
        if quote.cell is None:
            # If the lines need their quotes to be rows, this one is damage, and is refused later.
            return bool(is_likely or multiline) and not _is_rectangular(text[start:])
        first = first or quote
        if _LINE_END.search(quote.cell):
            multiline = multiline or quote
            has_ditto |= quote.cell.strip("\t\r\n") != quote.cell
        elif quote.start < header_end or needs_quotes.search(quote.cell):
            is_likely = True
            # Ditto marks side by side also enclose a tab, so that alone is no proof.
            is_sure |= quote.start < header_end or '"' in quote.cell
        elif not any(separator in quote.cell for separator in SEPARATORS):
            needless = needless or quote
    if multiline:
        if not _is_rectangular(text[start:]):
            return True
        # In a file of one column any line is a whole row, so that shows nothing.
        has_columns = "\t" in text[start:first_line_end]
        if (has_ditto or has_columns) and not is_sure:
            place = _place(text, multiline)
            raise RunnerError(f"{place} may open a cell of several lines, or be text; {_ADVICE}")
    elif needless and not is_likely and not _quotes_whole_columns(text[header_end:], source):
        raise RunnerError(f"{_place(text, needless)} may be part of its cell; {_ADVICE}")
    if first and not is_likely:
        say(f"{source.path}: {_place(text, first)} is taken to enclose its cell; {_ADVICE}")
    return True


def _quotes_whole_columns(body: str, source: InputFile) -> bool:
    """Whether several cells are in quotes, and in each column all or none, as a program writes."""
    gaps = {"", *source.missing}
    quoted, bare = Counter[int](), Counter[int]()
    for line in _LINE_END.split(body):
        for place, cell in enumerate(map(str.strip, line.split("\t"))):
            if cell not in gaps:
                (quoted if cell.startswith('"') else bare)[place] += 1
    return quoted.total() > 1 and not quoted & bare


def _is_rectangular(text: str) -> bool:
    """Whether each line would be a whole row, if quotes were text."""
    return len({line.count("\t") for line in _LINE_END.split(text) if line.strip()}) == 1


def _place(text: str, quote: _Quote) -> str:
    return f"the quote on line {len(_LINE_END.findall(text, 0, quote.start)) + 1}"
