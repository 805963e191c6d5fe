"""Sums and moments of row values, per node or rule.

Rows are whole, as in `coverage`: a row that a test spreads counts at that node and above it, and in no leaf.
"""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from .tree import Tree


class Moments(NamedTuple):
    """An entry per group. All three are 0 for an empty group."""

    weights: Floats
    means: Floats
    squares: Floats  # the weighted sum of squared deviations from the mean

    @property
    def variances(self) -> Floats:
        """The population variances."""
        return self.squares / np.where(self.weights > 0, self.weights, 1)


def compute_group_moments(
    groups: np.ndarray, group_count: int, values: Floats, weights: Floats | None = None
) -> Moments:
    """Return the moments of finite `values` by `groups`, each row's index below `group_count`.

    Deviations are from a value of the same group, so an offset costs no precision and a constant group is exact.
    """
    if weights is None:
        weights = np.ones(len(values))
    elif not weights.all():
        rows = np.flatnonzero(weights)
        groups, values, weights = groups[rows], values[rows], weights[rows]
    groups, origins = groups.astype(np.intp, copy=False), np.zeros(group_count)
    origins[groups] = values
    deviations, totals = values - origins[groups], np.bincount(groups, weights, group_count).astype(np.float64)
    shifts = np.bincount(groups, weights * deviations, group_count) / np.where(totals > 0, totals, 1)
    squares = np.bincount(groups, weights * (deviations - shifts[groups]) ** 2, group_count)
    return Moments(totals, origins + shifts, squares.astype(np.float64))


def compute_node_moments(tree: Tree, end_nodes: np.ndarray, values: Floats, weights: Floats | None = None) -> Moments:
    """Return the moments of `values` at every node of `tree`. `end_nodes` is a result of `find_end_nodes`."""
    parents = tree.compute_parents()
    moments = compute_group_moments(end_nodes, len(parents), values, weights)
    slices = tree.get_depth_slices()
    for upper, lower in zip(slices[-2::-1], slices[:0:-1], strict=True):
        # Pool each node's own rows with its children.
        both, count = slice(upper.start, lower.stop), upper.stop - upper.start
        groups = np.append(np.arange(count), parents[lower] - upper.start)
        pooled = compute_group_moments(groups, count, moments.means[both], moments.weights[both])
        moments.squares[upper] = pooled.squares + np.bincount(groups, moments.squares[both], count)
        moments.weights[upper], moments.means[upper] = pooled.weights, pooled.means
    return moments


def sum_by_node(tree: Tree, end_nodes: np.ndarray, values: Floats) -> Floats:
    """Return the sum of `values` at every node of `tree`. `end_nodes` is a result of `find_end_nodes`."""
    return tree.sum_subtrees(np.bincount(end_nodes, values, len(tree.field)).astype(np.float64))
