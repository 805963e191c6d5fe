"""The user's data folder, and the SQLite file in it. docs/formats.md describes both."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs

from analytics.core.atomic_files import make_disk_full_error
from analytics.errors import DataError

from .migrations import MIGRATIONS

VERSION = len(MIGRATIONS)


def get_data_directory() -> Path:
    return Path(os.environ.get("PONKAN_HOME") or platformdirs.user_data_dir("ponkan", appauthor=False)).expanduser()


def get_tables_directory() -> Path:
    return get_data_directory() / "tables"


@contextmanager
def open_transaction(*, writing: bool = False) -> Iterator[sqlite3.Connection]:
    """Yield a connection inside a transaction. With `writing`, it takes the write lock at once."""
    path = get_data_directory() / "ponkan.sqlite3"
    try:
        get_data_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
        get_tables_directory().mkdir(mode=0o700, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=30, autocommit=True)) as connection:
            connection.row_factory = sqlite3.Row
            _upgrade_schema(connection, path)
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield connection
            connection.execute("COMMIT")
    except (sqlite3.DatabaseError, OSError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_FULL:
            raise make_disk_full_error(path) from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DataError(
                "The list of saved analyses, {path}, is damaged. Restore it from a backup, or move it away to start "
                "an empty one.",
                path=path,
            ) from error
        raise DataError(
            "The saved analyses in {path} cannot be used ({reason}). Check that the disk has room and that you may "
            "write there, or set PONKAN_HOME to another folder.",
            path=get_data_directory(),
            reason=error,
        ) from error


def _upgrade_schema(connection: sqlite3.Connection, path: Path) -> None:
    """Apply the pending migrations in one transaction, so that a crash leaves the earlier version intact."""
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
    version = _read_version(connection, path)
    if version == VERSION:
        return
    if not version:
        connection.execute("PRAGMA auto_vacuum = FULL")
    connection.execute("BEGIN IMMEDIATE")
    for migrate in MIGRATIONS[_read_version(connection, path) :]:  # another process may have held the lock first
        migrate(connection, get_tables_directory())
    connection.execute(f"PRAGMA user_version = {VERSION}")
    connection.execute("COMMIT")


def _read_version(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise DataError("{name} was saved by a newer version of Ponkan. Upgrade Ponkan to open it.", name=path)
    return version
