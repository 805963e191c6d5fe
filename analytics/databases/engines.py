"""A `Connection` for each engine."""

import hashlib
import sqlite3
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import pyarrow as pa
lazy import duckdb

from ..core.temporary_files import TemporaryDirectory
from ..errors import DataError
from ..messages import Message
from .address import Address
from .column_types import (
    convert_duckdb_columns,
    convert_spark_columns,
    register_mysql_decoders,
    register_postgresql_loaders,
    set_time_zone,
)
from .connection import CONNECT_TIMEOUT_SECONDS, Connection, require_packages
from .row_conversion import BATCH_CELLS, convert_rows

DUCKDB_MEMORY_LIMIT = "512MB"  # DuckDB runs in this process. Beyond the limit, it spills to a temporary directory
DUCKDB_THREAD_COUNT = 2  # a grouping that spills needs its own buffers for each, within the limit
_SYSTEM_SCHEMAS = "('information_schema', 'pg_catalog', 'mysql', 'performance_schema', 'sys')"


def _get_existing_file(address: Address) -> Path:
    if not (path := Path(address.database).expanduser()).is_file():
        if address.name:
            raise FileNotFoundError(f"There is no file {path}")
        raise DataError("There is no database file {name}. Check the path in the address.", name=path.name)
    return path.resolve()


class _CursorConnection(Connection):
    """An engine whose driver returns rows of Python values."""

    _time_zone: tzinfo = UTC  # the server's, before the session changes to UTC

    def _iter_batches(self, names: list[str], cursor: Any) -> Iterator[list]:
        while rows := cursor.fetchmany(BATCH_CELLS // len(names) + 1):
            self._row_count += len(rows)
            yield rows

    def _convert_cursor(self, names: list[str], cursor: Any) -> pa.Table:
        return set_time_zone(convert_rows(names, self._iter_batches(names, cursor)), self._time_zone)

    def _stream_cursor(self, names: list[str], cursor: Any, consume: Callable[[pa.Table], object]) -> None:
        for rows in self._iter_batches(names, cursor):
            consume(set_time_zone(convert_rows(names, [rows]), self._time_zone))


class SQLiteConnection(_CursorConnection):
    def _open_session(self) -> None:
        uri = f"{_get_existing_file(self.address).as_uri()}?mode={'rw' if self.is_writable else 'ro'}"
        self._database = sqlite3.connect(uri, uri=True, autocommit=True, check_same_thread=False)
        self._database.create_function(
            "MD5", 1, lambda text: hashlib.md5(text.encode()).hexdigest(), deterministic=True
        )
        self._database.create_function("PARSE_HEX", 1, lambda text: int(text, 16), deterministic=True)

    def _close_session(self) -> None:
        self._database.close()

    def _fetch_table(self, query: str) -> pa.Table:
        cursor = self._database.execute(query)
        return self._convert_cursor([column[0] for column in cursor.description], cursor)

    def _stream_table(self, query: str, consume: Callable[[pa.Table], object]) -> None:
        cursor = self._database.execute(query)
        self._stream_cursor([column[0] for column in cursor.description], cursor, consume)

    def _execute(self, statement: str) -> None:
        self._database.execute(statement)

    def _cancel_statement(self) -> None:
        self._database.interrupt()

    def _list_table_paths(self) -> list[tuple[str, ...]]:
        query = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        return self._database.execute(query).fetchall()


class DuckDBConnection(Connection):
    def _open_session(self) -> None:
        # The file is attached to a private instance: DuckDB's shared one allows a single configuration per file.
        path, self._spill_directory = _get_existing_file(self.address), TemporaryDirectory()
        config = {"memory_limit": DUCKDB_MEMORY_LIMIT, "temp_directory": str(self._spill_directory.path)}
        self._database = duckdb.connect(
            config={**config, "threads": DUCKDB_THREAD_COUNT, "autoinstall_known_extensions": False}
        )
        self._attach_file(path)
        self._database.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
        if self.address.name:
            self._database.execute("SET enable_external_access = false")

    def _attach_file(self, path: Path) -> None:
        """Attach `path` under its stem, which its views may use, unless a schema or a catalog has that name."""
        access = "TYPE duckdb" if self.is_writable else "TYPE duckdb, READ_ONLY"
        file, name = self.dialect.quote_string(str(path)), "ponkan_file_"
        self._database.execute(f"ATTACH {file} AS {name} ({access})")
        query = "SELECT 1 FROM duckdb_schemas() WHERE LOWER(?) IN (LOWER(database_name), LOWER(schema_name))"
        if not self._database.execute(query, [path.stem]).fetchall():
            self._database.execute(f"DETACH {name}")
            name = self.dialect.quote_identifier(path.stem)
            self._database.execute(f"ATTACH {file} AS {name} ({access})")
        self._database.execute(f"USE {name}")

    def _close_session(self) -> None:
        with self._spill_directory:
            self._database.close()

    def _fetch_table(self, query: str) -> pa.Table:
        return convert_duckdb_columns(self._database.sql(query)).to_arrow_table()

    def _stream_table(self, query: str, consume: Callable[[pa.Table], object]) -> None:
        relation = convert_duckdb_columns(self._database.sql(query))
        for batch in relation.to_arrow_reader(BATCH_CELLS // len(relation.columns) + 1):
            consume(pa.table(batch))

    def _execute(self, statement: str) -> None:
        self._database.execute(statement)

    def _cancel_statement(self) -> None:
        self._database.interrupt()

    def _get_share(self) -> float | None:
        return percent / 100 if (percent := self._database.query_progress()) >= 0 else None

    def _list_table_paths(self) -> list[tuple[str, ...]]:
        query = (
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = current_database()"
        )
        return [path[path[0] == "main" :] for path in self._database.execute(query).fetchall()]


class _ServerConnection(_CursorConnection):
    """PostgreSQL or MySQL, through SQLAlchemy."""

    driver_name: str
    packages: str
    connect_options: frozendict[str, object] = frozendict(connect_timeout=CONNECT_TIMEOUT_SECONDS)
    current_schema_function: str

    def _open_session(self) -> None:
        address = self.address
        with require_packages(address, self.packages):
            import sqlalchemy

            url = sqlalchemy.URL.create(
                self.driver_name,
                address.user or None,
                address.password or None,
                address.host.strip("[]") or None,
                address.port,
                address.database or None,
                dict(address.options),
            )
            options = {name: value for name, value in self.connect_options.items() if name not in url.query}
            self._engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=options)
        # Without parameters, a percent sign in a statement is not a placeholder.
        self._session = self._engine.connect().execution_options(no_parameters=True)
        self._driver: Any = self._session.connection.driver_connection

    def _close_session(self) -> None:
        self._session.close()

    def begin_transaction(self, stage: Message) -> None:
        self._session.begin()

    def commit_transaction(self, stage: Message) -> None:
        self._run_cancellable(self._session.commit, stage)

    @contextmanager
    def _open_result(self, statement: str, is_streamed: bool) -> Iterator[Any]:
        with nullcontext() if self._session.in_transaction() else self._session.begin():
            result = self._session.exec_driver_sql(statement, execution_options={"stream_results": is_streamed})
            cursor = result.cursor
            try:
                yield result
            finally:
                if self._session.invalidated:  # SQLAlchemy leaves the cursor of a lost connection open
                    self._discard_cursor(cursor)

    def _discard_cursor(self, cursor: Any) -> None:
        cursor.close()

    def _run_statement(self, statement: str, is_streamed: bool = False) -> pa.Table | None:
        with self._open_result(statement, is_streamed) as result:
            return self._convert_cursor(list(result.keys()), result) if result.returns_rows else None

    def _fetch_table(self, query: str) -> pa.Table:
        # An aggregate is not streamed, since PostgreSQL runs no parallel plan under a cursor.
        return self._run_statement(query, is_streamed=self._expected_row_count is not None)

    def _stream_table(self, query: str, consume: Callable[[pa.Table], object]) -> None:
        with self._open_result(query, is_streamed=True) as result:
            self._stream_cursor(list(result.keys()), result, consume)

    def _execute(self, statement: str) -> None:
        self._run_statement(statement)

    def _is_disconnection(self, error: Exception) -> bool:
        return getattr(error, "connection_invalidated", False)

    def _list_table_paths(self) -> list[tuple[str, ...]]:
        query = (
            f"SELECT table_schema, table_name, table_schema = {self.current_schema_function} "
            f"FROM information_schema.tables WHERE table_schema NOT IN {_SYSTEM_SCHEMAS}"
        )
        with self._session.begin():
            rows = self._session.exec_driver_sql(query).all()
        return [(name,) if is_default else (schema, name) for schema, name, is_default in rows]


class PostgreSQLConnection(_ServerConnection):
    driver_name, packages, current_schema_function = (
        "postgresql+psycopg",
        'SQLAlchemy "psycopg[binary]"',
        "current_schema()",
    )
    # Keepalives turn a silently dropped connection into an error within about a minute.
    connect_options = _ServerConnection.connect_options | frozendict(
        keepalives_idle=30, keepalives_interval=10, keepalives_count=3
    )

    def _open_session(self) -> None:
        super()._open_session()
        register_postgresql_loaders(self._driver)
        self._time_zone = self._driver.info.timezone
        # Compiling a long scoring expression takes longer than running it.
        self._execute("SET TIME ZONE 'UTC'; SET DateStyle = ISO; SET standard_conforming_strings = on; SET jit = off")
        if not self.is_writable:
            self._execute("SET default_transaction_read_only = on")

    def _cancel_statement(self) -> None:
        self._driver.cancel_safe(timeout=CONNECT_TIMEOUT_SECONDS)


class MySQLConnection(_ServerConnection):
    driver_name, packages, current_schema_function = "mysql+pymysql", "SQLAlchemy PyMySQL", "DATABASE()"

    def _open_session(self) -> None:
        super()._open_session()
        register_mysql_decoders(self._driver)
        with self._open_result("SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW())", is_streamed=False) as result:
            self._time_zone = timezone(timedelta(minutes=result.scalar_one()))
        # The generated SQL quotes strings for the default mode.
        self._execute("SET SESSION sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''), time_zone = '+00:00'")
        if not self.is_writable:
            self._execute("SET SESSION TRANSACTION READ ONLY")

    def _discard_cursor(self, cursor: Any) -> None:
        cursor._result.unbuffered_active = False  # or PyMySQL reads the remaining rows from the closed socket
        cursor.close()

    def _cancel_statement(self) -> None:
        with self._engine.connect() as session:
            session.exec_driver_sql(f"KILL QUERY {self._driver.thread_id():d}")


class SparkConnection(Connection):
    """A session of its own on a Spark Connect server. Spark has no read-only mode."""

    _share: float | None = None
    _time_zone: str

    def _open_session(self) -> None:
        address = self.address
        # Results arrive as Arrow tables, so pyspark never uses pandas.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
        with require_packages(address, "pyspark-client"):
            import grpc  # noqa: F401  pyspark exits the process if it is absent
            from pyspark.sql.connect.client.retries import DefaultPolicy
            from pyspark.sql.connect.session import SparkSession

        options = "".join(f";{name}={quote(value, safe='')}" for name, value in address.options)
        self._session: Any = SparkSession(f"sc://{address.host}:{address.port or 15002}/{options}")
        self._session.client.set_retry_policies([DefaultPolicy(max_retries=4)])  # the default lasts ten minutes
        self._session.registerProgressHandler(cast(Any, self._record_progress))
        # The server's offset, before the session changes to UTC. Arrow lacks some of Java's zone names, such as GMT+8.
        self._time_zone = self._session.sql("SELECT DATE_FORMAT(NOW(), 'xxx')").collect()[0][0]
        self._session.conf.set("spark.sql.session.timeZone", "UTC")
        self._session.conf.set("spark.sql.ansi.enabled", "true")
        # The JVM interprets a longer generated method, so Spark should divide it.
        self._session.conf.set("spark.sql.codegen.hugeMethodLimit", "8000")
        if address.name:
            self._session.conf.set("spark.sql.runSQLOnFiles", "false")

    def _record_progress(self, stages: Any, *_others: object, **_details: object) -> None:
        if task_count := sum(stage.num_tasks for stage in stages or ()):
            self._share = sum(stage.num_completed_tasks for stage in stages) / task_count

    def _close_session(self) -> None:
        self._session.stop()

    def _fetch_table(self, query: str) -> pa.Table:
        self._share = None
        return set_time_zone(convert_spark_columns(self._session.sql(query)).toArrow(), self._time_zone)

    def _stream_table(self, query: str, consume: Callable[[pa.Table], object]) -> None:
        self._share, client = None, self._session.client
        plan = convert_spark_columns(self._session.sql(query))._plan.to_proto(client)
        # `toLocalIterator` takes this route too, and then converts each row to Python objects.
        for item in client.to_table_as_iterator(plan, {}):
            if isinstance(item, pa.Table):
                consume(set_time_zone(item, self._time_zone))

    def _execute(self, statement: str) -> None:
        self._share = None
        self._session.sql(statement)

    def _cancel_statement(self) -> None:
        self._session.interruptAll()

    def _get_share(self) -> float | None:
        return self._share

    def _is_disconnection(self, error: Exception) -> bool:
        return "RETRIES_EXCEEDED" in str(error) or "UNAVAILABLE" in str(error)

    def _list_table_paths(self) -> list[tuple[str, ...]]:
        current, paths = self._session.catalog.currentDatabase(), list[tuple[str, ...]]()
        for (schema,) in self._session.sql("SHOW DATABASES").collect():
            tables = self._session.sql(f"SHOW TABLES IN {self.dialect.quote_identifier(schema.strip('`'))}").collect()
            paths += [(table.tableName,) if schema == current else (schema, table.tableName) for table in tables]
        return paths


_CONNECTION_CLASSES: frozendict[str, type[Connection]] = frozendict(
    sqlite=SQLiteConnection,
    duckdb=DuckDBConnection,
    postgres=PostgreSQLConnection,
    mysql=MySQLConnection,
    spark=SparkConnection,
)


def connect_database(address: Address, is_writable: bool = False) -> Connection:
    """Return an open connection, for use in a `with` statement."""
    return _CONNECTION_CLASSES[address.dialect.name](address, is_writable)
