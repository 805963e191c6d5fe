"""Seeded, stratified assignment of rows or whole groups of rows to a holdout or to folds.

`labels` are class codes, or the float values of a numeric target, which is stratified by quantile.
`groups` gives each row's group. Its codes need not be consecutive.
"""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Codes, Indices, Mask

_MAX_QUANTILE_STRATA = 10
_MIN_STRATUM_ROWS = 25


class _GroupTable(NamedTuple):
    row_groups: Indices  # per row: its index in the other arrays
    first_rows: Indices
    sizes: Indices
    strata: Codes  # the rarest class among the group's rows


def _compute_strata(labels: np.ndarray) -> Codes:
    """Return class codes unchanged, and for float `labels` each row's quantile band."""
    if labels.dtype.kind != "f":
        return labels
    band_count = min(_MAX_QUANTILE_STRATA, len(labels) // _MIN_STRATUM_ROWS)
    cuts = np.sort(labels)[np.arange(1, band_count) * len(labels) // max(band_count, 1) - 1]
    return np.searchsorted(np.unique(cuts), labels).astype(np.int32)


def _tabulate_groups(labels: Codes, groups: Codes) -> _GroupTable:
    sizes = np.bincount(groups)
    row_groups, sizes = (np.cumsum(sizes > 0) - 1)[groups], sizes[sizes > 0]
    first_rows = np.full(len(sizes), len(labels))
    np.minimum.at(first_rows, row_groups, np.arange(len(labels)))
    by_rarity = np.argsort(np.bincount(labels), kind="stable")
    ranks = np.full(len(sizes), len(by_rarity))
    np.minimum.at(ranks, row_groups, np.argsort(by_rarity)[labels])
    return _GroupTable(row_groups, first_rows, sizes, by_rarity[ranks].astype(np.int32))


def _shuffle_within_strata(strata: Codes, keys: Indices, seed: int) -> Indices:
    """Return indices sorted by stratum, in random order within each.

    The order is that of SplitMix64 on each key: NumPy's generators may change between its versions.
    """
    hashes = (keys.astype(np.uint64) + np.uint64((seed << 32) + 1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    order = np.argsort(hashes ^ (hashes >> np.uint64(31)))  # one to one, so there are no ties
    narrow_strata = strata.astype(np.min_scalar_type(strata.max(initial=0)))  # narrow integers sort in linear time
    return order[np.argsort(narrow_strata[order], kind="stable")]


def assign_folds(labels: np.ndarray, fold_count: int, seed: int, groups: Codes | None = None) -> Codes:
    """Return each row's fold, from 0. Folds differ by at most one row (or group), in all and in each class."""
    labels = _compute_strata(labels)
    if groups is not None:
        table = _tabulate_groups(labels, groups)
        size_octaves = np.frexp(table.sizes)[1]  # stratifying by size too evens out the folds' row counts
        return assign_folds(table.strata * 64 + size_octaves, fold_count, seed)[table.row_groups]
    folds = np.empty(len(labels), np.int32)
    folds[_shuffle_within_strata(labels, np.arange(len(labels)), seed)] = np.arange(len(labels)) % fold_count
    return folds


def draw_holdout(labels: np.ndarray, keys: Indices, share: float, seed: int, groups: Codes | None = None) -> Mask:
    """Return the holdout mask: about `share` of each class in `labels`. Each class keeps a training row.

    `keys` are the rows' indices in the file, so that a filter changes the assignment of few remaining rows.
    """
    labels = _compute_strata(labels)
    if groups is None:
        return _draw_holdout_units(labels, keys, np.ones(len(labels), np.int64), share, seed)
    table = _tabulate_groups(labels, groups)
    is_holdout = _draw_holdout_units(table.strata, keys[table.first_rows], table.sizes, share, seed)
    for label in np.flatnonzero(np.bincount(labels)):  # a class may occur only in groups of other strata
        class_groups = table.row_groups[labels == label]
        if is_holdout[class_groups].all():
            is_holdout[class_groups[0]] = False
    return is_holdout[table.row_groups]


def _draw_holdout_units(strata: Codes, keys: Indices, sizes: Indices, share: float, seed: int) -> Mask:
    """Hold out units of `sizes` rows, in random order, up to the count nearest to `share` of each stratum's rows."""
    order = _shuffle_within_strata(strata, keys, seed)
    totals = np.bincount(strata, sizes).astype(np.int64)
    strata, sizes = strata[order], sizes[order]
    ends = sizes.cumsum() - (totals.cumsum() - totals)[strata]
    is_holdout = np.empty(len(order), np.bool_)
    is_holdout[order] = (ends <= np.floor((totals * share)[strata] + sizes / 2)) & (ends < totals[strata])
    return is_holdout
