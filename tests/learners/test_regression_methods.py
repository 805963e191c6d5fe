"""Each regression method against an independent result."""

import io
import shutil
import subprocess
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

from analytics.learners.levelwise import lookahead
from analytics.learners.segment_regression import cap_extreme_values

from .support import build_learner, evaluate_node, fit_method, index_candidates, make_numeric_table


def make_continuous_table(row_count, seed=0, missing_rate=0.0, noise=2):
    """Return inputs that are exact in float32, to which scikit-learn converts them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((row_count, 6), np.float32).astype(np.float64), columns=list("abcdef"))
    signal = 10 * np.sin(np.pi * frame.a * frame.b) + 20 * (frame.c - 0.5) ** 2 + 10 * frame.d + 5 * frame.e
    return frame.mask(rng.random(frame.shape) < missing_rate).assign(target=signal + noise * rng.normal(size=row_count))


@pytest.mark.parametrize("complexity", [0.0, 0.002, 0.01, 0.05])
@pytest.mark.parametrize("missing_rate", [0.0, 0.1])
def test_cart_agrees_with_scikit_learn(complexity, missing_rate):
    frame = make_continuous_table(1000, missing_rate=missing_rate)
    weights = np.random.default_rng(1).integers(1, 4, len(frame))
    inputs, variance = frame.drop(columns="target"), np.cov(frame.target, fweights=weights, ddof=0)
    expected = DecisionTreeRegressor(
        min_weight_fraction_leaf=24.5 / weights.sum(), ccp_alpha=complexity * variance, random_state=0
    ).fit(inputs, frame.target, weights)
    model = fit_method("cart", frame, weights, min_cases=25, complexity=complexity).model
    assert model.size == expected.get_n_leaves() > 1
    np.testing.assert_allclose(model.score(inputs).prediction, expected.predict(inputs))
    importance = model.importance().set_index("field").importance[inputs.columns]
    np.testing.assert_allclose(importance, expected.feature_importances_, atol=1e-9)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with rpart")
def test_cart_agrees_with_rpart_on_categories(tmp_path):
    frame = make_numeric_table(3000)[["amount", "calls", "plan", "target"]].dropna()
    frame.to_csv(tmp_path / "table.csv", index=False)
    script = """
        tree <- rpart::rpart(target ~ ., read.csv("table.csv", stringsAsFactors = TRUE), cp = 0, minbucket = 60,
                             minsplit = 120, xval = 0)
        write.csv(sapply(c(0.0001, 0.005, 0.02), function(cp) predict(rpart::prune(tree, cp))), row.names = FALSE)
    """
    output = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    learner = build_learner("cart", frame, min_cases=60)
    for complexity, expected in zip((0.0001, 0.005, 0.02), pd.read_csv(io.StringIO(output)).T.values, strict=True):
        assert len(set(expected)) > 2
        np.testing.assert_allclose(learner.fit(complexity).model.score(frame).prediction, expected)


def test_cart_keeps_the_signal_of_a_skewed_target_and_drops_noise():
    frame, noise = make_continuous_table(5000).round(1), np.random.default_rng(3).normal(size=5000)
    assert (
        0 in fit_method("cart", frame.assign(target=np.exp((frame.a > 0.5) + 1.5 * noise))).model.list_tested_fields()
    )
    assert fit_method("cart", frame.assign(target=noise)).model.size == 1


def test_cart_finds_the_best_subset_of_categories():
    frame = make_numeric_table()
    learner, plans = build_learner("cart", frame), frame.plan.fillna("missing")
    subsets = (subset for size in (1, 2, 3) for subset in combinations(plans.unique(), size))
    expected = max(
        r2_score(frame.target, frame.target.groupby(plans.isin(subset)).transform("mean")) for subset in subsets
    )
    assert index_candidates(learner, evaluate_node(learner))["plan"].scores == pytest.approx((expected,))


def test_cart_splits_other_nodes_precisely_beside_huge_values():
    frame = make_continuous_table(600)
    is_huge = frame.f > 0.9
    with_huge = build_learner("cart", frame.assign(target=frame.target + 1e13 * is_huge), min_cases=20)
    expected = build_learner("cart", frame[~is_huge], min_cases=20).get_unpruned_tree()
    actual = with_huge.get_unpruned_tree()
    values = actual.values[actual.find_leaves(), 0]
    np.testing.assert_allclose(np.sort(values[values < 1e6]), np.sort(expected.values[expected.find_leaves(), 0]))


def test_chaid_f_tests_agree_with_scipy():
    frame = make_numeric_table(2000)
    learner = build_learner("chaid", frame)
    is_in_node = frame.calls < 3
    candidates = evaluate_node(learner, is_in_node).candidates
    assert len(candidates) == 6
    for candidate in candidates:
        groups = [frame.target[is_in_node & branch.match_rows(learner.cases.inputs)] for branch in candidate.branches]
        expected = stats.f_oneway(*groups)
        assert candidate.scores[:3] == pytest.approx((expected.statistic, len(groups) - 1, expected.pvalue), 1e-9, 0)
        assert candidate.moments.variances == pytest.approx([group.var(ddof=0) for group in groups])


@pytest.mark.parametrize("seed", range(5))
def test_chaid_merges_as_pairwise_f_tests_do(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(8, size=500)
    frame = pd.DataFrame({"x": codes.astype(str), "target": codes / 6 + rng.normal(size=500) * (1 + codes % 3 / 2)})
    groups = [frozenset([code]) for code in range(8)]
    while len(groups) > 2:
        p_values = {
            pair: stats.f_oneway(*(frame.target[np.isin(codes, list(group))] for group in pair)).pvalue
            for pair in combinations(groups, 2)
        }
        first, second = max(p_values, key=p_values.get)
        if p_values[first, second] <= 0.05:
            break
        groups = [*(group for group in groups if group not in (first, second)), first | second]
    (candidate,) = evaluate_node(build_learner("chaid", frame)).candidates
    assert {branch.categories for branch in candidate.branches} == set(groups)


def test_segments_beat_scikit_learns_tree_of_the_same_size_on_noisy_rows():
    test_frame, differences = make_continuous_table(5000, seed=9, noise=5), []
    test_inputs = test_frame.drop(columns="target")
    for seed in range(4):
        frame = make_continuous_table(1000, seed, noise=5)
        model = fit_method("segment", frame).model
        assert model.size <= 32
        reference = DecisionTreeRegressor(max_leaf_nodes=model.size, min_samples_leaf=10, random_state=0)
        expected = reference.fit(frame.drop(columns="target"), frame.target).score(test_inputs, test_frame.target)
        differences.append(r2_score(test_frame.target, model.score(test_inputs).prediction) - expected)
    assert np.mean(differences) > 0.01


@pytest.mark.parametrize("row_count", [3000, 40_000])
@pytest.mark.parametrize("outlier", [0, 1e9])
def test_segments_recover_steps_despite_extreme_values(row_count, outlier):
    frame = make_continuous_table(row_count).round(1)
    noise = np.random.default_rng(0).normal(size=row_count)
    frame["target"] = 2 * (frame.a > 0.5) + 1.5 * (frame.b > 0.3) + noise + outlier * (frame.index < 3)
    model = fit_method("segment", frame).model
    assert (model.size, model.list_tested_fields()) == (4, [0, 1])


def test_segments_of_noise_are_one_leaf():
    frame = make_continuous_table(3000).assign(target=np.random.default_rng(5).normal(size=3000))
    assert fit_method("segment", frame).model.size == 1


def test_lookahead_finds_an_interaction_that_greedy_growth_postpones(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(2000, 3)), columns=list("abc"))
    frame["target"] = 3 * (frame.a ^ frame.b) + 0.4 * frame.a + 0.8 * frame.c + rng.normal(size=2000) / 10
    learner = build_learner("segment", frame)
    assert learner.fit(4).model.list_tested_fields() == [0, 1]
    chosen, rejected = evaluate_node(learner).candidates[:2]
    assert (chosen.remark, rejected.field, str(rejected.remark)) == (None, 2, "the splits below it would explain less")
    monkeypatch.setattr(lookahead, "LOOKAHEAD_DEPTH", 0)
    assert build_learner("segment", frame).get_unpruned_tree().field[0] == 2


def test_only_values_far_beyond_the_central_range_are_capped():
    values = np.array([-1000, *range(1, 99), 1000], np.float64)
    assert cap_extreme_values(values, np.ones(100), 10).tolist() == [-72, *range(1, 99), 171]
    mostly_zero = np.append(np.zeros(97), [5, 6, 1000])
    assert np.array_equal(cap_extreme_values(mostly_zero, np.ones(100), 10), mostly_zero)
