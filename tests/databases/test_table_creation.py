"""A new table appears whole or not at all, and replaces nothing."""

import threading
import time
from dataclasses import replace

import pandas as pd
import pytest

from analytics import DataError
from analytics.core.progress import CancelledError, Progress, track_progress
from analytics.databases import table_creation
from analytics.databases.address import parse_address
from analytics.databases.connection import Connection, DisconnectedError
from analytics.databases.engines import SparkConnection
from analytics.databases.table_creation import UnsettledWriteError, create_table
from tests.databases.scored_tables import drop_table, list_tables, read_state, read_table

NUMBERS = "SELECT n FROM numbers"
ENDLESS = "SELECT a.n FROM numbers a, numbers b, numbers c, numbers d WHERE (a.n * b.n + c.n * d.n) % 1000003 = 7"
ENDLESS_SCAN = f"SELECT id FROM range({10**15}) WHERE HASH(id) = 7"  # Spark stops a task only between scanned rows


@pytest.fixture
def address(database):
    database.load_frame(pd.DataFrame({"n": range(1_000)}), "numbers")
    drop_table(database, "scored")
    return parse_address(database.url)


def intercept_writing(monkeypatch, before=lambda: None, after=lambda: None):
    """Call the two functions around the statement that fills the table."""
    execute = Connection.execute

    def execute_with_hooks(connection, statement, stage):
        is_filling = statement.startswith(("CREATE", "INSERT")) and not statement.endswith("LIMIT 0")
        is_filling and before()
        execute(connection, statement, stage)
        is_filling and after()

    monkeypatch.setattr(Connection, "execute", execute_with_hooks)


def test_no_table_or_view_is_replaced(database, address):
    schema = {"duckdb": "main", "sqlite": "main", "postgres": "public", "mysql": "ponkan", "spark": "default"}
    database.execute("CREATE VIEW seen AS SELECT n FROM numbers")
    before = read_state(database, "numbers", "seen")
    try:
        for name in ("numbers", "NUMBERS", "Seen", f"{schema[address.dialect.name]}.Numbers"):
            with pytest.raises(DataError, match="already exists, and is never replaced"):
                create_table(address, name, "SELECT 1 AS n")
        assert read_state(database, "numbers", "seen") == before
    finally:
        database.execute("DROP VIEW seen")


def test_a_table_that_appears_meanwhile_is_kept(database, address, monkeypatch):
    require_new_name, states = table_creation.require_new_name, []

    def create_rival(connection, name):
        """It appears after the last look at the catalog."""
        require_new_name(connection, name)
        if address.dialect.name == "spark" and not states:
            states.append(None)
            return
        connection.execute("CREATE TABLE scored AS SELECT 7 AS mine", None)

    monkeypatch.setattr(table_creation, "require_new_name", create_rival)
    before = list_tables(database)
    with pytest.raises(DataError, match=r"(?i)already exists"):
        create_table(address, "scored", NUMBERS)
    assert read_table(database, "scored").to_dict("list") == {"mine": [7]}
    assert list_tables(database) == sorted([*before, "scored"])


@pytest.mark.parametrize("moment", ["before", "during", "after"])
def test_cancel_leaves_no_table(database, address, monkeypatch, moment):
    before, progress = read_state(database, "numbers"), Progress()
    endless = ENDLESS_SCAN if database.url.startswith("sc:") else ENDLESS
    if moment == "during":
        intercept_writing(monkeypatch, before=threading.Timer(1, progress.cancel).start)
    else:
        intercept_writing(monkeypatch, **{moment: progress.cancel})
    with track_progress(progress), pytest.raises(CancelledError):
        create_table(address, "scored", endless if moment == "during" else NUMBERS)
    assert read_state(database, "numbers") == before


def end_writing_session(database):
    """End the session that is creating a table, as an administrator would, once there is one."""
    is_postgres = database.url.startswith("postgres")
    query = (
        "SELECT pid FROM pg_stat_activity WHERE query LIKE 'CREATE TABLE%' AND state = 'active'"
        if is_postgres
        else "SELECT id FROM information_schema.processlist WHERE info LIKE 'CREATE TABLE%'"
    )
    while (sessions := database.run_query(query)).empty:
        time.sleep(0.05)
    session = sessions.iloc[0, 0]
    database.execute(f"SELECT pg_terminate_backend({session}, 60000)" if is_postgres else f"KILL CONNECTION {session}")


@pytest.mark.databases
@pytest.mark.parametrize(
    ("database", "message"),
    [("PostgreSQL", "was lost, and scored was not written"), ("MariaDB", "it is not known whether scored was written")],
    indirect=["database"],
)
def test_a_lost_connection_leaves_no_table(database, address, monkeypatch, message):
    before, thread = read_state(database, "numbers"), threading.Thread(target=end_writing_session, args=[database])
    intercept_writing(monkeypatch, before=thread.start)
    with pytest.raises(DataError, match=message):
        create_table(address, "scored", ENDLESS)
    thread.join()
    with pytest.raises(Exception, match="exist"):  # this waits for the server to end the statement
        read_table(database, "scored")
    assert read_state(database, "numbers") == before


@pytest.mark.databases
@pytest.mark.parametrize("database", ["Spark"], indirect=True)
@pytest.mark.parametrize("can_reconnect", [True, False])
def test_a_lost_spark_session_drops_or_names_its_staging_table(database, address, monkeypatch, can_reconnect):
    def fail_call(*_arguments):
        raise OSError("UNAVAILABLE")

    def lose_connection():
        monkeypatch.setattr(SparkConnection, "_fetch_table", fail_call)
        if not can_reconnect:
            monkeypatch.setattr(SparkConnection, "_open_session", fail_call)

    before = list_tables(database)
    intercept_writing(monkeypatch, after=lose_connection)
    with pytest.raises(
        DisconnectedError if can_reconnect else UnsettledWriteError, match="scored was not written"
    ) as caught:
        create_table(address, "scored", NUMBERS)
    added = set(list_tables(database)) - set(before)
    assert [name in str(caught.value) for name in added] == ([] if can_reconnect else [True])
    for name in added:
        drop_table(database, name)


@pytest.mark.parametrize("database", ["SQLite"], indirect=True)
def test_a_lost_commit_is_reported_as_unknown(database, address, monkeypatch):
    def lose_commit(*_arguments):
        raise DisconnectedError("lost")

    monkeypatch.setattr(Connection, "commit_transaction", lose_commit)
    with pytest.raises(UnsettledWriteError, match="it is not known whether scored was written"):
        create_table(address, "scored", NUMBERS)


@pytest.mark.parametrize("database", ["DuckDB"], indirect=True)
def test_invalid_names_and_forbidden_writes_are_refused(database, address):
    before = list_tables(database)
    for name in ("", "a..b", "a\nb", "得" * 22, "temp.scored", "memory.scored"):
        with pytest.raises(DataError, match=r"Name the new table|would vanish"):
            create_table(address, name, NUMBERS)
    with pytest.raises(DataError, match="does not allow writing"):
        create_table(replace(address, allows_writes=False), "scored", NUMBERS)
    assert list_tables(database) == before
