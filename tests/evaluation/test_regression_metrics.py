import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import sem
from sklearn import metrics as reference

from analytics.evaluation.regression_metrics import RegressionMetrics

REFERENCES = {
    "r2": reference.r2_score,
    "mae": reference.mean_absolute_error,
    "rmse": reference.root_mean_squared_error,
}


def generate_predictions(random, customer_count=300, rows_per_customer=1):
    """Return rows whose true R² is 0.5 and whose errors are standard normal, mostly shared within a customer."""
    groups = np.repeat(np.arange(customer_count), rows_per_customer)
    predicted, shared_errors = random.normal(size=(2, customer_count))[:, groups]
    return predicted + 0.8 * shared_errors + 0.6 * random.normal(size=len(groups)), predicted, groups


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.tuples(st.integers(-50, 50), st.integers(-50, 50)), max_size=30),
    st.sampled_from([1e-9, 1, 1e12]),
)
def test_metrics_and_baselines_match_scikit_learn(pairs, scale):
    actual, predicted = np.array([*pairs, (1, 2), (4, 3)]).T * float(scale)
    metrics = RegressionMetrics.from_predictions(actual, predicted, 7 * scale)
    for name, compute_metric in REFERENCES.items():
        estimate, baseline = getattr(metrics, name), np.full(len(actual), 7 * scale)
        assert estimate.value == pytest.approx(compute_metric(actual, predicted), rel=1e-9, abs=1e-20)
        assert getattr(metrics, f"baseline_{name}") == pytest.approx(compute_metric(actual, baseline), rel=1e-9)
        assert estimate.low <= estimate.value <= estimate.high
    assert metrics.mae_reduction.value == pytest.approx(1 - metrics.mae.value / metrics.baseline_mae)
    assert metrics.rmse_reduction.value == pytest.approx(1 - metrics.rmse.value / metrics.baseline_rmse)


def test_standard_errors_match_the_bootstrap():
    random = np.random.default_rng(0)
    actual, predicted, _ = generate_predictions(random)
    metrics = RegressionMetrics.from_predictions(actual, predicted, 0.0)
    samples = random.integers(len(actual), size=(len(actual), 2000))
    for name, compute_metric in REFERENCES.items():
        expected = compute_metric(actual[samples], predicted[samples], multioutput="raw_values").std()
        assert getattr(metrics, f"{name}_error") == pytest.approx(expected, rel=0.06)
    assert metrics.mae_error == pytest.approx(sem(np.abs(actual - predicted)))


@pytest.mark.parametrize(("customer_count", "rows_per_customer"), [(300, 1), (60, 12)])
def test_intervals_cover_the_true_values(customer_count, rows_per_customer):
    random, truths = np.random.default_rng(0), {"r2": 0.5, "mae": np.sqrt(2 / np.pi), "rmse": 1}
    samples = [generate_predictions(random, customer_count, rows_per_customer) for _ in range(400)]
    results = [RegressionMetrics.from_predictions(actual, predicted, 0.0, ids) for actual, predicted, ids in samples]
    for name, truth in truths.items():
        estimates = [getattr(result, name) for result in results]
        assert 0.92 <= np.mean([low <= truth <= high for _, low, high in estimates]) <= 0.985


def test_repeating_a_customers_rows_does_not_narrow_the_interval():
    actual, predicted, groups = generate_predictions(np.random.default_rng(0))
    once = RegressionMetrics.from_predictions(actual, predicted, 0.0)
    repeated = RegressionMetrics.from_predictions(actual.repeat(12), predicted.repeat(12), 0.0, 3 * groups.repeat(12))
    assert repeated.r2 == pytest.approx(once.r2) and repeated.mae == pytest.approx(once.mae)


def test_only_an_informative_model_beats_the_baseline():
    random = np.random.default_rng(0)
    actual, predicted, _ = generate_predictions(random)
    assert RegressionMetrics.from_predictions(actual, predicted, 0.0).beats_baseline
    assert not RegressionMetrics.from_predictions(actual, random.permutation(predicted) / 50, 0.0).beats_baseline
    assert not RegressionMetrics.from_predictions(actual, np.full(len(actual), 0.1 + 0.2), 0.3).beats_baseline


def test_degenerate_rows():
    values = np.array([1.0, 2.0, 4.0])
    perfect = RegressionMetrics.from_predictions(values, values, 2.0)
    assert (perfect.r2.value, perfect.mae.value, perfect.rmse.value) == (1, 0, 0)
    constant = RegressionMetrics.from_predictions(np.full(3, 0.1), values, 2.0)
    assert np.isnan([*constant.r2, constant.baseline_r2]).all() and constant.mae.value == pytest.approx(6.7 / 3)
    one_customer = RegressionMetrics.from_predictions(values, values * 1.01, 2.0, np.zeros(3, np.int32))
    assert np.isnan(one_customer.mae.low) and not one_customer.beats_baseline
