"""The target's rate, or its mean, in each category or band of a field."""

from dataclasses import dataclass
from itertools import pairwise
from math import floor, nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..core.arrays import Codes, Floats
from ..core.time_units import SECONDS_PER_DAY
from ..errors import DataError
from ..messages import Message
from .binning import MAX_BINS, assign_bins, choose_round_edges, estimate_design_effects
from .clustering import RowPairs, compute_design_effect
from .intervals import compute_wilson_interval
from .rank_test import GroupScores, ScoredTarget
from .variables import CategoricalVariable, NumericVariable, to_variable

MAX_CATEGORIES = 20  # beyond it, the smallest categories form one group
MAX_DRIVERS = 8
_MIN_EXTREME_ROWS = 30  # of the highest and the lowest group; fewer in a small table


class Group(NamedTuple):
    """A category or band. `value` is its rate or mean, and `low` and `high` bound the 95% interval."""

    label: str | Message
    rows: int
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Profile:
    """The result of `compute_profile`.

    Attributes:
        groups: Bands and ordered categories in order, other categories by descending value; then the missing rows.
        overall: The rate or mean of all rows.
        highest: The group with the highest value, among those with enough rows. `lowest` is its opposite.
        p_value: Of a rank test that the groups do not differ, corrected for a customer's repeated rows.
    """

    field: str
    is_rate: bool
    groups: tuple[Group, ...]
    overall: float
    highest: Group
    lowest: Group
    p_value: float

    @property
    def rows(self) -> int:
        return sum(group.rows for group in self.groups)


class Driver(NamedTuple):
    """An important field, with its screening effect, and whether it is flagged as a possible leak."""

    field: str
    effect: float
    suspicious: bool
    profile: Profile


class _Grouping(NamedTuple):
    codes: np.ndarray  # 0 is missing
    labels: list[str | Message]  # of the codes from 1
    sortable_count: int = 0  # the first labels, which have no order of their own


def _format_edge(value: float, date_unit: str | None) -> str:
    if date_unit:
        return str(np.array(int(value), f"datetime64[{date_unit}]")).replace("T", " ")
    whole, point, decimals = np.format_float_positional(value, 15, fractional=False, trim="-").partition(".")
    return f"{float(whole):,.0f}{point}{decimals}" if 1e4 <= abs(value) < 1e15 else f"{whole}{point}{decimals}"


def _group_numbers(field: NumericVariable) -> _Grouping:
    date_unit = None
    if field.is_date and field.present.any():
        is_short = np.nanmax(field.values) - np.nanmin(field.values) < MAX_BINS * SECONDS_PER_DAY
        has_times = is_short and np.nansum(field.values % SECONDS_PER_DAY)
        date_unit, seconds = ("s", 1) if has_times else ("D", SECONDS_PER_DAY)
        field = NumericVariable(field.name, np.floor(field.values / seconds))
    values, counts = np.unique(field.values[field.present], return_counts=True)
    if len(values) <= MAX_BINS:
        return _Grouping(assign_bins(field, values[:-1]), [_format_edge(value, date_unit) for value in values])
    edges = choose_round_edges(values, counts)
    bounds = [0, *np.searchsorted(values, edges, "right"), len(values)]
    is_whole = bool((values == np.rint(values)).all())
    texts = [_format_edge(floor(edge) if is_whole else edge, date_unit) for edge in edges]
    labels: list[str | Message] = []
    for index, (start, end) in enumerate(pairwise(bounds)):
        if end - start == 1:
            labels.append(_format_edge(values[start], date_unit))
        elif index in (0, len(edges)):
            labels.append(f"> {texts[-1]}" if index else f"≤ {texts[0]}")
        elif is_whole:
            low = _format_edge(floor(edges[index - 1]) + 1, date_unit)
            labels.append(Message("{low} to {high}", low=low, high=texts[index]))
        else:
            labels.append(Message("over {low} to {high}", low=texts[index - 1], high=texts[index]))
    return _Grouping(assign_bins(field, edges), labels)


def _group_categories(field: CategoricalVariable, is_ordered: bool) -> _Grouping:
    level_count = len(field.levels)
    shown = field.find_largest_levels(level_count if level_count <= MAX_CATEGORIES else MAX_CATEGORIES - 1)
    labels: list[str | Message] = [*field.get_labels(shown)]
    if len(shown) < level_count:
        labels.append(Message("({count:,} other categories)", count=level_count - len(shown)))
    new_codes = np.append(np.full(level_count, len(labels)), 0).astype(np.uint8)
    new_codes[shown] = np.arange(1, len(shown) + 1)
    return _Grouping(new_codes[field.codes], labels, 0 if is_ordered else len(shown))


@np.errstate(over="ignore", invalid="ignore")
def _summarize_group(label: str | Message, values: Floats, is_rate: bool, customers: Codes | None) -> Group:
    mean = float(values.mean())
    residuals = values - mean
    # Equal values say nothing of the correlation within a customer, so each customer then counts once.
    effective_rows = len(values) / compute_design_effect(residuals if residuals.any() else residuals + 1, customers)
    if is_rate:
        low, high = compute_wilson_interval(mean * effective_rows, effective_rows)
        return Group(label, len(values), mean, float(low), float(high))
    margin = nan
    if len(values) > 1 and (customers is None or (customers != customers[0]).any()):
        variance = residuals @ residuals / (len(values) - 1)
        margin = float(special.stdtrit(max(effective_rows - 1, 1), 0.975) * np.sqrt(variance / effective_rows))
    return Group(label, len(values), mean, mean - margin, mean + margin)


class Outcome:
    """The target on some rows, prepared once for the profiles of several fields.

    Args:
        values: Each row's number; or, for a rate, whether it is in the class of interest, as Booleans.
        customers: Each row's customer code, if customers repeat.
    """

    def __init__(self, values: np.ndarray, customers: Codes | None = None) -> None:
        self.is_rate = values.dtype == bool
        self.target = ScoredTarget.from_variable(NumericVariable("", values.astype(np.float64)))
        self.customers = customers
        self.pairs = None if customers is None else RowPairs.sample_from_groups(customers)
        self.correlation = self.pairs.compute_correlation(self.target.scores) if self.pairs else 0.0


@np.errstate(over="ignore", invalid="ignore")
def compute_profile(column: pd.Series, outcome: Outcome) -> Profile:
    """Return the rate or mean of `outcome` by the values of `column`, which has the same rows.

    Raises:
        DataError: If `column` gives fewer than two groups, counting the missing rows as one.
    """
    field = to_variable(column)
    if isinstance(field, NumericVariable):
        grouping = _group_numbers(field)
    else:
        grouping = _group_categories(field, getattr(column.dtype, "ordered", False))
    codes = grouping.codes.astype(np.intp, copy=False)
    scores, values = GroupScores.from_codes(codes, outcome.target), outcome.target.values
    if scores.group_count < 2:
        raise DataError(
            "Not testable: {name} has fewer than two different values in the rows compared. Choose another field.",
            name=field.name,
        )
    groups = []
    for code, label in [*enumerate(grouping.labels, 1), (0, Message("(missing)"))]:
        if len(rows := np.flatnonzero(grouping.codes == code)):
            customers = None if outcome.customers is None else outcome.customers[rows]
            groups.append(_summarize_group(label, values[rows], outcome.is_rate, customers))
    groups[: grouping.sortable_count] = sorted(groups[: grouping.sortable_count], key=lambda group: -group.value)
    min_rows = min(_MIN_EXTREME_ROWS, len(values) // 20, sorted(group.rows for group in groups)[-2])
    lowest, *_others, highest = sorted(
        (group for group in groups if group.rows >= min_rows), key=lambda group: group.value
    )
    design_effect = estimate_design_effects(codes, field, outcome.correlation, outcome.pairs)[0]
    p_value = scores.compute_p(design_effect, with_trend=isinstance(field, NumericVariable))
    overall = float(values.mean())
    return Profile(field.name, outcome.is_rate, tuple(groups), overall, highest, lowest, p_value)
