"""Why pruning kept or removed the branches of a node."""

from dataclasses import dataclass

import numpy as np

from ..learners.base import Fit, PruningOutcome
from ..messages import Message
from ..models.tree import Tree


@dataclass(frozen=True)
class PruningDecision:
    """The two costs that pruning compared at a node. Lower is better; NaN is a cost that was not computed."""

    outcome: PruningOutcome
    measure: Message  # the unit of the costs
    leaf_cost: float
    subtree_cost: float


def explain_pruning(fit: Fit, tree: Tree, node: int) -> PruningDecision | None:
    """Return the decision at `node`, or None if `tree` is not `fit.tree`, as when another version saved it."""
    if not (np.array_equal(fit.tree.field, tree.field) and np.array_equal(fit.tree.child_count, tree.child_count)):
        return None
    pruning = fit.pruning
    outcome = PruningOutcome(pruning.outcome[node])
    if outcome == PruningOutcome.EDITED:
        return PruningDecision(outcome, pruning.measure, np.nan, np.nan)
    return PruningDecision(outcome, pruning.measure, float(pruning.as_leaf[node]), float(pruning.as_subtree[node]))
