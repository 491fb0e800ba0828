"""Reads CSV and TSV as people and spreadsheets save them, or names the option that settles it."""

import re
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from runner.errors import RunnerError
from runner.spec.data.arrays import Column
from runner.spec.data.cells import Cells, type_columns
from runner.spec.data.layout import TextLayout, find_layout
from runner.spec.data.quoting import MARK, lift_quoted
from runner.spec.data.shapes import chosen_columns
from runner.spec.model import InputFile

TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


def read_delimited(text: str, source: InputFile) -> dict[str, Column]:
    layout = find_layout(text, source)
    table, rows = text_cells(text[layout.body_start :], layout, source, layout.header_line)
    names = names_of(table, layout)
    chosen_columns(list(names.values()), list(source.types))  # Refuses a type for no column.
    places = {name: place for place, name in names.items()}
    wanted = chosen_columns(list(names.values()), source.columns)
    columns = [Cells(name, table.column(places[name]), rows, source.missing) for name in wanted]
    return type_columns(columns, source, layout.separator)


def text_cells(
    body: str, layout: TextLayout, source: InputFile, before: int, unit: str = "row"
) -> tuple[pa.Table, NDArray[np.int64]]:
    """The data's cells, and the number of each row or of its first line, with so many `before`."""
    lifted = list[str]()
    if layout.quoting:
        body, lifted = lift_quoted(body, layout.separator, before + 1, source.trim, unit)
    if unit == "line" and any("\n" in cell for cell in lifted):
        body = _with_blank_lines(body, layout.separator, lifted)
    table, ragged = _split(body, layout)
    rows = np.delete(np.arange(len(table) + len(ragged)), list(ragged)) + before + 1
    if source.trim:
        table = pa.table(list(map(pc.utf8_trim_whitespace, table.columns)), table.column_names)
    # A quoted cell is still a mark here, so it keeps its spaces.
    table, filled = _unquoted(table, lifted)
    table, rows = table.filter(filled), rows[filled.to_numpy()]

    misfits = {
        index + before + 1: row
        for index, row in ragged.items()
        if row.text.replace(layout.separator, "").strip()
    }
    below = np.sort(np.concatenate([rows, np.array(list(misfits), dtype=np.int64)]))
    data = below[: max(0, len(below) - (source.footer_rows or 0))]
    if len(refused := data[np.isin(data, list(misfits))]):
        raise RunnerError(_ragged(f"{unit} {refused[0]}", misfits[refused[0]], layout, lifted))
    table, rows = table.slice(0, len(data)), data
    if source.footer_rows is None and len(table):
        _refuse_total(table, f"{unit} {rows[-1]}")
    return table, rows


def _with_blank_lines(body: str, separator: str, lifted: list[str]) -> str:
    """One after its row for each line break in a lifted cell, so that rows count as lines do."""
    marks = re.compile(rf"(?:^|{re.escape(separator)}){MARK}(\d+)")
    return "\n".join(
        line + "\n" * sum(lifted[int(number)].count("\n") for number in marks.findall(line))
        for line in body.split("\n")
    )


def _split(body: str, layout: TextLayout) -> tuple[pa.Table, dict[int, pyarrow.csv.InvalidRow]]:
    """The cells as text, and by their index the rows with another number of cells."""
    places = [str(place) for place in range(len(layout.header))]
    ragged = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 2] = row
        return "skip"

    # This first row keeps Arrow from refusing an empty body, or taking a cell's U+FEFF for a BOM.
    first_row = layout.separator.join(["x"] * len(places))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(f"{first_row}\n{body}\n".encode()),
        # Rows have numbers only when one thread reads them.
        pyarrow.csv.ReadOptions(column_names=places, use_threads=False, block_size=1 << 26),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator,
            quote_char=False,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
    )
    return table.slice(1), ragged


def _unquoted(table: pa.Table, lifted: list[str]) -> tuple[pa.Table, pa.ChunkedArray]:
    """The table with its lifted cells back in place, and which of its rows are not blank."""
    filled = []
    if lifted:
        quoted = [pc.starts_with(column, MARK) for column in table.columns]
        # Writers tell a row of gaps from a blank line by quoting its first cell, and no other.
        filled.append(reduce(pc.and_not, quoted))
        cells, columns = pa.array(lifted, pa.string()), []
        for column, is_mark in zip(table.columns, quoted, strict=True):
            places = pc.utf8_ltrim(pc.if_else(is_mark, column, None), MARK).cast(pa.int64())
            columns.append(pc.coalesce(pc.take(cells, places), column))
        table = pa.table(columns, table.column_names)
    filled += [pc.not_equal(column, "") for column in table.columns]
    return table, reduce(pc.or_, filled)


def _ragged(place: str, row: pyarrow.csv.InvalidRow, layout: TextLayout, lifted: list[str]) -> str:
    text = layout.separator.join(
        f'"{lifted[int(cell[1:])]}"' if lifted and cell.startswith(MARK) else cell
        for cell in row.text.split(layout.separator)
    )
    model = f"the header on line {layout.header_line}" if layout.header_line else "the first row"
    return (
        f"the number of cells differs: {place} has {row.actual_columns}, and {model} has "
        f"{row.expected_columns}; mend the row ({text[:60]!r}), "
        "or set `separator`, `quoting`, `header_line` or `footer_rows`"
    )


def _refuse_total(table: pa.Table, place: str) -> None:
    label = next(filter(None, (column[-1].as_py() for column in table.columns)), "")
    if TOTAL.fullmatch(label.strip()):
        raise RunnerError(
            f"{place} starts with {label!r}; set `footer_rows` to 1 to leave it out, "
            "or to 0 if it is data"
        )


def names_of(table: pa.Table, layout: TextLayout) -> dict[int, str]:
    """The name of each column, by its place. Those with neither name nor cells are margins."""
    return {
        place: name or f"column_{place + 1}"
        for place, name in enumerate(layout.header)
        if name or not layout.header_line or pc.any(pc.not_equal(table.column(place), "")).as_py()
    }
