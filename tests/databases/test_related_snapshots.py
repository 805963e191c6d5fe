"""A related table from a database gives the fields that its whole file does, or an error."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from analytics import Analysis, DataError, Study
from analytics.databases import related_snapshots
from analytics.databases.related_snapshots import create_related_snapshot
from analytics.databases.snapshots import create_snapshot
from analytics.report.recipe_text import describe_join
from analytics.tables.readers.reading import read_table
from tests.support import cased_keys

CUSTOMER_COUNT = 2_000


def create_main():
    rng, numbers = np.random.default_rng(0), np.arange(1, CUSTOMER_COUNT + 1)
    return pd.DataFrame(
        {
            "customer_id": numbers + 10_000_000,
            "account_no": [f"A{number:05}" for number in numbers],
            "tenure": rng.integers(0, 72, CUSTOMER_COUNT),
            "churn": rng.choice(["yes", "no"], CUSTOMER_COUNT),
        }
    )


def create_usage(main, key="customer_id"):
    """Its keys are spelled in several ways, and some are unknown or blank."""
    rng = np.random.default_rng(1)
    keys = rng.choice(main[key].astype(str), 8_000).tolist()
    spellings = ["{}", " {}\t", "00{}", "{}.0", '="{}"'] if key == "customer_id" else ["{}", " {} ", "x{}"]
    keys = [rng.choice(spellings).format(value) for value in keys] + ["77", None] * 20
    return pd.DataFrame({key: keys, "minutes": rng.integers(0, 500, len(keys))})


def create_study(main_path, related_path, **choices):
    analysis = Analysis(recipe={"tables": [{"name": "usage", "file": "usage", **choices}]})
    return Study(main_path, analysis, attachments={"usage": related_path})


def read_tables(database, directory, main_size=500, **options):
    with database.connect() as connection:
        create_snapshot(connection, "customers", main_path := directory / "main.parquet", max_rows=main_size)
        main, path = read_table(main_path), directory / "usage.parquet"
        create_related_snapshot(connection, "usage", path, main, max_rows=1_000, **options)
    return main_path, path


def assert_same_fields(main_path, related_path, usage):
    usage.to_csv(whole_path := related_path.with_suffix(".csv"), index=False)
    study, expected = create_study(main_path, related_path), create_study(main_path, whole_path)
    assert study.table.frame.shape[1] > 4
    pd.testing.assert_frame_equal(study.table.frame, expected.table.frame)
    report = expected.join_reports[0]
    assert pq.read_metadata(related_path).num_rows == report.row_count - report.unmatched_row_count


@pytest.mark.parametrize(("key", "main_size"), [("customer_id", 500), ("account_no", 500), ("customer_id", 5_000)])
def test_the_rows_of_the_sampled_customers_give_the_fields_of_the_whole_table(database, tmp_path, key, main_size):
    database.load_frame(main := create_main())
    database.load_frame(usage := create_usage(main, key), "usage")
    assert_same_fields(*read_tables(database, tmp_path, main_size), usage)


def test_keys_that_are_doubles_match_integers(database, tmp_path):
    database.load_frame(main := create_main())
    usage = pd.DataFrame({"customer_id": np.tile(main["customer_id"], 3) * 1.0, "minutes": np.arange(6_000) % 97})
    database.load_frame(usage, "usage")
    assert_same_fields(*read_tables(database, tmp_path), usage)


@pytest.mark.parametrize("max_listed_keys", [50_000, 0])
@pytest.mark.parametrize("is_file", [False, True])
def test_customers_whom_the_database_lacks_keep_their_rows(database, tmp_path, monkeypatch, is_file, max_listed_keys):
    monkeypatch.setattr(related_snapshots, "MAX_LISTED_KEYS", max_listed_keys)
    database.load_frame(main := create_main())
    database.load_frame(usage := create_usage(main, "account_no"), "usage")
    main_path, path = read_tables(database, tmp_path)
    if is_file:
        main[:700].to_csv(main_path := tmp_path / "main.csv", index=False)
    database.load_frame(main[::2])
    with database.connect() as connection:
        create_related_snapshot(connection, "usage", path, read_table(main_path), max_rows=1_000)
    assert_same_fields(main_path, path, usage)


@pytest.fixture
def tables(get_database, tmp_path):
    database = get_database("DuckDB")
    database.load_frame(main := create_main())
    database.load_frame(create_usage(main), "usage")
    return database, *read_tables(database, tmp_path)


def test_the_rows_of_another_sample_are_refused(tables):
    database, main_path, path = tables
    with database.connect() as connection:
        create_snapshot(connection, "customers", main_path, max_rows=500, seed=2)
    with pytest.raises(DataError, match="read for other customers"):
        create_study(main_path, path).table  # noqa: B018


def test_other_keys_are_refused(tables):
    with pytest.raises(DataError, match="To join by other keys"):
        create_study(*tables[1:], key="minutes", main_key="tenure").table  # noqa: B018


def test_a_related_table_that_is_a_sample_is_refused(tables):
    database, main_path, path = tables
    with database.connect() as connection:
        create_snapshot(connection, "usage", path, max_rows=2_000, key="")
    with pytest.raises(DataError, match="It is a sample"):
        create_study(main_path, path).table  # noqa: B018


@pytest.mark.parametrize("is_main_sample", [False, True])
def test_a_sample_is_never_appended(tables, tmp_path, is_main_sample):
    create_main().to_csv(whole_path := tmp_path / "more.csv", index=False)
    paths = (tables[1], whole_path) if is_main_sample else (whole_path, tables[1])
    with pytest.raises(DataError, match="cannot be appended"):
        create_study(*paths).table  # noqa: B018


def test_a_whole_table_does_not_barely_match_a_sample(tables, tmp_path):
    main = create_main().rename(columns={"customer_id": "subscriber"})
    main[["subscriber", "tenure"]].set_axis(["ref", "points"], axis=1).to_csv(tmp_path / "points.csv", index=False)
    (report,) = create_study(tables[1], tmp_path / "points.csv").join_reports
    assert (report.key, report.coverage, report.match_rate) == ("ref", 1, None)
    assert [text.style for text in describe_join(report)] != ["warning"] and len(describe_join(report)) == 1


def test_a_sample_is_collapsed_only_by_its_key(tables, tmp_path):
    database, path = tables[0], tmp_path / "usage.parquet"
    analysis = Analysis(recipe={"collapse": {"name": "history", "key": "customer_id"}})
    with database.connect() as connection:
        create_snapshot(connection, "usage", path, max_rows=2_000, key="")
    with pytest.raises(DataError, match="not drawn by customer_id"):
        Study(path, analysis).table  # noqa: B018


@pytest.mark.parametrize("name", ["codes", "case-sensitive IDs"])
@pytest.mark.parametrize("selection", ["hash", "join", "list"])
def test_selected_rows_in_another_case_equal_pandas(database, tmp_path, name, selection):
    main, usage, expected = cased_keys.CASES[name]
    database.load_frame(main)
    database.load_frame(usage, "usage")
    main_path, path = tmp_path / "main.parquet", tmp_path / "usage.parquet"
    with database.connect() as connection:
        if selection == "list":
            main[::2].to_parquet(main_path, index=False)
        else:
            key = "customer_id" if selection == "hash" else ""
            create_snapshot(connection, "customers", main_path, max_rows=150, key=key)
        create_related_snapshot(connection, "usage", path, read_table(main_path), max_rows=100)
    frame = create_study(main_path, path).table.frame
    assert len(frame) < len(main)
    assert frame[cased_keys.TOTAL].tolist() == pd.Series(expected, main["customer_id"])[frame["customer_id"]].tolist()
