from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_oneway

from analytics import DataError, anova

NIST = Path(stats.__file__).parent / "tests" / "data" / "nist_anova"


@pytest.mark.parametrize("name", ["SiRstv", "AtmWtAg", *(f"SmLs0{number}" for number in range(1, 10))])
def test_nist_certified_values(name):
    lines = (NIST / f"{name}.dat").read_text().splitlines()
    between, within = (next(line.split() for line in lines if line.startswith(key)) for key in ("Between", "Within"))
    result = anova(pd.DataFrame(np.loadtxt(lines[60:]), columns=["group", "value"]), "value", "group")
    # The three hardest have 13 constant leading digits, so a float holds only 3 or 4 of those that vary.
    tolerance = 1e-3 if name in ("SmLs07", "SmLs08", "SmLs09") else 1e-8
    assert result.statistic == pytest.approx(float(between[-1]), rel=tolerance)
    assert result.sums_of_squares.between == pytest.approx(float(between[-3]), rel=tolerance, abs=0)
    assert result.sums_of_squares.within == pytest.approx(float(within[-2]), rel=tolerance, abs=0)
    assert (result.df_between, result.df_within) == (int(between[-4]), int(within[-3]))


@pytest.mark.parametrize(("value", "group"), [("Income", "Job"), ("Age", "Status"), ("Amount", "Home")])
def test_matches_scipy_and_statsmodels(credit, value, group):
    samples = {name: rows[value] for name, rows in credit[[value, group]].dropna().groupby(group)}
    result = anova(credit, value, group, 0.01)
    assert (result.statistic, result.p_value) == pytest.approx(
        tuple(stats.f_oneway(*samples.values())), rel=1e-8, abs=1e-300
    )
    assert result.critical == pytest.approx(stats.f.isf(0.01, result.df_between, result.df_within))
    levene, welch = stats.levene(*samples.values(), center="mean"), anova_oneway(list(samples.values()))
    assert (result.levene.statistic, result.levene.p_value) == pytest.approx(tuple(levene), rel=1e-8, abs=1e-300)
    assert (*result.welch, result.welch.p_value) == pytest.approx(
        (welch.statistic, *welch.df, welch.pvalue), rel=1e-8, abs=1e-300
    )
    all_values = pd.concat(samples.values())
    within = sum(sample.var(ddof=0) * len(sample) for sample in samples.values())
    assert result.eta_squared == pytest.approx(1 - within / all_values.var(ddof=0) / len(all_values))

    for name, row in result.means().iterrows():
        interval = stats.ttest_1samp(samples[name], 0).confidence_interval(0.99)
        assert (row["low"], row["high"], row["deviation"]) == pytest.approx((*interval, samples[name].std()))
    pairs = list(combinations(samples, 2))
    raw = [stats.ttest_ind(samples[a], samples[b], equal_var=False).pvalue for a, b in pairs]
    actual = result.pairs.set_index(["first", "second"]).loc[pairs, "p_value"]
    assert actual.tolist() == pytest.approx(multipletests(raw, method="holm")[1], rel=1e-8, abs=1e-300)


def test_groups_with_zero_variance_or_one_row():
    frame = pd.DataFrame({"value": [0.1, 0.1, 0.1, 0.7, 0.7, 0.7, 0.3], "group": list("aaabbbc")})
    result = anova(frame, "value", "group")
    assert (result.statistic, result.p_value, result.eta_squared) == (np.inf, 0, 1)
    assert np.isnan(result.welch.p_value)
    assert np.isnan(result.means().loc["c", "low"])
    assert not result.pairs["differ"].any()


def test_pairwise_tests_cover_only_the_largest_groups(rng):
    frame = pd.DataFrame({"value": rng.normal(size=20_000), "group": rng.integers(0, 3000, 20_000)})
    result = anova(frame, "value", "group")
    assert len(result.pairs) == 66
    assert result.df_between == frame["group"].nunique() - 1


@pytest.mark.parametrize(
    ("value", "group", "message"),
    [
        ([1, 1, 1, 1], "aabb", "Not testable: value"),
        ([1, 2, 3, 4], "aaaa", "Not testable: group"),
        ([1, 2, None, np.inf], "aabb", "Not testable: group"),
        ([1, 2, 3, 4], "abcd", "a single row"),
        ([1e200, 2, 3, -1e200], "aabb", "too large"),
        (list("wxyz"), "aabb", "needs numbers"),
    ],
)
def test_invalid_input_raises_data_error(value, group, message):
    with pytest.raises(DataError, match=message):
        anova(pd.DataFrame({"value": value, "group": list(group)}), "value", "group")
