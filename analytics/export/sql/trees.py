"""A tree as SQL expressions whose length is linear in the tree's size, and whose nesting depth is bounded."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.arrays import Floats
from ...models.conditions import Condition, build_branch_conditions, merge_conditions
from ...models.routing import compute_branch_fractions
from ...models.tree import Tree
from ...sql.expressions import FALSE, TRUE, add_parentheses, build_case, build_product, build_sum
from ..missing_values import build_spread_condition
from .conditions import ConditionWriter

MAX_NESTING = 4  # of CASE expressions: SQLite's parser allows few more, and Spark's slows down
MAX_FLAT_LEAVES = 32  # up to this leaf count, the query has a line per rule


@dataclass(frozen=True)
class _Path:
    """The path from an ancestor to `node`."""

    node: int
    full_conditions: tuple[Condition, ...] = ()  # a row that meets them reaches the node in full
    partial_conditions: tuple[Condition, ...] = ()  # a row that meets them reaches it in full or in part
    fractions: dict[Condition, float] = field(default_factory=dict)  # the weight factor for each spread condition
    depth: int = 0  # below the ancestor


class TreeWriter:
    def __init__(self, tree: Tree, conditions: ConditionWriter) -> None:
        self.tree = tree
        self.conditions = conditions
        self.format_double = conditions.dialect.format_double
        self.parents = tree.compute_parents().tolist()
        self.fractions = compute_branch_fractions(tree).tolist()
        self.leaf_counts = tree.sum_subtrees((tree.child_count == 0).astype(np.int64)).tolist()
        self.heights = [0] * len(self.parents)
        for node in range(len(self.parents) - 1, 0, -1):
            self.heights[self.parents[node]] = max(self.heights[self.parents[node]], self.heights[node] + 1)
        self._frontiers: dict[tuple[int, int], list[_Path]] = {}

    def _extend_path(self, path: _Path) -> Iterator[_Path]:
        """Yield `path` extended to each child of its node."""
        branches = build_branch_conditions(self.tree, self.conditions.fields, path.node)
        spread = build_spread_condition(self.tree, self.conditions.fields, path.node)
        for child, branch in zip(self.tree.get_children(path.node), branches, strict=True):
            reach, fractions = branch, path.fractions
            if spread:
                categories = None if branch.categories is None else branch.categories.union(spread.categories or ())
                reach = replace(branch, categories=categories, or_missing=True)
                fractions = fractions | {spread: fractions.get(spread, 1.0) * self.fractions[child]}
            yield _Path(
                child,
                merge_conditions((*path.full_conditions, branch)),
                merge_conditions((*path.partial_conditions, reach)),
                fractions,
                path.depth + 1,
            )

    def _find_frontier(self, node: int, nesting: int) -> list[_Path]:
        """Return the paths from `node` to the descendants whose subtrees fit within `nesting` - 1 levels."""
        if (node, nesting) not in self._frontiers:
            max_leaf_count = self.leaf_counts[node] ** ((nesting - 1) / nesting)
            paths, pending = [], [*self._extend_path(_Path(node))][::-1]
            while pending:
                path = pending.pop()
                if self.heights[path.node] < nesting or self.leaf_counts[path.node] <= max_leaf_count:
                    paths.append(path)
                else:
                    pending += [*self._extend_path(path)][::-1]
            self._frontiers[node, nesting] = paths
        return self._frontiers[node, nesting]

    def write_rule_number(self) -> str:
        """Return an expression for the rule number of a row's leaf; NULL if the row is spread over branches."""
        numbers = np.cumsum(self.tree.child_count == 0).tolist()

        def write_subtree(node: int, nesting: int) -> str:
            if not self.heights[node]:
                return str(numbers[node])
            paths = sorted(self._find_frontier(node, nesting), key=lambda path: path.node)
            reached = ((self.conditions.write_conjunction(path.full_conditions), path.node) for path in paths)
            return build_case((test, write_subtree(child, nesting - 1)) for test, child in reached if test != FALSE)

        return write_subtree(0, 1 if self.leaf_counts[0] <= MAX_FLAT_LEAVES else MAX_NESTING)

    def write_blend(self, values: Floats) -> str:
        """Return an expression for the sum of `values` (per node) over a row's leaves, weighted by its fractions."""
        constants: list[float | None] = values.tolist()  # a subtree's value, if all its leaves have the same
        for node in np.flatnonzero(self.tree.child_count)[::-1].tolist():
            first, *others = (constants[child] for child in self.tree.get_children(node))
            constants[node] = first if all(other == first for other in others) else None

        def write_subtree(node: int, nesting: int) -> str:
            if (constant := constants[node]) is not None:
                return self.format_double(constant)
            leaves, terms = [], []
            for path in self._find_frontier(node, nesting):
                value = constants[path.node]
                if value and path.depth == 1:
                    leaves.append((path, value))
                elif value != 0 and (reach := self.conditions.write_conjunction(path.partial_conditions)) != FALSE:
                    inner = write_subtree(path.node, nesting - 1)
                    scaled = build_product([*self._list_factors(path), inner if value else add_parentheses(inner)])
                    terms.append(scaled if reach == TRUE else build_case([(reach, scaled)], "0"))
            return build_sum([self._write_leaf_case(leaves), *terms] if leaves else terms)

        return write_subtree(0, MAX_NESTING)

    def _list_factors(self, path: _Path) -> list[str]:
        return [
            build_case([(self.conditions.write_condition(spread), self.format_double(fraction))], "1")
            for spread, fraction in path.fractions.items()
        ]

    def _write_leaf_case(self, leaves: list[tuple[_Path, float]]) -> str:
        """Return one CASE for the (path, value) pairs of `leaves` that are children of the same node."""
        branches = [
            (self.conditions.write_conjunction(path.full_conditions), self.format_double(value))
            for path, value in leaves
        ]
        for spread in leaves[0][0].fractions:
            blended = sum(path.fractions[spread] * value for path, value in leaves)
            branches.append((self.conditions.write_condition(spread), self.format_double(blended)))
        return build_case(branches, "0")
