"""Counting, partitioning and gathering the rows of a node during pruning.

All rows are in one array, the arena. A visit is the stack frame for one node: it owns the slice of `size` rows at
`start`, and the arena is free from its `arena_top` on.
"""

from typing import NamedTuple

from ...core.arrays import Floats
from ...jit.decorators import jit_no_refcount, unsigned
from .entropy import sum_unweighted
from .layout import RankedTable, Records, UInts, get_column_inline, make_record_dtype
from .nodes import NodeArrays, find_branches

# `counted_weight` is the part of `weight` that the stored node counts already include, so that only differences need to
# be propagated.
ARENA_ROW_DTYPE = make_record_dtype(row="u4", label="u2", missing_bits="u2", counted_weight="f8", weight="f8")
VISIT_DTYPE = make_record_dtype(
    node="i8",
    start="i8",
    size="i8",
    arena_top="i8",
    cursor="i8",
    share="f8",
    parent="i4",  # the index of the parent's visit
    first_branch="i4",  # the index of its first branch's visit; one for missing values follows the last branch's
    depth="i4",
    next_branch="i4",  # -1 until its rows are partitioned
    is_open="?",
    may_regrow="?",
)
ARENA_FULL = -1


class PruningWorkspace(NamedTuple):
    """One thread's scratch arrays for pruning."""

    arena: Records
    visits: Records
    row_branches: UInts  # per row of the current visit
    counts: Floats  # [branches + 2, classes]


@jit_no_refcount
def compute_branch_counts(
    table: RankedTable, nodes: NodeArrays, workspace: PruningWorkspace, visit: Records, from_scratch: bool
) -> None:
    """Write to `workspace` the branch of each row of `visit`, and each branch's size, share and class counts.

    With `from_scratch`, the rows are all that reach the node. Otherwise they are differences from the counts stored in
    `nodes`.
    """
    test, counts, row_branches = nodes.records[visit.node], workspace.counts, workspace.row_branches
    entries, branches = workspace.arena[visit.start : visit.start + visit.size], workspace.visits[visit.first_branch :]
    values, missing_branch = get_column_inline(table, test.field), test.child_count
    for branch in range(missing_branch + 2):
        branches[branch].size = 0
        for label in range(counts.shape[1]):
            counts[branch, label] = 0.0
    find_branches(test, nodes.routes, values, entries, row_branches)
    for index in range(len(entries)):
        entry, row_branch = entries[index], row_branches[index]
        counts[row_branch, entry.label] += entry.weight - entry.counted_weight
        branches[row_branch].size += 1
    if branches[missing_branch].size and not from_scratch:
        for index in range(len(entries)):
            if row_branches[index] == missing_branch:
                counts[missing_branch + 1, entries[index].label] += entries[index].counted_weight

    known_weight = 0.0
    for branch in range(missing_branch):
        child = nodes.records[test.first_child + branch]
        branch_weight = sum_unweighted(counts[branch], table.class_weights)
        if from_scratch:
            child.known_weight = branch_weight
        branches[branch].share = branch_weight if from_scratch else max(child.known_weight + branch_weight, 0.0)
        known_weight += branches[branch].share
    for branch in range(missing_branch):
        node = test.first_child + branch
        share = branches[branch].share / known_weight if known_weight > 0 else 0.0
        branches[branch].node, branches[branch].share = node, share
        for label in range(counts.shape[1]):
            counts[branch, label] += share * counts[missing_branch, label]
            if not from_scratch:
                share_correction = (share - nodes.records[node].share) * counts[missing_branch + 1, label]
                counts[branch, label] += nodes.counts[node, label] + share_correction


@jit_no_refcount
def partition_rows(nodes: NodeArrays, workspace: PruningWorkspace, visit: Records, keep_all: bool) -> int:
    """Copy the rows of `visit` to its open branches, each of which gets its share of those with a missing value.

    Return the new arena top, or ARENA_FULL. The largest open branch reuses the front of the visit's own slice. With
    `keep_all`, closed branches and the rows with a missing value get slices too, so that `gather_rows` can reverse the
    partition.
    """
    missing_branch = nodes.records[visit.node].child_count
    arena = workspace.arena
    branches = workspace.visits[visit.first_branch :]
    missing_count, largest = branches[missing_branch].size, -1
    branches[missing_branch].is_open = False
    for branch in range(missing_branch):
        if branches[branch].is_open and (largest < 0 or branches[branch].size > branches[largest].size):
            largest = branch
    if largest < 0:
        return visit.arena_top
    arena_top = visit.arena_top + 1  # the slot at `visit.arena_top` receives the discarded rows
    for branch in range(missing_branch + 1):
        branch_visit = branches[branch]
        branch_visit.size = branch_visit.size + missing_count if branch_visit.is_open else branch_visit.size * keep_all
        branch_visit.start = visit.start if branch == largest else arena_top if branch_visit.size else visit.arena_top
        arena_top += branch_visit.size * (branch != largest)
        branch_visit.cursor = branch_visit.start
        branch_visit.arena_top = visit.arena_top if branch == largest else arena_top
    if arena_top > len(arena):
        return ARENA_FULL

    for index in range(visit.size):
        source, branch_visit = arena[unsigned(visit.start + index)], branches[workspace.row_branches[index]]
        arena[unsigned(branch_visit.cursor)] = source
        branch_visit.cursor += branch_visit.size > 0
        if workspace.row_branches[index] == missing_branch:
            row = source.row
            label = source.label
            missing_bits = source.missing_bits
            counted_weight = source.counted_weight
            weight = source.weight
            for branch in range(missing_branch):
                branch_visit = branches[branch]
                if branch_visit.is_open:
                    entry = arena[branch_visit.cursor]
                    entry.row, entry.label, entry.missing_bits = row, label, missing_bits
                    entry.counted_weight = counted_weight * nodes.records[branch_visit.node].share
                    entry.weight = weight * branch_visit.share
                    branch_visit.cursor += 1
    return arena_top


@jit_no_refcount
def gather_rows(table: RankedTable, nodes: NodeArrays, workspace: PruningWorkspace, visit: Records) -> None:
    """Reverse `partition_rows`: copy the rows of `visit` back from its branches, in unspecified order."""
    test, arena, branches = nodes.records[visit.node], workspace.arena, workspace.visits[visit.first_branch :]
    values = get_column_inline(table, test.field)
    missing_bit = table.fields[test.field].missing_bit
    missing_branch = test.child_count
    largest = -1
    for branch in range(missing_branch):
        if branches[branch].is_open and branches[branch].start == visit.start:
            largest = branch
    if largest < 0:
        return
    cursor = visit.start
    for offset in range(missing_branch + 1):
        branch_visit = branches[(largest + offset) % (missing_branch + 1)]
        shared_bit = missing_bit if branch_visit.is_open and branches[missing_branch].size else 0
        if not offset and not shared_bit:
            cursor += branch_visit.size
            continue
        for index in range(branch_visit.start, branch_visit.start + branch_visit.size):
            entry = arena[unsigned(index)]
            if not entry.missing_bits & shared_bit or values[entry.row] >= 0:
                arena[unsigned(cursor)] = entry
                cursor += 1
