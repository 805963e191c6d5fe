"""Divides a field into the bins on which it is compared with the target."""

from itertools import pairwise
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Indices, Mask
from .clustering import RowPairs
from .summary import FieldSummary, clip_counts
from .variables import CategoricalVariable, NumericVariable, Variable

MAX_BINS = 10
MIN_ROWS_PER_BIN = 10
_EDGE_TOLERANCE = 0.3  # of the adjacent bands' rows, those that rounding an edge may move


class BinnedField(NamedTuple):
    codes: np.ndarray  # 0 is missing
    is_single_value: Mask  # per code: whether it holds one value only


def find_bin_ends(counts: Indices, max_bins: int = MAX_BINS) -> Indices:
    """Return the index in `counts` of each bin's last value. A value with a bin's share of rows is a bin by itself."""
    bin_count = int(np.clip(counts.sum() // MIN_ROWS_PER_BIN, 2, max_bins))
    if len(counts) <= bin_count:
        return np.arange(len(counts))
    cumulative = clip_counts(counts, bin_count).cumsum()
    ends = np.searchsorted(cumulative, -(-cumulative[-1] * np.arange(1, bin_count + 1) // bin_count))
    frequent = np.flatnonzero(counts >= counts.sum() / bin_count)
    return np.unique(np.concatenate([ends, frequent, frequent[frequent > 0] - 1]))


def _find_round_number(low: float, high: float) -> float:
    """Return the number with the fewest significant digits from `low` up to, but excluding, `high`."""
    if low <= 0 < high:
        return 0.0
    exponent = floor(log10(max(abs(low), abs(high))))
    for power in range(exponent, exponent - 15, -1):
        for multiple in (10, 5, 1):
            step = float(f"{multiple}e{power}")
            if 0 < step < np.inf:
                for count in (round((low / 2 + high / 2) / step), ceil(low / step)):
                    if low <= (candidate := float(f"{count * multiple}e{power}")) < high:
                        return candidate
    return low


def choose_round_edges(values: Floats, counts: Indices, max_bins: int = MAX_BINS) -> Floats:
    """Return round upper edges of all bands but the last, for the distinct `values` with row `counts`."""
    ends, cumulative = find_bin_ends(counts, max_bins), counts.cumsum()
    sizes = np.diff(cumulative[ends], prepend=0)
    edges = []
    for end, (size_below, size_above) in zip(ends[:-1], pairwise(sizes), strict=True):
        first = np.searchsorted(cumulative, cumulative[end] - _EDGE_TOLERANCE * size_below)
        last = np.searchsorted(cumulative, cumulative[end] + _EDGE_TOLERANCE * size_above, "right") - 1
        edges.append(_find_round_number(float(values[first]), float(values[last + 1])))
    return np.array(edges)


def assign_bins(field: NumericVariable, edges: Floats) -> np.ndarray:
    """Return 0 for a missing value of `field`, else 1 plus the number of `edges` below the value."""
    codes = field.present.view(np.uint8)
    for edge in edges:  # a few comparisons are much faster than a binary search per row
        codes += (field.values > edge).view(np.uint8)
    return codes


def bin_field(field: Variable, summary: FieldSummary) -> BinnedField:
    """Return bin codes for `field`: one per category, or about `MAX_BINS` equal-frequency bins of numbers."""
    if isinstance(field, CategoricalVariable):
        return BinnedField(np.add(field.codes, 1, dtype=np.intp), np.ones(summary.distinct_count + 1, bool))
    assert summary.values is not None
    ends = find_bin_ends(summary.counts)
    return BinnedField(assign_bins(field, summary.values[ends[:-1]]), np.append(True, np.diff(ends, prepend=-1) == 1))


def estimate_design_effects(
    codes: np.ndarray, field: Variable, target_correlation: float, pairs: RowPairs | None
) -> Floats:
    """Return the divisors of the statistics on the field's bin `codes` and on its missingness.

    This is Rao and Scott's first-order correction: repeated rows inflate a test only as far as both the field and the
    target are correlated within a customer.
    """
    if pairs is None:
        return np.ones(2)
    correlation = max(
        pairs.compute_agreement(codes), pairs.compute_correlation(codes) * isinstance(field, NumericVariable)
    )
    correlations = np.array([correlation, pairs.compute_correlation(codes == 0)])
    return 1 + pairs.mean_peer_count * target_correlation * correlations
