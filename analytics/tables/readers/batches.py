"""Batch-wise reading of a file for scoring in bounded memory, with a model's inputs parsed as in training."""

import re
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from ...messages import Message, speaking
from ..schema import Field
from ..settings import ReadOptions
from ..specification import DateOrder
from ..values.alignment import convert_column, match_columns
from .formats import open_source, pin_encoding
from .source import make_no_rows_error
from .text_inputs import TextInputReader, detect_date_orders, is_text_type

_HAN = re.compile("[\u4e00-\u9fff]")
_MIN_BATCH_ROWS, _MAX_BATCH_BYTES = 5_000, 1 << 26


class Batch(NamedTuple):
    """Consecutive rows of a file. Both frames are indexed by the row's index in the file."""

    rows: pd.DataFrame  # every column, as the file wrote it
    inputs: pd.DataFrame  # the fields that the file has, under their own names; numbers and dates are parsed
    columns: dict[str, str]  # the column of `rows` behind each of `inputs`


def _coalesce_chunks(chunks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Concatenate short `chunks`, as a wide table has, because each column of a batch has a fixed cost."""
    pending, size = list[pa.Table](), 0
    for chunk in filter(len, chunks):
        pending.append(chunk)
        size += chunk.get_total_buffer_size()
        if sum(map(len, pending)) >= _MIN_BATCH_ROWS or size >= _MAX_BATCH_BYTES:
            yield pa.concat_tables(pending).combine_chunks()
            pending, size = [], 0
    if pending:
        yield pa.concat_tables(pending).combine_chunks()


def _to_frame(chunk: pa.Table) -> pd.DataFrame:
    """Convert `chunk` to dtypes that do not depend on whether it has a missing value, so that all batches agree."""
    decoded = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in chunk.columns
    ]
    native_type_checks = (is_text_type, pa.types.is_floating, pa.types.is_timestamp)
    return pa.table(decoded, chunk.column_names).to_pandas(
        types_mapper=lambda data_type: (
            None if any(is_native(data_type) for is_native in native_type_checks) else pd.ArrowDtype(data_type)
        )
    )


def read_batches(
    path: str | PathLike[str],
    fields: Sequence[Field],
    options: ReadOptions | None = None,
    notes: list[Message] | None = None,
    date_orders: dict[str, DateOrder] | None = None,
) -> Iterator[Batch]:
    """Yield every row of `path` in order, with the columns for `fields` parsed by their training conventions.

    `options` overrides what is detected. After the last batch, messages about assumptions and skipped rows are appended
    to `notes`. `date_orders`, by field, saves the pass over the file that detects them.
    """
    path, options, start = Path(path), options or ReadOptions(), 0
    if any(_HAN.search(text) for field in fields for text in (field.name, *field.categories)):
        with speaking("zh_CN"):  # Chinese text in the model breaks a tie between encodings
            options = pin_encoding(path, options)

    def get_date_orders() -> dict[str, DateOrder]:
        return detect_date_orders(path, options, fields) if date_orders is None else date_orders

    with open_source(path, options, in_memory=False) as source:
        columns = match_columns(source.names, (field.name for field in fields))
        reader = TextInputReader(options.decimal, source.assumed.separator, get_date_orders)
        for chunk in _coalesce_chunks(source.chunks):
            rows = _to_frame(chunk).set_axis(pd.RangeIndex(start, start + len(chunk)))
            inputs = {}
            for field in (field for field in fields if field.name in columns):
                name = columns[field.name]
                column = rows[name]
                if name in source.specifications:
                    column = convert_column(column, source.specifications[name], field)
                is_text = is_text_type(chunk.schema.field(name).type) and column.dtype == "str"
                inputs[field.name] = reader.read_column(chunk, name, field, rows.index) if is_text else column
            yield Batch(rows, pd.DataFrame(inputs, rows.index, copy=False), columns)
            start += len(chunk)
        if notes is not None:
            notes += [*source.notes, *reader.notes]
    if not start:
        raise make_no_rows_error()
