"""Resolves a field's bin settings to a layout, choosing on the training rows whatever the settings leave open."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import nan

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...core.time_units import SECONDS_PER_DAY
from ...tables.preparation.merges import find_category
from ...tables.schema import Field, format_label
from ..binning import choose_round_edges
from ..clustering import compute_design_effect
from ..variables import sample_rows
from .layout import BinLayout
from .segmentation import MIN_BIN_ROWS, Criterion, find_boundaries
from .settings import FieldBins, Trend
from .tally import BinTally

MAX_FINE_BINS = 32
_QUANTILE_SAMPLE_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class BinTarget:
    """The target on the rows of one partition."""

    values: Floats  # 1 for the event and 0 otherwise, or the numeric target
    is_rate: bool
    customers: Codes | None = None  # each row's customer, if customers repeat

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def _total_squares(self) -> float:
        return float(self.values.var()) * len(self.values) if len(self.values) else nan

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def criterion(self) -> Criterion:
        variance = 1.0 if self.is_rate else self._total_squares / len(self.values)
        design_effect = compute_design_effect(self.values - self.values.mean(), self.customers)
        return Criterion(self.is_rate, variance * design_effect)

    @cached_property
    def _event_flags(self) -> np.ndarray:
        return self.values.astype(np.uint8)

    @cached_property
    def sample_indices(self) -> Indices:
        """The rows whose quantiles are the candidate cuts."""
        return sample_rows(len(self.values), _QUANTILE_SAMPLE_ROWS)

    def tally_bins(self, indices: np.ndarray, bin_count: int) -> BinTally:
        """Return the tally of `bin_count` bins, given each row's bin in `indices`, whose dtype holds twice as many."""
        if self.is_rate:  # one pass counts both classes
            counts = np.bincount(2 * indices + self._event_flags, minlength=2 * bin_count).astype(np.float64)
            return BinTally(counts[::2] + counts[1::2], counts[1::2], is_rate=True)
        indices = indices.astype(np.intp, copy=False)
        rows = np.bincount(indices, minlength=bin_count).astype(np.float64)
        return BinTally(rows, np.bincount(indices, self.values, bin_count), False, self._total_squares)

    def tally_categories(self, codes: Codes, field: Field) -> BinTally:
        """Return the tally of each category of `field`, and last of the missing values."""
        category_count = len(field.categories)
        return self.tally_bins(np.where(codes < 0, category_count, codes), category_count + 1)


def list_candidate_cuts(values: Floats, is_date: bool, max_bins: int = MAX_FINE_BINS) -> tuple[float, ...]:
    """Return round cuts near the quantiles of `values`, which have no missing value.

    Dates are cut at midnight, or at whole minutes if they are times within a few days.
    """
    unit = 1
    if is_date:
        has_close_times = (values % SECONDS_PER_DAY).any() and np.ptp(values) < max_bins * SECONDS_PER_DAY
        unit = 60 if has_close_times else SECONDS_PER_DAY
    distinct, counts = np.unique(np.ceil(values / unit) if is_date else values, return_counts=True)
    if len(distinct) < 2:
        return ()
    return tuple(sorted({float(edge) * unit for edge in choose_round_edges(distinct, counts, max_bins)}))


def _choose_cuts(layout: BinLayout, values: Floats, target: BinTarget, trend: Trend) -> tuple[float, ...]:
    sample = values[target.sample_indices]
    sample = sample[~np.isnan(sample) & ~np.isin(sample, layout.special_values)]
    fine = replace(layout, cuts=list_candidate_cuts(sample, layout.field.kind == "date"))
    tally, count = target.tally_bins(fine.assign_bins(values), fine.bin_count), fine.regular_count
    boundaries = find_boundaries(tally.rows[:count], tally.sums[:count], target.criterion, trend)
    return tuple(fine.cuts[index - 1] for index in boundaries)


def _rank_categories(rows: Floats, sums: Floats, criterion: Criterion) -> Floats:
    """Return each category's rate or mean, by which to sort it; equal keys if the categories do not clearly differ.

    Sorting by the outcome makes even noise look like a trend, hence the test. The rare categories count as one.
    """
    is_rare = rows < max(1, min(MIN_BIN_ROWS, rows.sum() // 100))
    pooled_rows, pooled_sums = (np.append(values[~is_rare], values[is_rare].sum()) for values in (rows, sums))
    if not criterion.are_groups_different(pooled_rows[pooled_rows > 0], pooled_sums[pooled_rows > 0]):
        return np.zeros(len(rows))
    rare_mean = pooled_sums[-1] / pooled_rows[-1] if pooled_rows[-1] else sums.sum() / rows.sum()
    return np.where(is_rare, rare_mean, sums / np.maximum(rows, 1))


def _choose_groups(layout: BinLayout, values: Codes, target: BinTarget, trend: Trend) -> tuple[tuple[int, ...], ...]:
    """Group adjacent ordered categories, or else categories that are adjacent by their rate or mean."""
    if not len(codes := np.setdiff1d(np.arange(len(layout.field.categories)), layout.special_values)):
        return ()
    tally, is_ordered = target.tally_categories(values, layout.field), layout.field.kind == "ordered"
    rows, sums = tally.rows[codes], tally.sums[codes]
    sort_keys = codes if is_ordered else _rank_categories(rows, sums, target.criterion)
    fine_indices = np.unique(sort_keys, return_inverse=True)[1]
    if fine_indices.max() >= MAX_FINE_BINS:
        sizes = np.bincount(fine_indices, rows)
        quantiles = (sizes.cumsum() - sizes / 2) * MAX_FINE_BINS // max(sizes.sum(), 1)
        fine_indices = np.unique(quantiles, return_inverse=True)[1][fine_indices]
    fine_rows, fine_sums = np.bincount(fine_indices, rows), np.bincount(fine_indices, sums)
    boundaries = find_boundaries(fine_rows, fine_sums, target.criterion, trend if is_ordered else "rising")
    group_indices = np.searchsorted(boundaries, fine_indices, "right")
    return tuple(tuple(codes[group_indices == index].tolist()) for index in range(len(boundaries) + 1))


def _resolve_special_codes(field: Field, bins: FieldBins) -> dict[float, str]:
    """Return the name of each special code that `field` can hold, by its number or category code."""
    if not field.is_categorical:
        return {code.value: code.name for code in bins.special_codes if not isinstance(code.value, str)}
    pairs = ((find_category(field, format_label(code.value)), code.name) for code in bins.special_codes)
    return {field.categories.index(category): name for category, name in pairs if category is not None}


def _resolve_groups(layout: BinLayout, groups: tuple[tuple[str, ...], ...]) -> tuple[tuple[int, ...], ...]:
    """Return `groups` as codes, and one more group of the unlisted categories. A merged category joins its first."""
    label_codes = layout.field.index_labels()
    unassigned = set(range(len(layout.field.categories))).difference(layout.special_values)
    resolved = []
    for group in groups:
        resolved.append(unassigned.intersection(label_codes.get(label, -1) for label in group))
        unassigned -= resolved[-1]
    return tuple(tuple(sorted(codes)) for codes in (*resolved, unassigned) if codes)


def resolve_layout(field: Field, bins: FieldBins, values: np.ndarray, target: BinTarget) -> BinLayout:
    """Return the layout of `field` under `bins`. Settings for another kind of field are ignored.

    Args:
        field: The field.
        bins: Its settings.
        values: Its encoded values on the training rows.
        target: The target on the same rows.
    """
    special_codes = _resolve_special_codes(field, bins)
    layout = BinLayout(field, special_values=tuple(special_codes), special_names=tuple(special_codes.values()))
    if not field.is_categorical:
        return replace(
            layout, cuts=_choose_cuts(layout, values, target, bins.trend) if bins.cuts is None else bins.cuts
        )
    if bins.groups is None:
        return replace(layout, groups=_choose_groups(layout, values, target, bins.trend))
    return replace(layout, groups=_resolve_groups(layout, bins.groups))
