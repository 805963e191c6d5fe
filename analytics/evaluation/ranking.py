"""The ranking of rows by score, against the target. Rows with equal scores form one group."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Codes, Floats, Indices, Mask
from ..models.prediction import TIE_TOLERANCE
from ..stats.clustering import compute_design_effect


@dataclass(frozen=True, eq=False)
class RankedTotals:
    """Cumulative sums by descending score. Step 0 flags no row, and step `i` the rows of the top `i` scores."""

    scores: Floats  # highest first
    flagged: Indices  # per step
    totals: np.ndarray  # per step: the sum of the target over the flagged rows

    @classmethod
    def from_counts(cls, scores: Floats, rows: np.ndarray, totals: np.ndarray) -> Self:
        """Rank groups of rows, each with its score, its row count and its sum of the target. Scores may repeat."""
        distinct, indices = np.unique(-scores, return_inverse=True)
        flagged, sums = (np.append(0, np.bincount(indices, values).cumsum()) for values in (rows, totals))
        return cls(-distinct, flagged.astype(np.int64), sums.astype(totals.dtype))

    @property
    def rows(self) -> int:
        return int(self.flagged[-1])

    @property
    def mean(self) -> float:
        return float(self.totals[-1]) / self.rows

    def sum_top_rows(self, top_rows: ArrayLike) -> Floats:
        """Return the sum of the target over the first `top_rows` rows, interpolated within a tied group."""
        return np.interp(np.asarray(top_rows), self.flagged, self.totals)

    def compute_top_mean(self, depth: float) -> float:
        """Return the mean of the target within the top share `depth` of the rows."""
        return float(self.sum_top_rows(depth * self.rows)) / (depth * self.rows)

    def compute_capture(self, depth: float) -> float:
        """Return the share of the target's total within the top share `depth` of the rows."""
        return float(self.sum_top_rows(depth * self.rows)) / (float(self.totals[-1]) or nan)


@dataclass(frozen=True, eq=False)
class Ranking(RankedTotals):
    """A ranking whose target is 1 for the class of interest and 0 for the rest."""

    design_effect: float = 1.0  # the factor by which customers' repeated rows inflate the AUC's variance

    @classmethod
    def from_scores(cls, scores: Floats, is_positive: Mask, groups: Codes | None = None) -> Ranking:
        """Rank rows by `scores`. `groups` gives each row's customer, if customers repeat."""
        distinct, counts = np.unique(scores, return_counts=True)
        hits = np.bincount(np.searchsorted(distinct, np.sort(scores[is_positive])), minlength=len(distinct))
        ranking = cls(distinct[::-1], np.append(0, counts[::-1].cumsum()), np.append(0, hits[::-1].cumsum()))
        if groups is None or not ranking.has_both_classes:
            return ranking
        residuals = ranking._compute_auc_residuals(len(distinct) - 1 - np.searchsorted(distinct, scores), is_positive)
        if not residuals.any():  # a perfect or constant score: only the number of customers is informative
            residuals = is_positive - is_positive.mean()
        return replace(ranking, design_effect=compute_design_effect(residuals, groups))

    def _compute_auc_residuals(self, score_indices: Indices, is_positive: Mask) -> Floats:
        """Return each row's influence on the AUC (Obuchowski, 1997). `score_indices` index `scores`."""
        false_above, true_above = (
            (rates[1:] + rates[:-1]) / 2 for rates in (self.false_positive_rates, self.true_positive_rates)
        )
        of_positives, of_negatives = (1 - false_above - self.auc).round(12), (true_above - self.auc).round(12)
        return np.where(
            is_positive, of_positives[score_indices] / self.positives, of_negatives[score_indices] / self.negatives
        )

    @property
    def true_positives(self) -> Indices:
        """Per step: the flagged rows that are in the class of interest."""
        return self.totals

    @property
    def positives(self) -> int:
        return int(self.true_positives[-1])

    @property
    def negatives(self) -> int:
        return self.rows - self.positives

    @property
    def has_both_classes(self) -> bool:
        """Whether there are positives and negatives. Otherwise the ranking metrics are NaN."""
        return self.positives > 0 and self.negatives > 0

    @cached_property
    def true_positive_rates(self) -> Floats:
        return self.true_positives / (self.positives or nan)

    @cached_property
    def false_positive_rates(self) -> Floats:
        return (self.flagged - self.true_positives) / (self.negatives or nan)

    @cached_property
    def auc(self) -> float:
        return float(np.trapezoid(self.true_positive_rates, self.false_positive_rates))

    @cached_property
    def auc_variance(self) -> float:
        """DeLong's variance, times `design_effect`."""
        variance = 0.0
        for rates, other_rates, size, mean in (
            (self.true_positive_rates, self.false_positive_rates, self.positives, 1 - self.auc),
            (self.false_positive_rates, self.true_positive_rates, self.negatives, self.auc),
        ):
            placements = (
                other_rates[1:] + other_rates[:-1]
            ) / 2  # the share of the other class ranked above; ties count half
            variance += float((np.diff(rates) * (placements - mean) ** 2).sum()) / max(size - 1, 1)
        return variance * self.design_effect

    @cached_property
    def ks_step(self) -> int:
        """The step at which the true and false positive rates differ most."""
        return int(np.abs(self.true_positive_rates - self.false_positive_rates).argmax())

    def find_step(self, cutoff: float) -> int:
        """Return the step that flags every row whose score is at least `cutoff`."""
        return int(self.find_steps(np.array(cutoff)))

    def find_steps(self, cutoffs: Floats) -> Indices:
        """Return `find_step` of each of `cutoffs`."""
        return len(self.scores) - np.searchsorted(self.scores[::-1], cutoffs - TIE_TOLERANCE)

    def find_cutoff(self, step: int) -> float:
        """Return a cut-off with few digits that flags the rows of `step`."""
        upper = float(self.scores[step - 1]) if step else 1.0
        lower = float(self.scores[step]) if step < len(self.scores) else 0.0
        candidates = [0.5, *(round((upper + lower) / 2, digits) for digits in range(1, 7))]
        return next((cutoff for cutoff in candidates if self.find_step(cutoff) == step), min(upper, 1.0))
