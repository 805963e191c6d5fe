"""Each field's levels: the finest bins from which a scorecard's conditions are formed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from math import inf, nextafter

import numpy as np

from ...core.arrays import Floats, Indices, Mask
from ...models.conditions import Condition
from ...stats.bins.layout import BinLayout
from ...tables.schema import Field
from ..short_thresholds import shorten_thresholds

QUANTILE_COUNT = 48
TAIL_SHARES = (0.0025, 0.005, 0.01)  # further cuts at both ends, where risk is often concentrated
MAX_CATEGORY_LEVELS = 200  # a level is stored in a byte
MIN_CATEGORY_WEIGHT = 3  # rarer categories share a level


@dataclass(frozen=True, eq=False)
class FieldGrid:
    """The levels of a field are the bins of `layout`: the regular ones, the special codes, and last the missing."""

    index: int  # in `Cases.fields`
    layout: BinLayout
    is_ordered: bool  # the regular levels are ascending, so a condition is a cut
    is_edited: bool  # the user chose the bins
    has_missing: bool  # in the training rows
    missing_level: int  # the last level; a typical value's if too few values are missing to be estimated apart

    def assign_levels(self, values: np.ndarray) -> np.ndarray:
        levels = self.layout.assign_bins(values).astype(np.uint8, copy=False)
        if self.has_missing and self.missing_level != (last := self.layout.bin_count - 1):
            levels[levels == last] = self.missing_level
        return levels

    def build_condition(self, levels: Mask) -> Condition:
        """Return the condition for `levels`. A range also holds any special code within it."""
        layout, or_missing = self.layout, self.has_missing and bool(levels[self.missing_level])
        regular = np.flatnonzero(levels[: layout.regular_count]).tolist()
        special = list(compress(layout.special_values, levels[layout.regular_count :]))
        if layout.field.is_categorical:
            codes = (*(code for level in regular for code in layout.groups[level]), *map(int, special))
            return Condition(self.index, categories=frozenset(codes), or_missing=or_missing)
        if regular:
            bounds = (-inf, *layout.cuts, inf)
            return Condition(self.index, bounds[regular[0]], bounds[regular[-1] + 1], or_missing=or_missing)
        low, high = (nextafter(special[0], -inf), special[0]) if special else (0, 0)
        return Condition(self.index, low, high, or_missing=or_missing)


def _find_cut_indices(weights: Floats) -> tuple[Indices, Indices]:
    """Return the indices of the distinct values to cut after, and those of them that border on a frequent value."""
    if len(weights) <= QUANTILE_COUNT:
        return np.arange(len(weights) - 1), np.empty(0, np.int64)
    shares = weights / weights.sum() * (1 + 1e-12)
    frequent = np.flatnonzero(shares >= 1 / QUANTILE_COUNT)
    tails = np.array(TAIL_SHARES)
    quantiles = np.concatenate([tails, np.arange(1, QUANTILE_COUNT) / QUANTILE_COUNT, 1 - tails])
    exact = np.concatenate([frequent - 1, frequent])
    indices = np.union1d(np.searchsorted(shares.cumsum(), quantiles), exact)
    indices = indices[(indices >= 0) & (indices < len(weights) - 1)]
    return indices, np.intersect1d(indices, exact)


def choose_cuts(field: Field, values: Floats, weights: Floats) -> Floats:
    """Return ascending cuts near the quantiles of `values`: each the shortest number short of its neighbours."""
    is_known = ~np.isnan(values)
    distinct, positions = np.unique(values[is_known], return_inverse=True)
    if len(distinct) < 2:
        return np.empty(0)
    indices, exact = _find_cut_indices(np.bincount(positions, weights[is_known]))
    padded = np.concatenate([[-1], indices, [len(distinct) - 1]])
    bounds = np.unique(np.concatenate([(padded[:-1] + padded[1:] + 1) // 2, exact, exact + 1]))
    return shorten_thresholds(distinct[indices], distinct[bounds], field)


def _group_ordered_categories(totals: Floats) -> list[Sequence[int]]:
    used = np.flatnonzero(totals)
    ends = used[_find_cut_indices(totals[used])[0]] + 1
    return [range(start, end) for start, end in pairwise([0, *ends.tolist(), len(totals)])]


def _group_rare_categories(totals: Floats) -> list[Sequence[int]]:
    is_frequent = totals >= MIN_CATEGORY_WEIGHT
    is_frequent[np.argsort(-totals, kind="stable")[MAX_CATEGORY_LEVELS:]] = False
    return [*np.flatnonzero(is_frequent)[:, None].tolist(), np.flatnonzero(~is_frequent).tolist()]


def build_automatic_layout(field: Field, values: np.ndarray, weights: Floats) -> BinLayout:
    """Return the levels of `field`, from its encoded `values` and their `weights`."""
    if not field.is_categorical:
        return BinLayout(field, cuts=tuple(choose_cuts(field, values, weights).tolist()))
    totals = np.bincount(values + 1, weights, len(field.categories) + 1)[1:]
    groups = (_group_ordered_categories if field.kind == "ordered" else _group_rare_categories)(totals)
    return BinLayout(field, groups=tuple(tuple(group) for group in groups if group))
