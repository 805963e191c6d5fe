"""Univariate statistics of a field, shared by the audit and the self-screens."""

from dataclasses import dataclass
from math import inf, nan

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Indices
from ..tables.inference.identifiers import MIN_CUSTOMERS, classify_id, is_id_column, is_row_id_column
from ..tables.inference.privacy import are_values_shared
from .variables import CategoricalVariable, Variable

_MIN_ID_VALUES = 40  # with fewer values, uniqueness is weak evidence of an ID


@dataclass(frozen=True, eq=False)
class FieldSummary:
    row_count: int
    counts: Indices  # rows per distinct value
    values: Floats | None = None  # the distinct numbers, ascending; None for categories
    mean: float = nan
    deviation: float = nan
    variation: float = nan  # the coefficient of variation; a date has none, since its zero is arbitrary
    is_id: bool = False

    @property
    def distinct_count(self) -> int:
        return len(self.counts)

    @property
    def present_count(self) -> int:
        return int(self.counts.sum())

    @property
    def mode_share(self) -> float:
        return float(self.counts.max() / self.present_count) if self.distinct_count else nan

    @property
    def is_private(self) -> bool:
        """Whether the field's values may identify customers, and so must be excluded from results."""
        return self.is_id or (self.values is None and not are_values_shared(self.counts))


def _is_id_column(column: pd.Series, distinct_count: int, present_count: int, extended: bool) -> bool:
    if distinct_count > min(present_count / 2, 5_000):
        return is_id_column(column) if extended else is_row_id_column(column)
    return extended and distinct_count >= MIN_CUSTOMERS and classify_id(column) is not None


def _is_row_number(values: Floats, present_count: int) -> bool:
    """Return whether `values` are unique integers that fill over half of their range, like shuffled row numbers."""
    is_dense = len(values) == present_count >= _MIN_ID_VALUES and values[-1] - values[0] < 2 * present_count
    return bool(is_dense and (values == np.rint(values)).all())


@np.errstate(over="ignore", invalid="ignore")
def summarize_field(column: pd.Series, field: Variable, extended_id_detection: bool = True) -> FieldSummary:
    """Summarize `column`; `field` is `to_variable(column)`.

    Without `extended_id_detection`, only a column that identifies single rows is detected as an ID.
    """
    if isinstance(field, CategoricalVariable):
        is_id = _is_id_column(column, len(field.counts), int(field.counts.sum()), extended_id_detection)
        return FieldSummary(len(column), field.counts, is_id=is_id)
    sorted_values = np.sort(field.values)
    sorted_values = sorted_values[: np.searchsorted(sorted_values, nan)]
    if not len(sorted_values):
        return FieldSummary(len(column), np.zeros(0, np.int64), sorted_values)
    bounds = np.flatnonzero(np.concatenate([[True], sorted_values[1:] != sorted_values[:-1], [True]]))
    values, counts = sorted_values[bounds[:-1]], bounds[1:] - bounds[:-1]
    mean = float(sorted_values.mean())
    sorted_values -= mean
    squares = np.einsum("i,i", sorted_values, sorted_values)
    deviation = float(np.sqrt(squares / (len(sorted_values) - 1))) if len(values) > 1 else 0.0
    if field.is_date:
        return FieldSummary(len(column), counts, values, mean, deviation)
    variation = deviation / abs(mean) if mean else inf if deviation else nan
    is_id = _is_row_number(values, len(sorted_values)) or _is_id_column(
        column, len(values), len(sorted_values), extended_id_detection
    )
    return FieldSummary(len(column), counts, values, mean, deviation, variation, is_id)


def clip_counts(counts: Indices, part_count: int) -> Indices:
    """Return `counts`, each limited to 1 / `part_count` of the rows outside the most frequent value.

    In a field that is 90% zero, the other 10% then still spans several bins or ranks.
    """
    return np.minimum(counts, max(1, int(counts.sum() - counts.max()) // part_count))
