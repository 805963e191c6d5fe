"""The targets that a recipe takes from rows after the as-of date."""

import numpy as np
import pandas as pd
lazy import duckdb

from ...errors import DataError
from ..inference.targets import suggest_positive
from ..schema import Field
from .aggregation import CustomerRows
from .as_of import to_complete_periods, to_date, to_first_days
from .outcome_rules import OutcomeRule
from .settings import ActivityTarget

_DAYS_PER_MONTH = 365.25 / 12

type Outcome = tuple[pd.Series, OutcomeRule]


def _to_flags(is_event: np.ndarray, is_known: np.ndarray) -> pd.Series:
    return pd.Series(is_event.astype(np.int64) if is_known.all() else np.where(is_known, is_event, np.nan))


def compute_listed_target(rows: CustomerRows) -> Outcome:
    """Return 1 for a listed customer and 0 for another. One who left by the as-of date was not at risk: missing."""
    is_later = "age < 0 OR age IS NULL" if rows.date_field else "TRUE"
    (flags,) = rows.aggregate([f"MAX(CASE WHEN {is_later} THEN 1 ELSE 0 END)"], includes_later=True)
    if not (is_event := (flags == 1).to_numpy()).any():
        raise DataError(
            "Every listed date is on or before the as-of date, so there is no outcome to predict. "
            "Choose an earlier as-of date, or take the list as undated."
        )
    return _to_flags(is_event, (flags != 0).to_numpy() & (rows.codes >= 0)), OutcomeRule(kind="listed")


def compute_activity_target(rows: CustomerRows, activity: ActivityTarget, last_day: int) -> Outcome:
    """Return the field of `activity`; missing for a customer whose period ends after `last_day`, the table's last."""
    if rows.date_field is None or rows.as_of_days is None:
        raise DataError("Activity needs dates, and this table has none. Choose its date column, or another table.")
    length, unit = activity.days, rows.time_unit
    condition = f"-age BETWEEN 1 AND {length}"
    if unit == "month":  # the months that start after the as-of date
        length = max(1, round(length / _DAYS_PER_MONTH))
        as_of = "DATE '1970-01-01' + as_of"
        condition = f"DATE_DIFF('month', {as_of}, CAST(time AS DATE)) BETWEEN 1 AND {length}"
    (last_as_of,) = to_first_days(to_complete_periods(np.array([last_day]), unit) - length + 1, unit) - 1
    if not (is_complete := rows.as_of_days <= last_as_of).any():
        raise DataError(
            "The rows end on {last_date}, before the {count:,} {count:day|days} after the as-of date {as_of} are over. "
            "Choose a shorter period or an earlier as-of date.",
            last_date=to_date(last_day),
            count=activity.days,
            as_of=to_date(int(rows.as_of_days.min())),
        )
    (flags,) = rows.aggregate([f"MAX(CASE WHEN {condition} THEN 1 END)"], includes_later=True)
    rule = OutcomeRule(
        kind="activity", length=length, is_inactivity=activity.is_inactivity, last_as_of=to_date(last_as_of)
    )
    return _to_flags(flags.notna().to_numpy() != activity.is_inactivity, is_complete & (rows.codes >= 0)), rule


def _compute_event_target(rows: CustomerRows, value: str, event: str) -> tuple[pd.Series, bool]:
    """Return the value `event` if any later row has it, else the other of the two values; and whether it lasts."""
    is_later = "age < 0" if rows.date_field else "TRUE"
    outcome = f"COALESCE(MAX({value}) FILTER ({is_later} AND {value} = {event}), MAX({value}) FILTER ({is_later}))"
    if rows.date_field is None:
        return rows.aggregate([outcome])[0], False
    first_event = f"MIN(time) FILTER ({value} = {event})"
    outcomes, has_returned, has_left = rows.aggregate(
        [
            outcome,
            f"CAST(MAX(time) FILTER ({value} <> {event}) > {first_event} AS INTEGER)",
            f"MAX(1) FILTER (age >= 0 AND {value} = {event})",
        ],
        includes_later=True,
    )
    # An event that lasts, as leaving does, cannot happen again to a customer who has had it.
    is_lasting = bool(has_returned.sum() <= 0.05 * has_left.count())
    return outcomes.mask(has_left.notna()) if is_lasting else outcomes, is_lasting


def compute_column_target(rows: CustomerRows, field: Field, sample: pd.Series) -> Outcome:
    """Return one value per customer of the target column `field`, of which `sample` holds some rows.

    It is the customer's only value if no customer has two. Otherwise it comes from the rows after the as-of date:
    of two values, the event if any row has it; of more, that of the first row.
    """
    value = rows.staged.get_column(field.name)
    expressions = [f"MAX({value})", f"CAST(MIN({value}) <> MAX({value}) AS INTEGER)"]
    outcomes, is_varying = rows.aggregate(expressions, includes_later=True)
    rule = OutcomeRule(kind="agreed", source=field)
    if not is_varying.any():
        return outcomes, rule
    if sample.nunique() <= 2 and field.kind != "date" and sample.notna().any():
        event = suggest_positive(sample.dropna())
        literal = str(duckdb.ConstantExpression(event))
        literal = literal if field.is_categorical else f"CAST({literal} AS DOUBLE)"
        outcomes, is_lasting = _compute_event_target(rows, value, literal)
        rule = rule.but(kind="event", event=event, is_lasting=is_lasting)
    elif rows.date_field is None:
        return outcomes.mask(is_varying == 1), rule
    else:
        first = f"FIRST({value} ORDER BY time, {value}) FILTER (age < 0 AND {value} IS NOT NULL)"
        (outcomes,) = rows.aggregate([first], includes_later=True)
        rule = rule.but(kind="first")
    if outcomes.isna().all():
        raise DataError(
            "The target {name} changes over time, so it is taken from the rows after the as-of date, and there are "
            "none. Choose an earlier as-of date.",
            name=field.name,
        )
    return outcomes.cat.remove_unused_categories() if outcomes.dtype == "category" else outcomes, rule
