"""Ranking a numeric field with one integer sort."""

import math

from ...core.arrays import Codes, Floats, Indices
from ...jit.decorators import jit_kernel_no_refcount, unsigned
from ...jit.intrinsics import cast_to_bits


@jit_kernel_no_refcount
def pack_keys(values: Floats, row_bits: int, keys: Indices, ranks: Codes) -> int:
    """Write a sort key for each non-missing value to `keys`, set all `ranks` to -1, and return the number of keys.

    A key is the value's leading bits, followed by the row index in the low `row_bits` bits.
    """
    key_count = 0
    for row in range(len(values)):
        bits = cast_to_bits(values[row] + 0.0)  # adding 0.0 turns -0.0 into 0.0
        keys[unsigned(key_count)] = (bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)) >> row_bits << row_bits | row
        key_count += values[row] == values[row]
        ranks[row] = -1
    return key_count


@jit_kernel_no_refcount
def assign_ranks(values: Floats, keys: Indices, row_bits: int, ranks: Codes, rank_rows: Codes) -> int:
    """Fill `ranks` and `rank_rows` from the sorted `keys`, and return the number of distinct `values`.

    An insertion sort reorders the values that differ only in the truncated bits. Return -1 if that takes too many
    swaps.
    """
    row_mask, swap_budget, rank, index, previous_value = (1 << row_bits) - 1, 4 * len(keys), -1, 0, -math.inf
    while index < len(keys):
        key = keys[unsigned(index)]
        row = unsigned(key & row_mask)
        value = values[row]
        if value >= previous_value:
            rank += value > previous_value
            ranks[row], rank_rows[unsigned(rank)], previous_value = rank, row, value
            index += 1
            continue
        while index and values[keys[index - 1] & row_mask] > value:
            keys[index], keys[index - 1] = keys[index - 1], key
            index -= 1
            swap_budget -= 1
        if swap_budget < 0:
            return -1
        rank = ranks[keys[index - 1] & row_mask] if index else -1
        previous_value = values[keys[index - 1] & row_mask] if index else -math.inf
    return rank + 1
