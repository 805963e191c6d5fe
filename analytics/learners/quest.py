"""QUEST (Loh and Shih, 1997): significance tests select the field, then discriminant analysis sets the threshold."""

from math import log, sqrt

import numpy as np

from ..core.arrays import Codes, Floats, Indices
from ..jit.decorators import jit_inner, jit_kernel
from ..messages import Message
from ..models.encoding import CATEGORY
from .levelwise.binary_splits import compute_split_score
from .levelwise.category_axis import compute_category_scores, sort_indices
from .levelwise.cost_complexity import CostComplexityLearner
from .levelwise.count_tables import CountTables, TableSplits
from .levelwise.log_p_values import compute_chi_square_log_p, compute_f_log_p
from .levelwise.pearson import compute_chi_square, sum_entry, to_p_values

ALPHA = 0.05
MAX_F = 1e15  # replaces an infinite F, where the within-class variance is zero
SIZE, MEAN, SQUARES = 0, 1, 2


@jit_inner
def _compute_moments(counts: Floats, values: Floats, centres: Floats, use_deviations: bool, out: Floats) -> None:
    """Write each class's SIZE, MEAN and SQUARES (the sum of squared deviations) to `out`.

    They are of `values`, or with `use_deviations`, of the absolute deviations from the class's element of `centres`.
    """
    for label in range(counts.shape[1]):
        size = total = squares = 0.0
        for entry in range(len(counts)):
            size += counts[entry, label]
            total += counts[entry, label] * (abs(values[entry] - centres[label]) if use_deviations else values[entry])
        mean = total / size if size > 0 else 0.0
        for entry in range(len(counts)):
            value = abs(values[entry] - centres[label]) if use_deviations else values[entry]
            squares += counts[entry, label] * (value - mean) ** 2
        out[SIZE, label], out[MEAN, label], out[SQUARES, label] = size, mean, squares


@jit_inner
def _compute_anova(moments: Floats) -> tuple[float, float]:
    """Return the F statistic of the per-class `moments`, and its log p-value."""
    total_weight = total = within = between = class_count = 0.0
    for label in range(moments.shape[1]):
        total_weight += moments[SIZE, label]
        total += moments[SIZE, label] * moments[MEAN, label]
        within += moments[SQUARES, label]
        class_count += moments[SIZE, label] > 0
    for label in range(moments.shape[1]):
        between += moments[SIZE, label] * (moments[MEAN, label] - total / total_weight) ** 2
    if class_count < 2 or between <= 1e-24 * total_weight:
        return 0.0, 0.0
    dof = max(total_weight - class_count, 1.0)
    statistic = min(between / (class_count - 1) / (within / dof), MAX_F)
    return statistic, compute_f_log_p(statistic, class_count - 1, dof)


@jit_inner
def _assign_superclasses(moments: Floats, groups: Codes) -> None:
    """Write 0 or 1 per class to `groups`, by 2-means on the class means; if all are equal, largest against rest."""
    low, high, largest = np.inf, -np.inf, 0
    for label in range(len(groups)):
        if moments[SIZE, label] > 0:
            low, high = min(low, moments[MEAN, label]), max(high, moments[MEAN, label])
            largest = label if moments[SIZE, label] > moments[SIZE, largest] else largest
    for label in range(len(groups)):
        groups[label] = label != largest
    for _iteration in range(len(groups) if high - low > 1e-12 else 0):
        low_size = low_sum = high_size = high_sum = 0.0
        for label in range(len(groups)):
            size, mean = moments[SIZE, label], moments[MEAN, label]
            groups[label] = mean > (low + high) / 2 + 1e-13
            if groups[label]:
                high_size, high_sum = high_size + size, high_sum + size * mean
            else:
                low_size, low_sum = low_size + size, low_sum + size * mean
        low, high = low_sum / low_size, high_sum / high_size


@jit_inner
def _pool_moments(moments: Floats, class_factors: Floats, groups: Codes, group: int) -> tuple[float, float, float]:
    """Return the unnormalized prior, the mean and the variance of the classes in superclass `group`."""
    size = total = prior = squares = 0.0
    for label in range(len(groups)):
        if groups[label] == group:
            size += moments[SIZE, label]
            total += moments[SIZE, label] * moments[MEAN, label]
            prior += moments[SIZE, label] * class_factors[label]
    for label in range(len(groups)):
        if groups[label] == group:
            squares += moments[SQUARES, label] + moments[SIZE, label] * (moments[MEAN, label] - total / size) ** 2
    return prior, total / size, squares / max(size - 1, 1.0)


@jit_inner
def _find_discriminant_threshold(moments: Floats, class_factors: Floats, groups: Codes) -> float:
    """Return where the two superclasses' normal densities cross in [0, 1); else the midpoint of their means.

    `moments` are of values scaled to [0, 1]. `groups` is a scratch buffer.
    """
    _assign_superclasses(moments, groups)
    prior, mean, variance = _pool_moments(moments, class_factors, groups, groups[0])
    other_prior, other_mean, other_variance = _pool_moments(moments, class_factors, groups, 1 - groups[0])
    midpoint = (mean + other_mean) / 2
    if not (prior > 0 and other_prior > 0):
        return 0.5
    # A superclass with zero variance gets a threshold directly beside its value.
    if min(variance, other_variance) < 1e-20:
        threshold = (
            midpoint if max(variance, other_variance) < 1e-20 else mean if variance < other_variance else other_mean
        )
        return threshold + (1e-12 if threshold <= midpoint else -1e-12)
    a = variance - other_variance
    b = 2 * (mean * other_variance - other_mean * variance)
    c = other_mean**2 * variance - mean**2 * other_variance
    c += variance * other_variance * (2 * log(prior / other_prior) + log(other_variance / variance))
    best_root = np.inf
    if b * b >= 4 * a * c:
        q = -(b + sqrt(b * b - 4 * a * c) * (1 if b >= 0 else -1)) / 2
        for root in (q / a, c / q):
            if abs(root - midpoint) < abs(best_root - midpoint):
                best_root = root
    return best_root if 0 <= best_root < 1 else midpoint


@jit_inner
def _apply_threshold(
    counts: Floats, values: Floats, order: Indices, threshold: float, min_weight: float, branches: Codes
) -> bool:
    """Write the cut at `threshold` to `branches`, moved as needed to leave `min_weight` in both branches.

    Returns False if no cut leaves that weight.
    """
    total_weight, cumulative, cut_position = 0.0, 0.0, -1
    for entry in range(len(counts)):
        total_weight += sum_entry(counts, entry)
    for position in range(len(counts) - 1):
        cumulative += sum_entry(counts, order[position])
        if total_weight - cumulative < min_weight or (cut_position >= 0 and values[order[position]] > threshold):
            break
        if cumulative >= min_weight:
            cut_position = position
    for position in range(cut_position + 1, len(counts)):
        branches[order[position]] = 1
    return cut_position >= 0


@jit_inner
def _assign_missing_branch(counts: Floats, class_factors: Floats, branches: Codes) -> None:
    """Set `branches[-1]`, the branch of missing values, to the one that gives the lower Gini impurity."""
    total, left, left_with_missing = (
        np.zeros(len(class_factors)),
        np.zeros(len(class_factors)),
        np.zeros(len(class_factors)),
    )
    for label in range(len(class_factors)):
        for entry in range(len(counts) - 1):
            total[label] += counts[entry, label] * class_factors[label]
            left[label] += counts[entry, label] * class_factors[label] * (1 - branches[entry])
        total[label] += counts[-1, label] * class_factors[label]
        left_with_missing[label] = left[label] + counts[-1, label] * class_factors[label]
    use_gini = len(class_factors) > 0
    branches[-1] = compute_split_score(left, total, use_gini) > compute_split_score(left_with_missing, total, use_gini)


@jit_kernel
def _evaluate_tables(tables: CountTables, class_factors: Floats, min_weight: float, out: TableSplits) -> None:
    """Write each table's split to `out`, with the scores F or chi-square, its log p, and Levene's log p."""
    class_count = len(class_factors)
    moments, deviation_moments = np.empty((3, class_count)), np.empty((3, class_count))
    ones, class_totals, groups = np.ones(class_count), np.empty(class_count), np.empty(class_count, np.int32)
    for table in range(len(tables.kinds)):
        first, missing = tables.starts[table], tables.starts[table + 1] - 1
        counts, branches = tables.counts[first:missing], out.branches[first : missing + 1]
        if len(counts) < 2:
            continue
        is_unordered, order = tables.kinds[table] == CATEGORY, np.empty(len(counts), np.int64)
        if is_unordered:
            values = compute_category_scores(counts, ones, 0.0)
            sort_indices(values, order)
        else:
            values = np.empty(len(counts))
            for entry in range(len(counts)):
                order[entry] = entry
                values[entry] = tables.centres[tables.levels[first + entry]] / 2  # halved, so the range cannot overflow
        low, high = values[order[0]], values[order[-1]]
        if not high > low:
            continue
        for entry in range(len(counts)):
            values[entry] = (values[entry] - low) / (high - low)
        _compute_moments(counts, values, ones, table < 0, moments)
        if not _apply_threshold(
            counts, values, order, _find_discriminant_threshold(moments, class_factors, groups), min_weight, branches
        ):
            continue
        if sum_entry(tables.counts, missing) > 0:
            _assign_missing_branch(tables.counts[first : missing + 1], class_factors, branches)
        if is_unordered:
            statistic, dof = compute_chi_square(counts, class_totals)
            out.scores[table, 0], out.scores[table, 1] = statistic, compute_chi_square_log_p(statistic, dof)
        else:
            out.scores[table, 0], out.scores[table, 1] = _compute_anova(moments)
            if len(counts) > 2:  # with two values the mean determines the variance
                _compute_moments(counts, values, moments[MEAN], table >= 0, deviation_moments)
                out.scores[table, 2] = _compute_anova(deviation_moments)[1]


def _select_log_p_values(scores: Floats) -> Floats:
    """Return the log p-value by which each field is ranked: that of its ANOVA or chi-square test in `scores`.

    If none of these is significant at a node, a significant Levene test replaces it. Both use Bonferroni's adjustment.
    """
    primary_log_p, levene_log_p = scores[..., 1], scores[..., 2]
    field_count = np.maximum((~np.isnan(primary_log_p)).sum(axis=-1, keepdims=True), 1)
    test_count = field_count + (~np.isnan(levene_log_p)).sum(axis=-1, keepdims=True)
    has_significant = (primary_log_p < np.log(ALPHA / field_count)).any(axis=-1, keepdims=True)
    return np.where(~has_significant & (levene_log_p < np.log(ALPHA / test_count)), levene_log_p, primary_log_p)


class QUESTLearner(CostComplexityLearner):
    method = "quest"

    def _split_tables(self, tables: CountTables) -> TableSplits:
        table_splits = TableSplits.create_empty(tables, 3)
        _evaluate_tables(tables, self._class_factors, self._min_weight, table_splits)
        return table_splits

    def _compute_merits(self, scores: Floats) -> Floats:
        return -_select_log_p_values(scores)

    def _get_measure_names(self) -> tuple[Message, ...]:
        return Message("F or chi-square"), Message("p-value"), Message("deciding p-value")

    def _to_display_scores(self, scores: Floats) -> Floats:
        return np.column_stack([scores[:, 0], to_p_values(scores[:, 1]), to_p_values(_select_log_p_values(scores))])
