"""Costs, class weights and case weights, for every kind of model."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_predict

import analytics
from analytics import Analysis, C50Classifier, DataError, Study
from analytics.learners.registry import METHODS
from analytics.models.stored_conditions import Edit
from tests.learners.c50.tables import generate_table, split_target

BOOSTED = {"boosted": partial(C50Classifier, trials=5), "boosted rules": partial(C50Classifier, trials=5, rules=True)}
COSTS_IN_DECISION = BOOSTED | {"segment": analytics.SegmentClassifier, "chaid": analytics.CHAIDClassifier}
COSTS_IN_GROWTH = {
    "tree": C50Classifier,
    "rules": partial(C50Classifier, rules=True),
    "textbook": analytics.TextbookClassifier,
    "cart": analytics.CARTClassifier,
    "quest": analytics.QUESTClassifier,
}
ESTIMATORS = COSTS_IN_DECISION | COSTS_IN_GROWTH
MODEL_SETTINGS = [
    *({"method": method} for method in METHODS),
    {"rules": True},
    {"trials": 5},
    {"trials": 5, "rules": True},
]


def generate_customers(row_count=3000, intercept=-2.0, slope=2.0):
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(rng.normal(size=(row_count, 3)).round(2), columns=["calls", "fee", "age"])
    is_churner = intercept + slope * (inputs["calls"] + inputs["fee"] / 2) > rng.logistic(size=row_count)
    return inputs, pd.Series(np.where(is_churner, "yes", "no"), name="churn")


def create_study(tmp_path, inputs, target, **settings):
    pd.concat([inputs, target], axis=1).to_parquet(tmp_path / "table.parquet")
    return Study(tmp_path / "table.parquet", Analysis(target="churn", positive="yes", **settings))


def predict_by_cost(estimator, costs, actual="yes", predicted="no"):
    """Return [costs, holdout rows]: whether each row is predicted as `actual`, and whether it is."""
    inputs, target = generate_customers()
    fits = [estimator(costs={(actual, predicted): cost}).fit(inputs[:2000], target[:2000]) for cost in costs]
    return np.array([fit.predict(inputs[2000:]) == actual for fit in fits]), target[2000:].to_numpy() == actual


@pytest.mark.parametrize("name", COSTS_IN_DECISION)
@pytest.mark.parametrize("pair", [("yes", "no"), ("no", "yes")])
def test_raising_a_cost_only_adds_rows_to_its_class(name, pair):
    is_flagged, is_actual = predict_by_cost(COSTS_IN_DECISION[name], (0.5, 1, 1.01, 2, 5, 10, 30), *pair)
    assert (is_flagged[1:] >= is_flagged[:-1]).all()
    assert is_flagged[0, is_actual].mean() < is_flagged[-1, is_actual].mean() > 0.85


@pytest.mark.parametrize("name", COSTS_IN_GROWTH)
def test_costs_that_round_alike_only_add_rows(name):
    is_flagged, _ = predict_by_cost(COSTS_IN_GROWTH[name], (6, 7, 8, 9, 10, 11))
    assert (is_flagged[1:] >= is_flagged[:-1]).all()


@pytest.mark.parametrize("name", COSTS_IN_GROWTH)
def test_recall_rises_with_the_cost(name):
    is_flagged, is_actual = predict_by_cost(COSTS_IN_GROWTH[name], (1, 2, 3, 5, 10, 20))
    recalls = is_flagged[:, is_actual].mean(axis=1).tolist()
    assert recalls == sorted(recalls)
    assert recalls[-1] > 0.85 > recalls[0]


def test_the_prediction_uses_the_exact_cost():
    inputs = pd.DataFrame({"constant": np.zeros(100)})
    target = ["yes"] * 10 + ["no"] * 90  # the break-even cost is 9, and both costs round to 8
    for name in COSTS_IN_GROWTH.keys() - {"rules"}:
        fits = [COSTS_IN_GROWTH[name](costs={("yes", "no"): cost}).fit(inputs, target) for cost in (8.5, 9.5)]
        assert [fit.predict(inputs)[0] for fit in fits] == ["no", "yes"]


@pytest.mark.parametrize("name", BOOSTED)
def test_boosting_predicts_the_lowest_expected_cost_under_cost_free_probabilities(name, tmp_path):
    inputs, target = generate_customers()
    rates = BOOSTED[name]().fit(inputs, target).predict_proba(inputs)[:, 1]
    costly = BOOSTED[name](costs={("yes", "no"): 3}).fit(inputs, target)
    assert len(costly.model_.predictor.members) > 1
    assert np.array_equal(costly.predict_proba(inputs)[:, 1], rates)
    costly.model_.save(tmp_path / "model.json")
    predictions = analytics.load_model(tmp_path / "model.json").score(inputs)["prediction"]
    assert np.array_equal(predictions == "yes", rates > 1 / 4)


@pytest.mark.parametrize("name", BOOSTED)
@pytest.mark.parametrize("settings", [{"class_weight": "balanced"}, {"costs": {("yes", "no"): 32}}])
def test_boosting_finds_a_class_that_is_too_rare_for_an_unweighted_tree(name, settings):
    inputs, target = generate_customers(6000, intercept=-3.6, slope=0.8)
    assert C50Classifier().fit(inputs[:4000], target[:4000]).size_ == 1
    is_flagged = (
        BOOSTED[name](min_cases=100, **settings).fit(inputs[:4000], target[:4000]).predict(inputs[4000:]) == "yes"
    )
    assert is_flagged[target[4000:] == "yes"].mean() > 0.55
    assert is_flagged.mean() < 0.55


def test_a_rule_set_keeps_its_costs_when_boosting_stops_early():
    inputs, target = pd.DataFrame({"constant": np.zeros(100)}), ["yes"] * 20 + ["no"] * 80
    fitted = C50Classifier(trials=5, rules=True, costs={("no", "yes"): 1 / 16}).fit(inputs, target)
    assert set(fitted.predict(inputs)) == {"yes"}


def test_a_cost_keeps_the_preset_balancing(tmp_path):
    inputs, target = generate_customers(intercept=-3.0, slope=1.0)
    study = create_study(tmp_path, inputs, target)
    class_counts = np.bincount(study.training.labels)

    def compute_cost_ratio(*costs, **settings):
        loss = study.under(study.analysis.but(model={"costs": costs, **settings})).model.loss
        return loss[1, 0] / loss[0, 1]

    balanced = class_counts[0] / class_counts[1]
    assert compute_cost_ratio() == compute_cost_ratio(("yes", "no", 2)) == pytest.approx(balanced)
    assert compute_cost_ratio(("yes", "no", 40)) == pytest.approx(40)
    assert compute_cost_ratio(("no", "yes", 2)) == pytest.approx(balanced / 2)
    assert compute_cost_ratio(("yes", "no", 2), exact_costs=True) == 2


@pytest.mark.parametrize("settings", MODEL_SETTINGS, ids=str)
def test_a_balanced_single_leaf_predicts_the_majority(settings, tmp_path):
    for row_count in (997, 1500, 2001):
        inputs, target = generate_customers(row_count, intercept=-3.0, slope=1.0)
        unsplittable = create_study(tmp_path, inputs, target, model=settings | {"min_cases": 100_000})
        assert unsplittable.model.size <= 1
        assert set(unsplittable.model.score(inputs)["prediction"]) == {"no"}
    if settings.get("method", "scorecard") != "scorecard":  # only a single tree can be edited
        edited = replace(unsplittable, analysis=unsplittable.analysis.but(model=settings, edits=(Edit(place=()),)))
        assert set(edited.model.score(inputs)["prediction"]) == {"no"}


@pytest.mark.parametrize("settings", [{"rules": True}, {"trials": 5}])
def test_a_tree_error_estimate_is_not_reported_for_other_models(settings, tmp_path):
    study = create_study(tmp_path, *generate_customers())
    assert 0 < study.fit.estimated_error < 0.5
    assert np.isnan(study.under(study.analysis.but(model=settings)).fit.estimated_error)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_extreme_weights_give_the_limiting_result(name):
    inputs, target = split_target(generate_table(0, missing_rate=0.05))
    expected = ESTIMATORS[name]().fit(inputs, target).predict_proba(inputs)
    for weight in (1e18, 1e308, 1e-320):
        fitted = ESTIMATORS[name]().fit(inputs, target, np.full(len(target), weight))
        assert fitted.predict_proba(inputs) == pytest.approx(expected)
    for settings, weights in (
        ({}, np.where(target == 1, 1e200, 1e-200)),
        ({"costs": {(1, 0): 1.7e308}, "class_weight": {1: 1e308}}, None),
        ({"costs": {(0, 1): 1e-308}}, None),
    ):
        assert (ESTIMATORS[name](**settings).fit(inputs, target, weights).predict(inputs)[target == 1] == 1).all()


@pytest.mark.parametrize("settings", MODEL_SETTINGS, ids=str)
def test_an_enormous_weight_column_acts_as_its_ratios(settings, tmp_path):
    inputs, target = generate_customers(600, intercept=-0.5)
    preparation, scores = Analysis().preparation.changing("weight", role="weight"), []
    for scale in (0.5, 2.0**1020):
        weighted = inputs.assign(weight=scale * (1 + np.arange(600) % 3))
        study = create_study(tmp_path, weighted, target, preparation=preparation, model=settings)
        scores.append(study.model.score(inputs)["probability"].to_numpy())
    assert scores[1] == pytest.approx(scores[0])


def test_out_of_range_weights_are_rejected():
    inputs, target = split_target(generate_table(0, class_count=3))
    with pytest.raises(DataError, match="factor of more than"):
        C50Classifier(class_weight={1: 1e100, 2: 1e200}).fit(inputs, target)
    with pytest.raises(DataError, match="sample_weight"):
        C50Classifier().fit(inputs, target, [10**400] * len(target))


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@pytest.mark.parametrize("method", ["predict", "predict_proba"])
@pytest.mark.parametrize("names", [("rare", "good", "bad"), (3, 2, 1)])
def test_named_costs_under_cross_val_predict(method, names):
    inputs, codes = split_target(generate_table(0, 300))
    rare, good, bad = names
    target = np.where(codes == 1, bad, good).astype(np.array(names).dtype)
    target[:5] = rare  # absent from the first fold's training rows
    costs, weights = {(bad, good): 4, (rare, good): 9}, {bad: 2}
    estimator = C50Classifier(costs=costs, class_weight=weights)
    actual = cross_val_predict(estimator, inputs, target, cv=KFold(3), method=method)
    first = C50Classifier(costs={(bad, good): 4}, class_weight=weights).fit(inputs[100:], target[100:])
    expected = getattr(first, method)(inputs[:100])
    assert np.array_equal(actual[:100] if method == "predict" else actual[:100, :2], expected)
    assert np.array_equal(actual[200:], getattr(estimator.fit(inputs[:200], target[:200]), method)(inputs[200:]))


def test_unknown_class_is_rejected_under_cross_val_predict():
    inputs, target = generate_customers(300)
    with pytest.raises(DataError, match="names the class"):
        cross_val_predict(C50Classifier(costs={("Yes", "no"): 4}), inputs, target, method="predict_proba")
