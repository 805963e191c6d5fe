"""Each rule's hit rate, and the event rate or mean of its rows, in each period."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Indices
from ...stats.intervals import compute_rate
from .outcomes import Comparison, Outcomes, Sum, compute_means, sum_flags
from .periods import Periods
from .windows import SIGNIFICANCE_LEVEL, Change, Windows

MIN_RULE_ODDS_RATIO = 1.5
RULE_COLUMNS = ("rows", "hit_rate", "rate", "low", "high", "holdout_rows", "holdout_rate")


@dataclass(frozen=True, eq=False)
class RuleTrends:
    table: pd.DataFrame  # by rule number and period, with `RULE_COLUMNS`
    changes: tuple[Change, ...]


class RuleCounter:
    """Counts the rows of rules by period.

    Args:
        outcomes: Those of the first rows of `periods`, which the rules' rows index.
        periods: The periods.
        holdout_rows: The rows whose outcomes are also counted apart.
        labelled_period_count: The number of first periods in which the rows with an outcome represent all rows.
    """

    def __init__(self, outcomes: Outcomes, periods: Periods, holdout_rows: Indices, labelled_period_count: int) -> None:
        self._outcomes, self._periods = outcomes, periods
        self._cells = periods.codes[: len(outcomes.levels)] * 2
        self._cells[holdout_rows] += 1
        self._totals = self._sum_rows(slice(None))
        self._effects = periods.estimate_design_effects(outcomes.levels)
        self._windows, self._labelled_period_count = Windows.list_all(len(periods)), labelled_period_count

    def _sum_rows(self, rows: Indices | slice) -> np.ndarray:
        """Return [2, periods, Sum]: the sums of all `rows`, and of those in the holdout."""
        sums = self._outcomes.sum_cells(self._cells, 2 * len(self._periods) + 2, rows).reshape(-1, 2, len(Sum))[:-1]
        return np.array([sums.sum(axis=1), sums[:, 1]])

    def _tabulate_sums(self, sums: np.ndarray) -> pd.DataFrame:
        row_counts, holdout_counts = sums[..., Sum.ROWS].astype(np.int64)
        columns = {
            "rows": row_counts,
            "hit_rate": compute_rate(row_counts, self._totals[0, :, Sum.ROWS]),
            **self._outcomes.tabulate_rates(sums[0], self._effects.one_period),
            "holdout_rows": holdout_counts,
            "holdout_rate": compute_means(sums[1]),
        }
        return pd.DataFrame(columns, self._periods.index)

    def tabulate_rows(self, rows: Indices) -> pd.DataFrame:
        """Return `RULE_COLUMNS` of `rows`, by period."""
        return self._tabulate_sums(self._sum_rows(rows))

    def _find_hit_change(self, number: int, rows: Indices, sums: np.ndarray, level: float) -> Change | None:
        hits, is_hit = sums[: self._labelled_period_count, Sum.ROWS], np.zeros(len(self._cells), np.uint8)
        is_hit[rows] = 1
        comparison = Comparison(sum_flags(hits, self._totals[0, : len(hits), Sum.ROWS]), Windows.list_all(len(hits)))
        effects = self._periods.estimate_design_effects(is_hit)
        is_material = comparison.find_material(MIN_RULE_ODDS_RATIO)
        return comparison.find_change(is_material, effects, level, self._periods, "hit_rate", number)

    def _find_rate_change(self, number: int, sums: np.ndarray, totals: np.ndarray, level: float) -> Change | None:
        """A change that the other rows share is the table's, and not the rule's."""
        comparison, others = Comparison(sums, self._windows), Comparison(totals - sums, self._windows)
        is_material = comparison.find_material(MIN_RULE_ODDS_RATIO) & (totals[self._windows.starts, Sum.ROWS] > 0)
        comparison.require_excess(others, MIN_RULE_ODDS_RATIO)
        return comparison.find_change(is_material, self._effects, level, self._periods, "rule_rate", number)

    def find_holdout_change(self, number: int, rows: Indices, rule_count: int) -> Change | None:
        """Return the change in the outcomes of the holdout's part of `rows`, as one of `rule_count` tests."""
        sums, level = self._sum_rows(rows), SIGNIFICANCE_LEVEL / rule_count
        return self._find_rate_change(number, sums[1], self._totals[1], level)

    def measure_rules(
        self,
        numbers: Collection[int],
        rule_rows: Iterable[Indices],
        dated_numbers: Collection[int],
        tests_holdout_only: bool = False,
    ) -> RuleTrends:
        """Return the trends of some rules.

        Args:
            numbers: The rules' numbers.
            rule_rows: The rows that each rule hits.
            dated_numbers: The rules that test the period, whose hit rates change by definition.
            tests_holdout_only: Whether to compare only the outcomes of holdout rows.
        """
        tables, changes, part = {}, [], int(tests_holdout_only)
        for number, rows in zip(numbers, rule_rows, strict=True):
            sums, level = self._sum_rows(rows), SIGNIFICANCE_LEVEL / len(numbers)
            tables[number] = self._tabulate_sums(sums)
            if number not in dated_numbers:
                changes.append(self._find_hit_change(number, rows, sums[0], level))
            changes.append(self._find_rate_change(number, sums[part], self._totals[part], level))
        if not tables:
            index = pd.MultiIndex.from_tuples([], names=["rule", "period"])
            return RuleTrends(pd.DataFrame(index=index, columns=list(RULE_COLUMNS)), ())
        return RuleTrends(pd.concat(tables, names=["rule"]), tuple(filter(None, changes)))
