"""A streamed CSV or TSV input. Its first rows settle the columns' types, for all its parts.

Arrow reads a part that is clean. Any other is read as a whole file would be, which is slower, and
either finds the values or names the line. Every part is checked in all its columns, so whether a
file is refused does not depend on which of them a loop uses.
"""

import re
from collections.abc import Collection
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from runner.coordinator.sources.record_ends import Quoting, ends_in_quotes
from runner.coordinator.sources.tables import ReadPart, TablePart
from runner.errors import RunnerError
from runner.spec.data.cells import Cells, ColumnRules
from runner.spec.data.delimited import TOTAL, names_of, text_cells
from runner.spec.data.layout import TextLayout, find_layout
from runner.spec.data.places import StoredFile
from runner.spec.data.shapes import chosen_columns
from runner.spec.data.streams.columns import ArrowPart
from runner.spec.data.streams.text import FileBytes, RangeReader, TextRows
from runner.spec.data.values import COARSE
from runner.spec.model import InputFile

_TYPES = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "text": pa.string()}


class DelimitedRows(TextRows):
    def __init__(self, key: str, files: list[StoredFile], source: InputFile) -> None:
        super().__init__(key, files, source)
        self._layouts: list[tuple[TextLayout, dict[str, int]]] = []
        """For each file, with the place of each column."""
        rules = None
        for number, file in enumerate(files):
            with self.reading(file):
                columns = self._look_at(number)
                if rules is None and (len(columns[0].texts) or file is files[-1]):
                    rules = ColumnRules(columns, source, self._layouts[-1][0].separator)
        assert rules
        self._rules = rules
        self._names = list(self._layouts[0][1])
        self.kinds = {name: kind for name, kind in rules.kinds.items() if kind != "object"}

    def _look_at(self, number: int) -> list[Cells]:
        source = self._source
        skipped, head, is_all = self._head(self._files[number])
        text = self._decoded(head if is_all else _whole_records(head), 1)
        layout = find_layout(text, source)
        table, rows = self._text_cells(
            text[layout.body_start :], layout, layout.header_line, is_all
        )
        names = names_of(table, layout)
        chosen_columns(list(names.values()), list(source.types))  # Refuses a type for no column.
        places = {name: place for place, name in names.items()}
        places = {name: places[name] for name in chosen_columns(list(places), source.columns)}
        chosen_columns(list(names.values()), list(places))  # Refuses a name that stands twice.
        if not places:
            raise RunnerError("it has no columns")
        if self._layouts and (odd := sorted(places.keys() ^ self._layouts[0][1].keys())):
            first = self._files[0].name
            raise RunnerError(f"only one of it and {first} has {odd[0]!r}; set `columns`")
        self._layouts.append((layout, places))
        first_row = skipped + len(text[: layout.body_start].encode(self._encoding))
        self._add_file(number, first_row, _quoting_of(layout))
        return self._cells(table, rows, places)

    def _text_cells(self, body: str, layout: TextLayout, lines_before: int, is_last: bool) -> Any:
        source = self._source if is_last else self._source.model_copy(update={"footer_rows": 0})
        return text_cells(body, layout, source, lines_before, unit="line")

    def _cells(self, table: pa.Table, rows: Any, places: dict[str, int]) -> list[Cells]:
        missing = self._source.missing
        return [Cells(n, table.column(at), rows, missing, "line") for n, at in places.items()]

    def _reader(self, columns: Collection[str] | None) -> ReadPart:
        names = [name for name in self._names if columns is None or name in columns]
        reader = RangeReader()

        def read(number: int) -> TablePart:
            file, (layout, places) = self._ranges[number].file, self._layouts[self._file_of[number]]
            start, data, is_last = reader.read(self._ranges[number])
            found = self._quickly(data, layout, places, names, is_last)
            if found is None:
                carefully = partial(self._carefully, data, layout, places, is_last)
                try:
                    found = carefully(0)
                except RunnerError:  # Only now is it worth counting the lines.
                    found = carefully(FileBytes(file.stored).lines_before(start))
            count = len(next(iter(found.values())))
            reading = partial(self.reading, file.stored)
            return ArrowPart(count, {name: found[name] for name in names}, reading)

        return read

    def _carefully(
        self, data: bytes, layout: TextLayout, places: dict[str, int], is_last: bool, before: int
    ) -> dict[str, Any]:
        table, rows = self._text_cells(self._decoded(data, before + 1), layout, before, is_last)
        return {cells.name: self._rules.apply(cells) for cells in self._cells(table, rows, places)}

    def _quickly(
        self,
        data: bytes,
        layout: TextLayout,
        places: dict[str, int],
        used: list[str],
        is_last: bool,
    ) -> dict[str, Any] | None:
        """None if Arrow cannot read it, or would pass over something that `_carefully` sees."""
        quoting = _quoting_of(layout) if b'"' in data else None
        is_open = quoting and ends_in_quotes(data, quoting, is_whole=True)
        if is_open or self._rules.mark is None or (is_last and self._may_have_footer(data, layout)):
            return None
        try:
            if self._encoding != "utf-8":
                data = data.decode(self._encoding).encode()
            table = self._parsed(data, layout, places, has_quotes=bool(quoting))
        except (UnicodeError, pa.ArrowInvalid):
            return None
        if quoting and len(table) < _line_feeds(data) and not _has_clean_quotes(data, quoting):
            return None  # A stray quote may have swallowed rows.
        found = {name: table[str(place)] for name, place in places.items()}
        for name, column in found.items():
            if self.kinds[name] == "float" and _is_coarse(column):
                return None
            if self.kinds[name] == "text" and (quoting or name in used):
                column = found[name] = column.fill_null("") if column.null_count else column
                if self._source.trim:
                    found[name] = pc.utf8_trim_whitespace(column)
                    if quoting and not found[name].equals(column):
                        return None
        return None if _has_blank_row(table) else found

    def _parsed(
        self, data: bytes, layout: TextLayout, places: dict[str, int], *, has_quotes: bool
    ) -> pa.Table:
        types = {str(place): _TYPES[self.kinds[name]] for name, place in places.items()}
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # In one block, since Arrow may drop the LF of a CRLF that lies between two.
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(len(layout.header)))),
                use_threads=False,
                block_size=len(data) + 1,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=["", *self._source.missing],
                strings_can_be_null=bool(self._source.missing),
                true_values=["true", "True", "TRUE"],
                false_values=["false", "False", "FALSE"],
                decimal_point=self._rules.mark,
            ),
        )

    def _may_have_footer(self, data: bytes, layout: TextLayout) -> bool:
        if self._source.footer_rows is not None:
            return self._source.footer_rows > 0
        line = data.rstrip(b'\r\n" ' + layout.separator.encode()).rpartition(b"\n")[2]
        cells = line.decode("latin-1").split(layout.separator)
        return any(TOTAL.fullmatch(cell.strip('" ')) for cell in cells)


def _quoting_of(layout: TextLayout) -> Quoting | None:
    return Quoting(b'"', layout.separator.encode()) if layout.quoting else None


def _whole_records(head: bytes) -> bytes:
    """Without a last record that has been cut inside quotes, as far as their number tells."""
    quotes = 0
    end = len(head)
    for line in re.finditer(rb"[^\n]*\n", head) if head.count(b'"') % 2 else ():
        if (quotes := quotes + line[0].count(b'"')) % 2 == 0:
            end = line.end()
    return head[:end] if 2 * end > len(head) else head


def _line_feeds(data: bytes) -> int:
    """Unlike `bytes.count`, NumPy lets other threads run."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _has_clean_quotes(data: bytes, quoting: Quoting) -> bool:
    """Whether all its quotes enclose whole cells, or are doubled inside those."""
    other = rb"[^%b\r\n]" % re.escape(quoting.separator)
    cell = rb'(?<!%b)"(?:[^"]++|"")*+"(?!%b)' % (other, other)
    return re.fullmatch(rb'(?:[^"]*+%b)*+[^"]*+' % cell, data) is not None


def _is_coarse(column: Any) -> bool:
    """Whether a float in it may not be the number that was written."""
    low, high = (bound.as_py() or 0.0 for bound in pc.min_max(column).values())
    return not max(-low, high) < COARSE


def _has_blank_row(table: pa.Table) -> bool:
    texts = [column for column in table.columns if column.type == pa.string()]
    others = [column for column in table.columns if column.type != pa.string()]
    if not all(column.null_count for column in others):
        return False
    gaps = [pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True) for column in texts]
    return bool(pc.any(reduce(pc.and_, gaps + [column.is_null() for column in others])).as_py())
