"""The branches that pruning removed below each leaf."""

from dataclasses import replace

import numpy as np

from ..models.conditions import build_branch_conditions
from ..models.coverage import find_end_nodes
from ..models.encoding import Cases
from ..models.formatting import RuleFormatter
from ..models.tree import Tree
from .node_statistics import HistogramBins, encode_target
from .tree_view import Box, NodeCaption

MAX_BRANCHES_PER_LEAF = 6


class PrunedBranches:
    """Matches each leaf of `pruned` with the first test of `unpruned` that splits the leaf's rows in `cases`.

    Leaves are matched by rows, not by path, because pruning can raise whole subtrees. `bins` are a numeric target's.
    """

    def __init__(
        self, pruned: Tree, unpruned: Tree, cases: Cases, bins: HistogramBins | None, wording: RuleFormatter
    ) -> None:
        self._unpruned, self._cases, self._bins, self._wording = unpruned, cases, bins, wording
        self._leaves = find_end_nodes(pruned, cases.inputs)
        self._unpruned_terminal_nodes = find_end_nodes(unpruned, cases.inputs)

    def add_boxes(self, boxes: list[Box]) -> list[Box]:
        """Return `boxes` with a box for each pruned branch inserted after its leaf."""
        result: list[Box] = []
        new_indices: list[int] = []
        for box in boxes:
            new_indices.append(len(result))
            result.append(replace(box, parent=None if box.parent is None else new_indices[box.parent]))
            if box.node is not None and box.is_leaf:
                result += [
                    Box(None, new_indices[-1], box.depth + 1, NodeCaption(text), counts, mean, 0, is_pruned=True)
                    for text, counts, mean in self.list_branches(box.node)
                ]
        return result

    def list_branches(self, leaf: int) -> list[tuple[str, tuple[int, ...], float | None]]:
        """Return the condition text, counts and mean of the largest branches that were pruned at `leaf`."""
        unpruned, rows = self._unpruned, np.flatnonzero(self._leaves == leaf)
        rows = rows[unpruned.child_count[self._unpruned_terminal_nodes[rows]] == 0]
        if len(np.unique(self._unpruned_terminal_nodes[rows])) < 2:
            return []
        cases, node = self._cases.take(rows), 0
        codes, category_count = encode_target(cases, self._bins)
        while True:
            conditions = build_branch_conditions(unpruned, cases.fields, node)
            branch_rows = [np.flatnonzero(branch.match_rows(cases.inputs)) for branch in conditions]
            nonempty_branches = [branch for branch, matches in enumerate(branch_rows) if len(matches)]
            if len(nonempty_branches) > 1:
                largest = sorted(nonempty_branches, key=lambda branch: -len(branch_rows[branch]))
                return [
                    (
                        self._wording.format_condition(conditions[branch]),
                        tuple(np.bincount(codes[branch_rows[branch]], minlength=category_count).tolist()),
                        float(cases.labels[branch_rows[branch]].mean()) if cases.is_regression else None,
                    )
                    for branch in sorted(largest[:MAX_BRANCHES_PER_LEAF])
                ]
            node = int(unpruned.first_child[node] + nonempty_branches[0])
