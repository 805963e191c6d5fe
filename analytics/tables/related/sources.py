"""Reading a related table: its first rows to infer the fields, then all rows in batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from ...errors import DataError
from ...messages import Listing, Message
from ..provenance import get_specification
from ..readers.batches import read_batches
from ..readers.reading import Table, read_table
from ..readers.text_inputs import detect_date_orders
from ..schema import Field, factorize_labels
from ..settings import FieldChange, ReadOptions
from ..specification import DateOrder
from ..values.alignment import match_columns
from ..values.coercion import trim_labels
from ..values.dates import AmbiguousDates
from ..values.encoding import convert_seconds, encode_numbers
from ..values.numerals import are_numerals, parse_numbers
from ..values.texts import find_missing_words
lazy from ..preparation.fields import infer_kind, prepare_column
lazy from .column_roles import find_period_column, has_birth_name, has_compact_dates, is_identifier
lazy from .date_detection import detect_date_field, has_unreadable_dates
lazy from .local_days import list_utc_columns, localize_table, with_time_zone
lazy from .missing_codes import propose_missing_codes

SAMPLE_ROWS = 100_000
_MAX_BATCH_BYTES = 1 << 27
ARROW_TYPES = frozendict(number=pa.float64(), date=pa.timestamp("us"), category=pa.large_string())


class RelatedFile(NamedTuple):
    path: Path
    reading: ReadOptions = ReadOptions()


class RowBatch(NamedTuple):
    keys: pd.Series  # as the file wrote them
    values: list[pa.Array]  # of each field, in its type in `ARROW_TYPES`


@dataclass(frozen=True, eq=False)
class TableSample:
    """A table, or its first rows if `table.is_truncated`, and what they show of its columns."""

    table: Table
    missing_codes: Mapping[str, tuple[str, ...]] = frozendict()  # the user's, by column
    time_zone: str | None = None
    later_values: Mapping[str, pd.Series] = frozendict()  # the result of `read_later_values`

    @cached_property
    def utc_columns(self) -> tuple[str, ...]:
        return list_utc_columns(self.table.frame)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The rows, with local times."""
        return localize_table(self.table, self.time_zone).frame

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {str(name): self._infer_field(column) for name, column in self.frame.items()}

    def _infer_field(self, column: pd.Series) -> Field:
        values = self.later_values.get(str(column.name), column)
        if (field := infer_source_field(values, self.table.assumed.date_order)).is_categorical:
            return field
        codes = self.missing_codes.get(field.name)
        if codes is None and field.kind == "number" and not is_identifier(column, field):
            codes = propose_missing_codes(encode_numbers(column, field))
        field = field.but(missing_codes=codes or ())
        return with_local_time(field, self.time_zone) if field.kind == "date" else field

    @cached_property
    def date_columns(self) -> tuple[str, ...]:
        return tuple(
            name
            for name, field in self.fields.items()
            if field.kind == "date" or has_compact_dates(self.frame[name], 6)
        )

    @cached_property
    def date_frame(self) -> pd.DataFrame:
        """`frame` with the date fields parsed, so that a cell such as 0 or "pending" is missing."""
        frame = self.frame.copy(deep=False)
        for name, field in self.fields.items():
            if field.kind == "date" and frame[name].dtype.kind != "M":
                frame[name] = convert_seconds(encode_numbers(frame[name], field))
        return frame

    @cached_property
    def unreadable_date_columns(self) -> tuple[str, ...]:
        names = (name for name in self.fields if name not in self.date_columns and not has_birth_name(name))
        return tuple(name for name in names if has_unreadable_dates(self.later_values.get(name, self.frame[name])))

    @cached_property
    def period_column(self) -> str | None:
        """A column that says when each row is from, but is not one of `date_columns`."""
        others = self.frame.drop(columns=list(self.date_columns))
        return next(iter(self.unreadable_date_columns), None) or find_period_column(others)

    @cached_property
    def id_columns(self) -> frozenset[str]:
        return frozenset(
            name
            for name, field in self.fields.items()
            if name not in self.date_columns and is_identifier(self.frame[name], field)
        )


def infer_source_field(column: pd.Series, date_order: DateOrder | None = None) -> Field:
    """Return how to read `column`. A model stores the result, so it lists no category but words such as "none"."""
    name = str(column.name)
    if has_compact_dates(column, 8):
        return Field(name=name, kind="date", specification=get_specification(column))
    if field := detect_date_field(column, date_order):
        return field
    if (kind := infer_kind(column)) in ("number", "date"):
        return prepare_column(column, FieldChange(name=name), kind, [])[1]
    labels = pa.array(factorize_labels(column)[1], pa.string())
    words = sorted(labels.filter(find_missing_words(labels)).to_pylist())
    return Field(name=name, kind="category", categories=tuple(words), specification=get_specification(column))


def with_local_time(field: Field, time_zone: str | None) -> Field:
    """Return the date `field` with the specification of `with_time_zone`."""
    return field.but(specification=with_time_zone(field.specification, time_zone))


def read_sample(file: RelatedFile) -> Table:
    try:
        return read_table(file.path, file.reading, max_rows=SAMPLE_ROWS)
    except AmbiguousDates as error:  # a later row may decide the order
        orders = detect_date_orders(file.path, file.reading, [Field(name=error.column, kind="date")])
        if error.column not in orders:
            raise
        return read_table(file.path, file.reading.but(date_order=orders[error.column]), SAMPLE_ROWS)


def read_later_values(file: RelatedFile, sample: Table) -> dict[str, pd.Series]:
    """Return the first values in `file` of each column that is blank in its `sample`, and so has no type yet."""
    names = [str(name) for name, column in sample.frame.items() if column.dtype.kind == "f" and column.isna().all()]
    if not sample.is_truncated or not names:
        return {}
    found: dict[str, pd.Series] = {}
    for batch in read_batches(file.path, [], file.reading):
        for name, header in match_columns(batch.rows.columns, [name for name in names if name not in found]).items():
            texts = trim_labels(factorize_labels(batch.rows[header])[1])
            if len(texts := texts.filter(~find_missing_words(texts))):
                decimal = sample.assumed.decimal or "."
                values = parse_numbers(texts, decimal) if are_numerals(texts).all() else texts.to_pylist()
                found[name] = pd.Series(values, name=name)
        if len(found) == len(names):
            break
    return found


def convert_values(column: pd.Series, field: Field) -> pa.Array:
    """Return `column` as the Arrow type of `field`, with null for a missing value."""
    if field.is_categorical:
        codes, labels, _ = factorize_labels(column)
        return pa.array(labels, pa.large_string()).take(pa.array(codes, mask=codes < 0))
    numbers = encode_numbers(column, field)
    return pa.array(convert_seconds(numbers) if field.kind == "date" else numbers, from_pandas=True)


def convert_frame(frame: pd.DataFrame, key: str, fields: Sequence[Field]) -> RowBatch:
    return RowBatch(frame[key], [convert_values(frame[field.name], field) for field in fields])


def make_absent_columns_error(names: Sequence[str]) -> DataError:
    return DataError("The table lacks these columns: {names}. Add them, or choose others.", names=Listing(names))


def iter_file_rows(
    file: RelatedFile,
    key: str,
    fields: Sequence[Field],
    notes: list[Message],
    are_required: bool = True,
    is_sampled: bool = False,
) -> Iterator[RowBatch]:
    """Yield the rows of `file`, parsed as `fields` say. Unless `are_required`, an absent field is missing.

    `is_sampled` says that `fields` were inferred from this file, so that their date orders hold.
    """
    orders = {field.name: order for field in fields if (order := field.specification.date_order)}
    for batch in read_batches(file.path, fields, file.reading, notes, orders if is_sampled else None):
        key_columns = match_columns(batch.rows.columns, [key])
        absent_names = [field.name for field in fields if are_required and field.name not in batch.columns]
        if absent_names or not key_columns:
            raise make_absent_columns_error([key] * (not key_columns) + absent_names)
        values = [
            convert_values(batch.inputs[field.name], field)
            if field.name in batch.columns
            else pa.nulls(len(batch.rows), ARROW_TYPES[field.kind])
            for field in fields
        ]
        yield RowBatch(batch.rows[key_columns[key]], values)


def concatenate_batches(batches: Sequence[RowBatch]) -> RowBatch:
    if len(batches) == 1:
        return batches[0]
    columns = zip(*(batch.values for batch in batches), strict=True)
    keys = [batch.keys for batch in batches]
    if len({column.dtype for column in keys}) > 1:  # a common numeric type would round long IDs
        keys = [column.astype(object) for column in keys]
    return RowBatch(pd.concat(keys, ignore_index=True), [pa.concat_arrays(parts) for parts in columns])


def coalesce_batches(batches: Iterator[RowBatch], row_count: int) -> Iterator[RowBatch]:
    """Yield the rows of `batches` in batches of at least `row_count`, as far as memory allows."""
    pending: list[RowBatch] = []
    for batch in batches:
        pending.append(batch)
        size = sum(values.nbytes for part in pending for values in part.values)
        if sum(len(part.keys) for part in pending) >= row_count or size >= _MAX_BATCH_BYTES:
            batch, pending = concatenate_batches(pending), []
            yield batch
    if pending:
        yield concatenate_batches(pending)
