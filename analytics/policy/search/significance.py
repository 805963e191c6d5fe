"""The test of whether some rows have a higher target than the others in a set that contains them."""

import numpy as np

from ...core.arrays import Codes, Floats
from ...jit.decorators import jit_inner, jit_no_refcount, signed
from ...jit.intrinsics import count_trailing_zeros
from .bitsets import WORD_BITS, Bitsets
from .target_levels import Levels

_MAX_ITERATIONS = 50
_TOLERANCE = 1e-6
_MIN_STEP = 1e-9


@jit_no_refcount
def _compute_log_likelihood(
    counts: Floats, row_count: float, level_sum: float, intercept: float, slope: float
) -> float:
    total = intercept * row_count + slope * level_sum
    for level in range(len(counts)):
        if counts[level]:
            logit = intercept + slope * level
            total -= counts[level] * (max(logit, 0.0) + np.log1p(np.exp(-abs(logit))))
    return total


@jit_no_refcount
def compute_deviance(counts: Floats, row_count: float, level_sum: float) -> float:
    """Return the likelihood-ratio statistic of a logistic regression of membership on the level; 0 if it falls.

    With two levels this is the G statistic. Its signed root is the saddlepoint approximation to the permutation test,
    and so, unlike a t statistic, stays normal in the far tail for a rare class or a skewed target.

    Args:
        counts: The number of rows at each level, members or not.
        row_count: The number of members.
        level_sum: The sum of their levels.
    """
    total_count = total_sum = 0.0
    for level in range(len(counts)):
        total_count += counts[level]
        total_sum += counts[level] * level
    if level_sum * total_count <= row_count * total_sum or not 0 < row_count < total_count:
        return 0.0
    intercept, slope = np.log(row_count / (total_count - row_count)), 0.0
    initial = current = _compute_log_likelihood(counts, row_count, level_sum, intercept, slope)
    for _ in range(_MAX_ITERATIONS):  # Newton's method, with step halving
        count_error, sum_error, weight_sum, first_moment, second_moment = row_count, level_sum, 0.0, 0.0, 0.0
        for level in range(len(counts)):
            share = 1 / (1 + np.exp(-intercept - slope * level))
            weight = counts[level] * share * (1 - share)
            count_error -= counts[level] * share
            sum_error -= counts[level] * share * level
            weight_sum += weight
            first_moment += weight * level
            second_moment += weight * level * level
        determinant = weight_sum * second_moment - first_moment * first_moment
        intercept_step = (second_moment * count_error - first_moment * sum_error) / determinant
        slope_step = (weight_sum * sum_error - first_moment * count_error) / determinant
        step, gain = 2.0, 0.0
        while not gain > 0 and step > _MIN_STEP:
            step /= 2
            next_intercept, next_slope = intercept + step * intercept_step, slope + step * slope_step
            gain = _compute_log_likelihood(counts, row_count, level_sum, next_intercept, next_slope) - current
        if not gain > _TOLERANCE:
            break
        intercept, slope, current = intercept + step * intercept_step, slope + step * slope_step, current + gain
    return 2 * (current - initial)


@jit_no_refcount
def _compute_design_effect(
    inner: Bitsets, outer: Bitsets, levels: Levels, customers: Codes, share: float, mean: float
) -> float:
    """Return the cluster-robust variance of the score statistic over its variance for independent rows; at least 1."""
    row_squares = customer_squares = customer_sum = 0.0
    customer = -1
    for word in range(len(outer)):
        bits = outer[word]
        while bits:
            bit = count_trailing_zeros(bits)
            bits &= bits - 1
            row = word * WORD_BITS + bit
            if customers[row] != customer:
                customer_squares += customer_sum * customer_sum
                customer, customer_sum = customers[row], 0.0
            score = (((inner[word] >> bit) & 1) - share) * (levels[row] - mean)
            customer_sum += score
            row_squares += score * score
    return max(1.0, (customer_squares + customer_sum * customer_sum) / row_squares)


@jit_inner
def is_significant(
    inner: Bitsets, outer: Bitsets, levels: Levels, level_count: int, customers: Codes, critical_value: float
) -> bool:
    """Return whether the rows `inner` have higher `levels` than the rest of `outer`.

    `critical_value` is a squared normal quantile. `customers` is sorted, or is empty if the rows are independent.
    """
    counts = np.zeros(level_count)
    outer_count = outer_sum = inner_count = inner_sum = 0
    for word in range(len(outer)):
        bits = outer[word]
        while bits:
            bit = count_trailing_zeros(bits)
            bits &= bits - 1
            level, is_inner = signed(levels[word * WORD_BITS + bit]), (inner[word] >> bit) & 1
            counts[level] += 1
            outer_count, outer_sum = outer_count + 1, outer_sum + level
            inner_count, inner_sum = inner_count + is_inner, inner_sum + is_inner * level
    design_effect = 1.0
    if len(customers):
        share, mean = inner_count / outer_count, outer_sum / outer_count
        design_effect = _compute_design_effect(inner, outer, levels, customers, share, mean)
    # Half an independent observation is the continuity correction.
    return compute_deviance(counts, float(inner_count), inner_sum - design_effect / 2) >= critical_value * design_effect
