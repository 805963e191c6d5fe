"""Which rows reach a node or match a rule. Every count here is of whole, unweighted rows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..core.arrays import Floats, Indices
from ..tables.schema import Field
from .conditions import Condition, build_branch_conditions
from .encoding import Cases, EncodedInputs
from .routing import blend_leaf_values, compute_branch_fractions
from .tree import SPREAD, Tree


def find_end_nodes(tree: Tree, inputs: EncodedInputs) -> np.ndarray:
    """Return each row's end node: its leaf, or the first test that spreads it."""
    return blend_leaf_values(tree, inputs, np.empty((len(tree.field), 0)))[1]


def count_by_end_node(tree: Tree, cases: Cases) -> Indices:
    """Return [nodes, classes]: the rows of `cases` by end node. A test's rows are those that it spreads."""
    cells = find_end_nodes(tree, cases.inputs).astype(np.int64) * cases.class_count + cases.class_codes
    return np.bincount(cells, minlength=tree.counts.size).reshape(tree.counts.shape)


def find_node_rows(tree: Tree, fields: Sequence[Field], inputs: EncodedInputs, node: int) -> tuple[Indices, Floats]:
    """Return the indices of the rows that reach `node` as in training, and the fraction of each that does."""
    row_fractions, fractions = np.ones(inputs.row_count), compute_branch_fractions(tree)
    for parent, child in pairwise(tree.find_path(node)):
        branches = build_branch_conditions(tree, fields, parent)
        passes = branches[child - tree.first_child[parent]].match_rows(inputs)
        if tree.missing_branch[parent] == SPREAD:
            row_fractions *= np.where(combine_branches(branches).match_rows(inputs), passes, fractions[child])
        else:
            row_fractions *= passes
    rows = np.flatnonzero(row_fractions)
    return rows, row_fractions[rows]


def combine_branches(branches: Sequence[Condition]) -> Condition:
    """Return the condition that passes every nonmissing value that one of a test's `branches` passes."""
    if branches[0].categories is None:
        return Condition(branches[0].field)
    return Condition(branches[0].field, categories=frozenset().union(*(branch.categories or () for branch in branches)))


class RuleMatchMasks:
    """The rows that each of some overlapping rules matches, as bit masks."""

    def __init__(self, rules: Sequence[Sequence[Condition]], cases: Cases) -> None:
        self._class_bits = [np.packbits(cases.labels == label) for label in range(cases.class_count)]
        self._all_rows = np.packbits(np.ones(len(cases), np.bool_))
        self._bits = np.tile(self._all_rows, (len(rules), 1))
        rules_by_condition: dict[Condition, list[int]] = {}
        for index, conditions in enumerate(rules):
            for condition in conditions:
                rules_by_condition.setdefault(condition, []).append(index)
        for condition, indices in rules_by_condition.items():
            self._bits[indices] &= np.packbits(condition.match_rows(cases.inputs))

    def _count_by_class(self, bits: np.ndarray) -> Indices:
        return np.stack(
            [np.bitwise_count(bits & class_bits).sum(axis=-1, dtype=np.int64) for class_bits in self._class_bits], -1
        )

    def count_matched(self) -> Indices:
        """Return [rules, classes]: the rows that match each rule."""
        return self._count_by_class(self._bits)

    def count_unmatched(self) -> Indices:
        """Return [classes]: the rows that match no rule."""
        return self._count_by_class(self._all_rows & ~np.bitwise_or.reduce(self._bits, axis=0))

    def count_cumulative(self, order: Indices) -> Indices:
        """Return [rules, classes]: the rows that match a rule or any before it in `order`."""
        return self._count_by_class(np.bitwise_or.accumulate(self._bits[order], axis=0))
