"""CHAID's tests that the groups of a count table do not differ: chi-square, or with `is_numeric` the F test."""

from ...core.arrays import Floats
from ...jit.decorators import jit_inner
from .count_tables import SQUARES, SUM, WEIGHT
from .log_p_values import compute_chi_square_log_p, compute_f_log_p
from .pearson import compute_chi_square, sum_entry

# Of a sum of squares, a smaller share is rounding error. It also keeps F finite where each group is constant.
MIN_SQUARES_SHARE = 1e-12


@jit_inner
def compute_weight(groups: Floats, group: int, is_numeric: bool) -> float:
    return groups[group, WEIGHT] if is_numeric else sum_entry(groups, group)


@jit_inner
def _compute_f_test(between: float, within: float, squares: float, dof: float, weight: float) -> tuple[float, float]:
    """Return F and its log p-value. `squares` is the uncentred sum of squares from which `within` was computed."""
    within_dof = weight - dof - 1
    if between <= MIN_SQUARES_SHARE * squares or within_dof <= 0:
        return 0.0, 0.0
    statistic = between / dof / (max(within, MIN_SQUARES_SHARE * squares) / within_dof)
    return statistic, compute_f_log_p(statistic, dof, within_dof)


@jit_inner
def compute_pair_log_p(groups: Floats, first: int, second: int, is_numeric: bool) -> float:
    """Return the log p-value of the test that groups `first` and `second` have equal class rates or means."""
    size, other_size = compute_weight(groups, first, is_numeric), compute_weight(groups, second, is_numeric)
    if is_numeric:
        mean, other_mean = groups[first, SUM] / size, groups[second, SUM] / other_size
        squares = groups[first, SQUARES] + groups[second, SQUARES]
        between = (mean - other_mean) ** 2 * size * other_size / (size + other_size)
        within = squares - size * mean**2 - other_size * other_mean**2
        return _compute_f_test(between, within, squares, 1.0, size + other_size)[1]
    statistic, dof = 0.0, -1.0
    for label in range(groups.shape[1]):
        class_total = groups[first, label] + groups[second, label]
        if class_total > 0:
            statistic += (groups[first, label] * other_size - groups[second, label] * size) ** 2 / class_total
            dof += 1
    return compute_chi_square_log_p(statistic / (size * other_size), dof)


@jit_inner
def compare_groups(groups: Floats, is_numeric: bool, class_totals: Floats) -> tuple[float, float, float]:
    """Return the statistic of the nonempty `groups` of one node, its (between-group) dof and its log p-value.

    `class_totals` is a scratch buffer with one element per column.
    """
    if not is_numeric:
        statistic, dof = compute_chi_square(groups, class_totals)
        return statistic, dof, compute_chi_square_log_p(statistic, dof)
    weight, between, squares, dof = 0.0, 0.0, 0.0, -1.0
    for group in range(len(groups)):
        if groups[group, WEIGHT] > 0:
            weight += groups[group, WEIGHT]
            between += groups[group, SUM] ** 2 / groups[group, WEIGHT]  # the node's mean is 0
            squares += groups[group, SQUARES]
            dof += 1
    statistic, log_p = _compute_f_test(between, squares - between, squares, dof, weight)
    return statistic, dof, log_p
