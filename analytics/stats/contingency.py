"""A sparse contingency table, whose size depends on its nonzero cells and not on the number of categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ..core.arrays import Floats, Indices
from .significance import compute_corrected_effect

_MAX_DRAWS = 9_999
_MIN_DRAWS = 99
_MAX_SAMPLING_COST = 750_000  # total cells sampled, with each generator call counted as `_CALL_COST` cells
_CALL_COST = 70


@dataclass(frozen=True)
class ExactP:
    p_value: float
    draws: int | None  # the number of Monte Carlo tables; None for Fisher's exact test


@dataclass(frozen=True, eq=False)
class ContingencyTable:
    """The nonzero cells in coordinate format. Empty rows and columns are ignored."""

    rows: Indices
    columns: Indices
    counts: Floats

    @classmethod
    def from_codes(cls, first: np.ndarray, second: np.ndarray) -> ContingencyTable:
        """Cross-tabulate `first` and `second`, two arrays of non-negative codes."""
        width = int(second.max()) + 1
        cells = np.multiply(first, width, dtype=np.intp)
        cells += second
        if (int(first.max()) + 1) * width > 4 * len(cells):
            nonzero_cells, counts = np.unique(cells, return_counts=True)
        else:
            counts = np.bincount(cells)
            nonzero_cells = np.flatnonzero(counts)
            counts = counts[nonzero_cells]
        return cls(nonzero_cells // width, nonzero_cells % width, counts.astype(np.float64))

    def drop_row(self, row: int) -> ContingencyTable:
        is_kept = self.rows != row
        return ContingencyTable(self.rows[is_kept], self.columns[is_kept], self.counts[is_kept])

    def collapse_other_rows(self, row: int) -> ContingencyTable:
        """Return a table of two rows: the sum of all rows but `row`, then `row`."""
        width = len(self.column_totals)
        counts = np.bincount((self.rows == row) * width + self.columns, self.counts)
        nonzero_cells = np.flatnonzero(counts)
        return ContingencyTable(nonzero_cells // width, nonzero_cells % width, counts[nonzero_cells].astype(np.float64))

    def to_dense(self, rows: Indices, columns: Indices) -> Floats:
        """Return the counts at `rows` × `columns`, both ascending, as a dense array."""
        table = np.zeros((len(rows), len(columns)))
        is_selected = np.isin(self.rows, rows) & np.isin(self.columns, columns)
        indices = np.searchsorted(rows, self.rows[is_selected]), np.searchsorted(columns, self.columns[is_selected])
        table[indices] = self.counts[is_selected]
        return table

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def row_totals(self) -> Floats:
        return np.bincount(self.rows, self.counts).astype(np.float64)

    @cached_property
    def column_totals(self) -> Floats:
        return np.bincount(self.columns, self.counts).astype(np.float64)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(np.count_nonzero(self.row_totals)), int(np.count_nonzero(self.column_totals))

    @property
    def dof(self) -> int:
        return max(self.shape[0] - 1, 0) * max(self.shape[1] - 1, 0)

    @cached_property
    def expected(self) -> Floats:
        """The expected count of each nonzero cell."""
        return self.row_totals[self.rows] * self.column_totals[self.columns] / self.total

    @cached_property
    def pearson(self) -> float:
        """Pearson's statistic, without Yates' correction. An empty cell contributes its expected count.

        `scipy.stats.chi2_contingency` needs the dense table, which is too large with thousands of categories.
        """
        has_empty = len(self.counts) < self.shape[0] * self.shape[1]
        empty = self.total - self.expected.sum() if has_empty else 0.0
        return float(((self.counts - self.expected) ** 2 / self.expected).sum() + empty)

    @property
    def likelihood_ratio(self) -> float:
        return max(0.0, float(2 * (self.counts * np.log(self.counts / self.expected)).sum()))

    @property
    def cramers_v(self) -> float:
        return min(1.0, (self.pearson / self.total / (min(self.shape) - 1)) ** 0.5)

    @property
    def corrected_v(self) -> float:
        return compute_corrected_effect(self.cramers_v**2, self.total, max(self.shape))

    def compute_phi(self) -> Floats:
        """Return, for each nonzero cell, the correlation between the indicators of its row and its column."""
        rows, columns = self.row_totals[self.rows] / self.total, self.column_totals[self.columns] / self.total
        return (self.counts / self.total - rows * columns) / np.sqrt(rows * (1 - rows) * columns * (1 - columns))

    def _get_margins(self) -> tuple[Floats, Floats]:
        return self.row_totals[self.row_totals > 0], self.column_totals[self.column_totals > 0]

    def compute_low_expected_share(self, threshold: float) -> float:
        """Return the share of cells whose expected count is below `threshold`."""
        rows, columns = self._get_margins()
        return float(np.searchsorted(np.sort(columns), threshold * self.total / rows).sum() / len(rows) / len(columns))

    @property
    def is_sparse(self) -> bool:
        """Whether the chi-square approximation is unreliable, by Cochran's rule."""
        return self.compute_low_expected_share(5) > 0.2 or self.compute_low_expected_share(1) > 0

    def compute_exact_p(self) -> ExactP | None:
        """Return Fisher's p for a 2 × 2 table, else a Monte Carlo p; None if the table is too large to sample."""
        return ExactP(self._compute_fisher_p(), None) if self.shape == (2, 2) else self._simulate_p()

    def _compute_fisher_p(self) -> float:
        """Return the two-sided p-value of Fisher's exact test.

        `scipy.stats.fisher_exact` differs in the last digits, which reports store, and is slow to import.
        """
        (top, bottom), (left, _) = self._get_margins()
        observed = self.counts[(self.rows == self.rows.min()) & (self.columns == self.columns.min())].sum()
        support = np.arange(max(0, left - bottom), min(top, left) + 1)
        log_weights = -special.gammaln(
            np.array([support, top - support, left - support, bottom - left + support]) + 1
        ).sum(0)
        is_extreme = log_weights <= log_weights[int(observed - support[0])] + 1e-7
        return float(np.exp(np.logaddexp.reduce(log_weights[is_extreme]) - np.logaddexp.reduce(log_weights)))

    def _simulate_p(self) -> ExactP | None:
        """Return the share of random tables with the same margins whose statistic is at least this table's."""
        short_margin, long_margin = sorted((totals.astype(np.int64) for totals in self._get_margins()), key=len)
        draws = min(_MAX_DRAWS, _MAX_SAMPLING_COST // ((len(short_margin) - 1) * (len(long_margin) + _CALL_COST)))
        if draws < _MIN_DRAWS:
            return None
        generator = np.random.default_rng(0)
        remaining = np.tile(long_margin, (draws, 1))
        ratios = np.zeros(draws)  # Σ count² / (row total × column total)
        for total in short_margin[:-1]:
            sampled = np.array([generator.multivariate_hypergeometric(table, total) for table in remaining])
            ratios += (sampled**2 / long_margin).sum(1) / total
            remaining -= sampled
        ratios += (remaining**2 / long_margin).sum(1) / short_margin[-1]
        extreme_count = np.count_nonzero(ratios >= (1 + self.pearson / self.total) * (1 - 1e-12))
        return ExactP(float(extreme_count + 1) / (draws + 1), draws)
