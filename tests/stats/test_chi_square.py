import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from statsmodels.stats.contingency_tables import Table

from analytics import DataError, chi_square


def expand_counts(counts):
    counts = np.asarray(counts)
    first, second = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    return pd.DataFrame({"a": first, "b": second})


def test_expected_counts_and_critical_value_match_the_worked_example():
    # Only the course's totals survive. Expected counts depend on nothing else, so the rows are paired arbitrarily.
    frame = pd.DataFrame(
        {"handset": np.repeat(list("ABCD"), [258, 255, 211, 210]), "churn": np.repeat(["no", "yes"], [667, 267])}
    )
    result = chi_square(frame, "handset", "churn")
    assert round(result.expected.loc["A", "no"]) == 184
    assert round(result.expected.loc["B", "yes"]) == 73
    assert (result.rows, result.dof, round(result.critical, 2)) == (934, 3, 7.81)
    strict = chi_square(frame, "handset", "churn", 0.01).critical
    assert round(strict, 2) == 11.34
    assert result.critical < strict < 30.86


@settings(derandomize=True, max_examples=40, deadline=None)
@given(arrays(int, st.tuples(st.integers(2, 6), st.integers(2, 5)), elements=st.integers(0, 40)))
def test_matches_scipy_and_statsmodels(counts):
    counts[0] += 1
    counts[:, 0] += 1
    result, expected = chi_square(expand_counts(counts), "a", "b"), stats.chi2_contingency(counts, correction=False)
    assert (result.statistic, result.p_value) == pytest.approx((expected.statistic, expected.pvalue), abs=1e-9)
    assert result.dof == expected.dof
    assert result.cramers_v == pytest.approx(stats.contingency.association(counts), abs=1e-7)
    assert (result.observed.to_numpy() == counts).all()
    assert result.expected.to_numpy() == pytest.approx(expected.expected_freq)
    assert result.residuals.to_numpy() == pytest.approx(Table(counts, shift_zeros=False).standardized_resids, abs=1e-9)


@pytest.mark.parametrize("counts", [[[3, 1], [1, 3]], [[0, 5], [6, 1]], [[2, 900], [3, 40]], [[1, 0], [0, 1]]])
def test_fishers_test_on_a_small_two_by_two(counts):
    exact = chi_square(expand_counts(counts), "a", "b").exact
    assert exact.draws is None
    assert exact.p_value == pytest.approx(stats.fisher_exact(counts).pvalue)


@pytest.mark.parametrize("counts", [[[2, 3], [4, 0], [3, 2]], [[5, 1, 0, 2], [1, 3, 2, 0], [0, 1, 3, 1]]])
def test_monte_carlo_p_matches_scipys(counts):
    method = stats.MonteCarloMethod(n_resamples=50_000, rng=np.random.default_rng(1))
    expected = stats.chi2_contingency(counts, correction=False, method=method).pvalue
    result = chi_square(expand_counts(counts), "a", "b")
    assert result.exact.p_value == pytest.approx(expected, abs=4 * (expected / result.exact.draws) ** 0.5)
    assert result.exact == chi_square(expand_counts(counts), "a", "b").exact


def test_the_exact_p_decides_when_counts_are_small():
    result = chi_square(expand_counts([[95, 4], [0, 1]]), "a", "b", 0.01)
    assert result.p_value < 0.001
    assert not result.significant
    assert chi_square(expand_counts([[50, 40], [30, 60]]), "a", "b").exact is None


def test_missing_values_and_unused_categories_are_left_out():
    first = pd.Categorical(["x", "x", "y", "y", None, "z", ""], ["", "never", "x", "y", "z"])
    result = chi_square(pd.DataFrame({"a": first, "b": [True, False, True, True, False, None, True]}), "a", "b")
    assert result.observed.to_dict("index") == {"x": {"False": 1, "True": 1}, "y": {"False": 0, "True": 2}}
    assert result.dof == 1


def test_thousands_of_categories_on_both_sides(rng):
    frame = pd.DataFrame(rng.integers(0, 4000, (30_000, 2)), columns=["a", "b"])
    result = chi_square(frame, "a", "b")
    assert result.statistic / result.dof == pytest.approx(1, abs=0.02)
    assert result.exact is None
    assert result.compute_cell_tables(20, 8).observed.shape == (20, 8)
    with pytest.raises(DataError, match="Merge categories"):
        result.compute_cell_tables()


def test_invalid_input_raises_data_error(textbook):
    with pytest.raises(DataError, match="Not testable: same"):
        chi_square(textbook.assign(same="x"), "same", "年龄")
    with pytest.raises(DataError, match="no field called absent"):
        chi_square(textbook, "absent", "年龄")
    with pytest.raises(DataError, match="significance"):
        chi_square(textbook, "智能机", "年龄", 5)
