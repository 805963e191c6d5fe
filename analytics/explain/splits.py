"""Why a node splits as it does: each field's score, and the arithmetic of gain and of variance."""

from dataclasses import dataclass
from enum import Enum, auto
from itertools import compress

import numpy as np
from scipy.special import entr

from ..core.arrays import Floats
from ..learners.base import Learner, SplitCandidate, SplitEvaluation
from ..models.conditions import Condition
from ..models.coverage import find_node_rows
from ..models.node_statistics import Moments
from ..models.tree import LEAF, Tree


class SplitStatus(Enum):
    """How a node's test relates to the best split of the rows that now reach it."""

    BEST_SPLIT = auto()
    NO_VALID_SPLIT = auto()
    SPLIT_REMOVED = auto()  # by pruning or a size limit
    CHOSEN_ON_OTHER_ROWS = auto()  # pruning or an edit has since changed the tree above the node


@dataclass(frozen=True, eq=False)
class GainCalculation:
    """The terms of one split's information gain, in bits, over its non-empty branches."""

    branches: tuple[Condition, ...]
    counts: Floats  # [branches, classes]
    branch_entropies: Floats
    entropy_before: float
    entropy_after: float  # the mean of `branch_entropies`, weighted by row count

    @property
    def gain(self) -> float:
        return self.entropy_before - self.entropy_after


@dataclass(frozen=True, eq=False)
class VarianceCalculation:
    """The terms of the share of a numeric target's variance that one split explains, over its non-empty branches."""

    branches: tuple[Condition, ...]
    moments: Moments  # per branch
    variance_before: float
    variance_after: float  # the mean of the branches' variances, weighted by row count

    @property
    def explained_share(self) -> float:
        return 1 - self.variance_after / self.variance_before


def score_splits(learner: Learner, tree: Tree, node: int) -> SplitEvaluation:
    """Return `learner`'s score for each field, on the training rows that reach `node` of `tree`."""
    return learner.evaluate_splits(*find_node_rows(tree, learner.cases.fields, learner.cases.inputs, node))


def classify_split(tree: Tree, node: int, best_field: int | None) -> SplitStatus:
    """Compare the field that `node` tests with `best_field`, which is None if no field offers a valid split."""
    if tree.field[node] == LEAF:
        return SplitStatus.NO_VALID_SPLIT if best_field is None else SplitStatus.SPLIT_REMOVED
    return SplitStatus.BEST_SPLIT if tree.field[node] == best_field else SplitStatus.CHOSEN_ON_OTHER_ROWS


def _compute_entropy(counts: Floats) -> float:
    return float(entr(counts / counts.sum()).sum() / np.log(2))


def compute_gain(candidate: SplitCandidate) -> GainCalculation:
    """Return the textbook gain of `candidate`, without a learner's corrections for missing values or weights."""
    has_rows = candidate.counts.sum(axis=1) > 0
    counts = candidate.counts[has_rows]
    row_counts, entropies = counts.sum(axis=1), np.array([_compute_entropy(row) for row in counts])
    return GainCalculation(
        branches=tuple(compress(candidate.branches, has_rows)),
        counts=counts,
        branch_entropies=entropies,
        entropy_before=_compute_entropy(counts.sum(axis=0)),
        entropy_after=float(row_counts @ entropies / row_counts.sum()),
    )


def compute_explained_variance(branches: tuple[Condition, ...], moments: Moments) -> VarianceCalculation:
    """Return the variance before and after a split into `branches`, whose rows have these `moments`."""
    has_rows = moments.weights > 0
    weights, means, squares = (values[has_rows] for values in moments)
    within = float(squares.sum() / weights.sum())
    between = float(np.average((means - np.average(means, weights=weights)) ** 2, weights=weights))
    kept_branches = tuple(compress(branches, has_rows))
    return VarianceCalculation(kept_branches, Moments(weights, means, squares), within + between, within)
