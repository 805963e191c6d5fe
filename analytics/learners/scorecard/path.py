"""The scorecards of every size on one set of rows, from one forward search."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ..settings import MAX_TERMS
from .regression import Objective, RidgeRegression
from .screening import SearchOptions
from .search import TermFit, TermSearch
from .terms import LevelMatrix, LevelTerm

MAX_STEPS = 4 * MAX_TERMS  # under sign constraints a new term can displace earlier ones
FINAL_TOLERANCE = 1e-6  # of the loss, whose unit is about one row


class Problem(NamedTuple):
    """What a search starts from."""

    matrix: LevelMatrix
    objective: Objective
    options: SearchOptions
    fixed_terms: tuple[LevelTerm, ...]
    forced_fields: tuple[int, ...]  # indices among the grids

    def with_targets(self, targets: Floats) -> Problem:
        return self._replace(objective=self.objective._replace(targets=targets))

    def start_search(self, fit: TermFit) -> TermSearch:
        return TermSearch(self.matrix, self.objective, self.options, fit)

    def refit_terms(self, fit: TermFit, ridges: Iterable[float]) -> list[TermFit]:
        """Return the terms of `fit` with their optimal coefficients under each of `ridges`."""
        columns, fits = [self.matrix.build_column(term) for term in fit.terms], []
        for ridge in ridges:
            regression = RidgeRegression(self.objective, ridge, columns, fit.coefficients)
            regression.fit(FINAL_TOLERANCE)
            fits.append(fit := TermFit(fit.terms, regression.coefficients))
        return fits


class TermPath:
    """A forward search that is extended on demand. A result does not depend on the sizes requested before it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        coefficients = np.append(problem.objective.estimate_intercept(), np.zeros(len(problem.fixed_terms)))
        self._search = problem.start_search(TermFit(problem.fixed_terms, coefficients))
        for field in problem.forced_fields:
            self._search.force_field(field)
        self._fits, self._is_exhausted = [self._search.get_fit()], not problem.matrix.grids

    def grow_terms(self, size: int) -> TermFit:
        """Return the first fit with `size` terms. It has fewer if no more help, and more if more are required."""
        while not (fit := next((fit for fit in self._fits if len(fit.terms) >= size), None)):
            if self._is_exhausted:
                return self._fits[-1]
            self._is_exhausted = not self._search.add_term() or len(self._fits) > MAX_STEPS
            self._fits.append(self._search.get_fit())
        return fit

    def refine_terms(self, size: int) -> TermFit:
        """Return the fit of `grow_terms`, improved by re-cutting and exchanging terms."""
        if not (grown := self.grow_terms(size)).terms:
            return grown
        search = self.problem.start_search(grown)
        search.refine_terms(size)
        return search.get_fit()
