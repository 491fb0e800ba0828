"""Turns a result into the bytes of an output file. Floats keep every bit in each format."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.spec.complaints import about
from runner.spec.data.arrow import FAILURES
from runner.spec.data.columns import ABSENT, AS_JSON, cells_of, refusal
from runner.spec.data.frames import is_series
from runner.spec.data.jsontext import has_other_keys, json_of
from runner.spec.data.npy import array_of
from runner.spec.data.shapes import are_frames, chosen_columns, table_of
from runner.spec.data.values import plain, set_types
from runner.spec.model import DELIMITED, SEPARATORS, OutputFile

_FORMULA = re.compile(r"[\t\r]|\s*(?![-+]?[\d.]+\Z)[-+=@]")
_ROWS_AT_ONCE = 1 << 16


def encode(value: object, name: str, output: OutputFile) -> bytes:
    file = io.BytesIO()
    with refusing(output):
        if output.format == ".npy":
            np.save(file, array_of(value, name, output), allow_pickle=False)
        elif output.format == ".json" and not (output.columns or output.types or are_frames(value)):
            file.write(_whole_json(plain(value), name, output))
        else:
            _write_table(table_of(value, name, output), name, output, file)
    return file.getvalue()


def encode_table(table: pa.Table, name: str, output: OutputFile) -> bytes:
    """Of one that `table_of` has laid out for this output."""
    file = io.BytesIO()
    with refusing(output):
        _write_table(table, name, output, file)
    return file.getvalue()


@contextmanager
def refusing(output: OutputFile) -> Iterator[None]:
    try:
        yield
    except (*FAILURES, RecursionError) as error:
        raise RunnerError(f"it cannot be written as {output.format}: {error}") from None


def _whole_json(value: object, name: str, output: OutputFile) -> bytes:
    def of_frame(frame: object) -> object:
        """A list of records, or of cells for a bare column."""
        records = list(_records(table := table_of(frame, name, output)))
        if table.num_columns == 1 and is_series(frame):
            return [cell for record in records for cell in record.values()]
        return records

    try:
        text = json_of(value, 2, of_frame)
    except TypeError as error:
        advice = 'make it a str, or write a table and set its column to "text" in `types`'
        raise RunnerError(f"{error}; {advice}") from None
    if has_other_keys(value):
        say(
            f"outputs.{name}: JSON's keys are strings, so others are written as text; "
            "to keep a dict's keys as they are, set `columns`, which writes a row for each"
        )
    return f"{text}\n".encode()


def check_names(table: pa.Table, output: OutputFile) -> None:
    with about("types"):
        chosen_columns(table.column_names, list(output.types) if len(table) else [])
    chosen_columns(table.column_names, None)


def _write_table(table: pa.Table, name: str, output: OutputFile, file: io.BytesIO) -> None:
    check_names(table, output)
    if output.format == ".parquet":
        pq.write_table(table.combine_chunks().replace_schema_metadata(), file)
    elif output.format == ".json":
        file.write(f"{json_of(list(_records(table)), indent=2)}\n".encode())
    else:
        writer = TextWriter(name, output, file)
        writer.write_table(table)
        writer.close()


def _records(table: pa.Table) -> Iterator[dict[str, object]]:
    _refuse_other_than_json(table)
    keys = table.column_names
    for row in _rows(table):
        yield {key: cell for key, cell in zip(keys, row, strict=True) if cell is not ABSENT}


def _rows(table: pa.Table) -> Iterator[tuple[object, ...]]:
    for batch in table.to_batches(_ROWS_AT_ONCE):
        yield from zip(*map(cells_of, table.column_names, batch.columns), strict=True)


def _refuse_other_than_json(table: pa.Table) -> None:
    for title, column in zip(table.column_names, table.columns, strict=True):
        try:
            json_of(cells_of(title, column.drop_null()[:1]))
        except TypeError as error:
            raise refusal(title, f"cannot be written: {error}") from None


class TextWriter:
    """Of CSV, TSV or JSON Lines. Its tables must have the same columns, except in JSON."""

    def __init__(self, name: str, output: OutputFile, file: IO[bytes]) -> None:
        self._name, self._output, self._file = name, output, file
        self._has_header, self._escaped = False, 0
        self._ambiguous: set[str] = set()

    def write_table(self, table: pa.Table) -> None:
        if self._output.format in DELIMITED:
            self._write_delimited(table)
        else:
            self._file.writelines(f"{json_of(record)}\n".encode() for record in _records(table))

    def close(self) -> None:
        if self._escaped and "escape_formulas" not in self._output.model_fields_set:
            say(
                f"outputs.{self._name}: put ' before text that a spreadsheet would run, in "
                f"{self._escaped:,} of its cells; set `escape_formulas` to false to write it "
                "unchanged, or to true to agree"
            )

    def _write_delimited(self, table: pa.Table) -> None:
        """Arrow's writer prints 1.0 as 1, and Python's leaves the spaces around a text unquoted."""
        for title, column in zip(table.column_names, table.columns, strict=True):
            self._check_text(title, column)
        output, separator = self._output, "\t" if self._output.format == ".tsv" else ","
        # With one column, a reader could mistake any of these in a cell for the separator.
        separators = SEPARATORS if table.num_columns == 1 else separator
        needs_quotes = re.compile(rf'[{separators}"\r\n]|\A[\s\ufeff]|\s\Z')

        def text_of(cell: object) -> str:
            text = cell if isinstance(cell, str) else "" if cell is None else str(cell)
            if output.escape_formulas and text is cell and _FORMULA.match(text):
                text, self._escaped = f"'{text}", self._escaped + 1
            return '"' + text.replace('"', '""') + '"' if needs_quotes.search(text) else text

        header, self._has_header = [] if self._has_header else [table.column_names], True
        for row in chain(header, _rows(table)):
            texts = list(map(text_of, row))
            if texts and not any(texts):
                texts[0] = '""'  # Without it the row would pass for a blank line.
            self._file.write(f"{separator.join(texts)}\r\n".encode())

    def _check_text(self, title: str, column: pa.ChunkedArray) -> None:
        if pa.types.is_nested(column.type) or column.type == AS_JSON:
            raise refusal(title, "holds lists or records")
        match cells_of(title, column.drop_null()[:1]):
            case [bytes()]:
                raise refusal(title, "holds bytes")
            case [str()] if column.null_count and title not in self._output.types:
                if title not in self._ambiguous and pc.any(pc.equal(column, "")).as_py():
                    self._ambiguous.add(title)
                    say(
                        f'column {title!r} holds both None and "", which are both written as empty '
                        f"cells; write it as .parquet, or {set_types(title, 'text')} to agree"
                    )
