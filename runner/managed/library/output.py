"""`print`, and writing to text files. What is written waits until its rounds are kept."""

import _csv
import gc
import io
import sys
from typing import Any

from runner.managed.library.native import add_output, cell_text, unsupported
from runner.managed.marks import stands_for

_STANDARD_ERROR = 2


@stands_for("_io.TextIOWrapper")
class TextFile:
    __slots__ = ("_encoding", "_may_join")
    _encoding: Any
    _may_join: Any
    """Where a standard stream's buffer fills up can show, so its writes are kept apart."""

    @stands_for("_io.TextIOWrapper.write", "_io.StringIO.write")
    def write(self, text: Any, /) -> Any:
        if not isinstance(text, str):
            unsupported(text)
        if not text.isascii():
            try:
                text.encode(self._encoding)
            except ValueError:
                unsupported(text)
        add_output(self, text, self._may_join)
        return len(text)

    def writelines(self, lines: Any, /) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        add_output(self, None, False)

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        """Only for a file that is written straight to the system, or to memory."""
        beneath = getattr(real.buffer, "raw", real.buffer)
        is_plain = type(beneath) in (io.FileIO, io.BytesIO) and "write" not in vars(real)
        if not is_plain or real.closed or not real.writable():
            return None
        is_unbuffered = real.write_through and beneath is real.buffer
        is_own = type(beneath) is io.BytesIO or beneath.fileno() > _STANDARD_ERROR
        return real.encoding, is_own or is_unbuffered

    @staticmethod
    def host_restore(real: object, *_: object) -> None:
        pass


@stands_for("_io.StringIO")
class TextInMemory(TextFile):
    __slots__ = ("_encoding", "_may_join")

    def __init__(self, *_: Any) -> None:
        unsupported(self)

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        return None if real.closed else ("utf-8", True)


@stands_for("print")
def print_(
    *values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: Any = False
) -> None:
    file, sep, end = (
        sys.stdout if file is None else file,
        " " if sep is None else sep,
        "\n" if end is None else end,
    )
    if not (isinstance(sep, str) and isinstance(end, str)):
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


@stands_for("_csv.writer")
class RowWriter:
    """For the usual quoting."""

    __slots__ = ("_delimiter", "_ending", "_write")
    _delimiter: Any
    _ending: Any
    _write: Any

    def writerow(self, row: Any, /) -> Any:
        cells = [cell_text("" if value is None else str(value), self._delimiter) for value in row]
        if len(cells) == 1 and not cells[0]:
            unsupported(row)
        return self._write(self._delimiter.join(cells) + self._ending)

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

    @staticmethod
    def host_restore(real: object, *_: object) -> None:
        pass


@stands_for("csv.DictWriter._dict_to_list")
def cells_in_order(self: Any, rowdict: Any) -> Any:
    names = self.fieldnames
    if self.extrasaction == "raise" and not all(key in names for key in rowdict):
        unsupported(rowdict)
    return [rowdict.get(name, self.restval) for name in names]
