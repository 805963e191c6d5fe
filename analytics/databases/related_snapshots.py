"""Reading a related table from a database: whole if it is small, and otherwise the rows of the main table's keys."""

from functools import cache
from os import PathLike

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import DataError
from ..messages import Message
from ..sql.dialects import Dialect
from ..sql.expressions import build_in_test
from ..sql.functions import get_functions
from ..tables.readers.reading import Table
from ..tables.related.key_proposal import propose_keys
from ..tables.related.keys import KeyIndex, format_keys
from ..tables.related.loading import make_no_match_error
from ..tables.snapshot import KeySelection, TableOrigin
from ..tables.values.alignment import match_columns
from .connection import Connection
from .hashing import build_blank_key_test, build_canonical_key, build_key_hash, canonicalize_keys, select_sampled_rows
from .snapshot_files import BatchSpool
from .snapshots import describe_table, find_column, get_default_size, read_preview, read_whole_table

MAX_LISTED_KEYS = 50_000  # in the text of a query
_MAX_PENDING_BYTES = 1 << 26
_PREVIEW_ROWS = 100_000


def _to_series(column: pa.ChunkedArray) -> pd.Series:
    """Return `column` without rounding a long integer, as a conversion to floats for the sake of a null would."""
    is_exact = pa.types.is_integer(column.type) or pa.types.is_decimal(column.type)
    return (column.cast(pa.string()) if is_exact else column).to_pandas()


def _select_joined_rows(dialect: Dialect, table: str, key: str, main_select: str, main_key: str) -> str:
    to_join_key = get_functions(dialect).to_join_key
    keys = f"SELECT DISTINCT {to_join_key(build_canonical_key(dialect, main_key))} AS key_ FROM ({main_select}) t"
    return f"SELECT t.* FROM {table} t JOIN ({keys}) k ON k.key_ = {to_join_key(build_canonical_key(dialect, key))}"


def _find_absent_keys(connection: Connection, main_select: str, main_key: str, index: KeyIndex) -> list[str]:
    """Return the canonical keys of `index` that `main_select` no longer gives, since its table has changed."""
    query = f"SELECT DISTINCT {build_canonical_key(connection.dialect, main_key)} FROM ({main_select}) t"
    absent_keys = set(canonicalize_keys(index.texts).to_pylist())
    connection.stream_table(
        query, Message("Matching the keys"), lambda rows: absent_keys.difference_update(rows[0].to_pylist())
    )
    return sorted(absent_keys)


def _list_queries(
    connection: Connection, origin: TableOrigin, main: Table, index: KeyIndex, main_select: str | None
) -> list[str]:
    """Return disjoint queries whose rows include every row that matches `index`."""
    assert origin.selection
    dialect, source = connection.dialect, main.origin
    table, key = dialect.quote_table(origin.table), find_column(origin.selection.key, origin.columns)
    every_row, queries = f"SELECT t.* FROM {table} t", []
    main_key = source and match_columns(source.columns, [origin.selection.main_key]).get(origin.selection.main_key)
    if source and source.is_sample and source.key and main_key == source.key and not source.row_filters:
        condition = f"{build_key_hash(dialect, source.seed, key)} < {source.hash_limit}"
        blank_test = f" OR {build_blank_key_test(dialect, key)}" if source.has_blank_keys else ""
        return [f"{every_row} WHERE {condition}{blank_test}"]
    if source and main_key and source.connection == origin.connection and (main_select or not source.row_filters):
        main_select = main_select or select_sampled_rows(source)
        queries.append(_select_joined_rows(dialect, table, key, main_select, str(main_key)))
        listed_keys = _find_absent_keys(connection, main_select, str(main_key), index)
    else:
        listed_keys = sorted(set(canonicalize_keys(index.texts).to_pylist()))
    if len(listed_keys) > MAX_LISTED_KEYS:
        return [every_row]
    if listed_keys:
        literals = list(map(dialect.quote_string, listed_keys))
        queries.append(f"{every_row} WHERE {build_in_test(build_canonical_key(dialect, key), literals)}")
    return queries


def _spool_matching_rows(connection: Connection, query: str, key: str, index: KeyIndex, spool: BatchSpool) -> None:
    """Add the rows of `query` that match `index` in any letter case, so that `key_case` is decided as for a file."""
    pending: list[pa.Table] = []

    def flush_rows() -> None:
        if pending:
            keys = pa.chunked_array([format_keys(_to_series(rows[key])) for rows in pending])
            ends = np.cumsum(list(map(len, pending)))
            for rows, is_known in zip(pending, np.split(index.match_any_case(keys.to_pandas()), ends), strict=False):
                spool.add_rows(rows.filter(is_known))
            pending.clear()

    def add_rows(rows: pa.Table) -> None:
        pending.append(rows)
        if sum(map(len, pending)) > index.batch_row_count or sum(item.nbytes for item in pending) > _MAX_PENDING_BYTES:
            flush_rows()

    connection.stream_table(query, Message("Reading the related tables"), add_rows)
    flush_rows()


def create_related_snapshot(
    connection: Connection,
    table: str,
    path: str | PathLike[str],
    main: Table,
    *,
    key: str | None = None,
    main_key: str | None = None,
    max_rows: int | None = None,
    main_select: str | None = None,
) -> TableOrigin:
    """Write the rows of a related table to a Parquet file, for `Study.attachments`.

    Args:
        connection: The database.
        table: The table's name, optionally after a schema and a dot.
        path: The file to write.
        main: The study's main table, which may come from a file.
        key: The column of `table` that is matched. None: the proposed one.
        main_key: The column of `main` that it is matched to. None: the proposed one.
        max_rows: The most rows to read whole. The default depends on the columns.
        main_select: A SELECT of the rows of `main`, if its origin does not suffice to repeat it.
    """
    origin = describe_table(connection, table)
    if origin.row_count <= (max_rows or get_default_size(origin)):
        return read_whole_table(connection, origin, path)
    preview, get_index = read_preview(connection, origin, _PREVIEW_ROWS), cache(lambda name: KeyIndex(main.frame[name]))
    key = key and find_column(key, list(preview))
    main_key = main_key and find_column(main_key, list(main.frame))
    key, main_key = propose_keys(main.frame, preview, get_index, key, main_key, main.sampled_share)
    index = get_index(main_key)
    if not len(index):
        raise DataError("The main table has no column {name}. Choose another key.", name=main_key)
    origin = origin.but(selection=KeySelection(key=key, main_key=main_key, key_digest=index.digest))
    with BatchSpool(origin.columns) as spool:
        for query in _list_queries(connection, origin, main, index, main_select):
            _spool_matching_rows(connection, query, find_column(key, origin.columns), index, spool)
        if not spool.row_count:
            raise make_no_match_error(key, main_key)
        spool.write_snapshot(origin, path)
    return origin
