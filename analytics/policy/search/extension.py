"""The kernel that extends rules by one condition, from a histogram of each rule's rows."""

import numpy as np

from ...core.arrays import Floats, Indices
from ...jit.decorators import jit_force_inline, jit_kernel, unsigned
from ...jit.intrinsics import count_trailing_zeros
from .bitsets import WORD_BITS, Bitsets, intersect_rows, sum_planes
from .space import SearchSpace

_COUNT_SHIFT = 32  # a histogram entry has its row count above this bit, and its sum of levels below
_SUM_MASK = (1 << _COUNT_SHIFT) - 1


@jit_force_inline
def _fill_histogram(cumulative: Indices, rows: Bitsets, first_field: int, space: SearchSpace) -> None:
    """Set `cumulative[i]` to the total of `rows` in the bins before i, for the fields from `first_field`."""
    bins, bin_starts, levels = space.bins, space.bin_starts, space.levels
    for index in range(bin_starts[first_field], len(cumulative)):
        cumulative[unsigned(index)] = 0
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row = unsigned(word * WORD_BITS + count_trailing_zeros(bits))
            bits &= bits - 1
            entry = (1 << _COUNT_SHIFT) + np.int64(levels[row])
            for field in range(first_field, bins.shape[1]):
                cumulative[unsigned(bin_starts[unsigned(field)] + bins[row, unsigned(field)] + 1)] += entry
    total = 0
    for index in range(bin_starts[first_field], len(cumulative)):
        total += cumulative[unsigned(index)]
        cumulative[unsigned(index)] = total


@jit_kernel
def extend_rules(
    parents: Indices,
    space: SearchSpace,
    min_scores: Floats,
    base: float,
    min_rows: int,
    max_rows: int,
    is_exhaustive: bool,
) -> Indices:
    """Return [extensions, 4]: an index in `parents`, the added condition, the row count and the sum of levels.

    Args:
        parents: [rules, 2]: the conditions of the rules to extend.
        space: The rows and conditions.
        min_scores: Per condition, the score statistic that it must reach within its parent's rows.
        base: The mean level of all rows.
        min_rows: The minimum row count of an extension.
        max_rows: Its maximum row count.
        is_exhaustive: If true, return every extension by a condition after the parent's last. Otherwise, return the
            extension of the highest quality in each family.
    """
    padding, fields, families, ranges = len(space.fields) - 1, space.fields, space.families, space.ranges
    extensions, extension_count = np.empty((len(parents) * padding, 4), np.int64), 0
    rows, cumulative = np.empty(space.bitsets.shape[1], np.int64), np.empty(space.bin_starts[-1] + 1, np.int64)
    best_qualities, slots = np.empty(families[padding]), np.empty(families[padding], np.int64)
    for index in range(len(parents)):
        first, second = parents[index, 0], parents[index, 1]
        start = (first if second == padding else second) + 1 if is_exhaustive and first != padding else 0
        parent_rows = intersect_rows(rows, space.bitsets[first], space.bitsets[second])
        mean = sum_planes(rows, space.level_planes) / parent_rows
        variance = sum_planes(rows, space.square_planes) / parent_rows - mean * mean
        _fill_histogram(cumulative, rows, fields[start], space)
        for family in range(len(slots)):
            slots[family] = -1
        for condition in range(start, padding):
            family, offset, total = families[condition], space.bin_starts[fields[condition]], 0
            for entry in range(space.range_starts[condition], space.range_starts[condition + 1]):
                total += cumulative[unsigned(offset + ranges[entry, 1])]
                total -= cumulative[unsigned(offset + ranges[entry, 0])]
            row_count, level_sum = total >> _COUNT_SHIFT, total & _SUM_MASK
            excess = level_sum - row_count * mean
            if (
                excess <= 0
                or not min_rows <= row_count <= min(max_rows, parent_rows - 1)
                or excess * excess < min_scores[condition] * variance * row_count * (1 - row_count / parent_rows)
                or family in (families[first], families[second])
            ):
                continue
            slot = extension_count
            if not is_exhaustive:
                quality = (level_sum - row_count * base) / np.sqrt(row_count)
                if slots[family] < 0:
                    slots[family] = slot
                elif quality <= best_qualities[family]:
                    continue
                slot, best_qualities[family] = slots[family], quality
            extensions[slot, 0], extensions[slot, 1] = index, condition
            extensions[slot, 2], extensions[slot, 3] = row_count, level_sum
            extension_count = max(extension_count, slot + 1)
    return extensions[:extension_count].copy()
