"""The binary split kernels, compared with exhaustive search."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analytics.learners.levelwise.category_axis import compute_category_scores
from analytics.learners.levelwise.log_p_values import compute_chi_square_log_p, compute_f_log_p
from tests.learners.support import build_learner, evaluate_node


def compute_total_impurity(counts, method):
    shares = counts / counts.sum()
    return counts.sum() * (1 - (shares**2).sum() if method == "cart" else stats.entropy(shares, base=2))


def search_best_gain(left_masks, class_weights, method, min_cases):
    totals = class_weights.sum(axis=0)
    gains = [
        compute_total_impurity(totals, method)
        - compute_total_impurity(class_weights[is_left].sum(axis=0), method)
        - compute_total_impurity(class_weights[~is_left].sum(axis=0), method)
        for is_left in left_masks
        if min(is_left.sum(), (~is_left).sum()) >= min_cases
    ]
    return max(gains) / totals.sum() if gains else None


def compute_learner_gain(method, values, labels, **options):
    candidates = evaluate_node(
        build_learner(method, pd.DataFrame({"x": values, "target": labels}), **options)
    ).candidates
    return pytest.approx(candidates[0].scores[0], abs=1e-9) if candidates else None


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    method=st.sampled_from(["cart", "textbook"]),
    distinct=st.sampled_from([1, 2, 9, 10_000]),
    classes=st.integers(2, 4),
    missing_share=st.sampled_from([0, 0.2, 1]),
    min_cases=st.sampled_from([1, 30, 170]),
    seed=st.integers(0, 999),
)
def test_threshold_gain_matches_exhaustive_search(method, distinct, classes, missing_share, min_cases, seed):
    rng = np.random.default_rng(seed)
    values, labels = rng.integers(distinct, size=360).astype(float), rng.integers(classes, size=360)
    values[rng.random(360) < missing_share] = np.nan
    left_masks = [(values <= cut) | (np.isnan(values) & left) for cut in np.unique(values) for left in (False, True)]
    class_weights = np.eye(classes)[labels] * np.append(3, np.ones(classes - 1))
    actual = compute_learner_gain(method, values, labels, min_cases=min_cases, class_weight=(("0", 3.0),))
    assert search_best_gain(left_masks, class_weights, method, min_cases) == actual


@settings(max_examples=30, deadline=None, derandomize=True)
@given(categories=st.integers(1, 7), classes=st.integers(2, 4), seed=st.integers(0, 999))
def test_subset_gain_matches_exhaustive_search(categories, classes, seed):
    rng = np.random.default_rng(seed)
    codes, labels = rng.integers(-1, categories, size=120), rng.integers(classes, size=120)
    left_masks = [np.array(subset)[codes] for subset in product([False, True], repeat=categories + 1)]
    values = pd.Categorical.from_codes(codes, list("abcdefg"))
    assert search_best_gain(left_masks, np.eye(classes)[labels], "cart", 1) == compute_learner_gain(
        "cart", values, labels, min_cases=1
    )


def test_category_scores_are_the_first_axis_of_correspondence_analysis():
    counts = np.random.default_rng(0).integers(1, 20, (12, 4)) + 40.0 * np.eye(4)[np.arange(12) % 2]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    axis = np.linalg.svd((counts - expected) / np.sqrt(expected))[0][:, 0] / np.sqrt(counts.sum(axis=1))
    assert abs(np.corrcoef(compute_category_scores.py_func(counts, np.ones(4), 0.0), axis)[0, 1]) == pytest.approx(1)


@pytest.mark.parametrize("dof", [1.0, 2.0, 7.0, 300.0, 20_000.0])
def test_log_p_values_match_scipy(dof):
    for ratio in (0.0, 0.01, 0.9, 1.0, 1.05, 1.3):
        for statistic in (ratio * dof, ratio * dof + 400):
            assert compute_chi_square_log_p.py_func(statistic, dof) == pytest.approx(
                stats.chi2.logsf(statistic, dof), 1e-7
            )
        for between, statistic in product((1.0, 2.0, 25.0), (ratio, ratio * 30)):
            assert compute_f_log_p.py_func(statistic, between, dof) == pytest.approx(
                stats.f.logsf(statistic, between, dof), 1e-7
            )


def test_log_p_values_are_accurate_where_p_underflows():
    assert compute_chi_square_log_p.py_func(1e5, 2.0) == pytest.approx(-5e4)
    assert compute_chi_square_log_p.py_func(1e4, 1.0) == pytest.approx(np.log(2) + stats.norm.logsf(100))
    assert compute_f_log_p.py_func(1e4, 2.0, 1e5) == pytest.approx(-5e4 * np.log1p(0.2))
