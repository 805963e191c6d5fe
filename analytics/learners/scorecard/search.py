"""The choice of terms: add the one with the largest Newton gain, then exchange and re-cut those chosen."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.progress import get_progress
from .regression import Column, Objective, RidgeRegression
from .screening import CandidateScreener, SearchOptions
from .terms import LevelMatrix, LevelSet, LevelTerm

PAIR_FACTOR = 1.6  # a term on two fields must gain this many times as much as one on a single field
MIN_GAIN_SHARE = 1e-4  # of the variance of the target
MIN_IMPROVEMENT = 1.02  # the factor by which a term must beat the one that it replaces
NEWTON_TOLERANCE = 0.2  # of the latest term's gain


class TermFit(NamedTuple):
    terms: tuple[LevelTerm, ...]
    coefficients: Floats  # the intercept, then one per term


class Candidate(NamedTuple):
    term: LevelTerm
    column: Column
    merit: float  # the Newton gain beyond chance, divided by `PAIR_FACTOR` for a pair


def _compute_merit(term: LevelTerm, gain: float) -> float:
    return (gain - term.chance_gain) / (1 if len(term.conditions) == 1 else PAIR_FACTOR)


class TermSearch:
    """A ridge regression on terms, which its methods change in place."""

    def __init__(self, matrix: LevelMatrix, objective: Objective, options: SearchOptions, start: TermFit) -> None:
        self.terms, self._screener = list(start.terms), CandidateScreener(matrix, options)
        columns = [matrix.build_column(term) for term in self.terms]
        self._regression = RidgeRegression(objective, options.ridge, columns, start.coefficients)
        mean = np.average(objective.targets, weights=objective.weights)
        variance = 1.0 if objective.is_numeric else max(mean * (1 - mean), 1e-6)
        self._min_gain = MIN_GAIN_SHARE * variance * float(objective.weights.sum())
        self._regression.fit(self._min_gain)

    def get_fit(self) -> TermFit:
        return TermFit(tuple(self.terms), self._regression.coefficients)

    def _find_candidate(
        self, parents: Iterable[LevelSet], replaced: int | None = None, field: int | None = None
    ) -> Candidate | None:
        """Return the best new term, or None if none gains enough.

        Args:
            parents: The conditions that a pair may start from, with their opposites.
            replaced: The index of a term to leave out of the model. The result must beat it.
            field: The only field to consider.
        """
        get_progress().check_cancelled()
        regression, omitted = self._regression, None if replaced is None else replaced + 1
        statistics = regression.approximate_statistics(regression.solve_newton(omitted))
        terms = [term for index, term in enumerate(self.terms) if index != replaced]
        shortlist = self._screener.list_candidates(statistics, terms, parents, field)
        if replaced is not None:
            shortlist.insert(0, (self.terms[replaced], regression.columns[replaced + 1].rows))
        if not shortlist:
            return None
        gains = regression.compute_gains([rows for _term, rows in shortlist], statistics, omitted)
        merits = np.array([_compute_merit(term, gain) for (term, _rows), gain in zip(shortlist, gains, strict=True)])
        if replaced is not None:
            merits[0] = max(MIN_IMPROVEMENT * merits[0], 0)
        best = int(merits.astype(np.float32).argmax())  # so that equal merits tie
        is_forcing = field is not None and replaced is None
        if (merits[best] < self._min_gain and not is_forcing) or (replaced is not None and best == 0):
            return None
        term, rows = shortlist[best]
        return Candidate(term, Column(rows, term.sign), float(merits[best]))

    def _apply_move(self, candidate: Candidate, replaced: int | None = None) -> None:
        self.terms.append(candidate.term)
        self._regression.add_column(candidate.column)
        if replaced is not None:
            self._remove_term(replaced)
        self._regression.fit(NEWTON_TOLERANCE * candidate.merit / 2)
        for index in reversed(range(len(self.terms))):  # a sign constraint can leave a term without effect
            term = self.terms[index]
            if term.sign and not (term.is_fixed or term.is_forced or self._regression.coefficients[index + 1]):
                self._remove_term(index)

    def _remove_term(self, index: int) -> None:
        del self.terms[index]
        self._regression.remove_column(index + 1)

    def _find_addition(self) -> Candidate | None:
        return self._find_candidate(condition for term in self.terms for condition in term.conditions)

    def force_field(self, field: int) -> None:
        """Add the best term on `field`, if it has one."""
        if candidate := self._find_candidate((), field=field):
            self._apply_move(candidate)

    def add_term(self) -> bool:
        """Add the best term. Return whether there was one."""
        if candidate := self._find_addition():
            self._apply_move(candidate)
        return candidate is not None

    def _recut_terms(self) -> None:
        """Replace each term with the best single condition, or pair that keeps one of its fields' conditions."""
        for term in tuple(self.terms):
            if term.is_fixed or term not in self.terms:
                continue
            index = self.terms.index(term)
            parents, field = ((), term.conditions[0].field) if term.is_forced else (term.conditions, None)
            if candidate := self._find_candidate(parents, index, field):
                self._apply_move(candidate, index)

    def _compute_removal_merits(self) -> Floats:
        """Return each term's merit given all the others; infinity for one that must stay."""
        regression = self._regression
        gains = (regression.solve_newton() ** 2 / np.linalg.inv(regression.hessian).diagonal())[1:]
        merits = [_compute_merit(term, gain) for term, gain in zip(self.terms, gains, strict=True)]
        return np.where([term.is_fixed or term.is_forced for term in self.terms], np.inf, merits)

    def refine_terms(self, size: int) -> None:
        """Re-cut the terms, then exchange the weakest for better ones. Terms are added only up to `size`."""
        self._recut_terms()
        self._screener.reset_parent_gains()
        for _exchange in range(size // 4 + 1):
            if not (candidate := self._find_addition()):
                break
            weakest = None
            if len(self.terms) >= size:
                merits = self._compute_removal_merits()
                weakest = int(merits.astype(np.float32).argmin())
                if candidate.merit <= MIN_IMPROVEMENT * merits[weakest]:
                    break
            self._apply_move(candidate, weakest)
