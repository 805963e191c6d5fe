"""Correlation between two numeric fields."""

from dataclasses import dataclass
from functools import cached_property
from math import atanh, copysign, frexp, inf, sqrt, tanh
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..core.arrays import Floats, Indices
from ..core.threads import map_in_parallel
from ..errors import DataError
from .significance import validate_significance
from .variables import NumericVariable, drop_incomplete_rows, get_column, require_distinct_values, to_numeric

_MAX_BINS = 24
_MIN_EXPONENT = -1_000  # the reciprocal of a smaller power of two can overflow


class JointHistogram(NamedTuple):
    """A two-dimensional histogram, drawn instead of a scatter plot."""

    first_edges: Floats
    second_edges: Floats
    counts: Floats  # [first, second]


def _scale_and_centre(values: Floats) -> Floats:
    """Return `values` scaled by a power of two, which is exact, to at most 1 in magnitude; minus their mean."""
    exponent = frexp(max(values.max(), -values.min()))[1]
    scaled = values * 2.0 ** -max(exponent, _MIN_EXPONENT)
    scaled -= scaled.mean()
    return scaled


def _compute_ranks(values: Floats) -> Floats:
    """Return the ranks from 1, with ties averaged. SciPy's `rankdata` sorts stably, which is three times slower."""
    _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[indices]


def compute_pearson(first: Floats, second: Floats) -> float:
    """Return Pearson's r; NaN if `first` or `second` is constant. Both are scaled so that squares cannot overflow.

    Screening calls this, and importing `scipy.stats` for `pearsonr` would double the time of a first screening.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        first, second = _scale_and_centre(first), _scale_and_centre(second)
        return float(np.clip((first * second).sum() / np.sqrt((first**2).sum() * (second**2).sum()), -1, 1))


@dataclass(frozen=True, eq=False, repr=False)
class Correlation:
    """The result of `correlation`."""

    first: NumericVariable
    second: NumericVariable
    r: float
    significance: float

    @classmethod
    def from_variables(cls, first: NumericVariable, second: NumericVariable, significance: float = 0.05) -> Correlation:
        """Correlate `first` and `second` on their complete rows. Raises `DataError` if r cannot be tested."""
        first, second = drop_incomplete_rows(first, second)
        require_distinct_values(first, second)
        if len(first.values) < 3:
            raise DataError("Not testable: a correlation needs three rows with both values. Choose other fields.")
        return cls(first, second, compute_pearson(first.values, second.values), significance)

    def __repr__(self) -> str:
        return f"Correlation(r={self.r:.6g}, p_value={self.p_value:.3g})"

    @property
    def rows(self) -> int:
        return len(self.first.values)

    @property
    def dof(self) -> int:
        return self.rows - 2

    @property
    def statistic(self) -> float:
        """Student's t."""
        return self.r * sqrt(self.dof / (1 - self.r**2)) if abs(self.r) < 1 else copysign(inf, self.r)

    @property
    def p_value(self) -> float:
        return float(2 * special.stdtr(self.dof, -abs(self.statistic)))

    @property
    def critical(self) -> float:
        return float(special.stdtrit(self.dof, 1 - self.significance / 2))

    @property
    def significant(self) -> bool:
        return self.p_value < self.significance

    @property
    def interval(self) -> tuple[float, float]:
        """The confidence interval of r, by Fisher's transformation."""
        if self.rows == 3:
            return -1.0, 1.0
        if abs(self.r) == 1:
            return self.r, self.r
        margin = special.ndtri(1 - self.significance / 2) / sqrt(self.rows - 3)
        return tanh(atanh(self.r) - margin), tanh(atanh(self.r) + margin)

    @cached_property
    def spearman(self) -> Correlation:
        """The correlation of the ranks, with ties averaged."""
        first, second = map_in_parallel(
            lambda side: NumericVariable(side.name, _compute_ranks(side.values)), (self.first, self.second)
        )
        return Correlation.from_variables(first, second, self.significance)

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def _regression_line(self) -> tuple[float, float, float]:
        """The mean of each field, and the least-squares slope."""
        first, second = self.first.values, self.second.values
        return first.mean(), second.mean(), self.r * second.std() / first.std()

    @np.errstate(over="ignore", invalid="ignore")
    def predict_second(self, first_values: Floats) -> Floats:
        """Return the least-squares prediction of the second field at `first_values`."""
        first_mean, second_mean, slope = self._regression_line
        return second_mean + slope * (first_values - first_mean)

    def get_histogram(self) -> JointHistogram:
        """Return the row counts on a grid of both fields. They are computed on the first call only."""
        return self._histogram

    @cached_property
    def _histogram(self) -> JointHistogram:
        bin_count = int(np.clip(sqrt(self.rows) / 2, 3, _MAX_BINS))

        def assign_bins(side: NumericVariable) -> tuple[Floats, Indices]:
            edges = _compute_bin_edges(side.values, bin_count)
            return edges, np.searchsorted(edges[1:-1], side.values, "right")

        (first, first_bins), (second, second_bins) = map_in_parallel(assign_bins, (self.first, self.second))
        cells = first_bins * (len(second) - 1) + second_bins
        counts = np.bincount(cells, minlength=(len(first) - 1) * (len(second) - 1))
        return JointHistogram(first, second, counts.reshape(len(first) - 1, -1).astype(np.float64))


def _compute_bin_edges(values: Floats, bin_count: int) -> Floats:
    """Return the round edges of about `bin_count` equal-width bins.

    Integer `values` get bins of integer width, which avoids aliasing.
    """
    low, high = values.min(), values.max()
    raw_step = high / bin_count - low / bin_count
    steps = 10 ** np.floor(np.log10(raw_step)) * np.array([1, 2, 5, 10])
    step = steps[np.abs(np.log(steps / raw_step)).argmin()]
    if step <= 1 and (values == np.round(values)).all():
        return low - 0.5 + np.arange(high - low + 2)
    start = np.floor(low / step)
    return (start + np.arange(np.floor(high / step) - start + 2)) * step


def correlation(frame: pd.DataFrame, first: str, second: str, significance: float = 0.05) -> Correlation:
    """Test Pearson's correlation of two columns, on the rows where both have a value.

    Args:
        frame: The table.
        first: The name of a numeric column.
        second: The name of another numeric column.
        significance: The level for the critical value and the interval, in (0, 1).

    Raises:
        DataError: If a column is absent, constant or not numeric, or fewer than three rows are complete.
    """
    pair = to_numeric(get_column(frame, first)), to_numeric(get_column(frame, second))
    return Correlation.from_variables(*pair, validate_significance(significance))
