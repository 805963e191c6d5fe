"""The flat tree that every tree method produces.

Its structure and routing do not depend on the kind of target. A node predicts a vector of values, and carries a
training weight, which `counts` breaks down by class when there are classes.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from ..core.arrays import Codes, Floats, Indices

LEAF = -1  # in `Tree.field`
SPREAD = -1  # in `Tree.missing_branch`: a missing value follows every branch, in proportion
MIN_NODE_WEIGHT = 0.05  # a node with a smaller weight is empty


class Tree(NamedTuple):
    """An entry per node, in breadth-first order: the root is 0, and a node's children are adjacent."""

    field: Codes  # the field tested, or LEAF
    first_child: Codes
    child_count: Codes
    upper: Floats  # under a numeric test, a row takes the first child with value <= upper; NaN takes no value
    route_start: Indices  # a category or ordered test sends code c to branch routes[route_start + c]
    routes: Codes  # -1 treats the category as missing
    missing_branch: Codes  # the branch for a missing value, or SPREAD
    # [nodes, classes]: the training weight, with case weights and fractions of spread rows, without class weights.
    # A target without classes has one column.
    counts: Floats
    # [nodes, outputs]: what each node predicts. For classes, the method's estimate of their rates.
    # For a numeric target, one column: the mean. An empty node has its parent's.
    values: Floats

    @property
    def node_weights(self) -> Floats:
        """Each node's training weight. It is the only statistic that routing reads."""
        return self.counts.sum(axis=1)

    def with_values(self, values: Floats) -> Tree:
        """Return the same tree, predicting `values` [nodes, outputs]."""
        return Tree(*self[:-1], values)

    def get_children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.child_count[node])

    def compute_parents(self) -> Codes:
        """Return each node's parent; -1 for the root."""
        return np.concatenate([[-1], np.repeat(np.arange(len(self.field)), self.child_count)]).astype(np.int32)

    def find_path(self, node: int) -> list[int]:
        """Return the nodes from the root down to `node`, inclusive."""
        parents, ancestors = self.compute_parents(), [node]
        while ancestors[-1]:
            ancestors.append(int(parents[ancestors[-1]]))
        return ancestors[::-1]

    def get_depth_slices(self) -> list[slice]:
        """Return the slice of the nodes at each depth, from the root down."""
        slices, ends = [slice(0, 1)], 1 + self.child_count.cumsum()
        while (start := slices[-1].stop) < len(self.field):
            slices.append(slice(start, int(ends[start - 1])))
        return slices

    def sum_subtrees(self, values: np.ndarray) -> np.ndarray:
        """Return `values` [nodes, ...] summed over each node's subtree, the node included."""
        parents, totals = self.compute_parents(), values.copy()
        for nodes in self.get_depth_slices()[:0:-1]:
            np.add.at(totals, parents[nodes], totals[nodes].copy())
        return totals

    def find_leaves(self) -> Indices:
        """Return the leaves in node order. The leaf at index i has rule number i + 1."""
        return np.flatnonzero(self.field == LEAF)

    def count_leaves(self) -> int:
        """Return the number of nonempty leaves."""
        return int((self.node_weights[self.find_leaves()] >= MIN_NODE_WEIGHT).sum())


@dataclasses.dataclass(eq=False)
class Node:
    """A node of a linked tree, for code that builds or edits one node at a time. See `Tree` for the attributes."""

    counts: Floats
    values: Floats
    field: int = LEAF
    children: list[Node] = dataclasses.field(default_factory=list)
    upper: float = np.nan
    routes: Codes | None = None
    missing_branch: int = SPREAD


def flatten_tree(root: Node) -> tuple[Tree, list[Node]]:
    """Return the flat tree below `root`, and the linked nodes in its order."""
    nodes = [root]
    for node in nodes:
        nodes.extend(node.children)
    child_count = np.array([len(node.children) for node in nodes], np.int32)
    routes = [node.routes if node.children and node.routes is not None else np.empty(0, np.int32) for node in nodes]
    lengths = np.array([len(route) for route in routes], np.int64)
    tree = Tree(
        field=np.array([node.field if node.children else LEAF for node in nodes], np.int32),
        first_child=(1 + child_count.cumsum() - child_count).astype(np.int32),
        child_count=child_count,
        upper=np.array([node.upper for node in nodes], np.float64),
        route_start=lengths.cumsum() - lengths,
        routes=np.concatenate(routes).astype(np.int32),
        missing_branch=np.array([node.missing_branch for node in nodes], np.int32),
        counts=np.array([node.counts for node in nodes], np.float64),
        values=np.array([node.values for node in nodes], np.float64),
    )
    return tree, nodes


def unflatten_tree(tree: Tree, category_counts: Codes) -> list[Node]:
    """Return linked nodes in the order of `tree`, the root first. `category_counts` has an entry per field."""
    nodes = [
        Node(counts, values, int(field), upper=float(upper), missing_branch=int(missing))
        for counts, values, field, upper, missing in zip(
            tree.counts, tree.values, tree.field, tree.upper, tree.missing_branch, strict=True
        )
    ]
    for index in np.flatnonzero(tree.field != LEAF):
        node, start = nodes[index], tree.route_start[index]
        node.children = [nodes[child] for child in tree.get_children(int(index))]
        if category_counts[node.field]:
            node.routes = tree.routes[start : start + category_counts[node.field]]
    return nodes
