"""The event rate, or the mean of a numeric target, in each period, and its changes."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd
from scipy.special import logit

from ...core.arrays import Floats, Indices, Mask
from ...stats.intervals import compute_mean_interval, compute_rate, compute_wilson_interval
from .distributions import assign_deciles, find_decile_edges
from .periods import DesignEffects, Periods
from .windows import SIGNIFICANCE_LEVEL, Change, ChangeKind, Windows, compute_chi_square

MIN_ODDS_RATIO = 1.3  # of a change in the overall rate. For a mean, it is about 0.2 standard deviations
MAX_IMMATURE_RATIO = 0.75  # of the rate in immature periods to the earlier rate
MAX_EMPTY_RATIO = 0.25  # under this ratio, any number of last periods looks immature
MIN_UNLABELLED_RISE = 0.2  # in the share of rows without an outcome
_ERROR_CAP_QUANTILE, _ERROR_STEPS = 0.98, 50


class Sum(IntEnum):
    """The last axis of an array of sums."""

    ROWS = 0
    VALUES = 1
    SQUARES = 2
    RANKS = 3
    RANK_SQUARES = 4


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Each row's outcome, and its rank from 0 to 1. Tests use ranks, so that outliers of a number raise no alarm."""

    levels: np.ndarray  # 1 for an event and 0 otherwise; or the decile of a number, from 0
    level_count: int
    numbers: Floats | None = None

    @classmethod
    def from_numbers(cls, numbers: Floats) -> Outcomes:
        edges = find_decile_edges(numbers)
        levels = assign_deciles(numbers, edges[edges < numbers.max()]) - 1
        return cls(levels, max(int(levels.max()) + 1, 2), numbers)

    @classmethod
    def from_errors(cls, errors: Floats) -> Outcomes:
        """Large `errors` decide the average one, so their levels are proportional to them, up to a cap."""
        cap = float(np.quantile(errors, _ERROR_CAP_QUANTILE)) or 1.0
        return cls(np.rint(np.minimum(errors / cap, 1) * _ERROR_STEPS).astype(np.uint8), _ERROR_STEPS + 1, errors)

    @classmethod
    def from_events(cls, is_event: Mask) -> Outcomes:
        return cls(is_event.view(np.uint8), 2)

    def sum_cells(self, cells: Indices, cell_count: int, rows: Indices | slice = slice(None)) -> Floats:
        """Return [cell_count, Sum] for `rows`. `cells` holds every row's cell."""
        cells = cells[rows]
        counts = np.bincount(cells * self.level_count + self.levels[rows], minlength=cell_count * self.level_count)
        ranks = np.linspace(0, 1, self.level_count)
        sums = counts.reshape(cell_count, -1) @ ranks[:, None] ** np.array([0, 1, 2, 1, 2])
        if self.numbers is not None:
            numbers = self.numbers[rows]
            sums[:, Sum.VALUES] = np.bincount(cells, numbers, cell_count)
            sums[:, Sum.SQUARES] = np.bincount(cells, numbers**2, cell_count)
        return sums

    def tabulate_rates(self, sums: Floats, design_effect: float) -> dict[str, Floats]:
        """Return the columns rate, low and high: the rate or mean of each row of `sums`, with its 95% interval."""
        rows, totals, rates = sums[:, Sum.ROWS], sums[:, Sum.VALUES], compute_means(sums)
        if self.numbers is None:
            low, high = compute_wilson_interval(totals / design_effect, rows / design_effect)
        else:
            deviations = np.sqrt(np.maximum(sums[:, Sum.SQUARES] - totals * rates, 0) / np.maximum(rows - 1, 1))
            low, high = compute_mean_interval(rates, deviations, rows / design_effect)
        return {"rate": rates, "low": low, "high": high}


def compute_means(sums: Floats) -> Floats:
    return compute_rate(sums[..., Sum.VALUES], sums[..., Sum.ROWS])


def sum_flags(flagged_counts: np.ndarray, row_counts: np.ndarray) -> Floats:
    """Return the sums of an outcome that is 1 in `flagged_counts` of `row_counts` rows."""
    return np.column_stack([row_counts, *[flagged_counts] * (len(Sum) - 1)]).astype(np.float64)


class Comparison:
    """The outcome inside each of `windows` against that outside it, from `sums` [periods, Sum]."""

    def __init__(self, sums: Floats, windows: Windows) -> None:
        sides = np.array(windows.sum_periods(sums))
        rows, ranks = sides[..., Sum.ROWS], sides[..., Sum.RANKS]
        total_rows, total_ranks, total_squares = sums.sum(axis=0)[[Sum.ROWS, Sum.RANKS, Sum.RANK_SQUARES]]
        # Ranks vary less than a 0 or 1 with the same mean does. This is the ratio of the variances, as in a
        # quasi-binomial model.
        squared_total = total_ranks**2 / max(total_rows, 1)
        dispersion = max((total_squares - squared_total) / max(total_ranks - squared_total, 1e-9), 0.01)
        self.windows = windows
        self.after, self.before = compute_means(sides)
        self.statistics = compute_chi_square(*np.stack([ranks, rows - ranks], axis=-1))[0] / dispersion
        shares = np.clip((ranks + 0.5) / (rows + 1), 1e-12, 1 - 1e-12)
        self.log_odds_ratios = logit(shares[0]) - logit(shares[1])
        self.variances = dispersion * (1 / ((rows + 1) * shares * (1 - shares))).sum(axis=0)

    def find_material(self, min_odds_ratio: float) -> Mask:
        """Return the windows whose ranks differ by `min_odds_ratio`, and whose mean differs in the same direction."""
        return np.sign(self.after - self.before) * self.log_odds_ratios >= np.log(min_odds_ratio)

    def require_excess(self, other: Comparison, min_odds_ratio: float) -> None:
        """Lower `statistics` to the evidence that the change exceeds that in `other`; 0 if not by `min_odds_ratio`."""
        excess = np.sign(self.log_odds_ratios) * (self.log_odds_ratios - other.log_odds_ratios)
        statistics = excess**2 / (self.variances + other.variances) * (excess >= np.log(min_odds_ratio))
        self.statistics = np.minimum(self.statistics, statistics)

    def find_change(
        self,
        is_material: Mask,
        effects: DesignEffects,
        level: float,
        periods: Periods,
        kind: ChangeKind,
        name: int | None = None,
    ) -> Change | None:
        if (index := self.windows.select_window(self.statistics, is_material, effects, level)) is None:
            return None
        labels = periods.labels[self.windows.get_slice(index)]
        return Change(kind, name, labels, float(self.before[index]), float(self.after[index]))


@dataclass(frozen=True)
class Immaturity:
    """Last periods whose outcomes may be incomplete.

    `before` and `after` are the share of rows without an outcome if `is_unlabelled`, and otherwise the rate or mean.
    """

    periods: tuple[str, ...]
    is_unlabelled: bool
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class OutcomeTrend:
    table: pd.DataFrame  # by period: rows, unlabelled_rows, rate, low and high
    undated: pd.Series  # the same for the rows without a period
    immaturity: Immaturity | None
    change: Change | None


def _find_unlabelled_periods(periods: Periods, labelled_counts: Floats) -> Immaturity | None:
    windows = Windows.list_final(len(periods))
    comparison = Comparison(sum_flags(periods.row_counts - labelled_counts, periods.row_counts), windows)
    is_material = comparison.after - comparison.before >= MIN_UNLABELLED_RISE
    change = comparison.find_change(is_material, DesignEffects(), SIGNIFICANCE_LEVEL / 2, periods, "rate")
    return Immaturity(change.periods, True, change.before, change.after) if change else None


def _find_low_periods(periods: Periods, sums: Floats, effects: DesignEffects, is_numeric: bool) -> Immaturity | None:
    """Return the last periods if the rarer outcome falls in them. A lower level that has lasted is no immaturity."""
    is_common = not is_numeric and compute_means(sums.sum(axis=0)) > 0.5
    start = 0
    while start < len(periods) - 1:
        windows = Windows.list_final(len(periods) - start)
        comparison = Comparison(sums[start:], windows)
        before, after = (1 - rates if is_common else rates for rates in (comparison.before, comparison.after))
        is_material = comparison.find_material(1) & (after >= 0) & (after <= MAX_IMMATURE_RATIO * before)
        if (index := windows.select_window(comparison.statistics, is_material, effects, SIGNIFICANCE_LEVEL)) is None:
            return None
        start += int(windows.starts[index])
        if len(periods) - start <= max(len(periods) // 4, 1) or after[index] <= MAX_EMPTY_RATIO * before[index]:
            earlier_rate = float(compute_means(sums[:start].sum(axis=0)))
            return Immaturity(periods.labels[start:], False, earlier_rate, float(comparison.after[index]))
    return None


def measure_outcomes(outcomes: Outcomes, periods: Periods) -> OutcomeTrend:
    """Return the volume and the rate or mean of each period. `outcomes` are those of the first rows of `periods`."""
    effects = periods.estimate_design_effects(outcomes.levels)
    sums = outcomes.sum_cells(periods.codes[: len(outcomes.levels)], len(periods) + 1)
    row_counts = np.bincount(periods.codes, minlength=len(periods) + 1)
    columns = {"rows": row_counts, "unlabelled_rows": row_counts - sums[:, Sum.ROWS].astype(np.int64)}
    table = pd.DataFrame(columns | outcomes.tabulate_rates(sums, effects.one_period))
    sums = sums[:-1]
    found = [
        _find_unlabelled_periods(periods, sums[:, Sum.ROWS]),
        _find_low_periods(periods, sums, effects, outcomes.numbers is not None),
    ]
    immaturity = max(filter(None, found), key=lambda item: len(item.periods), default=None)
    mature_sums = sums[: len(periods) - len(immaturity.periods)] if immaturity else sums
    comparison = Comparison(mature_sums, Windows.list_all(len(mature_sums)))
    change = comparison.find_change(
        comparison.find_material(MIN_ODDS_RATIO), effects, SIGNIFICANCE_LEVEL, periods, "rate"
    )
    return OutcomeTrend(table[:-1].set_axis(periods.index), table.iloc[-1], immaturity, change)
