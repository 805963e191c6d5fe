"""Local pruning of one tree: distributes its subtrees among threads."""

from contextvars import copy_context

import numpy as np

from ...core.progress import get_progress
from ...core.threads import map_in_parallel
from .layout import CASE_DTYPE, LEAF, RankedTable, Records, TreeLimits
from .local_pruning import prune_subtree, select_branch_cases
from .nodes import NodeArrays, copy_subtree, graft_subtree
from .tree_builder import allocate_nodes, compact_tree, map_tasks, regrow_tree, release_memory

MAX_SERIAL_ROWS = 20_000  # a tree with more rows is pruned, or regrown, by several threads
_MIN_PRUNING_TASK_ROWS = 1000  # a smaller subtree is pruned with its parent
_ROUND_SHARES = (0.1, 0.5)  # per round of parallel pruning, the maximum share of the weight in one subtree


def _list_pruning_tasks(
    table: RankedTable, nodes: NodeArrays, cases: Records, max_share: float
) -> list[tuple[int, int, Records]]:
    """Return (node, depth, cases) for the topmost subtrees with at most `max_share` of the weight, largest first.

    Subtrees that are final, or too small for a task of their own, are omitted.
    """
    tasks: list[tuple[int, int, Records]] = []
    totals, records, first_children = nodes.counts.sum(axis=1), nodes.records, nodes.records["first_child"]
    is_eligible = (totals >= _MIN_PRUNING_TASK_ROWS) & (records["field"] != LEAF) & ~records["is_final"]

    def select_cases(item: tuple[int, int, Records]) -> tuple[int, Records]:
        parent, child, parent_cases = item
        row_branches, child_cases = np.empty(len(parent_cases), np.uint32), np.empty(len(parent_cases), CASE_DTYPE)
        branch = child - int(first_children[parent])
        size = select_branch_cases(table, nodes, parent, branch, parent_cases, row_branches, child_cases)
        child_cases.resize(size, refcheck=False)
        return child, child_cases

    frontier, depth = [(0, cases)], 0
    while frontier:
        branches = [
            (node, child, node_cases)
            for node, node_cases in frontier
            for child in range(first_children[node], first_children[node] + records["child_count"][node])
            if is_eligible[child]
        ]
        frontier, depth = [], depth + 1
        for child, child_cases in map_tasks(select_cases, branches, sum(len(branch[2]) for branch in branches)):
            if len(child_cases) and totals[child] <= max_share * totals[0]:
                tasks.append((child, depth, child_cases))
            elif len(child_cases):
                frontier.append((child, child_cases))
    return sorted(tasks, key=lambda task: -len(task[2]))


def _replace_subtrees(nodes: NodeArrays, subtrees: list[tuple[int, NodeArrays]]) -> NodeArrays:
    """Return a compact copy of `nodes` in which each (node, subtree) of `subtrees` replaces that node."""
    copy = allocate_nodes(sum((subtree.lengths for _node, subtree in subtrees), nodes.lengths), nodes.counts.shape[1])
    copy = graft_subtree(nodes, 0, copy, 0)  # already breadth first, so node indices are unchanged
    for node, subtree in subtrees:
        copy = graft_subtree(subtree, 0, copy, node)
    return compact_tree(copy)


def prune_locally(
    table: RankedTable, limits: TreeLimits, nodes: NodeArrays, cases: Records, depth: int = 0
) -> NodeArrays:
    """Return a copy of `nodes`, whose root is at `depth`, after local pruning on `cases`.

    Lower subtrees are pruned first, in parallel; later rounds skip them as final. The rounds do not depend on the
    thread count, so neither does any rounding error.
    """
    stop, context = get_progress().stop, copy_context()  # a task's own context allows it no further threads

    def regrow_subtree(subtree: NodeArrays, node_cases: Records, node_depth: int) -> NodeArrays:
        regrown = regrow_tree(table, limits, subtree, node_cases, node_depth)
        return prune_locally(table, limits._replace(may_regrow=False), regrown, node_cases, node_depth)

    def prune_copy(root: int, root_depth: int, root_cases: Records) -> NodeArrays:
        subtree = copy_subtree(nodes, root)
        while True:
            subtree, node, node_depth, node_cases = prune_subtree(
                table, limits, subtree, root_cases, root_depth, MAX_SERIAL_ROWS, stop
            )
            if node < 0:
                get_progress().check_cancelled()
                return copy_subtree(subtree)
            regrown = context.copy().run(regrow_subtree, copy_subtree(subtree, node), node_cases, node_depth)
            subtree = graft_subtree(regrown, 0, subtree, node)

    def run_task(task: tuple[int, int, Records]) -> tuple[int, NodeArrays]:
        node, relative_depth, node_cases = task
        return node, prune_copy(node, depth + relative_depth, node_cases)

    for max_share in _ROUND_SHARES if len(cases) >= MAX_SERIAL_ROWS and nodes.lengths[0] > 1 else ():
        nodes = _replace_subtrees(nodes, map_in_parallel(run_task, _list_pruning_tasks(table, nodes, cases, max_share)))
        release_memory(len(cases))
    return prune_copy(0, depth, cases)
