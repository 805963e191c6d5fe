"""Raw values as the query reads them, against explicit expected values, on real databases."""

import numpy as np
import pandas as pd
import pytest

from analytics.export.sql import to_sql, where_clause
from analytics.models.conditions import Condition
from analytics.tables.schema import Field
from tests.export.engines import DuckDB
from tests.export.models import (
    assert_sql_agrees,
    create_category_model,
    create_frame,
    create_missing_test_model,
    create_threshold_model,
)
from tests.export.notations import CATEGORIES, DATES, NUMBERS, UNREADABLE, create_field, create_value_model


def assert_rules(engine, model, values, expected):
    """`expected` has each row's rule, or 0 where the value is missing. The query and the WHERE clauses must give it."""
    frame = create_frame(x=values)
    assert model.score(frame)["rule"].fillna(0).tolist() == expected
    engine.load_frame(frame)
    assert_loaded_rules(engine, model, expected)


def assert_loaded_rules(engine, model, expected, has_clauses=True):
    scored = engine.run_query(model.to_sql("customers", engine.dialect)).sort_values("id")
    assert scored["rule"].astype(float).fillna(0).tolist() == expected
    if has_clauses:
        number = max(expected[0], 1)
        clause = where_clause(model.rule(number).conditions, model.fields, engine.dialect)
        selected = engine.run_query(f"SELECT id FROM customers WHERE {clause} ORDER BY id")["id"].tolist()
        assert selected == [index for index, rule in enumerate(expected) if rule == number]


@pytest.mark.parametrize("notation", NUMBERS)
def test_numbers_as_text(engine, notation):
    options, values = NUMBERS[notation]
    model, expected = create_value_model(create_field("number", **options), values.values())
    assert_rules(engine, model, list(values), expected)


@pytest.mark.parametrize("notation", DATES)
def test_dates_as_text(engine, notation):
    options, values = DATES[notation]
    seconds = [value and pd.Timestamp(value).timestamp() for value in values.values()]
    model, expected = create_value_model(create_field("date", **options), seconds)
    assert_rules(engine, model, list(values), expected)


@pytest.mark.parametrize("notation", CATEGORIES)
def test_categories(engine, notation):
    field, values = CATEGORIES[notation]
    expected = [0 if name is None else field.categories.index(name) + 1 for name in values.values()]
    assert_rules(engine, create_category_model(field), list(values), expected)


@pytest.mark.parametrize(("kind", "options", "text"), UNREADABLE)
def test_unreadable_text_is_an_error_that_names_the_column(engine, kind, options, text):
    model = create_threshold_model(create_field(kind, **options).but(name="monthly fee"), 1.0)
    engine.load_frame(create_frame(**{"monthly fee": [None, text]}))
    with pytest.raises(Exception, match=f"Cannot read monthly fee as a {kind}"):
        engine.run_query(model.to_sql("customers", engine.dialect))


def test_a_where_clause_does_not_skip_unreadable_text(engine):
    engine.load_frame(create_frame(fee=["$1,200", "5"]))
    clause = where_clause([Condition(0, low=100.0)], [Field(name="fee", kind="number")], engine.dialect)
    with pytest.raises(Exception, match=r"fee|\$1,200|VARCHAR|text >"):
        engine.run_query(f"SELECT * FROM customers WHERE {clause}")


TYPED_COLUMNS = {
    "postgres": [("money", {}, "-1200.5", -1200.5), ("boolean", {"is_flag": True}, "yes", 1.0),
                 ("interval", {"clock": "h:m:s"}, "1 day 02:00:03", 93603.0),
                 ("time", {"clock": "h:m"}, "8:30", 30600.0), ("numeric(9, 3)", {"decimal": ","}, "7.500", 7.5)],
    "duckdb": [("interval", {"clock": "h:m:s"}, "1 day 02:00:03", 93603.0), ("time", {"clock": "h:m"}, "8:30", 30600.0),
               ("boolean", {"is_flag": True}, "yes", 1.0), ("decimal(9, 3)", {"decimal": ","}, "7.500", 7.5)],
    "mysql": [("time", {"clock": "h:m:s"}, "26:00:03", 93603.0), ("decimal(9, 3)", {"decimal": ","}, "7.500", 7.5)],
    "sqlite": [("real", {"decimal": ","}, "7.500", 7.5)],
    "spark": [("boolean", {"is_flag": True}, "yes", 1.0), ("decimal(9, 3)", {"decimal": ","}, "7.500", 7.5)],
}  # fmt: skip


def test_typed_columns_keep_their_values(engine):
    for type_name, options, text, value in TYPED_COLUMNS[engine.dialect]:
        engine.load_frame(create_frame(x=[text, None]))
        engine.cast_column("x", type_name)
        model, expected = create_value_model(create_field("number", **options), [value, None])
        assert_loaded_rules(engine, model, expected, has_clauses=type_name != "money")


def test_a_fraction_field_accepts_percentages(engine):
    model, expected = create_value_model(create_field("number", percent="fraction"), [0.123, 0.5])
    engine.load_frame(create_frame(x=["12.3%", "0.5"]))
    assert_loaded_rules(engine, model, expected, has_clauses=False)


def test_a_time_zone_is_applied_or_refused(engine):
    model, expected = create_value_model(create_field("date"), [pd.Timestamp("2024-01-31 02:00").timestamp()] * 2)
    engine.load_frame(create_frame(x=["2024-01-31 10:00:00+08:00", "2024-01-31T02:00:00Z"]))
    if engine.dialect == "mysql":
        with pytest.raises(Exception, match="Cannot read x as a date"):
            assert_loaded_rules(engine, model, expected)
    else:
        assert_loaded_rules(engine, model, expected, has_clauses=False)


@pytest.mark.parametrize(
    ("kind", "options", "text"),
    [
        ("number", {"clock": "m:s"}, "05:30"),
        ("number", {"decimal": ",", "thousands": ".", "is_whole": True}, "7.500"),
        ("date", {"date_order": "dmy", "last_year": 2026}, "31/03/41"),
    ],
)
def test_values_misparsed_by_the_duckdb_loader_are_rejected(tmp_path, kind, options, text):
    (path := tmp_path / "table.csv").write_text(f"id;x\n1;{text}\n2;\n")
    engine, model = DuckDB(), create_threshold_model(create_field(kind, **options), 400.0)
    loadings = engine.load_file(path, ";", "utf-8")
    next(loadings)
    with pytest.raises(Exception, match="Load x as text"):
        engine.run_query(model.to_sql("customers"))
    next(loadings)
    assert engine.run_query(model.to_sql("customers"))["rule"][0] == (2 if text == "7.500" else 1)


def test_column_names_match_regardless_of_case_and_padding(engine):
    model, frame = (
        create_threshold_model(Field(name="Monthly Fee", kind="number"), 1.0),
        create_frame(**{" monthly  FEE": [1, 2]}),
    )
    engine.load_frame(frame)
    assert engine.run_query(to_sql(model, "customers", engine.dialect, frame.columns))["rule"].tolist() == [1, 2]
    clause = where_clause(model.rule(2).conditions, model.fields, engine.dialect, list(frame))
    assert engine.run_query(f"SELECT id FROM customers WHERE {clause}")["id"].tolist() == [1]


@pytest.mark.parametrize("kind", ["number", "date", "category"])
def test_a_where_clause_fails_on_a_renamed_column(engine, kind):
    field = Field(name="fee", kind=kind, categories=("a", "b") if kind == "category" else ())
    engine.load_frame(create_frame(charge=[1]))
    model = create_category_model(field) if kind == "category" else create_threshold_model(field, 1.0)
    with pytest.raises(Exception, match="fee"):
        engine.run_query(
            f"SELECT * FROM customers WHERE {where_clause(model.rule(2).conditions, [field], engine.dialect)}"
        )


def test_is_missing_tests(engine):
    model, frame = create_missing_test_model()
    assert_sql_agrees(engine, model, frame)
    expected = model.score(frame)["rule"].fillna(0)
    assert set(expected) == {0, 1, 2, 3, 4}
    for number, rule in enumerate(model.numbered_rules, 1):
        clause = where_clause(rule.conditions, model.fields, engine.dialect)
        selected = engine.run_query(f"SELECT id FROM customers WHERE {clause} ORDER BY id")["id"]
        assert selected.tolist() == np.flatnonzero(expected == number).tolist()
