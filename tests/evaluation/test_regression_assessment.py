import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from analytics.evaluation.assessment import assess
from analytics.evaluation.curves import compute_deciles
from analytics.evaluation.regression_performance import RegressionPerformance
from analytics.evaluation.settings import EvaluationSettings, Partition
from analytics.messages import speaking
from analytics.report.charts import regression as charts
from analytics.report.sections import evaluation, profit, validity
from analytics.tables.stratification import assign_folds


def make_frame(row_count=1500):
    random = np.random.default_rng(0)
    x, month = random.random(row_count).round(3), random.integers(10, size=row_count)
    return pd.DataFrame({"x": x, "month": month, "y": 20 + 60 * x + random.normal(0, 5, row_count)})


def get_text(study):
    return " ".join(block.text for block in evaluation.build_blocks(study) if block.kind == "text")


@pytest.mark.parametrize("partition", [Partition(), Partition(scheme="column", column="month")])
def test_holdout_metrics_match_scoring_the_holdout(make_study, partition):
    study = make_study(make_frame(), partition=partition)
    rows, metrics = study.prepared.frame.take(study.split.holdout), assess(study).judged.metrics
    predicted = study.model.score(rows)["prediction"]
    baseline = np.full(len(rows), study.prepared.frame["y"].take(study.split.train).mean())
    assert metrics.r2.value == pytest.approx(r2_score(rows["y"], predicted))
    assert metrics.rmse.value == pytest.approx(root_mean_squared_error(rows["y"], predicted))
    figures = {figure.label: figure.value for figure in evaluation.build_figures(study).items}
    assert figures["Average error (MAE)"] == pytest.approx(mean_absolute_error(rows["y"], predicted))
    assert figures["Baseline error"] == pytest.approx(mean_absolute_error(rows["y"], baseline))
    verdict = evaluation.describe_verdict(study)
    assert "of the total y" in verdict and "beats the baseline:" in verdict and not evaluation.build_warnings(study)


def test_each_fold_has_the_baseline_of_its_own_training_rows(make_study):
    study = make_study(make_frame(300), partition=Partition(scheme="folds", folds=3))
    assessment, fold_numbers = assess(study), assign_folds(study.labels, 3, 1, None)
    baseline = np.array([study.labels[fold_numbers != number].mean() for number in range(3)])[fold_numbers]
    metrics = assessment.judged.metrics
    assert metrics.baseline_rmse == pytest.approx(root_mean_squared_error(study.labels, baseline), rel=1e-12)
    assert metrics.r2.value == pytest.approx(r2_score(study.labels[assessment.judged_rows], assessment.judged_scores))
    assert [fold.metrics.rows for fold in assessment.folds] == [100] * 3 and "Fold 3" in str(
        evaluation.build_blocks(study)
    )


def test_a_small_table_is_judged_on_its_training_rows(make_study):
    text = get_text(make_study(make_frame(40)))
    assert "on the training rows" in text and "beats" not in text


def test_overfitting_is_reported(make_study):
    frame = make_frame(600)
    frame["y"] = np.random.default_rng(1).normal(size=600)
    study = make_study(
        frame, model={"method": "cart", "complexity": 0, "min_cases": 2}, screening={"overrules": [("x", True)]}
    )
    assert "not clearly better than guessing" in get_text(study) and "A smaller tree" in get_text(study)


def test_a_shift_in_level_is_not_called_overfitting(make_study):
    frame = make_frame()
    frame["y"] += 15 * (frame["month"] >= 7)
    text = get_text(make_study(frame, partition=Partition(scheme="column", column="month")))
    assert "Their level differs" in text and "A smaller tree" not in text


def test_extreme_values_are_reported(make_study):
    frame = make_frame()
    frame.loc[::200, "y"] = 5000
    assert "R² and RMSE mostly describe them" in get_text(make_study(frame))


def test_a_signed_target_has_no_share_of_its_total(make_study):
    study = make_study(make_frame().eval("y = y - 50"), evaluation={"goal": "capture"})
    text = get_text(study)
    assert "have a mean y of" in text and "has no meaning" in text and "cannot be judged" in text
    assert evaluation.compute_gains(study)[["lift", "captured"]].isna().all(axis=None)


def test_a_holdout_with_a_constant_target(make_study):
    frame = make_frame()
    frame.loc[frame["month"] >= 7, "y"] = 0
    study = make_study(frame, partition=Partition(scheme="column", column="month"))
    assert "cannot be measured" in get_text(study) and evaluation.compute_gains(study) is None


@pytest.mark.parametrize("goal", ["capture", "r2", "mae", "rmse"])
def test_goal_is_met_missed_or_within_the_margin(make_study, goal):
    study = make_study(make_frame())
    value = assess(study).judged.estimate_goal_metric(EvaluationSettings(goal=goal)).value
    name, levels = "goal_level", [0.1, value - 1e-4, value + 1e-4, 1]
    if goal in ("mae", "rmse"):
        name, levels = "goal_error", [100, value + 1e-4, value - 1e-4, 0.1]
    for level, expected in zip(levels, ["is met:", "is met, but", "is missed, but", "is missed:"], strict=True):
        changed = study.under(study.analysis.but(evaluation={"goal": goal, name: level}))
        assert expected in evaluation.build_conclusions(changed)[1].text


def test_settings_for_classes_are_harmless(make_study):
    settings = {"cutoff": 0.3, "contact_cost": 1, "save_value": 9}
    study = make_study(
        make_frame(), evaluation=settings, naming={"labels": [{"field": "y", "label": "<b>消费", "unit": "元"}]}
    )
    assert profit.describe_profit(study) is None and "cut-off" not in get_text(study)
    with speaking("zh_CN"):
        blocks = evaluation.build_blocks(study)
    assert "<b>消费总量" in blocks[0].text and "元" in blocks[0].text
    assert "<b>" not in str([block.figure for block in blocks if block.kind == "chart"])


def test_customers_on_both_sides_with_a_stable_target_are_reported(make_study):
    frame = make_frame(150).loc[np.repeat(range(150), 10)].reset_index(names="customer_id")
    frame["month"], frame["customer_id"] = frame.index % 10, "C" + frame["customer_id"].astype(str)
    study = make_study(frame, partition=Partition(scheme="column", column="month"))
    assert "150 customers are on both sides" in validity.build_customer_warning(study).text


def test_deciles_share_tied_predictions_whatever_the_row_order():
    random = np.random.default_rng(0)
    predicted = np.repeat([9.0, 5.0, 1.0], [150, 700, 150])
    actual = predicted * random.exponential(size=1000)
    tables = [
        compute_deciles(RegressionPerformance.from_predictions(actual[order], predicted[order], 5.0).ranking)
        for order in (np.argsort(actual), np.argsort(-actual))
    ]
    pd.testing.assert_frame_equal(*tables)
    top, middle = actual[:150].mean(), actual[150:850].mean()
    assert tables[0]["rate"][:8].tolist() == pytest.approx([top, (top + middle) / 2, *[middle] * 6])
    assert (tables[0]["total"].sum(), tables[0]["captured"][10]) == pytest.approx((actual.sum(), 1))


@pytest.mark.parametrize("decimals", [0, 9])
def test_the_interval_of_the_top_share_matches_its_sampling_error(decimals):
    random, estimates = np.random.default_rng(0), []
    for _ in range(300):
        predicted = (1 + 3 * random.random(800)).round(decimals)
        performance = RegressionPerformance.from_predictions(predicted * random.gamma(4, 0.25, 800), predicted, 2.5)
        estimates.append((performance.estimate_capture(0.2), performance.estimate_top_excess(0.2)))
    for values, lows, highs in np.array(estimates).transpose(1, 2, 0):
        assert np.mean(highs - lows) / (2 * 1.96) == pytest.approx(values.std(), rel=0.15)


def test_charts_hold_groups_of_rows_only(make_study):
    random = np.random.default_rng(0)
    predicted = random.lognormal(size=100_000)
    actual = predicted + random.standard_t(2, size=100_000)
    performance = RegressionPerformance.from_predictions(actual, predicted, 1.6)
    groups, histogram = performance.prediction_groups, performance.residual_histogram
    top = np.argsort(-predicted)[:5000]
    assert groups["rows"].tolist() == [5000] * 20
    expected = predicted[top].mean(), actual[top].mean(), *np.quantile((actual - predicted)[top], [0.1, 0.9])
    assert groups.iloc[0, 1:].tolist() == pytest.approx(expected)
    assert (
        histogram.shares.sum() + histogram.outside_count / 100_000 == pytest.approx(1)
        and histogram.outside_count <= 2000
    )
    terms = make_study(make_frame(60)).terms
    for plot in (
        charts.plot_predicted_against_actual,
        charts.plot_residuals,
        charts.plot_residual_histogram,
        charts.plot_gains,
    ):
        assert len(plot(performance, terms).model_dump_json()) < 10_000
