"""CHAID (Kass, 1980): merge categories that do not differ significantly, then split on the most significant field."""

from math import lgamma, log

import numpy as np

from ..core.arrays import Codes, Floats
from ..jit.decorators import jit_inner, jit_kernel
from ..messages import Message
from ..models.encoding import CATEGORY
from .levelwise.category_axis import compute_category_means, compute_category_scores, sort_indices
from .levelwise.count_tables import CountTables, TableSplits
from .levelwise.group_tests import compare_groups, compute_pair_log_p, compute_weight
from .levelwise.learner import LevelwiseLearner, PruningPlan
from .levelwise.pearson import to_p_values
from .levelwise.regression import RegressionLearner

MERGE_ALPHA = 0.05
MAX_GROUPS = 64  # merging is quadratic, so more categories than this are first pooled by their class rates or means
TIE_TOLERANCE = 1e-10


@jit_inner
def _compute_log_binomial(n: int, k: int) -> float:
    return lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0)


@jit_inner
def _compute_log_stirling(item_count: int, group_count: int) -> float:
    """Return log S(`item_count`, `group_count`), the Stirling number of the second kind."""
    if item_count > 30 * group_count:  # the other terms of the sum are negligible
        return item_count * log(group_count) - lgamma(group_count + 1.0)
    scaled = np.zeros(group_count + 1)  # S(n, k) / group_count**n, for increasing n
    scaled[0] = 1
    for _item in range(item_count):
        for k in range(group_count, 0, -1):
            scaled[k] = (k * scaled[k] + scaled[k - 1]) / group_count
        scaled[0] = 0
    return log(scaled[group_count]) + item_count * log(group_count)


@jit_inner
def _compute_log_bonferroni(category_count: int, group_count: int, is_ordered: bool, has_missing: bool) -> float:
    """Return the log number of ways to merge `category_count` categories, missing included, into `group_count`."""
    if not is_ordered:
        return _compute_log_stirling(category_count, group_count)
    log_count = _compute_log_binomial(category_count - 1, group_count - 1)
    return (
        log_count + log((group_count - 1 + group_count * (category_count - group_count)) / (category_count - 1))
        if has_missing
        else log_count
    )


@jit_inner
def _merge_pair(groups: Floats, merged_into: Codes, target: int, source: int) -> None:
    """Move the counts of group `source` to `target`, and update `merged_into`."""
    for label in range(groups.shape[1]):
        groups[target, label] += groups[source, label]
        groups[source, label] = 0
    for group in range(len(merged_into)):
        if merged_into[group] == source:
            merged_into[group] = target


@jit_inner
def _merge_groups(
    groups: Floats, merged_into: Codes, group_count: int, is_ordered: bool, min_weight: float, is_numeric: bool
) -> int:
    """Merge among the first `group_count` of `groups` in place, and return the number that remain.

    The pair with the largest p-value is merged until all pairs differ at `MERGE_ALPHA` or two groups remain. Then each
    group below `min_weight` is merged with its most similar one. With `is_ordered`, only neighbours are merged.
    """
    pair_log_p = np.empty((group_count, group_count))
    changed, remaining = -1, group_count
    while remaining > 1:
        max_log_p, target, source = -np.inf, -1, -1
        smallest, smallest_size = -1, min_weight
        for first in range(group_count):
            if merged_into[first] == first and compute_weight(groups, first, is_numeric) < smallest_size:
                smallest, smallest_size = first, compute_weight(groups, first, is_numeric)
        forced_log_p, forced_target, forced_source = -np.inf, -1, -1
        for first in range(group_count):
            if merged_into[first] != first:
                continue
            for second in range(first + 1, group_count):
                if merged_into[second] != second:
                    continue
                if changed < 0 or changed == first or changed == second:  # noqa: SIM109
                    pair_log_p[first, second] = compute_pair_log_p(groups, first, second, is_numeric)
                if pair_log_p[first, second] > max_log_p + TIE_TOLERANCE:
                    max_log_p, target, source = pair_log_p[first, second], first, second
                has_smallest = (smallest == first) | (smallest == second)
                if has_smallest and pair_log_p[first, second] > forced_log_p + TIE_TOLERANCE:
                    forced_log_p, forced_target, forced_source = pair_log_p[first, second], first, second
                if is_ordered:
                    break
        if remaining == 2 or max_log_p <= log(MERGE_ALPHA):
            if smallest < 0:
                break
            target, source = forced_target, forced_source
        _merge_pair(groups, merged_into, target, source)
        changed, remaining = target, remaining - 1
    return remaining


@jit_inner
def _assign_missing_group(
    groups: Floats, merged_into: Codes, remaining: int, min_weight: float, is_numeric: bool
) -> int:
    """Merge the missing group with the most similar ordered group, unless it differs from all of them.

    Returns the new number of groups; `remaining` is the number of ordered ones.
    """
    missing = len(groups) - 1
    max_log_p, target = -np.inf, 0
    for group in range(missing):
        if (
            merged_into[group] == group
            and compute_pair_log_p(groups, group, missing, is_numeric) > max_log_p + TIE_TOLERANCE
        ):
            max_log_p, target = compute_pair_log_p(groups, group, missing, is_numeric), group
    if min(compute_weight(groups, missing, is_numeric), compute_weight(groups, target, is_numeric)) >= min_weight and (
        remaining == 1 or max_log_p <= log(MERGE_ALPHA)
    ):
        return remaining + 1
    _merge_pair(groups, merged_into, target, missing)
    return remaining


@jit_inner
def _create_initial_groups(counts: Floats, is_ordered: bool, is_numeric: bool, branches: Codes) -> Floats:
    """Return the counts of a group per entry, and write each entry's group to `branches`.

    More than `MAX_GROUPS` entries are pooled into consecutive runs of about equal weight.
    """
    value_count = len(counts) - 1
    order = np.empty(value_count, np.int64)
    for entry in range(value_count):
        order[entry] = branches[entry] = entry
    group_count = value_count
    if value_count > MAX_GROUPS:
        if not is_ordered and is_numeric:
            sort_indices(compute_category_means(counts[:value_count], 0.0), order)
        elif not is_ordered:
            sort_indices(compute_category_scores(counts[:value_count], np.ones(counts.shape[1]), 0.0), order)
        total_weight, cumulative, group_count = 0.0, 0.0, 1
        for entry in range(value_count):
            total_weight += compute_weight(counts, entry, is_numeric)
        for position in range(value_count):
            group_count += cumulative >= total_weight * group_count / MAX_GROUPS
            branches[order[position]] = group_count - 1
            cumulative += compute_weight(counts, order[position], is_numeric)
    branches[value_count] = group_count
    groups = np.zeros((group_count + 1, counts.shape[1]))
    for entry in range(len(counts)):
        for label in range(counts.shape[1]):
            groups[branches[entry], label] += counts[entry, label]
    return groups


@jit_kernel
def _merge_tables(tables: CountTables, min_weight: float, is_numeric: bool, out: TableSplits) -> None:
    """Write each table's merged groups to `out`, with the scores chi-square or F, dof, log p and adjusted log p."""
    class_totals = np.empty(tables.counts.shape[1])
    for table in range(len(tables.kinds)):
        start, end = tables.starts[table], tables.starts[table + 1]
        counts, branches = tables.counts[start:end], out.branches[start:end]
        is_ordered, has_missing = (
            tables.kinds[table] != CATEGORY,
            compute_weight(counts, len(counts) - 1, is_numeric) > 0,
        )
        category_count = len(counts) - 1 + has_missing
        if category_count < 2:
            continue
        groups = _create_initial_groups(counts, is_ordered, is_numeric, branches)
        merged_into, group_branches = np.empty(len(groups), np.int32), np.empty(len(groups), np.int32)
        for group in range(len(groups)):
            merged_into[group] = group
        remaining = _merge_groups(
            groups, merged_into, len(groups) - 1 + (has_missing and not is_ordered), is_ordered, min_weight, is_numeric
        )
        if not has_missing:
            merged_into[-1] = 0
        elif is_ordered:
            remaining = _assign_missing_group(groups, merged_into, remaining, min_weight, is_numeric)
        if remaining < 2:
            continue
        branch = -1
        for group in range(len(groups)):
            branch += merged_into[group] == group
            group_branches[group] = branch
        for entry in range(len(counts)):
            branches[entry] = group_branches[merged_into[branches[entry]]]
        statistic, dof, log_p = compare_groups(groups, is_numeric, class_totals)
        out.scores[table, 0], out.scores[table, 1], out.scores[table, 2] = statistic, dof, log_p
        out.scores[table, 3] = log_p + _compute_log_bonferroni(category_count, remaining, is_ordered, has_missing)


class CHAIDLearner(LevelwiseLearner):
    """Grows while any adjusted p-value is below 1. Pruning to `alpha` gives the tree that stopping there would."""

    method = "chaid"
    size_setting = "alpha"
    bin_count = 10
    grows_with_costs = False  # a significance test needs the unscaled counts

    def list_sizes(self) -> tuple[float, ...]:
        return (0.5, 0.2, 0.1, 0.05, 0.01, 1e-3, 1e-4, 1e-6, 1e-10, 1e-20)

    def _split_tables(self, tables: CountTables) -> TableSplits:
        table_splits = TableSplits.create_empty(tables, 4)
        _merge_tables(tables, self._min_weight, self.cases.is_regression, table_splits)
        return table_splits

    def _compute_merits(self, scores: Floats) -> Floats:
        return -scores[..., -1]

    def _get_measure_names(self) -> tuple[Message, ...]:
        return Message("chi-square"), Message("degrees of freedom"), Message("p-value"), Message("adjusted p-value")

    def _to_display_scores(self, scores: Floats) -> Floats:
        return np.column_stack([scores[:, :2], to_p_values(scores[:, 2:])])

    def _get_rejection_reason(self, merit: float) -> Message | None:
        alpha = self.settings.alpha
        return None if -merit <= log(alpha) else Message("not significant at the level {alpha:g}", alpha=alpha)

    def _decide_pruning(self, size: float | None) -> PruningPlan:
        merits = self._growth_result[1]
        size = self.settings.alpha if size is None else size
        measure = Message("significance level (as a leaf) against adjusted p-value (as a split)")
        return PruningPlan(-merits <= log(size), measure, np.full(len(merits), size), to_p_values(-merits), size)


class CHAIDRegressionLearner(RegressionLearner, CHAIDLearner):
    column_count = 3

    def _get_measure_names(self) -> tuple[Message, ...]:
        return Message("F statistic"), *super()._get_measure_names()[1:]
