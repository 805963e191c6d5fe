"""The best binary split of a numeric target's table, by the share of the node's variance that it explains."""

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...jit.decorators import jit_inner, jit_kernel
from ...models.encoding import CATEGORY
from .binary_splits import TIE_TOLERANCE
from .category_axis import compute_category_means, sort_indices
from .count_tables import SUM, WEIGHT, CountTables, TableSplits


@jit_inner
def _find_best_cut(sums: Floats, order: Indices, min_weight: float, branches: Codes) -> float:
    """Write the best cut of the entries in `order` to `branches`, and return its share; NaN if there is none.

    Missing values are tried in either branch, and as a branch by themselves.
    """
    missing, total_weight = len(sums) - 1, 0.0
    for entry in range(len(sums)):
        total_weight += sums[entry, WEIGHT]
    best_share, best_position, missing_branch = -1.0, -1, 1
    for side in range(1, -1 if sums[missing, WEIGHT] > 0 else 0, -1):
        left_weight, left_sum = sums[missing, WEIGHT] * (1 - side), sums[missing, SUM] * (1 - side)
        for position in range(missing):
            left_weight += sums[order[position], WEIGHT]
            left_sum += sums[order[position], SUM]
            if total_weight - left_weight < min_weight:
                break
            # The values are standardized, so the right branch's sum is -left_sum, and the variance is 1.
            share = left_sum * left_sum / (left_weight * (total_weight - left_weight))
            if left_weight >= min_weight and share > best_share + TIE_TOLERANCE:
                best_share, best_position, missing_branch = share, position, side
    for position in range(best_position + 1, missing):
        branches[order[position]] = 1
    branches[missing] = missing_branch
    return best_share if best_position >= 0 else np.nan


@jit_kernel
def _split_tables(tables: CountTables, min_weight: float, smoothing: float, order: Indices, out: TableSplits) -> None:
    """Write each table's best split and its share to `out`. `order` is the identity permutation."""
    ranking = np.empty(len(order), np.int64)
    for table in range(len(tables.kinds)):
        start, end = tables.starts[table], tables.starts[table + 1]
        sums, is_unordered = tables.counts[start:end], tables.kinds[table] == CATEGORY
        if is_unordered:
            sort_indices(compute_category_means(sums[:-1], smoothing), ranking)
        out.scores[table, 0] = _find_best_cut(
            sums, ranking if is_unordered else order, min_weight, out.branches[start:end]
        )


def find_variance_splits(tables: CountTables, min_weight: float, smoothing: float = 0.0) -> TableSplits:
    """Return the best split of each of `tables`. For `smoothing`, see `compute_category_means`."""
    table_splits = TableSplits.create_empty(tables, 1)
    _split_tables(tables, min_weight, smoothing, np.arange(tables.count_entries().max(initial=0)), table_splits)
    return table_splits
