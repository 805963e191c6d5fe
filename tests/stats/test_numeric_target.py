import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analytics import screen
from analytics.stats.rank_test import ScoredTarget
from analytics.stats.relevance import measure_relevance
from analytics.stats.screening import judge, measure
from analytics.stats.summary import summarize_field
from analytics.stats.variables import NumericVariable, to_variable

ROW_COUNT = 2000
TARGETS = {
    "normal": lambda rng, count: rng.normal(100, 15, count),
    "skewed": lambda rng, count: rng.lognormal(3, 2, count),
    "mostly zero": lambda rng, count: (rng.random(count) < 0.1) * rng.lognormal(5, 1, count),
    "rating": lambda rng, count: rng.choice([1.0, 2, 3, 4, 5], count, p=[0.03, 0.07, 0.2, 0.3, 0.4]),
}
NOISE_FIELDS = {
    "number": lambda rng, count: rng.normal(size=count),
    "skewed number": lambda rng, count: rng.lognormal(0, 2, count),
    "rare flag": lambda rng, count: (rng.permutation(count) < 5).astype(float),
    "few categories": lambda rng, count: pd.Categorical(rng.integers(0, 4, count)),
    "many categories": lambda rng, count: pd.Categorical(rng.zipf(1.5, count) % 60),
}


def list_leaks(frame):
    table = screen(frame, "y").table
    return set(table.index[table["status"] == "leak"])


def test_effect_and_p_match_kruskal_wallis(rng):
    group = rng.integers(0, 6, ROW_COUNT)
    frame = pd.DataFrame({"group": group.astype(str), "y": rng.lognormal(0.06 * group, 1)})
    expected = stats.kruskal(*(values for _, values in frame.groupby("group")["y"]))
    row = measure(frame, "y").table.loc["group"]
    assert row["binned_p"] == pytest.approx(expected.pvalue, rel=1e-3)
    assert row["effect"] ** 2 == pytest.approx((expected.statistic - 5) / (ROW_COUNT - 6))


def test_a_u_shape_without_correlation_ranks_first(rng):
    half, noise = rng.random(1000), rng.normal(0, 0.3, 1000)
    y = np.tile(half**2 + noise, 2)
    frame = pd.DataFrame({"curve": np.concatenate([half, -half]), "line": y + rng.normal(0, 1, 2000), "y": y})
    table = screen(frame, "y").table
    assert table.index.tolist() == ["curve", "line"]
    assert table.loc["curve", "statistic"] == pytest.approx(0, abs=1e-9)
    assert table.loc["curve", "important"]


def test_effect_is_comparable_across_kinds_and_unaffected_by_skew(rng):
    x = rng.normal(size=ROW_COUNT)
    frame = pd.DataFrame({"x": x, "y": 0.5 * x + rng.normal(size=ROW_COUNT)})
    frame["deciles"] = pd.qcut(x, 10).astype(str)
    frame["split deciles"] = frame["deciles"] + rng.integers(0, 20, ROW_COUNT).astype(str)
    frame["shop"] = pd.Categorical(rng.integers(0, 200, ROW_COUNT))
    effect = screen(frame, "y").table["effect"]
    assert effect[["deciles", "split deciles"]].tolist() == pytest.approx([effect["x"]] * 2, abs=0.03)
    assert effect["shop"] < 0.15
    pd.testing.assert_series_equal(screen(frame.assign(y=np.exp(3 * frame["y"])), "y").table["effect"], effect)


def test_one_extreme_row_neither_creates_nor_hides_a_relation(rng):
    frame = pd.DataFrame(rng.normal(size=(ROW_COUNT, 2)), columns=["signal", "noise"])
    frame["y"] = frame["signal"] + rng.normal(size=ROW_COUNT)
    frame.loc[0, ["noise", "y"]] = 1e9
    table = screen(frame, "y").table
    assert table.loc["noise", "statistic"] > 0.999
    assert table["status"].to_dict() == {"signal": "important", "noise": "weak"}


def test_a_field_that_predicts_only_the_size_of_a_rare_loss_is_important(rng):
    exposure = rng.random(20_000)
    y = (rng.random(20_000) < 0.1) * rng.lognormal(3 * exposure, 0.5)
    assert screen(pd.DataFrame({"exposure": exposure, "y": y}), "y").table.loc["exposure", "important"]


@pytest.mark.parametrize("target", TARGETS)
def test_noise_passes_at_no_more_than_about_the_significance_level(rng, target):
    outcome = ScoredTarget.from_variable(NumericVariable("y", TARGETS[target](rng, 500)))
    shares = {}
    for kind, create_field in NOISE_FIELDS.items():
        columns = [pd.Series(create_field(rng, 500)) for _ in range(200)]
        fields = [(to_variable(column), column) for column in columns]
        results = [measure_relevance(field, summarize_field(column, field), outcome) for field, column in fields]
        assert not [result for result in results if result.is_target_proxy]
        shares[kind] = np.mean([result.binned_p <= 0.05 for result in results])
    assert max(shares.values()) <= 0.09
    assert min(shares["number"], shares["few categories"]) >= 0.015


def test_repeated_customers_do_not_make_noise_important(rng):
    customers = np.repeat(np.arange(300), 12)
    traits = pd.DataFrame(rng.normal(size=(300, 30))).add_prefix("n")
    traits = traits.join(pd.DataFrame(rng.choice(list("abcd"), (300, 30))).add_prefix("c"))
    frame = traits.iloc[customers].assign(monthly=rng.normal(size=3600))
    frame["y"] = np.exp(rng.normal(size=300)[customers] + 0.15 * frame["monthly"])
    naive, corrected = (
        judge(measure(frame, "y", codes, extended_id_detection=False)).table for codes in (None, customers)
    )
    assert naive["important"].sum() > 40
    assert corrected.index[corrected["important"]].tolist() == ["monthly"]
    assert (corrected["p_value"].drop("monthly") < 0.05).mean() <= 0.1


@pytest.mark.parametrize("row_count", [60, 2000])
@pytest.mark.parametrize("target", ["normal", "skewed"])
def test_functions_and_bandings_of_the_target_are_leaks(rng, target, row_count):
    y = pd.Series(TARGETS[target](rng, row_count))
    leaks = {
        "copy": y,
        "multiple": -1.13 * y,
        "logarithm": np.log(y),
        "partial logarithm": np.log(y).where(rng.random(row_count) < 0.7),
        "quartile": pd.qcut(y, 4, labels=list("cadb")).astype(str),
        "band code": pd.qcut(y, 3, labels=False),
        "is high": (y > y.quantile(0.8)).astype(int),
        "bonus": pd.Series(rng.random(row_count)).where(y > y.median()),
    }
    strong = stats.norm.ppf(y.rank() / (row_count + 1)) + rng.normal(0, 0.3, row_count)
    assert list_leaks(pd.DataFrame(leaks | {"strong": strong, "y": y})) == set(leaks)


def test_leaks_of_a_rounded_or_mostly_zero_target(rng):
    loss = pd.Series(TARGETS["mostly zero"](rng, ROW_COUNT))
    leaks = {"has loss": loss > 0, "logarithm": np.log1p(loss), "claim": pd.Series(rng.random(2000)).where(loss > 0)}
    assert list_leaks(pd.DataFrame(leaks | {"y": loss})) == set(leaks)
    spend = pd.Series(rng.normal(100, 15, ROW_COUNT))
    assert list_leaks(pd.DataFrame({"band": pd.qcut(spend, 3).astype(str), "y": spend.round(1)})) == {"band"}


def test_sound_fields_that_separate_the_target_are_kept(rng):
    tariff = rng.integers(0, 2, ROW_COUNT)
    y = 50 + 30 * tariff + rng.normal(0, 2, ROW_COUNT)
    row = screen(pd.DataFrame({"tariff": tariff, "y": y}), "y").table.loc["tariff"]
    assert (row["keep"], row["suspicious"]) == (True, True)
    tier, has_option = rng.integers(0, 3, ROW_COUNT), rng.integers(0, 2, ROW_COUNT)
    fee = 20 + 27 * tier + 10 * has_option + rng.normal(0, 2, ROW_COUNT)
    assert not list_leaks(pd.DataFrame({"tier": tier, "option": has_option, "y": fee}))
    months = rng.integers(0, 72, ROW_COUNT)
    total = pd.Series(months * rng.uniform(20, 100, ROW_COUNT)).where(months > 0)
    assert not list_leaks(pd.DataFrame({"total": total, "y": months}))
    is_closed = np.arange(ROW_COUNT) < 18
    assert not list_leaks(pd.DataFrame({"closed": is_closed, "y": rng.poisson(2, ROW_COUNT) * ~is_closed}))


def test_duplicates_missingness_and_rescues_work_as_for_classes(rng):
    usage, is_premium = rng.gamma(4, 20, ROW_COUNT), rng.random(ROW_COUNT) < 0.05
    y = pd.Series(usage + 60 * is_premium + rng.normal(0, 40, ROW_COUNT))
    survey = pd.Series(rng.random(ROW_COUNT)).mask(y + rng.normal(0, 80, ROW_COUNT) > 130)
    frame = pd.DataFrame({"usage": usage, "log": np.log(usage), "premium": is_premium, "survey": survey, "y": y})
    table = screen(frame, "y").table
    assert table.index[~table["keep"]].tolist() == ["log"]
    assert table.index[table["missing_predicts"]].tolist() == ["survey"]
    assert f"mean y is {y[is_premium].mean():.0f} outside" in table.loc["premium", "reason"]
    assert f"{y[~is_premium].mean():.1f} inside" in table.loc["premium", "reason"]


def test_integer_labels_are_two_classes_or_else_numbers(customers):
    is_left = customers["left"] == "yes"
    columns = ["keep", "test", "statistic", "effect", "information_value"]
    expected = screen(customers, "left").table[columns]
    pd.testing.assert_frame_equal(screen(customers.assign(left=is_left.astype(int)), "left").table[columns], expected)
    grade = is_left.astype(int) + (customers["spend"] > 150)
    row = screen(customers.assign(left=grade), "left").table.loc["plan"]
    statistic = stats.f_oneway(*(values for _, values in grade.groupby(customers["plan"]))).statistic
    assert row["statistic"] == pytest.approx(statistic)
    assert row["effect"] ** 2 == pytest.approx(2 * (statistic - 1) / (2 * statistic + 1997))
