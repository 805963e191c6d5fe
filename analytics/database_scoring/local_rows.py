"""Some raw rows of the main table, with their related rows, in files that are then read as any others."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.temporary_files import TemporaryDirectory
from ..databases.connection import Connection
from ..databases.hashing import build_canonical_key, canonicalize_keys
from ..databases.related_snapshots import MAX_LISTED_KEYS
from ..databases.snapshot_files import BatchSpool, write_snapshot
from ..errors import DataError
from ..export.sql.field_reader import read_input
from ..export.sql.inputs import INPUT_STEP, RawColumn
from ..export.sql.joins import DatabaseTable
from ..export.sql.layout import find_column
from ..messages import Message
from ..sql.expressions import TRUE, build_conjunction, build_in_test
from ..sql.query import Query, finish_query
from ..tables.formulas.primitives import count_days
from ..tables.new_data.field_recipe import list_table_columns
from ..tables.new_data.files import GivenFile, NewFiles
from ..tables.new_data.table import DayCounts, NewTable, open_new_table
from ..tables.readers.batches import read_batches
from ..tables.related.keys import format_keys
from ..tables.related.plan import TablePlan
from ..tables.related.reports import name_table
from .tables import ScoringTables

_READING = Message("Reading the related tables")


@dataclass(frozen=True, eq=False)
class LocalRows:
    table: NewTable
    directory: TemporaryDirectory  # holds the files of `table`, and is deleted when this object is collected


def list_canonical_keys(column: pd.Series) -> list[str]:
    """Return the distinct keys in `column`, in order, as `build_canonical_key` writes them."""
    return list(dict.fromkeys(canonicalize_keys(format_keys(column).drop_null()).to_pylist()))


def fetch_rows_by_key(
    connection: Connection,
    tables: ScoringTables,
    table: DatabaseTable,
    key: str,
    keys: Iterable[str],
    path: Path,
    row_test: str = TRUE,
) -> None:
    """Write the rows of `table` that have one of the canonical `keys` and pass `row_test` to `path`."""
    dialect = tables.dialect
    select = f"SELECT {tables.quote_columns(table.columns, 't')} FROM {dialect.quote_table(table.name)} t"
    with BatchSpool(table.columns) as spool:
        for part in batched(keys, MAX_LISTED_KEYS, strict=False):
            condition = build_in_test(build_canonical_key(dialect, key), list(map(dialect.quote_string, part)))
            connection.stream_table(
                f"{select} WHERE {build_conjunction([condition, row_test])}", _READING, spool.add_rows
            )
        if not spool.row_count:  # a file needs a row, and the check of coverage reports that it matches nothing
            spool.add_rows(connection.fetch_table(f"{select} LIMIT 1", _READING))
        if not spool.row_count:
            raise DataError("The table {name} has no rows. Choose another.", name=table.name)
        spool.write_snapshot(tables.main, path)


def _count_rows_by_day(connection: Connection, plan: TablePlan, table: DatabaseTable) -> Counter[int]:
    field, dialect = plan.date_field, connection.dialect
    assert field
    query = Query(table.name, dialect, table.columns)
    column = RawColumn(field, find_column(field.name, table.columns), dialect, query)
    value = query.define_helper(INPUT_STEP, field.name, *read_input(column))
    if field.kind == "date":
        value = count_days(dialect, dialect.format_timestamp(0), value)
    days = query.build_projection([("day_", value)])
    select = finish_query(f"SELECT day_, COUNT(*) AS count_ FROM ({days}) d WHERE day_ IS NOT NULL GROUP BY day_")
    counts = Counter[int]()
    for row in connection.fetch_table(select, _READING).to_pylist():
        if field.kind == "date":
            counts[int(row["day_"])] += row["count_"]
        elif 0 < row["day_"] < 1e6:  # such as 202406
            year, month = divmod(int(row["day_"]), 100)
            counts[int(np.array((year - 1970) * 12 + month - 1, "M8[M]").astype("M8[D]").astype(int))] += row["count_"]
    return counts


def count_rows_by_day(connection: Connection, tables: ScoringTables) -> DayCounts:
    """Count all rows of each dated table. A sample of a sparse table would seem to end early."""
    counts = {}
    for plan in (plan for plan in tables.recipe.plan.all_tables if plan.date_field):
        table = tables.get_table(plan)
        try:
            counts[plan.name] = _count_rows_by_day(connection, plan, table)
        except DataError as error:
            raise name_table(table.name, error) from None
    return counts


def _get_main_key(tables: ScoringTables, plan: TablePlan) -> str:
    """Return the raw column whose values include those that `plan` is matched to."""
    fields = collapse.fields if (collapse := tables.recipe.plan.collapse) else ()
    names = (field.source.name for field in fields if field.name == plan.main_key and field.source)
    return find_column(next(names, plan.main_key), tables.main.columns)


def open_local_rows(
    connection: Connection, tables: ScoringTables, directory: TemporaryDirectory, path: Path, day_counts: DayCounts
) -> LocalRows:
    """Fetch the related rows of the main rows in `path`, a file in `directory`, and join them as for any file."""
    files = []
    for number, plan in enumerate(tables.recipe.plan.tables):
        name, columns = tables.related[plan.name]
        needed = DatabaseTable(
            name, list(dict.fromkeys(find_column(item, columns) for item in list_table_columns(plan)))
        )
        main_key = _get_main_key(tables, plan)
        keys = list_canonical_keys(pd.concat(batch.rows[main_key] for batch in read_batches(path, ())))
        files.append(GivenFile(directory.path / f"{number}.parquet", plan.name, name=name))
        fetch_rows_by_key(connection, tables, needed, find_column(plan.key, columns), keys, files[-1].path)
    new_files = NewFiles(path, related=tuple(files), as_of=tables.as_of)
    table = open_new_table(tables.recipe, new_files, tables.names, day_counts=day_counts)
    checks = (replace(check, report=check.report.but(is_partial=True)) for check in table.checks)
    return LocalRows(replace(table, checks=tuple(checks)), directory)


def store_rows(
    connection: Connection, tables: ScoringTables, rows: pa.Table, columns: Sequence[str], day_counts: DayCounts
) -> LocalRows:
    """Do as `open_local_rows` for the `columns` of the main `rows`."""
    directory = TemporaryDirectory()
    with directory.guard_writes():
        write_snapshot(rows.select(columns), tables.main, path := directory.path / "main.parquet")
        return open_local_rows(connection, tables, directory, path, day_counts)
