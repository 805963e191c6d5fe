"""Reading a database table into a snapshot: whole if it fits, and otherwise sampled in the engine."""

from collections.abc import Sequence
from datetime import UTC, datetime
from os import PathLike

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core.temporary_files import TemporaryDirectory
from ..errors import DataError
from ..messages import Listing, Message
from ..tables.inference.identifiers import IdKind, classify_id, is_row_id_column
from ..tables.limits import check_column_count
from ..tables.readers.reading import read_table
from ..tables.related.key_proposal import propose_collapse_key
from ..tables.settings import ReadOptions
from ..tables.snapshot import HASH_COLUMN, HASH_RANGE, TableOrigin
from ..tables.values.alignment import match_columns
from ..tables.values.dates import AmbiguousDates
from .connection import Connection
from .hashing import build_blank_key_test, select_sampled_rows
from .snapshot_files import write_snapshot

DEFAULT_ROWS = 1_000_000
DEFAULT_CELLS = 20_000_000
MIN_SAMPLE_ROWS = 100
MAX_SAMPLE_CELLS = 200_000_000  # `check_unpacked_size` allows a little more
_PREVIEW_CELLS = 400_000
_MAX_OVERSHOOT = 2  # of a sample's expected size; only a key with a few huge values exceeds it


class UnevenKeyError(DataError):
    """The sample's size is far from the expected one, since a few values of the key hold most rows."""


def get_default_size(origin: TableOrigin) -> int:
    """Return the most rows that are read whole by default, which is also the default size of a sample."""
    return min(DEFAULT_ROWS, DEFAULT_CELLS // len(origin.columns))


def get_max_size(origin: TableOrigin) -> int:
    return MAX_SAMPLE_CELLS // (len(origin.columns) + 1)


def resolve_size(origin: TableOrigin, max_rows: int | None) -> int:
    """Return `max_rows` or its default. Raise `DataError` if it is out of range for the table of `origin`."""
    if max_rows is None:
        return get_default_size(origin)
    if max_rows < MIN_SAMPLE_ROWS or min(max_rows, origin.row_count) > get_max_size(origin):
        raise DataError(
            "The sample size must be from {low:,} to {high:,} rows for this table; got {value:,}.",
            low=MIN_SAMPLE_ROWS,
            high=get_max_size(origin),
            value=max_rows,
        )
    return max_rows


def find_column(name: str, columns: Sequence[str]) -> str:
    """Return the one of `columns` that `name` matches, regardless of case and padding."""
    if name not in (matches := match_columns(columns, [name])):
        raise DataError("The table has no column {name}. Choose one of: {names}.", name=name, names=Listing(columns))
    return str(matches[name])


def fetch_count(connection: Connection, query: str) -> int:
    return int(connection.fetch_table(query, Message("Counting the rows"))[0][0].as_py())


def count_rows(connection: Connection, quoted_table: str) -> int:
    return fetch_count(connection, f"SELECT COUNT(*) FROM {quoted_table}")


def describe_table(connection: Connection, table: str) -> TableOrigin:
    """Return the origin of `table` as if it were read whole."""
    quoted_table = connection.dialect.quote_table(table)
    columns = connection.fetch_table(f"SELECT * FROM {quoted_table} LIMIT 0", Message("Reading the table")).column_names
    check_column_count(len(columns))
    if not columns or not (row_count := count_rows(connection, quoted_table)):
        raise DataError("The table {name} has no rows. Choose another.", name=table)
    return TableOrigin.from_values(
        connection=str(connection.address),
        dialect=connection.dialect.name,
        table=table,
        columns=columns,
        row_count=row_count,
        read_at=datetime.now(UTC).replace(microsecond=0),
    )


def read_whole_table(connection: Connection, origin: TableOrigin, path: str | PathLike[str]) -> TableOrigin:
    query = f"SELECT * FROM {connection.dialect.quote_table(origin.table)}"
    rows = connection.fetch_table(query, Message("Reading the table"), origin.row_count)
    write_snapshot(rows, origin := origin.but(row_count=len(rows)), path)
    return origin


def read_preview(connection: Connection, origin: TableOrigin, max_rows: int = _PREVIEW_CELLS) -> pd.DataFrame:
    """Return the first rows of the table, with the types that a study would infer."""
    limit = min(max_rows, _PREVIEW_CELLS // len(origin.columns))
    query = f"SELECT * FROM {connection.dialect.quote_table(origin.table)} LIMIT {limit}"
    rows = connection.fetch_table(query, Message("Reading the table"))
    with TemporaryDirectory() as directory:
        write_snapshot(rows, origin, path := directory.path / "preview.parquet")
        try:
            return read_table(path).frame
        except AmbiguousDates as ambiguity:  # no key is a date
            return read_table(path, ReadOptions(date_order=ambiguity.orders[0])).frame


def suggest_key(preview: pd.DataFrame) -> str | None:
    """Return the column of `preview` that identifies customers, or else one that identifies rows."""
    if name := propose_collapse_key(preview):
        return name
    # The first rows of a monthly table are of one month, so that no customer repeats in them.
    kinds = {str(name): classify_id(column) for name, column in preview.items()}
    for kind in (IdKind.CUSTOMER, IdKind.ACCOUNT, IdKind.CONTACT):
        if names := [name for name in kinds if kinds[name] == kind]:
            return max(names, key=lambda name: preview[name].nunique())
    return next((name for name in kinds if is_row_id_column(preview[name]) and preview[name].is_unique), None)


def compute_hash_limit(sample_size: int, row_count: int) -> int:
    return min(HASH_RANGE, HASH_RANGE * sample_size // row_count)


def with_sample_key(connection: Connection, origin: TableOrigin, key: str | None) -> TableOrigin:
    """Return `origin` with the column `key`, or with None for a sample of single rows."""
    if HASH_COLUMN in map(str.lower, origin.columns):
        raise DataError("A sample needs the column name {name} for itself. Rename that column.", name=HASH_COLUMN)
    if not key:
        return origin.but(key=None, has_blank_keys=False)
    key, dialect = find_column(key, origin.columns), connection.dialect
    rows = f"SELECT 1 AS one_ FROM {dialect.quote_table(origin.table)} t WHERE {build_blank_key_test(dialect, key)}"
    return origin.but(key=key, has_blank_keys=fetch_count(connection, f"SELECT COUNT(*) FROM ({rows} LIMIT 1) b") > 0)


def fetch_sample(connection: Connection, origin: TableOrigin, query: str, expected_count: int) -> pa.Table:
    """Return the rows of `query`, in an order that is the same in every run but for the rows of one customer."""
    max_count = _MAX_OVERSHOOT * expected_count + 1_000
    rows = connection.fetch_table(f"{query} LIMIT {max_count}", Message("Drawing the sample"), expected_count)
    if not expected_count / _MAX_OVERSHOOT <= len(rows) < max_count:
        raise UnevenKeyError(
            "{name} has too few different values to sample by. Choose the customers' ID, or sample by row.",
            name=origin.key,
        )
    return sort_sample(rows, origin)


def sort_sample(rows: pa.Table, origin: TableOrigin) -> pa.Table:
    """Sort by customer. A parallel engine returns one customer's rows in any order, so their values break ties."""
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp, pa.types.is_date, pa.types.is_string)
    names = dict.fromkeys(filter(None, [origin.key, HASH_COLUMN, *rows.column_names]))
    types = {field.name: field.type for field in rows.schema}
    sortable = [name for name in names if name in types and any(check(types[name]) for check in checks)]
    return rows.sort_by([(pc.field(name), "ascending") for name in sortable])


def create_snapshot(
    connection: Connection,
    table: str,
    path: str | PathLike[str],
    *,
    max_rows: int | None = None,
    key: str | None = None,
    seed: int = 1,
) -> TableOrigin:
    """Write the rows of a table or view, or a sample of them, to a Parquet file that `Study` reads.

    Args:
        connection: The database.
        table: The table's name, optionally after a schema and a dot.
        path: The file to write.
        max_rows: The most rows to read whole, and the expected size of a sample. The default depends on the columns.
        key: The column whose values are sampled whole. None: the detected customer ID. "": single rows.
        seed: Another seed draws another sample.
    """
    table_origin = describe_table(connection, table).but(seed=seed)
    if table_origin.row_count <= (size := resolve_size(table_origin, max_rows)):
        return read_whole_table(connection, table_origin, path)

    def draw_sample(key: str | None) -> TableOrigin:
        origin = with_sample_key(connection, table_origin, key)
        origin = origin.but(hash_limit=compute_hash_limit(size, origin.row_count))
        write_snapshot(fetch_sample(connection, origin, select_sampled_rows(origin), size), origin, path)
        return origin

    if key is not None:
        return draw_sample(key)
    try:
        return draw_sample(suggest_key(read_preview(connection, table_origin)))
    except UnevenKeyError:  # the detected column is no customer ID
        return draw_sample(None)
