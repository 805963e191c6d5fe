"""Connections show no password, write nothing unasked, and stop a query on Cancel."""

import sys
import threading
import traceback

import duckdb
import pandas as pd
import pytest

from analytics.core.progress import CancelledError, Progress, track_progress
from analytics.databases.address import parse_address
from analytics.databases.engines import connect_database
from analytics.errors import DataError
from tests.databases.servers import find_free_port


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgresql+psycopg://ann:s3cret@db.example:5433/crm?sslmode=require", "postgresql://db.example:5433/crm"),
        ("mysql://ann:s3cret@/#:x@db.example/crm", "mysql://db.example/crm"),
        ("postgresql://db.example/crm?password=s3cret", "postgresql://db.example/crm"),
        ("sc://db.example:443/;token=s3cret;use_ssl=true", "sc://db.example:443"),
        ("sqlite:////home/s3cret/crm.db", "sqlite:///crm.db"),
        ("sqlite:///crm.db;Password=s3cret", "sqlite:///crm.db"),
    ],
)
def test_an_address_shows_only_the_place(url, expected):
    address = parse_address(url)
    assert str(address) == expected
    assert "s3cret" not in repr(address)


@pytest.mark.parametrize(
    "url",
    [
        *("oracle://a:s3cret@h/d", "postgresql://a:s3cret", "mysql://h:1/d?password=a@s3cret", "sqlite://s3cret"),
        *("postgresql://h/d&password=s3cret", "postgresql://h/d password=s3cret", "sc://h:15002/token=s3cret"),
        *("mysql://h/d:s3cret", "postgresql://a password=s3cret@h/d"),
    ],
)
def test_an_invalid_address_is_not_quoted(url):
    with pytest.raises(DataError) as raised:
        parse_address(url)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("scheme", "packages"),
    [("postgresql", 'SQLAlchemy "psycopg'), ("mariadb", "SQLAlchemy PyMySQL"), ("sc", "pyspark-client")],
)
def test_an_absent_driver_gives_the_install_command(monkeypatch, scheme, packages):
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    monkeypatch.setitem(sys.modules, "grpc", None)
    with pytest.raises(DataError, match=f"python -m pip install {packages}"):
        connect_database(parse_address(f"{scheme}://127.0.0.1:1"))


@pytest.mark.parametrize("scheme", ["sqlite", "duckdb"])
def test_an_absent_file_is_not_created(tmp_path, scheme):
    with pytest.raises(DataError, match="no database file"):
        connect_database(parse_address(f"{scheme}:///{tmp_path}/absent.db"), is_writable=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("stem", "table"),
    [("crm", "crm.t"), ("CRM", "crm.t"), ("Temp", "t"), ("Main", "t"), ("memory", "t"), ("sales", "v")],
)
def test_a_duckdb_file_is_read_under_any_name(tmp_path, stem, table):
    with duckdb.connect(tmp_path / "sales.duckdb") as database:
        database.execute("CREATE TABLE t AS SELECT 7 AS a; CREATE VIEW v AS FROM sales.main.t")
        database.execute("CREATE SCHEMA crm; CREATE TABLE crm.t AS FROM main.t")
    path = (tmp_path / "sales.duckdb").rename(tmp_path / f"{stem}.duckdb")
    with connect_database(parse_address(f"duckdb:///{path}")) as connection:
        assert connection.list_tables() == ["crm.t", "t", "v"]
        assert connection.fetch_table(f"SELECT a FROM {table}", None).to_pylist() == [{"a": 7}]


@pytest.mark.databases
@pytest.mark.parametrize("template", ["postgresql://a:{}@{}/d", "mysql://a:{}@{}/d", "sc://{1}/;token={0}"])
def test_a_failed_connection_shows_no_password(template):
    url = template.format("s3" + "cret", f"127.0.0.1:{find_free_port()}")
    with pytest.raises(DataError, match="Cannot connect") as raised:
        connect_database(parse_address(url))
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))


def test_tables_are_listed_as_they_are_quoted(database):
    name = "odd_name" if database.url.startswith("sc:") else 'odd.name"; --'
    database.load_frame(pd.DataFrame({"value": [1, 2]}), name)
    with database.connect() as connection:
        [listed] = [table for table in connection.list_tables() if "odd" in table]
        assert len(connection.fetch_table(f"SELECT * FROM {connection.dialect.quote_table(listed)}", None)) == 2


@pytest.mark.parametrize(  # Spark has no read-only mode
    "name",
    ["DuckDB", "SQLite", *(pytest.param(name, marks=pytest.mark.databases) for name in ("PostgreSQL", "MariaDB"))],
)
def test_a_reading_connection_cannot_write(get_database, name):
    database = get_database(name)
    database.load_frame(pd.DataFrame({"value": [1, 2]}), "kept")
    with database.connect() as connection, pytest.raises(DataError, match="refused"):
        connection.execute("DELETE FROM kept", None)
    assert len(database.run_query("SELECT * FROM kept")) == 2


def test_cancel_stops_the_query_in_the_engine(database):
    database.load_frame(pd.DataFrame({"n": range(2_000)}), "numbers")
    endless = "SELECT SUM((a.n + b.n + c.n + d.n) % 7) FROM numbers a, numbers b, numbers c, numbers d"
    if database.url.startswith("sc:"):  # Spark stops a task only between the rows that it scans
        endless = f"SELECT SUM(id % 7) FROM range({10**15})"
    with database.connect() as connection:
        threading.Timer(1, (progress := Progress()).cancel).start()
        with track_progress(progress), pytest.raises(CancelledError):
            connection.fetch_table(endless, None)
        # A session runs one query at a time, and the Spark server one task.
        assert connection.fetch_table("SELECT COUNT(*) FROM numbers", None)[0].to_pylist() == [2_000]
