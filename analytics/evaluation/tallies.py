"""The rate or the mean of the target in groups of rows, such as rules or nodes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats
from ..models.encoding import Cases
from ..models.node_statistics import Moments
from ..stats.clustering import RowPairs, estimate_label_design_effect
from ..stats.intervals import compute_mean_interval, compute_rate, compute_wilson_interval


@dataclass(frozen=True, eq=False)
class Tally:
    """An entry per group. `values` are rates or means, and NaN for an empty group."""

    rows: np.ndarray
    values: Floats
    low: Floats  # the bounds of the 95% interval
    high: Floats
    base: Floats | float  # the value in all rows
    deviations: Floats | float = 0.0  # of a mean: the standard deviation, inflated by the design effect

    @classmethod
    def from_counts(cls, counts: np.ndarray, totals: np.ndarray, labels: ArrayLike, design_effect: float) -> Tally:
        """Return the rate of class `labels`, one or one per group, in `counts` [groups, classes] and `totals`."""
        labels = np.asarray(labels)
        rows, hits = counts.sum(axis=1), counts[np.arange(len(counts)), labels]
        low, high = compute_wilson_interval(hits / design_effect, rows / design_effect)
        return cls(rows, compute_rate(hits, rows), low, high, compute_rate(totals, totals.sum())[labels])

    @classmethod
    def from_moments(cls, moments: Moments, base: float, design_effect: float) -> Tally:
        """Return the means of unweighted `moments`."""
        rows = moments.weights.astype(np.int64)
        means = np.where(rows, moments.means, np.nan)
        deviations = np.sqrt(moments.squares / np.maximum(rows - design_effect, 1))  # Bessel's correction, for clusters
        low, high = compute_mean_interval(means, deviations, rows / design_effect)
        return cls(rows, means, low, high, base, deviations * np.sqrt(design_effect))


def estimate_design_effect(cases: Cases) -> float:
    """Return the factor by which customers' repeated rows inflate the variance of a rate or a mean in `cases`."""
    if not cases.is_regression:
        return estimate_label_design_effect(cases.labels, cases.groups)
    pairs = None if cases.groups is None else RowPairs.sample_from_groups(cases.groups)
    return pairs.compute_design_effect(pairs.compute_correlation(cases.labels)) if pairs else 1.0
