"""One-way analysis of variance."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, isfinite, nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..core.arrays import Floats
from ..errors import DataError
from .significance import adjust_holm, compute_corrected_effect, validate_significance
from .variables import (
    CategoricalVariable,
    NumericVariable,
    drop_incomplete_rows,
    get_column,
    require_distinct_values,
    to_categorical,
    to_numeric,
)

MAX_PAIRWISE_GROUPS = 12  # pairwise tests cover this many of the largest groups


class FTest(NamedTuple):
    statistic: float
    df_between: float
    df_within: float

    @property
    def p_value(self) -> float:
        return float(special.fdtrc(self.df_between, self.df_within, self.statistic))

    def deflate(self, design_effect: float) -> FTest:
        """Return the test for rows that are as informative as 1 / `design_effect` as many independent ones."""
        return FTest(self.statistic / design_effect, self.df_between, max(1, int(self.df_within / design_effect)))


@dataclass(frozen=True, eq=False)
class SumsOfSquares:
    """Sums of squares by group, computed in two passes over centred values to avoid cancellation."""

    centre: float
    counts: Floats
    offsets: Floats  # each group's mean minus `centre`; 0 for an empty group
    squares: Floats  # within each group

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def from_values(cls, values: Floats, codes: np.ndarray) -> SumsOfSquares:
        codes = codes.astype(np.intp, copy=False)
        centre = float(values.mean())
        deviations = values - centre
        counts = np.bincount(codes).astype(np.float64)
        offsets = np.bincount(codes, deviations) / np.maximum(counts, 1)
        deviations -= offsets[codes]
        return cls(centre, counts, offsets, np.bincount(codes, np.square(deviations, out=deviations)).astype(float))

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def between(self) -> float:
        return float((self.counts * (self.offsets - np.average(self.offsets, weights=self.counts)) ** 2).sum())

    @cached_property
    def within(self) -> float:
        """The within-group sum of squares; 0 if it is at the level of rounding error."""
        total = float(self.squares.sum())
        return 0.0 if total < 1e-22 * self.between else total

    @property
    def explained(self) -> float:
        """η², the between-group share of the total sum of squares."""
        return self.between / (self.between + self.within) if self.between > 0 else 0.0

    @property
    def effect(self) -> float:
        """The bias-corrected η."""
        return compute_corrected_effect(self.explained, float(self.counts.sum()), int(np.count_nonzero(self.counts)))

    @cached_property
    def test(self) -> FTest:
        group_count = int(np.count_nonzero(self.counts))
        df_between, df_within = group_count - 1, int(self.counts.sum()) - group_count
        if not (df_between and df_within and isfinite(self.between + self.within) and self.between + self.within):
            return FTest(nan, df_between, df_within)
        ratio = self.between / df_between / (self.within / df_within) if self.within else inf
        return FTest(ratio, df_between, df_within)


@dataclass(frozen=True, eq=False, repr=False)
class Anova:
    """The result of `anova`."""

    value: NumericVariable
    group: CategoricalVariable
    sums_of_squares: SumsOfSquares
    significance: float

    @classmethod
    def from_variables(cls, value: NumericVariable, group: CategoricalVariable, significance: float = 0.05) -> Anova:
        """Test `value` by `group` on their complete rows. Raises `DataError` if F is undefined."""
        value, group = drop_incomplete_rows(value, group)
        require_distinct_values(value, group)
        if group.counts.max() == 1:
            raise DataError(
                "Not testable: each category of {name} has a single row. Choose another field.", name=group.name
            )
        result = cls(value, group, SumsOfSquares.from_values(value.values, group.codes), significance)
        if np.isnan(result.statistic):
            raise DataError(
                "Not testable: the numbers in {name} are too large or too small to square. Rescale them.",
                name=value.name,
            )
        return result

    def __repr__(self) -> str:
        degrees = f"df_between={self.df_between}, df_within={self.df_within}"
        return f"Anova(statistic={self.statistic:.6g}, {degrees}, p_value={self.p_value:.3g})"

    @property
    def rows(self) -> int:
        return int(self.group.counts.sum())

    @property
    def statistic(self) -> float:
        return self.sums_of_squares.test.statistic

    @property
    def df_between(self) -> int:
        return len(self.group.levels) - 1

    @property
    def df_within(self) -> int:
        return self.rows - len(self.group.levels)

    @property
    def p_value(self) -> float:
        return self.sums_of_squares.test.p_value

    @property
    def critical(self) -> float:
        return float(special.fdtri(self.df_between, self.df_within, 1 - self.significance))

    @property
    def significant(self) -> bool:
        return self.p_value < self.significance

    @property
    def eta_squared(self) -> float:
        return self.sums_of_squares.explained

    @property
    def table(self) -> pd.DataFrame:
        """The ANOVA table."""
        between, within = self.sums_of_squares.between, self.sums_of_squares.within
        columns = {
            "sum_of_squares": [between, within, between + within],
            "dof": [self.df_between, self.df_within, self.rows - 1],
            "mean_square": [between / self.df_between, within / self.df_within, nan],
            "statistic": [self.statistic, nan, nan],
            "p_value": [self.p_value, nan, nan],
        }
        return pd.DataFrame(columns, ["between", "within", "total"])

    @cached_property
    def _mean_variances(self) -> Floats:
        """The squared standard error of each group's mean: NaN for a single row, 0 for a constant group."""
        counts, squares = self.sums_of_squares.counts, self.sums_of_squares.squares
        squares = np.where(squares < 1e-22 * counts * self.sums_of_squares.offsets**2, 0, squares)
        return squares / counts / np.where(counts > 1, counts - 1, nan)

    def means(self, max_groups: int | None = None) -> pd.DataFrame:
        """Return the row count, mean, standard deviation and confidence interval of each group.

        Args:
            max_groups: Keep only this many of the largest groups. None keeps all.
        """
        indices = self.group.find_largest_levels(max_groups or len(self.group.levels))
        counts, standard_errors = self.group.counts[indices], np.sqrt(self._mean_variances[indices])
        means = self.sums_of_squares.centre + self.sums_of_squares.offsets[indices]
        margins = special.stdtrit(np.maximum(counts - 1, 1), 1 - self.significance / 2) * standard_errors
        columns = {"rows": counts, "mean": means, "deviation": standard_errors * np.sqrt(counts)}
        return pd.DataFrame(columns | {"low": means - margins, "high": means + margins}, self.group.get_labels(indices))

    @cached_property
    def levene(self) -> FTest:
        """Levene's test of equal variances, on absolute deviations from the group means, as in SPSS."""
        distances = self.value.values - self.sums_of_squares.centre - self.sums_of_squares.offsets[self.group.codes]
        return SumsOfSquares.from_values(np.abs(distances), self.group.codes).test

    @cached_property
    def welch(self) -> FTest:
        """Welch's test, which does not assume equal variances. NaN if a group has one row or zero variance."""
        if not (self._mean_variances > 0).all():
            return FTest(nan, self.df_between, nan)
        group_count, offsets, weights = len(self.group.levels), self.sums_of_squares.offsets, 1 / self._mean_variances
        between = (weights * (offsets - np.average(offsets, weights=weights)) ** 2).sum() / (group_count - 1)
        imbalance = ((1 - weights / weights.sum()) ** 2 / (self.sums_of_squares.counts - 1)).sum() / (
            group_count**2 - 1
        )
        return FTest(
            float(between / (1 + 2 * (group_count - 2) * imbalance)), group_count - 1, float(1 / (3 * imbalance))
        )

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Welch's t test on each pair of the largest groups, with Holm's adjustment, by ascending p-value."""
        indices = self.group.find_largest_levels(MAX_PAIRWISE_GROUPS)
        first, second = (indices[side] for side in np.triu_indices(len(indices), 1))
        variances, counts = self._mean_variances, self.sums_of_squares.counts
        difference = self.sums_of_squares.offsets[first] - self.sums_of_squares.offsets[second]
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = variances[first] + variances[second]
            dof = 1 / sum((variances[side] / variance) ** 2 / (counts[side] - 1) for side in (first, second))
            p_values = adjust_holm(2 * special.stdtr(dof, -np.abs(difference) / np.sqrt(variance)))
        columns = {
            "first": self.group.get_labels(first),
            "second": self.group.get_labels(second),
            "difference": difference,
        }
        table = pd.DataFrame(columns | {"p_value": p_values, "differ": p_values < self.significance})
        return table.sort_values("p_value", kind="stable", ignore_index=True)


def anova(frame: pd.DataFrame, value: str, group: str, significance: float = 0.05) -> Anova:
    """Test whether the mean of `value` differs between groups, on the rows where both columns have a value.

    Args:
        frame: The table.
        value: The name of a numeric column.
        group: The name of a column. Each distinct value is a group.
        significance: The level for the critical value and the intervals, in (0, 1).

    Raises:
        DataError: If a column is absent or constant, `value` is not numeric, or F is undefined.
    """
    return Anova.from_variables(
        to_numeric(get_column(frame, value)),
        to_categorical(get_column(frame, group)),
        validate_significance(significance),
    )
