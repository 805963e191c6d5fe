"""Routing rows down a tree."""

import numpy as np

from ..core.arrays import Codes, Floats, Indices
from ..core.threads import map_in_parallel
from ..jit.decorators import jit_force_inline, jit_kernel_no_refcount
from .encoding import NUMERIC, EncodedInputs
from .tree import LEAF, SPREAD, Tree

_BATCH_ROWS = 1 << 15  # rows per task


@jit_force_inline
def select_branch(tree: Tree, inputs: EncodedInputs, node: int, row: int) -> int:
    """Return the index of the branch that `row` takes at the test `node`, or SPREAD."""
    field, first = tree.field[node], tree.first_child[node]
    if inputs.kinds[field] == NUMERIC:
        value = inputs.numbers[inputs.slots[field], row]
        if tree.child_count[node] == 2 and value <= tree.upper[first + 1]:
            return int(not value <= tree.upper[first])  # branchless, for the common binary test
        for branch in range(tree.child_count[node]):
            if value <= tree.upper[first + branch]:
                return branch
    else:
        code = inputs.codes[inputs.slots[field], row]
        if code >= 0 and tree.routes[tree.route_start[node] + code] >= 0:
            return tree.routes[tree.route_start[node] + code]
    return tree.missing_branch[node]


@jit_kernel_no_refcount
def _route_rows(
    tree: Tree,
    inputs: EncodedInputs,
    fractions: Floats,
    first_row: int,
    end_nodes: Codes,
    by_node: Floats,
    by_row: Floats,
    to_rows: bool,
    node_stack: Indices,
    fraction_stack: Floats,
) -> None:
    """Route `len(end_nodes)` rows from `first_row` on, and write each one's end node to `end_nodes`.

    With `to_rows`, add each leaf's `by_node` values to the row's `by_row` values, times the fraction of the row that
    reaches the leaf. Otherwise `by_row` holds (class, weight), and that fraction of the weight is added to the leaf's
    `by_node` counts. `node_stack` and `fraction_stack` are scratch stacks, with an entry per node.
    """
    for index in range(len(end_nodes)):
        node_stack[0], fraction_stack[0], top = 0, 1.0, 1
        end_nodes[index] = -1
        while top:
            top -= 1
            node, fraction = node_stack[top], fraction_stack[top]
            while tree.field[node] != LEAF:
                branch = select_branch(tree, inputs, node, first_row + index)
                if branch == SPREAD:
                    break
                node = tree.first_child[node] + branch
            if end_nodes[index] < 0:
                end_nodes[index] = node
            if tree.field[node] != LEAF:
                for child in range(tree.first_child[node], tree.first_child[node] + tree.child_count[node]):
                    if fractions[child] > 0:
                        node_stack[top], fraction_stack[top] = child, fraction * fractions[child]
                        top += 1
            elif to_rows:
                for column in range(by_node.shape[1]):
                    by_row[index, column] += fraction * by_node[node, column]
            else:
                by_node[node, int(by_row[index, 0])] += fraction * by_row[index, 1]


def compute_branch_fractions(tree: Tree) -> Floats:
    """Return each node's share of its parent's weight: the fraction of a spread row that it receives."""
    weights, parents = tree.node_weights, tree.compute_parents()[1:]
    sibling_totals = np.bincount(parents, weights[1:], len(weights))[parents]
    uniform = 1.0 / tree.child_count[parents]
    return np.concatenate([[1.0], np.divide(weights[1:], sibling_totals, out=uniform, where=sibling_totals > 0)])


def blend_leaf_values(tree: Tree, inputs: EncodedInputs, values: Floats) -> tuple[Floats, Codes]:
    """Return, per row, the weighted mean of `values` [nodes, any] over the leaves that it reaches, and its end node.

    A row's end node is its leaf, or the first test that spreads it.
    """
    blended, end_nodes = np.zeros((inputs.row_count, values.shape[1])), np.empty(inputs.row_count, np.int32)
    fractions, values = compute_branch_fractions(tree), np.ascontiguousarray(values, np.float64)

    def route_batch(start: int) -> None:
        rows, stack = slice(start, start + step), (np.empty(len(values), np.int64), np.empty(len(values)))
        _route_rows(tree, inputs, fractions, start, end_nodes[rows], values, blended[rows], True, *stack)

    step = _BATCH_ROWS if inputs.row_count <= _BATCH_ROWS else min(_BATCH_ROWS, inputs.row_count // 8 + 1)
    map_in_parallel(route_batch, range(0, inputs.row_count, step))
    return blended, end_nodes


def add_leaf_counts(tree: Tree, inputs: EncodedInputs, labels: Codes, counts: Floats) -> None:
    """Add each row of `inputs` to `counts` [nodes, classes] at its leaf; a spread row adds a fraction to several."""
    rows, end_nodes = np.column_stack([labels, np.ones(len(labels))]), np.empty(len(labels), np.int32)
    stack = np.empty(len(counts), np.int64), np.empty(len(counts))
    _route_rows(tree, inputs, compute_branch_fractions(tree), 0, end_nodes, counts, rows, False, *stack)


def count_node_classes(tree: Tree, inputs: EncodedInputs, labels: Codes, weights: Floats) -> Floats:
    """Return [nodes, classes]: the summed `weights` of the rows that reach each node, by `labels`."""
    fractions, rows = compute_branch_fractions(tree), np.column_stack([labels, weights])

    def route_batch(start: int) -> Floats:
        counts, batch = np.zeros(tree.counts.shape), rows[start : start + step]
        stack = np.empty(len(counts), np.int64), np.empty(len(counts))
        _route_rows(tree, inputs, fractions, start, np.empty(len(batch), np.int32), counts, batch, False, *stack)
        return counts

    step = max(_BATCH_ROWS, len(rows) // 8 + 1)
    return tree.sum_subtrees(np.sum(map_in_parallel(route_batch, range(0, len(rows), step)), axis=0))
