"""Removal of the non-data rows below a header: empty rows, repeated headers, totals and closing remarks."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Indices
from ...messages import Message
from ..settings import ReadOptions
from .footer import CONTEXT_ROWS, count_footer_rows
from .header import Row, TableHeader


def _find_equal_rows(chunk: pa.Table, cells: Row) -> Indices:
    """Return the indices of the rows of `chunk` that equal `cells`. The first column usually excludes them all."""
    rows = None
    for index, cell in enumerate(cells):
        values = chunk.column(index) if rows is None else chunk.column(index).take(rows)
        if not pa.types.is_floating(values.type):
            is_equal = pc.equal(pc.utf8_trim_whitespace(values.cast(pa.string())), cell).fill_null(not cell)
        else:
            is_equal = pc.and_(values.is_null(nan_is_null=True), not cell)
        matches = np.flatnonzero(is_equal.to_numpy())
        rows = matches if rows is None else rows[matches]
        if not len(rows):
            break
    assert rows is not None
    return rows


def _drop_rows(chunk: pa.Table, rows: Indices) -> pa.Table:
    return chunk.take(np.delete(np.arange(len(chunk)), rows)) if len(rows) else chunk


def _drop_footer(chunk: pa.Table, options: ReadOptions, notes: list[Message]) -> pa.Table:
    filled_rows = np.delete(np.arange(len(chunk)), _find_equal_rows(chunk, [""] * chunk.num_columns))
    if count := count_footer_rows(chunk, filled_rows, options.detection_version):
        notes.append(Message("Rows of totals or remarks left out below the table: {count}.", count=count))
    return chunk.slice(0, filled_rows[-count - 1] + 1 if len(filled_rows) else 0)


def iter_data_chunks(
    chunks: Iterator[pa.Table], header: TableHeader, options: ReadOptions, notes: list[Message]
) -> Iterator[pa.Table]:
    """Yield `chunks` without their non-data rows, and append the counts of those to `notes`."""
    empty_count = header_count = 0

    def clean_chunk(chunk: pa.Table) -> pa.Table:
        nonlocal empty_count, header_count
        empty_rows = _find_equal_rows(chunk, [""] * chunk.num_columns)
        header_rows = _find_equal_rows(chunk, header.first_row) if any(header.first_row) else empty_rows[:0]
        empty_count, header_count = empty_count + len(empty_rows), header_count + len(header_rows)
        return _drop_rows(chunk, np.concatenate([empty_rows, header_rows]))

    pending = None  # the latest rows, retained as context for footer detection
    for chunk in chunks:
        if pending is not None and len(pending) > 2 * CONTEXT_ROWS:
            yield clean_chunk(pending[:-CONTEXT_ROWS])
            pending = pending[-CONTEXT_ROWS:]
        pending = chunk if pending is None else pa.concat_tables([pending, chunk])
    if pending is not None:
        yield clean_chunk(pending if options.keep_footer else _drop_footer(pending, options, notes))
    if empty_count:
        notes.append(Message("Empty rows left out: {count:,}.", count=empty_count))
    if header_count:
        notes.append(Message("Repeats of the header left out: {count:,}.", count=header_count))
