"""The rows that a tree's test distributes over all its branches."""

from collections.abc import Sequence
from math import inf

import numpy as np

from ..models.conditions import Condition
from ..models.tree import SPREAD, Tree
from ..tables.schema import Field


def build_spread_condition(tree: Tree, fields: Sequence[Field], node: int) -> Condition | None:
    """Return the condition for the rows that `node` spreads, or None: missing values and unrouted categories."""
    field = int(tree.field[node])
    if tree.missing_branch[node] != SPREAD:
        return None
    if not fields[field].is_categorical:
        return Condition(field, low=inf, or_missing=True)
    routes = tree.routes[tree.route_start[node] :][: len(fields[field].categories)]
    return Condition(field, categories=frozenset(np.flatnonzero(routes < 0).tolist()), or_missing=True)


def has_spreading_test(tree: Tree) -> bool:
    """Return whether any test of `tree` spreads missing values over its branches."""
    return bool((tree.missing_branch[tree.child_count > 0] == SPREAD).any())
