"""Directions, forced and omitted fields, the size, and edited bins."""

from math import inf

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from analytics import DataError, ScorecardClassifier, ScorecardRegressor
from analytics.learners.scorecard import sampling
from analytics.learners.settings import StudySettings
from analytics.learners.training import train_model

from ..support import build_cases, make_mixed_table

GRADES = list("EDCBA")


def generate_inputs(rng, row_count=500):
    inputs = pd.DataFrame(
        {
            "amount": np.where(rng.random(row_count) < 0.1, np.nan, rng.normal(size=row_count).round(1)),
            "calls": rng.poisson(3, row_count),
            "grade": pd.Categorical(rng.choice(GRADES, row_count), GRADES, ordered=True),
            "plan": rng.choice(list("abcd"), row_count),
            "noise": rng.integers(9, size=row_count),
        }
    )
    amount, grade = inputs["amount"].fillna(2), inputs["grade"].cat.codes
    features = [amount, np.sin(3 * amount), inputs["calls"] / 2, abs(grade - 2), amount * (inputs["plan"] < "c")]
    features += [2 * (amount > 0) * (inputs["calls"] > 3), 2 * (grade > 2) * (inputs["calls"] < 3)]
    signal = np.column_stack(features) @ rng.normal(size=len(features))
    return inputs, signal - np.median(signal) + rng.logistic(size=row_count) / 2


def predict_along(estimator, inputs, name):
    """Return [ascending values of `name`, rows]: the prediction with all other fields unchanged."""
    values = inputs[name].dropna().drop_duplicates().sort_values()
    grid = inputs.iloc[np.tile(np.arange(len(inputs)), len(values))]
    grid = grid.assign(**{name: values.repeat(len(inputs)).array})
    is_classifier = isinstance(estimator, ScorecardClassifier)
    predictions = estimator.predict_proba(grid)[:, 1] if is_classifier else estimator.predict(grid)
    return predictions.reshape(len(values), -1)


@pytest.mark.parametrize("seed", range(24))
def test_constraints_hold(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    if seed % 4 == 3:  # the path of a large table
        monkeypatch.setattr(sampling, "MAX_SEARCH_ROWS", 400)
        monkeypatch.setattr("analytics.learners.scorecard.learner.MAX_SMOOTHED_WEIGHT", 0)
    inputs, signal = generate_inputs(rng)
    directed = rng.permutation(["amount", "calls", "grade"])[: rng.integers(1, 4)].tolist()
    settings = {
        "directions": {name: str(rng.choice(["rising", "falling"])) for name in directed},
        "max_terms": int(rng.integers(1, 14)),
        "interactions": seed % 5 > 0,
        "forced_fields": ["noise"],
        "omitted_fields": ["plan"] * (seed % 2),
    }
    if seed % 3:  # an order of the classes that is not the sorted one must not reverse a direction
        target = pd.Categorical(np.where(signal > 0, "yes", "no"), rng.permutation(["yes", "no"]))
        estimator = ScorecardClassifier(points_to_double=rng.choice([2, 20]), **settings).fit(inputs, target)
    else:
        estimator = ScorecardRegressor(**settings).fit(inputs, signal)
    for name, direction in settings["directions"].items():
        steps = np.diff(predict_along(estimator, inputs, name), axis=0)
        assert (steps >= 0).all() if direction == "rising" else (steps <= 0).all()
    tested = estimator.model_.list_tested_names()
    assert "noise" in tested and not set(tested) & set(settings["omitted_fields"])
    assert 1 <= estimator.size_ <= settings["max_terms"]
    assert settings["interactions"] or not any(item.is_bonus for item in estimator.model_.predictor.characteristics)


def test_a_direction_keeps_the_bonus_lines_and_missing_values_that_agree_with_it():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"x": rng.choice([0, 1, 2, 3, np.nan], 1000), "y": rng.integers(2, size=1000)})
    target = 10.0 * (inputs["x"] > 1) * inputs["y"] - 5 * inputs["x"].isna() + 3 * (inputs["x"] == 0)
    free, held = (ScorecardRegressor(directions=value).fit(inputs, target) for value in (None, {"x": "rising"}))
    assert (np.diff(predict_along(free, inputs, "x"), axis=0) < 0).any()
    probe = pd.DataFrame({"x": [0, 1, 3, np.nan], "y": 1})
    assert held.predict(probe) == pytest.approx([1.5, 1.5, 10.7, -5], abs=0.8)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"directions": {"plan": "rising"}}, "no order: plan"),
        ({"directions": {"amount": "up"}}, "directions .*'up'"),
        ({"forced_fields": ["amont"]}, "lacks: amont"),
        ({"omitted_fields": 3}, "omitted_fields"),
        ({"max_terms": 65}, "max_terms .*≤ 64"),
    ],
)
def test_an_invalid_constraint_names_its_cause(settings, cause):
    inputs, signal = generate_inputs(np.random.default_rng(0))
    with pytest.raises(DataError, match=cause):
        ScorecardClassifier(**settings).fit(inputs, signal > 0)


def fit_with_bins(frame, *field_bins, **settings):
    return train_model(build_cases(frame), StudySettings(method="scorecard", field_bins=field_bins, **settings)).model


def list_field_conditions(model, name):
    index = [field.name for field in model.fields].index(name)
    return [item for line in model.predictor.lines for item in line.conditions if item.field == index]


@pytest.mark.parametrize("max_terms", [1, 20])
def test_edited_bins_are_used_exactly(max_terms):
    model = fit_with_bins(
        make_mixed_table(),
        {"field": "amount", "cuts": (-0.77, 0.33, 9)},
        {"field": "plan", "groups": (("a", "b"), ("c",))},
        {"field": "calls", "cuts": (2,)},
        max_terms=max_terms,
        omitted_fields=("calls",),
    )
    ranges = [item for item in list_field_conditions(model, "amount") if item.low < item.high]
    assert {bound for item in ranges for bound in (item.low, item.high)} == {-inf, -0.77, 0.33, 9, inf}
    index = [field.name for field in model.fields].index("plan")
    (plan,) = [item for item in model.predictor.characteristics if item.fields == (index,)]
    assert [set(line.conditions[0].categories) for line in plan.lines] == [{0, 1}, {2}, {3, 4}, set()]
    assert not list_field_conditions(model, "calls")


@pytest.mark.parametrize("row_count", [6_000, 20_000])
def test_special_codes_are_apart_from_a_direction(row_count):
    rng = np.random.default_rng(0)
    values, log_odds = np.array([-999, 0, 1, 2, 3, 5, 98, np.nan]), np.array([1, -1, -1, 2, 0, 1, -2, 0.5])
    codes = rng.integers(8, size=row_count)
    is_event = rng.random(row_count) < expit(log_odds[codes])
    frame = pd.DataFrame({"late": values[codes], "target": np.where(is_event, "k1", "k0")})
    bins = {"field": "late", "cuts": (1, 4), "special_codes": [{"value": value} for value in (-999, 2, 98)]}
    model = fit_with_bins(frame, bins, directions=[("late", "rising")])
    predicted = model.predict(model.encode_inputs(pd.DataFrame({"late": [*values, 120]}))).probabilities[:, 1]
    assert predicted == pytest.approx(expit([*log_odds, 1]), abs=0.05)


def test_a_direction_needs_groups_of_adjacent_categories():
    with pytest.raises(DataError, match="grade is held rising or falling"):
        fit_with_bins(make_mixed_table(), {"field": "grade", "groups": (("A", "E"),)}, directions=[("grade", "rising")])


def test_too_many_edited_bins_are_refused():
    frame = pd.DataFrame(np.random.default_rng(0).integers(30, size=(100, 11))).add_prefix("x")
    with pytest.raises(DataError, match="need 319 lines"):
        fit_with_bins(frame.assign(target=["a", "b"] * 50), *({"field": name, "cuts": range(29)} for name in frame))
