"""Detects a field that restates a numeric target: a monotonic function of it, or a banding of it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Indices, Mask
from .binning import MAX_BINS, MIN_ROWS_PER_BIN, BinnedField
from .correlation import compute_pearson
from .rank_test import GroupScores, ScoredTarget
from .variables import NumericVariable, Variable, sample_rows

_MIN_CORRELATION = 0.999
_MAX_CORRELATION_ROWS = 10_000
# Thresholds of `_Separation.ratio`
_MIN_CORRELATION_RATIO, _MIN_DISJOINT_RATIO, _MIN_BANDING_RATIO = 0.9, 0.995, 0.9999
_MAX_TIED_SHARE = 0.05  # of the smaller group at a cut, the rows that share a value across it, as after rounding
_MIN_MISSING_SHARE = 0.05  # with fewer missing rows, their target values do not discredit the other rows
_GAP_WINDOW_SHARE, _MIN_GAP_WINDOW = 0.1, 3
_MIN_GAP_WIDTH_RATIO = 2.5


class ProxyCheck(NamedTuple):
    is_target_proxy: bool = False
    is_missingness_proxy: bool = False
    has_disjoint_ranges: bool = False


class _Separation:
    """How well `groups`, which cover the `rows` of `target`, divide its sorted values into ranges.

    Attributes:
        bounds: The index in the sorted values at which each group would start, then their length.
        ratio: The between-group sum of squares over that of groups of the same sizes that do not overlap.
    """

    def __init__(self, groups: GroupScores, target: ScoredTarget, rows: Mask | None = None) -> None:
        self._target = target
        self._selection = slice(None) if rows is None else rows[target.order]
        counts = groups.counts[np.argsort(groups.means)].astype(np.intp)
        counts = counts[counts > 0]
        self.bounds: Indices = np.append(0, counts.cumsum())
        means = np.add.reduceat(target.sorted_scores[self._selection], self.bounds[:-1]) / counts
        is_testable = len(counts) > 1 and groups.total
        self.ratio = groups.between / float(counts @ (means - groups.mean) ** 2) if is_testable else 0.0

    def _get_sorted_values(self) -> Floats:
        return self._target.values[self._target.order[self._selection]]

    def _get_smaller_sizes(self) -> Indices:
        """Return, for each cut, the row count of the smaller adjacent group."""
        sizes = np.diff(self.bounds)
        return np.minimum(sizes[:-1], sizes[1:])

    def is_disjoint(self, min_ratio: float = _MIN_DISJOINT_RATIO) -> bool:
        if self.ratio < min_ratio:
            return False
        values, cuts = self._get_sorted_values(), self.bounds[1:-1]
        starts, ends = np.searchsorted(values, values[cuts]), np.searchsorted(values, values[cuts], "right")
        return bool((np.minimum(cuts - starts, ends - cuts) <= _MAX_TIED_SHARE * self._get_smaller_sizes()).all())

    @np.errstate(over="ignore")
    def is_banding(self) -> bool:
        """Return whether the groups are disjoint, and at least half of the cuts between them are not in a gap.

        A cut through dense values must have been computed from them. A gap also separates sound groups, such as two
        tariffs. Groups that each hold one value, and a cut that separates zero, are a banding regardless.
        """
        if not self.is_disjoint(_MIN_BANDING_RATIO):
            return False
        values, bounds = self._get_sorted_values(), self.bounds
        is_constant = values[bounds[:-1]] == values[bounds[1:] - 1]
        if is_constant.all():
            return True
        steps = np.diff(values)
        windows = np.maximum((_GAP_WINDOW_SHARE * self._get_smaller_sizes()).astype(np.intp), _MIN_GAP_WINDOW)

        def compute_widths(centres: Indices, starts: Indices, ends: Indices) -> Floats:
            return values[np.minimum(centres + windows, ends) - 1] - values[np.maximum(centres - windows, starts)]

        def compute_inner_widths(starts: Indices, ends: Indices) -> Floats:
            """The median over the quartiles, since one of them can lie in a gap within the group."""
            centres = (starts + (ends - starts) * quarter // 4 for quarter in (1, 2, 3))
            return np.median([compute_widths(centre, starts, ends) for centre in centres], axis=0)

        starts, cuts, ends = bounds[:-2], bounds[1:-1], bounds[2:]
        inner_widths = np.maximum(compute_inner_widths(starts, cuts), compute_inner_widths(cuts, ends))
        min_step = steps[steps > 0].min()
        is_gap = compute_widths(cuts, starts, ends) > _MIN_GAP_WIDTH_RATIO * np.maximum(inner_widths, min_step)
        is_zero = is_constant & (values[bounds[:-1]] == 0)
        return bool((is_gap & ~is_zero[:-1] & ~is_zero[1:]).mean() <= 0.5)


def _is_correlated(field: NumericVariable, target: ScoredTarget) -> bool:
    """Return whether Pearson's or Spearman's correlation reaches `_MIN_CORRELATION`, on a sample of the rows."""
    rows = np.flatnonzero(field.present)
    rows = rows[sample_rows(len(rows), _MAX_CORRELATION_ROWS)]
    pair = pd.DataFrame({"field": field.values[rows], "target": target.values[rows]})
    return any(abs(compute_pearson(*table.to_numpy().T)) >= _MIN_CORRELATION for table in (pair, pair.rank()))


def check_proxy(field: Variable, binned: BinnedField, groups: GroupScores, target: ScoredTarget) -> ProxyCheck:
    """Return whether `field`, or its missingness, restates `target`. `groups` are the scores by `binned.codes`."""
    present_groups = groups.drop_missing()
    separation = _Separation(present_groups, target, binned.codes > 0 if groups.counts[0] else None)
    # With few rows a number has few bins, which any strongly correlated field may separate.
    has_fine_bins = binned.is_single_value.all() or present_groups.row_count >= MAX_BINS * MIN_ROWS_PER_BIN
    if has_fine_bins and separation.is_banding():
        return ProxyCheck(is_target_proxy=True)
    # The ratio excludes a correlation that one extreme row causes.
    is_monotonic = separation.ratio >= _MIN_CORRELATION_RATIO
    if is_monotonic and isinstance(field, NumericVariable) and _is_correlated(field, target):
        return ProxyCheck(is_target_proxy=True)
    is_often_missing = groups.counts[0] >= _MIN_MISSING_SHARE * groups.row_count
    if is_often_missing and _Separation(groups.collapse_present(), target).is_banding():
        return ProxyCheck(is_target_proxy=True, is_missingness_proxy=True)
    return ProxyCheck(has_disjoint_ranges=bool(has_fine_bins) and separation.is_disjoint())
