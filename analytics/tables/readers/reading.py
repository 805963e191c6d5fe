"""Reading of a file into a typed table, with a note for each assumption."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ...core.arrays import Floats, Indices
from ...core.progress import get_progress
from ...core.threads import map_in_parallel
from ...messages import Listing, Message
from ..inference.column_types import InferredColumn, build_text_values, infer_column
from ..provenance import attach_provenance, get_specification
from ..settings import ReadOptions
from ..snapshot import TableOrigin, read_hashes
from ..specification import DEFAULT_LAST_YEAR, DateOrder, DecimalMark, InputSpecification
from ..values.dates import detect_last_year, narrow_orders, parse_dates, resolve_order, select_order_dependent
from ..values.decimal_marks import FileDecimalMarks, choose_column_decimal, detect_file_marks
from ..values.time_zones import add_offsets, record_column_offsets, record_offsets
from .formats import open_source
from .source import TableSource, make_no_rows_error

ORDER_NAMES = frozendict(
    {
        "dmy": Message("day, month, year"),
        "mdy": Message("month, day, year"),
        "ymd": Message("year, month, day"),
    }
)
# Missing among text as well, in a file that uses them for a missing number.
_NA_WORDS = {"NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "."}


@dataclass(frozen=True, eq=False)
class Table:
    """The result of `read_table`."""

    frame: pd.DataFrame  # numbers as int64 or float64, dates as datetime64, text as categories (str if nearly unique)
    notes: tuple[Message, ...]
    assumed: ReadOptions  # the options as applied; None where one does not apply to this file
    sheets: tuple[str, ...] = ()
    is_truncated: bool = False  # the file has more rows
    origin: TableOrigin | None = None  # if the rows came from a database
    hashes: Indices | None = None  # if they are a sample: each row's `HASH_COLUMN`
    offsets: Mapping[str, Floats] = frozendict()  # each row's UTC offset in the file, for the columns with a time zone

    def compute_utc_times(self, name: str) -> np.ndarray:
        """Return the times of the date column `name` in UTC. A time without a zone is as written."""
        column = self.frame[name]
        is_shifted = name in self.offsets and get_specification(column).is_local_time
        return add_offsets(column.to_numpy(), -self.offsets[name]) if is_shifted else column.to_numpy()

    @property
    def is_sample(self) -> bool:
        return self.origin is not None and self.origin.is_sample

    @property
    def sampled_share(self) -> float:
        """The share of the database table's rows that `frame` holds; 1 unless it is a sample."""
        return len(self.frame) / max(self.origin.row_count, len(self.frame)) if self.origin and self.is_sample else 1


def _parse_date_columns(
    columns: dict[str, InferredColumn], user_order: DateOrder | None, notes: list[Message]
) -> DateOrder | None:
    """Set the values of the date `columns`. Return the date order applied, or None if no date depends on one."""
    date_columns = {name: column for name, column in columns.items() if column.orders}
    file_orders = list({column.orders for column in date_columns.values()})
    applied_order = None
    for name, column in date_columns.items():
        if column.values is not None:  # ISO dates
            column.specification = column.specification.but(date_order=user_order)
            continue
        order = resolve_order(column.distinct, narrow_orders(column.orders, file_orders, user_order), name)
        last_year = detect_last_year(column.distinct, order, name)
        timestamps = column.timestamps
        if timestamps is None or (order, last_year) != (column.orders[0], DEFAULT_LAST_YEAR):
            timestamps = parse_dates(column.distinct, order, last_year)
        column.values = np.append(timestamps, np.datetime64("NaT", "us"))[column.codes]
        if has_order := len(select_order_dependent(column.distinct)) > 0:
            applied_order = order
            notes.append(Message("Dates in {name} were read as {order}.", name=name, order=ORDER_NAMES[order]))
        column.specification = column.specification.but(
            date_order=order if has_order else user_order, last_year=last_year
        )
        if last_year != DEFAULT_LAST_YEAR:
            notes.append(
                Message(
                    "Two-digit years in {name} were read as {first} to {last}.",
                    name=name,
                    first=last_year - 99,
                    last=last_year,
                )
            )
    return applied_order


def _build_column_notes(columns: dict[str, InferredColumn]) -> list[Message]:
    notes = []
    if names_with_missing := [name for name, column in columns.items() if column.missing_words - {""}]:
        marks = sorted(set.union(*(column.missing_words for column in columns.values())) - {""})
        notes.append(
            Message(
                "{marks} counts as missing in {names}.",
                marks=Listing(marks),
                names=Listing(names_with_missing, max_items=5),
            )
        )
    if names_with_units := [
        name for name, column in columns.items() if column.specification.currency or column.specification.percent
    ]:
        notes.append(
            Message("Currency and percent signs were dropped (12% is 12) in {names}.", names=Listing(names_with_units))
        )
    if digit_code_names := [name for name, column in columns.items() if column.is_digit_code]:
        notes.append(Message("Kept as text, so that no digit is lost: {names}.", names=Listing(digit_code_names)))
    return notes


def _load_chunks(path: Path, options: ReadOptions, max_rows: int | None) -> tuple[TableSource, list[pa.Table], bool]:
    """Return the source, its chunks, and whether any were left unread."""
    chunks: list[pa.Table] = []
    with open_source(path, options, in_memory=max_rows is None) as source:
        for chunk in filter(len, source.chunks):
            if max_rows and not source.sheets and sum(map(len, chunks)) >= max_rows:  # a sheet is in memory already
                return source, chunks, True
            get_progress().report(Message("Reading the file"))
            chunks.append(chunk)
    if not source.names or not chunks:
        raise make_no_rows_error()
    return source, chunks, False


def _infer_columns(
    source: TableSource, chunks: list[pa.Table], decimal: DecimalMark, is_decimal_fixed: bool
) -> dict[str, InferredColumn]:
    def infer_named_column(name: str) -> InferredColumn:
        joined = pa.chunked_array([chunk for part in cells[name] for chunk in part.chunks])
        return infer_column(joined, decimal, is_decimal_fixed, source.kinds.get(name))

    cells = dict(zip(source.names, zip(*(chunk.columns for chunk in chunks), strict=True), strict=True))
    names = [
        name for name in cells if name not in source.unnamed or any(part.null_count < len(part) for part in cells[name])
    ]
    return dict(zip(names, map_in_parallel(infer_named_column, names), strict=True))


def _list_specifications(
    columns: dict[str, InferredColumn],
    source: TableSource,
    file_marks: FileDecimalMarks,
    user_decimal: DecimalMark | None,
) -> dict[str, InputSpecification]:
    """Return each column's specification. One without a decimal mark takes the file's, for use in scoring."""
    known_decimal = user_decimal or (file_marks.decimal if file_marks.columns else None)
    specifications = {}
    for name, column in columns.items():
        specification = source.specifications.get(name, column.specification)
        is_number = isinstance(column.values, np.ndarray) and column.values.dtype.kind != "M"
        if known_decimal and not specification.decimal and (is_number or name in file_marks.columns):
            is_text = column.values is None and not user_decimal
            decimal = choose_column_decimal(column.distinct, known_decimal) if is_text else known_decimal
            specification = specification.model_copy(update={"decimal": decimal})
        if column.missing_words or column.has_text_markers:
            is_formatted = specification.formatted or column.has_text_markers
            specification = specification.but(missing_words=sorted(column.missing_words), formatted=is_formatted)
        if column.offsets is not None:
            specification = record_offsets(specification, np.asarray(column.values), column.offsets)
        specifications[name] = specification
    return specifications


def _localize_times(
    frame: pd.DataFrame, specifications: dict[str, InputSpecification], offsets: Mapping[str, Floats], version: int
) -> None:
    """Make the times in `frame` local, and update `specifications`. With detection `version` 1, they stay in UTC."""
    for name in specifications:
        if version == 1:  # recorded offsets keep a text column in UTC too, if its type is changed to date
            specifications[name] = record_column_offsets(specifications[name], frame[name])
        elif frame[name].dtype.kind == "M":
            specifications[name] = specifications[name].but(is_local_time=True)
            if name in offsets:
                frame[name] = add_offsets(frame[name].to_numpy(), offsets[name])


def read_table(path: str | PathLike[str], options: ReadOptions | None = None, max_rows: int | None = None) -> Table:
    """Read a table of any supported format, and infer the type of each column.

    Args:
        path: The file. Its format is detected from its content.
        options: Overrides for the detected sheet, encoding, separator, header, decimal mark and date order.
        max_rows: Stop after the chunk that reaches this many rows. None reads them all.

    Returns:
        The data in `frame`, a message per assumption in `notes`, and the options as applied in `assumed`.

    Raises:
        AmbiguousDates: If dates fit several orders and `options.date_order` does not select one.
        DataError: If the file is unreadable, holds no table, or exceeds a size limit.
    """
    options = options or ReadOptions()
    source, chunks, is_truncated = _load_chunks(Path(path), options, max_rows)
    file_marks = detect_file_marks(chunks[0], source.assumed.separator)
    decimal, is_guess = options.decimal or file_marks.decimal, file_marks.is_guess and not options.decimal
    columns = _infer_columns(source, chunks, decimal, bool(options.decimal))

    notes = source.notes
    order = _parse_date_columns(columns, options.date_order, notes)
    na_words = (
        set() if options.keep_na else {word for column in columns.values() for word in column.missing_words} & _NA_WORDS
    )
    values = map_in_parallel(
        lambda column: build_text_values(column, na_words) if column.values is None else column.values, columns.values()
    )
    frame = pd.DataFrame(dict(zip(columns, values, strict=True)), copy=False)
    specifications = _list_specifications(columns, source, file_marks, options.decimal)
    offsets = {name: column.offsets for name, column in columns.items() if column.offsets is not None}
    _localize_times(frame, specifications, offsets, options.detection_version)
    attach_provenance(frame, specifications, file_marks.columns if is_guess else ())
    if decimal == ",":
        notes.append(
            Message("The comma is the decimal mark: 1,234 is a little over one, and 1.234 is over a thousand.")
        )
    elif is_guess:
        notes.append(
            Message("The point is the decimal mark: 1.234 is a little over one, and 1,234 is over a thousand.")
        )
    assumed = source.assumed.model_copy(update={"decimal": decimal, "date_order": order or options.date_order})
    notes += _build_column_notes(columns)
    hashes = read_hashes(path)[: len(frame)] if source.origin and source.origin.is_sample else None
    return Table(frame, tuple(notes), assumed, source.sheets, is_truncated, source.origin, hashes, offsets)
