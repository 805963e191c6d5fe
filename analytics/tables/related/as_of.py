"""Each customer's as-of date, and the time units that are counted back from it. Days are counted from 1970."""

from datetime import date

import numpy as np
import pandas as pd

from ...core.arrays import Indices
from ...core.time_units import SECONDS_PER_DAY
from ...errors import DataError
from ..schema import Field
from ..values.encoding import encode_numbers
from .settings import TimeUnit

_EPOCH = date(1970, 1, 1).toordinal()


def to_day(value: date) -> int:
    return value.toordinal() - _EPOCH


def to_date(day: int) -> date:
    return date.fromordinal(min(max(int(day) + _EPOCH, 1), date.max.toordinal()))


def to_periods(days: Indices, time_unit: TimeUnit) -> Indices:
    """Return the number of the day or month that holds each of `days`."""
    return days if time_unit == "day" else days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def to_first_days(periods: Indices, time_unit: TimeUnit) -> Indices:
    return periods if time_unit == "day" else periods.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def to_complete_periods(as_of_days: Indices, time_unit: TimeUnit) -> Indices:
    """Return the number of the last day or month that is over at the end of each of `as_of_days`."""
    return to_periods(as_of_days + 1, time_unit) - 1


def detect_time_unit(days: Indices) -> TimeUnit:
    """Return "month" if the sorted, distinct `days` stand for months: firsts, month ends, or one day a month."""
    months = to_periods(days, "month")
    are_firsts, are_ends = ((to_periods(days + step, "month") != months).all() for step in (-1, 1))
    is_monthly = len(days) >= 3 and (np.diff(months) == 1).all()
    return "month" if len(days) and (are_firsts or (are_ends and len(days) > 1) or is_monthly) else "day"


def compute_as_of_days(column: pd.Series, field: Field, fixed: date | None, codes: np.ndarray | None = None) -> Indices:
    """Return the day in each row of `column`, or `fixed` for a blank. Rows with equal `codes` share their last day."""
    days = pd.Series(np.floor(encode_numbers(column, field) / SECONDS_PER_DAY))
    if codes is not None:
        days = days.groupby(codes).transform("max")
    if fixed is None and (blank_count := int(days.isna().sum())):
        raise DataError(
            "{name} gives each customer's as-of date, but is blank in {count:,} {count:row|rows}. "
            "Set a fixed as-of date for those too, or fill them in.",
            name=field.name,
            count=blank_count,
        )
    return days.fillna(to_day(fixed) if fixed else 0).to_numpy(np.int64)
