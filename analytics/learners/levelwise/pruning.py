"""Collapsing subtrees, and the weakest-link sequence of cost-complexity pruning."""

from heapq import heappop, heappush

import numpy as np

from ...core.arrays import Floats, Indices, Mask
from ...models.tree import LEAF, SPREAD, Tree


def compute_path_minima(tree: Tree, values: Floats) -> Floats:
    """Return, for each node of `tree`, the minimum of `values` on the path from the root to it."""
    minima, parents = values.copy(), tree.compute_parents()
    for nodes in tree.get_depth_slices()[1:]:
        minima[nodes] = np.minimum(minima[nodes], minima[parents[nodes]])
    return minima


def compute_min_subtree_costs(tree: Tree, costs: Floats) -> Floats:
    """Return, for each split node, the minimum sum of leaf `costs` over all prunings below it; inf for a leaf."""
    subtree_costs, parents = np.where(tree.field == LEAF, np.inf, 0.0), tree.compute_parents()
    for nodes in tree.get_depth_slices()[:0:-1]:
        np.add.at(subtree_costs, parents[nodes], np.minimum(subtree_costs[nodes], costs[nodes]))
    return subtree_costs


def collapse_tree(tree: Tree, keep_split: Mask) -> tuple[Tree, Indices]:
    """Return `tree` with only the splits in `keep_split`, and the index in `tree` of each remaining node."""
    keep_split = compute_path_minima(tree, keep_split.astype(np.float64)) > 0
    kept_nodes = np.flatnonzero(np.append(True, keep_split[tree.compute_parents()[1:]]))
    route_count = np.diff(tree.route_start, append=len(tree.routes))
    child_count, kept_routes = (tree.child_count * keep_split)[kept_nodes], (route_count * keep_split)[kept_nodes]
    pruned = Tree(
        field=np.where(keep_split, tree.field, LEAF)[kept_nodes],
        first_child=(1 + child_count.cumsum() - child_count).astype(np.int32),
        child_count=child_count,
        upper=tree.upper[kept_nodes],
        route_start=kept_routes.cumsum() - kept_routes,
        routes=tree.routes[np.repeat(keep_split, route_count)],
        missing_branch=np.where(keep_split, tree.missing_branch, SPREAD)[kept_nodes],
        counts=tree.counts[kept_nodes],
        values=tree.values[kept_nodes],
    )
    return pruned, kept_nodes


def compute_pruning_alphas(tree: Tree, risks: Floats) -> Floats:
    """Return, for each node, the penalty per leaf (alpha) at which it or an ancestor is pruned; 0 for a leaf.

    `risks` is each node's loss as a leaf. A split is pruned together with the descendant splits whose risk reduction
    per leaf exceeds its own. So each node absorbs its descendant groups in descending order of alpha, for as long as
    that raises its own alpha.
    """
    alphas = np.zeros(len(risks))
    risk, first_child, child_count = risks.tolist(), tree.first_child.tolist(), tree.child_count.tolist()
    heaps: dict[int, list[tuple[float, float, int]]] = {}  # per node: (-alpha, risk reduction, extra leaves)
    for node in np.flatnonzero(tree.child_count)[::-1].tolist():
        children = range(first_child[node], first_child[node] + child_count[node])
        *smaller_heaps, groups = sorted((heaps.pop(child, []) for child in children), key=len)
        for heap in smaller_heaps:
            for group in heap:
                heappush(groups, group)
        risk_reduction, extra_leaves = risk[node] - sum(risk[child] for child in children), len(children) - 1
        while groups and -groups[0][0] > risk_reduction / extra_leaves:
            _alpha, group_reduction, group_leaves = heappop(groups)
            risk_reduction, extra_leaves = risk_reduction + group_reduction, extra_leaves + group_leaves
        alphas[node] = max(risk_reduction / extra_leaves, 0)
        heappush(groups, (-risk_reduction / extra_leaves, risk_reduction, extra_leaves))
        heaps[node] = groups
    return compute_path_minima(tree, alphas)
