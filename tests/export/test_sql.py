"""The scoring query against `Model.score`, on real databases."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.export.sql import DIALECTS, to_sql
from analytics.models.model import Model
from analytics.models.score_columns import SCORE_COLUMNS
from analytics.tables.schema import Field
from tests.export.models import (
    SPECIAL_TEXTS,
    assert_loaded_sql_agrees,
    assert_same_scores,
    assert_sql_agrees,
    create_category_model,
    create_frame,
    create_leaf,
    create_random_model,
    create_raw_rows,
    create_split,
    create_threshold_model,
    create_tree_model,
)
from tests.export.notations import DATES, NUMBERS, create_field

SHAPES = {
    "one leaf": {"size": 1},
    "tree": {"size": 40},
    "tree that spreads nothing": {"size": 70, "spread": 0},
    "tree with costs": {"size": 12, "costs": True},
    "edited tree, four classes, costs": {"size": 20, "classes": 4, "spread": 0.6, "costs": True},
    "no rules": {"size": 0, "rules": True},
    "rules": {"size": 15, "rules": True},
    "rules with costs": {"size": 8, "rules": True, "costs": True},
    "rules, three classes, costs": {"size": 12, "rules": True, "classes": 3, "costs": True},
    "boosted trees": {"size": 6, "trials": 4},
    "boosted trees, three classes": {"size": 5, "trials": 3, "classes": 3},
    "boosted rules": {"size": 6, "trials": 3, "rules": True, "classes": 3},
    "boosted trees, costs in each vote": {"size": 5, "trials": 3, "costs": True},
    "boosted trees, costs after": {"size": 5, "trials": 3, "classes": 3, "costs": True, "decision": "costs_after_vote"},
    "boosted trees, costs on rates": {"size": 5, "trials": 3, "costs": True, "decision": "costs_on_rates"},
    "boosted rules, costs after": {
        "size": 6,
        "trials": 3,
        "rules": True,
        "costs": True,
        "decision": "costs_after_vote",
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_query_agrees_for_each_model_kind(engine, shape):
    assert_sql_agrees(engine, create_random_model(2, **SHAPES[shape]), create_raw_rows())


@pytest.mark.parametrize("shape", [name for name in SHAPES if name not in ("one leaf", "no rules")])
def test_a_cutoff_decides_the_class_of_interest(engine, shape):
    model, frame = replace(create_random_model(2, **SHAPES[shape]), positive=0), create_raw_rows(100)
    scores = model.score(frame)
    engine.load_frame(frame)
    for cutoff in scores["probability"].quantile([0.1, 0.9], interpolation="nearest"):  # some rows lie exactly on it
        assert_loaded_sql_agrees(engine, replace(model, cutoff=cutoff), frame)


@pytest.mark.parametrize(
    "shape",
    [{"size": 2500}, {"size": 600, "chain": True}, {"size": 2500, "rules": True}, {"size": 5, "trials": 100}],
    ids=["wide", "deep", "rules", "trials"],
)
def test_large_models_fit_the_engines_limits(engine, shape):
    if engine.dialect in ("duckdb", "spark"):  # they are slow to plan, and have no limit near these sizes
        shape = shape | ({"trials": 10} if "trials" in shape else {"size": shape["size"] // 12})
    assert_sql_agrees(engine, create_random_model(3, **shape), create_raw_rows(40))


def test_many_classes_and_many_fields(engine):
    count = 12 if engine.dialect in ("duckdb", "spark") else 130  # SQLite's MAX takes 127 values
    fields = [Field(name=f"x{index}", kind="number") for index in range(count)]
    node = create_leaf(*np.eye(count)[0], upper=np.inf)
    for index in range(1, count):
        node = create_split(index, create_leaf(*np.eye(count)[index] * 2, upper=0.0), node, upper=np.inf)
    values = np.random.default_rng(0).choice([0, 1, np.nan], (30, count), p=[0.03, 0.9, 0.07])
    frame = pd.DataFrame(values, columns=[field.name for field in fields]).assign(id=range(30))
    assert_sql_agrees(engine, create_tree_model(node, fields), frame)


def test_special_characters_are_escaped(engine):
    field = Field(name='plan "name" [x] `y` \'; --', kind="category", categories=SPECIAL_TEXTS)
    tree = create_category_model(field, classes=len(SPECIAL_TEXTS)).predictor
    model = Model("c50", (field,), Field(name="select", kind="category", categories=SPECIAL_TEXTS), tree, None, 1.0)
    frame = create_frame(**{field.name: [*SPECIAL_TEXTS, "CAFÉ", "😁", " cafe", "a  ", "", None]})
    table = 'my "table"; --`'
    engine.load_frame(frame, table)
    scored = engine.run_query(model.to_sql(table, engine.dialect)).sort_values("id")
    assert_same_scores(scored, model.score(frame))
    assert scored["prediction"].tolist()[: len(SPECIAL_TEXTS)] == list(SPECIAL_TEXTS)


STORED_AS = {
    "integers": (("1", "2", "10", "007"), [1, 2, 10, 7, 3, None]),
    "doubles": (("1", "2.5", "20000000", "007"), [1.0, 2.5, 2e7, 7.0, 2.0, None]),
    "decimals": (("1", "2.5"), [Decimal("1.00"), Decimal("2.50"), Decimal("3.00"), None]),
    "numerals": (("1", "007", "x"), ["1", "1.0", " 1", "007", "7", "07", "x", "y", None]),
    "long IDs": (("9007199254740992", "9007199254740993"), [2**53, 2**53 + 1, 2**53 + 2]),
    "booleans": (("False", "True"), [True, False, None]),
    "words": (("FALSE", "TRUE"), ["TRUE", "true", "False", "yes", None]),
    "days": (("2024-01-31", "2024-02-01 10:30:00"), [datetime(2024, 1, 31), datetime(2024, 2, 1), None]),
}


def test_categories_stored_in_any_type(engine):
    for categories, values in STORED_AS.values():
        model = create_category_model(Field(name="x", kind="category", categories=categories))
        assert_sql_agrees(engine, model, create_frame(x=values))


def test_numbers_stored_as_text(engine):
    model = create_threshold_model(Field(name="x", kind="number", missing_codes=("-1", "lost")), 0.0, 29.85)
    assert_sql_agrees(
        engine, model, create_frame(x=["29.85", " 30 ", "", " ", "?", "lost", "-1", "-1.0", "-2e3", "NaN"])
    )


@pytest.mark.parametrize(
    "values",
    [[20240130, 20240131, 20240201, -1, None], ["2024-01-30", "2024-01-31 00:00:01", "", "1900-01-01", "-1", None]],
    ids=["numbers", "text"],
)
def test_dates_stored_as_numbers_or_text(engine, values):
    field = Field(name="x", kind="date", missing_codes=("-1", "1900-01-01"))
    model = create_threshold_model(field, *(pd.Timestamp(day).timestamp() for day in ("2024-01-30", "2024-01-31")))
    assert_sql_agrees(engine, model, create_frame(x=values))


def test_thresholds_keep_full_precision(engine):
    rng = np.random.default_rng(0)
    count = 30 if engine.dialect == "spark" else 300
    special_values = 0.1, 0.3, 20180130, 2.0**53, 339.296481  # SQLite 3.40 reads the last as the double below it
    cuts = np.unique(np.r_[rng.normal(size=count) * 10.0 ** rng.integers(-30, 30, count), *special_values])
    frame = create_frame(x=np.r_[cuts, np.nextafter(cuts, np.inf)].tolist())
    assert_sql_agrees(engine, create_threshold_model(Field(name="x", kind="number"), *cuts), frame)


def test_single_precision_columns_score_as_their_fetched_values(engine):
    engine.load_frame(create_frame(x=[0.1, 0.7, 29.85, 30.0]), "doubles")
    view = f"SELECT id, CAST(x AS {'REAL' if engine.dialect == 'postgres' else 'FLOAT'}) AS x FROM doubles"
    model = create_threshold_model(Field(name="x", kind="number"), 0.1, 0.7, 29.85)
    query = model.to_sql("singles", engine.dialect).replace(engine.quote_identifier("singles"), f"({view})")
    scored = engine.run_query(query)
    assert_same_scores(scored, model.score(scored))


def test_a_tie_goes_to_the_roots_class(engine):
    root = create_split(
        0, create_leaf(1, 5, upper=0.0), create_leaf(3, 3, upper=1.0), create_leaf(3, 3 - 1e-10, upper=np.inf)
    )
    model = create_tree_model(root, [Field(name="x", kind="number")])
    frame = create_frame(x=[1, 2])
    assert model.score(frame)["prediction"].tolist() == ["yes", "yes"]
    assert_sql_agrees(engine, model, frame)


def test_result_and_helper_names_avoid_table_columns(engine):
    fields = [Field(name=name, kind="number") for name in ("Rule", "rule_", "class", "t")]
    node = create_leaf(1, 4, upper=np.inf)
    for field_index in range(len(fields)):
        node = create_split(field_index, create_leaf(field_index + 2, 1, upper=0.0), node, upper=np.inf)
    model = create_tree_model(node, fields)
    frame = create_frame(Rule=[0, 1, 1], rule_=[1, None, 1], t=[1, 1, 1], leaf_rows_=[7, 8, 9], **{"class": [1, 1, 1]})
    engine.load_frame(frame, "step1_")
    scored = engine.run_query(to_sql(model, "step1_", engine.dialect, frame.columns)).sort_values("id")
    assert list(scored.columns) == [*frame.columns, "prediction_2", "confidence_2", "rule_2", "probability_2"]
    assert_same_scores(scored.iloc[:, -4:].set_axis(SCORE_COLUMNS, axis=1), model.score(frame))


def test_a_missing_column_is_an_error(engine):
    engine.load_frame(create_frame(other=[1]))
    with pytest.raises(Exception, match="minutes"):
        engine.run_query(
            create_threshold_model(Field(name="minutes", kind="number"), 1.0).to_sql("customers", engine.dialect)
        )


@pytest.mark.databases
def test_hive_query_parses_and_agrees_in_non_ansi_spark(get_engine):
    spark = get_engine("Spark")
    parser = spark.session._jvm.org.apache.hadoop.hive.ql.parse.ParseDriver()
    spark.session.conf.set("spark.sql.ansi.enabled", "false")
    try:
        for shape in ("tree with costs", "boosted rules"):
            model = create_random_model(2, **SHAPES[shape])
            assert "TOK_LATERAL_VIEW" in parser.parse(model.to_sql("customers", "hive")).toStringTree().upper()
            assert_sql_agrees(spark, model, create_raw_rows(), "hive")
        for kind, (options, values) in (("number", NUMBERS["time of day"]), ("date", DATES["day first"])):
            model = create_threshold_model(create_field(kind, **options), 4e4 if kind == "number" else 1.707e9)
            assert "TOK_LATERAL_VIEW" in parser.parse(model.to_sql("customers", "hive")).toStringTree().upper()
            assert_sql_agrees(spark, model, create_frame(x=list(values)), "hive")
    finally:
        spark.session.conf.unset("spark.sql.ansi.enabled")


def test_a_small_tree_has_a_line_per_rule():
    fields = [Field(name="age", kind="number"), Field(name="plan", kind="category", categories=("a", "b"))]
    root = create_split(
        0,
        create_leaf(4, 1, upper=30.5),
        create_split(1, create_leaf(1, 2), create_leaf(0, 3), routes=[0, 1], upper=np.inf),
    )
    query = create_tree_model(root, fields).to_sql("sales.customers")
    assert "WHEN age_ <= 30.5 THEN 1\n" in query
    assert "WHEN age_ > 30.5 AND plan_ = 'b' THEN 3\n" in query
    assert 'FROM "sales"."customers" t' in query


def test_query_length_is_linear_in_tree_size():
    small, large = (len(create_random_model(0, size).to_sql("t")) for size in (100, 1000))
    assert large < 14 * small


@pytest.mark.parametrize(
    ("table", "dialect", "message"),
    [
        ("t", "oracle", "Use one of"),
        ("", "duckdb", "Give the name"),
        ("a..b", "mysql", "Give the name"),
        ("${x}", "spark", "Rename"),
    ],
)
def test_invalid_table_or_dialect_is_rejected(table, dialect, message):
    with pytest.raises(DataError, match=message):
        create_random_model(0, 3).to_sql(table, dialect)


def test_inexpressible_models_are_rejected():
    with pytest.raises(DataError, match="cannot hold the value"):
        create_category_model(Field(name="x", kind="category", categories=("a\0b", "c"))).to_sql("t")
    case_variants = [Field(name=name, kind="number") for name in "aA"]
    root = create_split(
        0,
        create_leaf(4, 1, upper=0.0),
        create_split(1, create_leaf(1, 2, upper=0.0), create_leaf(0, 3, upper=np.inf), upper=np.inf),
    )
    for dialect in DIALECTS.keys() - {"postgres"}:
        with pytest.raises(DataError, match="apart"):
            create_tree_model(root, case_variants).to_sql("t", dialect)
    with pytest.raises(DataError, match="too large"):
        create_random_model(0, 3, classes=30, trials=60).to_sql("t")
    wide = create_split(0, *(create_leaf(1, 1, upper=float(cut)) for cut in range(30_001)))
    with pytest.raises(DataError, match="too large"):
        create_tree_model(wide, case_variants[:1]).to_sql("t")
