"""The scorecard's kernels and its regression, against naive versions and scikit-learn."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import Ridge

from analytics.learners.scorecard.kernels import LevelTable, ScanOptions, compute_histogram, scan_levels
from analytics.learners.scorecard.regression import Column, Objective, RidgeRegression
from analytics.learners.scorecard.sampling import MAX_SEARCH_ROWS, sample_search_rows


def create_columns(design, signs=None):
    signs = np.zeros(design.shape[1], int) if signs is None else signs
    return [Column(np.flatnonzero(x).astype(np.int32), sign) for x, sign in zip(design.T, signs, strict=True)]


def fit_regression(design, objective, ridge, signs=None):
    regression = RidgeRegression(objective, ridge, create_columns(design, signs), np.zeros(design.shape[1] + 1))
    regression.fit(1e-12)
    return regression


def generate_problem(column_count, is_numeric, seed=0):
    rng = np.random.default_rng(seed)
    design = rng.random((400, column_count)) < rng.uniform(0.1, 0.6, column_count)
    signal = design @ rng.normal(size=column_count) + rng.logistic(size=400)
    return design, Objective(signal if is_numeric else (signal > 0) * 1.0, rng.uniform(0.5, 2, 400), is_numeric)


def test_histogram_equals_bincount():
    rng = np.random.default_rng(0)
    counts, statistics = np.array([3, 200, 7]), rng.normal(size=(500, 4))
    codes, rows = rng.integers(counts, size=(500, 3)).astype(np.uint8), np.arange(0, 500, 3, dtype=np.int32)
    expected = [
        np.column_stack([np.bincount(codes[rows, field], values[rows], count) for values in statistics.T])
        for field, count in enumerate(counts)
    ]
    actual = compute_histogram(codes, np.cumsum([0, *counts]), rows, statistics)
    np.testing.assert_allclose(actual, np.vstack(expected))


@pytest.mark.parametrize("is_ordered", [True, False])
@pytest.mark.parametrize(("direction", "parent_sign"), [(0, 0), (1, 0), (-1, 1), (0, -1)])
@pytest.mark.parametrize("outside_hessian", [0.0, 40.0])
def test_scan_equals_an_exhaustive_search(is_ordered, direction, parent_sign, outside_hessian):
    direction, levels, ridge, min_weight = direction * is_ordered, np.arange(7), 2.0, 45.0
    table = LevelTable(np.empty((0, 1), np.uint8), np.array([0, 7]), np.array([is_ordered]), np.array([direction]))
    for seed in range(20):
        rng = np.random.default_rng(seed)
        weights = rng.uniform(10, 50, 7)
        residuals, hessians = rng.normal(0, 4, 7), weights / 5
        if is_ordered:  # (levels, required sign); the missing level is the last
            sets = [
                ((levels < cut) | ((levels == 6) & has_missing), -direction * (cut > 0))
                for cut in range(6)
                for has_missing in (True, False)
                if not cut or min(weights[:cut].sum(), weights[cut:6].sum()) >= min_weight
            ]
        else:
            scores = (residuals - hessians * residuals.sum() / hessians.sum()) / (hessians + 1)
            sets = [(scores < score, 0) for score in scores]
        best_gain, best_sets = 0.0, [np.zeros(7, bool)]
        for selected, sign in [*sets, *((~selected, -sign) for selected, sign in sets)]:
            total, own = residuals[selected].sum(), hessians[selected].sum()
            rest = hessians[~selected].sum() + outside_hessian
            is_large = min(weights[selected].sum(), weights[~selected].sum()) >= min_weight
            if is_large and sign * total >= 0 and parent_sign * total >= 0:
                gain = total**2 / (own * rest / (own + rest) + ridge)
                best_gain, best_sets = (gain, [selected]) if gain > best_gain else (best_gain, best_sets)
        gains, selections = np.empty((1, 2)), np.empty(7, bool)
        histogram, options = np.column_stack([residuals, hessians, weights, weights]), (ridge, min_weight, 1.0, 0.0)
        scan_levels(
            table, histogram, outside_hessian, parent_sign, np.zeros(7, bool), ScanOptions(*options), gains, selections
        )
        assert gains[0, 0] == pytest.approx(best_gain)
        assert selections.tolist() == best_sets[0].tolist()


@pytest.mark.parametrize("column_count", [5, 70])
def test_squared_loss_equals_scikit_learns_ridge(column_count):
    design, objective = generate_problem(column_count, is_numeric=True)
    expected = Ridge(3.0).fit(design * 1.0, objective.targets, objective.weights)
    actual = fit_regression(design, objective, 3.0).coefficients
    np.testing.assert_allclose(actual, [expected.intercept_, *expected.coef_], atol=1e-5)


@pytest.mark.parametrize("has_signs", [False, True])
def test_log_loss_equals_a_general_optimizer(has_signs):
    design, objective = generate_problem(12, is_numeric=False)
    signs, matrix = np.tile([1, -1, 0], 4) * has_signs, np.column_stack([np.ones(400), design])

    def compute_loss(coefficients):
        scores, penalized = matrix @ coefficients, np.append(0, coefficients[1:])
        loss = objective.weights @ (np.logaddexp(0, scores) - objective.targets * scores) + penalized @ penalized / 2
        return loss, matrix.T @ (objective.weights * (expit(scores) - objective.targets)) + penalized

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in [0, *signs]]
    expected = minimize(compute_loss, np.zeros(13), jac=True, bounds=bounds, tol=1e-14).x
    assert (expected == 0).any() == has_signs
    np.testing.assert_allclose(fit_regression(design, objective, 1.0, signs).coefficients, expected, atol=1e-4)


def test_newton_steps_converge_on_a_rare_class():
    is_member, targets = np.arange(20_000) < 20, (np.arange(20_000) % 19_999 < 10) * 1.0
    objective = Objective(targets, np.ones(20_000), is_numeric=False)
    start = np.array([objective.estimate_intercept(), 0])
    regression = RidgeRegression(objective, 1e-4, create_columns(is_member[:, None]), start)
    assert regression.solve_newton()[1] > 100  # the undamped step
    regression.fit(1e-9)
    assert expit(regression.coefficients.cumsum()) == pytest.approx([1 / 19_980, 0.5], rel=0.01)


@pytest.mark.parametrize("omitted", [None, 3])
def test_gain_is_twice_the_fall_in_loss_of_a_full_refit(omitted):
    design, objective = generate_problem(40, is_numeric=True)
    regression = fit_regression(design[:, :20], objective, 2.0)
    for column in create_columns(design[:, 20:35]):  # beyond the first block of the design
        regression.add_column(column)
    regression.remove_column(8)
    regression.fit(1e-12)
    kept = np.delete(np.delete(design[:, :35], 7, axis=1), [] if omitted is None else omitted - 1, axis=1)
    before, matrix = fit_regression(kept, objective, 2.0), np.c_[np.ones(400), kept]
    expected = [2 * (before.loss - fit_regression(np.c_[kept, x], objective, 2.0).loss) for x in design.T[35:]]
    residuals = objective.targets - matrix @ before.coefficients
    remainders = residuals - Ridge(2.0).fit(kept * 1.0, residuals, objective.weights).predict(kept * 1.0)
    shares = (objective.weights * remainders) @ design[:, 35:] / ((objective.weights * residuals) @ design[:, 35:])
    expected *= np.minimum(shares**2, 1)  # without what shrinkage leaves
    candidates = create_columns(np.column_stack([design[:, 35:], design[:, 0], ~design[:, 1]]))
    statistics = regression.approximate_statistics(regression.solve_newton(omitted))
    actual = regression.compute_gains([column.rows for column in candidates], statistics, omitted)
    np.testing.assert_allclose(actual, [*expected, 0, 0], rtol=1e-4)


def test_a_sample_keeps_a_rare_class_and_its_share():
    rng = np.random.default_rng(0)
    codes, weights = (rng.random(100_000) < 0.01).astype(np.int32), rng.uniform(0.5, 2, 100_000)
    rows, sample_weights, scale = sample_search_rows(codes, weights)
    assert len(rows) == MAX_SEARCH_ROWS
    assert codes[rows].sum() == codes.sum()
    np.testing.assert_allclose(np.bincount(codes[rows], sample_weights), scale * np.bincount(codes, weights))
    assert np.average(weights[rows], weights=sample_weights) == pytest.approx(
        weights @ weights / weights.sum(), rel=0.01
    )
