"""Faults of a new related file, each of which would make its summaries wrong with no other sign."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
lazy from scipy.special import bdtr

from ...core.arrays import Indices
from ...core.number_text import format_percent
from ...core.progress import get_progress
from ...messages import Message
from ..readers.batches import read_batches
from ..related.as_of import to_complete_periods, to_date, to_periods
from ..related.plan import TablePlan
from ..related.reports import JoinReport
from ..values.alignment import normalize_name
from .field_recipe import TableLayout
from .files import GivenFile
lazy from ..related.timeline import get_month_end

MIN_COVERAGE_RATIO = 0.5  # of the share of customers that the table matched in training
MIN_LIST_COVERAGE_RATIO = 0.1  # the length of a list varies far more
COVERAGE_ALPHA = 1e-4
MIN_PERIOD_RATIO = 0.05  # of the median period's rows; a period with fewer holds only stray dates
MAX_END_GAP_DAYS = 7
MIN_WINDOW_RATIO = 0.9  # of a window in days, which the rows must cover
MIN_HISTORY_RATIO = 0.5  # of the training history, for a total over all rows
MIN_DENSE_ROWS = 20  # per period, for an empty one to be evidence
MAX_HOLE_DAYS = 20
MAX_OVERLAP = 0.05  # of a part's rows, which another part also holds
_SKETCH_SIZE = 5_000
_HISTORY_STATISTICS = ("count", "sum", "distinct", "days_since_first", "days_since_latest")


@dataclass(frozen=True)
class TableCheck:
    report: JoinReport
    file_names: tuple[str, ...]
    faults: tuple[Message, ...]


def iter_coverage_faults(plan: TablePlan, layout: TableLayout, report: JoinReport) -> Iterator[Message]:
    ratio = MIN_LIST_COVERAGE_RATIO if plan.relation == "flag" else MIN_COVERAGE_RATIO
    # Customers are no random sample, so the test is against the lowest coverage that is not in doubt.
    p_value = bdtr(report.matched_main_row_count, report.main_row_count, min(layout.coverage, 0.9))
    if report.coverage < ratio * layout.coverage and p_value < COVERAGE_ALPHA:
        yield Message(
            "Only {share} of the rows to score have their {key} in {table}, against {training} in training. "
            "Check that both files are complete, and write the key alike.",
            share=format_percent(report.coverage),
            key=plan.main_key,
            table=plan.name,
            training=format_percent(layout.coverage),
        )


def _list_filled_periods(plan: TablePlan, day_counts: Counter[int]) -> tuple[Indices, float]:
    """Return the sorted days or months that have more than stray rows, and the median of their row counts."""
    periods = to_periods(np.array(list(day_counts), np.int64), plan.time_unit)
    counts = pd.Series(list(day_counts.values())).groupby(periods).sum()
    median = float(counts.median())
    return counts.index[counts >= MIN_PERIOD_RATIO * median].to_numpy(), median


def _get_first_day(plan: TablePlan, period: int) -> int:
    return int(period if plan.time_unit == "day" else np.array(period, "M8[M]").astype("M8[D]").astype(np.int64))


def _get_last_day(plan: TablePlan, period: int) -> int:
    return int(period) if plan.time_unit == "day" else get_month_end(_get_first_day(plan, period))


def iter_date_faults(
    plan: TablePlan, layout: TableLayout, day_counts: Counter[int], as_of_days: Indices
) -> Iterator[Message]:
    """Yield a fault if the rows end too early, start too late, or skip a period. `day_counts` counts all rows."""
    early_day, as_of_day, late_day = np.quantile(as_of_days, [0.1, 0.5, 0.9], method="nearest")
    if not day_counts or min(day_counts) > late_day:
        if plan.relation != "flag":
            yield Message(
                "{table} has no row on or before the as-of date {as_of}. Check the date and the file.",
                table=plan.name,
                as_of=to_date(late_day),
            )
        return
    if plan.relation != "summary":
        return
    is_daily, (periods, median_count) = plan.time_unit == "day", _list_filled_periods(plan, day_counts)
    days = np.array([early_day, as_of_day, late_day - layout.end_gap_days])
    early_period, as_of_period, due_period = to_complete_periods(days, plan.time_unit).tolist()
    summaries = [field.summary for field in plan.fields if field.summary]
    windows = [item.window * (2 if item.statistic == "change" else 1) for item in summaries if item.window]
    steps = np.diff(periods)
    usual_step = int(np.median(steps)) if len(steps) else 1
    slack = usual_step - 1
    if is_daily:  # weekends and holidays have no rows
        shortest = min((item.window for item in summaries if item.window), default=4 * MAX_END_GAP_DAYS)
        recent_step = int(np.quantile(steps[-30:], 0.9, method="higher")) if len(steps) else 1
        slack = max(recent_step, min(MAX_END_GAP_DAYS, shortest // 4))
    if due_period - periods[-1] > slack:
        yield Message(
            "{table} ends on {last_date}, long before the as-of date {as_of}, so its recent rows are missing. "
            "Export it up to that date, or give an earlier as-of date.",
            table=plan.name,
            last_date=to_date(_get_last_day(plan, periods[-1])),
            as_of=to_date(late_day),
        )
    trained = plan.history or 0
    window_length = min(max(windows, default=0), trained)
    has_totals = any(item.window is None and item.statistic in _HISTORY_STATISTICS for item in summaries)
    min_history = max(
        window_length * (MIN_WINDOW_RATIO if is_daily else 1) - (usual_step - 1),
        trained * MIN_HISTORY_RATIO if has_totals else 0,
    )
    if as_of_period - periods[0] + 1 < min_history:
        yield Message(
            "{table} starts on {first_date}, but the model's summaries need its rows from {start}. "
            "Export a longer period.",
            table=plan.name,
            first_date=to_date(_get_first_day(plan, periods[0])),
            start=to_date(_get_first_day(plan, as_of_period - (trained if has_totals else window_length) + 1)),
        )
    is_needed = (periods[1:] > early_period - max(window_length, 1) + 1) & (periods[:-1] < as_of_period)
    is_hole = is_needed & (steps > max(1.5 * usual_step, MAX_HOLE_DAYS if is_daily else 1))
    if is_hole.any() and median_count >= MIN_DENSE_ROWS:
        index = np.flatnonzero(is_hole)[-1]
        yield Message(
            "{table} has no rows from {start} to {end}, which the model's summaries need. Add that period.",
            table=plan.name,
            start=to_date(_get_first_day(plan, periods[index] + 1)),
            end=to_date(_get_last_day(plan, periods[index + 1] - 1)),
        )


def _sketch_rows(file: GivenFile) -> np.ndarray:
    """Return the smallest hashes of the rows of `file`. They are a sample that is the same for equal rows."""
    hashes = np.empty(0, np.uint64)
    for batch in read_batches(file.path, (), file.reading):
        get_progress().report(Message("Reading the related tables"))
        rows = batch.rows[sorted(batch.rows.columns, key=normalize_name)].astype("str")
        hashes = np.union1d(hashes, pd.util.hash_pandas_object(rows, index=False))[:_SKETCH_SIZE]
    return hashes


def iter_overlap_faults(plan: TablePlan, files: Sequence[GivenFile]) -> Iterator[Message]:
    """Yield a fault for each pair of `files` that share rows, which appending would count twice."""
    if plan.relation != "summary" or plan.date_field is None or len(files) < 2:
        return
    for (first, first_hashes), (second, second_hashes) in combinations(
        [(file, _sketch_rows(file)) for file in files], 2
    ):
        limit = min(first_hashes[-1], second_hashes[-1])
        sample_size = min(np.count_nonzero(hashes <= limit) for hashes in (first_hashes, second_hashes))
        if len(np.intersect1d(first_hashes, second_hashes)) > MAX_OVERLAP * sample_size:
            yield Message(
                "{first} and {second} share rows, which would count twice in {table}. Give each row once.",
                first=first.label,
                second=second.label,
                table=plan.name,
            )
