"""Pessimistic error estimates of a leaf, a subtree and a raised subtree."""

import math

import numpy as np

from ...core.arrays import Floats
from ...jit.decorators import boolean, jit_force_inline, jit_no_refcount, unsigned
from .entropy import find_majority_class, sum_counts, sum_unweighted
from .layout import LEAF, MIN_BRANCH_WEIGHT, WEIGHT_TOLERANCE, RankedTable, Records, TreeLimits, get_column_inline
from .nodes import NodeArrays, find_branches
from .row_arena import ARENA_FULL, PruningWorkspace, compute_branch_counts, partition_rows

_CONFIDENCE_FACTORS = (0, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.4, 1)
_Z_SCORES = (4.0, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0)


def with_prune_confidence(limits: TreeLimits, prune_confidence: float) -> TreeLimits:
    """Return `limits` with the confidence factor and z-score that correspond to `prune_confidence`."""
    confidence_factor = 1.0 - prune_confidence
    return limits._replace(
        confidence_factor=confidence_factor, z_score=float(np.interp(confidence_factor, _CONFIDENCE_FACTORS, _Z_SCORES))
    )


@jit_force_inline
def _compute_upper_margin(weight: float, errors: float, z_score: float) -> float:
    """Return the upper Wilson confidence limit on `errors` out of `weight`, continuity-corrected, minus `errors`."""
    if errors + 0.5 >= weight:
        return 0.67 * (weight - errors)
    z_squared, corrected_errors = z_score * z_score, errors + 0.5
    half_width = math.sqrt(z_squared * (corrected_errors * (1 - corrected_errors / weight) + z_squared / 4))
    return weight * (corrected_errors + z_squared / 2 + half_width) / (weight + z_squared) - errors


@jit_no_refcount
def estimate_extra_errors(weight: float, errors: float, limits: TreeLimits) -> float:
    """Return the errors expected of a leaf of `weight` in addition to its training `errors`."""
    if weight < 1e-9:
        return 0.0
    if errors >= 1e-6 and (weight <= 1 or errors >= 0.9999):
        return _compute_upper_margin(weight, errors, limits.z_score)
    zero_error_margin = weight * (1 - limits.confidence_factor ** (1 / weight))
    return (
        zero_error_margin
        if errors < 1e-6
        else zero_error_margin + errors * (_compute_upper_margin(weight, 1.0, limits.z_score) - zero_error_margin)
    )


@jit_no_refcount
def estimate_leaf_errors(counts: Floats, class_weights: Floats, limits: TreeLimits) -> float:
    """Return the estimated errors of a leaf with the class `counts`, which include `class_weights`."""
    label = find_majority_class(counts)
    errors, weight = sum_counts(counts) - counts[label], sum_unweighted(counts, class_weights)
    unweighted_errors = weight - counts[label] / class_weights[label]
    return errors + estimate_extra_errors(weight, unweighted_errors, limits) * class_weights[int(label == 0)]


@jit_no_refcount
def open_branches(
    table: RankedTable, limits: TreeLimits, nodes: NodeArrays, workspace: PruningWorkspace, visit: Records
) -> None:
    """Store the result of `compute_branch_counts` in `nodes`, and open the branches of `visit` that need pruning."""
    test = nodes.records[visit.node]
    for branch in range(test.child_count):
        branch_visit, counts = workspace.visits[visit.first_branch + branch], workspace.counts[branch]
        child, stored_counts = nodes.records[branch_visit.node], nodes.counts[branch_visit.node]
        for label in range(len(counts)):
            child.is_final &= abs(stored_counts[label] - counts[label]) < 1e-9 + 1e-11 * counts[label]
            stored_counts[label] = counts[label]
        child.share = branch_visit.share
        child.label = find_majority_class(counts) if sum_counts(counts) >= MIN_BRANCH_WEIGHT else test.label
        child.leaf_estimate = estimate_leaf_errors(counts, table.class_weights, limits)
        if sum_counts(counts) < limits.min_cases - WEIGHT_TOLERANCE:
            child.field = LEAF
        branch_visit.is_open = child.field != LEAF and not child.is_final
        branch_visit.depth, branch_visit.next_branch, branch_visit.may_regrow = visit.depth + 1, -1, visit.may_regrow


@jit_force_inline
def _pool_small_branch(counts: Floats, pooled_counts: Floats, limits: TreeLimits) -> bool:
    """Add `counts` to `pooled_counts` and return True if they total less than `limits.min_cases`.

    Such branches are estimated together, as one leaf.
    """
    if sum_counts(counts) >= limits.min_cases - WEIGHT_TOLERANCE:
        return False
    for label in range(len(counts)):
        pooled_counts[label] += counts[label]
    return True


@jit_force_inline
def _clear_counts(counts: Floats) -> Floats:
    for label in range(len(counts)):
        counts[label] = 0.0
    return counts


@jit_no_refcount
def estimate_subtree_errors(
    table: RankedTable, limits: TreeLimits, nodes: NodeArrays, workspace: PruningWorkspace, node: int
) -> float:
    """Return the estimated errors of the subtree at `node`, from the estimates of its pruned children."""
    test, pooled_counts, estimate = nodes.records[node], _clear_counts(workspace.counts[0]), 0.0
    for child in range(test.first_child, test.first_child + test.child_count):
        if not _pool_small_branch(nodes.counts[child], pooled_counts, limits):
            record = nodes.records[child]
            estimate += record.leaf_estimate if record.field == LEAF else record.subtree_estimate
    return estimate + estimate_leaf_errors(pooled_counts, table.class_weights, limits)


@jit_no_refcount
def estimate_raised_errors(
    table: RankedTable,
    limits: TreeLimits,
    nodes: NodeArrays,
    workspace: PruningWorkspace,
    visit: Records,
    raised: int,
    max_estimate: float,
) -> float:
    """Return the estimated errors of the subtree at child `raised` if it received all the rows of `visit`.

    Return early once the estimate exceeds `max_estimate`, and return ARENA_FULL if the arena is too small. The child's
    own rows are already in its counts, so only those with a missing value in a field that the subtree tests are routed
    again.
    """
    test, child, arena, visits = nodes.records[visit.node], nodes.records[raised], workspace.arena, workspace.visits
    values, raised_branch, end = get_column_inline(table, test.field), raised - test.first_child, visit.arena_top
    entries = arena[visit.start : visit.start + visit.size]
    missing_branch = test.child_count
    share = child.share
    missing_bits = child.missing_bits
    find_branches(test, nodes.routes, values, entries, workspace.row_branches)
    for index in range(len(entries)):
        if end >= len(arena):
            return ARENA_FULL
        source, entry, branch = entries[index], arena[unsigned(end)], workspace.row_branches[index]
        entry.row = source.row
        entry.label = source.label
        entry.missing_bits = source.missing_bits
        entry.weight = source.weight
        entry.counted_weight = source.weight * (share * (branch == missing_branch) + (branch == raised_branch))
        end += (branch != raised_branch) | (source.missing_bits & missing_bits != 0)

    stack_bottom = stack_top = visit.first_branch
    first_visit = visits[stack_bottom]
    first_visit.node = raised
    first_visit.start = visit.arena_top
    first_visit.size = end - visit.arena_top
    first_visit.arena_top = end
    estimate = 0.0
    while stack_top >= stack_bottom and estimate <= max_estimate:
        current = visits[stack_top]
        child_count = nodes.records[current.node].child_count
        current.first_branch = stack_top + child_count + 1  # past the stack slots that the open branches will take
        compute_branch_counts(table, nodes, workspace, current, boolean(False))
        branches, pooled_counts = visits[current.first_branch :], _clear_counts(workspace.counts[child_count])
        for branch in range(child_count):
            branch_visit, branch_node = branches[branch], nodes.records[branches[branch].node]
            branch_visit.is_open = False
            if _pool_small_branch(workspace.counts[branch], pooled_counts, limits):
                continue
            if not branch_visit.size and not branches[child_count].size:
                estimate += branch_node.leaf_estimate if branch_node.field == LEAF else branch_node.subtree_estimate
            elif branch_node.field == LEAF:
                estimate += estimate_leaf_errors(workspace.counts[branch], table.class_weights, limits)
            else:
                branch_visit.is_open = True
        estimate += estimate_leaf_errors(pooled_counts, table.class_weights, limits)
        if partition_rows(nodes, workspace, current, boolean(False)) == ARENA_FULL:
            return ARENA_FULL
        start = current.start
        for in_place in (True, False):
            for branch in range(child_count):
                if branches[branch].is_open and (branches[branch].start == start) == in_place:
                    visits[stack_top] = branches[branch]
                    stack_top += 1
        stack_top -= 1
    return estimate
