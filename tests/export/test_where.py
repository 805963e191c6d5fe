"""A rule's WHERE clause selects the rows that meet its conditions."""

import numpy as np
import pandas as pd
import pytest

from analytics.export.sql import rule_queries, where_clause
from analytics.models.conditions import Condition, match_conditions
from analytics.models.encoding import encode_inputs
from analytics.tables.schema import Field
from tests.export.engines import SQLite
from tests.export.models import FIELDS, SPECIAL_TEXTS, create_random_model, create_raw_rows
from tests.export.notations import create_field


def assert_selects(engine, rules, fields, frame):
    engine.load_frame(frame)
    clauses = [where_clause(conditions, fields, engine.dialect) for conditions in rules]
    flags = ", ".join(f"CASE WHEN {clause} THEN 1 ELSE 0 END AS c{index}" for index, clause in enumerate(clauses))
    selections = engine.run_query(f"SELECT id, {flags} FROM customers ORDER BY id").to_numpy()[:, 1:].T
    inputs = encode_inputs(frame, fields)
    for conditions, clause, selected in zip(rules, clauses, selections, strict=True):
        assert selected.astype(bool).tolist() == match_conditions(conditions, inputs).tolist(), clause


def test_rules_of_trees_and_rule_sets(engine):
    models = (
        create_random_model(4, 25, spread=0),
        create_random_model(5, 15),
        create_random_model(6, 10, rules=True),
        create_random_model(0, 1),
    )
    rules = [rule.conditions for model in models for rule in model.numbered_rules]
    assert_selects(engine, rules, FIELDS, create_raw_rows(edge_cases=False))


@pytest.mark.parametrize(
    ("field", "values"),
    [
        (Field(name='a `b` "c"', kind="category", categories=SPECIAL_TEXTS), SPECIAL_TEXTS),
        (Field(name="x", kind="category", categories=("False", "True")), [True, False]),
        (Field(name="x", kind="category", categories=("low", "3"), merges=(("1", "low"), ("2", "low"))), [1, 2, 3, 4]),
        (Field(name="x", kind="category", categories=("low", "3"), merges=(("1", "low"),)), [1.0, 3.0, 4.5]),
        (Field(name="x", kind="category", categories=("1", "3"), missing_codes=("?",)), [1, 3, 4]),
    ],
    ids=["text", "booleans", "merged integers", "merged doubles", "a code that is no number"],
)
def test_clause_selects_each_category(engine, field, values):
    frame = pd.DataFrame({field.name: pd.Series([*values, None], dtype=object), "id": range(len(values) + 1)})
    rules = [
        [Condition(0, categories=frozenset({code}), or_missing=or_missing)]
        for code in range(len(field.categories))
        for or_missing in (False, True)
    ]
    assert_selects(engine, rules, [field], frame)


def test_clause_on_plain_columns_has_no_parsing():
    conditions = [Condition(0, 5.0, 20.5), Condition(3, categories=frozenset({2, 3})), Condition(2, high=86400.0)]
    assert where_clause(conditions, FIELDS, "postgres") == (
        """"minutes" > 5 AND "minutes" <= 20.5\n"""
        """AND LOWER(TRIM(CAST("plan" AS TEXT))) IN ('gold', '套餐')\n"""
        """AND "joined" <= TIMESTAMP '1970-01-02 00:00:00'"""
    )
    assert (
        where_clause([Condition(0, high=3.0, or_missing=True)], FIELDS, "spark")
        == "(`minutes` <= 3 OR `minutes` IS NULL)"
    )


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "mysql", "spark"])
def test_a_clause_on_formatted_dates_writes_each_step_once(dialect):
    assert len(where_clause([Condition(0, high=1e9)], [create_field("date", date_order="dmy")], dialect)) < 8000


def test_rule_queries_of_a_tree_partition_the_rows():
    engine, model, frame = SQLite(), create_random_model(7, 12, spread=0), create_raw_rows(edge_cases=False)
    engine.load_frame(frame)
    rules = model.score(frame)["rule"].to_numpy()
    statements = rule_queries(model, "customers", "sqlite").split(";\n")[:-1]
    assert len(statements) == model.size
    for statement in statements:
        number = int(statement.split()[2])
        assert engine.run_query(statement)["id"].tolist() == np.flatnonzero(rules == number).tolist()
    engine.close()
