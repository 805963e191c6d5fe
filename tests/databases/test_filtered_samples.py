"""A sample that is drawn from the rows that pass the filters stands for those rows, and for no others."""

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, read_database
from analytics.study import database_tables
from analytics.study.database_tables import is_sample_depleted, redraw_sample
from analytics.study.sample_filters import StaleSampleError
from tests.databases import servers

ROW_COUNT = 4_000
FILTERS = [{"field": "area", "categories": ["11", "12"]}, {"field": "ratio", "low": 0.5}]
PREPARATION = {"formulas": [{"name": "ratio", "expression": "tenure / 100"}], "filters": FILTERS}


def create_tables():
    rng = np.random.default_rng(0)
    customers = pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in range(ROW_COUNT)],
            "area": rng.choice(["11", "12", "13", "north", "south", "east", "west", "overseas"], ROW_COUNT),
            "tenure": rng.integers(0, 100, ROW_COUNT),
            "churn": rng.choice(["yes", "no"], ROW_COUNT),
        }
    )
    calls = pd.DataFrame({"customer_id": rng.choice(customers["customer_id"], 12_000), "minutes": 1.5})
    return customers, calls


def read_filtered(database, preparation=PREPARATION, sample_size=300):
    for name, frame in zip(("customers", "calls"), create_tables(), strict=True):
        database.load_frame(frame, name)
    analysis = Analysis(target="churn", preparation=preparation)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("analytics.databases.snapshots.DEFAULT_ROWS", 1_000)
        return read_database(database.url, "customers", analysis, related=["calls"], sample_size=sample_size)


def list_passing_keys():
    return create_tables()[0].query("area in ['11', '12'] and tenure >= 50")["customer_id"].tolist()


def test_the_sample_and_its_related_rows_are_drawn_under_the_filters(database):
    study, calls = read_filtered(database), create_tables()[1]
    frame, origin = study.prepared.frame, study.table.origin
    assert len(frame) == len(study.table.frame) == pytest.approx(300, rel=0.15)
    assert set(frame["customer_id"]) < set(list_passing_keys())
    assert (origin.row_count, origin.row_filters.row_count) == (ROW_COUNT, len(list_passing_keys()))
    count_name = next(field.name for field in study.recipe_plan.tables[0].fields if field.summary.statistic == "count")
    expected = calls["customer_id"].value_counts().reindex(frame["customer_id"], fill_value=0)
    assert frame[count_name].tolist() == expected.tolist()
    assert study.join_reports[0].row_count == expected.sum()
    assert "pass the filters on area, ratio" in " ".join(map(str, study.table.notes))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return read_filtered(servers.DuckDB(tmp_path_factory.mktemp("filters")))


def change_preparation(study, **changes):
    return study.under(study.analysis.but(preparation=study.analysis.preparation.but(**changes)))


@pytest.mark.parametrize(
    "changes",
    [
        {"filters": []},
        {"filters": FILTERS[:1]},
        {"filters": [FILTERS[0], {"field": "ratio", "low": 0.4}]},
        {"filters": [FILTERS[0] | {"categories": ["11", "13"]}, FILTERS[1]]},
        {"filters": [FILTERS[0] | {"exclude": True}, FILTERS[1]]},
        {"formulas": [{"name": "ratio", "expression": "tenure / 50"}]},
        {"changes": [{"name": "area", "kind": "category", "merges": [("north", "11")]}]},
    ],
    ids=str,
)
def test_a_wider_filter_needs_another_sample(study, changes):
    changed = change_preparation(study, **changes)
    with pytest.raises(StaleSampleError, match="draw the sample again"):
        changed.prepared  # noqa: B018
    assert len(redraw_sample(changed, applies_filters=True).prepared.frame) == pytest.approx(300, rel=0.2)


def test_a_stricter_filter_keeps_the_sample(study):
    filters = [FILTERS[0] | {"categories": ["12"]}, {"field": "ratio", "low": 0.6}, {"field": "tenure", "high": 90}]
    frame = change_preparation(study, filters=filters).prepared.frame
    assert set(frame["area"]) == {"12"} and frame["tenure"].between(60, 90).all()


def test_few_passing_rows_are_all_read(study):
    study = redraw_sample(study, max_rows=2_000, applies_filters=True)
    assert study.prepared.frame["customer_id"].tolist() == list_passing_keys()
    assert not is_sample_depleted(study)


def test_a_filter_that_leaves_enough_keeps_the_uniform_sample(get_database):
    study = read_filtered(get_database("DuckDB"), {"filters": [{"field": "tenure", "low": 30}]})
    assert study.table.origin.row_filters is None


def test_a_filter_that_no_row_passes_is_an_error(get_database):
    with pytest.raises(DataError, match="No row of customers passes"):
        read_filtered(get_database("DuckDB"), {"filters": [{"field": "tenure", "low": 300}]})


def test_a_collapsed_table_keeps_every_row_of_a_passing_customer(database, monkeypatch):
    monkeypatch.setattr(database_tables, "MIN_PASSING_SHARE", 0.5)
    customers, calls = create_tables()
    database.load_frame(frame := calls.merge(customers[["customer_id", "churn"]]).assign(minutes=np.arange(12_000) % 7))
    study = read_database(database.url, "customers", Analysis(recipe={"collapse": {"name": "calls"}}), sample_size=900)
    count_name = next(field.name for field in study.recipe_plan.collapse.fields if field.summary and not field.source)
    study = change_preparation(study, filters=[{"field": count_name, "low": 5}])
    assert is_sample_depleted(study)
    sample = redraw_sample(study, applies_filters=True).prepared.frame
    assert sample[count_name].tolist() == frame["customer_id"].value_counts()[sample["customer_id"]].tolist()
    assert sample[count_name].sum() == pytest.approx(900, rel=0.25)
