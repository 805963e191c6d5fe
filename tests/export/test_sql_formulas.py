"""Formulas in the exported SQL read raw columns as Python does, on every database."""

from dataclasses import replace
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pytest

from analytics.export.sql import to_sql, where_clause
from analytics.export.sql.field_reader import FieldReader
from analytics.export.sql.layout import QueryLayout
from analytics.models.conditions import Condition
from analytics.sql.dialects import get_dialect
from analytics.sql.query import Query
from analytics.tables.readers.reading import read_table
from tests.export.models import assert_same_scores, create_leaf, create_split, create_tree_model
from tests.export.raw_tables import AS_OF, assert_same_values, create_study, emulate_hive, write_tables

FORMULAS = {
    "use": 'balance / "credit limit"',
    "use band": "BAND(use, 0.3, 0.8)",
    "days": "DAYS_BETWEEN(reviewed, AS_OF())",
    "due": "ADD_DAYS(reviewed, 30)",
    "is manual": "IF(autopay = 'No', 1, 0)",
    "autopay length": "LENGTH(autopay)",
    "area start": "NUMBER(LEFT(area, 2))",
    "area end": "RIGHT(area, 2)",
    "note length": "LENGTH(note)",
    "growth": "EXP(balance / 5) * EXP(balance / 5)",
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    paths = write_tables(tmp_path_factory.mktemp("tables"))
    study = create_study(paths, FORMULAS, has_related=False, as_of=AS_OF)
    preparation = study.analysis.preparation.changing("is manual", kind="category").changing("area end", kind="number")
    return study.under(study.analysis.but(preparation=preparation.changing("days", missing_codes=("3",))))


@pytest.fixture(scope="module")
def new_path(study, tmp_path_factory):
    """The next month's customers, with an area and notes that training never saw."""
    path = write_tables(tmp_path_factory.mktemp("new"), seed=1)["clients"]
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    rows.loc[:5, "note"] = ["Unseen 客户", "MOVED", " SKIP ", "null", "it's", '="007"']
    rows.loc[:1, "area"] = ["028", "951"]
    rows.to_csv(path, index=False)
    return path


def test_derived_values_equal_python(engine, study, new_path):
    names = [name for name in FORMULAS if name != "growth" or engine.dialect not in ("postgres", "mysql")]
    derivation, dialect = study.prepared.derivation, get_dialect(engine.dialect)
    query = Query("clients", dialect, ())
    reader = FieldReader(query, QueryLayout((), derivation=derivation))
    fields = [study.columns.fields[name] for name in names]
    engine.load_csv(new_path, "clients")
    actual = engine.run_query(query.build_select({field.name: reader.define_input(field) for field in fields}))
    actual = actual.sort_values("id", key=pd.to_numeric)
    expected = derivation.apply(read_table(new_path).frame)
    expected["days"] = expected["days"].mask(expected["days"] == 3)
    expected["is manual"] = expected["is manual"].astype(int).astype(str)
    expected["area end"] = expected["area end"].astype(float)
    assert expected["area start"][0] == 2
    for name in names:
        column = actual[name].map(lambda value: value.decode() if isinstance(value, bytes) else value)
        assert_same_values(column, expected[name])


def assert_model_agrees(run_query, dialect, study, new_path):
    model, frame, as_of = study.model, read_table(new_path).frame, date(2024, 7, 31)
    assert model.derivation
    scored = run_query(to_sql(model, "clients", dialect, as_of=as_of)).sort_values("id", key=pd.to_numeric)
    assert list(scored)[:-4] == list(frame)
    assert_same_scores(scored, model.score(frame, as_of=as_of))


def assert_clauses_agree(run_query, dialect, study, new_path):
    """The conditions cover a short formula, which is inlined, and long ones, which need helper columns."""
    fields = [study.columns.fields[name] for name in ("use", "use band", "days", "is manual", "note length")]
    root = create_split(0, create_leaf(4, 1, upper=0.5), create_leaf(1, 4, upper=np.inf))
    model = replace(create_tree_model(root, fields), derivation=study.prepared.derivation)
    values = study.prepared.derivation.with_as_of(as_of := date(2024, 7, 31)).apply(read_table(new_path).frame)
    cases = [
        (Condition(0, low=0.5, or_missing=True), ~(values["use"] <= 0.5)),
        (Condition(1, categories=frozenset([0])), values["use"] <= 0.3),
        (Condition(2, low=40, high=60), values["days"].between(41, 60)),
        (Condition(3, categories=frozenset([1])), values["autopay"] == "No"),
        (Condition(4, high=4), values["note length"] <= 4),
    ]
    selects = [
        f"SELECT {index} AS test, id FROM clients WHERE {where_clause([condition], model, dialect, as_of=as_of)}"
        for index, (condition, _) in enumerate(cases)
        if dialect != "hive" or index != 2  # inlined, a date in a notation is too long to run
    ]
    selected = run_query(" UNION ALL ".join(selects)).astype(int)
    assert selected["test"].nunique() == len(selects)
    for index, ids in selected.groupby("test")["id"]:
        assert sorted(ids) == np.flatnonzero(cases[index][1]).tolist(), index


@pytest.mark.parametrize("assert_agrees", [assert_model_agrees, assert_clauses_agree])
def test_derived_scores_and_clauses_equal_python(engine, study, new_path, assert_agrees):
    engine.load_csv(new_path, "clients")
    assert_agrees(engine.run_query, engine.dialect, study, new_path)


@pytest.mark.databases
def test_derived_hive_query_parses_and_agrees(get_engine, study, new_path):
    (spark := get_engine("Spark")).load_csv(new_path, "clients")
    with emulate_hive(spark) as run_query:
        assert_model_agrees(run_query, "hive", study, new_path)
        assert_clauses_agree(run_query, "hive", study, new_path)


def test_unknown_leading_zeros_stop_the_query(study):
    derivation = study.prepared.derivation.restrict(["area start"])
    derivation = derivation.but(sources=[derivation.sources[0].but(categories=("010", "0755"))])
    query = Query("clients", get_dialect("duckdb"), ())
    value = FieldReader(query, QueryLayout((), derivation=derivation)).define_input(study.columns.fields["area start"])
    select = f"WITH clients AS (SELECT ? AS area) SELECT result FROM ({query.build_select({'result': value})})"
    assert duckdb.execute(select, [755]).fetchone() == (7,)
    with pytest.raises(duckdb.Error, match="Load area as text"):
        duckdb.execute(select, [28])
