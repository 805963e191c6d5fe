import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analytics import DataError
from analytics.stats.profile import MAX_CATEGORIES, Outcome, compute_profile


def select_rows(column, label):
    """Return the rows of `column` that a reader takes the band `label` to mean."""
    match str(label).replace(",", "").split():
        case ["(missing)"]:
            return column.isna()
        case ["≤", high]:
            return column <= float(high)
        case [">", low]:
            return column > float(low)
        case ["over", low, "to", high]:
            return column.between(float(low), float(high), "right")
        case [low, "to", high]:
            return column.between(float(low), float(high))
        case [value]:
            return column == float(value)


def test_rates_and_intervals_match_scipy(credit):
    is_bad = credit["Status"] == "bad"
    profile = compute_profile(credit["Job"], Outcome(is_bad.to_numpy()))
    for group in profile.groups:
        values = is_bad[credit["Job"].fillna("(missing)") == str(group.label)]
        interval = stats.binomtest(int(values.sum()), len(values)).proportion_ci(method="wilson")
        assert group[1:] == pytest.approx((len(values), values.mean(), *interval))
    assert [str(group.label) for group in profile.groups] == ["partime", "others", "freelance", "fixed", "(missing)"]
    assert profile.groups[-1].value > profile.highest.value  # of two rows, so not the highest
    assert (profile.highest.label, profile.lowest.label, profile.overall) == ("partime", "fixed", is_bad.mean())


@pytest.mark.parametrize("name", ["Age", "Income", "Debt", "Time", "ratio"])
def test_each_band_holds_the_rows_that_its_label_names(credit, name):
    column, amount = credit.assign(ratio=-credit["Amount"] / credit["Price"] / 1e4)[name], credit["Amount"]
    profile = compute_profile(column, Outcome(amount.to_numpy()))
    assert profile.rows == len(credit)
    for group in profile.groups:
        values = amount[select_rows(column, group.label)]
        interval = stats.ttest_1samp(values, 0).confidence_interval() if len(values) > 1 else (np.nan, np.nan)
        assert group[1:] == pytest.approx((len(values), values.mean(), *interval), nan_ok=True)


def test_band_edges_are_round(rng):
    profile = compute_profile(pd.Series(rng.uniform(0, 1000, 5000)), Outcome(rng.random(5000)))
    assert [str(group.label) for group in profile.groups[:3]] == ["≤ 100", "over 100 to 200", "over 200 to 300"]


def test_dates_ordered_categories_and_many_categories(rng):
    outcome = Outcome(np.arange(1000.0))
    dates = pd.Series(pd.date_range("2024-01-01", periods=1000, freq="12h"))
    first = compute_profile(dates, outcome).groups[0]
    assert first.rows == (dates.dt.normalize() <= first.label.removeprefix("≤ ")).sum()
    times = pd.Series(pd.date_range("2024-01-01", periods=1000, freq="min"))
    first = compute_profile(times, outcome).groups[0]
    assert 0 < first.rows == (times <= first.label.removeprefix("≤ ")).sum()
    grades = pd.Series(pd.cut(np.arange(1000), 3, labels=["low", "mid", "high"]))
    assert [group.label for group in compute_profile(grades, outcome).groups] == ["low", "mid", "high"]
    profile = compute_profile(pd.Series(np.arange(1000) % 50).astype(str), outcome)
    assert (len(profile.groups), profile.rows) == (MAX_CATEGORIES, 1000)
    assert str(profile.groups[-1].label) == "(31 other categories)"


@pytest.mark.parametrize("is_rate", [True, False])
def test_repeating_each_customer_does_not_narrow_the_intervals(rng, is_rate):
    plan, values = pd.Series(rng.choice(list("abc"), 600)), rng.random(600)
    values, customers = values < 0.3 if is_rate else values, np.repeat(np.arange(600), 10)
    expected = compute_profile(plan, Outcome(values))
    repeated = compute_profile(plan[customers], Outcome(values[customers], customers))
    for group, single in zip(repeated.groups, expected.groups, strict=True):
        assert group[2:] == pytest.approx(single[2:], rel=1e-3)
    assert repeated.p_value == pytest.approx(expected.p_value, rel=0.05)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.floats(allow_infinity=False) | st.integers(-20, 20), min_size=1, max_size=150))
def test_any_numbers_give_a_profile_of_all_rows_or_a_data_error(values):
    column = pd.Series(values, dtype=float)
    try:
        profile = compute_profile(column, Outcome(np.arange(len(column)) % 3 == 0))
    except DataError:
        assert column.nunique(dropna=False) == 1
    else:
        assert profile.rows == len(column)
        assert profile.highest.value >= profile.lowest.value
