"""Replacement of each threshold by the shortest number that parts the same training rows.

The model itself takes the short number, so rule text, scoring, SQL and PMML agree on a value between two training
values. The result depends on the field and the threshold alone, so it is the same at every size of the tree.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats, Indices
from ..core.time_units import SECONDS_PER_DAY
from ..models.conditions import Condition
from ..models.tree import Tree
from ..tables.schema import Field
from .base import Learner, SplitEvaluation
from .converting import ConvertingLearner

_CLOCK_STEPS = (3600, 60, 1)  # in seconds
_MAX_EXPONENT = 22  # the largest power of ten that a float64 holds exactly
_FLOAT32_TOLERANCE = 2.0**-23


def _list_grids(thresholds: Floats, field: Field, has_times: bool) -> Iterator[tuple[Floats | float, float]]:
    """Yield the steps of ever finer grids, each as a numerator and a denominator, so that 3 / 10 is exactly 0.3."""
    if field.kind == "date" and not has_times:
        yield SECONDS_PER_DAY, 1
    elif field.kind == "date" or field.specification.clock:
        yield from ((step, 1) for step in _CLOCK_STEPS)
    else:
        exponents = np.log10(np.maximum(np.abs(thresholds), 1)).astype(np.int64)
        for exponent in range(min(int(exponents.max(initial=0)), _MAX_EXPONENT), -1, -1):
            yield 10.0 ** np.minimum(exponents, exponent), 1
    if field.kind != "date":
        yield from ((1, 10.0**exponent) for exponent in range(1, _MAX_EXPONENT + 1))


def shorten_thresholds(thresholds: Floats, values: Floats, field: Field) -> Floats:
    """Return, for each of `thresholds`, the shortest number with the same `values` at or below it.

    `values` are the sorted, nonmissing training values of `field`. Of two equally short numbers, the nearer is taken.
    A threshold with no value on one side is unchanged.
    """
    result, indices = thresholds.copy(), np.searchsorted(values, thresholds, side="right")
    is_inner = (indices > 0) & (indices < len(values))
    inner, low, high = thresholds[is_inner], values[indices[is_inner] - 1], values[indices[is_inner]]
    has_times = field.kind == "date" and bool((values % SECONDS_PER_DAY).any())
    is_pending, shortest = np.ones(len(inner), np.bool_), inner.copy()
    if field.kind == "number":
        # A float32 0.2 is 0.2000000030, which "≤ 0.2" would appear to include.
        high = np.where(high % 1 != 0, high - np.abs(high) * _FLOAT32_TOLERANCE, high)
        is_pending = (low > 0) | (high <= 0)
        shortest[~is_pending] = 0
    for numerator, denominator in _list_grids(inner, field, has_times):
        if not is_pending.any():
            break
        with np.errstate(over="ignore"):
            candidates = (np.floor(inner / numerator * denominator) + np.array([[0], [1]])) * numerator / denominator
        is_valid = is_pending & (candidates >= low) & (candidates < high)
        if has_times:  # midnight is written as a date, which would appear to include that day
            is_valid &= candidates % SECONDS_PER_DAY != 0
        nearest = np.where(is_valid, np.abs(candidates - inner), np.inf).argmin(axis=0)
        is_found = is_valid.any(axis=0)
        shortest[is_found] = np.choose(nearest, candidates)[is_found]
        is_pending &= ~is_found
    result[is_inner] = shortest
    return result


class ShortThresholdLearner(ConvertingLearner):
    """Wraps `learner`, and shortens the thresholds in all of its results."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self.cases, self.settings, self.size_setting = learner.cases, learner.settings, learner.size_setting
        self._sorted_values: dict[int, Floats] = {}
        self._conditions: dict[Condition, Condition] = {}

    def _shorten_thresholds(self, thresholds: Floats, field: int) -> Floats:
        if field not in self._sorted_values:
            values = np.sort(self.cases.inputs.get_column(field))  # NaN sorts last
            values = values[: np.searchsorted(values, np.nan)]
            self._sorted_values[field] = values[np.diff(values, prepend=-np.inf) > 0]
        return shorten_thresholds(thresholds, self._sorted_values[field], self.cases.fields[field])

    def evaluate_splits(self, rows: Indices, fractions: Floats) -> SplitEvaluation:
        evaluation = self._learner.evaluate_splits(rows, fractions)
        candidates = (
            replace(candidate, branches=tuple(map(self.convert_condition, candidate.branches)))
            for candidate in evaluation.candidates
        )
        return replace(evaluation, candidates=tuple(candidates))

    def convert_condition(self, condition: Condition) -> Condition:
        if condition.categories is not None or condition.low >= condition.high:
            return condition
        if condition not in self._conditions:
            low, high = self._shorten_thresholds(np.array([condition.low, condition.high]), condition.field).tolist()
            self._conditions[condition] = replace(condition, low=low, high=high)
        return self._conditions[condition]

    def convert_tree(self, tree: Tree) -> Tree:
        upper, parent_fields = tree.upper.copy(), np.append(-1, np.repeat(tree.field, tree.child_count))
        for field in np.unique(parent_fields[1:]).tolist():
            if not self.cases.fields[field].is_categorical:
                nodes = np.flatnonzero((parent_fields == field) & np.isfinite(upper))
                upper[nodes] = self._shorten_thresholds(upper[nodes], field)
        return tree._replace(upper=upper)
