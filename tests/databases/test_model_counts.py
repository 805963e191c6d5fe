"""A model's evidence and evaluation on all rows, against pandas and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest, ks_2samp
from sklearn import metrics

from analytics import load_model
from analytics.all_rows import overlaps, score_counts
from analytics.all_rows.cells import Cells
from analytics.all_rows.stored import create_count
from analytics.errors import DataError
from analytics.evaluation.curves import compute_calibration
from analytics.evaluation.metrics import Performance, auc, estimate_ks
from analytics.evaluation.profit import Payoff, plan_profit
from analytics.evaluation.regression_performance import RegressionPerformance
from analytics.models.conditions import PathConditions
from analytics.study.study import Study
from tests.databases.sampled_tables import (
    TABLE,
    create_table,
    match_conditions,
    match_holdout,
    open_sample,
    select_target,
)

FRAME = create_table()
MODELS = {
    "spreading tree": ("churn", {"prune_confidence": 0.1}),
    "deep tree": ("tier", {"prune_confidence": 0, "global_pruning": False}),
    "cart": ("churn", {"method": "cart", "complexity": 0.002}),
    "rule set": ("churn", {"rules": True, "prune_confidence": 0.1}),
    "boosted trees": ("churn", {"trials": 3}),
    "three classes": ("tier", {"rules": True, "trials": 2, "max_depth": 3}),
    "scorecard": ("churn", {"method": "scorecard", "max_terms": 8}),
    "regression tree": ("spend", {"method": "cart", "max_depth": 4}),
    "numeric scorecard": ("spend", {"method": "scorecard", "max_terms": 8}),
}
TOTALS = [{"column": "balance", "statistic": name} for name in ("sum", "event_sum", "expected_sum")]
TOTALS.append({"column": "fee %", "statistic": "mean"})


@pytest.fixture(scope="module")
def get_sample(tmp_path_factory):
    studies = {}

    def get_sample(database):
        if database.url not in studies:
            studies[database.url] = open_sample(database, FRAME, tmp_path_factory.mktemp("sample") / "rows.parquet")
        return studies[database.url]

    return get_sample


@pytest.fixture
def sample(get_sample, get_database):
    return get_sample(get_database("DuckDB"))


def select_model(study, name, **settings):
    target, model = MODELS[name]
    return select_target(study, target, model=model, missing_tests=False, **settings)


def count_model(study):
    return study.count_all_rows(study.model_count_request)


def get_outcomes(study):
    values = FRAME[study.target]
    return (values if study.is_regression else values == study.model.classes[study.positive]).to_numpy(float)


def get_scores(study):
    return study.model.score(FRAME)["prediction" if study.is_regression else "probability"].to_numpy().round(11)


def check_rules(study, is_holdout, order="importance"):
    table, outcomes = study.evidence.list_rules(order), get_outcomes(study)
    masks = np.array([match_conditions(FRAME, study.fields, study.model.rule(n).conditions) for n in table.index])
    for prefix, part in (("", ~is_holdout), ("holdout_", is_holdout)):
        covered = np.logical_or.accumulate(masks & part)
        assert_array_equal(table[f"{prefix}rows"], (masks & part).sum(axis=1))
        assert_allclose(table[f"{prefix}hits"], (masks & part) @ outcomes)
        assert_array_equal(table[f"{prefix}running"], covered.sum(axis=1))
        assert_allclose(table[f"{prefix}running_caught"], covered @ outcomes / outcomes[part].sum())
    assert study.evidence.holdout.unmatched.sum() == (is_holdout & ~masks.any(axis=0)).sum()
    balance, fee = FRAME["balance"].to_numpy(), FRAME["fee %"]
    if study.active_totals:
        expected = [masks @ balance, masks @ (balance * outcomes), masks @ (balance * get_scores(study))]
        expected = [*expected[: 1 if study.is_regression else 3], [fee[mask].mean() for mask in masks]]
        assert_allclose(study.rule_totals.values[table.index - 1].T, expected)


def check_nodes(study, is_holdout):
    paths, view, outcomes = PathConditions(study.tree, study.fields), study.tree_view, get_outcomes(study)
    masks = np.array([match_conditions(FRAME, study.fields, paths.get_conditions(n)) for n in range(len(view.parents))])
    for statistics, part in ((view.training, ~is_holdout), (view.holdout, is_holdout)):
        rows = (masks & part).sum(axis=1)
        assert_array_equal(statistics.counts.sum(axis=1), rows)
        assert_allclose(np.nan_to_num(statistics.compute_values(study.positive)) * rows, (masks & part) @ outcomes)
    assert_allclose(study.node_totals.values[:, 0], masks @ FRAME["balance"].to_numpy())


def check_classes(study, performance, part):
    outcomes, scores, ranking = get_outcomes(study)[part], get_scores(study)[part], performance.ranking
    for cutoff in (None, 0.3):
        predicted = replace(study.model, cutoff=cutoff).score(FRAME)["prediction"][part]
        expected = metrics.confusion_matrix(FRAME[study.target][part], predicted, labels=study.model.classes)
        assert_array_equal(performance.compute_confusion(cutoff).counts, expected)
    assert ranking.auc == pytest.approx(metrics.roc_auc_score(outcomes, scores), abs=1e-9)
    ks = ks_2samp(scores[outcomes == 1], scores[outcomes == 0], method="asymp").statistic
    assert estimate_ks(ranking).value == pytest.approx(ks)
    false_rates, true_rates, _ = metrics.roc_curve(outcomes, scores, drop_intermediate=False)
    depths = false_rates * (1 - outcomes.mean()) + true_rates * outcomes.mean()
    assert ranking.compute_capture(0.2) == pytest.approx(np.interp(0.2, depths, true_rates))
    calibration = compute_calibration(ranking)
    groups = np.split(np.argsort(-scores), calibration["rows"].cumsum()[:-1].astype(int))
    assert_allclose(calibration[["score", "positives"]], [(scores[g].mean(), outcomes[g].sum()) for g in groups])


def check_values(study, performance, part, is_holdout):
    actual, predicted, measured = get_outcomes(study)[part], get_scores(study)[part], performance.metrics
    baseline = np.full(len(actual), FRAME["spend"][~is_holdout].mean())
    assert measured.rows == len(actual)
    assert measured.r2.value == pytest.approx(metrics.r2_score(actual, predicted))
    assert measured.mae.value == pytest.approx(metrics.mean_absolute_error(actual, predicted))
    assert measured.rmse.value == pytest.approx(metrics.root_mean_squared_error(actual, predicted))
    assert measured.baseline_mae == pytest.approx(metrics.mean_absolute_error(actual, baseline))
    assert measured.baseline_r2 == pytest.approx(metrics.r2_score(actual, baseline), abs=1e-9)
    assert performance.mean_residual.value == pytest.approx((actual - predicted).mean())
    is_top = predicted >= np.median(predicted)
    assert performance.ranking.compute_top_mean(is_top.mean()) == pytest.approx(actual[is_top].mean())


@pytest.mark.parametrize("name", MODELS)
def test_evidence_and_metrics_equal_those_of_the_same_rows(database, get_sample, name):
    study = count_model(select_model(get_sample(database), name, rules={"totals": TOTALS}))
    is_holdout, assessment = match_holdout(study, FRAME), study.assessment
    assert study.model_counts and len(study.labels) < len(FRAME) / 3 and study.evidence.row_count == len(FRAME)
    check_rules(study, is_holdout)
    if not study.model.scorecard:
        check_rules(study, is_holdout, "lowest_rate")
        check_nodes(study, is_holdout)
    for performance, part in ((assessment.judged, is_holdout), (assessment.training, ~is_holdout)):
        if study.is_regression:
            check_values(study, performance, part, is_holdout)
        else:
            check_classes(study, performance, part)
    if not study.is_regression:
        plan = plan_profit(assessment, Payoff(true_positive=90, false_positive=-30))
        flagged = get_outcomes(study)[is_holdout & (get_scores(study) >= plan.cutoff)]
        assert plan.profit == 120 * flagged.sum() - 30 * len(flagged)
    if bands := study.score_bands:
        points = study.model.score(FRAME)["points"].to_numpy()
        indices = (points[:, None] < study.model.scorecard.to_units(bands.floors)).sum(axis=1)
        assert_array_equal(bands.holdout.rows, np.bincount(indices, is_holdout))
        assert_allclose(bands.training.sums, np.bincount(indices, get_outcomes(study) * ~is_holdout))
        assert_allclose(bands.predicted * bands.training.rows, np.bincount(indices, get_scores(study) * ~is_holdout))
    if name in ("spreading tree", "deep tree"):
        assert study.evidence.holdout.unmatched.sum() > 0
    if name == "deep tree":
        assert study.model.size > 32  # its query nests CASE expressions


def test_binned_scores_stay_within_the_stated_error(database, get_sample, monkeypatch):
    monkeypatch.setattr(score_counts, "MAX_EXACT_CELLS", 10)
    monkeypatch.setattr(score_counts, "BINS_PER_QUANTILE", 2)
    study = count_model(select_model(get_sample(database), "boosted trees"))
    is_holdout, error, judged = (
        match_holdout(study, FRAME),
        study.model_counts.result.scores[1].error,
        study.assessment.judged,
    )
    outcomes, scores = get_outcomes(study)[is_holdout], get_scores(study)[is_holdout]
    assert abs(judged.ranking.auc - metrics.roc_auc_score(outcomes, scores)) <= error.auc + 1e-12
    ks = ks_2samp(scores[outcomes == 1], scores[outcomes == 0], method="asymp").statistic
    assert -1e-12 <= ks - estimate_ks(judged.ranking).value <= error.ks + 1e-12
    assert error.row_share > 0 and 0 < error.auc < 0.02  # 40 bins of equal size give about 1 / 80
    assert_array_equal(judged.compute_confusion(0.337).counts, metrics.confusion_matrix(outcomes, scores >= 0.337))


def test_binned_predictions_leave_the_errors_exact(sample, monkeypatch):
    monkeypatch.setattr(score_counts, "MAX_EXACT_SAMPLE_SCORES", 1)
    monkeypatch.setattr(score_counts, "QUANTILE_COUNT", 5)
    monkeypatch.setattr(score_counts, "BINS_PER_QUANTILE", 1)
    study = count_model(select_model(sample, "numeric scorecard"))
    is_holdout, judged = match_holdout(study, FRAME), study.assessment.judged
    assert len(judged.ranking.scores) <= 7 and study.model_counts.result.scores[1].error.row_share > 0.1
    expected = metrics.r2_score(get_outcomes(study)[is_holdout], get_scores(study)[is_holdout])
    assert judged.metrics.r2.value == pytest.approx(expected)


def test_running_totals_beyond_the_counted_overlaps_are_blank(sample, monkeypatch):
    monkeypatch.setattr(overlaps, "MAX_COMBINATION_CELLS", 10)
    monkeypatch.setattr(overlaps, "MIN_COMBINED_RULES", 3)
    study = count_model(select_model(sample, "rule set"))
    check_rules(study, match_holdout(study, FRAME))
    running = study.evidence.list_rules("lowest_rate")["running"]
    assert np.isnan(running.iloc[0]) and running.iloc[-1] == study.evidence.list_rules()["running"].iloc[-1]
    assert study.evidence.leading()["holdout_running"].notna().all()


@pytest.mark.parametrize("name", ["cart", "regression tree"])
def test_intervals_allow_for_repeated_customers(get_database, tmp_path, name):
    """Four copies of each customer's rows are no more evidence than one."""
    frame = create_table(24_000).drop_duplicates("customer_id")
    frame = frame.loc[frame.index.repeat(4)].reset_index(drop=True).assign(month=lambda frame: frame.index % 4)
    database = type(get_database("DuckDB"))(tmp_path)
    study = count_model(select_model(open_sample(database, frame, tmp_path / "rows.parquet"), name))
    rows, judged = frame[match_holdout(study, frame)], study.assessment.judged
    prediction, groups = study.model.predict(study.model.encode_inputs(rows)), rows["customer_id"].factorize()[0]
    assert study.evidence.holdout.design_effect == pytest.approx(4)
    if study.is_regression:
        expected = RegressionPerformance.from_predictions(rows["spend"].to_numpy(), prediction.labels, 0, groups)
        pairs = [(item.metrics.mae, item.estimate_capture(0.2), item.mean_residual) for item in (judged, expected)]
    else:
        labels = (rows["churn"] == "yes").to_numpy(np.int32)
        expected = Performance.from_predictions(labels, *prediction[:2], np.ones(2), 1, groups)
        pairs = [(auc(item.ranking), item.own.accuracy) for item in (judged, expected)]
        rule = study.evidence.list_rules("rows").iloc[0]
        interval = binomtest(int(rule["holdout_hits"] / 4), int(rule["holdout_rows"] / 4)).proportion_ci(
            method="wilson"
        )
        assert (rule["holdout_low"], rule["holdout_high"]) == pytest.approx(interval)
    for actual, exact in zip(*pairs, strict=True):
        assert actual.high - actual.low == pytest.approx(exact.high - exact.low, rel=0.25)  # independent rows: half


@pytest.mark.parametrize("name", ["spreading tree", "rule set", "scorecard", "regression tree"])
def test_counts_outlive_the_connection_and_a_saved_model(sample, tmp_path, name):
    study = count_model(select_model(sample, name))
    study.model.save(tmp_path / "model.json")
    analysis = type(study.analysis).model_validate_json(study.analysis.model_dump_json())
    for stored in (None, (analysis, load_model(tmp_path / "model.json"))):
        assert Study(study.source, analysis, stored=stored).evidence.row_count == len(FRAME)


def test_an_edit_returns_the_figures_to_the_sample(sample):
    study = count_model(select_model(sample, "cart"))
    for path, value in (("model.max_depth", 1), ("partition.seed", 2), ("positive", "no")):
        edited = study.under(study.analysis.with_setting(path, value))
        assert edited.model_counts is None and edited.evidence.row_count == len(edited.labels)
        assert edited.assessment.judged.ranking.rows == len(edited.holdout)
        assert edited.tree_view.counts[0].sum() == len(edited.training)
    assert study.under(study.analysis.with_setting("evaluation.cutoff", 0.2)).evidence.row_count == len(FRAME)


def test_folds_stay_on_the_sample(sample):
    study = count_model(select_model(sample, "cart", partition={"scheme": "folds", "folds": 2}))
    assert study.evidence.training.row_count == len(FRAME) and study.evaluation_counts is None
    assert study.assessment.judged.ranking.rows == len(study.labels)


def test_rows_of_a_class_that_the_sample_lacks_are_counted_apart(get_database, tmp_path):
    database = type(get_database("DuckDB"))(tmp_path)
    study = select_model(open_sample(database, FRAME, tmp_path / "rows.parquet"), "cart")
    database.load_frame(FRAME.assign(churn=FRAME["churn"].where(FRAME.index >= 7, "moved")), TABLE)
    counted = count_model(study)
    assert (counted.counted_model.unknown_class_count, counted.evidence.row_count) == (7, len(FRAME) - 7)
    database.execute(f"DELETE FROM {TABLE}")
    with pytest.raises(DataError, match="no longer has the rows"):
        count_model(study)


def test_counts_that_do_not_fit_the_model_give_a_clear_error(sample):
    study = count_model(select_model(sample, "cart"))
    damaged = study.model_counts.result.but(nodes=Cells(keys=((0, 1, 10**6),), sums=((5,),)))
    analysis = study.analysis.but(
        all_rows=[create_count("model", study.model_count_request.digest, damaged, study.model_counts.row_counts)]
    )
    with pytest.raises(DataError, match="Count on all rows again"):
        study.under(analysis).evidence  # noqa: B018
