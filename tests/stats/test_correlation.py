import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analytics import DataError, correlation


def compute_naive_ranks(values):
    return [(values < value).sum() + ((values == value).sum() + 1) / 2 for value in values]


@pytest.mark.parametrize(("first", "second"), [("Income", "Assets"), ("Age", "Time"), ("Debt", "Seniority")])
def test_matches_scipy(credit, first, second):
    result = correlation(credit, first, second, 0.01)
    x, y = credit[[first, second]].dropna().to_numpy().T
    expected, regression = stats.pearsonr(x, y), stats.linregress(x, y)
    assert (result.r, result.p_value) == pytest.approx(tuple(expected), rel=1e-8, abs=1e-300)
    assert result.interval == pytest.approx(tuple(expected.confidence_interval(0.99)))
    assert (result.spearman.r, result.spearman.p_value) == pytest.approx(
        tuple(stats.spearmanr(x, y)), rel=1e-8, abs=1e-300
    )
    assert result.spearman.r == pytest.approx(np.corrcoef(compute_naive_ranks(x), compute_naive_ranks(y))[0, 1])
    assert result.critical == pytest.approx(stats.t.isf(0.005, len(x) - 2))
    assert result.predict_second(np.array([0.0, 1.0])) == pytest.approx(
        [regression.intercept, regression.intercept + regression.slope]
    )


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_perfect_correlation_is_detected_at_any_scale(scale):
    result = correlation(pd.DataFrame({"a": np.arange(8) * scale, "b": -np.arange(8)}), "a", "b")
    assert result.r == pytest.approx(-1)
    assert result.p_value < 1e-40
    assert result.interval == pytest.approx((-1, -1))


def test_the_density_counts_every_row_on_a_small_grid(credit):
    result = correlation(credit, "Income", "Time")
    grid = result.get_histogram()
    expected = np.histogram2d(result.first.values, result.second.values, [grid.first_edges, grid.second_edges])[0]
    assert (grid.counts == expected).all()
    assert grid.counts.sum() == result.rows
    assert grid.counts.size < 1600


@pytest.mark.parametrize(("a", "b"), [([1, 1, 1], [1, 2, 3]), ([1, 2, None], [1, 2, 3]), ([np.nan] * 3, [1, 2, 3])])
def test_constant_or_too_short_columns_raise_data_error(a, b):
    with pytest.raises(DataError, match="Not testable"):
        correlation(pd.DataFrame({"a": a, "b": b}), "a", "b")
