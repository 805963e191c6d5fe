"""The PSI of fields and scores in each period, against the baseline periods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri

from ...core.arrays import Floats, Indices, Mask
from ...core.threads import map_in_parallel
from ...tables.preparation.columns import PreparedColumns
from ...tables.values.encoding import encode_categories, encode_numbers
from ..drift import MODERATE_PSI, compute_psi_by_row
from .periods import DesignEffects, Periods
from .windows import SIGNIFICANCE_LEVEL, Change, ChangeKind, ValueGroup, Windows, compute_chi_square

MAX_CATEGORY_BINS = 20
MIN_CATEGORY_SHARE = 0.01  # rarer categories share one bin
SMALL_PERIOD_ROWS = 200
_DECILES = np.arange(1, 10) / 10


def find_decile_edges(values: Floats) -> Floats:
    """Return the upper bounds of the deciles of `values`, but the last. A frequent maximum keeps a bin of its own."""
    if not len(values := np.sort(values[~np.isnan(values)])):
        return values
    edges = values[np.ceil(_DECILES * len(values) - 1e-9).astype(np.int64) - 1]
    if edges[-1] == values[-1]:
        lower_count = np.searchsorted(values, values[-1])
        edges = np.append(edges, values[lower_count - 1] if lower_count else np.nextafter(values[-1], -np.inf))
    return np.unique(edges)


def assign_deciles(values: Floats, edges: Floats) -> np.ndarray:
    """Return 0 for a missing value, else 1 plus the number of `edges` below the value."""
    codes = (~np.isnan(values)).view(np.uint8)
    for edge in edges:
        codes += (values > edge).view(np.uint8)
    return codes


@dataclass(frozen=True, eq=False)
class Distribution:
    """The rows of each period by bin. Bin 0 holds the missing values."""

    counts: Indices  # [periods, bins]
    groups: tuple[ValueGroup, ...]  # per bin; for numbers, per bin from 2 up, each with the bins above it
    effects: DesignEffects

    @classmethod
    def from_numbers(cls, values: Floats, periods: Periods, baseline_count: int) -> Distribution:
        """Count `values` in the deciles of the baseline, or of all rows if the baseline has no value."""
        edges = find_decile_edges(values[periods.codes < baseline_count])
        edges = edges if len(edges) else find_decile_edges(values)
        codes, groups = assign_deciles(values, edges), (ValueGroup("above", edge) for edge in edges.tolist())
        return cls(periods.count_rows(codes, len(edges) + 2), tuple(groups), periods.estimate_design_effects(codes))

    @classmethod
    def from_categories(cls, codes: np.ndarray, categories: Sequence[str], periods: Periods) -> Distribution:
        """Count the frequent `categories` separately, and the rare ones together. A code of -1 is missing."""
        totals = np.bincount(codes + 1, minlength=len(categories) + 1)[1:]
        frequent = np.argsort(-totals, kind="stable")[:MAX_CATEGORY_BINS]
        frequent = frequent[totals[frequent] >= MIN_CATEGORY_SHARE * len(codes)]
        bins = np.append(np.ones(len(categories), np.uint8), np.uint8(0))
        bins[frequent] = np.arange(2, len(frequent) + 2)
        groups = ValueGroup("missing"), ValueGroup("rare"), *(ValueGroup("category", categories[i]) for i in frequent)
        row_bins = bins[codes]
        return cls(periods.count_rows(row_bins, len(groups)), groups, periods.estimate_design_effects(row_bins))

    def find_largest_shift(self, before: Indices, after: Indices) -> tuple[ValueGroup, float, float]:
        """Return the group whose share differs most between the counts `before` and `after`, and its two shares."""
        counts, groups = np.array([before, after]), self.groups
        shares = counts / counts.sum(axis=1, keepdims=True)
        if len(groups) < len(before):  # numbers: the shares above each edge are of the rows that have a value
            totals = counts[:, :0:-1].cumsum(axis=1)[:, ::-1]
            above = totals[:, 1:] / np.maximum(totals[:, :1], 1) * totals[:, 0].all()
            edges = np.argsort(-np.abs(above[1] - above[0]), kind="stable")[:1]
            groups = ValueGroup("missing"), *(groups[index] for index in edges)
            shares = np.column_stack([shares[:, 0], above[:, edges]])
        # The arcsine makes shifts of small and large shares comparable. Of two opposite shifts, the rise is chosen.
        shifts = np.diff(np.arcsin(np.sqrt(shares)), axis=0)[0]
        index = int((np.abs(shifts) + 1e-9 * shifts).argmax())
        return groups[index], float(shares[0, index]), float(shares[1, index])


@dataclass(frozen=True, eq=False)
class DistributionDrift:
    psi: Floats  # per period; NaN in the baseline
    is_drifted: Mask  # per period
    change: Change | None


def _find_drifted_window(distribution: Distribution, baseline_count: int, level: float) -> slice | None:
    windows = Windows.list_all(len(distribution.counts), baseline_count)
    inside, outside = windows.sum_periods(distribution.counts)
    statistics, degrees = compute_chi_square(inside, outside)
    baseline = distribution.counts[:baseline_count].sum(axis=0)
    # Noise alone adds this much, and would make small parts of a slight drift look material.
    bias = degrees * (1 / inside.sum(axis=1) + 1 / baseline.sum())
    is_material = compute_psi_by_row(baseline, inside) - bias >= MODERATE_PSI
    index = windows.select_window(statistics, is_material, distribution.effects, level, int(degrees.max()))
    return None if index is None else windows.get_slice(index)


def measure_drift(
    distribution: Distribution,
    periods: Periods,
    baseline_count: int,
    level: float,
    name: str | None,
    is_eligible: Mask | bool = True,
) -> DistributionDrift:
    """Return the PSI of each period, and the change if a period or a window drifted, at the significance `level`.

    `name` is the field's, or None for the score. Only periods in `is_eligible` can count as drifted.
    """
    counts, effects = distribution.counts, distribution.effects
    baseline = counts[:baseline_count].sum(axis=0)
    psi = np.where(np.arange(len(counts)) < baseline_count, np.nan, compute_psi_by_row(baseline, counts))
    statistics, degrees = compute_chi_square(baseline, counts)
    design_effect = effects.one_period if baseline_count == 1 else effects.several_periods
    critical_values = chdtri(degrees, level / 2 / (len(counts) - baseline_count))
    is_significant = (psi >= MODERATE_PSI) & (statistics / design_effect > critical_values) & is_eligible
    is_drifted = is_significant.copy()
    if window := _find_drifted_window(distribution, baseline_count, level / 2):
        # A period of the window is left out if its own PSI is under the threshold by more than its sampling error.
        margins = 2 * np.sqrt(design_effect * (1 / counts.sum(axis=1) + 1 / baseline.sum()))
        is_drifted[window] |= ((np.sqrt(psi) + margins >= np.sqrt(MODERATE_PSI)) & is_eligible)[window]
    if not is_drifted.any():
        return DistributionDrift(psi, is_drifted, None)
    # The highest PSI among small periods owes much to chance, so those are described together.
    peaks = np.where(is_significant & (periods.row_counts >= SMALL_PERIOD_ROWS), psi, 0)
    measured = [peaks.argmax()] if peaks.any() else np.flatnonzero(is_drifted)
    observed = counts[measured].sum(axis=0)
    group, before, after = distribution.find_largest_shift(baseline, observed)
    labels, measured_psi = periods.index, float(compute_psi_by_row(baseline, observed))
    kind: ChangeKind = "score" if name is None else "field"
    change = Change(kind, name, tuple(labels[is_drifted]), before, after, measured_psi, tuple(labels[measured]), group)
    return DistributionDrift(psi, is_drifted, change)


def measure_fields(
    columns: PreparedColumns, rows: Indices, names: Sequence[str], periods: Periods, baseline_count: int
) -> dict[str, DistributionDrift]:
    """Return the drift of each of the fields `names` in the `rows` of `columns`."""

    def measure_field(name: str) -> DistributionDrift:
        field, column = columns.fields[name], columns.frame[name]
        if field.is_categorical:
            distribution = Distribution.from_categories(
                encode_categories(column, field)[rows], field.categories, periods
            )
        else:
            distribution = Distribution.from_numbers(encode_numbers(column, field)[rows], periods, baseline_count)
        return measure_drift(distribution, periods, baseline_count, SIGNIFICANCE_LEVEL / len(names), name)

    return dict(zip(names, map_in_parallel(measure_field, names), strict=True))


def measure_score(
    scores: Floats, periods: Periods, baseline_count: int, is_eligible: Mask | bool = True
) -> DistributionDrift:
    distribution = Distribution.from_numbers(scores, periods, baseline_count)
    return measure_drift(distribution, periods, baseline_count, SIGNIFICANCE_LEVEL, None, is_eligible)


def tabulate_psi(drifts: dict[str, DistributionDrift], periods: Periods) -> pd.DataFrame:
    return pd.DataFrame({name: drift.psi for name, drift in drifts.items()}, periods.index)
