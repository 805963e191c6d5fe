"""Changes to the chosen terms that make a bin's points reflect its own rows."""

from collections.abc import Sequence

import numpy as np

from ...models.conditions import match_conditions
from ...models.encoding import Cases
from ...models.scorecard import Term
from .grids import FieldGrid
from .path import Problem
from .regression import RidgeRegression
from .search import TermFit
from .terms import LevelTerm

MAX_TAIL_RATIO = 0.25  # of a tail's weight to that of the missing values, for the tail to be checked
MAX_BONUS_SHARE = 0.5  # of the training weight
LOSS_TOLERANCE = 1e-4


def _remove_tail(problem: Problem, term: LevelTerm) -> LevelTerm | None:
    """Return `term` as a test for missing values, if it groups them with a small tail of the field's range."""
    condition, matrix = term.conditions[0], problem.matrix
    if len(term.conditions) > 1 or term.is_fixed or term.sign or not matrix.grids[condition.field].is_ordered:
        return None
    levels = condition.levels
    totals = np.bincount(matrix.columns[condition.field], problem.objective.weights, len(levels))
    if not 0 < totals[:-1] @ (levels[:-1] == levels[-1]) < MAX_TAIL_RATIO * totals[-1]:
        return None
    is_missing = np.arange(len(levels)) == len(levels) - 1
    return term._replace(conditions=(matrix.create_condition(condition.field, is_missing == levels[-1]),))


def separate_tails(problem: Problem, fit: TermFit, ridge: float) -> TermFit:
    """Return `fit` without each tail that shares the weight of missing values against the targets of `problem`.

    The search sees smoothed targets, on which a few extreme rows cost almost nothing on either side of a term.
    """

    def compute_loss(terms: Sequence[LevelTerm]) -> float:
        columns = [problem.matrix.build_column(term) for term in terms]
        regression = RidgeRegression(problem.objective, ridge, columns, fit.coefficients)
        regression.fit(LOSS_TOLERANCE)
        return regression.loss

    terms = fit.terms
    for index, term in enumerate(fit.terms):
        if (replacement := _remove_tail(problem, term)) and replacement not in terms:
            terms = min(terms, (*terms[:index], replacement, *terms[index + 1 :]), key=compute_loss)
    return fit._replace(terms=terms)


def invert_common_pairs(
    grids: Sequence[FieldGrid], level_terms: Sequence[LevelTerm], terms: Sequence[Term], cases: Cases
) -> tuple[list[Term], float]:
    """Return `terms` with each pair that most of `cases` meet moved into the bins, and the change of the intercept.

    [A and B] = 1 - [not A] - [not B] + [not A and not B], so the sum is the same in every row of `cases`. A pair
    under a direction stays, since three rounded weights could break it. `level_terms` are the sources of `terms`.
    """
    result, intercept_change = [], 0.0
    for level_term, term in zip(level_terms, terms, strict=True):
        is_free_pair = len(term.conditions) == 2 and not level_term.sign
        share = is_free_pair and np.average(match_conditions(term.conditions, cases.inputs), weights=cases.weights)
        if share <= MAX_BONUS_SHARE:
            result.append(term)
            continue
        opposites = tuple(grids[item.field].build_condition(~item.levels) for item in level_term.conditions)
        result += [Term((opposite,), -term.weight) for opposite in opposites]
        if match_conditions(opposites, cases.inputs).any():
            result.append(Term(opposites, term.weight))
        intercept_change += term.weight
    return result, intercept_change
