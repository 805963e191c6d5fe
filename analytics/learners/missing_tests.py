"""The test "is missing", for every method.

The method trains on extra indicator inputs, and its results are converted to tests on the original fields.
"""

import sys
from dataclasses import replace
from math import inf

import numpy as np
from scipy import special

from ..core.arrays import Codes, Floats, Indices, Mask
from ..models.conditions import Condition
from ..models.encoding import NUMERIC, ORDERED, Cases, EncodedInputs
from ..models.node_statistics import compute_group_moments
from ..models.tree import LEAF, Tree
from ..tables.schema import Field
from .base import SplitEvaluation, load_learner_class
from .converting import ConvertingLearner
from .settings import ModelSettings, StudySettings
from .weights import compute_row_weights

SIGNIFICANCE = 0.01
_PRESENT, _MISSING = 0, 1  # an indicator's codes
_SENTINEL = -sys.float_info.max  # replaces NaN, and sorts below every value


def _find_missing(inputs: EncodedInputs, field: int) -> Mask:
    values = inputs.get_column(field)
    return np.isnan(values) if inputs.kinds[field] == NUMERIC else values < 0


def _compute_p_value(is_missing: Mask, cases: Cases, weights: Floats) -> float:
    """Return the p-value of the likelihood-ratio test or F test that the target is independent of `is_missing`."""
    if cases.is_regression:
        sizes, means, squares = compute_group_moments(is_missing, 2, cases.labels, weights)
        between, within_dof = np.ptp(means) ** 2 * sizes.prod() / sizes.sum(), sizes.sum() - 2
        total = between + squares.sum()
        return float(special.betainc(within_dof / 2, 0.5, squares.sum() / total)) if total and within_dof > 0 else 1.0
    counts = np.bincount(is_missing * cases.class_count + cases.labels, weights, 2 * cases.class_count).reshape(2, -1)
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    return float(special.chdtrc(counts.shape[1] - 1, 2 * special.rel_entr(counts, expected).sum()))


def select_missing_fields(cases: Cases, settings: ModelSettings) -> tuple[int, ...]:
    """Return the indices of the fields that get the test: absence depends on the target, or there is one value."""
    if not isinstance(settings, StudySettings) or not settings.missing_tests:
        return ()
    if settings.missing_fields is not None:
        return settings.missing_fields
    selected, weights = [], compute_row_weights(cases)
    for field in range(len(cases.fields)):
        is_missing = _find_missing(cases.inputs, field)
        if is_missing.any() and not is_missing.all():
            values = cases.inputs.get_column(field)[~is_missing]
            if values.min() == values.max() or _compute_p_value(is_missing, cases, weights) <= SIGNIFICANCE:
                selected.append(field)
    return tuple(selected)


def _add_indicators(cases: Cases, sources: tuple[int, ...], fill: bool) -> Cases:
    """Append an indicator for each field in `sources`. With `fill`, give their missing values a value of their own."""
    inputs, fields = cases.inputs, list(cases.fields)
    indicators = np.array([_find_missing(inputs, field) for field in sources])
    extended = EncodedInputs(
        numbers=inputs.numbers.copy() if fill else inputs.numbers,
        codes=np.concatenate([inputs.codes, indicators], dtype=np.int32),
        kinds=np.append(inputs.kinds, [ORDERED] * len(sources)).astype(np.int32),
        slots=np.append(inputs.slots, len(inputs.codes) + np.arange(len(sources))).astype(np.int32),
        category_counts=np.append(inputs.category_counts, [2] * len(sources)).astype(np.int32),
    )
    for index, is_missing in zip(sources, indicators, strict=True):
        field = fields[index]
        fields.append(Field(name=field.name, kind="ordered", categories=("present", "missing")))
        if fill:
            extended.get_column(index)[is_missing] = len(field.categories) if field.is_categorical else _SENTINEL
            if field.is_categorical:
                fields[index] = field.model_copy(update={"categories": (*field.categories, "")})
                extended.category_counts[index] += 1
    return replace(cases, fields=tuple(fields), inputs=extended)


class MissingTestLearner(ConvertingLearner):
    """Wraps the learner of `settings.method`. Every result names only the fields of `cases`.

    C5.0 spreads a missing value over all branches, so "is missing" below a test of the same field would be a leaf
    whose rule no row meets. Its inputs are therefore filled, which sends a missing value down one branch.
    """

    def __init__(self, cases: Cases, settings: ModelSettings) -> None:
        super().__init__(cases, settings)
        self._sources = select_missing_fields(self.cases, settings)
        self._filled = self._sources if settings.spreads_missing else ()
        extended = _add_indicators(self.cases, self._sources, settings.spreads_missing) if self._sources else cases
        self._learner = load_learner_class(settings.method, cases.is_regression)(extended, settings)
        self.size_setting = self._learner.size_setting

    def evaluate_splits(self, rows: Indices, fractions: Floats) -> SplitEvaluation:
        """List each field once, with the better of its own split and its indicator's."""
        evaluation = self._learner.evaluate_splits(rows, fractions)
        candidates = {}
        for candidate in evaluation.candidates:
            if (field := self._get_source(candidate.field)) not in candidates:
                branches = tuple(map(self.convert_condition, candidate.branches))
                candidates[field] = replace(candidate, field=field, branches=branches)
        chosen_field = None if evaluation.chosen_field is None else self._get_source(evaluation.chosen_field)
        return replace(evaluation, candidates=tuple(candidates.values()), chosen_field=chosen_field)

    def _get_source(self, field: int) -> int:
        return field if field < len(self.cases.fields) else self._sources[field - len(self.cases.fields)]

    def convert_condition(self, condition: Condition) -> Condition:
        """Return the equivalent of `condition` on the original fields."""
        source, codes = self._get_source(condition.field), condition.categories or frozenset()
        field = self.cases.fields[source]
        if source != condition.field:
            has_values, or_missing = _PRESENT in codes, _MISSING in codes
            if field.is_categorical:
                categories = frozenset(range(len(field.categories)) if has_values else ())
                return Condition(source, categories=categories, or_missing=or_missing)
            return Condition(source, high=inf if has_values else -inf, or_missing=or_missing)
        if source not in self._filled:
            return condition
        if field.is_categorical:
            filler = len(field.categories)
            return Condition(source, categories=codes - {filler}, or_missing=filler in codes)
        low, high = (-inf if bound == _SENTINEL else bound for bound in (condition.low, condition.high))
        return Condition(source, low, high, or_missing=condition.low < _SENTINEL)

    def convert_tree(self, tree: Tree) -> Tree:
        """Return the same nodes in the same order, with tests on the original fields."""
        if not self._sources:
            return tree
        tree = tree._replace(
            field=tree.field.copy(), upper=tree.upper.copy(), missing_branch=tree.missing_branch.copy()
        )
        tests = np.flatnonzero(tree.field != LEAF)
        routes = [self._convert_test(tree, node) for node in tests.tolist()]
        route_counts = np.zeros(len(tree.field), np.int64)
        route_counts[tests] = [len(node_routes) for node_routes in routes]
        return tree._replace(
            route_start=route_counts.cumsum() - route_counts,
            routes=np.concatenate([np.empty(0, np.int32), *routes], dtype=np.int32),
        )

    def _convert_test(self, tree: Tree, node: int) -> Codes:
        """Rewrite the test at `node` in place, except for its routes, which are returned."""
        tested, first_child = int(tree.field[node]), tree.first_child[node]
        source, routes = self._get_source(tested), tree.routes[tree.route_start[node] :]
        category_count = len(self.cases.fields[source].categories)
        if source != tested:
            tree.field[node], tree.missing_branch[node] = source, routes[_MISSING]
            if not self.cases.fields[source].is_categorical:
                tree.upper[first_child + routes[[_PRESENT, _MISSING]]] = inf, np.nan
            return np.full(category_count, routes[_PRESENT])
        if source in self._filled:
            tree.missing_branch[node] = routes[category_count] if self.cases.fields[source].is_categorical else 0
            if tree.upper[first_child] == _SENTINEL:
                tree.upper[first_child] = np.nan
        return routes[:category_count]
