"""Integer level codes for every field, so that numeric and categorical fields are counted by the same code."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...core.progress import get_progress
from ...core.threads import map_in_parallel
from ...models.encoding import CATEGORY, NUMERIC, EncodedInputs

MAX_HISTOGRAM_LEVELS = 256  # a field with more levels is counted from its sorted rows, not in a histogram
MIN_PARALLEL_ROWS = 20_000  # below this, starting threads costs more than it saves


class FieldLevels(NamedTuple):
    """A level is a category, a distinct number or a bin of numbers. Each field's last level is for missing values."""

    codes: Codes  # [fields, rows]: indices into `upper_values`
    upper_values: Floats  # per level: its maximum, or the category's code; NaN if it is treated as missing
    centres: Floats  # per level: its mean
    starts: Indices  # [fields + 1]: the index of each field's first level
    level_counts: Indices  # per field
    kinds: Codes
    row_orders: Codes  # [orders, rows]: the identity, then the rows sorted by level for each high-cardinality field
    order_indices: Indices  # per field: its index in `row_orders`; 0 if it is counted in a histogram


class _LevelColumn(NamedTuple):
    codes: np.ndarray  # from 0
    upper_values: Floats  # without the missing level
    centres: Floats
    order: np.ndarray | None  # the rows sorted by level, if already computed


def _assemble_levels(kinds: Codes, row_count: int, get_column: Callable[[int], _LevelColumn]) -> FieldLevels:
    codes, missing_level = np.empty((len(kinds), row_count), np.int32), np.array([np.nan])

    def convert_field(field: int) -> tuple[Floats, Floats, Codes | None]:
        get_progress().check_cancelled()
        codes[field], upper_values, centres, order = get_column(field)
        if len(upper_values) <= MAX_HISTOGRAM_LEVELS:
            return upper_values, centres, None
        return upper_values, centres, (codes[field].argsort() if order is None else order).astype(np.int32)

    fields = range(len(kinds))
    columns = (
        map_in_parallel(convert_field, fields) if row_count >= MIN_PARALLEL_ROWS else list(map(convert_field, fields))
    )
    starts = np.cumsum([0, *(len(upper_values) + 1 for upper_values, _centres, _order in columns)])
    codes += starts[:-1, None].astype(np.int32)
    is_high_cardinality = np.diff(starts) > MAX_HISTOGRAM_LEVELS + 1
    return FieldLevels(
        codes=codes,
        upper_values=np.concatenate(
            [missing_level[:0], *(part for column in columns for part in (column[0], missing_level))]
        ),
        centres=np.concatenate(
            [missing_level[:0], *(part for column in columns for part in (column[1], missing_level))]
        ),
        starts=starts,
        level_counts=np.diff(starts),
        kinds=kinds,
        row_orders=np.stack(
            [np.arange(row_count, dtype=np.int32), *(order for *_values, order in columns if order is not None)]
        ),
        order_indices=is_high_cardinality.cumsum() * is_high_cardinality,
    )


def build_levels(inputs: EncodedInputs) -> FieldLevels:
    """Return a level for each category and each distinct number of `inputs`."""

    def get_column(field: int) -> _LevelColumn:
        column = inputs.get_column(field)
        if inputs.kinds[field] != NUMERIC:
            values = np.arange(inputs.category_counts[field], dtype=np.float64)
            return _LevelColumn(np.where(column < 0, len(values), column), values, values, None)
        filled = np.where(np.isnan(column), np.inf, column)  # NumPy sorts far faster without NaN
        order = filled.argsort()
        sorted_values = filled[order]
        is_new_value = np.append(True, sorted_values[1:] != sorted_values[:-1])
        codes = np.empty(len(column), np.int32)
        codes[order] = is_new_value.cumsum() - 1
        values = sorted_values[is_new_value & (sorted_values < np.inf)]
        return _LevelColumn(codes, values, values, order)

    return _assemble_levels(inputs.kinds, inputs.row_count, get_column)


def _extract_column(levels: FieldLevels, field: int) -> _LevelColumn:
    value_levels = slice(levels.starts[field], levels.starts[field + 1] - 1)
    order = levels.row_orders[levels.order_indices[field]] if levels.order_indices[field] else None
    return _LevelColumn(
        levels.codes[field] - int(value_levels.start),
        levels.upper_values[value_levels],
        levels.centres[value_levels],
        order,
    )


def _find_bin_ends(level_weights: Floats, bin_count: int) -> Indices:
    """Return the last level of each of about `bin_count` equal-weight bins.

    A level with at least one bin's share of `level_weights` is a bin by itself.
    """
    is_frequent = level_weights >= level_weights.sum() / bin_count * (1 - 1e-12)
    frequent_levels, cumulative = np.flatnonzero(is_frequent), np.where(is_frequent, 0, level_weights).cumsum()
    quantiles = (
        cumulative[-1]
        * (1 - 1e-12)
        * np.arange(1, bin_count - len(frequent_levels))
        / (bin_count - len(frequent_levels))
    )
    ends = np.concatenate(
        [np.searchsorted(cumulative, quantiles), frequent_levels - 1, frequent_levels, [len(level_weights) - 1]]
    )
    return np.unique(ends[ends >= 0])


def bin_numeric_levels(levels: FieldLevels, weights: Floats, bin_count: int) -> FieldLevels:
    """Return `levels` with each numeric field reduced to about `bin_count` bins of equal total `weights`."""

    def get_column(field: int) -> _LevelColumn:
        codes, upper_values, _centres, _order = column = _extract_column(levels, field)
        if levels.kinds[field] != NUMERIC or len(upper_values) <= bin_count:
            return column
        shares = np.bincount(codes, weights)[: len(upper_values)] / weights.sum()
        ends = _find_bin_ends(shares, bin_count)
        level_bins = np.repeat(np.arange(len(ends) + 1, dtype=np.int32), np.diff([-1, *ends, len(upper_values)]))
        centres = np.bincount(level_bins[:-1], shares * upper_values) / np.bincount(level_bins[:-1], shares)
        return _LevelColumn(level_bins[codes], upper_values[ends], centres, None)

    return _assemble_levels(levels.kinds, len(weights), get_column)


def mask_rare_categories(levels: FieldLevels, weights: Floats, min_weight: float) -> FieldLevels:
    """Return `levels` with each category whose `weights` sum to less than `min_weight` treated as missing."""

    def get_column(field: int) -> _LevelColumn:
        codes, upper_values, centres, order = _extract_column(levels, field)
        if levels.kinds[field] != CATEGORY:
            return _LevelColumn(codes, upper_values, centres, order)
        is_rare = np.bincount(codes, weights, len(upper_values) + 1) < min_weight
        return _LevelColumn(
            np.where(is_rare[codes], len(upper_values), codes),
            np.where(is_rare[:-1], np.nan, upper_values),
            centres,
            None,
        )

    return _assemble_levels(levels.kinds, len(weights), get_column)
