"""`print`, the readers and writers of `csv`, and feeding a hash."""

import _csv
import gc
import io
import sys
from collections.abc import Iterator
from typing import Any

from runner.managed.iterators import Feeder
from runner.managed.library.enum import as_text
from runner.managed.library.native import (
    add_unseen_output,
    cell_text,
    is_exact_text,
    record_like,
    rows_of,
    unsupported,
)
from runner.managed.marks import stands_for

QUOTE = ord('"')
_field_limit = Feeder(_csv.field_size_limit, list)


@stands_for("print")
def print_(
    *values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: Any = False
) -> None:
    file, sep, end = (
        sys.stdout if file is None else file,
        " " if sep is None else sep,
        "\n" if end is None else end,
    )
    if not (is_exact_text(sep) and is_exact_text(end)):
        unsupported(sep)
    is_simple = isinstance(file, io.TextIOWrapper)
    for value in values:
        is_simple = is_simple and isinstance(value, (str, int, float))
    if is_simple:
        file.write(sep.join([str(value) for value in values]) + end)
    else:
        for at, value in enumerate(values):
            if at:
                file.write(sep)
            file.write(str(value))
        file.write(end)
    if flush:
        file.flush()


@stands_for("_hashlib.HASH")
class RunningHash:
    """One that Python has made. What it is fed waits as output does."""

    __slots__ = ()

    def update(self, data: Any, /) -> None:
        add_unseen_output(self, data if type(data) is bytes else unsupported(data))

    @staticmethod
    def host_fields(real: object) -> tuple[()]:
        return ()


@stands_for("_csv.writer")
class RowWriter:
    """For the usual quoting."""

    __slots__ = ("_delimiter", "_ending", "_write")
    _delimiter: Any
    _ending: Any
    _write: Any

    def writerow(self, row: Any, /) -> Any:
        delimiter = self._delimiter
        cells = [cell_text("" if v is None else str(as_text(v)), delimiter) for v in row]
        if len(cells) == 1 and not cells[0]:
            unsupported(row)
        return self._write(delimiter.join(cells) + self._ending)

    def writerows(self, rows: Any, /) -> None:
        for row in rows:
            self.writerow(row)

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        dialect = real.dialect
        form = dialect.quoting, dialect.quotechar, dialect.doublequote, dialect.escapechar
        is_usual = form == (_csv.QUOTE_MINIMAL, '"', True, None) and dialect.delimiter != " "
        write = next(
            part for part in gc.get_referents(real) if callable(part) and type(part) is not type
        )
        is_usual &= dialect.lineterminator in ("\n", "\r\n")
        return (dialect.delimiter, dialect.lineterminator, write) if is_usual else None


@stands_for("csv.DictWriter._dict_to_list")
def cells_in_order(self: Any, rowdict: Any) -> Any:
    names = self.fieldnames
    if self.extrasaction == "raise" and not all(key in names for key in rowdict):
        unsupported(rowdict)
    return [rowdict.get(name, self.restval) for name in names]


@stands_for("_csv.reader")
def reader(lines: Any, /, *, delimiter: Any = ",") -> Any:
    if delimiter not in (",", "\t", ";", "|"):
        unsupported(delimiter)
    return _rows(iter(lines), ord(delimiter), min(_field_limit(), 2**40))


def _rows(lines: Any, delimiter: Any, longest: Any) -> Iterator[Any]:
    """A row that is not one line is left to Python."""
    for line in lines:
        rows: Any = rows_of(
            line if line.endswith("\n") else line + "\n", delimiter, QUOTE, longest, []
        )
        yield rows[0] if rows and len(rows) == 1 else unsupported(line)


@stands_for("csv.DictReader")
def records(f: Any, fieldnames: Any = None, *, delimiter: Any = ",") -> Any:
    if not (fieldnames is None or type(fieldnames) is list or type(fieldnames) is tuple):
        unsupported(fieldnames)
    return _records(reader(f, delimiter=delimiter), fieldnames)


def _blank_record(names: Any) -> Any:
    blank = dict.fromkeys(names)
    return blank if 0 < len(blank) == len(names) else unsupported(names)


def _records(rows: Any, names: Any) -> Iterator[Any]:
    """The script may change a list of names that it has given."""
    blank, before = (None, None) if names is None else (_blank_record(names), names[:])
    for row in rows:
        if names != before:
            unsupported(names)
        if blank is None:
            blank = _blank_record(row)
        elif row:
            yield record_like(blank, row) if len(row) == len(blank) else unsupported(row)
