"""The scorecard predictor, against the terms that it is built from."""

import copy
from math import inf, log, nextafter

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from analytics.models.conditions import Condition, match_conditions
from analytics.models.encoding import Cases, encode_inputs
from analytics.models.formatting import RuleFormatter
from analytics.models.model import Model
from analytics.models.scorecard import Scaling, Term
from analytics.models.scorecard_building import build_scorecard
from analytics.tables.schema import Field

FIELDS = (
    Field(name="age", kind="number"),
    Field(name="income", kind="number"),
    Field(name="job", kind="category", categories=("a", "b", "c", "d")),
    Field(name="debt", kind="number"),
)
CLASSES = Field(name="status", kind="category", categories=("good", "bad"))
NUMBER = Field(name="price", kind="number")


def make_cases(target, seed=0, row_count=400):
    """Only income and job have missing values."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(0, 10, (row_count, 3)).astype(float), columns=["age", "income", "debt"])
    frame["job"] = random.choice([*"abcd", None], row_count)
    frame.loc[random.random(row_count) < 0.1, "income"] = np.nan
    labels = random.integers(0, 2, row_count).astype(np.int32) if target.categories else random.normal(size=row_count)
    return Cases(FIELDS, target, encode_inputs(frame, FIELDS), labels)


def make_terms(seed):
    random = np.random.default_rng(seed)

    def make_condition(field):
        or_missing, cut = bool(random.integers(2)), float(random.integers(9))
        if FIELDS[field].is_categorical:
            codes = random.choice(4, random.integers(3), replace=False).tolist()
            return Condition(field, categories=frozenset(codes), or_missing=or_missing or not codes)
        low, high = [(-inf, cut), (cut, inf), (nextafter(cut, -inf), cut)][random.integers(3)]
        return Condition(field, low, high, or_missing=or_missing)

    field_lists = [random.choice(4, random.integers(1, 3), replace=False).tolist() for _ in range(12)]
    return [Term(tuple(map(make_condition, fields)), float(random.normal())) for fields in field_lists]


def sum_terms(terms, intercept, inputs):
    return intercept + sum(term.weight * match_conditions(term.conditions, inputs) for term in terms)


@pytest.mark.parametrize("seed", range(20))
def test_bins_partition_the_rows_and_points_are_the_rounded_terms(seed):
    cases, terms, scaling = make_cases(CLASSES, seed), make_terms(seed), Scaling(500, 20, 1000)
    card = build_scorecard(terms, -1.0, cases).rescale(scaling, event=seed % 2)
    for characteristic in card.characteristics:
        matches = np.array([match_conditions(line.conditions, cases.inputs) for line in characteristic.lines])
        assert characteristic.is_bonus or (matches.sum(axis=0) == 1).all()
        expected_counts = [np.bincount(cases.labels[mask], minlength=2) for mask in matches]
        np.testing.assert_array_equal([line.counts for line in characteristic.lines], expected_counts)
    log_odds = sum_terms(terms, -1.0, cases.inputs)
    expected = 500 + 1000 * ((-log_odds if seed % 2 else log_odds) - log(20)) / log(2)
    assert np.abs(card.compute_points(cases.inputs) - expected).max() <= (len(card.characteristics) + 1) / 2
    np.testing.assert_allclose(card.predict(cases.inputs, None, 0).probabilities[:, 1], expit(log_odds), atol=1e-3)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e3, 1e9])
def test_amounts_are_round_and_near_the_terms_at_any_magnitude(unit):
    cases, terms = make_cases(NUMBER), [term._replace(weight=term.weight * unit) for term in make_terms(1)]
    card = build_scorecard(terms, 40 * unit, cases)
    expected, predicted = sum_terms(terms, 40 * unit, cases.inputs), card.predict(cases.inputs, None, 0).labels
    assert np.mean((predicted - expected) ** 2) < 0.002 * expected.var()
    assert 10 <= np.abs(card.line_points).max() < 1000
    texts = map(card.format_points, card.compute_points(cases.inputs))
    assert [float(text.replace(",", "")) for text in texts] == predicted.tolist()


def test_a_value_that_training_lacks_gets_the_average_and_is_no_reason():
    cases = make_cases(CLASSES)
    card = build_scorecard([Term((Condition(0, 6),), 2.0)], 0.0, cases)
    model = Model("scorecard", FIELDS, CLASSES, card)
    inputs = model.encode_inputs(pd.DataFrame({"age": [None, 7]}))
    assert card.compute_points(inputs)[0] == round(card.compute_points(cases.inputs).mean())
    assert card.find_reasons(inputs).T.tolist() == [[0, 0, 0], [2, 0, 0]]


def test_equal_reasons_are_in_the_order_of_the_card():
    terms = [Term((Condition(0, cut), Condition(3, 4)), 1.0) for cut in (4.8, 4.6, 4.4, 4.2)]  # the same rows
    card = build_scorecard(terms, 0.0, make_cases(CLASSES))
    inputs = encode_inputs(pd.DataFrame([{"age": 9, "income": 9, "debt": 9, "job": "a"}]), FIELDS)
    assert card.find_reasons(inputs)[:, 0].tolist() == [1, 2, 3]


def test_missing_a_bonus_that_most_rows_get_is_a_reason():
    card = build_scorecard([Term((Condition(0, 0), Condition(3, 0)), -1.0)], 0.0, make_cases(CLASSES))
    inputs = encode_inputs(pd.DataFrame([{"age": 0, "income": 9, "debt": 9, "job": "a"}]), FIELDS)
    reason = card.format_reasons(FIELDS, CLASSES)[card.find_reasons(inputs)[0, 0] - 1]
    assert reason == "Bonus line not met: age > 0 AND debt > 0"


@pytest.mark.parametrize("target", [CLASSES, NUMBER])
def test_a_card_without_terms_predicts_a_constant(target):
    cases = make_cases(target)
    model = copy.deepcopy(Model("scorecard", FIELDS, target, build_scorecard([], 1.5, cases)))
    expected = expit(1.5) if target.categories else 1.5
    np.testing.assert_allclose(model.predict(cases.inputs).probabilities[:, -1], expected, atol=0.003)
    assert not model.scorecard.find_reasons(cases.inputs).any()
    assert model.rules()["rule"].tolist() == [0] and not model.importance()["usage"].any()


@pytest.mark.parametrize("code", [-999.0, 0.0, 2.5])
def test_a_special_code_reads_as_a_value(code):
    term = Term((Condition(0, nextafter(code, -inf), code),), 1.0)
    card = build_scorecard([term, Term((Condition(0, -1000),), 1.0)], 0.0, make_cases(CLASSES))
    assert card.format_reasons(FIELDS, CLASSES)[1:4] == [
        f"-1000 < age < {code:g}",
        f"age is {code:g}",
        f"age > {code:g}",
    ]
    assert RuleFormatter(FIELDS, CLASSES).format_condition(Condition(0, term.conditions[0].low)) == f"age ≥ {code:g}"


@pytest.mark.parametrize("scaling", [Scaling(), Scaling(0, 1, 7.5), Scaling(660, 72, 100)])
def test_a_cutoff_in_points_flags_exactly_those_points(scaling):
    all_points = np.arange(*sorted(round(scaling.compute_points(probability)) for probability in (0.001, 0.999)))
    probabilities = scaling.compute_probability(all_points)
    for points in all_points[::7].tolist():
        cutoff = scaling.choose_cutoff(points)
        assert all_points[probabilities >= cutoff].max() == points == scaling.find_max_points(cutoff)
