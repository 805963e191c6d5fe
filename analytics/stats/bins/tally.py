"""The rate or mean, WOE and information value of bins, from their counts and sums."""

from dataclasses import dataclass
from functools import cached_property
from math import nan

import numpy as np

from ...core.arrays import Floats, Mask

PURE_BIN_ADJUSTMENT = 0.5  # added to both counts of a bin that lacks a class


@dataclass(frozen=True, eq=False)
class BinTally:
    """The rows of one partition, by bin. Each undefined figure, such as the rate of an empty bin, is NaN."""

    rows: Floats
    sums: Floats  # the event count, or the sum of a numeric target
    is_rate: bool
    total_squares: float = nan  # of a numeric target, about its mean

    @cached_property
    def values(self) -> Floats:
        """The event rate or the mean."""
        return self.sums / np.where(self.rows > 0, self.rows, nan)

    @property
    def overall(self) -> float:
        return float(self.sums.sum() / (self.rows.sum() or nan))

    @property
    def shares(self) -> Floats:
        return self.rows / (self.rows.sum() or nan)

    @property
    def is_pure(self) -> Mask:
        """Whether a bin has rows, and either all or none of them are events."""
        return self.is_rate & (self.rows > 0) & ((self.sums == 0) | (self.sums == self.rows))

    @cached_property
    def _class_shares(self) -> Floats:
        """[2, bins]: each bin's share of the non-events, and of the events."""
        counts = np.array([self.rows - self.sums, self.sums])
        totals = counts.sum(axis=1, keepdims=True)
        if not (self.is_rate and totals.all()):
            return np.full(counts.shape, nan)
        return np.where(self.rows > 0, counts + PURE_BIN_ADJUSTMENT * self.is_pure, nan) / totals

    @property
    def woe(self) -> Floats:
        """ln(share of the non-events / share of the events), so a bin with a low event rate is positive."""
        return np.log(self._class_shares[0] / self._class_shares[1])

    @property
    def information_values(self) -> Floats:
        return (self._class_shares[0] - self._class_shares[1]) * self.woe

    @property
    def information_value(self) -> float:
        parts = self.information_values
        return nan if np.isnan(parts).all() else float(np.nansum(parts))

    @np.errstate(over="ignore", invalid="ignore")
    def compute_explained_variance(self, training: BinTally) -> float:
        """Return the R² of predicting each row by its bin's mean in `training`, or the overall mean if it has none."""
        predictions = np.where(training.rows > 0, training.values, training.overall)
        gains = self.rows * ((self.values - self.overall) ** 2 - (self.values - predictions) ** 2)
        return float(np.nansum(gains)) / (self.total_squares or nan)
