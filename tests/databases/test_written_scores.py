"""Scores that the engine writes equal those of the same rows as a file, and a failure writes nothing."""

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study, score_table
from analytics.database_scoring import check
from analytics.database_scoring.check import MismatchError, UnreliableTableError
from analytics.database_scoring.tables import ScoringTables
from analytics.scoring import score_file
from tests.databases.scored_tables import (
    AS_OF,
    CUSTOMERS,
    KINDS,
    USAGE,
    create_tables,
    drop_table,
    list_tables,
    load_tables,
    read_state,
    read_table,
    score_as_file,
    train_model,
)


@pytest.fixture(autouse=True)
def small_check(monkeypatch):
    monkeypatch.setattr(check, "CHECK_ROWS", 200)


@pytest.fixture
def model():
    return train_model("tree")


@pytest.fixture
def plain_model():
    return train_model("tree", has_usage=False)


@pytest.fixture
def duckdb(get_database):
    return load_tables(get_database("DuckDB"))


def write_scores(model, database, **options):
    return score_table(model, database.url, "july", "scored", **{"as_of": AS_OF} | options)


def assert_same_scores(actual, expected):
    assert len(actual) == len(expected)
    for name, column in expected.items():
        if pd.api.types.is_numeric_dtype(column):
            assert pd.api.types.is_numeric_dtype(actual[name]) or actual[name].isna().all()
            np.testing.assert_allclose(actual[name].astype(float), column.astype(float), rtol=1e-12, atol=1e-12)
        else:
            assert actual[name].astype("str").fillna("").tolist() == column.astype("str").fillna("").tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_written_scores_equal_those_of_a_file(database, tmp_path, kind):
    model = train_model(kind)
    assert model.derivation.names
    assert model.recipe_plan.tables or kind == "policy"
    before = list_tables(load_tables(database))
    written = write_scores(model, database)
    actual, expected = read_table(database, "scored"), score_as_file(model, tmp_path, CUSTOMERS, USAGE)
    assert list(actual) == [*CUSTOMERS, *expected]
    assert_same_scores(actual, expected)
    pd.testing.assert_frame_equal(actual[list(CUSTOMERS)], read_table(database, "july"))
    assert written.row_count == written.source_row_count == len(CUSTOMERS)
    assert 100 < written.check.rows < 400
    assert list_tables(database) == sorted([*before, "scored"])


def test_a_view_gives_its_key_and_scores_under_any_name(database, plain_model, tmp_path):
    name = "得分 100%" if type(database).__name__ != "Spark" else "select"
    name += "" if type(database).__name__ == "Spark" else "; `it's` x"
    load_tables(database)
    drop_table(database, name)
    database.execute("CREATE VIEW recent AS SELECT * FROM july WHERE tenure < 60")
    try:
        score_table(plain_model, database.url, "recent", name, columns="key")
    finally:
        database.execute("DROP VIEW recent")
    actual, recent = read_table(database, name), CUSTOMERS[CUSTOMERS["tenure"] < 60]
    assert list(actual) == ["customer_id", "prediction", "confidence", "rule", "probability"]
    assert actual["customer_id"].tolist() == recent["customer_id"].tolist()
    assert_same_scores(actual, score_as_file(plain_model, tmp_path, recent, USAGE))


def test_a_collapsed_table_gives_a_row_per_customer(database, tmp_path):
    def create_history(seed):
        customers, usage = create_tables(seed)
        return usage.merge(customers[["customer_id", "套餐", "churn"]])

    create_history(0).to_csv(tmp_path / "history.csv", index=False)
    analysis = Analysis(target="churn", recipe={"collapse": {"name": "history"}, "as_of": AS_OF})
    model = Study(tmp_path / "history.csv", analysis).model
    load_tables(database, history := create_history(1))
    written = write_scores(model, database)
    history.to_csv(tmp_path / "new.csv", index=False)
    summary = score_file(model, tmp_path / "new.csv", tmp_path / "scored.csv", as_of=AS_OF)
    expected, actual = pd.read_csv(tmp_path / "scored.csv").sort_values("customer_id"), read_table(database, "scored")
    assert actual["customer_id"].tolist() == expected["customer_id"].tolist()
    assert_same_scores(actual, expected[list(summary.columns)])
    assert (written.row_count, written.collapse_key) == (history["customer_id"].nunique(), "customer_id")
    assert written.check.rows < written.row_count


@pytest.mark.parametrize("dropped", [[], ["customer_id"]], ids=["by ID", "by row"])
def test_the_check_finds_a_disagreement_in_the_last_rows(database, tmp_path, dropped):
    """Python detects a decimal comma. The query keeps to the training's point, and counts other text as missing."""
    fees = np.random.default_rng(0).uniform(1, 100, 800).round(1)
    frame = pd.DataFrame({"customer_id": range(1, 801), "fee": fees.astype(str)})
    frame.loc[5, "fee"] = "pending"
    frame.assign(churn=np.where(fees > 60, "yes", "no")).to_csv(tmp_path / "fees.csv", index=False)
    model = Study(tmp_path / "fees.csv", Analysis(target="churn")).model
    frame["fee"] = [*map(str, fees[:700].astype(int)), *["75,5"] * 100]
    before = read_state(load_tables(database, frame.drop(columns=dropped)))
    with pytest.raises(
        MismatchError, match=r"fee = 75,5: the database gives .*; the model gives prediction = yes"
    ) as caught:
        write_scores(model, database, force=True)
    assert set(caught.value.rows["fee"]) == {"75,5"}
    assert read_state(database) == before


def test_the_check_covers_the_related_tables(duckdb, model, monkeypatch):
    build_query = ScoringTables.build_scoring_query
    monkeypatch.setattr(
        ScoringTables,
        "build_scoring_query",
        lambda *arguments: build_query(*arguments).replace("age_ >= 0", "age_ > 9"),
    )
    with pytest.raises(MismatchError, match="disagree on") as caught:
        write_scores(model, duckdb, force=True)
    assert set(caught.value.rows["customer_id"]) <= set(CUSTOMERS["customer_id"])
    assert (caught.value.engine_scores["probability"] != caught.value.model_scores["probability"]).any()
    assert "scored" not in list_tables(duckdb)


def test_a_bad_value_in_a_late_row_writes_nothing(database, plain_model, monkeypatch):
    customers = CUSTOMERS.astype({"tenure": "str"})
    customers.loc[len(customers) - 1, "tenure"] = "twelve"
    before = read_state(load_tables(database, customers), "july")
    summaries, build_summary = [], check.BatchScorer.build_summary
    monkeypatch.setattr(
        check.BatchScorer, "build_summary", lambda *a, **k: summaries.append(1) or build_summary(*a, **k)
    )
    with pytest.raises(DataError, match=r"stopped at a value.* Cannot read tenure as a number(: twelve)?$"):
        write_scores(plain_model, database)
    assert summaries, "the check must pass, so that the writing statement is the one that fails"
    assert read_state(database, "july") == before


@pytest.mark.parametrize(
    ("customers", "usage", "message"),
    [
        (CUSTOMERS.drop(columns="tenure"), USAGE, "lacks columns that the model needs: tenure"),
        (CUSTOMERS, USAGE.drop(columns="minutes"), "In the table usage: .*minutes"),
        (CUSTOMERS.assign(tenure=CUSTOMERS["note"]), USAGE, "tenure"),
        (CUSTOMERS.assign(**{"fee %": CUSTOMERS["fee %"] * 100}), USAGE, "fee % seems to be on another scale"),
        (CUSTOMERS.assign(套餐="plan 7"), USAGE, "套餐 has values that the model never saw in 100% of rows: plan 7"),
        (CUSTOMERS, USAGE.assign(customer_id=-USAGE["customer_id"]), "Only 0.0% of the rows to score"),
        (CUSTOMERS, USAGE[USAGE["day"] < "2024-06-01"], "usage ends on 2024-05-31"),
    ],
    ids=["absent", "absent in related", "wrong type", "rescaled", "unseen", "unmatched", "ends early"],
)
def test_what_a_file_is_refused_for_is_refused(get_database, model, tmp_path, customers, usage, message):
    with pytest.raises(DataError):
        score_as_file(model, tmp_path, customers, usage)
    database = load_tables(get_database("DuckDB"), customers, usage)
    with pytest.raises(DataError, match=message) as caught:
        write_scores(model, database)
    assert "scored" not in list_tables(database)
    if isinstance(caught.value, UnreliableTableError):
        assert write_scores(model, database, force=True).check.describe_faults()


def test_dates_are_judged_on_all_related_rows(duckdb, model, monkeypatch):
    """The few checked customers have no row in the last month, and other customers do."""
    is_recent = USAGE["day"] >= "2024-06-01"
    load_tables(duckdb, usage=USAGE.assign(customer_id=USAGE["customer_id"].mask(is_recent, 5)))
    assert not write_scores(model, duckdb, force=True).check.tables[0].faults


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"as_of": None}, "as-of date"),
        ({"related": {"usage": "absent"}}, "The related table usage is needed, and absent cannot be read"),
        ({"related": {"calls": "usage"}}, "no related table calls. It has: usage"),
        ({"columns": "some"}, "got some"),
        ({"id_column": "nobody"}, "no column nobody"),
    ],
)
def test_invalid_arguments_are_named(duckdb, model, options, message):
    with pytest.raises(DataError, match=message):
        write_scores(model, duckdb, **options)


def test_a_scored_table_can_be_scored_again(duckdb, plain_model):
    write_scores(plain_model, duckdb)
    drop_table(duckdb, "again")
    assert score_table(plain_model, duckdb.url, "scored", "again").columns[-1] == "probability_2"
    again = read_table(duckdb, "again")
    assert again["probability_2"].equals(again["probability"])
