"""The division of rows into periods."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from ...core.arrays import Codes, Floats, Indices
from ...errors import DataError
from ...messages import Listing
from ...stats.clustering import RowPairs
from .settings import MAX_PERIODS, Unit
from .timeline import MONTHS_PER_UNIT, Timeline

MIN_DEFAULT_PERIODS, MAX_DEFAULT_PERIODS = 3, 36  # months are the default unit if they number between these
BASELINE_ROWS = 2_000  # the default baseline has at least this many rows, or a third of all
_UNITS: tuple[Unit, ...] = get_args(Unit)
_THURSDAY = 3  # the weekday of day 0


class DesignEffects(NamedTuple):
    """The factors by which customers' repeated rows inflate a variance."""

    one_period: float = 1.0
    several_periods: float = 1.0


@dataclass(frozen=True, eq=False)
class Periods:
    """The periods that have rows, in the order of time."""

    field_names: tuple[str, ...]  # the period field, or the fields of the year and the month
    labels: tuple[str, ...]
    codes: Indices  # per row: an index in `labels`, or `len(labels)` if it has no period
    unit: Unit | None  # None for vintage numbers
    available_units: tuple[Unit, ...]
    customers: Codes | None = None  # of the first rows, if customers repeat

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.labels, name="period")

    @cached_property
    def row_counts(self) -> Indices:
        return self.count_rows(np.zeros(len(self.codes), np.int8), 1)[:, 0]

    def count_rows(self, groups: np.ndarray, group_count: int) -> Indices:
        """Return [periods, group_count]: the rows with each code in `groups`."""
        cells = np.bincount(self.codes * group_count + groups, minlength=(len(self) + 1) * group_count)
        return cells.reshape(-1, group_count)[:-1]

    def count_baseline_periods(self, requested_count: int | None) -> int:
        """Return `requested_count`, or the fewest first periods that hold enough rows. One period is always left."""
        totals = self.row_counts.cumsum()
        required_rows = max(min(BASELINE_ROWS, totals[-1] // 3), np.median(self.row_counts) / 2)
        return min(requested_count or int(np.searchsorted(totals, required_rows)) + 1, len(self) - 1)

    @cached_property
    def _row_pairs(self) -> tuple[RowPairs | None, ...]:
        if self.customers is None:
            return None, None
        cells = pd.factorize(self.customers * np.int64(len(self) + 1) + self.codes[: len(self.customers)])[0]
        return RowPairs.sample_from_groups(cells), RowPairs.sample_from_groups(self.customers)

    def estimate_design_effects(self, codes: np.ndarray) -> DesignEffects:
        """Return the design effects of statistics on `codes`, the non-negative group of each row."""
        return DesignEffects(
            *(
                pairs.compute_design_effect(max(pairs.compute_agreement(codes), pairs.compute_correlation(codes)))
                if pairs
                else 1.0
                for pairs in self._row_pairs
            )
        )


def _compute_period_numbers(days: Floats, unit: Unit) -> Indices:
    """Return the number of the period of `unit` that holds each of `days`. Weeks start on Monday."""
    numbers = days.astype(np.int64)
    if unit in MONTHS_PER_UNIT:
        return numbers.view("datetime64[D]").astype("datetime64[M]").view(np.int64) // MONTHS_PER_UNIT[unit]
    return (numbers + _THURSDAY) // 7 if unit == "week" else numbers


def _format_period(number: int, unit: Unit) -> str:
    """Return the label of a result of `_compute_period_numbers`. That of a week is its Monday."""
    if unit not in MONTHS_PER_UNIT:
        return str(np.datetime64(number * 7 - _THURSDAY if unit == "week" else number, "D"))
    years, part = divmod(number, 12 // MONTHS_PER_UNIT[unit])
    suffixes = {"month": f"-{part + 1:02}", "quarter": f"Q{part + 1}", "half": f"H{part + 1}", "year": ""}
    return f"{1970 + years}{suffixes[unit]}"


def _choose_unit(period_counts: dict[Unit, int]) -> Unit:
    """Return months, else the nearest unit that gives neither too few nor too many periods."""
    coarse = [unit for unit in period_counts if unit in MONTHS_PER_UNIT]
    if coarse and period_counts[coarse[0]] >= MIN_DEFAULT_PERIODS:
        return next((unit for unit in coarse if period_counts[unit] <= MAX_DEFAULT_PERIODS), coarse[-1])
    coarsest_first = list(period_counts)[::-1]
    return next((unit for unit in coarsest_first if period_counts[unit] >= MIN_DEFAULT_PERIODS), coarsest_first[-1])


def _group_numbers(timeline: Timeline, numbers: Floats) -> tuple[Indices, list[str]]:
    """Return a period for each of the sorted `numbers`, and the labels. Many numbers are grouped into equal ranges."""
    keys = numbers
    if len(numbers) > MAX_PERIODS:
        keys = (numbers - numbers[0]) // np.ceil((np.ptp(numbers) + 1) / MAX_DEFAULT_PERIODS)
    _, starts, codes = np.unique(keys, return_index=True, return_inverse=True)
    bounds = zip(numbers[starts].tolist(), numbers[np.append(starts[1:], len(numbers)) - 1].tolist(), strict=True)
    return codes, [" – ".join(map(timeline.format_number, dict.fromkeys(pair))) for pair in bounds]


def divide_periods(
    timeline: Timeline, field_names: tuple[str, ...], unit: Unit | None, customers: Codes | None = None
) -> Periods:
    """Return the periods of `timeline` in `unit`, or in the default unit if that is None.

    Raises:
        DataError: There is only one period, or `unit` does not suit `timeline`.
    """
    row_codes, times = pd.factorize(timeline.times, sort=True)
    period_counts: dict[Unit, int] = {}
    if timeline.unit:
        counts = {
            name: len(np.unique(_compute_period_numbers(times, name))) for name in _UNITS[_UNITS.index(timeline.unit) :]
        }
        period_counts = {name: count for name, count in counts.items() if 2 <= count <= MAX_PERIODS}
    if not period_counts and (timeline.unit or len(times) < 2):
        raise DataError(
            "{name} must divide the rows into 2 to {limit} periods. Choose another period field.",
            name=field_names[0],
            limit=MAX_PERIODS,
        )
    if unit and unit not in period_counts:
        raise DataError(
            "{name} does not give 2 to {limit} periods in the unit {unit}. Units that do: {units}.",
            name=field_names[0],
            limit=MAX_PERIODS,
            unit=unit,
            units=Listing(period_counts or "–"),
        )
    if period_counts:
        unit = unit or _choose_unit(period_counts)
        numbers, codes = np.unique(_compute_period_numbers(times, unit), return_inverse=True)
        labels = [_format_period(number, unit) for number in numbers.tolist()]
    else:
        codes, labels = _group_numbers(timeline, times)
    row_periods = np.append(codes, len(labels))[row_codes]
    return Periods(field_names, tuple(labels), row_periods, unit, tuple(period_counts), customers)
