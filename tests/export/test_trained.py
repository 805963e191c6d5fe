"""Models as a study trains them, through every export, on the table as it was read."""

from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from analytics.export.model_file import parse_model, serialize_model
from analytics.learners.settings import ModelSettings
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from analytics.tables.settings import FieldChange, Preparation
from tests.export.models import assert_same_scores, assert_sql_agrees

CREDIT = Study(Path(__file__).parents[2] / "data" / "credit_data.csv")
TREES = {method: {"method": method} for method in ("c50", "textbook", "segment", "chaid", "cart", "quest")} | {
    "costs": {"costs": (("bad", "good", 4.0),), "min_cases": 30}
}
TREES["textbook"]["max_depth"] = 3
RULES = {"rules": {"rules": True}}
BOOSTED = {
    "boosted": {"trials": 3, "min_cases": 60},
    "boosted rules": {"trials": 3, "rules": True, "min_cases": 30},
}
SETTINGS = TREES | RULES | BOOSTED


@cache
def train_model(name):
    """Return the model for `SETTINGS[name]`, and the rows to score: each incomplete row, and every eighth."""
    study = CREDIT.under(Analysis(target="Status", model=ModelSettings(**SETTINGS[name])))
    frame = study.table.frame
    assert len(study.model.predictor.members) == SETTINGS[name].get("trials", 1)
    incomplete = frame.isna().any(axis=1)
    rows = frame[incomplete | (frame.index % 8 == 0)].reset_index(drop=True)
    return study.model, rows.assign(id=rows.index)


@pytest.mark.parametrize("name", SETTINGS)
def test_sql_agrees_with_the_model(engine, name):
    assert_sql_agrees(engine, *train_model(name))


def test_the_query_prepares_a_raw_table_as_the_study_did(engine):
    changes = (
        FieldChange(name="Seniority", missing_codes=("0",)),
        FieldChange(name="Job", merges=(("partime", "others"),), missing_codes=("freelance",)),
        FieldChange(name="Time", kind="category", merges=(("6", "short"), ("12", "short"), ("18", "short"))),
    )
    settings = ModelSettings(method="cart", complexity=0, max_depth=5)
    study = CREDIT.under(Analysis(target="Status", preparation=Preparation(changes=changes), model=settings))
    assert {"Seniority", "Job", "Time"} <= {
        study.fields[field_index].name for field_index in study.model.list_tested_fields()
    }
    frame = study.table.frame[:600]
    assert_sql_agrees(engine, study.model, frame.assign(id=frame.index))


@pytest.mark.parametrize("name", SETTINGS)
def test_model_file_round_trip(name):
    model, frame = train_model(name)
    pd.testing.assert_frame_equal(
        parse_model(serialize_model(model)).score(frame), model.score(frame), check_exact=True
    )


@pytest.mark.parametrize("name", TREES | RULES)
def test_pmml_agrees_with_the_model(score_with_pmml, name):
    model, frame = train_model(name)
    scores, expected = score_with_pmml(model, frame), model.score(frame)
    assert_same_scores(scores if name in TREES else expected.assign(prediction=scores["prediction"]), expected)
