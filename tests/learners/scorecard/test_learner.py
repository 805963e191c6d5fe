"""What a fitted scorecard finds, and what it does not depend on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from analytics import DataError, ScorecardClassifier, ScorecardRegressor, SegmentClassifier
from analytics.core.progress import CancelledError, Progress, track_progress
from analytics.learners.scorecard.grids import choose_cuts
from analytics.learners.scorecard.learner import ScorecardLearner
from analytics.learners.scorecard.readability import separate_tails
from analytics.learners.scorecard.search import TermFit, TermSearch
from analytics.learners.scorecard.terms import LevelTerm
from analytics.learners.settings import ModelSettings
from analytics.learners.training import train_model
from analytics.tables.schema import Field

from ..support import build_cases, build_learner, fit_method, load_sample, make_mixed_table, make_numeric_table


def list_lines(model):
    lines = zip(model.predictor.lines, model.predictor.line_points.tolist(), strict=True)
    return [(line.conditions, points) for line, points in lines]


def generate_integers(row_count):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.integers(10, size=(row_count, 4)), columns=list("abcd")), rng.logistic(size=row_count)


@threadpool_limits.wrap(1)
def test_ranking_is_above_a_tree_and_near_boosting():
    frame = load_sample("credit_data")
    target, inputs = frame.pop("target"), frame.astype(dict.fromkeys(frame.select_dtypes("str"), "category"))
    tree, boosting, scorecard = (
        roc_auc_score(target[1::2], estimator.fit(inputs[::2], target[::2]).predict_proba(inputs[1::2])[:, 1])
        for estimator in (SegmentClassifier(), HistGradientBoostingClassifier(random_state=0), ScorecardClassifier())
    )
    assert scorecard > max(tree + 0.02, boosting - 0.01)


@pytest.mark.parametrize("row_count", [1000, 20_000])
def test_an_exact_price_list_is_recovered(row_count):
    inputs, _noise = generate_integers(row_count)
    prices = 100.0 + 40 * (inputs["a"] > 6) - 15 * (inputs["b"] <= 2) + 25 * ((inputs["a"] > 6) & (inputs["c"] > 4))
    estimator = ScorecardRegressor().fit(inputs, prices)
    assert estimator.size_ == 3
    assert estimator.predict(inputs) == pytest.approx(prices.to_numpy(), abs=0.21)


@pytest.mark.parametrize("row_count", [60, 500, 20_000])
def test_separable_classes_need_one_term(row_count):
    inputs, _noise = generate_integers(row_count)
    estimator = ScorecardClassifier().fit(inputs, inputs["a"] > 4)
    assert (estimator.predict(inputs) == (inputs["a"] > 4)).all()
    assert estimator.size_ == 1


def test_a_table_too_small_to_cross_validate_gets_few_terms():
    frame = load_sample("textbook_churn")
    assert 1 <= fit_method("scorecard", frame).model.size <= len(frame) // 5


def test_a_strong_term_is_not_split_into_near_copies():
    inputs, noise = generate_integers(1000)
    model = ScorecardClassifier(8).fit(inputs, 4 * (inputs["a"] > 6) - 2 > noise).model_
    strongest = max(model.predictor.lines, key=lambda line: line.weight)
    assert len(strongest.conditions) == 1
    assert strongest.weight > 3


def test_noise_gives_no_terms():
    inputs, noise = generate_integers(2000)
    estimator = ScorecardClassifier().fit(inputs, noise > 1)
    assert estimator.size_ == 0
    assert estimator.predict_proba(inputs)[:, 1] == pytest.approx((noise > 1).mean(), abs=0.005)


def test_repeated_customers_are_not_evidence():
    inputs, noise = generate_integers(150)
    frame = inputs.assign(target=np.where(noise > 0, "yes", "no")).loc[inputs.index.repeat(8)]
    cases, settings = build_cases(frame), ModelSettings(method="scorecard")
    assert train_model(cases, settings).model.size == 24
    assert train_model(replace(cases, groups=frame.index.to_numpy(np.int32)), settings).model.size <= 4


def test_refinement_lowers_the_loss(monkeypatch):
    inputs = pd.DataFrame({"x": np.arange(4800) % 48})
    refined = ScorecardRegressor(2).fit(inputs, inputs["x"] * 1.0)
    monkeypatch.setattr(TermSearch, "refine_terms", lambda search, size: None)
    greedy = ScorecardRegressor(2).fit(inputs, inputs["x"] * 1.0)
    assert refined.score(inputs, inputs["x"]) > greedy.score(inputs, inputs["x"]) + 0.02


@pytest.mark.parametrize(("row_count", "intercept"), [(4000, -2), (30_000, -2.5), (30_000, -5)])
def test_probabilities_are_at_the_true_rates(row_count, intercept):
    inputs, noise = generate_integers(row_count)
    log_odds = (intercept + 2 * (inputs["a"] > 4) + (inputs["b"] > 6)).to_numpy()
    plain, balanced = (
        ScorecardClassifier(4, class_weight=weight).fit(inputs, log_odds > noise) for weight in (None, "balanced")
    )
    probabilities = plain.predict_proba(inputs)[:, 1]
    assert probabilities.mean() == pytest.approx((log_odds > noise).mean(), rel=0.03)
    assert np.abs(probabilities / expit(log_odds) - 1).mean() < 0.15
    assert np.array_equal(balanced.predict_proba(inputs)[:, 1], probabilities)
    assert balanced.predict(inputs).sum() > plain.predict(inputs).sum()


@pytest.mark.parametrize("make_table", [make_mixed_table, make_numeric_table])
def test_weights_act_as_repeated_rows_in_any_order(make_table):
    frame, weights = make_table(300).drop(columns="shop"), np.random.default_rng(0).integers(4, size=300)
    repeated = frame.loc[frame.index.repeat(weights)].sample(frac=1, random_state=0)
    weighted, expected = (
        fit_method("scorecard", *table, max_terms=8).model for table in ((frame, weights), (repeated,))
    )
    assert weighted.size == 8
    assert list_lines(weighted) == list_lines(expected)


def test_result_depends_on_neither_threads_nor_earlier_sizes(monkeypatch):
    frame = make_mixed_table()
    monkeypatch.setenv("PONKAN_THREADS", "1")
    expected = fit_method("scorecard", frame)
    monkeypatch.setenv("PONKAN_THREADS", "3")
    learner = build_learner("scorecard", frame)
    assert [learner.fit(size).model.size for size in (30, 2)] == [30, 2]
    assert list_lines(learner.fit(expected.size).model) == list_lines(learner.fit(None).model)
    assert list_lines(learner.fit(None).model) == list_lines(expected.model)


def test_a_cancelled_fit_can_be_resumed():
    class CountingProgress(Progress):
        check_count = 0

        def check_cancelled(self):
            self.check_count += 1
            if self.check_count > 40:
                raise CancelledError

    frame = make_mixed_table()
    learner = build_learner("scorecard", frame)
    with track_progress(CountingProgress()), pytest.raises(CancelledError):
        learner.fit(None)
    assert list_lines(learner.fit(None).model) == list_lines(fit_method("scorecard", frame).model)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-100, 0), (1e90, 0)])
def test_offset_and_scale_do_not_change_the_terms(scale, offset):
    frame = make_numeric_table()
    frame["target"] = (frame["target"] * 64).round() / 64  # exact after the offset
    expected, actual = (
        fit_method("scorecard", table, max_terms=6).model.predictor.lines
        for table in (frame, frame.assign(target=frame["target"] * scale + offset))
    )
    assert [line.conditions for line in actual] == [line.conditions for line in expected]
    assert [line.weight / scale for line in actual] == pytest.approx([line.weight for line in expected])


def test_extreme_values_do_not_choose_the_terms():
    inputs, noise = generate_integers(2000)
    target = 10.0 * (inputs["a"] > 4) + noise
    target[:2] = 1e4
    assert ScorecardRegressor(1).fit(inputs, target).model_.list_tested_names() == ["a"]


def test_missing_values_and_unseen_categories():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"often": rng.random(2000), "rarely": rng.integers(9, size=2000) * 1.0})
    inputs["plan"] = rng.choice(["a", "b"], 2000)
    inputs.loc[:400, "often"], inputs.loc[1998:, "rarely"] = np.nan, np.nan
    target = 20.0 * inputs["often"].isna() + 10 * (inputs["rarely"] > 1) + 8 * (inputs["plan"] == "b")
    probe = pd.DataFrame({"often": [np.nan, 0.5, 0.5], "rarely": [0, np.nan, 0], "plan": ["a", "a", "new"]})
    # Its own amount; the median's; the field's mean.
    assert ScorecardRegressor(3).fit(inputs, target).predict(probe) == pytest.approx([20, 10, 4], abs=0.5)


def test_a_few_extreme_values_do_not_share_the_points_of_missing_values():
    inputs = pd.DataFrame({"arrears": [0.0] * 600 + [1.0] * 200 + [9.0] * 3 + [np.nan] * 200})
    estimator = ScorecardRegressor(1).fit(inputs, [0.0] * 800 + [10.0] * 203)
    assert estimator.predict(pd.DataFrame({"arrears": [9, np.nan]})) == pytest.approx([0, 10], abs=0.3)


def test_a_few_missing_categories_count_as_the_most_frequent():
    inputs = pd.DataFrame({"plan": ["a"] * 300 + ["b"] * 100 + [None] * 2})
    estimator = ScorecardRegressor(1).fit(inputs, [0.0] * 300 + [10.0] * 102)
    assert estimator.predict(pd.DataFrame({"plan": [None, "new", "b"]})) == pytest.approx([0, 0, 10], abs=0.2)


def test_a_field_of_many_categories_does_not_win_by_chance():
    inputs, noise = generate_integers(1500)
    inputs["shop"] = np.random.default_rng(1).integers(150, size=1500).astype(str)
    estimator = ScorecardClassifier(1).fit(inputs, 0.6 * (inputs["a"] > 4) > noise)
    assert estimator.model_.list_tested_names() == ["a"]


def test_cuts_are_short_and_keep_a_frequent_value_apart():
    values = np.random.default_rng(0).lognormal(10, 0.5, 5000)
    values[:1000] = 23_456.78
    cuts = choose_cuts(Field(name="income", kind="number"), values, np.ones(5000))
    assert (np.diff(cuts) > 0).all()
    assert (cuts % 100 == 0).mean() > 0.9
    bins = np.searchsorted(cuts, values)
    assert np.count_nonzero(bins == bins[0]) == 1000
    assert np.bincount(bins[1000:]).max() < 0.05 * 5000


def test_more_than_two_classes_are_refused():
    with pytest.raises(DataError, match="needs two classes, but target has 3"):
        fit_method("scorecard", make_mixed_table(classes=3))


@pytest.mark.parametrize("inputs", [{"x": [1.0] * 60}, {"x": [np.nan] * 60}, {"x": [None] * 60, "y": ["a"] * 60}])
@pytest.mark.parametrize("target", [["a", "b", "b"] * 20, [1.0, 2.0, 3.0] * 20, [0.5] * 60])
def test_uninformative_tables_give_the_base_alone(inputs, target):
    fit = fit_method("scorecard", pd.DataFrame(inputs).assign(target=target), forced_fields=["x"])
    assert fit.model.size == 0


def test_a_pair_that_most_rows_meet_is_moved_into_the_bins():
    inputs, _noise = generate_integers(2000)
    prices = 100.0 + 40 * ((inputs["a"] <= 7) & (inputs["b"] > 1))
    estimator = ScorecardRegressor(1).fit(inputs, prices)
    assert estimator.size_ == 1
    assert estimator.predict(inputs) == pytest.approx(prices, abs=0.5)
    rules = estimator.model_.rules().iloc[1:]
    points = dict(zip(rules["conditions"], rules["points"], strict=True))
    assert [points[text] for text in ("a > 7", "b ≤ 1", "a > 7 AND b ≤ 1")] == pytest.approx([-40, -40, 40], abs=0.5)


@pytest.mark.parametrize(("tail_target", "expected"), [(0.0, [0, 1]), (10.0, [1, 1])])
def test_a_tail_shares_the_term_of_missing_values_only_if_its_target_agrees(tail_target, expected):
    inputs = pd.DataFrame({"arrears": [0.0] * 600 + [1.0] * 200 + [9.0] * 12 + [np.nan] * 200})
    frame = inputs.assign(target=[0.0] * 800 + [tail_target] * 12 + [10.0] * 200)
    problem = ScorecardLearner(build_cases(frame), ModelSettings(method="scorecard"))._problem
    shared = LevelTerm((problem.matrix.create_condition(0, np.array([False, False, True, True])),))
    (term,) = separate_tails(problem, TermFit((shared,), np.zeros(2)), 1.0).terms
    assert term.conditions[0].levels.tolist() == [0, 0, *expected]
