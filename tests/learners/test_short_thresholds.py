import json
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest

from analytics.learners.short_thresholds import shorten_thresholds
from analytics.models.conditions import PathConditions
from analytics.models.formatting import format_threshold
from analytics.models.node_paths import to_named_condition, to_node_path
from analytics.models.stored_conditions import Edit
from analytics.report.segments import get_note
from analytics.settings_file import parse_settings
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from analytics.tables.schema import Field

NUMBER, DATE = Field(name="x", kind="number"), Field(name="x", kind="date")
CLOCK = Field(name="x", kind="number", specification={"clock": "h:m:s"})


def to_seconds(*timestamps):
    return [pd.Timestamp(text).timestamp() for text in timestamps]


@pytest.mark.parametrize(
    ("field", "low", "threshold", "high", "expected"),
    [
        (NUMBER, 24, 24.5, 25, "24"),
        (NUMBER, 49_873.21, 49_873.21, 50_410.5, "50000"),
        (NUMBER, 0.2871, 0.2871, 0.3102, "0.3"),
        (NUMBER, -0.3102, -0.3102, -0.2871, "-0.3"),
        (NUMBER, -3.5, -3.5, 2, "0"),
        (NUMBER, 0.1, 0.1, 0.1 + 2e-17, "0.1"),
        (NUMBER, np.float32(0.1), np.float32(0.1), np.float32(0.2), "0.11"),
        (NUMBER, 1e-300, 1.5e-300, 2e-300, "1.5e-300"),
        (NUMBER, 1.2e308, 1.2e308, 1.7e308, "1.2e+308"),
        (CLOCK, 3541, 3541, 3700, "1:00:00"),
        (CLOCK, 3725, 3725, 3790, "1:03:00"),
        (DATE, *to_seconds("2024-01-31", "2024-01-31 12:00", "2024-02-01"), "2024-01-31"),
        (DATE, *to_seconds("2024-01-30 23:41:07", "2024-01-30 23:41:07", "2024-01-31 10:00"), "2024-01-30 23:42:00"),
    ],
)
def test_shortest_threshold(field, low, threshold, high, expected):
    result = shorten_thresholds(np.array([threshold], float), np.array([low, high], float), field)
    assert format_threshold(float(result[0]), field) == expected


def test_no_number_with_fewer_digits_parts_the_same_values():
    generator = np.random.default_rng(0)
    values = np.unique((generator.normal(size=400) * 10.0 ** generator.integers(-2, 6, 400)).round(4))
    results = shorten_thresholds(values[:-1], values, NUMBER)
    assert np.array_equal(shorten_thresholds(results, values, NUMBER), results)
    for low, high, result in zip(values[:-1].tolist(), values[1:].tolist(), results.tolist(), strict=True):
        assert low <= result < high
        number = Decimal(repr(result)).normalize()
        if len(number.as_tuple().digits) > 1:
            step = Decimal(1).scaleb(number.as_tuple().exponent + 1)
            assert not any(low <= float(number.quantize(step, mode)) < high for mode in (ROUND_FLOOR, ROUND_CEILING))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    generator, path = np.random.default_rng(1), tmp_path_factory.mktemp("thresholds") / "loans.csv"
    frame = pd.DataFrame(
        {"income": generator.uniform(1000, 9000, 600).round(2), "ratio": generator.random(600).round(6)}
    )
    frame["bad"] = np.where(
        ((frame["income"] < 4321) & (frame["ratio"] > 0.37)) ^ (generator.random(600) < 0.05), "y", "n"
    )
    frame.loc[::17, "ratio"] = np.nan
    frame.to_csv(path, index=False)
    return path


def list_thresholds(model):
    conditions = (condition for rule in model.numbered_rules for condition in rule.conditions)
    return sorted({bound for item in conditions for bound in (item.low, item.high) if np.isfinite(bound)})


@pytest.mark.parametrize(
    "model", [{}, {"rules": True}, {"method": "cart"}, {"method": "chaid"}, {"method": "quest"}, {"method": "segment"}]
)
def test_training_rows_keep_their_rules_and_new_rows_follow_the_text(source, model):
    study = Study(source, Analysis(target="bad", model=model))
    original = study.under(study.analysis.but(short_thresholds=False)).model
    for actual, expected in zip(
        *(item.predict(study.training.inputs) for item in (study.model, original)), strict=True
    ):
        assert np.array_equal(actual, expected)
    thresholds = np.array(list_thresholds(study.model))
    assert len(str(thresholds.tolist())) < len(str(list_thresholds(original)))

    values = np.concatenate([thresholds, np.nextafter(thresholds, np.inf), list_thresholds(original)])
    frame = pd.MultiIndex.from_product([values, values], names=["income", "ratio"]).to_frame(index=False)
    numbers = study.model.score(frame)["rule"]
    for number, conditions in study.model.rules()[["rule", "conditions"]].itertuples(index=False):
        query = conditions.replace(" (or missing)", "").replace("≤", "<=").replace("AND", "and")
        if "missing" not in query:
            rows = frame[numbers.eq(number).fillna(False)]
            assert len(rows.query(query)) == len(rows)
    with duckdb.connect() as connection:
        connection.register("loans", frame)
        scored = connection.sql(study.model.to_sql("loans")).df()
    assert scored["rule"].fillna(0).tolist() == numbers.fillna(0).tolist()


def test_edits_and_notes_stay_attached_and_explanations_agree(source):
    study = Study(source, Analysis(target="bad"))
    paths = PathConditions(study.tree, study.fields)
    best = study.score_splits(0).candidates[0]
    assert best.branches[0].high == paths.get_branch_condition(1).high

    rule = study.model.rule(1)
    branches = study.score_splits(0).candidates[1].branches
    other_leaf = study.model.rule(2).conditions
    edit = Edit(place=to_node_path(other_leaf, study.fields))
    analysis = study.analysis.with_note(get_note(study, rule).but(name="Safe")).but(edits=[edit])
    changed = study.under(analysis.with_setting("model.prune_confidence", 0.8))
    assert changed.edited.applied == (True,)
    assert changed.segment_names == {1: "Safe"}

    typed = [to_named_condition(branch, study.fields) for branch in branches]
    resplit = study.under(study.analysis.but(edits=[Edit(place=(), branches=typed)]))
    assert resplit.tree.upper[1] == branches[0].high


def test_version_1_settings_keep_their_thresholds():
    document = {"format": "ponkan-settings", "version": 1, "analysis": {}}
    assert not parse_settings(json.dumps(document).encode()).short_thresholds
