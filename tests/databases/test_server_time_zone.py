"""A related table's zoned column counts by the day in the server's time zone, in the snapshot and in the engine."""

from dataclasses import replace

import pandas as pd
import pytest

from analytics import Analysis, Study
from analytics.databases.snapshots import create_snapshot
from analytics.export.sql import build_joined_query
from analytics.export.sql.layout import describe_layout
from tests.export.test_time_zones import AS_OF, LATEST, create_customers, create_usage, list_latest_minutes

ZONE = "Asia/Shanghai"


@pytest.fixture(params=["PostgreSQL", "MariaDB", "Spark"])
def database(request, get_database, monkeypatch):
    """Each server, whose new sessions start at +08:00."""
    monkeypatch.setenv("PGTZ", "UTC")
    database = get_database(request.param)
    monkeypatch.setenv("PGTZ", ZONE)
    if request.param == "MariaDB":
        monkeypatch.setattr(database, "url", f"{database.url}?init_command=SET time_zone='%2B08:00'")
    if request.param == "Spark":
        from pyspark.sql.connect.session import SparkSession

        def register_with_zone(session, handler):  # runs before Ponkan configures the session
            session.conf.set("spark.sql.session.timeZone", "GMT+8")

        monkeypatch.setattr(SparkSession, "registerProgressHandler", register_with_zone)
    return database


@pytest.mark.databases
def test_rows_count_by_the_day_of_the_server(database, tmp_path):
    name, usage = type(database).__name__, create_usage(ZONE)
    column_type, suffix = ("TIMESTAMPTZ", "+00") if name == "PostgreSQL" else ("TIMESTAMP", "")
    rows = (
        f"({row.customer_id}, {column_type} '{row.time.tz_convert(None)}{suffix}', {row.minutes})"
        for row in usage.itertuples()
    )
    database.load_frame(create_customers(ZONE).drop(columns="reviewed"))
    if name == "MariaDB":
        database.execute("SET time_zone = '+00:00'")
    database.execute("DROP TABLE IF EXISTS calls")
    columns = f"customer_id INTEGER, called {column_type}, minutes DECIMAL(6, 1)"
    database.execute(f"CREATE TABLE calls ({columns}){' USING parquet' * (name == 'Spark')}")
    database.execute(f"INSERT INTO calls VALUES {', '.join(rows)}")
    with database.connect() as connection:
        for table in ("customers", "calls"):
            create_snapshot(connection, table, tmp_path / table)
        recipe = {"tables": [{"name": "usage", "file": "usage"}], "as_of": AS_OF}
        study = Study(tmp_path / "customers", Analysis(recipe=recipe), attachments={"usage": tmp_path / "calls"})
        assert study.table.frame.sort_values("customer_id")[LATEST].tolist() == list_latest_minutes(usage)
        model = replace(study.model, recipe_plan=study.recipe_plan.restrict([LATEST]))
        query = build_joined_query(model, "customers", connection.dialect.name, related={"usage": "calls"}, as_of=AS_OF)
        joined = pd.DataFrame(connection.fetch_table(query, None).to_pydict()).sort_values("customer_id")
    assert joined[describe_layout(model, (), AS_OF).find_column(LATEST)].tolist() == list_latest_minutes(usage)
