"""Regression trees through the model file, SQL and PMML."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.export.model_file import parse_model, serialize_model
from analytics.export.sql import verification
from analytics.learners.settings import ModelSettings
from analytics.models.regression_tree import RegressionTreePredictor
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from analytics.tables.schema import Field
from tests.export.models import assert_same_scores, assert_sql_agrees, create_random_model, create_raw_rows

CREDIT = Study(Path(__file__).parents[2] / "data" / "credit_data.csv")
CASES = ["segment", "cart", "chaid", 1, 60]  # a method, or the leaf count of a random tree


@cache
def create_case(case):
    """Return a regression model and rows to score, which include missing values."""
    if isinstance(case, str):
        study = CREDIT.under(Analysis(target="Amount", model=ModelSettings(method=case)))
        frame = study.table.frame
        rows = frame[frame.isna().any(axis=1) | (frame.index % 16 == 0)].reset_index(drop=True)
        assert study.model.size > 2
        return study.model, rows.assign(id=rows.index)
    model, generator = create_random_model(2, case, spread=0), np.random.default_rng(0)
    tree = model.predictor.tree
    means = generator.normal(size=len(tree.field)) * 10.0 ** generator.integers(-12, 18, len(tree.field))
    means[-2:] = [0, 1][: len(means)]
    tree = tree._replace(counts=tree.node_weights[:, None], values=means[:, None])
    target = Field(name="spend", kind="number")
    model = replace(model, target=target, predictor=RegressionTreePredictor(tree), smoothing=0.0)
    return model, create_raw_rows(edge_cases=False)


@pytest.mark.parametrize("case", CASES)
def test_regression_sql_agrees_with_the_model(engine, case):
    assert_sql_agrees(engine, *create_case(case))


@pytest.mark.parametrize("case", CASES)
def test_regression_pmml_agrees_with_the_model(score_with_pmml, case):
    model, frame = create_case(case)
    assert_same_scores(score_with_pmml(model, frame), model.score(frame))


@pytest.mark.parametrize("case", CASES)
def test_model_file_round_trip(case):
    model, frame = create_case(case)
    loaded = parse_model(serialize_model(model))
    pd.testing.assert_frame_equal(loaded.score(frame), model.score(frame), check_exact=True)


@pytest.mark.parametrize(
    "damage",
    [
        lambda document: document["members"][0]["means"].pop(),
        lambda document: document["members"][0]["missing_branch"].__setitem__(0, -1),
        lambda document: document["members"].append(document["members"][0]),
        lambda document: document["target"].update(kind="category", categories=["a"]),
        lambda document: document.update(cutoff=0.5),
        lambda document: document["annotations"].update(failed_rules=[61]),
    ],
)
def test_a_damaged_model_file_is_refused(damage):
    document = json.loads(serialize_model(create_case(60)[0]))
    damage(document)
    with pytest.raises(DataError, match="damaged"):
        parse_model(json.dumps(document).encode())


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_verification_compares_the_predicted_numbers(dialect, monkeypatch):
    model, _ = create_case("segment")
    result = verification.verify_query(model, CREDIT.source, dialect=dialect)
    assert result.row_count == 4454 and all(check.passed for check in result.checks)

    tree, to_sql = model.predictor.tree, verification.to_sql
    other = replace(model, predictor=RegressionTreePredictor(tree.with_values(tree.values * (1 + 1e-10))))
    monkeypatch.setattr(
        verification, "to_sql", lambda _model, *arguments, **options: to_sql(other, *arguments, **options)
    )
    assert verification.verify_query(model, CREDIT.source, dialect=dialect).checks[0].mismatch_count == 4454
