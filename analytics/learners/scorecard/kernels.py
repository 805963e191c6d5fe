"""The passes over rows and levels that the search for terms repeats."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ...core.arrays import Codes, Floats, Indices, Mask
from ...jit.decorators import jit_kernel, jit_kernel_no_refcount, unsigned
from ..levelwise.category_axis import sort_indices

STATISTIC_COUNT = 4
RESIDUAL, HESSIAN, WEIGHT, COUNT = range(STATISTIC_COUNT)  # the columns of row statistics and of histograms


class LevelTable(NamedTuple):
    """The levels of all fields, numbered consecutively."""

    codes: np.ndarray  # uint8 [rows, fields]: each row's level within the field
    starts: Indices  # [fields + 1]: each field's first level
    is_ordered: Mask
    directions: Indices  # per field: 1 or -1 if the sum of the terms must rise or fall with it, else 0


class ScanOptions(NamedTuple):
    ridge: float
    min_weight: float  # of the rows that pass a candidate, of the other rows of its parent, and of a new bin
    category_prior: float  # in units of the Hessian: shrinks the mean residuals that order categories
    category_penalty: float  # the gain expected by chance, per category beyond two


def _emit_add_statistics(context: Any, histogram: Any, level: Any, values: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector_type = ir.VectorType(ir.DoubleType(), STATISTIC_COUNT)
        vector = vector_type(None)
        for index in range(STATISTIC_COUNT):
            vector = builder.insert_element(vector, builder.extract_value(arguments[2], index), ir.IntType(32)(index))
        data = context.make_array(histogram)(context, builder, arguments[0]).data
        pointer = builder.gep(builder.bitcast(data, vector_type.as_pointer()), [arguments[1]])
        builder.store(builder.fadd(builder.load(pointer, align=8), vector), pointer, align=8)

    return types.void(histogram, types.int64, values), generate_code


# `histogram[level] += values`, for a C-contiguous array and a tuple, as one vector addition. numba would emit four.
_add_statistics: Any = intrinsic(_emit_add_statistics)


@jit_kernel
def compute_histogram(codes: np.ndarray, starts: Indices, rows: Codes, statistics: Floats) -> Floats:
    """Return [levels, statistics]: the sums of `statistics` over `rows`, for every field."""
    histogram = np.zeros((starts[-1], STATISTIC_COUNT))  # numba aligns it, so no level straddles two cache lines
    for row in rows:
        index = unsigned(row)
        values = statistics[index, 0], statistics[index, 1], statistics[index, 2], statistics[index, 3]
        for field in range(codes.shape[1]):
            _add_statistics(histogram, starts[field] + codes[index, field], values)
    return histogram


@jit_kernel_no_refcount
def select_rows(rows: Codes, column: np.ndarray, levels: Mask, selected: Codes) -> int:
    """Write those of `rows` whose level in `column` is one of `levels` to `selected`, and return their number."""
    count = 0
    for row in rows:
        selected[unsigned(count)] = row
        count += levels[column[unsigned(row)]]
    return count


@jit_kernel
def sum_products(design: np.ndarray, rows: Codes, statistics: Floats, products: Floats) -> float:
    """Fill `products` with the Hessian-weighted column sums of `design` over `rows`, and return their residual.

    `design` is uint8 [rows, a multiple of 4], a bit per column. Summing by the value of each byte takes one addition
    per eight columns.
    """
    sums, residual = np.zeros((design.shape[1], 256)), 0.0
    for first in range(0, design.shape[1], 4):
        residual = 0.0
        for row in rows:
            index = unsigned(row)
            hessian = statistics[index, HESSIAN]
            residual += statistics[index, RESIDUAL]
            for offset in range(4):
                byte = unsigned(first + offset)
                sums[byte, design[index, byte]] += hessian
    for byte in range(design.shape[1]):
        for bit in range(7, -1, -1):  # sum the upper half, and fold it onto the lower
            total = 0.0
            for value in range(1 << bit):
                upper = sums[byte, unsigned(value + (1 << bit))]
                total += upper
                sums[byte, value] += upper
            products[8 * byte + bit] = total
    return residual


@jit_kernel_no_refcount
def toggle_column(design: np.ndarray, rows: Codes, column: int) -> None:
    for row in rows:
        design[unsigned(row), unsigned(column >> 3)] ^= 1 << (column & 7)


@jit_kernel_no_refcount
def add_to_rows(values: Floats, rows: Codes, amount: float) -> None:
    for row in rows:
        values[unsigned(row)] += amount


@jit_kernel
def scan_levels(
    table: LevelTable,
    histogram: Floats,
    outside_hessian: float,
    parent_sign: int,
    is_cut: Mask,
    options: ScanOptions,
    gains: Floats,
    selections: Mask,
) -> None:
    """Find each field's best set of levels within a parent's rows, by an estimate of its Newton gain.

    The estimate projects out only the parent and the neighbouring cuts.

    Args:
        table: The levels.
        histogram: [levels, statistics], of the parent's rows.
        outside_hessian: The Hessian of the other rows; 0 if the parent is itself a term, or all rows.
        parent_sign: The sign that the parent requires of a term's weight; 0 for either.
        is_cut: Per level, whether a term already cuts the parent's rows after it.
        options: The penalties and the minimum weight.
        gains: [fields, 2]. Receives each field's gain beyond chance, or 0 if it has no valid set; and the chance gain.
        selections: Receives, per level, whether it is in its field's set.
    """
    ridge, min_weight, category_prior, category_penalty = options
    order, scores = np.empty(256, np.int64), np.empty(256)
    for field in range(len(gains)):
        start, is_ordered = table.starts[field], table.is_ordered[field]
        sums, direction = histogram[start : table.starts[field + 1]], table.directions[field]
        missing = len(sums) - 1
        residual = hessian = weight = penalty = 0.0
        for level in range(len(sums)):
            residual, hessian, weight = residual + sums[level, 0], hessian + sums[level, 1], weight + sums[level, 2]
            order[level], selections[start + level] = level, False
        gains[field, 0] = gains[field, 1] = 0
        if weight < 2 * min_weight or not hessian > 0:
            continue
        if not is_ordered:
            for level in range(len(sums)):
                score = (sums[level, 0] - sums[level, 1] * residual / hessian) / (sums[level, 1] + category_prior)
                scores[level] = np.rint(score * 1e10) if sums[level, 2] > 1e-9 * weight else 0.0
                penalty += sums[level, 1] / (sums[level, 1] + 0.1 * category_prior)
            sort_indices(scores[: len(sums)], order)
            penalty = category_penalty * max(penalty - 2, 0.0)
        # The levels order[:count] are cut in two. An ordered field's missing level joins either side.
        count = missing if is_ordered else len(sums)
        best_gain, min_gain, best_position, best_side, best_missing_side = 0.0, penalty + 1e-12, -1, 0, 0
        for missing_side in range(2 if is_ordered and sums[missing, 2] > 1e-9 * weight else 1):
            left, left_hessian, left_weight = 0.0, 0.0, 0.0
            if is_ordered and missing_side == 0:
                left, left_hessian, left_weight = sums[missing, 0], sums[missing, 1], sums[missing, 2]
            below = above = 0.0  # the Hessians from the previous existing cut, and up to the next
            below_weight = above_weight = 0.0  # the same for the weights, without an ordered field's missing level
            for position in range(count):
                if position:
                    level = order[position - 1]
                    left, left_hessian = left + sums[level, 0], left_hessian + sums[level, 1]
                    left_weight += sums[level, 2]
                    below, above = below + sums[level, 1], above - sums[level, 1]
                    below_weight, above_weight = below_weight + sums[level, 2], above_weight - sums[level, 2]
                if position == 0 or is_cut[start + position - 1]:
                    below, above = (0.0 if position else left_hessian), 0.0
                    below_weight = above_weight = 0.0
                    for level in range(position, count):
                        above, above_weight = above + sums[order[level], 1], above_weight + sums[order[level], 2]
                        if is_cut[start + level]:
                            break
                    if position:
                        continue
                    above += sums[missing, 1] * missing_side
                if min(left_weight, weight - left_weight) < min_weight:
                    continue
                # Otherwise a cut in the tail stands in for "is missing", and its few rows get that level's weight.
                if position and min(below_weight, above_weight) < min_weight:
                    continue
                for side in range(2):
                    sign = direction * (2 * side - 1) if position else 0
                    if sign * parent_sign < 0:
                        continue
                    own, rest = (above, below) if side else (below, above)
                    own_residual = residual - left if side else left
                    rest += outside_hessian
                    numerator, denominator = own_residual**2 * (own + rest), own * rest + ridge * (own + rest)
                    if numerator > min_gain * denominator > 0 and (sign or parent_sign) * own_residual >= 0:
                        best_gain, best_position, best_side = numerator / denominator, position, side
                        min_gain, best_missing_side = best_gain * (1 + 1e-9), missing_side
        if best_position >= 0:
            gains[field, 0], gains[field, 1] = best_gain - penalty, penalty
            for position in range(count):
                selections[start + order[position]] = (position >= best_position) == (best_side == 1)
            if is_ordered:
                selections[start + missing] = best_missing_side == best_side
