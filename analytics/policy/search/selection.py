"""The kernel that selects, in order of quality, the rules that are significant and are no near-duplicates."""

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...jit.decorators import jit_kernel, jit_no_refcount
from .bitsets import Bitsets, count_shared_rows, intersect_rows, sum_planes
from .significance import is_significant
from .space import SearchSpace

MIN_NEW_SHARE = 0.2  # of a rule's rows, the share that no better rule may match
MAX_SIMILARITY = 0.5  # the Jaccard index of a rule's rows and those of any better rule


@jit_no_refcount
def _is_similar(rows: Bitsets, row_count: int, selected: Bitsets) -> bool:
    for other in selected:
        shared_count = count_shared_rows(rows, other)
        if shared_count > MAX_SIMILARITY * (row_count + count_shared_rows(other, other) - shared_count):
            return True
    return False


@jit_kernel
def find_next_rule(
    rules: Indices,
    rule_critical_values: Floats,
    critical_values: Floats,
    space: SearchSpace,
    customers: Codes,
    selected: Bitsets,
    unmatched: Bitsets,
) -> int:
    """Return the index of the first of `rules` that passes every test, or -1.

    Args:
        rules: [rules, 3], by descending quality.
        rule_critical_values: Per rule, for its test against all other rows.
        critical_values: Per condition, for its test within the rows that meet the rule's other conditions.
        space: The rows and conditions.
        customers: As for `is_significant`.
        selected: The rows of each rule selected so far.
        unmatched: The rows that none of those matches.
    """
    bitsets, levels, padding = space.bitsets, space.levels, len(space.fields) - 1
    rows, other_rows = np.empty(len(unmatched), np.int64), np.empty(len(unmatched), np.int64)
    level_count = 1 << len(space.level_planes)
    base = sum_planes(bitsets[padding], space.level_planes) / len(levels)
    for index in range(len(rules)):
        rule = rules[index]
        intersect_rows(other_rows, bitsets[rule[0]], bitsets[rule[1]])
        row_count = intersect_rows(rows, other_rows, bitsets[rule[2]])
        new_count = intersect_rows(other_rows, rows, unmatched)
        if (
            new_count < MIN_NEW_SHARE * row_count
            or sum_planes(other_rows, space.level_planes) <= base * new_count
            or _is_similar(rows, row_count, selected)
        ):
            continue
        strictest = max(critical_values[rule[0]], critical_values[rule[1]], critical_values[rule[2]])
        is_passing = not len(selected) or is_significant(
            other_rows, unmatched, levels, level_count, customers, strictest
        )
        for position in range(len(rule)):
            if is_passing and rule[position] != padding:
                intersect_rows(other_rows, bitsets[rule[(position + 1) % 3]], bitsets[rule[(position + 2) % 3]])
                critical_value = critical_values[rule[position]]
                is_passing = is_significant(rows, other_rows, levels, level_count, customers, critical_value)
                # A threshold that only excludes the missing values must not stand in for "is not missing".
                presence_test = space.presence_tests[rule[position]]
                if is_passing and presence_test != padding:
                    intersect_rows(other_rows, other_rows, bitsets[presence_test])
                    is_passing = is_significant(rows, other_rows, levels, level_count, customers, critical_value)
        critical_value = rule_critical_values[index]
        if is_passing and is_significant(rows, bitsets[padding], levels, level_count, customers, critical_value):
            return index
    return -1
