"""The condition type from which rule text, SQL, PMML, drawings and reports are all generated."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import pairwise
from math import inf, isnan, nan, nextafter

import numpy as np

from ..core.arrays import Floats, Indices, Mask
from ..tables.schema import Field
from .encoding import EncodedInputs
from .tree import Tree


@dataclass(frozen=True)
class Condition:
    """`low < value <= high` for a number or date; otherwise, the value is one of `categories`."""

    field: int  # index in `Model.fields`
    low: float = -inf
    high: float = inf  # with low >= high no value passes, which leaves "is missing"
    categories: frozenset[int] | None = None
    or_missing: bool = False  # a missing value, or a category unseen in training, passes too

    def __post_init__(self) -> None:
        if self.low >= self.high:  # normalize, so that all empty ranges are equal
            object.__setattr__(self, "low", 0.0)
            object.__setattr__(self, "high", 0.0)

    def __and__(self, other: Condition) -> Condition:
        """Return the intersection with `other`, which tests the same field."""
        categories = None if self.categories is None else self.categories & (other.categories or frozenset())
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(self.field, low, high, categories, self.or_missing and other.or_missing)

    def match_rows(self, inputs: EncodedInputs) -> Mask:
        """Return whether each row of `inputs` passes."""
        values = inputs.get_column(self.field)
        if self.categories is None:
            within = (values > self.low) & (values <= self.high)
            return within | np.isnan(values) if self.or_missing else within
        passes = np.zeros(inputs.category_counts[self.field] + 1, np.bool_)
        passes[list(self.categories)] = True
        passes[-1] = self.or_missing
        return passes[values]


def find_open_bound(bound: float) -> float | None:
    """Return c if `bound` is the double just below a short number c, so that `x <= bound` reads as `x < c`.

    The bins around a special code have such bounds.
    """
    above = nextafter(bound, inf)
    is_short = above == float(f"{above:.15g}") != bound != float(f"{bound:.15g}")
    return above + 0.0 if is_short or not above else None


def merge_conditions(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """Return one range or set per field of `conditions`, in order of first appearance."""
    by_field: dict[int, Condition] = {}
    for condition in conditions:
        earlier = by_field.get(condition.field)
        by_field[condition.field] = earlier & condition if earlier else condition
    return tuple(by_field.values())


def match_conditions(conditions: Iterable[Condition], inputs: EncodedInputs) -> Mask:
    """Return whether each row of `inputs` passes all `conditions`."""
    mask = np.ones(inputs.row_count, np.bool_)
    for condition in conditions:
        mask &= condition.match_rows(inputs)
    return mask


def create_row_finder(inputs: EncodedInputs) -> Callable[[Iterable[Condition]], Indices]:
    """Return a function from a rule's conditions to the indices of the rows of `inputs` that pass them all.

    Rules share conditions, so the most recent results are cached as bit masks.
    """
    all_rows = np.packbits(np.ones(inputs.row_count, np.bool_))
    get_bits = lru_cache(512)(lambda condition: np.packbits(condition.match_rows(inputs)))

    def find_rows(conditions: Iterable[Condition]) -> Indices:
        bits = reduce(np.bitwise_and, map(get_bits, conditions), all_rows)
        return np.flatnonzero(np.unpackbits(bits).view(np.bool_))

    return find_rows


def build_branch_conditions(tree: Tree, fields: Sequence[Field], node: int) -> list[Condition]:
    """Return the condition on each branch of the test at `node`."""
    field, missing = int(tree.field[node]), int(tree.missing_branch[node])
    if fields[field].is_categorical:
        routes = tree.routes[tree.route_start[node] :][: len(fields[field].categories)]
        branch_codes: list[list[int]] = [[] for _ in tree.get_children(node)]
        for code, branch in enumerate(np.where(routes < 0, missing, routes).tolist()):
            if branch >= 0:
                branch_codes[branch].append(code)
        return [
            Condition(field, categories=frozenset(codes), or_missing=branch == missing)
            for branch, codes in enumerate(branch_codes)
        ]
    conditions, low = [], -inf
    for branch, child in enumerate(tree.get_children(node)):
        high = low if isnan(tree.upper[child]) else float(tree.upper[child])
        conditions.append(Condition(field, low, high, or_missing=branch == missing))
        low = high
    return conditions


class PathConditions:
    """The conditions that lead to a tree's nodes, each computed on first use."""

    def __init__(self, tree: Tree, fields: Sequence[Field]) -> None:
        self._tree, self._fields, self._parents = tree, fields, tree.compute_parents()
        self._branches: dict[int, list[Condition]] = {}
        self._merged: dict[int, tuple[Condition, ...]] = {0: ()}

    def get_branch_condition(self, node: int) -> Condition:
        """Return the condition on the branch from the parent of `node` to `node`."""
        parent = int(self._parents[node])
        if parent not in self._branches:
            self._branches[parent] = build_branch_conditions(self._tree, self._fields, parent)
        return self._branches[parent][node - self._tree.first_child[parent]]

    def get_conditions(self, node: int) -> tuple[Condition, ...]:
        """Return the merged conditions from the root down to `node`."""
        ancestors = [node]
        while ancestors[-1] not in self._merged:
            ancestors.append(int(self._parents[ancestors[-1]]))
        for parent, child in pairwise(reversed(ancestors)):
            self._merged[child] = merge_conditions((*self._merged[parent], self.get_branch_condition(child)))
        return self._merged[node]


@dataclass(frozen=True, eq=False)
class Rule:
    conditions: tuple[Condition, ...]  # merged
    label: int  # the class it predicts; 0 for a numeric target
    counts: Floats  # training rows per class, without class weights; one entry for a numeric target
    confidence: float  # in a rule set, the weight of its vote; NaN for a numeric target
    mean: float = nan  # the value that it predicts for a numeric target
