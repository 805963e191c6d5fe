import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analytics import DataError, screen
from analytics.messages import speaking
from analytics.stats.audit import audit
from analytics.stats.redundancy import compute_associations
from analytics.stats.screening import judge, measure
from analytics.stats.settings import ScreeningSettings


def get_dropped_statuses(screening):
    table = screening.table
    return table.loc[~table["keep"], "status"].to_dict()


def test_the_textbook_sample_keeps_all_four_fields(textbook):
    assert screen(textbook, "是否流失").kept == tuple(textbook.columns[:4])


@pytest.mark.parametrize("target", ["Status", "Amount"])
def test_the_four_target_tests_match_scipy(credit, target):
    table = screen(credit, target).table
    for name, row in table.iterrows():
        pair = credit[[name, target]].dropna()
        numeric, categories = pair.select_dtypes("number").columns, pair.select_dtypes(exclude="number").columns
        if len(numeric) == 2:
            test, expected = "correlation", stats.pearsonr(pair[name], pair[target])
        elif len(numeric) == 1:
            test, expected = "ANOVA", stats.f_oneway(*(rows for _, rows in pair.groupby(categories[0])[numeric[0]]))
        else:
            test, expected = (
                "chi-square",
                stats.chi2_contingency(pd.crosstab(pair[name], pair[target]), correction=False),
            )
        assert row["test"] == test
        assert (row["statistic"], row["p_value"]) == pytest.approx(
            (expected.statistic, expected.pvalue), rel=1e-8, abs=1e-300
        )
    assert table["p_adjusted"].tolist() == pytest.approx(
        stats.false_discovery_control(table["p_value"]), rel=1e-8, abs=1e-300
    )


def test_effect_and_information_value_match_their_definitions(credit):
    row, counts = screen(credit, "Status").table.loc["Job"], pd.crosstab(credit["Job"].fillna("?"), credit["Status"])
    explained = stats.contingency.association(counts) ** 2
    assert row["effect"] ** 2 == pytest.approx(1 - (1 - explained) * (len(credit) - 1) / (len(credit) - len(counts)))
    good, bad = ((counts + 0.5 * (counts.min(axis=1) == 0).to_numpy()[:, None]) / counts.sum()).to_numpy().T
    assert row["information_value"] == pytest.approx(((good - bad) * np.log(good / bad)).sum())
    assert screen(credit, "Job").table["information_value"].isna().all()


def test_effects_are_distinct_where_importance_ties(churn):
    table = screen(churn, "churn").table
    tied = table[table["importance"].round(3) == 1].query("keep")
    assert len(tied) > 5
    assert tied["effect"].is_unique
    assert table["effect"].is_monotonic_decreasing


def test_numeric_and_categorical_effects_are_comparable(customers, rng):
    frame = customers.assign(
        deciles=pd.qcut(customers["spend"], 10).astype(str), shop=rng.integers(0, 300, 2000).astype(str)
    )
    effect = screen(frame, "left").table["effect"]
    assert effect["deciles"] == pytest.approx(effect["spend"])
    assert effect["shop"] < effect["plan"] / 2


def test_imbalanced_predictive_field_is_kept_with_a_reason(churn):
    row = screen(churn, "churn").table.loc["international_plan"]
    assert row["keep"]
    assert all(figure in row["reason"] for figure in ("90.5%", "42.1%", "11.2%"))


def test_self_screens_and_their_thresholds(customers, rng):
    frame = customers.assign(
        sparse=np.where(rng.random(2000) < 0.8, np.nan, rng.exponential(size=2000)),
        imbalanced=rng.choice(["a", "b"], 2000, p=[0.95, 0.05]),
        low_variation=rng.normal(100, 1, 2000),
        centred=rng.normal(0, 0.5, 2000),
    )
    measures = measure(frame, "left")
    assert get_dropped_statuses(judge(measures)) == dict.fromkeys(
        ["sparse", "imbalanced", "low_variation"], "self-screen"
    )
    lenient = ScreeningSettings(max_missing=0.9, max_one_category=0.99, min_variation=0.001)
    assert not get_dropped_statuses(judge(measures, lenient))
    assert set(get_dropped_statuses(judge(measures, lenient.but(min_deviation=0.6, max_categories=0.0017)))) == {
        "centred",
        "region",
    }


def test_ids_and_constants_are_dropped_even_if_they_seem_to_predict(customers, rng):
    frame = customers.sort_values("left").assign(
        row=range(2000),
        shuffled=rng.permutation(2000),
        key=[f"k{row}" for row in range(2000)],
        same=7.1,
        word="x",
        empty=np.nan,
    )
    screening = screen(frame, "left")
    assert screening.kept == ("plan", "spend", "age", "region")
    assert sorted(get_dropped_statuses(screening).values()) == ["constant"] * 3 + ["id"] * 3
    assert screening.table.loc["same", "test"] == "not testable"
    assert np.isnan(screening.table.loc["same", "p_value"])


def test_weak_fields_are_marked_and_overrules_take_precedence(customers):
    measures = measure(customers, "left")
    assert judge(measures).table["status"].tolist() == ["important", "important", "weak", "weak"]
    strict = ScreeningSettings(important_only=True)
    assert judge(measures, strict).kept == ("plan", "spend")
    overruled = judge(measures, strict.with_overrules({"age": True, "plan": False, "gone": True}))
    assert overruled.kept == ("spend", "age")
    assert overruled.table.loc["age", "reason"].startswith("Kept by your choice")
    with speaking("zh_CN"):
        assert overruled.table.loc["age", "reason"].startswith("已手动保留")


def test_a_u_shape_is_important_though_the_means_are_equal(rng):
    half = rng.random(500)
    x = np.concatenate([half, -half])
    row = screen(pd.DataFrame({"x": x, "y": np.abs(x) > np.tile(rng.random(500), 2)}), "y").table.loc["x"]
    assert row["p_value"] > 0.9
    assert row["important"]


def test_small_p_from_a_single_row_does_not_override_a_self_screen(rng):
    frame = pd.DataFrame({"rare": ["b"] * 2 + ["a"] * 998, "y": np.arange(1000) % 50 == 0})
    row = screen(frame, "y").table.loc["rare"]
    assert row["p_value"] < 1e-5
    assert not row["keep"]


def test_dates_are_usable(customers, rng):
    days = rng.integers(0, 700, 2000)
    joined = pd.Timestamp("2024-01-01") + pd.to_timedelta(days - 200 * (customers["left"] == "yes"), "D")
    table = screen(customers.assign(joined=joined, seen=pd.to_datetime(days + 19_000, unit="D")), "left").table
    assert table.loc["joined", "important"]
    assert table["keep"].all()


def test_choice_among_near_duplicates_is_stable_across_samples(churn):
    charges = {f"total_{time}_charge": "duplicate" for time in ("day", "eve", "night", "intl")}
    for seed in range(3):
        assert get_dropped_statuses(screen(churn.sample(frac=0.7, random_state=seed), "churn")) == charges
    swapped = screen(churn, "churn", ScreeningSettings(overrules=[("total_day_minutes", False)]))
    assert "total_day_charge" in swapped.kept


def test_transformed_and_recoded_duplicates_are_dropped(customers, rng):
    spend = customers["spend"]
    frame = customers.assign(
        code=customers["plan"].map({"basic": 2, "plus": 3, "max": 1}),
        zone=customers["region"].str.lower().mask(rng.random(2000) < 0.003, "n"),
        coarse=customers["region"].isin(["N", "E"]),
        related=spend + rng.normal(0, 20, 2000),
    )
    frame.insert(0, "log_spend", np.log(spend.where(spend > 60)))
    assert get_dropped_statuses(screen(frame, "left")) == dict.fromkeys(["log_spend", "code", "zone"], "duplicate")


def test_fields_that_are_zero_together_are_not_duplicates(customers, rng):
    used = rng.random(2000) < 0.1
    frame = customers.assign(days=used * rng.exponential(size=2000), calls=used * rng.exponential(size=2000))
    assert not get_dropped_statuses(screen(frame, "left"))


def test_duplicates_and_signal_are_found_among_500_fields(rng):
    frame = pd.DataFrame(rng.normal(size=(300, 400))).add_prefix("n")
    kinds = pd.DataFrame(rng.choice(list("abc"), (300, 100))).add_prefix("c")
    frame = pd.concat([frame, kinds], axis=1).assign(twin=-frame["n7"], copy=kinds["c9"] + "!", y=frame["n3"] > 0.3)
    screening = screen(frame, "y")
    assert set(get_dropped_statuses(screening)) == {"twin", "copy"}
    assert screening.table.index[0] == "n3"
    assert screening.table["important"].sum() <= 2


def test_leaks_are_dropped(customers, rng):
    left = customers["left"] == "yes"
    leaks = {
        "active": np.where(left, "n", "y"),
        "flag": left.astype(int),
        "status": np.where(left, "gone", rng.choice(["new", "old"], 2000)),
        "closed_on": pd.Series(pd.to_datetime(rng.integers(0, 900, 2000), unit="D")).where(left),
        "refund": left * rng.exponential(size=2000),
    }
    screening = screen(customers.assign(**leaks), "left")
    assert get_dropped_statuses(screening) == dict.fromkeys(leaks, "leak")
    assert "missing" in screening.table.loc["closed_on", "reason"]
    assert get_dropped_statuses(screen(customers.assign(cents=100 * customers["spend"]), "spend")) == {"cents": "leak"}


def test_strong_fields_and_predictive_missingness_are_flagged_but_kept(customers, rng):
    left = customers["left"] == "yes"
    frame = customers.assign(
        vote=left ^ (rng.random(2000) < 0.03),
        score=left + rng.random(2000),
        survey=np.where(rng.random(2000) < 0.1 + 0.3 * left, np.nan, rng.random(2000)),
    )
    table = screen(frame, "left").table
    assert table["keep"].all()
    assert set(table.index[table["suspicious"]]) == {"vote", "score"}
    assert table.index[table["missing_predicts"]].tolist() == ["survey"]


def test_associations_match_scipy(credit):
    frame = credit[["Age", "Seniority", "Job", "Home"]].dropna()
    table = compute_associations(frame)
    assert table.loc["Age", "Seniority"] == pytest.approx(stats.spearmanr(frame["Age"], frame["Seniority"])[0])
    cramer = stats.contingency.association(pd.crosstab(frame["Job"], frame["Home"]))
    assert cramer - 0.01 < table.loc["Job", "Home"] < cramer
    ranks = frame["Age"].rank()
    eta = ranks.groupby(frame["Job"]).transform("mean").corr(ranks)
    assert eta - 0.01 < table.loc["Job", "Age"] < eta


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(left="no"), "nothing to predict"),
        (lambda frame: frame.iloc[:0], "nothing to predict"),
        (lambda frame: frame[["left"]], "no field besides"),
        (lambda frame: frame.drop(columns="left"), "no field called left"),
        (lambda frame: frame.rename(columns={"age": "plan"}), "Several columns"),
    ],
)
def test_invalid_input_raises_data_error(customers, change, message):
    with pytest.raises(DataError, match=message):
        screen(change(customers), "left")


VALUE_POOLS = [
    [0.0, 1.5, -2.0, np.nan, np.inf],
    [1e300, -1e300, 1e-300],
    [1, 2],
    ["a", "b", "", None],
    [True, False, None],
    [1, "1", 2.5, "x"],
    [pd.Timestamp("2024-01-31"), pd.Timestamp("1950-05-05"), pd.NaT],
    [np.nan],
]


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(VALUE_POOLS), min_size=2, max_size=4), st.sampled_from([1, 2, 3, 5, 30]), st.randoms())
def test_any_table_is_screened_or_raises_data_error(pools, rows, random):
    frame = pd.DataFrame({name: random.choices(pool, k=rows) for name, pool in enumerate(pools)})
    assert (audit(frame).table[["missing", "infinite", "distinct"]].sum(axis=1) <= rows).all()
    try:
        table = screen(frame, 0).table
    except DataError as error:
        assert "nothing to predict" in str(error)
    else:
        assert len(table) == len(pools) - 1
        assert table["effect"].between(0, 1).all()
        assert (table["p_value"].isna() == (table["test"] == "not testable")).all()
