"""A related row's day and month are local: in a study, in new files and in SQL. The reference is pandas."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, Study
from analytics.evaluation.stability.period_fields import read_timeline
from analytics.export.sql import build_joined_query
from analytics.export.sql.layout import describe_layout
from analytics.export.sql.verification import verify_query
from analytics.tables.related.application import apply_recipe_plan
from analytics.tables.related.sources import RelatedFile
from analytics.tables.settings import ReadOptions

AS_OF = date(2024, 6, 30)
IDS = np.arange(1, 49)
LATEST = "usage: latest minutes"
ZONES = ["Asia/Shanghai", "America/New_York", "Europe/London", "Asia/Kolkata", "UTC"]


def create_customers(zone):
    """Return a customer for each half hour of `AS_OF`."""
    reviewed = pd.date_range(AS_OF, periods=len(IDS), freq="30min", tz=zone)
    return pd.DataFrame({"customer_id": IDS, "reviewed": reviewed, "churn": np.where(IDS > 20, "no", "yes")})


def create_usage(zone):
    """Return rows in January, and at each customer's own time of day on the two days before and after the cutoff."""
    days = ["2024-01-15", "2024-06-29", "2024-06-30", "2024-07-01", "2024-07-02"]
    times = np.concatenate([pd.date_range(day, periods=len(IDS), freq="30min") for day in days])
    usage = pd.DataFrame({"customer_id": np.tile(IDS, len(days)), "time": pd.DatetimeIndex(times).tz_localize(zone)})
    return usage.assign(minutes=np.arange(len(usage)) + 0.5)


def list_latest_minutes(usage, as_of=AS_OF):
    return usage[usage["time"].dt.date <= as_of].groupby("customer_id")["minutes"].last().tolist()


def write_frame(frame, path):
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    return path


def create_study(directory, zone, suffix="csv", usage=None, **recipe):
    main = write_frame(create_customers(zone), directory / f"customers.{suffix}")
    related = write_frame(create_usage(zone) if usage is None else usage, directory / f"usage.{suffix}")
    recipe = {"tables": [{"name": "usage", "file": "usage"}], **(recipe or {"as_of": AS_OF})}
    recipe |= {"time_zone": "UTC"} if zone == "UTC" else {}
    return Study(main, Analysis(recipe=recipe, target="churn"), attachments={"usage": related})


def query_latest_minutes(engine, study, as_of):
    model = replace(study.model, recipe_plan=study.recipe_plan)
    joined = engine.run_query(build_joined_query(model, "customers", engine.dialect, as_of=as_of))
    name = describe_layout(model, (), as_of).find_column(LATEST)
    return joined.sort_values("customer_id", key=pd.to_numeric)[name].tolist()


@pytest.fixture(params=["DuckDB", "SQLite", pytest.param("PostgreSQL", marks=pytest.mark.databases)])
def engine(request, get_engine):
    """Each database that tells a time with a zone from one without."""
    return get_engine(request.param)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("zone", ZONES)
def test_rows_and_as_of_times_count_by_local_day(tmp_path, zone, suffix):
    for recipe in ({"as_of": AS_OF}, {"as_of_column": "reviewed"}):
        frame = create_study(tmp_path, zone, suffix, **recipe).table.frame
        assert frame[LATEST].tolist() == list_latest_minutes(create_usage(zone))
        assert frame["reviewed"].tolist() == create_customers(zone)["reviewed"].dt.tz_localize(None).tolist()


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "Europe/Berlin", "America/New_York"])
def test_monthly_rows_count_by_local_month(tmp_path, zone):
    months = pd.date_range("2024-01-01", periods=8, freq="MS", tz=zone).repeat(len(IDS))
    usage = pd.DataFrame({"customer_id": np.tile(IDS, 8), "time": months, "minutes": months.month + 0.5})
    study = create_study(tmp_path, zone, usage=usage)
    assert study.join_reports[0].time_unit == "month"
    assert set(study.table.frame[LATEST]) == {6.5}


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "Europe/Berlin", "America/New_York"])
def test_stability_counts_by_local_month(tmp_path, zone):
    months = pd.date_range("2024-01-01", periods=8, freq="MS", tz=zone).repeat(50)
    frame = pd.DataFrame({"applied": months, "age": np.arange(400) % 7, "churn": ["yes", "no", "no", "no"] * 100})
    columns = Study(write_frame(frame, tmp_path / "loans.csv"), Analysis(target="churn")).columns
    days = read_timeline(columns, np.arange(400), ("applied",)).times
    assert pd.to_datetime(days, unit="D").tolist() == months.tz_localize(None).tolist()


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_verified_query_agrees_with_the_files(tmp_path, suffix, dialect):
    usage = create_usage("Asia/Shanghai")
    usage["minutes"] += 1000 * (usage["time"].dt.month > 6)
    study = create_study(tmp_path, "Asia/Shanghai", suffix, usage, as_of_column="reviewed")
    model = study.model
    assert model.recipe_plan.tables
    related = {"usage": tmp_path / f"usage.{suffix}"}
    result = verify_query(model, tmp_path / f"customers.{suffix}", dialect=dialect, related=related)
    assert {check.passed for check in result.checks} == {True}


def test_note_names_the_offsets(tmp_path):
    notes = create_study(tmp_path, "America/New_York").join_reports[0].notes
    assert "The days and months of time are those of its own time zone: UTC-05:00, UTC-04:00." in map(str, notes)


def test_collapsed_and_appended_rows_count_by_local_day(tmp_path):
    usage = create_usage("Asia/Shanghai").assign(churn=lambda frame: np.where(frame["customer_id"] > 20, "no", "yes"))
    first, second = (
        write_frame(usage[usage["customer_id"] % 2 == remainder], tmp_path / f"{remainder}.csv") for remainder in (0, 1)
    )
    recipe = {"tables": [{"name": "odd", "file": "odd"}], "collapse": {"name": "usage"}, "as_of": AS_OF}
    frame = Study(first, Analysis(recipe=recipe), attachments={"odd": second}).table.frame
    latest = frame.sort_values("customer_id").filter(like="latest minutes").squeeze()
    assert latest.tolist() == list_latest_minutes(usage)


# The zone in training, that of the new rows, and the one that the new file is written in.
NEW_FILES = [
    *((zone, zone, zone) for zone in ZONES[:4]),
    ("Asia/Shanghai", "Asia/Shanghai", "UTC"),
    ("Asia/Shanghai", "Asia/Shanghai", None),
    ("Asia/Shanghai", "Asia/Tokyo", "Asia/Tokyo"),
    ("Asia/Shanghai", "America/New_York", "America/New_York"),
    (None, "Asia/Shanghai", "Asia/Shanghai"),
]


def write_new_files(directory, zone, written_zone, suffix="csv"):
    def convert_times(times):
        return times.dt.tz_convert(written_zone) if written_zone else times.dt.tz_localize(None)

    customers = create_customers(zone).assign(reviewed=lambda frame: convert_times(frame["reviewed"]))
    usage = create_usage(zone).assign(time=lambda frame: convert_times(frame["time"]))
    return write_frame(customers, directory / f"main.{suffix}"), write_frame(usage, directory / f"new.{suffix}")


@pytest.mark.parametrize(("training_zone", "zone", "written_zone"), NEW_FILES)
def test_new_files_count_by_local_day(tmp_path, training_zone, zone, written_zone):
    plan = create_study(tmp_path, training_zone, as_of_column="reviewed").recipe_plan
    for suffix in ("csv", "parquet"):
        main, usage = write_new_files(tmp_path, zone, written_zone, suffix)
        applied = apply_recipe_plan(plan, main, ReadOptions(), {"usage": [RelatedFile(usage)]}, None)
        assert applied.frame[LATEST].tolist() == list_latest_minutes(create_usage(zone))


@pytest.mark.parametrize(("training_zone", "zone", "written_zone"), NEW_FILES)
def test_sql_on_text_counts_by_local_day(engine, tmp_path, training_zone, zone, written_zone):
    study = create_study(tmp_path, training_zone, as_of_column="reviewed")
    for table, path in zip(("customers", "usage"), write_new_files(tmp_path, zone, written_zone), strict=True):
        engine.load_frame(pd.read_csv(path), table)
    assert query_latest_minutes(engine, study, None) == list_latest_minutes(create_usage(zone))


@pytest.mark.parametrize("name", ["DuckDB", pytest.param("PostgreSQL", marks=pytest.mark.databases)])
@pytest.mark.parametrize("zone", ZONES[:3])
def test_sql_on_typed_columns_ignores_the_session_zone(get_engine, tmp_path, name, zone):
    study, engine = create_study(tmp_path, zone, as_of_column="reviewed"), get_engine(name)
    for table, column in (("customers", "reviewed"), ("usage", "time")):
        engine.load_frame(pd.read_csv(tmp_path / f"{table}.csv"), table)
        engine.connection.execute(f"ALTER TABLE {table} ALTER {column} TYPE TIMESTAMPTZ USING {column}::TIMESTAMPTZ")
    engine.connection.execute("SET TimeZone = 'Asia/Tokyo'")
    try:
        assert query_latest_minutes(engine, study, None) == list_latest_minutes(create_usage(zone))
    finally:
        engine.connection.execute("RESET TimeZone")
