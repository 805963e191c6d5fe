"""The best binary split of a count table, by Gini impurity or entropy."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...jit.decorators import jit_inner, jit_kernel
from ...models.encoding import CATEGORY
from .category_axis import compute_category_scores, sort_indices
from .count_tables import CountTables, TableSplits

MAX_EXHAUSTIVE_CATEGORIES = 10  # with more than two classes, all subsets of up to this many categories are tried
TIE_TOLERANCE = 1e-12


class SplitCriterion(NamedTuple):
    use_gini: bool  # otherwise entropy, in bits
    class_factors: Floats  # weight multiplier per class
    min_weight: float  # per branch, before `class_factors`
    smoothing: float = 0.0  # see `compute_category_scores`


def compute_impurity(counts: Floats, use_gini: bool) -> Floats:
    """Return the Gini impurity or the entropy in bits of `counts`, along the last axis."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)
    return (shares * (1 - shares if use_gini else -np.log2(np.maximum(shares, 1e-300)))).sum(axis=-1) + 0.0


@jit_inner
def _compute_x_log_x(value: float) -> float:
    return value * np.log2(value) if value > 0 else 0.0


@jit_inner
def compute_split_score(left: Floats, total: Floats, use_gini: bool) -> float:
    """Return minus the size-weighted impurity of `left` and `total - left`, up to a constant."""
    left_size = right_size = left_sum = right_sum = 0.0
    for label in range(len(total)):
        left_count, right_count = left[label], total[label] - left[label]
        left_size += left_count
        right_size += right_count
        left_sum += left_count * left_count if use_gini else _compute_x_log_x(left_count)
        right_sum += right_count * right_count if use_gini else _compute_x_log_x(right_count)
    if use_gini:
        return left_sum / max(left_size, 1e-300) + right_sum / max(right_size, 1e-300)
    return left_sum + right_sum - _compute_x_log_x(left_size) - _compute_x_log_x(right_size)


@jit_inner
def _is_single_class_pair(counts: Floats, entry: int, other_entry: int) -> bool:
    class_count = 0
    for label in range(counts.shape[1]):
        class_count += counts[entry, label] + counts[other_entry, label] > 0
    return class_count == 1


@jit_inner
def _find_best_cut(
    counts: Floats,
    order: Indices,
    total: Floats,
    total_weight: float,
    tolerance: float,
    criterion: SplitCriterion,
    branches: Codes,
) -> float:
    """Write the best cut of the entries in `order` to `branches`, and return its score; -inf if there is none.

    Missing values are tried in either branch, and as a branch by themselves.
    """
    use_gini, class_factors, min_weight, _smoothing = criterion
    missing, left = len(counts) - 1, np.empty(len(total))
    missing_weight = 0.0
    for count in counts[missing]:
        missing_weight += count
    best_score, best_position, missing_branch = -np.inf, -1, 1
    for side in range(1, -1 if missing_weight > 0 else 0, -1):
        left_weight, has_candidate = missing_weight * (1 - side), False
        for label in range(len(total)):
            left[label] = counts[missing, label] * class_factors[label] * (1 - side)
        for position in range(missing):
            entry = order[position]
            for label in range(len(total)):
                left[label] += counts[entry, label] * class_factors[label]
                left_weight += counts[entry, label]
            if total_weight - left_weight < min_weight:
                break
            if left_weight >= min_weight:
                # Impurity is concave along a run of one class, so the optimum is at an end of the run.
                if (
                    not use_gini
                    and has_candidate
                    and position + 1 < missing
                    and _is_single_class_pair(counts, entry, order[position + 1])
                ):
                    next_weight = 0.0
                    for label in range(len(total)):
                        next_weight += counts[order[position + 1], label]
                    if total_weight - left_weight - next_weight >= min_weight:
                        continue
                has_candidate = True
                score = compute_split_score(left, total, use_gini)
                if score > best_score + tolerance:
                    best_score, best_position, missing_branch = score, position, side
    for position in range(best_position + 1, missing):
        branches[order[position]] = 1
    branches[missing] = missing_branch
    return best_score


@jit_inner
def _find_best_subset(
    counts: Floats, total: Floats, total_weight: float, tolerance: float, criterion: SplitCriterion, branches: Codes
) -> float:
    """Write the best subset of the entries to `branches`, and return its score; -inf if there is none.

    Subsets are enumerated in Gray code order, so each step moves one entry. Entry 0 stays in branch 0.
    """
    right = np.zeros(len(total))
    best_score, best_subset, subset, right_weight = -np.inf, 0, 0, 0.0
    for step in range(1, 1 << (len(counts) - 1)):
        entry = 1
        while not step >> (entry - 1) & 1:
            entry += 1
        subset ^= 1 << entry
        sign = 1.0 if subset >> entry & 1 else -1.0
        for label in range(len(total)):
            right[label] += sign * counts[entry, label] * criterion.class_factors[label]
            right_weight += sign * counts[entry, label]
        if min(right_weight, total_weight - right_weight) >= criterion.min_weight:
            score = compute_split_score(right, total, criterion.use_gini)
            if score > best_score + tolerance:
                best_score, best_subset = score, subset
    for entry in range(len(counts)):
        branches[entry] = best_subset >> entry & 1
    return best_score


@jit_kernel
def _split_tables(
    tables: CountTables, criterion: SplitCriterion, include_categories: bool, order: Indices, out: TableSplits
) -> None:
    """Write each table's best split and impurity decrease to `out`. `order` is the identity permutation."""
    total, ranking = np.empty(len(criterion.class_factors)), np.empty(len(order), np.int64)
    for table in range(len(tables.kinds)):
        start, end = tables.starts[table], tables.starts[table + 1]
        counts, branches = tables.counts[start:end], out.branches[start:end]
        is_unordered = tables.kinds[table] == CATEGORY
        if len(counts) < 2 or (is_unordered and not include_categories):
            continue
        total_weight, scaled_weight, class_count = 0.0, 0.0, 0
        for label in range(len(total)):
            count = 0.0
            for entry in range(len(counts)):
                count += counts[entry, label]
            total[label] = count * criterion.class_factors[label]
            total_weight, scaled_weight, class_count = (
                total_weight + count,
                scaled_weight + total[label],
                class_count + (count > 0),
            )
        if is_unordered and class_count > 2 and len(counts) <= MAX_EXHAUSTIVE_CATEGORIES + 1:
            best_score = _find_best_subset(
                counts, total, total_weight, scaled_weight * TIE_TOLERANCE, criterion, branches
            )
        else:
            if is_unordered:
                sort_indices(
                    compute_category_scores(counts[:-1], criterion.class_factors, criterion.smoothing), ranking
                )
            best_score = _find_best_cut(
                counts,
                ranking if is_unordered else order,
                total,
                total_weight,
                scaled_weight * TIE_TOLERANCE,
                criterion,
                branches,
            )
        if best_score > -np.inf:
            out.scores[table, 0] = (
                max(best_score - compute_split_score(total, total, criterion.use_gini), 0.0) / scaled_weight
            )


def find_binary_splits(tables: CountTables, criterion: SplitCriterion, include_categories: bool = True) -> TableSplits:
    """Return the split of each of `tables` with the largest impurity decrease.

    Without `include_categories`, the tables of unordered fields keep a score of NaN.
    """
    table_splits = TableSplits.create_empty(tables, 1)
    _split_tables(tables, criterion, include_categories, np.arange(tables.count_entries().max(initial=0)), table_splits)
    return table_splits
