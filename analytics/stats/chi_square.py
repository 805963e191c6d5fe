"""Pearson's chi-square test of independence between two category fields."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..errors import DataError
from .contingency import ContingencyTable, ExactP
from .significance import validate_significance
from .variables import CategoricalVariable, drop_incomplete_rows, get_column, require_distinct_values, to_categorical

MAX_CELLS = 5_000_000


class CellTables(NamedTuple):
    """The per-cell tables of a chi-square test."""

    observed: pd.DataFrame
    expected: pd.DataFrame
    residuals: pd.DataFrame  # adjusted: standard normal if the fields are independent
    row_totals: np.ndarray  # of the whole table
    column_totals: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class ChiSquare:
    """The result of `chi_square`."""

    first: CategoricalVariable
    second: CategoricalVariable
    table: ContingencyTable
    significance: float

    @classmethod
    def from_variables(
        cls, first: CategoricalVariable, second: CategoricalVariable, significance: float = 0.05
    ) -> ChiSquare:
        """Test `first` against `second` on their complete rows. Raises `DataError` if either is constant."""
        first, second = drop_incomplete_rows(first, second)
        require_distinct_values(first, second)
        return cls(first, second, ContingencyTable.from_codes(first.codes, second.codes), significance)

    def __repr__(self) -> str:
        return f"ChiSquare(statistic={self.statistic:.6g}, dof={self.dof}, p_value={self.p_value:.3g})"

    @property
    def rows(self) -> int:
        return int(self.table.total)

    @property
    def statistic(self) -> float:
        return self.table.pearson

    @property
    def dof(self) -> int:
        return self.table.dof

    @property
    def p_value(self) -> float:
        return float(special.chdtrc(self.dof, self.statistic))

    @property
    def critical(self) -> float:
        return float(special.chdtri(self.dof, self.significance))

    @property
    def cramers_v(self) -> float:
        return self.table.cramers_v

    @cached_property
    def exact(self) -> ExactP | None:
        """Fisher's or a Monte Carlo p-value; None unless expected counts are small."""
        return self.table.compute_exact_p() if self.table.is_sparse else None

    @property
    def deciding_p(self) -> float:
        """The p-value that `significant` uses: `exact`, unless it is None or has too few draws to be significant."""
        exact = self.exact
        if exact is None or (exact.draws is not None and exact.p_value == 1 / (exact.draws + 1) >= self.significance):
            return self.p_value
        return exact.p_value

    @property
    def significant(self) -> bool:
        return self.deciding_p < self.significance

    def compute_cell_tables(self, max_rows: int | None = None, max_columns: int | None = None) -> CellTables:
        """Return the tables for the `max_rows` and `max_columns` most frequent categories; None keeps all."""
        rows = self.first.find_largest_levels(max_rows or len(self.first.levels))
        columns = self.second.find_largest_levels(max_columns or len(self.second.levels))
        if len(rows) * len(columns) > MAX_CELLS:
            raise DataError(
                "The table would have more than {most:,} cells. Merge categories, or choose other fields.",
                most=MAX_CELLS,
            )
        row_totals, column_totals = self.first.counts[rows], self.second.counts[columns]
        observed = self.table.to_dense(rows, columns).astype(np.int64)
        expected = np.outer(row_totals, column_totals) / self.rows
        variance = expected * np.outer(1 - row_totals / self.rows, 1 - column_totals / self.rows)
        index = pd.Index(self.first.get_labels(rows), name=self.first.name)
        header = pd.Index(self.second.get_labels(columns), name=self.second.name)
        return CellTables(
            pd.DataFrame(observed, index, header),
            pd.DataFrame(expected, index, header),
            pd.DataFrame((observed - expected) / np.sqrt(variance), index, header),
            row_totals,
            column_totals,
        )

    @property
    def observed(self) -> pd.DataFrame:
        return self.compute_cell_tables().observed

    @property
    def expected(self) -> pd.DataFrame:
        return self.compute_cell_tables().expected

    @property
    def residuals(self) -> pd.DataFrame:
        return self.compute_cell_tables().residuals


def chi_square(frame: pd.DataFrame, first: str, second: str, significance: float = 0.05) -> ChiSquare:
    """Test two columns for independence, on the rows where both have a value.

    Args:
        frame: The table.
        first: The name of the column whose distinct values are the rows of the contingency table.
        second: The name of the column whose distinct values are its columns.
        significance: The level for the critical value, in (0, 1).

    Raises:
        DataError: If a column is absent or constant.
    """
    return ChiSquare.from_variables(
        to_categorical(get_column(frame, first)),
        to_categorical(get_column(frame, second)),
        validate_significance(significance),
    )
