from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from scipy.stats import ks_2samp
from sklearn import metrics as reference
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from analytics.evaluation import curves
from analytics.evaluation.metrics import ConfusionMatrix, Performance, auc, estimate_ks
from analytics.evaluation.ranking import Ranking


def generate_scores(rows=400, digits=1, seed=0):
    random = np.random.default_rng(seed)
    scores = random.random(rows).round(digits)
    return scores, random.random(rows) < 0.1 + 0.6 * scores


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=40))
def test_ranking_matches_scikit_learn_and_scipy(pairs):
    scores, actual = map(np.array, zip(*pairs, (3, True), (2, False), strict=True))
    ranking = Ranking.from_scores(scores / 6, actual)
    false_rates, true_rates, _ = reference.roc_curve(actual, scores, drop_intermediate=False)
    assert ranking.true_positive_rates == pytest.approx(true_rates) and ranking.false_positive_rates == pytest.approx(
        false_rates
    )
    assert auc(ranking).value == pytest.approx(reference.roc_auc_score(actual, scores))
    with np.errstate(all="ignore"):
        assert estimate_ks(ranking).value == pytest.approx(
            ks_2samp(scores[actual], scores[~actual], method="asymp").statistic
        )
    for estimate in (auc(ranking), estimate_ks(ranking)):
        assert 0 <= estimate.low <= estimate.value + 1e-12 and estimate.value - 1e-12 <= estimate.high <= 1 + 1e-12


def test_auc_interval_is_delongs():
    scores, actual = generate_scores()
    wins = (np.sign(scores[actual][:, None] - scores[~actual]) + 1) / 2
    variance = wins.mean(axis=1).var(ddof=1) / actual.sum() + wins.mean(axis=0).var(ddof=1) / (~actual).sum()
    estimate = auc(Ranking.from_scores(scores, actual))
    margin = 1.959964 * np.sqrt(variance) / (wins.mean() * (1 - wins.mean()))
    assert logit([estimate.low, estimate.high]) == pytest.approx(logit(wins.mean()) + np.array([-margin, margin]))


def test_perfect_ranking_of_few_rows_has_a_wide_interval():
    assert auc(Ranking.from_scores(np.array([0.9, 0.8, 0.2, 0.1]), np.array([True, True, False, False]))).low < 0.5


def test_ks_interval_is_newcombes():
    ranking = Ranking.from_scores(*generate_scores())
    caught, flagged = ranking.true_positives[ranking.ks_step], ranking.flagged[ranking.ks_step]
    expected = confint_proportions_2indep(
        caught, ranking.positives, flagged - caught, ranking.negatives, method="newcomb"
    )
    assert estimate_ks(ranking)[1:] == pytest.approx(expected)


def test_one_class_gives_no_measure():
    ranking = Ranking.from_scores(np.array([0.1, 0.2]), np.zeros(2, bool))
    assert np.isnan([*auc(ranking), *estimate_ks(ranking), ranking.auc, ranking.compute_capture(0.2)]).all()


@pytest.mark.parametrize(("classes", "positive"), [(2, 0), (2, 1), (4, 2)])
def test_confusion_matches_scikit_learn(classes, positive):
    random = np.random.default_rng(1)
    probabilities = random.dirichlet(np.ones(classes), 500).round(1)
    predicted = probabilities.argmax(axis=1)
    actual = np.where(random.random(500) < 0.5, predicted, random.integers(classes, size=500))
    performance = Performance.from_predictions(actual, predicted, probabilities, np.bincount(actual), positive)
    own = performance.compute_confusion(None)
    assert (own.counts == reference.confusion_matrix(actual, predicted)).all()
    assert own.accuracy.value == reference.accuracy_score(actual, predicted)
    assert own.accuracy[1:] == pytest.approx(proportion_confint((actual == predicted).sum(), 500, method="wilson"))
    assert own.baseline == np.bincount(actual).max() / 500
    precisions, recalls, *_ = reference.precision_recall_fscore_support(actual, predicted, average=None)
    assert [own.estimate_precision(label).value for label in range(classes)] == pytest.approx(precisions)
    assert [own.estimate_recall(label).value for label in range(classes)] == pytest.approx(recalls)
    for cutoff in (0, 0.3, 0.35, 0.8):
        moved, flagged, truth = (
            performance.compute_confusion(cutoff),
            probabilities[:, positive] >= cutoff,
            actual == positive,
        )
        assert moved.estimate_precision(moved.positive).value == pytest.approx(
            reference.precision_score(truth, flagged)
        )
        assert moved.estimate_recall(moved.positive).value == pytest.approx(reference.recall_score(truth, flagged))
        others = np.where(np.arange(classes) == positive, -1, probabilities).argmax(axis=1)
        assert (moved.counts == reference.confusion_matrix(actual, np.where(flagged, positive, others))).all()
        assert moved.baseline == own.baseline


@pytest.mark.parametrize("won", range(5, 25, 2))
def test_beating_the_baseline_is_mcnemars_test(won):
    confusion = ConfusionMatrix(np.array([[80, 6], [30, won]]), positive=1, majority=0)
    assert confusion.beats_baseline == (won > 6 and mcnemar([[80, won], [6, 30]]).pvalue < 0.05)


def test_depth_within_a_tie_gives_the_mean_over_permutations():
    tied = [True, True, False, False, False]
    ranking = Ranking.from_scores(np.array([0.9, *[0.5] * 5, 0.1]), np.array([True, *tied, False]))
    means = np.mean([np.cumsum([True, *order, False]) for order in permutations(tied)], axis=0)
    assert ranking.sum_top_rows(np.arange(1, 8)) == pytest.approx(means)


def test_deciles_without_ties_are_those_of_sorted_rows():
    scores, actual = generate_scores(1000, digits=12)
    order = np.argsort(-scores)
    table, tenths = curves.compute_deciles(Ranking.from_scores(scores, actual)), actual[order].reshape(10, 100)
    assert table["positives"].tolist() == tenths.sum(axis=1).tolist()
    assert table["score"].to_numpy() == pytest.approx(scores[order].reshape(10, 100).mean(axis=1))
    assert table["lift"].to_numpy() == pytest.approx(tenths.mean(axis=1) / actual.mean())
    assert table["ks"].to_numpy() == pytest.approx(
        tenths.sum(1).cumsum() / actual.sum() - (~tenths).sum(1).cumsum() / (~actual).sum()
    )


def test_tied_deciles_add_up_and_ignore_row_order():
    scores, actual = generate_scores(997, digits=0)
    table = curves.compute_deciles(Ranking.from_scores(scores, actual))
    assert table.equals(curves.compute_deciles(Ranking.from_scores(scores[::-1], actual[::-1])))
    assert (table["rows"].sum(), table["positives"].sum()) == (997, actual.sum())
    assert table["rate"][1] == pytest.approx(actual[scores == 1].mean())


def test_calibration_groups_equal_scores():
    scores, actual = generate_scores(digits=0)
    table = curves.compute_calibration(Ranking.from_scores(scores, actual))
    assert table.to_numpy().tolist() == [[(scores == s).sum(), s, actual[scores == s].sum()] for s in (1, 0)]


def test_curves_are_bounded_and_accurate():
    ranking = Ranking.from_scores(*generate_scores(50_000, digits=12))
    steps = curves.select_plot_steps(ranking, 123)
    assert len(steps) <= curves.MAX_STEPS and 123 in steps
    assert np.trapezoid(ranking.true_positive_rates[steps], ranking.false_positive_rates[steps]) == pytest.approx(
        ranking.auc, abs=1e-3
    )
    assert len(curves.compute_calibration(ranking)) == 10 and len(curves.compute_cutoff_curve(ranking)) == 101
