"""Conversion of a driver's rows to Arrow. A column's type can differ between rows, as it does in SQLite."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

import pyarrow as pa

from ..tables.schema import format_label

BATCH_CELLS = 200_000
_ARROW_NATIVE_TYPES = (bool, int, float, str, date, timedelta)


def _convert_decimal(value: Decimal) -> float | int:
    """A whole number stays exact, since a long one is an ID."""
    return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)


def _format_value(value: object) -> str | None:
    if isinstance(value, bytes | memoryview):
        try:
            return bytes(value).decode()
        except UnicodeDecodeError:
            return bytes(value).hex()
    return None if value is None else format_label(value)


def _convert_values(values: Sequence[object]) -> pa.Array:
    types = set(map(type, values)) - {type(None)}
    if Decimal in types:
        return _convert_values([_convert_decimal(value) if isinstance(value, Decimal) else value for value in values])
    if types == {int, float} or (len(types) <= 1 and all(issubclass(item, _ARROW_NATIVE_TYPES) for item in types)):
        with suppress(OverflowError, pa.ArrowInvalid):  # an integer beyond 64 bits, or beyond a double's precision
            return pa.array(values)
    return pa.array(map(_format_value, values), pa.string())


def choose_column_type(types: set[pa.DataType]) -> pa.DataType:
    """Return a type that Parquet stores, for a column whose parts have `types`."""
    types = types - {pa.null()}
    if types == {pa.int64(), pa.float64()}:
        return pa.float64()
    if len(types) != 1 or pa.types.is_nested(data_type := next(iter(types))) or pa.types.is_interval(data_type):
        return pa.string()
    return data_type


def cast_column[Column: (pa.Array, pa.ChunkedArray)](column: Column, data_type: pa.DataType) -> Column | pa.Array:
    """Return `column` as `data_type`, a result of `choose_column_type`."""
    if column.type == data_type:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), data_type)
    if data_type == pa.string():
        return pa.array(map(_format_value, column.to_pylist()), pa.string())
    return column.cast(data_type, safe=False)


def _concatenate_chunks(chunks: Sequence[pa.Array]) -> pa.ChunkedArray:
    data_type = choose_column_type({chunk.type for chunk in chunks})
    if data_type == pa.float64():
        try:
            return pa.chunked_array([chunk.cast(data_type) for chunk in chunks], data_type)
        except pa.ArrowInvalid:  # an integer beyond a double's precision
            data_type = pa.string()
    return pa.chunked_array([cast_column(chunk, data_type) for chunk in chunks], data_type)


def convert_rows(names: Sequence[str], batches: Iterable[Sequence[Sequence[object]]]) -> pa.Table:
    """Return the rows in `batches` as a table. A column of mixed or unknown types becomes text."""
    chunks: list[list[pa.Array]] = [[] for _ in names]
    for batch in batches:
        for column, values in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(_convert_values(values))
    return pa.table([_concatenate_chunks(column) for column in chunks], list(names))
