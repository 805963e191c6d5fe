"""Kernels that bin values, and that build and measure sets of rows. A set has a bit per row, in int64 words."""

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Indices
from ...jit.decorators import jit_force_inline, jit_kernel
from ...jit.intrinsics import count_bits

type Bitsets = NDArray[np.int64]

WORD_BITS = 64


def pack_rows(masks: np.ndarray) -> Bitsets:
    """Return the bitset of each row of `masks`, in which a nonzero entry is a member."""
    packed = np.zeros((len(masks), -(-masks.shape[1] // WORD_BITS) * 8), np.uint8)
    packed[:, : -(-masks.shape[1] // 8)] = np.packbits(masks, axis=1, bitorder="little")
    return packed.view("<i8")


@jit_kernel
def assign_bins(values: Floats, thresholds: Floats) -> NDArray[np.uint8]:
    """Return the number of `thresholds` below each of `values`; for NaN, one more than the highest such number."""
    bins = np.empty(len(values), np.uint8)
    for row in range(len(values)):
        value, below_count = values[row], 0
        for index in range(len(thresholds)):  # vectorized, and so faster than a binary search
            below_count += thresholds[index] < value
        bins[row] = len(thresholds) + 1 if np.isnan(value) else below_count
    return bins


@jit_kernel
def fill_bitsets(
    bitsets: Bitsets, bins: NDArray[np.uint8], bin_count: int, range_starts: Indices, ranges: Indices
) -> None:
    """Add to each of one field's `bitsets` the rows whose bin is in one of that condition's `ranges`."""
    word_count = bitsets.shape[1]
    below = np.zeros((bin_count + 1, word_count), np.int64)  # at index i: the rows of the bins before i
    for row in range(len(bins)):
        below[np.int64(bins[row]) + 1, row // WORD_BITS] |= 1 << (row % WORD_BITS)
    for index in range(bin_count):
        previous, current = below[index], below[index + 1]
        for word in range(word_count):
            current[word] |= previous[word]
    for condition in range(len(bitsets)):
        bitset = bitsets[condition]
        for index in range(range_starts[condition], range_starts[condition + 1]):
            start, end = below[ranges[index, 0]], below[ranges[index, 1]]
            for word in range(word_count):
                bitset[word] |= start[word] ^ end[word]


@jit_force_inline
def count_shared_rows(first: Bitsets, second: Bitsets) -> int:
    row_count = 0
    for word in range(len(first)):
        row_count += count_bits(first[word] & second[word])
    return row_count


@jit_force_inline
def intersect_rows(result: Bitsets, first: Bitsets, second: Bitsets) -> int:
    """Write the intersection of `first` and `second` to `result`, and return its number of rows."""
    for word in range(len(result)):
        result[word] = first[word] & second[word]
    return count_shared_rows(result, result)


@jit_force_inline
def sum_planes(rows: Bitsets, planes: Bitsets) -> int:
    """Return the sum over `rows` of the integers whose bit i is in `planes[i]`."""
    total = 0
    for bit in range(len(planes)):
        total += count_shared_rows(rows, planes[bit]) << bit
    return total


@jit_kernel
def measure_pairs(pairs: Indices, bitsets: Bitsets, level_planes: Bitsets, square_planes: Bitsets) -> Floats:
    """Return [3, pairs]: the count of the rows that meet both conditions, their levels' sum and their squares' sum."""
    moments, rows = np.empty((3, len(pairs))), np.empty(bitsets.shape[1], np.int64)
    for index in range(len(pairs)):
        moments[0, index] = intersect_rows(rows, bitsets[pairs[index, 0]], bitsets[pairs[index, 1]])
        moments[1, index] = sum_planes(rows, level_planes)
        moments[2, index] = sum_planes(rows, square_planes)
    return moments
