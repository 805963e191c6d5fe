"""The kernel that grows a subtree depth first."""

import numpy as np

from ...jit.decorators import jit_force_inline, jit_inner, jit_no_refcount
from .entropy import find_majority_class, sum_counts, sum_unweighted
from .layout import (
    CASE_DTYPE,
    LEAF,
    MIN_BRANCH_WEIGHT,
    GrowthWorkspace,
    RankedTable,
    Records,
    RowBlock,
    SharedFlag,
    TreeLimits,
    get_column_inline,
)
from .nodes import NEVER_SPLIT, NodeArrays, find_branches, needs_capacity, reserve_capacity
from .sorted_blocks import partition_block
from .split_selection import can_split, choose_field, create_workspace, set_test

MIN_TASK_ROWS = 1000  # the minimum to hand over to an idle thread


@jit_force_inline
def _count_branch_rows(
    table: RankedTable, test: Records, nodes: NodeArrays, cases: Records, workspace: GrowthWorkspace
) -> None:
    """Write to `workspace` the branch of `test` for each of `cases`, and each branch's row count and class counts.

    Rows with a missing value are counted in one extra branch.
    """
    values = get_column_inline(table, test.field)
    row_branches = workspace.row_buffers[0]
    counts = workspace.categorical.counts
    branches = workspace.branches
    for branch in range(test.child_count + 1):
        branches[branch].size = 0
        for label in range(counts.shape[1]):
            counts[branch, label] = 0.0
    find_branches(test, nodes.routes, values, cases, row_branches)
    for index in range(len(cases)):
        case, row_branch = cases[index], row_branches[index]
        counts[row_branch, case.label] += case.weight
        branches[row_branch].size += 1


@jit_no_refcount
def _add_children(
    table: RankedTable, limits: TreeLimits, nodes: NodeArrays, block: RowBlock, workspace: GrowthWorkspace
) -> tuple[int, int]:
    """Append a leaf for each branch of the test at `block.node`, and mark those that may split again as open.

    Return the largest open branch, or -1 if there is none, and the total row count of the other open branches.
    """
    test, counts, branches = nodes.records[block.node], workspace.categorical.counts, workspace.branches
    _count_branch_rows(table, test, nodes, block.cases[block.start : block.end], workspace)
    test.first_child, missing_branch = nodes.lengths[0], test.child_count
    nodes.lengths[0] += test.child_count
    known_weight, largest = 0.0, -1
    for branch in range(test.child_count):
        known_weight += sum_unweighted(counts[branch], table.class_weights)
    for branch in range(test.child_count):
        branch_record, child = branches[branch], nodes.records[test.first_child + branch]
        child_counts = nodes.counts[test.first_child + branch]
        branch_record.share = sum_unweighted(counts[branch], table.class_weights) / known_weight
        for label in range(len(child_counts)):
            child_counts[label] = counts[branch, label] + branch_record.share * counts[missing_branch, label]
        child.field, child.child_count, child.route_count, child.missing_bits = LEAF, 0, 0, 0
        child.label = find_majority_class(child_counts) if sum_counts(child_counts) >= MIN_BRANCH_WEIGHT else test.label
        child.subtree_estimate, child.outcome, child.is_final = np.nan, NEVER_SPLIT, False
        branch_record.is_open = can_split(child_counts, block.depth + 1, limits)
        if branch_record.is_open and (largest < 0 or branch_record.size > branches[largest].size):
            largest = branch
    moved_count = 0
    for branch in range(test.child_count):
        if branches[branch].is_open and branch != largest:
            branches[branch].start = moved_count
            moved_count += branches[branch].size + branches[missing_branch].size
    return largest, moved_count


@jit_inner
def grow_subtree(
    table: RankedTable, limits: TreeLimits, nodes: NodeArrays, root: RowBlock, stop: SharedFlag, idle: SharedFlag
) -> tuple[NodeArrays, list[RowBlock]]:
    """Grow the subtree of `root`, overwriting its rows. A node that already has a test keeps it.

    Return the nodes and the blocks not yet grown. Some remain if `stop` is set, or if `idle` is set and there are
    enough rows to share with another thread.
    """
    workspace = create_workspace(table, root.end - root.start)
    max_branches = len(workspace.branches)
    pending, pending_rows = [root], root.end - root.start
    while len(pending) and not stop[0]:
        if idle[0] and pending_rows - (pending[0].end - pending[0].start) >= MIN_TASK_ROWS:
            break
        block = pending.pop()
        pending_rows -= block.end - block.start
        if needs_capacity(nodes, max_branches, max_branches):
            nodes = reserve_capacity(nodes, max_branches, max_branches)
        if nodes.records[block.node].field == LEAF:
            field, _min_gain = choose_field(table, limits, block, nodes.counts[block.node], workspace)
            if field == LEAF:
                continue
            set_test(table, field, workspace, nodes, block.node)
        largest, moved_count = _add_children(table, limits, nodes, block, workspace)
        if largest < 0:
            continue
        test, depth = nodes.records[block.node], block.depth + 1
        cases, orders = np.empty(moved_count, CASE_DTYPE), np.empty((len(block.orders), moved_count + 1), np.uint32)
        partition_block(block, test.child_count, largest, RowBlock(0, 0, 0, moved_count, cases, orders), workspace)

        # The largest branch is grown last, so the live blocks total little more than the root's size.
        missing_count = workspace.branches[test.child_count].size
        end = block.start + workspace.branches[largest].size + missing_count
        pending.append(RowBlock(test.first_child + largest, depth, block.start, end, block.cases, block.orders))
        pending_rows += end - block.start + moved_count
        for branch in range(test.child_count):
            branch_record = workspace.branches[branch]
            if branch_record.is_open and branch != largest:
                end = branch_record.start + branch_record.size + missing_count
                pending.append(RowBlock(test.first_child + branch, depth, branch_record.start, end, cases, orders))
    return nodes, pending
