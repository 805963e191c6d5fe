"""Stability's figures equal an independent computation, and it names planted drift and nothing else."""

from itertools import count

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score, root_mean_squared_error

from analytics import Analysis, DataError, Study
from tests.support.applications import (
    DRIFT_START,
    POLICY_SETTINGS,
    add_noise_fields,
    generate_applications,
    raise_debt,
    repeat_customers,
    replace_target_with_loss,
    weaken_temporary_rule,
)

ANALYSIS = Analysis(
    target="status", presets=False, screening={"overrules": [("applied", False)]}, policy=POLICY_SETTINGS
)
OUT_OF_TIME = {"scheme": "column", "column": "applied", "held_from": pd.Timestamp("2024-09-01").timestamp()}
SECOND_HALF = tuple(f"2024-{month:02}" for month in range(7, 13))


@pytest.fixture(scope="module")
def create_study(tmp_path_factory):
    directory, numbers = tmp_path_factory.mktemp("stability"), count()

    def create_study(frame, **settings):
        frame.to_parquet(path := directory / f"{next(numbers)}.parquet")
        return Study(path, ANALYSIS.but(**settings))

    return create_study


@pytest.fixture(scope="module")
def drifted():
    return generate_applications(change_inputs=raise_debt)


@pytest.fixture(scope="module")
def drifted_study(create_study, drifted):
    return create_study(drifted)


def get_months(frame):
    return frame["applied"].dt.strftime("%Y-%m")


def compute_reference_psi(values, months, baseline):
    """Return the textbook PSI of each month after `baseline`, on the baseline's deciles or on categories."""
    if values.dtype.kind in "if":
        known = values[months.isin(baseline)].dropna()
        edges = set(np.quantile(known, np.arange(1, 10) / 10, method="inverted_cdf"))
        edges |= {known[known < known.max()].max()} if known.max() in edges else set()
        values = pd.cut(values, [-np.inf, *sorted(edges), np.inf], labels=False).fillna(-1)
    counts, expected = pd.crosstab(months, values), {}
    for month in counts.index.difference(baseline):
        pair = pd.DataFrame({"before": counts.loc[list(baseline)].sum(), "after": counts.loc[month]})
        shares = pair[pair.any(axis=1)].replace(0, 0.5) / pair.sum()
        expected[month] = ((shares["after"] - shares["before"]) * np.log(shares["after"] / shares["before"])).sum()
    return expected


def list_changes(result):
    return {(change.kind, change.name): change.periods for change in result.changes}


# Figures


@pytest.mark.parametrize(
    "model", [{}, {"rules": True}, {"trials": 3}, {"method": "scorecard"}], ids=["tree", "rules", "boosted", "card"]
)
def test_model_figures_equal_pandas_and_scikit_learn(drifted_study, drifted, model):
    study = drifted_study.under(ANALYSIS.but(model=model))
    result = study.stability
    frame = drifted.assign(
        month=get_months(drifted),
        bad=drifted["status"] == "bad",
        score=study.model.score(drifted)["probability"],
        is_holdout=drifted.index.isin(study.split.holdout),
    )
    assert result.table["rows"].to_dict() == frame.groupby("month").size().to_dict()
    assert result.table["rate"].to_dict() == pytest.approx(frame.groupby("month")["bad"].mean().to_dict())
    for (month, is_holdout), part in frame.groupby(["month", "is_holdout"]):
        row, prefix = result.table.loc[month], "" if is_holdout else "training_"
        ks = ks_2samp(part["score"][part["bad"]], part["score"][~part["bad"]], method="asymp").statistic
        assert row[[f"{prefix}auc", f"{prefix}ks"]].tolist() == pytest.approx(
            [roc_auc_score(part["bad"], part["score"]), ks]
        )
    expected_psi = compute_reference_psi(frame["score"], frame["month"], result.baseline)
    assert result.table["score_psi"].dropna().to_dict() == pytest.approx(expected_psi)
    assert list_changes(result)["score", None] == SECOND_HALF
    assert len(result.rule_numbers) > 1
    for number in result.rule_numbers[:5]:
        hits = frame.loc[study.select_matching_rows(study.model.rule(number).conditions).index]
        rule = result.rules.loc[number]
        assert rule["rows"][rule["rows"] > 0].to_dict() == hits.groupby("month").size().to_dict()
        expected_rates = hits[hits["is_holdout"]].groupby("month")["bad"].mean()
        assert rule["holdout_rate"].dropna().to_dict() == pytest.approx(expected_rates.to_dict())


@pytest.mark.parametrize("baseline_periods", [None, 1, 7])
def test_field_psi_equals_pandas(drifted_study, drifted, baseline_periods):
    result = drifted_study.under(ANALYSIS.but(stability={"baseline_periods": baseline_periods})).policy_stability
    assert len(result.baseline) == (baseline_periods or 2)
    assert list(result.psi) == ["age", "debt", "income", "job", "channel"]
    for name, psi in result.psi.items():
        expected = compute_reference_psi(drifted[name], get_months(drifted), result.baseline)
        assert psi.dropna().to_dict() == pytest.approx(expected)


def test_policy_figures_equal_pandas_and_need_no_model(create_study, drifted):
    study = create_study(drifted)
    result, months, is_bad = study.policy_stability, get_months(drifted), drifted["status"] == "bad"
    masks = [drifted["job"] == "temporary", drifted["age"] <= 25, drifted["debt"] > 0.5]
    for number, mask in enumerate(masks, 1):
        assert result.rules.loc[number, "hit_rate"].tolist() == pytest.approx(mask.groupby(months).mean().tolist())
        assert result.rules.loc[number, "rate"].tolist() == pytest.approx(is_bad[mask].groupby(months).mean().tolist())
    is_approved = ~(masks[0] | masks[1] | masks[2])
    assert result.table["selected_share"].tolist() == pytest.approx(is_approved.groupby(months).mean().tolist())
    assert result.table["selected_rate"].tolist() == pytest.approx(is_bad[is_approved].groupby(months).mean().tolist())
    assert not study.is_cached("learner")


def test_a_disabled_rule_is_left_out_and_an_invalid_one_is_an_error(drifted_study):
    policy = drifted_study.active_policy
    invalid = policy.rules[0].but(condition="absent > 1")
    assert drifted_study.measure_policy_stability(policy.with_rule(0, invalid.but(enabled=False))).rule_numbers == [
        2,
        3,
    ]
    with pytest.raises(DataError, match="Temporary job is invalid"):
        drifted_study.measure_policy_stability(policy.with_rule(0, invalid))


def test_numeric_target_figures_equal_scikit_learn_and_a_rise_is_named(create_study):
    frame = replace_target_with_loss(generate_applications(), 0)
    frame.loc[frame["applied"] >= DRIFT_START, "loss"] *= 4
    study = create_study(frame, target="loss", partition={"share": 0.5})
    result, months = study.stability, get_months(frame)
    assert result.table["rate"].tolist() == pytest.approx(frame["loss"].groupby(months).mean().tolist())
    holdout = frame.assign(prediction=study.model.score(frame)["prediction"]).iloc[study.split.holdout]
    for month, part in holdout.groupby(months):
        expected = [
            f(part["loss"], part["prediction"]) for f in (mean_absolute_error, root_mean_squared_error, r2_score)
        ]
        assert result.table.loc[month, ["mae", "rmse", "r2"]].tolist() == pytest.approx(expected)
    assert list_changes(result)["rate", None] == list_changes(result)["performance", None] == SECOND_HALF


# Training rows


def test_training_periods_have_no_unseen_performance(drifted_study):
    table = drifted_study.under(ANALYSIS.but(partition=OUT_OF_TIME)).stability.table
    assert table["auc"].notna().tolist() == table["training_auc"].isna().tolist() == [False] * 8 + [True] * 4


def test_k_fold_performance_is_out_of_fold(create_study):
    frame = add_noise_fields(generate_applications(1_500), 9, 0)
    model = {"min_cases": 1, "prune_confidence": 0, "global_pruning": False}
    table = create_study(frame, partition={"scheme": "folds", "folds": 3}, model=model).stability.table
    assert table["unseen_rows"].tolist() == table["rows"].tolist()
    assert table["auc"].mean() < 0.75 < 0.9 < table["training_auc"].mean()


def test_a_table_without_a_holdout_has_only_training_figures(create_study):
    result = create_study(generate_applications(45, month_count=3)).stability
    assert result.table["auc"].isna().all() and not result.table["unseen_rows"].any() and not result.changes


# Planted drift


def test_a_drifted_field_is_named_with_when_and_how(drifted_study, drifted):
    result = drifted_study.policy_stability
    assert result.drifted_fields == ["debt"] and list_changes(result)["hit_rate", 3] == SECOND_HALF
    [change] = [change for change in result.changes if change.kind == "field"]
    assert change.periods == SECOND_HALF and change.psi == result.psi["debt"].max()
    is_above, months = drifted["debt"] > change.group.value, get_months(drifted)
    expected = [is_above[months.isin(labels)].mean() for labels in (result.baseline, change.measured_periods)]
    assert [change.before, change.after] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "value", "expected"), [("channel", "app", ("category", "app")), ("income", np.nan, ("missing", None))]
)
def test_a_drift_in_one_month_is_named(create_study, name, value, expected):
    frame = generate_applications()
    frame.loc[(get_months(frame) == "2024-11") & (frame.index % 3 == 0), name] = value
    [change] = create_study(frame).policy_stability.changes
    assert (change.name, change.periods, change.group) == (name, ("2024-11",), expected)


def test_periods_too_small_to_show_a_drift_alone_show_it_together(create_study):
    frame = generate_applications(1_500, month_count=36)
    frame.loc[frame["applied"] >= "2025-07-01", "age"] += 6
    [change] = [change for change in create_study(frame).policy_stability.changes if change.kind == "field"]
    assert change.name == "age" and len(change.measured_periods) > 1 and change.periods[-1] == "2026-12"


@pytest.mark.parametrize("overrules", [[], [("applied", False)]], ids=["model tests the date", "date dropped"])
def test_one_weakened_rule_is_named(create_study, overrules):
    frame = generate_applications(24_000, change_risk=weaken_temporary_rule)
    study = create_study(frame, screening={"overrules": overrules})
    assert bool(study.dated_rules) != bool(overrules)
    changes = list_changes(study.policy_stability)
    assert {key: periods for key, periods in changes.items() if key[1]} == {("rule_rate", 1): SECOND_HALF}
    named_rules = [study.model.rule(name) for kind, name in list_changes(study.stability) if kind == "rule_rate"]
    assert named_rules and all("temporary" in study.wording.format_conditions(rule.conditions) for rule in named_rules)


def test_a_change_in_every_row_is_no_finding_about_a_rule(create_study):
    frame = generate_applications(change_risk=lambda frame: 0.8 * (frame["applied"] >= DRIFT_START))
    assert list_changes(create_study(frame).policy_stability) == {("rate", None): SECOND_HALF}


def test_a_loss_of_auc_is_named(create_study):
    frame = generate_applications()
    is_late = frame["applied"] >= "2024-10-01"
    frame.loc[is_late, "status"] = np.random.default_rng(0).permutation(frame.loc[is_late, "status"])
    assert list_changes(create_study(frame).stability)["performance", None] == SECOND_HALF[3:]


# Immature outcomes


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_a_last_period_with_few_events_looks_immature(create_study, positive):
    frame = generate_applications(change_risk=lambda frame: -1.5 * (frame["applied"] >= "2024-12-01"))
    result = create_study(frame, positive=positive).policy_stability
    assert result.immaturity.periods == ("2024-12",) and not result.immaturity.is_unlabelled and not result.changes


def test_a_lower_rate_that_lasts_is_a_change_and_not_immaturity(create_study):
    frame = generate_applications(change_risk=lambda frame: -0.8 * (frame["applied"] >= DRIFT_START))
    result = create_study(frame).policy_stability
    assert result.immaturity is None and list_changes(result) == {("rate", None): SECOND_HALF}


def test_rows_without_an_outcome_count_in_volume_and_psi(create_study, drifted):
    frame = drifted.assign(status=drifted["status"].mask(drifted["applied"] >= DRIFT_START))
    result = create_study(frame, preparation={"filters": [{"field": "age", "low": 21}]}).stability
    expected_rows = get_months(frame[frame["age"] >= 21]).value_counts().sort_index().tolist()
    assert result.table["rows"].tolist() == expected_rows
    assert result.table["unlabelled_rows"].tolist() == [0] * 6 + expected_rows[6:]
    assert result.immaturity.is_unlabelled and result.immaturity.periods == SECOND_HALF
    assert list_changes(result) == {("score", None): SECOND_HALF, ("field", "debt"): SECOND_HALF}


# No false alarm


def test_fields_and_rules_that_restate_the_period_are_no_finding(create_study):
    frame = generate_applications(6_000).sort_values("applied", ignore_index=True)
    dates, generator = frame["applied"], np.random.default_rng(0)
    restating = {
        "season": dates.dt.month_name(),
        "year_half": (dates.dt.month > 6).astype(int),
        "day": dates.dt.day,
        "paid_out": dates + pd.to_timedelta(generator.integers(0, 60, len(frame)), "D"),
        "counter": (frame.index / 7 + generator.normal(size=len(frame))).round(2),
        "months_on_book": (pd.Timestamp("2025-01-01") - dates).dt.days // 30,
    }
    policy = {"policies": [{"name": "dated", "rules": [{"name": "late", "condition": "year_half = 1"}]}]}
    result = create_study(frame.assign(**restating), policy=policy).policy_stability
    assert result.periods.field_names == ("applied",) and result.restating_fields == tuple(restating)
    assert not result.changes


def test_a_model_that_tests_the_period_has_no_score_drift_for_that_reason(create_study):
    frame = generate_applications(change_risk=lambda frame: 1.5 * (frame["applied"] >= DRIFT_START))
    study = create_study(frame, screening={})
    assert study.dated_model_fields == ("applied",) and study.stability.table["score_psi"].max() > 0.25
    assert {change.kind for change in study.stability.changes} <= {"rate", "rule_rate", "performance"}


@pytest.mark.parametrize(
    "generate_table",
    [
        lambda seed: add_noise_fields(generate_applications(900, seed, 24), 15, seed),
        lambda seed: repeat_customers(generate_applications(400, seed), 8),
    ],
    ids=["small periods", "repeated customers"],
)
def test_undrifted_tables_seldom_name_anything_although_psi_is_high(create_study, generate_table):
    results = [create_study(generate_table(seed)).stability for seed in range(15)]
    assert all(result.psi.max(axis=None) > 0.25 for result in results)
    assert sum(bool(result.changes or result.immaturity) for result in results) <= 1
