"""Compares groups of rows on the ranks of a numeric target, which neither skew nor extreme values distort."""

from dataclasses import dataclass
from functools import cached_property
from math import nan

import numpy as np
from scipy import special

from ..core.arrays import Floats, Indices
from .binning import MAX_BINS
from .significance import compute_corrected_effect
from .summary import clip_counts
from .variables import NumericVariable


@dataclass(frozen=True, eq=False)
class ScoredTarget:
    """A numeric target without missing values, and each row's score: its rank, scaled to [0, 1].

    A frequent value takes a limited share of the scale, so that a target that is mostly zero keeps the differences
    among its other values. Up to `MAX_BINS` distinct values are equally spaced.
    """

    variable: NumericVariable
    scores: Floats
    squared_scores: Floats
    order: Indices  # the rows by ascending value
    sorted_scores: Floats

    @classmethod
    def from_variable(cls, variable: NumericVariable) -> ScoredTarget:
        order = np.argsort(variable.values)
        sorted_values = variable.values[order]
        counts = np.diff(np.flatnonzero(np.concatenate([[True], sorted_values[1:] != sorted_values[:-1], [True]])))
        weights = clip_counts(counts, MAX_BINS) if len(counts) > MAX_BINS else np.ones(len(counts))
        ranks = weights.cumsum() - weights / 2
        sorted_scores = np.repeat((ranks - ranks[0]) / (np.ptp(ranks) or 1), counts)
        scores = np.empty(len(order))
        scores[order] = sorted_scores
        return cls(variable, scores, scores**2, order, sorted_scores)

    @property
    def values(self) -> Floats:
        return self.variable.values


@dataclass(frozen=True, eq=False)
class GroupScores:
    """The row count, and the sums of the scores and their squares, by group. Group 0 holds the missing rows."""

    counts: Floats
    sums: Floats
    squares: Floats

    @classmethod
    def from_codes(cls, codes: Indices, target: ScoredTarget) -> GroupScores:
        counts = np.bincount(codes).astype(np.float64)
        return cls(counts, np.bincount(codes, target.scores), np.bincount(codes, target.squared_scores))

    def drop_missing(self) -> GroupScores:
        return GroupScores(*(np.append(0.0, totals[1:]) for totals in (self.counts, self.sums, self.squares)))

    def collapse_present(self) -> GroupScores:
        """Return two groups: the missing rows, and all the others."""
        return GroupScores(
            *(np.array([totals[0], totals[1:].sum()]) for totals in (self.counts, self.sums, self.squares))
        )

    @cached_property
    def row_count(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def group_count(self) -> int:
        return int(np.count_nonzero(self.counts))

    @cached_property
    def mean(self) -> float:
        return float(self.sums.sum() / self.row_count)

    @cached_property
    def means(self) -> Floats:
        """Each group's mean score; 0 for an empty group."""
        return self.sums / np.maximum(self.counts, 1)

    @cached_property
    def total(self) -> float:
        """The total sum of squares; 0 if it is at the level of rounding error."""
        total = float(self.squares.sum() - self.row_count * self.mean**2)
        return total if total > 1e-10 * self.squares.sum() else 0.0

    @cached_property
    def between(self) -> float:
        return float(self.counts @ (self.means - self.mean) ** 2)

    def compute_effect(self, design_effect: float) -> float:
        """Return the bias-corrected η of the scores."""
        if not self.total:
            return 0.0
        return compute_corrected_effect(self.between / self.total, self.row_count / design_effect, self.group_count)

    def _compute_deviance_ratio(self) -> float:
        """Return the binomial deviance between the groups over Pearson's statistic, at most 1.

        With skewed scores, one high score in a small group inflates Pearson's statistic, and not the deviance.
        """
        means = np.clip(self.means, 0, 1)
        divergences = special.rel_entr(means, self.mean) + special.rel_entr(1 - means, 1 - self.mean)
        deviance = 2 * max(0.0, float(self.counts @ divergences))
        return min(1.0, deviance * self.mean * (1 - self.mean) / self.between) if self.between else 1.0

    def _compute_trend_squares(self) -> float:
        """Return the part of `between` that is linear in the ranks of the groups."""
        ranks = self.counts.cumsum() - self.counts / 2 - self.row_count / 2
        return float((ranks @ self.sums) ** 2 / (ranks**2 @ self.counts))

    def compute_p(self, design_effect: float, with_trend: bool = False) -> float:
        """Return the p-value of Kruskal and Wallis's test on the scores; NaN if there is nothing to compare.

        `with_trend` is for ordered groups: it also tests a monotonic trend, and doubles the smaller p-value.
        """
        if self.group_count < 2 or not self.total:
            return nan
        scale = (self.row_count - 1) / self.total * self._compute_deviance_ratio() / design_effect
        p_value = float(special.chdtrc(self.group_count - 1, scale * self.between))
        if not with_trend or self.group_count == 2:
            return p_value
        return min(1.0, 2 * min(p_value, float(special.chdtrc(1, scale * self._compute_trend_squares()))))
