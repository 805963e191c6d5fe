"""The page's check of the query, on files as a database loads them."""

import duckdb
import pandas as pd
import pytest

from analytics.export.sql import verification
from analytics.export.sql.local_database import open_database
from analytics.export.sql.verification import verify_query
from tests.export.models import create_random_model, create_raw_rows, create_threshold_model
from tests.export.notations import create_field


def write_lines(directory, *lines, encoding="utf-8"):
    path = directory / "table.csv"
    path.write_text("\n".join(lines) + "\n", encoding)
    return path


@pytest.mark.parametrize(
    ("suffix", "dialect", "engine_name", "is_raw_file", "loadings"),
    [
        ("csv", "sqlite", "sqlite", True, ["text"]),
        ("csv", "spark", "duckdb", True, ["detected", "text"]),
        ("parquet", "duckdb", "duckdb", True, ["detected"]),
        ("parquet", "sqlite", "sqlite", False, ["text"]),
    ],
)
def test_verification_reports_engine_and_loadings(
    tmp_path, monkeypatch, suffix, dialect, engine_name, is_raw_file, loadings
):
    monkeypatch.setattr(verification, "_BATCH_ROWS", 2048)
    frame = create_raw_rows(2500).astype({"minutes": float, "age": float, "grade": "Int64"})
    if suffix == "parquet":
        frame["joined"] = frame["joined"].dt.tz_localize("UTC").dt.tz_convert("Asia/Shanghai")
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"it's.{suffix}", index=False)
    result = verify_query(create_random_model(2, 20), path, dialect=dialect)
    assert (result.engine.name, result.row_count, result.is_raw_file) == (engine_name, 2500, is_raw_file)
    assert [(check.loading, check.error, check.mismatch_count) for check in result.checks] == [
        (name, "", 0) for name in loadings
    ]


def test_verification_finds_misparsed_rows(tmp_path):
    model = create_threshold_model(create_field("number", decimal=",", thousands="."), 100.0)
    detected, text = verify_query(model, write_lines(tmp_path, "id;x", "1;50", "2;7.500", "3;300")).checks
    assert (detected.mismatch_count, detected.examples["x"].tolist(), text.passed) == (1, ["7.500"], True)
    assert (detected.model_scores["rule"].tolist(), detected.query_scores["rule"].tolist()) == ([2], [1])


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_verification_reports_the_query_error(tmp_path, dialect):
    path = write_lines(tmp_path, "id,x", "1,50", '2,"$1,200"')
    checks = verify_query(create_threshold_model(create_field("number"), 100.0), path, dialect=dialect).checks
    assert all("Cannot read x as a number: $1,200" in check.error and not check.passed for check in checks)


def test_a_file_that_the_loader_cannot_open_is_copied(tmp_path):
    path = write_lines(tmp_path, "城市,x", *["北京,50", "上海,300", "广州,"] * 20, encoding="gbk")
    result = verify_query(create_threshold_model(create_field("number"), 100.0), path)
    assert (result.is_raw_file, result.row_count, [check.passed for check in result.checks]) == (
        False,
        60,
        [True, True],
    )


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_verification_of_a_single_leaf(tmp_path, dialect):
    result = verify_query(create_random_model(0, 1), write_lines(tmp_path, "a,b", "1,2", "3,4"), dialect=dialect)
    assert result.row_count == 2
    assert all(check.passed for check in result.checks)


def test_the_database_can_open_one_file_only(tmp_path):
    path = write_lines(tmp_path, "a,b", "1,2")
    pd.DataFrame({"a": [1]}).to_csv(other := tmp_path / "other.csv")
    with open_database(path) as database:
        assert database.execute("FROM read_csv(?)", [str(path)]).fetchall() == [(1, 2)]
        with pytest.raises(duckdb.PermissionException):
            database.execute("FROM read_csv(?)", [str(other)])
