"""Sorting a node's rows once per numeric field, and partitioning them among its branches in sorted order."""

import numpy as np

from ...core.arrays import Codes, Floats
from ...jit.decorators import jit_force_inline, jit_kernel_no_refcount, jit_no_refcount, unsigned
from .layout import GrowthWorkspace, Records, RowBlock, UInts

_MAX_RADIX_BITS = 11  # per pass
RADIX_BUCKETS = 1 << _MAX_RADIX_BITS


@jit_kernel_no_refcount
def sort_cases(ranks: Codes, level_count: int, cases: Records, order: UInts, scratch: UInts, buckets: UInts) -> None:
    """Write to `order` the `RowBlock` order of `cases` by `ranks`, using radix sort, or insertion sort for few cases.

    `level_count` is the number of distinct ranks. `scratch` has shape [3, cases], and `buckets` has length
    `RADIX_BUCKETS`.
    """
    case_count = len(cases)
    keys, spare_keys, positions, spare_positions = scratch[0], scratch[1], scratch[2], order
    for index in range(case_count):
        keys[index], positions[index] = ranks[cases[index].row] + 1, index
    if case_count <= 24:
        for index in range(1, case_count):
            key, slot = keys[index], index
            while slot and keys[slot - 1] > key:
                keys[slot], positions[slot] = keys[slot - 1], positions[slot - 1]
                slot -= 1
            keys[slot], positions[slot] = key, index
    else:
        key_bits, max_width = 1, 5
        while level_count >> key_bits:
            key_bits += 1
        while max_width < _MAX_RADIX_BITS and case_count >> max_width:
            max_width += 1
        pass_count = (key_bits + max_width - 1) // max_width
        width = (key_bits + pass_count - 1) // pass_count
        mask = (1 << width) - 1
        for pass_index in range(pass_count):
            shift, start = pass_index * width, 0
            for digit in range(mask + 1):
                buckets[digit] = 0
            for index in range(case_count):
                buckets[unsigned(keys[index] >> shift & mask)] += 1
            for digit in range(mask + 1):
                buckets[digit], start = start, start + buckets[digit]
            for index in range(case_count):
                bucket = unsigned(keys[index] >> shift & mask)
                target = buckets[bucket]
                spare_keys[target], spare_positions[target], buckets[bucket] = keys[index], positions[index], target + 1
            keys, spare_keys, positions, spare_positions = spare_keys, keys, spare_positions, positions
    previous_key = np.uint32(0)
    for index in range(case_count):
        order[index] = 2 * positions[index] + (keys[index] != previous_key)
        previous_key = keys[index]


@jit_force_inline
def _append_entry(order: UInts, branch: Records, position: int, value_number: int) -> None:
    """Append the row at `position` to `branch`'s part of `order`, flagged if it is the first with `value_number`."""
    order[unsigned(branch.cursor)] = 2 * position + (branch.state != value_number)
    branch.cursor += 1
    branch.state = value_number


@jit_no_refcount
def _partition_in_two(order: UInts, destinations: UInts, target: UInts) -> None:
    """Compact the staying entries of `order` in place and copy the moving ones to `target`, which needs a spare slot.

    This one-pass version covers the usual case of at most two open branches.
    """
    kept_count, moved_count, kept_flag, moved_flag = unsigned(0), unsigned(0), 0, 0
    for index in range(len(order)):
        entry = order[index]
        destination = destinations[entry >> 1]
        stays, moves = destination >> 1 & 1, destination & 1
        kept_flag |= entry & 1
        moved_flag |= entry & 1
        order[kept_count] = destination >> 1 ^ stays | kept_flag
        target[moved_count] = destination >> 1 ^ stays | moved_flag
        kept_count += unsigned(stays)
        moved_count += unsigned(moves)
        kept_flag &= ~stays
        moved_flag &= ~moves


@jit_no_refcount
def partition_block(
    block: RowBlock, branch_count: int, largest: int, overflow: RowBlock, workspace: GrowthWorkspace
) -> None:
    """Compact the rows of branch `largest` to the front of `block`; move those of other open branches to `overflow`.

    `workspace.row_buffers[0]` holds each row's branch. A row with a missing value goes to every open branch, with its
    weight multiplied by the branch's share, and comes first there.
    """
    row_branches = workspace.row_buffers[0]
    destinations = workspace.row_buffers[1]
    moved = workspace.row_buffers[2]
    moved_values = workspace.row_buffers[3]
    cases, branches = block.cases[block.start : block.end], workspace.branches
    missing_count, other_branches, other_count = branches[branch_count].size, workspace.categorical.active, 0
    for branch in range(branch_count):
        branches[branch].cursor = missing_count
        if branches[branch].is_open and branch != largest:
            other_branches[other_count] = branch
            other_count += 1
        branches[branch].state = 2 if branch == largest else int(branches[branch].is_open)
    branches[branch_count].cursor, branches[branch_count].state = 0, 2 + (other_count > 0)

    # A destination is 4 times the row's new position, plus 2 if it stays in `block`, plus 1 if it goes to `overflow`.
    moved_count = unsigned(0)
    for index in range(len(cases)):
        branch_record = branches[row_branches[index]]
        destinations[index] = 4 * branch_record.cursor + branch_record.state
        branch_record.cursor += 1
        moved[moved_count] = index
        moved_count += unsigned(branch_record.state & 1)
    for moved_index in range(moved_count):
        index = moved[moved_index]
        position = destinations[index] >> 2
        if row_branches[index] < branch_count:
            overflow.cases[branches[row_branches[index]].start + position] = cases[index]
            continue
        for other in range(other_count):
            branch_record = branches[other_branches[other]]
            overflow.cases[branch_record.start + position] = cases[index]
            overflow.cases[branch_record.start + position].weight *= branch_record.share
    _compact_cases(
        cases,
        destinations,
        missing_count,
        branches[largest].share,
        moved,
        moved_values,
        workspace.numeric.signed_weights,
    )

    for field in range(len(block.orders)):
        order, target = block.orders[field][block.start : block.end], overflow.orders[field]
        if other_count <= 1:
            _partition_in_two(order, destinations, target)
            continue
        kept_count, moved_count, value_number, is_first = unsigned(0), unsigned(0), 0, 0
        for index in range(len(order)):
            entry = order[index]
            destination = destinations[entry >> 1]
            value_number += entry & 1
            is_first |= entry & 1
            stays = destination >> 1 & 1
            order[kept_count] = (destination >> 1 ^ stays) | is_first
            kept_count += unsigned(stays)
            is_first &= ~stays
            moved[moved_count], moved_values[moved_count] = entry, value_number
            moved_count += unsigned(destination & 1)
        for other in range(other_count):
            branch_record = branches[other_branches[other]]
            branch_record.cursor, branch_record.state = branch_record.start, 0
        for moved_index in range(moved_count):
            index = moved[moved_index] >> 1
            if row_branches[index] < branch_count:
                _append_entry(
                    target, branches[row_branches[index]], destinations[index] >> 2, moved_values[moved_index]
                )
            else:
                for other in range(other_count):
                    _append_entry(
                        target, branches[other_branches[other]], destinations[index] >> 2, moved_values[moved_index]
                    )


@jit_force_inline
def _compact_cases(
    cases: Records, destinations: UInts, missing_count: int, share: float, rows: UInts, labels: UInts, weights: Floats
) -> None:
    """Move the staying `cases` to their `destinations`, and multiply the first `missing_count` weights by `share`.

    `rows`, `labels` and `weights` are scratch arrays.
    """
    size = 0
    for index in range(len(cases)):
        stays = destinations[index] >> 1 & 1
        target = unsigned(destinations[index] >> 2 if stays else len(cases))
        rows[target], labels[target], weights[target] = cases[index].row, cases[index].label, cases[index].weight
        size += stays
    for index in range(size):
        case = cases[index]
        case.row, case.label, case.weight = rows[index], labels[index], weights[index]
    for index in range(missing_count):
        cases[index].weight *= share
