"""The joins and summaries of the exported SQL equal Ponkan's own, from raw files on every database."""

import sqlite3
from dataclasses import replace
from datetime import date

import duckdb
import pandas as pd
import pytest

from analytics import Analysis, Study
from analytics.errors import DataError
from analytics.export.sql import DIALECTS, build_joined_query, rule_queries, to_sql, verification, where_clause
from analytics.export.sql.layout import describe_layout
from analytics.export.sql.verification import verify_query
from analytics.tables.related.settings import Summary
from tests.export.models import assert_same_scores
from tests.export.raw_tables import AS_OF, assert_same_values, create_study, emulate_hive, load_tables, write_tables
from tests.support import cased_keys

FORMULAS = {
    "use": 'balance / "credit limit"',
    "is gold": "IF(tier = 'gold', 1, 0) + 0 * DAYS_BETWEEN(reviewed, AS_OF())",
}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("tables"))


@pytest.fixture(scope="module")
def study(paths):
    return create_study(paths, FORMULAS, as_of=AS_OF)


def assert_joined_table_agrees(run_query, dialect, study, as_of):
    plan, expected = study.recipe_plan.restrict(study.recipe_plan.field_names), study.table.frame
    model = replace(study.model, recipe_plan=plan)
    table, order = ("meters", "client_id") if plan.collapse else ("clients", "id")
    actual = run_query(build_joined_query(model, table, dialect, as_of=as_of)).sort_values(order, key=pd.to_numeric)
    assert pd.to_numeric(actual[order]).tolist() == expected[order].astype(int).tolist()
    layout = describe_layout(model, (), as_of)
    for name in plan.field_names:
        column = actual[layout.find_column(name)]
        if name == "email":  # DuckDB's loader makes it boolean
            column = column.replace({"true": "Yes", "false": "No"})
        assert_same_values(column, expected[name])


@pytest.mark.parametrize(
    ("is_collapsed", "settings"),
    [
        (False, {"as_of": AS_OF}),
        (False, {"as_of_column": "reviewed"}),
        (True, {"as_of": date(2024, 6, 12)}),
        (True, {"as_of_column": "reviewed"}),
    ],
    ids=["fixed", "per customer", "collapsed within a month", "collapsed per customer"],
)
def test_joined_fields_equal_the_study_table(engine, paths, is_collapsed, settings):
    study = create_study(paths, is_collapsed=is_collapsed, **settings)
    fields = [field for table in study.recipe_plan.all_tables for field in table.fields]
    assert len({field.summary.statistic for field in fields if field.summary}) == 11
    assert {field.source.missing_codes for field in fields if field.source} == {(), ("-999",)}
    load_tables(engine, paths)
    assert_joined_table_agrees(engine.run_query, engine.dialect, study, settings.get("as_of"))


def test_joined_scores_and_rules_equal_the_model(engine, paths, study):
    model = study.model
    assert len(model.recipe_plan.tables) >= 3
    assert model.derivation
    load_tables(engine, paths)
    scored = engine.run_query(to_sql(model, "clients", engine.dialect, as_of=AS_OF))
    expected = model.score(study.table.frame, as_of=AS_OF)
    assert_same_scores(scored.sort_values("id", key=pd.to_numeric), expected)
    number = max(range(1, model.size + 1), key=lambda number: len(model.rule(number).conditions))
    joined = build_joined_query(model, "clients", engine.dialect, as_of=AS_OF)
    clause = where_clause(model.rule(number).conditions, model, engine.dialect, as_of=AS_OF)
    assert f"{joined} WHERE {clause};" in rule_queries(model, "clients", engine.dialect, as_of=AS_OF)
    selected = sorted(pd.to_numeric(engine.run_query(f"{joined} WHERE {clause}")["id"]))
    assert selected == expected.index[expected["rule"].fillna(0) == number].tolist() != []


@pytest.mark.databases
def test_joined_hive_query_parses_and_agrees(get_engine, paths, study):
    load_tables(spark := get_engine("Spark"), paths)
    with emulate_hive(spark) as run_query:
        scored = run_query(to_sql(study.model, "clients", "hive", as_of=AS_OF))
        assert_same_scores(scored.sort_values("id"), study.model.score(study.table.frame, as_of=AS_OF))
        collapsed = create_study(paths, is_collapsed=True, as_of_column="reviewed")
        assert_joined_table_agrees(run_query, "hive", collapsed, None)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_as_of_date_is_stated_once_at_the_top(study, dialect):
    query = to_sql(study.model, "clients", dialect, as_of=date(2024, 7, 31))
    assert query.count("2024-") == 1
    assert "'2024-07-31'" in query.splitlines()[2]


def test_editing_the_as_of_date_moves_every_window(get_engine, paths, study):
    load_tables(engine := get_engine("SQLite"), paths)
    query, earlier = to_sql(study.model, "clients", "sqlite", as_of=AS_OF), date(2024, 4, 30)
    scored = engine.run_query(query.replace("2024-06-30", "2024-04-30"))
    assert_same_scores(scored, study.model.score(create_study(paths, as_of=earlier).table.frame, as_of=earlier))
    assert scored["rule"].tolist() != engine.run_query(query)["rule"].tolist()
    with pytest.raises(sqlite3.Error, match="Cannot read the as-of date: 2024-06-31"):
        engine.run_query(query.replace("2024-06-30", "2024-06-31"))


def test_training_date_is_never_the_default(study):
    for build_query in (to_sql, rule_queries, build_joined_query):
        with pytest.raises(DataError, match="needs an as-of date"):
            build_query(study.model, "clients")


def test_blank_as_of_date_stops_the_joined_query(engine, paths, tmp_path):
    model = create_study(paths, as_of_column="reviewed").model
    clients = pd.read_csv(paths["clients"], dtype=str, keep_default_na=False)
    clients.loc[3, "reviewed"] = ""
    clients.to_csv(tmp_path / "clients.csv", index=False)
    load_tables(engine, paths | {"clients": tmp_path / "clients.csv"})
    with pytest.raises(Exception, match="reviewed gives no as-of date"):
        engine.run_query(to_sql(model, "clients", engine.dialect))


def test_related_tables_take_other_names(study):
    query = to_sql(study.model, "clients", related={"meters": "crm.meter readings"}, as_of=AS_OF)
    assert 'FROM "crm"."meter readings" t' in query
    assert '"meters"' not in query
    with pytest.raises(DataError, match="no related table metres"):
        to_sql(study.model, "clients", related={"metres": "readings"}, as_of=AS_OF)


def test_key_that_lost_digits_stops_the_query(get_engine, paths, study):
    load_tables(engine := get_engine("DuckDB"), paths)
    engine.connection.execute(
        "CREATE OR REPLACE TABLE meters AS SELECT * REPLACE (client_id + 1.5e19 AS client_id) FROM meters"
    )
    with pytest.raises(duckdb.Error, match="Load client_id as text"):
        engine.run_query(to_sql(study.model, "clients", as_of=AS_OF))


def test_database_plans_joins_and_no_subquery_per_customer(get_engine, paths, study):
    load_tables(engine := get_engine("DuckDB"), paths)
    plan = (
        engine.run_query(f"EXPLAIN {to_sql(study.model, 'clients', as_of=AS_OF)}").iloc[0, 1].upper().replace("_", " ")
    )
    assert "HASH JOIN" in plan
    assert not any(operator in plan for operator in ("DELIM", "NESTED LOOP", "BLOCKWISE"))


@pytest.mark.parametrize(("dialect", "is_collapsed"), [("duckdb", False), ("sqlite", False), ("duckdb", True)])
def test_verification_joins_the_raw_files(paths, study, dialect, is_collapsed):
    study = create_study(paths, is_collapsed=True, as_of_column="reviewed") if is_collapsed else study
    result = study.verify_sql(dialect)
    assert result.is_raw_file
    assert result.row_count == len(study.table.frame)
    assert {(check.error, check.mismatch_count) for check in result.checks} == {("", 0)}


def test_verification_appends_files_and_reports_an_unreadable_one(paths, study, tmp_path):
    meters = pd.read_csv(paths["meters"], dtype=str, keep_default_na=False)
    meters[:500].to_csv(first := tmp_path / "first.csv", index=False)
    meters[500:].to_excel(second := tmp_path / "second.xlsx", index=False)
    related = {name: paths[name] for name in ("payments", "profiles", "vips")} | {"meters": [first, second]}
    result = verify_query(study.model, paths["clients"], related=related, as_of=AS_OF)
    assert not result.is_raw_file
    assert all(check.passed for check in result.checks)

    # File scoring reads full-width digits, and the query does not.
    meters.assign(minutes=meters["minutes"].str.replace("5", "５")).to_csv(first, index=False)
    result = verify_query(study.model, paths["clients"], related=related | {"meters": first}, as_of=AS_OF)
    assert all("Cannot read minutes as a number" in check.error for check in result.checks)


def test_verification_finds_a_wrong_window(paths, study, monkeypatch):
    monkeypatch.setattr(
        verification,
        "to_sql",
        lambda *arguments, **options: to_sql(*arguments, **options).replace("2024-06-30", "2024-04-30"),
    )
    checks = verify_query(study.model, paths["clients"], related=study.training_files.related, as_of=AS_OF).checks
    assert all(check.mismatch_count > 0 for check in checks)


@pytest.mark.parametrize("name", cased_keys.CASES)
def test_keys_in_another_case_equal_pandas(engine, tmp_path, name):
    main, usage, expected = cased_keys.CASES[name]
    paths = {"clients": tmp_path / "clients.csv", "calls": tmp_path / "calls.csv"}
    for frame, path in zip((main, usage), paths.values(), strict=True):
        frame.to_csv(path, index=False)
    analysis = Analysis(recipe={"tables": [{"name": "usage", "file": "usage"}]})
    study = Study(paths["clients"], analysis, attachments={"usage": paths["calls"]})
    model = replace(study.model, recipe_plan=study.recipe_plan.restrict([cased_keys.TOTAL]))
    load_tables(engine, paths)
    actual = engine.run_query(build_joined_query(model, "clients", engine.dialect, related={"usage": "calls"}))
    totals = actual.set_index("customer_id")[describe_layout(model, (), None).find_column(cased_keys.TOTAL)]
    assert totals[main["customer_id"]].tolist() == expected


@pytest.mark.parametrize(("table", "convert"), [("calls", str.lower), ("calls", str.upper), ("clients", str.lower)])
def test_case_sensitive_keys_in_one_case_stop_the_query(engine, tmp_path, table, convert):
    main, usage, _ = cased_keys.CASES["case-sensitive IDs"]
    paths = {"clients": tmp_path / "clients.csv", "calls": tmp_path / "calls.csv"}
    main.to_csv(paths["clients"], index=False)
    usage.to_csv(paths["calls"], index=False)
    analysis = Analysis(recipe={"tables": [{"name": "usage", "file": "usage"}]})
    study = Study(paths["clients"], analysis, attachments={"usage": paths["calls"]})
    model = replace(study.model, recipe_plan=study.recipe_plan.restrict([cased_keys.TOTAL]))
    frame = usage if table == "calls" else main
    frame.assign(customer_id=frame["customer_id"].map(convert)).to_csv(paths[table], index=False)
    load_tables(engine, paths)
    with pytest.raises(Exception, match="customer_id differs from a key of the main table only in letter case"):
        engine.run_query(build_joined_query(model, "clients", engine.dialect, related={"usage": "calls"}))


def test_a_customer_in_two_cases_is_collapsed_to_one_row(engine, tmp_path):
    history, paths = cased_keys.create_history(cased_keys.CODES), {"meters": tmp_path / "meters.csv"}
    cased_keys.convert_rows(history, 13).to_csv(paths["meters"], index=False)
    total = Summary(statistic="sum", column="minutes")
    recipe = {"collapse": {"name": "meters", "added": [total]}, "as_of": "2024-06-30"}
    study = Study(paths["meters"], Analysis(recipe=recipe))
    name = next(field.name for field in study.recipe_plan.collapse.fields if field.summary == total)
    model = replace(study.model, recipe_plan=study.recipe_plan.restrict([name]))
    load_tables(engine, paths)
    actual = engine.run_query(build_joined_query(model, "meters", engine.dialect, as_of=date(2024, 6, 30)))
    totals = actual.set_index("customer_id")[describe_layout(model, (), date(2024, 6, 30)).find_column(name)]
    assert totals.to_dict() == history.groupby("customer_id")["minutes"].sum().to_dict()


def test_case_sensitive_keys_converted_in_a_history_stop_the_query(engine, tmp_path):
    history, paths = cased_keys.create_history(cased_keys.SALESFORCE_IDS[:99]), {"meters": tmp_path / "meters.csv"}
    history.to_csv(paths["meters"], index=False)
    study = Study(paths["meters"], Analysis(recipe={"collapse": {"name": "meters"}, "as_of": "2024-06-30"}))
    query = build_joined_query(study.model, "meters", engine.dialect, as_of=date(2024, 6, 30))
    load_tables(engine, paths)
    assert len(engine.run_query(query)) == 99
    cased_keys.convert_rows(history, 5).to_csv(paths["meters"], index=False)
    load_tables(engine, paths)
    with pytest.raises(Exception, match="only in letter case"):
        engine.run_query(query)
