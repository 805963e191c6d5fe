"""The scorecard as a `Learner`, for two classes or a numeric target."""

from dataclasses import replace
from functools import cached_property
from math import nan
from threading import Lock

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.progress import get_progress
from ...errors import DataError
from ...messages import Message
from ...models.conditions import match_conditions
from ...models.encoding import Cases
from ...models.model import Model
from ...models.scorecard import Scaling, Term
from ...models.scorecard_building import build_scorecard
from ...models.tree import Node, Tree, flatten_tree
from ..base import Fit, Learner, PruningOutcome, PruningResult, SplitEvaluation
from ..levelwise.folds import InnerFold, create_folds
from ..levelwise.levels import FieldLevels
from ..levelwise.regression import cap_extreme_values, require_bounded_target
from ..settings import ModelSettings
from ..weights import build_loss_matrix, has_frequency_weights, select_weighted_rows
from .constraints import build_level_matrix, get_event_class, list_fixed_terms, list_forced_fields
from .path import Problem, TermPath
from .readability import invert_common_pairs, separate_tails
from .regression import Column, Objective, RidgeRegression
from .sampling import sample_search_rows
from .screening import SearchOptions
from .search import TermFit
from .smoothing import SmoothedTargets, smooth_targets
from .terms import convert_terms
from .validation import FoldValidator, select_ridge, select_size

FOLD_COUNT = 3
MAX_AUTOMATIC_TERMS = 24  # about a page
MAX_AUTOMATIC_NUMERIC_TERMS = 32
ROWS_PER_TERM = 5  # sets the size of a table too small to cross-validate
MIN_SUPPORT = 10  # the rows of a term, unless `min_cases` is set
SEARCH_RIDGE = 4.0  # for a target that is all noise
MIN_NOISE_SHARE = 0.01
DEFAULT_RIDGE = 1.0  # where the rows are too many for it to matter, or too few to cross-validate
MAX_SMOOTHED_WEIGHT = 4_000  # of the rarer class in a sampled table; with more, smoothing changes little
EXTREME_SHARE = 0.01  # of the rows at each end of a numeric target, which do not count toward its central range
REFIT_TOLERANCE = 1e-2


class ScorecardLearner(Learner):
    """`fit` evaluates the cached properties under `_lock`, so concurrent callers search only once."""

    size_setting = "max_terms"

    def __init__(self, cases: Cases, settings: ModelSettings) -> None:
        super().__init__(cases, settings)
        if cases.class_count > 2:
            raise DataError(
                "Only binary classification is supported. A scorecard needs two classes, but {name} has {count}. "
                "Merge classes, or use another method.",
                name=cases.target.name,
                count=cases.class_count,
            )
        self._lock = Lock()
        self._loss = None if cases.is_regression else build_loss_matrix(self.cases, settings)
        _rows, self._cases, self._weights = select_weighted_rows(self.cases)
        if cases.is_regression:
            require_bounded_target(self._cases)
        self._sample = sample_search_rows(self._cases.class_codes, self._weights)
        self._is_sampled = len(self._sample.rows) < len(self._cases)
        # The search sees (label - offset) / scale. Extreme values of a numeric target are capped until the last refit.
        capped, weights = self._cases.labels[self._sample.rows], self._sample.weights
        self._offset, self._scale = 0.0, 1.0
        if cases.is_regression:
            capped = cap_extreme_values(capped, weights, max(EXTREME_SHARE * weights.sum(), MIN_SUPPORT))
            self._offset, span = float(np.average(capped, weights=weights)), float(np.ptp(capped)) or 1.0
            self._scale = span * float(np.average(((capped - self._offset) / span) ** 2, weights=weights) ** 0.5 or 1)
        self._observed = Objective((capped - self._offset) / self._scale, weights, cases.is_regression)

    def list_sizes(self) -> tuple[float, ...]:
        return (40, 32, 24, 20, 16, 12, 8, 6, 4, 2)

    # The search

    @cached_property
    def _problem(self) -> Problem:
        """The problem with the observed targets."""
        get_progress().report(Message("Sorting the fields"))
        settings, (rows, weights, scale) = self.settings, self._sample
        matrix = build_level_matrix(self._cases, settings, rows, weights)
        min_weight = settings.min_cases * scale if settings.min_cases else min(MIN_SUPPORT, weights.sum() // 7 or 1)
        options = SearchOptions(SEARCH_RIDGE, float(min_weight) * (1 - 1e-9), settings.interactions)
        fixed_terms = list_fixed_terms(matrix, weights)
        return Problem(matrix, self._observed, options, fixed_terms, list_forced_fields(matrix, settings))

    @cached_property
    def _levels(self) -> FieldLevels:
        return self._problem.matrix.build_field_levels()

    @cached_property
    def _folds(self) -> list[InnerFold]:
        if not self._problem.matrix.grids or not np.ptp(self._observed.targets):
            return []
        cases, is_frequency = self._cases.take(self._sample.rows), has_frequency_weights(self._cases)
        return create_folds(
            self._levels, cases, self._sample.weights, is_frequency and not self._is_sampled, FOLD_COUNT
        )

    @cached_property
    def _smoothed(self) -> SmoothedTargets | None:
        cases = self._cases
        if self._is_sampled and np.bincount(cases.class_codes, self._weights).min() > MAX_SMOOTHED_WEIGHT:
            return None
        return smooth_targets(self._levels, self._observed, self._folds) if self._folds else None

    @cached_property
    def _scaled_problem(self) -> Problem:
        """`_problem` with a ridge in proportion to the noise, so that no term is added just to offset shrinkage."""
        noise_share = max(self._smoothed.noise_share, MIN_NOISE_SHARE) if self._smoothed else 1.0
        return self._problem._replace(options=self._problem.options._replace(ridge=SEARCH_RIDGE * noise_share))

    @cached_property
    def _path(self) -> TermPath:
        targets = self._smoothed.overall if self._smoothed else self._observed.targets
        return TermPath(self._scaled_problem.with_targets(targets))

    @cached_property
    def _validators(self) -> list[FoldValidator]:
        targets = self._smoothed.by_fold if self._smoothed else [self._observed.targets] * len(self._folds)
        return [FoldValidator(self._scaled_problem, *pair) for pair in zip(self._folds, targets, strict=True)]

    @cached_property
    def _automatic_size(self) -> int:
        max_size = MAX_AUTOMATIC_NUMERIC_TERMS if self.cases.is_regression else MAX_AUTOMATIC_TERMS
        max_size = max(max_size, len(self._problem.fixed_terms) + len(self._problem.forced_fields) + max_size // 2)
        if not self._validators:
            return min(max(int(self._weights.sum() // ROWS_PER_TERM), 1), max_size)
        return select_size(self._validators, max_size)

    # The final weights

    def _refit_on_sample(self, fit: TermFit, size: int) -> TermFit:
        """Return `fit` refitted to the smoothed targets, with the extreme values restored."""
        ridge = select_ridge(self._validators, size) if self._validators else DEFAULT_RIDGE
        problem, labels = self._path.problem, self._cases.labels[self._sample.rows]
        targets = problem.objective.targets + ((labels - self._offset) / self._scale - self._observed.targets)
        return problem.with_targets(targets).refit_terms(fit, [ridge])[0]

    def _fit_terms(self, size: int) -> tuple[list[Term], float, int]:
        """Return the terms and the intercept, in log-odds or in the target's units, and the number of fitted terms."""
        get_progress().report(Message("Choosing the scorecard's lines"))
        cases, grids = self._cases, self._problem.matrix.grids
        fit = separate_tails(self._problem, self._path.refine_terms(size), DEFAULT_RIDGE)
        uses_all_rows = self._is_sampled and not self._smoothed
        if not uses_all_rows:
            fit = self._refit_on_sample(fit, size)
        conditions, coefficients = convert_terms(grids, *fit)
        if uses_all_rows:
            columns = [
                Column(np.flatnonzero(match_conditions(item, cases.inputs)).astype(np.int32), term.sign)
                for item, term in zip(conditions, fit.terms, strict=True)
            ]
            objective = Objective((cases.labels - self._offset) / self._scale, self._weights, cases.is_regression)
            regression = RidgeRegression(objective, DEFAULT_RIDGE, columns, coefficients)
            regression.fit(REFIT_TOLERANCE)
            coefficients = regression.coefficients
        intercept, *weights = (coefficients * self._scale).tolist()
        fitted_terms = list(map(Term, conditions, weights, strict=True))
        terms, intercept_change = invert_common_pairs(grids, fit.terms, fitted_terms, cases)
        return terms, self._offset + intercept + intercept_change, len(fitted_terms)

    def fit(self, size: float | None) -> Fit:
        cases, settings = self.cases, self.settings
        with self._lock:
            size = self._automatic_size if size is None else int(size)
            terms, intercept, term_count = self._fit_terms(size)
        scaling = Scaling(settings.base_score, settings.base_odds, settings.points_to_double)
        scorecard = replace(build_scorecard(terms, intercept, cases), size=term_count)
        scorecard = scorecard.rescale(scaling, get_event_class(settings))
        # Without terms, balanced classes tie. The majority decides then, and not the rounding of the base points.
        is_tied = not terms and settings.class_weight == "balanced" and not settings.costs
        model = Model("scorecard", cases.fields, cases.target, scorecard, None if is_tied else self._loss)
        outcome = np.full(1, PruningOutcome.NEVER_SPLIT, np.int32)
        pruning = PruningResult(Message("estimated errors"), np.full(1, nan), np.full(1, nan), outcome)
        return Fit(model, self.get_unpruned_tree(), pruning, max(size, 1), nan)

    def get_unpruned_tree(self) -> Tree:
        """Return a single leaf: a scorecard has no tree."""
        cases = self._cases
        counts = np.bincount(cases.class_codes, cases.weights, cases.class_count).astype(np.float64)
        if cases.is_regression:
            return flatten_tree(Node(counts, np.array([np.average(cases.labels, weights=self._weights)])))[0]
        return flatten_tree(Node(counts, counts / counts.sum()))[0]

    def evaluate_splits(self, rows: Indices, fractions: Floats) -> SplitEvaluation:
        """Return no candidates: a scorecard has no splits."""
        return SplitEvaluation(Message("entropy"), nan, (), (), None)
