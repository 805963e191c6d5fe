"""Checks that the database can repeat a preparation, and that its tables still have the sample's columns."""

from ..databases.connection import Connection
from ..databases.snapshots import count_rows
from ..errors import DataError
from ..messages import Listing, Message
from ..tables.snapshot import TableOrigin
from .source import RowSource


def find_obstacle(source: RowSource) -> DataError | None:
    """Return the reason that the database cannot compute the rows of `source`, if there is one."""
    if source.appended_names:
        return DataError(
            "The database cannot count the appended rows of {names}. Combine the tables in a view, and read that.",
            names=Listing(source.appended_names),
        )
    place = source.origin.connection
    origins = {table.name: source.related.get(table.name) for table in source.plan.tables}
    if names := [name for name, origin in origins.items() if origin is None or origin.connection != place]:
        return DataError(
            "To count on all rows, every related table must be read from {connection}. These were not: {names}.",
            connection=place,
            names=Listing(names),
        )
    return None


def create_partition_error() -> DataError:
    return DataError(
        "The sample was not drawn by the customer ID that divides the rows, so the database cannot repeat "
        "the partition. Read the table again and sample by that ID, or partition by a column."
    )


def count_table_rows(connection: Connection, origin: TableOrigin) -> int:
    """Return the present row count of the table of `origin`. Raise `DataError` if it has lost a column."""
    if connection.dialect.name != origin.dialect:
        raise DataError("Connect to {connection} to count on all rows.", connection=origin.connection)
    table, stage = connection.dialect.quote_table(origin.table), Message("Counting the rows")
    columns = connection.fetch_table(f"SELECT * FROM {table} LIMIT 0", stage).column_names
    if absent_names := [name for name in origin.columns if name not in columns]:
        raise DataError(
            "{table} has changed since the sample was drawn, and now lacks {names}. Read it from the database again.",
            table=origin.table,
            names=Listing(absent_names),
        )
    return count_rows(connection, table)
