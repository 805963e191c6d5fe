"""Entropy, class-count arithmetic and Stirling numbers. Logarithms are base 2."""

import math
from functools import cache

import numpy as np

from ...core.arrays import Floats
from ...jit.decorators import jit_force_inline, jit_no_refcount
from ...jit.intrinsics import cast_to_bits, cast_to_float

BITS_PER_NAT = 1 / math.log(2)
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD  # the float64 bit pattern of √½
_TWO_TO_52_BITS = 0x4330000000000000
_STIRLING_TABLE_SIZE = 256


@jit_force_inline
def xlogx(x: float) -> float:
    """Return x·log₂x to 14 digits, and 0 for x = 0. Unlike a call to `log`, it lets the calling loop vectorize."""
    bits = cast_to_bits(abs(x))
    biased_exponent = (bits + (1023 << 52) - _SQRT_HALF_BITS) >> 52 & 0xFFF
    mantissa = cast_to_float(bits - ((biased_exponent - 1023) << 52))  # between √½ and √2
    exponent = cast_to_float(biased_exponent | _TWO_TO_52_BITS) - (2.0**52 + 1023)
    z = (mantissa - 1) / (mantissa + 1)
    z2 = z * z
    z4 = z2 * z2
    low_terms = 1 + z2 * (1 / 3) + z4 * (1 / 5 + z2 * (1 / 7))
    high_terms = 1 / 9 + z2 * (1 / 11) + z4 * (1 / 13 + z2 * (1 / 15))
    return x * (exponent + 2 * BITS_PER_NAT * z * (low_terms + z4 * z4 * high_terms))


@jit_force_inline
def sum_counts(counts: Floats) -> float:
    result = 0.0
    for index in range(len(counts)):
        result += counts[index]
    return result


@jit_force_inline
def sum_unweighted(counts: Floats, class_weights: Floats) -> float:
    """Return the sum of `counts` with `class_weights` divided out."""
    weight = 0.0
    for label in range(len(counts)):
        weight += counts[label] / class_weights[label]
    return weight


@jit_force_inline
def find_majority_class(counts: Floats) -> int:
    """Return the index of the largest of `counts`; the first among those that are equal up to rounding error."""
    best = 0
    for label in range(1, len(counts)):
        if counts[label] > counts[best] + 1e-9:
            best = label
    return best


@jit_no_refcount
def compute_information(counts: Floats) -> float:
    """Return the entropy of `counts` in bits, times their sum."""
    class_terms = 0.0
    for label in range(len(counts)):
        if counts[label] > 0:
            class_terms += xlogx(counts[label])
    return xlogx(sum_counts(counts)) - class_terms


@cache
def build_stirling_table() -> Floats:
    """Return log₂ of the Stirling numbers of the second kind, indexed by [item count, group count]."""
    table = np.full((_STIRLING_TABLE_SIZE, _STIRLING_TABLE_SIZE), -np.inf)
    table[0, 0] = 0
    log_group_counts = np.log2(np.arange(1, _STIRLING_TABLE_SIZE))
    for item_count in range(1, _STIRLING_TABLE_SIZE):
        table[item_count, 1:] = np.logaddexp2(table[item_count - 1, :-1], table[item_count - 1, 1:] + log_group_counts)
    return table


@jit_no_refcount
def compute_log_stirling(table: Floats, item_count: int, group_count: int) -> float:
    """Return log₂ of the number of partitions of `item_count` items into `group_count` groups.

    Beyond the size of `table` it uses Temme's approximation, which is then within 0.001 bits.
    """
    if item_count < len(table):
        return table[item_count, group_count]
    if group_count == item_count or group_count == 1:
        return 0.0
    ratio = item_count / group_count
    root = ratio  # Newton's method for root = ratio·(1 − exp(−root)), from above
    for _step in range(40):
        root -= (root + ratio * math.expm1(-root)) / (1 - ratio * math.exp(-root))
    remainder = 1 - ratio + root
    nats = 0.5 * math.log((ratio - 1) / (ratio * remainder)) + (item_count - group_count) * math.log((ratio - 1) / root)
    nats += item_count * math.log(group_count) - group_count * math.log(item_count) + group_count * remainder
    nats += math.lgamma(item_count + 1.0) - math.lgamma(group_count + 1.0) - math.lgamma(item_count - group_count + 1.0)
    return nats * BITS_PER_NAT
