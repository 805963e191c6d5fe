"""A shortlist of new terms, by estimated gains from histograms."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from math import inf
from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Mask
from .kernels import COUNT, HESSIAN, RESIDUAL, WEIGHT, ScanOptions, compute_histogram, scan_levels
from .terms import LevelMatrix, LevelSet, LevelTerm

SHORTLIST_SIZE = 8  # of single conditions, and as many pairs
CATEGORY_PRIOR = 10.0  # in rows of average Hessian
# The chance gain per category, in units of the residuals' dispersion. Independent noise gives under 1, but smoothed
# targets keep the noise in a category's mean while their dispersion falls.
CATEGORY_PENALTY = 2.0
PARENT_ROW_BUDGET = 100_000  # the parents scanned in one step, unless more are new, times the number of rows
CACHED_CONDITIONS = 256


class SearchOptions(NamedTuple):
    ridge: float
    min_weight: float  # of a term's rows
    interactions: bool


class _Scan(NamedTuple):
    """The outputs of `scan_levels` for the rows of `parent`, or for all rows."""

    parent: LevelSet | None
    gains: Floats
    selections: Mask


class CandidateScreener:
    def __init__(self, matrix: LevelMatrix, options: SearchOptions) -> None:
        self._matrix, self._options = matrix, options
        self._find_rows = lru_cache(CACHED_CONDITIONS)(partial(matrix.select_rows, matrix.all_rows))
        self._parent_gains: dict[LevelSet, float] = {}  # each parent's best estimate when it was last scanned
        self._is_free = np.array([not grid.is_edited for grid in matrix.grids], np.bool_)
        # A special code stays apart from the other values, which a range in a pair could not express.
        self._can_pair = np.array([not grid.layout.special_values for grid in matrix.grids], np.bool_)

    def _compute_histogram(self, rows: Codes, statistics: Floats) -> Floats:
        table = self._matrix.table
        return compute_histogram(table.codes, table.starts, rows, statistics)

    def _find_cuts(self, conditions: Iterable[LevelSet]) -> Mask:
        """Return, per level, whether one of `conditions` cuts an ordered field after it."""
        table = self._matrix.table
        is_cut = np.zeros(table.starts[-1], np.bool_)
        for field, flags, _sign in conditions:
            if table.is_ordered[field] and (count := flags.find(1 - flags[0], 0, -1)) > 0:
                is_cut[table.starts[field] + count - 1] = True
        return is_cut

    def reset_parent_gains(self) -> None:
        """Make the next step scan every parent."""
        self._parent_gains.clear()

    def _select_parents(self, conditions: Iterable[LevelSet]) -> list[LevelSet]:
        """Return the new `conditions`, then those that last promised most. Gains mostly fall as terms are added."""
        parents = dict.fromkeys(min(item, item.invert()) for item in conditions if self._can_pair[item.field])
        count = max(PARENT_ROW_BUDGET // len(self._matrix.all_rows), len(parents.keys() - self._parent_gains.keys()))
        return sorted(parents, key=lambda parent: -self._parent_gains.get(parent, inf))[:count]

    def list_candidates(
        self, statistics: Floats, terms: Sequence[LevelTerm], parents: Iterable[LevelSet], forced_field: int | None
    ) -> list[tuple[LevelTerm, Codes]]:
        """Return the most promising terms, each with its rows.

        Args:
            statistics: Of each row, under the model.
            terms: Those in the model.
            parents: The conditions that a pair may start from, with their opposites.
            forced_field: If given, the result is that field's best condition, even if it gains less than chance.
        """
        matrix, table, first_field = self._matrix, self._matrix.table, slice(self._matrix.table.starts[1])
        root = self._compute_histogram(matrix.all_rows, statistics)
        hessian, weight = root[first_field, [HESSIAN, WEIGHT]].sum(axis=0).tolist()
        dispersion = float((statistics[:, RESIDUAL] ** 2 / statistics[:, WEIGHT]).sum()) / hessian
        penalty = CATEGORY_PENALTY * dispersion if forced_field is None else 0.0
        options = ScanOptions(self._options.ridge, self._options.min_weight, CATEGORY_PRIOR * hessian / weight, penalty)
        singles = {term.conditions[0] for term in terms if len(term.conditions) == 1}

        def scan_rows(parent: LevelSet | None, histogram: Floats, outside_hessian: float) -> _Scan:
            gains, selections = np.empty((len(matrix.grids), 2)), np.empty(len(root), np.bool_)
            sign, is_cut = (parent.sign, self._find_cuts(())) if parent else (0, self._find_cuts(singles))
            scan_levels(table, histogram, outside_hessian, sign, is_cut, options, gains, selections)
            if parent:
                gains[parent.field] = 0
            return _Scan(parent, gains, selections)

        is_allowed = self._is_free if forced_field is None else np.arange(len(matrix.grids)) == forced_field
        shortlist = []
        for _parent, condition, chance_gain in self._iter_best([scan_rows(None, root, 0.0)], is_allowed):
            counts = root[table.starts[condition.field] : table.starts[condition.field + 1], COUNT]
            if 2 * counts @ condition.levels > len(matrix.all_rows):
                condition = condition.invert()  # the same model, in less time
            term = LevelTerm((condition,), is_forced=forced_field is not None, chance_gain=chance_gain)
            shortlist.append((term, self._find_rows(condition)))
        if not self._options.interactions:
            return shortlist

        scans = []
        for parent in self._select_parents(parents):
            sides = sorted((parent, parent.invert()), key=lambda side: len(self._find_rows(side)))
            smaller = self._compute_histogram(self._find_rows(sides[0]), statistics)
            own_hessian, is_outside = float(smaller[first_field, HESSIAN].sum()), singles.isdisjoint(sides)
            scans.append(scan_rows(sides[0], smaller, (hessian - own_hessian) * is_outside))
            scans.append(scan_rows(sides[1], root - smaller, own_hessian * is_outside))
            self._parent_gains[parent] = float(np.float32(max(scan.gains[:, 0].max() for scan in scans[-2:])))
        for first, second, chance_gain in self._iter_best(scans, self._can_pair):
            assert first
            term = LevelTerm(tuple(sorted((first, second))), chance_gain=chance_gain)
            shortlist.append((term, matrix.select_rows(self._find_rows(first), second)))
        return shortlist

    def _iter_best(self, scans: Sequence[_Scan], is_allowed: Mask) -> Iterator[tuple[LevelSet | None, LevelSet, float]]:
        """Yield the parent, the condition and the chance gain of the highest estimates in the allowed fields."""
        starts = self._matrix.table.starts
        gains = np.ravel([scan.gains[:, 0] * is_allowed for scan in scans]).astype(np.float32)  # so equal gains tie
        for index in np.argsort(-gains, kind="stable")[: min(SHORTLIST_SIZE, np.count_nonzero(gains))].tolist():
            scan, field = scans[index // len(is_allowed)], index % len(is_allowed)
            condition = self._matrix.create_condition(field, scan.selections[starts[field] : starts[field + 1]])
            yield scan.parent, condition, float(scan.gains[field, 1])
