"""Metrics of a model's predictions on rows with known classes. Rows are unweighted."""

from dataclasses import dataclass, replace
from math import hypot, log, nan, sqrt
from typing import NamedTuple

import numpy as np
lazy from scipy.special import bdtr, expit

from ..core.arrays import Codes, Floats, Indices
from ..models.cutoff import get_unflagged_labels
from ..stats.clustering import compute_design_effect
from ..stats.intervals import Z_95, compute_wilson_interval
from .ranking import Ranking
from .settings import EvaluationSettings

SIGNIFICANCE_LEVEL = 0.05  # of McNemar's test against the baseline


class Estimate(NamedTuple):
    """A value with its 95% interval. All are NaN where the rows do not define it."""

    value: float = nan
    low: float = nan
    high: float = nan


def estimate_proportion(hits: float | np.integer, rows: float | np.integer, design_effect: float = 1.0) -> Estimate:
    """Return the proportion with Wilson's interval, on counts divided by `design_effect`."""
    if not rows:
        return Estimate()
    low, high = compute_wilson_interval(hits / design_effect, rows / design_effect)
    return Estimate(float(hits / rows), float(low), float(high))


def auc(ranking: Ranking) -> Estimate:
    """Return the area under the ROC curve, with DeLong's interval on the logit scale so that it stays in [0, 1].

    Args:
        ranking: The ranked scores, such as `assess(study).judged.ranking`. With one class only, the result is NaN.
    """
    if not ranking.has_both_classes:
        return Estimate()
    area = ranking.auc
    if min(area, 1 - area) < 1e-12:  # a perfect ranking has no variance, so the interval comes from the row count
        pairs = min(ranking.positives, ranking.negatives)
        return estimate_proportion(round(area) * pairs, pairs, ranking.design_effect)
    centre, margin = log(area / (1 - area)), Z_95 * sqrt(ranking.auc_variance) / (area * (1 - area))
    return Estimate(area, float(expit(centre - margin)), float(expit(centre + margin)))


def estimate_ks(ranking: Ranking) -> Estimate:
    """Return the KS statistic, with Newcombe's interval for the difference of the two rates at its cut-off."""
    if not ranking.has_both_classes:
        return Estimate()
    if len(ranking.scores) == 1:
        return Estimate(0, 0, 0)
    true_positives, flagged = ranking.true_positives[ranking.ks_step], ranking.flagged[ranking.ks_step]
    sides = (true_positives, ranking.positives), (flagged - true_positives, ranking.negatives)
    lower, upper = sorted(estimate_proportion(hits, rows, ranking.design_effect) for hits, rows in sides)
    gap = upper.value - lower.value
    return Estimate(
        gap,
        max(0, gap - hypot(upper.value - upper.low, lower.high - lower.value)),
        gap + hypot(upper.high - upper.value, lower.value - lower.low),
    )


@dataclass(frozen=True, eq=False)
class ConfusionMatrix:
    counts: Indices  # [actual, predicted]
    positive: int
    majority: int  # the baseline's prediction: the most frequent class in training
    design_effect: float = 1.0  # the factor by which customers' repeated rows inflate variances

    @classmethod
    def from_labels(
        cls,
        actual: np.ndarray,
        predicted: np.ndarray,
        training_totals: Indices,
        positive: int,
        rows: Indices | None = None,
    ) -> ConfusionMatrix:
        size = len(training_totals)
        counts = np.bincount(actual.astype(np.int64) * size + predicted, rows, size * size)
        return cls(counts.astype(np.int64).reshape(size, size), positive, int(training_totals.argmax()))

    @property
    def accuracy(self) -> Estimate:
        return estimate_proportion(self.counts.trace(), self.counts.sum(), self.design_effect)

    @property
    def baseline(self) -> float:
        return float(self.counts[self.majority].sum() / self.counts.sum())

    @property
    def beats_baseline(self) -> bool:
        """Whether the accuracy is significantly above `baseline`, by McNemar's exact test."""
        both_right = self.counts[self.majority, self.majority]
        won, lost = self.counts.trace() - both_right, self.counts[self.majority].sum() - both_right
        won, lost = round(won / self.design_effect), round(lost / self.design_effect)
        return bool(won > lost and 2 * bdtr(lost, won + lost, 0.5) < SIGNIFICANCE_LEVEL)

    def estimate_precision(self, label: int) -> Estimate:
        return estimate_proportion(self.counts[label, label], self.counts[:, label].sum(), self.design_effect)

    def estimate_recall(self, label: int) -> Estimate:
        return estimate_proportion(self.counts[label, label], self.counts[label].sum(), self.design_effect)


@dataclass(frozen=True, eq=False)
class Performance:
    """Sufficient statistics for any cut-off, profit or goal, so that none needs new predictions."""

    own: ConfusionMatrix  # without a cut-off
    ranking: Ranking  # the class of interest against the rest
    # Per row, highest score first: its index in the flattened confusion matrix while it is below the cut-off.
    unflagged_cells: Indices
    cell_rows: Indices | None = None  # the row count of each of `unflagged_cells`, if those stand for groups of rows

    @classmethod
    def from_predictions(
        cls,
        actual: Codes,
        predicted: Codes,
        probabilities: Floats,
        training_totals: Indices,
        positive: int,
        groups: Codes | None = None,
    ) -> Performance:
        """`predicted` is without a cut-off, `probabilities` is [rows, classes], and `training_totals` is per class."""
        scores = probabilities[:, positive]
        cells = actual * len(training_totals) + get_unflagged_labels(predicted, probabilities, positive)
        indicators = actual == predicted, actual == positive
        design_effect = max(compute_design_effect(values - values.mean(), groups) for values in indicators)
        return cls(
            replace(
                ConfusionMatrix.from_labels(actual, predicted, training_totals, positive), design_effect=design_effect
            ),
            Ranking.from_scores(scores, actual == positive, groups),
            cells[np.argsort(-scores)],
        )

    @classmethod
    def from_counts(
        cls,
        actual: Indices,
        predicted: Indices,
        unflagged: Indices,
        scores: Floats,
        rows: np.ndarray,
        training_totals: Indices,
        positive: int,
    ) -> Performance:
        """As `from_predictions`, for groups of independent `rows`. `unflagged` is the class below a cut-off."""
        size, order, rows = len(training_totals), np.argsort(-scores), rows.astype(np.int64)
        return cls(
            ConfusionMatrix.from_labels(actual, predicted, training_totals, positive, rows),
            Ranking.from_counts(scores, rows, rows * (actual == positive)),
            (actual * size + unflagged)[order],
            rows[order],
        )

    @property
    def is_rankable(self) -> bool:
        """Whether the target varies among the rows, so that a ranking can be measured."""
        return self.ranking.has_both_classes

    @property
    def has_shares(self) -> bool:
        """Whether a share of the target's total is meaningful."""
        return self.ranking.positives > 0

    def compute_confusion(self, cutoff: float | None) -> ConfusionMatrix:
        """Return the confusion matrix of the model deployed with `cutoff`."""
        if cutoff is None:
            return self.own
        original, start, rows = self.own, self.ranking.flagged[self.ranking.find_step(cutoff)], self.cell_rows
        if rows is not None:
            start = np.searchsorted(rows.cumsum(), start, "right")
            rows = rows[start:]
        cells = np.bincount(self.unflagged_cells[start:], rows, original.counts.size)
        counts = cells.astype(np.int64).reshape(original.counts.shape)
        counts[:, original.positive] = original.counts.sum(axis=1) - counts.sum(axis=1)
        return replace(original, counts=counts)

    @property
    def equivalent_cutoff(self) -> float:
        """The cut-off that flags about as many rows as the model's own predictions do."""
        flagged = self.own.counts[:, self.own.positive].sum()
        return self.ranking.find_cutoff(int(np.abs(self.ranking.flagged - flagged).argmin()))

    def estimate_capture(self, depth: float) -> Estimate:
        """Return the share of the positives within the top share `depth` of the rows."""
        ranking = self.ranking
        true_positives = float(ranking.sum_top_rows(depth * ranking.rows))
        return estimate_proportion(true_positives, ranking.positives, ranking.design_effect)

    def estimate_goal_metric(self, settings: EvaluationSettings) -> Estimate:
        """Return the metric that `settings.goal` names, or NaN if it names none for classes."""
        confusion, ranking = self.compute_confusion(settings.cutoff), self.ranking
        match settings.goal:
            case "capture":
                return self.estimate_capture(settings.goal_depth)
            case "precision":
                return confusion.estimate_precision(confusion.positive)
            case "recall":
                return confusion.estimate_recall(confusion.positive)
            case "accuracy":
                return confusion.accuracy
            case "auc":
                return auc(ranking)
        return Estimate()
