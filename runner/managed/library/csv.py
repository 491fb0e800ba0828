"""The readers and writers of `csv`, in their usual dialects."""

import _csv
import gc
import io
from operator import attrgetter
from types import NoneType, SimpleNamespace
from typing import Any

from runner.cpython.text_files import count_lines
from runner.managed.iterators import Feeder
from runner.managed.library.enum import as_text
from runner.managed.library.native import (
    blank_instance,
    cell_text,
    is_exact_text,
    record_like,
    rows_of,
    unsupported,
)
from runner.managed.marks import stands_for

QUOTE = ord('"')
_DELIMITERS, _ENDINGS = (",", "\t", ";", "|"), ("\n", "\r\n")
_QUOTING = attrgetter("quoting", "quotechar", "doublequote", "escapechar")
_USUAL_QUOTING = _csv.QUOTE_MINIMAL, '"', True, None
_LONGEST_FIELD = 2**40


def _reads_as_usual(dialect: Any) -> bool:
    return _QUOTING(dialect) == _USUAL_QUOTING and not (dialect.skipinitialspace or dialect.strict)


def _has_usual_excel() -> bool:
    """A `DictReader` takes whatever dialect is registered under that name."""
    dialect = _csv.get_dialect("excel") if "excel" in _csv.list_dialects() else None
    return dialect is not None and dialect.delimiter == "," and _reads_as_usual(dialect)


_field_limit, _is_excel_usual = Feeder(_csv.field_size_limit, list), Feeder(_has_usual_excel, list)


@stands_for("_csv.writer")
class RowWriter:
    """For the usual quoting."""

    __slots__ = ("_delimiter", "_ending", "_write")
    _delimiter: Any
    _ending: Any
    _write: Any

    def __init__(self, *_: Any) -> None:
        unsupported(self)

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
        is_usual = _QUOTING(dialect) == _USUAL_QUOTING and dialect.delimiter != " "
        write = next(
            part for part in gc.get_referents(real) if callable(part) and type(part) is not type
        )
        is_usual &= dialect.lineterminator in _ENDINGS
        return (dialect.delimiter, dialect.lineterminator, write) if is_usual else None

    @staticmethod
    def host_object(delimiter: str, ending: str, write: Any) -> object:
        return _csv.writer(SimpleNamespace(write=write), delimiter=delimiter, lineterminator=ending)


@stands_for("_csv.writer()")
def writer(file: Any, /, *, delimiter: Any = ",", lineterminator: Any = "\r\n") -> Any:
    if not isinstance(file, (io.TextIOWrapper, io.StringIO)):
        unsupported(file)
    is_usual = delimiter in _DELIMITERS and lineterminator in _ENDINGS
    made: Any = blank_instance(_csv.Writer) if is_usual else unsupported(delimiter)
    made._delimiter, made._ending, made._write = delimiter, lineterminator, file.write
    return made


@stands_for("csv.DictWriter._dict_to_list")
def cells_in_order(self: Any, rowdict: Any) -> Any:
    names = self.fieldnames
    if self.extrasaction == "raise" and not all(key in names for key in rowdict):
        unsupported(rowdict)
    return [rowdict.get(name, self.restval) for name in names]


@stands_for("_csv.reader")
class RowReader:
    """A row that is not one line is left to Python."""

    __slots__ = ("_lines", "_delimiter", "_longest", "_taken")  # noqa: RUF023
    _lines: Any
    _delimiter: Any
    _longest: Any
    _taken: Any

    def __init__(self, *_: Any) -> None:
        unsupported(self)

    @property
    def line_num(self) -> Any:
        return self._taken

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if not is_exact_text(line := next(self._lines)):
            unsupported(line)
        self._taken += 1
        whole = line if line.endswith("\n") else line + "\n"
        rows: Any = rows_of(whole, self._delimiter, QUOTE, self._longest, [])
        return rows[0] if rows and len(rows) == 1 else unsupported(line)

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        if not (_reads_as_usual(dialect := real.dialect) and dialect.delimiter in _DELIMITERS):
            return None
        lines = next(part for part in gc.get_referents(real) if hasattr(type(part), "__next__"))
        longest = min(_csv.field_size_limit(), _LONGEST_FIELD)
        return lines, ord(dialect.delimiter), longest, real.line_num

    @staticmethod
    def host_object(*_: Any) -> None:
        return None

    @staticmethod
    def host_restore(real: Any, *fields: Any) -> None:
        count_lines(real, fields[-1] - real.line_num)


@stands_for("_csv.reader()")
def reader(lines: Any, /, *, delimiter: Any = ",") -> Any:
    made: Any = blank_instance(_csv.Reader) if delimiter in _DELIMITERS else unsupported(delimiter)
    made._lines, made._delimiter, made._taken = iter(lines), ord(delimiter), 0
    made._longest = min(_field_limit(), _LONGEST_FIELD)
    return made


@stands_for("csv.DictReader")
class RecordReader:
    """Records are copies of a blank one, which is made again if the script changes the names."""

    __slots__ = ("reader", "line_num", "_names", "_names_in_blank", "_blank")  # noqa: RUF023

    def __init__(self, f: Any, fieldnames: Any = None, *, delimiter: Any = ",") -> None:
        if not (fieldnames is None or type(fieldnames) is list or type(fieldnames) is tuple):
            unsupported(fieldnames)
        if not _is_excel_usual():
            unsupported(f)
        self.reader, self.line_num, self._names = reader(f, delimiter=delimiter), 0, fieldnames
        self._names_in_blank: Any = None
        self._blank: Any = None

    @property
    def fieldnames(self) -> Any:
        return self._header()

    def _header(self) -> Any:
        if self._names is None:
            self._names = next(self.reader, None)
        self.line_num = self.reader.line_num
        return self._names

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if not self.line_num:
            self._header()
        row = next(self.reader)
        self.line_num = self.reader.line_num
        while not row:
            row = next(self.reader)
        if (names := self._header()) != self._names_in_blank:
            if not all(is_exact_text(name) for name in names):
                unsupported(names)
            self._names_in_blank, self._blank = names[:], dict.fromkeys(names)
        is_even = len(row) == len(names) == len(self._blank)
        return record_like(self._blank, row) if is_even else unsupported(row)

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        names = real._fieldnames
        is_usual = type(real.reader) is _csv.Reader and type(names) in (NoneType, list, tuple)
        return (real.reader, real.line_num, names, None, None) if is_usual else None

    @staticmethod
    def host_object(*_: Any) -> None:
        return None

    @staticmethod
    def host_restore(real: Any, *fields: Any) -> None:
        real.reader, real.line_num, real._fieldnames, _, _ = fields
