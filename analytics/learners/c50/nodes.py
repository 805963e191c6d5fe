"""The mutable tree used during growth and pruning: nodes can be appended, and subtrees copied."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...jit.decorators import jit_force_inline, jit_inner, jit_kernel, jit_kernel_no_refcount, jit_no_refcount, unsigned
from .entropy import find_majority_class, sum_counts
from .layout import LEAF, Records, UInts, make_record_dtype

# The values of `Outcome`. Kernels do not import it, since any edit to its module would then recompile them.
NEVER_SPLIT, KEPT, PRUNED, RAISED, PRUNED_GLOBALLY, MERGED = range(6)

NODE_DTYPE = make_record_dtype(
    field="i4",
    first_child="i4",  # children are adjacent, and come after their parent
    child_count="i4",
    cut_rank="i4",  # for a threshold test, the highest rank in the first branch
    route_start="i8",
    route_count="i4",  # 0 for a threshold test
    label="i4",
    known_weight="f8",  # the weight, without class weights, of its rows that have a value for the parent's test
    share="f8",  # the fraction that it receives of each row without that value
    leaf_estimate="f8",  # estimated errors as a leaf
    subtree_estimate="f8",
    missing_bits="u2",  # the `missing_bit` of each field tested in this subtree
    outcome="i1",
    is_final="?",  # already pruned on the rows that now reach it
)


class NodeArrays(NamedTuple):
    """A tree in arrays that may have spare capacity."""

    records: Records
    counts: Floats  # [nodes, classes]
    routes: Codes  # per category of each categorical test, its branch
    lengths: Indices  # the number of nodes and the number of routes in use


def create_leaf(counts: Floats) -> NodeArrays:
    """Return a tree of one leaf with the class `counts`."""
    records = np.zeros(1, NODE_DTYPE)
    records["field"], records["label"], records["subtree_estimate"] = LEAF, counts.argmax(), np.nan
    return NodeArrays(records, np.array([counts], np.float64), np.empty(0, np.int32), np.array([1, 0], np.int64))


@jit_force_inline
def copy_node(source: NodeArrays, source_node: int, target: NodeArrays, target_node: int) -> None:
    target.records[target_node] = source.records[source_node]
    for label in range(source.counts.shape[1]):
        target.counts[target_node, label] = source.counts[source_node, label]


@jit_inner
def reserve_capacity(nodes: NodeArrays, extra_nodes: int, extra_routes: int) -> NodeArrays:
    """Return `nodes`, reallocated if needed to fit `extra_nodes` more nodes and `extra_routes` more routes."""
    records, counts, routes, lengths = nodes
    if lengths[0] + extra_nodes > len(records):
        capacity = lengths[0] + max(extra_nodes, lengths[0] // 2 + 64)
        records, counts = np.empty(capacity, NODE_DTYPE), np.empty((capacity, counts.shape[1]))
        resized = NodeArrays(records, counts, routes, lengths)
        for node in range(lengths[0]):
            copy_node(nodes, node, resized, node)
    if lengths[1] + extra_routes > len(routes):
        routes = np.empty(lengths[1] + max(extra_routes, lengths[1] // 2 + 256), np.int32)
        for index in range(lengths[1]):
            routes[index] = nodes.routes[index]
    return NodeArrays(records, counts, routes, lengths)


@jit_force_inline
def needs_capacity(nodes: NodeArrays, extra_nodes: int, extra_routes: int) -> bool:
    return nodes.lengths[0] + extra_nodes > len(nodes.records) or nodes.lengths[1] + extra_routes > len(nodes.routes)


@jit_kernel
def graft_subtree(source: NodeArrays, root: int, target: NodeArrays, node: int) -> NodeArrays:
    """Copy the subtree at `root` of `source` over `node` of `target`, appending its descendants breadth first.

    Return `target`, reallocated if it lacked the capacity.
    """
    copy_node(source, root, target, node)
    next_node = target.lengths[0]
    while True:
        record = target.records[node]
        child_count, route_count = (record.child_count, record.route_count) if record.field != LEAF else (0, 0)
        if needs_capacity(target, child_count, route_count):
            target = reserve_capacity(target, child_count, route_count)
        record = target.records[node]
        for branch in range(child_count):
            copy_node(source, record.first_child + branch, target, target.lengths[0] + branch)
        for code in range(route_count):
            target.routes[target.lengths[1] + code] = source.routes[record.route_start + code]
        record.first_child, record.child_count = target.lengths[0], child_count
        record.route_start, record.route_count = target.lengths[1], route_count
        target.lengths[0] += child_count
        target.lengths[1] += route_count
        if next_node == target.lengths[0]:
            return target
        node = next_node
        next_node += 1


def copy_subtree(nodes: NodeArrays, root: int = 0) -> NodeArrays:
    """Return the subtree at `root` in breadth-first order, without unreachable nodes or spare capacity."""
    records, counts, routes, lengths = graft_subtree(nodes, root, create_leaf(nodes.counts[root]), 0)
    return NodeArrays(records[: lengths[0]], counts[: lengths[0]], routes[: lengths[1]], lengths)


@jit_no_refcount
def find_branches(test: Records, routes: Codes, values: Codes, rows: Records, row_branches: UInts) -> None:
    """Write to `row_branches` the branch of `test` that each of `rows` takes; `test.child_count` for a missing value.

    `values` is the tested field's column. The loops are branchless, so that the CPU can overlap their memory loads.
    """
    missing_branch, cut_rank, test_routes = test.child_count, test.cut_rank, routes[test.route_start :]
    if test.route_count:
        for index in range(len(rows)):
            value = values[rows[index].row]
            missing_mask = value >> 31
            row_branches[index] = (
                test_routes[unsigned(value & ~missing_mask)] & ~missing_mask | missing_branch & missing_mask
            )
    else:
        for index in range(len(rows)):
            value = values[rows[index].row]
            row_branches[index] = (cut_rank - value) >> 31 & 1 | value >> 31 & 2


@jit_no_refcount
def count_leaf_errors(counts: Floats) -> float:
    return sum_counts(counts) - counts[find_majority_class(counts)]


@jit_kernel_no_refcount
def collapse_subtrees(nodes: NodeArrays, first_node: int) -> None:
    """Turn each node from `first_node` on into a leaf, unless its subtree has fewer training errors than the leaf."""
    for node in range(nodes.lengths[0] - 1, first_node - 1, -1):
        record = nodes.records[node]
        record.leaf_estimate = count_leaf_errors(nodes.counts[node])  # training errors, until pruning overwrites them
        if record.field != LEAF:
            errors = 0.0
            for child in range(record.first_child, record.first_child + record.child_count):
                errors += nodes.records[child].leaf_estimate
            if errors >= 0.999 * record.leaf_estimate:
                record.field = LEAF
            else:
                record.leaf_estimate = errors
