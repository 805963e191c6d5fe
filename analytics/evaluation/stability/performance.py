"""A model's performance in each period. Training rows have columns of their own, and are never tested."""

from dataclasses import dataclass
from math import nan, sqrt
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Codes, Floats, Indices
from ...stats.intervals import compute_rate
from ..assessment import Assessment
from ..metrics import auc, estimate_ks
from ..ranking import Ranking
from .outcomes import Comparison, Outcomes
from .periods import DesignEffects, Periods
from .windows import MIN_TESTED_ROWS, SIGNIFICANCE_LEVEL, Change, Windows

MIN_CLASS_ROWS = 5  # of each class, for a period to have an AUC and a KS
MIN_AUC_LOSS = 0.05
MIN_ERROR_RATIO = 1.2
_CLASS_COLUMNS = ("auc", "auc_low", "auc_high", "ks", "positives")
_NUMBER_COLUMNS = ("mae", "rmse", "r2")


@dataclass(frozen=True, eq=False)
class PerformanceTrend:
    table: pd.DataFrame
    change: Change | None


def _measure_ranking(scores: Floats, is_positive: np.ndarray, customers: Codes | None) -> tuple[float, ...]:
    positives = int(is_positive.sum())
    if min(positives, len(scores) - positives) < MIN_CLASS_ROWS:
        return nan, nan, nan, nan, positives
    ranking = Ranking.from_scores(scores, is_positive, customers)
    return *auc(ranking), estimate_ks(ranking).value, positives


def _measure_errors(predictions: Floats, values: Floats) -> tuple[float, ...]:
    if len(values) < MIN_CLASS_ROWS:
        return nan, nan, nan
    errors = values - predictions
    squared_error = float(np.mean(errors**2))
    return float(np.abs(errors).mean()), sqrt(squared_error), 1 - squared_error / (float(values.var()) or nan)


def _tabulate_periods(
    scores: Floats, rows: Indices, outcomes: Outcomes, periods: Periods, customers: Codes | None
) -> pd.DataFrame:
    """Return the metrics of `rows`, whose scores are `scores`, by period."""
    codes = periods.codes[rows].astype(np.uint8)  # which sorts in linear time
    ends = np.bincount(codes, minlength=len(periods) + 1).cumsum()[:-1]
    records = []
    for part in np.split(np.argsort(codes, kind="stable"), ends)[:-1]:
        if outcomes.numbers is None:
            part_customers = None if customers is None else customers[rows[part]]
            metrics = _measure_ranking(scores[part], outcomes.levels[rows[part]].view(np.bool_), part_customers)
        else:
            metrics = _measure_errors(scores[part], outcomes.numbers[rows[part]])
        records.append((len(part), float(compute_rate(scores[part].sum(), len(part))), *metrics))
    names = _CLASS_COLUMNS if outcomes.numbers is None else _NUMBER_COLUMNS
    return pd.DataFrame(records, periods.index, ["rows", "mean_score", *names])


def _find_auc_loss(table: pd.DataFrame, overall: Ranking, periods: Periods) -> Change | None:
    """Compare the mean AUC of each window with that of the other periods, weighting periods by their precision."""
    if not overall.has_both_classes:
        return None
    positives, is_measured = table["positives"].to_numpy(), table["auc"].notna().to_numpy()
    row_counts = table["rows"].to_numpy()
    # A period's own variance is near 0 whenever its few events happen to rank well, so that of all rows is scaled.
    weights = positives * (row_counts - positives) / np.maximum(row_counts, 1) * is_measured
    unit_variance = max(overall.auc_variance * overall.positives * overall.negatives / overall.rows, 1e-4)
    windows = Windows.list_all(len(periods))
    sides = np.array(windows.sum_periods(np.column_stack([weights, weights * table["auc"].fillna(0)])))
    side_weights = sides[..., 0]
    after, before = compute_rate(sides[..., 1], side_weights)
    statistics = (after - before) ** 2 * compute_rate(side_weights.prod(axis=0), side_weights.sum(axis=0))
    is_material = (before - after >= MIN_AUC_LOSS) & (side_weights.min(axis=0) >= MIN_TESTED_ROWS)
    is_material &= is_measured[windows.starts]
    index = windows.select_window(statistics / unit_variance, is_material, DesignEffects(), SIGNIFICANCE_LEVEL)
    if index is None:
        return None
    labels = periods.labels[windows.get_slice(index)]
    return Change("performance", None, labels, float(before[index]), float(after[index]))


def _find_error_rise(errors: Floats, rows: Indices, row_count: int, periods: Periods) -> Change | None:
    outcomes = Outcomes.from_errors(errors)
    sums = outcomes.sum_cells(periods.codes[rows], len(periods) + 1)[:-1]
    levels = np.zeros(row_count, np.uint8)
    levels[rows] = outcomes.levels
    comparison = Comparison(sums, Windows.list_all(len(periods)))
    is_material = comparison.find_material(1) & (comparison.after >= MIN_ERROR_RATIO * comparison.before)
    is_material &= sums[comparison.windows.starts, 0] > 0
    effects = periods.estimate_design_effects(levels)
    return comparison.find_change(is_material, effects, SIGNIFICANCE_LEVEL, periods, "performance")


def measure_performance(
    assessment: Assessment[Any], training_rows: Indices, outcomes: Outcomes, periods: Periods
) -> PerformanceTrend:
    """Return the metrics by period: on the unseen rows of `assessment`, and with the prefix training_ on the others."""
    rows, judged_scores = assessment.judged_rows, assessment.judged_scores
    if assessment.basis == "training":
        rows, judged_scores = rows[:0], judged_scores[:0]
    judged = _tabulate_periods(judged_scores, rows, outcomes, periods, periods.customers)
    training = _tabulate_periods(assessment.training_scores, training_rows, outcomes, periods, None)
    if not len(rows):
        change = None
    elif outcomes.numbers is None:
        change = _find_auc_loss(judged, assessment.judged.ranking, periods)
    else:
        errors = np.abs(outcomes.numbers[rows] - judged_scores)
        change = _find_error_rise(errors, rows, len(outcomes.levels), periods)
    training = training.drop(columns=["mean_score", "auc_low", "auc_high", "positives"], errors="ignore")
    judged = judged.drop(columns="positives", errors="ignore").rename(columns={"rows": "unseen_rows"})
    return PerformanceTrend(judged.join(training.add_prefix("training_")), change)
