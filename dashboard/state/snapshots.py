"""Reading a database's tables for the dashboard. These functions run on a worker thread."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from analytics.core.temporary_files import TemporaryDirectory
from analytics.databases.engines import connect_database
from analytics.databases.snapshots import create_snapshot, describe_table, read_preview, suggest_key
from analytics.tables.snapshot import TableOrigin

from .databases import Database

_PREVIEW_ROWS = 20


@dataclass(frozen=True, eq=False)
class TableSummary:
    origin: TableOrigin
    preview: pd.DataFrame
    key: str | None  # the detected customer ID


class SampleOptions(NamedTuple):
    max_rows: int
    key: str | None  # as for `create_snapshot`
    seed: int


def summarize_table(database: Database, table: str) -> TableSummary:
    database.check_table(table)
    with connect_database(database.address) as connection:
        preview = read_preview(connection, origin := describe_table(connection, table))
    return TableSummary(origin, preview.head(_PREVIEW_ROWS), suggest_key(preview))


def read_main_table(database: Database, table: str, options: SampleOptions) -> bytes:
    """Return the content of a snapshot of `table`."""
    database.check_table(table)
    with TemporaryDirectory() as directory, connect_database(database.address) as connection:
        with directory.guard_writes() as output_directory:
            create_snapshot(connection, table, path := output_directory / "snapshot.parquet", **options._asdict())
        return path.read_bytes()
