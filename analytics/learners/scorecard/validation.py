"""The choice of a scorecard's size and ridge by inner cross-validation."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ...core.arrays import Floats
from ...messages import Message
from ..levelwise.folds import InnerFold, map_folds
from .path import Problem, TermPath
from .regression import Objective, compute_scores
from .search import TermFit

RIDGES = (0.1, 1.0, 3.0, 10.0, 30.0)
# All rows support more terms than a fold's do, so the size is the largest with this share of the best improvement.
MIN_IMPROVEMENT_SHARE = 0.98
MAX_SIZE_FACTOR = 2  # of the best size; beside a few strong terms, that share would admit many of noise


class FoldValidator:
    """A forward search on a fold's training rows, scored on its validation rows."""

    def __init__(self, problem: Problem, fold: InnerFold, training_targets: Floats) -> None:
        """`problem` has the observed targets of all rows, and `training_targets` are those to fit."""
        matrix, (targets, _weights, is_numeric) = problem.matrix, problem.objective
        is_training = fold.train_weights > 0
        rows = fold.rows[is_training]
        training = Objective(training_targets[rows], fold.train_weights[is_training], is_numeric)
        self.path = TermPath(problem._replace(matrix=matrix.take(rows), objective=training))
        rows, weights = fold.select_validation_rows()
        self._validation = Objective(targets[rows], weights, is_numeric)
        self._build_column = cache(matrix.take(rows).build_column)

    def _compute_scores(self, fit: TermFit) -> Floats:
        columns = [self._build_column(term) for term in fit.terms]
        return compute_scores(columns, fit.coefficients, len(self._validation.targets))

    def compute_loss(self, fit: TermFit) -> float:
        return self._validation.evaluate(self._compute_scores(fit))[0]

    def separates_classes(self, size: int) -> bool:
        """Return whether `size` terms score every validation row of one class above all those of the other."""
        if self._validation.is_numeric:
            return False
        scores, is_event = self._compute_scores(self.path.grow_terms(size)), self._validation.targets > 0
        return bool(scores[is_event].min(initial=np.inf) > scores[~is_event].max(initial=-np.inf))


def _sum_losses(validators: Sequence[FoldValidator], list_fits: Callable[[TermPath], list[TermFit]]) -> Floats:
    """Return the validation loss of each of `list_fits(path)`, summed over the folds."""

    def compute_losses(index: int) -> list[float]:
        return [validators[index].compute_loss(fit) for fit in list_fits(validators[index].path)]

    return np.sum(map_folds(Message("Cross-validating the scorecard"), compute_losses, len(validators)), axis=0)


def select_size(validators: Sequence[FoldValidator], max_size: int) -> int:
    """Return the number of terms that validation supports, up to `max_size`; 0 if no term helps."""
    losses = _sum_losses(validators, lambda path: [path.grow_terms(size) for size in range(max_size + 1)])
    improvements = losses[0] - losses
    size = int(np.flatnonzero(improvements >= MIN_IMPROVEMENT_SHARE * improvements.max())[-1])
    size = min(size, MAX_SIZE_FACTOR * int(improvements.argmax()))
    # Once the classes are separated, a further term lowers the loss only by offsetting the ridge.
    return next((fewer for fewer in range(size) if all(item.separates_classes(fewer) for item in validators)), size)


def select_ridge(validators: Sequence[FoldValidator], size: int) -> float:
    """Return the one of `RIDGES` with the lowest validation loss at `size` terms."""
    losses = _sum_losses(validators, lambda path: path.problem.refit_terms(path.grow_terms(size), RIDGES))
    return RIDGES[int(losses.astype(np.float32).argmin())]
