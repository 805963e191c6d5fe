"""Creating a table from a query: it appears complete or not at all, and nothing that exists is replaced."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..core.progress import Progress, get_progress, track_progress
from ..errors import DataError
from ..messages import Message
from ..sql.dialects import split_table_name
from .address import Address
from .connection import Connection, DisconnectedError
from .engines import connect_database
from .snapshots import count_rows

MAX_NAME_BYTES = 63  # PostgreSQL would shorten a longer name silently
STAGING_PREFIX = "ponkan_unfinished_"
_SESSION_SCHEMAS = frozendict(sqlite=("temp",), duckdb=("temp", "memory", "system"), postgres=("pg_temp",))
_CURRENT_SCHEMA = frozendict(sqlite="'main'", mysql="DATABASE()")
_STRICT_MODES = ("TRADITIONAL", "STRICT_TRANS_TABLES", "STRICT_ALL_TABLES", "NO_ZERO_IN_DATE", "NO_ZERO_DATE")
_WRITING = Message("Writing the table")
_duckdb_lock = threading.Lock()  # DuckDB's file lock excludes only other processes


class UnsettledWriteError(DataError):
    """Writing failed, and the database may differ from before. The message says how."""


def require_new_name(connection: Connection, name: str) -> None:
    """Raise `DataError` if `name` is invalid, or a table or view has it in any letter case."""
    dialect = connection.dialect
    parts = split_table_name(name) if name.isprintable() else []
    if not parts or not all(part and part == part.strip() and len(part.encode()) <= MAX_NAME_BYTES for part in parts):
        raise DataError(
            "Name the new table as in scored or sales.scored, in at most {limit} letters or {characters} Chinese "
            "characters; got {name}.",
            limit=MAX_NAME_BYTES,
            characters=MAX_NAME_BYTES // 3,
            name=repr(name),
        )
    if len(parts) > 1 and parts[0].casefold() in _SESSION_SCHEMAS.get(dialect.name, ()):
        raise DataError("A table in {schema} would vanish with the connection. Choose another schema.", schema=parts[0])
    query = f"SELECT {_CURRENT_SCHEMA.get(dialect.name, 'CURRENT_SCHEMA()')}"
    schema = connection.fetch_table(query, Message("Listing the tables"))[0][0].as_py() or ""

    def normalize_path(table: str) -> list[str]:
        return [part.casefold() for part in [schema, *split_table_name(table)][-2:]]

    for table in connection.list_tables():
        if normalize_path(table) == normalize_path(name):
            raise DataError("{name} already exists, and is never replaced. Choose another name.", name=table)


@contextmanager
def _ignore_cancellation(stage: Message) -> Iterator[None]:
    """Cancel has no effect within the block."""
    get_progress().stage, get_progress().share = stage, None
    with track_progress(Progress()):
        yield


def _make_unknown_error(connection: Connection, name: str) -> DataError:
    return UnsettledWriteError(
        "The connection to {address} was lost, and it is not known whether {name} was written. Once the database has "
        "ended the statement, the table is either complete or absent. Look for it before you try again.",
        address=str(connection.address),
        name=name,
    )


def _make_unwritten_error(connection: Connection, name: str) -> DataError:
    return DisconnectedError(
        "The connection to {address} was lost, and {name} was not written. Try again.",
        address=str(connection.address),
        name=name,
    )


def _create_in_transaction(connection: Connection, name: str, select: str) -> int:
    """On any failure before the commit, closing the connection rolls the table back."""
    table = connection.dialect.quote_table(name)
    try:
        connection.begin_transaction(_WRITING)
        connection.execute(f"CREATE TABLE {table} AS {select}", _WRITING)
        row_count = count_rows(connection, table)
    except DisconnectedError:
        raise _make_unwritten_error(connection, name) from None
    get_progress().check_cancelled()
    try:
        with _ignore_cancellation(_WRITING):
            connection.commit_transaction(_WRITING)
    except DisconnectedError:
        raise _make_unknown_error(connection, name) from None
    return row_count


def _create_in_mysql(connection: Connection, name: str, select: str) -> int:
    """The statement is atomic, but commits itself. A staging table would need the privileges ALTER and DROP."""
    table, mode = connection.dialect.quote_table(name), "@@sql_mode"
    for flag in _STRICT_MODES:  # they would fail the statement at what is only a warning in the same SELECT
        mode = f"REPLACE({mode}, '{flag}', '')"
    connection.execute(f"SET SESSION sql_mode = {mode}", _WRITING)
    connection.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", _WRITING)  # locks no source row
    is_created = False
    try:
        connection.execute(f"CREATE TABLE {table} AS {select}", _WRITING)
        is_created = True
        return count_rows(connection, table)
    except BaseException:
        _undo_mysql_creation(connection, name, is_created)
        raise


def _undo_mysql_creation(connection: Connection, name: str, is_created: bool) -> None:
    """Drop the table only if this connection's statement is known to have created it."""
    try:
        is_created = connection.wait_for_statement() or is_created
        if is_created:
            with _ignore_cancellation(Message("Stopping")):
                connection.execute(f"DROP TABLE {connection.dialect.quote_table(name)}", _WRITING)
    except DataError as error:
        if not is_created:
            raise _make_unknown_error(connection, name) from None
        raise UnsettledWriteError(
            "{name} was already complete, and could not be removed. {problem}", name=name, problem=error.message
        ) from None


def _create_in_spark(connection: Connection, name: str, select: str) -> int:
    """Fill a staging table, and rename it. Two CREATE statements for one name would write to the same directory."""
    dialect, staging_name = connection.dialect, f"{STAGING_PREFIX}{secrets.token_hex(6)}"
    staging = ".".join(map(dialect.quote_identifier, [*split_table_name(name)[:-1], staging_name]))
    is_staged = is_renaming = False
    try:
        # A CREATE that fails leaves its directory, which only DROP removes.
        connection.execute(f"CREATE TABLE {staging} AS SELECT * FROM ({select}) empty_ LIMIT 0", _WRITING)
        is_staged = True
        connection.execute(f"INSERT INTO {staging} {select}", _WRITING)
        row_count = count_rows(connection, staging)
        require_new_name(connection, name)
        with _ignore_cancellation(_WRITING):
            is_renaming = True
            connection.execute(f"ALTER TABLE {staging} RENAME TO {dialect.quote_table(name)}", _WRITING)
    except BaseException as error:
        is_lost = isinstance(error, DisconnectedError)
        if isinstance(error, DataError) and not (is_lost or is_staged):  # refused, as for a missing privilege
            raise
        try:
            with _ignore_cancellation(Message("Stopping")):
                if not is_lost:
                    connection.wait_for_statement()
                with connect_database(connection.address, is_writable=True) as new_connection:
                    new_connection.execute(f"DROP TABLE IF EXISTS {staging}", _WRITING)
        except DataError:
            if not (is_lost and is_renaming):
                raise UnsettledWriteError(
                    "{name} was not written, and {address} could not be made to drop the unfinished table {staging}. "
                    "Drop it yourself if it exists.",
                    name=name,
                    address=str(connection.address),
                    staging=staging_name,
                ) from error
        if is_lost:
            raise (_make_unknown_error if is_renaming else _make_unwritten_error)(connection, name) from None
        raise
    return row_count


@contextmanager
def _lock_writes(address: Address) -> Iterator[None]:
    if address.dialect.name != "duckdb":
        yield
        return
    while not _duckdb_lock.acquire(timeout=0.1):
        get_progress().report(Message("Waiting for another table to be written"))
    try:
        yield
    finally:
        _duckdb_lock.release()


def create_table(address: Address, name: str, select: str) -> int:
    """Create the table `name` from the query `select`, and return its row count.

    Raises:
        UnsettledWriteError: The connection was lost at a time when the outcome cannot be known or undone.
        DataError: The name is taken, or the query failed. The database is unchanged, as it is after Cancel.
    """
    creators = {"mysql": _create_in_mysql, "spark": _create_in_spark}
    with _lock_writes(address), connect_database(address, is_writable=True) as connection:
        require_new_name(connection, name)
        return creators.get(address.dialect.name, _create_in_transaction)(connection, name, select)
