"""A database that a user has connected to, and the checks that limit her to its own tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

lazy import pyarrow.parquet as pq

from analytics.databases.address import Address
from analytics.errors import DataError
lazy from analytics.databases.engines import connect_database
lazy from analytics.tables import snapshot
lazy from analytics.tables.readers.files import unpack_file
lazy from analytics.tables.snapshot import TableOrigin

from ..server import access


@lru_cache(256)  # a stored file never changes
def _read_header(path: Path) -> tuple[TableOrigin | None, int]:
    with unpack_file(path) as (table_path, file_format):  # as the reader does
        origin = snapshot.read_origin(table_path) if file_format == "parquet" else None
        return origin, pq.read_metadata(table_path).num_rows if origin else 0


def read_origin(path: Path) -> TableOrigin | None:
    """Return the origin that reading `path` gives, without reading its rows."""
    return _read_header(path)[0]


def read_row_count(path: Path) -> int:
    """Return the number of rows in the snapshot at `path`."""
    return _read_header(path)[1]


def _check_address(address: Address) -> None:
    if not access.current.allows_address(address):
        raise DataError("This server connects only to the databases that its operator has configured.")


@dataclass(frozen=True, eq=False)
class Database:
    """An address that has worked, and its tables and views. It holds no open connection."""

    address: Address
    tables: tuple[str, ...]

    def check_table(self, table: str) -> None:
        """Raise unless the catalog lists `table`: an engine also takes files and its own settings for tables."""
        _check_address(self.address)
        if table not in self.tables:
            raise DataError("{address} has no table or view {name}.", address=str(self.address), name=table)

    def check_snapshots(self, paths: Sequence[Path]) -> None:
        """Raise unless `paths[0]` is a snapshot, and each snapshot in `paths` names a table of this database.

        Anyone can forge an origin. Its dialect decides how names are quoted, so it must be the engine's.
        """
        if read_origin(paths[0]) is None:
            raise DataError("This table was not read from a database.")
        for origin in filter(None, map(read_origin, paths)):
            if origin.dialect != self.address.dialect.name:
                raise DataError("{name} was read from another kind of database.", name=origin.table)
            self.check_table(origin.table)


def open_database(address: Address) -> Database:
    """Connect to `address`, if this server allows it, and list its tables."""
    _check_address(address)
    with connect_database(address) as connection:
        return Database(address, tuple(connection.list_tables()))
