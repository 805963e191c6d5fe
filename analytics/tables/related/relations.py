"""Resolving how a loaded table relates to the main one, and which column dates its rows."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Codes, Indices
from ...errors import DataError
from .aggregation import CustomerRows
from .as_of import detect_time_unit
from .column_roles import (
    find_outcome_column,
    has_leaving_name,
    has_reason_name,
    is_filled,
    is_known_ahead,
    propose_date_column,
)
from .loading import LoadedTable, count_main_matches
from .reports import JoinReport
from .settings import RelatedTable, Relation
from .sources import TableSample
from .timeline import Timeline, describe_timeline, get_month_end, list_row_days, measure_timeline

_MAX_REPEATED_SHARE = 0.05  # of the keys, in a table that has one row per key but for errors
_MAX_LIST_COVERAGE = 0.9  # of the main rows, in a list of some customers


@dataclass(frozen=True, eq=False)
class JoinedTable:
    """A loaded table with its relation and dates resolved."""

    settings: RelatedTable
    sample: TableSample
    rows: CustomerRows
    timeline: Timeline
    report: JoinReport

    @property
    def value_columns(self) -> list[str]:
        return list(self.rows.staged.fields)

    @property
    def outcome_column(self) -> str | None:
        return find_outcome_column(self.sample.frame[self.value_columns])

    @property
    def is_all_later(self) -> bool:
        return not self.timeline.kept_counts.any()

    @property
    def is_leaver_list(self) -> bool:
        """Whether its name, or that of a column that every row fills, says that it lists who left."""
        frame = self.sample.date_frame
        names = [name for name in self.value_columns if name in self.sample.date_columns or frame[name].nunique() == 1]
        names += filter(has_reason_name, self.value_columns)
        return any(map(has_leaving_name, [self.settings.name, *(name for name in names if is_filled(frame[name]))]))


def _propose_relation(table: JoinedTable, has_outcome: bool) -> Relation:
    counts = table.timeline.later_counts if table.is_all_later else table.timeline.kept_counts
    repeated_share = int(np.count_nonzero(counts > 1)) / max(1, int(np.count_nonzero(counts)))
    if repeated_share > _MAX_REPEATED_SHARE:
        return "summary"
    columns, is_dated = table.value_columns, table.rows.date_field is not None
    if not columns:
        return "flag"
    if table.report.coverage > _MAX_LIST_COVERAGE or table.outcome_column:
        return "lookup"
    has_list_columns = len(columns) <= 3 and (is_dated or any(map(has_reason_name, columns)))
    if table.is_leaver_list or table.is_all_later or (has_list_columns and not has_outcome and not repeated_share):
        return "flag"
    return "summary" if is_dated and repeated_share else "lookup"


def _attach_dates(rows: CustomerRows, settings: RelatedTable, name: str | None) -> tuple[CustomerRows, Timeline]:
    """Date `rows` by the column `name`. Until an as-of date is set, the table's last date stands in for it."""
    if not name:
        return rows, measure_timeline(rows, np.empty(0, np.int64))
    rows = replace(rows, date_field=(field := rows.staged.fields[name]))
    if not len(days := list_row_days(rows)):
        raise DataError("{name} holds no date in the matched rows. Choose another date column.", name=name)
    known_days = days if rows.as_of_days is None else days[days <= rows.as_of_days.max()]
    time_unit = settings.time_unit or detect_time_unit(known_days if len(known_days) > 1 else days)
    rows = replace(rows, time_unit="month" if field.kind == "number" else time_unit)
    if rows.as_of_days is None:
        last_day = days[-1] if rows.time_unit == "day" else get_month_end(days[-1])
        rows = replace(rows, as_of_days=np.full(len(rows.codes), last_day))
    return rows, measure_timeline(rows, days)


def _check_row_dates(sample: TableSample, key: str | None, date_column: str | None, relation: Relation) -> None:
    """Raise `DataError` if a column that cannot be read dates the rows, and not the proposed `date_column`."""
    names = [name for name in sample.unreadable_date_columns if relation == "summary" or not is_known_ahead(name)]
    name = sample.period_column if relation == "summary" else next(iter(names), None)
    if name is None or name == key:
        return
    if date_column:
        # A signup date on every row, or a date that few rows have, does not say when a row is from.
        varies = sample.date_frame.groupby(key)[[date_column, name]].nunique().gt(1).any()
        is_dated = varies[date_column] and (name not in names or is_filled(sample.date_frame[date_column]))
        if relation != "summary" or is_dated or not varies[name]:
            return
    if name in names:
        raise DataError(
            "The dates in {name} cannot be read, so later rows, which give the outcome away, cannot be left out. "
            "Write them as 2024-06-30, or months as 2024-06. If every row precedes the outcome, set the date of a row "
            "to none.",
            name=name,
        )
    raise DataError(
        "{name} holds periods that are no dates, so later rows, which give the outcome away, cannot be left out. "
        "Write them as 202406 or 2024-06. If every row precedes the outcome, set the date of a row to none.",
        name=name,
    )


def join_table(
    loaded: LoadedTable, settings: RelatedTable, codes: Codes, as_of_days: Indices | None, has_outcome: bool
) -> JoinedTable:
    """Resolve the choices that `settings` leaves open.

    Args:
        loaded: The table, with its staged rows.
        settings: The user's choices.
        codes: Each main row's key.
        as_of_days: Each main row's as-of date; None if none is set.
        has_outcome: Whether the target is known to come from elsewhere.
    """
    assert loaded.staged and loaded.sample
    sample, report, date_column = loaded.sample, loaded.report, settings.date_column
    date_columns = tuple(name for name in sample.date_columns if name in loaded.staged.fields)
    if date_column is None:
        date_column = propose_date_column(sample.date_frame, date_columns)
    elif date_column and date_column not in date_columns:
        raise DataError("{name} is not a column of dates in this table. Choose another.", name=date_column)
    undated = CustomerRows(loaded.staged, codes, as_of_days)
    report = report if report.is_collapse else report.but(**count_main_matches(loaded.staged, codes))
    table = JoinedTable(settings, sample, *_attach_dates(undated, settings, date_column), report)
    relation = "summary" if report.is_collapse else settings.relation or _propose_relation(table, has_outcome)
    if settings.date_column is None:
        _check_row_dates(sample, report.key, date_column, relation)
    # A deadline, or a date that only some customers have, is an attribute: it does not say when the row was true.
    is_attribute = date_column and (is_known_ahead(date_column) or not is_filled(sample.date_frame[date_column]))
    if relation == "lookup" and is_attribute and settings.date_column is None:
        table = JoinedTable(settings, sample, *_attach_dates(undated, settings, None), report)
    return replace(table, report=describe_timeline(report.but(relation=relation), table.rows, table.timeline))
