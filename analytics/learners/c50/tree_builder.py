"""Growing and simplifying one tree: runs the kernels in order and distributes the work among threads."""

import threading
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow

from ...core.arrays import Codes, Floats, Indices
from ...core.progress import get_progress
from ...core.threads import get_thread_count, map_in_parallel
from ...jit.decorators import jit_kernel
from ...models.tree import SPREAD, Tree
from . import subtree_growth
from .global_pruning import prune_globally, simplify_branches
from .layout import (
    CASE_DTYPE,
    LEAF,
    MIN_BRANCH_WEIGHT,
    THRESHOLD,
    RankedTable,
    Records,
    RowBlock,
    TreeLimits,
    get_column,
)
from .nodes import NODE_DTYPE, NodeArrays, collapse_subtrees, copy_subtree, create_leaf, graft_subtree
from .sorted_blocks import RADIX_BUCKETS, sort_cases
from .split_selection import can_split
from .subtree_growth import MIN_TASK_ROWS

MIN_PARALLEL_CELLS = 30_000  # on a smaller table, starting threads costs more than they save
_MIN_RELEASE_ROWS = 200_000

grow_subtree = jit_kernel(subtree_growth.grow_subtree)


def create_cases(rows: Indices, labels: Codes, weights: Floats) -> Records:
    """Return the case records of `rows`. `labels` has an entry per table row, and `weights` one per entry of `rows`."""
    cases = np.empty(len(rows), CASE_DTYPE)
    cases["row"], cases["label"], cases["weight"] = rows, labels[rows], weights
    return cases


def count_classes(table: RankedTable, cases: Records) -> Floats:
    return np.bincount(cases["label"], cases["weight"], len(table.class_weights)).astype(np.float64)


def map_tasks(function: Callable[[Any], Any], items: Any, cell_count: int) -> list[Any]:
    """Return `function` applied to each of `items`, in parallel if `cell_count`, the size of the work, is large."""
    return map_in_parallel(function, items) if cell_count >= MIN_PARALLEL_CELLS else [function(item) for item in items]


def release_memory(row_count: int) -> None:
    """Return freed memory to the OS if `row_count` is large; the allocator would keep it in per-thread arenas."""
    if row_count >= _MIN_RELEASE_ROWS:
        pyarrow.system_memory_pool().release_unused()


def create_sorted_block(table: RankedTable, cases: Records) -> RowBlock:
    """Return the root block for a copy of `cases`, sorted by every numeric field."""
    numeric_fields = np.flatnonzero(table.fields["kind"] == THRESHOLD)
    orders = np.empty((len(numeric_fields), len(cases)), np.uint32)

    def sort_field(index: int) -> None:
        scratch, buckets = np.empty((3, len(cases)), np.uint32), np.empty(RADIX_BUCKETS, np.uint32)
        ranks = get_column(table, numeric_fields[index])
        level_count = int(table.fields["level_count"][numeric_fields[index]])
        sort_cases(ranks, level_count, cases, orders[index], scratch, buckets)

    map_tasks(sort_field, range(len(numeric_fields)), orders.size)
    return RowBlock(0, 0, 0, len(cases), cases.copy(), orders)


def allocate_nodes(capacities: Indices, class_count: int) -> NodeArrays:
    """Return uninitialized arrays for `capacities` (nodes, routes), with node 0 reserved for the root."""
    records = np.empty(capacities[0], NODE_DTYPE)
    counts = np.empty((capacities[0], class_count))
    routes = np.empty(capacities[1], np.int32)
    return NodeArrays(records, counts, routes, np.array([1, 0], np.int64))


def compact_tree(nodes: NodeArrays) -> NodeArrays:
    """Return the same as `copy_subtree(nodes)`, with one allocation in place of repeated resizing."""
    records, counts, routes, lengths = graft_subtree(nodes, 0, allocate_nodes(nodes.lengths, nodes.counts.shape[1]), 0)
    return NodeArrays(records[: lengths[0]], counts[: lengths[0]], routes[: lengths[1]], lengths)


class _ParallelGrowth:
    """The shared state of threads that grow one tree. A thread without work sets `idle`, and the others yield blocks.

    Each kernel call grows one of `subtrees`. The division into subtrees depends on timing; the assembled tree does not.
    """

    def __init__(self, table: RankedTable, limits: TreeLimits, root: NodeArrays, block: RowBlock) -> None:
        self.table, self.limits, self.stop = table, limits, get_progress().stop
        self.subtrees = [root]
        self.origins: list[tuple[int, int]] = []  # for each subtree but the first, its parent subtree and node
        self.pending = [(0, block)]
        self.busy_count = self.idle_count = 0
        self.idle = np.zeros(1, np.uint8)
        self.condition = threading.Condition()

    def run_worker(self, _thread: int) -> None:
        while self._grow_subtree():
            pass

    def _grow_subtree(self) -> bool:
        """Wait for a pending block and grow it. Return False if no work remains or training is cancelled."""
        with self.condition:
            self.idle_count += 1
            while self.busy_count and not self.pending:
                self.idle[0] = 1
                self.condition.wait()
            self.idle_count -= 1
            if not self.pending or self.stop[0]:
                return False
            parent, block = self.pending.pop()
            self.idle[0] = self.idle_count > len(self.pending)
            self.busy_count += 1
            leaf = copy_subtree(self.subtrees[parent], block.node)
        try:
            nodes, remaining_blocks = grow_subtree(
                self.table, self.limits, leaf, block._replace(node=0), self.stop, self.idle
            )
            with self.condition:
                self.pending += [(len(self.subtrees), remaining) for remaining in remaining_blocks]
                self.pending.sort(key=lambda task: task[1].end - task[1].start)
                self.subtrees.append(nodes)
                self.origins.append((parent, block.node))
        finally:
            with self.condition:
                self.busy_count -= 1
                self.condition.notify_all()
        return True

    def assemble_tree(self) -> NodeArrays:
        """Concatenate `subtrees` into one tree, copying each one's root over the leaf that it was grown from."""
        starts = np.cumsum([np.zeros(2, np.int64), *(subtree.lengths for subtree in self.subtrees)], axis=0)
        tree = allocate_nodes(starts[-1], self.subtrees[0].counts.shape[1])._replace(lengths=starts[-1])
        for (first, first_route), (end, end_route) in reversed(list(pairwise(starts))):
            subtree, records = self.subtrees.pop(), tree.records[first:end]
            records[:], tree.counts[first:end] = subtree.records[: end - first], subtree.counts[: end - first]
            tree.routes[first_route:end_route] = subtree.routes[: end_route - first_route]
            records["first_child"] += first
            records["route_start"] += first_route
        for root, (parent, node) in zip(starts[1:-1, 0], self.origins, strict=True):
            tree.records[starts[parent, 0] + node] = tree.records[root]
        return tree


def _grow_in_parallel(
    table: RankedTable, limits: TreeLimits, root: NodeArrays, cases: Records, depth: int
) -> NodeArrays:
    """Return the uncollapsed tree below `root`, which is at `depth` in the whole tree."""
    growth = _ParallelGrowth(table, limits, root, create_sorted_block(table, cases)._replace(depth=depth))
    release_memory(len(cases))
    is_parallel = len(cases) > 2 * MIN_TASK_ROWS
    map_tasks(growth.run_worker, range(get_thread_count()), len(cases) * len(table.fields) * is_parallel)
    get_progress().check_cancelled()
    release_memory(len(cases))
    return growth.assemble_tree()


def grow_tree(table: RankedTable, limits: TreeLimits, cases: Records) -> NodeArrays:
    """Return the unpruned tree for `cases`, collapsed and in breadth-first order."""
    nodes = create_leaf(count_classes(table, cases))
    if can_split(nodes.counts[0], 0, limits):
        nodes = _grow_in_parallel(table, limits, nodes, cases, 0)
        collapse_subtrees(nodes, 0)
        nodes = compact_tree(nodes)
        release_memory(len(cases))
    return nodes


def regrow_tree(table: RankedTable, limits: TreeLimits, nodes: NodeArrays, cases: Records, depth: int) -> NodeArrays:
    """Return a tree with the root's test of `nodes`, which is at `depth`, and all else grown from `cases`."""
    nodes = compact_tree(_grow_in_parallel(table, limits, nodes, cases, depth))
    collapse_subtrees(nodes, 1)
    return compact_tree(nodes)


def _compute_parents(nodes: NodeArrays) -> Codes:
    child_counts = nodes.records["child_count"]
    return np.concatenate([[-1], np.repeat(np.arange(len(child_counts)), child_counts)]).astype(np.int32)


def get_thresholds(table: RankedTable, tests: Records) -> Floats:
    """Return the threshold value of each node record in `tests`."""
    fields = table.fields[tests["field"]]
    return table.numbers[fields["slot"], table.rank_rows[fields["rank_offset"] + tests["cut_rank"]]]


def convert_to_tree(table: RankedTable, nodes: NodeArrays, counts: Floats) -> Tree:
    """Return the `Tree` for `nodes`, which are in breadth-first order, with the class `counts` per node."""
    records, parents = nodes.records, _compute_parents(nodes)
    tests = np.flatnonzero((records["field"] != LEAF) & (records["route_count"] == 0))
    upper, first_children = np.full(len(records), np.nan), records["first_child"][tests]
    upper[first_children], upper[first_children + 1] = get_thresholds(table, records[tests]), np.inf
    effective_counts = np.where(
        (counts.sum(axis=1) >= MIN_BRANCH_WEIGHT)[:, None], counts, counts[np.maximum(parents, 0)]
    )
    return Tree(
        field=records["field"].copy(),
        first_child=records["first_child"].copy(),
        child_count=records["child_count"].copy(),
        upper=upper,
        route_start=records["route_start"].copy(),
        routes=nodes.routes.copy(),
        missing_branch=np.full(len(records), SPREAD, np.int32),
        counts=counts,
        values=effective_counts / effective_counts.sum(axis=1, keepdims=True),
    )


def apply_global_pruning(nodes: NodeArrays, errors: float) -> NodeArrays:
    """Prune `nodes` in place by one standard error of the training `errors`, and return a compact copy."""
    budget = np.sqrt(max(errors * (1 - errors / nodes.counts[0].sum()), 0.0))
    prune_globally(nodes, _compute_parents(nodes), budget)
    return copy_subtree(nodes)


def simplify_tree(nodes: NodeArrays, grouping: bool, merge_nonempty: bool) -> NodeArrays:
    """Run `simplify_branches` on `nodes` in place, and return a compact copy."""
    simplify_branches(nodes, _compute_parents(nodes), grouping, merge_nonempty)
    return copy_subtree(nodes)
