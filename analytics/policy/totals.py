"""Counts and sums over groups of rows. Every figure about a policy is computed from these."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from ..core.arrays import Floats, Mask
from ..evaluation.tallies import Tally
from ..models.node_statistics import Moments
from ..stats.intervals import compute_rate

type Part = Literal["training", "holdout", "all"]

TRAINING, HOLDOUT = 0, 1  # indices on the partition axis
MEASURE_COUNT = 5


@dataclass(frozen=True, eq=False)
class Totals:
    """An array of groups of rows. It is indexed, added and subtracted like a NumPy array.

    A row's outcome is 1 or 0 for the class of interest, or the value of a numeric target.
    """

    sums: Floats  # [..., measures]: the measures are the five properties below, in order

    @classmethod
    def stack(cls, groups: Iterable[Totals]) -> Self:
        """Return the single `groups` as one array."""
        return cls(np.reshape([group.sums for group in groups], (-1, MEASURE_COUNT)))

    @property
    def rows(self) -> Any:
        return self.sums[..., 0].astype(np.int64)[()]

    @property
    def outcomes(self) -> Any:
        """The number of events, or the sum of a numeric target."""
        return self.sums[..., 1][()]

    @property
    def squares(self) -> Any:
        """For a numeric target, the sum of squared differences from `Population.center`."""
        return self.sums[..., 2][()]

    @property
    def values(self) -> Any:
        """The sum of the value column, in which a missing value counts as 0."""
        return self.sums[..., 3][()]

    @property
    def event_values(self) -> Any:
        """The sum of the value column over the rows in the class of interest."""
        return self.sums[..., 4][()]

    @property
    def rate(self) -> Any:
        """The event rate, or the mean of a numeric target. NaN without rows."""
        return compute_rate(self.outcomes, self.rows)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.sums[index])

    def __iter__(self) -> Iterator[Self]:
        return map(type(self), self.sums)

    def __add__(self, other: Totals) -> Self:
        return type(self)(self.sums + other.sums)

    def __sub__(self, other: Totals) -> Self:
        sums = self.sums - other.sums
        return type(self)(np.where(sums[..., :1] == 0, 0.0, sums))  # no rounding error remains in an empty group

    def sum(self, axis: int = 0) -> Self:
        return type(self)(self.sums.sum(axis))

    def cumsum(self, axis: int = 0) -> Self:
        return type(self)(self.sums.cumsum(axis))

    def select_part(self, part: Part) -> Self:
        """Return the totals in `part`. The first axis must be the partition."""
        return self.sum() if part == "all" else self[HOLDOUT if part == "holdout" else TRAINING]

    def keep_where(self, mask: Mask) -> Self:
        """Return a copy in which each group is empty unless `mask`, over the last axis of groups, is true."""
        return type(self)(np.where(mask[..., None], self.sums, 0.0))


@dataclass(frozen=True, eq=False)
class Population:
    """The rows of a `Part`, against which a group of them is measured."""

    total: Totals
    design_effect: float = 1.0  # the factor by which customers' repeated rows inflate a variance
    center: float | None = None  # of `Totals.squares`; None unless the target is numeric

    def compute_share(self, groups: Totals) -> Any:
        return compute_rate(groups.rows, self.total.rows)

    def compute_tally(self, groups: Totals) -> Tally:
        """Return the rate or mean of each of `groups`, flattened, with its 95% interval."""
        groups = Totals(groups.sums.reshape(-1, MEASURE_COUNT))
        if self.center is None:
            counts = np.column_stack([groups.outcomes, groups.rows - groups.outcomes]).astype(np.int64)
            totals = np.array([self.total.outcomes, self.total.rows - self.total.outcomes])
            return Tally.from_counts(counts, totals, 0, self.design_effect)
        means = np.nan_to_num(groups.rate)
        squares = np.maximum(groups.squares - groups.rows * (means - self.center) ** 2, 0)
        moments = Moments(weights=groups.rows.astype(np.float64), means=means, squares=squares)
        return Tally.from_moments(moments, self.total.rate, self.design_effect)


@dataclass(frozen=True, eq=False)
class RowMeasures:
    """What `Totals` sums, for each row."""

    outcomes: Floats
    is_holdout: Mask
    values: Floats | None = None  # without NaN
    center: float | None = None  # as in `Population`

    def sum_groups(self, groups: np.ndarray, group_count: int, rows: Any = slice(None)) -> Totals:
        """Return [partitions, groups]. `groups` has the group of each of `rows`, from 0 to `group_count` - 1."""
        keys, outcomes = groups + group_count * self.is_holdout[rows].astype(np.intp), self.outcomes[rows]
        weights: dict[int, Floats | None] = {0: None, 1: outcomes}
        if self.center is not None:
            weights[2] = (outcomes - self.center) ** 2
        if self.values is not None:
            weights[3] = values = self.values[rows]
            if self.center is None:
                weights[4] = values * outcomes
        sums = np.zeros((2 * group_count, MEASURE_COUNT))
        for measure, measure_weights in weights.items():
            sums[:, measure] = np.bincount(keys, measure_weights, 2 * group_count)
        return Totals(sums.reshape(2, group_count, MEASURE_COUNT))

    def sum_rows(self, mask: Mask) -> Totals:
        """Return [partitions]: the totals of the rows in `mask`."""
        rows = np.flatnonzero(mask)
        return self.sum_groups(np.zeros(len(rows), np.intp), 1, rows)[:, 0]
