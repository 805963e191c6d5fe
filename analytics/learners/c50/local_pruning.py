"""Local pruning: bottom up, each node is kept, made a leaf, or replaced by its largest branch (subtree raising)."""

import math

import numpy as np

from ...jit.decorators import (
    boolean,
    jit_force_inline,
    jit_inline,
    jit_kernel,
    jit_kernel_no_refcount,
    jit_no_refcount,
    signed,
)
from .entropy import find_majority_class, sum_counts
from .error_estimates import estimate_leaf_errors, estimate_raised_errors, estimate_subtree_errors, open_branches
from .layout import (
    CASE_DTYPE,
    LEAF,
    THRESHOLD,
    RankedTable,
    Records,
    RowBlock,
    SharedFlag,
    TreeLimits,
    UInts,
    get_column_inline,
)
from .nodes import KEPT, PRUNED, RAISED, NodeArrays, collapse_subtrees, find_branches
from .row_arena import (
    ARENA_FULL,
    ARENA_ROW_DTYPE,
    VISIT_DTYPE,
    PruningWorkspace,
    compute_branch_counts,
    gather_rows,
    partition_rows,
)
from .sorted_blocks import RADIX_BUCKETS, sort_cases
from .subtree_growth import grow_subtree

_ERROR_MARGIN = 0.1  # the simpler tree is chosen unless its estimated errors are higher by more than this

# The statuses that `_prune_node` and `_resume_pruning` return
_DONE, _NEEDS_CAPACITY, _NEEDS_REGROWING = range(3)


@jit_force_inline
def _find_raisable_child(table: RankedTable, nodes: NodeArrays, node: int) -> int:
    """Return the heaviest child of `node` that may be raised, or -1.

    It must be an internal node with at least 10% of the weight, and must not test the same numeric field as `node`.
    """
    test, best_child, min_weight = nodes.records[node], -1, 0.1 * sum_counts(nodes.counts[node]) - 1e-9
    for child in range(test.first_child, test.first_child + test.child_count):
        field, weight = nodes.records[child].field, sum_counts(nodes.counts[child])
        if (
            field != LEAF
            and weight > min_weight
            and not (field == test.field and table.fields[field].kind == THRESHOLD)
        ):
            best_child, min_weight = child, weight + 1e-9
    return best_child


@jit_inline
def _prune_node(
    table: RankedTable, limits: TreeLimits, nodes: NodeArrays, workspace: PruningWorkspace, visit: Records
) -> int:
    """Keep the node of `visit`, make it a leaf, or raise one of its pruned children; return a status.

    After raising, the visit is reset so that the node is pruned again.
    """
    record = nodes.records[visit.node]
    subtree_estimate, raised_estimate = estimate_subtree_errors(table, limits, nodes, workspace, visit.node), math.inf
    raised = _find_raisable_child(table, nodes, visit.node)
    if raised >= 0:
        raised_estimate = estimate_raised_errors(
            table, limits, nodes, workspace, visit, raised, subtree_estimate + _ERROR_MARGIN
        )
        if raised_estimate == ARENA_FULL:
            return _NEEDS_CAPACITY
    record.subtree_estimate = subtree_estimate
    if record.leaf_estimate <= min(subtree_estimate, raised_estimate) + _ERROR_MARGIN:
        record.field, record.outcome, record.missing_bits, record.is_final = LEAF, PRUNED, 0, True
    elif raised_estimate <= subtree_estimate + _ERROR_MARGIN:
        raised_record, may_regrow = nodes.records[raised], visit.may_regrow
        record.field, record.cut_rank, record.outcome = raised_record.field, raised_record.cut_rank, RAISED
        record.first_child, record.child_count = raised_record.first_child, raised_record.child_count
        record.route_start, record.route_count = raised_record.route_start, raised_record.route_count
        visit.next_branch, visit.may_regrow = -1, False
        if may_regrow and sum_counts(nodes.counts[raised]) < 0.95 * sum_counts(nodes.counts[visit.node]):
            return _NEEDS_REGROWING
    else:
        record.outcome = max(record.outcome, KEPT)
        record.missing_bits = table.fields[record.field].missing_bit
        record.is_final = True
        for child in range(record.first_child, record.first_child + record.child_count):
            if nodes.records[child].field != LEAF:
                record.missing_bits |= nodes.records[child].missing_bits
    return _DONE


@jit_no_refcount
def _resume_pruning(
    table: RankedTable,
    limits: TreeLimits,
    nodes: NodeArrays,
    workspace: PruningWorkspace,
    visit_index: int,
    stop: SharedFlag,
) -> tuple[int, int]:
    """Prune in post-order from `visit_index` until an allocation is needed; return the status and the visit reached."""
    while visit_index >= 0 and not stop[0]:
        visit = workspace.visits[visit_index]
        record = nodes.records[visit.node]
        if record.field == LEAF or record.is_final:
            visit_index = visit.parent
        elif visit.next_branch < 0:
            compute_branch_counts(table, nodes, workspace, visit, boolean(True))
            open_branches(table, limits, nodes, workspace, visit)
            arena_top = partition_rows(nodes, workspace, visit, boolean(True))
            if arena_top == ARENA_FULL:
                return _NEEDS_CAPACITY, visit_index
            visit.next_branch, visit.cursor = 0, arena_top
        elif visit.next_branch < record.child_count:
            child_index = visit.first_branch + visit.next_branch
            visit.next_branch += 1
            child_visit = workspace.visits[child_index]
            if child_visit.is_open:
                child_visit.parent = visit_index
                child_visit.arena_top = visit.cursor
                child_visit.first_branch = visit.first_branch + record.child_count + 1
                visit_index = child_index
        else:
            if visit.next_branch == record.child_count:
                gather_rows(table, nodes, workspace, visit)
                visit.next_branch += 1
            status = _prune_node(table, limits, nodes, workspace, visit)
            if status != _DONE:
                return status, visit_index
    return _DONE, visit_index


@jit_kernel_no_refcount
def select_branch_cases(
    table: RankedTable, nodes: NodeArrays, node: int, branch: int, cases: Records, row_branches: UInts, output: Records
) -> int:
    """Write to `output` the `cases` that reach `branch` of `node`, and return their number.

    A case with a missing value keeps the branch's share of its weight. `row_branches` is a scratch array.
    """
    test = nodes.records[node]
    find_branches(test, nodes.routes, get_column_inline(table, test.field), cases, row_branches)
    branch_weight, known_weight, size = 0.0, 0.0, 0
    for index in range(len(cases)):
        weight = cases[index].weight / table.class_weights[cases[index].label]
        branch_weight += weight * (row_branches[index] == branch)
        known_weight += weight * (row_branches[index] != test.child_count)
    share = branch_weight / known_weight if branch_weight > 0 else 0.0
    for index in range(len(cases)):
        fraction = share * (row_branches[index] == test.child_count) + (row_branches[index] == branch)
        output[size] = cases[index]
        output[size].weight *= fraction
        size += fraction > 0
    return size


@jit_inline
def _regrow_subtree(
    table: RankedTable,
    limits: TreeLimits,
    nodes: NodeArrays,
    cases: Records,
    visit: Records,
    stop: SharedFlag,
) -> NodeArrays:
    """Return `nodes` with everything below the test of `visit`'s node regrown from `cases`."""
    numeric_count = 0
    for field in range(len(table.fields)):
        numeric_count += table.fields[field].kind == THRESHOLD
    orders = np.empty((numeric_count, visit.size), np.uint32)
    scratch, buckets = np.empty((3, visit.size), np.uint32), np.empty(RADIX_BUCKETS, np.uint32)
    for field in range(len(table.fields)):
        field_record = table.fields[field]
        if field_record.kind == THRESHOLD:
            sort_cases(
                get_column_inline(table, field),
                signed(field_record.level_count),
                cases,
                orders[field_record.workspace_offset],
                scratch,
                buckets,
            )
    first_new_node = nodes.lengths[0]
    block = RowBlock(visit.node, signed(visit.depth), signed(0), visit.size, cases, orders)
    nodes, _pending = grow_subtree(table, limits, nodes, block, stop, stop)
    collapse_subtrees(nodes, first_new_node)
    return nodes


@jit_kernel
def prune_subtree(
    table: RankedTable,
    limits: TreeLimits,
    nodes: NodeArrays,
    cases: Records,
    depth: int,
    max_regrown_rows: int,
    stop: SharedFlag,
) -> tuple[NodeArrays, int, int, Records]:
    """Prune `nodes` in place on the `cases` that reach its root, which is at `depth` in the whole tree.

    Return `nodes`, reallocated if regrowing needed more capacity. The result is incomplete if `stop` is set.
    Pruning also ends at a node that must be regrown from more than `max_regrown_rows`. The other results are that
    node, or -1, its depth and its cases.
    """
    max_branches, class_count = 2, nodes.counts.shape[1]
    for field in range(len(table.fields)):
        if table.fields[field].kind > THRESHOLD:
            max_branches = max(max_branches, table.fields[field].level_count + 1)
    arena, visits = np.empty(5 * len(cases) // 2 + 4096, ARENA_ROW_DTYPE), np.empty(1, VISIT_DTYPE)
    row_branches, counts = np.empty(len(cases), np.uint32), np.empty((max_branches + 2, class_count))
    for label in range(class_count):
        nodes.counts[0, label] = 0.0
    for index in range(len(cases)):
        case, entry = cases[index], arena[index]
        entry.row, entry.label, entry.missing_bits = case.row, case.label, table.missing_bits[case.row]
        entry.counted_weight, entry.weight = 0.0, case.weight
        nodes.counts[0, case.label] += case.weight
    nodes.records[0].label = find_majority_class(nodes.counts[0])
    nodes.records[0].leaf_estimate = estimate_leaf_errors(nodes.counts[0], table.class_weights, limits)
    root = visits[0]
    root.node, root.start, root.size, root.arena_top = 0, 0, len(cases), len(cases)
    root.parent, root.first_branch, root.depth, root.next_branch, root.may_regrow = -1, 1, depth, -1, limits.may_regrow

    visit_index, live_visits = signed(0), 1
    while True:
        if len(visits) < 2 * (nodes.lengths[0] + max_branches) + 8:
            old_visits, visits = visits, np.empty(3 * (nodes.lengths[0] + max_branches) + 8, VISIT_DTYPE)
            for index in range(live_visits):
                visits[index] = old_visits[index]
        workspace = PruningWorkspace(arena, visits, row_branches, counts)
        status, visit_index = _resume_pruning(table, limits, nodes, workspace, visit_index, stop)
        if status == _DONE:
            return nodes, signed(-1), depth, cases
        live_visits = visits[visit_index].first_branch
        if status == _NEEDS_REGROWING:
            visit = visits[visit_index]
            node_cases = np.empty(visit.size, CASE_DTYPE)
            for index in range(visit.size):
                entry, case = arena[visit.start + index], node_cases[index]
                case.row, case.label, case.weight = entry.row, entry.label, entry.weight
            if visit.size > max_regrown_rows:
                return nodes, signed(visit.node), signed(visit.depth), node_cases
            nodes = _regrow_subtree(table, limits, nodes, node_cases, visit, stop)
        else:
            old_arena, arena = arena, np.empty(3 * len(arena) // 2, ARENA_ROW_DTYPE)
            for index in range(visits[visit_index].arena_top):
                arena[index] = old_arena[index]
