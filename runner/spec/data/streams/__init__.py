"""Inputs with `stream = true`: tables that are read a part at a time, by whoever needs the part."""

from runner.errors import RunnerError
from runner.spec.data.places import StoredFile
from runner.spec.data.streams.delimited import DelimitedRows
from runner.spec.data.streams.json_lines import JsonRows
from runner.spec.data.streams.parquet import ParquetRows
from runner.spec.data.streams.rows import FileRows
from runner.spec.model import InputFile

__all__ = ["FileRows", "open_stream"]

_BY_FORMAT: dict[str, type[FileRows]] = {
    ".csv": DelimitedRows,
    ".tsv": DelimitedRows,
    ".jsonl": JsonRows,
    ".parquet": ParquetRows,
}


def open_stream(key: str, files: list[StoredFile], source: InputFile) -> FileRows:
    """Looks at the start of each file, so that what is plainly wrong is refused before the run."""
    if source.format not in _BY_FORMAT:
        raise RunnerError(f"{key}: only {', '.join(_BY_FORMAT)} files can be streamed")
    return _BY_FORMAT[source.format](key, files, source)
