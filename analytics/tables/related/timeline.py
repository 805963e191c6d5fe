"""The dates of a related table's rows, relative to the as-of date."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Codes, Indices
from ...core.threads import map_in_parallel
from ...core.time_units import SECONDS_PER_DAY
from ...messages import Message
from .aggregation import CustomerRows
from .as_of import to_complete_periods, to_date, to_first_days, to_periods
from .column_roles import MIN_PLACEHOLDER_DATE
from .reports import JoinReport

_MIN_GAP_DAYS = 7  # between the last row and the as-of date, for a note


def _read_days(rows: CustomerRows, partition: int) -> tuple[Codes, Indices]:
    """Return the key and the day of each dated row in `partition`."""
    assert rows.date_field
    column = rows.staged.get_column(rows.date_field.name)
    table = rows.staged.read_partition(partition, ["key", column]).drop_null()
    keys, values = table["key"].to_numpy(), table[column].to_numpy()
    if rows.date_field.kind == "date":
        return keys, values.view(np.int64) // (SECONDS_PER_DAY * 10**6)
    years, months = np.divmod(np.rint(values.clip(0, 999_999)).astype(np.int64), 100)
    is_valid = (months >= 1) & (months <= 12)
    return keys[is_valid], to_first_days((years - 1970) * 12 + months - 1, "month")[is_valid]


def list_row_days(rows: CustomerRows) -> Indices:
    """Return the sorted, distinct days of the staged rows, without placeholders."""
    parts = map_in_parallel(lambda number: pd.unique(_read_days(rows, number)[1]), range(rows.staged.partition_count))
    days = np.unique(np.concatenate(parts))
    return days[days < MIN_PLACEHOLDER_DATE.astype(np.int64)]


@dataclass(frozen=True, eq=False)
class Timeline:
    """The row counts by key, and the days that have rows. An undated table has no days, and keeps every row."""

    kept_counts: Indices  # up to the as-of date
    later_counts: Indices
    days: Indices
    history: int | None = None  # the time units from the first row to the median as-of date


def measure_timeline(rows: CustomerRows, days: Indices) -> Timeline:
    kept_counts, later_counts = np.zeros((2, len(rows.staged.index)), np.int64)
    if rows.date_field is None or rows.as_of_days is None:
        return Timeline(rows.staged.key_row_counts, later_counts, days)
    has_key, end_days = rows.codes >= 0, np.full(len(kept_counts), np.iinfo(np.int64).min)
    first_later_days = to_first_days(to_complete_periods(rows.as_of_days, rows.time_unit) + 1, rows.time_unit)
    np.maximum.at(end_days, rows.codes[has_key], first_later_days[has_key])

    def count_rows(partition: int) -> None:
        keys, row_days = _read_days(rows, partition)
        is_kept = row_days < end_days[keys]
        np.add.at(kept_counts, keys[is_kept], 1)  # no two partitions share a key
        np.add.at(later_counts, keys[~is_kept], 1)

    map_in_parallel(count_rows, range(rows.staged.partition_count))
    later_counts[end_days == np.iinfo(np.int64).min] = 0  # keys that no main row has after a collapse
    last_period = to_complete_periods(np.array([np.median(rows.as_of_days)], np.int64), rows.time_unit)[0]
    history = int(last_period - to_periods(days[:1], rows.time_unit)[0] + 1) if len(days) else 0
    return Timeline(kept_counts, later_counts, days, max(history, 0))


def describe_timeline(report: JoinReport, rows: CustomerRows, timeline: Timeline) -> JoinReport:
    """Return `report` with the dates and counts of `timeline`, and a note if the rows end before the as-of date."""
    days = timeline.days
    if rows.date_field is None or rows.as_of_days is None or not len(days):
        return report
    is_counted = timeline.kept_counts + timeline.later_counts
    is_used = np.bincount(rows.codes[rows.codes >= 0], minlength=len(is_counted)) > 0
    report = report.but(
        date_column=rows.date_field.name,
        time_unit=rows.time_unit,
        first_date=to_date(days[0]),
        last_date=to_date(days[-1] if rows.time_unit == "day" else get_month_end(days[-1])),
        later_row_count=int(timeline.later_counts.sum()),
        undated_row_count=int((rows.staged.key_row_counts - is_counted)[is_used].sum()),
    )
    as_of = rows.as_of_days.max(keepdims=True)
    gap = to_complete_periods(as_of, rows.time_unit)[0] - to_periods(days[-1:], rows.time_unit)[0]
    max_gap = 0 if rows.time_unit == "month" else max(_MIN_GAP_DAYS, np.diff(days[-30:]).max(initial=0))
    if report.relation != "summary" or gap <= max_gap:
        return report
    return report.but(
        Message(
            "The rows end on {last_date}, before the as-of date {as_of}, so the recent windows are partly empty.",
            last_date=report.last_date,
            as_of=to_date(as_of[0]),
        )
    )


def get_month_end(day: int) -> int:
    return int(to_first_days(to_periods(np.array([day]), "month") + 1, "month")[0]) - 1
