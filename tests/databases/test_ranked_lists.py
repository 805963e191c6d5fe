"""An action list that the engine ranks equals that of the whole table as a file."""

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study, read_database
from analytics.action_list import ActionListSettings, build_action_list
from analytics.database_scoring import check, ranking
from analytics.database_scoring.ranking import rank_table
from analytics.database_scoring.tables import TableSource
from analytics.databases.address import parse_address
from analytics.report.sections import action_list
from tests.databases.scored_tables import AS_OF, CUSTOMERS, USAGE, load_tables, read_state, train_model, write_files
from tests.support import cased_keys


def build_both_lists(database, directory, kind, customers=CUSTOMERS, excluded_ids=(), **choices):
    model, settings = train_model(kind), ActionListSettings(**choices)
    before = read_state(load_tables(database, customers))
    source = TableSource(parse_address(database.url), "july", as_of=AS_OF)
    ranked = rank_table(model, source, settings, excluded_ids=excluded_ids)
    assert read_state(database) == before
    path, options = write_files(directory, customers, USAGE)
    return ranked, build_action_list(model, path, settings, excluded_ids=excluded_ids, **options)


def list_ids(actions):
    return actions.selected["id"].tolist()


@pytest.mark.parametrize(
    ("kind", "choices"),
    [
        ("tree", {"top": 20, "value_column": "fee %", "control_size": 5}),
        ("policy", {"action": "call"}),
        ("price list", {"top": 20, "lowest_first": True, "value_column": "fee %", "rank_by": "score"}),
    ],
)
def test_the_list_is_that_of_the_whole_file(database, tmp_path, monkeypatch, kind, choices):
    monkeypatch.setattr(check, "CHECK_ROWS", 300)
    ranked, expected = build_both_lists(database, tmp_path, kind, **choices)
    assert list_ids(ranked.actions) == list_ids(expected)
    assert ranked.actions.candidates.row_count < len(CUSTOMERS)
    assert ranked.actions.summary.expected.value == pytest.approx(expected.summary.expected.value)
    assert ranked.actions.summary.random_expected == pytest.approx(expected.summary.random_expected, rel=0.2)
    assert ranked.actions.to_frame()["note"].tolist() == expected.to_frame()["note"].tolist()
    assert "The database ranked all 800 rows" in " ".join(action_list.list_findings(ranked.actions))


def test_events_in_other_rows_and_exclusions_are_left_out(get_database, tmp_path):
    """So many of the best customers have churned in a later row that the first ones read do not fill the list."""
    later = CUSTOMERS[np.arange(len(CUSTOMERS)) % 10 > 0].assign(churn="yes", **{"fee %": 20.0})
    customers, excluded = pd.concat([CUSTOMERS, later]), CUSTOMERS["customer_id"][:200].astype(str).tolist()[::10]
    ranked, expected = build_both_lists(
        get_database("DuckDB"), tmp_path, "tree", customers, [*excluded, "nobody"], top=15, value_column="fee %"
    )
    assert list_ids(ranked.actions) == list_ids(expected)
    assert ranked.actions.summary.exclusions == expected.summary.exclusions


def test_a_list_beyond_the_limit_is_refused(get_database, tmp_path, monkeypatch):
    monkeypatch.setattr(ranking, "MAX_RANKED_LIST_SIZE", 30)
    for kind, choices in (("tree", {"top": 31}), ("policy", {"action": "call"})):
        with pytest.raises(DataError, match="at most 30 customers"):
            build_both_lists(get_database("DuckDB"), tmp_path, kind, **choices)


def test_a_sample_gives_no_list_of_its_own(get_database):
    database = load_tables(get_database("DuckDB"), CUSTOMERS.drop(columns="loss"))
    study = read_database(database.url, "july", sample_size=300)
    with pytest.raises(DataError, match="The table is a sample"):
        study.build_action_list()
    assert action_list.build_advice(study) == []


def test_the_ids_0_and_99999_are_listed_and_missing_ids_are_not(database):
    ids = ["0", "99999", None, "", "N/A", "-1", *CUSTOMERS["customer_id"][6:].astype(str)]
    load_tables(database, CUSTOMERS.assign(customer_id=ids))
    source = TableSource(parse_address(database.url), "july", as_of=AS_OF)
    settings = ActionListSettings(top=len(ids), skip_events=False)
    ranked = rank_table(train_model("tree"), source, settings)
    assert sorted(list_ids(ranked.actions)) == sorted(ids[:2] + ids[6:])


def test_related_keys_in_another_case_count_in_the_list(database, tmp_path):
    main, clean = cased_keys.create_main(cased_keys.CODES), cased_keys.create_usage(cased_keys.CODES)
    totals = pd.Series(cased_keys.sum_minutes(main, clean, ignores_case=False))
    main["churn"] = np.where(totals > totals.quantile(0.7), "yes", "no")
    for name, frame in (("main", main), ("usage", clean)):
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    analysis = Analysis(target="churn", recipe={"tables": [{"name": "usage", "file": "usage"}]})
    model = Study(tmp_path / "main.csv", analysis, attachments={"usage": tmp_path / "usage.csv"}).model
    database.load_frame(main.drop(columns="churn"), "july")
    database.load_frame(clean.assign(customer_id=clean["customer_id"].str.lower()), "usage")
    ranked = rank_table(model, TableSource(parse_address(database.url), "july"), ActionListSettings(top=30))
    ids = list_ids(ranked.actions)
    assert len(ids) == 30 and set(ids) <= set(main["customer_id"][main["churn"] == "yes"])
