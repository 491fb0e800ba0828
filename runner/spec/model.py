"""What a spec may say. The docstrings become the descriptions in `runner schema`."""

import os
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    field_validator,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema

from runner.errors import RunnerError
from runner.spec.axes import MOST_POINTS, AxisRange, Swept, axis_of
from runner.spec.grid import Grid
from runner.spec.placeholders import names_in
from runner.spec.sizes import size
from runner.urls import Url, is_url
from runner.workers.cluster.address import AUTO, EMBEDDED, split_address

DELIMITED = (".csv", ".tsv")
JSON = (".jsonl", ".json")
FORMATS = (*DELIMITED, ".parquet", *JSON, ".npy")
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
SEPARATORS = ",;\t|"
_DELIMITED_ONLY = (
    "separator",
    "quoting",
    "trim",
    "decimal",
    "header",
    "header_line",
    "footer_rows",
    "missing",
)

ColumnType = Literal["int", "float", "bool", "text", "object", "utc"]


def _file_name(path: str) -> str:
    return (Url.parse(path).path if is_url(path) else path).rstrip("/")


def compression_of(path: str) -> str | None:
    return COMPRESSIONS.get(os.path.splitext(_file_name(path))[1].lower())


@lru_cache
def format_of(path: str) -> str:
    stem, ending = os.path.splitext(_file_name(path))
    return (os.path.splitext(stem)[1] if compression_of(path) else ending).lower()


def _path(text: str) -> str:
    if not text or "\0" in text:
        raise ValueError(f"{text!r} is not a path")
    return text


def _variable(name: str) -> str:
    if not name or "=" in name or "\0" in name:
        raise ValueError("should be the name of a variable, whose value is taken as the job starts")
    return name


def _package(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("should be the name under which a top-level package is imported")
    return name


def _table_for_path(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


def _bytes(value: object) -> int:
    return size(str(value))


Path = Annotated[str, AfterValidator(_path)]
Axis = Annotated[
    list[Swept], PlainValidator(axis_of, json_schema_input_type=list[Swept] | AxisRange)
]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, use_attribute_docstrings=True
    )


class _File(Section):
    path: Path
    """Relative to the spec, or a URL. Its ending gives the format, and may have .gz or .zst too."""

    @property
    def format(self) -> str:
        return format_of(self.path)

    @property
    def _leaves_format_open(self) -> bool:
        return False

    @model_validator(mode="after")
    def _check_format(self) -> Self:
        if self.format not in FORMATS and not self._leaves_format_open:
            shown = str(Url.parse(self.path)) if is_url(self.path) else self.path
            raise ValueError(f"{shown!r} should end in one of {', '.join(FORMATS)}")
        return self


class InputFile(_File):
    """A file that the entry is given, or those of a folder or a glob."""

    model_config = ConfigDict(title="Input")

    form: Literal["records", "path"] | None = None
    """What the entry gets in place of columns: JSON's plain records, or the path of any file."""
    columns: list[str] | None = None
    """The columns that the entry needs. Others are left out."""
    stream: bool = False
    """Whether the entry gets rows to loop over, which are read as it goes, and not columns."""
    encoding: str = "utf-8-sig"
    """Of a text file, by Python's name for it. The default is UTF-8, with or without a BOM."""
    separator: Annotated[str, Field(pattern=r"^[\t !#-~]$")] | None = None
    """The character between cells. By default it is found from the first lines."""
    quoting: bool | None = None
    """Whether quotes enclose cells. By default they do in CSV, and in TSV it is found out."""
    trim: bool = True
    """Whether spaces around a name, or around a text that is not in quotes, are padding."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. By default it is found from the numbers."""
    header: bool | None = None
    """Whether a line names the columns. If false, they are column_1, column_2 and so on."""
    header_line: Annotated[int, Field(ge=1)] | None = None
    """The line that names the columns. By default it is the first that is not a title."""
    footer_rows: Annotated[int, Field(ge=0)] | None = None
    """How many rows at the end, such as a total, are not data."""
    missing: list[str] = []
    """Texts that stand for an empty cell, such as "N/A"."""
    types: dict[str, ColumnType] = {}
    """The types of columns. By default they are found from the cells."""

    @property
    def _leaves_format_open(self) -> bool:
        """A folder's or a glob's files then tell it, or it is handed over as a path."""
        is_many = self.path.endswith("/") or not self.format or "*" in self.format
        return is_many or self.may_be_path

    @property
    def may_be_path(self) -> bool:
        """Whether no option asks for the file to be read."""
        return self.form == "path" or self.model_fields_set == {"path"}

    def of_file(self, name: str) -> Self:
        """The same options, for one of the files that the path stands for."""
        return self.model_validate(self.model_dump(exclude_unset=True) | {"path": name})

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not a text encoding") from None
        return encoding

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        for option in _DELIMITED_ONLY:
            if option in self.model_fields_set and self.format in {*FORMATS} - {*DELIMITED}:
                raise ValueError(f"`{option}` applies only to CSV and TSV files")
        if self.form == "path" and (others := sorted(self.model_fields_set - {"path", "form"})):
            raise ValueError(f'`{others[0]}` does not apply, since `form` is "path"')
        if self.form == "records" and self.format in {*FORMATS} - {*JSON}:
            raise ValueError('only JSON comes as "records"; for rows of this, set `stream` to true')
        if self.form == "records" and self.types:
            raise ValueError("records keep their own types; drop `types`")
        if self.header is False and self.header_line:
            raise ValueError("`header_line` is set, but `header` is false")
        return self


class OutputFile(_File):
    """A file that is written from one item of the dict that the entry returns."""

    model_config = ConfigDict(title="Output")

    columns: list[str] | None = None
    """Names for the columns, in order."""
    types: dict[str, Literal["float", "text"]] = {}
    """Columns to write as the nearest floats or as text, where no one type holds their cells."""
    escape_formulas: bool = True
    """In CSV and TSV, put ' before text that a spreadsheet would take for a formula."""

    @field_validator("columns")
    @classmethod
    def _check_columns(cls, names: list[str]) -> list[str]:
        if len(set(names)) < len(names):
            raise ValueError("should not hold a name twice")
        return names

    @model_validator(mode="after")
    def _check_types(self) -> Self:
        if self.format == ".npy" and "text" in self.types.values():
            raise ValueError('`types` can only be "float" for a .npy file')
        return self


class ClusterSection(Section):
    """Where the job runs."""

    address: str | None = None
    """Ray's place: "embedded", "auto" or HOST:PORT. Without it, Ray is not used."""
    workers: Annotated[int, Field(ge=1)] | None = None
    """By default, one for each core. An autoscaler is asked for up to this many."""
    worker_cpus: Annotated[int, Field(ge=1)] = 1
    """The CPUs that Ray reserves for each worker."""
    worker_memory: Annotated[
        int | None, PlainValidator(_bytes, json_schema_input_type=int | str)
    ] = None
    """The memory that Ray reserves for each worker: bytes, or a size such as "4GiB"."""
    worker_wait: Annotated[float, Field(ge=1)] | None = None
    """Seconds to wait for a worker while there is none, before going on here. By default 60."""

    @field_validator("address")
    @classmethod
    def _check_address(cls, address: str) -> str:
        try:
            if address not in (EMBEDDED, AUTO):
                split_address(address)
        except RunnerError as error:
            raise ValueError(error) from None
        return address


class BudgetSection(Section):
    """Limits on the job, or on each point of a sweep."""

    max_rounds: Annotated[int, Field(ge=0)] | None = None
    """The rounds of all loops together."""
    max_memory: Annotated[int | None, PlainValidator(_bytes, json_schema_input_type=int | str)] = (
        None
    )
    """Runner's own memory: bytes, or a size such as "4GiB"."""


class Spec(Section):
    """A job for `runner submit`."""

    version: Literal[1] = 1
    """Of this format."""
    script: Path
    """The Python file, relative to the spec."""
    entry: str | None = None
    """The function to call, with params and inputs as keywords. Without it the script is run."""
    params: dict[str, Any] = {}
    """Values for the entry."""
    inputs: dict[
        str,
        Annotated[
            InputFile, BeforeValidator(_table_for_path, json_schema_input_type=str | InputFile)
        ],
    ] = {}
    """Files for the entry: each a path, or a table with options."""
    outputs: dict[
        str,
        Annotated[
            OutputFile, BeforeValidator(_table_for_path, json_schema_input_type=str | OutputFile)
        ],
    ] = {}
    """Files for what the entry returns: each a path, or a table with options."""
    sweep: dict[str, Axis] = {}
    """Lists or ranges of values. Each combination is a point, the last key changing fastest."""
    points: Annotated[list[dict[str, Any]], Field(min_length=1)] | None = None
    """Points with the same keys. Each is combined with every point of `sweep`."""
    store: bool | None = None
    """Whether finished points are kept in .runner beside the spec, for later runs to take."""
    param_columns: bool = False
    """Whether a sweep's results have a column for each of the params too."""
    env: list[Annotated[str, AfterValidator(_variable)]] | None = None
    """Names of environment variables that points or Python batches need. Nodes get their values."""
    files: list[Path] = []
    """Files and folders, relative to the spec, that points or batches open. Nodes get copies."""
    trust: list[Annotated[str, AfterValidator(_package)]] = []
    """Packages that Python batches may call: no round's use of one affects another round."""
    requirements: list[Annotated[str, Field(min_length=1)]] = []
    """What pip installs on each node for a detached job: requirements, or paths of wheels."""
    cluster: ClusterSection = ClusterSection()
    budget: BudgetSection = BudgetSection()

    @property
    def grid(self) -> Grid | None:
        if not (self.points or self.sweep):
            return None
        return Grid(self.points or (), self.sweep, of_words=self.entry is None)

    @property
    def keywords(self) -> dict[str, str]:
        """Each keyword that the entry is called with, and the key that gives it."""
        keywords: dict[str, str] = {}
        sections = {"params": self.params, "inputs": self.inputs, "sweep": self.sweep}
        for section, names in (sections | {"points": (self.points or [{}])[0]}).items():
            for name in names:
                if name in keywords:
                    raise ValueError(f"{section}.{name}: is also given as {keywords[name]}")
                keywords[name] = f"{section}.{name}"
        return keywords

    @model_validator(mode="after")
    def _check_entry(self) -> Self:
        keys = [*self.keywords.values(), *(f"outputs.{name}" for name in self.outputs)]
        if self.points or self.sweep:  # The script itself then gets the values, as flags.
            keys = [f"inputs.{name}" for name in self.inputs]
        if keys and self.entry is None:
            raise ValueError(f"{keys[0]}: needs `entry`, the name of a function in the script")
        return self

    @field_validator("points")
    @classmethod
    def _check_points(cls, points: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for number, point in enumerate(points, 1):
            if not point:
                raise ValueError(f"point {number} has no keys")
            if odd := sorted(point.keys() ^ points[0].keys()):
                raise ValueError(f"only one of points 1 and {number} has {odd[0]!r}")
        for name in points[0]:
            try:
                axis_of([point[name] for point in points])
            except ValueError as error:
                raise ValueError(f"{name!r} {error}") from None
        return points

    @model_validator(mode="after")
    def _check_sweep(self) -> Self:
        if (grid := self.grid) is None:
            if self.store or self.param_columns:
                key = "store" if self.store else "param_columns"
                raise ValueError(f"{key}: needs `sweep` or `points`")
            return self
        if grid.size > MOST_POINTS:
            sides = " x ".join(f"{side:,}" for side in grid.sides)
            raise ValueError(f"sweep: {sides} points are more than the limit of {MOST_POINTS:,}")
        for name, output in self.outputs.items():
            has_own_files = self.entry and grid.values.keys() <= {*names_in(output.path)}
            if output.format == ".npy" and not has_own_files:
                advice = "; put each swept key in its path, as {name}" if self.entry else ""
                raise ValueError(
                    f"outputs.{name}: .npy has no columns for the swept values{advice}"
                )
        return self


class _PublishedNames(GenerateJsonSchema):
    """Other schemas may refer to `#/$defs/Input` and `#/$defs/Output`, so those names stay."""

    def normalize_name(self, name: str) -> str:
        return super().normalize_name(name).removesuffix("File")


def json_schema() -> dict[str, Any]:
    return Spec.model_json_schema(schema_generator=_PublishedNames)
