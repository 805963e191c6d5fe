"""The steps after local pruning: global pruning and branch simplification. Both need breadth-first node order."""

import math

import numpy as np

from ...core.arrays import Codes, Floats
from ...jit.decorators import jit_force_inline, jit_kernel, jit_kernel_no_refcount
from .entropy import sum_counts
from .error_estimates import estimate_extra_errors
from .layout import LEAF, MIN_BRANCH_WEIGHT, TreeLimits
from .nodes import MERGED, PRUNED_GLOBALLY, NodeArrays, count_leaf_errors

_TIE_TOLERANCE = 1e-7


@jit_force_inline
def _compute_cost_per_leaf(added_errors: float, leaf_count: float, budget: float) -> float:
    """Return the errors added per removed leaf; infinity if `added_errors` exceeds `budget` or `leaf_count` ≤ 1."""
    return added_errors / (leaf_count - 1) if added_errors <= budget and leaf_count > 1 else math.inf


@jit_kernel
def prune_globally(nodes: NodeArrays, parents: Codes, budget: float) -> None:
    """Collapse the subtrees that save the fewest errors per leaf, adding at most `budget` training errors in total."""
    records, node_count = nodes.records, nodes.lengths[0]
    added_errors, leaf_counts, min_costs = np.empty(node_count), np.empty(node_count), np.empty(node_count)
    selected, queue = np.empty(node_count, np.int64), np.empty(node_count, np.int64)
    for node in range(node_count - 1, -1, -1):
        record = records[node]
        added_errors[node] = 0.0
        leaf_counts[node] = 1.0 * (sum_counts(nodes.counts[node]) >= MIN_BRANCH_WEIGHT)
        min_costs[node] = math.inf
        if record.field != LEAF:
            added_errors[node], leaf_counts[node] = count_leaf_errors(nodes.counts[node]), 0.0
            for child in range(record.first_child, record.first_child + record.child_count):
                added_errors[node] += added_errors[child] - count_leaf_errors(nodes.counts[child])
                leaf_counts[node] += leaf_counts[child]
                min_costs[node] = min(min_costs[node], min_costs[child])
            min_costs[node] = min(
                min_costs[node], _compute_cost_per_leaf(added_errors[node], leaf_counts[node], budget)
            )

    # `min_costs` is the lowest cost in each subtree. It may refer to a node that now exceeds the budget, until a search
    # updates it.
    while min_costs[0] < math.inf:
        max_cost, selected_count, selected_errors, head, tail = min_costs[0] + _TIE_TOLERANCE, 0, 0.0, 0, 1
        queue[0] = 0
        while head < tail:
            node, head = queue[head], head + 1
            record = records[node]
            if _compute_cost_per_leaf(added_errors[node], leaf_counts[node], budget) <= max_cost:
                selected[selected_count] = node
                selected_count = selected_count + 1
                selected_errors = selected_errors + added_errors[node]
                continue
            for child in range(record.first_child, record.first_child + record.child_count):
                if min_costs[child] <= max_cost:
                    queue[tail], tail = child, tail + 1
        if selected_errors > budget:
            return
        budget -= selected_errors
        for index in range(selected_count):
            node = selected[index]
            records[node].field, records[node].outcome = LEAF, PRUNED_GLOBALLY
            errors, removed_leaves = added_errors[node], leaf_counts[node] - 1
            while node >= 0:
                added_errors[node] -= errors
                leaf_counts[node] -= removed_leaves
                node = parents[node]
        for index in range(tail - 1, -1, -1):
            node = queue[index]
            record = records[node]
            min_costs[node] = _compute_cost_per_leaf(added_errors[node], leaf_counts[node], budget)
            if record.field != LEAF:
                for child in range(record.first_child, record.first_child + record.child_count):
                    min_costs[node] = min(min_costs[node], min_costs[child])


@jit_force_inline
def _exclude_unreachable_categories(nodes: NodeArrays, parents: Codes, node: int) -> None:
    """Set to -1 the routes of `node` for categories that the nearest ancestor testing its field sends elsewhere."""
    record, child, ancestor = nodes.records[node], node, parents[node]
    while ancestor >= 0 and nodes.records[ancestor].field != record.field:
        child, ancestor = ancestor, parents[ancestor]
    if ancestor >= 0:
        ancestor_record = nodes.records[ancestor]
        for code in range(record.route_count):
            if nodes.routes[ancestor_record.route_start + code] != child - ancestor_record.first_child:
                nodes.routes[record.route_start + code] = -1


@jit_kernel
def simplify_branches(nodes: NodeArrays, parents: Codes, grouping: bool, merge_nonempty: bool) -> None:
    """Remove unreachable categories and branches, and merge sibling leaves of a categorical test that share a class.

    Without `grouping`, an empty leaf merges only with another empty one. Without `merge_nonempty`, only empty leaves
    merge.
    """
    records, counts, node_count = nodes.records, nodes.counts, nodes.lengths[0]
    new_branches, merge_targets = np.empty(node_count, np.int64), np.empty(2 * counts.shape[1], np.int64)
    for node in range(node_count):
        if records[node].route_count:
            _exclude_unreachable_categories(nodes, parents, node)
    for node in range(node_count - 1, -1, -1):
        record = records[node]
        if not record.route_count:
            continue
        routes = nodes.routes[record.route_start : record.route_start + record.route_count]
        first_child = record.first_child
        kept_count = 0
        for branch in range(record.child_count):
            new_branches[branch] = -1
        for code in range(len(routes)):
            if routes[code] >= 0:
                new_branches[routes[code]] = 0
        for merge_key in range(len(merge_targets)):
            merge_targets[merge_key] = -1
        for branch in range(record.child_count):
            if new_branches[branch] < 0:
                continue
            child = records[first_child + branch]
            is_empty = sum_counts(counts[first_child + branch]) < MIN_BRANCH_WEIGHT
            merge_key = 2 * child.label + (is_empty and not grouping)
            may_merge = child.field == LEAF and (is_empty or merge_nonempty)
            if may_merge and merge_targets[merge_key] >= 0:
                new_branches[branch] = merge_targets[merge_key]
                target = records[first_child + merge_targets[merge_key]]
                if not is_empty:
                    target.outcome = MERGED
                    target.leaf_estimate = target.leaf_estimate + child.leaf_estimate
                    target.subtree_estimate = np.nan
                for label in range(counts.shape[1]):
                    counts[first_child + merge_targets[merge_key], label] += counts[first_child + branch, label]
                continue
            merge_targets[merge_key] = kept_count if may_merge else merge_targets[merge_key]
            records[first_child + kept_count], new_branches[branch] = child, kept_count
            for label in range(counts.shape[1]):
                counts[first_child + kept_count, label] = counts[first_child + branch, label]
            kept_count += 1
        for code in range(len(routes)):
            routes[code] = new_branches[routes[code]] if routes[code] >= 0 else -1
        record.child_count = kept_count
        if kept_count == 1 and records[first_child].field == LEAF:
            record.field, record.outcome = LEAF, MERGED


@jit_kernel_no_refcount
def sum_leaf_estimates(counts: Floats, labels: Codes, limits: TreeLimits) -> float:
    """Return the total estimated errors of leaves that predict `labels`; their `counts` exclude class weights."""
    estimate = 0.0
    for leaf in range(len(labels)):
        weight = sum_counts(counts[leaf])
        errors = weight - counts[leaf, labels[leaf]]
        estimate += errors + estimate_extra_errors(weight, errors, limits)
    return estimate
